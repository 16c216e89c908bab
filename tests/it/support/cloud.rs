//! A stand-in for the clouds, holding what a recording's `cloud.json` holds.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::{Reply, Request, Server, aws};

type Fault = Box<dyn FnMut(&Request) -> Option<Reply> + Send>;

#[derive(Default)]
struct Held {
    recorded: Value,
    /// Audit entries, dated when they were loaded. None while the log is refused.
    log: Option<Vec<Value>>,
    fault: Option<Fault>,
    delay: Duration,
}

pub struct Cloud {
    pub server: Server,
    held: Arc<Mutex<Held>>,
}

impl Cloud {
    pub fn start() -> Self {
        let held = Arc::new(Mutex::new(Held::default()));
        let shared = held.clone();
        let server = Server::start(move |request| {
            let held = &mut *shared.lock().unwrap();
            let mut reply =
                held.fault.as_mut().and_then(|fault| fault(request)).unwrap_or_else(|| answer(held, request));
            if is_read(request) {
                reply.delay += std::mem::take(&mut held.delay);
            }
            reply
        });
        Self { server, held }
    }

    pub fn load(&self, recorded: Value) {
        self.load_dated(recorded, dated_now);
    }

    /// Its new log entries are a second apart, from that time on.
    pub fn load_at(&self, recorded: Value, mut at: DateTime<Utc>) {
        self.load_dated(recorded, |entry| {
            at += Duration::from_secs(1);
            dated(entry, at)
        });
    }

    fn load_dated(&self, recorded: Value, mut date: impl FnMut(Value) -> Value) {
        let held = &mut *self.held.lock().unwrap();
        if let Some(log) = &mut held.log {
            for cloud in ["gcp", "azure", "aws"] {
                let known = log.iter().filter(|entry| cloud_of(entry) == cloud).count();
                log.extend(
                    recorded[cloud]["audit"].as_array().into_iter().flatten().skip(known).cloned().map(&mut date),
                );
            }
        }
        held.recorded = recorded;
    }

    pub fn open_log(&self) {
        self.held.lock().unwrap().log = Some(Vec::new());
    }

    pub fn log(&self, entry: Value) {
        self.held.lock().unwrap().log.get_or_insert_default().push(if entry["timestamp"].is_null() {
            dated_now(entry)
        } else {
            entry
        });
    }

    /// A write to the project's policy, so many minutes ago. `action` is ADD or REMOVE.
    pub fn log_write(&self, minutes_ago: i64, principal: &str, action: &str, grant: (&str, &str)) {
        self.log_write_at(Utc::now() - chrono::Duration::minutes(minutes_ago), principal, action, grant);
    }

    pub fn log_write_at(&self, at: DateTime<Utc>, principal: &str, action: &str, (role, member): (&str, &str)) {
        let agent =
            if principal.starts_with("tf-") { "Terraform/1.15.0 terraform-provider-google/7" } else { "Mozilla/5.0" };
        self.log(json!({"insertId": format!("{at} {role} {member}"), "timestamp": at, "logName": "projects/myproject/logs/activity",
            "protoPayload": {
                "serviceName": "cloudresourcemanager.googleapis.com", "methodName": "SetIamPolicy",
                "resourceName": "projects/myproject", "authenticationInfo": {"principalEmail": principal},
                "requestMetadata": {"callerSuppliedUserAgent": agent},
                "serviceData": {"policyDelta": {"bindingDeltas": [{"action": action, "role": role, "member": member}]}}}}));
    }

    pub fn set(&self, scope: &str, grants: &[(&str, &str)]) {
        let bindings: Vec<_> = grants.iter().map(|(role, member)| json!({"role": role, "members": [member]})).collect();
        self.held.lock().unwrap().recorded["gcp"]["policies"][scope] = json!({"bindings": bindings});
    }

    /// Answers first, where it answers at all.
    pub fn intercept(&self, fault: impl FnMut(&Request) -> Option<Reply> + Send + 'static) {
        self.held.lock().unwrap().fault = Some(Box::new(fault));
    }

    /// Its answer is that of when it was asked.
    pub fn delay_next_read(&self, delay: Duration) {
        self.held.lock().unwrap().delay = delay;
    }

    pub fn fail(&self, status: u16, message: &'static str) {
        self.intercept(move |_| Some(Self::error(status, message)));
    }

    pub fn mend(&self) {
        self.held.lock().unwrap().fault = None;
    }

    pub fn error(status: u16, message: &str) -> Reply {
        Reply::new(status, json!({"error": {"code": status, "message": message}}))
    }

    pub fn policy_reads(&self) -> Vec<Request> {
        self.server.requests().into_iter().filter(is_read).collect()
    }
}

fn is_read(request: &Request) -> bool {
    request.path.ends_with("getIamPolicy") || request.path.ends_with("/iam")
}

