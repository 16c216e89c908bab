//! The pipeline as a long-running process: its workers, its couriers and its listener, from their start to a clean stop.

mod workers;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::alert::{Courier, Destination};
use crate::cloud::Readers;
use crate::config::Config;
use crate::net::Http;
use crate::pipeline::{Mode, Pipeline};
use crate::store::{self, Store, lease, read_queue};

/// For requests and letters in hand. Container runtimes wait ten seconds before they kill.
const GRACE: Duration = Duration::from_secs(8);

/// A daemon that has started.
pub struct Server {
    pub pipeline: Arc<Pipeline>,
    pub address: SocketAddr,
    signals: [Signal; 2],
    stop: CancellationToken,
    /// These can be dropped at any point: their transactions roll back.
    workers: JoinSet<()>,
    /// These finish what they have in hand.
    finishers: JoinSet<()>,
}

impl Server {
    /// `router` makes what answers on the config's address.
    pub async fn start(
        config: Config,
        readers: Option<Readers>,
        http: &Http,
        router: impl FnOnce(Arc<Pipeline>) -> Router,
    ) -> anyhow::Result<Self> {
        let (listen, alerts) = (config.listen, config.alerts());
        let signals = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
        let destinations = config.destinations().map(|(service, table)| {
            Destination::new(service, table, &alerts, http)
                .with_context(|| format!("destination {}", service.name_of(table)))
        });
        let destinations = destinations.collect::<anyhow::Result<Vec<_>>>()?;
        let listener = TcpListener::bind(listen).await;
        let listener =
            listener.with_context(|| format!("cannot listen on {listen} (--listen picks another address)"))?;
        let address = listener.local_addr()?;
        let routes = destinations.iter().map(|destination| destination.route.clone()).collect();
        let pipeline = Pipeline::new(config, readers, http, Mode::Daemon, routes).await?;
        let (workers, stop, mut finishers) = (workers::start(&pipeline), CancellationToken::new(), JoinSet::new());
        for destination in destinations {
            let courier =
                Courier::new(destination, pipeline.store.clone(), alerts.clone(), pipeline.wake_ups.letters.listen());
            finishers.spawn(courier.run(stop.clone()));
        }
        let serving = axum::serve(listener, router(pipeline.clone()));
        let serving = serving.with_graceful_shutdown(stop.clone().cancelled_owned());
        finishers.spawn(async move { drop(serving.await) });
        tracing::info!(url = %format!("http://{address}"), "listening");
        Ok(Self { pipeline, address, signals, stop, workers, finishers })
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
            if let Err(error) = give_up_leases(&self.pipeline.store).await {
                tracing::warn!(%error, "the leases will run out by themselves");
            }
            self.pipeline.store.close().await;
        };
        if tokio::time::timeout(GRACE, finish).await.is_err() {
            tracing::warn!("stopped with work in hand; an alert may be repeated");
        }
    }
}

/// At a clean stop, so that no other replica waits for them to run out.
async fn give_up_leases(store: &Store) -> store::Result<()> {
    let mut db = store.write().await?;
    lease::give_up_all(&mut db, &store.holder).await?;
    read_queue::release(&mut db, &store.holder).await?;
    db.commit().await
}
