//! The checks that each language gets, and reading what test runners and linters print.

use std::collections::BTreeMap;

use super::project::Project;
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

/// How many tests ran, if the runner says: Cargo, pytest, unittest, Jest, Vitest, Mocha, Node's own or any TAP one.
pub fn tests_run(output: &str) -> Option<u64> {
    let summary = re!(
        r"(?m)^(?:test result: .*|[= ]*\d+ (?:passed|failed).*|\s*Tests:? +\d.*|\s+\d+ (?:passing|failing)\b.*|Ran \d+ tests? in|(?:#|ℹ) (?:pass|fail) +\d+$)"
    );
    let count = re!(r"\b(\d+) (?:passed|failed|passing|failing)\b|^Ran (\d+)|^\S (?:pass|fail) +(\d+)");
    let counts = summary.find_iter(output).flat_map(|line| count.captures_iter(line.as_str()));
    let counts =
        counts.filter_map(|found| found.iter().skip(1).flatten().next()?.as_str().parse::<u64>().ok());
    counts.reduce(u64::saturating_add)
}

/// Whether a test command failed for want of its runner or its dependencies, which no solution can mend.
pub fn lacks_its_tools(command: &str, output: &str, is_empty: bool) -> bool {
    let manifest = !is_empty && re!(r"could not find `Cargo.toml`|Could not read package.json|No rule to make target .test|no makefile found|go.mod file not found").is_match(output);
    let module = re!(r"-m\s+(pytest|nose2?|tox|coverage)\b")
        .captures(command)
        .is_some_and(|found| output.contains(&format!("No module named {}", &found[1])));
    manifest || module || re!(r"Missing script: |error: no such command|--offline|offline mode|GOPROXY=off|rustup could not choose").is_match(output)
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
    fn each_runners_summary_is_read() {
        let cases = [
            (
                "test result: ok. 3 passed; 0 failed; 1 ignored\ntest result: FAILED. 1 passed; 2 failed;",
                Some(6),
            ),
            ("1 failed, 4 passed in 0.1s", Some(5)),
            ("AssertionError: case 7 failed\nRan 2 tests in 0.0s\n\nOK", Some(2)),
            ("# tests 9\n# pass  8\n# fail  1", Some(9)),
            ("all tests passed", None),
        ];
        for (output, count) in cases {
            assert_eq!(tests_run(output), count, "{output}");
        }
    }

    #[test]
    fn an_old_finding_that_moved_is_not_new_and_a_second_one_is() {
        let before = "a.py:3: unused x\nFound 1 error.";
        assert_eq!(
            new_lines(before, "a.py:9: unused x\na.py:12: unused x\nFound 2 errors."),
            ["a.py:12: unused x"]
        );
    }
}
