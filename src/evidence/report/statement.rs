//! One sentence, list item or table row as a claim: its sources, its figures and its quotations.

use std::collections::HashSet;
use std::ops::Range;

use super::blocks::TextSpan;
use super::kinds;
use crate::evidence::clauses::{clause_of, counted};
use crate::evidence::figure::{Figure, UnitNote, after, before};
use crate::evidence::quotation;
use crate::evidence::receipt::{StatementKind, SumCheck};
use crate::evidence::sums::{self, Sum};
use crate::text::{self, re};

/// How far from a figure, in bytes, a word of its sentence still says what it is.
const WORDS_AROUND: usize = 400;
const LONGEST_HEAD: usize = 200;
/// The start of a line that names the source of a table or a list.
pub const SOURCE_NOTE: &str = r"(?i)^\W*(?:sources?|quellen?|fuentes?|font[ei]s?|bron|källa|источники?|(?:资料|数据)?来源|出典|출처)\s?[:：]";

#[derive(Debug, Clone)]
pub struct ClaimFigure {
    /// As it is printed.
    pub figure: Figure,
    /// With the scale and the unit that its table gives it. The last is without the scale.
    pub readings: Vec<Figure>,
    pub text: String,
    pub kind: StatementKind,
    /// In a table, its row head and its column head.
    pub heads: Option<String>,
    /// Its own part of the claim's `words`.
    pub clause: Range<usize>,
    /// The stem of the word that it counts.
    pub counts: Option<String>,
    /// The links that stand in its own cell, which it is held to in place of those of the whole row.
    pub own_sources: Vec<String>,
    pub is_operand: bool,
    /// Which of the claim's sums it is part of.
    pub sum: Option<usize>,
    /// Whether it names something and measures nothing, as in "Rule 12" or "per 100,000".
    pub is_label: bool,
    /// Whether it is what another figure is compared with, as in "up from 5".
    pub is_comparison: bool,
    pub is_in_brackets: bool,
    pub has_letter_for_scale: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Claim {
    pub line: usize,
    pub text: String,
    /// The writer's own words, which the spans of the figures point into.
    pub words: String,
    /// For a table's row, the heads of the columns.
    pub column_heads: String,
    pub sources: Vec<String>,
    /// What the text around it cites. Finding a figure there counts; not finding it does not.
    pub nearby: Vec<String>,
    pub figures: Vec<ClaimFigure>,
    pub quotes: Vec<String>,
    /// Whether it says nothing beyond a quotation or a title, so that there is nothing for a model to rule on.
    pub is_bare: bool,
    /// Whether it is only a link, as an entry in a list of sources is.
    pub is_entry: bool,
}

/// A cell of the row that a claim is made of.
#[derive(Clone)]
pub struct RowCell {
    pub span: Range<usize>,
    pub row_head: String,
    pub column_head: String,
    pub note: UnitNote,
    /// Whether it names the row.
    pub is_head: bool,
}

/// What the surroundings give to a claim.
#[derive(Default, Clone)]
pub struct Surroundings {
    pub sources: Vec<String>,
    pub nearby: Vec<String>,
    /// Kinds for the figures in a span, and whether they hold beside a citation too.
    pub kinds: Vec<(Range<usize>, StatementKind, bool)>,
    pub cells: Vec<RowCell>,
    pub is_block_quote: bool,
    pub is_heading: bool,
}

impl Claim {
    /// The words to look for in a source.
    pub fn about(&self) -> String {
        text::one_line(&format!("{} {}", self.words, self.column_heads))
    }

