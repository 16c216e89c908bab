use std::process::ExitCode;

use super::{print, setup};
use crate::doctor::{Check, Doctor, Outcome};
use crate::report::safe;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: setup::Args,
    /// Send each destination a test message
    #[arg(long)]
    send_test: bool,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let setup = args.setup.load()?;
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
        let _ = print(&format!("{word:<7} {}: {}\n{remedy}", safe(&check.what), safe(detail)));
    };
    let (config, clouds, http) = (&setup.config, setup.clouds.as_ref(), &setup.http);
    Doctor { config, clouds, http, send_test: args.send_test, tell: &mut tell }.examine().await;
    if names_identity {
        print(
            "\n$FLAPWATCH is the identity that flapwatch runs as; for Google, with its type: serviceAccount:NAME@…\n",
        )?;
    }
    Ok(ExitCode::from(u8::from(failed)))
}
