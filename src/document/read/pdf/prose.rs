//! Joins the lines outside tables into paragraphs and headings.

use super::captions::is_any_title;
use super::lines::{TextLine, append_wrapped};
use super::piece::{PagePiece, PieceContent};
use super::words::Extent;

/// In ems, from baseline to baseline.
const SINGLE_SPACING: f64 = 1.6;
const DOUBLE_SPACING: f64 = 2.6;
/// In ems.
const INDENT: f64 = 0.7;
/// A gap this wide within a line, in ems, is not a stretched space.
const TAB: f64 = 2.0;
/// Sizes that differ by this factor belong to different kinds of text.
const OTHER_SIZE: f64 = 1.12;
const LONGEST_HEADING: usize = 150;
const BULLETS: [char; 8] = ['•', '◦', '▪', '■', '●', '‣', '·', '–'];

/// `body_size` is the size of most of the page's text.
pub fn pieces(lines: &[TextLine], body_size: f64) -> Vec<PagePiece> {
    let column = lines.iter().map(|line| line.x).reduce(Extent::union).unwrap_or_default();
    let paragraphs = lines.chunk_by(|above, line| continues(above, line, column));
    paragraphs.map(|lines| piece(lines, body_size)).collect()
}

fn piece(lines: &[TextLine], body_size: f64) -> PagePiece {
    let mut text = String::new();
    for line in lines {
        append_wrapped(&mut text, &line.text());
    }
    let is_heading = lines[0].size > OTHER_SIZE * body_size
        && text.chars().count() <= LONGEST_HEADING
        && text.contains(char::is_alphabetic)
        && !ends_sentence(&text);
    let content = if is_heading { PieceContent::Heading(text) } else { PieceContent::Paragraph(text) };
    PagePiece { content, y: height_of(lines) }
}

pub fn height_of(lines: &[TextLine]) -> Extent {
    let heights = lines.iter().map(|line| Extent { start: line.baseline - line.size, end: line.baseline });
    heights.reduce(Extent::union).unwrap_or_default()
}

pub fn ends_sentence(text: &str) -> bool {
    text.trim_end_matches(['"', '”', '’', ')']).ends_with(['.', '?', '!', ':', '。', '：'])
}

fn has_tab(line: &TextLine) -> bool {
    line.phrases.windows(2).any(|pair| pair[1].x.start - pair[0].x.end > TAB * line.size)
}

/// A list's number or a term, and then running text.
fn is_list_item(line: &TextLine) -> bool {
    line.phrases.len() == 2 && !line.is_long(&line.phrases[0]) && line.is_long(&line.phrases[1])
}

fn continues(above: &TextLine, line: &TextLine, column: Extent) -> bool {
    let (before, text) = (above.text(), line.text());
    let distance = line.distance_from(above);
    let is_other_size = line.size.max(above.size) > OTHER_SIZE * line.size.min(above.size);
    if distance > DOUBLE_SPACING
        || has_tab(above) && !is_list_item(above)
        || has_tab(line)
        || text.starts_with(BULLETS)
    {
        return false;
    }
    if text.starts_with(char::is_lowercase) && !is_list_item(line) {
        return true;
    }
    let next_word = line.phrases[0].words[0].x.length().min(column.length() / 4.0);
    let ends_early = above.x.end + next_word + column.length() / 10.0 < column.end;
    if is_other_size || is_any_title(&text) && (ends_early || distance > SINGLE_SPACING) {
        false
    } else if ends_sentence(&before) {
        let is_indented = line.x.start - above.x.start > INDENT * line.size && above.phrases.len() == 1;
        distance < SINGLE_SPACING && !ends_early && !is_indented && !is_list_item(line)
    } else {
        distance < SINGLE_SPACING || !ends_early
    }
}
