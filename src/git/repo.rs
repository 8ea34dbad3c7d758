//! Opening a repository, and what it says about its branch.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use git2::{ErrorCode, Oid, Repository, RepositoryInitOptions, RepositoryState};

use super::open;
use crate::cause::Cause;
use crate::env::Env;
use crate::error::{Error, ReadError};
use crate::text::re;

pub struct Repo {
    pub(super) git: Repository,
    pub(super) root: PathBuf,
    /// The full name of the branch that was checked out when the repository was opened. A command keeps to it,
    /// whatever a person switches to meanwhile. `None` if HEAD was detached.
    pub(super) own_branch: Option<String>,
    /// For the secrets that the system `git` must neither see nor repeat.
    pub(super) env: Env,
    /// A folder that a snapshot could not read. See [`Repo::check_intact`].
    pub(super) damage: Cell<Option<ReadError>>,
}

/// Call this before any repository is opened.
pub fn configure_libgit2() {
    // Each path is looked up from the root, and by default a folder of over 100 names would be read anew each time.
    // SAFETY: no other thread uses libgit2 yet.
    _ = unsafe { git2::opts::set_cache_object_limit(git2::ObjectType::Tree, 4 << 20) };
    // A walk through the log reads each commit once, so to keep them would only fill the memory.
    // SAFETY: as above.
    _ = unsafe { git2::opts::set_cache_object_limit(git2::ObjectType::Commit, 0) };
    // As git itself does, trust an object that was checked when it was fetched.
    git2::opts::strict_hash_verification(false);
}

fn checked_out_branch(git: &Repository) -> Option<String> {
    let head = git.find_reference("HEAD").ok()?;
    head.symbolic_target_bytes().map(|name| String::from_utf8_lossy(name).into_owned())
}

/// `main` for `refs/heads/main`.
pub(super) fn short_name(branch: &str) -> &str {
    branch.strip_prefix("refs/heads/").unwrap_or(branch)
}

impl Repo {
    pub(super) fn new(git: Repository, root: PathBuf, env: &Env) -> Self {
        Self { own_branch: checked_out_branch(&git), git, root, env: env.clone(), damage: Cell::new(None) }
    }

    /// Fails if a folder could not be read since the last call. Such a folder has looked empty, so nothing that
    /// was worked out from it may be used.
    pub fn check_intact(&self) -> Result<(), Error> {
        let Some(ReadError::Unreadable { path, why }) = self.damage.take() else { return Ok(()) };
        Err(Error::external(
            Cause::Machine,
            format!("this clone is damaged or partial, and {path} cannot be read: {why}"),
            "run `git fsck`, or clone the lab again without a filter",
        ))
    }

    /// The repository whose work tree holds `dir`.
    pub fn discover(dir: &Path, env: &Env) -> Result<Option<Self>> {
        let Some(git) = open::discover(dir)? else { return Ok(None) };
        let repo = git.workdir().map(|root| root.components().collect());
        let repo = repo.map(|root| Self::new(git, root, env));
        repo.iter().flat_map(Self::credentials).for_each(|secret| env.hide(&secret));
        Ok(repo)
    }

    /// The same repository and branch, with nothing cached.
    pub(super) fn reopened(&self) -> Result<Self> {
        let repo = Self::discover(&self.root, &self.env)?.context("the repository is gone")?;
        Ok(Self { own_branch: self.own_branch.clone(), ..repo })
    }

    pub fn create(dir: &Path, env: &Env) -> Result<Self> {
        let git = Repository::init_opts(dir, RepositoryInitOptions::new().initial_head("main"))
            .with_context(|| format!("cannot make a repository in {}", dir.display()))?;
        Ok(Self::new(git, dir.to_owned(), env))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The tip of the command's own branch. `None` before the first commit.
    pub fn head(&self) -> Result<Option<Oid>> {
        match self.git.refname_to_id(self.own_branch.as_deref().unwrap_or("HEAD")) {
            Ok(head) => Ok(Some(head)),
            Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
            Err(error) => Err(error).context("cannot read HEAD"),
        }
    }

    /// Whether a person has checked something else out since the repository was opened.
    pub(super) fn has_switched(&self) -> bool {
        checked_out_branch(&self.git) != self.own_branch
    }

    /// The full name of the branch that commits land on. It fails unless that branch is checked out.
    pub fn branch(&self) -> Result<String> {
        if self.git.state() != RepositoryState::Clean {
            bail!(Error::usage(
                format!("a merge or rebase is under way in {}", self.root.display()),
                "finish or abort it (`git status` says how), then try again",
            ));
        }
        if let Some(branch) = self.own_branch.as_deref().map(short_name).filter(|_| self.has_switched()) {
            bail!(Error::usage(
                format!("the checkout left the branch `{branch}` while unstuck was working on it"),
                format!("run `git switch {branch}`, then try again; any work that was paid for is kept"),
            ));
        }
        Ok(self.own_branch.clone().ok_or_else(|| {
            Error::usage(
                format!("HEAD is detached in {}, so there is no branch to commit to", self.root.display()),
                "run `git switch BRANCH`; in CI, check out a branch and not a commit",
            )
        })?)
    }

    pub fn is_ignored(&self, path: &Path) -> bool {
        self.git.is_path_ignored(path).unwrap_or(false)
    }

    pub fn is_shallow(&self) -> bool {
        self.git.is_shallow()
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn contains(&self, tip: Oid, commit: Oid) -> bool {
        tip == commit || self.git.graph_descendant_of(tip, commit).unwrap_or(false)
    }

    /// The passwords and tokens that stand in the remotes' addresses.
    fn credentials(&self) -> Vec<String> {
        // A short name without a password is only a name.
        let (mut found, secret) = (Vec::new(), re!(r"^https?://(?:[^/:@]*:([^/]+)|([^/:@]{20,}))@"));
        let Ok(config) = self.git.config() else { return found };
        let _ = config.entries(Some(r"^remote\..*url$")).and_then(|entries| {
            entries.for_each(|entry| {
                let url = String::from_utf8_lossy(entry.value_bytes());
                found.extend(
                    secret
                        .captures(&url)
                        .and_then(|it| it.get(1).or(it.get(2)))
                        .map(|it| it.as_str().to_owned()),
                );
            })
        });
        found
    }
}