    /// The words that say what one figure is.
    pub fn about_figure(&self, stated: &ClaimFigure) -> String {
        let span = &stated.figure.span;
        match &stated.heads {
            Some(heads) => format!(
                "{heads} | {} {}",
                &self.words[stated.clause.start..span.start],
                &self.words[span.end..stated.clause.end]
            ),
            None => format!(
                "{} | {}",
                before(&self.words, span.start, WORDS_AROUND),
                after(&self.words, span.end, WORDS_AROUND)
            ),
        }
    }
}

/// The sums of a statement, and its claim if it has a citation or a figure.
pub fn read(text_span: &TextSpan, around: &Surroundings) -> (Vec<SumCheck>, Option<Claim>) {
    let mut sources = text_span.targets();
    let mut seen: HashSet<&String> = text_span.citations.iter().map(|(_, target)| target).collect();
    sources.extend(around.sources.iter().filter(|source| seen.insert(source)).cloned());
    let is_cited = !sources.is_empty();
    let quoted = if is_cited { quotations(text_span, around.is_block_quote) } else { Vec::new() };
    let mut own = text_span.clone();
    for span in &quoted {
        own.hide(span.clone());
    }

    let sums = sums::find(&own.masked_text, text_span.style);
    let mut figures = figures_of(&own, around, &sums, is_cited);
    // The dates in such a line describe the source, which need not print them.
    let only_names_a_source = around.cells.is_empty()
        && re!(SOURCE_NOTE).is_match(&text_span.text)
        && figures.iter().all(|stated| stated.figure.is_date());
    if only_names_a_source {
        figures.clear();
    }
    let checks = sums.into_iter().map(|sum| SumCheck {
        line: text_span.line(sum.span.start),
        text: text::one_line(&text_span.text[sum.span]),
        ok: sum.ok,
        expected: sum.expected,
    });
    if !is_cited && figures.is_empty() {
        return (checks.collect(), None);
    }
    let is_bare = only_names_a_source || (figures.is_empty() && !quotation::is_quotable(&own.masked_text));
    let claim = Claim {
        line: text_span.line(0),
        text: text::one_line(&text_span.text),
        words: text_span.words(),
        column_heads: around
            .cells
            .iter()
            .map(|cell| cell.column_head.as_str())
            .collect::<Vec<_>>()
            .join(" | "),
        is_bare,
        is_entry: is_bare && quoted.is_empty(),
        nearby: around.nearby.iter().filter(|source| !seen.contains(source)).cloned().collect(),
        quotes: quoted.into_iter().map(|span| text_span.text[span].to_owned()).collect(),
        sources,
        figures,
    };
    (checks.collect(), Some(claim))
}

fn quotations(text_span: &TextSpan, is_block_quote: bool) -> Vec<Range<usize>> {
    let mut quoted = quotation::spans(&text_span.masked_text);
    if is_block_quote && quoted.is_empty() {
        let end = text_span.citations.first().map_or(text_span.masked_text.len(), |(cite, _)| cite.start);
        // Without the name of whoever said it.
        let words = re!(r"^(.*?)(?:\s[—–]\s?\p{Lu}[^.]*|[\s(—–-]*)$").captures(&text_span.masked_text[..end]);
        let words =
            words.and_then(|found| found.get(1)).filter(|words| quotation::is_quotable(words.as_str()));
        // The spaces that hide a piece of code may end inside one of its letters.
        quoted.extend(words.map(|words| 0..text_span.text.ceil_char_boundary(words.end())));
    }
    quoted
}

fn figures_of(text_span: &TextSpan, around: &Surroundings, sums: &[Sum], is_cited: bool) -> Vec<ClaimFigure> {
    let (masked_text, mut found) = (&text_span.masked_text, text_span.figures());
    // A sum knows better whether the dash of `680-774` joins a range.
    for sum in sums {
        for read in sum.operands.iter().chain(&sum.results) {
            found
                .iter_mut()
                .filter(|figure| figure.span == read.span)
                .for_each(|figure| *figure = read.clone());
        }
    }
    let mut figures = Vec::new();
    for (figure, marked_by_words) in found.iter().zip(kinds::marked_by_words(text_span, is_cited, &found)) {
        let span = figure.span.clone();
        let is_among = |figures: &[Figure]| figures.iter().any(|other| other.span == span);
        let is_result = sums.iter().any(|sum| is_among(&sum.results));
        let is_operand = !is_result && sums.iter().any(|sum| is_among(&sum.operands));
        let given = kind_from_surroundings(figure, around, is_cited, is_operand);
        let kind = if is_result {
            StatementKind::Derived
        } else {
            given.or(marked_by_words).unwrap_or(StatementKind::Sourced)
        };
        let cell = around.cells.iter().find(|cell| cell.span.contains(&span.start));
        let is_in_a_title = (around.is_heading && !is_cited) || cell.is_some_and(|cell| cell.is_head);
        let is_label = !is_result && !is_operand && kinds::is_label(masked_text, figure, is_in_a_title);
        if (is_label && (!is_cited || kind != StatementKind::Sourced))
            || (kind == StatementKind::Sourced
                && kinds::is_incidental(masked_text, figure, is_cited, is_operand))
        {
            continue;
        }
        let cell = cell.filter(|cell| !cell.is_head);
        let mut clause = clause_of(masked_text, &found, figure);
        if let Some(cell) = cell {
            clause = clause.start.max(cell.span.start)..clause.end.min(cell.span.end).max(span.end);
        }
        let in_cell =
            |(cite, _): &&(Range<usize>, String)| cell.is_some_and(|cell| cell.span.contains(&cite.start));
        let (head, tail) = (before(masked_text, span.start, 40), after(masked_text, span.end, 2));
        figures.push(ClaimFigure {
            readings: cell.map_or(UnitNote::default(), |cell| cell.note).readings(figure),
            text: format!("{}{}", kinds::sign_of(masked_text, figure), &text_span.text[span.clone()]),
            kind,
            heads: cell.map(|cell| {
                [&cell.row_head, &cell.column_head].map(|head| text::clip(head, LONGEST_HEAD)).join(" | ")
            }),
            clause,
            counts: counted(masked_text, span.end),
            own_sources: text_span
                .citations
                .iter()
                .filter(in_cell)
                .map(|(_, target)| target.clone())
                .collect(),
            is_operand,
            sum: sums.iter().position(|sum| sum.span.contains(&span.start)),
            is_label,
            is_comparison: kinds::is_comparison(masked_text, figure),
            is_in_brackets: head.ends_with('(') && tail.contains(')') && cell.is_some(),
            has_letter_for_scale: figure.has_letter_for_scale(masked_text),
            figure: figure.clone(),
        });
    }
    figures
}

fn kind_from_surroundings(
    figure: &Figure,
    around: &Surroundings,
    is_cited: bool,
    is_operand: bool,
) -> Option<StatementKind> {
    let applies = |(span, _, holds_beside_a_citation): &&(Range<usize>, StatementKind, bool)| {
        span.contains(&figure.span.start) && (*holds_beside_a_citation || !is_cited)
    };
    let (_, kind, _) = around.kinds.iter().find(applies)?;
    let fits = match kind {
        StatementKind::Derived => true,
        StatementKind::Score if !kinds::can_be_a_score(figure, is_cited) => false,
        StatementKind::Score | StatementKind::Estimate | StatementKind::Sourced => {
            is_operand || !figure.is_date()
        }
    };
    fits.then_some(*kind)
}
