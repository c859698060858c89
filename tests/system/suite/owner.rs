//! Two applications that are given one database.

use modulith::transport::{Message, Transport, async_trait};
use modulith::{BoxError, Builder, Error};

use super::prelude::*;
use super::processes::ledger;
use crate::support::node::Node;

async fn assert_refused(builder: Builder<Db>, evidence: &str) {
    let Err(Error::Wiring(mistakes)) = builder.start().await else { panic!("it started") };
    for part in ["belong to another application", "`table_prefix`", evidence] {
        assert!(mistakes[0].contains(part), "{mistakes:?}");
    }
}

#[apply(scenario)]
async fn the_tables_remember_their_applications_name() {
    let db = Fixture::new().await;
    let named = |name| db.builder(plain::MODULE, &Probe::default()).application(name);
    let shop = named("shop").start().await.unwrap();
    assert_refused(named("bank"), "`shop`").await;
    shop.shutdown().await.unwrap();
    assert_refused(named("bank"), "`shop`").await;
    for builder in [named("bank").table_prefix("bank_"), named("shop")] {
        builder.start().await.unwrap().shutdown().await.unwrap();
    }
}

#[apply(scenario)]
async fn a_program_that_shares_no_crate_is_refused_without_any_setting() {
    let db = ledger().await;
    let _other = Node::start(&db.place.url, &[]).await;
    assert_refused(db.builder(plain::MODULE, &Probe::default()), r#"{"node"}"#).await;
}

mod audited {
    selectable!();

    #[modulith::externalized("audit")]
    #[derive(serde::Serialize, serde::Deserialize)]
    pub struct Audited;
}

/// A broker whose names hold only within a project.
struct Project(&'static str, Gate);

#[async_trait]
impl Transport for Project {
    async fn send(&self, _: &str, _: Vec<Message>) -> Result<(), BoxError> {
        Ok(self.1.is_open().ok_or("it is away")?)
    }

    fn destination(&self, _: &str) -> Option<String> {
        Some(self.0.into())
    }
}

#[apply(scenario)]
async fn a_topic_moves_to_another_project_only_once_its_rows_are_sent() {
    let (db, is_up) = (Fixture::new().await, Gate::default());
    let to = |project| {
        db.builder(audited::MODULE, &Probe::default()).transport(Project(project, is_up.clone()))
    };
    let first = to("north").start().await.unwrap();
    assert_refused(to("south"), "for north, and here that is south").await;
    publish(&first, [audited::Audited]).await;
    first.shutdown().await.unwrap();
    db.publisher(audited::MODULE).await.shutdown().await.unwrap();
    assert_refused(to("south"), "for north, and here that is south").await;

    is_up.open();
    let again = to("north").start().await.unwrap();
    drained(&again).await;
    again.shutdown().await.unwrap();
    to("south").start().await.unwrap().shutdown().await.unwrap();
}
