//! What a write-up says that the work behind it does not.

use rust_decimal::Decimal;

use super::figure::{self, Figure, NumberStyle, Unit};
use super::quotation::{LONGEST_GAP, QuoteIndex};
use super::report::Claims;

/// The figures, quotations and links of `writeup` that `work` does not have, and its wrong sums.
pub fn additions(writeup: &str, work: &str) -> Vec<String> {
    let plain = crate::text::markdown::plain(work);
    let scaled = Claims::read(work)
        .claims
        .into_iter()
        .flat_map(|claim| claim.figures)
        .filter(|stated| stated.heads.is_some())
        .flat_map(|stated| stated.readings);
    let scaled: Vec<Figure> = scaled.collect();
    let held = figure::scan(&plain, NumberStyle::of(work));
    let letters = QuoteIndex::of(&plain);
    let bare = |link: &str| link.trim_start_matches("../").split('#').next().unwrap_or_default().to_owned();
    let links: Vec<String> = Claims::read(work).sources().iter().map(|link| bare(link)).collect();
    let document = Claims::read(writeup);
    // Every figure counts here, wherever it stands, but for the small counts of ordinary prose.
    let unnumbered =
        crate::text::re!(r"(?m)^(#+ )[0-9]+(?:\.[0-9]+)*\.? (\p{Lu})").replace_all(writeup, "$1$2");
    let written = crate::text::markdown::plain(&unnumbered);
    let written = crate::text::re!(r"https?://\S+").replace_all(&written, "");
    let is_held = |figure: &Figure| {
        let is_cell = |original: &Figure| figure::before(&plain, original.span.start, 2) == "| ";
        let is_money = |figure: &Figure| matches!(figure.unit, Unit::Money(_));
        let fits = |original: &Figure| {
            figure.restates(original) && (is_money(figure) == is_money(original) || is_cell(original))
        };
        (figure.unit == Unit::Plain && figure.value <= Decimal::TEN && figure.step == Decimal::ONE)
            || held.iter().any(fits)
            || scaled.iter().any(|original| figure.restates(original))
    };
    let new =
        figure::stated(&written, NumberStyle::of(writeup)).into_iter().filter(|figure| !is_held(figure));
    let mut added: Vec<String> = new.map(|figure| written[figure.span].to_owned()).collect();
    for claim in &document.claims {
        added.extend(
            claim
                .quotes
                .iter()
                .filter(|quotation| letters.find(&plain, quotation, LONGEST_GAP).is_none())
                .map(|quotation| format!("“{quotation}”")),
        );
        added.extend(claim.sources.iter().filter(|link| !links.contains(&bare(link))).cloned());
    }
    added.extend(document.sums.iter().filter(|sum| sum.ok == Some(false)).map(|sum| sum.text.clone()));
    if document.is_excessive() {
        added.push("more citations than can be checked".into());
    }
    added.dedup();
    added
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_under_a_heading_that_says_percent_may_be_given_as_a_percentage() {
        let table = "Rank 1 is the lowest.\n\n| Land | Excess |\n|-|-|\n| Finland | 9.2 |\n\nSource: [s](u)";
        let under = |heading| additions("Finland had 9.2%.", &format!("## {heading}\n\n{table}"));
        assert_eq!((under("Excess, % of expected"), under("Excess per head")), (vec![], vec!["9.2%".into()]));
    }

    #[test]
    fn a_new_figure_is_found_wherever_it_stands() {
        let work = "It has 4,812 workers ([s](u)).";
        assert_eq!(additions("Three plants employ about 4,800 ([s](u)).", work), [""; 0]);
        let writeup = "[7,777 of them](u) and `55,555` robots; forty left in 1987. It cost $4,812 ([t](v)).";
        assert_eq!(additions(writeup, work), ["7,777", "55,555", "forty", "1987", "$4,812", "v"]);
    }
}
