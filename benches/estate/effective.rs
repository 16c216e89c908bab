//! 5,000 groups three deep: 50 hold 450, which hold 4,500, which hold the people.

use std::sync::atomic::Ordering;

use axum::http::Uri;
use serde_json::json;

use crate::estate::Estate;
use crate::measure::{median, run};

const TOP: usize = 50;
const MIDDLE: usize = 450;
const LEAVES: usize = 4500;

/// A project in a hundred grants to a group at the top, and the others to one at the bottom.
pub fn binding(project: &str) -> String {
    let number: usize = project.trim_start_matches("project-").parse().unwrap();
    let group = if number.is_multiple_of(100) { number / 100 % TOP } else { TOP + MIDDLE + number % LEAVES };
    json!({"role": "roles/viewer", "members": [format!("group:g{group}@example.com")]}).to_string()
}

/// For the calls about groups and folders.
pub fn answer(uri: &Uri, people: usize) -> Option<String> {
    if uri.path().ends_with(":getAncestry") {
        return Some(json!({"ancestor": []}).to_string());
    } else if uri.path().ends_with("groups:lookup") {
        return Some(json!({"name": uri.query()?.split_once("=g")?.1.split('%').next()?}).to_string());
    }
    let group: usize = uri.path().strip_suffix("/memberships")?.rsplit('/').next()?.parse().ok()?;
    let (r#type, letter, members) = match group {
        ..TOP => ("GROUP", 'g', (TOP + group..TOP + MIDDLE).step_by(TOP)),
        _ if group < TOP + MIDDLE => ("GROUP", 'g', (MIDDLE + group..TOP + MIDDLE + LEAVES).step_by(MIDDLE)),
        _ => ("USER", 'u', (group - TOP - MIDDLE..people).step_by(LEAVES)),
    };
    let membership =
        |number| json!({"type": r#type, "preferredMemberKey": {"id": format!("{letter}{number}@example.com")}});
    Some(json!({"memberships": Vec::from_iter(members.map(membership))}).to_string())
}

/// On the million grants, or on as many projects as FLAPWATCH_BENCH_PROJECTS says.
pub fn groups() {
    let estate = Estate::new(std::env::var("FLAPWATCH_BENCH_PROJECTS").map_or(10_000, |count| count.parse().unwrap()));
    for people in [50_000, 500_000] {
        estate.cloud.people.store(people, Ordering::Relaxed);
        println!("{people} people in 5,000 groups; first scan: {}", run(estate.first_scan()));
        println!("  why: {}", median(5, || estate.flapwatch(&["why", "u4242@example.com"])));
        println!(
            "  grants --effective --format csv: {}",
            run(estate.flapwatch(&["grants", "--effective", "--format", "csv"]))
        );
    }
}
