//! `key: value` lines and front matter, read as people type them.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use crate::error::FileError;
use crate::text::markdown::{self, Line};
use crate::text::{self, re};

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
pub struct Lines<'a> {
    fields: Vec<(usize, Field<'a>)>,
    /// The number of the line that closes the front matter, or 0 if there is none.
    front_matter_end: usize,
}

impl<'a> Lines<'a> {
    pub fn of(file: &'a str) -> Self {
        let prose = markdown::prose(file).into_iter();
        Self {
            fields: prose.filter_map(|(number, line)| Some((number, field(line)?))).collect(),
            front_matter_end: front_matter_fences(file).and_then(|(_, close)| close).map_or(0, |at| at + 1),
        }
    }

    /// The line and the value of each field that has this key and is not empty.
    fn all(&self, key: &str) -> impl Iterator<Item = (usize, &str)> {
        let found = self.fields.iter().filter(move |(_, field)| field.key == key && !field.value.is_empty());
        found.map(|(line, field)| (*line, field.value))
    }

    /// The shell command under this key. In the front matter any value is one. Below it, a line such as
    /// "Check: whether prices fell" is passed over, and a line that could be either is an error.
    pub fn command(&self, key: &str) -> Result<Option<String>, FileError> {
        for (line, value) in self.all(key) {
            if line < self.front_matter_end {
                return Ok(Some(unquoted(value)));
            }
            match command_in_prose(value) {
                Wording::Command(command) => return Ok(Some(command)),
                Wording::Sentence => {}
                Wording::Unclear => {
                    return Err(FileError::at(
                        line,
                        format!("it is not clear whether \"{}\" is a command", text::clip(value, 60)),
                        format!(
                            "to run it, write {key}: `the command` with nothing after the backticks; \
                             if it is a sentence, take out the colon"
                        ),
                    ));
                }
            }
        }
        Ok(None)
    }

    /// The values under a key that takes paths, but for sentences such as "Read: the manual first".
    pub fn paths(&self, key: &str) -> impl Iterator<Item = (usize, &str)> {
        self.all(key).filter(|(line, value)| {
            let has_spaces = value.split(',').any(|path| path.trim().contains(char::is_whitespace));
            *line < self.front_matter_end || value.starts_with('`') || !has_spaces || !is_sentence(value)
        })
    }

    /// Whether the key is there with any value but a word for "no".
    pub fn is_on(&self, name: &str) -> bool {
        self.get(&[name])
            .is_some_and(|(_, value)| !matches!(key(bare(value)).as_str(), "no" | "false" | "off" | "нет"))
    }

    /// The line and the value of the first field that has one of these keys and is not empty.
    pub fn get(&self, keys: &[&str]) -> Option<(usize, &str)> {
        let found = self
            .fields
            .iter()
            .find(|(_, field)| keys.contains(&field.key.as_str()) && !field.value.is_empty());
        found.map(|(line, field)| (*line, field.value))
    }

