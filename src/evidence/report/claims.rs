//! Walking through a report's blocks, and giving each statement what its surroundings say about it.

use std::collections::HashSet;
use std::ops::Range;

use super::blocks::{self, Block, TextSpan};
use super::sentences::sentences;
use super::statement::{self, Claim, SOURCE_NOTE, Surroundings};
use super::{citations, kinds, tables};
use crate::evidence::figure::UnitNote;
use crate::evidence::receipt::{StatementKind, SumCheck};
use crate::evidence::sums;
use crate::text::{self, re};

#[derive(Debug, Default)]
pub struct Claims {
    pub claims: Vec<Claim>,
    pub sums: Vec<SumCheck>,
    budget: citations::CitationBudget,
}

const LONGEST_CLAIM: usize = 3_000;
const MAX_NEARBY: usize = 12;
const ALL: Range<usize> = 0..usize::MAX;

impl Claims {
    pub fn read(document: &str) -> Self {
        let mut blocks = blocks::read(document);
        let mut report = Self::default();
        let entries = citations::resolve(&mut blocks, &mut report.budget);
        for text_span in blocks.iter_mut().flat_map(Block::text_spans_mut) {
            citations::drop_broken(text_span);
            citations::hide_labels(text_span);
            if text_span.citations.is_empty() && citations::is_section_title(text_span) {
                citations::hide_section_number(text_span);
            }
        }
        // What the last heading says of the statements below it, and what the last paragraph adds for a list or a table.
        let mut section = Surroundings::default();
        let mut lead_in = Surroundings::default();
        let mut heading_note = UnitNote::default();
        for (at, block) in blocks.iter().enumerate() {
            match block {
                _ if report.is_excessive() => return report,
                Block::Heading(text_span) => {
                    section.kinds =
                        Vec::from_iter(kinds::named_by_label(&text_span.text).map(|kind| (ALL, kind, false)));
                    lead_in = section.clone();
                    // A heading is too far from a table to give it a scale or a currency.
                    heading_note.is_percent = UnitNote::read(&text_span.text, text_span.style).is_percent;
                    let mut title = text_span.clone();
                    citations::hide_section_number(&mut title);
                    report.add(&title, &Surroundings { is_heading: true, ..Surroundings::default() });
                }
                Block::Paragraph(text_span) => {
                    let sentences = sentences(text_span);
                    let nearby = text_span.targets().into_iter().take(MAX_NEARBY).collect();
                    let surroundings = Surroundings { nearby, ..section.clone() };
                    for sentence in &sentences {
                        report.add(sentence, &surroundings);
                    }
                    lead_in = sentences
                        .last()
                        .map_or(section.clone(), |last| lead_in_of(last, text_span, &section));
                }
                Block::Quote(text_span) => report.add(
                    text_span,
                    &Surroundings {
                        is_block_quote: true,
                        ..if text_span.citations.is_empty() { lead_in.clone() } else { section.clone() }
                    },
                ),
                Block::Item(_, text_span) | Block::Footnote(_, text_span)
                    if !text_span.citations.is_empty() =>
                {
                    report.add(text_span, &section)
                }
                Block::Item(_, text_span) | Block::Footnote(_, text_span) => {
                    let below = blocks[at..].iter().take(40).find(|block| !matches!(block, Block::Item(..)));
                    let note = below
                        .and_then(|block| if let Block::Paragraph(note) = block { Some(note) } else { None });
                    let named =
                        note.filter(|note| re!(SOURCE_NOTE).is_match(&note.text)).map(TextSpan::targets);
                    report.add(
                        text_span,
                        &Surroundings {
                            sources: named.unwrap_or(lead_in.sources.clone()),
                            ..lead_in.clone()
                        },
                    );
                }
                Block::Working(text_span)
                    if !sums::find(&text_span.masked_text, text_span.style).is_empty() =>
                {
                    report.add(text_span, &Surroundings { sources: Vec::new(), ..lead_in.clone() })
                }
                Block::Working(_) => {}
                Block::Table(rows) => {
                    let beside = |at: usize| {
                        if let Some(Block::Paragraph(text_span)) = blocks.get(at) {
                            Some(text_span)
                        } else {
                            None
                        }
                    };
                    report.add_table(
                        rows,
                        &lead_in,
                        heading_note,
                        beside(at.wrapping_sub(1)),
                        beside(at + 1),
                    );
                }
            }
        }
        let mut cited: HashSet<String> = report.sources().into_iter().collect();
        for mut entry in entries {
            citations::drop_broken(&mut entry);
            let mut sources = entry.targets();
            sources.retain(|source| cited.insert(source.clone()));
            if !sources.is_empty() {
                let text = text::one_line(&entry.text);
                report.claims.push(Claim {
                    line: entry.line(0),
                    text,
                    sources,
                    is_bare: true,
                    is_entry: true,
                    ..Claim::default()
                });
            }
        }
        report
    }

