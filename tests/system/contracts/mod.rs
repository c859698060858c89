//! The public form of events: its encodings, its check against a snapshot, and its description.

mod asyncapi;
pub mod avro;
mod schema_mismatch;
mod snapshot;

use modulith::transport::Topology;
use modulith::{Builder, Module, Modulith};

pub fn builder(module: Module) -> Builder<sqlx::Sqlite> {
    Modulith::builder(sqlx::SqlitePool::connect_lazy("sqlite::memory:").unwrap())
        .only_modules([module])
}

pub fn topology(module: Module) -> Topology {
    builder(module).topology().unwrap()
}

/// Compares with a committed file. `EXPECTED=overwrite` rewrites it.
pub fn assert_matches_file(name: &str, text: &str) {
    let path = format!("{}/expected/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var("EXPECTED").is_ok_and(|value| value == "overwrite") {
        std::fs::write(&path, text).unwrap();
    }
    assert_eq!(text, std::fs::read_to_string(&path).unwrap(), "{path}");
}
