//! Whole pages, laid out from placed text or read from small PDFs.

mod files;
mod tables;
mod text;

use hayro_interpret::kurbo::{Line, Point};

use super::draw::Glyph;
use super::grid::PageTable;
use super::layout;
use super::piece::PieceContent;
use super::rules::Rules;
use super::words;

const SIZE: f64 = 10.0;
/// The width of every character.
const WIDTH: f64 = 4.0;
const PITCH: f64 = 12.0;

#[derive(Default)]
struct Sheet {
    glyphs: Vec<Glyph>,
    strokes: Vec<Line>,
}

impl Sheet {
    /// Draws a picture of the page, line by line. A row of `_` is a rule under the line above, and `|` is a
    /// piece of a vertical rule.
    fn typed(picture: &str) -> Self {
        let mut sheet = Self::default();
        sheet.add(0.0, 0.0, picture);
        sheet
    }

    fn add(&mut self, left: f64, mut y: f64, picture: &str) {
        for line in picture.lines() {
            if !line.contains('_') {
                y += PITCH;
            }
            for (letter, column) in line.chars().zip(0..) {
                let (x, foot) = (left + WIDTH * f64::from(column), y + 3.0);
                match letter {
                    '_' => self.strokes.push(Line::new((x, foot), (x + WIDTH, foot))),
                    '|' => self.strokes.push(Line::new((x + 2.0, foot - PITCH), (x + 2.0, foot))),
                    _ => self.put(x, y, SIZE, &letter.to_string()),
                }
            }
        }
    }

    fn put(&mut self, x: f64, y: f64, size: f64, text: &str) {
        let width = WIDTH * size / SIZE;
        for (letter, index) in text.chars().zip(0..) {
            let origin = Point::new(x + width * f64::from(index), y);
            self.glyphs.push(Glyph { text: letter.into(), origin, width, size });
        }
    }

    /// One string for each heading, paragraph, caption and row.
    fn read_after(&self, open_table: &mut Option<PageTable>) -> Vec<String> {
        let mut pieces = layout::pieces(words::from_glyphs(&self.glyphs), &Rules::new(&self.strokes));
        *open_table = layout::continue_tables(open_table.take(), &mut pieces);
        let mut lines = Vec::new();
        for piece in pieces {
            match piece.content {
                PieceContent::Heading(text) => lines.push(format!("# {text}")),
                PieceContent::Paragraph(text) => lines.push(text),
                PieceContent::Table(grid) => {
                    lines.push(format!("<{}>", grid.caption));
                    lines.extend(grid.rows.iter().map(|row| row.join("|")));
                }
            }
        }
        lines
    }

    fn read(&self) -> Vec<String> {
        self.read_after(&mut None)
    }
}
