//! The instances, publishers and operator of one history. Each step picks one thing to happen.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use fastrand::Rng;
use uuid::Uuid;

use super::super::{Batching, Outcome, Reply, Run, Scheduler, Settings, Task};
use super::Sabotage;
use super::database::{Database, State, new_row};
use super::referee::{Referee, Verdict};
use crate::store::{Claim, Epoch, Failure, Lane, Lanes, Member, Owners, Retry, Row, RowId};

const INSTANCES: usize = 3;
const STORMY_STEPS: usize = 600;
const CALM_STEPS: usize = 20_000;
/// Each rebuild has so many ids of its own.
const REBUILT_IDS: i64 = 1_000_000;
const LEASE: Duration = Duration::from_secs(15);

pub struct World {
    random: Rng,
    sabotage: Option<Sabotage>,
    now: Instant,
    settings: Settings,
    keys: usize,
    fail_one_in: u8,
    /// Whether things still go wrong.
    stormy: bool,
    database: Database,
    referee: Referee,
    last_id: i64,
    events: u128,
    rebuilds: i64,
    /// The database, its effects and its last id, as a failover would bring them back.
    replica: Option<(Database, HashSet<RowId>, i64)>,
    uncommitted: Vec<Vec<Row>>,
    /// Completions that the driver wrongly reported as done.
    belated: Vec<Vec<RowId>>,
    owners: Owners,
    instances: Vec<Instance>,
}

struct Instance {
    id: Uuid,
    scheduler: Scheduler,
    runs: Vec<Run>,
    /// The rows that succeeded here.
    handled: Vec<RowId>,
    /// The task under way, and its reply once the database has acted on it.
    task: Option<(Task, Option<Reply>)>,
    /// The completions under way, and whether the database has acted on them.
    completing: Option<(Vec<RowId>, bool)>,
    frozen: bool,
    evicted: bool,
}

impl World {
    pub fn new(seed: u64, sabotage: Option<Sabotage>) -> Self {
        let (mut random, now) = (Rng::with_seed(seed), Instant::now());
        let batching = [Batching::Types(vec![]), Batching::Types(vec!["Event"]), Batching::Key];
        // Small enough that a short history fills the memory and trips the circuit breaker.
        let settings = Settings {
            concurrency: random.usize(1..4),
            batching: batching[random.usize(..3)].clone(),
            batch_rows: 4,
            batch_bytes: 12,
            capacity: random.usize(6..24),
            capacity_bytes: random.usize(20..200),
            breaker_threshold: random.u32(2..12),
        };
        Self {
            instances: (0..INSTANCES).map(|_| Instance::new(&settings, now)).collect(),
            keys: random.usize(1..6),
            fail_one_in: random.u8(2..12),
            random,
            sabotage,
            now,
            settings,
            stormy: true,
            database: Database::new(sabotage),
            referee: Referee::default(),
            last_id: 0,
            events: 0,
            rebuilds: 0,
            replica: None,
            uncommitted: Vec::new(),
            belated: Vec::new(),
            owners: Owners::default(),
        }
    }

    /// A storm, and then calm until every row must be finished.
    pub fn live(mut self) -> Verdict {
        for _ in 0..STORMY_STEPS {
            self.disturb()?;
            self.step()?;
        }
        self.stormy = false;
        self.database.paused = false;
        self.instances.iter_mut().for_each(|instance| instance.frozen = false);
        while !self.uncommitted.is_empty() {
            self.commit();
        }
        for _ in 0..CALM_STEPS {
            let unfinished =
                self.database.rows.values_mut().find(|(_, state)| *state != State::Finished);
            match unfinished {
                None => {
                    return self
                        .database
                        .rows
                        .values()
                        .try_for_each(|(row, _)| self.referee.finished(row.row_id()));
                }
                Some((row, state @ State::Abandoned)) => (row.crashes, *state) = (0, State::Ready),
                Some(_) => self.step()?,
            }
        }
        let unfinished = self.database.rows.values().find(|(_, state)| *state != State::Finished);
        Err(format!("a row never finished: {unfinished:?}"))
    }

