//! A source's text, indexed once, and where in it a claim's figures, quotations and subject are.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rust_decimal::Decimal;

use super::figures::{self, Figure, Unit};
use super::passages::{self, Index};
use super::quotes::Letters;
use crate::text::{self, markdown, re};

/// How far, in bytes, a figure may stand from the words that it is about.
const REACH: usize = 300;
/// The share of the best match anywhere that the words around a figure must reach.
const NEAR_ENOUGH: f64 = 0.35;
/// A page this short is about one thing.
const SHORT_PAGE: usize = 1_000;
/// The most places that are weighed for one figure.
const MAX_PLACES: usize = 500;

pub struct Text {
    text: String,
    /// Sentences, lines and rows.
    units: Vec<Range<usize>>,
    /// For each unit, the heading above it and the first row of its table.
    heads: Vec<[usize; 2]>,
    index: Index,
    /// By value.
    figures: Vec<Figure>,
    letters: OnceCell<Letters>,
}

/// A claim's subject as this source knows it: each term's rarity, and the units that hold it.
struct Subject<'t>(Vec<(f64, &'t [(usize, u32)])>);

impl Text {
    pub fn new(title: &str, body: &str) -> Self {
        let text = if title.is_empty() || body.contains(title) {
            body.to_owned()
        } else {
            format!("{title}\n\n{body}")
        };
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
        found.extend(implicit(&text, &found));
        found.sort_by_key(|figure| figure.value);
        Self { text, units, heads, index, figures: found, letters: OnceCell::new() }
    }

    /// Forgets every figure that also stands in `other`.
    pub fn without_figures_of(mut self, other: &str) -> Self {
        let given: BTreeSet<Decimal> = figures::scan(other).iter().map(|figure| figure.value).collect();
        self.figures.retain(|figure| !given.contains(&figure.value));
        self
    }

    fn unit_at(&self, at: usize) -> usize {
        self.units.partition_point(|unit| unit.start <= at).saturating_sub(1)
    }

    fn subject(&self, about: &str, except: &str) -> Subject<'_> {
        let own = passages::terms(except);
        let terms: BTreeSet<String> =
            passages::terms(about).into_iter().filter(|term| !own.contains(term)).collect();
        Subject(terms.iter().filter_map(|term| self.index.holders(term)).collect())
    }

    /// How much of the subject stands around a unit.
    fn closeness(&self, subject: &Subject, unit: usize) -> f64 {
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

    /// The unit where `figure` stands near what the claim is `about`.
    pub fn find_figure(&self, figure: &Figure, written: &str, about: &str) -> Option<usize> {
        let (low, high) = figure.bounds();
        let start = self.figures.partition_point(|found| found.value < low);
        let same = self.figures[start..].iter().take_while(|found| found.value <= high);
        let places: Vec<&Figure> = same
            .filter(|found| figure.restates(found) || self.is_bare_percent(figure, found))
            .take(MAX_PLACES)
            .collect();
        places.first()?;
        let subject = self.subject(about, written);
        let closeness = |place: &&Figure| self.closeness(&subject, self.unit_at(place.span.start));
        let nearest = places.iter().rev().max_by(|a, b| closeness(a).total_cmp(&closeness(b)))?;
        let best = self
            .index
            .rank(about)
            .into_iter()
            .take(5)
            .map(|(unit, _)| self.closeness(&subject, unit))
            .fold(0.0, f64::max);
        if closeness(nearest) >= best * NEAR_ENOUGH || self.text.len() < SHORT_PAGE {
            return Some(self.unit_at(nearest.span.start));
        }
        // A page's own date holds for all that it reports.
        places
            .iter()
            .map(|place| self.unit_at(place.span.start))
            .find(|unit| figure.is_date() && self.is_dateline(*unit))
    }

    fn is_dateline(&self, unit: usize) -> bool {
        let words = &self.text[self.units[unit].clone()];
        let is_dated = figures::scan(words).iter().any(|figure| matches!(figure.unit, Unit::Day(_)));
        unit < 3 || (is_dated && words.len() < 120 && self.units[unit].start < self.text.len() / 2)
    }

    /// In a table, the sign may stand once, in the head.
    fn is_bare_percent(&self, figure: &Figure, found: &Figure) -> bool {
        let unit = self.unit_at(found.span.start);
        let has_sign = |unit: usize| {
            re!(r"(?i)(?:^|[^\d\s])\s*%|per ?cent|pct|share|rate")
                .is_match(&self.text[self.units[unit].clone()])
        };
        let is_cell = re!(r#"[|:,]\s*"?$"#).is_match(figures::before(&self.text, found.span.start, 4));
        figure.unit == Unit::Percent
            && found.unit == Unit::Plain
            && is_cell
            && (has_sign(unit) || has_sign(self.heads[unit][1]))
    }

    pub fn find_quote(&self, quotation: &str) -> Option<Range<usize>> {
        let span = self.letters.get_or_init(|| Letters::of(&self.text)).find(&self.text, quotation)?;
        Some(self.unit_at(span.start)..self.unit_at(span.end - 1) + 1)
    }

    /// The passages that bear most on a claim, best first, within `limit` characters. The `anchors` are in them.
    pub fn passages(&self, about: &str, anchors: &[usize], limit: usize) -> Vec<String> {
        let subject = self.subject(about, "");
        let mut scores: BTreeMap<usize, f64> = BTreeMap::new();
        for (unit, score) in self.index.rank(about).into_iter().take(80) {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(page: &str, claim: &str) -> bool {
        let text = Text::new("", page);
        figures::stated(claim)
            .iter()
            .all(|figure| text.find_figure(figure, &claim[figure.span.clone()], claim).is_some())
    }

    #[test]
    fn the_same_digits_far_away_are_no_support() {
        let filler = "The committee met and the minutes were approved.\n\n".repeat(40);
        let page = format!(
            "Posted 3 May 2021\n\n{filler}Lead was found in 27% of paint samples.\n\n{filler}Canteen prices rose 19% in 2018."
        );
        assert!(finds(&page, "In 2021, 27% of paint samples held lead."));
        assert!(!finds(&page, "19% of paint samples held lead."));
        assert!(!finds(&page, "In 2018, paint samples held lead."));
    }

    #[test]
    fn a_tables_head_lends_its_unit_and_scale() {
        let page = "Ward | Share (%) | Cost, in thousands\nHarbour | 43.9 | 1,250";
        assert!(finds(page, "Harbour has 44% and costs $1.25 million."));
        assert!(!finds("Ward | Homes\nHarbour | 44", "Harbour has 44%."));
    }
}
