use crate::support::{World, each, member};

#[test]
fn text_reads_like_a_diagnostic() {
    let world = World::new();
    world.cloud.open_log();
    let mut out = String::new();
    for step in [1, 3, 4, 5, 6] {
        world.show("binding-vs-member", step);
        out = world.run(&["scan"]).out;
    }
    insta::assert_snapshot!(out);
}

#[test]
fn exit_codes_follow_fail_on() {
    let world = World::new();
    world.state("app", &[member("view", "roles/viewer", "user:kim@example.com")]);
    for (args, code) in [
        (&["scan"][..], 2),
        (&["scan", "--fail-on", "high"], 0),
        (&["scan", "--fail-on", "never"], 0),
        (&["scan", "--fail-on", "always"], 1),
        (&["scan", "--no-such-flag"], 1),
        (&["--help"], 0),
    ] {
        assert_eq!(world.run(args).code, code, "{args:?}");
    }
}

#[test]
fn state_and_offline_need_no_config_cloud_or_database() {
    let world = World::new();
    world.show("binding-vs-member", 3);
    let report = world.run(&["scan", "--state", "app/terraform.tfstate", "--offline", "--format", "json"]).json();
    assert_eq!(each(&report["findings"], "kind"), ["conflict"]);
    assert!(report["findings"][0]["grants"][0]["present"].is_null());
    assert!(each(&report["not_checked"], "what").contains(&"live policies".into()));
    assert!(world.cloud.server.requests().is_empty() && !world.path("flapwatch.db").exists());
}

#[test]
fn a_config_error_names_the_line_and_the_cause_and_no_secret() {
    for (config, said) in [
        ("\n\nlisen = 'x'", "line 3: unknown field `lisen`, expected one of `database`, `listen`"),
        ("[schedule]\nstates = '0 0 30 2 *'", "line 2: this schedule can never fire"),
        ("[detect]\nwindow = '30'", "line 2: expected a duration"),
        ("[[slack]]\nuri = 'https://example.com/hunter2'", "line 2: unknown field `uri`"),
        ("[[slack]]\nurl_env = 'https://example.com/hunter2'", "the name of an environment variable"),
        ("[[ignore]]\nmatch = {}", "would ignore everything"),
        ("[[ignore]]\nmatch = { kind = 'mising' }", "unknown variant `mising`"),
    ] {
        let mut world = World::new();
        world.config = config.into();
        let run = world.run(&["scan"]);
        assert!(run.code == 1 && run.err.contains(said) && !run.err.contains("hunter2"), "{config}: {run:?}");
    }
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let world = World::new();
    world.state("app", &[member("view", "roles/\u{1b}[2J\r\u{202e}", "user:kim@example.com")]);
    let out = World::finish({
        let mut command = world.command(&["scan"]);
        command.env("CLICOLOR_FORCE", "1");
        command
    })
    .out;
    assert!(out.contains("roles/\\u{1b}[2J\\r\\u{202e}") && !out.contains("\u{1b}[2J"), "{out}");
}
