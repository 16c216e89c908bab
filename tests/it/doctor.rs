use serde_json::json;

use crate::alerts::world_with;
use crate::support::{Cloud, Reply, Server, World, member};

#[test]
fn it_names_what_is_missing_with_the_command_that_grants_it() {
    let mut world = World::new();
    world.states = Some("[[state]]\nurl = 'app/terraform.tfstate'\n[[state]]\nurl = 'gs://tfstate/app.tfstate'".into());
    world.gcp = "folders = ['folders/7']".into();
    world.config = "[[slack]]\nurl_env = 'UNSET'".into();
    world.state("app", &[member("view", "roles/viewer", "user:kim@example.com")]);
    world.cloud.intercept(|request| {
        let disabled = r#"{"error": {"message": "disabled", "details": [{"reason": "SERVICE_DISABLED"}]}}"#;
        Some(if request.path.starts_with("/logging") { Reply::new(403, disabled) } else { Cloud::error(403, "denied") })
    });
    let run = world.run(&["doctor"]);
    assert_eq!(run.code, 1);
    assert!(!world.path("flapwatch.db").exists());
    insta::assert_snapshot!(run.out);
}

#[test]
fn it_sends_a_test_message_only_when_asked() {
    let (slack, hook) = (Server::receiver(), Server::receiver());
    let world = world_with(&slack, &hook);
    world.show("binding-vs-member", 1);
    for (args, messages) in [(&["doctor"][..], 0), (&["doctor", "--send-test"], 1)] {
        assert_eq!((world.run(args).code, slack.requests().len(), hook.requests().len()), (0, messages, messages));
    }
}

#[test]
fn it_warns_when_pim_activations_cannot_be_told_from_drift() {
    let world = World::new();
    world.show("azure-calm", 2);
    let warns = || {
        let run = world.run(&["doctor"]);
        assert!(run.code == 0 && run.out.contains("PIM /subscriptions/"), "{run:?}");
        run.out.contains("will show as drift")
    };
    assert!(warns());
    world.cloud.intercept(|request| request.path.ends_with("Instances").then(|| Reply::new(200, r#"{"value": []}"#)));
    assert!(!warns());
}

#[test]
fn a_403_that_no_role_would_mend_is_not_answered_with_one() {
    let mut world = World::new();
    world.gcp = "projects = ['myproject']".into();
    for (reason, advice) in [
        ("ACCESS_TOKEN_SCOPE_INSUFFICIENT", "--scopes=cloud-platform"),
        ("SECURITY_POLICY_VIOLATED", "ingress rule"),
        ("USER_PROJECT_DENIED", "serviceUsageConsumer"),
    ] {
        let error = json!({"error": {"message": "denied", "details": [{"reason": reason}]}});
        world.cloud.intercept(move |_| Some(Reply::new(403, &error)));
        let run = world.run(&["doctor"]);
        assert!(run.out.contains(advice) && !run.out.contains("securityReviewer"), "{run:?}");
    }
}
