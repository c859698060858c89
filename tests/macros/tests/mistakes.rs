//! One mistake gives one error, on the user's token, with the fix.
//!
//! After changing a message, run with `TRYBUILD=overwrite` and read the difference.

use std::fs;

#[test]
fn each_mistake_has_its_message() {
    trybuild::TestCases::new().compile_fail("tests/mistakes/*.rs");
}

#[test]
fn each_mistake_gives_exactly_one_error() {
    let mut checked = 0;
    for entry in fs::read_dir("tests/mistakes").unwrap() {
        let source = entry.unwrap().path();
        if source.extension().is_some_and(|extension| extension == "rs") {
            let mistakes = fs::read_to_string(&source).unwrap().matches("// mistake").count();
            let output = fs::read_to_string(source.with_extension("stderr")).unwrap();
            let reports = output
                .lines()
                .filter(|line| line.starts_with("error") || line.starts_with("warning"));
            assert_eq!(reports.count(), mistakes, "{}", source.display());
            checked += mistakes;
        }
    }
    assert!(checked > 30);
}
