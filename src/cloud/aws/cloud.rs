//! AWS's names and habits, as the rules ask about them.

use super::document::Document;
use super::names::{
    Arn, COMMERCIAL, INLINE, MANAGED, POLICY, Principal, TRUST, account_scope, bucket_scope, is_account_id,
};
use super::provider::AwsProvider;
use crate::model::{
    Actor, ActorType, Client, Cloud, Condition, Grant, GrantTraits, Homeless, Label, Member, OptionalRead, Provider,
    Role, Scope, Terms,
};

const ADMIN_POLICIES: [&str; 2] = [":iam::aws:policy/AdministratorAccess", ":iam::aws:policy/IAMFullAccess"];

pub struct AwsCloud;

impl Cloud for AwsCloud {
    fn has_scope(&self, scope: &Scope) -> bool {
        scope.as_str().starts_with("arn:")
    }

    fn parse_scope(&self, text: &str) -> Option<Scope> {
        let account = Some(text.trim_start_matches("account ")).filter(|id| is_account_id(id));
        let bucket = text.strip_prefix("s3://").map(|name| bucket_scope(COMMERCIAL, name));
        account.map(|id| account_scope(COMMERCIAL, id)).or(bucket).or(Arn::parse(text).map(|arn| arn.scope()))
    }

    fn label(&self, scope: &Scope) -> Label {
        let arn = Arn::of(scope);
        let short = match arn {
            Some(arn) if arn.is_account() => format!("account {}", arn.account),
            Some(arn) if arn.is_bucket() => format!("s3://{}", arn.resource),
            _ => scope.to_string(),
        };
        Label { short, project: arn.map(|arn| arn.account.to_owned()).filter(|id| is_account_id(id)) }
    }

    fn homeless(&self, scope: &Scope) -> Option<Homeless> {
        Arn::of(scope)?.account.parse().ok()
    }

    fn is_read_from_home(&self, scope: &Scope) -> bool {
        Arn::of(scope).is_some_and(|arn| arn.is_bucket())
    }

    fn without_alias(&self, scope: &Scope, home: &str) -> Scope {
        let Some(arn) = Arn::of(scope) else { return scope.clone() };
        let (partition, account) = home.split_once(':').unwrap_or((COMMERCIAL, home));
        // The commercial partition is only what is assumed where nothing shows another.
        Arn { account, partition: if arn.partition == COMMERCIAL { partition } else { arn.partition }, ..arn }.scope()
    }

    fn reader_of(&self, scope: &Scope) -> Option<Scope> {
        let arn = Arn::of(scope)?;
        (arn.is_bucket() || (arn.is_account() && is_account_id(arn.account))).then(|| scope.clone())
    }

    fn optional_read(&self, reader: &Scope) -> Option<OptionalRead> {
        let (what, permission) = match Arn::of(reader)?.is_bucket() {
            true => ("S3 buckets' policies", "s3:GetBucketPolicy"),
            false => ("AWS accounts", "iam:GetAccountAuthorizationDetails"),
        };
        Some(OptionalRead { what: what.into(), needs: format!("AWS credentials with {permission}") })
    }

    /// In a document, the texts that name something. Its keywords are no secret.
    fn telling_parts<'a>(&self, value: &'a str) -> Option<Vec<&'a str>> {
        if let Some(arn) = Arn::parse(value) {
            return Some(
                [arn.account, arn.name()].into_iter().filter(|part| !["aws", "root", "*"].contains(part)).collect(),
            );
        }
        let texts = value.contains("\"Statement\"").then(|| value.split('"').skip(1).step_by(2))?;
        let is_keyword = |text: &str| {
            text == "*" || text.bytes().all(|b| b.is_ascii_alphabetic()) && text.starts_with(char::is_uppercase)
        };
        let accounts = texts.clone().filter_map(Arn::parse).filter(Arn::is_account).map(|root| root.account);
        Some(texts.filter(|text| !is_keyword(text)).chain(accounts).collect())
    }

    fn parse_member(&self, text: &str) -> Option<Member> {
        let arn = Arn::parse(text)?;
        Some(arn.resource.split_once('/')?.0.parse::<Principal>().ok()?.named(arn.name()))
    }

    fn project_of_member(&self, text: &str) -> Option<String> {
        Some(Arn::parse(text)?.account.to_owned()).filter(|id| is_account_id(id))
    }

    fn is_project(&self, scope: &Scope) -> bool {
        Arn::of(scope).is_some_and(|arn| arn.is_account())
    }

    fn hides_project(&self, scope: &Scope) -> bool {
        Arn::of(scope).is_some_and(|arn| arn.is_bucket())
    }

    fn role_name<'a>(&self, role: &'a Role) -> Option<&'a str> {
        Arn::parse(role.as_str()).map(|arn| arn.name())
    }

    fn document_name(&self, scope: &Scope, grant: &Grant) -> String {
        let (member, place) = (&grant.member, self.label(scope).short);
        match grant.role.as_str().split_once('/') {
            Some((_, name)) => format!("the inline policy {name} of {member} in {place}"),
            None if grant.role.as_str() == TRUST => format!("the trust policy of {member} in {place}"),
            None if Arn::of(scope).is_some_and(|arn| arn.is_account()) => {
                format!("the document of {member} in {place}")
            }
            None => format!("the {POLICY} of {place}"),
        }
    }

    fn statements(&self, document: &Condition) -> Vec<String> {
        Document::of(document).map(|document| document.sentences()).unwrap_or_default()
    }

    fn member_resource(&self, _: &Scope, grant: Option<&Grant>) -> &'static str {
        match grant.map(|grant| (grant.role.class(), grant.member.as_str().split('/').next())) {
            Some((MANAGED, Some("role"))) => "`aws_iam_role_policy_attachment`",
            Some((MANAGED, Some("user"))) => "`aws_iam_user_policy_attachment`",
            Some((MANAGED, _)) => "`aws_iam_group_policy_attachment`",
            Some((INLINE, Some("role"))) => "`aws_iam_role_policy`",
            Some(("group", _)) => "`aws_iam_user_group_membership`",
            _ => "independent policy resource",
        }
    }

    fn traits(&self, grant: &Grant) -> GrantTraits {
        // Most documents name no account at all, and need not be parsed.
        let may_be_public = grant.document().filter(|document| document.expression.contains(r#""AWS":["*""#));
        GrantTraits {
            is_admin: ADMIN_POLICIES.iter().any(|policy| grant.role.as_str().ends_with(policy)),
            is_default_account: grant.member.as_str() == "role/OrganizationAccountAccessRole",
            is_public: may_be_public.and_then(Document::of).is_some_and(|document| document.is_public()),
            ..GrantTraits::default()
        }
    }

    /// People and machines both use IAM users and roles, so the client has to tell them apart.
    fn actor_type(&self, actor: &Actor) -> ActorType {
        let is_signed_in = actor.principal.contains("/aws-reserved/") || actor.principal.ends_with(":root");
        let has_address = actor.names().any(|name| name.contains('@'));
        match actor.client {
            _ if is_signed_in || has_address => ActorType::Person,
            Some(Client::Console) => ActorType::Person,
            Some(Client::Cli) if actor.principal.contains(":user/") => ActorType::Person,
            _ => ActorType::Machine,
        }
    }

    fn terms(&self) -> &'static Terms {
        &Terms { cloud: "AWS", exists_error: "EntityAlreadyExists", role_id_argument: None }
    }

    fn provider(&self) -> Option<&'static dyn Provider> {
        Some(&AwsProvider)
    }
}
