//! Two teams' code that fights over one role: `base` owns it through a module, and `app` adds a member.

use serde_json::Value;

use super::world::Run;
use super::{World, binding, each, member};

pub const ROLE: &str = "roles/run.admin";
pub const KIM: &str = "user:kim@example.com";
pub const OPS: &str = "group:ops@example.com";

pub const INPUTS: &str = r#"  projects = ["myproject"]
  mode     = "authoritative"

  bindings = {
    "roles/run.admin" = [
      "group:ops@example.com", # on call
    ]
  }
"#;

pub const APP: &str = r#"# Kim deploys.
resource "google_project_iam_member" "kim" {
  project = "myproject"
  role    = "roles/run.admin"
  member  = "user:kim@example.com"
}
"#;

pub fn call(module: &str, inputs: &str) -> String {
    format!("module \"iam\" {{\n  source   = \"../modules/{module}\"\n{inputs}}}\n")
}

/// An empty `module` is the root.
pub fn instance(mut resource: Value, module: &str, key: &str) -> Value {
    if !module.is_empty() {
        resource["module"] = module.into();
    }
    resource["instances"][0]["index_key"] = key.into();
    resource
}

pub fn owner(module: &str) -> Value {
    instance(binding("project_iam_authoritative", ROLE, &[OPS]), module, "default--roles/run.admin")
}

impl World {
    pub fn with_modules(self) -> Self {
        for file in ["iam/main.tf", "iam/rows/main.tf", "project/main.tf"] {
            self.write(&format!("modules/{file}"), std::fs::read(Self::fixture("modules").join(file)).unwrap());
        }
        self
    }

    pub fn with_a_module_fight(self) -> Self {
        self.write("base/main.tf", call("iam", INPUTS));
        self.state("base", &[owner("module.iam")]);
        self.write("app/main.tf", APP);
        self.state("app", &[member("kim", ROLE, KIM)]);
        self.with_modules()
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn fight(&self) -> Value {
        let findings = self.scan()["findings"].take();
        let fight = findings.as_array().unwrap().iter().find(|finding| finding["fight"] == true);
        fight.unwrap_or_else(|| panic!("no fight among {:?}", each(&findings, "kind"))).clone()
    }

    pub fn fix(&self, more: &[&str]) -> Run {
        self.run(&[&["fix", self.fight()["id"].as_str().unwrap()], more].concat())
    }
}
