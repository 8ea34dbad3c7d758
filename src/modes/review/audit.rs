//! `audits/<date>.md`: two passed artifacts for the owner to judge, and what follows from the answers.
//!
//! The file is the only form: `unstuck audit` fills it in just as a person with a browser does.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;
use percent_encoding::percent_decode_str;
use time::Date;

use super::{Pass, cases, passes, passes_of};
use crate::lab::files::{Changes, Files, Overlay};
use crate::lab::problem::{self, ARTIFACTS, BRIEF, STATE};
use crate::lab::readme::link_target;
use crate::lab::record::{ANSWERS, Tag};
use crate::lab::state::{State, Status};
use crate::lab::{brief, defaults, fields, rubric, vocabulary};
use crate::modes::Outcome;
use crate::modes::research::{Shelf, VERDICTS};
use crate::text::markdown::{self, escape};
use crate::text::{self, count, re};

pub const FOLDER: &str = "audits";
const DRAWN: usize = 2;

pub const VERDICT: &str = "Your verdict";
pub const REASON: &str = "Reason";
pub const CHECK: &str = "New check";
pub const ADD: &str = "Add the check";
pub const REOPEN: &str = "Reopen the milestone";
const DONE: &str = "Done";
const FIELDS: [&str; 6] = [VERDICT, REASON, CHECK, ADD, REOPEN, DONE];

vocabulary!(Answer { Fine = "fine", Wince = "wince" });

/// One artifact of one audit.
#[derive(Debug, Clone)]
pub struct Item {
    /// Among all audits, so that it stays the same as others are answered.
    pub number: usize,
    pub file: String,
    lines: Range<usize>,
    pub slug: String,
    pub artifact: String,
    values: Vec<(String, String)>,
}

impl Item {
    pub fn get(&self, name: &str) -> &str {
        self.values.iter().find(|(key, _)| *key == fields::key(name)).map_or("", |(_, value)| value)
    }

    fn says(&self, name: &str) -> Option<bool> {
        match text::words(self.get(name)).next()?.as_str() {
            "yes" | "y" | "true" | "x" | "да" => Some(true),
            "no" | "n" | "false" | "нет" => Some(false),
            _ => None,
        }
    }

    pub fn answer(&self) -> Option<Answer> {
        text::words(self.get(VERDICT)).next()?.parse().ok()
    }

    /// A reason may also follow the verdict on its line.
    pub fn reason(&self) -> String {
        let after = re!(r"^\W*\w+\W*").replace(self.get(VERDICT), "");
        Some(self.get(REASON)).filter(|reason| !reason.is_empty()).unwrap_or(&after).to_owned()
    }

    /// The owner's wording, or else the proposal.
    pub fn check(&self) -> String {
        Some(self.get(CHECK).to_owned())
            .filter(|check| !check.is_empty())
            .unwrap_or_else(|| proposal(&self.reason()))
    }

    /// What stands in the way of these answers, if they would take back what has been acted on.
    pub fn objection(&self, answers: &[(&str, String)]) -> Option<String> {
        let differs = |name, old: &str| {
            answers.iter().any(|(given, new)| *given == name && !new.eq_ignore_ascii_case(old))
        };
        let is_filed =
            self.has_done("case") && (differs(VERDICT, "wince") || differs(REASON, &self.reason()));
        let is_added = self.has_done("rubric") && (differs(CHECK, &self.check()) || differs(ADD, "yes"));
        (is_filed || is_added).then(|| format!("that answer has been acted on: {}", self.get(DONE)))
    }

    fn has_done(&self, what: &str) -> bool {
        self.get(DONE)
            .split(';')
            .flat_map(|deed| deed.split_whitespace().take(3))
            .any(|word| word.starts_with(what))
    }

    pub fn path(&self) -> String {
        problem::path(&self.slug, &format!("{ARTIFACTS}/{}", self.artifact))
    }

