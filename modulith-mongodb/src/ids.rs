//! Row ids, from a counter. They are drawn outside the transaction, where publishers would conflict.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use modulith_runtime::store::with_timeout;
use modulith_runtime::{Error, Result};
use mongodb::bson::doc;
use tokio::sync::oneshot;

use crate::link::{Link, PUBLICATION, SEQUENCE, number};

/// How many ids are wanted, and where the first is to go.
type Request = (i64, oneshot::Sender<Result<i64, Arc<Error>>>);

/// Publishers that ask while a draw is under way share the next one. None shares a draw that began
/// before it asked, so ids still ascend with time.
#[derive(Default)]
pub(crate) struct Ids {
    requests: Mutex<Vec<Request>>,
    turn: tokio::sync::Mutex<()>,
}

impl Ids {
    /// The first of `count` consecutive ids.
    pub async fn draw(self: &Arc<Self>, link: &Link, count: usize) -> Result<i64> {
        let (answer, first) = oneshot::channel();
        self.requests().push((count as i64, answer));
        tokio::spawn(self.clone().serve(link.clone()));
        first.await.map_err(|_| Error::Stopped)?.map_err(|error| Error::Database(error.into()))
    }

    fn requests(&self) -> MutexGuard<'_, Vec<Request>> {
        self.requests.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn serve(self: Arc<Self>, link: Link) {
        let _turn = self.turn.lock().await;
        let requests = std::mem::take(&mut *self.requests());
        if requests.is_empty() {
            return;
        }
        let drawn = advance(&link, requests.iter().map(|(count, _)| count).sum());
        let mut next = drawn.await.map_err(Arc::new);
        for (count, answer) in requests {
            _ = answer.send(next.clone());
            next = next.map(|first| first + count);
        }
    }
}

async fn advance(link: &Link, count: i64) -> Result<i64> {
    let command = link.command(doc! {
        "findAndModify": link.name(SEQUENCE),
        "query": { "_id": PUBLICATION },
        "update": { "$inc": { "last": count } },
        "upsert": true,
        "new": true,
        "writeConcern": { "w": "majority" },
    });
    // A connection that has gone silent must not hold up every later draw.
    let answer = with_timeout(link.timeout, command).await?;
    let last = number(answer.get_document("value").ok().and_then(|it| it.get("last")));
    Ok(last as i64 + 1 - count)
}
