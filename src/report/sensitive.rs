//! Keeps a plan's sensitive values out of its report, which often ends up in a pull request.

use std::sync::Arc;

use aho_corasick::{AhoCorasick, BuildError};

use crate::cloud::DIALECTS;
use crate::model::{Access, Address, Condition, Finding, Grant, Member, Role, Scope, Territory};
use crate::query::Report;

const IN_ITS_PLACE: &str = "(sensitive value)";

pub fn withhold(report: &mut Report, values: &[String]) -> Result<(), BuildError> {
    // The name behind an id tells as much as the id.
    let grants = report.findings.iter().chain(report.fixed.iter().flatten()).flat_map(|finding| &finding.grants);
    let changes = report.access.iter().flat_map(|access| access.gains.iter().chain(&access.loses));
    let holders =
        grants.map(|shown| (&shown.grant, &shown.who)).chain(changes.map(|change| (&change.grant, &change.who)));
    let hidden =
        holders.filter(|(grant, _)| values.iter().any(|value| value.eq_ignore_ascii_case(grant.member.as_str())));
    let names = hidden.filter_map(|(_, who)| who.member_name.clone());
    let spellings: Vec<_> =
        values.iter().flat_map(|value| spellings(value)).chain(names).filter(|text| !text.is_empty()).collect();
    if spellings.is_empty() {
        return Ok(());
    }
    let mask = Mask(AhoCorasick::builder().ascii_case_insensitive(true).build(spellings)?);
    for finding in report.findings.iter_mut().chain(report.fixed.iter_mut().flatten()) {
        mask.finding(finding);
    }
    if let Some(Access { gains, loses, unknown }) = &mut report.access {
        for change in gains.iter_mut().chain(loses) {
            mask.grant(&mut change.scope, &mut change.grant);
            mask.texts(change.role_name.iter_mut().chain(&mut change.who.member_name).chain(&mut change.statements));
        }
        unknown
            .iter_mut()
            .for_each(|resource| resource.address = Address::new(&mask.masked(resource.address.as_str())));
    }
    for row in report.grants.iter_mut().flatten() {
        let blank = Territory::Scope.as_grant();
        let mut scope = row.scope.clone().unwrap_or(Scope::from_canonical(""));
        let (role, member) = (row.role.clone().unwrap_or(blank.role), row.member.clone().unwrap_or(blank.member));
        let mut grant = Grant { role, member, condition: row.condition.take() };
        mask.grant(&mut scope, &mut grant);
        (row.scope, row.condition) = (row.scope.take().and(Some(scope)), grant.condition);
        (row.role, row.member) = (row.role.take().and(Some(grant.role)), row.member.take().and(Some(grant.member)));
        row.address = Address::new(&mask.masked(row.address.as_str()));
        mask.texts(&mut row.role_name);
    }
    mask.texts(report.errors.iter_mut().flat_map(|error| [&mut error.source, &mut error.message]));
    mask.texts(report.not_checked.iter_mut().flat_map(|note| [&mut note.what, &mut note.why]));
    Ok(())
}

/// A report shows a member without its type too, and the names in a scope's path without the rest.
fn spellings(value: &str) -> Vec<String> {
    let mut all = vec![value.to_owned(), value.split_whitespace().collect::<Vec<_>>().join(" ")];
    let by_dialect = DIALECTS.0.iter().find_map(|dialect| dialect.telling_parts(value));
    let parts = by_dialect.unwrap_or_else(|| match value.split_once(':') {
        Some((_, name)) => vec![name],
        None => value.trim_start_matches('/').split('/').collect(),
    });
    all.extend(parts.into_iter().map(str::to_owned));
    all
}

struct Mask(AhoCorasick);

impl Mask {
    /// Only whole words are replaced, so that a project named `a` does not take every such letter.
    fn masked(&self, text: &str) -> String {
        let is_edge = |neighbour: Option<char>| !neighbour.is_some_and(char::is_alphanumeric);
        let found = self.0.find_overlapping_iter(text).map(|found| found.range());
        let mut found: Vec<_> = found
            .filter(|span| is_edge(text[..span.start].chars().next_back()) && is_edge(text[span.end..].chars().next()))
            .collect();
        found.sort_by_key(|span| span.start);
        let (mut masked, mut done) = (String::new(), 0);
        for span in found {
            if span.start >= done {
                masked.extend([&text[done..span.start], IN_ITS_PLACE]);
            }
            done = done.max(span.end);
        }
        masked + &text[done..]
    }

    fn texts<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        texts.into_iter().for_each(|text| *text = self.masked(text));
    }

    fn grant(&self, scope: &mut Scope, grant: &mut Grant) {
        *scope = Scope::from_canonical(&self.masked(scope.as_str()));
        grant.role = Role::new(&self.masked(grant.role.as_str()));
        grant.member = Member::from_canonical(&self.masked(grant.member.as_str()));
        if let Some(Condition { title, description, expression, .. }) = grant.condition.as_mut().map(Arc::make_mut) {
            self.texts([title, description, expression]);
        }
    }

    fn finding(&self, finding: &mut Finding) {
        let original = finding.clone();
        (finding.last_removal, finding.last_add) = (None, None);
        self.texts(
            [&mut finding.summary, &mut finding.fix.summary]
                .into_iter()
                .chain(&mut finding.because)
                .chain(&mut finding.caveat),
        );
        self.texts(
            finding.resources.iter_mut().flat_map(|involved| &mut involved.source).map(|source| &mut source.text),
        );
        self.texts(finding.actors.iter_mut().flat_map(|actor| actor.via.iter_mut().chain([&mut actor.principal])));
        for involved in &mut finding.resources {
            involved.resource.address = Address::new(&self.masked(involved.resource.address.as_str()));
        }
        finding.scope = Scope::from_canonical(&self.masked(finding.scope.as_str()));
        for shown in &mut finding.grants {
            self.grant(&mut shown.scope, &mut shown.grant);
            self.texts(shown.role_name.iter_mut().chain(&mut shown.who.member_name).chain(&mut shown.statements));
        }
        // Edits with a value left out would do harm if they were applied.
        let edits = finding.fix.options.iter().flat_map(|option| &option.edits);
        let texts = edits.clone().flat_map(|edit| edit.commands.iter().chain(&edit.steps).chain([&edit.hcl])).cloned();
        let patches = edits.map(|edit| serde_json::to_string(&edit.patch).unwrap_or_default());
        let has_any = texts.chain(patches).any(|text| self.masked(&text) != text);
        if has_any || finding.grants != original.grants || finding.resources != original.resources {
            finding.fix.options.clear();
        }
    }
}
