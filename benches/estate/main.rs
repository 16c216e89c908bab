//! `cargo bench [-- NAME...]`: the release build, on a generated estate, against a cloud on loopback.

mod account;
mod effective;
mod estate;
mod growth;
mod lint;
mod measure;
mod scans;
mod serving;
mod uneven;
mod versions;

fn main() {
    let all: [(&str, fn()); 25] = [
        ("account", account::large),
        ("account-terraform", account::beside_terraform),
        ("terraform", scans::beside_terraform),
        ("lint-terraform", lint::beside_terraform),
        ("lint-roots", lint::many_roots),
        ("big-state", scans::big_state),
        ("history", scans::history),
        ("busy-state", uneven::busy_state),
        ("hot-scope", uneven::hot_scope),
        ("wide-apply", uneven::wide_apply),
        ("wide-findings", uneven::wide_findings),
        ("long-condition", uneven::long_condition),
        ("big-apply", account::after_a_big_apply),
        ("many-plans", growth::many_plans),
        ("many-names", growth::many_names),
        ("many-ignores", growth::many_ignores),
        ("same-states", growth::same_states),
        ("grants", serving::grants),
        ("effective", effective::groups),
        ("versions", versions::backfill),
        ("outbox", serving::outbox),
        ("idle", serving::idle),
        ("scale", scale),
        ("replicas", serving::replicas),
        ("api", serving::api),
    ];
    let chosen: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for (_, run) in all.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|own| own == name)) {
        run();
    }
}

fn scale() {
    let estate = scans::scale();
    serving::searches(&estate);
    serving::urgency(&estate);
}
