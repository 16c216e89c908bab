//! `flapwatch serve`.

use std::net::SocketAddr;

use anyhow::ensure;

use super::setup;
use crate::clock;
use crate::config::{Auth, Config};
use crate::daemon::{self, Order, Orders, Server};
use crate::http::{Tokens, router};
use crate::model::{SourceId, SourceType};
use crate::net::Failure;
use crate::store::source;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: setup::Args,
    /// The address to listen on, in place of the config's
    #[arg(long, env = "FLAPWATCH_LISTEN", value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let mut orders = Orders::new(args.setup.config_path())?;
    let setup::Setup { config, readers, http, scratch } = args.load()?;
    let (listener, tokens) = (daemon::listen(config.listen)?, Tokens::from_env()?);
    let mut server = Server::new(config, readers, &http).await?;
    loop {
        server.start(&listener, router(server.pipeline.clone(), tokens.clone()))?;
        note_config(&server, None).await;
        let next = loop {
            if orders.next().await == Order::Stop {
                server.stop().await;
                return Ok(());
            }
            match args.reload(&server.pipeline.config, scratch.is_some()).await {
                Ok(next) => break next,
                Err(error) => note_config(&server, Some(error)).await,
            }
        };
        tracing::info!("reloading the config");
        std::mem::replace(&mut server, next).stop().await;
    }
}

impl Args {
    fn load(&self) -> anyhow::Result<setup::Setup> {
        let mut setup = self.setup.load()?;
        let listen = self.listen.unwrap_or(setup.config.listen);
        ensure!(
            listen.ip().is_loopback() || Tokens::from_env()?.are_set() || setup.config.auth == Auth::None,
            "{listen} is open to the network: set FLAPWATCH_API_TOKEN, or `auth = \"none\"` if a proxy checks callers"
        );
        setup.config.listen = listen;
        Ok(setup)
    }

    async fn reload(&self, old: &Config, has_a_temporary_database: bool) -> anyhow::Result<Server> {
        let setup::Setup { mut config, readers, http, .. } = self.load()?;
        if has_a_temporary_database {
            config.database = old.database.clone();
        }
        let is_same = config.listen == old.listen && config.database.url() == old.database.url();
        ensure!(is_same, "a change of `listen` or `database` needs a restart");
        Server::new(config, readers, &http).await
    }
}

/// A refused config is a failing source, so that it shows wherever those do.
async fn note_config(server: &Server, refusal: Option<anyhow::Error>) {
    let refusal = refusal.map(|error| Failure::lasting(format!("it was refused, and the last one stays: {error:#}")));
    refusal.iter().for_each(|failure| tracing::error!(error = %failure, "cannot reload the config"));
    let noted = async {
        let (mut db, id) = (server.pipeline.store.write().await?, SourceId::new(SourceType::Config, "file"));
        match &refusal {
            Some(failure) => source::failed(&mut db, &id, failure, clock::now()).await?,
            None => source::forget(&mut db, &id).await?,
        }
        db.commit().await
    };
    noted.await.unwrap_or_else(|error| server.pipeline.store.note_failure(&error));
}
