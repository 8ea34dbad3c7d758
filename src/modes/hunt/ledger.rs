//! `LEDGER.md`: one row for every idea that there ever was, and the facts. People may edit it, and it is the truth.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::FileError;
use crate::lab::files::{self, Files};
use crate::lab::problem::{LEDGER, Problem};
use crate::lab::{fields, vocabulary};
use crate::text::markdown::{self, escape};
use crate::text::re;

pub const COLUMNS: [&str; 7] = ["ID", "Status", "Round", "Score", "Idea", "Parents", "Why"];

vocabulary!(Stage {
    Raw = "raw",
    Combined = "combined",
    Confirmed = "confirmed",
    Refuted = "refuted",
    Inconclusive = "inconclusive",
    Candidate = "candidate",
    Scored = "scored",
    Failed = "failed",
});

#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub id: String,
    pub stage: Stage,
    pub round: usize,
    pub score: Option<f64>,
    /// The idea in its one canonical line.
    pub line: String,
    pub parents: Vec<String>,
    /// Why it has its status.
    pub why: String,
}

#[derive(Debug, Clone, Default)]
pub struct Ledger {
    pub rows: Vec<Row>,
    pub facts: Vec<String>,
}

fn unescape(cell: &str) -> String {
    re!(r"\\([[:punct:]])").replace_all(cell, "$1").into_owned()
}

/// The lines of the table of ideas, by number. A row may leave out its last cells, but no other.
fn table(file: &str) -> Vec<(usize, Vec<&str>)> {
    let rows = markdown::prose(file).into_iter().filter(|(_, line)| !markdown::is_table_rule(line));
    let others = markdown::section(file, |title| title.starts_with("notes")).unwrap_or_default();
    let rows = rows.filter(|(number, _)| !others.contains(&(number - 1)));
    rows.filter_map(|(number, line)| Some((number, markdown::cells(line)?))).collect()
}

/// `[I0001](ideas/I0001.md)` or `i0001`.
fn id_in(cell: &str) -> String {
    fields::bare(cell.trim_start_matches('[').split(']').next().unwrap_or_default()).to_uppercase()
}

impl Row {
    fn parse(number: usize, cells: &[&str]) -> Result<Self, FileError> {
        let file_error = |what: String, fix: String| FileError::at(number, what, fix);
        let cell = |at: usize| {
            cells.get(at).copied().filter(|cell| !["-", "–", "—"].contains(cell)).unwrap_or_default()
        };
        let id = id_in(cell(0));
        if cell(4).is_empty() || cells.len() > COLUMNS.len() {
            let fix = format!("write it as | {} |, with any bar in its text as \\|", COLUMNS.join(" | "));
            return Err(file_error("this row does not have the table's columns".into(), fix));
        } else if !re!(r"^[A-Z0-9][A-Z0-9_-]{0,19}$").is_match(&id) {
            return Err(file_error(
                format!("`{}` is not an id", cell(0)),
                "use letters and digits, such as I0042".into(),
            ));
        }
        let wrong = |at| {
            file_error(format!("`{}` is not a number", cell(at)), "write one, or leave the cell empty".into())
        };
        let given = |at| Some(cell(at)).filter(|cell| !cell.is_empty());
        Ok(Self {
            id,
            stage: fields::bare(cell(1))
                .parse()
                .map_err(|fix| file_error(format!("`{}` is not an idea's status", cell(1)), fix))?,
            round: given(2).map_or(Ok(0), |round| round.parse().map_err(|_| wrong(2)))?,
            score: given(3)
                .map(|score| {
                    score.parse().ok().filter(|score: &f64| score.is_finite()).ok_or_else(|| wrong(3))
                })
                .transpose()?,
            line: unescape(cell(4)),
            parents: cell(5).split([',', ' ', '+']).filter(|id| !id.is_empty()).map(id_in).collect(),
            why: unescape(cell(6)),
        })
    }

    /// `id` is its id as it is to be shown.
    pub fn render(&self, id: &str) -> String {
        let score = self.score.map(|score| score.to_string()).unwrap_or_default();
        let Self { stage, round, .. } = self;
        format!(
            "| {} | {stage} | {round} | {score} | {} | {} | {} |",
            id,
            escape(&self.line),
            self.parents.join(", "),
            escape(&self.why)
        )
    }

    pub fn link(&self) -> String {
        format!("[{}]({})", self.id, card(&self.id))
    }

    pub fn is_untested(&self) -> bool {
        matches!(self.stage, Stage::Raw | Stage::Combined)
    }
}

/// The path of an idea's card, within the problem's folder.
pub fn card(id: &str) -> String {
    format!("ideas/{id}.md")
}

impl Ledger {
    pub fn load(files: &dyn Files, problem: &Problem) -> Result<Self, FileError> {
        Ok(files::parse(files, &problem.path(LEDGER), Self::parse)?.unwrap_or_default())
    }

