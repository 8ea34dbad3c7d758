//! The mark beside each claim: its status, which opens the source's own passage with the figure in it marked.

use std::collections::BTreeSet;

use regex::Regex;

use super::prose::{Mark, escape};
use crate::evidence::receipt::{ClaimCheck, FigureCheck, OwnReasoning, Receipt, StatementKind, Status};
use crate::evidence::report::{Claim, Claims};
use crate::evidence::terms::terms;
use crate::text::{self, re};

/// How much of a report's sentence must be in an artifact's for the one to count as the other.
const ALIKE: f64 = 0.6;

fn meaning(claim: &ClaimCheck) -> &'static str {
    match claim.status {
        Status::Located if claim.doubt.is_some() => {
            "Code was unsure of this, and nobody has settled it. It is unchecked."
        }
        Status::Supported => "A model read the source, and ruled that it says this.",
        Status::Located => "Code found its figures and quotations in the source. No model has ruled on it.",
        Status::Unsupported => "A model read the source, and ruled that it does not say this.",
        Status::Missing => "A figure or a quotation is not in the source.",
        Status::Dead => "The source does not exist.",
        Status::Unreadable => "The source could not be read in full, so this is unchecked.",
        Status::Uncited => "A figure here has no source.",
        Status::Accepted => "A person overruled the finding on this.",
    }
}

