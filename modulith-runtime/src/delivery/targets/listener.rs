use std::sync::Arc;

use async_trait::async_trait;

use super::invoker::{Inputs, Invoker};
use crate::delivery::{Delivered, Target};
use crate::fault::Fault;
use crate::handler::{HandlerDef, ListenerDef, Transaction};
use crate::publish::{Handled, HandlerPermit};
use crate::store::{Row, Transactions};
use crate::{BoxError, Database, Delivery};

/// Gives a listener's rows to the handler of their type.
pub(crate) struct ListenerTarget<DB: Database> {
    pub listener: Arc<str>,
    pub invoker: Invoker<DB>,
    pub members: Vec<&'static ListenerDef>,
}

#[async_trait]
impl<DB: Database> Target for ListenerTarget<DB> {
    async fn reserve(&self, first: &Row) -> Option<HandlerPermit> {
        self.invoker.reserve(self.handler(first).ok()?).await
    }

    fn minds_marks(&self, first: &Row) -> bool {
        self.invoker.publisher.store.handlers_use_snapshots()
            && self.handler(first).is_ok_and(|it| it.transaction() == Some(Transaction::Eager))
    }

    async fn deliver(
        &self,
        rows: &[Row],
        permit: Option<HandlerPermit>,
    ) -> Result<Delivered, Fault> {
        let handler = self.handler(&rows[0])?;
        let inputs =
            self.inputs(rows).map_err(|error| Fault::unreadable(&rows[0].event_type, error))?;
        let Some(tx) = self.invoker.call(handler, &inputs, permit).await? else {
            return Ok(Delivered::Handled);
        };
        let handled = Handled::new(&self.listener, rows, None);
        Box::pin(self.invoker.commit(tx, handled)).await.map(|_| Delivered::Committed)
    }
}

impl<DB: Database> ListenerTarget<DB> {
    fn handler(&self, row: &Row) -> Result<&'static HandlerDef, Fault> {
        let member = self.members.iter().find(|member| member.event.name == row.event_type);
        member.map(|member| &member.handler).ok_or_else(|| {
            let cause = "in this instance the listener has no handler for that type; if the type was \
                         renamed, give it its old `name`";
            Fault::unreadable(&row.event_type, cause)
        })
    }

    fn inputs(&self, rows: &[Row]) -> Result<Inputs, BoxError> {
        let serializer = &self.invoker.publisher.fan_out.serializer;
        let mut inputs = Inputs::default();
        for row in rows {
            inputs.bodies.push(serializer.deserialize(&row.event_type, &row.payload)?);
            inputs.deliveries.push(Delivery::of(row)?);
        }
        Ok(inputs)
    }
}
