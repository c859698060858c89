//! The text form of each type of setting. A variable is text, so a file's values are read as text too.

use std::ops::Range;
use std::time::Duration;

use modulith_util::{duration, suggest};
use serde_json::Value;

use super::{CompletionMode, Externalize, Role};

/// What turns off a setting that can be off. TOML has no null.
const OFF: &str = "off";

pub(super) trait Text: Sized {
    /// The error says what to write.
    fn parse(text: &str) -> Result<Self, String>;

    fn show(&self) -> Value;
}

impl Text for String {
    /// Taken for a name, `schema = false` would leave all events behind in the old tables.
    fn parse(text: &str) -> Result<Self, String> {
        let means_none = [OFF, "none", "null", "nil", "false", "no", "disabled"];
        match means_none.iter().any(|word| text.eq_ignore_ascii_case(word)) {
            true => Err("it would be taken for a name; for none, leave it empty".into()),
            false => Ok(text.into()),
        }
    }

    fn show(&self) -> Value {
        self.as_str().into()
    }
}

impl Text for Duration {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(duration::parse(text)?)
    }

    fn show(&self) -> Value {
        // Days at most: humantime's months are 30.44 days long.
        let (days, rest) = (self.as_secs() / 86_400, self.as_secs() % 86_400);
        let rest = Self::new(rest, self.subsec_nanos());
        match (days, humantime::format_duration(rest)) {
            (0, rest) => rest.to_string().into(),
            _ if rest.is_zero() => format!("{days}d").into(),
            (_, rest) => format!("{days}d {rest}").into(),
        }
    }
}

impl Text for Range<Duration> {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(duration::parse_range(text)?)
    }

    fn show(&self) -> Value {
        let [first, longest] = [self.start, self.end].map(|it| it.show());
        format!("{}..{}", first.as_str().unwrap_or_default(), longest.as_str().unwrap_or_default())
            .into()
    }
}

impl<T: Text> Text for Option<T> {
    fn parse(text: &str) -> Result<Self, String> {
        if text.is_empty() || text.eq_ignore_ascii_case(OFF) {
            return Ok(None);
        }
        T::parse(text).map(Some).map_err(|fix| format!("{fix}, or `{OFF}`"))
    }

    fn show(&self) -> Value {
        self.as_ref().map_or_else(|| OFF.into(), T::show)
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Text for $type {
            fn parse(text: &str) -> Result<Self, String> {
                text.parse().map_err(|_| "write a whole number above zero".into())
            }

            fn show(&self) -> Value {
                (*self).into()
            }
        }
    )*};
}

numbers!(u32, usize);

macro_rules! choices {
    ($($type:ty { $($name:literal => $value:expr),* })*) => {$(
        impl Text for $type {
            fn parse(text: &str) -> Result<Self, String> {
                let plain = |name: &str| name.replace(['_', '-'], "").to_lowercase();
                let found = [$(($name, $value)),*].into_iter().find(|it| plain(it.0) == plain(text));
                found.map(|it| it.1).ok_or_else(|| suggest::help(text, [$($name),*], "choices"))
            }

            fn show(&self) -> Value {
                let name = [$(($name, $value)),*].into_iter().find(|it| it.1 == *self).map(|it| it.0);
                name.map_or(Value::Null, |name| name.parse().unwrap_or_else(|_| name.into()))
            }
        }
    )*};
}

choices! {
    bool { "true" => true, "false" => false }
    Role { "full" => Role::Full, "publisher" => Role::Publisher }
    Externalize { "by_key" => Externalize::ByKey, "serial" => Externalize::Serial, "off" => Externalize::Off }
    CompletionMode {
        "update" => CompletionMode::Update, "delete" => CompletionMode::Delete, "archive" => CompletionMode::Archive
    }
}
