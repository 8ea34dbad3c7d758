//! The data that a chart in a Word file or on a slide keeps of itself, as tables.

use std::collections::{BTreeMap, BTreeSet};

use calamine::{ExcelDateTime, ExcelDateTimeType};
use roxmltree::Node;

use super::package::{attribute, child, count, descendants};
use super::{runs, stored};
use crate::document::{Block, Origin, Table};

/// Values by their position along the axis.
type Points = BTreeMap<usize, String>;

/// More series than this go into a further table, which keeps the work for each row small.
const MOST_SERIES: usize = 100;

struct Series {
    name: String,
    /// One list for each level of labels, from the innermost.
    categories: Vec<Points>,
    values: Points,
}

/// One table for the series that share their categories, with a row for each category.
pub fn tables(chart: Node, origin: &Origin) -> Vec<Block> {
    let is_1904 = runs::is_on(child(chart, &["date1904"]));
    let title = child(chart, &["chart", "title"]).into_iter().flat_map(|title| descendants(title, "p"));
    let caption = title.map(|line| runs::text(line, false)).collect::<Vec<_>>().join(" ");
    let all: Vec<Series> = descendants(chart, "ser").filter_map(|node| series(node, is_1904)).collect();
    let groups = all.chunk_by(|one, other| one.categories == other.categories);
    let block = |group: &[Series]| Block::Table(Box::new(table(group, &caption, origin)));
    groups.flat_map(|group| group.chunks(MOST_SERIES)).map(block).collect()
}

fn series(node: Node, is_1904: bool) -> Option<Series> {
    let values = points(child(node, &["val"]).or(child(node, &["yVal"]))?, is_1904);
    let names = child(node, &["tx"]).into_iter().flat_map(|name| descendants(name, "v"));
    let mut categories = Vec::new();
    if let Some(axis) = child(node, &["cat"]).or(child(node, &["xVal"])) {
        categories.extend(descendants(axis, "lvl").map(|level| points(level, is_1904)));
        if categories.is_empty() {
            categories.push(points(axis, is_1904));
        }
    }
    Some(Series {
        name: names.filter_map(|name| name.text()).collect::<Vec<_>>().join(" "),
        categories,
        values,
    })
}

fn points(list: Node, is_1904: bool) -> Points {
    let format = descendants(list, "formatCode").next().and_then(|code| code.text());
    let point = |point: Node| {
        let written = child(point, &["v"])?.text()?;
        let text = match (written.parse(), attribute(point, "formatCode").or(format)) {
            (Ok(value), Some(format)) if stored::is_percent_format(format) => stored::percentage(value),
            (Ok(value), Some(format)) if format.contains("yy") || format.contains("mmm") => {
                stored::date(&ExcelDateTime::new(value, ExcelDateTimeType::DateTime, is_1904))
            }
            (Ok(value), Some(_)) => stored::number(value),
            _ => written.to_owned(),
        };
        Some((count(point, "idx")?, text))
    };
    descendants(list, "pt").filter_map(point).collect()
}

fn table(group: &[Series], caption: &str, origin: &Origin) -> Table {
    let levels = &group[0].categories;
    let mut table = Table::new(origin.clone());
    table.caption = caption.to_owned();
    table.marked_head_rows = 1;
    table.push_row(1, levels.iter().map(|_| "").chain(group.iter().map(|series| &*series.name)));
    let positions: BTreeSet<usize> = group.iter().flat_map(|series| series.values.keys().copied()).collect();
    for (number, position) in (2..).zip(positions) {
        // An outer label is stored only at the first position that it covers.
        let outer = levels
            .iter()
            .skip(1)
            .rev()
            .map(|level| level.range(..=position).next_back().map(|(_, text)| text));
        let inner = levels.iter().take(1).chain(group.iter().map(|series| &series.values));
        let row = outer.chain(inner.map(|points| points.get(&position)));
        table.push_row(number, row.map(|text| text.map_or("", String::as_str)));
    }
    table
}
