//! Starting one command, watching it, and collecting what it printed.

use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::process::{ChildStdout, Command};
use tokio::time::{sleep, timeout};

#[cfg(target_os = "linux")]
use super::linux as platform;
#[cfg(target_os = "macos")]
use super::macos as platform;
use super::output::Capture;
use super::process::{self, Group, SHELL};
use super::project::Project;

/// How long the pipe may stay open after the kill. Only a process that left the group can hold it.
const DRAIN_TIME: Duration = Duration::from_millis(500);

pub struct Limits {
    pub time: Duration,
    pub memory_bytes: u64,
    pub output_bytes: usize,
    /// False if the config opted out. The cleared environment, the limits and the group kill remain.
    pub confine: bool,
}

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExitReason {
    Exited(i32),
    /// It was killed by this signal.
    Killed(i32),
    TimedOut,
}

#[derive(Debug)]
pub struct CommandOutput {
    pub end: ExitReason,
    /// Both streams, interleaved. Over the limit, it is both ends and the size of the gap.
    pub output: String,
}

/// Runs `sh -c command` in `workspace`. An error means that it could not be confined or started.
pub async fn run(
    command: &str,
    workspace: &Path,
    limits: &Limits,
    project: Option<&Project>,
) -> Result<CommandOutput> {
    let workspace = workspace
        .canonicalize()
        .with_context(|| format!("cannot open the workspace {}", workspace.display()))?;
    let mut shell = Command::new(if limits.confine { platform::LAUNCHER } else { SHELL });
    // This comes first, because confinement takes away calls that this needs.
    process::limit(&mut shell, limits.memory_bytes);
    if limits.confine {
        check_exposure(&workspace, std::env::home_dir().as_deref())
            .and_then(|()| platform::confine(&mut shell, &workspace, project.map(Project::read_only_mounts)))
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
            (status.code().map_or_else(|| ExitReason::Killed(status.signal().unwrap_or(0)), ExitReason::Exited), None)
        }
        () = sleep(limits.time) => (ExitReason::TimedOut, None),
        excess = platform::wait_for_excess(group.id(), limits.memory_bytes) => (ExitReason::Killed(libc::SIGKILL), Some(excess)),
        never = read => never,
    };
    drop(group);
    let _ = timeout(DRAIN_TIME, async { tokio::join!(capture.drain(&mut pipe), child.wait()) }).await;
    let mut output = capture.into_text();
    if let Some(excess) = excess {
        output.push_str(&format!("\n[stopped: {excess}]\n"));
    }
    Ok(CommandOutput { end, output })
}

/// A grant covers all that is beneath it, so nothing private may lie in a granted folder.
pub(super) fn check_exposure(workspace: &Path, home: Option<&Path>) -> Result<()> {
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
