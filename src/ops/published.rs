//! What a person can ask of a published report: an answer, a revision, or a refresh.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;

use super::request::Command;
use super::session::Session;
use super::wake_report::{WakeBatch, WakeReport};
use super::wakes::{MAX_WAKES, wake_while};
use crate::cause::Cause;
use crate::error::Error;
use crate::lab::brief;
use crate::lab::changes::Changes;
use crate::lab::files::Files;
use crate::lab::problem::{self, BRIEF, Problem};
use crate::lab::request::{self, RequestKind};
use crate::lab::state::Status;
use crate::lab::tag::Tag;
use crate::modes::lab_phases::WATCH;
use crate::modes::research::{self, ANSWERS, REPORT, REVISION};
use crate::modes::{self, DEFAULT_MODE};
use crate::text;
use crate::text::markdown;
use crate::wake::scheduler::Watching;
use crate::wake::{Lab, LabSnapshot, WakeOptions};

const MAX_REQUEST_CHARS: usize = 4_000;

/// A question, or the change that is wanted.
pub struct Wish {
    pub problem: String,
    pub text: String,
    pub no_push: bool,
}

impl Wish {
    /// The lab as the remote has it, the problem's slug, and the words.
    async fn open(&self, verb: &str, session: &Session<'_>) -> Result<(Lab, String, String)> {
        let (lab, words) = (session.lab()?, text::one_line(&self.text));
        if !(1..=MAX_REQUEST_CHARS).contains(&words.chars().count()) {
            let what = if words.is_empty() {
                "empty".into()
            } else {
                format!("longer than {MAX_REQUEST_CHARS} characters")
            };
            bail!(Error::usage(
                format!("the text is {what}"),
                format!("try `unstuck {verb} {} \"a sentence or two\"`", self.problem)
            ));
        }
        lab.catch_up().await?;
        let slug = lab.snapshot()?.resolve_slug(&self.problem)?;
        Ok((lab, slug, words))
    }
}

fn is_being_revised(snapshot: &LabSnapshot, slug: &str) -> bool {
    snapshot.status(slug) != Some(Status::Published) && snapshot.files.exists(&problem::path(slug, REVISION))
}

/// Fails unless this is a research problem with a published report.
fn published_problem(snapshot: &LabSnapshot, slug: &str) -> Result<Problem> {
    let problem = Problem::load(&snapshot.files, slug)?;
    let (mode, status) = (modes::of(&problem)?.name(), problem.state.status);
    if mode != DEFAULT_MODE {
        bail!(Error::usage(
            format!("{slug} is a {mode} problem, and has no checked report"),
            "this command is for research"
        ));
    } else if is_being_revised(snapshot, slug) {
        let hint =
            format!("finish that with `unstuck refresh {slug}`, or give it up with `unstuck drop {slug}`");
        bail!(Error::usage(format!("{slug} is being revised"), hint));
    } else if status != Status::Published || !snapshot.files.exists(&problem.path(REPORT)) {
        bail!(Error::usage(
            format!("{slug} has no published report; it is {status}"),
            format!("steer the work with `unstuck say {slug} \"…\"`")
        ));
    }
    Ok(problem)
}

/// Commits a request unless it is waiting already, and gives its path. Any wake can then deal with it.
async fn file_request(lab: &Lab, slug: &str, kind: RequestKind, words: &str) -> Result<String> {
    let (snapshot, path) = (lab.snapshot()?, request::path(slug, kind, words));
    let problem = published_problem(&snapshot, slug)?;
    warn_of_uncommitted(lab, slug)?;
    if !snapshot.files.exists(&path) {
        let mut changes = Changes::default();
        changes.write(&path, format!("{words}\n"));
        if kind == RequestKind::Revision {
            let (today, remark) = (lab.env.now()?.date(), request::as_remark(words));
            changes.edit(problem.path(BRIEF), move |file| brief::add_remark(file, today, &remark));
        }
        let verb = if kind == RequestKind::Question { "Ask" } else { "Revise" };
        lab.commit(&changes, &format!("{verb} {slug}: {words}")).await?;
    }
    Ok(path)
}

fn warn_of_uncommitted(lab: &Lab, slug: &str) -> Result<()> {
    if let Some(path) = lab.repo.uncommitted_in(&[problem::path(slug, "")])?.first() {
        tracing::warn!("{path} has uncommitted edits, which a wake does not see; commit them");
    }
    Ok(())
}

fn options(slug: &str, no_push: bool) -> WakeOptions {
    WakeOptions { problem: Some(slug.to_owned()), no_push, ..WakeOptions::default() }
}

