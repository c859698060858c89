//! The commands that read source, and need no database.

use std::path::Path;

use anyhow::Result;
use modulith::structure::{Application, Violation};
use serde_json::json;

use crate::Verdict;
use crate::output::{Output, terminal_safe};

pub fn verify(path: &Path, out: &Output) -> Result<Verdict> {
    let violations = Application::read(path)?.violations();
    let as_json = |it: &Violation| {
        json!({
            "message": it.message(),
            "locations": Vec::from_iter(it.locations().map(ToString::to_string)),
            "known_violation_entry": it.known_violation_entry(),
            "condition": it.condition(),
        })
    };
    out.result(Vec::from_iter(violations.iter().map(as_json)), || match violations.len() {
        0 => "The boundaries hold.".into(),
        _ => violations.iter().map(|it| terminal_safe(&format!("error: {it}\n\n"))).collect(),
    })?;
    Ok(if violations.is_empty() { Verdict::Fine } else { Verdict::Negative })
}

pub fn docs(path: &Path, folder: &Path, out: &Output) -> Result<Verdict> {
    let model = Application::read(path)?.model()?;
    model.write(folder)?;
    out.result(&model, || {
        format!("Wrote the docs; begin at {}.", folder.join("README.md").display())
    })?;
    Ok(Verdict::Fine)
}
