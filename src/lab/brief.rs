//! `problem.md`: what a person, or the scout, wants worked on.

use time::Date;

use super::fields::{self, FrontMatter};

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
        Ok(Self { mode, title: text::clip(&title, 160), text: front.body.trim().to_owned() })
    }
}

/// A brief with this mode in its front matter.
pub fn with_mode(file: &str, mode: &str) -> String {
    match FrontMatter::parse(file) {
        Ok(front) if front.offset > 0 => file.replacen("---\n", &format!("---\nmode: {mode}\n"), 1),
        _ => format!("---\nmode: {mode}\n---\n\n{file}"),
    }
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
