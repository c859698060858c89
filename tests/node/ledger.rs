//! The part of a node that is compiled for each database.

use std::time::Duration;

use modulith::pubsub::PubSub;
use modulith::store::{Begin, Transactions};
use modulith::{Database, LocalBroker, Module, Modulith, State, Tx, module_listener};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::Db;
use crate::tables::Tables;
use crate::{Entry, Script, setting};

#[module_listener(id = "ledger")]
async fn book(entry: Entry, tx: &mut Tx<Db>, State(script): State<Script>) -> anyhow::Result<()> {
    Db::add(tx.conn(), "counters", entry.account + 1, 1).await?;
    Db::insert(
        tx.conn(),
        "bookings",
        &[("account", entry.account), ("seq", entry.seq), ("phantom", entry.phantom.into())],
    )
    .await?;
    if script.hold_seq == Some(entry.seq) {
        println!("holding");
        script.go.subscribe().wait_for(|go| *go).await?;
    }
    script.perhaps_fail()
}

pub async fn run(url: &str, script: Script) -> anyhow::Result<()> {
    let pool = Db::connect(url, 12).await;
    let modules = [
        Some(Module::at(module_path!())),
        setting::<String>("OLD_BUILD").is_none().then_some(crate::journal::MODULE),
        script.late_journal.is_some().then_some(crate::late::MODULE),
    ];
    let mut builder = Modulith::builder(pool)
        .only_modules(modules.into_iter().flatten())
        .state(script.clone())
        .transport(LocalBroker::new());
    if let Some(lease) = setting("LEASE_MS").map(Duration::from_millis) {
        builder =
            builder.lease(lease).poll_interval(lease / 5).backoff(Duration::from_millis(20)..lease);
    }
    if let (Some(host), Some(project)) =
        (setting::<String>("EMULATOR"), setting::<String>("PROJECT"))
    {
        builder = builder.transport(
            PubSub::builder(project).emulator(host).provision_emulator(false).connect().await?,
        );
    }
    let app = builder.start().await?;
    println!("started");

    if let (Some(accounts), Some(up_to)) = (setting("ACCOUNTS"), setting("PUBLISH_UP_TO")) {
        tokio::spawn(keep_publishing(app.clone(), accounts, up_to));
    }
    let mut commands = BufReader::new(tokio::io::stdin()).lines();
    while let Some(command) = commands.next_line().await? {
        match command.split(' ').collect::<Vec<_>>()[..] {
            ["go"] => _ = script.go.send_replace(true),
            ["publish", account, count] => {
                publish(&app, account.parse()?, count.parse()?, i64::MAX).await?;
                println!("did {command}");
            }
            _ => break,
        }
    }
    app.shutdown().await?;
    println!("stopped");
    Ok(())
}

async fn keep_publishing(app: Modulith<Db>, accounts: i64, up_to: i64) {
    let mut pace =
        tokio::time::interval(Duration::from_millis(setting("PUBLISH_PAUSE_MS").unwrap_or(5)));
    pace.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        pace.tick().await;
        // An error is part of the test: the accounts table says what was committed.
        _ = match (fastrand::i64(0..accounts), fastrand::u8(..10)) {
            (account, 0) => publish_phantom(&app, account).await,
            (account, _) => publish(&app, account, fastrand::i64(1..10), up_to).await,
        };
    }
}

/// The account's row lock puts its entries in order, as an application's own locks would.
async fn publish(app: &Modulith<Db>, account: i64, count: i64, up_to: i64) -> anyhow::Result<()> {
    let mut tx = app.begin().await?;
    let published = Db::add(tx.conn(), "accounts", account + 1, 0).await?;
    let last = Db::add(tx.conn(), "accounts", account + 1, count.min(up_to - published)).await?;
    for seq in published + 1..=last {
        tx.publish(Entry { account, seq, phantom: false }).await?;
    }
    Ok(tx.commit().await?)
}

/// In a borrowed transaction, so that the rows are really written before they are rolled back.
async fn publish_phantom(app: &Modulith<Db>, account: i64) -> anyhow::Result<()> {
    let store = Db::store(app.pool().clone(), &Default::default())?;
    let (mut transaction, _permit) = Transactions::<Db>::begin(&store, Begin::default()).await?;
    app.publish_in(&mut transaction, Entry { account, seq: 1, phantom: true }).await?;
    Ok(Transactions::<Db>::rollback(&store, transaction, None).await.map(drop)?)
}
