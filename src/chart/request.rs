//! What a writer asks for in an image's title.

use crate::text::re;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Bar,
    Line,
    Scatter,
}

#[derive(Debug)]
pub struct Request {
    pub kind: Kind,
    pub unit: String,
    /// Counted from 0. If it is empty, every column of figures is drawn.
    pub columns: Vec<usize>,
}

impl Request {
    /// `None` if the title asks for no chart. An error says what the writer must change.
    pub fn parse(title: &str) -> Option<Result<Self, String>> {
        let first = title.split(';').next()?.trim().to_lowercase();
        let kind = match first.trim_end_matches(" chart") {
            "bar" => Kind::Bar,
            "line" => Kind::Line,
            "scatter" => Kind::Scatter,
            _ if title.contains("unit:") => {
                return Some(Err(format!("`{first}` is not bar, line or scatter")));
            }
            _ => return None,
        };
        let setting =
            |name: &str| title.split(';').find_map(|part| part.trim().strip_prefix(name)).map(str::trim);
        let Some(unit) = setting("unit:").filter(|unit| !unit.is_empty()) else {
            return Some(Err("it has no unit; add one, as in \"bar; unit: deaths per 100,000\"".into()));
        };
        let columns = setting("columns:").unwrap_or_default();
        if !re!(r"^(?:[1-9][0-9]?[, ]*)*$").is_match(columns) {
            return Some(Err("give the columns by their numbers, as in `columns: 2, 3`".into()));
        }
        let columns =
            columns.split([',', ' ']).filter_map(|number| number.parse::<usize>().ok()?.checked_sub(1));
        Some(Ok(Self { kind, unit: unit.to_owned(), columns: columns.collect() }))
    }
}
