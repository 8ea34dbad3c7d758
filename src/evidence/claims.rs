//! A document's claims: each sentence, list item and table row, with its sources, figures and quotations.

use std::collections::HashSet;
use std::ops::Range;

use super::blocks::{self, Block, Run};
use super::figures::{self, Figure};
use super::kinds::{self, Kind};
use super::receipt::SumCheck;
use super::sentences::sentences;
use super::{citations, passages, quotes, sums, tables};
use crate::text::{self, re};

pub use citations::{MAX_CITATIONS, UNLINKED};

#[derive(Debug, Clone)]
pub struct Stated {
    pub figure: Figure,
    pub text: String,
    pub kind: Kind,
    pub is_operand: bool,
    /// The words around it, and the stem of the one that it counts.
    pub beside: String,
    pub counts: Option<String>,
    /// The figure with the scale and unit that its table's head gives it.
    pub scaled: Option<Figure>,
}

impl Stated {
    pub fn readings(&self) -> impl Iterator<Item = &Figure> {
        self.scaled.iter().chain([&self.figure])
    }
}

#[derive(Debug, Clone, Default)]
pub struct Claim {
    pub line: usize,
    pub text: String,
    /// The words to look for in a source: its own, and for a row the table's head.
    pub about: String,
    pub sources: Vec<String>,
    /// What the text around it cites. Finding a figure there counts; not finding it does not.
    pub nearby: Vec<String>,
    pub figures: Vec<Stated>,
    pub quotes: Vec<String>,
    /// Whether it says nothing beyond a quotation or a title, so that there is nothing for a model to rule on.
    pub is_bare: bool,
    /// Whether it is only a link, as an entry in a list of sources is.
    pub is_entry: bool,
}

#[derive(Debug, Default)]
pub struct Claims {
    pub claims: Vec<Claim>,
    pub sums: Vec<SumCheck>,
    load: citations::Load,
}

/// What the surroundings lend to a claim.
#[derive(Default, Clone)]
struct Setting {
    sources: Vec<String>,
    nearby: Vec<String>,
    about: String,
    /// Kinds for the figures in a span, and whether they hold beside a citation too.
    kinds: Vec<(Range<usize>, Kind, bool)>,
    /// The heads of the columns and the row that the figures in a span stand under.
    heads: Vec<(Range<usize>, String)>,
    /// Whether the claim is a block quotation.
    is_quote: bool,
}

const LONGEST_CLAIM: usize = 3_000;
const MAX_NEARBY: usize = 12;
const BESIDE: usize = 50;
const ALL: Range<usize> = 0..usize::MAX;

impl Claims {
    pub fn read(document: &str) -> Self {
        let (mut blocks, mut found) = (blocks::read(document), Self::default());
        let entries = citations::resolve(&mut blocks, &mut found.load);
        for run in blocks.iter_mut().flat_map(Block::runs_mut) {
            citations::drop_broken(run);
            citations::hide_labels(run);
        }
        let (mut section, mut lead) = (Setting::default(), Setting::default());
        for (at, block) in blocks.iter().enumerate() {
            match block {
                _ if found.is_excessive() => return found,
                Block::Heading(run) => {
                    section.kinds = Vec::from_iter(kinds::under(&run.text).map(|kind| (ALL, kind, false)));
                    lead = section.clone();
                    found.add(run, &Setting::default());
                }
                Block::Paragraph(run) => {
                    let (sentences, nearby) =
                        (sentences(run), run.targets().into_iter().take(MAX_NEARBY).collect());
                    let setting = Setting { nearby, ..section.clone() };
                    sentences.iter().for_each(|sentence| found.add(sentence, &setting));
                    lead = sentences.last().map_or(section.clone(), |last| leading(last, run, &section));
                }
                Block::Quote(run) => found.add(
                    run,
                    &Setting {
                        is_quote: true,
                        ..if run.cites.is_empty() { lead.clone() } else { section.clone() }
                    },
                ),
                Block::Item(_, run) | Block::Footnote(_, run) if !run.cites.is_empty() => {
                    found.add(run, &section)
                }
                Block::Item(_, run) | Block::Footnote(_, run) => {
                    let below = blocks[at..].iter().take(40).find(|block| !matches!(block, Block::Item(..)));
                    let note = below
                        .and_then(|block| if let Block::Paragraph(note) = block { Some(note) } else { None });
                    let named =
                        note.filter(|note| re!(r"(?i)^\W*sources?:").is_match(&note.text)).map(Run::targets);
                    found.add(
                        run,
                        &Setting { sources: named.unwrap_or(lead.sources.clone()), ..lead.clone() },
                    );
                }
                Block::Working(run) if !sums::find(&run.said).is_empty() => {
                    found.add(run, &Setting { sources: Vec::new(), ..lead.clone() })
                }
                Block::Working(_) => {}
                Block::Table(rows) => {
                    let beside = |at: usize| {
                        if let Some(Block::Paragraph(run)) = blocks.get(at) { Some(run) } else { None }
                    };
                    found.table(rows, &lead, beside(at.wrapping_sub(1)), beside(at + 1));
                }
            }
        }
        let mut cited: HashSet<String> = found.sources().into_iter().collect();
        for mut entry in entries {
            citations::drop_broken(&mut entry);
            let mut sources = entry.targets();
            sources.retain(|source| cited.insert(source.clone()));
            if !sources.is_empty() {
                let text = text::one_line(&entry.text);
                found.claims.push(Claim {
                    line: entry.line(0),
                    text,
                    sources,
                    is_bare: true,
                    is_entry: true,
                    ..Claim::default()
                });
            }
        }
        found
    }

