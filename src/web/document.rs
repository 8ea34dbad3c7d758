//! Any file or response as text that can be searched and quoted.

use serde_json::Value;

use super::barrier::{self, Barrier};
use super::{html, pdf};
use crate::text::{self, markdown, re};

/// The file endings that are read. A file without one is tried as text.
pub const ENDINGS: [&str; 16] = [
    "sh", "py", "js", "pdf", "txt", "text", "md", "markdown", "rst", "html", "htm", "xhtml", "csv", "tsv",
    "json", "log",
];

#[derive(Debug, Clone, Default)]
pub struct Document {
    pub title: String,
    pub text: String,
    /// Each link's words and target.
    pub links: Vec<(String, String)>,
    /// Why this is not all of it, if it is not.
    pub partial: Option<&'static str>,
}

pub fn ending(name: &str) -> Option<String> {
    Some(std::path::Path::new(name).extension()?.to_string_lossy().to_lowercase())
}

impl Document {
    /// `Err` says why the bytes cannot be read.
    pub fn read(name: &str, content_type: Option<&str>, bytes: &[u8]) -> Result<Self, String> {
        let mut document = match bytes.trim_ascii_start().starts_with(b"%PDF-") {
            true => pdf::read(bytes).map(|pdf| Self {
                partial: pdf.partial.then_some("some pages of the PDF cannot be read"),
                ..Self::plain(pdf.text)
            })?,
            false => Self::decode(name, content_type, bytes)?,
        };
        if document.title.is_empty() {
            let heading = document.text.lines().take(20).find_map(markdown::heading).map(|(_, title)| title);
            document.title =
                heading.or(name.rsplit('/').find(|part| !part.is_empty())).unwrap_or(name).to_owned();
        }
        document.title = text::clip(&text::one_line(&document.title), 120);
        Ok(document)
    }

