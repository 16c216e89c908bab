//! Work that comes in many small pieces, each at two sizes.

use serde_json::{Value, json};

use crate::estate::{Estate, GRANTS, LIFTED, RUNTIME, block, member, role};
use crate::measure::{median, run};

/// Each plan swaps 25 of its state's 50 grants, all on one project.
pub fn many_plans() {
    for plans in [20, 200] {
        let (estate, mut args, mut live) = (Estate::new(0), vec!["check".to_owned()], Vec::new());
        for state in 0..plans {
            let grant =
                |n: usize| json!({"project": "p", "role": role(n % 50), "member": member("p", state * 100 + n)});
            let named =
                |n: usize| json!({"mode": "managed", "type": "google_project_iam_member", "name": format!("m{n}")});
            let with = |n: usize, key: &str, value: Value| {
                let mut resource = named(n);
                resource[key] = value;
                resource
            };
            let change = |n: usize| match n {
                ..25 => json!({"actions": ["delete"], "before": grant(n), "after": null}),
                25..50 => json!({"actions": ["no-op"], "before": grant(n), "after": grant(n)}),
                _ => json!({"actions": ["create"], "before": null, "after": grant(n)}),
            };
            let blocks = (0..50).map(|n| with(n, "instances", json!([{"attributes": grant(n)}])).to_string());
            estate.write_state(state, 1, &Vec::from_iter(blocks));
            live.extend((0..50).map(|n| json!({"role": grant(n)["role"], "members": [grant(n)["member"]]})));
            let prior = Vec::from_iter((0..50).map(|n| with(n, "values", grant(n))));
            let plan = json!({"planned_values": {}, "prior_state": {"values": {"root_module": {"resources": prior}}},
                "resource_changes": Vec::from_iter((0..75).map(|n| with(n, "change", change(n))))});
            std::fs::write(estate.path(&format!("{state}.json")), plan.to_string()).unwrap();
            args.push(format!("--plan=s{state}={state}.json"));
        }
        estate.answer("getIamPolicy", json!({"bindings": live}).to_string());
        let args = Vec::from_iter(args.iter().map(String::as_str));
        println!("check of {plans} plans on one project: {}", median(3, || estate.flapwatch(&args)));
    }
}

/// Entra groups of 20 members, each of whom Graph names.
pub fn many_names() {
    let id = |number: usize| format!("00000000-0000-0000-0000-{number:012}");
    let members = move |group: usize| (0..20).map(move |n| id(1_000_000 + group * 20 + n));
    let graph = async move |uri: axum::http::Uri, body: String| {
        let group = uri.path().strip_suffix("/members").and_then(|path| path.rsplit('-').next()?.parse().ok());
        let asked = serde_json::from_str::<Value>(&body).unwrap_or_default()["ids"].as_array().cloned();
        let ids = group.map_or(asked.unwrap_or_default(), |group| members(group).map(Value::from).collect());
        let user = |id: Value| json!({"id": id, "@odata.type": "#microsoft.graph.user", "userPrincipalName": id});
        json!({"value": Vec::from_iter(ids.into_iter().map(user))}).to_string()
    };
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let azure = format!("[azure]\nendpoint = 'http://{}'\nreads_per_minute = 10000000", listener.local_addr().unwrap());
    RUNTIME.spawn(async move { axum::serve(listener, axum::Router::new().fallback(graph)).await });
    for groups in [250, 2500] {
        let estate = Estate::new(0);
        let instance = |group, member| json!({"index_key": member, "attributes": {"group_object_id": id(group), "member_object_id": member}});
        let instances =
            Vec::from_iter((1..=groups).flat_map(|group| members(group).map(move |member| instance(group, member))));
        let block = format!(
            r#"{{"mode":"managed","type":"azuread_group_member","name":"m","instances":{}}}"#,
            json!(instances)
        );
        estate.write_state(0, 1, &[block]);
        estate.configure("", &azure);
        let mut scan = estate.first_scan();
        scan.envs(["AZURE_ACCESS_TOKEN", "AZURE_GRAPH_TOKEN"].map(|name| (name, "bench")));
        println!("first scan of {groups} Entra groups with names: {}", run(scan));
    }
}

/// As `adopt` writes them: one for each grant that no state declares.
pub fn many_ignores() {
    for projects in [5, 50] {
        let (estate, mut ignores) = (Estate::new(projects), String::new());
        estate.cloud.strays.store(GRANTS, std::sync::atomic::Ordering::Relaxed);
        for (project, n) in
            (0..projects).flat_map(|project| (GRANTS..2 * GRANTS).map(move |n| (format!("project-{project}"), n)))
        {
            ignores += &format!(
                "[[ignore]]\nmatch.kind = 'unmanaged'\nmatch.scope = '//cloudresourcemanager.googleapis.com/projects/{project}'\n\
                 match.role = '{}'\nmatch.member = '{}'\nmatch.condition = ''\n",
                role(n),
                member(&project, n)
            );
        }
        estate.configure(&ignores, LIFTED);
        println!("first scan with {} ignores: {}", projects * GRANTS, median(3, || estate.first_scan()));
    }
}

pub fn same_states() {
    for states in [100, 1000] {
        let estate = Estate::new(0);
        (0..states).for_each(|n| estate.write_state(n, 1, &[block(&format!("project-{n}"), 10)]));
        run(estate.flapwatch(&["scan", "--offline"]));
        let cost = median(5, || estate.flapwatch(&["scan", "--offline"]));
        println!("a pass over {states} unchanged states: {cost}, {:.2} s of processor time", cost.processor_seconds);
    }
}
