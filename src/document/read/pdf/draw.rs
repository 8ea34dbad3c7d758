//! Runs a page's drawing instructions and records the glyphs and straight lines.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hayro_interpret::font::{self, GlyphRun, PositionedGlyph};
use hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro_interpret::hayro_syntax::page::Page;
use hayro_interpret::kurbo::{Affine, BezPath, Line, PathSeg, Point, Rect, Shape, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps, InterpreterCache,
    InterpreterSettings, InterpreterWarning, SoftMask, TransformExt, interpret_page,
};
use unicode_normalization::UnicodeNormalization;

use super::garbage::{MOSTLY_UNKNOWN, UNKNOWN};

const UNITS_PER_EM: f64 = 1000.0;
/// For a font that gives no widths.
const USUAL_ADVANCE: f32 = 500.0;
/// The interpreter silently stops at this depth of forms within forms.
const DEEPEST_FORM: usize = 50;
/// A filled shape no thicker than this is a line.
const THICKEST_RULE: f64 = 2.5;
/// Text within this many degrees of a quarter turn counts as straight, as in a scan with a text layer.
const SKEW_DEGREES: f64 = 5.0;
/// Word processors map the minus sign of the Symbol font to this private character.
const SYMBOL_MINUS: char = '\u{f02d}';

#[derive(Debug, Clone)]
pub struct Glyph {
    pub text: String,
    /// The left end of its baseline.
    pub origin: Point,
    pub width: f64,
    pub size: f64,
}

/// The text that runs in one direction and the page's lines, turned so that the text runs from left to right.
pub struct Layer {
    pub glyphs: Vec<Glyph>,
    pub strokes: Vec<Line>,
}

#[derive(Default)]
pub struct Drawing {
    /// By the direction of the text in degrees, then in the order of drawing.
    glyphs: BTreeMap<i32, Vec<Glyph>>,
    strokes: Vec<Line>,
    glyph_count: usize,
    unknown_count: usize,
    /// For each open clip, whether it may be that of a form.
    clips: Vec<bool>,
    pub has_pictures: bool,
    pub damaged: bool,
}

pub fn page<'a>(page: &Page<'a>, cache: &InterpreterCache<'a>) -> Drawing {
    let font_failed = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&font_failed);
    let warning_sink = Arc::new(move |warning| {
        flag.fetch_or(matches!(warning, InterpreterWarning::UnsupportedFont), Ordering::Relaxed);
    });
    let settings = InterpreterSettings { warning_sink, ..InterpreterSettings::default() };
    let (width, height) = page.render_dimensions();
    let area = Rect::new(0.0, 0.0, width.into(), height.into());
    let mut context =
        Context::new(page.initial_transform(true).to_kurbo(), area, cache, page.xref(), settings);
    let mut drawing = Drawing::default();
    interpret_page(page, &mut context, &mut drawing);
    drawing.damaged |= font_failed.load(Ordering::Relaxed);
    drawing.damaged |= page.page_stream().is_none() && page.raw().contains_key(b"Contents");
    // A page that draws something and no letter may show its text as outlines.
    let draws_something = page.page_stream().is_some_and(|stream| !stream.trim_ascii().is_empty());
    drawing.has_pictures |= draws_something && drawing.glyph_count == 0;
    drawing
}

impl Drawing {
    /// The layer with the most text comes first.
    pub fn layers(&self) -> impl Iterator<Item = Layer> {
        let mut directions: Vec<_> = self.glyphs.iter().collect();
        directions.sort_by_key(|(_, glyphs)| Reverse(glyphs.len()));
        directions.into_iter().map(|(&degrees, glyphs)| {
            let turn = Affine::rotate(-f64::from(degrees).to_radians());
            Layer {
                glyphs: glyphs
                    .iter()
                    .map(|glyph| Glyph { origin: turn * glyph.origin, ..glyph.clone() })
                    .collect(),
                strokes: self.strokes.iter().map(|&stroke| turn * stroke).collect(),
            }
        })
    }

    /// The share of the glyphs whose characters are not known.
    pub fn unknown_share(&self) -> f64 {
        self.unknown_count as f64 / self.glyph_count.max(1) as f64
    }

    /// Counts the glyphs of one run. Where many are unknown, the others are unlikely to be right.
    fn count_unknown(&mut self, texts: &mut [String]) {
        let unknown = |texts: &[String]| texts.iter().filter(|text| text.contains(UNKNOWN)).count();
        if unknown(texts) > 2 && unknown(texts) as f64 > MOSTLY_UNKNOWN * texts.len() as f64 {
            texts.fill(UNKNOWN.into());
        }
        self.glyph_count += texts.len();
        self.unknown_count += unknown(texts);
    }
}

