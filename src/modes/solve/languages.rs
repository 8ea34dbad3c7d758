//! The checks that each language gets, and reading what linters print.

use std::collections::BTreeMap;

use crate::candidate::Project;
use crate::text::re;

pub struct Language {
    pub name: &'static str,
    endings: &'static [&'static str],
    /// `$f` is one changed file. Exit 127 means that the tool is not installed.
    pub syntax: &'static str,
    /// `$@` are the changed files.
    pub lint: &'static str,
    /// A file by which its usual test command is known.
    tests: Option<(&'static str, &'static str)>,
}

pub const LANGUAGES: [Language; 6] = [
    Language {
        name: "Rust",
        endings: &["rs"],
        syntax: r#"rustfmt --version >/dev/null 2>&1 || exit 127; rustfmt --edition 2021 <"$f" >/dev/null || rustfmt --edition 2024 <"$f" >/dev/null"#,
        lint: "[ -f Cargo.toml ] && cargo clippy --version >/dev/null 2>&1 || exit 127; cargo clippy --quiet --message-format short",
        tests: Some(("Cargo.toml", "cargo test")),
    },
    Language {
        name: "Python",
        endings: &["py"],
        syntax: r#"python3 -I -c 'import sys; compile(open(sys.argv[1], "rb").read(), sys.argv[1], "exec")' "$f""#,
        lint: r#"if command -v ruff >/dev/null; then ruff check --no-cache --no-fix --output-format concise "$@"; else pyflakes "$@"; fi"#,
        tests: Some(("pyproject.toml", "pytest -q")),
    },
    Language {
        name: "JavaScript",
        endings: &["js", "mjs", "cjs"],
        // Node cannot read JSX.
        syntax: r#"node --check "$f"; code=$?; [ $code != 0 ] && grep -qE '</[A-Za-z>]|/>' "$f" && exit 127; exit $code"#,
        lint: r#"PATH=node_modules/.bin:$PATH; eslint "$@""#,
        tests: Some(("package.json", "npm test")),
    },
    Language {
        name: "TypeScript",
        endings: &["ts", "tsx", "mts", "cts"],
        // Codes from 1000 to 1999 are the parser's.
        syntax: r#"PATH=node_modules/.bin:$PATH; command -v tsc >/dev/null || exit 127; ! tsc --noEmit --noResolve --target esnext --jsx preserve "$f" | grep 'error TS1[01][0-9][0-9]:'"#,
        lint: r#"PATH=node_modules/.bin:$PATH; if [ -f tsconfig.json ]; then tsc --noEmit --pretty false; else tsc --noEmit "$@"; fi"#,
        tests: None,
    },
    Language {
        name: "Go",
        endings: &["go"],
        syntax: r#"gofmt -e "$f" >/dev/null"#,
        lint: "go vet ./...",
        tests: Some(("go.mod", "go test ./...")),
    },
    Language {
        name: "shell",
        endings: &["sh", "bash"],
        syntax: r#"bash -n "$f""#,
        lint: r#"shellcheck -f gcc "$@""#,
        tests: None,
    },
];

impl Language {
    pub fn owns(&self, path: &str) -> bool {
        path.rsplit_once('.').is_some_and(|(_, ending)| self.endings.contains(&ending))
    }
}

/// The project's languages with their numbers of files, the commonest first.
pub fn detect(project: &Project) -> Vec<(&'static Language, usize)> {
    let counted = LANGUAGES
        .iter()
        .map(|language| (language, project.files.keys().filter(|path| language.owns(path)).count()));
    let mut found: Vec<_> = counted.filter(|(_, files)| *files > 0).collect();
    found.sort_by_key(|(_, files)| std::cmp::Reverse(*files));
    found
}

pub fn usual_tests(project: &Project) -> Option<&'static str> {
    LANGUAGES
        .iter()
        .filter_map(|language| language.tests)
        .find(|(file, _)| project.files.contains_key(*file))
        .map(|(_, command)| command)
}

/// The lines that `after` has more often than `before`, whatever numbers they hold, since an edit moves them.
pub fn new_lines<'a>(before: &str, after: &'a str) -> Vec<&'a str> {
    let shape = |line: &str| re!(r"unstuck-\w+|\d+|s\b|\s+").replace_all(line, "").into_owned();
    let mut known = BTreeMap::<String, usize>::new();
    before.lines().for_each(|line| *known.entry(shape(line)).or_default() += 1);
    let is_new = |line: &&str| {
        let left = known.entry(shape(line)).or_default();
        !line.trim().is_empty() && std::mem::replace(left, left.saturating_sub(1)) == 0
    };
    after.lines().filter(is_new).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_finding_that_moved_is_not_new_and_a_second_one_is() {
        let before = "a.py:3: unused x\nFound 1 error.";
        assert_eq!(
            new_lines(before, "a.py:9: unused x\na.py:12: unused x\nFound 2 errors."),
            ["a.py:12: unused x"]
        );
    }
}
