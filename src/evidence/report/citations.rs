//! Every way of citing, brought to one: a place in the text and the address that it stands for.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::blocks::{Block, TextSpan};
use super::references::References;
use crate::evidence::figure::dates::any_month;
use crate::evidence::figure::{after, before};
use crate::text::{markdown, re};

/// Opens the target of a mark such as `[2]` that the list of sources has no entry for.
pub const UNLISTED: &str = "unlisted:";

/// The most citations in one document. A list or a footnote multiplies them, so its size is no bound.
pub const MAX_CITATIONS: usize = 200_000;
/// An address counts once more for each so many bytes.
const ADDRESS_BYTES: usize = 200;

/// How many citations a document has made so far.
#[derive(Debug, Default)]
pub struct CitationBudget(usize);

impl CitationBudget {
    /// Counts these, and says whether there is room for them.
    pub fn admits<'a>(&mut self, targets: impl IntoIterator<Item = &'a String>) -> bool {
        if !self.is_excessive() {
            self.0 += targets.into_iter().map(|target| 1 + target.len() / ADDRESS_BYTES).sum::<usize>();
        }
        !self.is_excessive()
    }

    pub fn is_excessive(&self) -> bool {
        self.0 > MAX_CITATIONS
    }
}

/// Resolves all citations in place, and takes the list of sources out. Its entries are given back.
pub fn resolve(blocks: &mut Vec<Block>, budget: &mut CitationBudget) -> Vec<TextSpan> {
    blocks.iter_mut().flat_map(Block::text_spans_mut).for_each(cite_bare_addresses);
    let references = References::take(blocks);
    for text_span in blocks.iter_mut().flat_map(Block::text_spans_mut) {
        let (footnotes, links) = std::mem::take(&mut text_span.citations)
            .into_iter()
            .partition(|(_, target)| target.starts_with('^'));
        text_span.citations = links;
        let footnotes =
            Vec::into_iter(footnotes).map(|(span, label)| CitationMark { span, label, is_certain: true });
        for CitationMark { span, label, is_certain } in
            footnotes.chain(marks(&text_span.masked_text)).collect::<Vec<_>>()
        {
            // A footnote's mark may point into a numbered list.
            let listed =
                references.labels.get(&label).or(references.labels.get(label.trim_start_matches('^')));
            let targets = match listed {
                Some(targets) if budget.admits(targets) => targets.clone(),
                None if is_certain => vec![format!("{UNLISTED}[{label}]")],
                _ => continue,
            };
            text_span.citations.extend(targets.into_iter().map(|target| (span.clone(), target)));
            text_span.hide(span);
        }
        text_span.citations.sort_by_key(|(span, _)| span.start);
    }
    references.entries
}

