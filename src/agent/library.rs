//! The documents at hand for one problem, searchable by passage and by row.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::document::render::{named_row, table_head, table_row};
use crate::document::{
    Block, Document, Grid, Heads, Location, Origin, PASSAGE_BYTES, Prose, Table, fragment, pieces,
};
use crate::evidence::terms::{Index, best_of, term_set};
use crate::text;

/// The owner chose their sources; a search engine chose the rest.
const OWN_WEIGHT: f64 = 1.5;
const LENT: f64 = 0.4;
/// Further down, a passage would be chosen only for being short enough to fit.
const CONSIDERED: usize = 20;
const OPENING: usize = 5;
/// One table takes at most this share of what a search gives, unless nothing else matches.
const TABLE_SHARE: usize = 3;
const MAX_ROWS: usize = 40;
/// Of a wider table, only the key columns and those that best match the query are shown.
const MAX_COLUMNS: usize = 14;

#[derive(Debug, Clone, Serialize)]
pub struct Excerpt {
    pub title: String,
    /// As an artifact links to it.
    pub link: String,
    pub heading: String,
    pub text: String,
    /// The fragment that points to it, or to the first cell of its table.
    #[serde(skip)]
    pub pin: Option<String>,
}

struct IndexedDocument {
    link: String,
    title: String,
    own: bool,
}

enum Content {
    Prose(Prose),
    Table(Box<Table>, Heads),
}

/// Some prose of about `PASSAGE_BYTES`, or a whole table.
struct Passage {
    document: usize,
    heading: String,
    content: Content,
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// With the head once.
    Table,
    /// Each row with the heads of its cells, for a small model that quotes single lines.
    NamedRows,
}

#[derive(Default)]
pub struct Library {
    documents: Vec<IndexedDocument>,
    passages: Vec<Passage>,
    index: Index,
    /// For each entry of the index, its passage and, in a table, its row.
    indexed: Vec<(usize, Option<usize>)>,
}

/// A passage that matches, with its best rows if it is a table.
type Hit = (usize, Vec<usize>);

impl Library {
    pub fn add(&mut self, link: String, document: Document, own: bool) {
        if self.documents.iter().any(|entry| entry.link == link) {
            return;
        }
        let (first, title) = (self.passages.len(), title(&document, &link));
        let mut heading = String::new();
        for block in document.blocks {
            let mut push = |content| {
                self.passages.push(Passage {
                    document: self.documents.len(),
                    heading: heading.clone(),
                    content,
                })
            };
            match block {
                Block::Heading(prose) => heading = text::clip(&text::one_line(&prose.text), 120),
                Block::Table(table) => {
                    let heads = Heads::of(&table);
                    push(Content::Table(table, heads));
                }
                Block::Paragraph(prose) => self.add_prose(&prose, &heading),
            }
        }
        for at in first..self.passages.len() {
            self.index_passage(at, &title);
        }
        self.documents.push(IndexedDocument { link, title, own });
    }

    /// Short paragraphs that follow each other share a passage.
    fn add_prose(&mut self, prose: &Prose, heading: &str) {
        let (document, mut location) = (self.documents.len(), prose.location.clone());
        for piece in pieces(&prose.text, PASSAGE_BYTES) {
            let words = &prose.text[piece];
            let last =
                self.passages.last_mut().filter(|last| last.document == document && last.heading == heading);
            if let Some(Passage { content: Content::Prose(last), .. }) = last
                && last.text.len() + words.len() <= PASSAGE_BYTES
                && let Some(gap) = line_breaks_between(last, &location)
            {
                last.text.extend(["\n".repeat(gap).as_str(), words]);
            } else {
                let content = Content::Prose(Prose { text: words.to_owned(), location: location.clone() });
                self.passages.push(Passage { document, heading: heading.to_owned(), content });
            }
            if let Location::Line(line) = &mut location {
                *line += words.matches('\n').count() as u32;
            }
        }
    }

    fn index_passage(&mut self, at: usize, title: &str) {
        let Passage { heading, content, .. } = &self.passages[at];
        self.indexed.push((at, None));
        match content {
            Content::Prose(prose) => self.index.add(&format!("{title} {heading} {}", prose.text)),
            Content::Table(table, heads) => {
                self.index.add(&format!("{title} {heading} {} {}", table.caption, heads.columns.join(" ")));
                for row in heads.rows..table.height() {
                    self.index.add(&heads.keys(table, row).collect::<Vec<_>>().join(" "));
                    self.indexed.push((at, Some(row)));
                }
            }
        }
    }

