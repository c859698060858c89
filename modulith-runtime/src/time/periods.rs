//! Divides time into the periods of a zone.

use jiff::civil::{Date, date};
use jiff::tz::TimeZone;
use jiff::{Error, SignedDuration, Span, Timestamp, ToSpan};
use serde::{Deserialize, Serialize};

/// Of periods that end together, the shorter comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Unit {
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

/// Where a period begins. Days are marked by date, so that none comes twice or is missed when the
/// zone is changed, or when instances disagree on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Mark {
    Instant(Timestamp),
    Date(Date),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Period {
    pub unit: Unit,
    pub mark: Mark,
    pub next: Mark,
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Unit {
    /// The mark of the period that `now` lies in.
    pub fn mark_at(self, now: Timestamp, zone: &TimeZone) -> Result<Mark, Error> {
        let today = zone.to_datetime(now).date();
        Ok(Mark::Date(match self {
            Self::Hour => return Ok(Mark::Instant(now.checked_sub(into_hour(now, zone))?)),
            Self::Day => today,
            Self::Week => today.checked_sub(today.weekday().to_monday_zero_offset().days())?,
            Self::Month => today.first_of_month(),
            Self::Quarter => date(today.year(), (today.month() - 1) / 3 * 3 + 1, 1),
            Self::Year => today.first_of_year(),
        }))
    }

    pub fn period(self, mark: Mark, zone: &TimeZone) -> Result<Period, Error> {
        let next = match mark {
            Mark::Instant(start) => Mark::Instant(
                start.checked_add(SignedDuration::from_hours(1) - into_hour(start, zone))?,
            ),
            Mark::Date(first) => Mark::Date(first.checked_add(self.span())?),
        };
        Ok(Period { unit: self, mark, next, start: mark.instant(zone)?, end: next.instant(zone)? })
    }

    fn span(self) -> Span {
        match self {
            Self::Hour | Self::Day => 1.day(),
            Self::Week => 1.week(),
            Self::Month => 1.month(),
            Self::Quarter => 3.months(),
            Self::Year => 1.year(),
        }
    }
}

impl Mark {
    /// Where the clocks skip midnight, a day begins when they have jumped.
    fn instant(self, zone: &TimeZone) -> Result<Timestamp, Error> {
        match self {
            Self::Instant(instant) => Ok(instant),
            Self::Date(date) => zone.to_timestamp(date.into()),
        }
    }
}

/// How far `instant` is past the full hour on the zone's clocks.
fn into_hour(instant: Timestamp, zone: &TimeZone) -> SignedDuration {
    let time = zone.to_datetime(instant).time();
    SignedDuration::new(
        i64::from(time.minute()) * 60 + i64::from(time.second()),
        time.subsec_nanosecond(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lengths in minutes of `count` periods, from the one that `now` lies in.
    fn lengths(unit: Unit, zone: &str, now: &str, count: usize) -> Vec<i64> {
        let zone = TimeZone::get(zone).unwrap();
        let mut mark = unit.mark_at(now.parse().unwrap(), &zone).unwrap();
        let length = |_| {
            let period = unit.period(mark, &zone).unwrap();
            mark = period.next;
            period.start.duration_until(period.end).as_mins()
        };
        (0..count).map(length).collect()
    }

    #[test]
    fn days_follow_the_clocks() {
        let hours =
            |zone, now| Vec::from_iter(lengths(Unit::Day, zone, now, 3).iter().map(|it| it / 60));
        assert_eq!(hours("Europe/Paris", "2026-03-28T12:00Z"), [24, 23, 24]);
        assert_eq!(hours("America/New_York", "2026-10-31T12:00Z"), [24, 25, 24]);
        // Midnight was skipped in the one, came twice in the next, and a whole day is missing in the last.
        assert_eq!(hours("America/Sao_Paulo", "2018-11-03T12:00Z"), [24, 23, 24]);
        assert_eq!(hours("America/Havana", "2024-11-02T12:00Z"), [24, 25, 24]);
        assert_eq!(hours("Pacific/Apia", "2011-12-29T12:00Z"), [24, 0, 24]);
    }

    #[test]
    fn hours_end_on_the_full_hour_of_the_zone() {
        let zone = TimeZone::get("Asia/Kathmandu").unwrap();
        let mark = Unit::Hour.mark_at("2026-01-01T00:20:01.5Z".parse().unwrap(), &zone).unwrap();
        assert_eq!(mark, Mark::Instant("2026-01-01T00:15Z".parse().unwrap()));
        assert_eq!(lengths(Unit::Hour, "Europe/Paris", "2026-10-24T23:30Z", 4), [60; 4]);
        // Its clocks change by half an hour.
        assert_eq!(
            lengths(Unit::Hour, "Australia/Lord_Howe", "2025-10-04T15:00Z", 3),
            [60, 30, 60]
        );
    }

    #[test]
    fn longer_periods_follow_the_calendar() {
        let days = |unit| {
            Vec::from_iter(lengths(unit, "UTC", "2028-02-29T00:00Z", 2).iter().map(|it| it / 1440))
        };
        assert_eq!(
            [Unit::Week, Unit::Month, Unit::Quarter, Unit::Year].map(days),
            [[7, 7], [29, 31], [91, 91], [366, 365]]
        );
    }
}
