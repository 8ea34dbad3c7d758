//! The frame that all charts share: title, unit, legend and source, in colours for light and for dark.
//!
//! The light colours are attributes, which a word processor reads too. The dark ones are in a style sheet.

use super::data::{Chart, MAX_SERIES};
use crate::text::markup::escape;
use crate::text::{self, re};

pub const WIDTH: f64 = 640.0;
pub const MARGIN: f64 = 18.0;
/// The colours of the series, light and dark. They stay apart under the common kinds of colour blindness.
const COLOURS: [[&str; 2]; MAX_SERIES] = [
    ["#0b63a8", "#6cb4ee"],
    ["#d9730d", "#f5a95b"],
    ["#12866b", "#5fd0b0"],
    ["#a3428c", "#e39bd3"],
    ["#6b7280", "#b6bcc7"],
    ["#8a6d00", "#e6d25a"],
];

#[derive(Clone, Copy)]
pub enum Style {
    Title,
    Label,
    Note,
}

impl Style {
    fn size(self) -> f64 {
        match self {
            Self::Title => 18.0,
            Self::Label => 14.0,
            Self::Note => 12.5,
        }
    }

    /// A guess that errs on the wide side, since the reader's font is not known.
    pub fn width_of(self, words: &str) -> f64 {
        let wide = re!(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]").find_iter(words).count();
        (words.chars().count() + wide) as f64
            * self.size()
            * if matches!(self, Self::Title) { 0.58 } else { 0.55 }
    }

    /// The words on at most `most` lines of this width.
    pub fn wrap(self, words: &str, width: f64, most: usize) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in words.split_whitespace() {
            let is_full = lines.len() == most;
            match lines.last_mut() {
                Some(line) if is_full || self.width_of(&format!("{line} {word}")) <= width => {
                    *line += &format!(" {word}")
                }
                _ => lines.push(word.to_owned()),
            }
        }
        let fit = |line: &String| {
            text::clip(line, (line.chars().count() as f64 * width / self.width_of(line) + 1e-6) as usize)
        };
        lines.iter().map(fit).collect()
    }
}

pub struct Canvas<'c> {
    chart: &'c Chart,
    body: String,
    /// Where the next part starts.
    pub y: f64,
}

impl<'c> Canvas<'c> {
    /// With the title and the unit, and a legend if there are `names` to tell apart.
    pub fn new(chart: &'c Chart, names: &[&str]) -> Self {
        let mut canvas = Self { chart, body: String::new(), y: MARGIN - 6.0 };
        canvas.paragraph(&chart.title, Style::Title);
        match names {
            [only] if !chart.unit.contains(only) && !only.contains(&chart.unit) => {
                canvas.paragraph(&format!("{only} ({})", chart.unit), Style::Note);
            }
            _ => canvas.paragraph(&chart.unit, Style::Note),
        }
        if names.len() > 1 {
            canvas.legend(names);
        }
        canvas.y += 16.0;
        canvas
    }

    fn paragraph(&mut self, words: &str, style: Style) {
        for line in style.wrap(words, WIDTH - 2.0 * MARGIN, 3) {
            self.y += style.size() * 1.35;
            self.text([MARGIN, self.y], "start", style, &line);
        }
    }

    fn legend(&mut self, names: &[&str]) {
        let mut x = WIDTH;
        self.y += 4.0;
        for (series, name) in names.iter().enumerate() {
            let name = text::clip(name, 70);
            let width = 34.0 + Style::Label.width_of(&name);
            if x + width > WIDTH {
                (x, self.y) = (MARGIN, self.y + 21.0);
            }
            self.marker([x + 6.0, self.y - 5.0], series);
            self.text([x + 17.0, self.y], "start", Style::Label, &name);
            x += width;
        }
    }

