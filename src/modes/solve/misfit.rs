//! Noticing a test that could only ever pass on its author's code, since it relies on something that the author
//! made up. That a rival fails it says nothing about the rival.

use super::languages::LANGUAGES;
use crate::candidate::{Parts, Project, Solution, patch};
use crate::text::re;

/// The lines of a solution that are not comments.
fn added_code(project: &Project, solution: &Solution) -> String {
    let lines = patch::added_lines(project, solution);
    let code: Vec<&str> =
        lines.iter().map(String::as_str).filter(|line| !re!(r"^\s*(?:#\s|//)").is_match(line)).collect();
    code.join("\n")
}

fn has_word(text: &str, word: &str) -> bool {
    re!(r"\w+").find_iter(text).any(|found| found.as_str() == word)
}

/// What the `author`'s tests rely on and the `rival` could not have known, in words. `output` is their failure.
pub fn reliance(
    author: &Parts,
    rival: &Parts,
    output: &str,
    task: &str,
    project: &Project,
) -> Option<String> {
    let tests = added_code(project, &author.tests.on_original_code(project));
    let (code, rivals_code) = (added_code(project, &author.code), added_code(project, &rival.code));
    let task = task.to_lowercase();

    let definition = re!(
        r"(?m)\b(?:def|fn|func|function|class|struct|enum)\s+(\w+)|^(?:export |pub )?(?:(?:const|static|let|var) |exports\.)?(\w+)\s*(?:[=:]|\(\)\s*\{)"
    );
    for name in
        definition.captures_iter(&code).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()))
    {
        let is_known = has_word(&task, &name.to_lowercase())
            || has_word(&rivals_code, name)
            || author.code.keys().any(|path| has_word(project.text_of(path), name));
        if !is_known && has_word(&tests, name) && has_word(output, name) {
            return Some(format!("the name `{name}`"));
        }
    }

    // A text that the code gives back, such as an error's message. One that it takes as input is a fair case.
    let gives_text = re!(r"(?s)\b(?:return|raise|throw|echo|Err|panic!)\b[^\n]*(?:\(\s*\n[^\n]*)?");
    let literal = re!(r#""([^"\n]{3,})"|'([^'\n]{3,})'"#);
    let literals = |text: &'_ str| -> Vec<String> {
        literal
            .captures_iter(text)
            .filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str().to_owned()))
            .collect()
    };
    let given: Vec<String> =
        gives_text.find_iter(&code).flat_map(|statement| literals(statement.as_str())).collect();
    for expected in literals(&tests).into_iter().filter(|text| text.contains(char::is_alphabetic)) {
        let is_given = given
            .iter()
            .any(|text| *text == expected || (expected.contains(' ') && text.contains(&expected)));
        let is_known = task.contains(&expected.to_lowercase()) || rivals_code.contains(&expected);
        if is_given && !is_known && !project.mentions(&expected) {
            return Some(format!("the wording `{expected}`"));
        }
    }

    reads_source(author, project).then(|| "the text of the source code".to_owned())
}

/// Whether a solution's tests read a file of its code as text.
pub fn reads_source(parts: &Parts, project: &Project) -> bool {
    let tests = added_code(project, &parts.tests.on_original_code(project));
    let reads = re!(r"\bopen\(|read_text|readFile|read_to_string|include_str!|\bgrep\b|\bcat\b");
    let names_code = |statement: &str| {
        let mut programs =
            parts.code.keys().filter(|path| LANGUAGES.iter().any(|language| language.owns(path)));
        re!(r"\w\.__file__").is_match(statement)
            || programs.any(|path| statement.contains(path.rsplit('/').next().unwrap_or(path)))
    };
    // In `sh up.sh | grep Z`, it is the output that is read.
    let mut statements = tests.split(['\n', '|', ';', '&']);
    tests.contains("getsource(")
        || statements.any(|statement| reads.is_match(statement) && names_code(statement))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::candidate::{Change, Guard, Rules};

    fn relies_on(code: &str, test: &str, output: &str) -> Option<String> {
        let project =
            Project::of(&[("size.py", "def size(n):\n    return f'{n} Bytes'\n"), ("test_size.py", "")]);
        let rules = Rules {
            task: "size(0) must be 'empty'",
            test_command: None,
            other_commands: Vec::new(),
            protect: &[],
        };
        let change = |text: &str| Change { text: Some(text.into()), is_executable: false };
        let solution =
            Solution::from([("size.py".into(), change(code)), ("test_size.py".into(), change(test))]);
        let author = Guard::new(&rules, &project).unwrap().split(&project, &solution);
        reliance(&author, &Parts::default(), output, rules.task, &project)
    }

    #[test]
    fn a_made_up_name_or_wording_or_a_look_at_the_source_fits_only_its_author() {
        let helper = relies_on("def _unit(n): pass", "from size import _unit", "cannot import name '_unit'");
        assert_eq!(helper.as_deref(), Some("the name `_unit`"));
        let message =
            relies_on("raise ValueError('n must not be negative')", "raises(match='not be negative')", "");
        assert_eq!(message.as_deref(), Some("the wording `not be negative`"));
        assert!(relies_on("x = 1", "assert 'x = 1' in open('size.py').read()", "").is_some());
    }

    #[test]
    fn a_test_of_behaviour_is_fair() {
        assert_eq!(relies_on("x = 1", "python3 size.py 0 | grep -q empty", ""), None);
        let code = "def size(n):\n    result = 1\n    if n == 'nan': pass\n    return 'empty'\n";
        assert_eq!(
            relies_on(code, "result = size('nan')\nassert result == 'empty'", "assert result == 'empty'"),
            None
        );
    }
}
