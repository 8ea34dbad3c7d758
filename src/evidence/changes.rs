//! What a checked document says that its sources no longer do.
//!
//! Only a figure or a quotation that was found when the document was checked, in a source that has since changed, can
//! be out of date. So neither a new page design nor a stricter checker raises an alarm.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::claim_result::{Cited, CitedByLink, ClaimResult, FigureResult};
use super::receipt::{Access, ClaimCheck, Excerpt, FigureCheck, Receipt, StatementKind, Status};
use super::report::{Claim, ClaimFigure, Claims};
use super::source::DoubtReason;
use super::source::{FigureMatch, QuoteMatch, Source};
use crate::document::address;
use crate::text;
use crate::text::re;

/// One figure or quotation that no longer holds.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Change {
    /// The document's path in its problem's folder, and the claim's line and words there.
    pub document: String,
    pub line: usize,
    pub claim: String,
    /// As the claim states it, with its heads if it stands in a table. It is empty if the whole source is gone.
    pub figure: String,
    pub heads: Option<String>,
    /// For a figure in a sentence, which may have several like it: the heads of its cell in the source.
    pub cell: Option<String>,
    /// What the source had, and what it has in that place now.
    pub old: String,
    pub new: Option<String>,
    pub at: Option<String>,
    /// Empty for the result of a sum whose operands have changed.
    pub source: String,
    /// For a script, the data that it reads and that has changed.
    pub data: Vec<String>,
    /// Why the source is gone, if it is.
    pub gone: Option<String>,
}

impl Change {
    /// Whether the two are about the same figure, whatever the source has for it now.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.document, &self.claim, &self.figure, &self.heads)
            == (&other.document, &other.claim, &other.figure, &other.heads)
    }

    /// What has changed, as a sentence that names neither the claim nor the source.
    pub fn describe(&self) -> String {
        let heads = self.heads.as_ref().map(|heads| format!(" ({})", heads.replace(" | ", "; ")));
        let figure = format!("{}{}", self.figure, heads.unwrap_or_default());
        let cell = self.cell.as_ref().map(|cell| format!(" ({cell})")).unwrap_or_default();
        match (&self.gone, &self.new) {
            (Some(why), _) => format!("The source is gone: {}.", why.trim_end_matches('.')),
            (None, Some(new)) if *new == self.old => {
                format!("{figure} is still in the source, but with another unit, scale, sign or subject.")
            }
            (None, Some(new)) if self.old == self.figure => format!("{figure} is now {new}{cell}."),
            (None, Some(new)) => format!("{figure} was {} in the source, and is now {new}{cell}.", self.old),
            (None, None) if self.source.is_empty() => {
                format!("{figure} was worked out from a figure that has changed.")
            }
            (None, None) => format!("{figure} is no longer in the source."),
        }
    }
}

/// `cited` has each link of the document and of its receipt as it is now. `so_far` are the changes of the work that
/// the document builds on.
pub fn changes(
    name: &str,
    document: &Claims,
    earlier: &Receipt,
    cited: &[Cited],
    so_far: &[Change],
) -> Vec<Change> {
    let now: CitedByLink = cited.iter().map(|cited| (cited.check.url.as_str(), cited)).collect();
    let by_address = cited.iter().map(|cited| (address(&cited.check.url), cited)).collect();
    let comparison = Comparison { earlier, now: &now, by_address };
    let mut found = Vec::new();
    // A claim that a person has since reworded is theirs, and its old check says nothing of it.
    for claim in document.claims.iter().filter(|claim| !claim.is_entry) {
        let is_same =
            |old: &&ClaimCheck| old.text == claim.text && old.is_checked() && old.status != Status::Accepted;
        let same = earlier.claims.iter().filter(is_same);
        let Some(old) = same.min_by_key(|old| old.line.abs_diff(claim.line)) else { continue };
        let place = |change| Change {
            document: name.to_owned(),
            line: claim.line,
            claim: claim.text.clone(),
            ..change
        };
        found.extend(comparison.of_claim(claim, old).into_iter().map(place));
    }
    let claims = earlier.claims.iter().map(|claim| (claim.line, &claim.text, &claim.figures));
    for (line, claim, figures) in
        claims.chain(earlier.reasoned.iter().map(|own| (own.line, &own.text, &own.figures)))
    {
        if !document.claims.iter().any(|now| now.text == *claim) {
            continue;
        }
        for figure in figures {
            let Some(change) = passed_on(figure, so_far.iter().chain(&found)) else { continue };
            let change = Change { document: name.to_owned(), line, claim: claim.clone(), ..change };
            if !found.iter().any(|known| known.is_like(&change)) {
                found.push(change);
            }
        }
    }
    found.sort_by_key(|change| change.line);
    found
}

