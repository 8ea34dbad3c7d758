//! What a command is given while it runs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use anyhow::bail;

use super::wake_report::WakeReport;
use crate::env::Env;
use crate::error::Error;
use crate::wake::{Interrupt, Lab};

/// The caller's side of a command that takes a while.
pub trait Frontend {
    /// Called after each wake of a batch. `is_first` tells whether it was the first.
    fn on_wake(&self, _report: &WakeReport, _is_first: bool) {}

    /// Something to know before money is spent, such as an estimate.
    fn announce(&self, _text: &str) {}

    /// A person's answer. `None` if they skip the question, or if nobody is there.
    fn ask(&self, _question: &str) -> Option<String> {
        None
    }

    /// Whether a file or a folder that a brief or a document leads to may be read. The path is canonical.
    fn may_read(&self, _path: &Path) -> bool {
        true
    }

    /// Whether the folder that the request is for may be made into a lab, although nobody has named it for that.
    fn may_make_lab_unasked(&self) -> bool {
        true
    }

    /// Called just before work that must end in good order, so that a front end can start to catch signals then.
    fn interrupt(&self) -> Result<Interrupt> {
        Ok(Interrupt::never())
    }
}

/// A front end with nobody behind it.
pub struct Unattended;

impl Frontend for Unattended {}

pub struct Session<'a> {
    pub(super) dir: &'a Path,
    pub(super) env: &'a Env,
    pub(super) frontend: &'a dyn Frontend,
    /// For every commit that the request leads to.
    pub(super) trailers: String,
}

impl Session<'_> {
    /// Where a path is that a person gave.
    pub(crate) fn path(&self, given: &Path) -> PathBuf {
        self.dir.join(given)
    }

    pub(crate) fn lab(&self) -> Result<Lab> {
        self.within_reach(Lab::open(self.dir, self.env)?)
    }

    /// A lab is found from any folder inside it, so its top may be above what the front end may read.
    pub(super) fn within_reach(&self, lab: Lab) -> Result<Lab> {
        if !self.frontend.may_read(&lab.repo.root().canonicalize()?) {
            let what =
                format!("the lab in {} is outside the folder that may be read", lab.repo.root().display());
            bail!(Error::usage(what, "start the server at the top of the lab"));
        }
        Ok(self.for_this_request(lab))
    }

    pub(crate) async fn fetched_lab(&self, is_offline: bool) -> Result<Lab> {
        if is_offline { self.lab() } else { self.lab()?.fetched().await }
    }

    pub(super) fn for_this_request(&self, lab: Lab) -> Lab {
        Lab { request_trailers: self.trailers.clone(), ..lab }
    }
}