    fn disturb(&mut self) -> Verdict {
        let index = self.random.usize(..INSTANCES);
        match self.random.usize(..400) {
            0..14 => self.write_rows(),
            14..32 => self.commit(),
            32..36 => return self.operate(),
            36 => self.instances[index] = Instance::new(&self.settings, self.now),
            37 => self.instances[index].frozen = true,
            38..44 => self.instances[index].frozen = false,
            // Also with a lease that it still trusts: safety must not rest on clocks.
            44 | 45 => self.instances[index].evicted = true,
            46 => self.database.paused = true,
            47..60 => self.database.paused = false,
            60 | 61 => {
                self.replica =
                    Some((self.database.clone(), self.referee.spent.clone(), self.last_id))
            }
            62 => self.fail_over(),
            63 if self.random.bool() => self.rebuild(),
            _ => {}
        }
        Ok(())
    }

    /// The instances notice nothing but the epoch, as behind a pooler.
    fn fail_over(&mut self) {
        let Some((database, spent, last_id)) = self.replica.take() else { return };
        let is_hidden = self.sabotage == Some(Sabotage::HidesFailovers);
        let epoch = Epoch {
            server: self.database.epoch.server + i64::from(!is_hidden),
            ..self.database.epoch
        };
        self.referee.lost.extend(self.database.row_ids());
        database.row_ids().for_each(|row| _ = self.referee.lost.remove(&row));
        (self.database, self.referee.spent, self.last_id) = (database, spent, last_id);
        self.database.epoch = epoch;
        self.uncommitted.clear();
        self.instances.iter_mut().for_each(|instance| instance.handled.clear());
    }

    /// Gives every stored event a new row in the place of its old one, which may be queued or running.
    fn rebuild(&mut self) {
        let old = Vec::from_iter(self.database.row_ids());
        self.rebuilds += 1;
        self.database.rebuild(self.rebuilds * REBUILT_IDS);
        let late = self.uncommitted.iter().flatten().map(Row::row_id);
        self.referee.rebuilt(&old.into_iter().zip(self.database.row_ids()).collect(), late);
    }

    fn step(&mut self) -> Verdict {
        let index = self.random.usize(..INSTANCES);
        if self.instances[index].frozen {
            return Ok(());
        }
        match self.random.usize(..20) {
            0 => self.heartbeat(index),
            1 => {
                let horizon = self.horizon();
                self.instances[index].scheduler.set_horizon(horizon, self.now);
                let (status, due) = self.database.poll();
                let due_in = due.map(|due| due.saturating_duration_since(self.now));
                self.instances[index].scheduler.polled(&status, due_in, self.now);
            }
            2..5 => self.now += Duration::from_millis([1, 10, 100, 600][self.random.usize(..4)]),
            5..10 => self.end_run(index)?,
            10 if !self.belated.is_empty() => self.database.complete(&self.belated.remove(0)),
            11..14 => self.advance_completions(index),
            _ => self.advance_task(index),
        }
        self.take_commands(index)
    }

    fn take_commands(&mut self, index: usize) -> Verdict {
        let Instance { scheduler, runs, handled, task, completing, .. } =
            &mut self.instances[index];
        let promised = scheduler.wake_at(self.now).is_some_and(|time| time <= self.now);
        let mut commands = 0;
        while let Some(run) = scheduler.next_run(self.now) {
            self.referee.started(&run.rows)?;
            if let Some(row) = run.rows.iter().find(|row| handled.contains(&row.row_id())) {
                return Err(format!(
                    "row {} ran again in the instance that had handled it",
                    row.id
                ));
            }
            if run.marks_first {
                run.rows.iter().for_each(|row| self.database.mark(row.row_id(), true));
            }
            runs.push(run);
            commands += 1;
        }
        if let Some(ids) = scheduler.next_completions(self.now) {
            assert!(completing.replace((ids, false)).is_none(), "one write at a time");
            commands += 1;
        }
        if let Some(next) = scheduler.next_task(self.now) {
            assert!(task.replace((next, None)).is_none(), "one task at a time");
            commands += 1;
        }

        let most = self.settings.capacity
            + Lane::COUNT
            + self.settings.concurrency * self.settings.batch_rows;
        if commands > 0 && !promised {
            Err("a command was due that `wake_at` did not announce".into())
        } else if scheduler.wake_at(self.now).is_some_and(|time| time <= self.now) {
            Err("`wake_at` announces a command that does not come".into())
        } else if runs.len() > self.settings.concurrency || scheduler.queues.rows() > most {
            Err("the scheduler holds more than its settings allow".into())
        } else {
            Ok(())
        }
    }