/// The change of a figure that repeats one which is out of date, or that cites an archived copy of its source.
fn passed_on<'c>(figure: &FigureCheck, mut known: impl Iterator<Item = &'c Change>) -> Option<Change> {
    let is_repeated = |change: &Change| {
        figure.repeats.as_ref().is_some_and(|it| change.claim.starts_with(it.statement.trim_end_matches('…')))
    };
    if figure.kind == StatementKind::Derived {
        return known.any(is_repeated).then(|| of_figure(figure));
    }
    let Excerpt { link, figure: old, .. } = figure.excerpt.as_ref()?;
    let is_copy_of =
        |source: &str| text::is_web_link(source) && address(link).ends_with(&format!("/{source}"));
    let change = known.find(|it| it.old == *old && (is_repeated(it) || is_copy_of(&it.source)))?;
    let Change { figure, heads, .. } = of_figure(figure);
    Some(Change { figure, heads, ..change.clone() })
}

fn of_figure(figure: &FigureCheck) -> Change {
    let old = figure.printed.clone().unwrap_or(figure.text.clone());
    let cell =
        figure.excerpt.as_ref().filter(|it| figure.heads.is_none() && (1..it.row.len()).contains(&it.column));
    let cell = cell.map(|it| format!("{}; {}", it.row[0][1], it.row[it.column][0]));
    Change { figure: figure.text.clone(), heads: figure.heads.clone(), cell, old, ..Change::default() }
}

struct Comparison<'a> {
    earlier: &'a Receipt,
    now: &'a CitedByLink<'a>,
    by_address: HashMap<&'a str, &'a Cited>,
}

