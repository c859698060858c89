//! A workload's results for the terminal.

use std::collections::BTreeSet;

use trial::Metric;

use super::Results;
use crate::workload::Target;

pub fn table(results: &Results) -> String {
    let workload = &results.workload;
    let mut lines = vec![format!("{}: {}", workload.name, workload.title)];
    for contender in &workload.contenders {
        lines.push(format!("  {:32}{}", contender.name, figures(results, contender.name)));
    }
    lines.extend(workload.targets.iter().map(|target| verdict(results, target)));
    lines.join("\n") + "\n"
}

/// The medians that bear on the workload, each with the range of its runs.
fn figures(results: &Results, contender: &str) -> String {
    if let Some(error) = results.failures.get(contender) {
        return format!("FAILED: {error:#}");
    }
    let targeted = results.workload.targets.iter().map(|target| target.metric);
    let metrics: BTreeSet<_> = targeted.chain([Metric::Rate, Metric::P50, Metric::P99]).collect();
    let figure = |metric: Metric| {
        let median = format!("{:>7} {}", number(results.median(contender, metric)?), metric.unit());
        Some(match results.figures(contender, metric)[..] {
            [least, .., most] => format!("{median} ({} to {})", number(least), number(most)),
            _ => median,
        })
    };
    let mut parts: Vec<_> = metrics.into_iter().filter_map(figure).collect();
    let outcomes = || results.outcomes.get(contender).into_iter().flatten();
    if let runs @ 1.. = outcomes().filter(|outcome| outcome.cut_short).count() {
        parts.push(format!("[as far as the deadline in {runs} of {}]", outcomes().count()));
    }
    if let repeats @ 1.. = outcomes().map(|outcome| outcome.repeats).sum::<u64>() {
        parts.push(format!("[{repeats} handled again]"));
    }
    parts.join("  ")
}

fn verdict(results: &Results, target: &Target) -> String {
    let mark = results.met(target).map_or_default(|met| if met { "met" } else { "MISSED" });
    let measured = results.measured(target).map_or("no result".into(), number);
    let bound = target.bound.map(|bound| bound.words_and_limit());
    let bound = bound.map_or_default(|(words, limit)| format!(" (target: {words} {limit})"));
    format!("  {mark:7}{}: {measured}{bound}", subject(target))
}

/// What a target measures.
pub fn subject(target: &Target) -> String {
    let own = format!("{}, {}", target.of, target.metric.unit());
    match &target.against[..] {
        [] => own,
        [other] => format!("{own}, ratio to {other}"),
        others => format!("{own}, ratio to the best of {}", others.join(", ")),
    }
}

pub fn number(value: f64) -> String {
    if value < 100.0 { format!("{value:.2}") } else { format!("{value:.0}") }
}
