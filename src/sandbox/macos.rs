//! Confinement on macOS, with Seatbelt. It has never been run.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::access::{Access, Confinement};
use super::process::SHELL;
use super::scratch::ScratchFolder;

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

pub fn best_confinement() -> Confinement {
    Confinement::Restricted { why_not_private: "macOS has no namespaces".into() }
}

pub fn confine(
    launcher: &mut Command,
    confinement: &Confinement,
    access: &Access,
    _memory_bytes: u64,
) -> Result<Option<ScratchFolder>> {
    if *confinement == Confinement::Off {
        return Ok(None);
    }
    let mut profile = PROFILE.to_owned();
    let readable = access.readable.iter().filter_map(|path| path.canonicalize().ok());
    for folder in system_folders().into_iter().chain(readable) {
        profile += &format!("(allow file-read* file-map-executable process-exec (subpath {folder:?}))\n");
    }
    for folder in &access.writable {
        profile += &format!(
            "(allow file-read* file-write* file-map-executable process-exec (subpath {folder:?}))\n"
        );
    }
    if access.has_network {
        profile += "(allow network-outbound system-socket mach-lookup)\n";
    }
    let arguments: [OsString; 3] = ["-p".into(), profile.into(), SHELL.into()];
    // A rejected profile would otherwise pass for the command's own failure.
    let mut test_run = Command::new(LAUNCHER);
    test_run.args(&arguments).args(["-c", ":"]).env_clear().current_dir(&access.folder);
    let test_run = test_run.output().context("cannot start sandbox-exec")?;
    ensure!(
        test_run.status.success(),
        "Seatbelt failed: {}",
        String::from_utf8_lossy(&test_run.stderr).trim()
    );
    launcher.args(arguments);
    Ok(None)
}

/// Memory and the number of processes are not watched on macOS.
pub async fn wait_for_excess(_: &Confinement, _spawned: i32, _group: i32, _memory_bytes: u64) -> String {
    std::future::pending().await
}
