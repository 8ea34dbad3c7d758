//! A lab as the next wake would find it, for the commands that only look.

use anyhow::Result;

use super::control_ref::ControlRef;
use super::lab::Lab;
use super::options::WakeOptions;
use super::scheduler::{self, Decision, ObservedLease, Readiness};
use super::snapshot::LabSnapshot;
use crate::lab::control::Control;
use crate::lab::problem::{self, Problem};

use crate::modes::{self, Mode, Summary};

pub struct LabOverview<'l> {
    pub snapshot: LabSnapshot<'l>,
    pub control: Control,
    pub has_remote: bool,
    uncommitted: Vec<String>,
}

pub struct ProblemOverview {
    pub slug: String,
    pub readiness: Readiness,
    /// As the next phase would take it. `None` if its brief cannot be read.
    pub loaded: Option<(Problem, &'static dyn Mode)>,
    pub summary: Summary,
}

impl Lab {
    /// It goes by the last fetch, and does not move the branch.
    pub async fn overview(&self) -> Result<LabOverview<'_>> {
        // A checkout that cannot be written to, and so cannot be locked, can still be looked at.
        let _lock = self.repo.lock_checkout().await.ok();
        let (upstream, mut head) = (self.repo.upstream().ok().flatten(), self.head()?);
        if let Some(upstream) = &upstream
            && let Some(tip) = self.repo.remote_tip(upstream)
        {
            if tip != head && self.repo.contains(tip, head) {
                tracing::info!("showing {upstream}, which is ahead of this checkout; `git pull` catches up");
                head = tip;
            } else if !self.warn_if_rewritten(upstream) && !self.repo.contains(head, tip) {
                tracing::warn!(
                    "{upstream} has commits that this output does not include; run `git pull --rebase`"
                );
            }
        }
        let control = ControlRef::new(self, upstream.as_ref()).read()?.control;
        let mut snapshot = self.snapshot_at(head)?;
        snapshot.tally.raise_to(&control.spent);
        Ok(LabOverview {
            uncommitted: snapshot.uncommitted_paths()?,
            snapshot,
            control,
            has_remote: upstream.is_some(),
        })
    }
}

impl LabOverview<'_> {
    pub fn decide(&self, options: &WakeOptions) -> Result<Decision> {
        let options = WakeOptions { watching: scheduler::Watching::Last, ..options.clone() };
        self.snapshot.ask_scheduler(&options, &self.control, &self.uncommitted, scheduler::decide)
    }

    pub fn decide_in_parallel(&self, options: &WakeOptions) -> Result<Vec<Decision>> {
        self.snapshot.ask_scheduler(options, &self.control, &self.uncommitted, scheduler::decide_in_parallel)
    }

    pub fn leases(&self) -> Result<Vec<ObservedLease>> {
        let lab = self.snapshot.lab;
        Ok(lab.observe_leases(&self.control, lab.env.now()?))
    }

    /// Every problem, by name.
    pub fn problems(&self) -> Vec<ProblemOverview> {
        self.snapshot.statuses.keys().map(|slug| self.problem(slug)).collect()
    }

    /// An active problem's readiness names any file that cannot be read, so here such a file is only left out.
    fn problem(&self, slug: &str) -> ProblemOverview {
        let (files, readiness) = (&self.snapshot.files, self.snapshot.readiness(slug));
        let state = match readiness.step() {
            Some(step) => step.problem.state.clone(),
            None => problem::state(files, slug).unwrap_or_default(),
        };
        let problem =
            problem::brief(files, slug).ok().map(|brief| Problem { slug: slug.to_owned(), brief, state });
        let loaded = problem.and_then(|problem| modes::of(&problem).ok().map(|mode| (problem, mode)));
        let summary = loaded.as_ref().map(|(problem, mode)| mode.summary(files, problem)).unwrap_or_default();
        ProblemOverview { slug: slug.to_owned(), readiness, loaded, summary }
    }
}