    /// Passages that match, best first. A table counts once, by its heads and its best row. A good match lends some
    /// of its score to the passages beside it, where the list or the figure that it introduces tends to be.
    fn rank(&self, query: &str) -> Vec<Hit> {
        let mut matches: BTreeMap<usize, (f64, Vec<usize>)> = BTreeMap::new();
        for (entry, score) in self.index.rank(query, usize::MAX) {
            let (at, row) = self.indexed[entry];
            let (total, rows) = matches.entry(at).or_default();
            if row.is_none() || rows.is_empty() {
                *total += score;
            }
            rows.extend(row.filter(|_| rows.len() < MAX_ROWS));
        }
        let mut scores: BTreeMap<usize, f64> = BTreeMap::new();
        for (&at, (score, _)) in &matches {
            let document = self.passages[at].document;
            let score = if self.documents[document].own { score * OWN_WEIGHT } else { *score };
            for (near, share) in [(at, 1.0), (at + 1, LENT), (at.wrapping_sub(1), LENT / 2.0)] {
                if self.passages.get(near).is_some_and(|other| other.document == document) {
                    *scores.entry(near).or_default() += score * share;
                }
            }
        }
        let ranked = best_of(scores, CONSIDERED).into_iter();
        ranked.map(|(at, _)| (at, matches.remove(&at).unwrap_or_default().1)).collect()
    }

    /// The best passages that fit in `bytes`: the best document first, and each in its own order.
    pub fn find(&self, query: &str, bytes: usize) -> Vec<Excerpt> {
        self.excerpts(self.rank(query), query, bytes, Layout::Table)
    }

    /// As [`Library::find`], for a broad question. That is often answered in other words than it is asked in,
    /// at the start of the document that is most about it, so every other passage comes from there.
    pub fn survey(&self, query: &str, bytes: usize) -> Vec<Excerpt> {
        let ranked = self.rank(query);
        let top: Vec<usize> = ranked.iter().map(|(at, _)| self.passages[*at].document).collect();
        let best =
            top.iter().rev().max_by_key(|document| top.iter().filter(|other| other == document).count());
        let is_opening = |at: &usize| {
            let passage = &self.passages[*at];
            Some(&passage.document) == best
                && matches!(&passage.content, Content::Prose(prose) if prose.text.trim_end().ends_with(['.', ':']))
        };
        let mut opening =
            (0..self.passages.len()).filter(is_opening).take(OPENING).map(|at| (at, Vec::new()));
        let mixed = ranked.into_iter().flat_map(|hit| [Some(hit), opening.next()]).flatten();
        self.excerpts(mixed.take(CONSIDERED).collect(), query, bytes, Layout::NamedRows)
    }

    fn excerpts(&self, hits: Vec<Hit>, query: &str, bytes: usize, layout: Layout) -> Vec<Excerpt> {
        let table_bytes = bytes / hits.len().clamp(1, TABLE_SHARE);
        let (mut chosen, mut left) = (Vec::<(usize, String)>::new(), bytes);
        for (at, rows) in hits {
            let shown = match &self.passages[at].content {
                Content::Prose(prose) => prose.text.trim().to_owned(),
                Content::Table(table, heads) => show_rows(table, heads, &rows, query, table_bytes, layout),
            };
            if shown.len() <= left && chosen.iter().all(|(_, other)| *other != shown) {
                left -= shown.len();
                chosen.push((at, shown));
            }
        }
        let documents: Vec<usize> = chosen.iter().map(|(at, _)| self.passages[*at].document).collect();
        chosen.sort_by_key(|(at, _)| {
            (documents.iter().position(|document| *document == self.passages[*at].document), *at)
        });
        let excerpt = |(at, text): (usize, String)| {
            let passage = &self.passages[at];
            let IndexedDocument { link, title, .. } = &self.documents[passage.document];
            let pin = match &passage.content {
                Content::Prose(prose) => Some(fragment(&prose.location, &prose.text)),
                Content::Table(table, _) => table_pin(table),
            };
            Excerpt { title: title.clone(), link: link.clone(), heading: passage.heading.clone(), text, pin }
        };
        chosen.into_iter().map(excerpt).collect()
    }
}

/// A document without a title goes by the end of its link.
pub fn title(document: &Document, link: &str) -> String {
    let name =
        link.split('?').next().unwrap_or(link).rsplit('/').find(|part| !part.is_empty()).unwrap_or(link);
    let name = percent_encoding::percent_decode_str(name).decode_utf8_lossy();
    text::clip(&text::one_line(if document.title.is_empty() { &name } else { &document.title }), 120)
}

