//! What each command does.

mod change;
mod history;
mod look;
mod serve;
mod source;

use anyhow::Result;
use change::Action;
use clap::CommandFactory;
use modulith::operations::Operations;
use serde_json::json;

use crate::Verdict;
use crate::arguments::{Arguments, Command, Listeners};
use crate::database::{Location, Reach};
use crate::output::{self, Output, line};

pub async fn run(Arguments { command, database, .. }: Arguments, out: &Output) -> Result<Verdict> {
    let operations = async || database.operations().await;
    match command {
        Command::Status => look::status(operations().await?, out).await,
        Command::List { rows, limit } => look::list(operations().await?, rows, limit, out).await,
        Command::Show { id } => look::show(operations().await?, id, out).await,
        Command::Resubmit(change) => Action::Resubmit.run(operations().await?, change, out).await,
        Command::Discard { change, reason } => {
            Action::Discard(reason).run(operations().await?, change, out).await
        }
        Command::Replay { change, to } => {
            Action::Replay(to).run(operations().await?, change, out).await
        }
        Command::Purge(change) => Action::Purge.run(operations().await?, change, out).await,
        Command::Trace { id } => history::trace(operations().await?, &id, out).await,
        Command::Rebuild { listener, force, no_wait, yes } => {
            let rebuild = history::Rebuild { listener, force, waits: !no_wait, asks: !yes };
            rebuild.run(operations().await?, out).await
        }
        Command::PurgeEvents { older_than, yes } => {
            history::purge_events(operations().await?, older_than, yes, out).await
        }
        Command::Retire { listener } => change::retire(operations().await?, &listener, out).await,
        Command::Reassign { from, to } => {
            change::reassign(operations().await?, &from, &to, out).await
        }
        Command::Pause(listeners) => set_paused(operations().await?, listeners, true, out).await,
        Command::Resume(listeners) => set_paused(operations().await?, listeners, false, out).await,
        Command::Migrate { check, print } => migrate(&database, check, print, out).await,
        Command::Serve { port } => serve::serve(operations().await?, port, out).await,
        Command::Verify(source) => source::verify(&source.path, out),
        Command::Docs { source, out: folder } => source::docs(&source.path, &folder, out),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "modulith", &mut script);
            output::print(&String::from_utf8(script)?).map(|()| Verdict::Fine)
        }
    }
}

async fn set_paused(
    operations: Operations,
    Listeners { listeners }: Listeners,
    paused: bool,
    out: &Output,
) -> Result<Verdict> {
    match paused {
        true => operations.pause(&listeners).await?,
        false => operations.resume(&listeners).await?,
    }
    let done =
        || format!("{} {}.", if paused { "Paused" } else { "Resumed" }, line(listeners.join(", ")));
    out.result(json!({ "listeners": listeners, "paused": paused }), done).map(|()| Verdict::Fine)
}

async fn migrate(database: &Location, check: bool, print: bool, out: &Output) -> Result<Verdict> {
    if print {
        let script = database.open(Reach::Offline).await?.script()?;
        return out.result(json!({ "script": script }), || script.clone()).map(|()| Verdict::Fine);
    }
    let tables = database.open(if check { Reach::Existing } else { Reach::Create }).await?;
    let result = if check { tables.operations().await.map(drop) } else { tables.migrate().await };
    match result {
        Err(modulith::Error::Schema(fault)) if check => out
            .result(json!({ "current": false, "fault": fault }), || line(&fault))
            .map(|()| Verdict::Negative),
        result => {
            result?;
            out.result(json!({ "current": true }), || "The tables are up to date.".into())
                .map(|()| Verdict::Fine)
        }
    }
}