/// The passage with the claim's figures marked or, if it has none, the words that it quotes or rests on.
fn highlighted(passage: &str, claim: &ClaimCheck) -> String {
    // Headings run into the text around them.
    let passage =
        text::one_line(re!(r"(?:^| )#{1,6} ").replace_all(passage, " · ").trim_start_matches(" · "));
    let printed = claim.figures.iter().map(|figure| figure.printed.as_ref().unwrap_or(&figure.text));
    let digits = printed.flat_map(|figure| re!(r"\d+(?:[.,]\d+)*").find_iter(figure));
    let mut wanted: Vec<String> = digits
        .map(|number| format!(r"[$€£]?\b{}\b%?", regex::escape(number.as_str()).replace(',', "[, ]?")))
        .collect();
    let spelt = claim
        .figures
        .iter()
        .map(|figure| figure.text.as_str())
        .filter(|figure| !figure.contains(|c: char| c.is_ascii_digit()));
    let quoted = re!(r#"[“"]([^”"]{8,})[”"]"#)
        .captures_iter(&claim.text)
        .filter_map(|found| Some(found.get(1)?.as_str()));
    let words = spelt.chain(quoted.chain(claim.quote.as_deref()).filter(|_| claim.figures.is_empty()));
    wanted.extend(
        words
            .map(|words| regex::escape(text::one_line(words).trim_end_matches('…')))
            .filter(|words| !words.is_empty()),
    );
    let pattern = Regex::new(&format!("(?i){}", wanted.join("|"))).ok().filter(|_| !wanted.is_empty());
    let (mut html, mut done) = (String::new(), 0);
    for found in pattern.iter().flat_map(|pattern| pattern.find_iter(&passage)) {
        html += &format!("{}<mark>{}</mark>", escape(&passage[done..found.start()]), escape(found.as_str()));
        done = found.end();
    }
    html + &escape(&passage[done..])
}

fn evidence(claim: &ClaimCheck) -> String {
    let source = |url: &String| {
        if re!(r"(?i)^https?://").is_match(url) {
            format!("<a href=\"{0}\" rel=\"noreferrer nofollow\">{0}</a>", escape(url))
        } else {
            escape(url.trim_start_matches("../"))
        }
    };
    let mut passages: Vec<String> =
        claim.passages.iter().map(|passage| highlighted(passage, claim)).collect();
    if claim.missing.is_empty() && passages.iter().any(|passage| passage.contains("<mark>")) {
        passages.retain(|passage| passage.contains("<mark>"));
    }
    let passages = passages.iter().map(|passage| format!("<span class=\"passage\">{passage}</span>"));
    let lines = [
        (!claim.missing.is_empty()).then(|| format!("Not found: {}", escape(&claim.missing.join(", ")))),
        claim.doubt.as_deref().or(claim.cause.as_deref()).map(escape),
        claim.reason.as_deref().map(escape),
        (!claim.sources.is_empty())
            .then(|| format!("Source: {}", claim.sources.iter().map(source).collect::<Vec<_>>().join(", "))),
    ];
    passages
        .chain(lines.into_iter().flatten().map(|line| format!("<span class=\"aside\">{line}</span>")))
        .collect()
}

/// A button and what it opens. The browser's own popover needs no script, and works by keyboard.
fn mark(number: usize, (line, claim): (usize, &str), status: &str, meaning: &str, evidence: &str) -> Mark {
    let html = format!(
        " <button class=\"badge {status}\" popovertarget=\"claim-{number}\">{status}</button>\
         <span id=\"claim-{number}\" class=\"receipt\" popover><span class=\"claim\">{}</span>\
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

/// For the artifact that the receipt is of. A claim that has been edited since gets no mark.
pub fn of_artifact(document: &str, receipt: &Receipt) -> Vec<Mark> {
    let read = Claims::read(document);
    // The same row may stand in two tables, so each checked claim marks one place, in order.
    let mut unused: Vec<&ClaimCheck> = receipt.claims.iter().collect();
    let mut marks = Vec::new();
    for (number, claim) in read.claims.iter().enumerate().filter(|(_, claim)| !claim.is_entry) {
        let place = (claim.line, claim.text.as_str());
        let is_same = |checked: &&ClaimCheck| {
            checked.text == claim.text && (checked.sources == claim.sources || claim.sources.is_empty())
        };
        if let Some(at) = unused.iter().position(is_same) {
            let checked = unused.remove(at);
            marks.push(mark(number, place, &checked.label(), meaning(checked), &evidence(checked)));
        } else if let Some(own) = receipt.reasoned.iter().find(|own| own.text == claim.text) {
            marks.push(own_work(number, place, own, receipt));
        }
    }
    marks
}

fn stems(text: &str) -> BTreeSet<String> {
    terms(text).into_iter().filter(|stem| stem.contains(char::is_alphabetic)).collect()
}

/// Whether one of the figures has the same digits, and a currency or a percent sign only if `wanted` has.
fn has(figures: &[FigureCheck], wanted: &str) -> bool {
    let core = |figure: &str| figure.replace(|c: char| !c.is_ascii_digit() && !".%$€£".contains(c), "");
    figures.iter().any(|figure| {
        figure.text == wanted || (!core(wanted).is_empty() && core(&figure.text) == core(wanted))
    })
}

/// Only the very words that were checked get their status. A rewording may say something else.
fn traced(number: usize, place: (usize, &str), origins: &[&ClaimCheck]) -> Option<Mark> {
    let weakest = origins.iter().min_by_key(|origin| origin.strength())?;
    let is_reworded = !text::words(&weakest.text).eq(text::words(place.1));
    let (status, meaning) = match weakest.status {
        Status::Supported | Status::Located if is_reworded && weakest.is_checked() => {
            ("traced".to_owned(), "This draws on the checked claims below. Its own wording was not checked.")
        }
        _ => (weakest.label(), meaning(weakest)),
    };
    let each = |origin: &&ClaimCheck| {
        let quoted = escape(&origin.text);
        format!(
            "<span class=\"aside\">In the artifact, {}: “{quoted}”</span>{}",
            origin.label(),
            evidence(origin)
        )
    };
    Some(mark(number, place, &status, meaning, &origins.iter().map(each).collect::<String>()))
}

/// A report has no receipt of its own. Each of its claims is traced to the artifacts' claims that it repeats.
pub fn of_report(document: &str, receipt: &Receipt) -> Vec<Mark> {
    let known: Vec<(&ClaimCheck, BTreeSet<String>)> =
        receipt.claims.iter().filter(|claim| !claim.entry).map(|claim| (claim, stems(&claim.text))).collect();
    let read = Claims::read(document.split("\n## The work behind this report").next().unwrap_or(document));
    let trace = |(number, claim): (usize, &Claim)| {
        let (own, place) = (stems(&claim.text), (claim.line, claim.text.as_str()));
        let nearest = |fits: &dyn Fn(&ClaimCheck, usize) -> bool| {
            let scored = known.iter().map(|(other, theirs)| (*other, own.intersection(theirs).count()));
            let fitting = scored.filter(|(other, shared)| fits(other, *shared));
            fitting.max_by_key(|(other, shared)| (*shared, other.text == claim.text)).map(|(other, _)| other)
        };
        let (mut origins, mut worked, mut lost) = (Vec::<&ClaimCheck>::new(), None, Vec::new());
        for figure in &claim.figures {
            let sourced = nearest(&|other, shared| shared > 0 && has(&other.figures, &figure.text));
            match (sourced, receipt.reasoned.iter().find(|own| has(&own.figures, &figure.text))) {
                (Some(origin), _) if origins.iter().any(|known| known.text == origin.text) => {}
                (Some(origin), _) => origins.push(origin),
                (None, Some(own)) => worked = Some(own),
                (None, None) => lost.push(figure.text.as_str()),
            }
        }
        if claim.figures.is_empty() {
            origins.extend(nearest(&|_, shared| shared as f64 >= ALIKE * own.len().max(1) as f64));
        }
        let found =
            traced(number, place, &origins).or_else(|| Some(own_work(number, place, worked?, receipt)));
        found.filter(|_| lost.is_empty()).or_else(|| {
            let what = if lost.is_empty() { "this sentence".into() } else { escape(&lost.join(", ")) };
            let meaning = format!("No checked sentence of an artifact matches {what}.");
            (!lost.is_empty() || !claim.sources.is_empty())
                .then(|| mark(number, place, "untraced", &meaning, ""))
        })
    };
    read.claims.iter().enumerate().filter(|(_, claim)| !claim.is_entry).filter_map(trace).collect()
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
        let marks = of_artifact(&(table(2020) + &table(2021)), &receipt);
        assert!(marks[0].html.contains("badge located") && marks[1].html.contains("badge doubtful"));
    }

    #[test]
    fn a_reports_sentence_is_supported_only_in_the_words_that_were_checked() {
        let checked = "Pipes leak 830 megalitres.";
        let claim = json!({
            "line": 1, "text": checked, "sources": [], "status": "supported", "missing": [], "passages": [],
            "figures": [{ "text": "830", "kind": "sourced" }],
        });
        let receipt = Receipt { claims: vec![serde_json::from_value(claim).unwrap()], ..Receipt::default() };
        let sentences = [
            (checked, "supported"),
            ("No pipe leaks 830 megalitres.", "traced"),
            ("The mayor took 830 bribes.", "untraced"),
            ("Pipes cost $830.", "untraced"),
            ("Pipes leak 830 megalitres in 99% of towns.", "untraced"),
        ];
        for (sentence, status) in sentences {
            assert!(of_report(sentence, &receipt)[0].html.contains(&format!("badge {status}")), "{sentence}");
        }
    }
}