    /// The whole number under one of these keys.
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

/// A command or a path without the backticks or quotes around it.
pub fn unquoted(value: &str) -> String {
    if let Ok(text) = serde_json::from_str(value) {
        return text;
    }
    let quoted = re!(r#"^(?:``\s*(.+?)\s*``|`([^`]+)`|"([^"]+)"$|'([^']+)'$)"#).captures(value.trim());
    quoted
        .and_then(|found| found.iter().skip(1).flatten().next())
        .map_or(value.trim(), |inner| inner.as_str())
        .to_owned()
}

/// How the words after `check:` or a like key read, outside the front matter.
#[derive(Debug, PartialEq)]
enum Wording {
    Command(String),
    Sentence,
    Unclear,
}

/// The programs that checks usually start with.
const PROGRAMS: [&str; 16] = [
    "sh", "bash", "python", "python3", "pytest", "node", "npm", "npx", "ruby", "perl", "Rscript", "cargo",
    "go", "make", "grep", "diff",
];
/// Words that sentences have and commands lack.
const SENTENCE_WORDS: &str = "whether that the is are was were has have do does did how what why when sure \
    before after should must of to and with for if you we it each every any";

fn command_in_prose(value: &str) -> Wording {
    let words = unquoted(value);
    if value.starts_with('`') {
        let after = value.split_once(&words).map_or("", |(_, after)| after);
        return if is_command_in_code(&words, after) { Wording::Command(words) } else { Wording::Unclear };
    }
    if is_plainly_a_command(&words) {
        Wording::Command(words)
    } else if is_sentence(&words) {
        Wording::Sentence
    } else {
        Wording::Unclear
    }
}

/// Whether inline code is a command, given what follows it. Code that stands alone is one. Before more words it may
/// be the subject of a sentence, as in "`total` is right", so there it must look like a command.
pub fn is_command_in_code(code: &str, after: &str) -> bool {
    !after.contains(char::is_alphanumeric)
        || code.split_whitespace().next().is_some_and(is_program)
        || code.split_whitespace().skip(1).any(is_flag)
}

/// Whether this is a known program or a script with only flags and files after it, such as `sh sources/check.sh`.
/// Labs from before commands needed backticks hold such lines.
fn is_plainly_a_command(text: &str) -> bool {
    let words: Vec<&str> = text.split_whitespace().collect();
    let is_argument = |pair: &[&str]| {
        is_flag(pair[0])
            || is_flag(pair[1])
            || is_path(pair[1])
            || matches!(pair[1], "test" | "check" | "run")
    };
    match words[..] {
        [] => false,
        [only] => only == "pytest" || (is_program(only) && is_path(only)),
        [first, ..] => is_program(first) && words.windows(2).all(is_argument),
    }
}

/// Whether nobody would take this for a command or a path. When in doubt, it says no.
fn is_sentence(text: &str) -> bool {
    let words: Vec<&str> = text.split_whitespace().collect();
    let is_sentence_word =
        |word: &str| SENTENCE_WORDS.split(' ').any(|known| known.eq_ignore_ascii_case(word));
    let Some(&first) = words.first() else { return true };
    // The shell has `if` and `for` too.
    if is_sentence_word(first) && !matches!(first, "if" | "for") {
        return true;
    }
    let has_path = words.iter().any(|word| is_path(word));
    let has_shell_syntax = text.contains(['|', '&', '$', '=', '<', '>', '[', '"']);
    if has_shell_syntax || words.iter().any(|word| is_flag(word)) || (is_program(first) && has_path) {
        return false;
    }
    words.iter().any(|word| is_sentence_word(word))
        || (!has_path && !first.starts_with(|c: char| c.is_ascii_lowercase()))
}

fn is_program(word: &str) -> bool {
    PROGRAMS.contains(&word) || word.starts_with("./") || word.ends_with(".sh")
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-') && word.trim_start_matches('-').starts_with(|c: char| c.is_ascii_alphabetic())
}

fn is_path(word: &str) -> bool {
    let has_ending = word.rsplit_once('.').is_some_and(|(_, ending)| ending.starts_with(char::is_alphabetic));
    word.contains('/') || has_ending
}

/// The index of the `---` that opens a file, and that of the one that closes its front matter.
fn front_matter_fences(file: &str) -> Option<(usize, Option<usize>)> {
    let mut lines = file.lines().map(str::trim).enumerate().skip_while(|(_, line)| line.is_empty());
    let (open, _) = lines.next().filter(|(_, line)| *line == "---")?;
    Some((open, lines.find(|(_, line)| *line == "---").map(|(close, _)| close)))
}

/// A Markdown file split into its front matter and the rest.
///
/// The front matter is YAML, with two exceptions that files written for coding agents rely on:
/// - A `key: value` line that YAML rejects, such as `test_cmd: echo a: b`, has the value as it was typed.
/// - A `description` is free text. It may run over several lines and hold `<example>` blocks.
///
/// Anything else is an error. Of two equal keys, the first counts.
#[derive(Default)]
pub struct FrontMatter {
    /// The line and the value of each key.
    fields: BTreeMap<String, (usize, String)>,
    pub body: String,
    /// How many lines stand before the body.
    pub offset: usize,
}

impl FrontMatter {
    pub fn parse(text: &str) -> Result<Self, FileError> {
        let (open, close) = match front_matter_fences(text) {
            Some((open, Some(close))) => (open, close),
            Some((open, None)) if text.lines().nth(open + 1).and_then(field).is_some() => {
                let fix = "close it with a line of `---`";
                return Err(FileError::at(open + 1, "the front matter never ends", fix));
            }
            _ => return Ok(Self { body: text.to_owned(), ..Self::default() }),
        };
        let lines: Vec<Line> = (1..).zip(text.lines()).take(close).skip(open + 1).collect();
        let body = text.lines().skip(close + 1).collect::<Vec<_>>().join("\n");
        let mut front = Self { fields: BTreeMap::new(), body, offset: close + 1 };
        if front.add_yaml(&lines).is_err() {
            // Find the entries that YAML rejects. Each must be one of the exceptions.
            for entry in entries(&lines) {
                if let Err(error) = front.add_yaml(entry) {
                    front.add_as_typed(entry).ok_or_else(|| not_yaml(entry, &error))?;
                }
            }
        }
        Ok(front)
    }

    fn add_yaml(&mut self, lines: &[Line]) -> Result<(), Box<serde_saphyr::Error>> {
        let yaml = lines.iter().map(|(_, line)| *line).collect::<Vec<_>>().join("\n");
        let values: BTreeMap<String, Value> = serde_saphyr::from_str(&yaml)?;
        let values: BTreeMap<String, &Value> =
            values.iter().map(|(name, value)| (key(name), value)).collect();
        for &(number, line) in lines {
            if let Some(found) = field(line)
                && let Some(value) = values.get(&found.key)
            {
                self.fields.entry(found.key).or_insert_with(|| (number, flatten(value)));
            }
        }
        Ok(())
    }

    /// Adds an entry that YAML rejects. `None` means that it is none of the exceptions.
    fn add_as_typed(&mut self, entry: &[Line]) -> Option<()> {
        let is_comment = |line: &str| line.trim().is_empty() || line.trim_start().starts_with('#');
        let mut lines = entry.iter().filter(|(_, line)| !is_comment(line));
        while let Some(&(number, line)) = lines.next() {
            let found = field(line)?;
            let mut value = found.value.to_owned();
            if found.key == "description" {
                value.extend(lines.by_ref().flat_map(|(_, line)| [" ", line.trim()]));
            }
            self.fields.entry(found.key).or_insert((number, value));
        }
        Some(())
    }

    /// A field's line and value. A list is joined with commas.
    pub fn get(&self, key: &str) -> Option<(usize, &str)> {
        self.fields.get(key).map(|(line, value)| (*line, value.trim()))
    }
}

/// Splits front matter before each key that is not indented, and not inside an `<example>` block.
fn entries<'a>(lines: &'a [Line<'a>]) -> impl Iterator<Item = &'a [Line<'a>]> {
    let margin =
        lines.iter().find(|(_, line)| field(line).is_some()).map_or(0, |(_, line)| markdown::indent(line));
    let last_example_end =
        lines.iter().rfind(|(_, line)| line.contains("</example>")).map_or(0, |(at, _)| *at);
    let mut is_in_example = false;
    lines.chunk_by(move |(_, above), (number, line)| {
        if above.contains("example>") {
            is_in_example = above.rfind("<example>") > above.rfind("</example>");
        }
        (is_in_example && *number <= last_example_end)
            || markdown::indent(line) > margin
            || field(line).is_none()
    })
}

fn not_yaml(entry: &[Line], error: &serde_saphyr::Error) -> FileError {
    // YAML often notices a stray line only at the one after it.
    let noticed_at = error.location().map_or(entry.len(), |location| location.line() as usize);
    let stray =
        entry.iter().take(noticed_at).rfind(|(_, line)| !line.trim().is_empty() && field(line).is_none());
    FileError::at(
        stray.or(entry.first()).map_or(1, |(number, _)| *number),
        "the front matter is not YAML",
        "write this line as `key: value`, indent it evenly under its key, or move it below the closing `---`",
    )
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
        assert_eq!(FrontMatter::parse("---\nmode: hunt\ntext").err().map(|error| error.line), Some(1));
    }

    #[test]
    fn one_entry_that_yaml_rejects_does_not_spoil_the_others() {
        let file = "---\n# A note\ndescription: Use it. Examples:\n\n<example>\nmodel: \"a\" b\n</example>\n\
            tools:\n- search\n- read\nmodel: \"opus\"\n- **Mode:** hunt\nprotect: *.b\n---\nx";
        let front = FrontMatter::parse(file).unwrap();
        assert_eq!(
            ["tools", "model", "mode", "protect"].map(|key| front.get(key).unwrap()),
            [(8, "search, read"), (11, "opus"), (12, "hunt"), (13, "*.b")]
        );
        assert!(
            FrontMatter::parse("---\n---\nx").is_ok() && FrontMatter::parse("---\n# a\n\n---\nx").is_ok()
        );
    }

    #[test]
    fn other_front_matter_is_an_error_at_its_line() {
        for (front, line) in [
            ("mode hunt", 2),
            ("name: a\nmode hunt\nmodel: opus", 3),
            ("description: a: b\ntools:\n    - search\n  - read", 5),
            ("name: a\ntools: [search,\n  read", 3),
        ] {
            let error = FrontMatter::parse(&format!("---\n{front}\n---\nx")).err().unwrap();
            assert_eq!((error.line, error.what.as_str()), (line, "the front matter is not YAML"), "{front}");
        }
    }

    fn check(value: &str) -> Result<Option<String>, usize> {
        Lines::of(&format!("# Goal\nCheck: {value}")).command("check").map_err(|error| error.line)
    }

    #[test]
    fn a_command_is_in_the_front_matter_in_code_or_plainly_one() {
        let front = Lines::of("---\ncheck: verify it all\n---\ncheck: `other`");
        assert_eq!(front.command("check"), Ok(Some("verify it all".into())));
        for (value, command) in [
            ("`verify it all`.", "verify it all"),
            ("`` echo `date` ``", "echo `date`"),
            ("`cargo test` must pass", "cargo test"),
            ("\"sh a.sh\"", "sh a.sh"),
        ] {
            assert_eq!(check(value), Ok(Some(command.into())), "{value}");
        }
        for bare in
            ["sh sources/check.sh", "python3 -m unittest", "./check", "make test", "node a.js idea.txt"]
        {
            assert_eq!(check(bare), Ok(Some(bare.into())), "{bare}");
        }
    }

    #[test]
    fn a_sentence_is_never_a_command() {
        for sentence in [
            "whether prices fell",
            "\"whether prices fell\"",
            "that sources/a.csv has no row > 5",
            "make sure prices fell",
            "find out if prices fell",
            "rm is never called",
            "Prices fell",
            "упали ли цены",
        ] {
            assert_eq!(check(sentence), Ok(None), "{sentence}");
        }
        assert_eq!(check("whether prices fell\n- check: `true`"), Ok(Some("true".into())));
    }

    #[test]
    fn what_could_be_either_is_an_error_and_not_a_lost_check() {
        for unclear in [
            "prices fell",
            "mytool verify",
            "sh a.sh && echo ok",
            "python3 a.py is slow",
            "if [ -f a ]; then true; fi",
            "LANG=C sort a",
            "`prices.csv` has no gaps",
        ] {
            assert_eq!(check(unclear), Err(2), "{unclear}");
        }
    }
}
