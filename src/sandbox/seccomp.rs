//! The system calls that would reach past Landlock and the namespaces.

use std::io;

use anyhow::Result;
use libc::c_long;
use seccompiler::SeccompCmpOp::{MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};

#[rustfmt::skip]
const DENIED: &[c_long] = &[
    // Other processes.
    libc::SYS_ptrace, libc::SYS_process_vm_readv, libc::SYS_process_vm_writev, libc::SYS_ioprio_set,
    libc::SYS_migrate_pages, libc::SYS_move_pages,
    // Objects that are shared with the host, outlive the command or escape the memory limit.
    libc::SYS_shmget, libc::SYS_shmat, libc::SYS_shmctl, libc::SYS_semget, libc::SYS_semop,
    libc::SYS_semtimedop, libc::SYS_semctl, libc::SYS_msgget, libc::SYS_msgsnd, libc::SYS_msgrcv,
    libc::SYS_msgctl, libc::SYS_mq_open, libc::SYS_mq_unlink, libc::SYS_memfd_create,
    libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key,
    // Parts of the kernel that no computation needs.
    libc::SYS_unshare, libc::SYS_setns, libc::SYS_bpf, libc::SYS_perf_event_open, libc::SYS_userfaultfd,
    libc::SYS_syslog, libc::SYS_fanotify_init,
];

#[rustfmt::skip]
const DENIED_WITHOUT_NAMESPACES: &[c_long] = &[
    // Leaving the process group, which is how everything gets killed.
    libc::SYS_setsid, libc::SYS_setpgid,
    // Watching folders that cannot be read.
    libc::SYS_inotify_add_watch,
    // Landlock covers it only from Linux 6.2.
    libc::SYS_truncate,
];

/// These report success and do nothing, or `tar` would fail.
#[rustfmt::skip]
const CHANGING_OWNERS: &[c_long] = &[
    libc::SYS_fchown, libc::SYS_fchownat,
    #[cfg(target_arch = "x86_64")] libc::SYS_chown,
    #[cfg(target_arch = "x86_64")] libc::SYS_lchown,
];

/// Landlock does not cover these, and seccomp cannot see paths, so without read-only mounts they do nothing in the
/// workspace either. `metadata` has the calls that work there.
#[cfg(target_arch = "x86_64")]
const CHANGING_TIMES: &[c_long] = &[libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const CHANGING_TIMES: &[c_long] = &[];

/// Programs already cope with file systems that lack these. `fallocate` can pass the file size limit.
#[rustfmt::skip]
const UNSUPPORTED: &[c_long] = &[
    libc::SYS_setxattr, libc::SYS_lsetxattr, libc::SYS_fsetxattr, libc::SYS_removexattr,
    libc::SYS_lremovexattr, libc::SYS_fremovexattr, libc::SYS_fallocate,
];

#[rustfmt::skip]
const SIGNALLING: &[c_long] = &[
    libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill, libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo,
];

/// Their first argument is a process, and 0 is the caller.
#[rustfmt::skip]
const ONLY_ON_SELF: &[c_long] = &[
    libc::SYS_prlimit64, libc::SYS_sched_setaffinity, libc::SYS_sched_setattr, libc::SYS_sched_setparam,
    libc::SYS_sched_setscheduler,
];

/// Each call that opens a file, with the position of its flags.
const OPENING: &[(c_long, u8)] = &[
    (libc::SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 1),
];

const F_SETOWN_EX: u64 = 15;

/// A call and the cases in which it is caught. No cases means always.
type FilteredCall = (c_long, Vec<SeccompRule>);

pub fn apply(filters: &[BpfProgram]) -> io::Result<()> {
    filters
        .iter()
        .try_for_each(|filter| seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error()))
}

fn always_denied() -> Result<Vec<FilteredCall>> {
    let mut denied = always(DENIED);
    denied.push((libc::SYS_clone, vec![masked(0, libc::CLONE_NEWUSER, libc::CLONE_NEWUSER)?]));
    Ok(denied)
}

/// For a private machine. Its sockets are of the kinds that a network namespace holds in, which vsock is not.
pub fn private_filters() -> Result<Vec<BpfProgram>> {
    let families = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let other_family = when(families.map(|family| (0, Ne, family as u64)))?;
    let mut denied = always_denied()?;
    denied.extend([libc::SYS_socket, libc::SYS_socketpair].map(|call| (call, vec![other_family.clone()])));
    Ok(vec![
        failing(libc::EPERM, denied)?,
        failing(0, always(CHANGING_OWNERS))?,
        failing(libc::ENOTSUP, always(UNSUPPORTED))?,
        without_new_calls(),
    ])
}

