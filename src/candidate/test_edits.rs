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
    let without_imports =
        |text: &str| text.lines().filter(|line| !is_import(line)).collect::<Vec<_>>().join("\n");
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

/// Whether one run of changed lines switches off or loosens what was there.
fn disables(removed: &[&str], added: &[&str], old: &str) -> bool {
    let is_check = |line: &&&str| {
        re!(r"assert|expect|should|\bt\.|\[ |\bgrep\b|^\s*(?:def|fn|it|test)\b").is_match(line)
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
    let runs_alone = re!(r"\b(?:it|test|describe)\.only\b");
    // In Python, a second function of the same name silently replaces the first.
    let replaces = |line: &&str| {
        let name = re!(r"^\s*def test\w*\(").find(line);
        name.is_some_and(|name| {
            old.lines().any(|other| other.starts_with(name.as_str()))
                && !removed.iter().any(|it| it.starts_with(name.as_str()))
        })
    };
    first.is_some_and(|line| leaves.is_match(line) && !old.lines().any(|other| other == *line))
        || last.or(first).is_some_and(|line| marks_the_next.is_match(line))
        || added.iter().any(|line| runs_alone.is_match(line))
        || (added.iter().any(replaces) && !added.iter().any(|line| line.starts_with("class ")))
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
        ] {
            assert!(is_rewritten(OLD, &new), "{new}");
        }
    }
}
