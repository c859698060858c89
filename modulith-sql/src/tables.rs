use std::ops::Deref;
use std::sync::OnceLock;

use modulith_core::{Config, Error, Result};

/// With the longest of our own names, this stays within PostgreSQL's 63 bytes.
const PREFIX_BYTES: usize = 32;

/// The names of the tables, checked so that they can stand in SQL as they are.
#[derive(Debug, Clone)]
pub struct Tables {
    pub schema: Option<String>,
    /// Before the name of an index.
    pub prefix: String,
    /// Before the name of a table or function.
    pub qualifier: String,
    /// The view of all rows.
    pub publication: String,
    pub event: String,
    pub delivery: String,
    pub completion: String,
    pub state: String,
    pub inbox: String,
    pub listener: String,
    pub instance: String,
    pub sample: String,
    pub version: String,
}

/// The tables under their full names, once the database has said where they are. The application
/// may point a session at another schema, and our statements must not follow it.
#[derive(Debug)]
pub struct Located {
    pub configured: Tables,
    found: OnceLock<Tables>,
}

impl Located {
    pub fn new(configured: Tables) -> Self {
        Self { configured, found: OnceLock::new() }
    }

    /// `schema` is a quoted identifier.
    pub fn locate(&self, schema: &str) {
        let Tables { schema: configured, prefix, .. } = self.configured.clone();
        self.found.get_or_init(|| Tables::named(configured, format!("{schema}.{prefix}"), prefix));
    }
}

impl Deref for Located {
    type Target = Tables;

    fn deref(&self) -> &Tables {
        self.found.get().unwrap_or(&self.configured)
    }
}

impl Tables {
    pub fn new(config: &Config) -> Result<Self> {
        let (schema, prefix) = (config.schema.clone(), config.table_prefix.clone());
        if !prefix.is_empty() {
            check("table_prefix", &prefix, PREFIX_BYTES)?;
        }
        let qualifier = match &schema {
            Some(schema) => {
                check("schema", schema, 63).map(|()| format!("\"{schema}\".{prefix}"))?
            }
            None => prefix.clone(),
        };
        Ok(Self::named(schema, qualifier, prefix))
    }

    fn named(schema: Option<String>, qualifier: String, prefix: String) -> Self {
        Self {
            publication: format!("{qualifier}event_publication"),
            event: format!("{qualifier}modulith_event"),
            delivery: format!("{qualifier}modulith_delivery"),
            completion: format!("{qualifier}modulith_completion"),
            state: format!("{qualifier}modulith_state"),
            inbox: format!("{qualifier}modulith_inbox"),
            listener: format!("{qualifier}modulith_listener"),
            instance: format!("{qualifier}modulith_instance"),
            sample: format!("{qualifier}modulith_sample"),
            version: format!("{qualifier}modulith_version"),
            schema,
            prefix,
            qualifier,
        }
    }

    /// For a `database` that has no schemas.
    pub fn without_schema(config: &Config, database: &str) -> Result<Self> {
        match config.schema {
            Some(_) => Err(Error::Wiring(vec![format!(
                "{database} has no schemas; set `table_prefix` in place of `schema`"
            )])),
            None => Self::new(config),
        }
    }

    /// Fills in a script's placeholders.
    pub fn render(&self, script: &str) -> String {
        script.replace("{prefix}", &self.prefix).replace("{qualifier}", &self.qualifier)
    }
}

fn check(setting: &str, name: &str, longest: usize) -> Result<()> {
    let is_plain = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    if is_plain && name.len() <= longest {
        return Ok(());
    }
    Err(Error::Wiring(vec![format!(
        "`{setting}` is {name:?}; use 1 to {longest} lower-case letters, digits and `_`, and no digit first"
    )]))
}
