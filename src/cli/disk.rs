//! A folder on disk as a tree of files, for the commands that need no commit.

use std::path::{Path, PathBuf};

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

impl Disk {
    /// Where a path really is, if that is inside.
    fn real(&self, path: &str) -> Option<PathBuf> {
        self.0.join(path).canonicalize().ok().filter(|real| real.starts_with(&self.0))
    }

    pub fn bars(&self, path: &str) -> Option<(Access, &'static str)> {
        let real = self.0.join(path).canonicalize().ok()?;
        let is_open = is_in_view(&real, &self.0);
        (!is_open)
            .then_some((Access::Unreadable, "it is a link that leads out of the lab, or to a hidden file"))
    }
}

impl Files for Disk {
    fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        let real = self.real(path)?;
        real.metadata().ok().filter(|about| about.is_file() && about.len() <= MAX_FILE_BYTES)?;
        std::fs::read(real).ok()
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let entries = self.real(folder).and_then(|real| real.read_dir().ok()).into_iter().flatten().flatten();
        let mut names: Vec<String> = entries
            .filter(|entry| !entry.path().is_symlink())
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect();
        names.sort();
        names
    }

    /// Nothing compares two states of a folder, so the path is identity enough.
    fn id(&self, path: &str) -> Option<String> {
        Some(self.real(path)?.display().to_string())
    }
}
