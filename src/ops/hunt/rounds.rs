//! Running a hunt's rounds on demand.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::error::Error;
use crate::lab::files::Files;
use crate::lab::problem::{self, BRIEF, Problem};
use crate::lab::state::Status;
use crate::modes::hunt::{CANDIDATES, Hunt, STATUS};
use crate::modes::{self, Mode, Trigger};
use crate::ops::problem::Transition;
use crate::ops::wakes::wake_until_idle;
use crate::ops::{Command, Session, WakeBatch};
use crate::wake::{LabSnapshot, WakeOptions};

pub struct RunRounds {
    pub problem: String,
    pub rounds: usize,
    pub no_push: bool,
    /// Whether to take up a paused or stopped hunt first.
    pub resume: bool,
    /// Whether to drop what an interrupted round had done.
    pub discard_journal: bool,
}

#[derive(Serialize)]
pub struct RoundsRun {
    #[serde(flatten)]
    pub batch: WakeBatch,
    /// The hunt's status page, if the rounds have renewed it.
    #[serde(skip)]
    pub status_page: Option<PathBuf>,
    /// That page and the list of candidates, as Markdown.
    #[serde(skip)]
    pub standing: String,
}

impl Command for RunRounds {
    type Output = RoundsRun;

    async fn run(self, session: &Session<'_>) -> Result<RoundsRun> {
        let lab = session.fetched_lab(self.no_push || self.resume).await?;
        if self.resume {
            Transition::Resume.commit(&lab, &load_hunt(&lab.snapshot()?, &self.problem)?.slug, "").await?;
        }
        // The wake will work from the remote's commit if that is ahead, and from this checkout's if not.
        let newest = lab.overview().await?.snapshot;
        let problem =
            load_hunt(&newest, &self.problem).or_else(|_| load_hunt(&lab.snapshot()?, &self.problem))?;
        let (slug, status_page) = (problem.slug.clone(), lab.repo.root().join(problem.path(STATUS)));
        // An error in the brief or the ledger is shown to whoever asks, and is no reason to block the hunt.
        if newest.files.exists(&problem.path(BRIEF)) && problem.state.status != Status::Dropped {
            Hunt.next(&newest.files, problem, &Trigger::manual(lab.env.now()?))?;
        }
        let options = WakeOptions {
            problem: Some(slug.clone()),
            no_push: self.no_push,
            is_manual: true,
            discard_journal: self.discard_journal,
            ..WakeOptions::default()
        };
        let batch = wake_until_idle(&lab, options, self.rounds, session).await?;
        let has_run = batch.error.is_none() && batch.wakes.iter().any(|wake| wake.commit.is_some());
        let files = lab.snapshot()?.files;
        let pages = [STATUS, CANDIDATES].map(|name| files.text(&problem::path(&slug, name)).ok().flatten());
        let standing = pages.into_iter().flatten().collect::<Vec<_>>().join("\n");
        Ok(RoundsRun { batch, status_page: has_run.then_some(status_page), standing })
    }
}

pub(super) fn load_hunt(snapshot: &LabSnapshot, given: &str) -> Result<Problem> {
    let problem = Problem::load(&snapshot.files, &snapshot.resolve_slug(given)?)?;
    let mode = modes::of(&problem)?.name();
    if mode != Hunt.name() {
        bail!(Error::usage(
            format!("{} is not a hunt: its mode is {mode}", problem.slug),
            "use `unstuck run` for it, or start a hunt with `unstuck hunt \"your goal\"`"
        ));
    }
    Ok(problem)
}
