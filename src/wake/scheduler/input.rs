//! All that a decision depends on.

use std::collections::BTreeMap;

use crate::lab::config::Config;
use crate::lab::control::{Deferral, Lease};
use crate::lab::files::Files;
use crate::lab::record::Spend;
use crate::lab::tally::{Statuses, Tally};
use crate::lab::watch::Watches;
use crate::modes::job::AdHocJob;
use crate::modes::review::audit::AuditItem;
use crate::modes::{PhaseSpec, Trigger};

#[derive(Clone, Copy)]
pub struct SchedulerInput<'a> {
    pub files: &'a dyn Files,
    pub statuses: &'a Statuses,
    pub config: &'a Config,
    pub tally: &'a Tally,
    pub leases: &'a [ObservedLease],
    pub deferred: &'a BTreeMap<String, Deferral>,
    pub trigger: Trigger<'a>,
    /// The one problem to consider, if the wake is limited to it.
    pub only: Option<&'a str>,
    /// What a person asks for in place of the scheduler's choice.
    pub job: Option<&'a AdHocJob>,
    /// `None` if this wake may not work on audits.
    pub audits: Option<&'a [AuditItem]>,
    pub watches: &'a Watches,
    pub watching: Watching,
    pub uncommitted: &'a [String],
    pub price: &'a dyn Fn(PhaseSpec) -> Price,
}

/// Which checks of published problems a decision may choose.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Watching {
    /// All that are due, before other work. A check that finds nothing does not use up the wake.
    #[default]
    First,
    /// For telling a person what comes next. A routine check seldom commits, so it is named only if nothing else is.
    Last,
    /// A person asks for a check of the one problem, and for nothing else.
    Asked,
    /// The wake has spent enough time on checks.
    Done,
}

/// What a phase's models cost.
#[derive(Clone, Copy, PartialEq)]
pub enum Price {
    Free,
    /// The models that are tried first are free, but a paid one is next in line.
    FreeFirst,
    Paid,
}

/// What has become of the wake that took a lease.
#[derive(Debug, Clone, PartialEq)]
pub enum LeaseState {
    Running,
    /// Its process has ended, and its journal is in this checkout.
    Crashed {
        spend: Spend,
        got_further: bool,
    },
    /// The lease has run out, and there is no journal to say what the wake spent.
    Expired,
}

#[derive(Debug, Clone)]
pub struct ObservedLease {
    pub lease: Lease,
    pub state: LeaseState,
}

impl ObservedLease {
    /// What it counts as against the budgets.
    pub fn owed(&self) -> Spend {
        let mut owed = self.lease.carried.clone();
        match &self.state {
            LeaseState::Crashed { spend, .. } => owed.add(spend),
            LeaseState::Running | LeaseState::Expired => owed.cost_usd += self.lease.reserved,
        }
        owed
    }

    /// How many wakes in a row have died without getting any further.
    pub fn deaths(&self) -> u32 {
        if matches!(self.state, LeaseState::Crashed { got_further: true, .. }) {
            0
        } else {
            self.lease.deaths + 1
        }
    }
}
