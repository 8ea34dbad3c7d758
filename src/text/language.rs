//! Telling the language of a text.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::strings::words;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Language {
    /// Also stands for any language that is not listed.
    #[default]
    English,
    German,
    French,
    Spanish,
    Italian,
    Portuguese,
    Dutch,
    Swedish,
    Russian,
}

/// Frequent words that no other language of the list uses much.
const COMMON_WORDS: [(Language, &str); 9] = [
    (
        Language::German,
        "der und das ist nicht von mit für auf den wurden sind gibt waren hat im hatte betrug betrugen prozent millionen milliarden mio mrd",
    ),
    (Language::French, "les est dans pour une sont du au aux avec sur été milliards"),
    (Language::Spanish, "el los las y fue hay según tiene más hubo millones"),
    (Language::Italian, "il gli della che sono è nel dei degli di milioni miliardi"),
    (Language::Portuguese, "os não são uma foi em com foram tem milhões bilhões"),
    (Language::Dutch, "het een zijn niet voor werd heeft er"),
    (Language::Swedish, "och är att för på av som finns"),
    (Language::Russian, "и в на не что по году"),
    // Last, so that it wins a tie.
    (Language::English, "the of and is to that for with were has had by in are it"),
];

/// `None` for a text with no common word of any listed language.
pub fn language_of(text: &str) -> Option<Language> {
    static COMMON: LazyLock<[HashSet<&str>; COMMON_WORDS.len()]> =
        LazyLock::new(|| COMMON_WORDS.map(|(_, words)| words.split(' ').collect()));
    let mut counts = [0_usize; COMMON_WORDS.len()];
    for word in words(text).take(2_000) {
        for (count, common) in counts.iter_mut().zip(&*COMMON) {
            *count += usize::from(common.contains(&*word));
        }
    }
    let best = counts.into_iter().zip(COMMON_WORDS).max_by_key(|(count, _)| *count);
    best.filter(|(count, _)| *count > 0).map(|(_, (language, _))| language)
}
