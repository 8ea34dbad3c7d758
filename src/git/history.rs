//! The history of the current branch, for copies of the working tree in which commands run.
//!
//! The real `.git` is never shown to a command. Its config may hold a token, and its objects also hold stashes,
//! other branches, and the content of files that the copies leave out.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use git2::{IndexEntryExtendedFlag, IndexEntryFlag};
use tempfile::TempDir;

use super::Repo;
use super::program::TIME_LIMIT;

/// Git works without some files' content only if it takes the repository for a partial clone.
const CONFIG: &str = "[core]\nrepositoryformatversion = 0\n[user]\nname = unstuck\nemail = unstuck@localhost\n\
    [remote \"withheld\"]\nurl = /withheld\npromisor = true\n";

/// One branch with the tags on it, laid out as in a `.git`.
pub struct History {
    folder: TempDir,
}

impl Repo {
    /// It has every commit, and the content of those paths that `is_shown`. `git status` ignores the others.
    pub async fn export_history(&self, is_shown: impl Fn(&str) -> bool) -> Result<History> {
        let history = History { folder: TempDir::with_prefix("unstuck-history-")? };
        let (folder, head) = (history.folder.path(), self.git.head()?.peel_to_commit()?);
        let tags = self.lines(&["tag", "--merged", "HEAD", "--format=%(objectname) %(refname)"]).await?;
        fs::write(folder.join("packed-refs"), format!("{} refs/heads/main\n{tags}", head.id()))?;
        fs::write(folder.join("HEAD"), "ref: refs/heads/main\n")?;
        if self.is_shallow() {
            fs::copy(self.git.commondir().join("shallow"), folder.join("shallow"))?;
        }

        // Each line is an object's id, and for a tree or a file's content also its path.
        let list = ["rev-list", "--objects", "--missing=allow-any", "HEAD"];
        let all = self.lines(&list).await?;
        let without_content = self.lines(&[&list[..], &["--filter=blob:none"]].concat()).await?;
        let structure: HashSet<&str> =
            without_content.lines().filter_map(|line| line.split(' ').next()).collect();
        let is_wanted = |line: &&str| {
            line.split_once(' ').is_none_or(|(id, path)| structure.contains(id) || is_shown(path))
        };
        let mut wanted: Vec<String> = all.lines().filter(is_wanted).map(str::to_owned).collect();
        wanted.extend(tags.lines().map(str::to_owned));

        let mut index = git2::Index::open(&folder.join("index"))?;
        index.read_tree(&head.tree()?)?;
        for mut entry in Vec::from_iter(index.iter()) {
            if !is_shown(&String::from_utf8_lossy(&entry.path)) {
                entry.flags |= IndexEntryFlag::EXTENDED.bits();
                entry.flags_extended |= IndexEntryExtendedFlag::SKIP_WORKTREE.bits();
                index.add(&entry)?;
            } else if self.git.odb()?.exists(entry.id) {
                // The list above has it under one path only, which may be another file's.
                wanted.push(entry.id.to_string());
            }
        }
        index.write()?;
        self.pack(&wanted, &history.objects()).await?;
        Ok(history)
    }

    async fn lines(&self, args: &[&str]) -> Result<String> {
        let output = self.run(args, TIME_LIMIT).await?.map_err(|why| anyhow!(why))?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    async fn pack(&self, wanted: &[String], objects: &Path) -> Result<()> {
        fs::create_dir_all(objects.join("pack"))?;
        // With these, git writes its temporary files there too, and nothing in the owner's repository.
        let variables = [
            ("GIT_OBJECT_DIRECTORY", objects.to_owned()),
            ("GIT_ALTERNATE_OBJECT_DIRECTORIES", self.git.commondir().join("objects")),
        ];
        let variables = variables.map(|(name, path)| (name.to_owned(), path.display().to_string()));
        let base = objects.join("pack/pack").display().to_string();
        let packing =
            self.invocation(&["pack-objects", "--quiet", &base], (wanted.join("\n") + "\n").as_bytes())?;
        packing.with_variables(variables).run(TIME_LIMIT).await?.map(drop).map_err(|why| anyhow!(why))
    }
}

impl History {
    /// The folder that commands must be able to read.
    pub fn objects(&self) -> PathBuf {
        self.folder.path().join("objects")
    }

    /// Makes `top` a repository of its own that borrows this history. What a command commits there stays there.
    pub fn attach_to(&self, top: &Path) -> Result<()> {
        let git = top.join(".git");
        for folder in ["objects/info", "refs/heads", "refs/tags"] {
            fs::create_dir_all(git.join(folder))?;
        }
        for name in ["HEAD", "index", "packed-refs", "shallow"] {
            if self.folder.path().join(name).exists() {
                fs::copy(self.folder.path().join(name), git.join(name))?;
            }
        }
        fs::write(git.join("objects/info/alternates"), self.objects().as_os_str().as_encoded_bytes())?;
        Ok(fs::write(git.join("config"), CONFIG)?)
    }
}
