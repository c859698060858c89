use std::any::TypeId;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::start;
use super::wiring::{Routed, Wiring};
use crate::clock::SystemClock;
use crate::event::Plain;
use crate::handler::States;
use crate::operations::Operations;
use crate::store::Store;
use crate::transport::{Topology, Transport, Transports};
use crate::{
    Clock, CompletionMode, Config, Database, Error, Externalize, Module, Modulith, Result, Role,
    Route, Serializer, Staleness,
};

/// Sets up a [`Modulith`]. [`Config`] has the default of each setting.
#[must_use = "call `start`"]
pub struct Builder<DB: Database> {
    pub(super) pool: DB::Pool,
    pub(super) config: Config,
    has_lost_settings: bool,
    pub(super) modules: Option<Vec<String>>,
    routes: Vec<Routed>,
    pub(super) states: States,
    pub(super) transports: Transports,
    pub(super) clock: Arc<dyn Clock>,
    pub(super) serializer: Arc<dyn Serializer>,
    pub(super) is_test: bool,
}

impl<DB: Database> Builder<DB> {
    pub(super) fn new(pool: DB::Pool) -> Self {
        Self {
            pool,
            config: Config::default(),
            has_lost_settings: false,
            modules: None,
            routes: Vec::new(),
            states: States::new(),
            transports: Transports::default(),
            clock: Arc::new(SystemClock::default()),
            serializer: Arc::new(Plain),
            is_test: false,
        }
    }

    /// Migrates the tables, checks the wiring, and begins delivery.
    pub async fn start(self) -> Result<Modulith<DB>> {
        start::start(self).await
    }

    /// Opens the operations alone, for a tool that has the database but not the application's code.
    /// It checks the tables and changes nothing.
    pub async fn operations(self) -> Result<Operations> {
        let store = Arc::new(self.store()?);
        store.migrate(false).await?;
        Ok(Operations::standalone(store, self.clock, self.config.staleness))
    }

    /// Creates or upgrades the tables and starts nothing, as a step of a deploy.
    pub async fn apply_migrations(&self) -> Result<()> {
        self.store()?.migrate(true).await
    }

    /// The SQL that creates the tables in an empty database, for use with `migrate(false)`.
    pub fn migration_script(&self) -> Result<String> {
        Ok(self.store()?.migration_script())
    }

    pub(super) fn store(&self) -> Result<DB::Store> {
        if self.has_lost_settings {
            let mistake = "`config` replaces the settings before it; call it first";
            return Err(Error::Config(vec![mistake.into()]));
        }
        DB::store(self.pool.clone(), &self.config)
    }

    /// What the application needs of its broker.
    pub fn topology(&self) -> Result<Topology> {
        Ok(self.wiring().checked()?.topology())
    }

    pub(super) fn wiring(&self) -> Wiring {
        Wiring::select(self.modules.as_deref(), &self.routes, &self.config)
    }

