//! What `init` carries over from a lab that was run by hand with a coding agent.

use crate::text::{markdown, re};

pub const AGENTS: &str = ".claude/agents";
pub const EVALUATOR: &str = ".claude/agents/evaluator.md";
/// Where such labs say what to look for.
pub const PREFERENCE_FILES: [&str; 3] = [".claude/agents/scout.md", "CLAUDE.md", "AGENTS.md"];

/// The rubric inside an evaluator's prompt, as a rubric file.
pub fn rubric(evaluator: &str) -> Option<String> {
    let checks = ["rubric", "checklist", "checks", "criteria"].into_iter().find_map(|word| {
        let section = markdown::section_text(evaluator, |title| title.contains(word))
            .or_else(|| after_label(evaluator, word))?;
        let lines = markdown::prose(&section);
        [headed(&lines), first_list(&lines), table_rows(&lines)].into_iter().find(|checks| !checks.is_empty())
    })?;
    let list: String = checks.iter().map(|check| format!("- {check}\n")).collect();
    Some(format!("---\nversion: 1\n---\n\n# Rubric\n\nTaken over from `{EVALUATOR}`.\n\n{list}"))
}

/// Checks that are headings of their own. A heading about what to write or do next ends them.
fn headed(lines: &[markdown::Line]) -> Vec<String> {
    let ends = re!(r"(?i)^\W*(output|verdict|procedure|steps|then|after|summary|write|update)");
    let mut checks: Vec<String> = Vec::new();
    for (_, line) in lines.iter().filter(|(_, line)| !line.trim().is_empty()) {
        match (markdown::heading(line), checks.last_mut()) {
            (Some((_, title)), _) if ends.is_match(title) => break,
            (Some((_, title)), _) => {
                checks.push(format!("**{}:**", markdown::item(title).map_or(title, |(_, name)| name)))
            }
            (None, Some(check)) => check.extend([" ", line.trim()]),
            (None, None) if markdown::item(line).is_some() => break,
            (None, None) => {}
        }
    }
    checks
}

/// What follows the first list is usually what to do about it.
fn first_list(lines: &[markdown::Line]) -> Vec<String> {
    let from_list = lines
        .iter()
        .skip_while(|(_, line)| markdown::item(line).is_none() && markdown::heading(line).is_none());
    let is_inside =
        |line: &str| markdown::item(line).is_some() || markdown::indent(line) > 0 || line.is_empty();
    markdown::items(&from_list.take_while(|(_, line)| is_inside(line)).copied().collect::<Vec<_>>())
}

/// The lines between one like `**Rubric:**` and the next heading.
fn after_label(text: &str, word: &str) -> Option<String> {
    let is_label =
        |line: &str| line.to_lowercase().contains(word) && line.trim_end_matches(['*', ' ']).ends_with(':');
    let below = text.lines().skip_while(|line| !is_label(line)).skip(1);
    let lines: Vec<&str> = below.take_while(|line| markdown::heading(line).is_none()).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn table_rows(lines: &[markdown::Line]) -> Vec<String> {
    let rows = lines.iter().skip_while(|(_, line)| !markdown::is_table_rule(line)).skip(1);
    let check = |mut cells: Vec<&str>| {
        cells.retain(|cell| cell.contains(char::is_alphabetic));
        let (name, rest) = cells.split_first()?;
        Some(format!("**{}:** {}", markdown::plain(name), rest.join("; ")))
    };
    rows.map_while(|(_, line)| markdown::cells(line)).filter_map(check).collect()
}

pub fn preferences(file: &str, path: &str) -> Option<String> {
    let section = markdown::section_text(file, |title| title.contains("preference"))?;
    (!section.is_empty()).then(|| format!("# Preferences\n\nTaken over from `{path}`.\n\n{section}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lab::rubric::Rubric;

    #[test]
    fn the_rubric_is_found_as_a_list_a_table_or_under_a_label() {
        let shapes = [
            "## Rubric\n### 1. Cited\nHas links.\n### 2. Fair\n- both sides\n### Output\n- edit state.md",
            "## Rubric\n1. Cited: links\n2. Fair: both\n\nIf any check fails:\n- edit state.md",
            "## Steps\n1. Read the file\n## The Rubric\n1. **Cited**: has links\n2. **Fair**: both sides\n## Output\n- a summary",
            "### Rubric\n| # | Check | Means |\n|-|-|-|\n| 1 | Cited | has links |\n| 2 | Fair | both sides |",
            "Apply this rubric:\n- Cited: has links\n- Fair: both sides\n# Then\n- edit state.md",
        ];
        for evaluator in shapes {
            let checks = Rubric::parse(&rubric(evaluator).unwrap()).unwrap().checks;
            assert_eq!(checks.iter().map(|check| &check.name).collect::<Vec<_>>(), ["Cited", "Fair"]);
        }
        assert_eq!(rubric("Judge well.\n- edit state.md"), None);
    }
}
