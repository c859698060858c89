//! The ids of events and of rows, from two counters. They are drawn outside the transaction, where publishers would conflict.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use modulith_runtime::store::with_timeout;
use modulith_runtime::{Error, Result};
use mongodb::bson::doc;
use tokio::sync::oneshot;

use crate::link::{Link, PUBLICATION, SEQUENCE, number};

/// A number for events and one for rows.
type Pair = [i64; 2];
/// How many ids are wanted, and where the first are to go.
type Request = (Pair, oneshot::Sender<Result<Pair, Arc<Error>>>);

/// Publishers that ask while a draw is under way share the next one. None shares a draw that began
/// before it asked, so ids still ascend with time.
#[derive(Default)]
pub(crate) struct Ids {
    requests: Mutex<Vec<Request>>,
    turn: tokio::sync::Mutex<()>,
}

impl Ids {
    /// The first of so many consecutive ids for `events`, and the first for `rows`.
    pub async fn draw(self: &Arc<Self>, link: &Link, events: usize, rows: usize) -> Result<Pair> {
        let (answer, first) = oneshot::channel();
        self.requests().push(([events as i64, rows as i64], answer));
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
        let drawn = advance(&link, requests.iter().map(|&(counts, _)| counts).fold([0, 0], add));
        let mut next = drawn.await.map_err(Arc::new);
        for (counts, answer) in requests {
            _ = answer.send(next.clone());
            next = next.map(|first| add(first, counts));
        }
    }
}

fn add(one: Pair, other: Pair) -> Pair {
    [one[0] + other[0], one[1] + other[1]]
}

async fn advance(link: &Link, [events, rows]: Pair) -> Result<Pair> {
    let command = link.command(doc! {
        "findAndModify": link.name(SEQUENCE),
        "query": { "_id": PUBLICATION },
        "update": { "$inc": { "last_event": events, "last": rows } },
        "upsert": true,
        "new": true,
        "writeConcern": { "w": "majority" },
    });
    // A connection that has gone silent must not hold up every later draw.
    let answer = with_timeout(link.timeout, command).await?;
    let next = |counter| {
        number(answer.get_document("value").ok().and_then(|it| it.get(counter))) as i64 + 1
    };
    Ok([next("last_event") - events, next("last") - rows])
}
