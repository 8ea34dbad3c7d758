//! Finding and reading the files of a folder on disk.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ignore::WalkBuilder;

use crate::sandbox::dependencies::is_folder_of_packages;
use crate::text::re;

pub const MAX_FILE_BYTES: u64 = 20 << 20;

#[derive(Debug, Clone, PartialEq)]
pub struct File {
    pub bytes: Vec<u8>,
    pub is_executable: bool,
}

impl File {
    pub fn text(&self) -> Option<&str> {
        std::str::from_utf8(&self.bytes).ok().filter(|text| !text.contains('\0'))
    }
}

/// Which ignore files a walk obeys. It always obeys `.ignore`.
#[derive(Clone, Copy, PartialEq)]
pub enum GitRules {
    All,
    /// Not those of the folders above, nor the user's own. This is for a copy.
    Inside,
    None,
}

/// What tools make, and what we do.
pub fn is_made(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_ours =
        || path.join("leaderboard.md").exists() && path.parent().is_some_and(|above| above.ends_with("runs"));
    re!(r"^(?:\.git|\.hg|\.svn|\.unstuck|__pycache__|\.(?:pytest|mypy|ruff)_cache|\.nyc_output|\.tox|\.coverage|\.DS_Store)$").is_match(&name)
        || (path.is_dir() && (path.join("CACHEDIR.TAG").exists() || is_ours()))
}

/// The top of the repository that a folder is in.
pub fn top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// Each entry with its path from `root`, apart from what tools make and from installed packages.
pub fn walk(root: &Path, rules: GitRules) -> impl Iterator<Item = Result<(String, PathBuf)>> + use<> {
    let mut walker = WalkBuilder::new(root);
    let is_in_repository = rules != GitRules::Inside && top(root).is_some();
    walker
        .hidden(false)
        .require_git(is_in_repository)
        .parents(is_in_repository)
        .git_ignore(rules != GitRules::None)
        .git_exclude(rules == GitRules::All)
        .git_global(rules == GitRules::All)
        .sort_by_file_name(Ord::cmp);
    walker.filter_entry(|entry| {
        entry.depth() == 0 || !(is_made(entry.path()) || is_folder_of_packages(entry.path()))
    });
    let root = root.to_owned();
    walker.build().skip(1).map(move |entry| {
        let path = entry?.into_path();
        Ok((path.strip_prefix(&root)?.to_string_lossy().into_owned(), path))
    })
}

/// `None` unless it is a regular file that is not too large.
pub fn read(path: &Path) -> Option<File> {
    let about =
        path.symlink_metadata().ok().filter(|about| about.is_file() && about.len() <= MAX_FILE_BYTES)?;
    Some(File { bytes: fs::read(path).ok()?, is_executable: about.permissions().mode() & 0o100 != 0 })
}
