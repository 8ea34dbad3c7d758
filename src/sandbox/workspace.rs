//! A scratch folder in which commands run confined.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::access::Access;
use super::dependencies;
use super::open::Sandbox;
use super::run::{self, CommandOutput, Limits};
use super::scratch::{self, ScratchFolder};
use super::toolchain::Vars;
use crate::error::{Error, FileError};
use crate::lab::files::Files;

const OUTPUT_BYTES: usize = 20_000;

pub struct Workspace {
    _scratch: ScratchFolder,
    sandbox: Sandbox,
    /// The top of the repository that the files are a part of. Usually it is the root.
    top: PathBuf,
    access: Access,
    vars: Vars,
    is_project: bool,
    pub limits: Limits,
}

impl Workspace {
    /// An empty one, but for links to the lab's dependencies.
    pub fn new(sandbox: &Sandbox) -> Result<Self> {
        let workspace = Self::empty(sandbox, "")?;
        dependencies::link(workspace.root(), sandbox.dependencies())?;
        Ok(workspace)
    }

    /// One for a copy of a project, whose path from the top of its repository is `prefix`.
    pub fn for_project(sandbox: &Sandbox, prefix: &str) -> Result<Self> {
        let mut workspace = Self { is_project: true, ..Self::empty(sandbox, prefix)? };
        // An editable install points to the original, and the tests must import the copy.
        let root = workspace.root();
        let editable = dependencies::editable_folders(sandbox.dependencies());
        let imports = editable.into_iter().chain(["src".into(), PathBuf::new()]).map(|path| root.join(path));
        let imports = std::env::join_paths(imports)?;
        workspace.vars.push(("PYTHONPATH".into(), imports.into()));
        Ok(workspace)
    }

    fn empty(sandbox: &Sandbox, prefix: &str) -> Result<Self> {
        let scratch = ScratchFolder::new().context("cannot make a workspace")?;
        let (top, home) = (scratch.path().join("project"), scratch.path().join("home"));
        let folder: PathBuf = top.join(prefix).components().collect();
        fs::create_dir_all(&folder)?;
        let (config, toolchains) = (sandbox.config(), sandbox.toolchains());
        Ok(Self {
            vars: toolchains.prepare_home(&home)?,
            access: Access {
                folder,
                writable: vec![top.clone(), home],
                readable: toolchains.readable.clone(),
                has_network: false,
            },
            limits: Limits {
                time: Duration::from_secs(config.seconds.get().into()),
                memory_bytes: u64::from(config.memory_mb.get()) << 20,
                output_bytes: OUTPUT_BYTES,
            },
            _scratch: scratch,
            sandbox: sandbox.clone(),
            top,
            is_project: false,
        })
    }

    pub fn is_project(&self) -> bool {
        self.is_project
    }

    /// Where commands start, and where paths start from.
    pub fn root(&self) -> &Path {
        &self.access.folder
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// False if a command has removed the root, or put a link in its way.
    pub fn is_intact(&self) -> bool {
        self.root().canonicalize().is_ok_and(|real| real == self.root())
    }

    /// Removes all files. The home directory stays, with what compilers have built in it.
    pub fn clear(&self) -> Result<()> {
        scratch::remove(&self.top)?;
        Ok(fs::create_dir_all(self.root())?)
    }

    /// The place of a relative path that stays inside, whatever links a command has made.
    pub fn place(&self, path: &str) -> Result<PathBuf> {
        let mut place = self.root().to_owned();
        let is_barred = |step: &str| {
            if self.is_project {
                matches!(step.to_lowercase().as_str(), "" | "." | ".." | ".git")
            } else {
                step.is_empty() || step.starts_with('.')
            }
        };
        ensure!(self.is_intact(), "the workspace is gone");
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

    /// Other workspaces' commands may run at the same time.
    pub async fn run(&self, command: &str) -> Result<CommandOutput, Error> {
        let _turn = self.sandbox.turns().read().await;
        self.start(command).await
    }

    /// For a command whose time counts: it waits until no other runs, and keeps the others waiting.
    pub async fn run_alone(&self, command: &str) -> Result<CommandOutput, Error> {
        let _turn = self.sandbox.turns().write().await;
        self.start(command).await
    }

    async fn start(&self, command: &str) -> Result<CommandOutput, Error> {
        let ran = run::run(command, &self.vars, &self.access, self.sandbox.confinement(), &self.limits).await;
        ran.map_err(|error| run::cannot_confine(&error))
    }
}
