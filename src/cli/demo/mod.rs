//! The real daemon, on a replay of a fight that was recorded with real Terraform.

mod cloud;
mod recording;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::print;
use crate::backend::StateEntry;
use crate::cloud::Readers;
use crate::config::{Auth, Config};
use crate::daemon::{self, Orders, Server};
use crate::http::{Tokens, router};
use crate::model::Severity;
use crate::net::{self, Http};
use crate::pipeline::Pipeline;
use crate::store::Database;
use crate::{clock, query, report};
use cloud::StandIn;
use recording::Story;

const BETWEEN_APPLIES: Duration = Duration::from_millis(600);

#[derive(clap::Args)]
pub struct Args {
    /// The fight to replay
    #[arg(default_value = "google")]
    story: Story,
    /// The address to listen on
    #[arg(long, env = "FLAPWATCH_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let folder = TempDir::new()?;
    let cloud = StandIn::start().await?;
    let mut config = Config {
        database: Database::Sqlite(folder.path().join("flapwatch.db")),
        listen: args.listen,
        // It holds nothing but the recording.
        auth: Auth::None,
        ..Config::default()
    };
    (config.clouds.gcp.audit, config.clouds.azure.audit, config.clouds.aws.audit) = (false, false, false);
    config.clouds.aws.endpoint = Some(cloud.url.clone());
    config.clouds.azure.endpoint.clone_from(&cloud.url);
    config.clouds.gcp.endpoint = format!("{}/{{service}}", cloud.url);
    let pattern = folder.path().join("*/terraform.tfstate");
    let mut entry = StateEntry::of_url(None, &pattern.to_string_lossy()).map_err(anyhow::Error::msg)?;
    entry.set_source(folder.path().join("{match}"));
    config.states.push(entry);
    args.story.show(0, &cloud, folder.path())?;
    let http = Http::direct();
    let readers = Readers::new(&config.clouds, &http, Some("demo"));
    let (mut orders, listener) = (Orders::new(None)?, daemon::listen(args.listen)?);
    let mut server = Server::new(config, Some(readers), &http).await?;
    let (pipeline, address) = (server.pipeline.clone(), net::reachable(listener.local_addr()?));
    server.start(&listener, router(pipeline.clone(), Tokens::from_env()?))?;
    let replay = async {
        if let Err(error) = replay(args.story, &pipeline, &cloud, folder.path(), address).await {
            tracing::error!(error = format!("{error:#}"), "the replay failed");
        }
        std::future::pending().await
    };
    tokio::select! {
        _ = orders.next() => {}
        () = replay => {}
    }
    server.stop().await;
    Ok(())
}

async fn replay(
    story: Story,
    pipeline: &Arc<Pipeline>,
    cloud: &StandIn,
    folder: &Path,
    address: SocketAddr,
) -> anyhow::Result<()> {
    print("Replaying applies recorded with real Terraform. Every one of them succeeded.\n\n")?;
    let mut report = query::Report::default();
    for index in 0..story.length() {
        tokio::time::sleep(BETWEEN_APPLIES).await;
        story.show(index, cloud, folder)?;
        pipeline.scan().await?;
        report = query::open_findings(&mut *pipeline.store.read().await?, false, clock::now()).await?;
        let fight = report.findings.iter().find(|finding| finding.fight);
        let seen =
            fight.and_then(|fight| Some(format!("{}: {}", fight.kind, report::lines::standing(fight.grants.first()?))));
        print(&format!("  apply {}  {}\n", index + 1, seen.as_deref().unwrap_or("no fight")))?;
    }
    print(&format!(
        "\n{}\nOpen http://{address}/ui/ (or /drift, for JSON)\n",
        report::text(&report, Severity::Medium)
    ))?;
    if let Some(first) = report.findings.first() {
        print(&format!("The fight, apply by apply: http://{address}/ui/findings/{}\n", first.id))?;
    }
    Ok(print("Ctrl-C stops the demo.\n")?)
}
