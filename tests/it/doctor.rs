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
