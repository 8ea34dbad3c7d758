//! The figures of a chart, taken from a table.

use std::collections::BTreeSet;

use super::request::{Kind, Request};
use crate::evidence::report::{PlainCell, PlainTable};
use crate::evidence::{NumberStyle, UnitNote};
use crate::text::{self, re};

/// There are this many colours that can be told apart.
pub const MAX_SERIES: usize = 6;
const MAX_BARS: usize = 60;

pub struct Chart {
    pub kind: Kind,
    pub title: String,
    pub unit: String,
    pub source: String,
    /// The first cell of each row.
    pub labels: Vec<String>,
    pub series: Vec<Series>,
}

/// One column, with a place for each row.
pub struct Series {
    pub name: String,
    pub points: Vec<Option<Point>>,
}

pub struct Point {
    pub value: f64,
    /// As the table has it.
    pub printed: String,
}

fn is_gap(cell: &PlainCell) -> bool {
    re!(r"(?i)^(?:|[-–—…]|n/?\.?a\.?|none|no data|not \w+)$").is_match(&cell.text)
}

impl Chart {
    /// An error says what the writer must change.
    pub fn new(title: &str, request: &Request, table: &PlainTable) -> Result<Self, String> {
        let cells = |column: usize| table.rows.iter().filter_map(move |row| row.get(column));
        let is_of_figures = |column: &usize| {
            cells(*column).any(|cell| cell.figure.is_some())
                && cells(*column).all(|cell| cell.figure.is_some() || is_gap(cell))
        };
        let mut columns = request.columns.clone();
        if columns.is_empty() {
            columns = (1..table.heads.len()).filter(is_of_figures).collect();
        }
        for &column in &columns {
            let head = table.heads.get(column).ok_or(format!("its table has no column {}", column + 1))?;
            if !is_of_figures(&column) {
                let odd = cells(column)
                    .find(|cell| cell.figure.is_none() && !is_gap(cell))
                    .map_or("", |cell| &cell.text);
                return Err(format!(
                    "the column `{head}` must have one plain figure in each cell, with a minus for a fall, and has `{odd}`"
                ));
            }
        }
        let units: BTreeSet<&str> = columns
            .iter()
            .flat_map(|column| cells(*column))
            .filter_map(|cell| Some(cell.figure.as_ref()?.unit.as_str()))
            .collect();
        let read = |words: &str| UnitNote::read(words, NumberStyle::of(words));
        let head_units: Vec<UnitNote> = columns.iter().map(|column| read(&table.heads[*column])).collect();
        let axis_unit = read(&request.unit);
        let fault = match request.kind {
            _ if title.trim().is_empty() => {
                Some("it has no title; write one between the square brackets".to_owned())
            }
            _ if table.source.is_empty() => {
                Some("its table names no source; add a line `Source: …` below it".to_owned())
            }
            Kind::Scatter if columns.len() != 2 => {
                Some("a scatter chart needs two columns, for x and then y".to_owned())
            }
            Kind::Scatter => None,
            _ if !(1..=MAX_SERIES).contains(&columns.len()) => {
                Some(format!("it needs 1 to {MAX_SERIES} columns of figures"))
            }
            _ if units.len() > 1 || head_units.iter().any(|unit| *unit != head_units[0]) => {
                Some("its figures have different units; choose `columns` that share one".to_owned())
            }
            // The axis may say more than the heads do, but must have their currency, scale and percent sign.
            _ if head_units[0].or(axis_unit) != axis_unit => {
                Some(format!("its `unit` does not say what the head `{}` says", table.heads[columns[0]]))
            }
            Kind::Bar if columns.len() * table.rows.len() > MAX_BARS => {
                Some(format!("it would have over {MAX_BARS} bars"))
            }
            Kind::Bar | Kind::Line => None,
        };
        if let Some(fault) = fault {
            return Err(fault);
        }
        let point = |cell: &PlainCell| {
            cell.figure.as_ref().map(|it| Point { value: it.value, printed: it.printed.clone() })
        };
        let series = |column: usize| Series {
            name: table.heads[column].clone(),
            points: cells(column).map(point).collect(),
        };
        Ok(Self {
            kind: request.kind,
            title: text::one_line(title),
            unit: text::one_line(&request.unit),
            source: table.source.clone(),
            labels: cells(0).map(|cell| cell.text.clone()).collect(),
            series: columns.into_iter().map(series).collect(),
        })
    }

    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.series.iter().flat_map(Series::values)
    }

    /// All that it shows, for someone who cannot see it.
    pub fn description(&self) -> String {
        let series = self.series.iter().map(|series| {
            let points = self.labels.iter().zip(&series.points);
            let points: Vec<String> = points
                .filter_map(|(label, point)| Some(format!("{label} {}", point.as_ref()?.printed)))
                .collect();
            format!("{}: {}.", series.name, points.join("; "))
        });
        text::clip(
            &format!("{} ({}). {}", self.title, self.unit, series.collect::<Vec<_>>().join(" ")),
            1_500,
        )
    }
}

impl Series {
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.points.iter().flatten().map(|point| point.value)
    }
}
