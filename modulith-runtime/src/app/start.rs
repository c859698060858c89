//! From a builder to a running application.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use uuid::Uuid;

use super::plan::Plan;
use super::wiring::Wiring;
use super::{Builder, Holder, Lifecycle, Modulith, Registry, Shared, owner, registration, rename};
use crate::delivery::{Dispatcher, Instance, Notifier};
use crate::fault::Fault;
use crate::operations::Operations;
use crate::publish::Publisher;
use crate::store::{Store, Transactions};
use crate::{Database, Result, Role};

pub(super) async fn start<DB: Database>(builder: Builder<DB>) -> Result<Modulith<DB>> {
    let store = Arc::new(builder.store()?);
    let wiring = check(&builder).await?;
    let Builder { pool, config, states, transports, clock, serializer, is_test, .. } = builder;
    store.migrate(config.migrate).await?;
    store.check().await?;

    let role = config.role;
    let mut manifest = wiring.manifest(&config, &transports);
    let operations = Operations::standalone(store.clone(), clock.clone(), config.staleness);
    owner::check_tables(&operations, &*store, &mut manifest).await?;
    rename::prepare(&operations, &*store, &mut manifest.listeners, &config).await?;
    let plan = Plan::new(&wiring, &config, &transports, store.capabilities().handler_transactions);
    let instance = Arc::new(Instance {
        id: Uuid::now_v7(),
        config,
        store: store.clone(),
        clock,
        notifier: Arc::new(Notifier::new(plan.settings())),
        members: watch::Sender::default(),
        next_release: watch::Sender::default(),
        keeps_events: is_test,
        outage: Default::default(),
        incidents: Default::default(),
    });
    let fan_out = wiring.fan_out(serializer);
    let Instance { config, clock, notifier, .. } = &*instance;
    let publisher = Arc::new(Publisher::new(
        config.clone(),
        clock.clone(),
        notifier.clone(),
        store,
        fan_out,
        is_test,
    ));
    #[cfg(feature = "time")]
    let calendar = crate::time::Timekeeper::for_listeners_of(&instance, &publisher)?;
    #[cfg(not(feature = "time"))]
    let calendar = None;
    let shared = Arc::new(Shared {
        pool,
        publisher,
        registry: Registry::of(&wiring),
        counters: plan.counters(),
        lifecycle: Lifecycle::new(instance.clone(), calendar),
    });
    let (targets, consumers) = plan.carry_out(&shared, Arc::new(states)).await?;
    // Another application may have started in the same moment.
    let admit = |members: &[_]| owner::check_members(members, &manifest);
    let mut dispatcher = Dispatcher::join(instance.clone(), manifest.clone(), admit).await?;
    // These write before any handler runs, since on SQLite they would have to wait for its end.
    let written = async {
        registration::register(&instance, &operations, &manifest.listeners).await?;
        // A new listener's calendar begins before the application can move a test's clock.
        instance.with_timeout(shared.lifecycle.publish_time_events()).await
    };
    if let Err(error) = written.await {
        _ = dispatcher.stop(Duration::ZERO).await;
        return Err(error);
    }
    dispatcher.deliver(targets, consumers);
    tracing::info!(?role, listeners = ?manifest.listeners.keys(), "started");
    let _keeps_running = Arc::new(shared.lifecycle.supervise(dispatcher, manifest.listeners));
    let holder = Holder::Application { _keeps_running };
    Ok(Modulith { shared, holder, metadata: Arc::default() })
}

/// Finds all mistakes at once, before the database is touched.
async fn check<DB: Database>(builder: &Builder<DB>) -> Result<Wiring> {
    let mut wiring = builder.wiring();
    if builder.config.role == Role::Full {
        wiring.check_delivery::<DB>(&builder.states, &builder.transports);
        // Not beside other mistakes: a transport may create what it is told of.
        wiring = wiring.checked()?;
        wiring.warn_of_unfed_subscribers(&builder.transports);
        for (transport, topology) in builder.transports.divide(&wiring.topology()) {
            if let Err(error) = transport.prepare(&topology).await {
                wiring
                    .mistakes
                    .push(format!("the transport refuses: {}", Fault::of(&*error).reason));
            }
        }
    }
    wiring.checked()
}
