//! How much a statement gives away.

use std::collections::BTreeSet;

use super::difference::{Test, covers, has_wildcard, may_meet};
use super::{Document, Statement};
use crate::cloud::aws::names::Arn;
use crate::model::{Condition, Reach};

/// A test of one of these against fixed values says who may call, or from which network.
#[rustfmt::skip]
const NARROWING_KEYS: [&str; 22] = [
    "aws:principalaccount", "aws:principalarn", "aws:principalorgid", "aws:principalorgpaths", "aws:principalservicename",
    "aws:principalservicenameslist", "aws:sourceaccount", "aws:sourcearn", "aws:sourceorgid", "aws:sourceorgpaths",
    "aws:sourceowner", "aws:sourceip", "aws:sourcevpc", "aws:sourcevpcarn", "aws:sourcevpce", "aws:userid",
    "aws:vpceaccount", "aws:vpceorgid", "aws:vpceorgpaths", "kms:calleraccount", "s3:dataaccesspointaccount",
    "s3:dataaccesspointarn",
];
/// Anyone can get a token from these, so only a test of its claims keeps strangers out.
const OPEN_ISSUERS: [&str; 4] =
    ["token.actions.githubusercontent.com", "gitlab.com", "app.terraform.io", "agent.buildkite.com"];
/// S3 takes a network wider than this for the public.
const WIDEST_IPV4_PREFIX: u8 = 8;
const WIDEST_IPV6_PREFIX: u8 = 32;

/// That of its widest statement.
pub fn reach_of(document: &Condition) -> Reach {
    // The rules ask this of every grant, and most documents need not be parsed.
    let signs = [r#""*"#, "Not", "Federated", "iam:*", "IAM:*", "Iam:*"];
    let rest = document.expression.replace(r#""Resource":["*"]"#, "");
    let may_be_wide = signs.iter().any(|sign| rest.contains(sign));
    let statements = may_be_wide.then(|| Document::of(document)).flatten().into_iter().flat_map(|own| own.statements);
    statements.map(|statement| statement.reach()).max().unwrap_or(Reach::Limited)
}

impl Statement {
    pub(super) fn reach(&self) -> Reach {
        let issuers = self.principal.each().filter(|(r#type, _)| *r#type == "Federated");
        let issuers = issuers.filter_map(|(_, name)| Some(name.split_once(":oidc-provider/")?.1));
        match () {
            _ if !self.allows() => Reach::Limited,
            _ if self.is_for_everyone() && !self.tests().any(|test| test.narrows_who()) => Reach::Public,
            _ if self.principal.is_empty() && self.not_principal.is_empty() && self.gives_all_of_iam() => Reach::Admin,
            _ => issuers.map(|issuer| self.reach_through(issuer)).max().unwrap_or(Reach::Limited),
        }
    }

    /// `alike` are the statements of the document that it is set against.
    pub(super) fn reach_beside(&self, alike: &[&Self]) -> Reach {
        let known: BTreeSet<_> = alike.iter().flat_map(|own| own.subject_owners()).collect();
        let has_another =
            !known.is_empty() && self.allows() && self.subject_owners().any(|owner| !known.contains(owner));
        self.reach().max(if has_another { Reach::OtherOwner } else { Reach::Limited })
    }

    /// As in `repo:acme` and `organization:acme`.
    fn subject_owners(&self) -> impl Iterator<Item = &str> {
        let is_a_subject =
            |test: &Test| test.key.strip_suffix(":sub").is_some_and(|issuer| OPEN_ISSUERS.contains(&issuer));
        let subjects = self.tests().filter(is_a_subject).flat_map(|test| &test.values.0);
        subjects
            .map(|subject| &subject[..subject.match_indices([':', '/']).nth(1).map_or(subject.len(), |(end, _)| end)])
    }

    pub(super) fn is_for_everyone(&self) -> bool {
        !self.not_principal.is_empty() || self.principal.each().any(|(_, name)| name == "*")
    }

    /// Whoever has that can give themselves the rest.
    fn gives_all_of_iam(&self) -> bool {
        let has_the_actions = match self.not_action.is_empty() {
            true => self.action.0.iter().any(|action| covers(&action.to_lowercase(), "iam:*")),
            false => !self.not_action.0.iter().any(|action| may_meet(&action.to_lowercase(), "iam:attach*")),
        };
        has_the_actions && (self.resource.0.contains("*") || !self.not_resource.is_empty())
    }

    fn reach_through(&self, issuer: &str) -> Reach {
        let claims = Vec::from_iter(self.tests().filter(|test| {
            let claim = test.key.to_lowercase().strip_prefix(&issuer.to_lowercase()).map(str::to_owned);
            // Every token has a subject.
            let is_binding =
                |claim: &str| if claim == ":sub" { !test.is_negated() } else { !test.passes_without_the_key() };
            claim.is_some_and(|claim| claim != ":aud" && is_binding(&claim)) && test.operator != "Null"
        }));
        let all_values = |test: &Test, is_so: fn(&str) -> bool| {
            !test.takes_patterns() || test.values.0.iter().all(|value| is_so(value))
        };
        let subjects = || claims.iter().filter(|test| test.key.ends_with(":sub"));
        if OPEN_ISSUERS.contains(&issuer) && !claims.iter().any(|test| all_values(test, names_its_owner)) {
            Reach::Public
        } else if subjects().any(|test| all_values(test, |value| !has_wildcard(value))) {
            Reach::Limited
        } else {
            Reach::Wildcard
        }
    }
}

/// As in `repo:acme/*` or `organization:acme:project:*`. Anyone can register a name that fits `repo:acme*`.
fn names_its_owner(subject: &str) -> bool {
    let fixed = subject.split(['*', '?']).next().unwrap_or_default();
    fixed == subject || fixed.contains('/') || fixed.matches(':').count() > 1
}

impl Test<'_> {
    pub(super) fn narrows_who(&self) -> bool {
        // `Null` only asks whether the key is there.
        NARROWING_KEYS.contains(&self.key.to_lowercase().as_str())
            && self.operator != "Null"
            && !self.passes_without_the_key()
            && self.values.0.iter().all(|value| self.is_fixed(value))
    }

    fn is_fixed(&self, value: &str) -> bool {
        let is_plain = |text: &str| !text.is_empty() && !has_wildcard(text);
        if let Some((network, prefix)) = value.split_once('/').filter(|_| self.operator.contains("IpAddress")) {
            let widest = if network.contains(':') { WIDEST_IPV6_PREFIX } else { WIDEST_IPV4_PREFIX };
            return prefix.parse().is_ok_and(|prefix: u8| prefix >= widest);
        }
        // A variable about the caller fits every caller.
        if value.contains("${") && !value.to_lowercase().starts_with("${aws:resource") && Arn::parse(value).is_none() {
            return false;
        }
        match Vec::from_iter(value.splitn(6, ':'))[..] {
            _ if !self.takes_patterns() => true,
            ["arn", _, service, _, account, resource] => {
                is_plain(account) || (service == "s3" && is_plain(resource.split('/').next().unwrap_or_default()))
            }
            // As in `o-a1b2c3/*` and `AROA…:*`.
            _ => is_plain(value.split(['/', ':']).next().unwrap_or_default()),
        }
    }
}
