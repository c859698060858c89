//! The manual's pages that are not compiled as they stand.

#[test]
fn the_tutorial_shows_the_code_that_is_built() {
    let page = include_str!("../../docs/tutorial.md");
    let blocks = page.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next());
    let files = [
        include_str!("../../examples/tutorial/src/orders.rs"),
        include_str!("../../examples/tutorial/src/payments.rs"),
        include_str!("../../examples/tutorial/src/main.rs"),
    ];
    assert_eq!(Vec::from_iter(blocks), files);
}
