//! Cycles among modules of the same parent.
//!
//! A nested module's dependencies count as its parent's too. A module and one nested in it may use
//! each other. Each edge keeps its `cfg` predicates, and a cycle exists only where all of them hold.

use std::collections::{HashMap, VecDeque};

use super::is_possible;
use super::known::{KnownViolations, entry_for_cycle};
use crate::crates::Predicates;
use crate::modules::{ModuleId, Modules};
use crate::resolve::Access;
use crate::tree::Tree;
use crate::{Violation, ViolationKind};

/// Under how many different sets of predicates one module's use of another is followed.
const MAX_VARIANTS: usize = 16;

struct Edge<'a> {
    from: ModuleId,
    to: ModuleId,
    predicates: Predicates,
    /// How many references there are from one module to the other.
    weight: usize,
    /// The first reference that makes it.
    access: &'a Access<'a>,
}

/// Reports one cycle for each edge that has to go. `excused` accesses make no cycle, but keep an
/// entry for theirs from being stale.
pub(super) fn find(
    tree: &Tree,
    modules: &Modules,
    accesses: &[Access],
    excused: &[Access],
    known: &mut KnownViolations,
) -> Vec<Violation> {
    let entry =
        |edge: &Edge| entry_for_cycle(&modules.all[edge.from].name, &modules.all[edge.to].name);
    let all = edges_near_cycles(tree, modules, accesses.iter().chain(excused));
    let whole = Graph::of(modules, &all);
    for edge in &all {
        if known.lists(&entry(edge)) && whole.cycle_from(edge, can_coexist).is_some() {
            known.excuses(&entry(edge));
        }
    }

    let mut edges = edges_near_cycles(tree, modules, accesses);
    edges.retain(|edge| !known.lists(&entry(edge)));
    let mut graph = Graph::of(modules, &edges);
    let mut violations = Vec::new();
    // First the cycles that exist whenever one edge does, then those that need more predicates.
    let mut remaining: Vec<&Edge> = edges.iter().collect();
    for is_usable in [is_implied, can_coexist] {
        remaining.retain(|edge| {
            let Some(cycle) = graph.cycle_from(edge, is_usable) else { return true };
            let predicates: Predicates =
                cycle.iter().flat_map(|edge| edge.predicates.clone()).collect();
            if is_possible(&predicates) {
                graph.outgoing[edge.from].retain(|other| !std::ptr::eq(*other, *edge));
                violations
                    .push(explain(tree, modules, &cycle).when(predicates).excused_by(entry(edge)));
            }
            false
        });
    }
    violations
}

fn is_implied(edge: &Edge, by: &Edge) -> bool {
    edge.predicates.is_subset(&by.predicates)
}

fn can_coexist(edge: &Edge, with: &Edge) -> bool {
    is_implied(edge, with) || is_possible(&(&edge.predicates | &with.predicates))
}

/// The edges that are left once modules which nothing uses are peeled off, again and again; a sound
/// application has none. The likeliest mistakes come first: few predicates, and few references.
fn edges_near_cycles<'a>(
    tree: &Tree,
    modules: &Modules,
    accesses: impl IntoIterator<Item = &'a Access<'a>>,
) -> Vec<Edge<'a>> {
    let mut uses: Vec<Vec<(ModuleId, &Access)>> = vec![Vec::new(); modules.all.len()];
    let mut users = vec![0_usize; modules.all.len()];
    for access in accesses {
        let from = modules.apart_from(access.from, Some(access.to()));
        if let (Some(from), Some(to)) = (from, modules.apart_from(access.to(), Some(access.from))) {
            uses[from].push((to, access));
            users[to] += 1;
        }
    }
    let mut unused: Vec<ModuleId> = (0..users.len()).filter(|&module| users[module] == 0).collect();
    while let Some(module) = unused.pop() {
        for (to, _) in std::mem::take(&mut uses[module]) {
            users[to] -= 1;
            unused.extend((users[to] == 0).then_some(to));
        }
    }
    let mut edges = Vec::new();
    for (from, mut uses) in uses.into_iter().enumerate() {
        uses.sort_by_key(|(to, _)| *to);
        for same_pair in uses.chunk_by(|one, next| one.0 == next.0) {
            edges.extend(variants(tree, from, same_pair));
        }
    }
    edges.sort_by_key(|edge| (edge.predicates.len(), edge.weight));
    edges
}

/// An edge for each set of predicates under which `from` makes these uses of one module, unless
/// fewer predicates make it too.
fn variants<'a>(tree: &Tree, from: ModuleId, uses: &[(ModuleId, &'a Access)]) -> Vec<Edge<'a>> {
    let edge = |&(to, access): &(ModuleId, &'a Access)| Edge {
        from,
        to,
        predicates: access.predicates(tree),
        weight: uses.len(),
        access,
    };
    if let Some(always) = uses.iter().find(|(_, access)| access.entry.conditions.is_empty()) {
        return vec![edge(always)];
    }
    let mut all: Vec<_> = uses.iter().map(edge).collect();
    all.sort_by_key(|edge| edge.predicates.len());
    let mut kept: Vec<Edge> = Vec::new();
    for edge in all {
        if kept.len() < MAX_VARIANTS
            && !kept.iter().any(|wider| wider.predicates.is_subset(&edge.predicates))
        {
            kept.push(edge);
        }
    }
    kept
}

struct Graph<'a> {
    /// By module.
    outgoing: Vec<Vec<&'a Edge<'a>>>,
}

impl<'a> Graph<'a> {
    fn of(modules: &Modules, edges: &'a [Edge<'a>]) -> Self {
        let mut outgoing = vec![Vec::new(); modules.all.len()];
        edges.iter().for_each(|edge| outgoing[edge.from].push(edge));
        Self { outgoing }
    }

    /// The shortest cycle that starts with `first` and goes on by edges that are usable with it.
    fn cycle_from(
        &self,
        first: &'a Edge,
        is_usable: fn(&Edge, &Edge) -> bool,
    ) -> Option<Vec<&'a Edge<'a>>> {
        let mut reached_by = HashMap::from([(first.to, first)]);
        let mut queue = VecDeque::from([first.to]);
        while !reached_by.contains_key(&first.from) {
            for &edge in &self.outgoing[queue.pop_front()?] {
                if !reached_by.contains_key(&edge.to) && is_usable(edge, first) {
                    reached_by.insert(edge.to, edge);
                    queue.push_back(edge.to);
                }
            }
        }
        let earlier = |edge: &&Edge| (edge.to != first.to).then(|| reached_by[&edge.from]);
        let mut cycle: Vec<_> =
            std::iter::successors(Some(reached_by[&first.from]), earlier).collect();
        cycle.reverse();
        Some(cycle)
    }
}

fn explain(tree: &Tree, modules: &Modules, cycle: &[&Edge]) -> Violation {
    let name = |module: ModuleId| modules.all[module].name.as_str();
    let names: Vec<_> = cycle.iter().chain(&cycle[..1]).map(|edge| name(edge.from)).collect();
    let message = format!("modules depend on each other in a cycle: {}", names.join(" -> "));
    let violation =
        cycle.iter().fold(Violation::new(ViolationKind::Cycle, message), |violation, edge| {
            let label =
                format!("`{}` uses `{}`", name(edge.access.from), edge.access.path(modules));
            violation.at(tree.locate(edge.access.reference), &label)
        });
    violation.help("replace one call with an event that the other module listens to, or move what both need to a module of its own")
}
