//! The same few blocks, as each cloud's provider writes them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::cloud::google::project_scope;
use crate::model::{Grant, Member, Role, Scope};
use crate::testing::resource;

/// A role and a member.
pub type Pair = (u8, u8);

const ACCOUNT: &str = "arn:aws:iam::111122223333";

#[derive(Clone, Copy, Debug)]
pub enum Cloud {
    Google,
    Aws,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    Single(Pair),
    /// On Google, a role with all of its members. On AWS, a member with all of its roles.
    Owner(u8, BTreeSet<u8>),
}

impl Cloud {
    pub fn scope(self) -> Scope {
        match self {
            Self::Google => project_scope("p"),
            Self::Aws => Scope::from_canonical(&format!("{ACCOUNT}:root")),
        }
    }

    pub fn grant(self, (role, member): Pair) -> Grant {
        let (role, member) = match self {
            Self::Google => (format!("roles/r{role}"), format!("user:m{member}@example.com")),
            Self::Aws => (format!("{ACCOUNT}:policy/r{role}"), format!("role/m{member}")),
        };
        Grant { role: Role::new(&role), condition: None, member: Member::from_canonical(&member) }
    }

    /// Turns a grant into what an owner owns and its entry in the list, and back.
    fn by_owner(self, (one, other): Pair) -> Pair {
        match self {
            Self::Google => (one, other),
            Self::Aws => (other, one),
        }
    }

    pub fn declared(self, block: &Block) -> BTreeSet<Pair> {
        match block {
            Block::Single(pair) => BTreeSet::from([*pair]),
            Block::Owner(owned, list) => list.iter().map(|entry| self.by_owner((*owned, *entry))).collect(),
        }
    }

    /// Whether the block declares the grant, or would remove it.
    pub fn touches(self, block: &Block, pair: Pair) -> bool {
        match block {
            Block::Single(own) => *own == pair,
            Block::Owner(owned, _) => self.by_owner(pair).0 == *owned,
        }
    }

    /// What a refresh makes of the block's state.
    pub fn refreshed(self, block: &Block, live: &BTreeSet<Pair>) -> Option<Block> {
        let own = live.iter().filter(|pair| self.touches(block, **pair));
        match block {
            Block::Single(pair) => live.contains(pair).then_some(Block::Single(*pair)),
            Block::Owner(owned, _) => Some(Block::Owner(*owned, own.map(|pair| self.by_owner(*pair).1).collect())),
        }
    }

    /// A resource that tells a state's account, and grants nothing.
    pub fn marker(self) -> Value {
        json!({"mode": "data", "type": "aws_caller_identity", "name": "own",
            "instances": [{"attributes": {"account_id": "111122223333", "arn": format!("{ACCOUNT}:user/ci")}}]})
    }

    pub fn resource(self, name: &str, block: &Block) -> Value {
        let grants = Vec::from_iter(self.declared(block).into_iter().map(|pair| self.grant(pair)));
        let (roles, members): (Vec<_>, Vec<_>) = grants.iter().map(|grant| (&grant.role, &grant.member)).unzip();
        let (r#type, attributes) = match (self, block) {
            (Self::Google, Block::Single(_)) => {
                ("google_project_iam_member", json!({"project": "p", "role": roles[0], "member": members[0]}))
            }
            (Self::Google, Block::Owner(role, _)) => (
                "google_project_iam_binding",
                json!({"project": "p", "role": format!("roles/r{role}"), "members": members}),
            ),
            (Self::Aws, Block::Single((_, member))) => {
                ("aws_iam_role_policy_attachment", json!({"role": format!("m{member}"), "policy_arn": roles[0]}))
            }
            (Self::Aws, Block::Owner(member, _)) => (
                "aws_iam_role_policy_attachments_exclusive",
                json!({"role_name": format!("m{member}"), "policy_arns": roles}),
            ),
        };
        resource(r#type, name, attributes)
    }
}
