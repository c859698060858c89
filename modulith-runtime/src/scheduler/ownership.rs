use std::collections::HashMap;
use std::time::Instant;

use crate::publish::SLOW;
use crate::store::{Lane, Lanes, Row};

/// Which lanes a scheduler may start runs in, and which runs are under way.
pub(super) struct Ownership {
    owned: Lanes,
    target: Lanes,
    /// Lanes to be handed over that stay in service until a slow run in them has ended. Stopping
    /// them at once would let that one run hold up all their other keys.
    lingering: Vec<(u64, Lanes)>,
    stopped: bool,
    lease_until: Instant,
    running: HashMap<u64, (Lanes, Instant)>,
    last_run: u64,
    suspects: [Suspects; Lane::COUNT],
}

/// The rows of a lane that its dead owner may have been running: those at the front.
#[derive(Default, Clone, Copy)]
struct Suspects {
    /// How many more rows may belong to them.
    unread: usize,
    /// The highest position among them so far. A row that is read again stays a suspect.
    up_to: i64,
}

impl Ownership {
    pub fn new(now: Instant) -> Self {
        Self {
            owned: Lanes::NONE,
            target: Lanes::NONE,
            lingering: Vec::new(),
            stopped: false,
            lease_until: now,
            running: HashMap::new(),
            last_run: 0,
            suspects: Default::default(),
        }
    }

    pub fn owned(&self) -> Lanes {
        self.owned
    }

    pub fn serving(&self) -> Lanes {
        if self.stopped {
            return Lanes::NONE;
        }
        self.owned & self.lingering.iter().fold(self.target, |lanes, &(_, more)| lanes | more)
    }

    pub fn leaving(&self) -> Lanes {
        self.owned - self.serving()
    }

    pub fn is_leased(&self, now: Instant) -> bool {
        now < self.lease_until
    }

    pub fn lease_until(&mut self, until: Instant) {
        self.lease_until = until;
    }

    pub fn aim_for(&mut self, target: Lanes, now: Instant) {
        let dropped = self.target - target;
        for (&run, &(lanes, started)) in &self.running {
            if now >= started + SLOW && !(lanes & dropped).is_empty() {
                self.lingering.push((run, lanes & dropped));
            }
        }
        self.target = target;
    }

    pub fn own(&mut self, lanes: Lanes, inherited: Lanes, suspects: usize) {
        self.owned = lanes;
        for lane in inherited.iter() {
            self.suspects[lane.index()].unread = suspects;
        }
    }

    pub fn stop(&mut self) {
        self.stopped = true;
    }

    /// Whether a row that was just read may be the one that killed its lane's last owner.
    pub fn is_suspect(&mut self, row: &Row) -> bool {
        let Suspects { unread, up_to } = &mut self.suspects[row.lane.index()];
        if *unread > 0 && row.position > *up_to {
            (*unread, *up_to) = (*unread - 1, row.position);
        }
        row.position <= *up_to
    }

    /// `lane` was read to its end, so any row with a higher position is new.
    pub fn saw_all_suspects(&mut self, lane: Lane) {
        self.suspects[lane.index()].unread = 0;
    }

    pub fn running(&self) -> usize {
        self.running.len()
    }

    pub fn start_run(&mut self, lanes: Lanes, now: Instant) -> u64 {
        self.last_run += 1;
        self.running.insert(self.last_run, (lanes, now));
        self.last_run
    }

    /// Returns the lanes that go out of service with it.
    pub fn end_run(&mut self, run: u64) -> Lanes {
        let served = self.serving();
        self.running.remove(&run);
        self.lingering.retain(|&(slow, _)| slow != run);
        served - self.serving()
    }
}
