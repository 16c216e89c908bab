//! Every figure comes from the database at each scrape, so any replica gives the same.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use strum::VariantNames;

use crate::clock;
use crate::cloud::untried_read;
use crate::http::{App, Problem};
use crate::model::{Kind, Severity, SourceType};
use crate::query;
use crate::store::{finding, outbox, scope, source};

type Labelled = Family<Vec<(&'static str, String)>, Gauge>;

/// Prometheus metrics
#[utoipa::path(
    get,
    path = "/metrics",
    responses((status = 200, description = "OpenMetrics", body = String, content_type = "application/openmetrics-text"))
)]
pub async fn metrics(State(app): App) -> Result<impl IntoResponse, Problem> {
    let (mut db, mut registry) = (app.store.answer().await?, Registry::with_prefix("flapwatch"));
    let (findings, failures) = (Labelled::default(), Labelled::default());
    let zeros = Kind::VARIANTS
        .iter()
        .flat_map(|kind| Severity::VARIANTS.iter().map(|severity| (kind.to_string(), severity.to_string(), 0)));
    for (kind, severity, count) in zeros.collect::<Vec<_>>().into_iter().chain(finding::count_open(&mut db).await?) {
        findings.get_or_create(&vec![("kind", kind), ("severity", severity)]).set(count);
    }
    let mut failing = source::failing(&mut db).await?;
    failing.retain(|(id, health)| untried_read(id, health).is_none());
    for r#type in SourceType::VARIANTS {
        let count = failing.iter().filter(|(id, _)| id.r#type.to_string() == *r#type).count();
        failures.get_or_create(&vec![("type", r#type.to_string())]).set(count as i64);
    }
    registry.register("findings", "Open findings", findings);
    registry.register("source_failures", "Sources and destinations whose last try failed", failures);
    let unjudged = scope::count_dirty(&mut db).await?;
    let (freshness, mut pending) = (query::freshness(&mut db).await?, 0);
    for destination in app.destination_names() {
        pending += outbox::count(&mut db, &destination).await?;
    }
    let age = freshness.oldest_read.map_or(0, |at| clock::now().since(at).as_secs() as i64);
    for (name, help, value) in [
        (
            "last_scan_timestamp_seconds",
            "When the last pass over the states ended",
            freshness.last_scan.map_or(0, |at| at.utc().timestamp()),
        ),
        ("oldest_read_age_seconds", "The age of the oldest policy read, among scopes that are not failing", age),
        ("reads_queued", "Policy reads that wait for their turn", freshness.reads_queued),
        ("verdicts_queued", "Scopes whose last reads have not been judged yet", unjudged),
        ("outbox_pending", "Alerts not yet delivered", pending),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).map_err(|error| Problem::unavailable(&error))?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
