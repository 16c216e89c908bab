//! The commands, a file each. They parse flags, call the modules above, and print.

mod adopt;
mod backup;
mod check;
mod copy;
mod daemon;
mod demo;
mod doctor;
mod fix;
mod health;
mod init;
mod lint;
mod logging;
mod output;
mod plans;
mod scan;
mod search;
mod sensitive;
mod serve;
mod setup;
mod variables;
mod why;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use strum::VariantNames;

use output::print;

use crate::model::Kind;
use crate::query::{ChangeSearch, GrantSearch};
use crate::report::{explain, safe};

/// Finds IAM drift, and the Terraform resources that keep undoing each other's grants.
#[derive(Parser)]
#[command(version, after_help = "Exit codes: 0 clean, 2 findings at or above --fail-on, 1 error.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logging: logging::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Find fights in code alone; needs no config, state, account or network
    Lint(lint::Args),
    /// List each root module below a folder with its state, and write a config that watches them
    Init(init::Args),
    /// Run the daemon: read on a schedule, serve the API, send alerts
    Serve(serve::Args),
    /// Read everything once and print the open findings; sends no alerts
    Scan(scan::Args),
    /// Say what plans would start or end, and who gains and loses access; stores nothing
    Check(check::Args),
    /// Print the edits that end a finding, or make them with --write; runs no Terraform
    Fix(fix::Args),
    /// Print the Terraform that imports unmanaged grants, or exact ignores for them; changes nothing
    Adopt(adopt::Args),
    /// Say what a member holds, what it lost, when and by whom, and which resources fight over it
    Why(why::Args),
    /// List who holds what: now, at a time, or over a period
    Grants(search::Args),
    /// List the grants added and removed, newest first
    Changes(search::Args),
    /// Say what a kind of finding is, why it matters and what to do
    Explain {
        /// Left out, every kind is explained
        kind: Option<Kind>,
    },
    /// Run the daemon on a recorded fight; needs no account and no config
    Demo(demo::Args),
    /// Try each source and destination, and name the missing permission or setting
    Doctor(doctor::Args),
    /// Write a consistent copy of the SQLite database, even while the daemon runs
    Backup(backup::Args),
    /// Move a SQLite database into an empty PostgreSQL one
    Copy(copy::Args),
    /// Ask a daemon on this machine whether it is ready, as a container's health check
    Health(health::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the program, with this process's arguments.
pub fn run() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        // clap's own code for a wrong flag is 2, which here means findings.
        Err(error) => return ExitCode::from(u8::from(error.print().is_err() || error.use_stderr())),
    };
    logging::start(&cli.logging, matches!(cli.command, Command::Serve(_)));
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(cli.command.run());
        // A read that hangs must not hold up the exit.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {}", safe(&crate::query::for_the_log(&format!("{error:#}"))));
        ExitCode::FAILURE
    })
}

impl Command {
    async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Lint(args) => return lint::run(&args),
            Self::Scan(args) => return scan::run(args).await,
            Self::Doctor(args) => return doctor::run(args).await,
            Self::Check(args) => return check::run(args).await,
            Self::Adopt(args) => return adopt::run(args).await,
            Self::Init(args) => init::run(&args)?,
            Self::Why(args) => why::run(args).await?,
            Self::Grants(args) => search::run::<GrantSearch>(args, "grants").await?,
            Self::Changes(args) => search::run::<ChangeSearch>(args, "changes").await?,
            Self::Backup(args) => backup::run(args).await?,
            Self::Copy(args) => copy::run(args).await?,
            Self::Fix(args) => fix::run(args).await?,
            Self::Explain { kind } => {
                let kinds = Kind::VARIANTS
                    .iter()
                    .flat_map(|word| word.parse())
                    .filter(|each| kind.is_none_or(|asked| asked == *each));
                print(&kinds.map(explain).collect::<Vec<_>>().join("\n"))?;
            }
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "flapwatch", &mut script);
                print(&String::from_utf8(script)?)?;
            }
            Self::Serve(args) => serve::run(args).await?,
            Self::Demo(args) => demo::run(args).await?,
            Self::Health(args) => health::run(args).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
