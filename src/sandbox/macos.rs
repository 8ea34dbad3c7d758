//! Confinement on macOS, with Seatbelt. Untested: it compiles, but has never been run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::process::SHELL;

pub const LAUNCHER: &str = "/usr/bin/sandbox-exec";
pub const PATH: &str = "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin";
pub const LANG: &str = "en_US.UTF-8";

/// Where rules overlap, the last one wins.
const PROFILE: &str = r#"(version 1)
(deny default)
(allow process-fork file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.maxfilesperproc" "kern.usrstack64" "kern.version"))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom" "/dev/zero" "/private/etc/ssl/openssl.cnf")
  (subpath "/private/var/db/timezone") (subpath "/private/var/select"))
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
(allow file-read* file-write* file-map-executable process-exec (subpath (param "WORKSPACE")))
(deny file-write-create (vnode-type SYMLINK FIFO))
(deny file-link)
(deny syscall-unix (syscall-number SYS_setsid SYS_setpgid))
"#;

pub fn system_folders() -> Vec<PathBuf> {
    let system = ["/bin", "/sbin", "/System/Library", "/System/Volumes/Preboot/Cryptexes"];
    let tools = ["/Library/Developer/CommandLineTools", "/Library/Frameworks", "/Applications/Xcode.app"];
    let names = ["bin", "sbin", "lib", "libexec", "include", "share", "opt", "Cellar"];
    let prefixes = ["/usr", "/usr/local", "/opt/homebrew"];
    let packages = prefixes.iter().flat_map(|root| names.map(|name| Path::new(root).join(name)));
    system.iter().chain(&tools).map(PathBuf::from).chain(packages).collect()
}

/// `project_mounts` is `None` unless the command runs in a project, and then holds the further folders it may read.
pub fn confine(launcher: &mut Command, workspace: &Path, project_mounts: Option<&[PathBuf]>) -> Result<()> {
    let mut profile = PROFILE.to_owned();
    let read_only_mounts =
        project_mounts.unwrap_or_default().iter().filter_map(|path| path.canonicalize().ok());
    for folder in system_folders().into_iter().chain(read_only_mounts) {
        profile += &format!("(allow file-read* file-map-executable process-exec (subpath {folder:?}))\n");
    }
    let mut parameter = OsString::from("WORKSPACE=");
    parameter.push(workspace);
    let arguments = ["-p".into(), profile.into(), "-D".into(), parameter, SHELL.into()];
    // A rejected profile would otherwise pass for the command's own failure.
    let mut test_run = std::process::Command::new(LAUNCHER);
    test_run.args(&arguments).args(["-c", ":"]).env_clear().current_dir(workspace);
    let test_run = test_run.output().context("cannot start sandbox-exec")?;
    ensure!(
        test_run.status.success(),
        "Seatbelt failed: {}",
        String::from_utf8_lossy(&test_run.stderr).trim()
    );
    launcher.args(arguments);
    Ok(())
}

/// Memory and the number of processes are not watched on macOS.
pub async fn wait_for_excess(_group: i32, _memory_bytes: u64) -> String {
    std::future::pending().await
}
