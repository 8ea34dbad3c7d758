//! Runs commands that a model wrote.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(target_os = "linux")]
mod metadata;
mod output;
mod process;
#[cfg(target_os = "linux")]
mod seccomp;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;
mod toolchain;

use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::process::{ChildStdout, Command};
use tokio::time::{sleep, timeout};

#[cfg(target_os = "linux")]
use self::linux as platform;
#[cfg(target_os = "macos")]
use self::macos as platform;
use self::output::Capture;
use self::process::Group;
pub use self::toolchain::Toolchains;

const SHELL: &str = "/bin/sh";
/// How long the pipe may stay open after the kill. Only a process that left the group can hold it.
const DRAIN_TIME: Duration = Duration::from_millis(500);

pub struct Limits {
    pub time: Duration,
    pub memory_bytes: u64,
    pub output_bytes: usize,
    /// False if the config opted out. The cleared environment, the limits and the group kill remain.
    pub confine: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    /// By this signal.
    Killed(i32),
    TimedOut,
}

#[derive(Debug)]
pub struct Ran {
    pub end: End,
    /// Both streams, interleaved. Over the limit, it is both ends and the size of the gap.
    pub output: String,
}

/// What is different for a copy of a real project: it has toolchains, a lasting home, and may make links.
pub struct Project {
    /// Where commands start, inside the workspace.
    pub folder: PathBuf,
    readable: Vec<PathBuf>,
    vars: Vec<(String, PathBuf)>,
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
}

/// Runs `sh -c command` in `workspace`. An error means that it could not be confined or started.
pub async fn run(command: &str, workspace: &Path, limits: &Limits, project: Option<&Project>) -> Result<Ran> {
    let workspace = workspace
        .canonicalize()
        .with_context(|| format!("cannot open the workspace {}", workspace.display()))?;
    let mut shell = Command::new(if limits.confine { platform::LAUNCHER } else { SHELL });
    // First, because confinement takes away calls that this needs.
    process::limit(&mut shell, limits.memory_bytes);
    if limits.confine {
        check_exposure(&workspace, std::env::home_dir().as_deref())
            .and_then(|()| platform::confine(&mut shell, &workspace, project))
            .context("cannot confine the command")?;
    }
    let home = tempfile::Builder::new().prefix(".home-").tempdir_in(&workspace);
    let home = home.context("cannot write in the workspace")?;
    let group = Group::new().context("cannot start a process group")?;
    let (reader, writer) = std::io::pipe()?;
    let mut pipe = ChildStdout::from_std(OwnedFd::from(reader).into())?;
    shell
        .args(["-c", "--", command])
        .current_dir(project.map_or(&workspace, |project| &project.folder))
        .env_clear()
        .envs([("PATH", platform::PATH), ("LANG", platform::LANG)])
        .envs([("HOME", home.path()), ("TMPDIR", home.path())])
        .envs(project.iter().flat_map(|project| project.vars.iter().cloned()))
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .process_group(group.id())
        .kill_on_drop(true);
    let doing =
        if limits.confine { "cannot confine and start the command" } else { "cannot start the command" };
    let mut child = shell.spawn().context(doing)?;
    // It holds our copies of the pipe's writing end.
    drop(shell);

    let mut capture = Capture::new(limits.output_bytes);
    let read = async {
        capture.drain(&mut pipe).await;
        // A command may close its output and carry on.
        std::future::pending().await
    };
    let (end, excess) = tokio::select! {
        biased;
        status = child.wait() => {
            let status = status?;
            (status.code().map_or_else(|| End::Killed(status.signal().unwrap_or(0)), End::Exited), None)
        }
        () = sleep(limits.time) => (End::TimedOut, None),
        excess = platform::excess(group.id(), limits.memory_bytes) => (End::Killed(libc::SIGKILL), Some(excess)),
        never = read => never,
    };
    drop(group);
    let _ = timeout(DRAIN_TIME, async { tokio::join!(capture.drain(&mut pipe), child.wait()) }).await;
    let mut output = capture.into_text();
    if let Some(excess) = excess {
        output.push_str(&format!("\n[stopped: {excess}]\n"));
    }
    Ok(Ran { end, output })
}

/// A grant covers all that is beneath it, so nothing private may lie in a granted folder.
fn check_exposure(workspace: &Path, home: Option<&Path>) -> Result<()> {
    ensure!(!workspace.join(".git").exists(), "the workspace {} holds a .git", workspace.display());
    let Some(home) = home.and_then(|home| home.canonicalize().ok()) else { return Ok(()) };
    for folder in platform::system_folders().iter().map(AsRef::as_ref).chain([workspace]) {
        ensure!(
            !home.starts_with(folder),
            "the home directory is in {}, which it could read",
            folder.display()
        );
    }
    Ok(())
}
