//! A pin: the fragment of a link that points to one place in a document, in the form that a browser knows.

use std::ops::RangeInclusive;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::location::{Grid, Location, column_letters};
use crate::text::re;

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.');
/// How many words of each end of a passage its pin holds.
const WORDS_AT_EACH_END: usize = 4;

type Numbers = RangeInclusive<u32>;

#[derive(Debug, Clone, PartialEq)]
pub enum Pin {
    /// `#:~:text=`, as one quotation for each passage that it names.
    Text(Vec<String>),
    /// `#page=7`
    Page(u32),
    /// `#L12` or `#L12-L15`
    Lines(Numbers),
    /// `#cell=3,2`, `#row=5-7` and `#col=2` as in RFC 7111, or `#Sheet1!B4`.
    Cells { sheet: Option<String>, areas: Vec<(Numbers, Numbers)> },
}

/// A link without its fragment, which names the document.
pub fn address(link: &str) -> &str {
    link.split_once('#').map_or(link, |(address, _)| address)
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// `*` is the last row or column, and a number too large to hold is past any.
fn number(text: &str) -> u32 {
    text.parse().unwrap_or(u32::MAX)
}

fn column_number(letters: &str) -> u32 {
    letters.bytes().fold(0, |number, letter| number * 26 + u32::from(letter.to_ascii_uppercase() - b'A') + 1)
}

/// A text fragment is `[prefix-,]start[,end][,-suffix]`.
fn quotation(directive: &str) -> String {
    let mut quotation = String::new();
    let mut has_start = false;
    for part in directive.split(',') {
        let is_context = part.ends_with('-') || part.starts_with('-');
        quotation.push_str(if has_start && !is_context { " … " } else { " " });
        quotation.push_str(&decoded(part.trim_matches('-')));
        has_start |= !is_context;
    }
    quotation
}

impl Pin {
    /// `None` if the link has no fragment, or an ordinary anchor.
    pub fn of(link: &str) -> Option<Self> {
        let (_, fragment) = link.split_once('#')?;
        if let Some((_, directives)) = fragment.split_once(":~:") {
            let texts = directives.split('&').filter_map(|directive| directive.strip_prefix("text="));
            return Some(Self::Text(texts.map(quotation).collect()));
        }
        let fragment = decoded(fragment);
        let range = |found: &regex::Captures, first: usize, last: usize| {
            number(&found[first])..=number(found.get(last).map_or(&found[first], |last| last.as_str()))
        };
        if let Some(found) = re!(r"(?:^|&)page=([0-9]+)").captures(&fragment) {
            return Some(Self::Page(number(&found[1])));
        }
        if let Some(found) = re!(r"^L([0-9]+)(?:C[0-9]+)?(?:-L?([0-9]+)(?:C[0-9]+)?)?$").captures(&fragment) {
            return Some(Self::Lines(range(&found, 1, 2)));
        }
        if let Some(found) =
            re!(r"^'?(.+?)'?!\$?([A-Za-z]{1,3})\$?([0-9]+)(?::\$?([A-Za-z]{1,3})\$?([0-9]+))?$")
                .captures(&fragment)
        {
            let columns = column_number(&found[2])
                ..=column_number(found.get(4).map_or(&found[2], |last| last.as_str()));
            return Some(Self::Cells {
                sheet: Some(found[1].to_owned()),
                areas: vec![(range(&found, 3, 5), columns)],
            });
        }
        let (kind, list) = fragment.split_once('=')?;
        let area = |area: &str| {
            let cells = re!(r"^([0-9]+),([0-9]+)(?:-([0-9]+|\*),([0-9]+|\*))?$").captures(area);
            let lines = re!(r"^([0-9]+)(?:-([0-9]+|\*))?$").captures(area);
            match kind {
                "cell" => cells.map(|found| (range(&found, 1, 3), range(&found, 2, 4))),
                "row" => lines.map(|found| (range(&found, 1, 2), 1..=u32::MAX)),
                "col" => lines.map(|found| (1..=u32::MAX, range(&found, 1, 2))),
                _ => None,
            }
        };
        Some(Self::Cells { sheet: None, areas: list.split(';').map(area).collect::<Option<_>>()? })
    }

    /// Whether a place is inside the pin. A text pin must be looked for instead.
    pub fn covers(&self, location: &Location) -> bool {
        match (self, location) {
            (Self::Page(page), Location::Page(other) | Location::Slide(other)) => page == other,
            (
                Self::Lines(lines),
                Location::Line(line) | Location::Cell { grid: Grid::File, row: line, .. },
            ) => lines.contains(line),
            (Self::Cells { sheet, areas }, Location::Cell { grid, row, column }) => {
                let is_its_sheet = match (sheet, grid) {
                    (Some(sheet), Grid::Sheet(name)) => sheet.to_lowercase() == name.to_lowercase(),
                    (Some(_), _) => false,
                    (None, _) => true,
                };
                is_its_sheet
                    && areas.iter().any(|(rows, columns)| rows.contains(row) && columns.contains(column))
            }
            _ => false,
        }
    }
}

/// The fragment that points to `text`, which starts at `location`.
pub fn fragment(location: &Location, text: &str) -> String {
    let encoded = |words: &[&str]| utf8_percent_encode(&words.join(" "), ENCODED).to_string();
    match location {
        Location::Page(page) => format!("#page={page}"),
        Location::Line(first) => match text.trim_end().matches('\n').count() as u32 {
            0 => format!("#L{first}"),
            more => format!("#L{first}-L{}", first + more),
        },
        Location::Cell { grid: Grid::File, row, column } => format!("#cell={row},{column}"),
        Location::Cell { grid: Grid::Sheet(name), row, column } => {
            format!("#{}!{}{row}", encoded(&[name]), column_letters(*column))
        }
        Location::Slide(_) | Location::Paragraph(_) | Location::Cell { grid: Grid::Table(_), .. } => {
            let words: Vec<&str> = text.split_whitespace().collect();
            if words.len() <= 2 * WORDS_AT_EACH_END {
                return format!("#:~:text={}", encoded(&words));
            }
            let (start, end) = (&words[..WORDS_AT_EACH_END], &words[words.len() - WORDS_AT_EACH_END..]);
            format!("#:~:text={},{}", encoded(start), encoded(end))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_places_own_fragment_covers_it_and_not_its_neighbour() {
        let cell = |grid: Grid, row| Location::Cell { grid, row, column: 28 };
        let sheet = || Grid::Sheet("By year (2)".into());
        let pairs = [
            (Location::Page(7), Location::Page(8)),
            (Location::Line(12), Location::Line(13)),
            (cell(Grid::File, 3), cell(Grid::File, 4)),
            (cell(sheet(), 4), cell(Grid::Sheet("Other".into()), 4)),
        ];
        for (place, neighbour) in pairs {
            let pin = Pin::of(&format!("a{}", fragment(&place, "x"))).unwrap();
            assert!(pin.covers(&place) && !pin.covers(&neighbour), "{place}");
        }
        assert!(Pin::of("a#row=1;5-*").unwrap().covers(&cell(Grid::File, 9)));
        assert!(Pin::of("a#'by year (2)'!$AA$1:AC9").unwrap().covers(&cell(sheet(), 4)));
    }

    #[test]
    fn a_text_fragment_is_a_quotation_and_an_anchor_is_no_pin() {
        assert_eq!(
            Pin::of("a#top:~:text=it-,fell%20by,27%25,-now"),
            Some(Pin::Text(vec![" it fell by … 27% now".into()]))
        );
        assert_eq!([Pin::of("a#results"), Pin::of("a#x=1"), Pin::of("a")], [None, None, None]);
    }
}
