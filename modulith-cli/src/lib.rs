//! The `modulith` command: a thin layer over the operations, the dashboard and the source scanner.

mod arguments;
mod commands;
mod database;
mod output;

use std::process::ExitCode;

use arguments::Arguments;
use clap::Parser;
use output::Output;

/// How a command that did not fail came out.
enum Verdict {
    Fine,
    /// It found problems, or found nothing to do with the rows that were named, or was declined.
    Negative,
}

/// Does what the process's arguments say. It is public only for the binary and the tests.
#[doc(hidden)]
pub async fn run() -> ExitCode {
    let arguments = Arguments::parse();
    let output = Output { json: arguments.json };
    match commands::run(arguments, &output).await {
        Ok(Verdict::Fine) => ExitCode::SUCCESS,
        Ok(Verdict::Negative) => ExitCode::FAILURE,
        Err(error) => {
            output::error(&error);
            ExitCode::from(2)
        }
    }
}
