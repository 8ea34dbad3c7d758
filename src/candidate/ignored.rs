//! The files that git ignores and a project still needs, such as a generated `_version.py`.
//!
//! Copies have them, but they are never part of a solution and are never put in a prompt.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::walk::{File, GitRules, read, walk};
use crate::sandbox::credentials;
use crate::text::re;

/// The walk ends after this many entries, so that a huge folder of data cannot hold it up.
const MAX_ENTRIES: usize = 100_000;
const MAX_FILES: usize = 5_000;
const MAX_BYTES: usize = 100 << 20;

#[derive(Default)]
pub struct Ignored {
    pub needed: BTreeMap<String, File>,
    /// The paths of the others.
    pub left_out: Vec<String>,
}

/// Compiled modules, version files, what package managers write, and code in a build's folder.
fn is_output(path: &str) -> bool {
    let always = re!(
        r"\.(?:so|pyd|dylib|node|wasm|mo|lock)$|\.egg-info/|(?:^|/)(?:package-lock\.json|go\.sum|VERSION|_*version_*\.py)$|_pb2(?:_grpc)?\.pyi?$|\.pb\.go$"
    );
    always.is_match(path)
        || (is_code(path) && re!(r"(?:^|/)(?:build|dist|out|gen|generated)/").is_match(path))
}

fn is_code(path: &str) -> bool {
    re!(r"\.(?:pyi?|pyx|[cm]?[jt]sx?|rs|go|rb|[ch]|[ch]pp|cc|sh)$").is_match(path)
}

fn says_it_is_generated(text: &str) -> bool {
    text.lines().take(5).any(|line| re!(r"(?i)generated|do not edit").is_match(line))
}

/// Those under `root` that are code, or whose name stands in one of the project's `files`.
pub fn find(root: &Path, files: &BTreeMap<String, File>) -> Ignored {
    let paths = |rules| walk(root, rules).take(MAX_ENTRIES).flatten();
    let not_ignored: HashSet<String> = paths(GitRules::All).map(|(name, _)| name).collect();
    let mut ignored: Vec<(String, PathBuf)> = paths(GitRules::None)
        .filter(|(name, path)| !not_ignored.contains(name) && !files.contains_key(name) && path.is_file())
        .collect();
    // If the limits are reached, a file in a folder of the project's own matters more than a build's output.
    let folders: HashSet<&Path> = files.keys().filter_map(|name| Path::new(name).parent()).collect();
    ignored.sort_by_key(|(name, _)| !Path::new(name).parent().is_some_and(|folder| folders.contains(folder)));

    let mentioned = mentioned_names(ignored.iter().map(|(name, _)| file_name(name)).collect(), files);
    let (mut found, mut bytes) = (Ignored::default(), 0);
    for (name, path) in &ignored {
        let is_wanted = is_output(name) || is_code(name) || mentioned.contains(file_name(name));
        let has_room = found.needed.len() < MAX_FILES && bytes < MAX_BYTES;
        let file = if is_wanted && has_room { read(path) } else { None };
        let is_harmless = |file: &File| {
            let text = file.text().unwrap_or_default();
            !credentials::may_be_in(name, text, is_output(name) || says_it_is_generated(text))
        };
        match file.filter(is_harmless) {
            Some(file) => {
                bytes += file.bytes.len();
                found.needed.insert(name.clone(), file);
            }
            None => found.left_out.push(name.clone()),
        }
    }
    found
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A name in an ignore file or in the documentation does not show that the code needs the file.
fn mentioned_names<'f>(names: HashSet<&str>, files: &'f BTreeMap<String, File>) -> HashSet<&'f str> {
    if names.is_empty() {
        return HashSet::new();
    }
    let code = files.iter().filter(|(path, _)| !re!(r"ignore$|\.(?:md|rst|txt)$").is_match(path));
    let words = code
        .filter_map(|(_, file)| file.text())
        .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c)));
    words.filter(|word| word.contains('.') && names.contains(word)).collect()
}
