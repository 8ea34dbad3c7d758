//! Telling an author's own estimates and scores from the figures that need a source.

use rust_decimal::Decimal;

use super::blocks::TextSpan;
use crate::document::address;
use crate::evidence::figure::{Figure, Hedge, Unit, after, before};
use crate::evidence::receipt::StatementKind;
use crate::lab::problem::interpreter;
use crate::text::re;

/// What a heading, or the head of a column or a row, says of the uncited figures under it.
pub fn named_by_label(label: &str) -> Option<StatementKind> {
    let score = re!(
        r"(?i)\b(?:scores?|scoring|ratings?|rank(?:ing)?|priority|weight(?:ed|ing)|confidence)\b|\([01]\s*(?:[-–]|to)\s*(?:5|10)\)|/(?:5|10)\b"
    );
    let estimate = re!(
        r"(?i)\b(?:assum\w+|estimate[sd]?|est\.|speculative|guess\w*|illustrative|hypothetical|annahmen?|hypothèses?|supuestos?)(?:\W|$)|假设"
    );
    // A P-score, a z-score and a confidence interval are measurements.
    let statistic = re!(r"(?i)\b[pzt]-scores?|confidence (?:interval|limit|bound)");
    // "Why the published estimates disagree" is about those of other people.
    let is_about_estimates = re!(r"(?i)\bestimates?\b").is_match(label)
        && re!(r"(?i)\b(?:published|official|other|their|why|how|compar\w+|differ\w*|disagree\w*)\b")
            .is_match(label)
        && !re!(r"(?i)\b(?:our|my|assum\w+)\b").is_match(label);
    if score.is_match(label) && !statistic.is_match(label) {
        Some(StatementKind::Score)
    } else if estimate.is_match(label) && !is_about_estimates {
        Some(StatementKind::Estimate)
    } else {
        None
    }
}

/// The kind that a claim's own words give to each of its figures.
///
/// Beside a citation, "an estimated 4,800" is the source's estimate and must be found there. So only the
/// author's own voice counts in such a claim, and a marker reaches no further than the next figure.
pub fn marked_by_words(
    text_span: &TextSpan,
    is_cited: bool,
    figures: &[Figure],
) -> Vec<Option<StatementKind>> {
    let own = re!(
        r"(?i)\b(?:assuming|(?:an|the|our|is|are) assumed|suppos(?:e|ing)|speculative(?:ly)?|hypothetical(?:ly)?|(?:we|I)(?: \w+)? (?:assumed?|estimate|guess|put|expect|project|reckon|recommend|propose|suggest)|(?:our|my|an?)(?: \w+)? (?:assumption|guess)|(?:our|my)(?: \w+)? (?:estimate|judge?ment))\b|[(\[](?:rough |an? )?(?:assum\w+|estimated?|est\.)[)\]]|^\W*(?:assume\b|(?:assumption|estimate|annahme|hypothèse|supuesto):)|\b(?:wir (?:nehmen|schätzen)|nous (?:supposons|estimons)|suponemos|estimamos|assumimos|stimiamo)\b|我们(?:假设|估计)"
    );
    let anyones =
        re!(r"(?i)\b(?:estimate[sd]?|assum\w+|guess\w*|illustrative|target)\b|^\W*if\b|\best\.|\bsay,? ");
    let scoring = re!(
        r"(?i)\b(?:we|I)(?: \w+)? (?:rate|score|rank)d?\b|\b(?:our|my)(?: \w+)? (?:rating|score|rank(?:ing)?|confidence)\b"
    );
    let anyones_score =
        re!(r"(?i)\b(?:scor(?:e[sd]?|ing)|rat(?:ed|ing)|rank(?:s|ed|ing)?|priority|confidence)\b");
    // "My estimate" beside a link to the author's own script is what that script must print.
    let cites_a_script = text_span
        .citations
        .iter()
        .any(|(_, link)| !link.contains("://") && interpreter(address(link)).is_some());
    let own = own
        .find_iter(&text_span.masked_text)
        .filter(|found| !(cites_a_script && re!(r"(?i)estim|schätz|估计").is_match(found.as_str())));
    let mut markers: Vec<_> = own.map(|found| (found.range(), StatementKind::Estimate)).collect();
    markers
        .extend(scoring.find_iter(&text_span.masked_text).map(|found| (found.range(), StatementKind::Score)));
    if !is_cited {
        markers.extend(
            anyones.find_iter(&text_span.masked_text).map(|found| (found.range(), StatementKind::Estimate)),
        );
        markers.extend(
            anyones_score
                .find_iter(&text_span.masked_text)
                .map(|found| (found.range(), StatementKind::Score)),
        );
    }

    let mut kinds: Vec<Option<StatementKind>> = figures
        .iter()
        .map(|figure| {
            (!is_cited && is_out_of_ten(&text_span.masked_text, figure)).then_some(StatementKind::Score)
        })
        .collect();
    for (marker, kind) in markers {
        let from = text_span
            .citations
            .iter()
            .map(|(cite, _)| cite.end)
            .filter(|end| *end <= marker.start)
            .max()
            .unwrap_or(0);
        let until = text_span.citations.iter().map(|(cite, _)| cite.start).find(|start| *start >= marker.end);
        // What follows from an assumption is not one.
        let clause = re!(r";|, (?:so|then|which|giving|but)\b")
            .find_at(&text_span.masked_text, marker.end)
            .map(|end| end.start());
        let until = until.filter(|until| clause.is_none_or(|clause| *until < clause));
        let fits = |figure: &Figure| {
            !figure.is_date() && (kind == StatementKind::Estimate || can_be_a_score(figure, is_cited))
        };
        let within = |start: usize, end: usize| {
            (0..figures.len())
                .filter(move |at| (start..end).contains(&figures[*at].span.start) && fits(&figures[*at]))
        };
        let (behind, ahead): (Vec<usize>, Vec<usize>) = (
            within(from, marker.start).collect(),
            within(marker.end, until.or(clause).unwrap_or(usize::MAX)).collect(),
        );
        let is_aside = re!(r"^[^(\[]{0,30}[)\]]|^[(\[]").is_match(&text_span.masked_text[marker.start..])
            && !re!(r"^[^)\]]*\d").is_match(&text_span.masked_text[marker.start..]);
        // "9,999 workers, assuming the report is right" assumes no figure.
        let looks_back = is_aside
            || !is_cited
            || re!(r"(?i)^(?:is|are|our|my|an?)\b").is_match(&text_span.masked_text[marker.clone()]);
        let applies_backwards = looks_back && ((is_aside && !behind.is_empty()) || ahead.is_empty());
        let reach = if applies_backwards && is_cited && from == 0 {
            nearest(figures, behind.into_iter().rev(), true)
        } else if applies_backwards {
            // A marker that ends a clause after a citation does not reach back past it.
            behind
        } else if until.is_some() || (is_cited && text_span.citations.is_empty()) {
            nearest(figures, ahead.into_iter(), false)
        } else {
            ahead
        };
        for at in reach {
            kinds[at] = kinds[at].or(Some(kind));
        }
    }
    // The scale of a score is part of it.
    for at in 1..figures.len() {
        let gap = text_span.masked_text.get(figures[at - 1].span.end..figures[at].span.start);
        if kinds[at - 1] == Some(StatementKind::Score)
            && gap.is_some_and(|gap| matches!(gap.trim(), "/" | "out of" | "of"))
        {
            kinds[at] = Some(StatementKind::Score);
        }
    }
    kinds
}

