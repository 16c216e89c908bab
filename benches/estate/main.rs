//! `cargo bench [-- NAME...]`: the release build, on a generated estate, against a cloud on loopback.

mod estate;
mod measure;
mod scans;
mod serving;

fn main() {
    let all: [(&str, fn()); 7] = [
        ("terraform", scans::beside_terraform),
        ("big-state", scans::big_state),
        ("history", scans::history),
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
    serving::urgency(&scans::scale());
}
