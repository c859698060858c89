//! Runs real schedulers against a model of the store, through seeded histories of crashes, freezes,
//! takeovers, late commits, lost commits, lost answers, rebuilds and operators' actions, and checks the guarantees.
//!
//! Each `Sabotage` takes one rule out of the store or the driver, to show that the checks notice.

mod database;
mod referee;
mod world;

use world::World;

const SEEDS: u64 = 3_000;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Sabotage {
    /// A write does not require that its row is still incomplete.
    WritesToFinishedRows,
    /// Outcomes are recorded while a read is under way.
    ReadsOverlapWrites,
    /// A row stops being in flight before its outcome is in the store.
    ReleasesBeforeRecording,
    /// A read does not look for failed or parked rows of a row's key.
    NoAdmissionCheck,
    /// Nothing looks for keys whose lowest incomplete row is parked.
    NoSweep,
    /// Watermarks rise past ids that are yet to be committed.
    SettlesUncommittedRows,
    /// A read misses a row that became ready again under its watermark.
    ForgetsRequeuedRows,
    /// A write names a row by its id alone.
    MatchesByIdAlone,
    /// The epoch stays the same when commits are lost.
    HidesFailovers,
    /// The epoch stays the same when a rebuild replaces rows.
    HidesRebuilds,
}

#[test]
fn the_guarantees_hold_in_every_history() {
    let seeds = std::env::var("SIMULATION_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    for seed in 0..seeds {
        if let Err(violation) = World::new(seed, None).live() {
            panic!("seed {seed}: {violation}");
        }
    }
}

#[test]
fn taking_out_any_rule_breaks_a_guarantee() {
    for (sabotage, expected) in [
        (Sabotage::WritesToFinishedRows, "took effect twice"),
        (Sabotage::ReadsOverlapWrites, "overtook"),
        (Sabotage::ReleasesBeforeRecording, "ran again"),
        (Sabotage::NoAdmissionCheck, "overtook"),
        (Sabotage::NoSweep, "never finished"),
        (Sabotage::SettlesUncommittedRows, "overtook"),
        (Sabotage::ForgetsRequeuedRows, "overtook"),
        (Sabotage::MatchesByIdAlone, "without a run"),
        (Sabotage::HidesFailovers, "overtook"),
        (Sabotage::HidesRebuilds, "overtook"),
    ] {
        let caught = (0..SEEDS).find(|&seed| {
            World::new(seed, Some(sabotage)).live().is_err_and(|it| it.contains(expected))
        });
        println!("{sabotage:?} is caught at seed {caught:?}");
        assert!(caught.is_some(), "{sabotage:?} went unnoticed");
    }
}