    fn advance_task(&mut self, index: usize) {
        let Instance { scheduler, task: slot, .. } = &mut self.instances[index];
        let lost = self.stormy && self.random.u8(..25) == 0;
        match slot.take() {
            Some(_) if lost => _ = scheduler.replied(Reply::Failed, self.now),
            Some((task, None)) => {
                let reply = self.database.perform(&task, self.now);
                *slot = Some((task, Some(reply)));
            }
            Some((_, Some(reply))) => {
                if self.sabotage == Some(Sabotage::ReadsOverlapWrites)
                    && scheduler.write_buffer.due().is_some_and(|due| due <= self.now)
                {
                    let under_way = scheduler.task.take();
                    if let Some(record) = scheduler.next_task(self.now) {
                        scheduler.replied(self.database.perform(&record, self.now), self.now);
                    }
                    scheduler.task = under_way;
                }
                scheduler.replied(reply, self.now);
            }
            None => {}
        }
    }

    fn advance_completions(&mut self, index: usize) {
        let Instance { scheduler, completing, .. } = &mut self.instances[index];
        let lost = self.stormy && self.random.u8(..25) == 0;
        match completing.take() {
            Some(_) if lost => scheduler.completions_written(false, self.now),
            Some((ids, false)) if self.sabotage == Some(Sabotage::ReleasesBeforeRecording) => {
                self.belated.push(ids);
                scheduler.completions_written(true, self.now);
            }
            Some((ids, false)) => {
                self.database.complete(&ids);
                *completing = Some((ids, true));
            }
            Some((_, true)) => scheduler.completions_written(true, self.now),
            None => {}
        }
    }

    fn end_run(&mut self, index: usize) -> Verdict {
        let runs = &mut self.instances[index].runs;
        if runs.is_empty() {
            return Ok(());
        }
        let run = runs.swap_remove(self.random.usize(..runs.len()));
        let ids: Vec<_> = run.rows.iter().map(Row::row_id).collect();
        let is_current = run.rows[0].epoch.server == self.database.epoch.server;
        let outcome = if self.stormy && self.random.u8(..self.fail_one_in) == 0 {
            self.misfortune(&run)
        } else if self.random.bool() {
            ids.iter().for_each(|&id| self.referee.succeeded(id));
            self.instances[index].handled.extend(ids.iter().filter(|_| is_current));
            Outcome::Handled
        } else if !is_current && ids.iter().all(|&id| self.database.writable(id).is_some()) {
            Outcome::Interrupted
        } else if ids.iter().all(|&id| self.database.writable(id).is_some()) {
            self.referee.commits(&run.rows)?;
            for &id in &ids {
                self.finish(id)?;
            }
            Outcome::Committed
        } else if ids.len() == 1 {
            Outcome::Committed
        } else {
            Outcome::BatchFailed
        };
        if matches!(outcome, Outcome::Interrupted | Outcome::BatchFailed) {
            ids.iter().for_each(|&id| self.database.mark(id, false));
        }
        self.instances[index].scheduler.finished(run, outcome, self.now);
        Ok(())
    }

    fn misfortune(&mut self, run: &Run) -> Outcome {
        let Row { attempts, failures, crashes, .. } = run.rows[0];
        let retry = match self.random.u8(..8) {
            0 => return Outcome::Interrupted,
            _ if run.rows.len() > 1 => return Outcome::BatchFailed,
            1 => Retry::Never,
            _ => Retry::After(Duration::from_millis(self.random.u64(..1500))),
        };
        let (row, reason) = (run.rows[0].row_id(), String::new());
        let failure = Failure { row, reason, retry, attempts, failures: failures + 1, crashes };
        Outcome::Failed { failures: vec![failure], is_deferral: self.random.u8(..4) == 0 }
    }

