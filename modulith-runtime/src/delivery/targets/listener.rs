use std::sync::Arc;

use async_trait::async_trait;

use super::invoker::{Inputs, Invoker};
use crate::delivery::{Delivered, Target};
use crate::fault::Fault;
use crate::handler::{ListenerDef, Transaction};
use crate::publish::{Handled, HandlerPermit};
use crate::store::{ANY_TYPE, Row, Transactions};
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
        self.invoker.reserve(&self.member(first)?.handler).await
    }

    fn minds_marks(&self, first: &Row) -> bool {
        self.invoker.publisher.store.capabilities().uses_snapshots
            && self
                .member(first)
                .is_some_and(|it| it.handler.transaction() == Some(Transaction::Eager))
    }

    async fn deliver(
        &self,
        rows: &[Row],
        permit: Option<HandlerPermit>,
    ) -> Result<Delivered, Fault> {
        let first = &rows[0];
        let Some(member) = self.member(first) else {
            if rows.iter().any(|row| row.decided) {
                let cause = "in this instance the listener has no handler for that type; if the type was \
                             renamed, give it its old `name`";
                return Err(Fault::unreadable(&first.event_type, cause));
            }
            let dropped = self.invoker.instance.discard_if_dropped(&self.listener, rows);
            return Box::pin(dropped).await.map(|()| Delivered::Handled);
        };
        let inputs = self
            .inputs(member, rows)
            .map_err(|error| Fault::unreadable(&first.event_type, error))?;
        if inputs.bodies.is_empty() {
            return Ok(Delivered::Handled);
        }
        let Some(tx) = self.invoker.call(&member.handler, &inputs, permit).await? else {
            return Ok(Delivered::Handled);
        };
        let handled = Handled::new(&self.listener, rows, None);
        Box::pin(self.invoker.commit(tx, handled)).await.map(|_| Delivered::Committed)
    }
}

impl<DB: Database> ListenerTarget<DB> {
    fn member(&self, row: &Row) -> Option<&'static ListenerDef> {
        let taking = |name: &str| self.members.iter().find(|member| member.event.name == name);
        taking(&row.event_type).or_else(|| taking(ANY_TYPE)).copied()
    }

    /// Leaves out the rows that the condition refuses, if their publisher has not applied it.
    fn inputs(&self, member: &ListenerDef, rows: &[Row]) -> Result<Inputs, BoxError> {
        let serializer = &self.invoker.publisher.fan_out.serializer;
        let mut inputs = Inputs::default();
        for row in rows {
            let (json, delivery) =
                (serializer.deserialize(&row.event_type, &row.payload)?, Delivery::of(row)?);
            let is_wanted = match member.condition.filter(|_| !row.decided) {
                Some(holds) if member.event.name == ANY_TYPE => holds(&delivery.any_event(&json)),
                Some(holds) => holds(&*(member.event.read)(&json)?),
                None => true,
            };
            if is_wanted {
                inputs.bodies.push(json);
                inputs.deliveries.push(delivery);
            }
        }
        Ok(inputs)
    }
}
