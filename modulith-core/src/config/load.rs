//! Reads a [`Config`] from TOML, from variables, or through serde.

use std::path::Path;

use modulith_util::suggest;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

use super::Config;
use super::settings::SETTINGS;
use crate::{Error, Result};

const PREFIX: &str = "MODULITH_";

impl Config {
    /// The defaults, changed by a TOML text. All mistakes are reported at once.
    pub fn from_toml(text: &str) -> Result<Self> {
        // The parser's own message would quote the line, and a wrong file may hold secrets.
        let table = toml::from_str(text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let (line, cause) = (before.matches('\n').count() + 1, error.message());
            Error::Config(vec![format!(
                "line {line} is no TOML: {cause}; a duration needs quotes, as in \"10m\""
            )])
        })?;
        Self::from_table(table)
    }

    /// The defaults, changed by a TOML file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let in_file = |mistake| format!("{}: {mistake}", path.as_ref().display());
        let text = std::fs::read_to_string(&path);
        match Self::from_toml(
            &text.map_err(|error| Error::Config(vec![in_file(error.to_string())]))?,
        ) {
            Err(Error::Config(mistakes)) => {
                Err(Error::Config(mistakes.into_iter().map(in_file).collect()))
            }
            result => result,
        }
    }

    /// The defaults, changed by the `MODULITH_*` variables.
    pub fn from_env() -> Result<Self> {
        Self::default().with_env()
    }

    /// These settings, changed by variables such as `MODULITH_STALENESS_PUBLISHED=30m`. Any other
    /// variable that begins with `MODULITH_` is refused.
    pub fn with_env(self) -> Result<Self> {
        let text = |it: std::ffi::OsString| it.to_string_lossy().into_owned();
        self.with_variables(std::env::vars_os().map(|(name, value)| (text(name), text(value))))
    }

    fn with_variables(self, variables: impl Iterator<Item = (String, String)>) -> Result<Self> {
        // Kubernetes sets such variables for each service whose name begins with `modulith`.
        let is_address = |name: &str| name.ends_with("_SERVICE_HOST") || name.contains("_PORT");
        let own = variables
            .filter(|(name, _)| name.to_uppercase().starts_with(PREFIX) && !is_address(name));
        self.changed(own, |name| format!("{PREFIX}{}", name.replace('.', "_").to_uppercase()))
    }

    fn from_table(table: Map<String, Value>) -> Result<Self> {
        let entries = table.into_iter().flat_map(|(name, value)| match value {
            Value::Object(inner) => {
                inner.into_iter().map(|it| (format!("{name}.{}", it.0), it.1)).collect()
            }
            value => vec![(name, value)],
        });
        let text = |value| match value {
            Value::String(text) => text,
            Value::Null => String::new(),
            other => other.to_string(),
        };
        Self::default().changed(entries.map(|(name, value)| (name, text(value))), str::to_owned)
    }

    /// `spell` gives a setting's name as the source writes it.
    fn changed(
        mut self,
        entries: impl Iterator<Item = (String, String)>,
        spell: fn(&str) -> String,
    ) -> Result<Self> {
        let names = Vec::from_iter(SETTINGS.iter().map(|setting| spell(setting.name)));
        let mut mistakes = Vec::new();
        for (name, value) in entries {
            match names.iter().position(|it| it.eq_ignore_ascii_case(&name.replace('-', "_"))) {
                Some(index) => {
                    let fix = (SETTINGS[index].set)(&mut self, value.trim()).err();
                    mistakes.extend(fix.map(|fix| format!("`{name}` cannot be {value:?}; {fix}")));
                }
                None => {
                    let help = suggest::help(&name, names.iter().map(String::as_str), "settings");
                    mistakes.push(format!("there is no setting `{}`; {help}", name.escape_debug()));
                }
            }
        }
        mistakes.extend(self.mistakes());
        if mistakes.is_empty() { Ok(self) } else { Err(Error::Config(mistakes)) }
    }
}

/// From any format that describes itself. A setting that is left out keeps its default.
impl<'de> Deserialize<'de> for Config {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::from_table(Map::deserialize(from)?).map_err(de::Error::custom)
    }
}

impl Serialize for Config {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut table = Value::Null;
        for setting in SETTINGS {
            *setting.name.split('.').fold(&mut table, |it, name| &mut it[name]) =
                (setting.show)(self);
        }
        table.serialize(to)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{CompletionMode, Externalize, Role, Staleness};

    const EVERYTHING: &str = r#"
        application = "shop"
        role = "publisher"
        completion_mode = "Archive"
        retention = "45d"
        migrate = false
        schema = "events"
        table_prefix = "shop_"
        concurrency = 8
        timeout = "1m 30s"
        backoff = "200ms .. 1h"
        max_attempts = 5
        shutdown-timeout = "5S"
        poll_interval = "250ms"
        lease = "10 Min"
        database_timeout = "5s"
        externalize = "serial"
        inbox_retention = "60d 1h"
        time_zone = "Europe/Paris"

