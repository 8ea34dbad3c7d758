//! JSON and JSON Lines. Whatever has rows becomes a table, and every other value a `path: value` paragraph.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::cells;
use crate::document::{Block, Document, Grid, Location, Origin, Prose, Table};
use crate::text;

/// Objects are too unlike for one table if it would have more than this many cells for each value.
const MOST_CELLS_PER_VALUE: usize = 8;
/// A path is repeated for every value under it, so it is cut to this many characters.
const LONGEST_PATH: usize = 200;

/// `None` if the text is not JSON.
pub fn read(text: &str) -> Option<Document> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    let stream = serde_json::Deserializer::from_str(text).into_iter();
    let mut values: Vec<Value> = stream.collect::<Result<_, _>>().ok()?;
    let root = if values.len() == 1 { values.pop()? } else { Value::Array(values) };
    let mut reader = JsonReader::default();
    reader.visit(&root, "");
    Some(Document { blocks: reader.blocks, ..Document::default() })
}

#[derive(Default)]
struct JsonReader {
    blocks: Vec<Block>,
    tables: u32,
}

/// A row's key, where it has one, and its object.
type Record<'a> = (Option<&'a str>, &'a Map<String, Value>);

impl JsonReader {
    fn visit(&mut self, value: &Value, path: &str) {
        if is_flat(value) {
            let text = if path.is_empty() { shown(value) } else { format!("{path}: {}", shown(value)) };
            let location = Location::Paragraph(self.blocks.len() as u32 - self.tables + 1);
            self.blocks.push(Block::Paragraph(Prose { text, location }));
            return;
        }
        let origin = Origin::Grid { grid: Grid::Table(self.tables + 1), first_column: 1 };
        if let Some(mut table) = table(value, Table::new(origin)) {
            table.caption = path.to_owned();
            self.tables += 1;
            self.blocks.push(Block::Table(Box::new(table)));
        } else if let Value::Object(fields) = value {
            for (key, value) in fields {
                self.visit(value, &joined(path, key));
            }
        } else if let Value::Array(items) = value {
            for (index, item) in items.iter().enumerate() {
                self.visit(item, &format!("{path}[{}]", item_name(item, index)));
            }
        }
    }
}

/// An object's first text says more about the values under it than its position does.
fn item_name(item: &Value, index: usize) -> String {
    let mut values = item.as_object().into_iter().flat_map(Map::values);
    values.find_map(Value::as_str).map_or(index.to_string(), |name| text::clip(name, LONGEST_PATH))
}

fn joined(path: &str, key: &str) -> String {
    if path.is_empty() { key.to_owned() } else { format!("{}.{key}", text::clip(path, LONGEST_PATH)) }
}

/// Whether it fits in one cell: a single value, or a list of single values.
fn is_flat(value: &Value) -> bool {
    match value {
        Value::Object(_) => false,
        Value::Array(items) => items.iter().all(|item| !item.is_object() && !item.is_array()),
        _ => true,
    }
}

fn shown(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(shown).collect::<Vec<_>>().join(", "),
        _ => cells::without_exponent(&value.to_string()).into_owned(),
    }
}

fn cell(value: &Value) -> String {
    if value.is_null() { String::new() } else { shown(value) }
}

fn table(value: &Value, mut table: Table) -> Option<Table> {
    match value {
        Value::Array(rows) if rows.iter().all(|row| row.is_array() && is_flat(row)) => {
            for (number, row) in (1..).zip(rows) {
                table.push_row(number, row.as_array()?.iter().map(cell));
            }
            Some(table)
        }
        Value::Array(items) => {
            let records: Option<Vec<Record>> =
                items.iter().map(|item| Some((None, item.as_object()?))).collect();
            record_table(&records?, table)
        }
        Value::Object(fields) if fields.len() > 1 => {
            let records: Option<Vec<Record>> =
                fields.iter().map(|(key, item)| Some((Some(key.as_str()), item.as_object()?))).collect();
            record_table(&records.filter(|records| are_alike(records))?, table)
        }
        _ => None,
    }
}

/// Whether at least half of each object's keys are keys of the first.
fn are_alike(records: &[Record]) -> bool {
    records.iter().all(|(_, fields)| {
        fields.keys().filter(|key| records[0].1.contains_key(*key)).count() * 2 >= fields.len()
    })
}

/// Each value under its path. `None` if a list of objects or lists is among them, which needs its own table.
fn flattened<'a>(fields: &'a Map<String, Value>, path: &str) -> Option<Vec<(String, &'a Value)>> {
    let mut values = Vec::new();
    for (key, value) in fields {
        match value {
            Value::Object(inner) => values.extend(flattened(inner, &joined(path, key))?),
            _ if is_flat(value) => values.push((joined(path, key), value)),
            _ => return None,
        }
    }
    Some(values)
}

fn record_table(records: &[Record], mut table: Table) -> Option<Table> {
    let has_keys = records.first()?.0.is_some();
    let mut heads = vec![String::new(); usize::from(has_keys)];
    let mut columns = HashMap::new();
    let mut values = 0;
    for (_, fields) in records {
        for (path, _) in flattened(fields, "")? {
            values += 1;
            columns.entry(path).or_insert_with_key(|path| {
                heads.push(path.clone());
                heads.len() - 1
            });
        }
    }
    if values == 0 || heads.len() * records.len() > values * MOST_CELLS_PER_VALUE {
        return None;
    }
    table.marked_head_rows = 1;
    table.push_row(1, &heads);
    for (number, (key, fields)) in (2..).zip(records) {
        let mut row = vec![String::new(); heads.len()];
        row[0] = key.unwrap_or_default().to_owned();
        for (path, value) in flattened(fields, "")? {
            row[*columns.get(&path)?] = cell(value);
        }
        table.push_row(number, row);
    }
    Some(table)
}

#[cfg(test)]
mod tests {
    use super::super::outline::outline;
    use super::*;

    #[test]
    fn rows_become_tables_and_the_rest_paragraphs() {
        let json = r#"{"run": {"seed": 7, "p": 1e-7}, "wells": [{"id": "A", "lead": {"max": 2.5}}, {"n": 3, "id": "B"}],
            "towns": {"Ash": {"n": 1}, "Elm": {"n": null}}, "grid": [["x", "y"], [1, 2]]}"#;
        let expected = [
            "paragraph 1: run.seed: 7",
            "paragraph 2: run.p: 0.0000001",
            "table \"wells\", 1 marked",
            "table 1, row 1, column 1: id|lead.max|n",
            "table 1, row 2, column 1: A|2.5",
            "table 1, row 3, column 1: B||3",
            "table \"towns\", 1 marked",
            "table 2, row 1, column 1: |n",
            "table 2, row 2, column 1: Ash|1",
            "table 2, row 3, column 1: Elm",
            "table \"grid\", 0 marked",
            "table 3, row 1, column 1: x|y",
            "table 3, row 2, column 1: 1|2",
        ];
        assert_eq!(outline(&read(json).unwrap()), expected);
    }

    #[test]
    fn json_lines_are_one_table_and_invalid_json_is_refused() {
        assert_eq!(outline(&read("{\"n\": 1}\n{\"n\": 2}\n").unwrap())[3], "table 1, row 3, column 1: 2");
        assert_eq!(read("{\"n\": 1"), None);
    }
}