    /// Whether the document makes more than [`citations::MAX_CITATIONS`], and so was not read to its end.
    pub fn is_excessive(&self) -> bool {
        self.budget.is_excessive()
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

    /// Adds a claim for each row. `above` and `below` are the paragraphs that touch the table.
    fn add_table(
        &mut self,
        rows: &[Vec<TextSpan>],
        lead_in: &Surroundings,
        heading_note: UnitNote,
        above: Option<&TextSpan>,
        below: Option<&TextSpan>,
    ) {
        let Some(head) = rows.first() else { return };
        let names_source = |note: &&TextSpan| {
            re!(r"(?i)^\W*(?:sources?|data|notes?|table|from|all (?:figures|data|values))\b")
                .is_match(&note.text)
                || re!(SOURCE_NOTE).is_match(&note.text)
        };
        let notes = || [above, below].into_iter().flatten();
        let mut shared = lead_in.clone();
        shared.sources.extend(notes().filter(names_source).chain(head).flat_map(TextSpan::targets));
        shared.nearby.extend(notes().flat_map(TextSpan::targets));
        let is_scored =
            above.is_some_and(|note| re!(r"(?i)\b(?:scor|rank|rat(?:ed|ing))").is_match(&note.text));
        // The last sentence above is the caption. Earlier ones may have units of their own.
        let captions = above
            .and_then(|above| sentences(above).pop())
            .into_iter()
            .chain(below.filter(names_source).cloned());
        let caption = captions.fold(heading_note, |note, text_span| {
            note.or(UnitNote::read(&text_span.masked_text, text_span.style))
        });
        let implied =
            tables::implied(rows, &notes().map(|note| note.text.as_str()).collect::<Vec<_>>().join(". "));

        for (at, row) in rows.iter().enumerate().skip(1) {
            if self.is_excessive() {
                return;
            }
            let (mut text_span, cells) = tables::join(row);
            let mut surroundings =
                Surroundings { cells: tables::cells(head, row, &cells, caption), ..shared.clone() };
            // A row that calls itself an assumption in a cell of its own is one, whatever the table cites.
            let own = row
                .iter()
                .filter(|cell| cell.citations.is_empty() && cell.figures().is_empty())
                .find_map(|cell| kinds::named_by_label(&cell.text));
            if own == Some(StatementKind::Estimate) && text_span.citations.is_empty() {
                surroundings.kinds.push((ALL, StatementKind::Estimate, true));
            }
            for ((cell, span), name) in row.iter().zip(&cells).zip(head) {
                let is_counter = re!(r"(?i)^(?:#|no\.?|n°|row|step|id|)$").is_match(name.text.trim())
                    && re!(r"^\s*\d{1,3}\.?\s*$").is_match(&cell.masked_text);
                if is_counter && span.start == 0 {
                    text_span.hide(span.clone());
                }
                // A source's own "estimated deaths" must be found in it.
                let is_own = re!(r"(?i)assum|specul|\b(?:our|my)\b|scor|rating|rank|priority")
                    .is_match(&name.text)
                    && cell.citations.is_empty()
                    && name.citations.is_empty();
                let kind = kinds::named_by_label(&name.text)
                    .or((is_scored && re!(r"^\s*\d\d?(?:\.\d)?\s*$").is_match(&cell.masked_text))
                        .then_some(StatementKind::Score));
                surroundings.kinds.extend(kind.map(|kind| (span.clone(), kind, is_own)));
            }
            for implied in implied.iter().filter(|implied| implied.row == at) {
                let sum = implied.sum.as_ref();
                let (ok, expected) = (sum.and_then(|sum| sum.ok), sum.and_then(|sum| sum.expected.clone()));
                // A source's total may cover rows that the table leaves out, so it is looked for there instead.
                if ok == Some(false)
                    && implied.text.contains(" + ")
                    && (!text_span.citations.is_empty()
                        || (!shared.sources.is_empty() && text::words(&row[0].text).count() > 1))
                {
                    continue;
                }
                if ok.is_some() {
                    surroundings
                        .kinds
                        .insert(0, (cells[implied.column].clone(), StatementKind::Derived, true));
                }
                self.sums.push(SumCheck {
                    line: text_span.line(0),
                    text: implied.text.clone(),
                    ok,
                    expected,
                });
            }
            self.add(&text_span, &surroundings);
        }
    }

    fn add(&mut self, text_span: &TextSpan, surroundings: &Surroundings) {
        if !self.budget.admits(surroundings.sources.iter().chain(&surroundings.nearby)) {
            return;
        }
        // No statement is this long, and the work on one grows faster than its length.
        if text_span.text.len() > LONGEST_CLAIM {
            let middle = text_span.text.floor_char_boundary(text_span.text.len() / 2);
            let cut =
                text_span.text[..middle].rfind(' ').filter(|space| *space > middle / 2).unwrap_or(middle);
            let whole = Surroundings {
                sources: [text_span.targets(), surroundings.sources.clone()].concat(),
                ..Surroundings::default()
            };
            self.add(&text_span.slice(0..cut), &whole);
            self.add(&text_span.slice(cut..text_span.text.len()), &whole);
            return;
        }
        let (sums, claim) = statement::read(text_span, surroundings);
        self.sums.extend(sums);
        self.claims.extend(claim);
    }
}

/// What a paragraph lends to the list, table or working below it. One that ends in a colon speaks for them.
fn lead_in_of(last: &TextSpan, paragraph: &TextSpan, section: &Surroundings) -> Surroundings {
    let mut lead_in = Surroundings { nearby: paragraph.targets(), ..section.clone() };
    if last.text.trim_end().ends_with([':', '：']) {
        lead_in.sources = last.targets();
        lead_in.kinds.extend(kinds::named_by_label(&last.masked_text).map(|kind| (ALL, kind, false)));
    }
    lead_in
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::ClaimFigure;
    use super::*;

    /// Each claim as `line: sources: figures`, a figure with the first letter of its kind unless it is sourced.
    fn read(document: &str) -> Vec<String> {
        let figure = |stated: &ClaimFigure| match stated.kind {
            StatementKind::Sourced => stated.text.clone(),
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
    fn a_list_of_sources_is_read_in_any_common_layout() {
        let documents = [
            "It is 11% [1].\n\nReferences\n[1] http://a - A title\n[2] http://b",
            "It is 11% [1].\nReferences:\n[1]: http://a\n[2]: http://b",
            "It is 11% when closed.1 So it goes.\n\n#### **Works cited**\n\n1. A, accessed 2 May 2025, http://a\n2. http://b",
            "[cite_start]It is 11%[cite: 1].\n\n**Sources**\n\n1\\. A http://a\n\n2\\. B http://b",
            "It is 11% (World Health Organization, 2021, p. 4).\n\n# References\n\nWorld Health Organization. (2021). *A*.\nhttp://a\n\nLee, K. (2020). B. http://b",
            "Es sind 11% [1].\n\n## Quellen\n\n1. http://a\n2. http://b",
            "占比为11%【1】。\n\n参考文献：\n【1】 http://a。\n【2】 http://b",
            "It is 11% [1].\n\n[3] [1] A title\n\nhttp://a\n\n[2] Another\n\nhttp://b",
            "It is 11% [1].\n\nSources: [1] http://a [2] http://b",
            "It is 11%.[[1]](#_ftn1)\n\n[[1]](#_ftnref1) http://a\n\n[[2]](#_ftnref2) http://b",
            "It is 11%^1^.\n\n## Referenzen\n\n1. A\n   - URL: http://a\n2. http://b",
            "It is 11% (WHO 2021, 46).\n\n# References\n\nWorld Health Organization. (2021). http://a\n\nvan Lee, K. (2020). 12(3). http://b",
            "It is 11% (1).\n\n---\n\n1. http://a\n2. http://b",
        ];
        for document in documents {
            let claims = read(document);
            assert!(
                claims.len() == 2 && claims[0] == "1: http://a: 11%" && claims[1].ends_with("http://b: "),
                "{claims:?}"
            );
        }
    }

    #[test]
    fn a_statement_in_or_after_a_list_of_sources_is_still_a_claim() {
        assert_eq!(read("## Data sources\n\n- It covers 77,777 deaths [b](b)."), ["3: b: 77,777"]);
        assert_eq!(
            read("**Sources**\n\n- http://a\n\nMore follows.\n\n- It has 450 staff [b](b).")[0],
            "7: b: 450"
        );
    }

    #[test]
    fn a_mark_without_an_entry_is_kept_and_an_interval_is_no_mark() {
        assert_eq!(read("It is 11% [2].[^x]\n\n[1] http://a")[0], "1: unlisted:[2] unlisted:[^x]: 11%");
        assert_eq!(read("It lies in the range [1, 5], as x[2] does."), [""; 0]);
    }

    #[test]
    fn labels_and_section_numbers_ask_for_no_source() {
        let document = "### 3.1 Method\n\n## 12 Deaths per 100,000, 2020-22\n\nRule 12 drops 53-week years in 2020-22 for those aged 65+.";
        assert_eq!(read(document), [""; 0]);
        assert_eq!(read("## Sales rose 40%"), ["1: : 40%"]);
    }

    #[test]
    fn each_cell_is_a_claim_about_its_row_and_its_column() {
        let claims =
            Claims::read("| Country | Unit | 2020 | 2021 |\n|-|-|-|-|\n| Sweden | % | 7.1 | -1.2 |").claims;
        let cells: Vec<_> = claims[0]
            .figures
            .iter()
            .map(|cell| (cell.text.as_str(), cell.heads.as_deref().unwrap()))
            .collect();
        assert_eq!(cells, [("7.1", "Sweden, % | 2020"), ("-1.2", "Sweden, % | 2021")]);
    }

    #[test]
    fn names_pointers_and_titles_hold_no_figures() {
        let document = "COVID-19 and PM2.5 in Table 12 and section 3.1 hit 40% ([Report 2019, no. 4471](http://a/77), accessed 2 March 2026).";
        assert_eq!(read(document), ["1: http://a/77: 40%"]);
        assert_eq!(read("By 2030 we want 3 pilots on Windows 11.\n\n```python\nx = 40 * 2\n```"), [""; 0]);
        assert_eq!(read("It is [27%](http://a)."), ["1: http://a: 27%"]);
        assert_eq!(
            read("It is [-101](u), [4.3](u) or [972](u#cell=3,2) [12](u)."),
            ["1: u u#cell=3,2: -101 4.3 972"]
        );
    }

    #[test]
    fn a_line_that_only_names_a_source_is_no_statement_to_rule_on() {
        let is_entry = |line: &str| Claims::read(line).claims[0].is_entry;
        assert!(is_entry("Source: [survey](u), as it was carried out in December 2021."));
        assert!(!is_entry("Source: [survey](u), which reached 4,812 homes."));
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
            ("My estimate is 4,800 [s](u).", "1: u: 4,800/E"),
            ("My estimate is 4,800 [s](a/sum.py#L3).", "1: a/sum.py#L3: 4,800"),
            ("We assume 60% join [s](a/sum.py).", "1: a/sum.py: 60%/E"),
            ("The study assumes a rate of 9% [s](u).", "1: u: 9%"),
            ("| A | Test score |\n|-|-|\n| [s](u) | 92.4% |", "3: u: 92.4%"),
            ("It has 9,999 staff, assuming the report is right [s](u).", "1: u: 9,999"),
            ("## Why published estimates differ\n\nIt is 4,800.", "3: : 4,800"),
            ("## Cost estimates\n\nIt is 4,800.", "3: : 4,800/E"),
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
