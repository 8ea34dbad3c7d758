//! The part of the ledger that a prompt gets, which stays the same size however the ledger grows.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::ledger::{Row, Stage};
use crate::evidence::terms;
use crate::text;

pub struct Index<'a> {
    rows: &'a [Row],
    words: OnceCell<terms::Index>,
}

impl<'a> Index<'a> {
    pub fn new(rows: &'a [Row]) -> Self {
        Self { rows, words: OnceCell::new() }
    }

    /// All rows if they fit. Otherwise those nearest to the queries, in up to half the room, and the newest.
    pub fn near(&self, queries: &[&str], max_lines: usize) -> Vec<&'a Row> {
        let mut chosen = BTreeSet::new();
        if self.rows.len() > max_lines {
            let words = self.words.get_or_init(|| {
                let mut words = terms::Index::default();
                self.rows.iter().for_each(|row| words.add(&row.line));
                words
            });
            let each = (max_lines / 2 / queries.len().max(1)).max(1);
            chosen.extend(queries.iter().flat_map(|query| words.rank(query, each)).map(|(at, _)| at));
        }
        let newest: Vec<usize> = (0..self.rows.len())
            .rev()
            .filter(|at| !chosen.contains(at))
            .take(max_lines.saturating_sub(chosen.len()))
            .collect();
        chosen.extend(newest);
        chosen.into_iter().map(|at| &self.rows[at]).collect()
    }

    /// One line for each idea, with why it died if it did.
    pub fn avoid(&self, lens: &str, max_lines: usize) -> Vec<String> {
        let line = |row: &Row| match row.stage {
            Stage::Refuted => {
                format!("- {} Refuted: {}", text::clip(&row.line, 200), text::clip(&row.why, 160))
            }
            stage => format!("- {} ({stage})", text::clip(&row.line, 200)),
        };
        self.near(&[lens], max_lines).into_iter().map(line).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_limit_it_holds_the_newest_and_the_nearest() {
        let row = |n: usize| Row {
            id: n.to_string(),
            stage: Stage::Refuted,
            round: 1,
            score: None,
            line: if n == 7 { "Кеш зависимостей".into() } else { format!("Idea {n}") },
            parents: Vec::new(),
            why: String::new(),
        };
        let rows: Vec<Row> = (0..2000).map(row).collect();
        let near = Index::new(&rows).near(&["общий кеш"], 200);
        assert_eq!((near.len(), near[0].id.as_str(), near[199].id.as_str()), (200, "7", "1999"));
    }
}
