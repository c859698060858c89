//! What can be typed.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use modulith_admin::selection::Selection;
use modulith_util::duration;

use crate::database::Location;

/// Look after a modulith application's events, and check its module boundaries.
#[derive(Parser)]
#[command(name = "modulith", version)]
#[command(
    after_help = "Exit codes: 0 all is well; 1 problems were found, or a change was not made; 2 an error."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub database: Location,
    /// Print JSON, for scripts
    #[arg(long, global = true, help_heading = "Output")]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show each listener's backlog, the instances, and what needs attention
    Status,
    /// List rows, newest first
    List {
        #[command(flatten)]
        rows: Selection,
        /// The most rows to list
        #[arg(long, short = 'n', default_value_t = 50)]
        limit: usize,
    },
    /// Show one row: its payload, its error, and the other rows of its event
    Show {
        /// The row's id
        id: i64,
    },
    /// Show the chain of causes that an event is part of, and what became of each event in it
    Trace {
        /// An event's id, or the id of one of its rows
        id: String,
    },
    /// Run failed and abandoned rows again, now and with fresh attempts
    Resubmit(Change),
    /// Give up incomplete rows for good, so that their keys move on
    Discard {
        #[command(flatten)]
        change: Change,
        /// What the rows keep as the reason
        #[arg(long, default_value = "on the command line")]
        reason: String,
    },
    /// Deliver the events of completed rows again, in each key's order
    Replay {
        #[command(flatten)]
        change: Change,
        /// Deliver each of their events once to this listener, and not to their own
        #[arg(long, value_name = "LISTENER")]
        to: Option<String>,
    },
    /// Deliver every stored event to a listener again, from the first, in each key's order
    Rebuild {
        /// The listener's id
        listener: String,
        /// Go by the events that are left, if some were purged
        #[arg(long)]
        force: bool,
        /// Return once the rows are there, and not once they have run
        #[arg(long)]
        no_wait: bool,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Delete completed and discarded rows, and each of their events that has no other row
    Purge(Change),
    /// Delete the events that have no row, such as those that nobody heard
    PurgeEvents {
        /// Only those published at least this long ago, such as 30d
        #[arg(long, value_name = "AGE", value_parser = duration::parse)]
        older_than: Duration,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Stop adding rows for a listener or a topic that was removed
    Retire {
        /// Its id, which no instance may deliver any more
        listener: String,
    },
    /// Move the incomplete rows of a renamed listener to its successor
    Reassign {
        /// The old id, which no instance may deliver any more
        from: String,
        /// The new id
        to: String,
    },
    /// Stop delivery to listeners on all instances; their rows wait
    Pause(Listeners),
    /// Undo `pause`
    Resume(Listeners),
    /// Create or upgrade modulith's tables
    Migrate {
        /// Only check that the tables are of this version
        #[arg(long, conflicts_with = "print")]
        check: bool,
        /// Only print the SQL for an empty database; it needs no connection
        #[arg(long)]
        print: bool,
    },
    /// Serve the dashboard on loopback, and print a link with its token
    Serve {
        /// With 0, any free port
        #[arg(long, default_value_t = 7878)]
        port: u16,
    },
    /// Check the module boundaries of a source tree
    Verify(Source),
    /// Write diagrams and a page for each module of a source tree
    Docs {
        #[command(flatten)]
        source: Source,
        /// Where to write them; files of the same names are replaced
        #[arg(long, short, value_name = "FOLDER", default_value = "target/modulith-docs")]
        out: PathBuf,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Change {
    #[command(flatten)]
    pub rows: Selection,
    /// Take every row that the command can; without it, give ids or a filter
    #[arg(long)]
    pub all: bool,
    /// Only count the rows
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Args)]
pub struct Listeners {
    /// Ids as `status` shows them
    #[arg(required = true)]
    pub listeners: Vec<String>,
}

#[derive(Args)]
pub struct Source {
    /// A package's folder, its Cargo.toml, or a crate's root file
    #[arg(default_value = ".")]
    pub path: PathBuf,
}
