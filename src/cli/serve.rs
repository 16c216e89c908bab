use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::setup;
use crate::alert;
use crate::api::{self, Tokens};
use crate::cloud::Clouds;
use crate::config::{Auth, Config};
use crate::net::Http;
use crate::watch::Watcher;

/// For requests and letters in hand. Container runtimes wait ten seconds before they kill.
const GRACE: Duration = Duration::from_secs(8);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: setup::Args,
    /// The address to listen on, in place of the config's
    #[arg(long, env = "FLAPWATCH_LISTEN", value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let setup::Setup { mut config, clouds, http, scratch: _scratch } = args.setup.load()?;
    config.listen = args.listen.unwrap_or(config.listen);
    Server::start(config, clouds, http).await?.run_until_stopped(async {}).await;
    Ok(())
}

/// A daemon that has started.
pub struct Server {
    pub watcher: Arc<Watcher>,
    pub address: SocketAddr,
    signals: [Signal; 2],
    stop: CancellationToken,
    /// These can be dropped at any point: their transactions roll back.
    workers: JoinSet<()>,
    /// These finish what they have in hand.
    finishers: JoinSet<()>,
}

impl Server {
    pub async fn start(config: Config, clouds: Option<Clouds>, http: Http) -> anyhow::Result<Self> {
        let (tokens, listen) = (Tokens::from_env()?, config.listen);
        if !listen.ip().is_loopback() && !tokens.are_set() && config.auth != Auth::None {
            bail!(
                "{listen} is open to the network: set FLAPWATCH_API_TOKEN, or `auth = \"none\"` if a proxy checks \
                 callers"
            );
        }
        let signals = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
        let destinations = alert::destinations(&config)?;
        let listener = TcpListener::bind(listen).await;
        let listener =
            listener.with_context(|| format!("cannot listen on {listen} (--listen picks another address)"))?;
        let address = listener.local_addr()?;
        let routes = destinations.iter().map(|destination| destination.route.clone()).collect();
        let watcher = Watcher::new(config, clouds, &http, Some(routes)).await?;
        let (workers, stop, mut finishers) = (watcher.start(), CancellationToken::new(), JoinSet::new());
        for destination in destinations {
            finishers.spawn(alert::deliver(destination, watcher.clone(), http.clone(), stop.clone()));
        }
        let serving = axum::serve(listener, api::router(watcher.clone(), tokens));
        let serving = serving.with_graceful_shutdown(stop.clone().cancelled_owned());
        finishers.spawn(async move { drop(serving.await) });
        tracing::info!(url = %format!("http://{address}"), "listening");
        Ok(Self { watcher, address, signals, stop, workers, finishers })
    }

    pub async fn run_until_stopped(mut self, meanwhile: impl Future<Output = ()>) {
        let [terminate, interrupt] = &mut self.signals;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            () = async { meanwhile.await; std::future::pending().await } => {}
        }
        tracing::info!("stopping");
        self.stop.cancel();
        let finish = async {
            self.workers.shutdown().await;
            while self.finishers.join_next().await.is_some() {}
            if let Err(error) = self.watcher.store.give_up_leases().await {
                tracing::warn!(%error, "the leases will run out by themselves");
            }
            self.watcher.store.close().await;
        };
        if tokio::time::timeout(GRACE, finish).await.is_err() {
            tracing::warn!("stopped with work in hand; an alert may be repeated");
        }
    }
}
