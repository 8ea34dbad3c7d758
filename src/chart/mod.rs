//! Charts as SVG, drawn from a table of the document. There is no I/O here.
//!
//! A writer asks for one with an image whose title says how: `![Deaths](chart.svg "bar; unit: %; columns: 2, 3")`.

mod bars;
mod data;
mod plots;
mod request;
mod scale;
mod svg;

pub use data::{Chart, Point, Series};
pub use request::{Kind, Request};
pub use svg::without_dark_mode;

pub fn draw(chart: &Chart) -> String {
    match chart.kind {
        Kind::Bar => bars::draw(chart),
        Kind::Line => plots::draw_lines(chart),
        Kind::Scatter => plots::draw_points(chart),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::evidence::report::plain_tables;

    fn chart(how: &str, rows: &str) -> Result<Chart, String> {
        let table = format!("| Land | Mean | Trend |\n|-|-|-|\n{rows}\n\nSource: [model](m.py)");
        Chart::new("Excess <deaths>", &Request::parse(how).unwrap()?, &plain_tables(&table)[0])
    }

    #[test]
    fn a_bars_length_follows_its_figure_from_zero_and_the_chart_names_its_unit_and_source() {
        let svg = draw(
            &chart("bar; unit: % of deaths; columns: 2", "| A | 6.0% | 1 |\n| B | −3.0% | 1 |").unwrap(),
        );
        let tree = roxmltree::Document::parse(&svg).unwrap();
        let bars = tree.descendants().filter(|node| node.attribute("class") == Some("s0"));
        let bars: Vec<[f64; 2]> = bars
            .map(|bar| ["x", "width"].map(|name| bar.attribute(name).unwrap().parse().unwrap()))
            .collect();
        assert!(
            (bars[0][1] - 2.0 * bars[1][1]).abs() < 0.2 && (bars[1][0] + bars[1][1] - bars[0][0]).abs() < 0.2,
            "{bars:?}"
        );
        for words in
            ["Excess &lt;deaths&gt;", "% of deaths", "Source: model", ">−3.0%<", "prefers-color-scheme"]
        {
            assert!(svg.contains(words), "{words}");
        }
    }

    #[test]
    fn what_cannot_be_drawn_honestly_is_refused() {
        for (how, rows, why) in [
            ("bar", "| A | 1 | 2 |", "unit"),
            ("bar; unit: x; columns: 9", "| A | 1 | 2 |", "no column 9"),
            ("bar; unit: x; columns: 2", "| A | 1–3 | 2 |", "`1–3`"),
            ("bar; unit: x", "| A | 1% | $2 |", "different units"),
            ("bar; unit: x; columns: 2", "| A | 2 min | 1 |\n| B | 45 s | 1 |", "different units"),
            ("bar; unit: x; columns: 2", "| A | 1 h 30 min | 1 |", "one plain figure"),
            ("bar; unit: x; columns: 2", "| A | down 31% | 1 |", "one plain figure"),
            ("bar; unit: x; columns: 2", "| A | (310) | 1 |", "one plain figure"),
            ("bar; unit: x; columns: 2", "| A | <0.5 | 1 |", "one plain figure"),
            ("scatter; unit: x; columns: 2", "| A | 1 | 2 |", "two columns"),
        ] {
            assert!(chart(how, rows).err().unwrap().contains(why), "{how}");
        }
        assert!(Request::parse("A photograph").is_none() && Request::parse("pie; unit: x").unwrap().is_err());
    }

    #[test]
    fn a_unit_in_a_head_counts_and_a_hedge_a_sum_or_a_plural_does_no_harm() {
        let chart = |heads: &str, unit: &str, rows: &str| {
            let table = format!("| Land | {heads} |\n|-|-|-|\n{rows}\n\nSource: [model](m.py)");
            Chart::new(
                "T",
                &Request::parse(&format!("bar; unit: {unit}")).unwrap()?,
                &plain_tables(&table)[0],
            )
        };
        let fault = |heads, unit| chart(heads, unit, "| A | 1 | 2 |").err().unwrap_or_default();
        assert!(fault("Cost ($ million) | Staff", "x").contains("different units"));
        assert!(fault("Leaks (%) | Theft (%)", "litres").contains("does not say"));
        assert_eq!(fault("Leaks (%) | Theft (%)", "percent of supply"), "");
        let drawn = chart("Wait | Work", "days", "| A | about 1 day | 2 + 3 = 5 days ([a](b)) |").unwrap();
        assert_eq!(drawn.values().collect::<Vec<_>>(), [1.0, 5.0]);
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 40, ..crate::seeded() })]

        #[test]
        fn every_chart_is_sound_xml_with_finite_places(
            kind in "bar|line|scatter",
            columns in "2, 3|3",
            rows in r"(\| (2020|2023|<b>&|a long name that goes on and on) \| (0|-0\.001|7|1,200,000) \| (0|5|n/a|100,000 trillion) \|\n){1,5}",
        ) {
            if let Ok(chart) = chart(&format!("{kind}; unit: x; columns: {columns}"), &rows) {
                let svg = draw(&chart);
                prop_assert!(roxmltree::Document::parse(&svg).is_ok() && !svg.contains("NaN") && !svg.contains("inf"), "{svg}");
            }
        }
    }
}