/// For a command among the host's processes. Unless Landlock keeps signals in the sandbox (`signals_scoped`, from
/// Linux 6.12), none may be sent.
pub fn restricted_filters(signals_scoped: bool, has_network: bool) -> Result<Vec<BpfProgram>> {
    let mut denied = always_denied()?;
    denied.extend(always(DENIED_WITHOUT_NAMESPACES));
    if has_network {
        let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
        denied.push((libc::SYS_socket, vec![when(families.map(|family| (0, Ne, family as u64)))?]));
    } else {
        denied.extend(always(&[libc::SYS_socket, libc::SYS_connect, libc::SYS_bind]));
    }
    for &call in ONLY_ON_SELF {
        denied.push((call, vec![when([(0, Ne, 0)])?]));
    }
    denied.push((libc::SYS_setpriority, vec![when([(0, Ne, 0)])?, when([(1, Ne, 0)])?]));
    // One end of a datagram pair can send to any named socket. A raw pair is a datagram pair.
    let kind = |kind| masked(1, 0xf, kind);
    let not_unix = when([(0, Ne, libc::AF_UNIX as u64)])?;
    denied.push((libc::SYS_socketpair, vec![not_unix, kind(libc::SOCK_DGRAM)?, kind(libc::SOCK_RAW)?]));
    // Truncating a file while opening it for no writing, which Landlock allows before Linux 6.2.
    for &(call, flags) in OPENING {
        let truncating = |mode| masked(flags, libc::O_TRUNC | 3, libc::O_TRUNC | mode);
        denied.push((call, vec![truncating(libc::O_RDONLY)?, truncating(3)?]));
    }
    if signals_scoped {
        // `timeout` signals its own group, unaware that it failed to leave the shell's.
        denied.push((libc::SYS_kill, vec![when([(0, SeccompCmpOp::Eq, 0)])?]));
    } else {
        denied.extend(always(SIGNALLING));
        let command = |command| when([(1, SeccompCmpOp::Eq, command)]);
        denied.push((libc::SYS_fcntl, vec![command(libc::F_SETOWN as u64)?, command(F_SETOWN_EX)?]));
    }
    // Some other requests change a file that is open only for reading.
    let harmless = [libc::FIONREAD, libc::FIONBIO, libc::FIOCLEX, libc::FIONCLEX];
    let ioctl = when(harmless.map(|request| (1, Ne, u64::from(request as u32))))?;
    Ok(vec![
        failing(libc::EPERM, denied)?,
        failing(0, always(&[CHANGING_OWNERS, CHANGING_TIMES].concat()))?,
        failing(libc::ENOTSUP, always(UNSUPPORTED))?,
        failing(libc::ENOTTY, vec![(libc::SYS_ioctl, vec![ioctl])])?,
        without_new_calls(),
    ])
}

/// Hides every call added since Linux 5.0, so that a future one cannot undo the lists above; programs fall
/// back on the old ones. It takes in io_uring, `clone3`, `openat2`, `fchmodat2`, pidfds and the x32 numbers.
fn without_new_calls() -> BpfProgram {
    let step = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    vec![
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE, libc::SYS_pidfd_send_signal as u32, 1),
        step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ]
}

fn failing(errno: i32, calls: Vec<FilteredCall>) -> Result<BpfProgram> {
    let (calls, action) = (calls.into_iter().collect(), SeccompAction::Errno(errno.cast_unsigned()));
    Ok(SeccompFilter::new(calls, SeccompAction::Allow, action, std::env::consts::ARCH.try_into()?)?
        .try_into()?)
}

fn always(calls: &[c_long]) -> Vec<FilteredCall> {
    calls.iter().map(|&call| (call, Vec::new())).collect()
}

fn masked(argument: u8, mask: i32, value: i32) -> Result<SeccompRule> {
    when([(argument, MaskedEq(mask as u64), value as u64)])
}

/// Holds when all of the comparisons do, each on the low 32 bits of an argument.
fn when<const N: usize>(comparisons: [(u8, SeccompCmpOp, u64); N]) -> Result<SeccompRule> {
    let conditions = comparisons
        .into_iter()
        .map(|(argument, test, value)| SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value));
    Ok(SeccompRule::new(conditions.collect::<Result<_, _>>()?)?)
}
