//! Moves a table's title and its note on units from the text around it into its caption.

use super::grid::LONGEST_SECTION_NAME;
use super::piece::{PagePiece, PieceContent};

const TABLE_WORDS: [&str; 8] = ["table", "tab.", "tabelle", "tableau", "tabla", "exhibit", "schedule", "表"];
const CHART_WORDS: [&str; 4] = ["figure", "fig.", "chart", "图"];
const UNIT_WORDS: [&str; 8] = ["thousand", "million", "billion", "percent", "dollars", "000", "单位", "単位"];
const UNIT_STARTS: [&str; 5] = ["in ", "dollars in", "$ in", "单位", "単位"];
/// How many paragraphs a caption may have.
const MOST_PARTS: usize = 4;
/// In characters. Only the title itself may be longer.
const LONGEST_PART: usize = 160;
const LONGEST_TITLE: usize = 500;
/// In points.
const WIDEST_GAP: f64 = 45.0;

/// Whether the text starts like `Table 3.` or `Table A-1 Prices`, but not like `Table 3 shows`.
pub fn is_title(text: &str) -> bool {
    TABLE_WORDS.iter().any(|word| starts_with_numbered(word, text))
}

/// Whether the text is the title of a table or of a chart.
pub fn is_any_title(text: &str) -> bool {
    is_title(text) || CHART_WORDS.iter().any(|word| starts_with_numbered(word, text))
}

fn starts_with_numbered(word: &str, text: &str) -> bool {
    let Some((start, rest)) = text.split_at_checked(word.len()) else { return false };
    let mut rest = rest.split_whitespace();
    let Some(number) = rest.next() else { return false };
    let is_number =
        number.contains(|c: char| c.is_ascii_digit()) || number.chars().all(|c| "IVXABCD.:".contains(c));
    let starts_sentence =
        !number.ends_with(':') && rest.next().is_some_and(|next| next.starts_with(char::is_lowercase));
    start.eq_ignore_ascii_case(word) && is_number && !starts_sentence
}

pub fn is_unit_note(text: &str) -> bool {
    let lower = text.to_lowercase();
    let is_set_apart =
        text.ends_with([')', ']', '）']) || UNIT_STARTS.iter().any(|start| lower.starts_with(start));
    is_set_apart && !text.ends_with('.') && UNIT_WORDS.iter().any(|word| lower.contains(word))
}

pub fn attach(pieces: &mut Vec<PagePiece>) {
    let mut index = 0;
    while index < pieces.len() {
        if matches!(pieces[index].content, PieceContent::Table(_)) {
            index += split_off_introduction(pieces, index);
            let above = parts_above(&pieces[..=index]);
            let parts = if above == 0 && has_title_below(&pieces[index..]) {
                index + 1..index + 2
            } else {
                index - above..index
            };
            let texts: Vec<String> = pieces.drain(parts).map(|piece| piece.text().to_owned()).collect();
            index -= above;
            if let PieceContent::Table(grid) = &mut pieces[index].content {
                grid.caption = format!("{} {}", texts.join(" "), grid.caption).trim().to_owned();
            }
        }
        index += 1;
    }
}

/// A filing gives a table no title but a sentence: "The following table shows sales (in millions):".
fn is_introduction(text: &str) -> bool {
    // A short text that ends in a colon is the name of a section of the table.
    let leads_on = text.ends_with(':') && text.split(' ').count() > LONGEST_SECTION_NAME;
    (leads_on || text.starts_with("The following table"))
        && last_sentence_start(text) == 0
        && text.len() <= LONGEST_TITLE
}

fn last_sentence_start(text: &str) -> usize {
    let is_start = |&at: &usize| text[at..].starts_with(char::is_uppercase) && !text[..at].ends_with("U.S. ");
    text.rmatch_indices(". ").map(|(at, stop)| at + stop.len()).find(is_start).unwrap_or(0)
}

/// Makes the sentence that introduces the table at `index` a paragraph of its own. Returns how many pieces that adds.
fn split_off_introduction(pieces: &mut Vec<PagePiece>, index: usize) -> usize {
    let Some(PagePiece { content: PieceContent::Paragraph(text), y }) = pieces[..index].last_mut() else {
        return 0;
    };
    let start = last_sentence_start(text);
    if start == 0 || is_title(text) || !is_introduction(&text[start..]) {
        return 0;
    }
    let introduction = PagePiece { content: PieceContent::Paragraph(text.split_off(start)), y: *y };
    text.pop();
    pieces.insert(index, introduction);
    1
}

fn gap(upper: &PagePiece, lower: &PagePiece) -> f64 {
    (lower.y.start - upper.y.end).abs()
}

/// How many of the pieces before the last one, which is a table, form its caption.
fn parts_above(pieces: &[PagePiece]) -> usize {
    let mut parts = 0;
    for (pair, count) in pieces.windows(2).rev().zip(1..=MOST_PARTS) {
        let text = pair[0].text();
        let length = text.chars().count();
        if length == 0 || gap(&pair[0], &pair[1]) > WIDEST_GAP {
            break;
        }
        if is_title(text) && length <= LONGEST_TITLE {
            return count;
        }

        if count == 1 && is_introduction(text) {
            parts = 1;
        }
        if length > LONGEST_PART {
            break;
        }
        let names_table = parts + 1 == count
            && parts > 0
            && !text.ends_with('.')
            && text.contains(char::is_alphabetic)
            && !is_introduction(pair[1].text());
        if is_unit_note(text) || names_table {
            parts = count;
        }
    }
    parts
}

/// Whether a title follows the first piece, which is a table, and is not closer to the next table.
fn has_title_below(pieces: &[PagePiece]) -> bool {
    let [table, title, rest @ ..] = pieces else { return false };
    let belongs_to_next = rest.first().is_none_or(|next| {
        matches!(next.content, PieceContent::Table(_)) && gap(title, next) < gap(table, title)
    });
    is_title(title.text())
        && title.text().chars().count() <= LONGEST_TITLE
        && gap(table, title) < WIDEST_GAP
        && (rest.is_empty() || !belongs_to_next)
}
