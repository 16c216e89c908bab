//! `flapwatch serve`.

use std::net::SocketAddr;

use anyhow::bail;

use super::setup;
use crate::cloud::Readers;
use crate::config::{Auth, Config};
use crate::daemon::Server;
use crate::http::{Tokens, router};
use crate::net::Http;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: setup::Args,
    /// The address to listen on, in place of the config's
    #[arg(long, env = "FLAPWATCH_LISTEN", value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let setup::Setup { mut config, readers, http, scratch: _scratch } = args.setup.load()?;
    config.listen = args.listen.unwrap_or(config.listen);
    start(config, readers, &http).await?.run_until_stopped(async {}).await;
    Ok(())
}

pub async fn start(config: Config, readers: Option<Readers>, http: &Http) -> anyhow::Result<Server> {
    let (tokens, listen) = (Tokens::from_env()?, config.listen);
    if !listen.ip().is_loopback() && !tokens.are_set() && config.auth != Auth::None {
        bail!(
            "{listen} is open to the network: set FLAPWATCH_API_TOKEN, or `auth = \"none\"` if a proxy checks \
                 callers"
        );
    }
    Server::start(config, readers, http, |pipeline| router(pipeline, tokens)).await
}
