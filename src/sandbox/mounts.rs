//! The files of a private machine: a folder that becomes its root, and what is mounted in it.
//!
//! Everything keeps the path that it has outside, so that links, virtual environments and messages still hold.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use super::access::Access;

const DEVICES: [&str; 6] = ["/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("dev/fd", "/proc/self/fd"),
    ("dev/stdin", "/proc/self/fd/0"),
    ("dev/stdout", "/proc/self/fd/1"),
    ("dev/stderr", "/proc/self/fd/2"),
    ("dev/ptmx", "pts/ptmx"),
];
/// Files of a new /proc that still tell about the host, and may hold its secrets.
const HIDDEN: [&str; 2] = ["/proc/cmdline", "/proc/keys"];
/// The kernel gives up on a path after as many links.
const MAX_LINKS: usize = 40;

pub enum Mount {
    Bind { source: CString, target: CString, is_writable: bool },
    New { kind: &'static CStr, target: CString, flags: libc::c_ulong, options: CString },
}

pub fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

/// Fills the empty folder `root` with mount points and links, and gives the mounts in the order to make them.
pub fn prepare(
    root: &Path,
    system: &[PathBuf],
    access: &Access,
    memory_bytes: u64,
) -> io::Result<Vec<Mount>> {
    let bind = |source: &Path, target: &Path, is_writable| -> io::Result<Mount> {
        Ok(Mount::Bind { source: c_path(source)?, target: c_path(target)?, is_writable })
    };
    let new = |kind, path: &str, flags, options: String| -> io::Result<Mount> {
        let flags = flags | libc::MS_NOSUID;
        Ok(Mount::New { kind, target: c_path(&root.join(path))?, flags, options: CString::new(options)? })
    };
    for folder in ["dev/pts", "dev/shm", "etc", "proc", "tmp", "var/tmp"] {
        fs::create_dir_all(root.join(folder))?;
    }
    for (name, target) in DEVICE_LINKS {
        symlink(target, root.join(name))?;
    }
    if !access.has_network {
        fs::write(root.join("etc/hosts"), "127.0.0.1 localhost\n::1 localhost\n")?;
    }
    let mut mounts = vec![bind(root, root, false)?];
    for folder in [root.join("tmp"), root.join("var/tmp")] {
        mounts.push(bind(&folder, &folder, true)?);
    }

    let devices = DEVICES.map(PathBuf::from);
    let granted = system.iter().chain(&access.readable).chain(&devices);
    let real: BTreeSet<PathBuf> = granted.filter_map(|path| copy_links(root, path)).collect();
    let outermost = real.iter().filter(|path| !path.ancestors().skip(1).any(|above| real.contains(above)));
    let writable = access.writable.iter().map(|path| (path, true));
    for (source, is_writable) in outermost.map(|path| (path, false)).chain(writable) {
        let target = inside(root, source);
        if source.is_dir() {
            fs::create_dir_all(&target)?;
        } else {
            target.parent().map(fs::create_dir_all).transpose()?;
            fs::write(&target, "")?;
        }
        mounts.push(bind(source, &target, is_writable)?);
    }

    mounts.push(new(c"tmpfs", "dev/shm", libc::MS_NODEV, format!("size={memory_bytes}"))?);
    mounts.push(new(c"devpts", "dev/pts", 0, "newinstance,ptmxmode=0666,mode=0620".into())?);
    // `hidepid` hides the machine's first process, which is a copy of this one.
    let proc_flags = libc::MS_RDONLY | libc::MS_NODEV | libc::MS_NOEXEC;
    mounts.push(new(c"proc", "proc", proc_flags, "hidepid=ptraceable".into())?);
    for path in HIDDEN.map(Path::new).into_iter().filter(|path| path.exists()) {
        mounts.push(bind(Path::new("/dev/null"), &inside(root, path), false)?);
    }
    Ok(mounts)
}

fn inside(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

/// Follows `path`, and makes each link on the way in `root` too. Gives where it leads, if anything is there.
fn copy_links(root: &Path, path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    'again: for _ in 0..MAX_LINKS {
        let (mut real, mut steps) = (PathBuf::new(), path.components());
        while let Some(step) = steps.next() {
            if step == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(step);
            if real.symlink_metadata().ok()?.is_symlink() {
                let (target, copy) = (real.read_link().ok()?, inside(root, &real));
                fs::create_dir_all(copy.parent()?).ok()?;
                // Another path may have led through this link already.
                _ = symlink(&target, copy);
                path = real.parent()?.join(target).join(steps.as_path());
                continue 'again;
            }
        }
        return Some(real);
    }
    None
}
