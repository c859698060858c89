//! An application with one crate per module.

use modulith_structure::docs::Notation;
use modulith_structure::macro_support;

use crate::fixture::Fixture;

const ORDER: &str = r#"//! Takes orders.
    modulith::module!(allowed_dependencies = [], named_interfaces = ["dto"], display_name = "Orders");
    pub mod dto { pub struct View; }
    pub mod table { pub struct Row; }
    #[modulith::externalized("orders::id")]
    pub struct Placed { id: u8 }
    pub async fn place(tx: Tx) { tx.publish(Placed { id: 1 }) }
"#;

const MAIL: &str = r#"modulith::module!(allowed_dependencies = ["order::*"]);
    use ROOT::order::{Placed, dto::View};
    #[modulith::module_listener(id = "mail.send")]
    async fn send(event: Placed) {}
"#;

fn workspace(mail: &str) -> Fixture {
    Fixture::new(&format!(
        r#"//- Cargo.toml
        [workspace.dependencies]
        order = {{ path = "modules/order" }}
        //- app/Cargo.toml
        [package]
        name = "shop"
        [dependencies]
        helpers.path = "../helpers"
        [target.'cfg(unix)'.dependencies]
        mail.path = "../modules/mail"
        //- app/src/main.rs
        modulith::verify!();
        //- helpers/Cargo.toml
        package.name = "helpers"
        //- helpers/src/lib.rs
        pub mod no_module {{}}
        //- modules/order/Cargo.toml
        package.name = "order"
        //- modules/order/src/lib.rs
        {ORDER}
        //- modules/mail/Cargo.toml
        package.name = "mail"
        [dependencies]
        order.workspace = true
        templates = "1"
        //- modules/mail/src/lib.rs
        {mail}"#
    ))
}

#[test]
fn it_has_the_model_and_docs_of_a_single_crate() {
    let single = Fixture::new(&format!(
        "//- Cargo.toml\npackage.name = 'shop'
        //- src/main.rs\nmod mail; mod order;
        //- src/order.rs\n{ORDER}
        //- src/mail.rs\n{}",
        MAIL.replace("ROOT", "crate")
    ));
    let single = single.read("").model().unwrap();
    let split = workspace(&MAIL.replace("ROOT", "")).read("app").model().unwrap();
    assert_eq!(split, single);
    assert!(split.module_diagram(Notation::Mermaid).contains(r#"n0 -.->|"listens to Placed"| n1"#));
}

#[test]
fn its_boundaries_are_checked() {
    let fixture = workspace(
        r#"modulith::module!(allowed_dependencies = ["order::dto", "templates"]);
        modulith::verify!(known_violations = ["mail -> templates::inner"]);
        mod inner {
            use order::dto::View;
            use order::Placed; //~ NotAllowed
            fn f(_: ::order::table::Row) {} //~ Internal
        }
        mod shadowed { mod order { pub mod table {} } use order::table; }
        mod nested { modulith::module!(allowed_dependencies = ["ordre"]); } //~ UnknownName"#,
    );
    fixture.check("app");
    fixture.check("modules/mail/Cargo.toml");
}

#[test]
fn a_renamed_dependency_goes_by_either_name() {
    Fixture::new(
        r#"//- order/Cargo.toml
        package.name = "shop-order"
        //- order/src/lib.rs
        modulith::module!(); pub mod table {} pub struct Order;
        //- Cargo.toml
        package.name = "app"
        dependencies.order = { package = "shop-order", path = "order" }
        //- src/lib.rs
        mod a { modulith::module!(allowed_dependencies = ["order"]); use order::Order; }
        mod b { modulith::module!(allowed_dependencies = ["shop_order"]); use order::Order; }
        mod c { use order::table; } //~ Internal"#,
    )
    .check("");
}

#[test]
fn a_build_answers_only_for_its_own_crate() {
    let fixture = workspace(
        r#"modulith::module!(allowed_dependencies = ["ordre"]);
        modulith::verify!(known_violations = ["mail -> order::gone"]);"#,
    );
    let verify = |root, package| {
        let found = macro_support::verify(&fixture.path(root), Some(&fixture.path(package)));
        found.unwrap().unwrap().len()
    };
    assert_eq!(
        [verify("app/src/main.rs", "app"), verify("modules/mail/src/lib.rs", "modules/mail")],
        [0, 2]
    );
}

#[test]
fn the_crates_that_use_modulith_are_linked_if_every_build_has_them() {
    let library = |name| {
        format!(
            "//- {name}/Cargo.toml\npackage.name = 'shop-{name}'\ndependencies.modulith = '0.1'
            //- {name}/src/lib.rs\nstruct S;\n"
        )
    };
    let fixture = Fixture::new(&format!(
        "{}//- plain/Cargo.toml\npackage.name = 'plain'\n//- plain/src/lib.rs\nstruct S;
        //- Cargo.toml
        package.name = 'shop'
        dev-dependencies.shop-c.path = 'c'
        target.'cfg(unix)'.dependencies.shop-c.path = 'c'
        [dependencies]
        events = {{ package = 'modulith', version = '0.1' }}
        plain.path = 'plain'
        renamed = {{ package = 'shop-b', path = 'b' }}
        shop-a.path = 'a'
        shop-c = {{ path = 'c', optional = true }}",
        ["a", "b", "c"].map(library).concat()
    ));
    assert_eq!(macro_support::crates_on_modulith(&fixture.path("")), ["renamed", "shop_a"]);
    assert_eq!(macro_support::name_of_modulith(&fixture.path("")).unwrap(), "events");
}
