//! From a scope's own grants to all the access on it: from above, through groups, and by what each role held.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::held::{Heirs, Held, held_on};
use super::narrow::Narrowed;
use super::past::Past;
use super::tree::{Tree, is_a_project};
use super::{Following, HeldGrant, Question, Surroundings};
use crate::cloud::{cloud_of, reader_of};
use crate::history::Stretch;
use crate::model::{Grant, Names, Scope, Slot, Via};
use crate::store::{Db, Result, parent};

/// The rows of the scopes above are let go once they are this many.
const MOST_KEPT: usize = 50_000;

pub struct Effective {
    pub surroundings: Surroundings,
    /// All the scopes that the search is about.
    targets: BTreeSet<Scope>,
    /// Those whose own grants can give a match. None for all.
    sources: Option<BTreeSet<Scope>>,
    /// The scopes that have left a parent.
    moved: BTreeSet<Scope>,
    /// Loaded when a folded row first needs it.
    tree: Option<Tree>,
    above: HashMap<Scope, Arc<[Held]>>,
    rows_kept: usize,
}

impl Effective {
    pub fn new(question: &Question, narrowed: Narrowed, names: Arc<Names>) -> Self {
        let Narrowed { targets, sources, groups, moved } = narrowed;
        let surroundings = Surroundings::of(question, groups, names);
        Self { surroundings, targets, sources, moved, tree: None, above: HashMap::new(), rows_kept: 0 }
    }

    /// Adds what the scope inherits to its own rows.
    ///
    /// Each project is shown with all that it inherits. What lies in it has the same, and shows that only if nothing
    /// above it is in the answer.
    pub async fn inherit(
        &mut self,
        db: &mut Db,
        scope: &Scope,
        question: &Question,
        rows: &mut Vec<Held>,
    ) -> Result<()> {
        let is_folded = question.following == Following::Folded;
        if is_folded && !rows.is_empty() && !is_a_project(scope) {
            let heirs = self.heirs(db, scope, question).await?;
            rows.iter_mut().for_each(|held| held.row.inherited_by = heirs.clone());
        }
        if is_folded && !self.moved.contains(scope) {
            return Ok(());
        }
        let mut above = self.surroundings.above(db, scope).await?;
        if is_folded {
            // What it still inherits is shown where that was granted.
            above.retain(|(_, stretch)| stretch.to.is_some());
        } else if !is_a_project(scope) && above.iter().any(|(outer, _)| self.targets.contains(outer)) {
            return Ok(());
        }
        for (outer, lay_in_it) in above {
            for held in self.held_above(db, &outer, scope, question).await?.iter() {
                let Some(stretch) = held.stretch.and(&lay_in_it) else { continue };
                let row = HeldGrant {
                    scope: scope.clone(),
                    via: vec![Via::Scope { scope: outer.clone() }],
                    ..held.row.clone()
                };
                rows.push(Held { row, stretch, ..*held });
            }
        }
        Ok(())
    }

    async fn heirs(&mut self, db: &mut Db, scope: &Scope, question: &Question) -> Result<Option<Heirs>> {
        if self.tree.is_none() && parent::has_children(db, scope).await? {
            self.tree = Some(Tree::load(db, question.period).await?);
        }
        Ok(self.tree.as_ref().and_then(|tree| tree.heirs(scope)))
    }

    async fn held_above(
        &mut self,
        db: &mut Db,
        outer: &Scope,
        inner: &Scope,
        question: &Question,
    ) -> Result<Arc<[Held]>> {
        if let Some(known) = self.above.get(outer) {
            return Ok(known.clone());
        }
        if self.rows_kept > MOST_KEPT {
            (self.above, self.rows_kept) = Default::default();
        }
        let (surroundings, mut rows) = (&mut self.surroundings, Vec::new());
        if self.sources.as_ref().is_none_or(|sources| sources.contains(outer)) {
            if let Some(past) = Past::load(db, outer).await? {
                surroundings.note_doubts(outer, &past);
                let is_a_group = |member: &_| surroundings.group(outer, member).is_some();
                rows = held_on(db, outer, &past, question, &surroundings.names, is_a_group).await?.0;
            } else if reader_of(outer) != reader_of(inner) {
                // A read that covers both keeps nothing of a scope that has no grants.
                surroundings.note_unread(db, outer, "the grants that it hands down are").await?;
            }
        }
        self.rows_kept += rows.len() + 1;
        Ok(self.above.entry(outer.clone()).or_insert(rows.into()).clone())
    }

    /// The rows that one grant comes to: one for each holder, each time in which it held, and each version of the role.
    pub async fn rows(&mut self, db: &mut Db, held: &Held, question: &Question) -> Result<Vec<HeldGrant>> {
        let (surroundings, base) = (&mut self.surroundings, &held.row);
        let source = match base.via.first() {
            Some(Via::Scope { scope }) => scope,
            _ => &base.scope,
        };
        let members = match surroundings.group(source, &base.grant.member) {
            Some(group) => surroundings.members(db, &base.grant.member, &group).await?,
            None => Arc::default(),
        };
        if !held.is_asked_for && members.is_empty() {
            return Ok(Vec::new());
        }
        let (versions, mut rows) = (surroundings.versions(db, source, &base.grant.role).await?, Vec::new());
        let mut add = |row: HeldGrant, stretch: &Stretch| match &versions {
            None => rows.extend(row.during(stretch, question)),
            Some(versions) => rows.extend(versions.iter().filter_map(|version| {
                let stretch = stretch.and(&version.stretch)?;
                let (statements, defined_by) = (version.statements.clone(), version.document.clone());
                HeldGrant { statements, defined_by, ..row.clone() }.during(&stretch, question)
            })),
        };
        if held.is_asked_for {
            add(base.clone(), &held.stretch);
        }
        for reached in members.iter() {
            let Some(stretch) = held.stretch.and(&reached.stretch) else { continue };
            let member = reached.node.member.clone();
            let row = HeldGrant {
                who: surroundings.names.member(&member, cloud_of(source)).clone(),
                via: [base.via.clone(), surroundings.groups_on_the_way(source, &base.grant.member, reached)].concat(),
                defined_by: base.grant.slot().map(|(role, member)| Slot { role: role.clone(), member: member.clone() }),
                grant: Grant { member, ..base.grant.clone() },
                ..base.clone()
            };
            add(row, &stretch);
        }
        Ok(rows)
    }
}
