//! The boundary rules, applied to the accesses that the resolver found.

mod access;
mod cycles;
mod declarations;
mod known;

use std::collections::HashSet;

use known::KnownViolations;

use crate::crates::Predicates;
use crate::modules::Modules;
use crate::resolve::Resolver;
use crate::tree::Tree;
use crate::{Violation, ViolationKind};

/// Everything that is wrong in the first `crates` crates: unreadable source, declarations,
/// accesses, cycles and stale entries, in that order.
pub(crate) fn check(tree: &Tree, modules: &Modules, crates: usize) -> Vec<Violation> {
    if let Some(refusal) =
        tree.problems.iter().find(|found| found.kind() == ViolationKind::TooLarge)
    {
        return vec![refusal.clone()];
    }
    let mut violations = tree.problems.clone();
    let mut resolver = Resolver::new(tree, modules);
    let mut known = KnownViolations::of(tree, crates);
    let mut grants = Vec::new();
    for (id, module) in modules.all.iter().enumerate() {
        let mut mistakes = Vec::new();
        grants.push(declarations::grants(tree, modules, id, &mut mistakes));
        if module.krate < crates {
            violations.append(&mut mistakes);
        }
    }

    let (mut accesses, mut excused) = (Vec::new(), Vec::new());
    let mut reported = HashSet::new();
    for access in resolver.accesses(crates) {
        if let Some(breach) = access::judge(&mut resolver, &access, grants[access.from].as_deref())
        {
            let entry = known::entry_for(modules, &access);
            if known.excuses(&entry) {
                excused.push(access);
                continue;
            }
            // One path can take several trails to the same place.
            let predicates = access.predicates(tree);
            if is_possible(&predicates)
                && reported.insert((access.reference, entry.clone(), predicates.clone()))
            {
                violations.push(
                    breach.explain(&mut resolver, &access).when(predicates).excused_by(entry),
                );
            }
        }
        accesses.push(access);
    }
    violations.extend(cycles::find(tree, modules, &accesses, &excused, &mut known));
    // An entry may belong to source that could not be read.
    if tree.problems.is_empty() {
        violations.extend(known.stale(modules));
    }
    violations
}

/// False if the predicates plainly contradict each other, as `unix` and `not(unix)` do.
fn is_possible(predicates: &Predicates) -> bool {
    !predicates.iter().any(|(krate, predicate)| {
        let denied = predicate.strip_circumfix("not(", ')');
        denied.is_some_and(|denied| predicates.contains(&(*krate, denied.to_owned())))
    })
}
