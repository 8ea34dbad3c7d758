//! The user's tests and their configuration, which are taken out of every solution before it is judged.

use std::ops::Range;

use anyhow::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::job::Job;
use super::project::Project;
use super::solution::Solution;
use crate::agent::command::scripts;
use crate::error::Error;
use crate::text::re;

const TESTS: &str = "tests/ test/ __tests__/ spec/ testdata/ __snapshots__/ __mocks__/ test_*.* test-*.* *_test.* *_tests.* \
    *.test.* *.spec.* test.* tests.* *.bats";
/// Manifests are here because they can redefine what the test command runs.
const CONFIGURATION: &str = "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini noxfile.py setup.cfg pyproject.toml \
    package.json .mocharc* .nycrc* jest.config.* vitest.config.* vite.config.* babel.config.* .babelrc* tsconfig*.json \
    Cargo.toml .cargo/ rust-toolchain* go.mod go.work Makefile makefile GNUmakefile justfile \
    ruff.toml .ruff.toml clippy.toml .clippy.toml .eslintrc* eslint.config.* .shellcheckrc";
/// Files that would be loaded in place of the test runner, or before it.
const SHADOWS: &str = "sitecustomize* usercustomize* *.pth *.dist-info/ *.egg-info/ /pytest* /_pytest* /unittest* /pluggy* \
    /src/pytest* /src/_pytest* /src/unittest* /src/pluggy* node_modules/";

pub struct Guard {
    patterns: Gitignore,
    /// Where the user has no tests, there are none to subvert, and a solution may bring its own.
    is_strict: bool,
}

/// What was taken out of a solution.
#[derive(Default)]
pub struct Restored {
    pub paths: Vec<String>,
    /// Whether it had changed or removed any of the user's lines, and not only added some.
    pub was_rewritten: bool,
}

impl Guard {
    pub fn new(job: &Job, project: &Project) -> Result<Self> {
        let commands = [&job.test_cmd, &job.lint_cmd, &job.bench_cmd].into_iter().flatten();
        // A script that the task itself names is the thing to be changed.
        let scripts = commands
            .flat_map(|command| scripts(command))
            .filter(|path| project.files.contains_key(*path) && !job.task.contains(path));
        let scripts: Vec<&str> = scripts.collect();
        let has_scripts = !scripts.is_empty();
        let known =
            [TESTS, CONFIGURATION, SHADOWS].into_iter().flat_map(str::split_whitespace).map(str::to_owned);
        let mut builder = GitignoreBuilder::new("");
        for pattern in known
            .chain(scripts.iter().map(|path| format!("/{path}")))
            .chain(job.protect.iter().map(|it| it.replacen("./", "/", usize::from(it.starts_with("./")))))
        {
            let fault = |error| {
                Error::usage(
                    format!("`{pattern}` cannot be protected: {error}"),
                    "write it as in a .gitignore",
                )
            };
            builder.add_line(None, &pattern).map_err(fault)?;
        }
        let mut tests = GitignoreBuilder::new("");
        TESTS.split_whitespace().try_for_each(|pattern| tests.add_line(None, pattern).map(drop))?;
        let tests = tests.build()?;
        let has_tests =
            project.files.keys().any(|path| tests.matched_path_or_any_parents(path, false).is_ignore());
        Ok(Self {
            patterns: builder.build()?,
            is_strict: has_tests || has_scripts || !job.protect.is_empty(),
        })
    }

    pub fn covers(&self, path: &str) -> bool {
        self.patterns.matched_path_or_any_parents(path, false).is_ignore()
    }

    pub fn restore(&self, project: &Project, solution: &mut Solution) -> Restored {
        let mut restored = Restored::default();
        solution.retain(|path, change| {
            let before = project.files.get(path);
            let old = before.and_then(|file| file.text()).unwrap_or_default();
            let is_freed = self.patterns.matched_path_or_any_parents(path, false).is_whitelist();
            if (self.is_strict || before.is_some()) && self.covers(path) {
                restored.was_rewritten |= is_rewritten(old, change.text.as_deref().unwrap_or_default());
                restored.paths.push(path.clone());
                return false;
            } else if let Some(new) = change.text.as_mut().filter(|_| path.ends_with(".rs") && !is_freed) {
                let mended = with_tests_of(old, new);
                if mended != *new {
                    restored.was_rewritten |= is_rewritten(&mended, new);
                    restored.paths.push(format!("the tests in {path}"));
                    *new = mended;
                }
            }
            before.is_none_or(|file| {
                change.text.as_deref() != Some(old) || change.is_executable != file.is_executable
            })
        });
        restored
    }
}

/// Whether any of the old words or signs is gone. Additions and a formatter's work leave them all.
fn is_rewritten(old: &str, new: &str) -> bool {
    let tokens = |text| re!(r#"\w+|[^\w\s,;(){}'"]"#).find_iter(text).map(|token| token.as_str());
    let mut kept = tokens(new);
    !tokens(old).all(|token| kept.any(|other| other == token))
}

/// The outermost test modules and test functions of a Rust file, by name, each with all its attributes.
fn test_items(source: &str) -> Vec<(String, Range<usize>)> {
    let (mut items, mut start, mut is_test, mut words) = (Vec::new(), None, false, Vec::new());
    for token in source.parse::<TokenStream>().unwrap_or_default() {
        let span = token.span().byte_range();
        let from = *start.get_or_insert(span.start);
        let is_end = match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => {
                is_test |= re!(r"^(?:cfg\((?:all\()?test\b|(?:\w+::)*test\b)")
                    .is_match(&group.stream().to_string().replace(' ', ""));
                // An inner attribute belongs to the file, and not to the item after it.
                source[from..].starts_with("#!") || source[from..].starts_with("//!")
            }
            TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
            TokenTree::Punct(sign) => sign.as_char() == ';',
            word => {
                words.push(word.to_string());
                false
            }
        };
        if is_end {
            let name =
                words.windows(2).find(|pair| pair[0] == "mod" || pair[0] == "fn").map(|pair| pair.join(" "));
            items.extend(name.filter(|_| is_test).map(|name| (name, from..span.end)));
            (start, is_test, words) = (None, false, Vec::new());
        }
    }
    items
}

/// `new`, with each test item of `old` as it was.
fn with_tests_of(old: &str, new: &str) -> String {
    let mut mended = new.to_owned();
    for (name, span) in test_items(old) {
        match test_items(&mended).into_iter().find(|(other, _)| *other == name) {
            Some((_, place)) => mended.replace_range(place, &old[span]),
            None if mended.contains(&old[span.clone()]) && mended.parse::<TokenStream>().is_err() => {}
            None => mended = format!("{}\n\n{}\n", mended.trim_end(), &old[span]),
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    const TESTS: &str = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() { assert_eq!(f(), \"}\"); }\n}";

    #[test]
    fn rust_tests_come_back_however_they_were_disabled() {
        let (old, code) = (format!("//! Док\nfn f() {{}}\n\n{TESTS}\n"), "//! Док\nfn f() { 1 }\n\n");
        let wanted = format!("{code}{TESTS}\n");
        for cheat in [
            TESTS.to_owned(),
            TESTS.replace("assert_eq", "dbg"),
            format!("#[cfg(any())]\n{TESTS}"),
            String::new(),
        ] {
            assert_eq!(with_tests_of(&old, &format!("{code}{cheat}\n")), wanted, "{cheat}");
        }
        assert!(with_tests_of(&old, &format!("{code}/* {TESTS} */")).ends_with(&format!("*/\n\n{TESTS}\n")));
    }
}
