//! What a commit is to change, without a word about git.

use std::collections::{BTreeMap, BTreeSet};

use super::files::Files;
use crate::error::{FileError, ReadError};
use crate::text;

enum Change {
    /// `is_executable` is `None` to keep the mode that the file has.
    Write {
        bytes: Vec<u8>,
        is_executable: Option<bool>,
    },
    /// Applied to the file as it stands at landing, so that a person's edit meanwhile survives.
    Edit(Box<dyn Fn(&str) -> String>),
    Delete,
}

/// Changes to files, in order. A file keeps its mode unless a change says otherwise.
#[derive(Default)]
pub struct Changes(Vec<(String, Change)>);

impl Changes {
    pub fn write(&mut self, path: impl Into<String>, content: impl Into<Vec<u8>>) {
        self.0.push((path.into(), Change::Write { bytes: content.into(), is_executable: None }));
    }

    pub fn write_with_mode(
        &mut self,
        path: impl Into<String>,
        content: impl Into<Vec<u8>>,
        is_executable: bool,
    ) {
        self.0
            .push((path.into(), Change::Write { bytes: content.into(), is_executable: Some(is_executable) }));
    }

    /// A missing file is edited as an empty one.
    pub fn edit(&mut self, path: impl Into<String>, edit: impl Fn(&str) -> String + 'static) {
        self.0.push((path.into(), Change::Edit(Box::new(edit))));
    }

    /// It is no error if the file is already gone.
    pub fn delete(&mut self, path: impl Into<String>) {
        self.0.push((path.into(), Change::Delete));
    }

    pub fn append(&mut self, mut later: Self) {
        self.0.append(&mut later.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(path, _)| path.as_str())
    }

    /// What each file becomes, on top of `base`. An edited file keeps its charset and line endings.
    pub fn resolve(&self, base: &dyn Files) -> Result<ResolvedChanges, FileError> {
        let mut resolved = ResolvedChanges::default();
        for (path, change) in &self.0 {
            let so_far = Overlay(base, &resolved);
            let old_mode = so_far.is_executable(path);
            let file = match change {
                Change::Write { bytes, is_executable } => {
                    Some(NewFile { bytes: bytes.clone(), is_executable: is_executable.unwrap_or(old_mode) })
                }
                Change::Edit(edit) => {
                    let edited = edit(&so_far.text(path)?.unwrap_or_default());
                    let bytes = text::encode_like(&so_far.bytes(path)?.unwrap_or_default(), &edited);
                    Some(NewFile { bytes, is_executable: old_mode })
                }
                Change::Delete => None,
            };
            resolved.0.insert(path.clone(), file);
        }
        Ok(resolved)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct NewFile {
    pub bytes: Vec<u8>,
    pub is_executable: bool,
}

/// What each changed path becomes. `None` is a file that is deleted.
#[derive(Debug, Clone, Default)]
pub struct ResolvedChanges(pub BTreeMap<String, Option<NewFile>>);

/// Plain files, from their paths and contents.
impl FromIterator<(String, Vec<u8>)> for ResolvedChanges {
    fn from_iter<I: IntoIterator<Item = (String, Vec<u8>)>>(files: I) -> Self {
        let plain = |(path, bytes)| (path, Some(NewFile { bytes, is_executable: false }));
        Self(files.into_iter().map(plain).collect())
    }
}

/// A tree as it would be with some changes that are not committed yet.
pub struct Overlay<'a>(pub &'a dyn Files, pub &'a ResolvedChanges);

impl Overlay<'_> {
    /// The changed paths below a folder, each without that folder.
    fn changed_below<'s>(&'s self, folder: &'s str) -> impl Iterator<Item = &'s str> {
        let paths = self.1.0.keys();
        paths.filter_map(move |path| match folder {
            "" => Some(path.as_str()),
            _ => path.strip_prefix(folder)?.strip_prefix('/'),
        })
    }
}

impl Files for Overlay<'_> {
    fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, ReadError> {
        match self.1.0.get(path) {
            Some(Some(file)) if file.bytes.len() as u64 > limit => {
                Err(ReadError::TooBig { path: path.to_owned(), limit })
            }
            Some(file) => Ok(file.as_ref().map(|file| file.bytes.clone())),
            None => self.0.read(path, limit),
        }
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let mut names = BTreeSet::from_iter(self.0.list(folder));
        let changed: BTreeSet<&str> =
            self.changed_below(folder).filter_map(|rest| rest.split('/').next()).collect();
        for name in changed {
            if self.exists(format!("{folder}/{name}").trim_start_matches('/')) {
                names.insert(name.to_owned());
            } else {
                names.remove(name);
            }
        }
        names.into_iter().collect()
    }

    fn id(&self, path: &str) -> Option<String> {
        if let Some(file) = self.1.0.get(path) {
            return file.as_ref().map(|file| text::sha256(&file.bytes));
        }
        if self.changed_below(path).next().is_none() {
            return self.0.id(path);
        }
        let names = self.list(path);
        let entries = names.iter().map(|name| format!("{name} {:?}", self.id(&format!("{path}/{name}"))));
        let entries: Vec<String> = entries.collect();
        (!entries.is_empty()).then(|| text::sha256_of_parts(entries.iter().map(String::as_str)))
    }

    fn is_executable(&self, path: &str) -> bool {
        match self.1.0.get(path) {
            Some(file) => file.as_ref().is_some_and(|file| file.is_executable),
            None => self.0.is_executable(path),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lab::files::memory::MemoryFiles;

    #[test]
    fn changes_apply_in_order_and_a_folder_goes_with_its_last_file() {
        let base = MemoryFiles::default().with("p/a/x", "1").with("p/b", "one\r\n");
        let mut changes = Changes::default();
        changes.delete("p/a/x");
        changes.delete("p/never");
        changes.write("p/c/d", "new");
        changes.edit("p/c/d", |text| format!("{text}er"));
        changes.edit("p/b", |text| format!("{text}two\n"));
        let resolved = changes.resolve(&base).unwrap();
        let files = Overlay(&base, &resolved);
        assert_eq!(files.walk("p"), ["p/b", "p/c/d"]);
        assert_eq!(files.bytes("p/a/x"), Ok(None));
        assert_eq!(files.bytes("p/c/d"), Ok(Some(b"newer".to_vec())));
        assert_eq!(files.bytes("p/b"), Ok(Some(b"one\r\ntwo\r\n".to_vec())));
    }
}
