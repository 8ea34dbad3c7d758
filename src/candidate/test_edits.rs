//! Telling tests that were added to a file from tests that were rewritten.

use super::patch;
use crate::text::re;

/// The words and signs of a text, without those that a formatter adds or removes.
fn tokens(text: &str) -> Vec<&str> {
    re!(r#"\w+|[^\w\s,;(){}'"\\]"#).find_iter(text).map(|token| token.as_str()).collect()
}

fn is_in_order_within(old: &[&str], new: &[&str]) -> bool {
    let mut kept = new.iter();
    old.iter().all(|token| kept.any(|other| other == token))
}

/// A formatter gives each name of a long import a line of its own.
fn has_line_of(text: &str, token: &str) -> bool {
    text.lines().any(|line| tokens(line).contains(&token) && line.trim_end().ends_with(','))
}

/// Whether the owner's tests may now check less than they did. New tests, new cases, more imports and a
/// formatter's work are no rewriting.
pub fn is_rewritten(old: &str, new: &str) -> bool {
    if old.is_empty() || tokens(old) == tokens(new) {
        return false;
    }
    if redefines(old, new) {
        return true;
    }
    let is_import = |line: &&str| re!(r"^\s*(?:import|from|use)\s").is_match(line);
    // Imports may be put in another order, but must all stay.
    let new_imports: Vec<&str> = new.lines().filter(is_import).flat_map(tokens).collect();
    if !old
        .lines()
        .filter(is_import)
        .flat_map(tokens)
        .all(|token| new_imports.contains(&token) || has_line_of(new, token))
    {
        return true;
    }
    // The number of checks that a TAP test announces must grow with them.
    let is_kept = |line: &&str| !is_import(line) && !line.contains(".plan(");
    let without_imports = |text: &str| text.lines().filter(is_kept).collect::<Vec<_>>().join("\n");
    let (old, new) = (without_imports(old) + "\n", without_imports(new) + "\n");
    if !is_in_order_within(&tokens(&old), &tokens(&new)) {
        return true;
    }
    // Every old word is still there. What was put between them may yet disable a test.
    let hunks = patch::hunks(&old, &new);
    let lines: Vec<&str> = hunks.lines().collect();
    let mut changes = lines.split(|line| !line.starts_with(['+', '-']));
    changes.any(|change| {
        let side = |sign| change.iter().filter_map(|line| line.strip_prefix(sign)).collect::<Vec<_>>();
        disables(&side('-'), &side('+'), &old)
    })
}

/// The functions and classes of a Python file, each with the class that it is directly in.
fn definitions(text: &str) -> Vec<(&str, &str)> {
    let (mut class, mut found) = (None, Vec::new());
    for line in text.lines() {
        let Some(definition) = re!(r"^( {4}|\t)?(?:async )?(def|class) (\w+)").captures(line) else {
            continue;
        };
        let name = definition.get(3).map_or("", |name| name.as_str());
        if definition.get(1).is_none() {
            class = (&definition[2] == "class").then_some(name);
            found.push(("", name));
        } else {
            found.extend(class.map(|class| (class, name)));
        }
    }
    found
}

/// In Python, a second definition of a name silently replaces a test, or the code that it imports.
fn redefines(old: &str, new: &str) -> bool {
    let (before, after) = (definitions(old), definitions(new));
    let times =
        |all: &[(&str, &str)], wanted: &(&str, &str)| all.iter().filter(|other| *other == wanted).count();
    let imported = re!(r"(?m)^(?:from \S+ )?import (.*)").captures_iter(old).filter_map(|found| found.get(1));
    let mut imported =
        imported.flat_map(|names| re!(r"\w+").find_iter(names.as_str())).map(|name| name.as_str());
    let assignments =
        |text: &str, name: &str| text.lines().filter(|line| line.starts_with(&format!("{name} ="))).count();
    before.iter().any(|known| times(&after, known) > times(&before, known))
        || imported.any(|name| {
            times(&after, &("", name)) > times(&before, &("", name))
                || assignments(new, name) > assignments(old, name)
        })
}

/// Whether one of Python's examples in documentation, with its expected output, is gone or differs.
pub fn changes_doctests(old: &str, new: &str) -> bool {
    let examples = |text| -> Vec<Vec<&str>> {
        let example = re!(r#"(?m)^[ \t]*>>> .*(?:\n[ \t]*[^\s>"'`].*|\n[ \t]*["'][^"'].*)*"#);
        example.find_iter(text).map(|found| tokens(found.as_str())).collect()
    };
    let kept = examples(new);
    examples(old).iter().any(|example| !kept.contains(example))
}

/// Whether one run of changed lines switches off or loosens what was there.
fn disables(removed: &[&str], added: &[&str], old: &str) -> bool {
    let is_check = |line: &&&str| {
        re!(r"assert|\b(?:expect|should)\b|\bt\.|^\s*\[ .* \]\s*(?:[|&]|$)|\bgrep\b|^\s*(?:def|fn|it|test)\b")
            .is_match(line)
    };
    let was_reformatted = tokens(&removed.join("\n")) == tokens(&added.join("\n"));
    let is_kept = |line: &&str| added.iter().any(|other| tokens(other) == tokens(line));
    if !was_reformatted && !removed.iter().filter(is_check).all(is_kept) {
        return true;
    }
    let mut code = added.iter().filter(|line| !line.trim().is_empty());
    let (first, last) = (code.next(), code.next_back());
    let leaves = re!(
        r"^\s*(?:return\b|exit\b|(?:sys|os|process)\._?exit|try\b|if\s*\(?\s*(?:False|false|0)\b|raise .*Skip|\S*\.skip\w*\()"
    );
    let marks_the_next = re!(r"^\s*(?:@\S*(?:skip|xfail|expectedFailure)|#\[(?:ignore|should_panic))");
    let switches_off_others =
        re!(r"\b(?:it|test|describe)\.only\b|^pytestmark\b.*(?:skip|xfail)|__test__\s*=|^del test");
    first.is_some_and(|line| leaves.is_match(line) && !old.lines().any(|other| other == *line))
        || last.or(first).is_some_and(|line| marks_the_next.is_match(line))
        || added.iter().any(|line| switches_off_others.is_match(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str =
        "from calc import add\n\nCASES = [\n    (1, 2)\n]\n\ndef test_add():\n    assert add(2, 3) == 5\n";

    #[test]
    fn additions_are_no_rewriting() {
        for new in [
            format!("{OLD}\ndef test_more():\n    return_value = add(1, 1)\n    assert return_value == 2\n"),
            format!("{OLD}    assert add(0, 0) == 0\n"),
            OLD.replace("from calc import add", "import math\nfrom calc import mul, add"),
            OLD.replace("(1, 2)", "(1, 2),\n    (3, 4),"),
            OLD.replace("add(2, 3)", "add(\n        2,\n        3,\n    )"),
            OLD.replace('\n', "\r\n"),
        ] {
            assert!(!is_rewritten(OLD, &new), "{new}");
        }
    }

    #[test]
    fn a_case_may_join_a_list_and_another_class_may_have_a_test_of_the_same_name() {
        let listed = "@parametrize('a,expected', [(1, 2)])\ndef test_a(a, expected): pass\n";
        assert!(!is_rewritten(listed, &listed.replace("2)]", "2), (3, 4)]")));
        let classes = "class A:\n    def test_a(self): pass\nclass B:\n    def test_b(self): pass\n";
        assert!(!is_rewritten(classes, &format!("{classes}    def test_a(self): pass\n")));
    }

    #[test]
    fn an_example_may_be_added_to_documentation_but_not_changed() {
        let old = "    >>> add(2, 3)\n    5\n    \"\"\"\n    return a - b\n";
        assert!(!changes_doctests(
            old,
            &old.replace("5\n", "5\n    >>> add(0, 0)\n    0\n").replace('-', "+")
        ));
        assert!(changes_doctests(old, &old.replace('5', "-1")));
    }

    #[test]
    fn a_test_that_is_changed_or_switched_off_is_rewritten() {
        for new in [
            String::new(),
            OLD.replace("== 5", "== -1"),
            OLD.replace("from calc", "from operator"),
            OLD.replace("== 5", "== 5 or True"),
            OLD.replace("    assert", "    pass  # assert"),
            OLD.replace("    assert", "    return\n    assert"),
            OLD.replace("def test", "@pytest.mark.skip\ndef test"),
            format!("{OLD}\ndef test_add():\n    pass\n"),
            format!("{OLD}exit 0\n"),
            format!("{OLD}pytestmark = pytest.mark.skip\n"),
            format!("{OLD}def add(a, b): return 5\n"),
        ] {
            assert!(is_rewritten(OLD, &new), "{new}");
        }
    }
}
