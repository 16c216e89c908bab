use serde_json::json;

use crate::support::{Cloud, PROJECT, Reply, Server, World, each, member, resource};

const KIM: &str = "user:kim@example.com";

fn calm() -> World {
    let world = World::new();
    world.state("app", &[member("view", "roles/viewer", KIM)]);
    world.cloud.set(PROJECT, &[("roles/viewer", KIM)]);
    world
}

#[test]
fn a_refusal_or_a_faulty_answer_is_an_error_and_no_change() {
    let world = calm();
    world.scan();
    let hidden = json!({"bindings": [{"role": "roles/viewer_withcond_1a", "members": [KIM]}]});
    for (reply, cause) in [
        (Cloud::error(403, "The caller does not have permission"), "does not have permission"),
        (Cloud::error(503, "unavailable"), "503"),
        (Reply::new(404, "<html>a proxy</html>"), "404"),
        (Reply::new(200, "{}"), "not a policy"),
        (Reply::new(200, hidden), "without its conditions"),
    ] {
        world.cloud.intercept(move |_| Some(reply.clone()));
        let run = world.run(&["scan", "--format", "json"]);
        assert_eq!((run.code, &run.json()["findings"]), (1, &json!([])));
        assert!(each(&run.json()["errors"], "message")[0].contains(cause), "{run:?}");
    }
    world.cloud.mend();
    assert_eq!(world.run(&["scan"]).code, 0);
}

#[test]
fn passing_faults_are_retried() {
    let world = calm();
    let mut faults = vec![Cloud::error(500, "internal"), Cloud::error(403, "Quota exceeded for quota metric 'Reads'")];
    world.cloud.intercept(move |request| request.path.ends_with("Policy").then(|| faults.pop()).flatten());
    assert_eq!((world.run(&["scan"]).code, world.cloud.policy_reads().len()), (0, 3));
}

#[test]
fn a_404_is_a_scope_that_has_gone() {
    let world = calm();
    world.scan();
    world.cloud.fail(404, "not found");
    assert_eq!(each(&world.scan()["findings"], "cause"), ["scope_gone"]);
    world.cloud.mend();
    assert_eq!(world.kinds(), [""; 0]);
}

#[test]
fn a_listed_project_is_watched_with_no_state() {
    let mut world = World::new();
    world.gcp = "projects = ['481516234200']".into();
    world.cloud.set(PROJECT, &[("roles/viewer", KIM)]);
    assert_eq!(each(&world.scan()["findings"], "scope"), [PROJECT]);
    world.cloud.set(PROJECT, &[("roles/viewer", KIM), ("roles/viewer", "allUsers")]);
    assert_eq!(each(&world.scan()["findings"], "severity"), ["high", "low"]);
}

/// Default credentials, from a file whose token URL is on loopback.
pub fn use_credentials_file(world: &mut World) -> Server {
    let count = std::sync::atomic::AtomicUsize::new(1);
    let tokens = Server::start(move |_| {
        let token = format!("token-{}", count.fetch_add(1, std::sync::atomic::Ordering::Relaxed));
        let issued = "urn:ietf:params:oauth:token-type:access_token";
        Reply::new(
            200,
            json!({"access_token": token, "issued_token_type": issued, "token_type": "Bearer", "expires_in": 3600}),
        )
    });
    world.write("subject", "subject-token");
    let credentials = json!({
        "type": "external_account", "audience": "pool", "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": tokens.url, "credential_source": {"file": world.path("subject")},
    });
    world.write("google.json", credentials.to_string());
    world.env[0] = ("GOOGLE_APPLICATION_CREDENTIALS", "google.json".into());
    tokens
}

#[test]
fn default_credentials_are_used_and_an_expired_token_is_renewed() {
    let mut world = calm();
    let _tokens = use_credentials_file(&mut world);
    world.cloud.intercept(|request| {
        (request.header("authorization") == "Bearer token-1").then(|| Cloud::error(401, "expired"))
    });
    let run = world.run(&["scan"]);
    assert_eq!(run.code, 0, "{run:?}");
    assert_eq!(world.cloud.policy_reads().last().unwrap().header("authorization"), "Bearer token-2");
}

#[test]
fn an_agent_that_loses_its_role_in_a_listed_project_is_revoked() {
    let mut world = World::new();
    world.gcp = "projects = ['myproject']".into();
    world.cloud.set(PROJECT, &[("roles/editor", "serviceAccount:1@cloudservices.gserviceaccount.com")]);
    world.scan();
    world.cloud.set(PROJECT, &[]);
    assert_eq!(each(&world.scan()["findings"], "cause"), ["agent"]);
}

#[test]
fn a_finding_keeps_its_id_when_its_projects_number_becomes_an_id() {
    let world = World::new();
    let numbered = json!({"project": "481516234200", "role": "roles/viewer", "member": KIM});
    world.state("app", &[resource("google_project_iam_member", "view", numbered)]);
    world.cloud.intercept(|request| (request.method == "GET").then(|| Cloud::error(403, "no")));
    let before = world.scan();
    world.cloud.mend();
    let after = world.scan();
    assert_eq!(each(&after["findings"], "scope"), [PROJECT]);
    assert_eq!(each(&after["findings"], "id"), each(&before["findings"], "id"));
}
