//! A scratch folder in which commands run confined.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::cause::Cause;
use crate::error::{Error, FileError};
use crate::lab::config;
use crate::lab::files::Files;
use crate::sandbox::{self, CommandOutput, ExitReason, Limits, Project, Toolchains};

const OUTPUT_BYTES: usize = 20_000;

pub struct Workspace {
    folder: TempDir,
    pub limits: Limits,
    project: Option<Project>,
}

impl Drop for Workspace {
    /// A command may have made folders that cannot be emptied, as Go's cache and many tests do.
    fn drop(&mut self) {
        fn unlock(folder: &Path) {
            let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            entries
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                .for_each(|entry| unlock(&entry.path()));
        }
        if fs::remove_dir_all(self.folder.path()).is_err() {
            unlock(self.folder.path());
        }
    }
}

impl Workspace {
    pub fn new(config: &config::Sandbox) -> Result<Self> {
        let limits = Limits {
            time: Duration::from_secs(config.seconds.get().into()),
            memory_bytes: u64::from(config.memory_mb.get()) << 20,
            output_bytes: OUTPUT_BYTES,
            confine: config.confine,
        };
        Ok(Self {
            folder: TempDir::with_prefix("unstuck-").context("cannot make a workspace")?,
            limits,
            project: None,
        })
    }

    /// One for a copy of a real project, with a home directory beside it and the machine's toolchains in reach.
    pub fn for_project(config: &config::Sandbox, toolchains: &Toolchains) -> Result<Self> {
        let mut workspace = Self::new(config)?;
        workspace.project = Some(Project::new(&workspace.folder.path().canonicalize()?, toolchains)?);
        Ok(workspace)
    }

    pub fn is_project(&self) -> bool {
        self.project.is_some()
    }

    pub fn root(&self) -> &Path {
        self.project.as_ref().map_or(self.folder.path(), |project| &project.folder)
    }

    /// The place of a relative path that stays inside, whatever links a command has made.
    pub fn place(&self, path: &str) -> Result<PathBuf> {
        let mut place = self.root().to_owned();
        let is_barred = |step: &str| match self.project {
            Some(_) => matches!(step.to_lowercase().as_str(), "" | "." | ".." | ".git"),
            None => step.is_empty() || step.starts_with('.'),
        };
        ensure!(!place.is_symlink(), "the workspace is gone");
        for step in path.split('/') {
            place.push(step);
            let is_plain = place.symlink_metadata().map_or(true, |about| about.is_file() || about.is_dir());
            ensure!(!is_barred(step) && is_plain, "`{path}` is not a plain path inside the workspace");
        }
        Ok(place)
    }

    pub fn put(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let place = self.place(path)?;
        place.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&place, bytes).with_context(|| format!("cannot write {path}"))
    }

    /// A regular file of at most `limit` bytes.
    pub fn get(&self, path: &str, limit: u64) -> Option<Vec<u8>> {
        let place = self.place(path).ok()?;
        place.metadata().ok().filter(|about| about.is_file() && about.len() <= limit)?;
        fs::read(place).ok()
    }

    /// Copies a folder of the lab in, under the prefix `to`.
    pub fn copy(&self, files: &dyn Files, from: &str, to: &str) -> Result<()> {
        for path in files.walk(from).iter().filter(|path| !path[from.len()..].contains("/.")) {
            let bytes = files.existing_bytes(path).map_err(FileError::from)?;
            self.put(&format!("{to}{}", &path[from.len() + 1..]), &bytes)?;
        }
        Ok(())
    }

    pub async fn run(&self, command: &str) -> Result<CommandOutput, Error> {
        sandbox::run(command, self.folder.path(), &self.limits, self.project.as_ref()).await.map_err(|error| {
            let hint = "use Linux 5.13 or newer, or accept the risk with `confine = false` under [sandbox] in unstuck.toml";
            Error::external(Cause::Check, format!("{error:#}"), hint)
        })
    }
}

/// How a command ended, in words.
pub fn describe_exit(ran: &CommandOutput) -> String {
    match ran.end {
        ExitReason::Exited(code) => format!("exit {code}"),
        ExitReason::Killed(signal) => format!("killed by signal {signal}"),
        ExitReason::TimedOut => "stopped at the time limit".into(),
    }
}