    pub fn text(&mut self, [x, y]: [f64; 2], anchor: &str, style: Style, words: &str) {
        let look = match style {
            Style::Title => r##"class="ink" fill="#1d2025" font-weight="bold""##,
            Style::Label => r##"class="ink" fill="#1d2025""##,
            Style::Note => r##"class="soft" fill="#5a606b""##,
        };
        let (size, words) = (style.size(), escape(words));
        self.body += &format!(
            "<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\" font-size=\"{size}\" {look}>{words}</text>\n"
        );
    }

    /// A line of the grid. That at zero is stronger.
    pub fn rule(&mut self, [x1, y1]: [f64; 2], [x2, y2]: [f64; 2], is_zero: bool) {
        let look =
            if is_zero { r##"class="zero" stroke="#5a606b""## } else { r##"class="grid" stroke="#e3e1db""## };
        self.body += &format!("<line x1=\"{x1:.1}\" y1=\"{y1:.1}\" x2=\"{x2:.1}\" y2=\"{y2:.1}\" {look}/>\n");
    }

    pub fn bar(&mut self, [x, y]: [f64; 2], [width, height]: [f64; 2], series: usize) {
        let colour = COLOURS[series][0];
        self.body += &format!(
            "<rect class=\"s{series}\" fill=\"{colour}\" x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\"/>\n"
        );
    }

    /// Lines differ in their markers too, for print without colour.
    pub fn marker(&mut self, [x, y]: [f64; 2], series: usize) {
        let shapes = [
            "m-4.5,0a4.5,4.5 0 1 0 9,0a4.5,4.5 0 1 0 -9,0",
            "m-4,-4h8v8h-8",
            "m0,-5.5l5.5,9.5h-11",
            "m0,-5.5l5.5,5.5l-5.5,5.5l-5.5,-5.5",
        ];
        let shape = if self.chart.kind == super::request::Kind::Bar {
            "m-6,-6h12v12h-12"
        } else {
            shapes[series % shapes.len()]
        };
        self.body += &format!(
            "<path class=\"s{series}\" fill=\"{}\" d=\"M{x:.1},{y:.1}{shape}z\"/>\n",
            COLOURS[series][0]
        );
    }

    pub fn line(&mut self, points: &[[f64; 2]], series: usize) {
        let points: Vec<String> = points.iter().map(|[x, y]| format!("{x:.1},{y:.1}")).collect();
        let (colour, points) = (COLOURS[series][0], points.join(" "));
        self.body += &format!(
            "<polyline class=\"l{series}\" stroke=\"{colour}\" stroke-width=\"2.2\" fill=\"none\" points=\"{points}\"/>\n"
        );
    }

    pub fn finish(mut self) -> String {
        self.y += 6.0;
        self.paragraph(&self.chart.source, Style::Note);
        let height = (self.y + MARGIN).ceil();
        let series: String = COLOURS
            .iter()
            .enumerate()
            .map(|(at, [_, dark])| format!(".s{at}{{fill:{dark}}}.l{at}{{stroke:{dark}}}"))
            .collect();
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\" role=\"img\" \
             font-family=\"Arial, Helvetica, sans-serif\">\n<title>{}</title>\n<desc>{}</desc>\n\
             <style>@media (prefers-color-scheme: dark){{.page{{fill:#1f2228}}.ink{{fill:#e5e6e9}}.soft{{fill:#a2a8b3}}\
             .grid{{stroke:#363a43}}.zero{{stroke:#a2a8b3}}{series}}}</style>\n\
             <rect class=\"page\" fill=\"#ffffff\" width=\"{WIDTH}\" height=\"{height}\" rx=\"8\"/>\n{}</svg>\n",
            escape(&self.chart.title),
            escape(&self.chart.description()),
            self.body
        )
    }
}

/// Takes out the style that [`Canvas::finish`] writes. Any other picture stays as it is.
pub fn without_dark_mode(picture: Vec<u8>) -> Vec<u8> {
    let Ok(svg) = std::str::from_utf8(&picture) else { return picture };
    re!(r"<style>@media \(prefers-color-scheme: dark\)[^<]*</style>").replace(svg, "").as_bytes().to_vec()
}
