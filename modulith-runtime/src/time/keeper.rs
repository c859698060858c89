//! Publishes each listener's time events, in one transaction with the record of how far it has come.
//!
//! That record is the listener's own, so an instance that lacks a listener cannot use up its events.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use tokio::sync::Mutex;
use uuid::Uuid;

use super::periods::{Mark, Period, Unit};
use super::{DayPassed, HourPassed, MonthPassed, QuarterPassed, WeekPassed, YearPassed};
use crate::delivery::Instance;
use crate::publish::{Calendar, PublishContext, Publisher};
use crate::store::{Begin, EventKind, NewEvent, Records, Transactions};
use crate::{Database, Error, Metadata, RejectionKind, Result};

/// The most events in one transaction.
const STEP: usize = 1000;

const UNITS: [(Unit, TypeId); 6] = [
    (Unit::Hour, TypeId::of::<HourPassed>()),
    (Unit::Day, TypeId::of::<DayPassed>()),
    (Unit::Week, TypeId::of::<WeekPassed>()),
    (Unit::Month, TypeId::of::<MonthPassed>()),
    (Unit::Quarter, TypeId::of::<QuarterPassed>()),
    (Unit::Year, TypeId::of::<YearPassed>()),
];

/// A listener's calendar: the first period of each unit that it has no row for. It is stored as JSON.
type Marks = BTreeMap<Unit, Mark>;

pub(crate) struct Timekeeper<DB: Database> {
    publisher: Arc<Publisher<DB>>,
    zone: TimeZone,
    listeners: BTreeMap<Arc<str>, Vec<Unit>>,
    next_due: Mutex<SystemTime>,
}

impl<DB: Database> Timekeeper<DB> {
    /// `None` if the instance delivers no listener of a time event.
    pub fn for_listeners_of(
        instance: &Instance,
        publisher: &Arc<Publisher<DB>>,
    ) -> Result<Option<Arc<dyn Calendar>>> {
        let fan_out = &publisher.fan_out;
        let mut listeners = BTreeMap::<_, Vec<_>>::new();
        for (unit, type_id) in UNITS {
            let heard = fan_out
                .listeners
                .get(&type_id)
                .into_iter()
                .flatten()
                .map(|it| &it.recipient.listener);
            let routed = fan_out.destinations.get(&type_id).into_iter().flatten().map(|it| &it.0);
            for listener in heard
                .chain(routed)
                .filter(|id| instance.notifier.listeners().any(|it| it == &***id))
            {
                listeners.entry(listener.clone()).or_default().push(unit);
            }
        }
        if listeners.is_empty() {
            return Ok(None);
        }
        let zone = instance.config.zone().map_err(|it| Error::Wiring(vec![it]))?;
        let next_due = Mutex::new(SystemTime::UNIX_EPOCH);
        Ok(Some(Arc::new(Self { publisher: publisher.clone(), zone, listeners, next_due })))
    }

    /// One step for one listener. Returns when it needs the next: `now`, if it is not through.
    async fn step(
        &self,
        listener: &str,
        units: &[Unit],
        stored: &str,
        now: Timestamp,
    ) -> Result<Timestamp> {
        let mut marks = match stored {
            "" => Marks::new(),
            json => serde_json::from_str(json).map_err(|error| Error::Database(error.into()))?,
        };
        let (ended, next_due) = self.advance(&mut marks, units, now).map_err(out_of_range)?;
        let turned = serde_json::json!(marks).to_string();
        if turned == stored {
            return Ok(next_due);
        }
        let mut tx = self.publisher.begin(Begin::default(), None, Metadata::default()).await?;
        if !self.publisher.store.turn_calendar(tx.conn(), listener, stored, &turned).await? {
            return tx.rollback().await.map(|()| now);
        }
        // A zone that crosses the date line skips a day.
        for period in ended.iter().filter(|period| period.start < period.end) {
            let mut events = self.events(period, now)?;
            events.retain_mut(|event| {
                event.recipients.retain(|it| *it.listener == *listener);
                if event.kind == EventKind::Event {
                    event.kind = EventKind::Private;
                }
                event.kind == EventKind::Private || !event.recipients.is_empty()
            });
            tx.add(events);
        }
        tx.commit().await.map(|()| next_due)
    }

    /// Moves `marks` past the periods that have ended, in the order of their ends. Returns those,
    /// and the end of the next.
    fn advance(
        &self,
        marks: &mut Marks,
        units: &[Unit],
        now: Timestamp,
    ) -> Result<(Vec<Period>, Timestamp), jiff::Error> {
        let mut running = BTreeMap::new();
        for &unit in units {
            let mark = *marks.entry(unit).or_insert(unit.mark_at(now, &self.zone)?);
            let period = unit.period(mark, &self.zone)?;
            running.insert((period.end, unit), period);
        }
        let mut ended = Vec::new();
        while let Some((_, period)) = running.pop_first() {
            if period.end > now || ended.len() == STEP {
                return Ok((ended, period.end));
            }
            marks.insert(period.unit, period.next);
            let next = period.unit.period(period.next, &self.zone)?;
            running.insert((next.end, next.unit), next);
            ended.push(period);
        }
        Ok((ended, Timestamp::MAX))
    }

    fn events(&self, period: &Period, now: Timestamp) -> Result<Vec<NewEvent>> {
        let Period { unit, mark, start, end, .. } = *period;
        let (metadata, fan_out) = (Metadata::default(), &self.publisher.fan_out);
        let mut at = PublishContext::new(&metadata, now.try_into().map_err(out_of_range)?, None);
        // The same for every listener, whichever instance writes its row.
        at.event_id = Uuid::new_v5(
            &Uuid::NAMESPACE_OID,
            serde_json::json!([unit, mark]).to_string().as_bytes(),
        );
        let first = self.zone.to_datetime(start);
        let (date, year, month) = (first.date(), first.year(), first.month());
        match unit {
            Unit::Hour => fan_out.event(HourPassed { date, hour: first.hour(), start, end }, &at),
            Unit::Day => fan_out.event(DayPassed { date, start, end }, &at),
            Unit::Week => {
                let (year, week) = (date.iso_week_date().year(), date.iso_week_date().week());
                fan_out.event(WeekPassed { year, week, start, end }, &at)
            }
            Unit::Month => fan_out.event(MonthPassed { year, month, start, end }, &at),
            Unit::Quarter => {
                fan_out.event(QuarterPassed { year, quarter: (month + 2) / 3, start, end }, &at)
            }
            Unit::Year => fan_out.event(YearPassed { year, start, end }, &at),
        }
    }
}

#[async_trait]
impl<DB: Database> Calendar for Timekeeper<DB> {
    async fn catch_up(&self) -> Result<Option<SystemTime>> {
        let Publisher { store, clock, .. } = &*self.publisher;
        let (mut next_due, now) = (self.next_due.lock().await, clock.reached());
        while *next_due <= now {
            let (now, mut earliest) = (now.try_into().map_err(out_of_range)?, Timestamp::MAX);
            for record in store.listeners().await? {
                if let Some(units) = self.listeners.get(&*record.id) {
                    earliest =
                        earliest.min(self.step(&record.id, units, &record.calendar, now).await?);
                }
            }
            *next_due = earliest.try_into().map_err(out_of_range)?;
        }
        Ok(Some(*next_due))
    }
}

fn out_of_range(error: jiff::Error) -> Error {
    Error::refused(
        RejectionKind::Event,
        format!("no time event can be made for the clock's date: {error}"),
    )
}
