//! Starting one command, watching it, and collecting what it printed.

use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::process::{ChildStdout, Command};
use tokio::time::{sleep, timeout};

use super::access::{Access, Confinement};
#[cfg(target_os = "linux")]
use super::linux as platform;
#[cfg(target_os = "macos")]
use super::macos as platform;
use super::output::Capture;
use super::process::{self, Group, SHELL};
use crate::cause::Cause;
use crate::error::Error;
use crate::text;

/// How long the pipe may stay open after the kill. Only a process that left the group can hold it.
const DRAIN_TIME: Duration = Duration::from_millis(500);

pub struct Limits {
    pub time: Duration,
    pub memory_bytes: u64,
    pub output_bytes: usize,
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
    /// Both streams, interleaved. Over the limit, it is both ends and the size of the gap. It has no colour codes.
    pub output: String,
    pub seconds: f64,
}

/// How a command ended, in words.
pub fn describe_exit(ran: &CommandOutput) -> String {
    match ran.end {
        ExitReason::Exited(code) => format!("exit {code}"),
        ExitReason::Killed(signal) => format!("killed by signal {signal}"),
        ExitReason::TimedOut => "stopped at the time limit".into(),
    }
}

/// Runs `sh -c command` with no variables but `vars`. An error means that it could not be confined or started.
pub async fn run(
    command: &str,
    vars: &[(String, PathBuf)],
    access: &Access,
    confinement: &Confinement,
    limits: &Limits,
) -> Result<CommandOutput> {
    let is_confined = *confinement != Confinement::Off;
    let mut shell = Command::new(if is_confined { platform::LAUNCHER } else { SHELL });
    // This comes first, because confinement takes away calls that this needs.
    process::limit(&mut shell, limits.memory_bytes);
    if is_confined {
        check_exposure(std::env::home_dir().as_deref()).context("cannot confine the command")?;
    }
    let _root = platform::confine(shell.as_std_mut(), confinement, access, limits.memory_bytes)
        .context("cannot confine the command")?;
    let group = Group::new().context("cannot start a process group")?;
    let (reader, writer) = std::io::pipe()?;
    let mut pipe = ChildStdout::from_std(OwnedFd::from(reader).into())?;
    shell
        .args(["-c", "--", command])
        .current_dir(&access.folder)
        .env_clear()
        .env("LANG", platform::LANG)
        .envs(vars.iter().cloned())
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .process_group(group.id())
        .kill_on_drop(true);
    let doing = if is_confined { "cannot confine and start the command" } else { "cannot start the command" };
    let mut child = shell.spawn().context(doing)?;
    let (started, spawned) = (Instant::now(), child.id().unwrap_or_default().cast_signed());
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
        excess = platform::wait_for_excess(confinement, spawned, group.id(), limits.memory_bytes) => (ExitReason::Killed(libc::SIGKILL), Some(excess)),
        never = read => never,
    };
    let seconds = started.elapsed().as_secs_f64();
    drop(group);
    let _ = timeout(DRAIN_TIME, async { tokio::join!(capture.drain(&mut pipe), child.wait()) }).await;
    let mut output = text::uncoloured(&capture.into_text()).into_owned();
    if let Some(excess) = excess {
        output.push_str(&format!("\n[stopped: {excess}]\n"));
    }
    Ok(CommandOutput { end, output, seconds })
}

/// An error of [`run`], with what to do about it.
pub fn cannot_confine(error: &anyhow::Error) -> Error {
    let hint =
        "use Linux 5.13 or newer, or accept the risk with `confine = false` under [sandbox] in unstuck.toml";
    Error::external(Cause::Check, format!("{error:#}"), hint)
}

/// A grant covers all that is beneath it, so the home directory must not lie in a folder of the system's.
pub(super) fn check_exposure(home: Option<&Path>) -> Result<()> {
    let Some(home) = home.and_then(|home| home.canonicalize().ok()) else { return Ok(()) };
    for folder in platform::system_folders() {
        ensure!(
            !home.starts_with(&folder),
            "the home directory is in {}, which it could read",
            folder.display()
        );
    }
    Ok(())
}
