#![doc = include_str!("guide.md")]

#[cfg(feature = "admin")]
#[doc(inline)]
pub use modulith_admin as admin;
#[cfg(feature = "jms")]
#[doc(inline)]
pub use modulith_amqp::jms;
#[cfg(feature = "rabbitmq")]
#[doc(inline)]
pub use modulith_amqp::rabbitmq;
#[cfg(feature = "kafka")]
#[doc(inline)]
pub use modulith_kafka as kafka;
/// Gives an [`externalized`] event a public form, which is sent in its place.
///
/// | Option | Meaning | Default |
/// |---|---|---|
/// | `from = Event` | the event | required |
/// | `version = "…"` | sent as the attribute `schemaVersion` | none |
/// | `name = "…"` | sent as the attribute `eventType` | the type's name |
/// | `with = path` | a `fn(&Event) -> Contract` | each field is cloned from its namesake and converted with `Into` |
/// | `topic = "…"` | where it is sent | the event's topic |
/// | `avro`, `avro = "order.avsc"` | send Avro, of the derived schema or of a file beside the source | plain JSON |
/// | `encoding = "json"` | Avro's JSON encoding | `"binary"` |
///
/// ```
/// # #[modulith::externalized("order-events::customer_id")]
/// # #[derive(serde::Serialize, serde::Deserialize)]
/// # struct OrderCompleted { order_id: u64, customer_id: String }
/// #[modulith::contract(from = OrderCompleted, version = "1")]
/// #[derive(serde::Serialize)]
/// #[serde(rename_all = "camelCase")]
/// struct OrderCompletedV1 {
///     order_id: u64,
/// }
/// ```
pub use modulith_macros::contract;
/// Makes a struct or enum an event that stays inside the application.
///
/// | Option | Meaning | Default |
/// |---|---|---|
/// | `name = "…"` | what rows store; pin it to rename the type | the type's name |
/// | `key = path` | events that share this value are handled in order | none |
///
/// The key is a path of fields and methods that ends in a `Display` value or an `Option` of one.
/// For an enum it begins with a method, or with a field of every variant.
///
/// ```
/// use modulith::Event;
///
/// #[modulith::event(key = customer_id)]
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct CartEmptied {
///     customer_id: u64,
/// }
///
/// assert_eq!(CartEmptied::NAME, "CartEmptied");
/// assert_eq!(CartEmptied { customer_id: 7 }.ordering_key().as_deref(), Some("7"));
/// ```
pub use modulith_macros::event;
/// Makes a type an [event](macro@event) that is also sent to a broker.
///
/// The target is `"topic"`, `"topic::field.path"` or `"topic::method()"`; with none, the topic is
/// the event's name. In `"orders-{region}"` the event gives part of it. It takes `name` and `key` too.
///
/// | Option | Meaning |
/// |---|---|
/// | `attributes = [region, priority = level(), source = "shop"]` | further attributes: fields, methods or texts |
/// | `condition = path` | a `fn(&Event) -> bool`; if false, only listeners get the event |
/// | `requires_contract` | the application does not start unless a [`contract`] for the event is linked |
///
/// ```
/// #[modulith::externalized("order-events::customer_id")]
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct OrderCompleted {
///     order_id: u64,
///     customer_id: String,
/// }
/// ```
pub use modulith_macros::externalized;
/// Declares the boundary of the module that it is written in, for [`verify!`] to check.
///
/// A module's API is what its root file defines or re-exports, and its named interfaces. Its other
/// sub-modules are internal, even when `pub`. The constant `MODULE` that this defines is for
/// [`Builder::only_modules`].
///
/// | Option | Meaning | Default |
/// |---|---|---|
/// | `allowed_dependencies = […]` | `"m"` allows the root API of `m`, `"m::dto"` one interface, `"m::*"` the root and all interfaces | any module's API |
/// | `named_interfaces = ["dto"]` | sub-modules that are API | none |
/// | `shared` | others may use its API without listing it | |
/// | `open` | it has no internals | |
/// | `display_name = "…"` | its name in generated docs | its path |
///
/// ```standalone_crate
/// mod inventory {
///     modulith::module!(named_interfaces = ["dto"]);
///
///     pub mod dto {
///         pub struct Line;
///     }
/// }
///
/// mod order {
///     modulith::module!(allowed_dependencies = ["inventory::dto"]);
///
///     pub struct Order(Vec<crate::inventory::dto::Line>);
/// }
///
/// modulith::verify!();
/// # fn main() { assert!(order::MODULE.path().ends_with("::order")); }
/// ```
pub use modulith_macros::module;
/// Makes an async function a listener: it gets each committed event of its type, at least once.
///
/// The event comes first, or a `Vec` of it for a batch. Then, in any order: [`State<T>`](State),
/// [`Delivery`], [`Modulith<DB>`](Modulith), and [`&mut Tx<DB>`](Tx) or [`&mut LazyTx<DB>`](LazyTx).
/// It returns `()` or `Result<(), E>`. An error, a panic or a timeout is retried.
///
/// | Option | Meaning | Default |
/// |---|---|---|
/// | `id = "…"` | what rows store; pin it to move or rename the function | module path and function name |
/// | `group = "…"` | handlers of different events share this id, its options, and one order per key | none |
/// | `replaces = "…"`, or a list | takes over the rows of these former ids | none |
/// | `unordered` | ignore the event's key | ordered |
/// | `start = "beginning"` | a new listener first gets the stored events | `"now"` |
/// | `condition = path` | a `fn(&Event) -> bool`; the handler gets only the events for which it holds | none |
/// | `concurrency = 4`, `timeout = "30s"`, `backoff = "1s..10m"`, `max_attempts = 5` | see [`Config`] | the builder's |
/// | `batch_size = 500` | the most events in a batch | 100 |
///
/// ```
/// # #[modulith::event]
/// # #[derive(serde::Serialize, serde::Deserialize)]
/// # struct OrderCompleted { order_id: i64 }
/// #[modulith::module_listener(id = "billing.invoice", max_attempts = 10)]
/// async fn invoice(event: OrderCompleted, tx: &mut modulith::Tx<sqlx::Sqlite>) -> sqlx::Result<()> {
///     sqlx::query("INSERT INTO invoices VALUES (?)").bind(event.order_id).execute(tx.conn()).await?;
///     Ok(())
/// }
/// ```
pub use modulith_macros::module_listener;
/// Makes an async function a subscriber: it gets the messages of a broker's subscription.
///
/// The message comes first, as any type that can be deserialized, or a `Vec` of it for a batch. The
/// other parameters, the result, and the options `unordered`, `concurrency`, `timeout`, `backoff`,
/// `max_attempts` and `batch_size` are a [listener's](module_listener).
///
/// | Option | Meaning | Default |
/// |---|---|---|
/// | `"…"` | the subscription | required |
/// | `topic = "…"` | the topic that feeds it | required |
/// | `event_type = "…"` | take only messages with this `eventType` | all that no other subscriber names |
/// | `dedupe = path` | what makes two messages the same, for the inbox | the attribute `eventId` |
/// | `id = "…"` | whose inbox it is | the subscription and the event type |
/// | `dead_letter = "…"` | the topic for messages that cannot be handled | they are stored as abandoned |
/// | `max_messages = 100`, `max_bytes = 1_000_000` | the most that an instance holds | 1,000 and 64 MiB |
/// | `filter = "…"`, `retention = "14d"`, `retain_acked`, `exactly_once` | for the broker | none, 7 days, off, off |
///
/// All but `event_type`, `dedupe` and `id` hold for the whole subscription.
///
/// ```
/// #[derive(serde::Deserialize)]
/// #[serde(rename_all = "camelCase")]
/// struct Order {
///     order_id: i64,
/// }
///
/// #[modulith::subscriber("shipping", topic = "order-events", event_type = "OrderCompletedV1", dedupe = order_id)]
/// async fn ship(order: Order, tx: &mut modulith::Tx<sqlx::Sqlite>) -> sqlx::Result<()> {
///     sqlx::query("INSERT INTO parcels VALUES (?)").bind(order.order_id).execute(tx.conn()).await?;
///     Ok(())
/// }
/// ```
pub use modulith_macros::subscriber;
/// Checks the crate's module boundaries while it compiles. Write it once, in the crate root.
///
/// Every top-level `mod` is a module, whether or not it calls [`module!`]. The build fails if one
/// uses a module that it does not list, reaches into another's internals, or is part of a cycle.
/// The crate root may see everything.
///
/// `known_violations` excuses what a grown code base has yet to mend. Each error gives its entry,
/// and an entry that no longer applies is an error.
///
/// ```standalone_crate
/// modulith::verify!(known_violations = ["order -> inventory::stock::reserve"]);
///
/// mod inventory {
///     pub mod stock {
///         pub fn reserve() {}
///     }
/// }
///
/// mod order {
///     pub fn place() {
///         crate::inventory::stock::reserve();
///     }
/// }
/// # fn main() { order::place() }
/// ```
pub use modulith_macros::verify;
#[cfg(feature = "mongodb")]
#[doc(inline)]
pub use modulith_mongodb as mongodb;
#[cfg(feature = "pubsub")]
#[doc(inline)]
pub use modulith_pubsub as pubsub;
pub use modulith_runtime::*;
#[cfg(feature = "structure")]
#[doc(inline)]
pub use modulith_structure as structure;
#[cfg(feature = "testing")]
#[doc(inline)]
pub use modulith_testing as testing;

/// Compiles every Rust snippet of the manual.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($(#[$cfg:meta])? $name:ident: $path:literal,)*) => {$(
            $(#[$cfg])?
            #[doc = include_str!($path)]
            mod $name {}
        )*};
    }

    pages! {
        readme: "../README.md",
        events: "../docs/events.md",
        listeners: "../docs/listeners.md",
        #[cfg(all(feature = "avro", feature = "contracts"))]
        contracts: "../docs/contracts.md",
        subscribers: "../docs/subscribers.md",
        #[cfg(feature = "pubsub-push")]
        pubsub: "../docs/pubsub.md",
        #[cfg(feature = "pubsub")]
        provisioning: "../docs/provisioning.md",
        boundaries: "../docs/boundaries.md",
        #[cfg(feature = "structure")]
        module_docs: "../docs/module-docs.md",
        history: "../docs/history.md",
        operations: "../docs/operations.md",
        configuration: "../docs/configuration.md",
        telemetry: "../docs/telemetry.md",
        #[cfg(feature = "admin")]
        dashboard: "../docs/dashboard.md",
        #[cfg(feature = "testing")]
        testing: "../docs/testing.md",
        #[cfg(feature = "time")]
        time: "../docs/time.md",
        #[cfg(feature = "mysql")]
        mysql: "../docs/stores/mysql.md",
        #[cfg(feature = "mongodb")]
        mongodb: "../docs/stores/mongodb.md",
        #[cfg(feature = "sea-orm")]
        sea_orm: "../docs/stores/sea-orm.md",
        transports: "../docs/transports/README.md",
        #[cfg(feature = "kafka")]
        kafka: "../docs/transports/kafka.md",
        #[cfg(feature = "rabbitmq")]
        rabbitmq: "../docs/transports/rabbitmq.md",
        #[cfg(feature = "jms")]
        jms: "../docs/transports/jms.md",
        channel: "../docs/transports/channel.md",
        #[cfg(feature = "testing")]
        adapters: "../docs/adapters.md",
    }
}