    /// Whether the document makes more than [`MAX_CITATIONS`], and so was not read to its end.
    pub fn is_excessive(&self) -> bool {
        self.load.is_excessive()
    }

    /// Every address that the document cites, once.
    pub fn sources(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        self.claims
            .iter()
            .flat_map(|claim| &claim.sources)
            .filter(|source| seen.insert(*source))
            .cloned()
            .collect()
    }

    fn table(&mut self, rows: &[Vec<Run>], lead: &Setting, above: Option<&Run>, below: Option<&Run>) {
        let Some(head) = rows.first() else { return };
        let names_source = |note: &&Run| {
            re!(r"(?i)^\W*(?:sources?|data|notes?|table|from|all (?:figures|data|values))\b")
                .is_match(&note.text)
        };
        let notes = || [above, below].into_iter().flatten();
        let mut shared = lead.clone();
        shared.sources.extend(notes().filter(names_source).chain(head).flat_map(Run::targets));
        shared.nearby.extend(notes().flat_map(Run::targets));
        let is_scored =
            above.is_some_and(|note| re!(r"(?i)\b(?:scor|rank|rat(?:ed|ing))").is_match(&note.text));
        let implied =
            tables::implied(rows, &notes().map(|note| note.text.as_str()).collect::<Vec<_>>().join(". "));

        for (at, row) in rows.iter().enumerate().skip(1) {
            if self.is_excessive() {
                return;
            }
            let (mut run, cells) = tables::join(row);
            let mut setting = Setting {
                about: head.iter().map(|cell| format!("{} ", cell.said)).collect(),
                ..shared.clone()
            };
            // A row that calls itself an assumption in a cell of its own is one, whatever the table cites.
            let own = row
                .iter()
                .filter(|cell| cell.cites.is_empty() && figures::stated(&cell.said).is_empty())
                .find_map(|cell| kinds::under(&cell.text));
            setting.kinds.extend(
                own.filter(|kind| *kind == Kind::Estimate && run.cites.is_empty())
                    .map(|kind| (ALL, kind, true)),
            );
            for ((cell, span), name) in row.iter().zip(&cells).zip(head) {
                setting.heads.extend([name, &row[0]].map(|head| (span.clone(), head.text.clone())));
                let is_counter = re!(r"(?i)^(?:#|no\.?|n°|row|step|id|)$").is_match(name.text.trim())
                    && re!(r"^\s*\d{1,3}\.?\s*$").is_match(&cell.said);
                if is_counter && span.start == 0 {
                    run.hide(span.clone());
                }
                // A source's own "estimated deaths" must be found in it.
                let is_own = re!(r"(?i)assum|specul|\b(?:our|my)\b|scor|rating|rank|priority")
                    .is_match(&name.text)
                    && cell.cites.is_empty()
                    && name.cites.is_empty();
                let kind = kinds::under(&name.text)
                    .or((is_scored && re!(r"^\s*\d\d?(?:\.\d)?\s*$").is_match(&cell.said))
                        .then_some(Kind::Score));
                setting.kinds.extend(kind.map(|kind| (span.clone(), kind, is_own)));
            }
            for implied in implied.iter().filter(|implied| implied.row == at) {
                let sum = implied.sum.as_ref();
                let (ok, expected) = (sum.and_then(|sum| sum.ok), sum.and_then(|sum| sum.expected.clone()));
                // A source's total may cover rows that the table leaves out, so it is looked for there instead.
                if ok == Some(false)
                    && implied.text.contains(" + ")
                    && (!run.cites.is_empty()
                        || (!shared.sources.is_empty() && text::words(&row[0].text).count() > 1))
                {
                    continue;
                }
                setting.kinds.splice(0..0, ok.map(|_| (cells[implied.column].clone(), Kind::Derived, true)));
                self.sums.push(SumCheck { line: run.line(0), text: implied.text.clone(), ok, expected });
            }
            self.add(&run, &setting);
        }
    }

