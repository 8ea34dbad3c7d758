//! Files that Git LFS keeps, of which a commit holds only a pointer.

use std::path::PathBuf;

use super::Repo;
use crate::error::ReadError;
use crate::text::re;

/// No pointer is larger, by its specification.
pub const MAX_POINTER_BYTES: usize = 1024;

impl Repo {
    /// Where the content of the file at `path` is, if its blob is a pointer.
    pub(super) fn lfs_object(&self, path: &str, blob: &[u8]) -> Result<Option<PathBuf>, ReadError> {
        if blob.len() > MAX_POINTER_BYTES || !blob.starts_with(b"version https://git-lfs.") {
            return Ok(None);
        }
        let pointer = String::from_utf8_lossy(blob);
        let Some(found) = re!(r"(?m)^oid sha256:([0-9a-f]{64})").captures(&pointer) else { return Ok(None) };
        let storage =
            self.git.config().and_then(|config| config.get_path("lfs.storage")).unwrap_or("lfs".into());
        let id = &found[1];
        let object =
            self.git.commondir().join(storage).join("objects").join(&id[..2]).join(&id[2..4]).join(id);
        if object.is_file() { Ok(Some(object)) } else { Err(ReadError::LfsPointer { path: path.to_owned() }) }
    }
}
