//! The ways in which Terraform logs in. Each test names its way, so that none falls back on a metadata address.

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;

use aws_lc_rs::signature::{RSA_PSS_2048_8192_SHA256, UnparsedPublicKey};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use p12_keystore::{Certificate, KeyStore, KeyStoreEntry, PrivateKey, PrivateKeyChain};
use serde_json::{Value, json};

use crate::support::{PROJECT, Reply, Request, Server, World, behind_tls, each, member};

const KIM: &str = "user:kim@example.com";

fn set(world: &mut World, variables: &[(&'static str, &str)]) {
    world.env.extend(variables.iter().map(|(name, value)| (*name, (*value).to_owned())));
}

/// With no token in the environment. Were the chosen way not taken, the identity would be asked for on loopback.
fn on_azure() -> World {
    let mut world = World::new();
    world.show("azure-calm", 2);
    world.env.retain(|(name, _)| !name.starts_with("AZURE_"));
    let identity = format!("{}/identity", world.cloud.server.url);
    set(&mut world, &[("IDENTITY_ENDPOINT", &identity), ("IDENTITY_HEADER", "header")]);
    world
}

fn reads_with(world: &World, token: &str) {
    assert_eq!(world.scan()["errors"], json!([]));
    let reads: Vec<_> =
        world.cloud.server.requests().into_iter().filter(|request| request.path != "/identity").collect();
    assert!(!reads.is_empty() && reads.iter().all(|read| read.header("authorization") == format!("Bearer {token}")));
}

/// Entra, and the issuers of GitHub and Azure Pipelines, in one server.
fn entra(world: &mut World) -> (Server, String) {
    let server = Server::start(|request| {
        let issued = format!("issued for {}", request.header("authorization"));
        let answer = json!({"access_token": "from-entra", "token_type": "Bearer", "expires_in": 3600,
            "ext_expires_in": 3600, "value": issued, "oidcToken": issued});
        Reply::new(200, answer)
    });
    let url = behind_tls(&server, world);
    set(world, &[("AZURE_AUTHORITY_HOST", &url), ("ARM_TENANT_ID", "tenant"), ("ARM_CLIENT_ID", "client")]);
    (server, url)
}

fn assertion(server: &Server) -> String {
    let mut form: HashMap<String, String> = serde_urlencoded::from_str(&server.requests().pop().unwrap().body).unwrap();
    form.remove("client_assertion").unwrap()
}

fn install_az(world: &mut World) {
    let token = json!({"accessToken": "from-az", "expires_on": 4_000_000_000_u64, "tokenType": "Bearer"});
    world.write("az", format!("#!/bin/sh\necho \"$@\" >> \"$HOME/asked\"\necho '{token}'"));
    std::fs::set_permissions(world.path("az"), PermissionsExt::from_mode(0o755)).unwrap();
    world.env.push(("PATH", world.path("").display().to_string()));
}

#[test]
fn azure_takes_a_token_from_another_issuer() {
    for (variables, expected) in [
        (&[("ARM_OIDC_TOKEN", "given")][..], "given"),
        (&[("ARM_OIDC_TOKEN_FILE_PATH", "token.txt")], "from a file"),
        (&[("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job")], "issued for Bearer job"),
        (&[("ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID", "id"), ("SYSTEM_ACCESSTOKEN", "run")], "issued for Bearer run"),
    ] {
        let mut world = on_azure();
        let (server, url) = entra(&mut world);
        world.write("token.txt", "from a file\r\n");
        set(
            &mut world,
            &[("ARM_USE_OIDC", "true"), ("ACTIONS_ID_TOKEN_REQUEST_URL", &url), ("SYSTEM_OIDCREQUESTURI", &url)],
        );
        set(&mut world, variables);
        reads_with(&world, "from-entra");
        assert_eq!(assertion(&server), expected);
    }
}

#[test]
fn azure_takes_a_certificate() {
    let mut world = on_azure();
    let (server, url) = entra(&mut world);
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap();
    let certificate =
        Certificate::from_der(rcgen::CertificateParams::default().self_signed(&key).unwrap().der()).unwrap();
    let chain = PrivateKeyChain::new("key", PrivateKey::from_der(&key.serialize_der()).unwrap(), [certificate]);
    let mut store = KeyStore::new();
    store.add_entry("client", KeyStoreEntry::PrivateKeyChain(chain));
    world.write("client.pfx", store.writer("hunter2").write().unwrap());
    set(&mut world, &[("ARM_CLIENT_CERTIFICATE_PATH", "client.pfx")]);
    assert!(each(&world.scan()["errors"], "message")[0].contains("ARM_CLIENT_CERTIFICATE_PASSWORD is wrong"));

    set(&mut world, &[("ARM_CLIENT_CERTIFICATE_PASSWORD", "hunter2")]);
    reads_with(&world, "from-entra");
    let (assertion, decoded) = (assertion(&server), |part| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap());
    let (signed, signature) = assertion.rsplit_once('.').unwrap();
    let public = UnparsedPublicKey::new(&RSA_PSS_2048_8192_SHA256, key.public_key_raw());
    public.verify(signed.as_bytes(), &decoded(signature)).unwrap();
    let claims: Value = serde_json::from_slice(&decoded(signed.split_once('.').unwrap().1)).unwrap();
    assert_eq!([&claims["aud"], &claims["sub"]], [&format!("{url}/tenant/oauth2/v2.0/token"), "client"]);
}

#[test]
fn a_missing_variable_of_the_chosen_credential_is_named() {
    let mut world = on_azure();
    world.azure = "credential = 'secret'".into();
    set(&mut world, &[("ARM_TENANT_ID", "tenant")]);
    assert!(each(&world.scan()["errors"], "message")[0].contains("ARM_CLIENT_ID is not set"));
}

#[test]
fn the_cli_gives_the_token() {
    let mut world = on_azure();
    set(&mut world, &[("ARM_USE_CLI", "TRUE")]);
    install_az(&mut world);
    reads_with(&world, "from-az");
    let asked = std::fs::read_to_string(world.path("asked")).unwrap();
    // One is for Resource Manager, and one for Graph.
    assert!(asked.lines().count() == 2 && asked.contains(&format!("{}/.default", world.cloud.server.url)), "{asked}");
}

#[test]
fn a_platforms_identity_comes_before_the_cli() {
    let mut world = on_azure();
    install_az(&mut world);
    let token =
        json!({"access_token": "managed", "expires_on": "4000000000", "token_type": "Bearer", "resource": "any"});
    world.cloud.intercept(move |request| (request.path == "/identity").then(|| Reply::new(200, &token)));
    reads_with(&world, "managed");
}

/// A server with one state, whose grant is live.
fn holding_a_state(world: &World, refusal: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) -> Server {
    let state = Reply::new(200, world.state_text("app", &[member("view", "roles/viewer", KIM)]));
    let state = state.with("etag", "\"1\"").with("last-modified", "Thu, 01 Jan 2026 00:00:00 GMT");
    world.cloud.set(PROJECT, &[("roles/viewer", KIM)]);
    Server::start(move |request| match request.path.ends_with(".tflock") {
        true => Reply::new(404, ""),
        false => refusal(request).unwrap_or_else(|| state.clone()),
    })
}

#[test]
fn blob_storage_never_gets_resource_managers_token() {
    let mut world = World::new();
    let server = holding_a_state(&world, |_| None);
    world.states = Some(format!("[[state]]\nurl = 'az://a/c/app.tfstate'\nendpoint = '{}'", server.url));
    world.env.retain(|(name, _)| *name != "AZURE_STORAGE_TOKEN");
    set(&mut world, &[("PATH", "/nowhere")]);
    assert!(
        each(&world.scan()["errors"], "message")[0].contains("AZURE_STORAGE_TOKEN") && server.requests().is_empty()
    );
    install_az(&mut world);
    assert_eq!(world.scan()["errors"], json!([]));
    assert_eq!(server.requests()[0].header("authorization"), "Bearer from-az");
}

#[test]
fn arm_environment_moves_blob_storage() {
    let mut world = World::new();
    world.states = Some("[[state]]\nurl = 'az://a/c/app.tfstate'".into());
    set(&mut world, &[("ARM_ENVIRONMENT", "usgovernment")]);
    world.scan();
    // The stand-in is the proxy, and refuses the tunnel.
    assert_eq!(world.cloud.server.requests()[0].header("host"), "a.blob.core.usgovcloudapi.net:443");
}

#[test]
fn a_google_token_goes_with_a_quota_project_and_into_an_impersonation() {
    let mut world = World::new();
    let server = holding_a_state(&world, |_| None);
    world.states = Some(format!("[[state]]\nurl = 'gs://b/app.tfstate'\nendpoint = '{}'", server.url));
    set(&mut world, &[("GOOGLE_BILLING_PROJECT", "bill"), ("USER_PROJECT_OVERRIDE", "true")]);
    reads_with(&world, "reader");
    let payer = |server: &Server| server.requests().pop().unwrap().header("x-goog-user-project").to_owned();
    assert_eq!([payer(&world.cloud.server), payer(&server)], ["bill", ""]);
    set(&mut world, &[("GOOGLE_CLOUD_QUOTA_PROJECT", "quota")]);
    world.scan();
    assert_eq!([payer(&world.cloud.server), payer(&server)], ["bill", "quota"]);

    let before = server.requests().len();
    set(&mut world, &[("GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "states@p.iam.gserviceaccount.com")]);
    assert!(each(&world.scan()["errors"], "message")[0].contains("acting as states@p."));
    assert_eq!(server.requests().len(), before);
    assert!(
        world.cloud.server.requests().iter().any(|tunnel| tunnel.header("host") == "iamcredentials.googleapis.com:443")
    );
}

#[test]
fn google_takes_a_workforce_login_from_the_providers_other_variable() {
    let mut world = World::new();
    world.state("app", &[member("view", "roles/viewer", KIM)]);
    let sts = Server::start(|_| {
        Reply::new(200, json!({"access_token": "workforce", "token_type": "Bearer", "expires_in": 3600}))
    });
    let login = json!({"type": "external_account_authorized_user", "client_id": "id", "client_secret": "secret",
        "refresh_token": "refresh", "token_url": sts.url, "audience": "//iam.googleapis.com/pool"});
    world.write("login.json", format!("\u{feff}{login}"));
    world.env.retain(|(name, _)| *name != "GOOGLE_OAUTH_ACCESS_TOKEN");
    // Were that variable passed over, the library would fail on this file, and ask no metadata address.
    set(&mut world, &[("GCLOUD_KEYFILE_JSON", "~/login.json"), ("GOOGLE_APPLICATION_CREDENTIALS", "/nowhere")]);
    reads_with(&world, "workforce");
}

#[test]
fn an_encryption_key_may_be_a_path_and_goes_only_where_it_is_needed() {
    let mut world = World::new();
    let server = holding_a_state(&world, |request| {
        let is_keyed = !request.header("x-goog-encryption-key").is_empty();
        (is_keyed != (request.path == "/b/secret.tfstate")).then(|| Reply::new(400, ""))
    });
    world.write("key.txt", BASE64_STANDARD.encode([7; 32]) + "\n");
    let endpoint = format!("{}/storage/v1/b", server.url);
    set(&mut world, &[("GOOGLE_ENCRYPTION_KEY", "./key.txt"), ("GOOGLE_STORAGE_CUSTOM_ENDPOINT", &endpoint)]);
    world.states = Some("[[state]]\nurl = 'gs://b/secret.tfstate'\n[[state]]\nurl = 'gs://b/plain.tfstate'".into());
    assert_eq!(world.scan()["errors"], json!([]));
    let keyed = server.requests().into_iter().filter(|request| !request.header("x-goog-encryption-key").is_empty());
    assert_eq!(keyed.map(|request| request.path).collect::<Vec<_>>(), ["/b/secret.tfstate"]);
}

#[test]
fn s3_takes_its_keys_and_region_from_a_profile() {
    let mut world = World::new();
    let server = holding_a_state(&world, |_| None);
    world.states = Some(format!("[[state]]\nurl = 's3://b/app.tfstate'\nendpoint = '{}'", server.url));
    world.write(".aws/config", "[profile ops]\nregion = eu-north-1\n");
    world.write(".aws/credentials", "[ops]\naws_access_key_id = OPSKEY\naws_secret_access_key = hunter2\n");
    set(&mut world, &[("AWS_PROFILE", "ops"), ("AWS_EC2_METADATA_DISABLED", "true")]);
    assert_eq!(world.scan()["errors"], json!([]));
    let signed = server.requests()[0].header("authorization").to_owned();
    assert!(signed.contains("Credential=OPSKEY/") && signed.contains("/eu-north-1/s3/"), "{signed}");
}
