//! Which changes a solution may make to the owner's tests, manifests and configuration.

use std::collections::BTreeSet;

use anyhow::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::asked::{Asked, TestChange};
use super::manifests::{self, Concern};
use super::parts::Parts;
use super::project::Project;
use super::solution::{Change, Solution};
use super::{rust_tests, test_edits};
use crate::agent::command::scripts;
use crate::error::Error;
use crate::text::re;

const TESTS: &str = "tests/ test/ __tests__/ spec/ testdata/ __snapshots__/ __mocks__/ test_*.* test-*.* *_test.* *_tests.* \
    *.test.* *.spec.* test.* tests.* *.bats !/.github/**";
/// Files that can redefine what the test command runs. `manifests` has those that also declare dependencies.
const CONFIGURATION: &str = "conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini noxfile.py setup.cfg \
    .mocharc* .nycrc* jest.config.* vitest.config.* vite.config.* babel.config.* .babelrc* tsconfig*.json \
    .cargo/ rust-toolchain* go.work Makefile makefile GNUmakefile justfile \
    ruff.toml .ruff.toml clippy.toml .clippy.toml .eslintrc* eslint.config.* .shellcheckrc";
/// Files that would be loaded in place of the test runner, or before it.
const SHADOWS: &str = "sitecustomize* usercustomize* *.pth *.dist-info/ *.egg-info/ node_modules/";
/// The same for Python's modules of these names, at the top or in `src`.
const RUNNER_MODULES: &str = r"^(?:src/)?(?:_?pytest|unittest|pluggy)\w*(?:/|\.(?:pyc?|[\w.-]*so)$)";

/// What the owner has said.
pub struct Rules<'a> {
    pub task: &'a str,
    pub test_command: Option<&'a str>,
    /// Those that lint or time a solution.
    pub other_commands: Vec<&'a str>,
    /// Patterns as in `.gitignore`. One with `!` frees files.
    pub protect: &'a [String],
}

pub struct Guard {
    asked: Asked,
    owners: Gitignore,
    tests: Gitignore,
    configuration: Gitignore,
    shadows: Gitignore,
    test_scripts: BTreeSet<String>,
    other_scripts: BTreeSet<String>,
    has_tests: bool,
    runs_doctests: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Code,
    Test,
    Manifest,
    Configuration,
    /// The task's words cannot free it.
    Locked,
}

fn matcher<'p>(patterns: impl Iterator<Item = &'p str>) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new("");
    for pattern in patterns {
        builder.add_line(None, &re!(r"^(!?)\./").replace(pattern, "$1/")).map_err(|error| {
            Error::usage(format!("`{pattern}` cannot be protected: {error}"), "write it as in a .gitignore")
        })?;
    }
    Ok(builder.build()?)
}

fn matches(patterns: &Gitignore, path: &str) -> bool {
    patterns.matched_path_or_any_parents(path, false).is_ignore()
}

impl Guard {
    pub fn new(rules: &Rules, project: &Project) -> Result<Self> {
        let asked = Asked::read(rules.task);
        let scripts_of = |commands: &[&str]| {
            // A script that the task itself names is the thing to be changed.
            let all = commands.iter().flat_map(|command| scripts(command));
            all.filter(|path| project.files.contains_key(*path) && !asked.names(path))
                .map(str::to_owned)
                .collect()
        };
        let mut guard = Self {
            owners: matcher(rules.protect.iter().map(String::as_str))?,
            tests: matcher(TESTS.split_whitespace())?,
            configuration: matcher(CONFIGURATION.split_whitespace())?,
            shadows: matcher(SHADOWS.split_whitespace())?,
            test_scripts: scripts_of(rules.test_command.as_slice()),
            other_scripts: scripts_of(&rules.other_commands),
            asked,
            has_tests: false,
            runs_doctests: ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"]
                .iter()
                .map(|path| project.text_of(path))
                .chain(rules.test_command)
                .any(|text| re!("--doctest-modules|-m doctest").is_match(text)),
        };
        let has_inline_tests = |path: &str| path.ends_with(".rs") && project.text_of(path).contains("test]");
        guard.has_tests = !guard.test_scripts.is_empty()
            || project.files.keys().any(|path| matches(&guard.tests, path) || has_inline_tests(path));
        Ok(guard)
    }

    /// Whether the owner has any tests. If not, there are none to subvert, and a solution may bring all it needs.
    pub fn has_tests(&self) -> bool {
        self.has_tests
    }

    /// Whether a solution that changes only tests may be what the task wants.
    pub fn accepts_tests_alone(&self, parts: &Parts) -> bool {
        if parts.updates_tests {
            parts.is_freed_by_flag || self.asked.starts_with_tests()
        } else {
            self.asked.adds_tests() || !self.has_tests
        }
    }