/// Beside a citation, a large or a percentage "score" is somebody's measurement.
pub fn can_be_a_score(figure: &Figure, is_cited: bool) -> bool {
    match figure.unit {
        Unit::Plain if is_cited => figure.value <= Decimal::TEN,
        Unit::Plain | Unit::Percent => !is_cited && figure.value <= Decimal::ONE_HUNDRED,
        _ => false,
    }
}

/// The first of these figures, with the other end of its range.
fn nearest(figures: &[Figure], mut order: impl Iterator<Item = usize>, backwards: bool) -> Vec<usize> {
    let Some(first) = order.next() else { return Vec::new() };
    let other = order.next().filter(|other| figures[if backwards { first } else { *other }].ends_range);
    [first].into_iter().chain(other).collect()
}

fn is_out_of_ten(text: &str, figure: &Figure) -> bool {
    let is_share =
        re!(r"^\s*(?:/|out of)\s*(?:5|10) (?:of |\w+s\b)").is_match(after(text, figure.span.end, 30));
    let is_rating = re!(r"^\s*(?:/|out of)\s*(?:5|10)(?:[^\d,.]|[,.]\D|[,.]?$)").is_match(after(
        text,
        figure.span.end,
        14,
    ));
    figure.value <= Decimal::TEN && figure.unit == Unit::Plain && is_rating && !is_share
}

/// Whether a figure asks for no source: a date or a small count in passing, a name's number, a conversion.
pub fn is_incidental(text: &str, figure: &Figure, is_cited: bool, is_operand: bool) -> bool {
    let is_whole = figure.unit == Unit::Plain && figure.step == Decimal::ONE;
    let is_small = is_whole && figure.value <= Decimal::TEN;
    if is_operand {
        let is_constant = is_whole
            && ([2, 12, 24, 52, 60, 365].map(Decimal::from).contains(&figure.value)
                || is_power_of_ten(figure));
        let is_period = re!(r"^[ -](?:year|month|week|day|hour)").is_match(after(text, figure.span.end, 8));
        return is_constant || (is_small && (is_period || !is_cited));
    }
    let is_ordinal = re!(r"(?i)(?:st|nd|rd|th)$").is_match(&text[figure.span.clone()])
        && !text[figure.span.clone()].ends_with("and");
    // "The four baselines", "second of five" and "a third" count nothing that a source would spell out.
    let is_already_known =
        re!(r"(?i)\b(?:the|these|those|all|our|my|other|(?:\w+(?:st|th)|second|third) of) $")
            .is_match(before(text, figure.span.start, 20));
    let is_filler = figure.in_words
        && is_whole
        && (figure.value < 3.into()
            || is_ordinal
            || (is_small && is_already_known)
            || re!(r"^[ -](?:third|quarter|fifth|tenth)").is_match(after(text, figure.span.end, 10)));
    let is_named = figure.unit == Unit::Plain
        && re!(r"[^.:!?|\s] +\p{Lu}\pL* $|(?i:version):? $").is_match(before(text, figure.span.start, 30))
        && !text[figure.span.clone()].contains(',');
    let is_age = re!(r"(?i)\bage[ds]? (?:of )?$").is_match(before(text, figure.span.start, 12));
    // 100 miles (161 km)
    let is_conversion = re!(r"\d ?\pL+ \($").is_match(before(text, figure.span.start, 24))
        && re!(r"^ ?(?:km|mi|m|ft|cm|in|kg|lb|ha|acres|miles|feet|km2|km²|°[CF])\)").is_match(after(
            text,
            figure.span.end,
            10,
        ));
    is_filler
        || is_conversion
        || (!is_cited
            && (figure.is_date() || is_small || is_named || is_age || (figure.in_words && is_whole)))
}

