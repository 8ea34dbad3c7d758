//! The files of one commit, and changes to them, without a word about git.

use crate::error::FileError;
use crate::text;

/// The most that a brief, spec, state, prompt or config may hold.
const MAX_TEXT_BYTES: usize = 2 << 20;

/// Read access to a tree of regular files. Symbolic links are not in it, so no path leaves the lab.
pub trait Files {
    fn bytes(&self, path: &str) -> Option<Vec<u8>>;

    /// The names in a folder, sorted.
    fn list(&self, folder: &str) -> Vec<String>;

    /// A hash of a file or a whole folder.
    fn id(&self, path: &str) -> Option<String>;

    fn exists(&self, path: &str) -> bool {
        self.id(path).is_some()
    }

    fn is_executable(&self, _path: &str) -> bool {
        false
    }

    /// The paths of all files below a folder.
    fn walk(&self, folder: &str) -> Vec<String> {
        let below = |name: String| {
            let path = if folder.is_empty() { name } else { format!("{folder}/{name}") };
            Some(self.walk(&path)).filter(|deeper| !deeper.is_empty()).unwrap_or_else(|| vec![path])
        };
        self.list(folder).into_iter().flat_map(below).collect()
    }

    fn text(&self, path: &str) -> Result<Option<String>, FileError> {
        self.bytes(path).map(|bytes| decode(&bytes).map_err(|flaw| flaw.in_file(path))).transpose()
    }
}

pub fn decode(bytes: &[u8]) -> Result<String, FileError> {
    if bytes.len() > MAX_TEXT_BYTES {
        return Err(FileError::at(1, "the file is larger than 2 MiB", "move long material into sources/"));
    }
    text::decode(bytes, None)
        .ok_or_else(|| FileError::at(1, "this is not a text file", "save it as UTF-8 text"))
}

/// Parses a file if it is there.
pub fn parse<T>(
    files: &dyn Files,
    path: &str,
    parser: impl FnOnce(&str) -> Result<T, FileError>,
) -> Result<Option<T>, FileError> {
    files.text(path)?.map(|text| parser(&text).map_err(|flaw| flaw.in_file(path))).transpose()
}

/// Parses one of the engine's own files.
pub fn json<T: serde::de::DeserializeOwned>(file: &str) -> Result<T, FileError> {
    serde_json::from_str(file)
        .map_err(|error| FileError::at(error.line().max(1), error.to_string(), "restore the file from git"))
}

/// A tree with some files that are not committed yet.
pub struct Overlay<'a>(pub &'a dyn Files, pub &'a [(String, Vec<u8>)]);

impl Files for Overlay<'_> {
    fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        self.1
            .iter()
            .find(|(added, _)| added == path)
            .map(|(_, bytes)| bytes.clone())
            .or_else(|| self.0.bytes(path))
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let added = self
            .1
            .iter()
            .filter_map(|(path, _)| path.strip_prefix(folder)?.strip_prefix('/')?.split('/').next());
        let names: std::collections::BTreeSet<String> =
            added.map(str::to_owned).chain(self.0.list(folder)).collect();
        names.into_iter().collect()
    }

    fn id(&self, path: &str) -> Option<String> {
        self.0.id(path).or_else(|| {
            let is_in = |(added, _): &(String, _)| {
                added.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            };
            self.1.iter().any(is_in).then(|| path.to_owned())
        })
    }
}

enum Content {
    Bytes(Vec<u8>),
    /// Applied to the file as it stands at landing, so that a person's edit meanwhile survives.
    Edit(Box<dyn Fn(&str) -> String>),
}

/// What a commit is to change.
#[derive(Default)]
pub struct Changes(Vec<(String, Content)>);

impl Changes {
    pub fn write(&mut self, path: impl Into<String>, content: impl Into<Vec<u8>>) {
        self.0.push((path.into(), Content::Bytes(content.into())));
    }

    /// A missing file is edited as an empty one.
    pub fn edit(&mut self, path: impl Into<String>, edit: impl Fn(&str) -> String + 'static) {
        self.0.push((path.into(), Content::Edit(Box::new(edit))));
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(path, _)| path.as_str())
    }

    /// The new content of each file, on top of `base`. An edited file keeps its line endings.
    pub fn resolve(&self, base: &dyn Files) -> Result<Vec<(String, Vec<u8>)>, FileError> {
        let resolve = |(path, content): &(String, Content)| {
            let bytes = match content {
                Content::Bytes(bytes) => bytes.clone(),
                Content::Edit(edit) => {
                    let edited = edit(&base.text(path)?.unwrap_or_default());
                    let crlf = base.bytes(path).is_some_and(|old| old.windows(2).any(|pair| pair == b"\r\n"));
                    if crlf { edited.replace('\n', "\r\n") } else { edited }.into_bytes()
                }
            };
            Ok((path.clone(), bytes))
        };
        self.0.iter().map(resolve).collect()
    }
}

#[cfg(test)]
pub mod memory {
    use std::collections::{BTreeMap, BTreeSet};

    #[derive(Default, Clone)]
    pub struct MemoryFiles(pub BTreeMap<String, String>);

    impl MemoryFiles {
        pub fn with(mut self, path: &str, text: &str) -> Self {
            self.0.insert(path.into(), text.into());
            self
        }
    }

    impl super::Files for MemoryFiles {
        fn bytes(&self, path: &str) -> Option<Vec<u8>> {
            self.0.get(path).map(|text| text.clone().into_bytes())
        }

        fn list(&self, folder: &str) -> Vec<String> {
            let prefix = format!("{folder}/");
            let names = self.0.keys().filter_map(|path| path.strip_prefix(&prefix)?.split('/').next());
            names.map(String::from).collect::<BTreeSet<_>>().into_iter().collect()
        }

        fn id(&self, path: &str) -> Option<String> {
            let inside = self.0.iter().filter(|(p, _)| *p == path || p.starts_with(&format!("{path}/")));
            inside.map(|(p, text)| format!("{p}={text}")).reduce(|a, b| a + &b)
        }
    }
}
