//! One AWS account, in which each role has ten attachments.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::estate::{Estate, RUNTIME};
use crate::measure::{median, run};

const ACCOUNT: &str = "111122223333";
const TRUST: &str =
    r#"{"Statement":[{"Action":"sts:AssumeRole","Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"}}]}"#;
const PAGE: usize = 1000;

fn policies(role: usize) -> impl Iterator<Item = String> {
    (0..10).map(move |n| format!("arn:aws:iam::aws:policy/ServiceAccess{}", (role + n * 37) % 400))
}

fn later_policies(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|n| format!("arn:aws:iam::aws:policy/Later{n}"))
}

fn attached(role: usize, step: usize) -> String {
    policies(role)
        .chain(later_policies(if role == 0 && step > 0 { step + 1 } else { 2 * step.min(1) }))
        .map(|arn| format!("<member><PolicyName>p</PolicyName><PolicyArn>{arn}</PolicyArn></member>"))
        .collect()
}

fn answer(form: &[(String, String)], roles: usize, step: usize) -> String {
    let field = |name: &str| form.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value);
    let result = match field("Action") {
        "GetCallerIdentity" => format!("<Account>{ACCOUNT}</Account><Arn>arn:aws:iam::{ACCOUNT}:user/bench</Arn>"),
        "ListAttachedRolePolicies" => {
            format!("<AttachedPolicies>{}</AttachedPolicies>", attached(field("RoleName")[1..].parse().unwrap(), step))
        }
        "GetAccountAuthorizationDetails" => {
            let start = field("Marker").parse().unwrap_or(0);
            let role = |n| {
                format!(
                    "<member><RoleName>r{n}</RoleName><Arn>arn:aws:iam::{ACCOUNT}:role/r{n}</Arn>\
                     <AssumeRolePolicyDocument>{TRUST}</AssumeRolePolicyDocument>\
                     <AttachedManagedPolicies>{}</AttachedManagedPolicies></member>",
                    attached(n, step)
                )
            };
            let (end, list) = (start + PAGE, (start..roles).take(PAGE).map(role).collect::<String>());
            format!(
                "<IsTruncated>{}</IsTruncated><Marker>{end}</Marker><RoleDetailList>{list}</RoleDetailList>",
                end < roles
            )
        }
        _ => return r#"{"Events":[]}"#.into(),
    };
    format!("<{0}Response><{0}Result>{result}</{0}Result></{0}Response>", field("Action"))
}

struct Account {
    estate: Estate,
    url: String,
    calls: Arc<AtomicUsize>,
    /// Each role has two more attachments from 1 on, and the first role one more for each step after that.
    step: Arc<AtomicUsize>,
}

impl Account {
    fn new(roles: usize) -> Self {
        let (calls, listener) =
            (Arc::<AtomicUsize>::default(), RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap());
        let account = Self {
            estate: Estate::new(0),
            url: format!("http://{}", listener.local_addr().unwrap()),
            calls: calls.clone(),
            step: Arc::default(),
        };
        let step = account.step.clone();
        let handle = move |body: String| async move {
            calls.fetch_add(1, Ordering::Relaxed);
            answer(
                &serde_urlencoded::from_str::<Vec<_>>(&body).unwrap_or_default(),
                roles,
                step.load(Ordering::Relaxed),
            )
        };
        RUNTIME.spawn(async { axum::serve(listener, axum::Router::new().fallback(handle)).await });
        account
    }

    fn with_keys(&self, mut command: Command) -> Command {
        command.envs([("AWS_ACCESS_KEY_ID", "bench"), ("AWS_SECRET_ACCESS_KEY", "bench"), ("AWS_REGION", "us-east-1")]);
        command
            .env("AWS_ENDPOINT_URL", &self.url)
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .env("CHECKPOINT_DISABLE", "1");
        command
    }

    fn take_calls(&self) -> usize {
        self.calls.swap(0, Ordering::Relaxed)
    }
}

fn block(r#type: &str, instances: impl Iterator<Item = (String, Value)>) -> String {
    let instances: Vec<_> =
        instances.map(|(key, attributes)| json!({"index_key": key, "attributes": attributes})).collect();
    let provider = r#"provider["registry.terraform.io/hashicorp/aws"]"#;
    format!(
        r#"{{"mode":"managed","type":"{type}","name":"all","provider":{},"instances":{}}}"#,
        json!(provider),
        json!(instances)
    )
}

