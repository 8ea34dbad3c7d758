//! The documents at hand for one problem, searchable by passage.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::evidence::passages::{self, Index, Passage};
use crate::web::Document;

/// The owner chose their sources; a search engine chose the rest.
const OWN_WEIGHT: f64 = 1.5;
const LENT: f64 = 0.4;
/// Further down, a passage would be chosen only for being short enough to fit.
const CONSIDERED: usize = 20;
const OPENING: usize = 5;

#[derive(Debug, Clone, Serialize)]
pub struct Excerpt {
    pub title: String,
    /// As an artifact links to it.
    pub link: String,
    pub heading: String,
    pub text: String,
}

struct Entry {
    link: String,
    document: Document,
    own: bool,
}

#[derive(Default)]
pub struct Library {
    entries: Vec<Entry>,
    passages: Vec<(usize, Passage)>,
    index: Index,
}

impl Library {
    pub fn add(&mut self, link: String, document: Document, own: bool) {
        if self.entries.iter().any(|entry| entry.link == link) {
            return;
        }
        for passage in passages::split(&document.text) {
            self.index.add(&format!(
                "{} {} {}",
                document.title,
                passage.heading,
                &document.text[passage.span.clone()]
            ));
            self.passages.push((self.entries.len(), passage));
        }
        self.entries.push(Entry { link, document, own });
    }

    /// Passages that match, best first. A good match lends some of its score to the passages beside it, where
    /// the list or the figure that it introduces tends to be.
    fn rank(&self, query: &str) -> Vec<usize> {
        let mut scores: BTreeMap<usize, f64> = BTreeMap::new();
        for (at, score) in self.index.rank(query, usize::MAX) {
            let entry = self.passages[at].0;
            let score = if self.entries[entry].own { score * OWN_WEIGHT } else { score };
            for (near, share) in [(at, 1.0), (at + 1, LENT), (at.wrapping_sub(1), LENT / 2.0)] {
                if self.passages.get(near).is_some_and(|(other, _)| *other == entry) {
                    *scores.entry(near).or_default() += score * share;
                }
            }
        }
        let mut ranked: Vec<(usize, f64)> = scores.into_iter().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.into_iter().map(|(at, _)| at).collect()
    }

    /// The best passages that fit in `bytes`: the best document first, and each in its own order.
    pub fn find(&self, query: &str, bytes: usize) -> Vec<Excerpt> {
        self.excerpts(self.rank(query), bytes)
    }

    /// As [`Library::find`], for a broad question. That is often answered in other words than it is asked in,
    /// at the start of the document that is most about it, so every other passage comes from there.
    pub fn survey(&self, query: &str, bytes: usize) -> Vec<Excerpt> {
        let ranked = self.rank(query);
        let top: Vec<usize> = ranked.iter().take(CONSIDERED).map(|at| self.passages[*at].0).collect();
        let best = top.iter().rev().max_by_key(|entry| top.iter().filter(|other| other == entry).count());
        let is_prose =
            |at: &usize| Some(&self.passages[*at].0) == best && self.text(*at).ends_with(['.', ':']);
        let mut opening = (0..self.passages.len()).filter(is_prose).take(OPENING);
        self.excerpts(ranked.into_iter().flat_map(|at| [Some(at), opening.next()]).flatten().collect(), bytes)
    }

    fn text(&self, at: usize) -> &str {
        let (entry, passage) = &self.passages[at];
        self.entries[*entry].document.text[passage.span.clone()].trim()
    }

    fn excerpts(&self, ranked: Vec<usize>, bytes: usize) -> Vec<Excerpt> {
        let text = |at| self.text(at);
        let (mut chosen, mut left) = (Vec::<usize>::new(), bytes);
        for at in ranked.into_iter().take(CONSIDERED) {
            if text(at).len() <= left && !chosen.iter().any(|other| text(*other) == text(at)) {
                left -= text(at).len();
                chosen.push(at);
            }
        }
        let entries: Vec<usize> = chosen.iter().map(|at| self.passages[*at].0).collect();
        chosen.sort_by_key(|at| (entries.iter().position(|entry| *entry == self.passages[*at].0), *at));
        let excerpt = |at: usize| {
            let (entry, passage) = &self.passages[at];
            let Entry { link, document, .. } = &self.entries[*entry];
            Excerpt {
                title: document.title.clone(),
                link: link.clone(),
                heading: passage.heading.clone(),
                text: text(at).to_owned(),
            }
        };
        chosen.into_iter().map(excerpt).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_brings_what_follows_it_within_the_budget() {
        let mut library = Library::default();
        let text = "# A\n\nUnrelated.\n\n# B\n\nAlso unrelated.\n\n# C\n\nThe drawbacks are these:\n\n# D\n\nIt is slow.";
        library.add("x".into(), Document { text: text.into(), ..Document::default() }, true);
        let found = |bytes| {
            library.find("drawback", bytes).into_iter().map(|excerpt| excerpt.text).collect::<Vec<_>>()
        };
        assert_eq!(found(40), ["The drawbacks are these:", "It is slow."]);
        assert_eq!(found(30), ["The drawbacks are these:"]);
    }
}