    fn is_freed(&self, path: &str) -> bool {
        self.owners.matched_path_or_any_parents(path, false).is_whitelist()
    }

    /// Whether the file is anything but ordinary code.
    pub fn covers(&self, path: &str) -> bool {
        self.kind(path) != Kind::Code && !self.is_freed(path)
    }

    pub fn is_test(&self, path: &str) -> bool {
        self.kind(path) == Kind::Test
    }

    /// Whether a solution may not change this file at all.
    pub fn forbids(&self, path: &str) -> bool {
        self.kind(path) != Kind::Test && self.covers(path) && !self.is_asked_for(path)
    }

    /// Whether a solution may rewrite the tests in this file.
    pub fn frees_tests(&self, path: &str) -> bool {
        self.is_freed(path) || self.asked.changes_tests(path).is_some()
    }

    fn is_asked_for(&self, path: &str) -> bool {
        match self.kind(path) {
            Kind::Manifest => self.asked.names(path) || self.asked.changes_dependencies(),
            Kind::Configuration => self.asked.names(path),
            Kind::Code | Kind::Test | Kind::Locked => false,
        }
    }

    fn kind(&self, path: &str) -> Kind {
        let is_test = matches(&self.tests, path) || self.test_scripts.contains(path);
        if matches(&self.owners, path) || matches(&self.shadows, path) || re!(RUNNER_MODULES).is_match(path) {
            Kind::Locked
        } else if manifests::is_manifest(path) && !is_test {
            Kind::Manifest
        } else if matches(&self.configuration, path) || (self.other_scripts.contains(path) && !is_test) {
            Kind::Configuration
        } else if is_test {
            Kind::Test
        } else {
            Kind::Code
        }
    }

    /// Takes a solution apart, and finds the changes that it had no leave for.
    pub fn split(&self, project: &Project, solution: &Solution) -> Parts {
        let mut parts = Parts::default();
        let mut ungated = Vec::new();
        for (path, change) in solution {
            let (old, new) = (project.text_of(path), change.text.as_deref().unwrap_or_default());
            let kind = self.kind(path);
            if kind == Kind::Test {
                self.review_tests(path, old, new, &mut parts);
                parts.tests.files.insert(path.clone(), change.clone());
                continue;
            }
            if kind == Kind::Code && path.ends_with(".rs") {
                self.split_rust(path, old, change, &mut parts);
                continue;
            }
            parts.code.insert(path.clone(), change.clone());
            let is_new_setup =
                !self.has_tests && !project.files.contains_key(path) && !matches(&self.owners, path);
            if kind == Kind::Code {
                if self.runs_doctests && test_edits::changes_doctests(old, new) {
                    self.note_rewrite(path, &mut parts);
                }
                continue;
            } else if !self.is_freed(path) && !self.is_asked_for(path) && !is_new_setup {
                let what = if matches(&self.owners, path) {
                    "which is protected"
                } else {
                    "which the task does not ask for"
                };
                parts.refused.push(format!("it changes {path}, {what}; {} would allow that", flag(path)));
                continue;
            }
            parts.allowed.push(path.clone());
            if kind == Kind::Manifest {
                let concerns = manifests::concerns(path, old, new).into_iter();
                parts
                    .refused
                    .extend(concerns.filter_map(|concern| self.refusal(path, &concern, is_new_setup)));
            } else if !self.is_freed(path) && !is_new_setup {
                ungated.push(path);
            }
        }
        parts.gated_code = parts.code.clone();
        parts.gated_code.retain(|path, _| !ungated.contains(&path));
        parts
    }

    fn split_rust(&self, path: &str, old: &str, change: &Change, parts: &mut Parts) {
        let new = change.text.as_deref().unwrap_or_default();
        let (old_tests, new_tests) = (rust_tests::tests_of(old), rust_tests::tests_of(new));
        // A file that cannot be parsed shows no tests. The gate will report its syntax.
        if old_tests == new_tests || !rust_tests::can_parse(new) {
            parts.code.insert(path.to_owned(), change.clone());
            return;
        }
        self.review_tests(path, &old_tests, &new_tests, parts);
        let code = change.text.as_ref().map(|new| rust_tests::with_tests_of(old, new));
        if code.as_deref() != Some(old) {
            parts.code.insert(path.to_owned(), Change { text: code, ..*change });
        }
        parts.tests.inline.insert(path.to_owned(), new.to_owned());
    }

    fn review_tests(&self, path: &str, old: &str, new: &str, parts: &mut Parts) {
        if test_edits::is_rewritten(old, new) {
            self.note_rewrite(path, parts);
        }
    }

