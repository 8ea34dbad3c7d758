//! The documents at hand for one problem, searchable by passage.

use serde::Serialize;

use crate::evidence::passages::{self, Index, Passage};
use crate::web::Document;

/// The owner chose their sources; a search engine chose the rest.
const OWN_WEIGHT: f64 = 1.5;
/// So that one long document does not crowd out the others.
const MOST_FROM_ONE: usize = 4;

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

    pub fn find(&self, query: &str, most: usize) -> Vec<Excerpt> {
        let mut ranked: Vec<(&(usize, Passage), f64)> =
            self.index.rank(query).into_iter().map(|(at, score)| (&self.passages[at], score)).collect();
        ranked
            .iter_mut()
            .filter(|((entry, _), _)| self.entries[*entry].own)
            .for_each(|(_, score)| *score *= OWN_WEIGHT);
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut found: Vec<Excerpt> = Vec::new();
        for ((entry, passage), _) in ranked {
            let Entry { link, document, .. } = &self.entries[*entry];
            let text = document.text[passage.span.clone()].trim();
            let crowded = self.entries.len() > 1
                && found.iter().filter(|other| other.link == *link).count() >= MOST_FROM_ONE;
            if found.len() == most {
                break;
            } else if !crowded && !found.iter().any(|other| other.text == text) {
                let (title, heading) = (document.title.clone(), passage.heading.clone());
                found.push(Excerpt { title, link: link.clone(), heading, text: text.to_owned() });
            }
        }
        found
    }
}
