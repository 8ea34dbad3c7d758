//! Cutting a paragraph into sentences, each with its own citations.

use super::blocks::TextSpan;
use crate::document::is_german_day;
use crate::evidence::figure::{after, before};
use crate::evidence::quotation;
use crate::text::re;

/// A citation that follows a full stop belongs to the sentence before it.
pub fn sentences(text_span: &TextSpan) -> Vec<TextSpan> {
    let abbreviation = re!(
        r"(?:\b\p{Lu}|\pL\.\pL|\b(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Gov|Sen|Rep|Rev|Lt|Col|Capt|Sgt|Inc|Ltd|Co|Corp|Bros|No|Nos|Fig|Vol|Dept|Mrd|Mio|Tsd|Nr|Abb|Abs|Sra?|Mme|bzw|vgl|ggf|inkl|rd|env|млн|млрд|тыс|г|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|al|vs?|cf|ca?|pp?|approx|est|no))$"
    );
    let quoted = quotation::spans(&text_span.masked_text);
    let mut starts = vec![0];
    for stop in re!(r#"[.!?。！？؟।]["”’“»」』')）]*"#).find_iter(&text_span.masked_text) {
        let mut end = stop.end();
        for (cite, _) in
            &text_span.citations[text_span.citations.partition_point(|(cite, _)| cite.start < stop.end())..]
        {
            let (gap, rest) =
                (text_span.text.get(end..cite.start).unwrap_or_default(), &text_span.text[cite.end..]);
            // Unless the link is the next sentence's subject.
            let is_trailing = re!(r"(?i)^[\s,;(（\[]*(?:(?:sources?|see):?\s*)?$").is_match(gap)
                && !re!(r"^(?:['’]s)? +\p{Ll}").is_match(rest);
            if !is_trailing {
                break;
            }
            end = end.max(cite.end + re!(r"^[)）\]]*\.?").find(rest).map_or(0, |close| close.end()));
        }
        let last_opened = quoted[..quoted.partition_point(|span| span.start < stop.start())].last();
        let is_open = last_opened.is_some_and(|span| end < span.end);
        let starts_anew =
            re!(r#"^\s+["“‘„«¿¡(\[$€£]?[\p{Lu}\p{Lo}\d]"#).is_match(after(&text_span.text, end, 16))
                || stop.as_str().starts_with(['。', '！', '？']);
        let is_short_form = stop.as_str() == "."
            && end == stop.end()
            && (abbreviation.is_match(before(&text_span.text, stop.start(), 12))
                || is_german_day(before(&text_span.text, end, 8), after(&text_span.text, end, 16)));
        if starts_anew && !is_open && !is_short_form && starts.last() < Some(&end) {
            starts.push(end + text_span.text[end..].len() - text_span.text[end..].trim_start().len());
        }
    }
    let ends = starts.iter().skip(1).copied().chain([text_span.text.len()]);
    starts
        .iter()
        .zip(ends)
        .filter(|(start, end)| *start < end)
        .map(|(start, end)| text_span.slice(*start..end))
        .collect()
}
