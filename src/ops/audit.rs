//! The owner's audit of the judge: listing what waits for an answer, and recording the answers.

use anyhow::{Result, bail};
use serde::Serialize;

use super::request::Command;
use super::session::Session;
use crate::error::Error;
pub use crate::evidence::receipt::ClaimCheck;
use crate::lab::changes::{Changes, Overlay};
use crate::lab::files::Files;
use crate::modes::research::{ArtifactStore, CheckResult, VERDICTS};
use crate::modes::review::audit::{self, AuditItem, Field};
pub use crate::modes::review::audit::{Answer, Answers, proposal};
use crate::modes::review::passes_of;
use crate::wake::Lab;

/// Lists the artifacts that wait for an answer, after drawing more or recording an answer if that is asked for.
#[derive(Default)]
pub struct Audit {
    /// Whether to draw two artifacts now, without waiting for the week's audit.
    pub draw: bool,
    /// Which one the answers are for: its number, its problem or its file. By default, the only open one.
    pub item: Option<String>,
    pub answers: Answers,
}

#[derive(Serialize)]
pub struct AuditState {
    pub items: Vec<OpenAudit>,
    /// What was done about the answers.
    pub done: Vec<String>,
    /// How many passed artifacts have never been drawn. It is counted only when no audit is open.
    #[serde(skip)]
    pub unaudited: usize,
    /// Whether scheduled wakes see the answers only after a push.
    #[serde(skip)]
    pub needs_push: bool,
}

/// An artifact that waits for an answer, with all that it is judged by.
#[derive(Serialize)]
pub struct OpenAudit {
    pub number: usize,
    /// The audit's file.
    pub file: String,
    pub problem: String,
    pub artifact: String,
    /// The answer that is missing.
    pub needs: Option<String>,
    pub criteria: Vec<String>,
    pub checks: Option<Vec<CheckResult>>,
    /// The weakest first.
    pub claims: Vec<ClaimCheck>,
    pub proposed_check: Option<String>,
    #[serde(skip)]
    pub artifact_text: String,
    #[serde(skip)]
    pub judgement: Judgement,
    /// The owner's answer so far.
    #[serde(skip)]
    pub answer: Option<Answer>,
    /// If that is a wince with a reason, the check that would be added.
    #[serde(skip)]
    pub check_for_wince: Option<String>,
}

/// How the artifact came to pass.
pub enum Judgement {
    WithReceipt {
        judge: String,
        rubric_version: String,
        counts: String,
        estimates: Vec<String>,
    },
    /// A verdict from a lab that was run by hand.
    TextOnly {
        path: String,
        text: String,
    },
    NoLongerPassed,
}

impl Command for Audit {
    type Output = AuditState;

    async fn run(self, session: &Session<'_>) -> Result<AuditState> {
        let lab = session.lab()?;
        lab.catch_up().await?;
        if self.draw {
            draw(&lab).await?;
        }
        let mut done = Vec::new();
        if self.answers != Answers::default() {
            let items = audit::items(&lab.snapshot()?.files);
            let item = choose(self.item.as_deref(), &items)?;
            validate(&self.answers, item)?;
            done.push(record(&lab, item, self.answers).await?);
        }

        let snapshot = lab.snapshot()?;
        let (files, audits) = (&snapshot.files, snapshot.audits());
        for error in &audits.unreadable {
            tracing::warn!("{error}");
        }
        let open = audits.items.iter().filter(|item| item.missing_answer().is_some());
        let items: Vec<OpenAudit> = open.map(|item| describe(files, item)).collect();
        let unaudited = if items.is_empty() { audit::unaudited(files, &audits.items).count() } else { 0 };
        Ok(AuditState { items, done, unaudited, needs_push: lab.needs_push()? })
    }
}

async fn draw(lab: &Lab) -> Result<()> {
    let snapshot = lab.snapshot()?;
    if audit::unaudited(&snapshot.files, &snapshot.audits().items).next().is_some() {
        let drawn = audit::draw(&snapshot.files, &snapshot.head.to_string(), lab.env.now()?.date());
        lab.commit(&drawn.changes, "Draw artifacts for an audit").await?;
    }
    Ok(())
}

