//! Which of a problem's sources belong to its final check alone, and so are kept from every agent.

use std::collections::BTreeSet;

use crate::lab::files::Files;
use crate::lab::problem::{Problem, SOURCES, interpreter};
use crate::modes::hunt::settings::HuntSettings;
use crate::text::re;

/// By their names in the problem's folder: those that the final check names, itself or through a script, and that the
/// check does not.
pub fn hidden_sources(files: &dyn Files, problem: &Problem, settings: &HuntSettings) -> BTreeSet<String> {
    let (Some(check), Some(final_check), Some(_)) = (&settings.check, &settings.final_check, &settings.start)
    else {
        return BTreeSet::new();
    };
    &reached_from(final_check, files, problem) - &reached_from(check, files, problem)
}

fn reached_from(command: &str, files: &dyn Files, problem: &Problem) -> BTreeSet<String> {
    let (folder, paths) = (problem.path(""), files.walk(&problem.path(SOURCES)));
    let (mut reached, mut texts) = (BTreeSet::new(), vec![command.to_owned()]);
    while let Some(text) = texts.pop() {
        let words: BTreeSet<&str> = re!(r"[\w.-]+").find_iter(&text).map(|word| word.as_str()).collect();
        // A folder counts only in a path, and a module only in an import. Either may be an everyday word.
        let marked = re!(r#"[/"']([\w-]+)[/"'\s]|sources/([\w-]+)$|(?:import|from)\s+(?:sources\.)?(\w+)"#);
        let marked: BTreeSet<&str> = marked
            .captures_iter(&text)
            .filter_map(|found| found.iter().skip(1).flatten().next())
            .map(|it| it.as_str())
            .collect();
        for path in &paths {
            let name = &path[folder.len()..];
            let mut steps: Vec<&str> = name.split('/').skip(1).collect();
            let file = steps.pop().unwrap_or_default();
            let is_named = words.contains(file)
                || steps.iter().copied().chain(file.strip_suffix(".py")).any(|step| marked.contains(step));
            if is_named && reached.insert(name.to_owned()) && interpreter(name).is_some() {
                texts.extend(files.text(path).ok().flatten());
            }
        }
    }
    reached
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lab::files::memory::MemoryFiles;

    #[test]
    fn what_only_the_final_check_reads_is_hidden() {
        let brief = "---\nstart: a.py\ncheck: python3 sources/score.py\nfinal_check: sh sources/final.sh sources/extra\n---\n# A";
        let sources = [
            ("score.py", "import common\nopen('sources/train.csv')"),
            ("common.py", ""),
            ("final.sh", "python3 sources/score.py sources/test.csv"),
            ("train.csv", "test.csv"),
            ("test.csv", ""),
            ("extra/1.csv", ""),
            ("notes.md", ""),
        ];
        let files = MemoryFiles::default().with("problems/a/problem.md", brief).with("problems/a/a.py", "");
        let files = sources
            .iter()
            .fold(files, |files, (name, text)| files.with(&format!("problems/a/sources/{name}"), text));
        let problem = Problem::load(&files, "a").unwrap();
        let hidden = hidden_sources(&files, &problem, &HuntSettings::load(&files, &problem).unwrap());
        assert_eq!(Vec::from_iter(hidden), ["sources/extra/1.csv", "sources/final.sh", "sources/test.csv"]);
    }
}
