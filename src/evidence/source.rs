//! A source's text, indexed once, and where in it a claim's figures, quotations and subject are.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rust_decimal::Decimal;
use unicode_normalization::UnicodeNormalization;

use super::figures::{self, Figure, Unit};
use super::passages::{self, Index};
use super::quotes::Letters;
use crate::text::{self, markdown, re};

/// How far, in bytes, a figure may stand from the words that it is about.
const REACH: usize = 300;

pub struct Text {
    pub(super) text: String,
    /// Sentences, lines and rows.
    pub(super) units: Vec<Range<usize>>,
    /// For each unit, the heading above it and the first row of its table.
    pub(super) heads: Vec<[usize; 2]>,
    pub(super) index: Index,
    /// By value.
    pub(super) figures: Vec<Figure>,
    letters: OnceCell<Letters>,
    /// The first short line that holds a full date.
    pub(super) dateline: Option<usize>,
}

/// A claim's subject as this source knows it: each term's rarity, and the units that hold it.
pub(super) struct Subject<'t>(pub Vec<(f64, &'t [(usize, u32)])>);

impl Text {
    pub fn new(title: &str, body: &str) -> Self {
        let text = if title.is_empty() || body.contains(title) {
            body.to_owned()
        } else {
            format!("{title}\n\n{body}")
        };
        // Medical journals raise the decimal point, and East Asian pages widen the digits.
        let text = re!(r"[0-9]·[0-9]|[０-９％，．\u{a0}]")
            .replace_all(&text, |found: &regex::Captures| {
                found[0].replace('·', ".").nfkc().collect::<String>()
            })
            .into_owned();
        let units = passages::units(&text);
        let (mut index, mut heads, mut head, mut in_table) = (Index::default(), Vec::new(), [0, 0], false);
        for (at, unit) in units.iter().enumerate() {
            let words = &text[unit.clone()];
            let is_row = words.contains(" | ");
            head = [
                if markdown::heading(words).is_some() { at } else { head[0] },
                if is_row && in_table { head[1] } else { at },
            ];
            in_table = is_row;
            heads.push(head);
            index.add(words);
        }
        let mut found = figures::scan(&text);
        let addresses = markdown::url_spans(&text);
        let in_address = |at: usize| {
            addresses.get(addresses.partition_point(|url| url.end <= at)).is_some_and(|url| url.start <= at)
        };
        found.retain(|figure| !in_address(figure.span.start));
        let dated = found
            .iter()
            .filter(|figure| matches!(figure.unit, Unit::Day(_)))
            .map(|day| units.partition_point(|unit| unit.start <= day.span.start).saturating_sub(1));
        let dateline = dated.into_iter().find(|unit| units[*unit].len() < 120);
        found.extend(implicit(&text, &found));
        found.sort_by_key(|figure| figure.value);
        Self { text, units, heads, index, figures: found, letters: OnceCell::new(), dateline }
    }

    /// Forgets every figure that also stands in `other`.
    pub fn without_figures_of(mut self, other: &str) -> Self {
        let given: BTreeSet<Decimal> = figures::scan(other).iter().map(|figure| figure.value).collect();
        self.figures.retain(|figure| !given.contains(&figure.value));
        self
    }

    pub(super) fn unit_at(&self, at: usize) -> usize {
        self.units.partition_point(|unit| unit.start <= at).saturating_sub(1)
    }

