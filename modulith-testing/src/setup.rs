use std::time::{Duration, SystemTime};

use futures_util::future::LocalBoxFuture;
use modulith_runtime::{BoxError, Builder, ManualClock, Module, Modulith};

use super::{Broker, Server, TestApp, TestDatabase, dependencies};

type Step<DB> =
    Box<dyn FnOnce(Builder<DB>) -> LocalBoxFuture<'static, Result<Builder<DB>, BoxError>>>;

/// Sets up a [`TestApp`]. Its steps run in the order in which they were added.
#[must_use = "call `start`"]
pub struct Setup<DB: TestDatabase> {
    modules: Option<Vec<Module>>,
    with_dependencies: bool,
    steps: Vec<Step<DB>>,
    time: SystemTime,
    server: Server,
    deadline: Duration,
    expects_failures: bool,
}

impl<DB: TestDatabase> Setup<DB> {
    pub(super) fn new(modules: Option<Vec<Module>>) -> Self {
        // Whole seconds, which every database stores as they are.
        let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        Self {
            modules,
            with_dependencies: false,
            steps: Vec::new(),
            time,
            deadline: Duration::from_secs(10),
            server: Server::default(),
            expects_failures: false,
        }
    }

    /// Selects one more module.
    pub fn and(mut self, module: Module) -> Self {
        self.modules.iter_mut().for_each(|modules| modules.push(module));
        self
    }

    /// Also selects what the chosen modules list in `allowed_dependencies`, and every `shared` module.
    pub fn with_dependencies(self) -> Self {
        Self { with_dependencies: true, ..self }
    }

    /// Runs statements on the new database, such as those that create the application's tables.
    pub fn sql(self, script: impl Into<String>) -> Self {
        let script = script.into();
        self.prepare(async move |pool| DB::execute(&pool, script).await)
    }

    /// Does anything else to the new database, such as running the application's migrations.
    pub fn prepare<E: Into<BoxError>>(
        self,
        prepare: impl AsyncFnOnce(DB::Pool) -> Result<(), E> + 'static,
    ) -> Self {
        self.step(async |builder| {
            prepare(builder.pool().clone()).await.map(|()| builder).map_err(Into::into)
        })
    }

    /// Gives handlers a value to take as `State<T>`.
    pub fn state<T: Clone + Send + Sync + 'static>(self, value: T) -> Self {
        self.configure(|builder| builder.state(value))
    }

    /// Changes settings, or adds routes or state that needs the pool. Leave the clock and the
    /// transport as they are.
    pub fn configure(self, change: impl FnOnce(Builder<DB>) -> Builder<DB> + 'static) -> Self {
        self.step(async |builder| Ok(change(builder)))
    }

    /// Creates the database on `server`, and not on the one at `DATABASE_URL`.
    pub fn on(self, server: Server) -> Self {
        Self { server, ..self }
    }

    /// Sets the clock. Default: the present.
    pub fn starting_at(self, time: impl Into<SystemTime>) -> Self {
        Self { time: time.into(), ..self }
    }

    /// How long any wait may take, in real time, before the test fails. Default: 10 seconds.
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// Lets listeners fail without failing the test.
    pub fn expect_failures(self) -> Self {
        Self { expects_failures: true, ..self }
    }

    fn step(
        mut self,
        step: impl AsyncFnOnce(Builder<DB>) -> Result<Builder<DB>, BoxError> + 'static,
    ) -> Self {
        self.steps.push(Box::new(|builder| Box::pin(async { step(builder).await })));
        self
    }

    /// Creates the database and starts the application.
    pub async fn start(self) -> TestApp<DB> {
        self.try_start()
            .await
            .unwrap_or_else(|error| panic!("the test's application did not start: {error}"))
    }

    async fn try_start(self) -> Result<TestApp<DB>, BoxError> {
        let Self { modules, with_dependencies, steps, time, deadline, server, expects_failures } =
            self;
        let (pool, cleanup) = DB::create(&server).await?;
        let (clock, broker) = (ManualClock::starting_at(time), Broker::default());
        let mut builder =
            Modulith::<DB>::builder(pool).clock(clock.clone()).transport(broker.clone());
        if let Some(modules) = modules {
            let needed = modules.iter().filter(|_| with_dependencies).map(dependencies::of);
            let needed = needed.collect::<Result<Vec<_>, _>>()?.concat();
            builder = builder.only_module_paths(needed).only_modules(modules);
        }
        for step in steps {
            builder = step(builder).await?;
        }
        let subscriptions = builder.topology()?.subscriptions;
        Ok(TestApp {
            app: builder.for_test().start().await?,
            clock,
            broker,
            deadline,
            dead_letters: subscriptions.into_iter().filter_map(|it| it.dead_letter).collect(),
            expects_failures: expects_failures.into(),
            _cleanup: cleanup,
        })
    }
}

impl<DB: TestDatabase> std::fmt::Debug for Setup<DB> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Setup").field("modules", &self.modules).finish_non_exhaustive()
    }
}
