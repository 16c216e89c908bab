//! The words that sort findings.

word_type! {
    /// What a finding is about.
    Kind { Oscillation, Conflict, DeletedPrincipal, Missing, Unexpected, Revoked, Duplicate, Unmanaged, UnstableKey,
        ModuleFanout }
}

word_type! {
    /// What brought a finding about.
    Cause {
        PolicyVsPolicy,
        PolicyVsBinding,
        PolicyVsMember,
        BindingVsBinding,
        BindingVsMember,
        ExclusiveVsBinding,
        ExclusiveVsExclusive,
        ExclusiveVsMember,
        DocumentVsDocument,
        MemberVsRemove,
        OutsideAdds,
        PerpetualReplace,
        OutsideRemoves,
        OutsideOnly,
        ScopeGone,
        RoleDeleted,
        RecreatedOutside,
        EditedOutside,
        DestroyRacesCreate,
        ParentReplaced,
        PrincipalReplaced,
        NewOwner,
        Swept,
        Agent,
        Appeared,
        Brief,
        IgnoredChange,
        PartialKey,
        CountIndex,
    }
}

word_type! {
    /// How bad a finding is, from the least to the worst.
    Severity { Low, Medium, High }
}

word_type! {
    Status {
        Open,
        Resolved,
        /// Another finding now covers it.
        Merged,
        /// Its state or scope is no longer watched.
        Unwatched,
        /// An `[[ignore]]` matches it.
        Ignored,
    }
}

word_type! {
    /// What a resource does to a finding's grants.
    Side { Removes, Both, Declares }
}

word_type! {
    /// Whether a plan is to blame for a finding.
    Effect { Introduced, Existing }
}

impl Kind {
    /// It shows in the states alone, with no live read.
    pub fn is_from_states(self) -> bool {
        match self {
            Self::Conflict | Self::Duplicate | Self::UnstableKey | Self::ModuleFanout => true,
            Self::Oscillation
            | Self::DeletedPrincipal
            | Self::Missing
            | Self::Unexpected
            | Self::Revoked
            | Self::Unmanaged => false,
        }
    }

    pub fn is_about_code(self) -> bool {
        matches!(self, Self::UnstableKey | Self::ModuleFanout)
    }

    pub fn is_fight(self) -> bool {
        matches!(self, Self::Oscillation | Self::Conflict)
    }
}

impl Status {
    /// An ignored finding is still true.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Open | Self::Ignored)
    }
}

impl Cause {
    /// Whether both sides of the fight are watched resources.
    pub fn is_between_resources(self) -> bool {
        match self {
            Self::PolicyVsPolicy
            | Self::PolicyVsBinding
            | Self::PolicyVsMember
            | Self::BindingVsBinding
            | Self::BindingVsMember
            | Self::ExclusiveVsBinding
            | Self::ExclusiveVsExclusive
            | Self::ExclusiveVsMember
            | Self::DocumentVsDocument
            | Self::MemberVsRemove => true,
            Self::OutsideAdds
            | Self::PerpetualReplace
            | Self::OutsideRemoves
            | Self::OutsideOnly
            | Self::ScopeGone
            | Self::RoleDeleted
            | Self::RecreatedOutside
            | Self::EditedOutside
            | Self::DestroyRacesCreate
            | Self::ParentReplaced
            | Self::PrincipalReplaced
            | Self::NewOwner
            | Self::Swept
            | Self::Agent
            | Self::Appeared
            | Self::Brief
            | Self::IgnoredChange
            | Self::PartialKey
            | Self::CountIndex => false,
        }
    }

    /// Where the grants of one finding differ in cause, the lowest names it. Only causes of one kind ever meet.
    pub fn precedence(self) -> u8 {
        match self {
            Self::PolicyVsPolicy | Self::ScopeGone | Self::NewOwner | Self::Appeared | Self::IgnoredChange => 0,
            Self::PolicyVsBinding | Self::RecreatedOutside | Self::Swept | Self::Brief | Self::PartialKey => 1,
            Self::PolicyVsMember | Self::DestroyRacesCreate | Self::Agent | Self::CountIndex => 2,
            Self::BindingVsBinding | Self::ParentReplaced => 3,
            Self::ExclusiveVsBinding | Self::PrincipalReplaced => 4,
            Self::BindingVsMember | Self::EditedOutside => 5,
            Self::ExclusiveVsExclusive | Self::RoleDeleted => 6,
            Self::ExclusiveVsMember => 7,
            Self::DocumentVsDocument => 8,
            Self::MemberVsRemove => 9,
            Self::OutsideAdds => 10,
            Self::PerpetualReplace => 11,
            Self::OutsideRemoves => 12,
            Self::OutsideOnly => 13,
        }
    }
}
