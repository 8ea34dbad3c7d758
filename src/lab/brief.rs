//! `problem.md`: what a person, or the scout, wants worked on.

use time::Date;

use super::fields::{self, FrontMatter};
use super::vocabulary;
use crate::error::FileError;
use crate::text::{self, markdown, re};

vocabulary!(Mode { Research = "research", Hunt = "hunt", Solve = "solve" });

pub const CORRECTIONS: &str = "Corrections";

#[derive(Debug, Clone)]
pub struct Brief {
    pub mode: Mode,
    pub title: String,
    /// The brief without its front matter.
    pub text: String,
}

impl Brief {
    pub fn parse(file: &str) -> Result<Self, FileError> {
        let front = FrontMatter::parse(&text::uncoloured(file))?;
        let mode = match front.get("mode") {
            Some((line, word)) if !word.is_empty() => fields::bare(word)
                .parse()
                .map_err(|fix| FileError::at(line, format!("`{word}` is not a mode"), fix))?,
            _ => Mode::Research,
        };
        let titles = markdown::prose(&front.body).into_iter().map(|(_, line)| {
            let line = markdown::heading(line).map_or(line, |(_, title)| title);
            markdown::plain(
                &re!(r"(?i)^\s*(?:problem|brief|question)(?: brief)?\s*(?::|$)").replace(line, ""),
            )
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
pub fn with_mode(file: &str, mode: Mode) -> String {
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
    fn an_empty_brief_and_an_unknown_mode_are_flaws() {
        for file in ["", " \n\t", "---\nmode: research\n---\n", "<!-- fill in -->\n#\n"] {
            assert_eq!(Brief::parse(file).unwrap_err().what, "the brief is empty");
        }
        let flaw = Brief::parse("---\nmode: reserch\n---\nx").unwrap_err();
        assert_eq!((flaw.line, flaw.fix.as_str()), (2, "did you mean `research`?"));
    }
}
