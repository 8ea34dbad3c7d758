//! An audit's file, which is the only form: `unstuck audit` fills it in just as a person with a browser does.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;

use crate::error::FileError;
use crate::lab::files::Files;
use crate::lab::problem::{self, ARTIFACTS};
use crate::lab::{fields, vocabulary};
use crate::text::{self, markdown, re};

pub const FOLDER: &str = "audits";

/// A line of an audit's form.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Field {
    Verdict,
    Reason,
    Check,
    AddCheck,
    Reopen,
    /// The engine's own line, which lists what it has done about the answers.
    Done,
}

impl Field {
    /// Those that the owner fills in.
    pub const ASKED: [Self; 5] = [Self::Verdict, Self::Reason, Self::Check, Self::AddCheck, Self::Reopen];

    /// The field that a line sets, and its value.
    fn of_line(line: &str) -> Option<(Self, &str)> {
        static KEYS: LazyLock<Vec<(String, Field)>> = LazyLock::new(|| {
            let all = Field::ASKED.into_iter().chain([Field::Done]);
            all.map(|field| (fields::key(&field.to_string()), field)).collect()
        });
        let given = fields::field(line)?;
        KEYS.iter().find(|(key, _)| *key == given.key).map(|(_, field)| (*field, given.value))
    }
}

/// These labels are part of the lab's format.
impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Verdict => "Your verdict",
            Self::Reason => "Reason",
            Self::Check => "New check",
            Self::AddCheck => "Add the check",
            Self::Reopen => "Reopen the milestone",
            Self::Done => "Done",
        })
    }
}

vocabulary!(
    /// What the engine does about a wince. Its word opens an entry of the `Done` line, and is part of the lab's
    /// format. The rest of the entry is for people, and is never read.
    Action { FileCase = "case", AddCheck = "rubric", Reopen = "reopened" }
);

impl Action {
    pub(super) fn entry(self, detail: &str) -> String {
        format!("{self} {detail}")
    }

    fn of_entry(entry: &str) -> Option<Self> {
        // Earlier versions wrote these two entries, which do not open with their action's word.
        match entry.trim() {
            "no case, since the artifact no longer stands" => Some(Self::FileCase),
            "nothing to reopen" => Some(Self::Reopen),
            entry => entry.split_whitespace().next()?.parse().ok(),
        }
    }
}

/// What the owner answers at one time. What is `None` stays as the form has it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Answers {
    pub verdict: Option<Answer>,
    pub reason: Option<String>,
    /// The owner's own wording of the new check.
    pub check: Option<String>,
    pub add_check: Option<bool>,
    pub reopen: bool,
}

vocabulary!(Answer { Fine = "fine", Wince = "wince" });

/// One artifact of one audit.
#[derive(Debug, Clone)]
pub struct AuditItem {
    /// Among all audits, so that it stays the same as others are answered.
    pub number: usize,
    pub file: String,
    lines: Range<usize>,
    pub slug: String,
    pub artifact: String,
    values: Vec<(Field, String)>,
}

impl AuditItem {
    pub fn get(&self, wanted: Field) -> &str {
        self.values.iter().find(|(field, _)| *field == wanted).map_or("", |(_, value)| value)
    }

    fn yes_or_no(&self, field: Field) -> Option<bool> {
        match text::words(self.get(field)).next()?.as_str() {
            "yes" | "y" | "true" | "x" | "да" => Some(true),
            "no" | "n" | "false" | "нет" => Some(false),
            _ => None,
        }
    }

    pub fn answer(&self) -> Option<Answer> {
        text::words(self.get(Field::Verdict)).next()?.parse().ok()
    }

    /// A reason may also follow the verdict on its line.
    pub fn reason(&self) -> String {
        let after = re!(r"^\W*\w+\W*").replace(self.get(Field::Verdict), "");
        Some(self.get(Field::Reason)).filter(|reason| !reason.is_empty()).unwrap_or(&after).to_owned()
    }

    /// The owner's wording, or else the proposal.
    pub fn check(&self) -> String {
        Some(self.get(Field::Check).to_owned())
            .filter(|check| !check.is_empty())
            .unwrap_or_else(|| proposal(&self.reason()))
    }

    /// What stands in the way of these answers, if they would take back what has been acted on.
    pub fn objection(&self, answers: &Answers) -> Option<String> {
        let differs =
            |new: &Option<String>, old: &str| new.as_ref().is_some_and(|new| !new.eq_ignore_ascii_case(old));
        let undoes_case = answers.verdict == Some(Answer::Fine) || differs(&answers.reason, &self.reason());
        let undoes_check = answers.add_check == Some(false) || differs(&answers.check, &self.check());
        let is_too_late = (undoes_case && self.has_done(Action::FileCase))
            || (undoes_check && self.has_done(Action::AddCheck));
        is_too_late.then(|| format!("that answer has been acted on: {}", self.get(Field::Done)))
    }

    fn has_done(&self, action: Action) -> bool {
        self.get(Field::Done).split(';').any(|entry| Action::of_entry(entry) == Some(action))
    }

    pub fn path(&self) -> String {
        problem::path(&self.slug, &format!("{ARTIFACTS}/{}", self.artifact))
    }

    /// What the owner has still to write, if anything.
    pub fn missing_answer(&self) -> Option<String> {
        match self.answer() {
            None if self.get(Field::Verdict).is_empty() => Some("your verdict: fine or wince".into()),
            None => Some(format!("fine or wince in place of `{}`", text::clip(self.get(Field::Verdict), 30))),
            Some(Answer::Wince) if self.reason().is_empty() => Some("a reason for the wince".into()),
            Some(Answer::Wince) if self.yes_or_no(Field::AddCheck).is_none() => {
                Some("yes or no to the new check".into())
            }
            Some(_) => None,
        }
    }

