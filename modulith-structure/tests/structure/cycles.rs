//! Modules that depend on each other.

use crate::fixture::check;

#[test]
fn a_cycle_shows_the_reference_behind_each_edge() {
    let violations = check(
        "mod a { pub fn f() { crate::b::f() } } //~ Cycle
        mod b { pub fn f() { crate::c::f(); crate::leaf::f() } }
        mod c { pub fn f() { crate::a::f() } }
        mod leaf { pub fn f() {} }
        mod top { pub fn f() { crate::a::f() } }",
    );
    assert_eq!(
        violations[0].message(),
        "modules depend on each other in a cycle: a -> b -> c -> a"
    );
    let places: Vec<_> = violations[0].locations().map(|at| (at.line(), at.column())).collect();
    assert_eq!(places, [(1, 22), (2, 30), (3, 30)]);
    assert!(violations[0].to_string().contains("^ `c` uses `a::f`"));
}

#[test]
fn every_cycle_is_reported_and_a_diamond_is_none() {
    check(
        "mod a { pub fn f() { crate::b::f() } } //~ Cycle
        mod b { pub fn f() { crate::a::f(); crate::c::f() } } //~ Cycle
        mod c { pub fn f() { crate::b::f(); crate::left::f(); crate::right::f() } }
        mod left { pub fn f() { crate::bottom::f() } }
        mod right { pub fn f() { crate::bottom::f() } }
        mod bottom { pub fn f() {} }",
    );
}

#[test]
fn a_cycle_needs_all_of_its_edges_at_once() {
    check(
        "mod a { pub fn f() {} #[test] fn t() { crate::b::f() } } //~ Cycle if test
        mod b { pub fn f() { crate::a::f() } }
        mod c { pub fn f() { #[cfg(unix)] crate::d::f(); } }
        mod d { pub fn f() { #[cfg(not(unix))] crate::c::f(); } }
        mod e { pub fn f() { #[cfg(x)] crate::g::f(); } } //~ Cycle if all(x,y)
        mod g { pub fn f() { #[cfg(y)] crate::e::f(); } }",
    );
}

#[test]
fn nested_modules_form_cycles_with_siblings_and_for_their_parent() {
    check(
        "mod a {
            pub fn f() { x::f() }
            mod x { modulith::module!(); pub fn f() { super::f(); super::y::f() } } //~ Cycle
            mod y { modulith::module!(); pub fn f() { super::x::f() } }
            mod z { modulith::module!(); pub fn f() { crate::b::f() } } //~ Cycle
        }
        mod b { pub fn f() { crate::a::f() } }",
    );
}

#[test]
fn a_way_back_that_cannot_exist_does_not_hide_one_that_can() {
    check(
        "mod a { pub fn f() { #[cfg(x)] crate::b::f(); } }
        mod b { pub fn f() { #[cfg(not(x))] crate::a::f(); #[cfg(y)] crate::c::f(); } }
        mod c { pub fn f() { crate::a::f() } } //~ Cycle if all(x,y)",
    );
}

#[test]
fn an_edge_under_a_wider_condition_stands_for_those_under_narrower_ones() {
    check(
        "mod a { pub fn f() { #[cfg(x)] crate::b::f(); #[cfg(x)] { #[cfg(y)] crate::b::f(); } } } //~ Cycle if x
        mod b { pub fn f() { #[cfg(x)] { crate::a::f(); crate::a::f(); crate::a::f(); } } }",
    );
}

#[test]
fn a_known_cycle_goes_stale_once_its_edges_exclude_each_other() {
    check(
        r#"modulith::verify!(known_violations = ["cycle: a -> b"]); //~ StaleEntry
        mod a { pub fn f() { #[cfg(x)] crate::b::f(); } }
        mod b { pub fn f() { #[cfg(not(x))] crate::a::f(); } }"#,
    );
}
