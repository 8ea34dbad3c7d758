//! `key: value` lines and front matter, read as people type them.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use crate::error::FileError;
use crate::text::{self, markdown, re};

/// In characters. What is longer is a sentence with a colon.
const LONGEST_KEY: usize = 41;

/// A key or a keyword in its one spelling: `**Done-Criteria**` is `done_criteria`.
pub fn key(text: &str) -> String {
    text::words(text).collect::<Vec<_>>().join("_")
}

pub struct Field<'a> {
    pub key: String,
    pub value: &'a str,
    /// Where the value stands in its line.
    pub span: Range<usize>,
}

/// Reads `key: value`, also with a bullet before it or a bold key.
pub fn field(line: &str) -> Option<Field<'_>> {
    const EMPHASIS: [char; 3] = ['*', '_', '`'];
    let (head, rest) = line.split_once([':', '：'])?;
    let name = markdown::unmarked(head).unwrap_or(head).trim().trim_matches(EMPHASIS);
    let is_name = name.starts_with(char::is_alphabetic)
        && name.chars().count() <= LONGEST_KEY
        && name.chars().all(|c| c.is_alphanumeric() || c.is_whitespace() || "_‐‑–-".contains(c));
    // In `**Key:** value` the emphasis ends after the colon.
    let after = rest.trim_start_matches(['*', '_']);
    let is_closed = rest.len() - after.len() <= 2 && after.chars().next().is_none_or(char::is_whitespace);
    let value = if is_closed { after } else { rest }.trim_start();
    let (start, value) = (line.len() - value.len(), value.trim_end());
    is_name.then(|| Field { key: key(name), value, span: start..start + value.len() })
}

/// A value without its quotes, emphasis or a remark after it.
pub fn bare(value: &str) -> &str {
    let end = re!(r"\s+(?:[#(—–]|-+\s|<!--)|[,;]").find(value).map_or(value.len(), |remark| remark.start());
    value[..end].trim_matches(|c: char| c.is_whitespace() || "*_`'\"“”‘’.".contains(c))
}

/// The `key: value` lines of a file, in its front matter or anywhere in its prose.
pub struct Lines<'a>(Vec<(usize, Field<'a>)>);

impl<'a> Lines<'a> {
    pub fn of(file: &'a str) -> Self {
        Self(
            markdown::prose(file)
                .into_iter()
                .filter_map(|(number, line)| Some((number, field(line)?)))
                .collect(),
        )
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(_, field)| field.key == key).map(|(_, field)| field.value)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(&[name])
            .is_some_and(|(_, value)| !matches!(key(bare(value)).as_str(), "no" | "false" | "off" | "нет"))
    }

    pub fn get(&self, keys: &[&str]) -> Option<(usize, &str)> {
        let found =
            self.0.iter().find(|(_, field)| keys.contains(&field.key.as_str()) && !field.value.is_empty());
        found.map(|(line, field)| (*line, field.value))
    }

    pub fn count(
        &self,
        keys: &[&str],
        range: std::ops::RangeInclusive<u32>,
    ) -> Result<Option<u32>, FileError> {
        let parse = |(line, value): (usize, &str)| {
            let number = re!(r"^[*_`]*(\d+)(?:[*_`,;]|\.?$|\s)")
                .captures(value)
                .and_then(|found| found[1].parse().ok());
            number.filter(|number| range.contains(number)).ok_or_else(|| {
                let fix = format!("write a whole number from {} to {}", range.start(), range.end());
                FileError::at(line, format!("`{value}` cannot be `{}`", keys[0].replace('_', " ")), fix)
            })
        };
        self.get(keys).map(parse).transpose()
    }
}

/// A command as people write one: in backticks, in quotes, or bare.
pub fn command(value: &str) -> String {
    if let Ok(text) = serde_json::from_str(value) {
        return text;
    }
    let quoted = re!(r#"^(?:``\s*(.+?)\s*``|`([^`]+)`|"([^"]+)"$|'([^']+)'$)"#).captures(value.trim());
    quoted
        .and_then(|found| found.iter().skip(1).flatten().next())
        .map_or(value.trim(), |inner| inner.as_str())
        .to_owned()
}

/// A Markdown file split into its front matter and the rest.
#[derive(Default)]
pub struct FrontMatter {
    fields: BTreeMap<String, (usize, String)>,
    pub body: String,
    /// How many lines stand before the body.
    pub offset: usize,
}

impl FrontMatter {
    pub fn parse(text: &str) -> Result<Self, FileError> {
        let lines: Vec<&str> = text.lines().collect();
        let is_fence = |line: &&str| line.trim() == "---";
        let start = lines.iter().position(|line| !line.trim().is_empty()).unwrap_or(0);
        let opens = lines.get(start).is_some_and(is_fence);
        let end = lines.iter().skip(start + 1).position(is_fence).map(|at| start + 1 + at);
        let end = match end {
            Some(end) if opens => end,
            None if opens && lines.get(start + 1).is_some_and(|line| field(line).is_some()) => {
                return Err(FileError::at(
                    start + 1,
                    "the front matter never ends",
                    "close it with a line of `---`",
                ));
            }
            _ => return Ok(Self { body: text.to_owned(), ..Self::default() }),
        };
        // Prompts written for coding agents often hold a colon that YAML rejects, so lines are the fallback.
        let yaml: BTreeMap<String, Value> =
            serde_saphyr::from_str(&lines[start + 1..end].join("\n")).unwrap_or_default();
        let yaml: BTreeMap<String, String> =
            yaml.iter().map(|(name, value)| (key(name), flatten(value))).collect();
        let mut fields = BTreeMap::new();
        for (index, line) in lines.iter().enumerate().take(end).skip(start + 1) {
            let Some(found) = field(line) else { continue };
            let parsed = yaml.get(&found.key).cloned();
            if parsed.is_some() || yaml.is_empty() || markdown::indent(line) == 0 {
                let value = parsed.unwrap_or_else(|| found.value.to_owned());
                fields.entry(found.key).or_insert((index + 1, value));
            }
        }
        Ok(Self { fields, body: lines[end + 1..].join("\n"), offset: end + 1 })
    }

    /// A field's line and value. A list is joined with commas.
    pub fn get(&self, key: &str) -> Option<(usize, &str)> {
        self.fields.get(key).map(|(line, value)| (*line, value.trim()))
    }
}

fn flatten(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(flatten).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_read_however_it_is_dressed() {
        for line in
            ["status: blocked", "- **Status:** blocked", "* **STATUS**:\t`blocked`  ", "status :blocked"]
        {
            let found = field(line).unwrap();
            assert_eq!((found.key.as_str(), bare(found.value)), ("status", "blocked"), "{line}");
        }
    }

    #[test]
    fn front_matter_takes_yaml_and_what_yaml_rejects() {
        let yaml = FrontMatter::parse("---\nTools:\n  - search\n  - read\n---\nbody").unwrap();
        assert_eq!((yaml.get("tools"), yaml.body.as_str()), (Some((2, "search, read")), "body"));
        let loose = FrontMatter::parse("---\ndescription: Use when: stuck\nmodel: opus\n---\n").unwrap();
        assert_eq!(loose.get("description"), Some((2, "Use when: stuck")));
        assert_eq!(FrontMatter::parse("---\nmode: hunt\ntext").err().map(|flaw| flaw.line), Some(1));
    }
}