/// An open item is preferred. One that has been answered can be named too, to add to its answer.
fn choose<'i>(name: Option<&str>, all: &'i [AuditItem]) -> Result<&'i AuditItem> {
    let is_named = |item: &&AuditItem| {
        let names = [item.number.to_string(), item.slug.clone(), item.path(), item.artifact.clone()];
        name.is_none_or(|name| names.iter().any(|known| known == name))
    };
    let open: Vec<&AuditItem> = all.iter().filter(|item| item.missing_answer().is_some()).collect();
    let mut named: Vec<&AuditItem> = open.iter().copied().filter(is_named).collect();
    if named.is_empty() && name.is_some() {
        named = all.iter().filter(is_named).collect();
    }
    if let [only] = named[..] {
        return Ok(only);
    }
    let choices = if named.is_empty() { open } else { named };
    let listed: Vec<String> =
        choices.iter().map(|item| format!("{} ({})", item.number, item.path())).collect();
    let hint = if listed.is_empty() {
        "draw some with `unstuck audit --draw`".into()
    } else {
        format!("name one of: {}", listed.join(", "))
    };
    bail!(Error::usage("it is not clear which artifact that answer is for", hint))
}

fn validate(answers: &Answers, item: &AuditItem) -> Result<()> {
    let verdict = answers.verdict.or(item.answer());
    let has_blank_reason = answers.reason.as_ref().is_some_and(|reason| reason.trim().is_empty());
    if answers.verdict != Some(Answer::Fine) && (verdict != Some(Answer::Wince) || has_blank_reason) {
        bail!(Error::usage(
            "adding a check or reopening a milestone needs a wince with a reason",
            "add `--wince \"what is wrong\"`"
        ));
    }
    if let Some(objection) = item.objection(answers) {
        bail!(Error::usage(objection, format!("edit those files yourself, and the answer in {}", item.file)));
    }
    Ok(())
}

/// Writes the answers in the audit's file, acts on them, and commits both. It gives what was done.
async fn record(lab: &Lab, item: &AuditItem, answers: Answers) -> Result<String> {
    let (files, own) = (lab.snapshot()?.files, item.clone());
    let mut changes = Changes::default();
    changes.edit(item.file.clone(), move |file| own.fill_in(file, &answers));
    let applied = audit::apply_answers(&Overlay(&files, &changes.resolve(&files)?), lab.env.now()?.date())?;
    changes.append(applied.changes);
    lab.commit(&changes, &format!("Audit {}: {}", item.slug, item.artifact)).await?;
    Ok(if applied.why.is_empty() {
        format!("{}, {}: recorded.", item.slug, item.artifact)
    } else {
        applied.why
    })
}

fn describe(files: &dyn Files, item: &AuditItem) -> OpenAudit {
    let is_reasoned_wince = item.answer() == Some(Answer::Wince) && !item.reason().is_empty();
    let mut open = OpenAudit {
        number: item.number,
        file: item.file.clone(),
        problem: item.slug.clone(),
        artifact: item.path(),
        needs: item.missing_answer(),
        criteria: Vec::new(),
        checks: None,
        claims: Vec::new(),
        proposed_check: Some(item.get(Field::Check).to_owned()).filter(|check| !check.is_empty()),
        artifact_text: match files.text(&item.path()) {
            Ok(text) => text.unwrap_or("(The file is gone.)".into()),
            Err(error) => format!("({error})"),
        },
        judgement: Judgement::NoLongerPassed,
        answer: item.answer(),
        check_for_wince: is_reasoned_wince.then(|| item.check()),
    };
    let Some(pass) = passes_of(files, &item.slug).into_iter().find(|pass| pass.artifact == item.artifact)
    else {
        return open;
    };
    open.criteria = pass.milestone.criteria.clone();
    let Some(judged) = ArtifactStore::read(files, &pass.problem).history(pass.milestone.number).pop() else {
        return open;
    };
    let Some(verdict) = judged.verdict else {
        open.judgement =
            Judgement::TextOnly { path: format!("{VERDICTS}/{}", judged.name), text: judged.text };
        return open;
    };
    open.judgement = Judgement::WithReceipt {
        judge: verdict.judge,
        rubric_version: verdict.rubric_version,
        counts: verdict.receipt.counts(),
        estimates: verdict.receipt.estimates().iter().map(|estimate| estimate.to_string()).collect(),
    };
    open.checks = Some(verdict.checks);
    open.claims = verdict.receipt.claims.into_iter().filter(|claim| !claim.entry).collect();
    open.claims.sort_by_key(ClaimCheck::strength);
    open
}