    /// What the owner has still to write, if anything.
    pub fn lacks(&self) -> Option<String> {
        match self.answer() {
            None if self.get(VERDICT).is_empty() => Some("your verdict: fine or wince".into()),
            None => Some(format!("fine or wince in place of `{}`", text::clip(self.get(VERDICT), 30))),
            Some(Answer::Wince) if self.reason().is_empty() => Some("a reason for the wince".into()),
            Some(Answer::Wince) if self.says(ADD).is_none() => Some("yes or no to the new check".into()),
            Some(_) => None,
        }
    }

    /// Whether something that the owner wrote has not been acted on.
    fn is_unsettled(&self) -> bool {
        let is_asked = |name, what| self.says(name) == Some(true) && !self.has_done(what);
        let is_wince = self.answer() == Some(Answer::Wince) && !self.reason().is_empty();
        is_wince && (!self.has_done("case") || is_asked(ADD, "rubric") || is_asked(REOPEN, "reopen"))
    }

    /// The audit's file with one of this item's fields set.
    pub fn set(&self, file: &str, name: &str, value: &str) -> String {
        let mut lines: Vec<String> = file.lines().map(str::to_owned).collect();
        let Some(own) = parse(&self.file, file).into_iter().find(|item| item.path() == self.path()) else {
            return file.to_owned();
        };
        let is_field =
            |at: &usize| fields::field(&lines[*at]).is_some_and(|field| field.key == fields::key(name));
        let line = format!("- {name}: {}", text::one_line(value));
        match own.lines.clone().find(is_field) {
            Some(at) => {
                let wrapped =
                    lines[at + 1..own.lines.end].iter().take_while(|next| is_continued(next)).count();
                lines.splice(at..=at + wrapped, [line]);
            }
            None => lines.insert(
                own.lines
                    .clone()
                    .rfind(|at| !lines[*at].trim().is_empty())
                    .map_or(own.lines.end, |at| at + 1),
                line,
            ),
        }
        lines.join("\n") + "\n"
    }
}

fn is_continued(line: &str) -> bool {
    let is_field = fields::field(line).is_some_and(|field| FIELDS.map(fields::key).contains(&field.key));
    let is_below = markdown::item(line).is_none() || (markdown::indent(line) > 0 && !is_field);
    !line.trim().is_empty() && is_below && markdown::heading(line).is_none()
}

/// An item runs from the line that links to its artifact up to the next such line.
fn parse(path: &str, file: &str) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    let (mut is_open, known) = (false, FIELDS.map(fields::key));
    for (at, line) in file.lines().enumerate() {
        let link = re!(r"(?i)^\W*artifact\W.*\(\.\./problems/([^/]+)/artifacts/([^/]+)\)").captures(line);
        let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        items.extend(link.map(|link| Item {
            number: 0,
            file: path.into(),
            lines: at..at,
            slug: decoded(&link[1]),
            artifact: decoded(&link[2]),
            values: Vec::new(),
        }));
        let Some(item) =
            items.last_mut().filter(|item| item.lines.end == at && markdown::heading(line).is_none())
        else {
            continue;
        };
        item.lines.end = at + 1;
        match (fields::field(line).filter(|field| known.contains(&field.key)), item.values.last_mut()) {
            (Some(field), _) => (is_open, _) = (true, item.values.push((field.key, field.value.to_owned()))),
            (None, Some((_, value))) if is_open && is_continued(line) => {
                *value = format!("{value} {}", markdown::item(line).map_or(line.trim(), |(_, item)| item))
                    .trim()
                    .to_owned()
            }
            _ => is_open = false,
        }
    }
    items
}

/// Each audit's path and text, oldest first.
fn audits(files: &dyn Files) -> impl Iterator<Item = (String, String)> {
    let mut names: Vec<String> =
        files.list(FOLDER).into_iter().filter(|name| name.ends_with(".md")).collect();
    names.sort_by_cached_key(|name| (name.chars().take("2026-01-31".len()).collect::<String>(), name.len()));
    let paths = names.into_iter().map(|name| format!("{FOLDER}/{name}"));
    paths.map(|path| (path.clone(), files.text(&path).ok().flatten().unwrap_or_default()))
}

pub fn items(files: &dyn Files) -> Vec<Item> {
    let all = audits(files).flat_map(|(path, file)| parse(&path, &file));
    all.zip(1..).map(|(item, number)| Item { number, ..item }).collect()
}

