//! Getting the sandbox ready for a lab or a project: its confinement, toolchains and dependencies.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail};
use tokio::sync::RwLock;

use super::access::Confinement;
use super::dependencies::{self, Dependencies};
#[cfg(target_os = "linux")]
use super::linux as platform;
#[cfg(target_os = "macos")]
use super::macos as platform;
use super::setup::Setup;
use super::toolchain::Toolchains;
use crate::cause::Cause;
use crate::env::Env;
use crate::error::Error;
use crate::lab::config;
use crate::lab::files::Files;

/// What all workspaces of a phase have in common. A clone is the same sandbox.
#[derive(Clone)]
pub struct Sandbox {
    config: config::Sandbox,
    env: Env,
    dependencies: Dependencies,
    /// What may be read besides those. Of the virtual environments among both, the first one counts.
    folders: Vec<PathBuf>,
    /// The copy that `setup` ran in, and its home directory.
    setup: Option<(PathBuf, PathBuf)>,
    // Most phases run no command, so these two are found when the first one does.
    toolchains: Rc<OnceCell<Toolchains>>,
    confinement: Rc<OnceCell<Confinement>>,
    turns: Rc<RwLock<()>>,
}

impl Sandbox {
    /// For the lab or project at `root`, whose content is `files`. It runs `setup` unless its result is cached.
    pub async fn open(config: &config::Sandbox, env: &Env, root: &Path, files: &dyn Files) -> Result<Self> {
        let mut sandbox = Self::new(config, env);
        sandbox.folders = resolve(&config.read, root, env)?;
        sandbox.dependencies = dependencies::find("", root);
        if let Some(setup) = Setup::new(config, env, files)? {
            setup.run_unless_cached(root, &sandbox.folders, sandbox.confinement()).await?;
            sandbox.add_results_of(&setup)?;
        }
        Ok(sandbox)
    }

    /// For files that may be a stranger's, with their config. Commands are confined, nothing that those files name
    /// is opened, and the result of `setup` is used only if it is in the cache already.
    pub fn for_untrusted(config: &config::Sandbox, env: &Env, files: &dyn Files) -> Result<Self> {
        let mut sandbox = Self::new(&config::Sandbox { confine: true, ..config.clone() }, env);
        if let Some(setup) = Setup::new(config, env, files).ok().flatten().filter(Setup::is_cached) {
            sandbox.add_results_of(&setup)?;
        }
        Ok(sandbox)
    }

    /// With only what the owner's environment has.
    pub fn new(config: &config::Sandbox, env: &Env) -> Self {
        Self {
            config: config.clone(),
            env: env.clone(),
            dependencies: Dependencies::new(),
            folders: Vec::new(),
            setup: None,
            toolchains: Rc::default(),
            confinement: Rc::default(),
            turns: Rc::default(),
        }
    }

    fn add_results_of(&mut self, setup: &Setup) -> Result<()> {
        self.dependencies.extend(setup.results()?);
        self.setup = Some((setup.copy(), setup.home()));
        Ok(())
    }

    /// The same sandbox for a project in a `folder` of the root, such as `app/`, or `None` for one outside it.
    /// The project may have dependencies of its `own`.
    pub fn for_project(&self, folder: Option<&str>, own: &Dependencies) -> Self {
        let mut project = Self { dependencies: own.clone(), toolchains: Rc::default(), ..self.clone() };
        for (name, real) in &self.dependencies {
            match folder.and_then(|folder| name.strip_prefix(folder)) {
                Some(name) => drop(project.dependencies.insert(name.to_owned(), real.clone())),
                None => project.folders.push(real.clone()),
            }
        }
        project
    }

    /// The same sandbox, with more folders that commands may read.
    pub fn reading(mut self, more: &[PathBuf]) -> Self {
        self.folders.extend_from_slice(more);
        Self { toolchains: Rc::default(), ..self }
    }

    /// Whether the results of `setup` are there.
    pub fn is_set_up(&self) -> bool {
        self.setup.is_some()
    }

    pub fn dependencies(&self) -> &Dependencies {
        &self.dependencies
    }

    pub fn confinement(&self) -> &Confinement {
        self.confinement.get_or_init(|| {
            if !self.config.confine {
                Confinement::Off
            } else if !self.config.namespaces {
                Confinement::Restricted { why_not_private: "the config has `namespaces = false`".into() }
            } else {
                platform::best_confinement()
            }
        })
    }

    pub fn config(&self) -> &config::Sandbox {
        &self.config
    }

    pub(super) fn toolchains(&self) -> &Toolchains {
        self.toolchains.get_or_init(|| {
            // What `setup` installed comes first, then the active virtual environment, then the project's.
            let (from_setup, others): (Vec<PathBuf>, Vec<PathBuf>) = (self.dependencies.values())
                .chain(&self.folders)
                .cloned()
                .partition(|path| self.setup.as_ref().is_some_and(|(copy, _)| path.starts_with(copy)));
            let active = self.env.get("VIRTUAL_ENV").map(PathBuf::from);
            let active = Vec::from_iter(active.filter(|folder| folder.join("pyvenv.cfg").exists()));
            let setup_home = self.setup.as_ref().map(|(_, home)| home.as_path());
            Toolchains::with_packages(&self.env, &[from_setup, active, others].concat(), setup_home)
        })
    }

    /// Any number of commands hold it for reading, or one that is timed holds it for writing.
    pub(super) fn turns(&self) -> &RwLock<()> {
        &self.turns
    }
}

/// The folders that the owner has opened to commands. A path starts at `root`, or at the home directory with `~/`.
pub fn resolve(paths: &[String], root: &Path, env: &Env) -> Result<Vec<PathBuf>> {
    let home = env.get("HOME").map(Path::new);
    let mut folders = Vec::new();
    for path in paths {
        let folder = match (path.strip_prefix("~/").or((path == "~").then_some("")), home) {
            (Some(below), Some(home)) => home.join(below),
            _ => root.join(path),
        };
        let Ok(real) = folder.canonicalize() else {
            let message = format!("{} does not exist, so commands cannot read it", folder.display());
            bail!(Error::external(Cause::Check, message, "correct the path in `read`, or remove it"));
        };
        if home.and_then(|home| home.canonicalize().ok()).is_some_and(|home| home.starts_with(&real)) {
            let message =
                format!("{} holds the home directory, so commands may not read it", folder.display());
            bail!(Error::external(Cause::Check, message, "in `read`, name only the folder that they need"));
        }
        folders.push(folder);
    }
    Ok(folders)
}
