//! `problem.md`: what a person, or the scout, wants worked on.

use time::Date;

use super::fields::{self, FrontMatter};

use super::watch_days::WatchDays;
use crate::error::FileError;
use crate::text::{self, markdown, re};

/// The `mode:` line of a brief. Which names there are is the business of `modes`.
#[derive(Debug, Clone)]
pub struct ModeLine {
    pub line: usize,
    pub name: String,
}

pub const CORRECTIONS: &str = "Corrections";

#[derive(Debug, Clone)]
pub struct Brief {
    pub mode: Option<ModeLine>,
    pub title: String,
    /// The brief without its front matter.
    pub text: String,
    /// A mistake in these stops only the work that needs them.
    pub settings: Result<BriefSettings, FileError>,
}

/// The keys of the front matter that the engine reads. `None` leaves it to the config.
#[derive(Debug, Clone, Copy)]
pub struct BriefSettings {
    pub watch: Option<WatchDays>,
    pub auto_refresh: Option<bool>,
    pub review_plan: bool,
}

impl BriefSettings {
    fn read(front: &FrontMatter) -> Result<Self, FileError> {
        fn value<T>(
            front: &FrontMatter,
            key: &str,
            parse: fn(&str) -> Result<T, String>,
        ) -> Result<Option<T>, FileError> {
            let Some((line, word)) = front.get(key).filter(|(_, word)| !word.is_empty()) else {
                return Ok(None);
            };
            let error = |fix| FileError::at(line, format!("`{word}` cannot be `{key}`"), fix);
            parse(fields::bare(word)).map(Some).map_err(error)
        }
        let switch = |word: &str| match word.to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => Err("write `true` or `false`".to_owned()),
        };
        Ok(Self {
            watch: value(front, "watch", str::parse)?,
            auto_refresh: value(front, "auto_refresh", switch)?,
            review_plan: value(front, "review_plan", switch)?.unwrap_or(false),
        })
    }
}

impl Brief {
    pub fn parse(file: &str) -> Result<Self, FileError> {
        let front = FrontMatter::parse(&text::uncoloured(file))?;
        let mode = front.get("mode").filter(|(_, word)| !word.is_empty());
        let mode = mode.map(|(line, word)| ModeLine { line, name: fields::bare(word).to_owned() });
        let titles = markdown::prose(&front.body).into_iter().map(|(_, line)| {
            let heading = markdown::heading(line).map(|(_, title)| title);
            let label = re!(r"(?i)^\s*(?:problem|brief|question)(?: brief)?\s*(?::|$)");
            let line = label.replace(heading.unwrap_or(line), "");
            // Inside a heading, `2024.` starts no list and `<div>` no block of HTML.
            markdown::plain_title(&if heading.is_some() { format!("# {line}") } else { line.into_owned() })
        });
        let Some(title) = titles.into_iter().find(|title| title.contains(char::is_alphanumeric)) else {
            return Err(FileError::at(
                front.offset + 1,
                "the brief is empty",
                "write the question or problem to work on",
            ));
        };
        Ok(Self {
            mode,
            title: text::clip(&title, 160),
            text: front.body.trim().to_owned(),
            settings: BriefSettings::read(&front),
        })
    }
}

/// A brief with this key in its front matter, in place of any line there that sets it.
pub fn with_setting(file: &str, key: &str, value: &str) -> String {
    let Some(offset) = FrontMatter::parse(file).ok().map(|front| front.offset).filter(|offset| *offset > 0)
    else {
        return format!("---\n{key}: {value}\n---\n\n{file}");
    };
    let is_replaced =
        |at: usize, line: &str| at < offset && fields::field(line).is_some_and(|field| field.key == key);
    let kept: String = file
        .lines()
        .enumerate()
        .filter(|(at, line)| !is_replaced(*at, line))
        .map(|(_, line)| format!("{line}\n"))
        .collect();
    kept.replacen("---\n", &format!("---\n{key}: {value}\n"), 1)
}

/// Adds a person's remark to a brief, where every later phase reads it.
pub fn add_remark(file: &str, date: Date, remark: &str) -> String {
    markdown::edit_section(file, CORRECTIONS, |lines| {
        lines.push(format!("- {date}: {}", text::one_line(remark)))
    })
}

/// A brief's text as it was before any remark was added.
pub fn without_corrections(text: &str) -> String {
    let Some(lines) = markdown::section(text, |title| title.eq_ignore_ascii_case(CORRECTIONS)) else {
        return text.to_owned();
    };
    let kept = text.lines().enumerate().filter(|(at, _)| !(lines.start - 1..lines.end).contains(at));
    kept.map(|(_, line)| format!("{line}\n")).collect()
}

/// The remarks that `new` has and `old` lacks, if the two files differ in nothing else.
pub fn added_remarks(old: &str, new: &str) -> Option<Vec<String>> {
    let remarks = |file: &str| -> Vec<String> {
        let section = markdown::section_text(file, |title| title.eq_ignore_ascii_case(CORRECTIONS));
        section.unwrap_or_default().lines().map(text::one_line).filter(|line| !line.is_empty()).collect()
    };
    let [old_rest, new_rest] = [old, new].map(|file| text::one_line(&without_corrections(file)));
    let added = remarks(new).strip_prefix(&remarks(old)[..])?.to_vec();
    let words = |line: &String| markdown::item(line).map_or(line.as_str(), |(_, words)| words).to_owned();
    (old_rest == new_rest && !added.is_empty()).then(|| added.iter().map(words).collect())
}

pub fn remove_remark(file: &str, remark: &str) -> String {
    markdown::edit_section(file, CORRECTIONS, |lines| {
        lines.retain(|line| !line.ends_with(&format!(": {remark}")))
    })
}

/// The remarks under Corrections, oldest first and without their dates.
pub fn remarks(file: &str) -> Vec<String> {
    let section = markdown::section_text(file, |title| title.starts_with(&CORRECTIONS.to_lowercase()));
    let remark = |line: &str| {
        let words = markdown::item(line).map_or(line.trim(), |(_, words)| words);
        re!(r"^\d{4}-\d\d-\d\d:\s*").replace(words, "").into_owned()
    };
    section.iter().flat_map(|text| text.lines()).map(remark).filter(|remark| !remark.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_title_is_the_first_line_that_says_something() {
        for file in [
            "Lead paint",
            "# Problem: Lead *paint*\nmore",
            "---\nMode: Research\n---\n# Problem\n\nLead paint",
        ] {
            assert_eq!(Brief::parse(file).unwrap().title, "Lead paint");
        }
    }

    #[test]
    fn a_title_keeps_what_only_looks_like_markup() {
        for title in [
            "Why is Vec<String> slower than Box<str>?",
            "<div> or <span>?",
            "Why does <!-- x --> break after <br> or <sup>?",
            "Is 2*3*4 in __init__?",
            "1914. Why?",
        ] {
            assert_eq!(Brief::parse(&format!("# {title}")).unwrap().title, title);
        }
    }

    #[test]
    fn an_empty_brief_is_an_error() {
        for file in ["", " \n\t", "---\nmode: research\n---\n", "<!-- fill in -->\n#\n"] {
            assert_eq!(Brief::parse(file).unwrap_err().what, "the brief is empty");
        }
    }
}