    fn add(&mut self, run: &Run, setting: &Setting) {
        if !self.load.admits(setting.sources.iter().chain(&setting.nearby)) {
            return;
        }
        // No statement is this long, and the work on one grows faster than its length.
        if run.text.len() > LONGEST_CLAIM {
            let middle = run.text.floor_char_boundary(run.text.len() / 2);
            let cut = run.text[..middle].rfind(' ').filter(|space| *space > middle / 2).unwrap_or(middle);
            let whole =
                Setting { sources: [run.targets(), setting.sources.clone()].concat(), ..Setting::default() };
            return [0..cut, cut..run.text.len()]
                .into_iter()
                .for_each(|half| self.add(&run.slice(half), &whole));
        }
        let mut sources = run.targets();
        let mut seen: HashSet<&String> = run.cites.iter().map(|(_, target)| target).collect();
        sources.extend(setting.sources.iter().filter(|source| seen.insert(source)).cloned());
        let is_cited = !sources.is_empty();
        let mut quoted = if is_cited { quotes::spans(&run.said) } else { Vec::new() };
        if setting.is_quote && quoted.is_empty() && is_cited {
            let end = run.cites.first().map_or(run.said.len(), |(cite, _)| cite.start);
            let words = re!(r"^(.*?)(?:\s[—–]\s?\p{Lu}[^.]*|[\s(—–-]*)$")
                .captures(&run.said[..end])
                .and_then(|found| found.get(1));
            quoted
                .extend(words.filter(|words| quotes::is_quotable(words.as_str())).map(|words| words.range()));
        }
        let mut said = run.clone();
        quoted.iter().for_each(|span| said.hide(span.clone()));

        let sums = sums::find(&said.said);
        let shown = |sum: &sums::Sum| SumCheck {
            line: run.line(sum.span.start),
            text: text::one_line(&run.text[sum.span.clone()]),
            ok: sum.ok,
            expected: sum.expected.clone(),
        };
        self.sums.extend(sums.iter().map(shown));
        let found = figures::stated(&said.said);
        let state = |(figure, marked): (&Figure, Option<Kind>)| {
            let is_result = sums.iter().any(|sum| sum.results.contains(&figure.span));
            let is_operand = !is_result && sums.iter().any(|sum| sum.operands.contains(&figure.span));
            let lent = setting
                .kinds
                .iter()
                .find(|(span, _, firm)| span.contains(&figure.span.start) && (*firm || !is_cited));
            let lent =
                lent.filter(|(_, kind, _)| *kind != Kind::Score || kinds::can_be_a_score(figure, is_cited));
            let lent = lent
                .map(|(_, kind, _)| *kind)
                .filter(|kind| *kind == Kind::Derived || is_operand || !figure.is_date());
            let kind = is_result.then_some(Kind::Derived).or(lent).or(marked).unwrap_or(Kind::Sourced);
            let is_ignored =
                kind == Kind::Sourced && kinds::is_incidental(&said.said, figure, is_cited, is_operand);
            (!is_ignored).then(|| Stated {
                figure: figure.clone(),
                text: run.text[figure.span.clone()].to_owned(),
                kind,
                is_operand,
                scaled: setting
                    .heads
                    .iter()
                    .filter(|(span, _)| span.contains(&figure.span.start))
                    .find_map(|(_, head)| tables::scaled(figure, head)),
                beside: [
                    figures::before(&run.said, figure.span.start, BESIDE),
                    figures::after(&run.said, figure.span.end, BESIDE),
                ]
                .join(" "),
                counts: passages::counted(&run.said, figure.span.end),
            })
        };
        let figures: Vec<Stated> =
            found.iter().zip(kinds::marked(&said, is_cited, &found)).filter_map(state).collect();
        if is_cited || !figures.is_empty() {
            let is_bare = figures.is_empty() && text::words(&said.said).count() < 3;
            self.claims.push(Claim {
                line: run.line(0),
                text: text::one_line(&run.text),
                about: text::one_line(&format!("{} {}", run.said, setting.about)),
                is_bare,
                is_entry: is_bare && quoted.is_empty(),
                nearby: setting.nearby.iter().filter(|source| !seen.contains(source)).cloned().collect(),
                quotes: quoted.into_iter().map(|span| run.text[span].to_owned()).collect(),

                sources,
                figures,
            });
        }
    }
}