        [staleness]
        published = "1h"
        processing = "off"
        resubmitted = "2s"
    "#;

    fn everything() -> Config {
        let seconds = Duration::from_secs;
        Config {
            application: Some("shop".into()),
            role: Role::Publisher,
            completion_mode: CompletionMode::Archive,
            retention: Some(seconds(45 * 86_400)),
            migrate: false,
            schema: Some("events".into()),
            table_prefix: "shop_".into(),
            concurrency: 8,
            timeout: seconds(90),
            backoff: Duration::from_millis(200)..seconds(3600),
            max_attempts: Some(5),
            shutdown_timeout: seconds(5),
            poll_interval: Duration::from_millis(250),
            lease: seconds(600),
            database_timeout: seconds(5),
            staleness: Staleness {
                published: Some(seconds(3600)),
                processing: None,
                resubmitted: Some(seconds(2)),
            },
            externalize: Externalize::Serial,
            inbox_retention: seconds(60 * 86_400 + 3600),
            time_zone: "Europe/Paris".into(),
        }
    }

    fn with(variables: &[(&str, &str)]) -> Result<Config> {
        everything().with_variables(variables.iter().map(|it| (it.0.into(), it.1.into())))
    }

    #[test]
    fn every_setting_is_read_however_the_file_was_saved() {
        for text in [EVERYTHING.into(), format!("\u{feff}{}", EVERYTHING.replace('\n', "\r\n"))] {
            assert_eq!(Config::from_toml(&text).unwrap(), everything());
        }
        assert_eq!(Config::from_toml("").unwrap(), Config::default());
    }

    #[test]
    fn what_serde_writes_it_reads_back() {
        for config in [everything(), Config::default()] {
            let json = serde_json::to_string(&config).unwrap();
            assert_eq!(serde_json::from_str::<Config>(&json).unwrap(), config, "{json}");
        }
    }

    #[test]
    fn variables_change_only_what_they_name() {
        let variables = [
            ("MODULITH_ROLE", " FULL\r"),
            ("MODULITH_RETENTION", ""),
            ("MODULITH_STALENESS_PUBLISHED", "off"),
            ("PATH", "/bin"),
        ];
        let mut expected = Config { role: Role::Full, retention: None, ..everything() };
        expected.staleness.published = None;
        assert_eq!(with(&variables).unwrap(), expected);
    }

    #[test]
    fn a_services_address_from_kubernetes_is_no_setting() {
        let names =
            ["MODULITH_SERVICE_HOST", "MODULITH_ADMIN_SERVICE_PORT", "MODULITH_PORT_80_TCP"];
        assert_eq!(with(&names.map(|name| (name, "80"))).unwrap(), everything());
    }

    #[test]
    fn each_mistake_is_refused_by_name_with_its_fix() {
        let toml = |text| Config::from_toml(text);
        for (result, expected) in [
            (
                toml("pol_interval = '1s'"),
                "no setting `pol_interval`; did you mean `poll_interval`?",
            ),
            (toml("[staleness]\npublishd = '1s'"), "did you mean `staleness.published`?"),
            (toml("colour = 1"), "the settings are `application`, `role`"),
            (toml("role = 'publish'"), "`role` cannot be \"publish\"; did you mean `publisher`?"),
            (toml("timeout = 30"), "`timeout` cannot be \"30\"; write a number and a unit"),
            (toml("\n\ntimeout = 30s"), "line 3 is no TOML"),
            (toml("concurrency = -1"), "write a whole number"),
            (toml("concurrency = 0"), "`concurrency` is 0; set it between"),
            (toml("backoff = '1s-10m'"), "write a number and a unit"),
            (toml("retention = '6M'"), "could be minutes or months"),
            (toml("retention = 'soon'"), "or `off`"),
            (toml("retention = 0"), "would purge all history at once; for no limit, write `off`"),
            (with(&[("MODULITH_RETENTION", "0d")]), "would purge all history at once"),
            (toml("retention = false"), "or `off`"),
            (toml("retention = -1"), "or `off`"),
            (toml("staleness.published = 0"), "would report every row"),
            (toml("inbox_retention = 0"), "`inbox_retention` is 0ns; set it between"),
            (toml("database_timeout = 0"), "`database_timeout` is 0ns; set it between"),
            (toml("max_attempts = 0"), "allow at least 1"),
            (toml("schema = false"), "taken for a name; for none, leave it empty, or `off`"),
            (with(&[("MODULITH_SCHEMA", "None")]), "taken for a name"),
            (toml("table_prefix = 'off'"), "taken for a name"),
            (with(&[("MODULITH_LEAS", "1s")]), "did you mean `MODULITH_LEASE`?"),
            (with(&[("MODULITH_MIGRATE", "1")]), "the choices are `true`, `false`"),
            (Config::from_file("nowhere.toml"), "nowhere.toml: No such file"),
        ] {
            let error = result.unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
        assert!(matches!(toml("a = 1\nlease = 'x'"), Err(Error::Config(all)) if all.len() == 2));
    }
}
