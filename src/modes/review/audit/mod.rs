//! `audits/<date>.md`: two passed artifacts for the owner to judge, and what follows from the answers.

mod form;

use std::collections::BTreeSet;

use anyhow::Result;
use form::DONE;
pub use form::{ADD, Answer, AuditItem, Audits, CHECK, REASON, REOPEN, VERDICT, items, proposal};
use time::Date;

use super::{Pass, cases, passes, passes_of};
use crate::lab::files::{Changes, Files, Overlay};
use crate::lab::problem::{ARTIFACTS, BRIEF, STATE};
use crate::lab::readme::link_target;
use crate::lab::record::{ANSWERS, Tag};
use crate::lab::state::{State, Status};
use crate::lab::{brief, defaults, rubric};
use crate::modes::Outcome;
use crate::modes::research::{ArtifactStore, VERDICTS};
use crate::text::markdown::{self, escape};
use crate::text::{self, count};

pub const FOLDER: &str = "audits";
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
    let section = |pass: &Pass| {
        let link = |name: &str, path: &str| format!("[{}](../{})", escape(name), link_target(path));
        format!(
            "\n## {}: {}\n\n- Artifact: {}\n- The judge said: {}\n- {VERDICT}:\n- {REASON}:\n- {CHECK}:\n- {ADD}:\n- {REOPEN}:\n",
            escape(&pass.problem.slug),
            escape(&pass.milestone.label()),
            link(&pass.artifact, &pass.path()),
            link("PASS", &pass.problem.path(&format!("{VERDICTS}/{}", pass.verdict))),
        )
    };
    let file = format!(
        "# Audit of {today}\n\nWould you put your name on these? After \"{VERDICT}\" write `fine`, or `wince` with a reason, and push; or run \
         `unstuck audit`. A wince becomes a test case for the judge, and a new check is proposed here. Edit that if you like, and \
         write `yes` to add it to the rubric.\n{}",
        drawn.iter().map(section).collect::<String>()
    );
    let path = text::free_name(&format!("{FOLDER}/{today}"), ".md", |path| files.exists(path));
    let kinds: Vec<String> = super::skills::kinds(files)
        .iter()
        .take(3)
        .map(|kind| format!("{} ({} times)", kind.name, kind.passes.len()))
        .collect();
    let hint = if kinds.is_empty() {
        String::new()
    } else {
        format!(" Done freeform, and worth a skill: {}; see `unstuck skills`.", kinds.join(", "))
    };
    let listed: Vec<String> = drawn.iter().map(Pass::path).collect();
    let why = format!("Run `unstuck audit`, or answer in {path}.{hint} Drawn: {}", listed.join(" and "));
    Outcome::new(Tag::Audit, None, format!("{} to judge", count(drawn.len(), "artifact")), why)
        .with_file(path, file)
}

/// Acts on all that the owner has written: files the cases, proposes and adds checks, and reopens milestones.
pub fn apply_answers(files: &dyn Files, today: Date) -> Result<Outcome> {
    let (mut written, mut said) = (Vec::<(String, Vec<u8>)>::new(), Vec::new());
    for item in items(files).into_iter().filter(AuditItem::has_new_answers) {
        let (changes, done) = act(&Overlay(files, &written), &item, today)?;
        for (path, bytes) in changes.resolve(&Overlay(files, &written))? {
            written.retain(|(other, _)| *other != path);
            written.push((path, bytes));
        }
        said.push(format!("{}, {}: {done}.", item.slug, item.artifact));
    }
    let outcome = Outcome::new(Tag::Audit, None, "the owner's answers", said.join(" ")).with_cause(ANSWERS);
    Ok(written.into_iter().fold(outcome, |outcome, (path, bytes)| outcome.with_file(path, bytes)))
}

fn act(files: &dyn Files, item: &AuditItem, today: Date) -> Result<(Changes, String)> {
    let (mut changes, mut done, reason) = (Changes::default(), Vec::new(), item.reason());
    let pass = passes_of(files, &item.slug).into_iter().find(|pass| pass.artifact == item.artifact);
    let check = item.check();
    if !item.has_done("case") {
        let case = pass.as_ref().map(|pass| cases::file(files, pass, &reason, today)).transpose()?;
        done.push(
            case.as_ref().map_or("no case, since the artifact no longer stands".into(), |(path, _)| {
                format!("case filed as {path}")
            }),
        );
        case.into_iter().for_each(|(path, text)| changes.write(path, text));
    }
    if item.says(ADD) == Some(true) && !item.has_done("rubric") {
        let file = files.text(rubric::PATH)?.unwrap_or_else(|| defaults::text(rubric::PATH).to_owned());
        let (file, version) = rubric::with_check(&file, &check).map_err(|flaw| flaw.in_file(rubric::PATH))?;
        changes.edit(rubric::PATH, move |_| file.clone());
        done.push(format!("rubric now at version {version}"));
    }
    if item.says(REOPEN) == Some(true) && !item.has_done("reopen") {
        done.push(
            pass.as_ref()
                .map_or("nothing to reopen".into(), |pass| reopen(files, pass, &reason, today, &mut changes)),
        );
    }
    let (item, done) = (item.clone(), done.join("; "));
    let all = [item.get(DONE), &done].join("; ").trim_start_matches("; ").to_owned();
    changes.edit(item.file.clone(), move |file| item.set(&item.set(file, CHECK, &check), DONE, &all));
    Ok((changes, done))
}

/// The owner's FAIL, so that the next draft gets the reason as its critique.
fn reopen(files: &dyn Files, pass: &Pass, reason: &str, today: Date, changes: &mut Changes) -> String {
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
    format!("reopened M{number}")
}
