//! Opening a repository with libgit2, which knows fewer kinds of them than git does.

use std::path::Path;
use std::process::{Command, Stdio};

use git2::{ErrorCode, Repository};

use crate::error::Error;

/// Set inside git hooks, where they would point our `git` at another repository.
pub const LOCATING_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

/// The repository that holds `dir`.
pub fn discover(dir: &Path) -> Result<Option<Repository>, Error> {
    let opened = match Repository::discover(dir) {
        // git understands more forms of `safe.directory`, such as `DIR/*`, so its word decides.
        Err(error)
            if error.code() == ErrorCode::Owner && ask_git(dir, &["rev-parse", "--git-dir"]).is_some() =>
        {
            discover_whoever_owns_it(dir)
        }
        opened => opened,
    };
    match opened {
        Ok(repository) => Ok(Some(repository)),
        Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
        Err(error) => Err(explain(dir, &error)),
    }
}

fn discover_whoever_owns_it(dir: &Path) -> Result<Repository, git2::Error> {
    // SAFETY: only this thread uses libgit2.
    unsafe { git2::opts::set_verify_owner_validation(false)? };
    let opened = Repository::discover(dir);
    // SAFETY: as above.
    unsafe { git2::opts::set_verify_owner_validation(true)? };
    opened
}

fn explain(dir: &Path, error: &git2::Error) -> Error {
    let extension = |name: &str| ask_git(dir, &["config", "--local", &format!("extensions.{name}")]);
    let (what, hint) = if error.code() == ErrorCode::Owner {
        (
            "it belongs to another user",
            "if you trust them, run `git config --global --add safe.directory DIR` with the lab's folder",
        )
    } else if extension("objectformat").as_deref() == Some("sha256") {
        (
            "it names its objects by SHA-256, and unstuck reads only SHA-1 repositories",
            "copy it with `git init --object-format=sha1 ../lab && git fast-export --all | git -C ../lab fast-import`, \
             and check a branch out there",
        )
    } else if extension("refstorage").as_deref() == Some("reftable") {
        (
            "it keeps its refs in a reftable, which unstuck cannot read",
            "run `git refs migrate --ref-format=files` (git 2.48 or newer), or clone it with `--ref-format=files`",
        )
    } else {
        (error.message(), "if `git status` works there, make a plain `git clone` of it and use that")
    };
    Error::usage(format!("cannot open the repository at {}: {what}", dir.display()), hint)
}

/// What `git` prints in `dir`, unless it fails.
fn ask_git(dir: &Path, args: &[&str]) -> Option<String> {
    let mut git = Command::new("git");
    for name in LOCATING_VARIABLES {
        git.env_remove(name);
    }
    let output = git.args(args).current_dir(dir).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
