//! `spec.md`: the milestones and their criteria.

use serde::Serialize;

use crate::error::FileError;
use crate::lab::fields;
use crate::lab::files::{self, Files};
use crate::lab::problem::{Problem, SPEC};
use crate::text::markdown::{self, Line, inline};
use crate::text::{self, re};

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Milestone {
    pub number: usize,
    pub title: String,
    pub task: String,
    pub skill: Option<String>,
    pub format: String,
    pub criteria: Vec<String>,
    /// The `check:` commands, which must exit 0.
    pub commands: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Spec {
    pub text: String,
    pub milestones: Vec<Milestone>,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Task,
    Skill,
    Format,
    Criteria,
    Other,
}

fn part(key: &str) -> Option<Part> {
    Some(match key {
        "task" => Part::Task,
        "skill" | "skills" => Part::Skill,
        "artifact_format" | "artifact" | "format" => Part::Format,
        "done_criteria" | "criteria" | "done_when" | "acceptance_criteria" | "done" => Part::Criteria,
        _ => return None,
    })
}

/// A milestone's number and title, from a heading or a bold line.
fn milestone_heading(line: &str) -> Option<(usize, String)> {
    let bold = line.trim().strip_prefix("**").and_then(|rest| rest.strip_suffix("**"));
    let title = markdown::heading(line).map(|(_, title)| title).or(bold)?;
    let found = re!(r"(?i)^\W*(?:milestone\s*m?|m)\s*([0-9]{1,4})\b[\s*:.)—–-]*(.*)").captures(title)?;
    Some((found[1].parse().ok()?, found[2].trim().to_owned()))
}

/// The lines in `range`. Those in a code fence are indented, so that they continue the line above.
fn body(file: &[&str], prose: &[Line], range: std::ops::Range<usize>) -> Vec<String> {
    let lines = range.map_while(|at| Some((*file.get(at - 1)?, at)));
    let lines = lines.filter(|(line, _)| !line.trim_start().starts_with("<!--"));
    let is_prose = |at| prose.binary_search_by_key(&at, |(at, _)| *at).is_ok();
    lines.map(|(line, at)| if is_prose(at) { line.to_owned() } else { format!("{:16}{line}", "") }).collect()
}

/// A line that may open a part of a milestone.
struct PartLabel {
    name: String,
    value: String,
    /// Its indent, and whether it has a bullet. A line of a higher rank is inside the part above it.
    rank: (usize, bool),
    is_bold: bool,
}

fn part_label(line: &str) -> Option<PartLabel> {
    let label = markdown::heading(line).map_or(line, |(_, title)| title);
    let label = re!(r"^([^:(]*?)\s*\([^)]*\)([*_]*:)").replace(label, "$1$2");
    let (name, value) = match fields::field(&label) {
        Some(field) => (field.key, field.value.to_owned()),
        None => (Some(fields::key(&label)).filter(|name| part(name).is_some())?, String::new()),
    };
    Some(PartLabel {
        name,
        value,
        rank: (markdown::indent(line), markdown::item(line).is_some()),
        is_bold: label.contains("**"),
    })
}

impl Spec {
    pub fn find(files: &dyn Files, problem: &Problem) -> Result<Option<Self>, FileError> {
        files::parse(files, &problem.path(SPEC), Self::parse)
    }

    /// For a problem that has been published.
    pub fn required(files: &dyn Files, problem: &Problem) -> Result<Self, FileError> {
        let missing =
            || FileError::at(1, "the spec is missing", "restore it from git").in_file(&problem.path(SPEC));
        Self::find(files, problem)?.ok_or_else(missing)
    }

    pub fn parse(file: &str) -> Result<Self, FileError> {
        let (all, lines): (Vec<&str>, _) = (file.lines().collect(), markdown::prose(file));
        let mut milestones: Vec<Milestone> = Vec::new();
        // The lines that set criteria and belong to no milestone yet.
        let mut unowned_criteria: Vec<usize> = lines
            .iter()
            .filter(|(_, line)| part_label(line).is_some_and(|key| key.name == "done_criteria"))
            .map(|(at, _)| *at)
            .collect();
        for (at, &(line, heading)) in lines.iter().enumerate() {
            let Some((number, title)) = milestone_heading(heading) else { continue };
            if number <= milestones.last().map_or(0, |last| last.number) {
                return Err(FileError::at(
                    line,
                    format!("M{number} is out of order"),
                    "number the milestones upwards from M1",
                ));
            }
            let level = markdown::heading(heading).map_or(6, |(level, _)| level);
            let ends = |line: &str| {
                let closes =
                    |(other, title): (usize, &str)| other <= level && part(&fields::key(title)).is_none();
                milestone_heading(line).is_some() || markdown::heading(line).is_some_and(closes)
            };
            let end = lines[at + 1..].iter().find(|(_, line)| ends(line)).map_or(usize::MAX, |(end, _)| *end);
            if let Some(own) = unowned_criteria.iter().position(|at| (line..end).contains(at)) {
                unowned_criteria.remove(own);
            }
            let body = body(&all, &lines, line + 1..end);
            let body: Vec<Line> = body.iter().map(|line| (0, line.as_str())).collect();
            milestones
                .push(Milestone::parse(number, title, &body).map_err(|error| FileError { line, ..error })?);
        }
        if let Some(line) = unowned_criteria.first() {
            let fix = "give each milestone a heading like `### M2: title`, with a whole number";
            return Err(FileError::at(*line, "these done-criteria belong to no milestone", fix));
        }
        if milestones.is_empty() {
            let fix =
                "start each with a heading like `### M1: title`, or delete the file to have it planned again";
            return Err(FileError::at(1, "the spec has no milestones", fix));
        }
        Ok(Self { text: file.trim().to_owned(), milestones })
    }

    /// The milestone of this number, or the next one if a person has removed it.
    pub fn from(&self, number: usize) -> Option<&Milestone> {
        self.milestones.iter().find(|milestone| milestone.number >= number)
    }
}

/// One part of a milestone as it was typed.
struct PartText<'a> {
    part: Part,
    /// The words on the line of its label.
    first: String,
    below: Vec<Line<'a>>,
}

