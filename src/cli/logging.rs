//! The program's own log.

use std::io::{IsTerminal, Write};

use tracing_subscriber::EnvFilter;

use crate::query::for_the_log;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// How to write the log, which goes to stderr. FLAPWATCH_LOG sets its level
    #[arg(long, global = true, env = "FLAPWATCH_LOG_FORMAT", default_value = "text", display_order = 100)]
    log_format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// Other commands print what went wrong in their report.
pub fn start(args: &Args, is_daemon: bool) {
    let level = std::env::var("FLAPWATCH_LOG").unwrap_or(if is_daemon { "info" } else { "error" }.into());
    // Libraries log URLs and headers, so only this program's own events are let through.
    let filter = EnvFilter::try_new(format!("flapwatch={level}")).unwrap_or_else(|_| "flapwatch=info".into());
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(|| MaskedLog).with_target(false);
    match args.log_format {
        Format::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
        Format::Json => log.json().flatten_event(true).init(),
    }
}

/// Each event comes as one write.
struct MaskedLog;

impl Write for MaskedLog {
    fn write(&mut self, event: &[u8]) -> std::io::Result<usize> {
        std::io::stderr().write_all(for_the_log(&String::from_utf8_lossy(event)).as_bytes()).map(|()| event.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        std::io::stderr().flush()
    }
}
