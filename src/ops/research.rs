//! Taking one question all the way to a report.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Serialize, Serializer};
use serde_json::json;

use super::add::{BriefInput, NewProblem};
use super::init;
use super::request::Command;
use super::session::Session;
use super::wake_report::WakeBatch;
use super::wakes::{MAX_WAKES, wake_until_idle};
use crate::lab::brief;
use crate::lab::files::Files;
use crate::lab::money::Usd;
use crate::lab::problem;
use crate::lab::state::Status;
use crate::modes::research::{self, REPORT};
use crate::wake::WakeOptions;

pub struct Research {
    pub brief: BriefInput,
    /// The lab to use or to make. By default it is the one that the session is in.
    pub lab: Option<PathBuf>,
    pub no_push: bool,
    /// Whether the work pauses after the plan.
    pub review_plan: bool,
}

pub struct Researched {
    pub batch: WakeBatch,
    pub slug: String,
    pub status: Status,
    /// The report's path and text, if it is published.
    pub report: Option<(PathBuf, String)>,
    /// Of the whole problem, earlier runs included.
    pub cost_usd: Usd,
}

impl Researched {
    pub fn finding(&self) -> Option<String> {
        self.report.as_ref().map(|(_, text)| research::finding(text))
    }
}

/// The batch's JSON, with its `problem` set even if no wake ran.
impl Serialize for Researched {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut json = json!(self.batch);
        json["problem"] = json!(self.slug);
        json["status"] = json!(self.status);
        json["report"] = json!(self.report.as_ref().map(|(path, _)| path.display().to_string()));
        json.serialize(serializer)
    }
}

impl Command for Research {
    type Output = Researched;

    async fn run(self, session: &Session<'_>) -> Result<Researched> {
        let mut new = NewProblem::read(self.brief, Some(&research::Research), session.dir)?;
        if self.review_plan {
            new.file = brief::with_setting(&new.file, "review_plan", "true");
        }
        let lab = init::open_or_make(self.lab.as_deref(), session).await?;
        new.avoid_slug_of_another(&lab)?;
        new.commit_if_new(&lab).await?;
        let slug = new.slug;
        let options =
            WakeOptions { problem: Some(slug.clone()), no_push: self.no_push, ..WakeOptions::default() };
        let batch = wake_until_idle(&lab, options, MAX_WAKES, session).await?;

        let snapshot = lab.snapshot()?;
        let (status, path) = (snapshot.readiness(&slug).status(), problem::path(&slug, REPORT));
        let text = snapshot.files.text(&path)?.filter(|_| status == Status::Published);
        let report = text.map(|text| (lab.repo.root().join(path), text));
        Ok(Researched { batch, cost_usd: snapshot.tally.account(&slug).usd, slug, status, report })
    }
}