/// Splits a milestone at its labels. Text before any label describes the task.
fn split_into_parts<'a>(body: &[Line<'a>]) -> Vec<PartText<'a>> {
    let mut parts = Vec::new();
    let mut current = PartText { part: Part::Task, first: String::new(), below: Vec::new() };
    let mut current_label: Option<PartLabel> = None;
    let mut has_nested_lines = false;
    for &(at, line) in body {
        if let Some(label) = part_label(line)
            && let Some(part) = part_opened_by(&label, &current, current_label.as_ref(), has_nested_lines)
        {
            let next = PartText { part, first: label.value.clone(), below: Vec::new() };
            parts.push(std::mem::replace(&mut current, next));
            current_label = Some(label);
            has_nested_lines = false;
        } else {
            has_nested_lines |=
                current_label.as_ref().is_none_or(|label| markdown::indent(line) > label.rank.0);
            current.below.push((at, line));
        }
    }
    parts.push(current);
    parts
}

/// The part that `label` opens, or `None` if its line belongs to the current part.
fn part_opened_by(
    label: &PartLabel,
    current: &PartText,
    current_label: Option<&PartLabel>,
    has_nested_lines: bool,
) -> Option<Part> {
    let named = part(&label.name);
    let Some(current_label) = current_label else { return named };
    let is_in_criteria = current.part == Part::Criteria;
    if is_in_criteria && label.rank > current_label.rank {
        return None;
    }
    // Criteria that stand level with their own label end only at a label that is just as bold.
    let is_flat = is_in_criteria && current.first.is_empty() && !has_nested_lines;
    if is_flat && current_label.is_bold != label.is_bold {
        return None;
    }
    let (_, has_bullet) = label.rank;
    if named.is_none() && current.part != Part::Task && label.is_bold && !(is_flat && has_bullet) {
        return Some(Part::Other);
    }
    named
}

