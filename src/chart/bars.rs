//! Bar charts. The bars lie flat, so that long labels can be read, and always start at zero.

use super::data::Chart;
use super::scale::Scale;
use super::svg::{Canvas, MARGIN, Style, WIDTH};

const WIDEST_LABEL: f64 = 200.0;
const LINE_HEIGHT: f64 = 16.0;

pub fn draw(chart: &Chart) -> String {
    let names: Vec<&str> = chart.series.iter().map(|series| series.name.as_str()).collect();
    let mut canvas = Canvas::new(chart, &names);
    let labels: Vec<Vec<String>> =
        chart.labels.iter().map(|label| Style::Label.wrap(label, WIDEST_LABEL, 3)).collect();
    let label_end =
        MARGIN + labels.iter().flatten().map(|line| Style::Label.width_of(line)).fold(0.0, f64::max);
    // Each bar has its figure at its end, and needs room for it.
    let room = |is_negative: bool| {
        let points = chart.series.iter().flat_map(|series| series.points.iter().flatten());
        points
            .filter(|point| (point.value < 0.0) == is_negative)
            .map(|point| Style::Note.width_of(&point.printed) + 4.0)
            .fold(0.0, f64::max)
    };
    let scale = Scale::new(
        chart.values().chain([0.0]),
        [label_end + 10.0 + room(true), WIDTH - MARGIN - room(false)],
    );

    let thickness = if names.len() == 1 { 20.0 } else { 13.0 };
    let group = thickness * names.len() as f64;
    let row_height = group.max(labels.iter().map(Vec::len).max().unwrap_or(1) as f64 * LINE_HEIGHT) + 10.0;
    let (top, bottom) = (canvas.y, canvas.y + row_height * labels.len() as f64);
    for (value, label) in scale.ticks() {
        let x = scale.place(value);
        canvas.rule([x, top], [x, bottom], value == 0.0);
        canvas.text([x, bottom + 16.0], "middle", Style::Note, &label);
    }
    for (row, lines) in labels.iter().enumerate() {
        let middle = top + row_height * (row as f64 + 0.5);
        for (at, line) in lines.iter().enumerate() {
            let y = middle + 5.0 + LINE_HEIGHT * (at as f64 - (lines.len() - 1) as f64 / 2.0);
            canvas.text([label_end, y], "end", Style::Label, line);
        }
        for (number, series) in chart.series.iter().enumerate() {
            let Some(point) = &series.points[row] else { continue };
            let (zero, end, y) = (
                scale.place(0.0),
                scale.place(point.value),
                middle - group / 2.0 + thickness * number as f64,
            );
            canvas.bar([zero.min(end), y + 1.0], [(end - zero).abs(), thickness - 2.0], number);
            let (x, anchor) = if point.value < 0.0 { (end - 4.0, "end") } else { (end + 4.0, "start") };
            canvas.text([x, y + thickness / 2.0 + 4.5], anchor, Style::Note, &point.printed);
        }
    }
    canvas.y = bottom + 20.0;
    canvas.finish()
}
