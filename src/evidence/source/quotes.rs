//! Finding a quotation in a source.

use std::ops::Range;

use super::index::{IndexEntry, Source};
use super::place::ReportedPlace;
use super::scope::Scope;
use crate::document::render::named_row;
use crate::evidence::quotation::{self, LONGEST_GAP};
use crate::text::re;

/// How many of the sentences that share most words with a quotation are tried for a looser match.
const NEAREST: usize = 4;

pub enum QuoteMatch {
    Found(Vec<ReportedPlace>),
    /// It differs from this place in small words or endings only.
    Doubtful(ReportedPlace),
    Absent,
}

impl Source {
    /// A row may be quoted with the head of each cell, as `Town: Harbour; Homes: 12`.
    fn find_named_row(&self, words: &str) -> Option<Range<usize>> {
        let cells = re!(r"(?:^|; )[^:;]+: ").replace_all(words, " ");
        let entries = self.find_words(&cells, 0).next().filter(|_| cells != words)?;
        let IndexEntry::Row { table, row } = self.entries[entries.start] else { return None };
        let (indexed, table) = self.table(table);
        quotation::is_in(&named_row(table, &indexed.heads, row as usize, |_| true), words).then_some(entries)
    }

    /// Of several places, one inside `scope` counts.
    pub fn find_quote(&self, words: &str, scope: Option<&Scope>) -> QuoteMatch {
        let places = || self.find_words(words, LONGEST_GAP);
        let pinned = scope.and_then(|scope| {
            places().find(|entries| entries.clone().any(|entry| scope.entries.contains(&entry)))
        });
        if let Some(entries) = pinned.or_else(|| places().next()).or_else(|| self.find_named_row(words)) {
            let shown = entries.filter(|entry| !matches!(self.entries[*entry], IndexEntry::Column { .. }));
            return QuoteMatch::Found(shown.map(|entry| self.reported_entry(entry)).collect());
        }
        let is_nearly_at = |entry: &usize| {
            let around = entry.saturating_sub(1)..self.entries.len().min(entry + 2);
            quotation::is_nearly_in(
                &around.map(|entry| self.plain_text(entry) + " ").collect::<String>(),
                words,
            )
        };
        let nearest = self.index.rank(words, NEAREST).into_iter().map(|(entry, _)| entry).find(is_nearly_at);
        nearest.map_or(QuoteMatch::Absent, |entry| QuoteMatch::Doubtful(self.reported_entry(entry)))
    }
}
