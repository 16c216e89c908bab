//! Every name that flapwatch prints is taken by an ignore, by `/drift` and by a search alike.

use serde_json::json;

use crate::support::aws::ACCOUNT;
use crate::support::{Daemon, PROJECT, World, each, member, resource};

/// `world` has one `missing` finding and no other, and each key and name must find it.
fn finds(mut world: World, names: &[(&str, &str)]) {
    world.scan();
    let daemon = Daemon::start(&world);
    for (key, name) in names {
        let query = serde_urlencoded::to_string([(key, name)]).unwrap();
        assert_eq!(each(&daemon.get(&format!("/drift?{query}"))["findings"], "kind"), ["missing"], "{query}");
        assert_eq!(each(&daemon.get(&format!("/changes?{query}"))["changes"], "action"), ["removed"], "{query}");
    }
    daemon.stop();
    for (key, name) in names {
        world.config = format!("[[ignore]]\nmatch.{key} = '{name}'\n");
        assert_eq!(world.kinds(), [""; 0], "{key} = {name}");
    }
}

#[test]
fn on_google() {
    let (world, grant) = (World::new(), ("roles/owner", "domain:example.com"));
    world.state("app", &[member("all", grant.0, grant.1)]);
    world.cloud.set(PROJECT, &[grant]);
    world.scan();
    world.cloud.set(PROJECT, &[]);
    let places = [
        ("scope", "projects/myproject"),
        ("under", "myproject"),
        ("project", "MyProject"),
        ("project", "projects/myproject"),
    ];
    finds(world, &[&[("role", "owner"), ("member", "example.com"), ("condition", "")], &places[..]].concat());
}

#[test]
fn on_aws() {
    let (world, arn) = (World::new().on_aws(), format!("arn:aws:iam::{ACCOUNT}:user/sam"));
    world.state(
        "app",
        &[resource("aws_iam_user_group_membership", "sam", json!({"user": "sam", "groups": ["admins"]}))],
    );
    let in_groups = |groups: &[&str]| {
        let sam = json!({"kind": "User", "arn": arn, "groups": groups});
        world.cloud.load(json!({"aws": {"entities": {format!("{ACCOUNT} user/sam"): sam}}}));
    };
    in_groups(&["admins"]);
    world.scan();
    in_groups(&[]);
    finds(world, &[("member", &arn), ("member", "user/sam"), ("member", "sam"), ("role", "admins")]);
}

#[test]
fn a_projects_id_is_not_another_projects_topic() {
    let world = World::new();
    let topic = json!({"project": "other", "topic": "myproject", "role": "roles/viewer", "member": "allUsers"});
    world.state(
        "app",
        &[member("all", "roles/viewer", "allUsers"), resource("google_pubsub_topic_iam_member", "all", topic)],
    );
    for scope in [PROJECT, "//pubsub.googleapis.com/projects/other/topics/myproject"] {
        world.cloud.set(scope, &[("roles/viewer", "allUsers")]);
    }
    world.scan();
    assert_eq!(
        each(&world.run(&["grants", "--under", "myproject", "--format", "json"]).json()["grants"], "scope"),
        [PROJECT]
    );
}
