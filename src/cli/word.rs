//! A person's word on one problem: `say`, `unblock`, `pause`, `resume`, `stop` and `drop`.

use anyhow::{Result, bail};
use serde_json::json;

use super::Session;
use crate::error::Error;
use crate::lab::brief;
use crate::lab::files::Changes;
use crate::lab::problem::{self, BRIEF, STATE};
use crate::lab::record::Phase;
use crate::lab::state::{State, Status};
use crate::modes::{self, Trigger};
use crate::wake::Lab;
use crate::wake::table::Standing;

#[derive(clap::Args)]
pub struct Args {
    /// The problem's slug
    #[arg(value_name = "S")]
    problem: String,
}

#[derive(clap::Args)]
pub struct Remark {
    /// The problem's slug
    #[arg(value_name = "S")]
    problem: String,
    /// What every later phase should know
    #[arg(required = true)]
    text: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Word {
    Unblock,
    Pause,
    Resume,
    Stop,
    Drop,
}

/// The state after a word, or the next step if the word does not apply.
fn apply(word: Word, state: &State) -> Result<State, &'static str> {
    let going = |attempt| State {
        status: state.resume_as.unwrap_or(Status::InProgress),
        resume_as: None,
        attempt,
        ..state.clone()
    };
    match (word, state.status) {
        (_, Status::Published) => Err("to reopen it, set `status` and `current_milestone` in its state.md"),
        (Word::Unblock | Word::Resume, Status::Blocked) => Ok(going(0)),
        (Word::Unblock, status) if status.is_inactive() => Err("use `unstuck resume`"),
        (Word::Unblock, _) => Err("only a blocked problem can be unblocked; see `unstuck status`"),
        (Word::Resume, status) if status.is_inactive() => Ok(going(state.attempt)),
        (Word::Resume, _) => Ok(state.clone()),
        (Word::Pause, _) => Ok(state.suspended(Status::Paused)),
        (Word::Stop, _) => Ok(state.suspended(Status::Stopped)),
        (Word::Drop, _) => Ok(state.suspended(Status::Dropped)),
    }
}

pub fn run(word: Word, args: Args, session: &Session) -> Result<()> {
    let lab = session.lab()?;
    let slug = lab.view()?.slug(&args.problem)?;
    commit(word, &lab, &slug)?;
    report(&lab, &slug, session)
}

pub fn commit(word: Word, lab: &Lab, slug: &str) -> Result<()> {
    let (view, now) = (lab.view()?, lab.env.now()?);
    let before = problem::state(&view.files, slug)?;
    if word == Word::Unblock {
        modes::next(
            &view.files,
            problem::Problem::load(&view.files, slug)?,
            &[],
            &Trigger { now, is_asked: true },
        )?;
    }
    let after =
        apply(word, &before).map_err(|hint| Error::usage(format!("{slug} is {}", before.status), hint))?;
    if after != before {
        let (today, name) = (now.date(), slug.to_owned());
        let next = if after.status.is_inactive() {
            format!("Nothing, until `unstuck resume {slug}`.")
        } else {
            "Carry on.".into()
        };
        let entry = format!("{word:?}, by a person");
        let mut changes = Changes::default();
        changes.edit(problem::path(slug, STATE), move |file| after.render(file, &name, today, &entry, &next));
        lab.commit(&changes, &format!("{word:?} {slug}"))?;
    }
    Ok(())
}

pub fn say(remark: Remark, session: &Session) -> Result<()> {
    let lab = session.lab()?;
    let slug = lab.view()?.slug(&remark.problem)?;
    let text = crate::text::one_line(&remark.text.join(" "));
    if text.is_empty() {
        bail!(Error::usage(
            "the remark is empty",
            format!("try `unstuck say {slug} \"what to do differently\"`")
        ));
    }
    let (today, subject) = (session.env.now()?.date(), format!("Tell {slug}: {text}"));
    let mut changes = Changes::default();
    changes.edit(problem::path(&slug, BRIEF), move |file| brief::add_remark(file, today, &text));
    lab.commit(&changes, &subject)?;
    report(&lab, &slug, session)
}

pub fn report(lab: &Lab, slug: &str, session: &Session) -> Result<()> {
    let view = lab.view()?;
    let standing = view.standing(slug);
    let status = standing.status();
    let report = match standing {
        Standing::Ready(step) if step.phase == Phase::Report => {
            " The next `unstuck run` writes its final report."
        }
        _ => "",
    };
    let push = if lab.repo.upstream()?.is_some() { " Push, so that scheduled wakes see it." } else { "" };
    let json = json!({ "slug": slug, "status": status, "commit": view.head.to_string() });
    session.screen.result(&format!("{slug} is {status}.{report}{push}"), &json);
    Ok(())
}
