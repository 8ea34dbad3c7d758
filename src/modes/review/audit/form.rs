//! An audit's file, which is the only form: `unstuck audit` fills it in just as a person with a browser does.

use std::collections::BTreeMap;
use std::ops::Range;

use percent_encoding::percent_decode_str;

use super::FOLDER;
use crate::lab::files::Files;
use crate::lab::problem::{self, ARTIFACTS};
use crate::lab::{fields, vocabulary};
use crate::text::{self, markdown, re};

pub const VERDICT: &str = "Your verdict";
pub const REASON: &str = "Reason";
pub const CHECK: &str = "New check";
pub const ADD: &str = "Add the check";
pub const REOPEN: &str = "Reopen the milestone";
pub(super) const DONE: &str = "Done";
const FIELDS: [&str; 6] = [VERDICT, REASON, CHECK, ADD, REOPEN, DONE];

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
    values: Vec<(String, String)>,
}

impl AuditItem {
    pub fn get(&self, name: &str) -> &str {
        let wanted = fields::key(name);
        self.values.iter().find(|(key, _)| *key == wanted).map_or("", |(_, value)| value)
    }

    pub(super) fn says(&self, name: &str) -> Option<bool> {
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

    pub(super) fn has_done(&self, what: &str) -> bool {
        self.get(DONE)
            .split(';')
            .flat_map(|deed| deed.split_whitespace().take(3))
            .any(|word| word.starts_with(what))
    }

    pub fn path(&self) -> String {
        problem::path(&self.slug, &format!("{ARTIFACTS}/{}", self.artifact))
    }

    /// What the owner has still to write, if anything.
    pub fn missing_answer(&self) -> Option<String> {
        match self.answer() {
            None if self.get(VERDICT).is_empty() => Some("your verdict: fine or wince".into()),
            None => Some(format!("fine or wince in place of `{}`", text::clip(self.get(VERDICT), 30))),
            Some(Answer::Wince) if self.reason().is_empty() => Some("a reason for the wince".into()),
            Some(Answer::Wince) if self.says(ADD).is_none() => Some("yes or no to the new check".into()),
            Some(_) => None,
        }
    }

    /// Whether something that the owner wrote has not been acted on.
    pub(super) fn has_new_answers(&self) -> bool {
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
fn parse(path: &str, file: &str) -> Vec<AuditItem> {
    let mut items: Vec<AuditItem> = Vec::new();
    let (mut is_open, known) = (false, FIELDS.map(fields::key));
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
        match (fields::field(line).filter(|field| known.contains(&field.key)), item.values.last_mut()) {
            (Some(field), _) => (is_open, _) = (true, item.values.push((field.key, field.value.to_owned()))),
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
pub struct Audits {
    /// Oldest first.
    pub items: Vec<AuditItem>,
    /// The files that hold a verdict on no artifact, since its link was edited away.
    pub with_strays: Vec<String>,
}

impl Audits {
    pub fn read(files: &dyn Files) -> Self {
        let mut names: Vec<String> =
            files.list(FOLDER).into_iter().filter(|name| name.ends_with(".md")).collect();
        names.sort_by_cached_key(|name| {
            (name.chars().take("2026-01-31".len()).collect::<String>(), name.len())
        });
        let mut all = Self::default();
        for path in names.into_iter().map(|name| format!("{FOLDER}/{name}")) {
            let file = files.text(&path).ok().flatten().unwrap_or_default();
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
    Audits::read(files).items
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