fn is_power_of_ten(figure: &Figure) -> bool {
    figure.unit != Unit::Percent && figure.digits() == 1 && figure.value.to_string().starts_with('1')
}

/// Whether a number names something, and measures nothing. In a heading or a row's head most numbers do.
pub fn is_label(text: &str, figure: &Figure, is_in_a_title: bool) -> bool {
    let (head, tail) = (before(text, figure.span.start, 40), after(text, figure.span.end, 40));
    if figure.unit == Unit::Percent {
        return re!(r"^ (?:CI|UI|PI|(?:confidence|credible|uncertainty|prediction) |intervals?\b)")
            .is_match(tail);
    }
    if re!(r"(?i)(?:\b(?:per|je|pro|pour|par|por|cada|на)[ -]|每|\pL ?/ ?)$").is_match(head)
        && is_power_of_ten(figure)
    {
        return true;
    }
    let is_named = re!(
        r"(?i)\b(?:rule|scope|level|class|grade|type|stage|title|form|schedule|regulation|directive|resolution|category|group|zone|wave|week|quarter|model|no\.) $"
    );
    // In "last week 450 people died" the number is not the week's.
    let counts_something = figure.value > 53.into()
        && re!(r"^ (?:\p{Ll}{3,}s|people|staff|men|women|children)\b").is_match(tail);
    let is_in_a_name = re!(r"(?:\b(?i:top|iso|iec|ifrs|ias|asc)|S&P|FTSE|STOXX|Fortune|Nasdaq|Nikkei|Russell|H\.R\.) $|\(E[UC]\) (?:\d+/)?$").is_match(head)
        || re!(r"^\([a-z]\)").is_match(tail);
    let is_an_era = figure.value < Decimal::ONE_HUNDRED
        && re!(r"^(?:(?:st|nd|rd|th)?[- ]century|['’]?s\b|世[纪紀]|年代)").is_match(tail);
    if (is_in_a_name || is_an_era) && figure.step == Decimal::ONE {
        return true;
    }
    let is_period = re!(r"^(?:[-–] ?\d+)?[-‑](?:year|month|week|day|hour)\b").is_match(tail)
        && !re!(r"^[-‑]year[- ]old\b").is_match(tail);
    let is_age = re!(
        r"(?i)\bage[ds]?(?: groups?)? (?:(?:over|under|above|below|between) )?(?:\d+ ?(?:[-–]|to|and) ?)?$"
    )
    .is_match(head);
    let is_bound = figure.hedge != Hedge::None
        || figure.ends_range
        || re!(r"^(?:\+| ?(?:[-–]|to|and|or) ?(?:\d|over|older|above|under))").is_match(tail);
    let is_short_number = figure.unit == Unit::Plain && figure.value < Decimal::ONE_THOUSAND;
    let is_whole = figure.step == Decimal::ONE;
    is_short_number
        && ((is_whole && (is_in_a_title || (is_named.is_match(head) && !counts_something)))
            || is_period
            || (is_age && is_bound))
}

/// Whether the claim's words may be about another figure, which this one is set against. In "it has 40 more" they
/// name the figure that this one is a difference from.
pub fn is_comparison(text: &str, figure: &Figure) -> bool {
    let head = before(text, figure.span.start, 60);
    re!(r"(?i)\b(?:from|after|than|versus|vs\.?|against|compared (?:with|to)|gegenüber|contre|frente a) (?:\w+ ){0,2}$").is_match(head)
        || re!(r"(?i)\b(?:previous|prior|earlier|preceding|before|later|following|vorjahr)\b").is_match(text)
        || re!(r"(?i)^ (?:more|fewer|less|higher|lower|mehr|weniger)\b").is_match(after(text, figure.span.end, 20))
}

/// The minus sign that stands before a figure, if one does.
pub fn sign_of<'t>(text: &'t str, figure: &Figure) -> &'t str {
    let sign = re!(r"[-−–]$").find(before(text, figure.span.start, 3));
    sign.filter(|_| figure.is_negative).map_or("", |sign| sign.as_str())
}
