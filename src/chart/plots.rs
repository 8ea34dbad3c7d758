//! Line and scatter charts, which have two axes.

use super::data::Chart;
use super::scale::Scale;
use super::svg::{Canvas, MARGIN, Style, WIDTH};
use crate::text;

const HEIGHT: f64 = 250.0;
const RIGHT: f64 = WIDTH - MARGIN - 24.0;
/// With more rows than this, points get no marker or label of their own.
const FEW_POINTS: usize = 24;

/// Draws the vertical axis, and gives it with the place at which the plot starts.
fn vertical_axis(canvas: &mut Canvas, values: impl Iterator<Item = f64>) -> (Scale, f64) {
    let scale = Scale::new(values, [canvas.y + HEIGHT, canvas.y]);
    let left =
        MARGIN + 8.0 + scale.ticks().map(|(_, label)| Style::Note.width_of(&label)).fold(0.0, f64::max);
    for (value, label) in scale.ticks() {
        let y = scale.place(value);
        canvas.rule([left, y], [RIGHT, y], value == 0.0);
        canvas.text([left - 6.0, y + 4.0], "end", Style::Note, &label);
    }
    canvas.y += HEIGHT + 18.0;
    (scale, left)
}

/// Rows are spaced by their labels if those are rising numbers, such as years, and else evenly. From 0 to 1.
fn positions(labels: &[String]) -> Vec<f64> {
    let numbers: Option<Vec<f64>> =
        labels.iter().map(|label| label.parse().ok().filter(|it: &f64| it.is_finite())).collect();
    let numbers = numbers.filter(|numbers| numbers.is_sorted_by(|a, b| a < b));
    let numbers = numbers.unwrap_or_else(|| (0..labels.len()).map(|at| at as f64).collect());
    match numbers[..] {
        [first, .., last] => numbers.iter().map(|number| (number - first) / (last - first)).collect(),
        _ => vec![0.5; numbers.len()],
    }
}

pub fn draw_lines(chart: &Chart) -> String {
    let names: Vec<&str> = chart.series.iter().map(|series| series.name.as_str()).collect();
    let mut canvas = Canvas::new(chart, &names);
    // The axis leaves out zero only if the values lie far from it.
    let (low, high) = (chart.values().fold(f64::INFINITY, f64::min), chart.values().fold(0.0, f64::max));
    let (scale, left) = vertical_axis(&mut canvas, chart.values().chain((low < high / 2.0).then_some(0.0)));
    let labels: Vec<String> = chart.labels.iter().map(|label| text::clip(label, 18)).collect();
    let inset = labels.iter().map(|label| Style::Note.width_of(label) / 2.0).fold(12.0, f64::max);
    let places: Vec<f64> = positions(&chart.labels)
        .iter()
        .map(|share| left + inset + share * (RIGHT - left - 2.0 * inset))
        .collect();
    let mut free_from = 0.0;
    for (label, x) in labels.iter().zip(&places) {
        let half = Style::Note.width_of(label) / 2.0;
        if x - half >= free_from {
            canvas.text([*x, canvas.y], "middle", Style::Note, label);
            free_from = x + half + 8.0;
        }
    }
    for (number, series) in chart.series.iter().enumerate() {
        let points: Vec<Option<[f64; 2]>> = places
            .iter()
            .zip(&series.points)
            .map(|(x, point)| Some([*x, scale.place(point.as_ref()?.value)]))
            .collect();
        // A gap in the table is a gap in the line.
        for run in points.split(Option::is_none) {
            let run: Vec<[f64; 2]> = run.iter().flatten().copied().collect();
            canvas.line(&run, number);
            if places.len() <= FEW_POINTS || run.len() == 1 {
                run.iter().for_each(|point| canvas.marker(*point, number));
            }
        }
    }
    canvas.finish()
}

pub fn draw_points(chart: &Chart) -> String {
    let (across, up) = (&chart.series[0], &chart.series[1]);
    let mut canvas = Canvas::new(chart, &[&up.name]);
    let top = canvas.y;
    let (vertical, left) = vertical_axis(&mut canvas, up.values());
    let horizontal = Scale::new(across.values(), [left, RIGHT]);
    for (value, label) in horizontal.ticks() {
        let x = horizontal.place(value);
        canvas.rule([x, top], [x, top + HEIGHT], value == 0.0);
        canvas.text([x, canvas.y], "middle", Style::Note, &label);
    }
    canvas.y += 19.0;
    canvas.text([(left + RIGHT) / 2.0, canvas.y], "middle", Style::Note, &text::clip(&across.name, 80));
    for ((label, x), y) in chart.labels.iter().zip(&across.points).zip(&up.points) {
        let (Some(x), Some(y)) = (x, y) else { continue };
        let [x, y] = [horizontal.place(x.value), vertical.place(y.value)];
        canvas.marker([x, y], 0);
        if chart.labels.len() <= FEW_POINTS {
            let label = text::clip(label, 24);
            let (shift, anchor) = if x + 8.0 + Style::Note.width_of(&label) > WIDTH - 4.0 {
                (-8.0, "end")
            } else {
                (8.0, "start")
            };
            canvas.text([x + shift, y + 4.0], anchor, Style::Note, &label);
        }
    }
    canvas.finish()
}
