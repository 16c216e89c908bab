//! `flapwatch doctor`.

mod context;
mod examine;

use std::process::ExitCode;

use super::{print, setup};
use crate::cloud::ABOUT_THE_IDENTITY;
use crate::query::for_the_log;
use crate::report::safe;
use examine::{Check, Doctor, Outcome};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: setup::Args,
    /// Send each destination a test message
    #[arg(long)]
    send_test: bool,
    #[command(flatten)]
    sensitive: super::sensitive::Args,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let setup = args.setup.load_or_find()?;
    let (mut failed, mut names_identity) = (false, false);
    let mut tell = |check: Check| {
        failed |= matches!(check.outcome, Outcome::Failed(_));
        names_identity |= check.remedy.as_ref().is_some_and(|remedy| remedy.contains("$FLAPWATCH"));
        let (word, detail) = match &check.outcome {
            Outcome::Ok(detail) => ("ok", detail),
            Outcome::Warning(detail) => ("warning", detail),
            Outcome::Failed(detail) => ("FAILED", detail),
        };
        let remedy = check.remedy.map(|remedy| format!("        fix: {}\n", safe(&remedy))).unwrap_or_default();
        // The exit code still tells, if nobody reads this.
        let line = format!("{word:<7} {}: {}\n{remedy}", safe(&check.what), safe(detail));
        let _ = print(&if args.sensitive.show_sensitive { line } else { for_the_log(&line) });
    };
    let (config, readers, http) = (&setup.config, setup.readers.as_ref(), &setup.http);
    Doctor { config, readers, http, send_test: args.send_test, tell: &mut tell }.examine().await;
    if names_identity {
        print(&format!("\n{ABOUT_THE_IDENTITY}\n"))?;
    }
    Ok(ExitCode::from(u8::from(failed)))
}
