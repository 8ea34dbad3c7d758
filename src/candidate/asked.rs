//! Whether a task asks for changes to tests and manifests.
//!
//! Code reads this from the task's words, because a worker must not be the one to say so. It errs towards "no",
//! and the owner is then told of the flag that says "yes".

use super::ignored::file_name;
use crate::text::re;

pub struct Asked {
    /// The task's clauses, without those that forbid something.
    clauses: Vec<String>,
}

/// What a task wants done to the tests that there are.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Eq, Ord)]
pub enum TestChange {
    Update,
    Remove,
}

impl Asked {
    pub fn read(task: &str) -> Self {
        let task =
            re!(r"(?i)\b(without|без)\b").replace_all(task, "; $1").replace('`', "").replace("no longer", "");
        let ends = re!(r"(?i)[.!?:](?:\s|$)|[;\n]|,\s*(?:and|so|then|и)\b|\b(?:but|so|because|since|но)\b");
        let forbids =
            re!(r"(?i)\b(?:not|no|never|without|avoid|leave|unchanged|untouched|dont|не|без)\b|n['’]t\b");
        Self { clauses: ends.split(&task).filter(|it| !forbids.is_match(it)).map(str::to_owned).collect() }
    }

    fn says(&self, pattern: &regex::Regex) -> bool {
        self.clauses.iter().any(|clause| pattern.is_match(clause))
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.clauses.iter().any(|clause| clause.to_lowercase().contains(&word.to_lowercase()))
    }

    /// Whether it names this file as one to work on. "Make check.sh pass" and "see tox.ini" do not.
    pub fn names(&self, path: &str) -> bool {
        let name = file_name(path);
        self.clauses.iter().any(|clause| {
            clause.match_indices(name).any(|(at, _)| {
                let (before, after) = (&clause[..at], &clause[at + name.len()..]);
                !re!(r"(?i)\b(?:see|run|pass|passing|satisfy|with|against|per|from)\s+(?:sh\s+)?\S*$|[\w-]$")
                    .is_match(before)
                    && !re!(r"(?i)^\s+(?:\w+\s+)?(?:pass|succeed|green|fail|exit|shows|says|lists)|^\w")
                        .is_match(after)
            })
        })
    }

    pub fn changes_dependencies(&self) -> bool {
        self.says(re!(r"(?i)\b(?:add|declar|remov|drop|updat|upgrad|pin|replac|list|mov|mak)\w*\b.*\bdependenc|\bbump\b|\bdeclare (?:it|them)\b|зависимост"))
    }

    /// Whether new tests may be all that it wants.
    pub fn adds_tests(&self) -> bool {
        self.says(re!(r"(?i)\b(?:add|write|create|extend|improve|increase|raise|добав\w*|напиш\w*)\b.{0,40}\b(?:tests?|coverage|specs?|тест\w*)\b"))
    }

    /// Whether it is about the tests from its first words on, so that it may need no change to the code.
    pub fn starts_with_tests(&self) -> bool {
        let first = self.clauses.first().and_then(|clause| clause.split(" and ").next());
        first.is_some_and(|words| re!(r"(?i)test|spec|snapshot|check|тест").is_match(words))
    }

    /// What it wants done to the tests in this file. "Fix the tests" is left out, since it mostly means the code.
    pub fn changes_tests(&self, path: &str) -> Option<TestChange> {
        let request = re!(
            r"(?ix) (?: ^\W* | , \s* | \b (?:and|then|please|also|to|should|must|may|can|и) \s+ )
            (?: (?<remove> remove|delete|drop|удали\w* )
                | updat(?:e|ing)|adjust|adapt|change|rewrite|amend|correct|migrate|port|convert|refactor|regenerate
                | edit|modify|обнов\w*|измени\w*|поправ\w*|перепиш\w* )
            (?: \s .{0,60}? \s and )?
            (?: \s+ (?:the|its|their|our|all|any|both|existing|old|affected|related|relevant|corresponding|outdated
                | obsolete|unit|expected|values|expectations|assertions|in|of) )*
            \s+ (?: (?<file> \S*(?:test|spec|check)\S*\.\w+ ) | (?:tests?|specs?|snapshots?|тест\w*) \b
                (?: \s+ in \s+ (?<place> \S+\.\w+ ) | (?<outcome> \s+ (?:\w+\s+)? (?:pass|succeed|go\ green|should|must|will) ) )? )"
        );
        let passive = re!(
            r"(?i)\btests?\b.{0,30}\b(?:need|should|must|have)\w* (?:to )?(?:be (?:updated|changed|adjusted)|updating)"
        );
        let mut asked = self.says(passive).then_some(TestChange::Update);
        for found in self.clauses.iter().flat_map(|clause| request.captures_iter(clause)) {
            let file = found.name("file").or(found.name("place"));
            if found.name("outcome").is_none()
                && file.is_none_or(|file| path.ends_with(file.as_str().trim_start_matches("./")))
            {
                let change =
                    if found.name("remove").is_some() { TestChange::Remove } else { TestChange::Update };
                asked = asked.max(Some(change));
            }
        }
        asked
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_request_frees_the_tests() {
        let frees = |task| Asked::read(task).changes_tests("tests/test_size.py");
        for task in [
            "Print KB, and update the tests",
            "Print KB. Adjust the existing tests to match.",
            "Change the format and its tests",
            "Print KB; the tests need updating",
            "Update `tests/test_size.py` for the new unit",
            "Update the tests so they no longer expect kB",
            "Выводи KB и обнови тесты",
        ] {
            assert_eq!(frees(task), Some(TestChange::Update), "{task}");
        }
        assert_eq!(frees("Remove the old parser and its tests"), Some(TestChange::Remove));
        for task in [
            "Fix the failing tests",
            "Fix the bug behind the failing delete test",
            "After the refactor tests are red",
            "Change the parser so that the tests pass",
            "Change the parser and the tests should pass",
            "Print KB without changing the tests",
            "Print KB. Don't update the tests.",
            "Make tests/test_size.py pass",
            "Update the tests in test_time.py",
            "Print KB, and add a test",
        ] {
            assert_eq!(frees(task), None, "{task}");
        }
    }

    #[test]
    fn a_file_that_is_forbidden_or_only_referred_to_is_not_named() {
        assert!(Asked::read("Use dateutil and declare it in pyproject.toml").names("pyproject.toml"));
        assert!(Asked::read("Fix the loop in run.sh.").names("bin/run.sh"));
        for task in
            ["Do not touch check.sh", "check.sh must not change", "Make check.sh pass", "Fix precheck.sh"]
        {
            assert!(!Asked::read(task).names("check.sh"), "{task}");
        }
        assert!(!Asked::read("Parse dates without adding dependencies").changes_dependencies());
        assert!(!Asked::read("Fix bump_build").changes_dependencies());
    }
}
