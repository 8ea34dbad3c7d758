//! What a claim's mark opens: each figure at its very place in its source.

use std::ops::Range;

use crate::document::address;
use crate::evidence::position_of;
use crate::evidence::receipt::{ClaimCheck, Excerpt};
use crate::text::markup::escape;
use crate::text::{self, re};

/// Gives the address on the site for a link of the document, if it has one.
pub type Linker<'a> = &'a dyn Fn(&str) -> Option<String>;

fn marked(words: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.sort_by_key(|span| span.start);
    let (mut html, mut done) = (String::new(), 0);
    for span in spans {
        if span.start >= done && !span.is_empty() {
            html +=
                &format!("{}<mark>{}</mark>", escape(&words[done..span.start]), escape(&words[span.clone()]));
            done = span.end;
        }
    }
    html + &escape(&words[done..])
}

fn whole(excerpt: &Excerpt) -> String {
    format!("{}{}{}", excerpt.before, excerpt.figure, excerpt.after)
}

fn span_of(excerpt: &Excerpt) -> Range<usize> {
    excerpt.before.len()..excerpt.before.len() + excerpt.figure.len()
}

fn aside(html: &str) -> String {
    format!("<span class=\"aside\">{html}</span>")
}

fn source_link(link: &str, linker: Linker) -> String {
    let name =
        percent_encoding::percent_decode_str(address(link).trim_start_matches("../")).decode_utf8_lossy();
    match linker(link) {
        Some(target) => {
            format!("<a href=\"{}\" rel=\"noreferrer nofollow\">{}</a>", escape(&target), escape(&name))
        }
        None => escape(&name),
    }
}

/// Figures of one sentence or one row. A mark stands inside a paragraph, where a table can only be made of spans.
fn place(group: &[&Excerpt], claim: &ClaimCheck, linker: Linker) -> String {
    let first = group[0];
    let shown = if first.row.is_empty() {
        format!(
            "<span class=\"passage\">{}</span>",
            marked(&whole(first), group.iter().map(|it| span_of(it)).collect())
        )
    } else {
        let cell = |(column, [head, cell]): (usize, &[String; 2])| {
            let here: Vec<&&Excerpt> = group.iter().filter(|excerpt| excerpt.column == column).collect();
            let value = here
                .first()
                .map_or(escape(cell), |it| marked(&whole(it), here.iter().map(|it| span_of(it)).collect()));
            format!(
                "<span class=\"cell\"><span class=\"head\">{}</span><span>{value}</span></span>",
                escape(head)
            )
        };
        // The owner's own table may be private, so of its other cells only those that the claim speaks of are shown.
        let heads = claim.figures.iter().filter_map(|figure| figure.heads.as_ref());
        let named: Vec<String> = heads.chain([&claim.text]).flat_map(|words| text::words(words)).collect();
        let is_shown = |(column, [_, cell]): &(usize, &[String; 2])| {
            text::is_web_link(&first.link)
                || *column == 0
                || group.iter().any(|excerpt| excerpt.column == *column)
                || text::words(cell).all(|word| named.contains(&word))
        };
        let caption = if first.caption.is_empty() { String::new() } else { aside(&escape(&first.caption)) };
        format!(
            "<span class=\"passage\">{caption}<span class=\"row\">{}</span></span>",
            first.row.iter().enumerate().filter(is_shown).map(cell).collect::<String>()
        )
    };
    let mut places: Vec<&str> = group.iter().map(|excerpt| excerpt.at.as_str()).collect();
    places.dedup();
    shown + &aside(&format!("{}, {}", source_link(&first.link, linker), escape(&places.join("; "))))
}