    fn decode(name: &str, content_type: Option<&str>, bytes: &[u8]) -> Result<Self, String> {
        let content_type = content_type.unwrap_or_default().to_lowercase();
        let ending = ending(name).unwrap_or_default();
        let head = String::from_utf8_lossy(&bytes[..bytes.len().min(2048)]).to_lowercase();
        let is_html = content_type.contains("html")
            || (content_type.is_empty() && ending.contains("htm"))
            || re!(r"^\W*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)").is_match(&head);
        let charset = |text: &str| Some(re!(r#"charset\s*=\s*["']?([\w-]+)"#).captures(text)?[1].to_owned());
        // A tag that could be read as ASCII cannot be right about UTF-16.
        let in_page = charset(&head).filter(|label| is_html && !label.starts_with("utf-16"));
        let text =
            text::decode(bytes, charset(&content_type).or(in_page).as_deref()).ok_or("it is not text")?;

        Ok(match ending.as_str() {
            _ if is_html => {
                let page = html::read(&text);
                match barrier::detect(&page.title, &page.text, &text) {
                    Some(Barrier::Whole(why)) => return Err(why.into()),
                    Some(Barrier::Part(why)) => Self { partial: Some(why), ..page },
                    None => page,
                }
            }
            _ if content_type.contains("csv") => Self::plain(table(&text)),
            "csv" | "tsv" => Self::plain(table(&text)),
            "pdf" if content_type.is_empty() || content_type.contains("pdf") => {
                return Err("it is not a valid PDF".into());
            }
            _ if ending == "json" || content_type.contains("json") => {
                Self::plain(serde_json::from_str(&text).map_or(text, |json| records(&json, "")))
            }
            _ => Self::plain(text),
        })
    }

    fn plain(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// JSON with each object on a line of its own and each value named, as a table's rows are.
fn records(json: &Value, name: &str) -> String {
    let is_flat = |value: &Value| {
        !value.is_object()
            && !value
                .as_array()
                .is_some_and(|items| items.iter().any(|item| item.is_object() || item.is_array()))
    };
    let shown =
        |value: &Value| value.as_str().map_or_else(|| value.to_string().replace(',', ", "), text::one_line);
    match json {
        Value::Object(fields) => {
            let own: Vec<String> = fields
                .iter()
                .filter(|(_, value)| is_flat(value))
                .map(|(key, value)| format!("{key}: {}", shown(value)))
                .collect();
            let nested = fields
                .iter()
                .filter(|(_, value)| !is_flat(value))
                .map(|(key, value)| records(value, &format!("{name}{key}; ")));
            Some(format!("{name}{};\n\n", own.join("; ")))
                .filter(|_| !own.is_empty())
                .into_iter()
                .chain(nested)
                .collect()
        }
        Value::Array(items) if !is_flat(json) => items.iter().map(|item| records(item, name)).collect(),
        _ => format!("{name}{}\n\n", shown(json)),
    }
}

/// A table with each row on a line of its own and each value named, so that any row can be read alone.
fn table(text: &str) -> String {
    let rows = |delimiter: u8, most: usize| -> Vec<csv::StringRecord> {
        let mut reader = csv::ReaderBuilder::new();
        let reader = reader.delimiter(delimiter).has_headers(false).flexible(true).trim(csv::Trim::All);
        let rows = reader.from_reader(text.as_bytes()).into_records().flatten();
        rows.filter(|row| row.iter().any(|cell| !cell.is_empty())).take(most).collect()
    };
    let filled = |row: &csv::StringRecord| row.iter().filter(|cell| !cell.is_empty()).count();
    // The right delimiter cuts most rows into the same number of cells.
    let fit = |delimiter: &u8| {
        let widths: Vec<usize> = rows(*delimiter, 30).iter().map(csv::StringRecord::len).collect();
        widths
            .iter()
            .filter(|w| **w > 1)
            .map(|w| (widths.iter().filter(|other| *other == w).count(), *w))
            .max()
    };
    let rows = rows(b",|;\t".iter().copied().max_by_key(fit).unwrap_or(b','), usize::MAX);
    // Lines above the head, such as a title, have far fewer cells than the rest.
    let widest = rows.iter().take(30).map(filled).max().unwrap_or(0);
    let head = rows.iter().position(|row| filled(row) * 2 > widest).unwrap_or(0);
    let line = |(index, row): (usize, &csv::StringRecord)| {
        let cells = row.iter().enumerate().filter(|(_, cell)| !cell.is_empty()).map(|(column, cell)| {
            // As spreadsheets export large and small numbers.
            let is_scientific = re!(r"^-?\d(?:\.\d+)?[eE][-+]\d\d?$").is_match(cell);
            let number = is_scientific.then(|| rust_decimal::Decimal::from_scientific(cell).ok()).flatten();
            let cell = number.map_or(cell.to_owned(), |number| number.normalize().to_string());
            match rows[head].get(column).filter(|name| index > head && !name.is_empty()) {
                Some(name) => format!("{name}: {cell}"),
                None => cell,
            }
        });
        text::one_line(&cells.collect::<Vec<_>>().join("; ")) + "\n"
    };
    rows.iter().enumerate().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_names_its_columns_whatever_the_delimiter_or_title() {
        for file in ["town,loss\nA,\"1,5\"\n", "Losses\n\ntown;loss\r\nA;1,5\r\n", "town\tloss\nA\t1,5"] {
            let text = Document::read("a.CSV", None, file.as_bytes()).unwrap().text;
            assert!(text.ends_with("town; loss\ntown: A; loss: 1,5\n"), "{text}");
        }
    }

    #[test]
    fn the_charset_comes_from_the_header_or_the_page() {
        let (body, ..) = encoding_rs::KOI8_R.encode("<html><meta charset=koi8-r><p>да");
        assert_eq!(Document::read("p", None, &body).unwrap().text, "да");
        let (body, ..) = encoding_rs::SHIFT_JIS.encode("鉛");
        assert_eq!(Document::read("p", Some("text/plain; charset=Shift_JIS"), &body).unwrap().text, "鉛");
    }
}