/// What a paragraph lends to the list, table or working below it. One that ends in a colon speaks for them.
fn leading(last: &Run, paragraph: &Run, section: &Setting) -> Setting {
    let mut lead = Setting { nearby: paragraph.targets(), ..section.clone() };
    if last.text.trim_end().ends_with(':') {
        lead.sources = last.targets();
        lead.kinds.extend(kinds::under(&last.said).map(|kind| (ALL, kind, false)));
    }
    lead
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each claim as `line: sources: figures`, a figure with the first letter of its kind unless it is sourced.
    fn read(document: &str) -> Vec<String> {
        let figure = |stated: &Stated| match stated.kind {
            Kind::Sourced => stated.text.clone(),
            kind => format!("{}/{:.1}", stated.text, format!("{kind:?}")),
        };
        let claim = |claim: &Claim| {
            format!(
                "{}: {}: {}",
                claim.line,
                claim.sources.join(" "),
                claim.figures.iter().map(figure).collect::<Vec<_>>().join(" ")
            )
        };
        Claims::read(document).claims.iter().map(claim).collect()
    }

    #[test]
    fn every_way_of_citing_reaches_its_own_sentence() {
        let document = "It is 11% [a](http://a). Dr. No says 12%. [b][r] It\nis 13%.[^n] [The bank](x.md) says 14% [1, 2].\n\
            Also 15% (doi:10.1000/x1), 16% http://e/17.\n\n[r]: http://b\n[^n]: See http://c, 2019.\n\n## Sources\n\n1. <http://d>\n2. A book\n3. http://f";
        let expected = [
            "1: http://a: 11%",
            "1: http://b: 12%",
            "1: http://c: 13%",
            "2: x.md http://d unlinked:A book: 14%",
            "3: https://doi.org/10.1000/x1 http://e/17: 15% 16%",
            "12: http://f: ",
        ];
        assert_eq!(read(document), expected);
    }

    #[test]
    fn rarer_styles_of_citation_and_quotation_are_read_too() {
        let document = "It is 11% (Smith et al., 2021). It is 12% [S2]. It is 13%<sup>2</sup>. It is 14%.² It has <a href=\"u\">9,999 staff</a>.\n\n\
            - It is 15%.\n\nSource: http://c\n\n## References\n\n1. Smith, J. (2021). http://a\n2. http://b";
        let expected = [
            "1: http://a: 11%",
            "1: http://b: 12%",
            "1: http://b: 13%",
            "1: http://b: 14%",
            "1: u: 9,999",
            "3: http://c: 15%",
            "5: http://c: ",
        ];
        assert_eq!(read(document), expected);
        for quoted in [
            "> It is closing soon. ([s](u))",
            "> It is closing soon.\n> — Ann Other, [s](u)",
            "He said ‘It is closing soon.’ [s](u)",
        ] {
            assert_eq!(Claims::read(quoted).claims[0].quotes, ["It is closing soon."], "{quoted}");
        }
        assert_eq!(Claims::read("So 12*5*2 + 10 = 130.").sums[0].ok, Some(true));
    }

    #[test]
    fn names_pointers_and_titles_hold_no_figures() {
        let document = "COVID-19 and PM2.5 in Table 12 and section 3.1 hit 40% ([Report 2019, no. 4471](http://a/77), accessed 2 March 2026).";
        assert_eq!(read(document), ["1: http://a/77: 40%"]);
        assert_eq!(read("By 2030 we want 3 pilots on Windows 11.\n\n```python\nx = 40 * 2\n```"), [""; 0]);
        assert_eq!(read("It is [27%](http://a)."), ["1: http://a: 27%"]);
    }

    #[test]
    fn a_link_reported_as_broken_is_no_citation_but_a_broken_pipe_is() {
        assert_eq!(
            read("The old page (http://a returns 404) and [this](http://b) (dead link) are gone."),
            [""; 0]
        );
        assert_eq!(read("In [the audit](http://a) broken pipes lose 30%."), ["1: http://a: 30%"]);
    }

    #[test]
    fn one_sentence_may_mix_the_kinds() {
        let cases = [
            (
                "Of 7,600 homes [s](u), we assume 60% join, so 7,600 × 60% = 4,560; we rate it 4/5.",
                "1: u: 7,600 60%/E 7,600 60% 4,560/D 4/S 5/S",
            ),
            ("An estimated 4,800 died [s](u).", "1: u: 4,800"),
            ("The study assumes a rate of 9% [s](u).", "1: u: 9%"),
            ("| A | Test score |\n|-|-|\n| [s](u) | 92.4% |", "3: u: 92.4%"),
            ("It has 9,999 staff, assuming the report is right [s](u).", "1: u: 9,999"),
            ("An estimated 4,800 died.", "1: : 4,800/E"),
            ("Assuming 20–30% of the 9,999 homes [s](u).", "1: u: 20/E 30%/E 9,999"),
            ("It has 500 staff and 40% leave (assumed) [s](u).", "1: u: 500 40%/E"),
            ("It costs $40 and may reach $90 [speculative].", "1: : $40/E $90/E"),
            ("It scored 4.5 in the survey [s](u).", "1: u: 4.5"),
        ];
        for (document, expected) in cases {
            assert_eq!(read(document), [expected]);
        }
    }

    #[test]
    fn a_table_names_its_source_and_formula_once() {
        let table = "| # | Homes | Price | Cost (homes × price) | Score |\n|-|-|-|-|-|\n| 1 | 20 | $15 | $300 | 4 |\n| 2 | 30 | $15 | $460 | 3 |\n\
            | | Total | | $760 | |\n\nSource: [s](u)";
        assert_eq!(read(table)[..3], ["3: u: 20 $15 $300/D 4/S", "4: u: 30 $15 $460/D 3/S", "5: u: $760/D"]);
        let sums: Vec<_> = Claims::read(table).sums.into_iter().map(|sum| (sum.text, sum.ok)).collect();
        assert_eq!(
            sums,
            [("20 × $15 = $300", true), ("30 × $15 = $460", false), ("$300 + $460 = $760", true)]
                .map(|(text, ok)| (text.to_owned(), Some(ok)))
        );
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 600, ..crate::seeded() })]

        #[test]
        fn any_markdown_gives_claims_on_its_own_lines(
            document in r#"(\n|\n\n|- |# |\| |\n\|-\|-\|\n|```|\[1\]|\[\^é\]|\[é 5\]\(u\)|http://é|[0-9]{1,4}|\. |É|[“”"()=×%+]|Total| assume |Table ){0,30}"#
        ) {
            prop_assert!(Claims::read(&document).claims.iter().all(|claim| (1..=document.lines().count() + 1).contains(&claim.line)));
        }
    }
}