    fn finish(&mut self, row: RowId) -> Verdict {
        self.database.rows.get_mut(&row.position).unwrap().1 = State::Finished;
        self.referee.spend(row)
    }

    /// Draws ids for a transaction that commits later.
    fn write_rows(&mut self) {
        let mut rows: Vec<Row> = Vec::new();
        for _ in 0..self.random.usize(1..7) {
            (self.last_id, self.events) = (self.last_id + 1, self.events + 1);
            let id = RowId {
                id: self.last_id,
                position: self.last_id,
                event_id: Uuid::from_u128(self.events),
            };
            let key = Some(self.random.usize(..=self.keys))
                .filter(|&key| key < self.keys)
                .map(|key| key.to_string());
            let row = new_row(id, key.as_deref(), "x".repeat(self.random.usize(1..8)));
            self.referee
                .written(&row, self.database.rows.values().map(|(row, _)| row).chain(&rows));
            rows.push(row);
        }
        self.uncommitted.push(rows);
    }

    fn horizon(&self) -> i64 {
        let careful = self.sabotage != Some(Sabotage::SettlesUncommittedRows);
        let open = self.uncommitted.iter().filter(|_| careful).map(|rows| rows[0].position - 1);
        open.min().unwrap_or(self.last_id)
    }

    fn commit(&mut self) {
        if self.uncommitted.is_empty() {
            return;
        }
        let rows = self.uncommitted.swap_remove(self.random.usize(..self.uncommitted.len()));
        for instance in self.instances.iter_mut().filter(|_| self.random.u8(..4) > 0) {
            instance.scheduler.wake(rows.iter().map(|row| row.lane).collect());
        }
        self.database.rows.extend(rows.into_iter().map(|row| (row.position, (row, State::Ready))));
    }

    /// Discards or resubmits a row, mostly one that has failed.
    fn operate(&mut self) -> Verdict {
        let any = self.random.u8(..3) == 0;
        let is_picked = |state| {
            matches!(state, State::Timed(_) | State::Abandoned) || any && state != State::Finished
        };
        let ids: Vec<_> = self
            .database
            .rows
            .iter()
            .filter(|(_, (_, state))| is_picked(*state))
            .map(|(&id, _)| id)
            .collect();
        let Some(id) = self.random.choice(ids) else { return Ok(()) };
        match self.database.rows.get_mut(&id) {
            Some((row, state @ (State::Timed(_) | State::Abandoned))) if self.random.bool() => {
                (row.failures, row.crashes, *state) = (0, 0, State::Ready);
                Ok(())
            }
            _ => {
                self.database.epoch.revision += 1;
                self.finish(self.database.rows[&id].0.row_id())
            }
        }
    }

    /// What the coordinator does in one round.
    fn heartbeat(&mut self, index: usize) {
        if std::mem::take(&mut self.instances[index].evicted) {
            self.instances[index].scheduler.own(Lanes::NONE, Lanes::NONE);
        }
        let member = |it: &Instance| Member {
            id: it.id,
            alive: true,
            leaving: false,
            manifest: Default::default(),
        };
        let members = Vec::from_iter(self.instances.iter().filter(|it| !it.evicted).map(member));
        let Instance { id, scheduler, .. } = &mut self.instances[index];
        let is_ours = |lane: &Lane| members[lane.index() % members.len()].id == *id;
        let (target, owned) =
            (Lanes::ALL.iter().filter(is_ours).collect(), scheduler.ownership.owned());
        scheduler.lease_until(self.now + LEASE);
        scheduler.aim_for(target, self.now);
        let wanted = target | (owned & scheduler.in_use());
        let Claim { lanes, inherited } = self.owners.claim(*id, "", wanted, &members);
        scheduler.own(lanes, inherited - owned);
    }
}

impl Instance {
    fn new(settings: &Settings, now: Instant) -> Self {
        let scheduler = Scheduler::new(settings.clone(), now);
        Self {
            id: Uuid::now_v7(),
            scheduler,
            runs: Vec::new(),
            handled: Vec::new(),
            task: None,
            completing: None,
            frozen: false,
            evicted: false,
        }
    }
}