/// The pin of a table's first cell, which shows the form that those of the others take.
pub fn table_pin(table: &Table) -> Option<String> {
    let has_address = !matches!(table.origin, Origin::Grid { grid: Grid::Table(_), .. } | Origin::Slide(_));
    (has_address && table.height() > 0).then(|| fragment(&table.location(0, 0), ""))
}

/// How many line breaks keep the lines of a passage true, if what stands at `next` may join it.
fn line_breaks_between(passage: &Prose, next: &Location) -> Option<usize> {
    match (passage.location_at(passage.text.len()), next) {
        (Location::Line(last), Location::Line(next)) => {
            Some(next.checked_sub(last)? as usize).filter(|gap| *gap <= 4)
        }
        (Location::Paragraph(_), Location::Paragraph(_)) => Some(2),
        (last, next) => (last == *next).then_some(2),
    }
}

/// The `best` rows of a table in about `bytes`. Where no row matches, or all fit, it starts from the top.
fn show_rows(
    table: &Table,
    heads: &Heads,
    best: &[usize],
    query: &str,
    bytes: usize,
    layout: Layout,
) -> String {
    let wanted = term_set(query);
    let fit = |column: usize| {
        let shared = term_set(&heads.columns[column]).intersection(&wanted).count();
        (column, shared as f64 + if heads.is_key[column] { 1.5 } else { 0.0 })
    };
    let mut columns: Vec<usize> =
        best_of((0..table.width()).map(fit), MAX_COLUMNS).into_iter().map(|(column, _)| column).collect();
    columns.sort_unstable();
    let body = heads.rows..table.height();
    let filling =
        body.clone().filter(|row| (best.is_empty() || body.len() <= MAX_ROWS) && !best.contains(row));
    let mut shown = if layout == Layout::Table { table_head(table, heads, &columns) } else { String::new() };
    let (mut rows, mut used) = (BTreeMap::new(), shown.len());
    for row in best.iter().copied().chain(filling).take(MAX_ROWS) {
        let line = match layout {
            Layout::Table => table_row(table, row, &columns),
            Layout::NamedRows => named_row(table, heads, row, |_| true) + "\n",
        };
        used += line.len();
        if used > bytes.saturating_sub(80) && !rows.is_empty() {
            break;
        }
        rows.insert(row, line);
    }
    shown.extend(rows.values().map(String::as_str));
    if layout == Layout::Table && (rows.len() < body.len() || columns.len() < table.width()) {
        shown += &format!(
            "({} of {} rows, and {} of {} columns)",
            rows.len(),
            body.len(),
            columns.len(),
            table.width()
        );
    }
    shown.trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn library(files: &[(&str, &str)]) -> Library {
        let mut library = Library::default();
        for (name, text) in files {
            library.add((*name).into(), crate::document::read(name, None, text.as_bytes()).unwrap(), true);
        }
        library
    }

    #[test]
    fn a_match_brings_what_follows_it_within_the_budget() {
        let text = "# A\n\nUnrelated.\n\n# B\n\nAlso unrelated.\n\n# C\n\nThe drawbacks are these:\n\n# D\n\nIt is slow.";
        let library = library(&[("x.md", text)]);
        let found = |bytes| {
            library.find("drawback", bytes).into_iter().map(|excerpt| excerpt.text).collect::<Vec<_>>()
        };
        assert_eq!(found(40), ["The drawbacks are these:", "It is slow."]);
        assert_eq!(found(30), ["The drawbacks are these:"]);
        assert_eq!(library.find("slow", 20)[0].pin.as_deref(), Some("#L15"));
    }

    #[test]
    fn a_big_table_shows_its_head_once_and_leaves_room_for_prose() {
        let rows: String = (0..5_000).map(|n| format!("Sweden,{},{n}\n", 1950 + n % 70)).collect();
        let library = library(&[
            ("a.csv", &format!("country,year,deaths\n{rows}")),
            ("b.md", "In Sweden, deaths are counted late."),
        ]);
        let found = library.find("Sweden deaths 2019", 1_000);
        assert_eq!(found.len(), 2);
        let table = &found.iter().find(|excerpt| excerpt.link == "a.csv").unwrap().text;
        assert!(
            table.starts_with(
                "| row | 1: country | 2: year | 3: deaths |\n|-|-|-|-|\n| 71 | Sweden | 2019 | 69 |\n"
            ),
            "{table}"
        );
    }
}
