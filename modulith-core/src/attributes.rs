//! The attributes that modulith gives a message. Metadata cannot have these names.

/// The attribute that holds the event's id. A resent message has the same one.
pub const EVENT_ID: &str = "eventId";
/// The attribute that holds the name of the contract, or of the event if it has none.
pub const EVENT_TYPE: &str = "eventType";
/// The attribute that holds the contract's `version`.
pub const SCHEMA_VERSION: &str = "schemaVersion";
/// The attribute that holds the CRC-64-AVRO fingerprint of an Avro contract's schema, in hex.
pub const AVRO_FINGERPRINT: &str = "avroFingerprint";
/// The attribute that lists, as a JSON array, which others the application has set. Only those pass
/// on to the events that a subscriber publishes.
pub const METADATA_NAMES: &str = "metadataNames";
/// The attribute that holds the id of the event whose handler published this one, if any did.
pub const CAUSATION_ID: &str = "eventCausationId";
/// The attribute that holds the id of the first event in that chain of causes.
pub const CORRELATION_ID: &str = "eventCorrelationId";
