//! The table of published problems in a lab's README.

use std::ops::Range;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use time::Date;

use crate::text::{self, markdown, re};

pub const PATH: &str = "README.md";
const START: &str = "<!-- unstuck:published:start -->";
const END: &str = "<!-- unstuck:published:end -->";
const HEAD: [&str; 2] = ["| Published | Problem | Finding |", "|---|---|---|"];

#[derive(Clone)]
pub struct Row {
    pub date: Date,
    pub slug: String,
    pub title: String,
    pub finding: String,
}

/// A path as the target of a Markdown link.
pub fn link_target(path: &str) -> String {
    const UNSAFE: &AsciiSet = &CONTROLS
        .add(b' ')
        .add(b'(')
        .add(b')')
        .add(b'<')
        .add(b'>')
        .add(b'|')
        .add(b'%')
        .add(b'#')
        .add(b'?')
        .add(b'"');
    utf8_percent_encode(path, UNSAFE).to_string()
}

/// The README with `row` in its table. A table that a person made keeps its columns and gains the markers.
pub fn add(readme: &str, row: &Row) -> String {
    let mut lines: Vec<String> = readme.lines().map(str::to_owned).collect();
    let table = marked(&lines).unwrap_or_else(|| {
        let table = unmarked(readme).unwrap_or_else(|| {
            lines.extend(["", "## Published", ""].map(String::from));
            lines.len()..lines.len()
        });
        lines.splice(table.end..table.end, ["", END].map(String::from));
        lines.splice(table.start..table.start, [START, ""].map(String::from));
        table.start + 1..table.end + 3
    });
    let mut rows: Vec<String> =
        lines[table.clone()].iter().filter(|line| !line.trim().is_empty()).cloned().collect();
    let head = rows.iter().position(|line| markdown::cells(line).is_some()).unwrap_or_else(|| {
        rows.splice(0..0, HEAD.map(String::from));
        0
    });
    let new = row.render(&markdown::cells(&rows[head]).unwrap_or_default());
    let end = head + rows[head..].iter().take_while(|line| markdown::cells(line).is_some()).count();
    match rows[head..end].iter().position(|line| line.contains(&format!("({})", row.report()))) {
        Some(old) => rows[head + old] = new,
        None => rows.insert(end, new),
    }
    lines.splice(table, [String::new()].into_iter().chain(rows).chain([String::new()]));
    format!("{}\n", lines.join("\n").trim_start())
}

/// The cells of the table's rows, for the scout to stay away from.
pub fn listed(readme: &str) -> Vec<Vec<String>> {
    let lines: Vec<String> = readme.lines().map(str::to_owned).collect();
    let table = marked(&lines).or_else(|| unmarked(readme)).unwrap_or_default();
    let rows = lines[table].iter().skip_while(|line| !markdown::is_table_rule(line)).skip(1);
    rows.filter_map(|line| Some(markdown::cells(line)?.into_iter().map(markdown::plain).collect())).collect()
}

fn marked(lines: &[String]) -> Option<Range<usize>> {
    let start = lines.iter().position(|line| line.trim() == START)? + 1;
    Some(start..start + lines[start..].iter().position(|line| line.trim() == END)?)
}

/// The table whose head, or else whose heading, speaks of published problems.
fn unmarked(readme: &str) -> Option<Range<usize>> {
    let lines = markdown::prose(readme);
    let mut heading = String::new();
    let mut tables = Vec::new();
    let unfinished = re!("active|progress|queue|blocked|reject|backlog");
    for (at, (number, line)) in lines.iter().enumerate() {
        if let Some((_, title)) = markdown::heading(line) {
            heading = title.to_lowercase();
        } else if lines.get(at + 1).is_some_and(|(_, next)| markdown::is_table_rule(next)) {
            let length = lines[at..].iter().take_while(|(_, row)| markdown::cells(row).is_some()).count();
            let about = format!("{heading} {}", line.to_lowercase());
            let score = [
                ("publish", 3),
                ("report", 2),
                ("finding", 2),
                ("done", 2),
                ("complete", 2),
                ("finished", 2),
                ("problem", 1),
                ("result", 1),
            ];
            let score: usize = score.iter().filter(|(word, _)| about.contains(word)).map(|(_, n)| n).sum();
            if !unfinished.is_match(&heading) {
                tables.push((score, number - 1..number - 1 + length));
            }
        }
    }
    tables.into_iter().filter(|(score, _)| *score > 0).max_by_key(|(score, _)| *score).map(|(_, table)| table)
}

impl Row {
    fn report(&self) -> String {
        link_target(&super::problem::path(&self.slug, "report.md"))
    }

    fn render(&self, columns: &[&str]) -> String {
        let named = format!("[{}]({})", markdown::escape(&self.title), self.report());
        let cell = |column: &&str| {
            let about = |words: &[&str]| words.iter().any(|word| column.to_lowercase().contains(word));
            if about(&["date", "published", "when"]) {
                self.date.to_string()
            } else if about(&["finding", "summary", "result", "takeaway", "headline", "conclusion"]) {
                markdown::escape(&text::clip(&self.finding, 240))
            } else if about(&["problem", "title", "topic", "question", "name", "slug"]) {
                named.clone()
            } else if about(&["report", "link"]) {
                format!("[report]({})", self.report())
            } else if about(&["status", "state"]) {
                "published".to_owned()
            } else {
                String::new()
            }
        };
        let mut cells: Vec<String> = columns.iter().map(cell).collect();
        if !cells.iter().any(|cell| cell.contains(&self.report())) {
            cells.splice(..cells.len().min(1), [named]);
        }
        format!("| {} |", cells.join(" | "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(slug: &str) -> Row {
        let date = time::macros::date!(2026 - 01 - 02);
        Row { date, slug: slug.into(), title: "A | <b>".into(), finding: "It\nworks".into() }
    }

    #[test]
    fn rows_gather_between_the_markers_and_a_problem_has_one() {
        let readme =
            [row("a"), row("b"), row("a")].iter().fold("# Lab\n".to_owned(), |text, row| add(&text, row));
        assert_eq!(readme.matches(START).count(), 1);
        assert_eq!(listed(&readme), [["2026-01-02", "A | <b>", "It works"]; 2]);
    }

    #[test]
    fn a_persons_table_keeps_its_columns_and_other_tables_are_left_alone() {
        let readme = "## Active\n| Problem | Report |\n|-|-|\n| a | b |\n\n## Done\n| Problem | Date | Owner |\n|-|-|-|\n| old | 2025 | me |\n\nEnd\n";
        let added = add(readme, &row("a"));
        assert!(
            added.starts_with("## Active\n| Problem | Report |\n|-|-|\n| a | b |\n\n## Done\n<!--"),
            "{added}"
        );
        assert!(
            added
                .contains("| old | 2025 | me |\n| [A \\| \\<b\\>](problems/a/report.md) | 2026-01-02 |  |\n")
        );
        assert!(added.ends_with(&format!("{END}\n\nEnd\n")));
    }
}
