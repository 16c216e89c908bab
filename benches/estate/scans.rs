use std::path::PathBuf;
use std::sync::atomic::Ordering;

use crate::estate::{Estate, GRANTS, block, member, role};
use crate::measure::{median, run};

/// TERRAFORM_PREFIX is a conda environment with `terraform` and `terraform-provider-google`.
pub fn beside_terraform() {
    let estate = Estate::new(6);
    estate.configure("", "");
    let ours = median(9, || estate.first_scan());
    println!("600 grants in 6 projects, first scan: {ours}, {} policy reads", estate.take_reads() / 9);
    let Some(prefix) = std::env::var_os("TERRAFORM_PREFIX").map(PathBuf::from) else {
        return println!("  terraform: skipped; set TERRAFORM_PREFIX");
    };
    let blocks = (0..6).map(|n| format!("project-{n}")).map(|project| {
        let grants: String = (0..GRANTS).map(|n| format!("\"{n}\" = [\"{}\", \"{}\"]\n", role(n), member(&project, n))).collect();
        format!("resource \"google_project_iam_member\" \"{project}\" {{\nfor_each = {{\n{grants}}}\nproject = \"{project}\"\nrole = each.value[0]\nmember = each.value[1]\n}}\n")
    });
    std::fs::write(estate.path("main.tf"), blocks.collect::<String>()).unwrap();
    let terraform = |args: &[&str]| {
        let mut command = estate.command(prefix.join("bin/terraform"), args);
        command
            .env("CHECKPOINT_DISABLE", "1")
            .env("GOOGLE_RESOURCE_MANAGER_CUSTOM_ENDPOINT", format!("{}/v1/", estate.url));
        command
    };
    run(terraform(&["init", &format!("-plugin-dir={}", prefix.join("plugins").display())]));
    let theirs = median(3, || terraform(&["plan", "-refresh-only", "-state=s0.tfstate"]));
    println!(
        "  terraform plan -refresh-only: {:.2} s, {} policy reads; {:.0} times as long",
        theirs.seconds,
        estate.take_reads() / 3,
        theirs.seconds / ours.seconds
    );
}

pub fn scale() -> Estate {
    let tenth = Estate::new(1000);
    let (small, estate) = (median(5, || tenth.first_scan()), Estate::new(10_000));
    // Otherwise the scan waits for the disk to take the states that were just generated.
    run(estate.command("sync", &[]));
    let size = || std::fs::metadata(estate.path("flapwatch.db")).unwrap().len() as f64;
    let (first, before) = (run(estate.flapwatch(&["scan"])), size());
    println!(
        "1,000,000 grants, first scan: {first}, {} policy reads, database {:.0} MB",
        estate.take_reads(),
        before / 1e6
    );
    println!(
        "  a tenth of that: {small}; ten times the grants take {:.1} times as long",
        first.seconds / small.seconds
    );
    println!(
        "  again, nothing changed: {}; the database grew by {:.2}%",
        run(estate.flapwatch(&["scan"])),
        (size() / before - 1.0) * 100.0
    );
    estate
}

/// Each round flips one grant in each of 50 projects.
pub fn history() {
    let (estate, mut rounds) = (Estate::new(50), 0);
    let mut flip = || {
        rounds += 1;
        estate.cloud.strays.store(rounds % 2, Ordering::Relaxed);
        estate.flapwatch(&["scan"])
    };
    let [short, long] = [10, 85].map(|more| {
        for _ in 0..more {
            run(flip());
        }
        (median(5, &mut flip).seconds, median(5, || estate.flapwatch(&["scan"])).seconds)
    });
    println!(
        "100 changes a scope against 10: a scan that finds a change takes {:.1} times as long, a rescan {:.1}",
        long.0 / short.0,
        long.1 / short.1
    );
}

pub fn big_state() {
    [20, 200].into_iter().for_each(state_of);
}

fn state_of(megabytes: usize) {
    let estate = Estate::new(0);
    let fields: Vec<_> = (0..40)
        .map(|n| format!(r#""setting_{n}":{{"name":"value-{n}-0123456789abcdef","enabled":true,"ports":[80,443]}}"#))
        .collect();
    let other = |n| {
        format!(
            r#"{{"mode":"managed","type":"google_compute_instance","name":"vm{n}","instances":[{{"attributes":{{"id":"vm{n}","name":"vm{n}",{}}}}}]}}"#,
            fields.join(",")
        )
    };
    let blocks: Vec<_> =
        (0..megabytes * 1_000_000 / other(0).len()).map(other).chain([block("project-0", GRANTS)]).collect();
    estate.write_state(0, 1, &blocks);
    let ours = median(3, || estate.flapwatch(&["scan", "--state", "s0.tfstate", "--offline"]));
    println!("a {megabytes} MB state: {ours}");
    if estate.command("jq", &["--version"]).status().is_err() {
        return println!("  jq: skipped; it is not installed");
    }
    let theirs = run(estate.command("jq", &["empty", "s0.tfstate"]));
    println!("  jq empty: {theirs}; {:.1} times as long", theirs.seconds / ours.seconds);
}
