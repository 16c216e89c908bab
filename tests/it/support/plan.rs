use serde_json::{Value, json};

use super::World;

/// Each change is a resource as it will be, and what the plan does to it.
pub fn write_plan(world: &World, prior: &[Value], changes: &[(Value, &str)]) {
    write_plan_of(world, "app", prior, changes);
}

pub fn write_plan_of(world: &World, workspace: &str, prior: &[Value], changes: &[(Value, &str)]) {
    let values = |resource: &Value| resource["instances"][0]["attributes"].clone();
    let shown =
        |own: &Value| json!({"mode": "managed", "type": own["type"], "name": own["name"], "values": values(own)});
    let changes = changes.iter().map(|(own, action)| {
        let old = prior.iter().find(|old| old["name"] == own["name"]).unwrap_or(own);
        let (before, after) = ((*action != "create").then(|| values(old)), (*action != "delete").then(|| values(own)));
        let actions: Vec<_> = action.split(' ').collect();
        json!({"mode": "managed", "type": own["type"], "name": own["name"], "change": {"actions": actions, "before": before, "after": after}})
    });
    let prior = json!({"values": {"root_module": {"resources": prior.iter().map(shown).collect::<Vec<_>>()}}});
    let plan = json!({"planned_values": {}, "prior_state": prior, "resource_changes": changes.collect::<Vec<_>>()});
    world.write(&format!("{workspace}/plan.json"), plan.to_string());
}

pub fn edit_plan(world: &World, edit: impl FnOnce(&mut Value)) {
    let mut plan = serde_json::from_slice(&std::fs::read(world.path("app/plan.json")).unwrap()).unwrap();
    edit(&mut plan);
    world.write("app/plan.json", plan.to_string());
}
