//! The same rules as a scan's, on code alone. No I/O.

mod perhaps;
mod root;

use std::collections::{BTreeMap, HashMap};

pub use root::LintedRoot;

use crate::detect::{self, Facts, Memory, Settings, View};
use crate::evaluate::WORKSPACE;
use crate::history::{Edition, StateHistory};
use crate::lifecycle;
use crate::model::{Apply, Claim, Clouds, Finding, NotChecked, Scope, StateName, Status, Time};

pub struct Lint<'a> {
    pub roots: &'a [&'a LintedRoot],
    pub clouds: Clouds,
    pub settings: Settings,
    pub now: Time,
}

/// The claims of one root module on one scope.
type Share<'a> = (&'a LintedRoot, Vec<Claim>);

impl Lint<'_> {
    /// Most severe first.
    pub fn findings(&self) -> (Vec<Finding>, Vec<NotChecked>) {
        let (mut findings, mut not_checked) = (Vec::new(), Vec::new());
        let mut scopes: BTreeMap<_, Vec<Share>> = BTreeMap::new();
        for root in self.roots.iter().copied() {
            for (scope, claims) in &root.claims {
                let apart = root.is_library.then_some(&root.name);
                scopes.entry((scope, apart)).or_default().push((root, claims.clone()));
            }
            if !root.flaws.is_empty() {
                findings.extend(self.judge(&Scope::code_of(&root.name), vec![(root, Vec::new())], &mut not_checked));
            }
        }
        for ((scope, _), shares) in scopes {
            findings.extend(self.judge(scope, shares, &mut not_checked));
        }
        findings.extend(perhaps::conflicts(self, &findings, &mut not_checked));
        findings.sort_by_key(|finding| (finding.rank(), finding.id.clone()));
        (findings, not_checked)
    }

    fn judge(&self, scope: &Scope, shares: Vec<Share>, not_checked: &mut Vec<NotChecked>) -> Vec<Finding> {
        let roots: HashMap<_, _> = shares.iter().map(|(root, _)| (&root.name, *root)).collect();
        let states = shares.into_iter().map(|(root, claims)| {
            let mut state = StateHistory::new(root.name.clone(), self.now);
            state.editions.push(Edition::new(Apply { serial: 0, after: None, at: self.now }, claims));
            state.flaws = if scope.is_code() { root.flaws.clone() } else { Vec::new() };
            state.read_with(Some(root.code.clone()));
            state
        });
        let facts = Facts { scope: scope.clone(), clouds: self.clouds, states: states.collect(), ..Facts::default() };
        let view = View::new(&facts, self.settings, self.now);
        let verdict = detect::judge(&view, &Memory::default());
        not_checked.extend(verdict.not_checked);
        let findings = lifecycle::advance(&view, verdict.drafts, &[], &Default::default())
            .into_iter()
            .map(|record| record.finding);
        findings.filter(|finding| finding.status == Status::Open).map(|finding| finished(finding, &roots)).collect()
    }
}

fn finished(mut finding: Finding, roots: &HashMap<&StateName, &LintedRoot>) -> Finding {
    // Edits rest on what has been applied, which only a state or a plan tells.
    finding.fix.options.clear();
    let mut resources = finding.resources.iter().map(|involved| &involved.resource);
    let assumed = resources.find_map(|own| Some((own, roots.get(&own.state)?.assumed.get(&own.address)?)));
    if let Some((resource, name)) = assumed {
        let flags = if name == WORKSPACE { "--workspace" } else { "--var-file or --var" };
        let caveat = format!(
            "It assumes a value for {name} in {}. Pass {flags} if your pipeline gives another.",
            resource.state
        );
        add_caveat(&mut finding, &caveat);
    }
    finding
}

fn add_caveat(finding: &mut Finding, more: &str) {
    finding.caveat = Some(finding.caveat.take().map_or(more.to_owned(), |first| format!("{first} {more}")));
}
