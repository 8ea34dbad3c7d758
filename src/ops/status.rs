//! Where the lab stands.

use anyhow::Result;
use serde::Serialize;
use time::OffsetDateTime;
use time::serde::rfc3339;

use super::next::NextWake;
use super::request::Command;
use super::session::Session;
use crate::lab::money::Usd;
use crate::lab::problem;
use crate::lab::state::Status;
use crate::modes::DEFAULT_MODE;
use crate::wake::scheduler::ObservedLease;
pub use crate::wake::{ActionItem, ActionKind};
use crate::wake::{LabSnapshot, ProblemOverview, WakeOptions};

pub struct ShowStatus {
    pub is_offline: bool,
}

#[derive(Serialize)]
pub struct LabStatus {
    pub needs: Vec<ActionItem>,
    pub problems: Vec<ProblemStatus>,
    pub spend: Spending,
    pub next: NextWake,
    pub overdue: bool,
    #[serde(with = "rfc3339::option")]
    pub last_wake: Option<OffsetDateTime>,
    #[serde(rename = "claims")]
    pub leases: Vec<LeaseStatus>,
}

#[derive(Serialize)]
pub struct ProblemStatus {
    pub slug: String,
    pub title: Option<String>,
    pub mode: &'static str,
    pub status: Status,
    pub milestone: usize,
    /// The milestone in the mode's own words, such as `M2` or `round 7`.
    #[serde(skip)]
    pub position: Option<String>,
    pub attempt: usize,
    pub cost_usd: Usd,
    /// Why it is blocked, if it is.
    pub blocked: Option<String>,
}

#[derive(Serialize)]
pub struct Spending {
    pub today_usd: Usd,
    pub total_usd: Usd,
    /// What running and dead wakes have set aside.
    pub reserved_usd: Usd,
    pub day_budget_usd: Usd,
}

#[derive(Serialize)]
pub struct LeaseStatus {
    pub problem: Option<String>,
    pub phase: String,
    #[serde(with = "rfc3339")]
    pub expires: OffsetDateTime,
}

impl Command for ShowStatus {
    type Output = LabStatus;

    async fn run(self, session: &Session<'_>) -> Result<LabStatus> {
        let lab = session.fetched_lab(self.is_offline).await?;
        let (overview, now) = (lab.overview().await?, lab.env.now()?);
        let (problems, leases) = (overview.problems(), overview.leases()?);
        let next = overview.decide(&WakeOptions::default())?;
        let lease = |ObservedLease { lease, .. }: &ObservedLease| LeaseStatus {
            problem: lease.problem().map(str::to_owned),
            phase: lease.phase.clone(),
            expires: lease.expires,
        };
        Ok(LabStatus {
            needs: overview.action_items(&next, &problems, now),
            problems: problems.into_iter().map(|problem| describe(problem, &overview.snapshot)).collect(),
            spend: spending(&overview.snapshot, &leases, now),
            next: NextWake::of(&next),
            overdue: overview.is_overdue(&next, now),
            last_wake: overview.control.last_wake,
            leases: leases.iter().map(lease).collect(),
        })
    }
}

fn describe(
    ProblemOverview { slug, readiness, loaded, summary }: ProblemOverview,
    snapshot: &LabSnapshot,
) -> ProblemStatus {
    let (title, mode, state) = match loaded {
        Some((problem, mode)) => (Some(problem.brief.title), mode.name(), problem.state),
        None => (None, DEFAULT_MODE, problem::state(&snapshot.files, &slug).unwrap_or_default()),
    };
    ProblemStatus {
        title,
        mode,
        status: readiness.status(),
        milestone: state.milestone,
        position: summary.position,
        attempt: state.attempt,
        cost_usd: snapshot.tally.account(&slug).usd,
        blocked: readiness.why_blocked(),
        slug,
    }
}

fn spending(snapshot: &LabSnapshot, leases: &[ObservedLease], now: OffsetDateTime) -> Spending {
    Spending {
        today_usd: snapshot.tally.spent_on(now.date()),
        total_usd: snapshot.tally.total_usd,
        reserved_usd: leases.iter().fold(Usd::ZERO, |sum, lease| sum + lease.owed().cost_usd),
        day_budget_usd: snapshot.config.budget.day_usd,
    }
}

/// The spend alone, without a fetch.
pub struct ShowSpending;

impl Command for ShowSpending {
    type Output = Spending;

    async fn run(self, session: &Session<'_>) -> Result<Spending> {
        let lab = session.lab()?;
        let overview = lab.overview().await?;
        Ok(spending(&overview.snapshot, &overview.leases()?, lab.env.now()?))
    }
}
