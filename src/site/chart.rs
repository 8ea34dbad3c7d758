//! Bars over time, as numbers for a template to draw.

use serde::Serialize;
use time::{Date, Duration};

/// The most bars. A longer time gets more days to a bar.
const BARS: i64 = 60;
const FEWEST_BARS: i64 = 14;

#[derive(Serialize)]
pub struct Chart {
    bars: Vec<Bar>,
    top: f64,
    totals: [f64; 2],
    from: String,
    to: String,
    days_a_bar: i64,
    /// Of one bar, in hundredths of the chart's.
    width: f64,
}

#[derive(Serialize)]
struct Bar {
    date: String,
    values: [f64; 2],
    x: f64,
    /// Of the two parts, which are stacked, in hundredths of the chart's.
    heights: [f64; 2],
}

/// The top of the scale: a round number whose half is round too.
fn round_top(highest: f64) -> f64 {
    let power = 10_f64.powf(highest.log10().floor());
    let mut tops = [1.0, 2.0, 4.0, 6.0, 8.0].into_iter().map(|digit| digit * power);
    tops.find(|top| *top >= highest).unwrap_or(10.0 * power)
}

/// `None` if there is nothing to show.
pub fn chart(events: &[(Date, [f64; 2])], today: Date) -> Option<Chart> {
    let dates = || events.iter().filter(|(_, values)| values[0] + values[1] > 0.0).map(|(date, _)| *date);
    let (first, last) = (dates().min()?, dates().max()?.max(today));
    let days = ((last - first).whole_days() + 1).max(FEWEST_BARS);
    let days_a_bar = (days + BARS - 1) / BARS;
    let count = (days + days_a_bar - 1) / days_a_bar;
    let start = last.saturating_sub(Duration::days(count * days_a_bar - 1));
    let mut sums = vec![[0.0; 2]; count as usize];
    for (date, values) in events.iter().filter(|(date, _)| (start..=last).contains(date)) {
        let sum = &mut sums[((*date - start).whole_days() / days_a_bar) as usize];
        *sum = [sum[0] + values[0], sum[1] + values[1]];
    }
    let (top, width) =
        (round_top(sums.iter().map(|sum| sum[0] + sum[1]).fold(0.0, f64::max)), 100.0 / count as f64);
    let round = |value: f64| (value * 100.0).round() / 100.0;
    let bar = |(at, values): (usize, &[f64; 2])| Bar {
        date: start.saturating_add(Duration::days(at as i64 * days_a_bar)).to_string(),
        values: *values,
        x: round(at as f64 * width),
        heights: values.map(|value| round(100.0 * value / top)),
    };
    let bars = sums.iter().enumerate().filter(|(_, sum)| sum[0] + sum[1] > 0.0).map(bar).collect();
    let totals = [0, 1].map(|part| sums.iter().map(|sum| sum[part]).sum());
    Some(Chart {
        bars,
        top,
        totals,
        from: start.to_string(),
        to: last.to_string(),
        days_a_bar,
        width: round(width * 0.8),
    })
}

#[cfg(test)]
mod tests {
    use time::macros::date;

    use super::*;

    #[test]
    fn any_length_of_time_fits_and_loses_nothing() {
        let today = date!(2026 - 03 - 01);
        for days in [1, 14, 60, 61, 4_000] {
            let events: Vec<_> = (0..days).map(|ago| (today - Duration::days(ago), [1.0, 2.0])).collect();
            let chart = chart(&events, today).unwrap();
            assert!(chart.bars.len() <= 60 && chart.totals == [days as f64, 2.0 * days as f64], "{days}");
        }
        assert!(chart(&[(today, [0.0; 2])], today).is_none());
    }

    #[test]
    fn the_scale_ends_at_a_round_number() {
        assert_eq!([1.0, 3.0, 8.5, 23.0].map(round_top), [1.0, 4.0, 10.0, 40.0]);
    }
}