/// The path of the last answer to a question, among those that `counts` takes.
pub(super) fn answer_to(
    question: &str,
    slug: &str,
    files: &dyn Files,
    counts: impl Fn(&str) -> bool,
) -> Option<String> {
    let (folder, title) = (problem::path(slug, ANSWERS), format!("# {}\n", markdown::escape(question)));
    let is_answer = |path: &String| {
        counts(path) && files.text(path).ok().flatten().is_some_and(|text| text.starts_with(&title))
    };
    files.list(&folder).into_iter().map(|name| format!("{folder}/{name}")).rfind(is_answer)
}

/// Commits a question or a request for a revision, and leaves it to the next wakes.
pub struct FileRequest {
    pub problem: String,
    pub kind: RequestKind,
    pub text: String,
}

impl Command for FileRequest {
    type Output = ();

    async fn run(self, session: &Session<'_>) -> Result<()> {
        let verb = if self.kind == RequestKind::Question { "ask" } else { "revise" };
        let (lab, slug, words) =
            Wish { problem: self.problem, text: self.text, no_push: false }.open(verb, session).await?;
        file_request(&lab, &slug, self.kind, &words).await.map(drop)
    }
}

/// Checks a report now, and leaves its refresh to the next wakes. It gives whether there is one.
pub struct StartRefresh {
    pub problem: String,
}

impl Command for StartRefresh {
    type Output = bool;

    async fn run(self, session: &Session<'_>) -> Result<bool> {
        let lab = session.lab()?;
        let slug = lab.snapshot()?.resolve_slug(&self.problem)?;
        if !is_being_revised(&lab.snapshot()?, &slug) {
            published_problem(&lab.snapshot()?, &slug)?;
            if let Some(error) = check_and_open(&lab, &slug, false, session).await?.error {
                // A later wake can get past these. Any other fault would keep every later comment waiting.
                let passes = [Cause::Interrupted, Cause::Remote, Cause::Race].contains(&error.cause);
                bail!(if passes { error } else { error.into_usage() });
            }
        }
        Ok(is_being_revised(&lab.snapshot()?, &slug))
    }
}

pub struct Ask(pub Wish);

#[derive(Serialize)]
pub struct Asked {
    #[serde(flatten)]
    pub batch: WakeBatch,
    /// The answer and its file. `None` if none passed the checks, or if the question still waits.
    pub answer: Option<String>,
    pub path: Option<PathBuf>,
    /// Whether a later wake is to answer it.
    pub waiting: bool,
}

impl Command for Ask {
    type Output = Asked;

    async fn run(self, session: &Session<'_>) -> Result<Asked> {
        let (lab, slug, question) = self.0.open("ask", session).await?;
        let before = lab.snapshot()?.files;
        let request = file_request(&lab, &slug, RequestKind::Question, &question).await?;
        let is_waiting = || lab.snapshot().is_ok_and(|snapshot| snapshot.files.exists(&request));
        let batch = wake_while(&lab, options(&slug, self.0.no_push), session, |done| {
            done.len() < MAX_WAKES && is_waiting()
        })
        .await?;

        let (files, waiting) = (lab.snapshot()?.files, is_waiting());
        // Another runner may have answered it.
        let path = answer_to(&question, &slug, &files, |path| !before.exists(path));
        let answer = path.as_ref().map(|path| files.text(path)).transpose()?.flatten();
        Ok(Asked { batch, answer, path: path.map(|path| lab.repo.root().join(path)), waiting })
    }
}

/// What became of one report.
#[derive(Serialize)]
pub struct ReportUpdate {
    pub slug: String,
    pub status: Status,
    /// Whether a new version was published.
    pub revised: bool,
    /// Whether work on it is left for later wakes.
    pub waiting: bool,
    pub report: PathBuf,
}

#[derive(Serialize)]
pub struct Updated {
    #[serde(flatten)]
    pub batch: WakeBatch,
    pub reports: Vec<ReportUpdate>,
}

fn has_work_left(snapshot: &LabSnapshot, slug: &str) -> bool {
    is_being_revised(snapshot, slug) || request::has_pending(&snapshot.files, slug)
}

async fn finish_work(lab: &Lab, slug: &str, no_push: bool, session: &Session<'_>) -> Result<WakeBatch> {
    let goes_on = |done: &[WakeReport]| {
        done.len() < MAX_WAKES && lab.snapshot().is_ok_and(|now| has_work_left(&now, slug))
    };
    wake_while(lab, options(slug, no_push), session, goes_on).await
}

