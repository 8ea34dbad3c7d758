//! Entering a private machine, between `fork` and `exec`. Nothing here allocates or locks after [`Machine::new`].
//!
//! Three processes take part. The one that was spawned makes the namespaces and stays outside, since only its
//! children get the new process ids. Its child is the machine's first process: it mounts the files and reaps
//! orphans, and when it ends the kernel kills all the rest. The third goes on to run the command.
//!
//! Bubblewrap does the same, but every user would have to install it, and Ubuntu refuses it just as it does this.

use std::ffi::{CStr, CString};
use std::io;
use std::path::Path;
use std::ptr::{null, null_mut};

use libc::{c_int, c_long};

use super::access::Access;
use super::mounts::{Mount, c_path};

/// The processes above the command's own.
pub const SUPERVISORS: usize = 2;

pub struct Machine {
    root: CString,
    folder: CString,
    mounts: Vec<Mount>,
    has_network: bool,
    /// The user and the group keep their numbers inside.
    user_map: String,
    group_map: String,
}

fn check(result: impl Into<c_long>) -> io::Result<c_int> {
    match result.into() {
        ..0 => Err(io::Error::last_os_error()),
        value => Ok(value as c_int),
    }
}

impl Machine {
    pub fn new(root: &Path, mounts: Vec<Mount>, access: &Access) -> io::Result<Self> {
        // SAFETY: these calls only return integers.
        let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
        Ok(Self {
            root: c_path(root)?,
            folder: c_path(&access.folder)?,
            mounts,
            has_network: access.has_network,
            user_map: format!("{user} {user} 1"),
            group_map: format!("{group} {group} 1"),
        })
    }

    /// Returns only in the process that is to run the command, or with an error.
    pub fn enter(&self) -> io::Result<()> {
        let mut kinds = libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWIPC;
        if !self.has_network {
            kinds |= libc::CLONE_NEWNET | libc::CLONE_NEWUTS;
        }
        // SAFETY: this process has one thread. Each pointer is to a C string that outlives its call, or is `status`,
        // which is a page of its own that stays mapped.
        unsafe {
            // The supervisors never call `exec`, so they would keep the engine's signal handlers. Those write to a
            // descriptor that a supervisor has closed, and then abort.
            for signal in 1..32 {
                if libc::signal(signal, libc::SIG_DFL) == libc::SIG_IGN {
                    libc::signal(signal, libc::SIG_IGN);
                }
            }
            check(libc::unshare(kinds))?;
            write(c"/proc/self/setgroups", "deny")?;
            write(c"/proc/self/uid_map", &self.user_map)?;
            write(c"/proc/self/gid_map", &self.group_map)?;
            // The supervisors hold a copy of the engine's memory, with its keys.
            check(libc::prctl(libc::PR_SET_DUMPABLE, 0))?;
            let shared = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
            let status = libc::mmap(null_mut(), 4, libc::PROT_READ | libc::PROT_WRITE, shared, -1, 0);
            if status == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            let status = status.cast::<c_int>();
            status.write_volatile(libc::SIGKILL);

            if let first @ 1.. = check(libc::fork())? {
                wait_for(first);
                end_with(status.read_volatile());
            }
            self.change_root()?;
            if !self.has_network {
                start_loopback()?;
            }
            if let command @ 1.. = check(libc::fork())? {
                status.write_volatile(wait_for(command));
                libc::_exit(0);
            }
            // Away from the owner's terminal, and from the supervisors' process group.
            check(libc::setsid())?;
            // The inherited /dev/null is on the host's own mount, where root could change its mode.
            let input = check(libc::open(c"/dev/null".as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC))?;
            check(libc::dup2(input, 0))?;
        }
        Ok(())
    }

    fn change_root(&self) -> io::Result<()> {
        let (top, here) = (c"/".as_ptr(), c".".as_ptr());
        // SAFETY: each pointer is null, or is to a C string that outlives its call.
        unsafe {
            check(libc::mount(null(), top, null(), libc::MS_REC | libc::MS_PRIVATE, null()))?;
            self.mounts.iter().try_for_each(mount)?;
            check(libc::chdir(self.root.as_ptr()))?;
            check(libc::syscall(libc::SYS_pivot_root, here, here))?;
            check(libc::umount2(here, libc::MNT_DETACH))?;
            check(libc::chdir(self.folder.as_ptr()))?;
        }
        Ok(())
    }
}

fn mount(mount: &Mount) -> io::Result<()> {
    const READ_ONLY: u64 = 1;
    // SAFETY: each pointer is null or outlives its call, and `attributes` has the layout of `struct mount_attr`.
    unsafe {
        match mount {
            Mount::New { kind, target, flags, options } => check(libc::mount(
                kind.as_ptr(),
                target.as_ptr(),
                kind.as_ptr(),
                *flags,
                options.as_ptr().cast(),
            ))?,
            Mount::Bind { source, target, is_writable } => {
                check(libc::mount(
                    source.as_ptr(),
                    target.as_ptr(),
                    null(),
                    libc::MS_BIND | libc::MS_REC,
                    null(),
                ))?;
                let attributes = if *is_writable { [0, READ_ONLY, 0, 0] } else { [READ_ONLY, 0, 0, 0] };
                check(libc::syscall(
                    libc::SYS_mount_setattr,
                    libc::AT_FDCWD,
                    target.as_ptr(),
                    libc::AT_RECURSIVE,
                    attributes.as_ptr(),
                    size_of_val(&attributes),
                ))?
            }
        };
    }
    Ok(())
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    // SAFETY: the pointers are valid for their lengths. The descriptor is closed by `exec` or by `wait_for`.
    unsafe {
        let file = check(libc::open(path.as_ptr(), libc::O_WRONLY | libc::O_CLOEXEC))?;
        check(libc::write(file, text.as_ptr().cast(), text.len()) as c_long).map(drop)
    }
}

/// Brings up the machine's own loopback, and names the machine so that it can look itself up.
fn start_loopback() -> io::Result<()> {
    const NAME: &str = "localhost";
    // SAFETY: a zeroed `ifreq` is valid, and is what this request takes. The socket is closed like the files above.
    unsafe {
        check(libc::sethostname(NAME.as_ptr().cast(), NAME.len()))?;
        let socket = check(libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0))?;
        let mut request: libc::ifreq = std::mem::zeroed();
        (request.ifr_name[0], request.ifr_name[1]) = (b'l' as _, b'o' as _);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        check(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}

/// Reaps children until this one has ended, and gives its status. It first closes all descriptors: `spawn` waits
/// for one of them to close, and others hold the engine's locks.
fn wait_for(child: c_int) -> c_int {
    let mut status = 0;
    // SAFETY: `status` is valid for the call, and this process uses no descriptor again.
    unsafe {
        libc::syscall(libc::SYS_close_range, 0, u32::MAX, 0);
        loop {
            match check(libc::waitpid(-1, &mut status, 0)) {
                Ok(ended) if ended == child => return status,
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return libc::SIGKILL,
                _ => {}
            }
        }
    }
}

/// Ends this process in the way that `status` describes.
fn end_with(status: c_int) -> ! {
    // SAFETY: these calls take only integers.
    unsafe {
        if libc::WIFSIGNALED(status) {
            libc::signal(libc::WTERMSIG(status), libc::SIG_DFL);
            libc::kill(libc::getpid(), libc::WTERMSIG(status));
            libc::_exit(128 + libc::WTERMSIG(status));
        }
        libc::_exit(libc::WEXITSTATUS(status))
    }
}
