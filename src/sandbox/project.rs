//! A copy of a real project, as solve mode runs commands in it.

use std::path::{Path, PathBuf};

use anyhow::Result;

#[cfg(target_os = "linux")]
use super::linux as platform;
#[cfg(target_os = "macos")]
use super::macos as platform;
use super::toolchain::Toolchains;

/// What is different for a copy of a real project: it has toolchains, a lasting home, and may make links.
pub struct Project {
    /// Where commands start, inside the workspace.
    pub folder: PathBuf,
    readable: Vec<PathBuf>,
    pub(super) vars: Vec<(String, PathBuf)>,
}

impl Project {
    pub fn new(workspace: &Path, toolchains: &Toolchains) -> Result<Self> {
        let folder = workspace.join("project");
        std::fs::create_dir(&folder)?;
        let mut vars = toolchains.prepare_home(&workspace.join("home"), &folder)?;
        let path = toolchains.path.iter().cloned().chain(std::env::split_paths(platform::PATH));
        vars.push(("PATH".into(), std::env::join_paths(path)?.into()));
        Ok(Self { folder, readable: toolchains.readable.clone(), vars })
    }

    /// The folders outside the workspace that its commands may read and run programs from.
    pub(super) fn read_only_mounts(&self) -> &[PathBuf] {
        &self.readable
    }
}
