//! An index of a source's letters, for finding words in a time that does not grow with the source.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::evidence::quotation::QuoteIndex;

/// The index holds the letters that start at every `STEP`th byte, `GRAM` bytes at a time.
const STEP: usize = 4;
const GRAM: usize = 8;
const MAX_TRIES: usize = 200;

/// All letters of a source, without spaces and punctuation.
pub struct LetterIndex {
    letters: String,
    /// Where each entry starts in them.
    starts: Vec<u32>,
    /// Hashes with their places, in order.
    grams: Vec<(u32, u32)>,
}

fn hash(bytes: &[u8]) -> u32 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(bytes) as u32
}

impl LetterIndex {
    /// `entries` are the texts of the source's entries, in order.
    pub fn of(entries: impl Iterator<Item = String>) -> Self {
        let (mut letters, mut starts) = (String::new(), Vec::new());
        for text in entries {
            starts.push(letters.len() as u32);
            letters.push_str(&QuoteIndex::of(&text).for_search());
        }
        let grams = letters.as_bytes().windows(GRAM).enumerate().step_by(STEP);
        let mut grams: Vec<(u32, u32)> = grams.map(|(at, gram)| (hash(gram), at as u32)).collect();
        grams.sort_unstable();
        Self { letters, starts, grams }
    }

    /// Where `part` starts in the letters.
    pub fn find(&self, part: &str) -> Vec<usize> {
        if part.len() < GRAM + STEP {
            return self.letters.match_indices(part).map(|(at, _)| at).take(MAX_TRIES).collect();
        }
        let holders = |offset: usize| {
            let wanted = hash(&part.as_bytes()[offset..offset + GRAM]);
            (
                offset,
                &self.grams[self.grams.partition_point(|(gram, _)| *gram < wanted)
                    ..self.grams.partition_point(|(gram, _)| *gram <= wanted)],
            )
        };
        // Wherever the part starts, the grams of one of these series are in the index. The rarest of each is enough.
        let rarest = (0..STEP).filter_map(|first| {
            (first..=part.len() - GRAM).step_by(STEP).map(holders).min_by_key(|(_, places)| places.len())
        });
        let starts = rarest.flat_map(|(offset, places)| {
            places.iter().filter_map(move |(_, at)| (*at as usize).checked_sub(offset))
        });
        let mut found: Vec<usize> = starts
            .filter(|start| self.letters.as_bytes()[*start..].starts_with(part.as_bytes()))
            .take(MAX_TRIES)
            .collect();
        found.sort_unstable();
        found
    }

    pub fn entry_at(&self, at: usize) -> usize {
        self.starts.partition_point(|start| *start as usize <= at).saturating_sub(1)
    }
}
