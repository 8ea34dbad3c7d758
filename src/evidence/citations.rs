//! Every way of citing, brought to one: a place in a run and the address that it stands for.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::blocks::{Block, Run};
use super::figures::{after, before, month};
use crate::text::{markdown, re};

/// Opens the target of a reference that has no address, such as a book.
pub const UNLINKED: &str = "unlinked:";

/// The most citations in one document. A list or a footnote multiplies them, so its size is no bound.
pub const MAX_CITATIONS: usize = 200_000;
/// An address counts once more for each so many bytes.
const ADDRESS_BYTES: usize = 200;

/// How many citations a document has made so far.
#[derive(Debug, Default)]
pub struct Load(usize);

impl Load {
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

pub fn is_list_of_sources(heading: &str) -> bool {
    re!(r"(?i)^\W*(?:\d+\W*)?(?:sources?|references?|bibliography|citations|works cited|(?:foot|end)notes)\W*$").is_match(heading)
}

/// Resolves all citations in place, and takes the list of sources out. Its entries are given back.
pub fn resolve(blocks: &mut Vec<Block>, load: &mut Load) -> Vec<Run> {
    blocks.iter_mut().flat_map(Block::runs_mut).for_each(bare);
    let (mut labels, mut entries) = (HashMap::<String, Vec<String>>::new(), Vec::new());
    let mut in_list = false;
    blocks.retain(|block| {
        let labelled = match block {
            Block::Heading(run) => {
                in_list = is_list_of_sources(&run.text);
                return true;
            }
            Block::Paragraph(run) if is_list_of_sources(&run.text) => {
                in_list = true;
                return true;
            }
            Block::Footnote(label, run) => vec![(Some(format!("^{label}")), run.clone())],
            Block::Paragraph(run) | Block::Item(_, run) if re!(r"^\s*\[[A-Z]?\d+\]").is_match(&run.text) => {
                numbered(run)
            }
            Block::Item(number, run) if in_list => {
                vec![(number.map(|number| number.to_string()), run.clone())]
            }
            Block::Table(rows) if in_list => {
                let entry = |row: &Vec<Run>| {
                    (
                        row.first().and_then(|cell| Some(re!(r"\d+").find(&cell.text)?.as_str().to_owned())),
                        super::tables::join(row).0,
                    )
                };
                rows.iter().skip(1).map(entry).collect()
            }
            _ => return true,
        };
        for (label, run) in labelled {
            let targets = Some(run.targets()).filter(|targets| !targets.is_empty());
            let unlinked = || vec![format!("{UNLINKED}{}", crate::text::clip(run.text.trim(), 80))];
            let by_author = re!(r"^\W*(\p{Lu}[\pL'’-]+).*?\b((?:19|20)\d\d)")
                .captures(&run.text)
                .map(|found| format!("{} {}", &found[1], &found[2]));
            label.into_iter().chain(by_author).for_each(|label| {
                labels.entry(label).or_default().extend(targets.clone().unwrap_or_else(unlinked))
            });
            entries.push(run);
        }
        false
    });
    for run in blocks.iter_mut().flat_map(Block::runs_mut) {
        markers(run);
        let expand = |(span, target): (std::ops::Range<usize>, String)| {
            let label = target.strip_prefix('#').or(target.starts_with('^').then_some(&target));
            let targets = label.map_or(vec![target.clone()], |label| {
                labels.get(label).filter(|targets| load.admits(*targets)).cloned().unwrap_or_default()
            });
            targets.into_iter().map(move |target| (span.clone(), target))
        };
        run.cites = std::mem::take(&mut run.cites).into_iter().flat_map(expand).collect();
        run.cites.sort_by_key(|(span, _)| span.start);
        let years: Vec<_> = run
            .cites
            .iter()
            .map(|(span, _)| span.clone())
            .filter(|span| re!(r"^\d{4}$").is_match(&run.text[span.clone()]))
            .collect();
        years.into_iter().for_each(|year| run.hide(year));
    }
    entries
}

/// The entries of `[1] … [2] …`, which Markdown runs into one paragraph.
fn numbered(run: &Run) -> Vec<(Option<String>, Run)> {
    let marks: Vec<_> = re!(r"\[[A-Z]?(\d+)\]")
        .captures_iter(&run.text)
        .filter_map(|mark| Some((mark.get(0)?.start(), mark[1].to_owned())))
        .collect();
    let ends = marks.iter().skip(1).map(|(start, _)| *start).chain([run.text.len()]);
    marks
        .iter()
        .zip(ends)
        .map(|((start, label), end)| (Some(label.clone()), run.slice(*start..end)))
        .collect()
}

/// Finds the addresses and DOIs that stand in the text itself.
fn bare(run: &mut Run) {
    for span in markdown::url_spans(&run.said.clone()) {
        run.cites.push((span.clone(), run.text[span.clone()].to_owned()));
        run.hide(span);
    }
    for found in re!(r#"(?i)(?:\bdoi:?\s*|\bdoi\.org/)?\b(10\.\d{4,9}/(?:[^\s()<>"]|\([^\s()]*\))*[a-z0-9])"#)
        .captures_iter(&run.said.clone())
    {
        let Some(whole) = found.get(0) else { continue };
        run.cites.push((whole.range(), format!("doi:{}", &found[1])));
        run.hide(whole.range());
    }
    for (_, target) in &mut run.cites {
        if let Some(doi) = target.strip_prefix("doi:") {
            *target = format!("https://doi.org/{doi}");
        } else if target.starts_with("www.") {
            *target = format!("https://{target}");
        }
    }
}

/// Finds `[3]`, `[3, 5]`, `[3-5]`, `³` and `(Smith et al., 2021)`, as the labels `#3` and `#Smith 2021`.
fn markers(run: &mut Run) {
    let said = run.said.clone();
    for found in
        re!(r"(\p{Lu}[\pL'’-]+)(?: et al\.?| (?:and|&) \p{Lu}\pL+)?(?:,? \(|, | )((?:19|20)\d\d)[a-z]?[);]")
            .captures_iter(&said)
    {
        run.cites.extend(found.get(2).map(|year| (year.range(), format!("#{} {}", &found[1], &found[2]))));
    }
    // Not after a short word, where it is the power of a unit.
    for found in
        re!(r"(?:\pL{3}|[.,%)”])([⁰¹²³⁴⁵⁶⁷⁸⁹]+)").captures_iter(&said).filter_map(|found| found.get(1))
    {
        run.cites.push((found.range(), format!("#{}", found.as_str().nfkc())));
    }
    for found in re!(r"\[[A-Z]?\d{1,3}(?:\s*[-–,;]\s*[A-Z]?\d{1,3})*(?:,\s*pp?\.[^\]]*)?\]")
        .find_iter(&run.said.clone())
    {
        let numbers = found.as_str().split('p').next().unwrap_or_default();
        for part in re!(r"(\d+)(?:\s*[-–]\s*(\d+))?").captures_iter(numbers) {
            let end = |group| part.get(group).and_then(|number| number.as_str().parse::<u16>().ok());
            let labels = end(1).unwrap_or(0)..=end(2).or(end(1)).unwrap_or(0);
            run.cites.extend(labels.take(20).map(|label| (found.range(), format!("#{label}"))));
        }
        run.hide(found.range());
    }
}

/// Drops each link that its own sentence reports as broken.
pub fn drop_broken(run: &mut Run) {
    let follows = re!(
        r"(?i)^[\s),(:—–-]*(?:which |that |this |it |the )?(?:(?:link|url|page|site) )?(?:(?:is|was|now|currently|appears|seems|to be) )*(?:(?:returns?|returned|gives|gave) (?:an? )?(?:error|(?:HTTP )?(?:40[34]|410|50\d))|(?:HTTP )?(?:404|410)(?:\)|,| error| not)|(?:broken|dead|offline|unreachable|inaccessible|unavailable)(?: link|\s*[,.;:)]|\s*$| (?:and|so|when|at|as)\b)|no longer (?:available|online|exists|works|resolves|loads)|(?:could not|cannot|can't|couldn't) be (?:fetched|opened|reached|accessed|loaded)|(?:does|did) not (?:load|resolve))"
    );
    let precedes = re!(
        r"(?i)(?:(?:broken|dead) (?:link|url)|(?:link|url) (?:is|was) (?:now )?(?:broken|dead)|no longer (?:online|available) at|(?:could not|couldn't|failed to|unable to) (?:fetch|open|reach|access|load))[\s:(]*$"
    );
    let is_broken = |span: &std::ops::Range<usize>| {
        follows.is_match(after(&run.text, span.end, 80))
            || precedes.is_match(before(&run.text, span.start, 60))
    };
    let sound: Vec<_> = run.cites.iter().filter(|(span, _)| !is_broken(span)).cloned().collect();
    if sound.len() < run.cites.len() {
        run.cites = sound;
        re!(r"\b(?:40[34]|410|50\d)\b")
            .find_iter(&run.said.clone())
            .for_each(|status| run.hide(status.range()));
    }
}

/// Hides the digits that point somewhere and state nothing.
pub fn hide_labels(run: &mut Run) {
    let pointers = re!(concat!(
        r"(?i)(?:\b(?:sections?|tables?|figures?|figs?\.|rows?|columns?|steps?|pages?|pp?\.|chapters?|milestones?|phases?|options?|scenarios?|",
        r"appendix|annex|items?|notes?|tiers?|version|parts?|criterion|articles?|vol\.|paragraphs?|equation|slides?)\s|§§?\s?)",
        r"\d{1,3}(?:\.\d+)*(?:(?:[-–]| and | to )\d{1,3}(?:\.\d+)*)?(?:[^\d%,]|,\D|$)",
        r"|\b(?:accessed|retrieved|visited|viewed|last checked|as of)(?: on| in)?:?\s+(?:[\d/.-]{8,10}|(?:\d\d?(?:st|nd|rd|th)? )?",
        month!(),
        r"\.?(?: \d\d?(?:st|nd|rd|th)?,?)? \d{4})",
        r"|(?:^|\s)\(\d\d?\)\s|^\s*\d+(?:\.\d+)*[.)]\s|\bet al\.?,? \(?\d{4}|(?-i:\(\p{Lu}[\pL&. -]+, \d{4}[a-z]?\))"
    ));
    for found in pointers.find_iter(&run.said.clone()) {
        let digits = found.as_str().match_indices(|c: char| c.is_ascii_digit());
        digits.for_each(|(at, _)| run.hide(found.start() + at..found.start() + at + 1));
    }
}
