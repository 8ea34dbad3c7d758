//! A folder on disk as a tree of files, for the commands that need no commit.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::error::ReadError;
use crate::evidence::receipt::Access;
use crate::lab::files::Files;

const MAX_FILE_BYTES: u64 = 20 << 20;

/// Its root is a canonical path.
pub struct Disk(pub PathBuf);

/// Whether `path` is at or below `root`, with nothing hidden on the way.
pub fn is_in_view(path: &Path, root: &Path) -> bool {
    path.strip_prefix(root)
        .is_ok_and(|below| !below.iter().any(|step| step.as_encoded_bytes().starts_with(b".")))
}

fn is_absent(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
    matches!(error.kind(), NotFound | NotADirectory | InvalidFilename | InvalidInput)
}

impl Disk {
    /// Where a path really is, if that is inside.
    fn real(&self, path: &str) -> Option<PathBuf> {
        self.0.join(path).canonicalize().ok().filter(|real| real.starts_with(&self.0))
    }

    /// Why a file may not be cited, if it may not.
    pub fn why_barred(&self, path: &str) -> Option<(Access, &'static str)> {
        let real = self.0.join(path).canonicalize().ok()?;
        let is_open = is_in_view(&real, &self.0);
        (!is_open)
            .then_some((Access::Unreadable, "it is a link that leads out of the lab, or to a hidden file"))
    }
}

impl Files for Disk {
    fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, ReadError> {
        let unreadable =
            |error: io::Error| ReadError::Unreadable { path: path.to_owned(), why: error.to_string() };
        let real = match self.0.join(path).canonicalize() {
            Ok(real) if real.starts_with(&self.0) && real.is_file() => real,
            Err(error) if !is_absent(&error) => return Err(unreadable(error)),
            Ok(_) | Err(_) => return Ok(None),
        };
        let limit = limit.min(MAX_FILE_BYTES);
        if real.metadata().map_err(unreadable)?.len() > limit {
            return Err(ReadError::TooBig { path: path.to_owned(), limit });
        }
        std::fs::read(real).map(Some).map_err(unreadable)
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let entries = match self.real(folder).map(|real| real.read_dir()) {
            Some(Ok(entries)) => entries.flatten(),
            Some(Err(error)) if !is_absent(&error) => {
                tracing::warn!("the folder {folder} cannot be read, and its files are left out: {error}");
                return Vec::new();
            }
            Some(Err(_)) | None => return Vec::new(),
        };
        let mut names: Vec<String> = entries
            .filter(|entry| !entry.path().is_symlink())
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect();
        names.sort();
        names
    }

    fn is_executable(&self, path: &str) -> bool {
        self.real(path).and_then(|real| real.metadata().ok()).is_some_and(|about| about.mode() & 0o100 != 0)
    }

    /// Nothing compares two states of a folder, so the path is identity enough.
    fn id(&self, path: &str) -> Option<String> {
        Some(self.real(path)?.display().to_string())
    }
}
