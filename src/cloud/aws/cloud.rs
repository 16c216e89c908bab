//! AWS's names and habits, as the rules ask about them.

use super::document::{AwsDocuments, reach_of};
use super::names::{
    Arn, COMMERCIAL, INLINE, MANAGED, Principal, account_scope, bucket_scope, group_role, is_account_id,
};
use super::provider::AwsProvider;
use super::{identity_center, permission_set, tools};
use crate::model::{
    Actor, ActorType, Client, Cloud, Condition, Documents, Grant, GrantTraits, Group, Home, Homeless, Label, Member,
    Names, OptionalRead, Profile, Provider, Reach, Role, Scope, Stock, Terms, Tool,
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
            Some(arn) if identity_center::is_assignments(&arn) => {
                return Label { short: format!("Identity Center for account {}", arn.account), project: None };
            }
            _ => scope.to_string(),
        };
        Label { short, project: arn.map(|arn| arn.account.to_owned()).filter(|id| is_account_id(id)) }
    }

    /// A function's aliases and versions go with it.
    fn contains(&self, outer: &Scope, inner: &Scope) -> bool {
        let is_a_function = Arn::of(outer).is_some_and(|arn| arn.service == "lambda");
        let rest = inner.as_str().strip_prefix(outer.as_str());
        inner.is_at_or_below(outer) || (is_a_function && rest.is_some_and(|rest| rest.starts_with(':')))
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
        (arn.is_bucket() || identity_center::is_its_scope(&arn) || (arn.is_account() && is_account_id(arn.account)))
            .then(|| scope.clone())
    }

    fn optional_read(&self, reader: &Scope) -> Option<OptionalRead> {
        let (what, permission) = match Arn::of(reader)? {
            arn if identity_center::is_its_scope(&arn) => {
                let needs = format!("{} in the account that manages it", identity_center::ACTIONS.join(", "));
                return Some(OptionalRead { what: "Identity Center".into(), needs });
            }
            arn if arn.is_directory_bucket() => ("S3 directory buckets' policies", "s3express:GetBucketPolicy"),
            arn if arn.is_bucket() => ("S3 buckets' policies", "s3:GetBucketPolicy"),
            _ => ("AWS accounts", "iam:GetAccountAuthorizationDetails"),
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

    /// An account goes by its id, which finds its roles and users too.
    fn parse_member(&self, text: &str) -> Option<Member> {
        match Arn::parse(text)? {
            root if root.is_account() => Some(Member::from_canonical(root.account)),
            arn => Some(arn.resource.split_once('/')?.0.parse::<Principal>().ok()?.named(arn.name())),
        }
    }

    /// An identity provider is listed in an account, and the people whom it signs in are not.
    fn home_of(&self, scope: Option<&Scope>, member: &Member) -> Option<Home> {
        let id = match Arn::parse(member.as_str()) {
            Some(arn) if arn.resource.contains("-provider/") => return None,
            Some(arn) => arn.account,
            None if Principal::of(member).is_some() => Arn::of(scope?)?.account,
            None => member.as_str().strip_prefix("account/")?,
        };
        is_account_id(id).then(|| Home::new(id))
    }

    fn other_names(&self, member: &Member) -> Vec<String> {
        let Some(arn) = Arn::parse(member.as_str()) else { return Vec::new() };
        let (home, short) = (self.home_of(None, member), self.parse_member(member.as_str()));
        let names = [Some(arn.name()), home.as_ref().map(Home::as_str), short.as_ref().map(Member::as_str)];
        names.into_iter().flatten().map(str::to_owned).collect()
    }

    fn is_project(&self, scope: &Scope) -> bool {
        Arn::of(scope).is_some_and(|arn| arn.is_account())
    }

    fn hides_project(&self, scope: &Scope) -> bool {
        Arn::of(scope).is_some_and(|arn| arn.is_bucket())
    }

    fn project_of_home(&self, scope: &Scope, home: &Home) -> Option<Scope> {
        let account = Some(home.without_realm()).filter(|id| is_account_id(id.as_str()))?;
        Some(account_scope(Arn::of(scope)?.partition, account.as_str()))
    }

    /// What an account's principals hold is no grant on its buckets.
    fn hands_down(&self, scope: &Scope) -> bool {
        !self.is_project(scope)
    }

    fn group(&self, scope: &Scope, member: &Member, _: &Names) -> Option<Group> {
        match Principal::of(member) {
            Some((Principal::Group, name)) => Some(Group { scope: scope.clone(), role: group_role(name) }),
            Some(_) => None,
            None => identity_center::group(&Arn::of(scope)?, member),
        }
    }

    fn has_groups_and_roles_within_a_scope(&self) -> bool {
        true
    }

    fn principal_id(&self, member: &Member) -> Option<Member> {
        identity_center::is_its_principal(member).then(|| member.clone())
    }

    fn role_name<'a>(&self, role: &'a Role) -> Option<&'a str> {
        Arn::parse(role.as_str()).map(|arn| arn.name())
    }

    fn documents(&self) -> &'static dyn Documents {
        &AwsDocuments
    }

    fn stock(&self, member: &Member, profile: &Profile, trust: &Condition) -> Option<Stock> {
        tools::stock(member, profile, trust)
    }

    fn tool_of(&self, actor: &Actor) -> Option<Tool> {
        tools::tool_of(actor)
    }

    fn member_resource(&self, _: &Scope, grant: Option<&Grant>) -> &'static str {
        match grant.map(|grant| (grant.role.class(), grant.member.as_str().split('/').next())) {
            Some((MANAGED, Some(permission_set::KIND))) => "`aws_ssoadmin_managed_policy_attachment`",
            Some((_, Some(permission_set::KIND))) => "`aws_ssoadmin_customer_managed_policy_attachment`",
            Some((MANAGED, Some("role"))) => "`aws_iam_role_policy_attachment`",
            Some((MANAGED, Some("user"))) => "`aws_iam_user_policy_attachment`",
            Some((MANAGED, _)) => "`aws_iam_group_policy_attachment`",
            Some((INLINE, Some("role"))) => "`aws_iam_role_policy`",
            Some(("group", _)) => "`aws_iam_user_group_membership`",
            _ => "independent policy resource",
        }
    }

    fn traits(&self, grant: &Grant) -> GrantTraits {
        let reach = grant.document().map(reach_of);
        GrantTraits {
            is_admin: reach == Some(Reach::Admin)
                || ADMIN_POLICIES.iter().any(|policy| grant.role.as_str().ends_with(policy)),
            is_default_account: grant.member.as_str() == "role/OrganizationAccountAccessRole",
            is_public: reach == Some(Reach::Public),
            ..GrantTraits::default()
        }
    }

    /// People and machines both use IAM users and roles, so the client has to tell them apart.
    fn actor_type(&self, actor: &Actor) -> ActorType {
        let is_signed_in = actor.principal.contains("/aws-reserved/") || actor.principal.ends_with(":root");
        let has_address = actor.names().any(|name| name.contains('@'));
        match actor.client {
            _ if tools::tool_of(actor).is_some() => ActorType::Machine,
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