/// A passage with the words marked that the claim quotes or was ruled on. A receipt from an earlier release does not
/// say where in its passages a figure stands, so a figure is marked only if it stands there just once.
fn passage(passage: &str, claim: &ClaimCheck, marks_figures: bool) -> String {
    // Headings run into the text around them.
    let words = text::one_line(re!(r"(?:^| )#{1,6} ").replace_all(passage, " · ").trim_start_matches(" · "));
    let all = claim.passages.join("\n");
    let only_place = |printed: &String| {
        let length = printed.trim_start_matches('-').len();
        let first = position_of(printed, &all)?;
        let start = position_of(printed, &words)
            .filter(|_| position_of(printed, &all[first + length..]).is_none())?;
        Some(start..start + length)
    };
    let printed = claim
        .figures
        .iter()
        .filter(|_| marks_figures)
        .map(|figure| figure.printed.as_ref().unwrap_or(&figure.text));
    let quoted = re!(r#"[“"]([^”"]{8,})[”"]"#)
        .captures_iter(&claim.text)
        .filter_map(|found| Some(found.get(1)?.as_str()));
    let quoted =
        quoted.chain(claim.quote.as_deref().filter(|_| claim.figures.is_empty())).filter_map(|quote| {
            let quote = text::one_line(quote.trim_end_matches('…'));
            words.find(&quote).map(|start| start..start + quote.len())
        });
    marked(&words, printed.filter_map(only_place).chain(quoted).collect())
}

pub fn of_claim(claim: &ClaimCheck, linker: Linker) -> String {
    // A year mostly says which figure is meant, and is shown only if the claim has no other.
    let is_year = |excerpt: &&Excerpt| {
        let ends_span = excerpt.figure.len() == 2 && re!(r"\b(?:19|20)\d\d[-–/]$").is_match(&excerpt.before);
        (ends_span || re!(r"^(?:19|20)\d\d$").is_match(&excerpt.figure))
            && (excerpt.row.is_empty() || excerpt.column == 0)
    };
    let mut excerpts: Vec<&Excerpt> =
        claim.figures.iter().filter_map(|figure| figure.excerpt.as_ref()).collect();
    if !excerpts.iter().all(is_year) {
        excerpts.retain(|excerpt| !is_year(excerpt));
    }
    let mut groups: Vec<Vec<&Excerpt>> = Vec::new();
    for excerpt in &excerpts {
        let is_same_place = |other: &Excerpt| {
            address(&other.link) == address(&excerpt.link)
                && (other.caption == excerpt.caption && other.row == excerpt.row)
                && (!other.row.is_empty() || whole(other) == whole(excerpt))
        };
        match groups.iter_mut().find(|group| is_same_place(group[0])) {
            Some(group) => group.push(excerpt),
            None => groups.push(vec![excerpt]),
        }
    }
    let mut html: String = groups.iter().map(|group| place(group, claim, linker)).collect();

    let untraced = claim
        .figures
        .iter()
        .filter(|figure| figure.excerpt.is_none())
        .filter_map(|figure| figure.repeats.as_ref());
    let mut originals: Vec<&String> = Vec::new();
    for repeat in untraced {
        if !originals.contains(&&repeat.statement) && !re!(r"^(?:19|20)\d\d$").is_match(&repeat.figure) {
            html += &aside(&format!(
                "{} repeats this, from elsewhere in the work: “{}”",
                escape(&repeat.figure),
                escape(&repeat.statement)
            ));
            originals.push(&repeat.statement);
        }
    }
    let is_in_trouble = !claim.is_checked();
    let passages = claim
        .passages
        .iter()
        .filter(|it| !originals.contains(it))
        .map(|it| passage(it, claim, excerpts.is_empty()));
    let mut passages: Vec<String> = passages.collect();
    if !is_in_trouble && (!excerpts.is_empty() || passages.iter().any(|passage| passage.contains("<mark>"))) {
        passages.retain(|passage| passage.contains("<mark>"));
    }
    html.extend(passages.iter().map(|passage| format!("<span class=\"passage\">{passage}</span>")));

    let is_shown = |link: &&String| excerpts.iter().any(|excerpt| address(&excerpt.link) == address(link));
    let sources: Vec<String> =
        claim.sources.iter().filter(|link| !is_shown(link)).map(|link| source_link(link, linker)).collect();
    let lines = [
        (!claim.missing.is_empty()).then(|| format!("Not found: {}", escape(&claim.missing.join(", ")))),
        claim.doubt.as_deref().or(claim.cause.as_deref()).map(escape),
        claim.reason.as_deref().map(|reason| format!("The reason given: {}", escape(reason))),
        (!sources.is_empty()).then(|| format!("Source: {}", sources.join(", "))),
    ];
    html + &lines.iter().flatten().map(|line| aside(line)).collect::<String>()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn evidence(figure: serde_json::Value, passage: &str) -> String {
        let claim = json!({ "line": 1, "text": "T", "sources": ["s"], "status": "located", "missing": [], "passages": [passage], "figures": [figure] });
        of_claim(&serde_json::from_value(claim).unwrap(), &|_| None)
    }

    #[test]
    fn only_the_place_that_the_receipt_names_is_marked() {
        let excerpt = json!({ "link": "s", "at": "line 1", "before": "COVID-19 took ", "figure": "19", "after": " of 19.0" });
        let html = evidence(
            json!({ "text": "19", "kind": "sourced", "printed": "19", "excerpt": excerpt }),
            "Another 19",
        );
        assert!(
            html.contains("COVID-19 took <mark>19</mark> of 19.0") && !html.contains("Another"),
            "{html}"
        );
    }

    #[test]
    fn an_older_receipt_gets_a_mark_only_where_there_is_no_choice() {
        let figure = json!({ "text": "22", "kind": "sourced", "printed": "22" });
        assert!(evidence(figure.clone(), "22.0 and 22").contains("22.0 and <mark>22</mark>"));
        assert!(!evidence(figure, "22 or 22").contains("<mark>"));
    }
}
