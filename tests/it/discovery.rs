use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::support::{Cloud, Reply, World, each};

/// An organization with a project, a folder of two pages, and a folder that is excluded.
fn organization(state_of_b: Arc<Mutex<&'static str>>) -> World {
    let mut world = World::new();
    world.config = "[schedule]\ndiscovery = '* * * * * *'".into();
    world.gcp = "organizations = [1]\nexclude = ['sandbox-*', 'folders/3']".into();
    let mut throttled = false;
    world.cloud.intercept(move |request| {
        let project = |id: &str, state: &str| json!({"projectId": id, "state": state});
        let list = request.path.strip_prefix("/cloudresourcemanager/v3/").filter(|_| request.method == "GET")?;
        let page = match (list, request.param("parent"), request.param("pageToken"), *state_of_b.lock().unwrap()) {
            (.., "refused") => return Some(Cloud::error(403, "denied")),
            (_, "folders/2", _, "folder refused") => return Some(Cloud::error(403, "denied")),
            (.., "empty") => json!({}),
            (_, _, "2", _) if !std::mem::replace(&mut throttled, true) => {
                return Some(Cloud::error(429, "slow down").with("retry-after", 0));
            }
            ("projects", "organizations/1", ..) => {
                json!({"projects": [project("a", "ACTIVE"), project("sandbox-kim", "ACTIVE")]})
            }
            ("folders", "organizations/1", ..) => json!({"folders": [{"name": "folders/2"}, {"name": "folders/3"}]}),
            ("projects", "folders/2", "", _) => json!({"nextPageToken": "2"}),
            ("projects", "folders/2", _, state) => json!({"projects": [project("b", state)]}),
            ("projects", ..) => json!({"projects": [project("c", "ACTIVE")]}),
            _ => json!({}),
        };
        Some(Reply::new(200, page))
    });
    for id in ["a", "b", "c", "sandbox-kim"] {
        world.cloud.set(
            &format!("//cloudresourcemanager.googleapis.com/projects/{id}"),
            &[("roles/viewer", "user:kim@example.com")],
        );
    }
    world
}

#[test]
fn projects_are_found_and_only_a_good_listing_retires_one() {
    let state = Arc::new(Mutex::new(""));
    let world = organization(state.clone());
    for (next, projects, errors) in
        [("ACTIVE", "a b", 0), ("refused", "a b", 1), ("empty", "a b", 1), ("DELETE_REQUESTED", "a", 0)]
    {
        *state.lock().unwrap() = next;
        // The schedule's next second.
        std::thread::sleep(std::time::Duration::from_secs(1));
        let report = world.scan();
        let mut found: Vec<_> = each(&report["findings"], "scope")
            .iter()
            .map(|scope| scope.rsplit('/').next().unwrap().to_owned())
            .collect();
        found.sort();
        assert_eq!((found.join(" ").as_str(), each(&report["errors"], "source").len()), (projects, errors), "{next}");
    }
}

#[test]
fn a_refused_folder_is_named_with_the_way_around_it() {
    let mut world = organization(Arc::new(Mutex::new("folder refused")));
    let message = &each(&world.scan()["errors"], "message")[0];
    assert!(message.ends_with("denied; at folders/2, which `exclude` in [gcp] can leave out"), "{message}");
    world.gcp = world.gcp.replace("'folders/3'", "'folders/2', 'folders/3'");
    assert_eq!(world.scan()["errors"], json!([]));
}