/// The audits that hold a verdict on no artifact, since its link was edited away.
pub fn with_strays(files: &dyn Files, items: &[Item]) -> Vec<String> {
    let has_stray = |(path, file): &(String, String)| {
        let verdicts = re!(r"(?im)^\W*your verdict\W*:").find_iter(file).count();
        verdicts > items.iter().filter(|item| item.file == *path).count()
    };
    audits(files).filter(has_stray).map(|(path, _)| path).collect()
}

/// The owner's reasons, by the artifact's path.
pub fn winces(files: &dyn Files) -> BTreeMap<String, String> {
    let winced = items(files).into_iter().filter(|item| item.answer() == Some(Answer::Wince));
    winced.map(|item| (item.path(), item.reason())).collect()
}

pub fn is_unsettled(items: &[Item]) -> bool {
    items.iter().any(Item::is_unsettled)
}

pub fn unaudited<'f>(files: &'f dyn Files, items: &[Item]) -> impl Iterator<Item = Pass> + use<'f> {
    let audited: BTreeSet<String> = items.iter().map(Item::path).collect();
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
    let names = (1..)
        .map(|n| if n == 1 { format!("{FOLDER}/{today}.md") } else { format!("{FOLDER}/{today}-{n}.md") });
    let path = names.into_iter().find(|path| !files.exists(path)).unwrap_or_default();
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

pub fn proposal(reason: &str) -> String {
    let name: Vec<&str> = reason
        .split(|c: char| c.is_whitespace() || ":*_`".contains(c))
        .filter(|word| !word.is_empty())
        .take(5)
        .collect();
    format!(
        "**Not again ({}):** It is free of this kind of fault, which an audit found in other work: {}",
        name.join(" "),
        text::one_line(reason)
    )
}

/// Acts on all that the owner has written: files the cases, proposes and adds checks, and reopens milestones.
pub fn settle(files: &dyn Files, today: Date) -> Result<Outcome> {
    let (mut written, mut said) = (Vec::<(String, Vec<u8>)>::new(), Vec::new());
    for item in items(files).into_iter().filter(Item::is_unsettled) {
        let (changes, done) = act(&Overlay(files, &written), &item, today)?;
        for (path, bytes) in changes.resolve(&Overlay(files, &written))? {
            written.retain(|(other, _)| *other != path);
            written.push((path, bytes));
        }
        said.push(format!("{}, {}: {done}.", item.slug, item.artifact));
    }
    let outcome = Outcome::new(Tag::Audit, None, "the owner's answers", said.join(" ")).because(ANSWERS);
    Ok(written.into_iter().fold(outcome, |outcome, (path, bytes)| outcome.with_file(path, bytes)))
}

fn act(files: &dyn Files, item: &Item, today: Date) -> Result<(Changes, String)> {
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
    let name = Shelf::read(files, problem).next_verdict(number, 0, today);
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
    changes.edit(problem.path(BRIEF), move |file| brief::correct(file, today, &remark));
    format!("reopened M{number}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_are_read_as_people_type_them() {
        let cases = [
            ("- Your verdict: Fine.", None, ""),
            (
                "* **YOUR VERDICT:** Wince — the total\n  is stale\n- Add the check: No",
                None,
                "the total is stale",
            ),
            ("- Your verdict: wince\n- Reason:\nNo date.", Some("yes or no to the new check"), "No date."),
            ("- Your verdict: wince", Some("a reason for the wince"), ""),
            ("- Your verdict: meh", Some("fine or wince in place of `meh`"), ""),
        ];
        for (typed, lacks, reason) in cases {
            let [item] = &parse(
                "f",
                &format!(
                    "## a\n- Artifact: [x](../problems/a/artifacts/x%20y.md)\n{typed}\n\n## Notes\n- Reason: other"
                ),
            )[..] else {
                panic!()
            };
            assert_eq!(
                (item.lacks().as_deref(), item.reason().as_str(), item.artifact.as_str()),
                (lacks, reason, "x y.md")
            );
        }
    }
}
