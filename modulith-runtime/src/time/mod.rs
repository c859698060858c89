//! Events that say that time has passed. Listen to them as to any other.
//!
//! Each reaches a listener once, however many instances there are, and none is written unless
//! someone listens. After downtime the missed ones come in order. Days begin in
//! [`Config::time_zone`](crate::Config::time_zone).

mod keeper;
mod periods;

use std::any::TypeId;

pub use jiff;
use jiff::Timestamp;
use jiff::civil::Date;
pub(crate) use keeper::Timekeeper;
use serde::{Deserialize, Serialize};

use crate::Event;
use crate::event::{EventDef, Json, Readable, TIME_MODULE, read_erased};
use crate::store::TIME_KEY;

macro_rules! time_events {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
            /// Its first instant.
            pub start: Timestamp,
            /// The first instant after it.
            pub end: Timestamp,
        }

        impl Event for $name {
            const DEFINITION: &'static EventDef = &EventDef {
                name: stringify!($name),
                module: TIME_MODULE,
                type_name: stringify!($name),
                type_id: TypeId::of::<Self>(),
                key: None,
                outbound: None,
                read: read_erased::<Self>,
            };
            const JSON: Json<Self> = <Self as Readable>::JSON;

            /// One key for them all, so that a group gets a day's last hour before that day.
            fn ordering_key(&self) -> Option<String> {
                Some(TIME_KEY.into())
            }
        }
    )*};
}

time_events! {
    /// An hour has ended. A day on which the clocks change has 23 or 25.
    HourPassed {
        /// The day on which it began.
        date: Date,
        /// The hour on the clock when it began, from 0 to 23.
        hour: i8,
    }
    /// A day has ended.
    DayPassed {
        /// The day.
        date: Date,
    }
    /// A week has ended, with its Sunday.
    WeekPassed {
        /// The year that ISO 8601 counts it to.
        year: i16,
        /// Its ISO 8601 number, from 1 to 53.
        week: i8,
    }
    /// A month has ended.
    MonthPassed {
        /// Its year.
        year: i16,
        /// From 1 to 12.
        month: i8,
    }
    /// A quarter of the calendar year has ended.
    QuarterPassed {
        /// Its year.
        year: i16,
        /// From 1 to 4.
        quarter: i8,
    }
    /// A year has ended.
    YearPassed {
        /// The year.
        year: i16,
    }
}
