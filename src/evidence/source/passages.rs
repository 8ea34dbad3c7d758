//! The parts of a source that bear on a claim, for the fact-checker and for the receipt.

use std::collections::BTreeMap;

use super::index::{IndexEntry, Source};
use super::place::ReportedPlace;
use crate::document::render::named_row;
use crate::evidence::terms::{Postings, term_set};
use crate::text;

const CONSIDERED: usize = 80;
/// A row that is no longer than this is shown whole.
const SHORT_ROW: usize = 300;
/// So much of a caption is shown with each row.
const SHORT_CAPTION: usize = 120;
const MAX_COLUMNS: usize = 6;

impl Source {
    /// One line each, best first. Those with the `anchors` come first and are all there; more are added
    /// within `limit` characters.
    pub fn passages(&self, about: &str, anchors: &[&ReportedPlace], limit: usize) -> Vec<String> {
        let subject: Vec<Postings> =
            term_set(about).iter().filter_map(|term| self.index.postings(term)).collect();
        let mut scores: BTreeMap<usize, f64> = BTreeMap::new();
        for (entry, score) in self.index.rank(about, CONSIDERED) {
            // The sentences beside a match often hold the rest of it, and a table's first row shows its heads.
            let near = match self.entries[entry] {
                IndexEntry::Sentence { .. } => {
                    vec![(entry, 1.0), (entry + 1, 0.25), (entry.wrapping_sub(1), 0.2)]
                }
                IndexEntry::Row { .. } => vec![(entry, 1.0)],
                IndexEntry::Caption { table } | IndexEntry::Column { table, .. } => {
                    let (indexed, table) = self.table(table);
                    (indexed.heads.rows..table.height())
                        .take(5)
                        .map(|row| (indexed.row_entry(row), 0.1))
                        .collect()
                }
            };
            for (near, share) in near {
                if near < self.entries.len() && !self.is_head(near) && !self.is_scrap(near) {
                    *scores.entry(near).or_default() += score * share;
                }
            }
        }
        let show = |entry: usize| self.show(entry, anchors, &subject);
        let mut chosen: Vec<(usize, String)> = Vec::new();
        for anchor in anchors {
            // A row is shown with its heads.
            let is_in_same_table = |other: &&ReportedPlace| {
                !self.is_head(other.entry) && self.table_of(other.entry) == self.table_of(anchor.entry)
            };
            let is_shown_anyway =
                self.is_head(anchor.entry) && !anchor.text.is_empty() && anchors.iter().any(is_in_same_table);
            if !is_shown_anyway && chosen.iter().all(|(entry, _)| *entry != anchor.entry) {
                chosen.push((anchor.entry, show(anchor.entry)));
            }
        }
        let length = |shown: &String| shown.chars().count() + 1;
        let mut left = limit.saturating_sub(chosen.iter().map(|(_, shown)| length(shown)).sum());
        scores.retain(|entry, _| chosen.iter().all(|(other, _)| other != entry));
        let mut open: Vec<(usize, f64, String)> =
            scores.into_iter().map(|(entry, score)| (entry, score, show(entry))).collect();
        loop {
            // A term that no chosen passage holds yet counts again, so that each part of the claim gets its say.
            let unseen: Vec<&Postings> =
                subject.iter().filter(|term| !chosen.iter().any(|(entry, _)| term.holds(*entry))).collect();
            let worth = |(entry, score, shown): &(usize, f64, String)| {
                let news: f64 = unseen.iter().filter(|term| term.holds(*entry)).map(|term| term.rarity).sum();
                (score + news) / (shown.len() as f64 + 100.0).sqrt()
            };
            open.retain(|(_, _, shown)| length(shown) <= left);
            let best = open.iter().map(worth).enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
            let Some((at, _)) = best else { break };
            let (entry, _, shown) = open.swap_remove(at);
            left -= length(&shown);
            chosen.push((entry, shown));
        }
        self.joined(chosen)
    }

    /// A page number or a label of a chart, which says nothing by itself.
    fn is_scrap(&self, entry: usize) -> bool {
        self.table_of(entry).is_none() && !self.text(entry, 0).contains(char::is_alphabetic)
    }

    fn is_head(&self, entry: usize) -> bool {
        match self.entries[entry] {
            IndexEntry::Sentence { .. } => false,
            IndexEntry::Caption { .. } => self.text(entry, 0).len() < SHORT_CAPTION,
            IndexEntry::Column { .. } => true,
            IndexEntry::Row { table, row } => self.table(table).0.heads.is_head(row as usize),
        }
    }

    /// A sentence as it stands, or a row with its caption and with the head of each cell.
    fn show(&self, entry: usize, anchors: &[&ReportedPlace], subject: &[Postings]) -> String {
        let IndexEntry::Row { table, row } = self.entries[entry] else {
            return text::one_line(self.text(entry, 0));
        };
        let ((indexed, table), row) = (self.table(table), row as usize);
        let length: usize =
            table.row(row).zip(&indexed.heads.columns).map(|(cell, head)| cell.len() + head.len()).sum();
        let fit = |column: usize| {
            subject
                .iter()
                .filter(|term| term.holds(indexed.column_entry(column)))
                .map(|term| term.rarity)
                .sum()
        };
        let of_this_table =
            anchors.iter().filter(|anchor| self.table_of(anchor.entry) == self.table_of(entry));
        let mut wanted: Vec<usize> = of_this_table.filter_map(|anchor| anchor.column).collect();
        if wanted.iter().all(|column| indexed.heads.is_key[*column]) {
            let columns = (0..table.width()).filter(|column| !indexed.heads.is_key[*column]);
            let best =
                crate::evidence::terms::best_of(columns.map(|column| (column, fit(column))), MAX_COLUMNS);
            wanted.extend(best.into_iter().map(|(column, _)| column));
        }
        let cells =
            named_row(table, &indexed.heads, row, |column| length <= SHORT_ROW || wanted.contains(&column));
        let section = indexed.heads.section(row).map_or("", |section| table.cell(section, 0));
        let section = if indexed.heads.is_head(row) { "" } else { section };
        let above = [table.caption.as_str(), section].into_iter().filter(|words| !words.is_empty());
        let above = above.map(|words| format!("{} / ", text::clip(words, SHORT_CAPTION)));
        text::one_line(&above.chain([cells]).collect::<String>())
    }

    /// Neighbouring sentences as one passage, in the order of their first mention.
    fn joined(&self, chosen: Vec<(usize, String)>) -> Vec<String> {
        let order: Vec<usize> = chosen.iter().map(|(entry, _)| *entry).collect();
        let mut left: BTreeMap<usize, String> = chosen.into_iter().collect();
        let mut passages = Vec::new();
        for entry in order {
            let is_prose = |entry: &usize| left.contains_key(entry) && self.table_of(*entry).is_none();
            let run = if is_prose(&entry) {
                let first = (0..entry).rev().take_while(is_prose).last().unwrap_or(entry);
                first..entry + (entry..).take_while(is_prose).count()
            } else {
                entry..entry + 1
            };
            let parts: Vec<String> = run.filter_map(|entry| left.remove(&entry)).collect();
            passages.push(parts.join(" "));
        }
        passages.retain(|passage| !passage.is_empty());
        passages
    }
}
