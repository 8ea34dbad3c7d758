//! Reading a shell command, and what it printed, for signs that it is itself at fault.

use crate::lab::problem::SOURCES;
use crate::text::re;

/// The scripts that a command runs, such as `check.sh` in `sh check.sh`.
pub fn scripts(command: &str) -> impl Iterator<Item = &str> {
    let start = re!(
        r"(?:^|[;&|(]\s*)(?:\w+=\S*\s+)*(?:\S*?(?:sh|python[\d.]*|node|ruby|perl|pytest)\s+(?:-\S+\s+)*)?(?:\./)?([\w./-]+)"
    );
    start.captures_iter(command).filter_map(|found| Some(found.get(1)?.as_str()))
}

/// A script that the command runs and that is not there. Its interpreter would exit as if a test had failed.
pub fn missing_script(command: &str, is_there: impl Fn(&str) -> bool) -> Option<&str> {
    let is_file = |path: &&str| {
        re!(r"^[^/].*\.(?:sh|bash|py|[cm]?js|rb|pl)$").is_match(path) && !command.contains("cd ")
    };
    scripts(command).filter(is_file).find(|path| !is_there(path))
}

/// Whether a shell or an interpreter complains of the command itself, which says nothing of what it was to test.
pub fn is_broken(output: &str) -> bool {
    let complaints = re!(
        r"(?mi)^(?:\S*(?:sh|awk|python[\d.]*|cat|cp|grep|sed|ls|wc|head|tail|cut|sort|bc|expr)): .*(?:syntax error|not found|no such file|can(?:no|')t open|permission denied|invalid option|bad substitution)|^(?:Syntax|Indentation|Name|Reference|Type|ModuleNotFound|Import|FileNotFound|Permission)Error\b"
    );
    // A failed assertion is a finding, and so is a crash in the owner's own program.
    let frames: Vec<&str> =
        re!(r#"(?m)^  File "(.*)", line"#).find_iter(output).map(|frame| frame.as_str()).collect();
    let is_own_crash = !frames.is_empty()
        && !output.contains("AssertionError")
        && !frames.iter().any(|frame| frame.contains(&format!("{SOURCES}/")));
    complaints.is_match(output) || is_own_crash
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_of_the_commands_own_is_no_finding() {
        let crash = |file, error| {
            is_broken(&format!("Traceback (most recent call last):\n  File \"{file}\", line 1\n{error}: x"))
        };
        let cases = [
            crash("<string>", "KeyError"),
            crash("a.py", "AssertionError"),
            crash("sources/a.py", "KeyError"),
        ];
        assert_eq!(cases, [true, false, false]);
    }

    #[test]
    fn the_scripts_of_a_command_are_found_and_its_data_is_not() {
        let found = |command| scripts(command).collect::<Vec<_>>().join(" ");
        assert_eq!(
            found("A=1 bash -e ./ci/run.sh && ./more | python3 check.py out.txt"),
            "ci/run.sh more check.py"
        );
        assert_eq!(found("grep -q fixed app.txt"), "grep");
    }
}
