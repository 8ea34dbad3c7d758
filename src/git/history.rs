//! The history of the current branch, for copies of the working tree in which commands run.
//!
//! The real `.git` is never shown to a command. Its config may hold a token, and its objects also hold stashes,
//! other branches and commits that were taken back.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use git2::{IndexEntryExtendedFlag, IndexEntryFlag, Repository};
use tempfile::TempDir;

use super::Repo;
use super::program::TIME_LIMIT;

/// A bare clone with one branch and the tags on it.
pub struct History {
    folder: TempDir,
}

impl Repo {
    /// `is_copied` says which paths the copies have. `git status` will not report the others as deleted.
    pub async fn export_history(&self, is_copied: impl Fn(&str) -> bool) -> Result<History> {
        let history = History { folder: TempDir::with_prefix("unstuck-history-")? };
        let target = history.clone_path().to_string_lossy().into_owned();
        // Without `--no-local`, git would link all objects and not only those that the branch has.
        let options =
            "-c init.defaultRefFormat=files clone --quiet --bare --no-local --single-branch --template= -- .";
        let clone: Vec<&str> = options.split(' ').chain([target.as_str()]).collect();
        for arguments in [&clone[..], &["--git-dir", &target, "pack-refs", "--all"]] {
            self.run(arguments, TIME_LIMIT).await?.map_err(|why| anyhow!(why))?;
        }

        let clone = Repository::open_bare(history.clone_path())?;
        let mut index = git2::Index::open(&history.clone_path().join("index"))?;
        index.read_tree(&clone.head()?.peel_to_tree()?)?;
        let absent: Vec<_> =
            index.iter().filter(|entry| !is_copied(&String::from_utf8_lossy(&entry.path))).collect();
        for mut entry in absent {
            entry.flags |= IndexEntryFlag::EXTENDED.bits();
            entry.flags_extended |= IndexEntryExtendedFlag::SKIP_WORKTREE.bits();
            index.add(&entry)?;
        }
        index.write()?;
        Ok(history)
    }
}

impl History {
    fn clone_path(&self) -> PathBuf {
        self.folder.path().join("clone")
    }

    /// The folder that commands must be able to read.
    pub fn objects(&self) -> PathBuf {
        self.clone_path().join("objects")
    }

    /// Makes `top` a repository of its own that borrows this history. What a command commits there stays there.
    pub fn attach_to(&self, top: &Path) -> Result<()> {
        let (clone, git) = (self.clone_path(), top.join(".git"));
        for folder in ["objects/info", "refs/heads", "refs/tags"] {
            fs::create_dir_all(git.join(folder))?;
        }
        for name in ["HEAD", "index", "packed-refs", "shallow"] {
            if clone.join(name).exists() {
                fs::copy(clone.join(name), git.join(name))?;
            }
        }
        fs::write(git.join("objects/info/alternates"), self.objects().as_os_str().as_encoded_bytes())?;
        let config =
            "[core]\nrepositoryformatversion = 0\n[user]\nname = unstuck\nemail = unstuck@localhost\n";
        Ok(fs::write(git.join("config"), config)?)
    }
}