fn text_of(glyph: &PositionedGlyph<'_>) -> String {
    let raw = match glyph.as_unicode() {
        Some(BfString::Char(letter)) => letter.into(),
        Some(BfString::String(letters)) => letters,
        None => UNKNOWN.into(),
    };
    let mut text = String::new();
    for letter in raw.chars() {
        match letter {
            // Ligatures, and the radicals that some fonts give in place of the Chinese characters of the same shape.
            '\u{fb00}'..='\u{fb06}' | '\u{2f00}'..='\u{2fd5}' => text.extend(letter.nfkc()),
            SYMBOL_MINUS | '\u{ad}' => text.push('-'),
            '\u{200b}' | '\u{feff}' => {}
            '\u{e000}'..='\u{f8ff}' | '\u{fffe}' | '\u{ffff}' | '\u{f0000}'.. => text.push(UNKNOWN),
            _ if letter.is_whitespace() => text.push(' '),
            _ if letter.is_control() => text.push(UNKNOWN),
            _ => text.push(letter),
        }
    }
    text
}

/// In ems.
fn advance_of(glyph: &PositionedGlyph<'_>) -> f64 {
    let advance = match &**glyph {
        font::Glyph::Outline(outline) => outline.advance_width(),
        font::Glyph::Type3(drawn) => drawn.advance_width(),
    };
    f64::from(advance.unwrap_or(USUAL_ADVANCE)) / UNITS_PER_EM
}

/// One em along the baseline, and one em up.
fn axes(transform: Affine) -> (Vec2, Vec2) {
    let [a, b, c, d, ..] = transform.as_coeffs();
    (Vec2::new(a, b) * UNITS_PER_EM, Vec2::new(c, d) * UNITS_PER_EM)
}

fn degrees_of(direction: Vec2) -> i32 {
    let exact = direction.atan2().to_degrees();
    let straight = (exact / 90.0).round() * 90.0;
    let degrees = if (exact - straight).abs() < SKEW_DEGREES { straight } else { exact.round() };
    (degrees as i32).rem_euclid(360)
}

/// The line along the middle of a thin shape.
fn centre_line(shape: Rect) -> Option<Line> {
    let centre = shape.center();
    if shape.width().min(shape.height()) > THICKEST_RULE {
        None
    } else if shape.width() > shape.height() {
        Some(Line::new((shape.x0, centre.y), (shape.x1, centre.y)))
    } else {
        Some(Line::new((centre.x, shape.y0), (centre.x, shape.y1)))
    }
}

impl<'a> Device<'a> for Drawing {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, 'a>, props: DrawProps<'a>, _: &DrawMode) {
        let mut texts: Vec<String> = run.glyphs().iter().map(text_of).collect();
        self.count_unknown(&mut texts);
        // Each glyph of a substitute font is stretched by its own factor, which does not apply to its advance.
        let scale = |glyph: &PositionedGlyph<'_>| axes(glyph.transform()).0.length();
        let stretched = run.glyphs().windows(2).any(|pair| scale(&pair[0]) != scale(&pair[1]));
        for (glyph, text) in run.glyphs().iter().zip(texts) {
            let transform = props.transform * glyph.transform();
            let (along, up) = axes(transform);
            let size = along.cross(up).abs() / along.length();
            let (direction, width) = if run.writing_mode() == WritingMode::Vertical {
                (-up, size)
            } else {
                (along, advance_of(glyph) * if stretched { size } else { along.length() })
            };
            let origin = transform * Point::ZERO;
            if size.is_normal() && width.is_finite() && origin.is_finite() && !text.is_empty() {
                let glyph = Glyph { text, origin, width: width.abs(), size };
                self.glyphs.entry(degrees_of(direction)).or_default().push(glyph);
            }
        }
    }

    fn draw_path(&mut self, path: &BezPath, props: DrawProps<'a>, mode: &DrawMode) {
        let path = props.transform * path;
        // Text that was turned into outlines is made of curves.
        self.has_pictures |= path.segments().any(|segment| !matches!(segment, PathSeg::Line(_)));
        if matches!(mode, DrawMode::Fill(_)) {
            let shapes = path.subpaths().map(|shape| shape.bounding_box());
            self.strokes.extend(shapes.filter_map(centre_line));
        } else {
            self.strokes.extend(path.segments().filter_map(|segment| match segment {
                PathSeg::Line(line) => Some(line),
                _ => None,
            }));
        }
    }

    fn draw_image(&mut self, _: Image<'a, '_>, _: ImageDrawProps<'a>) {
        self.has_pictures = true;
    }

    fn push_clip_path(&mut self, _: &ClipPath) {
        self.clips.push(true);
        self.damaged |= self.clips.ends_with(&[true; DEEPEST_FORM]);
    }

    fn push_clip_rect(&mut self, _: &Rect) {
        self.clips.push(false);
    }

    fn pop_clip(&mut self) {
        self.clips.pop();
    }

    fn push_transparency_group(&mut self, _: f32, _: Option<SoftMask<'a>>, _: BlendMode) {}

    fn pop_transparency_group(&mut self) {}
}
