//! Confinement on Linux: Landlock for files and signals, seccomp for the rest.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result};
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetStatus, Scope, path_beneath_rules,
};
use tokio::process::Command;

use super::process::SHELL;
use super::{metadata, seccomp};

pub const LAUNCHER: &str = SHELL;
pub const PATH: &str = "/usr/local/bin:/usr/bin:/bin";
pub const LANG: &str = "C.UTF-8";

/// The newest version whose file rights are asked for. Seccomp covers what older kernels lack.
const RIGHTS: ABI = ABI::V5;
const MAX_PROCESSES: usize = 256;
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

const READABLE: [&str; 17] = [
    "/dev/random",
    "/dev/urandom",
    "/dev/zero",
    "/etc/R",
    "/etc/fonts",
    "/etc/group",
    "/etc/ld.so.cache",
    "/etc/locale.alias",
    "/etc/localtime",
    "/etc/matplotlibrc",
    "/etc/mime.types",
    "/etc/nsswitch.conf",
    "/etc/os-release",
    "/etc/passwd",
    "/etc/perl",
    "/etc/ssl/openssl.cnf",
    "/sys/devices/system/cpu",
];
/// Folders of /etc that have a version in their name.
const VERSIONED: [&str; 2] = ["python3", "java-"];

/// Not all of /usr: containers keep checkouts in /usr/src, and /usr/local/etc holds secrets.
pub fn system_folders() -> Vec<PathBuf> {
    let names = ["bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share"];
    ["/", "/usr", "/usr/local"].iter().flat_map(|root| names.map(|name| Path::new(root).join(name))).collect()
}

/// `project_mounts` is `None` unless the command runs in a project, and then holds the further folders it may read.
pub fn confine(shell: &mut Command, workspace: &Path, project_mounts: Option<&[PathBuf]>) -> Result<()> {
    let scoped =
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).scope(Scope::Signal).is_ok();
    let mut ruleset = Some(ruleset(workspace, project_mounts)?);
    let handover = metadata::supervise(workspace)?;
    let filters = seccomp::filters(scoped).context("cannot build the seccomp filter")?;
    let apply = move || {
        drop_capabilities()?;
        let status = ruleset.take().ok_or(io::ErrorKind::InvalidInput)?.restrict_self();
        let status = status.map_err(|_| io::Error::last_os_error())?;
        if status.ruleset == RulesetStatus::NotEnforced || !status.no_new_privs {
            return Err(io::Error::from_raw_os_error(libc::ENOTSUP));
        }
        handover.install()?;
        filters.iter().try_for_each(|f| seccompiler::apply_filter(f).map_err(|_| io::Error::last_os_error()))
    };
    // SAFETY: all was built before the fork. The closure only makes system calls; it neither allocates nor locks.
    unsafe { shell.pre_exec(apply) };
    Ok(())
}

fn ruleset(workspace: &Path, project_mounts: Option<&[PathBuf]>) -> Result<RulesetCreated> {
    let versioned = fs::read_dir("/etc").into_iter().flatten().flatten().filter(|entry| {
        VERSIONED.iter().any(|prefix| entry.file_name().to_string_lossy().starts_with(prefix))
    });
    let read = AccessFs::ReadFile | AccessFs::ReadDir;
    // A link or a named pipe is a trap for whoever reads the workspace afterwards, so only a project may make them.
    let mut special = AccessFs::MakeSock | AccessFs::MakeChar | AccessFs::MakeBlock;
    special.set(AccessFs::MakeSym | AccessFs::MakeFifo, project_mounts.is_none());
    let read_only_mounts = project_mounts.unwrap_or_default();
    Ok(Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(ABI::V1))
        .ok()
        .context("Landlock is not available: it needs Linux 5.13 or later, with Landlock enabled")?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(RIGHTS))?
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(system_folders(), read | AccessFs::Execute))?
        .add_rules(path_beneath_rules(read_only_mounts, read | AccessFs::Execute))?
        .add_rules(path_beneath_rules(READABLE, read))?
        .add_rules(path_beneath_rules(versioned.map(|entry| entry.path()), read))?
        .add_rules(path_beneath_rules(["/dev/null"], AccessFs::ReadFile | AccessFs::WriteFile))?
        .add_rules(path_beneath_rules([workspace], AccessFs::from_all(RIGHTS) & !special))?)
}

/// With `no_new_privs` set, not even root gets them back by `exec`.
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let (mut header, sets) = ([VERSION_3, 0], [0_u32; 6]);
    // SAFETY: the arrays have the layout of one capability header and two data structs.
    match unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), sets.as_ptr()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Ends, saying why, once the group as a whole takes too much. Resource limits cannot do this: the one on
/// memory is per process and skips shared mappings, and the one on processes spares root.
pub async fn wait_for_excess(group: i32, memory_bytes: u64) -> String {
    // SAFETY: takes and returns an integer.
    let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) }.unsigned_abs();
    loop {
        tokio::time::sleep(WATCH_INTERVAL).await;
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pages: Vec<u64> = processes.filter_map(|entry| resident_pages(&entry, group)).collect();
        if pages.len() > MAX_PROCESSES {
            return format!("more than {MAX_PROCESSES} processes");
        }
        if pages.iter().sum::<u64>() * page_bytes > memory_bytes {
            return format!("more than {} MiB of memory", memory_bytes >> 20);
        }
    }
}

/// `None` unless this entry of /proc is a process in `group`.
fn resident_pages(entry: &fs::DirEntry, group: i32) -> Option<u64> {
    let id = entry.file_name().to_str()?.parse().ok()?;
    // SAFETY: takes and returns an integer.
    if unsafe { libc::getpgid(id) } != group {
        return None;
    }
    fs::read_to_string(entry.path().join("statm")).ok()?.split(' ').nth(1)?.parse().ok()
}
