//! What a brief with `mode: solve` asks for.

use serde::Serialize;

use crate::error::FileError;
use crate::lab::fields::{FrontMatter, Lines, unquoted};
use crate::lab::files::Files;
use crate::lab::problem::{BRIEF, Problem};
use crate::text::re;

#[derive(Debug, Clone, Serialize)]
pub struct Job {
    pub task: String,
    pub dir: String,
    pub test_cmd: Option<String>,
    pub lint_cmd: Option<String>,
    pub bench_cmd: Option<String>,
    /// Patterns as in `.gitignore`.
    pub protect: Vec<String>,
    /// More folders that commands may read.
    pub read: Vec<String>,
    pub workers: usize,
    pub analysts: usize,
    pub reruns: usize,
    pub is_cheap: bool,
    pub timeout_seconds: Option<u32>,
    /// Whether to go on though the tests look as if they cannot run. Left out when false, so that a run which an
    /// earlier release began keeps its hash.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub expects_failure: bool,
}

impl Default for Job {
    fn default() -> Self {
        Self {
            task: String::new(),
            dir: ".".into(),
            test_cmd: None,
            lint_cmd: None,
            bench_cmd: None,
            protect: Vec::new(),
            read: Vec::new(),
            workers: 4,
            analysts: 2,
            reruns: 1,
            is_cheap: false,
            timeout_seconds: None,
            expects_failure: false,
        }
    }
}

pub const MAX_WORKERS: u32 = 32;
pub const MAX_ANALYSTS: u32 = 4;
pub const MAX_RERUNS: u32 = 5;

/// A task without the `solve:` that a chat message starts with.
pub fn bare_task(text: &str) -> String {
    re!(r"(?i)^(\s*#*\s*)(?:solve|реши)\s*:\s*").replace(text, "$1").trim().to_owned()
}

impl Job {
    pub fn load(files: &dyn Files, problem: &Problem) -> Result<Self, FileError> {
        let path = problem.path(BRIEF);
        Self::parse(&files.text(&path)?.unwrap_or_default(), &problem.brief.text)
            .map_err(|error| error.in_file(&path))
    }

    fn parse(file: &str, task: &str) -> Result<Self, FileError> {
        let lines = Lines::of(file);
        let front = FrontMatter::parse(file)?;
        let list = |key| {
            // A list in the front matter may run over several lines, so it is taken from the YAML.
            let in_front = front.get(key);
            let others =
                lines.paths(key).filter(|(line, _)| in_front.is_none_or(|(taken, _)| taken != *line));
            let values = in_front.into_iter().chain(others);
            let items = values.flat_map(|(_, value)| value.trim_matches(['[', ']']).split(','));
            items.map(unquoted).filter(|item| !item.is_empty()).collect()
        };
        let missing = || {
            FileError::at(
                1,
                "the brief names no `dir`",
                "add `dir:` with a folder of this lab, and `test_cmd:`, to its front matter",
            )
        };
        let count = |key, range| lines.count(&[key], range).map(|count| count.map(|count| count as usize));
        let default = Self::default();
        Ok(Self {
            task: bare_task(task),
            dir: lines.paths("dir").next().map(|(_, dir)| unquoted(dir)).ok_or_else(missing)?,
            test_cmd: lines.command("test_cmd")?,
            lint_cmd: lines.command("lint_cmd")?,
            bench_cmd: lines.command("bench_cmd")?,
            protect: list("protect"),
            read: list("read"),
            workers: count("workers", 1..=MAX_WORKERS)?.unwrap_or(default.workers),
            analysts: count("intel", 0..=MAX_ANALYSTS)?.unwrap_or(default.analysts),
            reruns: count("reruns", 0..=MAX_RERUNS)?.unwrap_or(default.reruns),
            is_cheap: lines.is_on("cheap"),
            timeout_seconds: lines.count(&["timeout"], 1..=3_000)?,
            expects_failure: lines.is_on("expect_failure"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_in_the_task_sets_no_command_and_no_path() {
        let body = "Dir: the one with the parser\ndir: app\nRead: the manual first\nread: /opt/a, /opt/b\n\
            Protect: what users rely on\nTest cmd: whatever is fastest\nlint_cmd: `ruff check`";
        let job = Job::parse(&format!("---\nmode: solve\n---\n{body}"), "T").unwrap();
        assert_eq!(
            (job.dir.as_str(), job.test_cmd, job.lint_cmd.as_deref()),
            ("app", None, Some("ruff check"))
        );
        assert_eq!(job.read, ["/opt/a", "/opt/b"]);
        assert!(job.protect.is_empty());
    }

    #[test]
    fn a_list_is_read_in_any_form() {
        for list in ["protect:\n  - a\n  - '*.b'", "Protect: [a, \"*.b\"]", "protect: a, *.b"] {
            assert_eq!(
                Job::parse(&format!("---\ndir: x\n{list}\n---\nT"), "T").unwrap().protect,
                ["a", "*.b"],
                "{list}"
            );
        }
    }
}
