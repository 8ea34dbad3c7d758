//! What a brief says of its report's form and length, as far as code can tell. The publisher and the judge read the rest.

use super::links;
use crate::text::language::language_of;
use crate::text::{images, markdown, re};

const WORDS_A_PAGE: usize = 450;
/// A longer report is written section by section.
const LONGEST_AT_ONCE: usize = 2_000;
const SECTIONS: [&str; 4] = ["finding", "evidence", "limit", "next step"];

pub struct Form {
    /// The length that the brief asks for.
    pub words: Option<usize>,
    /// Whether the brief leaves the form open, so that the usual sections apply.
    pub is_open: bool,
}

impl Form {
    pub fn of(brief: &str) -> Self {
        let shapes = re!(
            r"(?i)\b(?:memo|briefing|brief|letter|e-?mail|essay|article|post|note|summary|abstract|faq|paragraphs?|sentences?|bullets?|sections?|headings?|format|pager|(?:open|start|begin|end|close) with|in (?:german|french|spanish|russian|italian|portuguese|dutch|swedish|chinese|japanese))\b"
        );
        let words = length(brief);
        let is_english = language_of(brief).code == "en"
            && brief.chars().filter(|c| c.is_alphabetic() && !c.is_ascii()).count() < 5;
        Self { words, is_open: words.is_none() && is_english && !shapes.is_match(brief) }
    }

    pub fn is_long(&self) -> bool {
        self.words.is_some_and(|words| words > LONGEST_AT_ONCE)
    }

    /// How a whole report misses the form, if it does.
    pub fn shortfall(&self, report: &str) -> Option<String> {
        let has = word_count(report);
        match self.words {
            Some(words) if has > words + words / 5 => {
                Some(format!("it has {has} words, and the brief allows about {words}"))
            }
            None if self.is_open => lacking(report)
                .map(|names| format!("it needs a `##` section, in the order given, for each of: {names}")),
            _ => None,
        }
    }
}

/// The last length that the brief gives, since a remark that was added later overrules it.
fn length(brief: &str) -> Option<usize> {
    let length = re!(
        r"(?ix) \b (?<amount> \d{1,2}[,.\ ]\d{3} | \d{1,5} | one|two|three|four|five|six|eight|ten|twenty|single|half[\ -]a ) [\ -]
        (?: (?<words> words?|wörtern?|mots|palabras|слов\w* ) | pages?|pager|seiten?|páginas?|страниц\w* ) \b
        (?<other> \s+ (?:pdf|of\ (?:the|our|data|logs)|attached|source|contract) )?"
    );
    let found = length.captures_iter(brief).filter(|found| found.name("other").is_none()).last()?;
    let names = ["", "one", "two", "three", "four", "five", "six", "", "eight", "", "ten"];
    let amount = match found["amount"].to_lowercase().as_str() {
        "single" => 1,
        "twenty" => 20,
        half if half.starts_with("half") => return Some(WORDS_A_PAGE / 2),
        word => {
            names.iter().position(|name| *name == word).or(word.replace([',', '.', ' '], "").parse().ok())?
        }
    };
    let words = if found.name("words").is_some() { amount } else { amount * WORDS_A_PAGE };
    (30..=20_000).contains(&words).then_some(words)
}

/// The words that a reader reads, without citations.
pub fn word_count(text: &str) -> usize {
    let plain = markdown::plain(&links::uncited(&images::rewrite(text, |_| String::new())));
    plain.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).count()
}

/// The usual sections that are missing or out of order.
fn lacking(report: &str) -> Option<String> {
    // The title may use any of these words.
    let report = &re!(r"^# .*").replace(report, "");
    let starts =
        SECTIONS.map(|name| markdown::section(report, |title| title.contains(name)).map(|lines| lines.start));
    let misplaced = |at: &usize| {
        starts[*at].is_none() || (*at == 0 && starts.iter().flatten().min() != starts[0].as_ref())
    };
    let names: Vec<&str> = (0..SECTIONS.len()).filter(misplaced).map(|at| SECTIONS[at]).collect();
    (!names.is_empty()).then(|| names.join(", "))
}

/// The report's answer in one paragraph, without its citations.
pub fn finding(report: &str) -> String {
    let body = re!(r"^# .*").replace(report, "");
    let section = markdown::section_text(&body, |title| re!("finding|bottom line").is_match(title));
    let is_aside = |paragraph: &&str| {
        // A memo opens with lines such as "To:" and "Date:".
        re!(r"(?i)^(?:[|!]|-{3}|\W*(?:to|from|date|subject|re|an|von|datum|betreff)\W*:)").is_match(paragraph)
    };
    let text = re!(r"(?m)^#{1,6} .*$").replace_all(section.as_deref().unwrap_or(&body), "\n");
    let mut paragraphs =
        re!(r"\n\s*\n").split(&text).map(str::trim).filter(|it| !it.is_empty() && !is_aside(it));
    markdown::plain(&links::uncited(paragraphs.next().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_is_read_in_words_or_pages_and_a_sources_length_is_none() {
        let cases = [
            ("I need a two-page briefing.", Some(900)),
            ("Write about 5,000 words.", Some(5_000)),
            ("A 5000-word report.\n\nCut it to one page.", Some(450)),
            ("Höchstens 300 Wörter.", Some(300)),
            ("What does the 12-page PDF say?", None),
            ("What does it cost?", None),
        ];
        for (brief, words) in cases {
            assert_eq!(Form::of(brief).words, words, "{brief}");
        }
        assert!(Form::of("What does it cost?").is_open && !Form::of("Write a memo on cost.").is_open);
    }

    #[test]
    fn the_finding_of_a_memo_is_its_first_paragraph_of_prose() {
        assert_eq!(
            finding("# Memo\n\n**To:** All\n\n## Answer\nIt is cheap ([a](b)).\n\nMore."),
            "It is cheap."
        );
        assert_eq!(finding("# T\n\nIntro.\n\n## Finding\n\nIt is dear."), "It is dear.");
    }
}
