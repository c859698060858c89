use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use super::within;
use crate::delivery::Instance;
use crate::fault::{Fault, Verdict, caught};
use crate::handler::{Call, HandlerDef, Need, States, Transaction};
use crate::publish::{Handled, HandlerPermit, ListenerPermits, Publisher};
use crate::store::{Begin, Commit, Fate, HandlerRun, Transactions};
use crate::{Database, Delivery, Error, LazyTx, Metadata, Result, Tx};

/// Calls handlers, each in its transaction if it takes one.
pub(crate) struct Invoker<DB: Database> {
    pub instance: Arc<Instance>,
    pub publisher: Arc<Publisher<DB>>,
    pub make_app: Arc<MakeApp>,
    pub states: Arc<States>,
    pub timeout: Duration,
    pub permits: Arc<ListenerPermits>,
}

/// Makes the `Modulith` that a handler takes as a parameter. A handler that also takes a transaction
/// gets no permits for more, since it may hold the only one.
pub(crate) type MakeApp = dyn Fn(Option<Arc<ListenerPermits>>, Metadata) -> Box<App> + Send + Sync;
type App = dyn Any + Send + Sync;

/// What one call is about: the JSON of each event or message, and its description.
#[derive(Default)]
pub(super) struct Inputs {
    pub bodies: Vec<String>,
    pub deliveries: Vec<Delivery>,
    /// Whether they have come through a broker, where anyone may have added attributes.
    pub are_messages: bool,
}

impl<DB: Database> Invoker<DB> {
    pub(super) fn instance(&self) -> &Instance {
        &self.instance
    }

    pub(super) async fn reserve(&self, handler: &HandlerDef) -> Option<HandlerPermit> {
        handler.transaction().filter(|&kind| kind == Transaction::Eager)?;
        Some(self.permits.acquire().await)
    }

    /// Returns the handler's transaction, if it used one, for [`commit`](Self::commit).
    pub(super) async fn call(
        &self,
        handler: &HandlerDef,
        inputs: &Inputs,
        permit: Option<HandlerPermit>,
    ) -> Result<Option<Tx<DB>>, Fault> {
        // The events of a batch need not agree on their metadata, so it passes none on.
        let may_publish = handler.needs.iter().any(|need| matches!(need, Need::Database { .. }));
        let metadata = match may_publish && !handler.takes_batch {
            true => inputs.deliveries[0].passed_on(inputs.are_messages),
            false => Metadata::default(),
        };
        let publisher = &self.publisher;
        let begin = || {
            let (instance, number) = (self.instance.id, fastrand::u32(..));
            Begin {
                run: Some(HandlerRun { instance, number, timeout: self.timeout }),
                ..Begin::default()
            }
        };
        let app = self.app_for(handler, &metadata);
        let app = app.as_deref();
        let (result, tx) = match handler.transaction() {
            None => (self.run(handler, inputs, app, None).await, None),
            Some(Transaction::Eager) => {
                let begun = publisher.begin(begin(), permit, metadata).await;
                let mut tx = begun.map_err(|error| Fault::of(&error).with(Verdict::NotStarted))?;
                (self.run(handler, inputs, app, Some(&mut tx)).await, Some(tx))
            }
            Some(Transaction::Lazy) => {
                let mut lazy =
                    LazyTx::new(publisher.clone(), self.permits.clone(), begin(), metadata);
                (self.run(handler, inputs, app, Some(&mut lazy)).await, lazy.into_begun())
            }
        };
        match (result, tx) {
            (Err(fault), Some(tx)) => Err(match Box::pin(tx.roll_back_failed()).await {
                Ok(Fate::Committed) => escaped(&format!("then it failed: {}", fault.reason)),
                _ => fault,
            }),
            (result, tx) => result.map(|()| tx),
        }
    }

    /// Returns `false` if it rolled back, because the one event had been handled elsewhere.
    pub(super) async fn commit(&self, tx: Tx<DB>, handled: Handled) -> Result<bool, Fault> {
        let error = match tx.commit_handled(handled.clone()).await {
            Ok(Commit::Done) => return Ok(true),
            Ok(Commit::Unchanged) => match self.why_unchanged(&handled).await {
                Ok(fault) => return fault.map_or(Ok(false), Err),
                Err(error) => error,
            },
            Ok(Commit::Aborted) => Error::TransactionEnded,
            Err(error @ Error::TransactionEnded) => return Err(escaped(&error.to_string())),
            Err(error) => error,
        };
        let conflict = self.publisher.store.is_conflict(&error);
        let verdict = if conflict { Verdict::Conflict } else { Verdict::Retry };
        let cause = Fault::of(&error).reason;
        Err(Fault::new(
            verdict,
            format!("the handler succeeded, but its transaction did not: {cause}"),
        ))
    }

    /// `None` only if the database shows, outside the handler's session, that its event is done with.
    async fn why_unchanged(&self, handled: &Handled) -> Result<Option<Fault>> {
        let (instance, Handled { listener, rows, epoch, inbox }) = (self.instance(), handled);
        let fault = |verdict, reason| Ok(Some(Fault::new(verdict, reason)));
        if rows.len().max(inbox.as_ref().map_or_default(|it| it.messages.len())) > 1 {
            return fault(Verdict::Retry, "part of the batch was finished elsewhere");
        }
        if let Some(records) = inbox
            && !instance.with_timeout(instance.store.seen(records)).await?.keys.is_empty()
        {
            return Ok(None);
        }
        if !rows.is_empty() {
            if instance.still_incomplete(listener, rows).await?.is_empty() {
                return Ok(None);
            }
            let statuses = instance.with_timeout(instance.store.poll(&[listener])).await?;
            if statuses.iter().any(|status| status.epoch != *epoch) {
                instance.notifier.poll_now();
                let reason =
                    "the database or the listener's rows have changed, so they are read again";
                return fault(Verdict::NotStarted, reason);
            }
        }
        fault(
            Verdict::Retry,
            "the handler succeeded, but its transaction cannot record that; look for row-level \
             security, a trigger or a rule on modulith's tables",
        )
    }

    async fn run<'a>(
        &'a self,
        handler: &HandlerDef,
        Inputs { bodies, deliveries, .. }: &'a Inputs,
        app: Option<&'a App>,
        transaction: Option<&'a mut (dyn Any + Send)>,
    ) -> Result<(), Fault> {
        let call = Call { bodies, deliveries, states: &self.states, app, transaction };
        caught(within(self.timeout, async { (handler.call)(call).await })).await
    }

    fn app_for(&self, handler: &HandlerDef, metadata: &Metadata) -> Option<Box<App>> {
        let takes_app = |need: &Need| matches!(need, Need::Database { transaction: None, .. });
        handler.needs.iter().any(takes_app).then(|| {
            let permits = handler.transaction().is_none().then(|| self.permits.clone());
            (self.make_app)(permits, metadata.clone())
        })
    }
}

fn escaped(detail: &str) -> Fault {
    let reason = format!(
        "the handler's writes may have committed without the event's completion, so a retry could \
         repeat them; leave COMMIT, ROLLBACK and on MySQL all DDL out of the handler, check its \
         effects, and then resubmit or discard the event; {detail}"
    );
    Fault::new(Verdict::Escaped, reason)
}
