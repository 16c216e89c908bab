//! The pipeline as a long-running process: its workers, its senders and its listener, from their start to a clean stop.

mod orders;
mod workers;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
pub use orders::{Order, Orders};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::alert::{Destination, Sender, tell_of_the_database};
use crate::cloud::Readers;
use crate::config::Config;
use crate::net::Http;
use crate::pipeline::{Mode, Pipeline};
use crate::store::{self, Store, lease, queue};

/// For requests and messages in hand. Container runtimes wait ten seconds before they kill.
const GRACE: Duration = Duration::from_secs(8);

pub fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address);
    let listener = listener.with_context(|| format!("cannot listen on {address} (--listen picks another address)"))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

/// A daemon for one config. All that can refuse the config is in `new`, so a reload stops the old one only after that.
pub struct Server {
    pub pipeline: Arc<Pipeline>,
    destinations: Vec<Arc<Destination>>,
    stop: CancellationToken,
    /// These can be dropped at any point: their transactions roll back.
    workers: JoinSet<()>,
    /// These finish what they have in hand.
    finishers: JoinSet<()>,
}

impl Server {
    pub async fn new(config: Config, readers: Option<Readers>, http: &Http) -> anyhow::Result<Self> {
        let alerts = config.alerts();
        let destinations = config.destinations().map(|(service, table)| {
            let destination = Destination::new(service, table, &alerts, http);
            destination.map(Arc::new).with_context(|| format!("destination {}", service.name_of(table)))
        });
        let destinations = destinations.collect::<anyhow::Result<Vec<_>>>()?;
        let routes = destinations.iter().map(|destination| destination.route.clone()).collect();
        let pipeline = Pipeline::new(config, readers, http, Mode::Daemon, routes).await?;
        Ok(Self {
            pipeline,
            destinations,
            stop: CancellationToken::new(),
            workers: JoinSet::new(),
            finishers: JoinSet::new(),
        })
    }

    /// The listener outlives it, so that no request is refused during a reload.
    pub fn start(&mut self, listener: &TcpListener, router: Router) -> anyhow::Result<()> {
        let (Pipeline { store, config, wake_ups, .. }, stop) = (&*self.pipeline, &self.stop);
        self.workers = workers::start(&self.pipeline);
        for destination in &self.destinations {
            let sender = Sender::new(destination.clone(), store.clone(), config.alerts(), wake_ups.messages.listen());
            self.finishers.spawn(sender.run(stop.clone()));
            self.workers.spawn(tell_of_the_database(destination.clone(), store.clone(), config.failing_after));
        }
        let serving = axum::serve(tokio::net::TcpListener::from_std(listener.try_clone()?)?, router);
        let serving = serving.with_graceful_shutdown(stop.clone().cancelled_owned());
        self.finishers.spawn(async move { drop(serving.await) });
        tracing::info!(url = %format!("http://{}", listener.local_addr()?), "listening");
        Ok(())
    }

    pub async fn stop(mut self) {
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
    queue::release(&mut db, &store.holder).await?;
    db.commit().await
}
