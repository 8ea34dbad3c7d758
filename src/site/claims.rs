//! The mark beside each claim: its status, which opens the source's own passage with the figure in it marked.

use super::evidence::{self, Linker};
use super::prose::Mark;
use crate::document::address;
use crate::evidence::receipt::{ClaimCheck, FigureCheck, OwnReasoning, Receipt, StatementKind, Status};
use crate::evidence::report::{Claim, Claims};
use crate::text;
use crate::text::markup::escape;

fn meaning(claim: &ClaimCheck) -> String {
    if let Some(change) = &claim.outdated {
        return format!("This is out of date. {} Below is the evidence as it was.", escape(change));
    }
    let meaning = match claim.status {
        Status::Located if claim.doubt.is_some() => {
            "Code was unsure of this, and nobody has settled it. It is unchecked."
        }
        Status::Supported => "A model read the evidence below, and ruled that it says this.",
        Status::Located => "Code found its figures and quotations in the source. No model has ruled on it.",
        Status::Unsupported => "A model read the source, and ruled that it does not say this.",
        Status::Missing => "A figure or a quotation is not in the source.",
        Status::Dead => "The source does not exist.",
        Status::Unreadable => "The source could not be read in full, so this is unchecked.",
        Status::Uncited => "A figure here has no source.",
        Status::Accepted => "A person overruled the finding on this.",
    };
    meaning.to_owned()
}

/// A button and what it opens. The browser's own popover needs no script, and works by keyboard.
fn mark(number: usize, (line, claim): (usize, &str), status: &str, meaning: &str, evidence: &str) -> Mark {
    let html = format!(
        " <button class=\"badge {status}\" popovertarget=\"claim-{number}\">{status}</button>\
         <span id=\"claim-{number}\" class=\"receipt\" popover role=\"dialog\" aria-label=\"The evidence\" tabindex=\"-1\"><span class=\"claim\">{}</span>\
         <span class=\"verdict\">{meaning}</span>{evidence}\
         <button popovertarget=\"claim-{number}\" popovertargetaction=\"hide\">Close</button></span>",
        escape(claim)
    );
    Mark { line, words: text::words(claim).collect(), html }
}

fn own_work(number: usize, place: (usize, &str), own: &OwnReasoning, receipt: &Receipt) -> Mark {
    let sums: Vec<_> = receipt.sums.iter().filter(|sum| own.text.contains(&sum.text)).collect();
    let (status, meaning) = if sums.iter().any(|sum| sum.ok == Some(false)) {
        ("wrong", "Code worked this sum out, and got another result.")
    } else if own.figures.iter().any(|figure| figure.kind == StatementKind::Estimate) {
        ("estimate", "This rests on the writer's own assumption.")
    } else if own.figures.iter().all(|figure| figure.kind == StatementKind::Score) {
        ("score", "This is the writer's own rating.")
    } else if sums.iter().any(|sum| sum.ok.is_none()) {
        ("unchecked", "Code could not read this sum.")
    } else if sums.is_empty() && own.figures.iter().any(|figure| figure.repeats.is_some()) {
        ("derived", "This repeats the result of a sum elsewhere in the work. No model has compared the two.")
    } else {
        ("derived", "This follows from a sum that is shown, which code worked out again.")
    };
    mark(
        number,
        place,
        status,
        meaning,
        &sums
            .iter()
            .map(|sum| format!("<span class=\"passage\">{}</span>", escape(&sum.text)))
            .collect::<String>(),
    )
}

/// Whether each checked figure still stands in the claim, with its sign and under the same heads.
fn has_figures(claim: &Claim, checked: &[FigureCheck]) -> bool {
    let mut stated = claim.figures.iter();
    // An earlier release kept no heads.
    let has_heads = checked.iter().any(|figure| figure.heads.is_some());
    checked
        .iter()
        .all(|figure| stated.any(|it| it.text == figure.text && (!has_heads || it.heads == figure.heads)))
}

