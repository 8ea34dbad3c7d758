//! `state.md`: a problem's cursor. A write changes only the engine's own lines.

use std::str::FromStr;

use time::Date;

use super::fields::{self, Field};

use super::vocabulary;
use crate::error::FileError;
use crate::text::{markdown, re};

vocabulary!(Status {
    NoSpec = "no_spec",
    InProgress = "in_progress",
    AwaitingReview = "awaiting_review",
    Complete = "complete",
    Published = "published",
    Blocked = "blocked",
    Paused = "paused",
    Stopped = "stopped",
    Dropped = "dropped",
});

impl Status {
    /// Whether wakes leave the problem alone until a person says otherwise.
    pub fn is_inactive(self) -> bool {
        matches!(self, Self::Published | Self::Paused | Self::Stopped | Self::Dropped)
    }

    pub fn is_working(self) -> bool {
        !self.is_inactive() && self != Self::Blocked
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct State {
    pub status: Status,
    pub milestone: usize,
    /// The FAILs on this milestone.
    pub attempt: usize,
    /// The status that was interrupted by a pause, a stop or a block that was not a verdict.
    pub resume_as: Option<Status>,
    /// The phase that comes next, for a mode that cannot tell it from the status.
    pub next_phase: Option<String>,
}

impl Default for State {
    fn default() -> Self {
        Self { status: Status::NoSpec, milestone: 0, attempt: 0, resume_as: None, next_phase: None }
    }
}

const MILESTONE_KEYS: [&str; 2] = ["current_milestone", "milestone"];
const ATTEMPT_KEYS: [&str; 2] = ["attempt", "attempts"];

/// The lines that set a field, outside the run log, whose entries may look like fields.
fn settings(file: &str) -> Vec<Setting<'_>> {
    let log = markdown::section(file, |title| title.starts_with("run log")).unwrap_or_default();
    let lines = file.lines().enumerate().filter(|(index, _)| !log.contains(index));
    lines.filter_map(|(index, line)| Some((index + 1, fields::field(line)?))).collect()
}

type Setting<'a> = (usize, Field<'a>);

fn find<'s, 'a>(settings: &'s [Setting<'a>], keys: &[&str]) -> Option<(usize, &'s Field<'a>)> {
    settings.iter().find(|(_, field)| keys.contains(&field.key.as_str())).map(|(line, field)| (*line, field))
}

fn word<T: FromStr<Err = String>>(
    settings: &[Setting],
    key: &str,
    what: &str,
) -> Result<Option<T>, FileError> {
    let parse = |(line, field): (usize, &Field)| {
        let file_error = |fix| FileError::at(line, format!("`{}` is not a {what}", field.value), fix);
        fields::bare(field.value).parse().map_err(file_error)
    };
    find(settings, &[key]).map(parse).transpose()
}

fn number(settings: &[Setting], keys: &[&str]) -> Result<usize, FileError> {
    let Some((line, field)) = find(settings, keys) else { return Ok(0) };
    let value = fields::bare(field.value).to_lowercase();
    if ["", "none", "null", "n/a", "-", "—", "–"].contains(&value.as_str()) {
        return Ok(0);
    }
    let digits =
        re!(r"^m?\s*([0-9]{1,6})(?:$|[\s/:])").captures(&value).and_then(|found| found[1].parse().ok());
    digits.ok_or_else(|| {
        FileError::at(
            line,
            format!("`{}` is not a whole number", field.value),
            format!("write `{}: 1`, say", keys[0]),
        )
    })
}

impl State {
    pub fn parse(file: &str) -> Result<Self, FileError> {
        let settings = &settings(file);
        let missing =
            || FileError::at(1, "there is no `status:` line", "add one, such as `status: in_progress`");
        Ok(Self {
            status: word(settings, "status", "status")?.ok_or_else(missing)?,
            milestone: number(settings, &MILESTONE_KEYS)?,
            attempt: number(settings, &ATTEMPT_KEYS)?,
            resume_as: word(settings, "resume_as", "status")?,
            next_phase: find(settings, &["next_phase"])
                .map(|(_, field)| fields::key(fields::bare(field.value))),
        })
    }

    /// This state set aside as `status`, remembering where to go on.
    pub fn suspended(&self, status: Status) -> Self {
        let resume_as = Some(self.status).filter(|now| now.is_working()).or(self.resume_as);
        Self { status, resume_as, ..self.clone() }
    }

