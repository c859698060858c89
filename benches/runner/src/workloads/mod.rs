//! Every workload and its targets.

mod cliffs;
mod costs;
mod peers;
mod scale;

use std::time::Duration;

use anyhow::{Result, ensure};
use trial::{Handler, Keys, Library, Load, Metric, Spec, Store};

use crate::options::Options;
use crate::workload::{Job, Target, Workload};

const MODULITH: &str = "modulith";
const NO_DELIVERY: &str = "the inserts alone";
const SIZE: usize = 256;
const MANY_KEYS: Keys = Keys::Even(1000);

/// The workloads that the options name, or all, as the options change them.
pub fn select(options: &Options) -> Result<Vec<Workload>> {
    let groups = [peers::all(), cliffs::all(), scale::all(), costs::all(options.quick)];
    let mut workloads: Vec<_> = groups.into_iter().flatten().collect();
    let names: Vec<_> = workloads.iter().map(|workload| workload.name).collect();
    for name in &options.workloads {
        ensure!(names.contains(&&**name), "no workload `{name}`; choose from {}", names.join(" "));
    }
    if !options.workloads.is_empty() {
        workloads.retain(|workload| options.workloads.iter().any(|name| name == workload.name));
    }
    for workload in &mut workloads {
        if options.only_modulith {
            workload.drop_peers();
        }
        for contender in &mut workload.contenders {
            if let Job::Trial(spec) = &mut contender.job {
                options.adjust(spec, SIZE);
            }
        }
    }
    Ok(workloads)
}

fn under(load: Load) -> Spec {
    Spec {
        library: Library::Modulith,
        store: Store::Postgres,
        url: String::new(),
        load,
        handler: Handler::Count,
        keys: Keys::None,
        size: SIZE,
        events: 0,
        deadline: Duration::from_secs(4),
        instances: 1,
        publisher_apart: false,
        delete: false,
        concurrency: None,
        history: 0,
        purge: false,
        hung: 0,
        head_start: Duration::ZERO,
        old_snapshot: false,
    }
}

fn live() -> Spec {
    under(Load::Live { publishers: 16 })
}

fn drain(events: u64) -> Spec {
    Spec { events, ..under(Load::Drain) }
}

fn paced() -> Spec {
    under(Load::Paced { per_second: 200 })
}

fn rate(of: &'static str) -> Target {
    Target::on(of, Metric::Rate)
}
