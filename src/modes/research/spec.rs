//! `spec.md`: the milestones and their criteria.

use serde::Serialize;

use crate::error::Flaw;
use crate::lab::files::{self, Files};
use crate::lab::problem::{Problem, SPEC};
use crate::lab::{fields, rubric};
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
fn opening(line: &str) -> Option<(usize, String)> {
    let bold = line.trim().strip_prefix("**").and_then(|rest| rest.strip_suffix("**"));
    let title = markdown::heading(line).map(|(_, title)| title).or(bold)?;
    let found = re!(r"(?i)^(?:milestone\s*m?|m)\s*([0-9]{1,4})\b[\s*:.)—–-]*(.*)").captures(title)?;
    Some((found[1].parse().ok()?, found[2].trim().to_owned()))
}

impl Spec {
    pub fn find(files: &dyn Files, problem: &Problem) -> Result<Option<Self>, Flaw> {
        files::parse(files, &problem.path(SPEC), Self::parse)
    }

    pub fn parse(file: &str) -> Result<Self, Flaw> {
        let lines = markdown::prose(file);
        let mut milestones: Vec<Milestone> = Vec::new();
        for (at, &(line, heading)) in lines.iter().enumerate() {
            let Some((number, title)) = opening(heading) else { continue };
            if number <= milestones.last().map_or(0, |last| last.number) {
                return Err(Flaw::at(
                    line,
                    format!("M{number} is out of order"),
                    "number the milestones upwards from M1",
                ));
            }
            let level = markdown::heading(heading).map_or(6, |(level, _)| level);
            let ends = |line: &str| {
                let closes =
                    |(other, title): (usize, &str)| other <= level && part(&fields::key(title)).is_none();
                opening(line).is_some() || markdown::heading(line).is_some_and(closes)
            };
            let body: Vec<Line> =
                lines[at + 1..].iter().copied().take_while(|(_, line)| !ends(line)).collect();
            milestones.push(Milestone::parse(number, title, &body).map_err(|flaw| Flaw { line, ..flaw })?);
        }
        if milestones.is_empty() {
            let fix =
                "start each with a heading like `### M1: title`, or delete the file to have it planned again";
            return Err(Flaw::at(1, "the spec has no milestones", fix));
        }
        Ok(Self { text: file.trim().to_owned(), milestones })
    }

    /// The milestone of this number, or the next one if a person has removed it.
    pub fn from(&self, number: usize) -> Option<&Milestone> {
        self.milestones.iter().find(|milestone| milestone.number >= number)
    }
}

impl Milestone {
    fn parse(number: usize, title: String, body: &[Line]) -> Result<Self, Flaw> {
        // Each part's first words, and the lines below them. Text before any key describes the task.
        let mut parts: Vec<(Part, &str, Vec<Line>)> = vec![(Part::Task, "", Vec::new())];
        let mut depth = usize::MAX;
        for &(at, line) in body {
            let label = markdown::heading(line).map_or(line, |(_, title)| title);
            let field = fields::field(line).filter(|_| markdown::indent(line) <= depth);
            let opens = match field {
                Some(field) => {
                    let is_sibling = depth < usize::MAX
                        && line.contains("**")
                        && parts.last().is_some_and(|last| !last.2.is_empty());
                    let after_nested = is_sibling
                        && parts
                            .last()
                            .is_some_and(|last| last.2.iter().any(|(_, l)| markdown::indent(l) > depth));
                    part(&field.key).or(after_nested.then_some(Part::Other)).map(|part| (part, field.value))
                }
                None => part(&fields::key(label))
                    .filter(|_| markdown::indent(line) <= depth)
                    .map(|part| (part, "")),
            };
            match (opens, parts.last_mut()) {
                (Some((part, value)), _) => {
                    depth = markdown::indent(line);
                    parts.push((part, value, Vec::new()));
                }
                (None, Some((_, _, below))) => below.push((at, line)),
                (None, None) => {}
            }
        }
        let of = |wanted: Part| parts.iter().filter(move |(part, ..)| *part == wanted);
        let words = |wanted| {
            let lines = of(wanted).flat_map(|(_, first, below)| {
                [*first].into_iter().chain(below.iter().map(|(_, line)| *line))
            });
            text::one_line(&lines.filter(|line| line.trim() != "---").collect::<Vec<_>>().join(" "))
        };
        let mut criteria: Vec<String> =
            of(Part::Criteria).flat_map(|(_, _, below)| rubric::items(below)).collect();
        if criteria.is_empty() {
            criteria.push(words(Part::Criteria));
        } else {
            let same_line = of(Part::Criteria)
                .map(|(_, first, _)| first.to_string())
                .filter(|first| !first.ends_with(':'));
            criteria.splice(0..0, same_line);
        }
        criteria.retain(|criterion| criterion.contains(char::is_alphanumeric));
        if criteria.is_empty() {
            return Err(Flaw::at(
                0,
                format!("M{number} has no done-criteria"),
                "list them under `- **Done-criteria:**`",
            ));
        }
        if criteria.iter().any(|criterion| re!(r"(?i)^\W*check\W*:\W*`").is_match(criterion)) {
            let fix = "state it as something that the evaluator can confirm by reading";
            return Err(Flaw::at(
                0,
                format!("M{number} has a `check:` command, which this version cannot run"),
                fix,
            ));
        }
        let task = Some(words(Part::Task)).filter(|task| !task.is_empty()).unwrap_or(title.clone());
        let skill = of(Part::Skill).next().and_then(|(_, value, _)| skill_name(value));
        Ok(Self { number, title, task, skill, format: words(Part::Format), criteria })
    }

    /// `M2 cost model`
    pub fn label(&self) -> String {
        format!("M{} {}", self.number, markdown::plain(&self.title))
    }

    fn render(&self) -> String {
        let criteria: String =
            self.criteria.iter().map(|criterion| format!("  - {}\n", inline(criterion))).collect();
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
    fn a_milestone_without_criteria_is_named_by_line() {
        let flaw = Spec::parse("### M1: a\n- Criteria: x\n### M2: b\n- **Done-criteria:**\n").unwrap_err();
        assert_eq!((flaw.line, flaw.what.as_str()), (3, "M2 has no done-criteria"));
    }
}
