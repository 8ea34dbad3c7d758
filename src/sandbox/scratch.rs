//! Temporary folders that are removed even if a command has made them read-only, as Go and many tests do.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Only this user can enter it. Its path is canonical.
pub struct ScratchFolder(PathBuf);

impl ScratchFolder {
    pub fn new() -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("unstuck-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        folder.keep().canonicalize().map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        _ = remove(&self.0);
    }
}

/// Removes a folder with all that it holds, if it is there.
pub fn remove(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            unlock(folder);
            fs::remove_dir_all(folder)
        }
        _ => Ok(()),
    }
}

fn unlock(folder: &Path) {
    _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            unlock(&entry.path());
        }
    }
}
