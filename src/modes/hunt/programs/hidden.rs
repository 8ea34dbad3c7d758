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

/// Whether a word is the end of a source's path, or of a folder above it. A folder or a module may have an everyday
/// word as its name, so that counts only in a path, or if it `is_marked` by quotes or an import.
fn names(word: &str, is_marked: bool, source: &str) -> bool {
    let (source, end) =
        (format!("/{source}"), format!("/{}", word.trim_start_matches("./").trim_matches('/')));
    let is_a_name = (is_marked || word.contains('/')) && end != format!("/{SOURCES}") && end != "/";
    let is_module = source.ends_with(&format!("{}.py", end.replace('.', "/")));
    source.ends_with(&end) || (is_a_name && (is_module || source.contains(&format!("{end}/"))))
}

fn reached_from(command: &str, files: &dyn Files, problem: &Problem) -> BTreeSet<String> {
    let (folder, paths) = (problem.path(""), files.walk(&problem.path(SOURCES)));
    let (mut reached, mut texts) = (BTreeSet::new(), vec![command.to_owned()]);
    while let Some(text) = texts.pop() {
        let words = re!(r#"(["']|(?:import|from)\s+)?([\w./-]+)"#).captures_iter(&text);
        let mentions: Vec<(bool, String)> =
            words.map(|found| (found.get(1).is_some(), found[2].to_owned())).collect();
        for path in &paths {
            let name = &path[folder.len()..];
            let is_named = mentions.iter().any(|(is_marked, word)| names(word, *is_marked, name));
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
    fn a_file_is_not_named_by_its_neighbour_or_its_namesake() {
        assert!(names("sources/data/train.csv", false, "sources/data/train.csv"));
        assert!(!names("sources/data/train.csv", false, "sources/data/test.csv"));
        assert!(!names("sources/train/cases.csv", false, "sources/test/cases.csv"));
        assert!(names("sources/test/", false, "sources/test/cases.csv"));
        assert!(!names("test", false, "sources/test/cases.csv"));
    }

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
