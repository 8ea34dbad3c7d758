//! Confinement on Linux: namespaces where the kernel allows them, and always Landlock and seccomp.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use anyhow::{Context, Result};
use landlock::{
    ABI, Access as _, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetStatus, Scope, path_beneath_rules,
};

use super::access::{Access, Confinement};
use super::namespaces::Machine;
use super::process::SHELL;
use super::scratch::ScratchFolder;
pub use super::usage::wait_for_excess;
use super::{metadata, mounts, seccomp};

pub const LAUNCHER: &str = SHELL;
pub const PATH: &str = "/usr/local/bin:/usr/bin:/bin";
pub const LANG: &str = "C.UTF-8";

/// The newest version whose file rights are asked for. Seccomp covers what older kernels lack.
const RIGHTS: ABI = ABI::V9;

const READABLE: [&str; 22] = [
    "/dev/random",
    "/dev/urandom",
    "/dev/zero",
    "/etc/R",
    "/etc/alternatives",
    "/etc/debian_version",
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
    "/etc/protocols",
    "/etc/services",
    "/etc/ssl/certs",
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

fn system_files() -> Vec<PathBuf> {
    let versioned = fs::read_dir("/etc").into_iter().flatten().flatten().filter(|entry| {
        VERSIONED.iter().any(|prefix| entry.file_name().to_string_lossy().starts_with(prefix))
    });
    system_folders()
        .into_iter()
        .chain(READABLE.map(PathBuf::from))
        .chain(versioned.map(|entry| entry.path()))
        .collect()
}

/// The strongest confinement that this kernel allows, which is found by trying it.
pub fn best_confinement() -> Confinement {
    let try_private = || -> Result<()> {
        let access =
            Access { folder: "/".into(), writable: Vec::new(), readable: Vec::new(), has_network: false };
        let mut shell = Command::new(SHELL);
        shell.args(["-c", ":"]).env_clear();
        let _root = confine_privately(&mut shell, &access, 1 << 20)?;
        let status = shell.output().context("the kernel refuses namespaces")?.status;
        anyhow::ensure!(status.success(), "a shell does not start in namespaces ({status})");
        Ok(())
    };
    match try_private() {
        Ok(()) => Confinement::Private,
        Err(error) => Confinement::Restricted { why_not_private: format!("{error:#}") },
    }
}

/// Gives a folder that must be kept until the command has ended, if it needs one.
pub fn confine(
    shell: &mut Command,
    confinement: &Confinement,
    access: &Access,
    memory_bytes: u64,
) -> Result<Option<ScratchFolder>> {
    match confinement {
        Confinement::Private => confine_privately(shell, access, memory_bytes).map(Some),
        Confinement::Restricted { .. } => restrict(shell, access).map(|()| None),
        Confinement::Off => Ok(None),
    }
}

/// The mounts decide what can be seen and written. Landlock also keeps the command from the supervisors, and from
/// any socket of the host's that lies in a readable folder.
fn confine_privately(shell: &mut Command, access: &Access, memory_bytes: u64) -> Result<ScratchFolder> {
    let scratch = ScratchFolder::new()?;
    let root = scratch.path().join("root");
    let mounts = mounts::prepare(&root, &system_files(), access, memory_bytes)?;
    let machine = Machine::new(&root, mounts, access)?;
    let own = ["dev", "tmp", "var/tmp"].map(|name| root.join(name));
    let mut ruleset = Some(ruleset(&[root], &[&own[..], &access.writable].concat())?);
    let filters = seccomp::private_filters().context("cannot build the seccomp filter")?;
    let apply = move || {
        machine.enter()?;
        drop_capabilities()?;
        enforce(ruleset.take())?;
        seccomp::apply(&filters)
    };
    // SAFETY: all was built before the fork. The closure only makes system calls; it neither allocates nor locks.
    unsafe { shell.pre_exec(apply) };
    Ok(scratch)
}

fn restrict(shell: &mut Command, access: &Access) -> Result<()> {
    let scoped =
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).scope(Scope::Signal).is_ok();
    let ruleset = ruleset(&[system_files(), access.readable.clone()].concat(), &access.writable)?;
    let mut ruleset =
        Some(ruleset.add_rules(path_beneath_rules(["/dev/null"], AccessFs::ReadFile | AccessFs::WriteFile))?);
    let handover = metadata::supervise(&access.writable)?;
    let filters =
        seccomp::restricted_filters(scoped, access.has_network).context("cannot build the seccomp filter")?;
    let apply = move || {
        drop_capabilities()?;
        enforce(ruleset.take())?;
        handover.install()?;
        seccomp::apply(&filters)
    };
    // SAFETY: as above.
    unsafe { shell.pre_exec(apply) };
    Ok(())
}

fn ruleset(readable: &[PathBuf], writable: &[PathBuf]) -> Result<RulesetCreated> {
    let devices = AccessFs::MakeChar | AccessFs::MakeBlock;
    Ok(Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(ABI::V1))
        .ok()
        .context("Landlock is not available: it needs Linux 5.13 or later, with Landlock enabled")?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(RIGHTS))?
        .scope(Scope::Signal | Scope::AbstractUnixSocket)?
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(RIGHTS)))?
        .add_rules(path_beneath_rules(writable, AccessFs::from_all(RIGHTS) & !devices))?)
}

fn enforce(ruleset: Option<RulesetCreated>) -> io::Result<()> {
    let status = ruleset.ok_or(io::ErrorKind::InvalidInput)?.restrict_self();
    let status = status.map_err(|_| io::Error::last_os_error())?;
    if status.ruleset == RulesetStatus::NotEnforced || !status.no_new_privs {
        return Err(io::Error::from_raw_os_error(libc::ENOTSUP));
    }
    Ok(())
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
