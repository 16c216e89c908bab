//! `flapwatch health`.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Context;

use super::setup::default_config;
use crate::config::Config;
use crate::net::{self, Http};

#[derive(clap::Args)]
pub struct Args {
    /// The daemon's config file
    #[arg(long, env = "FLAPWATCH_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// The daemon's address, in place of the config's
    #[arg(long, env = "FLAPWATCH_LISTEN", value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let listen = match args.listen {
        Some(address) => address,
        None => args.config.as_deref().or(default_config()).map(Config::load).transpose()?.unwrap_or_default().listen,
    };
    let address = net::reachable(listen);
    let request = Http::direct().client()?.get(format!("http://{address}/readyz"));
    net::send(request, |_| None).await.with_context(|| format!("the daemon at {address} is not ready"))?;
    Ok(())
}
