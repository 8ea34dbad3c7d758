//! Finding the remarks that a person adds while a phase runs, so that its agents hear them and its work still lands.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use futures_util::future::LocalBoxFuture;
use git2::Oid;

use super::control_ref::ControlRef;
use crate::agent::Remarks;
use crate::lab::brief;
use crate::lab::files::Files;
use crate::lab::request;
use crate::meter::Meter;
use crate::text;

/// How long a remote that did not answer is left alone.
const REST: Duration = Duration::from_secs(120);

/// The remarks by which the brief at `path` differs in `new`. `None` if it differs in no way, or in another too.
pub fn added_remarks(old: &dyn Files, new: &dyn Files, path: &str) -> Option<Vec<String>> {
    if old.id(path) == new.id(path) {
        return None;
    }
    brief::added_remarks(&old.text(path).ok()??, &new.text(path).ok()??)
}

pub struct RemarkFinder<'a> {
    control_ref: &'a ControlRef<'a>,
    /// The lab as the phase took it, and the path of the brief.
    base: &'a dyn Files,
    brief: String,
    meter: &'a Meter,
    found: RefCell<Vec<String>>,
    /// The number of model calls at the last look at the remote. Until there is another, little time has passed.
    calls_seen: Cell<u64>,
    failed_at: Cell<Option<Instant>>,
}

impl<'a> RemarkFinder<'a> {
    pub fn new(
        control_ref: &'a ControlRef<'a>,
        base: &'a dyn Files,
        brief: String,
        meter: &'a Meter,
    ) -> Self {
        Self {
            control_ref,
            base,
            brief,
            meter,
            found: RefCell::default(),
            calls_seen: Cell::new(0),
            failed_at: Cell::new(None),
        }
    }

    pub fn all(&self) -> Vec<String> {
        self.found.borrow().clone()
    }

    /// A remote that cannot be reached stops nothing here. The landing reports it.
    async fn remote_tip(&self) -> Option<Oid> {
        let (repo, upstream) = (&self.control_ref.lab.repo, self.control_ref.upstream?);
        let has_called = self.calls_seen.replace(self.meter.calls()) != self.meter.calls();
        let is_resting = self.failed_at.get().is_some_and(|at| at.elapsed() < REST);
        if has_called && !is_resting && repo.fetch_if_moved(upstream).await.is_err() {
            self.failed_at.set(Some(Instant::now()));
        }
        repo.remote_tip(upstream)
    }
}

impl Remarks for RemarkFinder<'_> {
    fn look(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(async {
            let repo = &self.control_ref.lab.repo;
            let tips = [self.remote_tip().await, repo.head().ok().flatten()];
            for files in tips.into_iter().flatten().filter_map(|tip| repo.snapshot(Some(tip)).ok()) {
                for remark in added_remarks(self.base, &files, &self.brief).unwrap_or_default() {
                    if !self.found.borrow().contains(&remark) {
                        tracing::info!("passing on your remark: {}", text::clip(&remark, 160));
                        self.found.borrow_mut().push(remark);
                    }
                }
            }
        })
    }

    fn found(&self) -> Vec<String> {
        // A request for a revision is for a later phase.
        self.all().into_iter().filter(|remark| !request::is_remark(remark)).collect()
    }
}