    pub fn parse(file: &str) -> Result<Self, FileError> {
        if let Some(at) = file.lines().position(|line| line.starts_with("<<<<<<<")) {
            return Err(FileError::at(
                at + 1,
                "a merge was left unfinished here",
                "keep the rows that you want, and delete the markers",
            ));
        }
        let (mut rows, mut ids) = (Vec::new(), BTreeSet::new());
        for (number, cells) in table(file) {
            if cells.first().is_some_and(|cell| fields::key(cell) == "id") {
                if cells.iter().map(|cell| fields::key(cell)).ne(COLUMNS.map(fields::key)) {
                    return Err(FileError::at(
                        number,
                        "the table's columns have changed",
                        format!("restore them: {}", COLUMNS.join(", ")),
                    ));
                }
                continue;
            }
            let row = Row::parse(number, &cells)?;
            if !ids.insert(row.id.clone()) {
                return Err(FileError::at(
                    number,
                    format!("{} has a row already", row.id),
                    "give this one an id of its own",
                ));
            }
            rows.push(row);
        }
        let facts = markdown::section_text(file, |title| title.starts_with("facts")).unwrap_or_default();
        Ok(Self {
            rows,
            facts: facts.lines().filter_map(markdown::item).map(|(_, fact)| unescape(fact)).collect(),
        })
    }

    /// `file` with these rows changed or added, and these facts added. All else in it stays.
    pub fn write(file: &str, rows: &[Row], facts: &[String]) -> String {
        let head = format!("| {} |\n{}|", COLUMNS.join(" | "), "|---".repeat(COLUMNS.len()));
        let file = match file.trim() {
            "" => format!(
                "# Ledger\n\nEvery idea so far. Edit a status or add a `raw` row, and the next round honours it.\n\n## Ideas\n\n{head}\n\n## Facts\n"
            ),
            _ if table(file).is_empty() => {
                markdown::edit_section(file, "Ideas", |lines| lines.push(head.clone()))
            }
            _ => file.to_owned(),
        };
        let table = table(&file);
        let places: BTreeMap<String, usize> =
            table.iter().map(|(number, cells)| (id_in(cells[0]), number - 1)).collect();
        let mut lines: Vec<String> = file.lines().map(str::to_owned).collect();
        let last = table.last().map_or(lines.len(), |(number, _)| *number);
        let end = last + usize::from(lines.get(last).is_some_and(|line| markdown::is_table_rule(line)));
        let (old, new): (Vec<&Row>, Vec<&Row>) = rows.iter().partition(|row| places.contains_key(&row.id));
        old.into_iter().for_each(|row| lines[places[&row.id]] = row.render(&row.link()));
        lines.splice(end..end, new.into_iter().map(|row| row.render(&row.link())));
        markdown::edit_section(&lines.join("\n"), "Facts", |lines| {
            lines.extend(facts.iter().map(|fact| format!("- {}", escape(fact))))
        })
    }

    pub fn count(&self, stage: Stage) -> usize {
        self.rows.iter().filter(|row| row.stage == stage).count()
    }

    /// The ideas that are not dead, best first: by status, then by score, then the newest.
    pub fn ranked(&self, lower_is_better: bool) -> Vec<&Row> {
        let rank = |row: &Row| {
            [Stage::Candidate, Stage::Confirmed].iter().position(|stage| *stage == row.stage).unwrap_or(2)
        };
        let badness =
            |row: &Row| row.score.map_or(f64::INFINITY, |score| if lower_is_better { score } else { -score });
        let mut live: Vec<&Row> = self.rows.iter().rev().filter(|row| row.stage != Stage::Refuted).collect();
        live.sort_by(|a, b| rank(a).cmp(&rank(b)).then(badness(a).total_cmp(&badness(b))));
        live
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn row(id: &str, line: &str) -> Row {
        Row {
            id: id.into(),
            stage: Stage::Raw,
            round: 1,
            score: Some(-1.5),
            line: line.into(),
            parents: vec!["I1".into()],
            why: line.into(),
        }
    }

    #[test]
    fn a_write_keeps_what_a_person_added() {
        let file = Ledger::write("", &[row("I1", "a"), row("I2", "b")], &["one".into()]);
        let edited = file.replace("\n\n## Facts", "\n|mine| **Raw** |||My idea|\n\nA remark.\n\n## Facts")
            + "\n## Notes\n\n| a | table |\n";
        let file = Ledger::write(
            &edited,
            &[Row { stage: Stage::Refuted, ..row("I1", "a") }, row("I3", "c")],
            &["two".into()],
        );
        let ledger = Ledger::parse(&file).unwrap();
        assert_eq!(
            ledger.rows.iter().map(|row| row.id.as_str()).collect::<Vec<_>>(),
            ["I1", "I2", "MINE", "I3"]
        );
        assert_eq!((ledger.count(Stage::Refuted), ledger.facts), (1, vec!["one".to_owned(), "two".into()]));
        assert!(
            file.contains("|mine| **Raw** |||My idea|")
                && file.contains("A remark.")
                && file.ends_with("| a | table |\n")
        );
    }

    #[test]
    fn a_row_that_cannot_be_read_is_named_by_line() {
        for bad in [
            "| I2 | refutted | | | x |",
            "| I1 | raw | | | x |",
            "| I2 | raw | x |",
            "| ../x | raw | | | x |",
            "| I2 | raw | | NaN | x |",
            "<<<<<<< HEAD",
        ] {
            assert_eq!(Ledger::parse(&format!("| I1 | raw | | | y |\n{bad}")).unwrap_err().line, 2, "{bad}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_line_reads_back(line in r"я(\||\\|`|<!--|\*|_|\[|\]|#|[a-z] [a-z]){0,12}") {
            let rows = [row("I1", &line), row("I2", "next")];
            prop_assert_eq!(Ledger::parse(&Ledger::write("", &rows, &[])).unwrap().rows, rows);
        }
    }
}
