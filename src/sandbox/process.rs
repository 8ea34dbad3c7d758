//! What holds with or without confinement: the group kill, resource limits and closed descriptors.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

pub const SHELL: &str = "/bin/sh";
const FILE_BYTES: u64 = 1 << 30;

/// A process group that is killed when this is dropped.
///
/// Its leader only waits for our end of a pipe to close, and then kills the group. That covers our own
/// death by a signal, and keeps the group's id from being reused before we are done with it.
pub struct Group {
    leader: Child,
}

impl Group {
    pub fn new() -> io::Result<Self> {
        let leader = Command::new(SHELL)
            .args(["-c", "trap '' HUP INT TERM; read -r line; kill -s KILL 0"])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self { leader })
    }

    pub fn id(&self) -> i32 {
        self.leader.id().cast_signed()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // SAFETY: no memory is involved, and the group is ours until its leader is reaped.
        unsafe { libc::killpg(self.id(), libc::SIGKILL) };
        let _ = self.leader.wait();
    }
}

pub fn limit(command: &mut tokio::process::Command, memory_bytes: u64) {
    let limits = [
        (libc::RLIMIT_CORE, 0),
        (libc::RLIMIT_FSIZE, FILE_BYTES),
        // Not RLIMIT_AS: JavaScript and Java runtimes reserve gigabytes that they never touch.
        // macOS rejects a limit below what is already mapped, which is always more.
        (libc::RLIMIT_DATA, if cfg!(target_os = "linux") { memory_bytes } else { libc::RLIM_INFINITY }),
    ];
    let apply = move || {
        close_on_exec();
        for (resource, most) in limits {
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            // SAFETY: `limit` is valid for both calls.
            let failed = unsafe {
                libc::getrlimit(resource, &mut limit) != 0 || {
                    limit = libc::rlimit {
                        rlim_cur: limit.rlim_cur.min(most),
                        rlim_max: limit.rlim_max.min(most),
                    };
                    libc::setrlimit(resource, &limit) != 0
                }
            };
            if failed {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    };
    // SAFETY: the closure only makes system calls; it neither allocates nor locks.
    unsafe { command.pre_exec(apply) };
}

/// Marks descriptors rather than closing them, since `spawn` reports a failure through one.
fn close_on_exec() {
    // SAFETY: these calls take and return only integers.
    unsafe {
        #[cfg(target_os = "linux")]
        if libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) == 0 {
            return;
        }
        for descriptor in 3..libc::getdtablesize() {
            libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
        }
    }
}
