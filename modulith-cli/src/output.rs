//! What is printed: results on standard output, and all else on standard error.

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};
use std::time::{Duration, SystemTime};

use anyhow::{Result, bail};
use comfy_table::{Cell, CellAlignment, ContentArrangement, Row, Table, presets};
use serde::Serialize;

pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `value` as JSON, or what `for_people` makes.
    pub fn result(&self, value: impl Serialize, for_people: impl FnOnce() -> String) -> Result<()> {
        print(&if self.json {
            terminal_safe(&serde_json::to_string(&value)?)
        } else {
            for_people()
        })
    }
}

pub fn print(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{}", text.trim_end()) {
        // The reader has seen enough, as `head` does.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result?),
    }
}

pub fn note(text: impl Display) {
    _ = writeln!(std::io::stderr(), "{text}");
}

pub fn error(error: &anyhow::Error) {
    let mut text = String::new();
    for message in error.chain().map(ToString::to_string) {
        // Many errors repeat their source in their own message.
        if !text.ends_with(&message) {
            text += &format!(": {message}");
        }
    }
    note(format_args!("error{}", terminal_safe(&text)));
}

/// Escapes what could steer a terminal or reorder its text, in a way that leaves JSON valid.
pub fn terminal_safe(text: &str) -> String {
    let steers = |it: char| {
        it.is_control() && it != '\n'
            || matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match steers(character) {
            true => safe += &format!("\\u{:04x}", u32::from(character)),
            false => safe.push(character),
        }
    }
    safe
}

/// Stored text on one line, so that it cannot pass for lines of ours.
pub fn line(text: impl Display) -> String {
    terminal_safe(&text.to_string()).replace('\n', "\\n")
}

/// A heading that begins with `#` stands over numbers. In a terminal, long cells are cut.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_header(headings.map(|heading| heading.trim_start_matches('#')));
    for cells in rows {
        let mut row = Row::from(cells.map(|text| Cell::new(line(text))));
        row.max_height(1);
        table.add_row(row);
    }
    for (index, (column, heading)) in table.column_iter_mut().zip(headings).enumerate() {
        column.set_padding((0, 2));
        if heading.starts_with('#') {
            column.set_cell_alignment(CellAlignment::Right);
        }
        // An id that is cut is of no use, so only the last column gives way.
        if index + 1 < N {
            column.set_constraint(comfy_table::ColumnConstraint::ContentWidth);
        }
    }
    table.trim_fmt()
}

/// In its largest unit.
pub fn span(span: Duration) -> String {
    match span.as_secs() {
        0 => format!("{}ms", span.as_millis()),
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn relative(time: SystemTime) -> String {
    match time.elapsed() {
        Ok(age) => format!("{} ago", span(age)),
        Err(ahead) => format!("in {}", span(ahead.duration())),
    }
}

pub fn rows(count: u64) -> String {
    format!("{} row{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

pub fn confirm(question: &str) -> Result<bool> {
    if !std::io::stdin().is_terminal() {
        bail!("{question} There is no terminal to ask in; add --yes");
    }
    write!(std::io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&&*answer.trim().to_lowercase()))
}