    fn subject(&self, about: &str) -> Subject<'_> {
        Subject(
            passages::terms(about)
                .into_iter()
                .collect::<BTreeSet<_>>()
                .iter()
                .filter_map(|term| self.index.holders(term))
                .collect(),
        )
    }

    /// How much of the subject stands around a unit.
    pub(super) fn closeness(&self, subject: &Subject, unit: usize) -> f64 {
        let span = &self.units[unit];
        let (first, last) = (self.unit_at(span.start.saturating_sub(REACH)), self.unit_at(span.end + REACH));
        let holds = |holders: &[(usize, u32)], first: usize, last: usize| {
            holders
                .get(holders.partition_point(|(holder, _)| *holder < first))
                .is_some_and(|(holder, _)| *holder <= last)
        };
        let weight = |(rarity, holders): &(f64, &[(usize, u32)])| match () {
            () if holds(holders, unit, unit)
                || self.heads[unit].iter().any(|head| holds(holders, *head, *head) && *head > 0) =>
            {
                *rarity
            }
            () if holds(holders, first, last) => rarity * 0.6,
            () => 0.0,
        };
        subject.0.iter().map(weight).sum()
    }

    pub fn find_quote(&self, quotation: &str) -> Option<Range<usize>> {
        let span = self.letters.get_or_init(|| Letters::of(&self.text)).find(&self.text, quotation)?;
        Some(self.unit_at(span.start)..self.unit_at(span.end - 1) + 1)
    }

    /// The passages that bear most on a claim, best first, within `limit` characters. The `anchors` are in them.
    pub fn passages(&self, about: &str, anchors: &[usize], limit: usize) -> Vec<String> {
        let subject = self.subject(about);
        let mut scores: BTreeMap<usize, f64> = BTreeMap::new();
        for (unit, score) in self.index.rank(about, 80) {
            // The sentences beside a match often hold the rest of it.
            for (near, share) in [(unit, 1.0), (unit + 1, 0.25), (unit.wrapping_sub(1), 0.2)] {
                if near < self.units.len() {
                    *scores.entry(near).or_default() += score * share;
                }
            }
        }
        let length = |unit: usize| self.text[self.units[unit].clone()].chars().count() + 1;
        let holds = |holders: &[(usize, u32)], unit: usize| {
            holders.binary_search_by_key(&unit, |(holder, _)| *holder).is_ok()
        };
        let (mut chosen, mut left) = (Vec::<usize>::new(), limit);
        let mut wanted = anchors.iter().flat_map(|unit| [*unit, self.heads[*unit][1]]);
        loop {
            // A term that no chosen passage holds yet counts again, so that each part of the claim gets its say.
            let open: Vec<_> = subject
                .0
                .iter()
                .filter(|(_, holders)| !chosen.iter().any(|unit| holds(holders, *unit)))
                .collect();
            let worth = |(unit, score): (&usize, &f64)| {
                let news: f64 =
                    open.iter().filter(|(_, holders)| holds(holders, *unit)).map(|(rarity, _)| rarity).sum();
                (*unit, (score + news) / (length(*unit) as f64 + 100.0).sqrt())
            };
            let fits = |unit: &usize| length(*unit) <= left && !chosen.contains(unit);
            let best = || {
                scores
                    .iter()
                    .filter(|(unit, _)| fits(unit))
                    .map(worth)
                    .max_by(|a, b| a.1.total_cmp(&b.1))
                    .map(|(unit, _)| unit)
            };
            let Some(unit) = wanted.find(fits).or_else(best) else { break };
            left -= length(unit);
            chosen.push(unit);
        }
        self.join(&chosen)
    }

    /// Neighbouring units as one passage, in the order of their first mention.
    fn join(&self, chosen: &[usize]) -> Vec<String> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for &unit in chosen {
            if !runs.iter().any(|run| run.contains(&unit)) {
                let first = (0..unit).rev().take_while(|other| chosen.contains(other)).last().unwrap_or(unit);
                runs.push(first..(unit..).take_while(|other| chosen.contains(other)).count() + unit);
            }
        }
        runs.into_iter()
            .map(|run| text::one_line(&self.text[self.units[run.start].start..self.units[run.end - 1].end]))
            .collect()
    }
}

/// Figures that a source states without their digits: in a table "in millions", or as a fraction.
fn implicit(text: &str, found: &[Figure]) -> Vec<Figure> {
    let mut more = Vec::new();
    for (pattern, scale) in [
        (re!(r"(?i-u)(?:\bin |\(\$?)thousands\b|\('?000s?\)"), 1_000),
        (re!(r"(?i-u)(?:\bin |\(\$?|_)millions\b|\(\$m\)"), 1_000_000),
        (re!(r"(?i-u)(?:\bin |\(\$?|_)billions\b|\(\$bn\)"), 1_000_000_000),
    ] {
        if let Some(note) = pattern.find(text) {
            let below = found.iter().filter(|figure| {
                figure.span.start > note.start() && matches!(figure.unit, Unit::Plain | Unit::Money(_))
            });
            more.extend(below.map(|figure| figure.rescaled(scale.into())));
        }
    }
    for odds in re!(r"(?i-u)\b(\w+) (?:in|out of)(?: every)? (\w+)\b").captures_iter(text) {
        let at = |group| {
            odds.get(group).and_then(|part| {
                found
                    .get(found.partition_point(|figure| figure.span.start < part.start()))
                    .filter(|figure| figure.span == part.range())
            })
        };
        let share = at(1)
            .zip(at(2))
            .filter(|(part, whole)| part.value < whole.value && whole.value <= Decimal::ONE_HUNDRED);
        more.extend(share.and_then(|(part, whole)| {
            Some(Figure::percent(
                part.span.clone(),
                (part.value * Decimal::ONE_HUNDRED).checked_div(whole.value)?,
            ))
        }));
    }
    // Data files give a rate as a fraction of one.
    let is_rate = |figure: &&Figure| {
        figure.value < Decimal::ONE
            && re!(r"(?i)(?:rate|share|proportion|fraction)\w*: $").is_match(figures::before(
                text,
                figure.span.start,
                24,
            ))
    };
    more.extend(
        found
            .iter()
            .filter(is_rate)
            .map(|rate| Figure::percent(rate.span.clone(), rate.value * Decimal::ONE_HUNDRED)),
    );
    for fraction in re!(r"(?i-u)\b(?:half|(?:a|one)[ -](?:third|quarter|fifth|tenth)|two[ -]thirds|three[ -]quarters|decade|century)\b").find_iter(text) {
        let words = fraction.as_str().to_lowercase();
        let known = [("half", 500), ("thirds", 667), ("third", 333), ("quarters", 750), ("quarter", 250), ("fifth", 200), ("tenth", 100), ("decade", 100), ("century", 1000)];
        more.extend(known.iter().find(|(word, _)| words.ends_with(word)).map(|(word, tenths)| {
            let mut figure = Figure::exact(fraction.range(), Decimal::new(*tenths, 1));
            figure.unit = if matches!(*word, "decade" | "century") { Unit::Plain } else { Unit::Percent };
            figure
        }));
    }
    more
}
