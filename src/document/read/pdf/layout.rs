//! Turns the words and rules of a page into headings, paragraphs and tables, in reading order.

use super::grid::PageTable;
use super::lines::{TextLine, append_wrapped};
use super::piece::{PagePiece, PieceContent};
use super::rules::Rules;
use super::words::Word;
use super::{aligned, captions, flow, prose, ruled};

/// In characters. More text than this between two parts of a table is not just a page's footer or header.
const LONGEST_TEXT_BETWEEN: usize = 200;

pub fn pieces(mut words: Vec<Word>, rules: &Rules) -> Vec<PagePiece> {
    let ruled_tables = ruled::take_tables(&mut words, rules);
    let body_size = median_size(&words);
    let mut pieces: Vec<PagePiece> = Vec::new();
    for region in flow::regions(words, rules) {
        let mut more = Vec::new();
        for lines in region.chunk_by(|a, b| a.table().is_none() && b.table().is_none()) {
            match lines[0].table().map(|index| &ruled_tables[index]) {
                Some(found) => {
                    more.push(PagePiece { content: PieceContent::Table(found.grid.clone()), y: found.y })
                }
                None => more.extend(unruled_pieces(lines, rules, body_size)),
            }
        }
        append_region(&mut pieces, more);
    }
    captions::attach(&mut pieces);
    pieces
}

fn median_size(words: &[Word]) -> f64 {
    let mut sizes: Vec<f64> = words.iter().map(|word| word.size).collect();
    sizes.sort_by(f64::total_cmp);
    sizes.get(sizes.len() / 2).copied().unwrap_or_default()
}

fn unruled_pieces(lines: &[TextLine], rules: &Rules, body_size: f64) -> Vec<PagePiece> {
    let mut pieces = Vec::new();
    let mut done = 0;
    for (taken, grid) in aligned::tables(lines, rules) {
        pieces.extend(prose::pieces(&lines[done..taken.start], body_size));
        done = taken.end;
        pieces.push(PagePiece { content: PieceContent::Table(grid), y: prose::height_of(&lines[taken]) });
    }
    pieces.extend(prose::pieces(&lines[done..], body_size));
    pieces
}

/// A sentence may go on from the foot of one column to the top of the next.
fn append_region(pieces: &mut Vec<PagePiece>, mut region: Vec<PagePiece>) {
    if let Some(PagePiece { content: PieceContent::Paragraph(text), .. }) = pieces.last_mut()
        && !prose::ends_sentence(text)
        && region.first().is_some_and(|next| next.text().starts_with(char::is_lowercase))
    {
        append_wrapped(text, region.remove(0).text());
    }
    pieces.append(&mut region);
}

/// Repeats a table's head over each later part of it, which a page break or a line of text has cut off.
/// `previous` is the table that ended the page before. Returns the table that ends this page.
pub fn continue_tables(mut previous: Option<PageTable>, pieces: &mut [PagePiece]) -> Option<PageTable> {
    let mut characters_between = 0;
    for piece in pieces {
        characters_between += piece.text().chars().count();
        if characters_between > LONGEST_TEXT_BETWEEN {
            previous = None;
        }
        if let PieceContent::Table(grid) = &mut piece.content {
            if let Some(previous) = previous.filter(|previous| is_continuation(previous, grid)) {
                grid.rows.splice(..0, previous.rows.into_iter().take(previous.head_rows));
                grid.head_rows = previous.head_rows;
                if grid.caption.is_empty() {
                    grid.caption = previous.caption;
                }
            }
            previous = Some(grid.clone());
            characters_between = 0;
        }
    }
    previous
}

fn is_continuation(previous: &PageTable, grid: &PageTable) -> bool {
    // A head of numbers is not recognised as one, but its first cell is often empty or the same as before.
    let corner = &grid.rows[0][0];
    let may_have_head = grid.head_rows > 0 || corner.is_empty() || *corner == previous.rows[0][0];
    !may_have_head
        && (grid.caption.is_empty() || grid.caption.to_lowercase().contains("continued"))
        && grid.columns.len() == previous.columns.len()
        && grid.columns.iter().zip(&previous.columns).all(|(a, b)| a.overlaps(*b))
}