/// For a sentence that nobody checked: where the checked work has its figures, so that a reader can compare.
fn unchecked(number: usize, claim: &Claim, receipt: &Receipt, linker: Linker) -> Option<Mark> {
    let shares_a_figure = |checked: &&ClaimCheck| {
        checked.figures.iter().any(|figure| claim.figures.iter().any(|own| own.text == figure.text))
    };
    let show = |checked: &ClaimCheck| {
        let (label, words) = (checked.label(), escape(&checked.text));
        format!(
            "<span class=\"aside\">In an artifact, {label}: “{words}”</span>{}",
            evidence::of_claim(checked, linker)
        )
    };
    let shown: String = receipt.claims.iter().filter(shares_a_figure).take(3).map(show).collect();
    let meaning = "This sentence was not checked. The claims below have some of the same figures, and may say something else.";
    (!shown.is_empty()).then(|| mark(number, (claim.line, &claim.text), "unchecked", meaning, &shown))
}

/// A claim gets a status only if the receipt has it just as it stands now. `is_borrowed` says that the receipt is that
/// of the work behind the document, as for a report from an earlier release.
pub fn marks(document: &str, receipt: &Receipt, is_borrowed: bool, linker: Linker) -> Vec<Mark> {
    let read = Claims::read(document);
    // The same row may stand in two tables, so each checked claim marks one place, in order.
    let mut unused: Vec<&ClaimCheck> = receipt.claims.iter().collect();
    let mut marks = Vec::new();
    for (number, claim) in read.claims.iter().enumerate().filter(|(_, claim)| !claim.is_entry) {
        let place = (claim.line, claim.text.as_str());
        // A claim without a link was looked for in those around it, which its check then lists.
        let has_sources = |checked: &ClaimCheck| {
            let is_near = |link: &String| claim.nearby.iter().any(|other| address(other) == address(link));
            checked.sources.starts_with(&claim.sources)
                && checked.sources[claim.sources.len()..].iter().all(is_near)
        };
        let is_same = |checked: &&ClaimCheck| {
            checked.text == claim.text && has_sources(checked) && has_figures(claim, &checked.figures)
        };
        if let Some(at) = unused.iter().position(is_same) {
            let checked = unused.remove(at);
            marks.push(mark(
                number,
                place,
                &checked.label(),
                &meaning(checked),
                &evidence::of_claim(checked, linker),
            ));
        } else if let Some(own) =
            receipt.reasoned.iter().find(|own| own.text == claim.text && has_figures(claim, &own.figures))
        {
            marks.push(own_work(number, place, own, receipt));
        } else if is_borrowed {
            marks.extend(unchecked(number, claim, receipt, linker));
        }
    }
    marks
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_same_row_in_two_tables_gets_the_mark_of_its_own_table() {
        let row = |doubt: Option<&str>| {
            let claim = json!({
                "line": 1, "text": "Sweden | 71", "sources": ["u"], "status": "located", "missing": [], "passages": [],
                "figures": [], "doubt": doubt,
            });
            serde_json::from_value(claim).unwrap()
        };
        let receipt = Receipt { claims: vec![row(None), row(Some("another year"))], ..Receipt::default() };
        let table = |year: u32| format!("| Land | [{year}](u) |\n|-|-|\n| Sweden | 71 |\n\n");
        let marks = marks(&(table(2020) + &table(2021)), &receipt, false, &|_| None);
        assert!(marks[0].html.contains("badge located") && marks[1].html.contains("badge doubtful"));
    }

    #[test]
    fn a_row_loses_its_mark_with_its_sign_or_with_the_heads_above_it() {
        let table = "| Land | Mean | Trend |\n|-|-|-|\n| Sweden | -7.1 | 5.4 |\n";
        let figure =
            |text, head| json!({ "text": text, "kind": "sourced", "heads": format!("Sweden | {head}") });
        let claim = json!({
            "line": 3, "text": "Sweden | -7.1 | 5.4", "sources": [], "status": "supported", "missing": [], "passages": [],
            "figures": [figure("-7.1", "Mean"), figure("5.4", "Trend")],
        });
        let receipt = Receipt { claims: vec![serde_json::from_value(claim).unwrap()], ..Receipt::default() };
        let versions =
            [table.to_owned(), table.replace("-7", "7"), table.replace("Mean | Trend", "Trend | Mean")];
        assert_eq!(versions.map(|text| marks(&text, &receipt, false, &|_| None).len()), [1, 0, 0]);
    }
}