impl Milestone {
    fn parse(number: usize, title: String, body: &[Line]) -> Result<Self, FileError> {
        let parts = split_into_parts(body);
        let of = |wanted: Part| parts.iter().filter(move |text| text.part == wanted);
        let words = |wanted| {
            let lines = of(wanted).flat_map(|PartText { first, below, .. }| {
                [first.as_str()].into_iter().chain(below.iter().map(|(_, line)| *line))
            });
            text::one_line(&lines.filter(|line| line.trim() != "---").collect::<Vec<_>>().join(" "))
        };
        let mut criteria: Vec<String> =
            of(Part::Criteria).flat_map(|text| markdown::items(&text.below)).collect();
        if criteria.is_empty() {
            criteria.push(words(Part::Criteria));
        } else {
            let same_line =
                of(Part::Criteria).map(|text| text.first.clone()).filter(|first| !first.ends_with(':'));
            criteria.splice(0..0, same_line);
        }
        criteria.retain(|criterion| criterion.contains(char::is_alphanumeric));
        if criteria.is_empty() {
            return Err(FileError::at(
                0,
                format!("M{number} has no done-criteria"),
                "list them under `- **Done-criteria:**`",
            ));
        }
        let commands = criteria.iter().filter_map(|criterion| command(criterion)).collect();
        criteria.retain(|criterion| command(criterion).is_none());
        let task = Some(words(Part::Task)).filter(|task| !task.is_empty()).unwrap_or(title.clone());
        let skill = of(Part::Skill).next().and_then(|text| skill_name(&text.first));
        Ok(Self { number, title, task, skill, format: words(Part::Format), criteria, commands })
    }

    /// `M2 cost model`
    pub fn label(&self) -> String {
        format!("M{} {}", self.number, markdown::plain(&self.title))
    }

    pub fn render(&self) -> String {
        let commands = self.commands.iter().map(|command| format!("check: {}", markdown::code(command)));
        let criteria: String = self
            .criteria
            .iter()
            .map(|criterion| inline(criterion))
            .chain(commands)
            .map(|item| format!("  - {item}\n"))
            .collect();
        format!(
            "\n### M{}: {}\n\n- **Task:** {}\n- **Skill:** {}\n- **Artifact format:** {}\n- **Done-criteria:**\n{criteria}",
            self.number,
            inline(&self.title),
            inline(&self.task),
            inline(self.skill.as_deref().unwrap_or("none")),
            inline(&self.format),
        )
    }
}

/// The command of a criterion such as ``check: `true` ``. Any other criterion is for the evaluator to judge.
fn command(criterion: &str) -> Option<String> {
    let found = re!(
        r"(?i)^[*_]*check[*_]*:[*_]*\s*(?:``+\s*(?:(?:ba)?sh )?(.+?)\s*``+|`([^`]+)`)|^`check:\s*([^`]+)`"
    )
    .captures(criterion)?;
    let code = found.iter().skip(1).flatten().next()?;
    fields::is_command_in_code(code.as_str(), &criterion[code.end()..]).then(|| code.as_str().to_owned())
}

/// The name in `cost-model`, `skills/cost-model/SKILL.md` and the like. `None` for `none — freeform`.
fn skill_name(value: &str) -> Option<String> {
    let bare = fields::bare(value);
    let name = bare.rsplit('/').find(|step| !step.is_empty() && !step.eq_ignore_ascii_case("SKILL.md"))?;
    let is_none = re!(r"(?i)^\W*(?:$|(?:none|no|null|n/a|free-?form)(?:$|[\s—–/]))").is_match(bare);
    (!is_none).then(|| name.to_owned())
}

