use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OwnedSemaphorePermit;

use super::within;
use crate::app::{Holder, Shared};
use crate::dispatcher::in_time;
use crate::handler::{Call, Fault, HandlerDef, Need, States, Transaction, Verdict};
use crate::publish::Handled;
use crate::store::{Begin, Transactions};
use crate::{Database, Delivery, LazyTx, Metadata, Modulith, Tx};

/// Calls handlers, each in its transaction if it takes one.
pub(in crate::app) struct Invoker<DB: Database> {
    pub shared: Arc<Shared<DB>>,
    pub states: Arc<States>,
    pub timeout: Duration,
}

/// What one call is about: the JSON of each event or message, and its description.
#[derive(Default)]
pub(super) struct Inputs {
    pub bodies: Vec<String>,
    pub deliveries: Vec<Delivery>,
}

impl<DB: Database> Invoker<DB> {
    pub(super) async fn reserve(&self, handler: &HandlerDef) -> Option<OwnedSemaphorePermit> {
        handler.transaction().filter(|&kind| kind == Transaction::Eager)?;
        self.shared.publisher.handler_permit().await
    }

    /// Returns the handler's transaction, if it used one, for [`commit`](Self::commit).
    pub(super) async fn call(
        &self,
        handler: &HandlerDef,
        inputs: &Inputs,
        permit: Option<OwnedSemaphorePermit>,
    ) -> Result<Option<Tx<DB>>, Fault> {
        // The events of a batch need not agree on their metadata, so it passes none on.
        let metadata = match handler.takes_batch {
            true => Metadata::default(),
            false => inputs.deliveries[0].metadata().passed_on(),
        };
        let publisher = &self.shared.publisher;
        let begin = Begin::Handler { instance: publisher.instance.id, timeout: self.timeout };
        let app = self.app_for(handler, &metadata);
        let app = app.as_ref();
        Ok(match handler.transaction() {
            None => self.run(handler, inputs, app, None).await.map(|()| None)?,
            Some(Transaction::Eager) => {
                let begun = in_time(publisher.begin(begin, permit, metadata)).await;
                let mut tx = begun.map_err(|error| Fault::of(&error).with(Verdict::NotStarted))?;
                self.run(handler, inputs, app, Some(&mut tx)).await?;
                Some(tx)
            }
            Some(Transaction::Lazy) => {
                let mut lazy = LazyTx::new(publisher.clone(), begin, metadata);
                self.run(handler, inputs, app, Some(&mut lazy)).await?;
                lazy.into_begun()
            }
        })
    }

    /// Returns `false` if it rolled back, because the one event had been handled elsewhere.
    pub(super) async fn commit(&self, tx: Tx<DB>, handled: Handled) -> Result<bool, Fault> {
        let events =
            handled.rows.len().max(handled.inbox.as_ref().map_or_default(|it| it.messages.len()));
        match in_time(tx.commit_completing(handled)).await {
            Ok(committed) if committed || events == 1 => Ok(committed),
            Ok(_) => Err(Fault::new(Verdict::Retry, "part of the batch was finished elsewhere")),
            Err(error) => {
                let conflict = self.shared.publisher.store.is_conflict(&error);
                let verdict = if conflict { Verdict::Conflict } else { Verdict::Retry };
                let cause = Fault::of(&error).reason;
                Err(Fault::new(
                    verdict,
                    format!("the handler succeeded, but its transaction did not: {cause}"),
                ))
            }
        }
    }

    async fn run<'a>(
        &'a self,
        handler: &HandlerDef,
        Inputs { bodies, deliveries }: &'a Inputs,
        app: Option<&'a Modulith<DB>>,
        transaction: Option<&'a mut (dyn Any + Send)>,
    ) -> Result<(), Fault> {
        let app = app.map(|app| app as _);
        let call = Call { bodies, deliveries, states: &self.states, app, transaction };
        within(self.timeout, (handler.call)(call)).await
    }

    fn app_for(&self, handler: &HandlerDef, metadata: &Metadata) -> Option<Modulith<DB>> {
        let takes_app = |need: &Need| matches!(need, Need::Database { transaction: None, .. });
        handler.needs.iter().any(takes_app).then(|| Modulith {
            shared: self.shared.clone(),
            holder: Holder::Handler { needs_permit: handler.transaction().is_none() },
            metadata: Arc::new(metadata.clone()),
        })
    }
}
