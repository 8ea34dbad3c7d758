//! Read access to a tree of files: a commit, a folder on disk, or either with changes on top.

use crate::error::{FileError, ReadError};
use crate::text;

/// The most that a brief, spec, state, prompt or config may hold.
const MAX_TEXT_BYTES: u64 = 2 << 20;

/// A tree of regular files. Symbolic links are not in it, so no path leaves the lab.
pub trait Files {
    /// `None` if there is no file at the path, which includes the case that it is a folder.
    fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, ReadError>;

    /// The names in a folder, sorted.
    fn list(&self, folder: &str) -> Vec<String>;

    /// A hash of a file or a whole folder.
    fn id(&self, path: &str) -> Option<String>;

    fn exists(&self, path: &str) -> bool {
        self.id(path).is_some()
    }

    /// Fails if a file's content is not on this machine. It does not read a large one.
    fn check_available(&self, _path: &str) -> Result<(), ReadError> {
        Ok(())
    }

    fn is_executable(&self, _path: &str) -> bool {
        false
    }

    /// The paths of all files below a folder.
    fn walk(&self, folder: &str) -> Vec<String> {
        let mut paths = Vec::new();
        for name in self.list(folder) {
            let path = if folder.is_empty() { name } else { format!("{folder}/{name}") };
            let below = self.walk(&path);
            if below.is_empty() {
                paths.push(path);
            }
            paths.extend(below);
        }
        paths
    }

    /// A file of any size that this tree allows.
    fn bytes(&self, path: &str) -> Result<Option<Vec<u8>>, ReadError> {
        self.read(path, u64::MAX)
    }

    /// A file that the caller knows to be there, as after [`Files::walk`].
    fn existing_bytes(&self, path: &str) -> Result<Vec<u8>, ReadError> {
        let gone = || ReadError::Unreadable { path: path.to_owned(), why: "it is not a regular file".into() };
        self.bytes(path)?.ok_or_else(gone)
    }

    fn text(&self, path: &str) -> Result<Option<String>, FileError> {
        let Some(bytes) = self.read(path, MAX_TEXT_BYTES)? else { return Ok(None) };
        decode(&bytes).map(Some).map_err(|error| error.in_file(path))
    }
}

pub fn decode(bytes: &[u8]) -> Result<String, FileError> {
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        return Err(ReadError::TooBig { path: String::new(), limit: MAX_TEXT_BYTES }.into());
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
    let Some(text) = files.text(path)? else { return Ok(None) };
    parser(&text).map(Some).map_err(|error| error.in_file(path))
}

/// Reads one of the engine's own JSON files, of any size, if it is there.
pub fn read_json<T: serde::de::DeserializeOwned>(
    files: &dyn Files,
    path: &str,
) -> Result<Option<T>, FileError> {
    let Some(bytes) = files.bytes(path)? else { return Ok(None) };
    let broken =
        |line: usize, what: String| FileError::at(line, what, "restore the file from git").in_file(path);
    let text = text::decode(&bytes, None).ok_or_else(|| broken(1, "this is not a text file".into()))?;
    serde_json::from_str(&text).map(Some).map_err(|error| broken(error.line().max(1), error.to_string()))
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
        fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, super::ReadError> {
            match self.0.get(path) {
                Some(text) if text.len() as u64 > limit => {
                    Err(super::ReadError::TooBig { path: path.into(), limit })
                }
                text => Ok(text.map(|text| text.clone().into_bytes())),
            }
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