fn update_of(lab: &Lab, slug: &str, wakes: &[WakeReport]) -> Result<ReportUpdate> {
    let snapshot = lab.snapshot()?;
    let is_new_version =
        |wake: &WakeReport| wake.record.as_ref().is_some_and(|it| it.is(Tag::REVISED) && it.cause.is_none());
    Ok(ReportUpdate {
        slug: slug.to_owned(),
        status: snapshot.readiness(slug).status(),
        revised: wakes.iter().any(is_new_version),
        waiting: has_work_left(&snapshot, slug),
        report: lab.repo.root().join(problem::path(slug, REPORT)),
    })
}

pub struct Revise(pub Wish);

impl Command for Revise {
    type Output = Updated;

    async fn run(self, session: &Session<'_>) -> Result<Updated> {
        let (lab, slug, wish) = self.0.open("revise", session).await?;
        let snapshot = lab.snapshot()?;
        // The same command again carries on.
        let is_under_way = is_being_revised(&snapshot, &slug)
            && problem::brief(&snapshot.files, &slug)?.text.contains(&request::as_remark(&wish));
        if !is_under_way {
            file_request(&lab, &slug, RequestKind::Revision, &wish).await?;
        }
        let batch = finish_work(&lab, &slug, self.0.no_push, session).await?;
        Ok(Updated { reports: vec![update_of(&lab, &slug, &batch.wakes)?], batch })
    }
}

/// Checks one report, or all, and brings those that are stale up to date.
pub struct Refresh {
    pub problem: Option<String>,
    pub no_push: bool,
}

impl Command for Refresh {
    type Output = Updated;

    async fn run(self, session: &Session<'_>) -> Result<Updated> {
        let lab = session.lab()?;
        lab.catch_up().await?;
        let snapshot = lab.snapshot()?;
        let mut slugs = problem::slugs(&snapshot.files);
        if let Some(given) = &self.problem {
            slugs = vec![snapshot.resolve_slug(given)?];
            if !is_being_revised(&snapshot, &slugs[0]) {
                published_problem(&snapshot, &slugs[0])?;
            }
        }
        slugs.retain(|slug| is_being_revised(&snapshot, slug) || published_problem(&snapshot, slug).is_ok());

        let mut all = Updated { batch: WakeBatch::empty(&lab), reports: Vec::new() };
        for slug in &slugs {
            let batch = refresh(&lab, slug, self.no_push, session).await?;
            all.reports.push(update_of(&lab, slug, &batch.wakes)?);
            // One report that cannot be checked says nothing of the others. A provider that is down does.
            let is_own_fault = batch.last.as_ref().is_some_and(|last| last.phase == WATCH.name);
            let stops =
                batch.error.as_ref().is_some_and(|error| !is_own_fault || error.cause == Cause::Interrupted);
            all.batch.append(batch);
            if stops {
                break;
            }
        }
        Ok(all)
    }
}

async fn refresh(lab: &Lab, slug: &str, no_push: bool, session: &Session<'_>) -> Result<WakeBatch> {
    warn_of_uncommitted(lab, slug)?;
    let mut batch = WakeBatch::empty(lab);
    if !is_being_revised(&lab.snapshot()?, slug) {
        batch = check_and_open(lab, slug, no_push, session).await?;
    }
    if batch.error.is_none() && is_being_revised(&lab.snapshot()?, slug) {
        batch.append(finish_work(lab, slug, no_push, session).await?);
    }
    Ok(batch)
}

/// Checks a report against its sources, and opens its refresh if it is stale.
async fn check_and_open(lab: &Lab, slug: &str, no_push: bool, session: &Session<'_>) -> Result<WakeBatch> {
    let check = WakeOptions { watching: Watching::Asked, ..options(slug, no_push) };
    // A wake before the check may only record the cost of one that died.
    let is_unchecked =
        |done: &[WakeReport]| done.len() < MAX_WAKES && done.iter().all(|wake| wake.phase != WATCH.name);
    // The check's commit must not have the request's id, or a kill after it would make the request look done.
    let batch = wake_while(&Lab::open(lab.repo.root(), &lab.env)?, check, session, is_unchecked).await?;
    if let Some(last) = batch.last.as_ref().filter(|last| last.phase != WATCH.name && batch.error.is_none()) {
        bail!(Error::usage(format!("{slug} cannot be checked now: {}", last.reason), "see `unstuck status`"));
    }
    let snapshot = lab.snapshot()?;
    if batch.error.is_none() && !is_being_revised(&snapshot, slug) {
        let problem = Problem::load(&snapshot.files, slug)?;
        if let Some(changes) = research::open_refresh(&snapshot.files, &problem, lab.env.now()?.date())? {
            lab.commit(&changes, &format!("Refresh {slug}")).await?;
        }
    }
    Ok(batch)
}
