//! TOML in which bare keys, `true` and `false` may have any letter case. Every error names its line and a fix.

use std::fmt;
use std::ops::Range;

use serde::de::value::MapDeserializer;
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde_path_to_error::Segment;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::strings::clip;
use crate::error::{FileError, suggest};

/// A parsed file whose bare keys are in lower case. Quoted keys, which may name models, stay as they are.
pub struct TomlFile<'a> {
    text: &'a str,
    root: Spanned<DeTable<'a>>,
}

impl<'a> TomlFile<'a> {
    pub fn parse(text: &'a str) -> Result<Self, FileError> {
        let parsed = DeTable::parse(text).map_err(|error| explain(text, &error))?;
        let mut root = Spanned::new(parsed.span(), DeTable::new());
        insert_in_lower_case(text, parsed.into_inner(), root.get_mut())?;
        Ok(Self { text, root })
    }

    /// The line and the value of a whole number at the top level.
    pub fn integer(&self, key: &str) -> Option<(usize, i64)> {
        let value = self.root.get_ref().get(key)?;
        let integer = value.get_ref().as_integer()?;
        let number = i64::from_str_radix(integer.as_str(), integer.radix()).ok()?;
        Some((line_at(self.text, value.span().start), number))
    }

    pub fn deserialize<T: DeserializeOwned>(self) -> Result<T, FileError> {
        serde_path_to_error::deserialize(self.root.into_deserializer()).map_err(|error| {
            let explained = explain(self.text, error.inner());
            let keys = error.path().iter().map_while(|segment| match segment {
                Segment::Map { key } => Some(key.as_str()),
                _ => None,
            });
            match T::deserialize(KeyPath(&keys.collect::<Vec<_>>()).into_deserializer()) {
                Err(KeyError::Unknown { key, known }) => {
                    FileError::at(explained.line, format!("unknown key `{key}`"), suggest(&key, known))
                }
                _ => explained,
            }
        })
    }
}

/// `True` is not TOML, but labs hold it. This puts such a word in lower case where one of the parser's own errors
/// points at it. No offset moves.
pub fn mend_booleans(text: &str) -> String {
    let (_, errors) = DeTable::parse_recoverable(text);
    let mut mended = text.to_owned();
    for span in errors.iter().filter_map(toml::de::Error::span) {
        if let Some(word) = mended.get_mut(span)
            && (word.eq_ignore_ascii_case("true") || word.eq_ignore_ascii_case("false"))
        {
            word.make_ascii_lowercase();
        }
    }
    mended
}

/// Moves the entries of `from` into `into`. Tables whose names differ only in case, such as those of
/// `[Providers.a]` and `[providers.b]`, become one.
fn insert_in_lower_case<'a>(text: &str, from: DeTable<'a>, into: &mut DeTable<'a>) -> Result<(), FileError> {
    for (mut key, value) in from {
        if !is_quoted(text, key.span()) {
            *key.get_mut() = key.get_ref().to_lowercase().into();
        }
        let start = into.get_key_value(&key).map_or(0, |(other, _)| other.span().start).max(key.span().start);
        let name = key.get_ref().clone();
        let set_twice =
            || FileError::at(line_at(text, start), format!("`{name}` is set twice"), "delete one of the two");
        let span = value.span();
        match value.into_inner() {
            DeValue::Table(table) => {
                let entry = into.entry(key).or_insert(Spanned::new(span, DeValue::Table(DeTable::new())));
                let DeValue::Table(merged) = entry.get_mut() else { return Err(set_twice()) };
                insert_in_lower_case(text, table, merged)?;
            }
            other => {
                if into.insert(key, Spanned::new(span, other)).is_some() {
                    return Err(set_twice());
                }
            }
        }
    }
    Ok(())
}

fn is_quoted(text: &str, key: Range<usize>) -> bool {
    text.get(key).is_some_and(|key| key.starts_with(['"', '\'']))
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

fn explain(text: &str, error: &toml::de::Error) -> FileError {
    let number = line_at(text, error.span().map_or(0, |span| span.start));
    let line = text.lines().nth(number - 1).unwrap_or_default().trim();
    let fix = if line.contains(['“', '”', '‘', '’']) {
        "use straight quotes (\"), not curly ones".to_owned()
    } else if line.contains('\u{a0}') {
        "type this line's spaces again: one is a no-break space".to_owned()
    } else {
        format!("correct the line `{}`", clip(line, 60))
    };
    FileError::at(number, error.message().trim().replace("a nonzero u32", "a whole number above 0"), fix)
}

/// Nested tables that hold only these keys, one inside the other.
///
/// The errors of `toml` keep only a sentence. To learn whether a key is unknown, and which keys are known in its
/// place, the path to it is deserialized once more with [`KeyError`] as the type of error.
struct KeyPath<'a>(&'a [&'a str]);

impl<'de, 'a> IntoDeserializer<'de, KeyError> for KeyPath<'a> {
    type Deserializer = MapDeserializer<'de, std::option::IntoIter<(&'a str, Self)>, KeyError>;

    fn into_deserializer(self) -> Self::Deserializer {
        MapDeserializer::new(self.0.split_first().map(|(key, below)| (*key, Self(below))).into_iter())
    }
}

#[derive(Debug, thiserror::Error)]
enum KeyError {
    #[error("unknown key `{key}`")]
    Unknown { key: String, known: &'static [&'static str] },
    #[error("every key is known")]
    Other,
}

impl serde::de::Error for KeyError {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::Other
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::Unknown { key: key.to_owned(), known }
    }
}