/// Finds the addresses and DOIs that stand in the text itself.
fn cite_bare_addresses(text_span: &mut TextSpan) {
    for span in markdown::url_spans(&text_span.masked_text.clone()) {
        text_span.citations.push((span.clone(), text_span.text[span.clone()].to_owned()));
        text_span.hide(span);
    }
    for found in re!(r#"(?i)(?:\bdoi:?\s*|\bdoi\.org/)?\b(10\.\d{4,9}/(?:[^\s()<>"]|\([^\s()]*\))*[a-z0-9])"#)
        .captures_iter(&text_span.masked_text.clone())
    {
        let Some(whole) = found.get(0) else { continue };
        text_span.citations.push((whole.range(), format!("doi:{}", &found[1])));
        text_span.hide(whole.range());
    }
    for (_, target) in &mut text_span.citations {
        if let Some(doi) = target.strip_prefix("doi:") {
            *target = format!("https://doi.org/{doi}");
        } else if target.starts_with("www.") {
            *target = format!("https://{target}");
        } else if target.starts_with("//") {
            *target = format!("https:{target}");
        }
    }
    text_span.citations.sort_by_key(|(span, _)| span.start);
}

/// A place in the text that may point to an entry of the list of sources.
struct CitationMark {
    span: Range<usize>,
    label: String,
    /// Whether it can be nothing else. Other marks count only if the list has their entry.
    is_certain: bool,
}

/// Finds `[3]`, `[3, 5]`, `[3-5]`, `[cite: 3]`, `【3】`, `³`, `closed.3` and `(Smith et al., 2021)`.
fn marks(masked_text: &str) -> Vec<CitationMark> {
    let mut marks = Vec::new();
    let mut add_numbers = |span: Range<usize>, numbers: &str, is_certain: bool| {
        for part in re!(r"([0-9]+)(?:\s*[-–]\s*[A-Z]?([0-9]+))?").captures_iter(numbers) {
            let end = |group| part.get(group).and_then(|number| number.as_str().parse::<u16>().ok());
            let labels = (end(1).unwrap_or(0)..=end(2).or(end(1)).unwrap_or(0)).take(20);
            marks.extend(labels.map(|label| CitationMark {
                span: span.clone(),
                label: label.to_string(),
                is_certain,
            }));
        }
    };
    let bracketed = re!(
        r"[\[［【](?:(?i:cite|citation|sources?|refs?\.?|web):? ?)?([A-Z]?[0-9]{1,3}(?:\s*[-–,;，、]\s*[A-Z]?[0-9]{1,3})*)(?:,\s*(?:pp?|S)\.[^\]]*|†[^】\]]*)?[\]］】]"
    );
    for found in bracketed.captures_iter(masked_text) {
        let span = found.get_match().range();
        // An interval, an index and a milestone's name are written in brackets too.
        let is_something_else = re!(r"(?i)(?:\b(?:range|interval|CI|IQR|of|is|\w)|[=:∈])\s?$")
            .is_match(before(masked_text, span.start, 12))
            && (found[1].contains([',', '-', '–'])
                || re!(r"\b\w$").is_match(before(masked_text, span.start, 4)));
        add_numbers(span, &found[1], !is_something_else && !re!(r"^0|^[A-RT-Z]").is_match(&found[1]));
    }
    for found in re!(r"\^([0-9]{1,3}(?:, ?[0-9]{1,3})*)\^").captures_iter(masked_text) {
        add_numbers(found.get_match().range(), &found[1], false);
    }
    // Not after a short word, where it is the power of a unit.
    for found in re!(r"(?:\pL{3}|[.,%)”。])([⁰¹²³⁴⁵⁶⁷⁸⁹]+(?:[,˒][⁰¹²³⁴⁵⁶⁷⁸⁹]+)*)")
        .captures_iter(masked_text)
        .filter_map(|found| found.get(1))
    {
        add_numbers(found.range(), &found.as_str().nfkc().collect::<String>(), false);
    }
    // What is left of a raised number when a document is exported as text, and the round brackets of journals.
    let flattened = re!(
        r#"(?:(?:\pL{2}|[%)”"]|\b(?:19|20)[0-9]{2})[.,;]["”]?|[。，；])([0-9]{1,3}(?:,[0-9]{1,2})*(?:, [0-9]{1,2})*$|[0-9]{1,3}(?:,[0-9]{1,2})*)(?:\s|$)|[\pL%] \(([0-9]{1,3}(?:[,–-] ?[0-9]{1,3})*)\)[.,;]"#
    );
    for found in flattened.captures_iter(masked_text).filter_map(|found| found.get(1).or(found.get(2))) {
        add_numbers(found.range(), found.as_str(), false);
    }
    for found in re!(r"\[(\^[\w-]+)\]").captures_iter(masked_text) {
        marks.push(CitationMark {
            span: found.get_match().range(),
            label: found[1].to_lowercase(),
            is_certain: true,
        });
    }
    let by_author = re!(
        r"(\p{Lu}[\pL'’-]+|\p{Han}+)\]?(?: et al\.?| u\. ?a\.| (?:and|&|und|et|y) \p{Lu}\pL+)?(?:,? \(|, | |，|（)(((?:19|20)\d\d|n\.d\.)[a-z]?(?:[,:] ?(?:pp?\. ?|S\. ?)?\d+(?:[-–]\d+)?)?)(?:[);\]）；]|, | ?ff?\.)"
    );
    for found in by_author.captures_iter(masked_text) {
        let label = format!("{} {}", &found[1], &found[3]);
        // With the page that may follow the year.
        let is_closed = found[2].len() > 5 || !found[0].ends_with(", ");
        marks.extend(found.get(2).filter(|_| is_closed).map(|year| CitationMark {
            span: year.range(),
            label,
            is_certain: false,
        }));
    }
    marks
}

/// Drops each link that its own sentence reports as broken.
pub fn drop_broken(text_span: &mut TextSpan) {
    let follows = re!(
        r"(?i)^[\s),(:—–-]*(?:which |that |this |it |the )?(?:(?:link|url|page|site) )?(?:(?:is|was|now|currently|appears|seems|to be) )*(?:(?:returns?|returned|gives|gave) (?:an? )?(?:error|(?:HTTP )?(?:40[34]|410|50\d))|(?:HTTP )?(?:404|410)(?:\)|,| error| not)|(?:broken|dead|offline|unreachable|inaccessible|unavailable)(?: link|\s*[,.;:)]|\s*$| (?:and|so|when|at|as)\b)|no longer (?:available|online|exists|works|resolves|loads)|(?:could not|cannot|can't|couldn't) be (?:fetched|opened|reached|accessed|loaded)|(?:does|did) not (?:load|resolve))"
    );
    let precedes = re!(
        r"(?i)(?:(?:broken|dead) (?:link|url)|(?:link|url) (?:is|was) (?:now )?(?:broken|dead)|no longer (?:online|available) at|(?:could not|couldn't|failed to|unable to) (?:fetch|open|reach|access|load))[\s:(]*$"
    );
    let is_broken = |span: &Range<usize>| {
        follows.is_match(after(&text_span.text, span.end, 80))
            || precedes.is_match(before(&text_span.text, span.start, 60))
    };
    let sound: Vec<_> = text_span.citations.iter().filter(|(span, _)| !is_broken(span)).cloned().collect();
    if sound.len() < text_span.citations.len() {
        text_span.citations = sound;
        re!(r"\b(?:40[34]|410|50\d)\b")
            .find_iter(&text_span.masked_text.clone())
            .for_each(|status| text_span.hide(status.range()));
    }
}

/// Hides the digits that point somewhere and state nothing.
pub fn hide_labels(text_span: &mut TextSpan) {
    let pointers = re!(&format!(
        "{}{}{}",
        concat!(
            r"(?i)(?:\b(?:sections?|tables?|figures?|figs?\.|rows?|columns?|steps?|pages?|pp?\.|(?-i:S)\.|chapters?|milestones?|phases?|options?|scenarios?|",
            r"appendix|annex|items?|notes?|tiers?|version|parts?|criterion|articles?|vol\.|paragraphs?|equation|slides?|",
            r"abschnitt|kapitel|tabelle|abbildung|abb\.|seite|tableau|chapitre|tabla|tabel[al]*|figura|capítulo|artículo|sección|página|таблиц\w+|рисун\w+)\s|§§?\s?|[表图圖図第]\s?)",
            r"\d{1,3}(?:\.\d+)*(?:(?:[-–]| and | to )\d{1,3}(?:\.\d+)*)?(?:[^\d%,]|,\D|$)",
            r"|\b(?:accessed|retrieved|visited|viewed|last checked|as of|stand:|abgerufen am|consulté le|consultado el)(?: on| in)?:?\s+",
            r"(?:[\d/.-]{8,10}|(?:\d\d?(?:st|nd|rd|th|\.)? )?",
        ),
        any_month(),
        concat!(
            r"\.?(?: \d\d?(?:st|nd|rd|th)?,?)? \d{4})",
            r"|(?:^|\s)\(\d\d?\)\s|^\s*\d+(?:\.\d+)*(?:[.)]\s|、)|\bet al\.?,? \(?\d{4}|(?-i:\(\p{Lu}[\pL&. -]+, \d{4}[a-z]?\)|\(\p{Lu}[\pL&. -]+ \d{4}: ?\d+\))",
            r"|\b24/7\b|\bat \d\d?:\d\d\b|\b(?:ISBN|ISSN|arXiv):? ?[\d.-]+|\(\d{4} ?= ?100\)|[$€£]000s?\b"
        )
    ));
    for found in pointers.find_iter(&text_span.masked_text.clone()) {
        let digits = found.as_str().match_indices(|c: char| c.is_ascii_digit());
        digits.for_each(|(at, _)| text_span.hide(found.start() + at..found.start() + at + 1));
    }
}

/// Whether a paragraph is a numbered heading that was not marked as one.
pub fn is_section_title(paragraph: &TextSpan) -> bool {
    re!(r"^[0-9]{1,2}(?:\.[0-9]{1,2})+\.? \p{Lu}[^.!?]{0,80}$").is_match(paragraph.text.trim())
}

/// Hides the number of a heading such as `3.1 Method`.
pub fn hide_section_number(heading: &mut TextSpan) {
    let number =
        re!(r"^[^\w$€£]*([0-9]{1,2}(?:\.[0-9]{1,2})*)\.?\s*[\p{Lu}\p{Lo}]").captures(&heading.masked_text);
    if let Some(span) = number.and_then(|found| Some(found.get(1)?.range())) {
        heading.hide(span);
    }
}
