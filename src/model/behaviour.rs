//! What Terraform does with a claim's resource. Rules ask this, and never work it out from the claim's kind.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::ClaimKind;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Behaviour {
    pub in_force: InForce,
    pub on_refresh: OnRefresh,
    pub on_destroy: OnDestroy,
    /// Creating it removes nothing. The apply after that does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub removes_later: bool,
    /// It leaves the members whose names start so alone, even in its territory.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leaves: Vec<String>,
}

/// When a claim means what its state says.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InForce {
    Always,
    /// It owns nothing if `ignore_changes` names one of these arguments, which list its members.
    UnlessIgnored(Vec<String>),
    /// The state holds the live list whether or not the code sets this argument. It is a claim only where the code does.
    IfWritten(String),
}

/// What a refresh does to the resource in its state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnRefresh {
    /// It takes in whatever is live in its territory, so it may declare what the code does not.
    CopiesLive,
    DropsIfAbsent,
    DropsIfPresent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnDestroy {
    /// Others' grants go too.
    EmptiesTerritory,
    RevokesDeclared,
    Nothing,
}

impl Behaviour {
    /// Stored claims leave their behaviour out where it is this one, so these must never change.
    pub fn usual_for(kind: ClaimKind) -> &'static Self {
        static OWNER: LazyLock<Behaviour> = LazyLock::new(|| Behaviour {
            in_force: InForce::UnlessIgnored(vec!["members".into(), "policy_data".into()]),
            on_refresh: OnRefresh::CopiesLive,
            on_destroy: OnDestroy::EmptiesTerritory,
            removes_later: false,
            leaves: Vec::new(),
        });
        const fn plain(on_refresh: OnRefresh, on_destroy: OnDestroy) -> Behaviour {
            Behaviour { in_force: InForce::Always, on_refresh, on_destroy, removes_later: false, leaves: Vec::new() }
        }
        static EXCLUSIVE: Behaviour = plain(OnRefresh::CopiesLive, OnDestroy::Nothing);
        static MEMBER: Behaviour = plain(OnRefresh::DropsIfAbsent, OnDestroy::RevokesDeclared);
        static REMOVE: Behaviour = plain(OnRefresh::DropsIfPresent, OnDestroy::Nothing);
        match kind {
            ClaimKind::Policy | ClaimKind::Binding | ClaimKind::Document => &OWNER,
            ClaimKind::Exclusive => &EXCLUSIVE,
            ClaimKind::Member => &MEMBER,
            ClaimKind::Remove => &REMOVE,
        }
    }

    /// For an owner whose members are in these arguments.
    pub fn of_owner(lists: &[&str]) -> Self {
        let in_force = InForce::UnlessIgnored(lists.iter().map(|list| (*list).to_owned()).collect());
        Self { in_force, ..Self::usual_for(ClaimKind::Binding).clone() }
    }

    /// For a list that may only mirror the cloud.
    pub fn of_list(argument: &str) -> Self {
        Self { in_force: InForce::IfWritten(argument.to_owned()), ..Self::of_owner(&[]) }
    }

    /// The arguments that list an owner's members.
    pub fn lists(&self) -> &[String] {
        match &self.in_force {
            InForce::Always => &[],
            InForce::UnlessIgnored(arguments) => arguments,
            InForce::IfWritten(argument) => std::slice::from_ref(argument),
        }
    }
}
