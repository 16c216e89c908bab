use std::process::Command;
use std::time::{Duration, Instant};

pub struct Cost {
    pub seconds: f64,
    /// The peak, of that process alone.
    pub megabytes: u64,
    pub processor_seconds: f64,
}

/// Of the children that have ended. Linux counts it in hundredths.
fn processor_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    stat.rsplit(')')
        .next()
        .unwrap()
        .split_whitespace()
        .skip(13)
        .take(2)
        .map(|ticks| ticks.parse::<f64>().unwrap() / 100.0)
        .sum()
}

/// A field of `/proc/PID/status`.
pub fn megabytes(pid: u32, field: &str) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kilobytes: u64 =
        status.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().nth(1)?.parse().ok()?;
    Some(kilobytes / 1024)
}

pub fn run(mut command: Command) -> Cost {
    let before = processor_seconds();
    let (start, mut child, mut peak) = (Instant::now(), command.spawn().unwrap(), 0);
    while child.try_wait().unwrap().is_none() {
        peak = megabytes(child.id(), "VmHWM").unwrap_or(peak);
        std::thread::sleep((start.elapsed() / 100).clamp(Duration::from_micros(500), Duration::from_millis(20)));
    }
    assert!(matches!(child.wait().unwrap().code(), Some(0 | 2)), "{command:?} failed");
    Cost { seconds: start.elapsed().as_secs_f64(), megabytes: peak, processor_seconds: processor_seconds() - before }
}

pub fn median(times: usize, mut command: impl FnMut() -> Command) -> Cost {
    let mut costs: Vec<_> = (0..times).map(|_| run(command())).collect();
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    costs.remove(times / 2)
}

/// The seconds until something is so.
pub fn until(mut is_so: impl FnMut() -> bool) -> f64 {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_mins(5), "it never came");
        std::thread::sleep(Duration::from_millis(10));
    }
    start.elapsed().as_secs_f64()
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.3} s, {} MB", self.seconds, self.megabytes)
    }
}