impl Comparison<'_> {
    /// The source behind a link, unless it is known to be as it was, or could not be read then or now.
    fn changed(&self, link: &str) -> Option<&Cited> {
        let now = *self.by_address.get(address(link))?;
        let mut then = self.earlier.sources.iter().filter(|old| address(&old.url) == address(link));
        // A repeated figure may rest on a source that only the earlier work lists.
        let differs = then.next().is_none_or(|old| old.text_sha256.is_some() && now.check.differs_from(old));
        (differs && now.check.status != Access::Unreadable).then_some(now)
    }

    fn of_claim(&self, claim: &Claim, old: &ClaimCheck) -> Vec<Change> {
        let behind = old.figures.iter().filter_map(|figure| Some(&figure.excerpt.as_ref()?.link));
        let changed: Vec<&Cited> =
            old.sources.iter().chain(behind).filter_map(|link| self.changed(link)).collect();
        if let Some(gone) = changed.iter().find(|cited| cited.check.status == Access::Dead) {
            let why = gone.check.why.clone().unwrap_or_default();
            return vec![self.in_source(&gone.check.url, Change { gone: Some(why), ..Change::default() })];
        }
        let Some(first) = changed.first() else { return Vec::new() };
        let (result, mut changes) = (ClaimResult::new(claim, self.now), Vec::new());
        // In order, since a sentence may state one number twice.
        let mut pairs =
            result.pairs().filter(|(stated, _)| stated.kind == StatementKind::Sourced).collect::<Vec<_>>();
        for figure in old.figures.iter().filter(|figure| figure.kind == StatementKind::Sourced) {
            let is_same = |(stated, _): &(&ClaimFigure, _)| {
                stated.text == figure.text && (figure.heads.is_none() || stated.heads == figure.heads)
            };
            let Some(at) = pairs.iter().position(is_same) else { continue };
            let (stated, answer) = pairs.remove(at);
            changes.extend(self.of_stated(claim, figure, stated, answer, result.has_unreadable_source));
        }
        for (words, (_, found)) in claim.quotes.iter().zip(&result.quotes) {
            if matches!(found, QuoteMatch::Absent) && !result.has_unreadable_source {
                let quoted = format!("“{}”", text::clip(words, 160));
                changes.push(self.in_source(
                    &first.check.url,
                    Change { old: quoted.clone(), figure: quoted, ..Change::default() },
                ));
            }
        }
        changes
    }

    fn of_stated(
        &self,
        claim: &Claim,
        figure: &FigureCheck,
        stated: &ClaimFigure,
        answer: &FigureResult,
        is_partly_unread: bool,
    ) -> Option<Change> {
        let mut change = of_figure(figure);
        if let Some(old) = &figure.excerpt {
            let source = self.changed(&old.link)?.source.as_ref()?;
            change = self.in_source(&old.link, Change { old: old.figure.clone(), ..change });
            match at_old_place(source, old, claim, stated, answer) {
                AtOldPlace::Holds => return None,
                AtOldPlace::Has(new) => {
                    return Some(Change { new: Some(new.figure), at: Some(new.at), ..change });
                }
                AtOldPlace::Moved => {}
            }
        }
        // The place is gone, or the receipt is from a release that kept none. Then the usual check must be sure.
        let FigureResult::LookedUp(link, answer) = answer else { return None };
        if figure.inherited || stated.is_label || is_partly_unread {
            return None;
        }
        let source = self.changed(link)?.source.as_ref()?;
        let old_and_new = |place| figure.excerpt.as_ref().zip(source.excerpt(link, place));
        let new = match answer {
            // Another row's value is not the new one.
            FigureMatch::Contradicted(other, _) => Some(other).filter(|_| {
                old_and_new(other)
                    .is_none_or(|(old, new)| old.row.is_empty() || old.row.first() == new.row.first())
            }),
            FigureMatch::Found(place)
                if old_and_new(place).is_some_and(|(old, new)| has_turned(old, &new)) =>
            {
                Some(place)
            }
            FigureMatch::Found(place) | FigureMatch::Doubtful(place, ..)
                if old_and_new(place).is_some_and(|(old, new)| is_in_another_column(old, &new)) =>
            {
                None
            }
            FigureMatch::Absent(_) => None,
            // A doubt counts only if it is new, and is about what the figure means.
            FigureMatch::Doubtful(place, DoubtReason::Sign | DoubtReason::Unit | DoubtReason::Scale, _)
                if !figure.is_doubted =>
            {
                Some(place)
            }
            FigureMatch::Doubtful(_, DoubtReason::OtherCell, _) if !figure.is_doubted => None,
            FigureMatch::Found(_) | FigureMatch::Doubtful(..) | FigureMatch::Typed(_) => return None,
        };
        let (at, new) = new.map(|place| (place.location.to_string(), place.text.clone())).unzip();
        Some(self.in_source(link, Change { new, at, ..change }))
    }

    fn in_source(&self, link: &str, change: Change) -> Change {
        let link = address(link);
        let then = self.earlier.sources.iter().find(|old| address(&old.url) == link);
        let now = self.by_address.get(link).into_iter().flat_map(|now| &now.check.data);
        // A receipt from an earlier release has no hashes, and then it is not known which file changed.
        let then = then.map(|then| &then.data).filter(|hashes| !hashes.is_empty());
        let data = now.filter(|(name, hash)| then.is_some_and(|then| then.get(*name) != Some(hash)));
        Change { source: link.to_owned(), data: data.map(|(name, _)| name.clone()).collect(), ..change }
    }
}

/// Whether the figure is now under another head, although the row still has the old one.
fn is_in_another_column(old: &Excerpt, new: &Excerpt) -> bool {
    let Some([head, _]) = old.row.get(old.column) else { return false };
    new.row.iter().enumerate().any(|(column, [other, _])| other == head && column != new.column)
        && new.row[new.column][0] != *head
}

/// Whether a rise has become a fall, or a fall a rise.
fn has_turned(old: &Excerpt, new: &Excerpt) -> bool {
    let is_a_rise = |excerpt: &Excerpt| {
        let verb = re!(
            r"(?i)\b(?:(rose|risen|grew|grown|increased|up)|fell|fallen|shrank|dropped|decreased|declined|down) (?:by )?\S?$"
        );
        verb.captures(&excerpt.before).map(|found| found.get(1).is_some())
    };
    is_a_rise(old).zip(is_a_rise(new)).is_some_and(|(old, new)| old != new)
}

enum AtOldPlace {
    Holds,
    Has(Box<Excerpt>),
    Moved,
}

