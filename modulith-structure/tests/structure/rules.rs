//! What a module may use.

use crate::fixture::{check, check_with_inventory};

#[test]
fn without_a_list_any_api_is_allowed_and_no_internals() {
    let violations = check_with_inventory(
        "mod order {
            use crate::inventory::{self, Item, Level, count, dto::View, dto::nested::Part};
            use crate::inventory::stock::Shelf; //~ Internal
            use crate::inventory::stock::Level as Reexported; //~ Internal
            fn one_error_for_each_import(_: Shelf, _: Shelf) {}
        }",
    );
    assert!(violations[0].to_string().contains("add \"stock\" to its `named_interfaces`"));
    assert!(violations[1].to_string().contains("help: use `inventory::Level` instead"));
}

#[test]
fn an_undeclared_top_level_module_is_a_module() {
    check(
        "mod a { pub mod inner { pub struct A; } }
         mod b { use crate::a::inner::A; } //~ Internal",
    );
}

#[test]
fn a_list_allows_the_root_api_an_interface_or_both() {
    check_with_inventory(
        r#"mod none {
            modulith::module!(allowed_dependencies = []);
            use crate::inventory; //~ NotAllowed
            use crate::inventory::Item; //~ NotAllowed
            use crate::inventory::dto::View; //~ NotAllowed
        }
        mod root {
            modulith::module!(allowed_dependencies = ["inventory"]);
            use crate::inventory::{Item, Level};
            use crate::inventory::dto::View; //~ NotAllowed
        }
        mod interface {
            modulith::module!(allowed_dependencies = ["inventory::dto"]);
            use crate::inventory::{self, dto::*};
            fn f(_: inventory::dto::View, _: View) {
                inventory::count(); //~ NotAllowed
            }
        }
        mod all {
            modulith::module!(allowed_dependencies = ["inventory::*"]);
            use crate::inventory::{Item, dto::View};
            use crate::inventory::stock::Shelf; //~ Internal
        }"#,
    );
}

#[test]
fn an_item_in_both_the_root_and_an_interface_is_allowed_by_either() {
    check(
        r#"mod a {
            modulith::module!(named_interfaces = ["dto"]);
            pub use dto::View;
            pub mod dto { pub struct View; }
        }
        mod b { modulith::module!(allowed_dependencies = ["a"]); use crate::a::dto::View; }
        mod c { modulith::module!(allowed_dependencies = ["a::dto"]); use crate::a::View; }"#,
    );
}

#[test]
fn an_open_module_hides_nothing_but_must_be_listed() {
    check(
        r#"mod legacy { modulith::module!(open); pub mod inner { pub struct A; } }
        mod a { modulith::module!(allowed_dependencies = ["legacy"]); use crate::legacy::inner::A; }
        mod b { modulith::module!(allowed_dependencies = []); use crate::legacy::inner::A; } //~ NotAllowed"#,
    );
}

#[test]
fn a_shared_module_need_not_be_listed_but_keeps_its_internals() {
    check(
        r#"mod common {
            modulith::module!(shared, named_interfaces = ["money"]);
            pub struct Id;
            pub mod money { pub struct Cents; }
            pub mod inner { pub struct A; }
        }
        mod a {
            modulith::module!(allowed_dependencies = []);
            use crate::common::{Id, money::Cents};
            use crate::common::inner::A; //~ Internal
        }"#,
    );
}

#[test]
fn the_crate_root_and_its_tests_see_everything() {
    check_with_inventory(
        "use inventory::stock::Shelf;
        pub struct Config;
        fn wire() { inventory::stock::reserve() }
        #[cfg(test)] mod tests { pub use crate::inventory::stock::reserve; pub fn helper() {} }
        mod order {
            modulith::module!(allowed_dependencies = []);
            use crate::Config;
            #[cfg(test)] use crate::tests::helper;
        }",
    );
}

#[test]
fn nested_modules_are_for_their_parent_and_siblings() {
    check(
        r#"mod store {
            modulith::module!(allowed_dependencies = [], named_interfaces = ["catalog"]);
            pub use pricing::Price;
            use pricing::rules::Rule; //~ Internal
            pub mod db { pub struct Row; }
            pub mod pricing {
                modulith::module!(allowed_dependencies = []);
                use super::db::Row;
                use super::catalog::Entry; //~ NotAllowed
                pub struct Price;
                pub mod rules { pub struct Rule; }
            }
            pub mod catalog {
                modulith::module!();
                pub struct Entry;
                pub mod index { pub struct Index; }
            }
            mod search {
                modulith::module!(allowed_dependencies = ["pricing", "store::catalog"]);
                use super::{catalog::Entry, pricing::Price};
                use crate::store::pricing::rules::Rule; //~ Internal
            }
        }
        mod web {
            modulith::module!(allowed_dependencies = ["store", "store::catalog"]);
            use crate::store::{Price, catalog::Entry};
            use crate::store::pricing::Price as Hidden; //~ Internal
            use crate::store::catalog::index::Index; //~ Internal
        }"#,
    );
}

#[test]
fn a_violation_gives_its_place_its_line_and_the_fix() {
    let fixture = crate::fixture::Fixture::new(
        "mod mail; mod order { #[modulith::event] pub struct Placed; }
//- mail.rs
modulith::module!(allowed_dependencies = []);
#[module_listener]
async fn grüße(event: crate::order::Placed) {}
",
    );
    let shown = fixture.read("lib.rs").violations()[0].to_string();
    assert_eq!(
        shown.replace(fixture.path("").to_str().unwrap(), ""),
        r#"module `mail` may not depend on `order`
 --> mail.rs:3:23
  |
3 | async fn grüße(event: crate::order::Placed) {}
  |                       ^^^^^^^^^^^^^^^^^^^^ `order::Placed` is an event, and to hear it is to depend on it
  = help: remove the dependency, or add "order" to `allowed_dependencies` in the `module!` of `mail`
  = help: to put it off, list "mail -> order::Placed" in `verify!(known_violations = [..])`"#
    );
}

#[test]
fn an_error_names_the_interface_that_is_used_or_meant() {
    let violations = check_with_inventory(
        r#"mod a { modulith::module!(allowed_dependencies = []); use crate::inventory::dto::View; } //~ NotAllowed
        mod b { modulith::module!(allowed_dependencies = ["inventroy::dto"]); } //~ UnknownName
        mod c { modulith::module!(allowed_dependencies = ["inventroy::*"]); } //~ UnknownName"#,
    );
    let all = String::from_iter(violations.iter().map(ToString::to_string));
    for part in [
        "may not depend on `inventory::dto`",
        "uses `inventory::dto::View`",
        "did you mean `inventory::dto`?",
        "did you mean `inventory::*`?",
    ] {
        assert!(all.contains(part), "{part} in {all}");
    }
}