    /// Gives handlers a value to take as `State<T>`. A later one of the same type replaces it.
    pub fn state<T: Clone + Send + Sync + 'static>(mut self, value: T) -> Self {
        self.states.insert(TypeId::of::<T>(), Box::new(value));
        self
    }

    /// Sends a type to a topic. Every instance that publishes or delivers it needs the route.
    pub fn route<E: 'static>(mut self, route: Route<E>) -> Self {
        self.routes.push(route.into_destination());
        self
    }

    /// Sets the broker that externalized events go to, and that subscribers consume from.
    pub fn transport(mut self, transport: impl Transport) -> Self {
        self.transports.set_default(Arc::new(transport));
        self
    }

    /// Sets another broker for some topics and their subscriptions. A name that ends in `*` stands
    /// for all that begin so. Where several calls fit a topic, the first counts.
    pub fn transport_for(
        mut self,
        topics: impl IntoIterator<Item: Into<String>>,
        transport: impl Transport,
    ) -> Self {
        self.transports.add(topics.into_iter().map(Into::into).collect(), Arc::new(transport));
        self
    }

    /// Leaves out the listeners and subscribers of all other modules, as in a test. They get
    /// the events that this instance publishes only if some instance has started with them before.
    pub fn only_modules(mut self, modules: impl IntoIterator<Item = Module>) -> Self {
        self.modules.get_or_insert_default().extend(modules.into_iter().map(|it| it.path().into()));
        self
    }

    /// Replaces the system's clock.
    pub fn clock(mut self, clock: impl Clock) -> Self {
        self.clock = Arc::new(clock);
        self
    }

    /// Replaces plain JSON as the stored form of events.
    pub fn serializer(mut self, serializer: impl Serializer) -> Self {
        self.serializer = Arc::new(serializer);
        self
    }

    /// Sets all the settings below at once. Calling it after one of them is refused at the start.
    pub fn config(self, config: Config) -> Self {
        let has_lost_settings = self.has_lost_settings || self.config != Config::default();
        Self { config, has_lost_settings, ..self }
    }

    fn set(mut self, change: impl FnOnce(&mut Config)) -> Self {
        change(&mut self.config);
        self
    }

    /// Sets [`Config::application`].
    pub fn application(self, name: impl Into<String>) -> Self {
        self.set(|config| config.application = Some(name.into()))
    }

    /// Sets [`Config::role`].
    pub fn role(self, role: Role) -> Self {
        self.set(|config| config.role = role)
    }

    /// Sets [`Config::completion_mode`].
    pub fn completion_mode(self, mode: CompletionMode) -> Self {
        self.set(|config| config.completion_mode = mode)
    }

    /// Sets [`Config::retention`].
    pub fn retention(self, retention: Duration) -> Self {
        self.set(|config| config.retention = Some(retention))
    }

    /// Sets [`Config::migrate`].
    pub fn migrate(self, migrate: bool) -> Self {
        self.set(|config| config.migrate = migrate)
    }

    /// Sets [`Config::schema`].
    pub fn schema(self, schema: impl Into<String>) -> Self {
        self.set(|config| config.schema = Some(schema.into()))
    }

    /// Sets [`Config::table_prefix`].
    pub fn table_prefix(self, prefix: impl Into<String>) -> Self {
        self.set(|config| config.table_prefix = prefix.into())
    }

    /// Sets [`Config::concurrency`].
    pub fn concurrency(self, concurrency: usize) -> Self {
        self.set(|config| config.concurrency = concurrency)
    }

    /// Sets [`Config::timeout`].
    pub fn timeout(self, timeout: Duration) -> Self {
        self.set(|config| config.timeout = timeout)
    }

    /// Sets [`Config::backoff`].
    pub fn backoff(self, backoff: Range<Duration>) -> Self {
        self.set(|config| config.backoff = backoff)
    }

    /// Sets [`Config::max_attempts`].
    pub fn max_attempts(self, attempts: u32) -> Self {
        self.set(|config| config.max_attempts = Some(attempts))
    }

    /// Sets [`Config::shutdown_timeout`].
    pub fn shutdown_timeout(self, timeout: Duration) -> Self {
        self.set(|config| config.shutdown_timeout = timeout)
    }

    /// Sets [`Config::poll_interval`].
    pub fn poll_interval(self, interval: Duration) -> Self {
        self.set(|config| config.poll_interval = interval)
    }

    /// Sets [`Config::lease`].
    pub fn lease(self, lease: Duration) -> Self {
        self.set(|config| config.lease = lease)
    }

    /// Sets [`Config::database_timeout`].
    pub fn database_timeout(self, timeout: Duration) -> Self {
        self.set(|config| config.database_timeout = timeout)
    }

    /// Sets [`Config::externalize`].
    pub fn externalize(self, mode: Externalize) -> Self {
        self.set(|config| config.externalize = mode)
    }

    /// Sets [`Config::inbox_retention`].
    pub fn inbox_retention(self, retention: Duration) -> Self {
        self.set(|config| config.inbox_retention = retention)
    }

    /// Sets [`Config::time_zone`].
    pub fn time_zone(self, name: impl Into<String>) -> Self {
        self.set(|config| config.time_zone = name.into())
    }

    /// Sets [`Config::staleness`].
    pub fn staleness(self, staleness: Staleness) -> Self {
        self.set(|config| config.staleness = staleness)
    }
}

impl<DB: Database> std::fmt::Debug for Builder<DB> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Builder").field("config", &self.config).finish_non_exhaustive()
    }
}
