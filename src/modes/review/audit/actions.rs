//! Drawing an audit, and acting on the owner's answers.

use std::collections::BTreeSet;

use anyhow::Result;
use time::Date;

use super::form::{Action, AuditItem, FOLDER, Field, items};
use crate::cause::Cause;
use crate::lab::changes::{Changes, Overlay};
use crate::lab::files::Files;
use crate::lab::problem::{ARTIFACTS, BRIEF, STATE};
use crate::lab::readme::link_target;
use crate::lab::state::{State, Status};
use crate::lab::tag::Tag;
use crate::lab::{brief, defaults, rubric};
use crate::modes::Outcome;
use crate::modes::research::{ArtifactStore, VERDICTS};
use crate::modes::review::{Pass, cases, passes, passes_of, skills};
use crate::text::markdown::{self, escape};
use crate::text::{self, count};

const DRAWN: usize = 2;

pub fn has_new_answers(items: &[AuditItem]) -> bool {
    items.iter().any(AuditItem::has_new_answers)
}

pub fn unaudited<'f>(files: &'f dyn Files, items: &[AuditItem]) -> impl Iterator<Item = Pass> + use<'f> {
    let audited: BTreeSet<String> = items.iter().map(AuditItem::path).collect();
    passes(files).filter(move |pass| !audited.contains(&pass.path()))
}

/// Draws the week's artifacts. The same commit always gives the same ones.
pub fn draw(files: &dyn Files, commit: &str, today: Date) -> Outcome {
    let mut drawn: Vec<Pass> = unaudited(files, &items(files)).collect();
    drawn.sort_by_cached_key(|pass| text::sha256(format!("{commit} {}", pass.path()).as_bytes()));
    drawn.truncate(DRAWN);
    let blanks: String = Field::ASKED.iter().map(|field| format!("- {field}:\n")).collect();
    let verdict = Field::Verdict;
    let section = |pass: &Pass| {
        let link = |name: &str, path: &str| format!("[{}](../{})", escape(name), link_target(path));
        format!(
            "\n## {}: {}\n\n- Artifact: {}\n- {}: {}\n{blanks}",
            escape(&pass.problem.slug),
            escape(&pass.milestone.label()),
            link(&pass.artifact, &pass.path()),
            if pass.is_overruled { "You overruled the judge" } else { "The judge said" },
            link("PASS", &pass.problem.path(&format!("{VERDICTS}/{}", pass.verdict))),
        )
    };
    let file = format!(
        "# Audit of {today}\n\nWould you put your name on these? After \"{verdict}\" write `fine`, or `wince` with a reason, and push; or run \
         `unstuck audit`. A wince becomes a test case for the judge, and a new check is proposed here. Edit that if you like, and \
         write `yes` to add it to the rubric.\n{}",
        drawn.iter().map(section).collect::<String>()
    );
    let path = text::free_name(&format!("{FOLDER}/{today}"), ".md", |path| files.exists(path));
    let kinds: Vec<String> = skills::kinds(files)
        .iter()
        .take(3)
        .map(|kind| format!("{} ({} times)", kind.name, kind.passes.len()))
        .collect();
    let hint = if kinds.is_empty() {
        String::new()
    } else {
        format!(" Done freeform, and worth a skill: {}; see `unstuck skills`.", kinds.join(", "))
    };
    let listed: Vec<String> = drawn
        .iter()
        .zip(items(files).len() + 1..)
        .map(|(pass, number)| {
            format!("{number}. {} ({})", text::clip(&pass.milestone.label(), 80), pass.path())
        })
        .collect();
    let why = format!(
        "Would you put your name on these? Each is fine, or a wince if it should not have passed: {}. Run `unstuck audit`, or answer in {path}.{hint}",
        listed.join(" and ")
    );
    Outcome::new(Tag::AUDIT, None, format!("{} to judge", count(drawn.len(), "artifact")), why)
        .with_file(path, file)
}