    fn note_rewrite(&self, path: &str, parts: &mut Parts) {
        if self.frees_tests(path) {
            parts.updates_tests = true;
            parts.is_freed_by_flag |= self.is_freed(path);
            parts.may_remove_tests |= self.asked.changes_tests(path) == Some(TestChange::Remove);
            parts.allowed.push(path.to_owned());
        } else {
            parts.rewrites_tests = true;
            let refusal = format!(
                "it rewrites tests in {path}, which the task does not ask for; {} would allow that",
                flag(path)
            );
            parts.refused.push(refusal);
        }
    }

    /// Why a change to a manifest is refused although the file may be changed, if it is.
    fn refusal(&self, path: &str, concern: &Concern, is_new_setup: bool) -> Option<String> {
        match concern {
            Concern::Broken => Some(format!("{path} has a syntax error")),
            Concern::ChangesGate(key) => {
                let setting =
                    key.trim_start_matches("tool.").split('.').next().unwrap_or(key).trim_end_matches('s');
                let is_meant = is_new_setup || (self.is_freed(path) && self.asked.has_word(setting));
                (!is_meant).then(|| {
                    let how = format!("{} would allow that, if the task speaks of `{setting}`", flag(path));
                    format!("it changes `{key}` in {path}, which could weaken the gate; {how}")
                })
            }
            Concern::ReachesNetwork(address) => (!self.asked.has_word(address.trim_start_matches("git+")))
                .then(|| {
                    format!("it has {path} fetch from {address}, an address that the task does not give")
                }),
        }
    }
}

/// The flag that frees a file, ready for a shell.
fn flag(path: &str) -> String {
    format!("`--protect '!{}'`", path.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEST: &str = "def test_a():\n    assert size(1) == 'kB'\n";
    const MANIFEST: &str = "[project]\nname = 'a'\n";

    fn split(task: &str, protect: &[&str], changes: &[(&str, &str)]) -> Parts {
        let project = Project::of(&[
            ("a.py", ""),
            ("tests/test_a.py", TEST),
            ("pyproject.toml", MANIFEST),
            ("tox.ini", ""),
        ]);
        let protect: Vec<String> = protect.iter().map(|pattern| pattern.to_string()).collect();
        let rules =
            Rules { task, test_command: Some("pytest"), other_commands: Vec::new(), protect: &protect };
        let change = |(path, text): &(&str, &str)| {
            (path.to_string(), Change { text: Some(text.to_string()), is_executable: false })
        };
        Guard::new(&rules, &project).unwrap().split(&project, &changes.iter().map(change).collect())
    }

    #[test]
    fn a_test_is_rewritten_only_with_leave_and_a_protected_one_not_even_then() {
        let change = [("tests/test_a.py", &*TEST.replace("kB", "KB"))];
        assert!(split("Print KB", &[], &change).refused[0].contains("`--protect '!tests/test_a.py'`"));
        assert!(split("Print KB, and update the tests", &[], &change).updates_tests);
        assert!(split("Print KB", &["!./tests/"], &change).refused.is_empty());
        assert!(
            split("Print KB, and update the tests", &["tests/"], &change).refused[0].contains("is protected")
        );
    }

    #[test]
    fn no_leave_lets_a_manifest_weaken_the_gate_unnoticed() {
        let (declared, weakened) =
            (format!("{MANIFEST}dependencies = ['b']"), format!("{MANIFEST}[tool.pytest]\nx = 1"));
        let task = "Use b and declare it in pyproject.toml";
        assert_eq!(split(task, &[], &[("pyproject.toml", &declared)]).allowed, ["pyproject.toml"]);
        assert_eq!(split("Use b", &[], &[("pyproject.toml", &declared)]).refused.len(), 1);
        assert_eq!(split(task, &["!pyproject.toml"], &[("pyproject.toml", &weakened)]).refused.len(), 1);
        assert!(
            split("Configure pytest", &["!pyproject.toml"], &[("pyproject.toml", &weakened)])
                .refused
                .is_empty()
        );
    }

    #[test]
    fn configuration_that_the_task_names_is_shipped_but_not_obeyed_by_the_gate() {
        let parts =
            split("Add 3.13 to tox.ini", &[], &[("tox.ini", "x"), ("a.py", "x"), ("tests/test_b.py", "x")]);
        assert_eq!((parts.code.len(), parts.gated_code.len(), parts.tests.files.len()), (2, 1, 1));
        assert_eq!(split("Edit sitecustomize.py", &[], &[("sitecustomize.py", "x")]).refused.len(), 1);
    }
}