    /// What the owner has asked for and the engine has not done yet.
    pub(super) fn pending_actions(&self) -> Vec<Action> {
        if self.answer() != Some(Answer::Wince) || self.reason().is_empty() {
            return Vec::new();
        }
        let mut actions = vec![Action::FileCase];
        if self.yes_or_no(Field::AddCheck) == Some(true) {
            actions.push(Action::AddCheck);
        }
        if self.yes_or_no(Field::Reopen) == Some(true) {
            actions.push(Action::Reopen);
        }
        actions.retain(|action| !self.has_done(*action));
        actions
    }

    pub(super) fn has_new_answers(&self) -> bool {
        !self.pending_actions().is_empty()
    }

    /// The audit's file with these answers written in.
    pub fn fill_in(&self, file: &str, answers: &Answers) -> String {
        let word = |is_yes: bool| if is_yes { "yes" } else { "no" }.to_owned();
        let values = [
            (Field::Verdict, answers.verdict.map(|verdict| verdict.to_string())),
            (Field::Reason, answers.reason.clone()),
            (Field::Check, answers.check.clone()),
            (Field::AddCheck, answers.add_check.map(word)),
            (Field::Reopen, answers.reopen.then(|| word(true))),
        ];
        let mut file = file.to_owned();
        for (field, value) in values {
            if let Some(value) = value {
                file = self.set(&file, field, &value);
            }
        }
        file
    }

    /// The audit's file with one of this item's fields set.
    pub(super) fn set(&self, file: &str, name: Field, value: &str) -> String {
        let mut lines: Vec<String> = file.lines().map(str::to_owned).collect();
        let Some(own) = parse(&self.file, file).into_iter().find(|item| item.path() == self.path()) else {
            return file.to_owned();
        };
        let is_field = |at: &usize| Field::of_line(&lines[*at]).is_some_and(|(field, _)| field == name);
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
    let is_field = Field::of_line(line).is_some();
    let is_below = markdown::item(line).is_none() || (markdown::indent(line) > 0 && !is_field);
    !line.trim().is_empty() && is_below && markdown::heading(line).is_none()
}

/// An item runs from the line that links to its artifact up to the next such line.
fn parse(path: &str, file: &str) -> Vec<AuditItem> {
    let mut items: Vec<AuditItem> = Vec::new();
    let mut is_open = false;
    for (at, line) in file.lines().enumerate() {
        let link = re!(r"(?i)^\W*artifact\W.*\(\.\./problems/([^/]+)/artifacts/([^/]+)\)").captures(line);
        let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        items.extend(link.map(|link| AuditItem {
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
        match (Field::of_line(line), item.values.last_mut()) {
            (Some((field, value)), _) => {
                is_open = true;
                item.values.push((field, value.to_owned()));
            }
            (None, Some((_, value))) if is_open && is_continued(line) => {
                let gap = if value.is_empty() { "" } else { " " };
                value.extend([gap, markdown::item(line).map_or(line.trim(), |(_, item)| item)]);
            }
            _ => is_open = false,
        }
    }
    items
}

/// All the audits' files, read.
#[derive(Default)]
pub struct AuditFiles {
    /// Oldest first.
    pub items: Vec<AuditItem>,
    /// The files that hold a verdict on no artifact, since its link was edited away.
    pub with_strays: Vec<String>,
    pub unreadable: Vec<FileError>,
}

impl AuditFiles {
    pub fn read(files: &dyn Files) -> Self {
        let mut names: Vec<String> =
            files.list(FOLDER).into_iter().filter(|name| name.ends_with(".md")).collect();
        names.sort_by_cached_key(|name| {
            (name.chars().take("2026-01-31".len()).collect::<String>(), name.len())
        });
        let mut all = Self::default();
        for path in names.into_iter().map(|name| format!("{FOLDER}/{name}")) {
            let file = match files.text(&path) {
                Ok(file) => file.unwrap_or_default(),
                Err(error) => {
                    all.unreadable.push(error);
                    continue;
                }
            };
            let items = parse(&path, &file);
            if re!(r"(?im)^\W*your verdict\W*:").find_iter(&file).count() > items.len() {
                all.with_strays.push(path);
            }
            let numbers = all.items.len() + 1..;
            all.items
                .extend(items.into_iter().zip(numbers).map(|(item, number)| AuditItem { number, ..item }));
        }
        all
    }

    /// The owner's reasons, by the artifact's path.
    pub fn winces(&self) -> BTreeMap<String, String> {
        let winced = self.items.iter().filter(|item| item.answer() == Some(Answer::Wince));
        winced.map(|item| (item.path(), item.reason())).collect()
    }
}

pub fn items(files: &dyn Files) -> Vec<AuditItem> {
    AuditFiles::read(files).items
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_done_is_known_by_its_word_in_this_version_and_in_earlier_ones() {
        let pending = |done: &str| {
            let form = "- Artifact: [x](../problems/a/artifacts/x.md)\n- Your verdict: wince, stale\n- Add the check: yes\n- Reopen the milestone: yes";
            parse("f", &format!("{form}\n- Done: {done}"))[0].pending_actions()
        };
        assert_eq!(pending("case filed as rubrics/cases/reopen.md"), [Action::AddCheck, Action::Reopen]);
        assert_eq!(pending("case with any other words; rubric now at version 2; reopened M1"), []);
        assert_eq!(
            pending("no case, since the artifact no longer stands; nothing to reopen"),
            [Action::AddCheck]
        );
    }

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
                (item.missing_answer().as_deref(), item.reason().as_str(), item.artifact.as_str()),
                (lacks, reason, "x y.md")
            );
        }
    }
}
