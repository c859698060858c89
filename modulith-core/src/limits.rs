//! The sizes past which `publish` refuses an event. Whatever is within them fits Google Pub/Sub.

/// The most bytes of one event's JSON.
pub const EVENT_BYTES: usize = 8 * 1024 * 1024;

/// The most arrays and objects that may lie inside one another in an event's JSON.
pub const NESTING_DEPTH: usize = 100;

/// The most bytes of an ordering key.
pub const KEY_BYTES: usize = 1024;

/// The most entries of metadata on one event.
pub const METADATA_ENTRIES: usize = 64;

/// The most bytes of a metadata name.
pub const METADATA_NAME_BYTES: usize = 256;

/// The most bytes of a metadata value.
pub const METADATA_VALUE_BYTES: usize = 1024;

/// The most bytes of a stored error. A longer one is cut, and ends in `…`.
pub const ERROR_BYTES: usize = 64 * 1024;
