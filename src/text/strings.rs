//! Small operations on strings: cleaning, cutting, naming and hashing.

use std::borrow::Cow;

use sha2::{Digest, Sha256};

use super::pattern::re;

/// Without the characters that steer a terminal or reverse the reading order.
pub fn printable(text: &str) -> String {
    let steers = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().filter(|&c| matches!(c, '\n' | '\t') || !steers(c)).collect()
}

/// Without the codes for colours, links and the cursor that text from a terminal brings along.
pub fn uncoloured(text: &str) -> Cow<'_, str> {
    // Every file passes through here, and few are worth compiling the pattern for.
    if !text.contains('\x1b') {
        return Cow::Borrowed(text);
    }
    re!(r"\x1b\[[0-9;:?]*[A-Za-z]|\x1b\(B|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)").replace_all(text, "")
}

pub fn one_line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// At most `limit` characters, ending in an ellipsis at a word's end if it had to be cut.
pub fn clip(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    let head: String = text.chars().take(limit.saturating_sub(1)).collect();
    let end = head.rfind(char::is_whitespace).filter(|&at| at > head.len() / 2).unwrap_or(head.len());
    format!("{}…", head[..end].trim_end())
}

/// The end of a command's output: at most `limit` bytes, from the start of a line if it has one.
pub fn tail(text: &str, limit: usize) -> &str {
    let text = text.trim_end();
    if text.len() <= limit {
        return text;
    }
    let end = &text[text.ceil_char_boundary(text.len() - limit)..];
    end.split_once('\n').map_or(end, |(_, whole_lines)| whole_lines)
}

/// The start and the end of a long output, since the cause of a failure may be at either.
pub fn both_ends(text: &str, limit: usize) -> String {
    let text = text.trim();
    if text.len() <= limit {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(limit / 3)];
    format!(
        "{}\n[...]\n{}",
        start.rsplit_once('\n').map_or(start, |(lines, _)| lines),
        tail(text, limit - limit / 3)
    )
}

/// Lower-case runs of letters and digits.
pub fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// The numbers in digits, without their commas.
pub fn numbers(text: &str) -> std::collections::BTreeSet<String> {
    re!(r"\d+(?:[.,]\d+)*").find_iter(text).map(|number| number.as_str().replace(',', "")).collect()
}

/// The first of `stem.md`, `stem-2.md` and so on that is not taken.
pub fn free_name(stem: &str, ending: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut names =
        (1..).map(|n| if n == 1 { format!("{stem}{ending}") } else { format!("{stem}-{n}{ending}") });
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

pub fn sha256(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

/// The hash of some texts, each followed by a line break.
pub fn sha256_of_parts<'a>(parts: impl Iterator<Item = &'a str>) -> String {
    hex(&parts.fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update("\n")).finalize())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `2026-01-31 09:00 UTC`
pub fn minute(time: time::OffsetDateTime) -> String {
    format!("{} {:02}:{:02} UTC", time.date(), time.hour(), time.minute())
}

/// `1 draft`, `2 drafts`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clip_counts_characters_and_cuts_between_words() {
        assert_eq!(clip("привет мир и всем", 12), "привет мир…");
        assert_eq!(clip("short", 5), "short");
    }

    #[test]
    fn one_line_drops_breaks_and_escapes() {
        assert_eq!(one_line(" a\r\n\u{1b}[31mb\u{2028}c\u{202e} "), "a [31mb c");
    }
}
