//! What a brief says of its report's form and length, as far as code can tell. The publisher and the judge read the rest.

use super::links;
use crate::text::phrases::phrases_for;
use crate::text::{images, markdown, re};

const WORDS_A_PAGE: usize = 450;
/// A longer report is written section by section.
const LONGEST_AT_ONCE: usize = 2_000;
const SECTIONS: [&str; 4] = ["finding", "evidence", "limit", "next step"];

pub struct Form {
    /// The length that the brief asks for.
    pub words: Option<usize>,
    /// Whether that is the least that it asks for.
    pub is_minimum: bool,
    /// Whether the brief leaves the form open, so that the usual sections apply.
    pub is_open: bool,
}

impl Form {
    pub fn of(brief: &str) -> Self {
        let shapes = re!(
            r"(?i)\b(?:memo|briefing|brief|letter|e-?mail|essay|article|post|note|summary|abstract|faq|paragraphs?|sentences?|bullets?|sections?|headings?|format|pager|(?:open|start|begin|end|close) with|in (?:german|french|spanish|russian|italian|portuguese|dutch|swedish|chinese|japanese))\b"
        );
        // The last length counts, since a remark that was added later overrules the brief.
        let (words, is_minimum) =
            re!(r"[.!?]\s|\n\s*\n|\n[-*#]").split(brief).filter_map(length).last().unzip();
        let is_english = phrases_for(brief).code == "en"
            && brief.chars().filter(|c| c.is_alphabetic() && !c.is_ascii()).count() < 5;
        Self {
            words,
            is_minimum: is_minimum == Some(true),
            is_open: words.is_none() && is_english && !shapes.is_match(brief),
        }
    }

    pub fn is_long(&self) -> bool {
        self.words.is_some_and(|words| words > LONGEST_AT_ONCE)
    }

    /// How a whole report misses the form, if it does.
    pub fn shortfall(&self, report: &str) -> Option<String> {
        let has = word_count(report);
        match self.words {
            Some(words) if self.is_minimum => {
                (has < words).then(|| format!("it has {has} words, and the brief asks for at least {words}"))
            }
            Some(words) if has > words + words / 5 => {
                Some(format!("it has {has} words, and the brief allows about {words}"))
            }
            None if self.is_open => lacking(report)
                .map(|names| format!("it needs a `##` section, in the order given, for each of: {names}")),
            _ => None,
        }
    }
}

/// The length in words that a sentence asks of the whole report, and whether that is a minimum.
fn length(sentence: &str) -> Option<(usize, bool)> {
    let length = re!(
        r"(?ix) \b (?<amount> \d{1,2}[,.\ ]\d{3} | \d{1,5} (?:\.\d)? | one|two|three|four|five|six|seven|eight|nine|ten|twenty|single|half[\ -]a ) [\ -]
        (?: (?<words> words?|wörtern?|mots|palabras|слов\w* ) | pages?|pager|seiten?|páginas?|страниц\w* ) \b
        (?<other> \s+ (?:pdf|of\ (?:the|our|data|logs|results)|attached|source|contract) )?"
    );
    let found = length.captures_iter(sentence).filter(|found| found.name("other").is_none()).last()?;
    let lead = &sentence[..found.get_match().start()];
    let is_of_something_else = re!(
        r"(?ix) \b (?: the|this|these|our|my|its|their|top|first|last | (?:attach|enclos|read|review|summari[sz])\w*\ an? | has|have ) \s+ $
        | \b (?: (?:the|its|an?)\ (?:executive\ )?(?:summary|abstract|introduction)\ (?:is|has|should|must|may) | each | per ) \b"
    );
    if is_of_something_else.is_match(lead) {
        return None;
    }
    let names = ["", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    let amount: f64 = match found["amount"].to_lowercase().as_str() {
        "single" => 1.0,
        "twenty" => 20.0,
        half if half.starts_with("half") => 0.5,
        word => match names.iter().position(|name| *name == word) {
            Some(number) => number as f64,
            None => re!(r"[,. ](\d{3})").replace(word, "$1").parse().ok()?,
        },
    };
    let words = if found.name("words").is_some() { amount } else { amount * WORDS_A_PAGE as f64 } as usize;
    let is_minimum = re!(r"(?i)(?:at least|no (?:fewer|less) than|minimum(?: of)?|mindestens|au moins)\s+$");
    (30..=20_000).contains(&words).then(|| (words, is_minimum.is_match(lead)))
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

/// Whether a paragraph is something other than the report's own prose.
fn is_aside(paragraph: &str) -> bool {
    let is_table_picture_or_rule = re!(r"^(?:[|!]|-{3})").is_match(paragraph);
    let is_of_the_references = re!(r"(?i)^(?:1\. .*\]\(|\[.*\]\(report\.json\))").is_match(paragraph);
    // Such as a memo's "To:" and "Date:", or the "Source:" below a table.
    let has_label = re!(r"(?i)^\W*(?:to|from|date|subject|re|sources?|an|von|datum|betreff|quellen?)\W*:")
        .is_match(paragraph);
    let is_greeting = re!(r"^[^.\n]*,$").is_match(paragraph);
    is_table_picture_or_rule || is_of_the_references || has_label || is_greeting
}

/// The report's answer in one paragraph, without its citations.
pub fn finding(report: &str) -> String {
    let title = re!(r"^# (.*)").captures(report).map(|title| title[1].to_owned()).unwrap_or_default();
    let body = re!(r"^# .*").replace(report, "");
    let section = markdown::section_text(&body, |title| re!("finding|bottom line").is_match(title));
    let text = re!(r"(?m)^#{1,6} .*$").replace_all(section.as_deref().unwrap_or(&body), "\n");
    let mut paragraphs =
        re!(r"\n\s*\n").split(&text).map(str::trim).filter(|it| !it.is_empty() && !is_aside(it));
    markdown::plain(&links::uncited(paragraphs.next().unwrap_or(&title)))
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
            ("I attach a 40-page report. Answer in one paragraph.", None),
            ("Keep it to 500 words. Look only at the top 10 pages of results.", Some(500)),
            ("Why do our 20 pages load slowly?", None),
            ("The summary is at most 100 words.", None),
            ("Summarise a 40-page report in 300 words.", Some(300)),
            ("I want a 1.5-page memo.", Some(675)),
            ("Write seven pages.", Some(3_150)),
            ("What does it cost?", None),
        ];
        for (brief, words) in cases {
            assert_eq!(Form::of(brief).words, words, "{brief}");
        }
        assert_eq!(Form::of("At least 30 words.").shortfall(&"word ".repeat(90)), None);
        assert!(Form::of("What does it cost?").is_open && !Form::of("Write a memo on cost.").is_open);
    }

    #[test]
    fn the_finding_of_a_memo_is_its_first_paragraph_of_prose() {
        assert_eq!(
            finding("# Memo\n\n**To:** All\n\n## Answer\nIt is cheap ([a](b)).\n\nMore."),
            "It is cheap."
        );
        assert_eq!(finding("# T\n\nDear Minister,\n\nIt is dear."), "It is dear.");
        assert_eq!(finding("# It is dear\n\n| a |\n|-|\n\nSource: [it](b)"), "It is dear");
        assert_eq!(finding("# T\n\nIntro.\n\n## Finding\n\nIt is dear."), "It is dear.");
    }
}