fn attachments(roles: usize, later: usize) -> String {
    let each = (0..roles).flat_map(|n| policies(n).chain(later_policies(later)).map(move |arn| (format!("r{n}"), arn)));
    let instance = |(role, arn)| {
        (format!("{role} {arn}"), json!({"id": format!("{role}/{arn}"), "role": role, "policy_arn": arn}))
    };
    block("aws_iam_role_policy_attachment", each.map(instance))
}

pub fn large() {
    for roles in [500, 5000] {
        let account = Account::new(roles);
        let role = |n| {
            let (name, mirrored) = (format!("r{n}"), Vec::from_iter(policies(n)));
            let arn = format!("arn:aws:iam::{ACCOUNT}:role/{name}");
            (
                name.clone(),
                json!({"name": name, "arn": arn, "assume_role_policy": TRUST, "managed_policy_arns": mirrored}),
            )
        };
        account.estate.write_state(0, 1, &[block("aws_iam_role", (0..roles).map(role)), attachments(roles, 0)]);
        std::fs::write(account.estate.path("main.tf"), r#"resource "aws_iam_role" "all" {}"#).unwrap();
        // The container sets one heap, and 0 leaves it to the C library.
        for (source, words, heaps) in
            [("source = '.'", "with", "1"), ("source = '.'", "with a heap a thread and", "0"), ("", "without", "1")]
        {
            std::fs::write(account.estate.path("flapwatch.toml"), format!("[[state]]\nurl = 's0.tfstate'\n{source}"))
                .unwrap();
            let cost = median(3, || {
                let mut scan = account.with_keys(account.estate.first_scan());
                scan.env("MALLOC_ARENA_MAX", heaps);
                scan
            });
            println!(
                "{roles} roles and {} attachments, {words} a source: {cost}, {} calls",
                roles * 10,
                account.take_calls() / 3
            );
        }
    }
}

pub fn after_a_big_apply() {
    for roles in [500, 5000] {
        let account = Account::new(roles);
        let config = format!("[[state]]\nurl = 's0.tfstate'\naws_account = '{ACCOUNT}'");
        std::fs::write(account.estate.path("flapwatch.toml"), config).unwrap();
        let scan = || account.with_keys(account.estate.flapwatch(&["scan"]));
        for step in 0..2 {
            account.estate.write_state(0, step + 1, &[attachments(roles, 2 * step)]);
            account.step.store(step, Ordering::Relaxed);
            run(scan());
        }
        let cost = median(3, || {
            account.step.fetch_add(1, Ordering::Relaxed);
            scan()
        });
        println!("one edit by hand, after an apply that touched each of {roles} roles: {cost}");
    }
}

/// TERRAFORM_PREFIX is a conda environment with `terraform` and `terraform-provider-aws`.
pub fn beside_terraform() {
    let account = Account::new(30);
    account.estate.write_state(0, 1, &[attachments(30, 0)]);
    std::fs::write(
        account.estate.path("flapwatch.toml"),
        format!("[[state]]\nurl = 's0.tfstate'\naws_account = '{ACCOUNT}'"),
    )
    .unwrap();
    let ours = median(9, || account.with_keys(account.estate.first_scan()));
    println!("300 attachments, first scan: {ours}, {} calls", account.take_calls() / 9);
    let Some(prefix) = std::env::var_os("TERRAFORM_PREFIX").map(PathBuf::from) else {
        return println!("  terraform: skipped; set TERRAFORM_PREFIX");
    };
    let keys: Vec<_> = (0..30).flat_map(|n| policies(n).map(move |arn| format!("r{n} {arn}"))).collect();
    let code = format!(
        "resource \"aws_iam_role_policy_attachment\" \"all\" {{\nfor_each = toset({})\n\
         role = split(\" \", each.key)[0]\npolicy_arn = split(\" \", each.key)[1]\n}}\n",
        json!(keys)
    );
    std::fs::write(account.estate.path("main.tf"), code).unwrap();
    let terraform = |args: &[&str]| account.with_keys(account.estate.command(prefix.join("bin/terraform"), args));
    run(terraform(&["init", &format!("-plugin-dir={}", prefix.join("plugins").display())]));
    let theirs = median(3, || terraform(&["plan", "-refresh-only", "-state=s0.tfstate"]));
    let times = theirs.seconds / ours.seconds;
    println!(
        "  terraform plan -refresh-only: {:.2} s, {} calls; {times:.0} times as long",
        theirs.seconds,
        account.take_calls() / 3
    );
}