fn answer(held: &Held, request: &Request) -> Reply {
    let parts: Vec<_> = request.path.trim_end_matches(":getIamPolicy").splitn(4, '/').skip(1).collect();
    let scope = match parts[..] {
        _ if aws::signed_for(request).is_some() => {
            return aws::answer(&held.recorded["aws"], held.log.as_ref(), request);
        }
        _ if !request.header("authorization").starts_with("Bearer ") => return Cloud::error(401, "no token"),
        ["subscriptions" | "providers", ..] => return azure(held, request),
        ["beta" | "v1.0", ..] => return graph(held, request),
        ["bigquery", _, rest] if request.param("datasetView") == "ACL" => {
            let dataset = &held.recorded["gcp"]["datasets"][&rest["v2/".len()..]];
            return if dataset.is_null() {
                Cloud::error(403, "bigquery.datasets.getIamPolicy is denied")
            } else {
                Reply::new(200, dataset)
            };
        }
        ["logging", _, "entries:list"] => return entries(held, &request.json()),
        ["storage", ..] if !request.path.ends_with("/iam") => {
            return Cloud::error(403, "storage.buckets.get is denied");
        }
        ["storage", _, rest] => format!("//storage.googleapis.com/{}", rest.split('/').nth(2).unwrap()),
        ["compute", _, rest] => format!("//compute.googleapis.com{}", &rest[2..].replace("/getIamPolicy", "")),
        [service, _, name] if request.path.ends_with(":getIamPolicy") => format!("//{service}.googleapis.com/{name}"),
        [_, _, "projects/481516234200"] => return Reply::new(200, json!({"projectId": "myproject"})),
        _ => return Cloud::error(403, "The caller does not have permission"),
    };
    let policy = &held.recorded["gcp"]["policies"][scope];
    Reply::new(200, json!({"etag": "ACAB", "bindings": policy["bindings"], "auditConfigs": policy["auditConfigs"]}))
}

fn cloud_of(entry: &Value) -> &str {
    match (entry["logName"].is_string(), entry["eventID"].is_string()) {
        (true, _) => "gcp",
        (_, true) => "aws",
        _ => "azure",
    }
}

fn dated_now(entry: Value) -> Value {
    std::thread::sleep(Duration::from_micros(2));
    dated(entry, Utc::now())
}

fn dated(mut entry: Value, at: DateTime<Utc>) -> Value {
    entry["timestamp"] = json!(at);
    entry["eventTimestamp"] = entry["timestamp"].clone();
    entry["eventTime"] = at.to_rfc3339_opts(chrono::SecondsFormat::Secs, true).into();
    entry
}

/// Five to a page, after an empty one.
fn entries(held: &Held, query: &Value) -> Reply {
    let Some(log) = &held.log else { return Cloud::error(403, "Permission 'logging.logEntries.list' denied") };
    let asked = |entry: &&Value| {
        let name = entry["logName"].as_str().unwrap().split("/logs/").next().unwrap();
        query["resourceNames"].as_array().unwrap().contains(&name.into())
    };
    let Some(start) = query["pageToken"].as_str().map(|token| token.parse().unwrap()) else {
        return Reply::new(200, json!({"nextPageToken": "0"}));
    };
    let page: Vec<_> =
        log.iter().rev().filter(|entry| cloud_of(entry) == "gcp").filter(asked).skip(start).take(5).collect();
    let next = if page.is_empty() { String::new() } else { (start + 5).to_string() };
    Reply::new(200, json!({"entries": page, "nextPageToken": next}))
}

/// A group's members come one to a page. It knows the names in `entra.names`.
fn graph(held: &Held, request: &Request) -> Reply {
    let entra = &held.recorded["entra"];
    let Some(group) = request.path.strip_prefix("/beta/groups/").and_then(|rest| rest.strip_suffix("/members")) else {
        let named = |id: &Value| {
            let name = entra["names"].get(id.as_str()?)?;
            Some(json!({"id": id, "displayName": name, "@odata.type": "#microsoft.graph.servicePrincipal"}))
        };
        return Reply::new(
            200,
            json!({"value": request.json()["ids"].as_array().unwrap().iter().filter_map(named).collect::<Vec<_>>()}),
        );
    };
    let Some(members) = entra["groups"][group]["members"].as_array() else {
        return Cloud::error(403, "Insufficient privileges");
    };
    let start: usize = request.param("skip").parse().unwrap_or(0);
    let next = (start + 1 < members.len())
        .then(|| format!("http://{}{}?skip={}", request.header("host"), request.path, start + 1));
    Reply::new(
        200,
        json!({"value": Vec::from_iter(members.get(start).map(|id| json!({"id": id}))), "@odata.nextLink": next}),
    )
}

/// Two to a page.
fn azure(held: &Held, request: &Request) -> Reply {
    if let Some(vault) = held.recorded["azure"]["vaults"].get(&request.path) {
        return Reply::new(200, vault);
    }
    let items: Vec<_> = match (request.path.rsplit('/').next().unwrap(), &held.log) {
        ("roleAssignments", _) => {
            held.recorded["azure"]["assignments"].as_object().into_iter().flatten().map(|(_, own)| own).collect()
        }
        ("roleDefinitions", _) => {
            let name = request.param("$filter").split('\'').nth(1).unwrap();
            return Reply::new(
                200,
                json!({"value": [{"name": format!("id-of-{name}"), "properties": {"roleName": name}}]}),
            );
        }
        ("values", Some(log)) => log.iter().rev().filter(|entry| cloud_of(entry) == "azure").collect(),
        ("acdd72a7-3385-48ef-bd42-f606fba81ae7", _) => {
            return Reply::new(200, json!({"properties": {"roleName": "Reader"}}));
        }
        _ => return Cloud::error(403, "not allowed"),
    };
    let start = request.param("skip").parse().unwrap_or(0);
    let next = (start + 2 < items.len())
        .then(|| format!("http://{}{}?skip={}", request.header("host"), request.path, start + 2));
    Reply::new(200, json!({"value": items.iter().skip(start).take(2).collect::<Vec<_>>(), "nextLink": next}))
}
