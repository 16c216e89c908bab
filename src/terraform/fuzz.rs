//! Seeded mutations of the recordings. No input may make a parser panic.
//!
//! `FUZZ_SECONDS=300 cargo test --lib fuzz` goes on for longer.

use std::time::{Duration, Instant};

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::{Sieve, Syntax, parse_code, parse_state};
use crate::check::claims_after;
use crate::cloud::{CLOUDS, azure, google};
use crate::detect::find_flaws;
use crate::model::{Address, Grant};

const PIECES: [&str; 20] = [
    "\"",
    "\\",
    "/",
    "[",
    "]",
    ".",
    ":",
    "@",
    "é",
    "İ",
    "\\u0000",
    "null",
    "[]",
    "{}",
    "-1",
    "1e999",
    "deleted:",
    "projects/",
    "module.",
    "",
];

fn fuzz(seeds: &[Vec<u8>], parse: impl Fn(&[u8])) {
    let longer = Duration::from_secs(std::env::var("FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap()));
    let (mut rng, start, mut rounds) = (TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32]), Instant::now(), 0);
    let mut below = |limit: usize| rng.next_u32() as usize % limit.max(1);
    while rounds < 1500 || start.elapsed() < longer {
        let mut bytes = seeds[below(seeds.len())].clone();
        for _ in 0..=below(3) {
            let (from, other) = (below(bytes.len()), &seeds[below(seeds.len())]);
            // Often up to a quote, so that the JSON stays whole and the values are what is odd.
            let quote = bytes[from..].iter().position(|b| *b == b'"').unwrap_or(0);
            let to = (from + [0, quote, below(12)][below(3)]).min(bytes.len());
            let spliced = other.iter().skip(below(other.len())).take(below(20)).copied().collect();
            bytes.splice(
                from..to,
                if below(4) == 0 { spliced } else { PIECES[below(PIECES.len())].as_bytes().to_vec() },
            );
        }
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| parse(&bytes)));
        assert!(outcome.is_ok(), "round {rounds}: {}", String::from_utf8_lossy(&bytes));
        rounds += 1;
    }
    println!("{rounds} rounds");
}

fn recorded(name: &str) -> Vec<Vec<u8>> {
    let files = walkdir::WalkDir::new("tests/recordings")
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .filter(|file| file.file_name() == name);
    let without_indent = |text: String| text.lines().map(str::trim).collect::<Vec<_>>().join("\n").into_bytes();
    files.map(|file| without_indent(std::fs::read_to_string(file.path()).unwrap())).collect()
}

#[test]
fn states() {
    fuzz(&recorded("terraform.tfstate"), |bytes| {
        let mut sieve = Sieve::new(CLOUDS);
        bytes.chunks(1000).for_each(|chunk| sieve.push(chunk));
        let sifted = parse_state(&sieve.finish(), CLOUDS);
        if let Ok(snapshot) = parse_state(bytes, CLOUDS) {
            assert_eq!(sifted.as_ref(), Ok(&snapshot));
            find_flaws(&snapshot, None, Vec::new(), CLOUDS);
            snapshot.claims.keys().for_each(|scope| drop((crate::cloud::short(scope), crate::cloud::reader_of(scope))));
        }
    });
}

#[test]
fn plans() {
    fuzz(&recorded("plan.json"), |bytes| {
        drop(
            crate::code::read_plan(bytes, None, &Default::default())
                .map(|plan| claims_after(&crate::model::StateName::new("app"), &plan, None, CLOUDS)),
        )
    });
}

#[test]
fn sources() {
    let folder = tempfile::tempdir().unwrap();
    fuzz(&recorded("main.tf"), |bytes| {
        if parse_code(bytes, Syntax::Hcl).is_ok() {
            std::fs::write(folder.path().join("main.tf"), bytes).unwrap();
            crate::code::CodeCache::default().read(&crate::code::Root::at(folder.path()), Default::default()).unwrap();
        }
    });
}

#[test]
fn members_and_other_names() {
    let seeds = [
        "deleted:user:Kim@Example.com?uid=1",
        "principalSet://iam.googleapis.com/p/*",
        "module.a[\"x\"].t.n[0]",
        "/subscriptions/a/b",
    ];
    fuzz(&seeds.map(Into::into), |bytes| {
        let text = String::from_utf8_lossy(bytes);
        let (member, address) = (google::member(&text), Address::new(&text));
        assert_eq!(google::member(member.as_str()), member);
        let grant = Grant { member, ..azure::grant(&text, &text, Some(&text)) };
        drop((
            address.block(),
            address.unkeyed(),
            crate::cloud::short(&azure::scope(&text)),
            CLOUDS.parse_scope(&text),
        ));
        CLOUDS.0.iter().for_each(|cloud| drop((cloud.traits(&grant), cloud.short_member(&grant.member))));
    });
}