    /// Writes this state into `file`, with the next action and a new entry in the run log.
    pub fn render(&self, file: &str, slug: &str, date: Date, entry: &str, next: &str) -> String {
        let mut file = match file.trim() {
            "" => format!("# State: {slug}\n\nstatus: {}\n\n## Next action\n\n## Run log\n", self.status),
            _ => file.to_owned(),
        };
        file = set(&file, &["status"], Some(self.status.to_string()));
        file = set(&file, &["resume_as"], self.resume_as.map(|status| status.to_string()));
        file = set(&file, &["next_phase"], self.next_phase.clone());
        file = set(&file, &ATTEMPT_KEYS, Some(self.attempt.to_string()));
        file = set(&file, &MILESTONE_KEYS, Some(self.milestone.to_string()));
        file = markdown::edit_section(&file, "Next action", |lines| {
            lines.retain(|line| !line.starts_with(NEXT));
            lines.insert(0, format!("{NEXT}{}", markdown::inline(next)));
        });
        markdown::edit_section(&file, "Run log", |lines| {
            // Below a comment or a table's head that a person put at the top.
            let first = lines.iter().position(|line| markdown::item(line).is_some()).unwrap_or(0);
            lines.insert(first, format!("- {date} {}", markdown::inline(entry)));
        })
    }
}

/// Marks the one line under "Next action" that is the engine's to replace.
const NEXT: &str = "→ ";

fn set(file: &str, keys: &[&str], value: Option<String>) -> String {
    let mut lines: Vec<String> = file.lines().map(str::to_owned).collect();
    let settings = &settings(file);
    match (find(settings, keys), value) {
        (Some((line, field)), Some(value)) => {
            let old = fields::bare(field.value);
            let start = field.span.start + field.value.find(old).unwrap_or(0);
            let gap = if lines[line - 1][..start].ends_with(':') { " " } else { "" };
            lines[line - 1].replace_range(start..start + old.len(), &format!("{gap}{value}"));
        }
        (Some((line, _)), None) => drop(lines.remove(line - 1)),
        (None, Some(value)) => {
            let below_status = find(settings, &["status"]).map_or(0, |(line, _)| line);
            lines.insert(below_status, format!("{}: {value}", keys[0]));
        }
        (None, None) => {}
    }
    lines.join("\n")
}

impl Status {
    /// For a person, to whom "awaiting review" would read as if it waited for them, and "complete" as if the work were over.
    pub fn in_words(self) -> String {
        match self {
            Self::NoSpec => "not yet planned".into(),
            Self::AwaitingReview => "with the judge".into(),
            Self::Complete => "ready for its report".into(),
            other => other.to_string().replace('_', " "),
        }
    }
}

#[cfg(test)]
mod tests {
    use time::macros::date;

    use super::*;

    const BY_HAND: &str = "# State: x\n\n- **Status:** In Progress (see below)\n- **Current milestone**: M2\nowner: me\n\n\
        ## Next action\nAsk about costs.\n## Run log\n- attempt: was odd\n";

    #[test]
    fn a_state_written_by_hand_is_read() {
        let state = State::parse(BY_HAND).unwrap();
        assert_eq!((state.status, state.milestone, state.attempt), (Status::InProgress, 2, 0));
    }

    #[test]
    fn a_write_keeps_what_a_person_added_and_reads_back() {
        let state = State {
            status: Status::AwaitingReview,
            milestone: 3,
            attempt: 1,
            resume_as: None,
            next_phase: None,
        };
        let paused = state.suspended(Status::Paused);
        let once = paused.render(BY_HAND, "x", date!(2026 - 01 - 02), "first", "wait");
        assert_eq!(State::parse(&once).unwrap(), paused);
        let twice = state.render(&once, "x", date!(2026 - 01 - 03), "second\nstatus: published", "go");
        assert_eq!(State::parse(&twice).unwrap(), state);
        for kept in ["- **Status:** awaiting_review (see below)", "owner: me", "→ go\nAsk about costs."] {
            assert!(twice.contains(kept), "{twice}");
        }
        assert!(twice.ends_with("03 second status: published\n- 2026-01-02 first\n- attempt: was odd\n"));
    }

    #[test]
    fn a_new_state_has_the_documented_shape() {
        let file = State::default().render("", "x", date!(2026 - 01 - 02), "e", "n");
        assert!(file.starts_with(
            "# State: x\n\nstatus: no_spec\ncurrent_milestone: 0\nattempt: 0\n\n## Next action"
        ));
    }

    #[test]
    fn a_bad_value_is_named_by_line() {
        for (file, line) in [("\nstatus: dnoe", 2), ("status: paused\n\nattempt: -1", 3), ("nothing", 1)] {
            assert_eq!(State::parse(file).unwrap_err().line, line);
        }
    }
}