fn at_old_place(
    source: &Source,
    old: &Excerpt,
    claim: &Claim,
    stated: &ClaimFigure,
    answer: &FigureResult,
) -> AtOldPlace {
    let labels = claim.figures.iter().filter(|it| it.is_label && !it.figure.is_date());
    let labels: Vec<&str> = labels.map(|label| label.text.as_str()).collect();
    let Some(same) = source.same_place(old, stated.figure.is_date(), &labels) else {
        return AtOldPlace::Moved;
    };
    let is_negative = |printed: &str| printed.starts_with(['-', '−', '–']);
    let is_found_there =
        matches!(answer, FigureResult::LookedUp(_, FigureMatch::Found(at)) if *at == same.place);
    let still_rounds = stated.readings.iter().any(|own| same.readings.iter().any(|new| own.restates(new)));
    let keeps_its_sign =
        is_negative(&old.figure) == is_negative(&same.excerpt.figure) || stated.figure.value.is_zero();
    if same.excerpt.figure == old.figure || is_found_there || (still_rounds && keeps_its_sign) {
        AtOldPlace::Holds
    } else {
        AtOldPlace::Has(Box::new(same.excerpt))
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;
    use crate::document;
    use crate::evidence::check_claims;
    use crate::evidence::receipt::SourceCheck;

    /// What changes for a report that cites `name` when that goes from one text to the other.
    fn changed(report: &str, name: &str, [before, after]: [&str; 2], keeps_places: bool) -> Vec<String> {
        let claims = Claims::read(&report.replace("LINK", &format!("[source]({name})")));
        let cite = |content: &str| {
            let source = match name {
                "a.py" => Source::computed(content, Default::default()),
                _ => Source::new(document::read(name, None, content.as_bytes()).unwrap()),
            };
            let check =
                SourceCheck { text_sha256: Some(content.into()), ..SourceCheck::new(name, Access::Read) };
            [Cited { check, source: Some(Rc::new(source)) }]
        };
        let mut receipt = check_claims(&claims, &cite(before), &[]);
        assert!(receipt.ok, "{:?}", receipt.findings());
        for claim in &mut receipt.claims {
            claim.doubt = None;
            claim.figures.iter_mut().filter(|_| !keeps_places).for_each(|figure| figure.excerpt = None);
        }
        changes("report.md", &claims, &receipt, &cite(after), &[]).iter().map(Change::describe).collect()
    }

    #[test]
    fn a_figure_is_out_of_date_only_if_its_own_place_no_longer_gives_it() {
        let (page, claim) = (
            "Harbour lost 247.1 litres a home. Upland lost 90.4 litres a home.",
            "Harbour lost 247.1 litres a home (LINK).",
        );
        let cases = [
            (
                "Harbour lost 252.9 litres a home. Upland lost 90.4 litres a home.",
                vec!["247.1 is now 252.9."],
            ),
            (
                "Harbour lost 252.9 litres a home. Upland lost 247.1 litres a home.",
                vec!["247.1 is now 252.9."],
            ),
            (
                "Harbour lost 252.9 litres a home. An earlier count had Harbour at 247.1 litres a home.",
                vec!["247.1 is now 252.9."],
            ),
            ("Buy now!\n\nUpland lost 99.9 litres a home. Harbour lost 247.1 litres a home.", vec![]),
            ("In Harbour, each home lost 247.1 litres.", vec![]),
            ("Harbour lost 247.08 litres a home.", vec![]),
            ("We no longer count.", vec!["247.1 is no longer in the source."]),
        ];
        for (after, expected) in cases {
            assert_eq!(changed(claim, "a.md", [page, after], true), expected, "{after}");
        }
    }

    #[test]
    fn a_cell_is_followed_through_new_rows_and_columns() {
        let before = "Town,Year,Leaks\nHarbour,2020,27.44\nHarbour,2021,30.12\nUpland,2021,12.81\n";
        let after = "Town,Year,Theft,Leaks\nBay,2021,1,30.12\nUpland,2021,2,12.83\nHarbour,2021,3,31.77\nHarbour,2020,4,27.44\n";
        let report =
            "| Town | Leaks in 2021 |\n|-|-|\n| Harbour | 30.1 |\n| Upland | 12.8 |\n\nSource: LINK\n";
        let expected = ["30.1 (Harbour; Leaks in 2021) was 30.12 in the source, and is now 31.77."];
        assert_eq!(changed(report, "a.csv", [before, after], true), expected);
    }

    #[test]
    fn like_lines_of_a_script_are_told_apart_and_a_sign_counts() {
        let before = "Norway 2015-19 base: excess 5.2 of 400\nNorway 2015-18 base: excess 31.4 of 410\n";
        let after = "Iceland 2015-18 base: excess 31.4 of 9\nNorway 2015-19 base: excess -5.2 of 401\nNorway 2015-18 base: excess 38.0 of 412\n";
        let report =
            "On the 2015-18 base, Norway's excess is 31.4 (LINK). On the 2015-19 base it is 5.2 (LINK).";
        assert_eq!(changed(report, "a.py", [before, after], true), ["31.4 is now 38.0.", "5.2 is now -5.2."]);
    }

    #[test]
    fn a_lost_quotation_and_a_repeated_result_are_out_of_date() {
        let report = "It is “far too much water” (LINK).\n\nLeaks cost 120 + 45 = 165 euros (LINK).\n\nSo leaks cost 165 euros.";
        let texts = [
            "That is far too much water. Leaks cost 120 euros, and 45 euros more.",
            "Leaks cost 130 euros, and 45 euros more.",
        ];
        let expected = [
            "“far too much water” is no longer in the source.",
            "120 is now 130.",
            "165 was worked out from a figure that has changed.",
        ];
        assert_eq!(changed(report, "a.md", texts, true), expected);
    }

    #[test]
    fn a_figure_is_not_taken_for_that_of_another_subject() {
        let claim = "Harbour's leaks were 247.1 litres a home (LINK).";
        let page = |harbour: &str| {
            format!("# Harbour\n\nLeaks were {harbour}.\n\n# Upland\n\nLeaks were 90.4 litres a home.")
        };
        let before = page("247.1 litres a home");
        assert!(
            changed(claim, "a.md", [&before, &page("247.1 litres a home, the audit says")], true).is_empty()
        );
        let after = format!("# Bay\n\nLeaks were 247.1 litres a home.\n\n{}", page("252.9 litres a home"));
        assert_eq!(changed(claim, "a.md", [&before, &after], true), ["247.1 is now 252.9."]);

        let zones = "Zone 1 lost 247.1 litres. Zone 2 lost 90.4 litres.";
        let claim = "Zone 1 lost 247.1 litres (LINK).";
        let audited = zones.replacen("litres", "litres (audited)", 1);
        assert!(changed(claim, "a.md", [zones, &audited], true).is_empty());

        let printed = [
            "Harbour:\n  yearly loss 90191.5\n",
            "Bay:\n  yearly loss 3832.5\nHarbour:\n  yearly loss 92308.5\n",
        ];
        let claim = "Harbour's yearly loss is 90191.5 (LINK).";
        assert_eq!(changed(claim, "a.py", printed, true), ["90191.5 is now 92308.5."]);

        let months =
            ["Month,Leaks\n2025-01,247.1\n2025-02,190.4\n", "Month,Leaks\n2025-02,190.4\n2025-03,88.8\n"];
        let claim = "Leaks in January 2025 were 247.1 (LINK).";
        assert_eq!(changed(claim, "a.csv", months, true), ["247.1 is no longer in the source."]);
    }

    #[test]
    fn a_figure_that_is_still_written_somewhere_may_be_out_of_date() {
        let cases = [
            ("Harbour lost 247.1 litres a home", "Harbour lost 247.1 gallons a home"),
            ("Harbour's leaks rose 4.5% last year", "Harbour's leaks fell 4.5% last year"),
            ("Harbour lost 247.1 litres a home", "Harbour lost 252.9 litres a home (revised from 247.1)"),
        ];
        for (before, after) in cases {
            let texts = [before, after].map(|text| format!("{text}."));
            let found = changed(&format!("{before} (LINK)."), "a.md", [&texts[0], &texts[1]], true);
            assert_eq!(found.len(), 1, "{after}");
        }
        let cells = [
            "Town,Leaks,Theft\nHarbour,247.1,3.5\nBay,5.5,1.5\n",
            "Town,Leaks,Theft\nHarbour,n/a,247.1\nBay,5.5,1.5\n",
        ];
        assert_eq!(changed("Harbour's leaks were 247.1 (LINK).", "a.csv", cells, true).len(), 1);
    }

    #[test]
    fn a_repeat_is_out_of_date_when_its_place_is_gone() {
        let report = "Harbour lost 247.1 litres a home (LINK).\n\nSo a home in Harbour lost 247.1 litres.";
        let texts = ["Harbour lost 247.1 litres a home.", "We no longer count."];
        assert_eq!(changed(report, "a.md", texts, true), ["247.1 is no longer in the source."; 2]);
    }

    #[test]
    fn a_receipt_without_places_still_gives_the_new_figure() {
        let claim = "Harbour lost 247.1 litres a home (LINK).";
        let page = |figure| format!("Harbour lost {figure} litres a home.");
        assert_eq!(changed(claim, "a.md", [&page("247.1"), &page("252.9")], false), ["247.1 is now 252.9."]);
        assert!(changed(claim, "a.md", [&page("247.1"), &(page("247.1") + " Buy now.")], false).is_empty());
    }
}