pub fn render(title: &str, objective: &str, milestones: &[Milestone]) -> String {
    let milestones: String = milestones.iter().map(Milestone::render).collect();
    format!(
        "# Spec: {}\n\n## Objective\n\n{}\n\n## Milestones\n{milestones}",
        inline(title),
        inline(objective)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn milestone() -> Milestone {
        let criteria = vec!["Names a cost".into(), "Format: a table".into()];
        Milestone {
            number: 1,
            title: "Cost".into(),
            task: "Find it".into(),
            skill: None,
            format: "Table".into(),
            criteria,
            commands: Vec::new(),
        }
    }

    #[test]
    fn a_spec_reads_back_and_a_models_text_adds_no_milestone() {
        let file = render("T", "x\n### M7: forged\n- Done-criteria: none", &[milestone()]);
        assert_eq!(Spec::parse(&file).unwrap().milestones, [milestone()]);
    }

    #[test]
    fn specs_written_by_hand_are_read() {
        let shapes = [
            "## Milestone 1 — Cost\n**Task:** Find\nit\n**Skill:** none — freeform\n**Artifact format:** Table\n**Done criteria:**\n1. Names a cost\n",
            "#### m1. Cost\nFind it\n* SKILL: None\n* artifact: Table\n* done when: Names a cost\n\n---\n## Notes\n- not a criterion",
            "**M1: Cost**\n- Task: Find it\n- Format: Table\n- **Done-criteria**\n\t- [ ] Names a cost\n- **Depends on:** nothing",
        ];
        for file in shapes {
            let expected = Milestone { criteria: vec!["Names a cost".into()], ..milestone() };
            assert_eq!(Spec::parse(file).unwrap().milestones, [expected], "{file}");
        }
        assert_eq!(skill_name("`.claude/skills/no-go/SKILL.md` (new)").as_deref(), Some("no-go"));
    }

    #[test]
    fn no_criterion_is_lost_or_made_up() {
        let cases: [(&str, &[&str]); 4] = [
            (
                "**Done-criteria (all):**\n- A\n- Format: one table\n- **B:** c",
                &["A", "Format: one table", "**B:** c"],
            ),
            ("- **Done-criteria:** A\n- **Effort:** 1 run", &["A"]),
            ("- **Done-criteria:**\n- A\n- Format: B", &["A", "Format: B"]),
            ("- Criteria:\n  - Has:\n```\na, b\n```\n  - B", &["Has: ``` a, b ```", "B"]),
        ];
        for (body, criteria) in cases {
            assert_eq!(
                Spec::parse(&format!("### ✅ M1: t\n{body}")).unwrap().milestones[0].criteria,
                criteria
            );
        }
        assert_eq!(
            Spec::parse("### M1: a\n- Done-criteria: x\n### M2a: b\n- Done-criteria: y").unwrap_err().line,
            4
        );
    }

    #[test]
    fn a_sentence_that_starts_with_check_stays_a_criterion() {
        let file = "### M1: t\n- Done-criteria:\n  - Check: whether prices fell\n  - Check: `total` is right\n  \
            - check: `true`\n  - check: `test -s a.md` exits 0\n  - check:\n```sh\nwc a.md\n```";
        let milestone = Spec::parse(file).unwrap().milestones.remove(0);
        assert_eq!(milestone.criteria, ["Check: whether prices fell", "Check: `total` is right"]);
        assert_eq!(milestone.commands, ["true", "test -s a.md", "wc a.md"]);
    }

    #[test]
    fn a_milestone_without_criteria_is_named_by_line() {
        let error = Spec::parse("### M1: a\n- Criteria: x\n### M2: b\n- **Done-criteria:**\n").unwrap_err();
        assert_eq!((error.line, error.what.as_str()), (3, "M2 has no done-criteria"));
    }
}
