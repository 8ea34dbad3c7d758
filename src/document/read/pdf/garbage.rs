//! Recognises text from a font that names the wrong characters, such as `WKH UHSRUW` or `!"#$%&"'`.

use std::collections::BTreeSet;

/// Stands for a glyph whose character is not known.
pub const UNKNOWN: char = char::REPLACEMENT_CHARACTER;
/// A few unknown glyphs are normal: they are bullets and symbols. Above this share, text is missing.
pub const PARTLY_UNKNOWN: f64 = 0.05;
/// Above this share of unknown glyphs, the rest cannot be trusted.
pub const MOSTLY_UNKNOWN: f64 = 0.3;

/// Shorter words are too often abbreviations.
const SHORTEST_WORD: usize = 4;
const LONGEST_CONSONANT_RUN: usize = 4;
/// With fewer characters in odd words, they may be a few codes or acronyms.
const LEAST_ODD_CHARACTERS: usize = 30;
const ODD_SHARE_OF_PAGE: f64 = 0.35;
const ODD_SHARE_OF_PARAGRAPH: f64 = 0.6;

pub fn is_scrambled_page(text: &str) -> bool {
    let (odd, all) = odd_characters(text);
    let least = if odd == all { LEAST_ODD_CHARACTERS / 3 } else { LEAST_ODD_CHARACTERS };
    odd >= least && odd as f64 > ODD_SHARE_OF_PAGE * all as f64
}

pub fn is_scrambled_paragraph(text: &str) -> bool {
    let (odd, all) = odd_characters(text);
    odd >= LEAST_ODD_CHARACTERS && odd as f64 > ODD_SHARE_OF_PARAGRAPH * all as f64
}

/// How many characters are in odd words, and how many in all the words that can be judged.
fn odd_characters(text: &str) -> (usize, usize) {
    // Each word counts once, so that a code repeated down a table does not decide.
    let words: BTreeSet<&str> = text.split_whitespace().filter(|word| can_be_judged(word)).collect();
    let length = |word: &&str| word.chars().count();
    let all: usize = words.iter().map(length).sum();
    let odd: usize = words.into_iter().filter(|word| is_odd(word)).map(|word| length(&word)).sum();
    (odd, all)
}

/// Figures and addresses follow no rules of spelling.
fn can_be_judged(word: &str) -> bool {
    let is_figure = word.chars().all(|c| c.is_ascii_digit() || ".,%$€£()[]+-−–/:;*±=<>".contains(c))
        && word.chars().filter(char::is_ascii_digit).count() * 3 >= word.chars().count();
    let is_address =
        ["://", "www.", "doi", ".com", ".org", ".gov", ".edu"].iter().any(|part| word.contains(part));
    word.chars().count() >= SHORTEST_WORD && !is_figure && !is_address
}

fn is_odd(word: &str) -> bool {
    // Other scripts are taken on trust.
    if word.chars().any(|c| c.is_alphabetic() && c > '\u{24f}') {
        return false;
    }
    let length = word.chars().count();
    let symbols = word.chars().filter(|&c| "!\"#$%&*+<=>?@\\^`{|}~".contains(c)).count();
    let accented = word.chars().filter(|c| ('\u{a1}'..='\u{24f}').contains(c)).count();
    let capitals_inside =
        word.chars().zip(word.chars().skip(1)).filter(|(a, b)| a.is_lowercase() && b.is_uppercase()).count();
    let marks = word.chars().filter(char::is_ascii_punctuation).count();
    (symbols >= 2 && marks * 3 >= length && !word.ends_with("**"))
        || word.matches(UNKNOWN).count() > 2
        || accented * 4 > length * 3
        || capitals_inside * 5 > length
        || sounds(word).split(|c: char| !c.is_alphabetic()).any(cannot_be_spoken)
}

/// In lower case, with one letter for `sch` and `ch`, which make long rows of consonants in German and Dutch.
fn sounds(word: &str) -> String {
    word.to_lowercase().replace("sch", "s").replace("ch", "c")
}

fn cannot_be_spoken(letters: &str) -> bool {
    let mut runs = letters.split(|c: char| !c.is_ascii() || "aeiouy".contains(c));
    let has_no_vowel = runs.clone().count() == 1;
    let has_lone_q = letters.matches('q').count() > letters.matches("qu").count();
    let has_odd_start =
        runs.clone().next().is_some_and(|run| run.len() > 2 && !run.starts_with(['s', 'c', 't', 'p']));
    let has_rare_letters = ['j', 'q', 'x', 'z'].into_iter().filter(|&c| letters.contains(c)).count() > 1;
    let has_odd_end = letters.ends_with(['j', 'q', 'v']);
    letters.len() >= SHORTEST_WORD
        && (has_no_vowel
            || has_lone_q
            || has_odd_start
            || has_odd_end
            || has_rare_letters
            || runs.any(|run| run.len() > LONGEST_CONSONANT_RUN))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENGLISH: &str = "The committee found that spending on public schools increased through the period, \
        while enrollment declined in most districts and teachers reported larger classes than before.";

    #[test]
    fn shifted_and_renumbered_characters_are_scrambled() {
        for shift in [-29, -1, 3] {
            let shifted = |c: char| if c.is_alphabetic() { (c as i32 + shift) as u8 as char } else { c };
            assert!(is_scrambled_page(&ENGLISH.chars().map(shifted).collect::<String>()), "{shift}");
        }
        // A subset font numbers its glyphs in the order of their first use.
        let mut seen = Vec::new();
        let renumbered = ENGLISH.chars().map(|c| {
            if !seen.contains(&c) {
                seen.push(c);
            }
            (b'!' + seen.iter().position(|&other| other == c).unwrap() as u8) as char
        });
        assert!(is_scrambled_page(&renumbered.collect::<String>()));
    }

    #[test]
    fn most_shuffled_alphabets_are_scrambled() {
        let is_caught = |step: &u8| {
            let shuffled = |c: char| {
                if c.is_ascii_lowercase() {
                    (b'a' + ((c as usize * *step as usize + 7) % 26) as u8) as char
                } else {
                    c
                }
            };
            is_scrambled_page(&ENGLISH.chars().map(shuffled).collect::<String>())
        };
        let steps = [1, 3, 5, 7, 9, 11, 15, 17, 19, 21, 23, 25];
        assert!(steps.into_iter().filter(is_caught).count() >= 10);
    }

    #[test]
    fn real_text_is_not() {
        for text in [
            ENGLISH,
            "Die Wirtschaftsleistung schrumpfte im Geschäftsjahr deutschlandweit, während die Beschäftigung wuchs.",
            "Wzrost gospodarczy przyspieszył w trzecim kwartale, według wstępnych szacunków urzędu.",
            "国内生产总值比上年增长5.2%，CPI上涨0.2%。",
            "SNAP TANF CCDF FY2023 Q1'24 $(1,234) $(5,678) (12.5)% (13.5)% $(9,012) $(3,456) 0.31*** <0.001**",
        ] {
            assert!(!is_scrambled_page(text), "{text}");
        }
    }
}