/// Acts on all that the owner has written: files the cases, proposes and adds checks, and reopens milestones.
pub fn apply_answers(files: &dyn Files, today: Date) -> Result<Outcome> {
    let (mut all, mut summaries) = (Changes::default(), Vec::new());
    for item in items(files).into_iter().filter(AuditItem::has_new_answers) {
        // Two answers may add to the same file, so each sees what the ones before it did.
        let (changes, done) = act(&Overlay(files, &all.resolve(files)?), &item, today)?;
        all.append(changes);
        summaries.push(format!("{}, {}: {done}.", item.slug, item.artifact));
    }
    // An edit that cannot be made is an error now, and not when the commit lands.
    all.resolve(files)?;
    let outcome = Outcome::new(Tag::AUDIT, None, "the owner's answers", summaries.join(" "));
    Ok(Outcome { changes: all, ..outcome.with_cause(Cause::AuditAnswers) })
}

fn act(files: &dyn Files, item: &AuditItem, today: Date) -> Result<(Changes, String)> {
    let (mut changes, mut done) = (Changes::default(), Vec::new());
    let (reason, check) = (item.reason(), item.check());
    let pass = passes_of(files, &item.slug).into_iter().find(|pass| pass.artifact == item.artifact);
    for action in item.pending_actions() {
        done.push(match (action, &pass) {
            (Action::FileCase, Some(pass)) => {
                let (path, text) = cases::file(files, pass, &reason, today)?;
                changes.write(&path, text);
                action.entry(&format!("filed as {path}"))
            }
            (Action::FileCase, None) => action.entry("not filed, since the artifact no longer stands"),
            (Action::AddCheck, _) => {
                let file =
                    files.text(rubric::PATH)?.unwrap_or_else(|| defaults::text(rubric::PATH).to_owned());
                let (file, version) =
                    rubric::with_check(&file, &check).map_err(|error| error.in_file(rubric::PATH))?;
                changes.edit(rubric::PATH, move |_| file.clone());
                action.entry(&format!("now at version {version}"))
            }
            (Action::Reopen, Some(pass)) => {
                reopen(files, pass, &reason, today, &mut changes);
                action.entry(&format!("M{}", pass.milestone.number))
            }
            (Action::Reopen, None) => action.entry("nothing, since the artifact no longer stands"),
        });
    }
    let (item, done) = (item.clone(), done.join("; "));
    let all = [item.get(Field::Done), &done].join("; ").trim_start_matches("; ").to_owned();
    changes.edit(item.file.clone(), move |file| {
        item.set(&item.set(file, Field::Check, &check), Field::Done, &all)
    });
    Ok((changes, done))
}

/// The owner's FAIL, so that the next draft gets the reason as its critique.
fn reopen(files: &dyn Files, pass: &Pass, reason: &str, today: Date, changes: &mut Changes) {
    let (problem, number) = (&pass.problem, pass.milestone.number);
    let name = ArtifactStore::read(files, problem).next_verdict(number, 0, today);
    let verdict = format!(
        "# Verdict: FAIL\n\n- Artifact: [{}](../{ARTIFACTS}/{})\n- Judge: the owner, in an audit\n\n## Checks\n\nNone was run.\n\n## Critique\n\n{}\n",
        escape(&pass.artifact),
        link_target(&pass.artifact),
        markdown::inline(reason)
    );
    changes.write(problem.path(&format!("{VERDICTS}/{name}.md")), verdict);
    let earliest =
        if problem.state.status.is_working() { number.min(problem.state.milestone.max(1)) } else { number };
    let (slug, state) =
        (problem.slug.clone(), State { status: Status::InProgress, milestone: earliest, ..State::default() });
    changes.edit(problem.path(STATE), move |file| {
        state.render(
            file,
            &slug,
            today,
            &format!("M{number} reopened by an audit"),
            &format!("Draft M{earliest} again."),
        )
    });
    let remark = format!("An audit reopened M{number}: {reason}");
    changes.edit(problem.path(BRIEF), move |file| brief::add_remark(file, today, &remark));
}
