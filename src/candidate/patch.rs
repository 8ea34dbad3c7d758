//! A solution as a patch that `git apply` takes.

use super::project::Project;
use super::solution::{Change, Solution};

/// A path as git writes one with unusual characters.
fn quoted(side: &str, path: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        c if c.is_ascii_control() => format!("\\{:03o}", c as u8),
        c => c.to_string(),
    };
    if path.contains(|c: char| c.is_ascii_control() || " \"\\".contains(c)) {
        format!("\"{side}/{}\"", path.chars().map(escape).collect::<String>())
    } else {
        format!("{side}/{path}")
    }
}

/// The hunks between two texts, without the header.
pub fn hunks(before: &str, after: &str) -> String {
    diffy::create_patch(before, after).to_string().splitn(3, '\n').nth(2).unwrap_or_default().to_owned()
}

pub fn render(project: &Project, solution: &Solution) -> String {
    let mode = |is_executable| if is_executable { "100755" } else { "100644" };
    let file = |(path, change): (&String, &Change)| {
        let full = format!("{}{path}", project.prefix);
        let (a, b, before) = (quoted("a", &full), quoted("b", &full), project.files.get(path));
        let (modes, from, to) = match (before, &change.text) {
            (None, _) => (format!("new file mode {}\n", mode(change.is_executable)), "/dev/null", b.as_str()),
            (Some(old), None) => {
                (format!("deleted file mode {}\n", mode(old.is_executable)), a.as_str(), "/dev/null")
            }
            (Some(old), _) if old.is_executable == change.is_executable => {
                (String::new(), a.as_str(), b.as_str())
            }
            (Some(old), _) => (
                format!("old mode {}\nnew mode {}\n", mode(old.is_executable), mode(change.is_executable)),
                a.as_str(),
                b.as_str(),
            ),
        };
        let hunks = hunks(
            before.and_then(|old| old.text()).unwrap_or_default(),
            change.text.as_deref().unwrap_or_default(),
        );
        let names = if hunks.is_empty() { String::new() } else { format!("--- {from}\n+++ {to}\n") };
        format!("diff --git {a} {b}\n{modes}{names}{hunks}")
    };
    solution.iter().map(file).collect()
}

/// The lines that a solution adds, without their `+`.
pub fn added_lines(project: &Project, solution: &Solution) -> Vec<String> {
    let mut lines = Vec::new();
    for (path, change) in solution {
        let hunks = hunks(project.text_of(path), change.text.as_deref().unwrap_or_default());
        lines.extend(hunks.lines().filter_map(|line| line.strip_prefix('+')).map(str::to_owned));
    }
    lines
}

/// The lines that a patch adds or removes.
pub fn size(patch: &str) -> usize {
    let mut is_in_hunk = false;
    let is_change = |line: &&str| {
        is_in_hunk = line.starts_with("@@") || (is_in_hunk && !line.starts_with("diff --git"));
        is_in_hunk && line.starts_with(['+', '-'])
    };
    patch.lines().filter(is_change).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::walk::File;
    use super::*;

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 60, ..crate::seeded() })]

        #[test]
        fn git_applies_every_patch(
            name in r#"f(я| |"|\\|\t|a){0,3}"#,
            [before, after] in proptest::array::uniform2(proptest::option::of(r"(a|b|-- x|\n|\r\n|\r|я){0,8}")),
            is_executable in any::<bool>(),
        ) {
            prop_assume!(before != after);
            let (folder, mut project) = (tempfile::tempdir().unwrap(), Project::default());
            if let Some(before) = before {
                std::fs::write(folder.path().join(&name), &before).unwrap();
                project.files.insert(name.clone(), File { bytes: before.into(), is_executable: false });
            }
            let patch = render(&project, &Solution::from([(name.clone(), Change { text: after.clone(), is_executable })]));
            std::fs::write(folder.path().join("p"), &patch).unwrap();
            let mut git = std::process::Command::new("git");
            git.env_clear().envs(std::env::vars().filter(|(name, _)| name == "PATH"));
            let applied = git.args(["apply", "p"]).current_dir(folder.path()).output().unwrap();
            prop_assert!(applied.status.success(), "{patch:?} {applied:?}");
            prop_assert_eq!(std::fs::read_to_string(folder.path().join(&name)).ok(), after);
        }
    }
}
