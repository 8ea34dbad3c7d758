//! `chmod` and `utimensat` inside the workspace, which linkers and test suites need, where there are no namespaces.
//!
//! Landlock does not cover these calls, and seccomp cannot see paths. So they are handed to this process, which
//! finds the file, holds it open, and makes the change itself if the file is in the workspace.

use std::ffi::{CString, OsStr};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use libc::c_long;
use seccompiler::sock_filter;

pub const CALLS: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
];

/// The child's part, made before the fork.
pub struct Handover {
    socket: UnixStream,
    handing: Vec<sock_filter>,
    ignoring: Vec<sock_filter>,
}

fn filter(action: u32) -> Vec<sock_filter> {
    let step = |code: u32, k, jt| sock_filter { code: code as u16, jt, jf: 0, k };
    let tests = CALLS
        .iter()
        .enumerate()
        .map(|(at, call)| step(libc::BPF_JMP | libc::BPF_JEQ, *call as u32, (CALLS.len() - at) as u8));
    let ends = [step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0), step(libc::BPF_RET, action, 0)];
    [step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)].into_iter().chain(tests).chain(ends).collect()
}

/// Starts the thread that answers for one command. It ends with the command's last process.
pub fn supervise(writable: &[PathBuf]) -> io::Result<Handover> {
    let ((ours, theirs), writable) = (UnixStream::pair()?, writable.to_owned());
    std::thread::Builder::new().spawn(move || {
        if let Some(listener) = pass(&ours, None) {
            // SAFETY: the descriptor has just been received, and nothing else owns it.
            serve(&unsafe { OwnedFd::from_raw_fd(listener) }, &writable);
        }
    })?;
    Ok(Handover {
        socket: theirs,
        handing: filter(libc::SECCOMP_RET_USER_NOTIF),
        ignoring: filter(libc::SECCOMP_RET_ERRNO),
    })
}

impl Handover {
    /// Runs between fork and exec. Where there can be no listener, the calls report success and do nothing.
    pub fn install(&self) -> io::Result<()> {
        let program = libc::sock_fprog {
            len: self.handing.len() as u16,
            filter: self.handing.as_ptr().cast_mut().cast(),
        };
        // SAFETY: `program` and the filter that it points to outlive the call.
        let listener = unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
                &raw const program,
            )
        };
        match listener {
            ..0 => seccompiler::apply_filter(&self.ignoring).map_err(|_| io::Error::last_os_error()),
            listener => {
                pass(&self.socket, Some(listener as RawFd)).map(drop).ok_or_else(io::Error::last_os_error)
            }
        }
    }
}

/// Sends a descriptor, or receives one if none is given. It allocates nothing.
fn pass(socket: &UnixStream, sent: Option<RawFd>) -> Option<RawFd> {
    let (mut byte, mut room) = (0_u8, [0_u64; 4]);
    let mut part = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    // SAFETY: `room` is aligned for a control message and holds one with one descriptor. All outlives the calls.
    unsafe {
        let mut message: libc::msghdr = std::mem::zeroed();
        message.msg_iov = &raw mut part;
        message.msg_iovlen = 1;
        message.msg_control = room.as_mut_ptr().cast();
        message.msg_controllen = libc::CMSG_SPACE(4) as _;
        let header = libc::CMSG_FIRSTHDR(&message);
        let slot = libc::CMSG_DATA(header).cast::<RawFd>();
        let moved = match sent {
            Some(descriptor) => {
                ((*header).cmsg_level, (*header).cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
                (*header).cmsg_len = libc::CMSG_LEN(4) as _;
                slot.write(descriptor);
                libc::sendmsg(socket.as_raw_fd(), &message, 0)
            }
            None => libc::recvmsg(socket.as_raw_fd(), &mut message, libc::MSG_CMSG_CLOEXEC),
        };
        (moved == 1 && (*header).cmsg_type == libc::SCM_RIGHTS).then(|| slot.read())
    }
}

fn serve(listener: &OwnedFd, writable: &[PathBuf]) {
    let mut waiting = libc::pollfd { fd: listener.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: each call gets the struct that its request is defined for, and a zeroed notice is valid.
    unsafe {
        while libc::poll(&mut waiting, 1, -1) < 0 || waiting.revents & libc::POLLIN != 0 {
            let mut notice: libc::seccomp_notif = std::mem::zeroed();
            if libc::ioctl(waiting.fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) == 0 {
                // Any failure but a missing file is hidden: the call then merely does nothing.
                let is_missing =
                    perform(&notice, writable).is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
                let answer = libc::seccomp_notif_resp {
                    id: notice.id,
                    val: 0,
                    error: if is_missing { -libc::ENOENT } else { 0 },
                    flags: 0,
                };
                libc::ioctl(waiting.fd, libc::SECCOMP_IOCTL_NOTIF_SEND, &answer);
            }
        }
    }
}

fn perform(notice: &libc::seccomp_notif, writable: &[PathBuf]) -> io::Result<()> {
    let (process, [a, b, c, d, ..]) = (PathBuf::from(format!("/proc/{}", notice.pid)), notice.data.args);
    let (folder, name, value, flags) = match c_long::from(notice.data.nr) {
        libc::SYS_fchmod => (a as i32, 0, b, 0),
        libc::SYS_fchmodat => (a as i32, b, c, 0),
        libc::SYS_utimensat => (a as i32, b, c, d as i32),
        _ => (libc::AT_FDCWD, a, b, 0),
    };
    let memory = File::open(process.join("mem"))?;
    let mut path = process.join(if folder == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{folder}") });
    if name != 0 {
        let mut bytes = [0; libc::PATH_MAX as usize];
        let read = memory.read_at(&mut bytes, name)?;
        let name =
            Path::new(OsStr::from_bytes(bytes[..read].split(|byte| *byte == 0).next().unwrap_or_default()));
        path = name.strip_prefix("/proc/self").map_or(path.join(name), |rest| process.join(rest));
    }
    let follow = if flags & libc::AT_SYMLINK_NOFOLLOW != 0 { libc::O_NOFOLLOW } else { 0 };
    let file = File::options().read(true).custom_flags(libc::O_PATH | follow).open(path)?;
    let held = format!("/proc/self/fd/{}", file.as_raw_fd());
    let real = fs::read_link(&held)?;
    if !writable.iter().any(|folder| real.starts_with(folder)) || file.metadata()?.is_symlink() {
        return Ok(());
    } else if c_long::from(notice.data.nr) != libc::SYS_utimensat {
        return fs::set_permissions(held, fs::Permissions::from_mode(value as u32 & 0o777));
    }
    let mut times = [0; 2 * size_of::<libc::timespec>()];
    let times = (value != 0).then(|| memory.read_exact_at(&mut times, value).map(|()| times)).transpose()?;
    let (held, times) =
        (CString::new(held)?, times.as_ref().map_or(std::ptr::null(), |times| times.as_ptr()));
    // SAFETY: the path is a C string, and `times` is null or the bytes of two timespecs, which the kernel copies.
    unsafe { libc::syscall(libc::SYS_utimensat, libc::AT_FDCWD, held.as_ptr(), times, 0) };
    Ok(())
}
