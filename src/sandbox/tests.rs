use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::{TempDir, tempdir};
use tokio::time::sleep;

use super::process::Group;
use super::run::check_exposure;
use super::*;

const LIMITS: Limits =
    Limits { time: Duration::from_secs(30), memory_bytes: 512 << 20, output_bytes: 10_000, confine: true };

async fn sh_with(command: &str, limits: &Limits) -> CommandOutput {
    run(command, tempdir().unwrap().path(), limits, None).await.unwrap()
}

async fn sh(command: &str) -> CommandOutput {
    sh_with(command, &LIMITS).await
}

async fn prints(command: &str, expected: &str) {
    let ran = sh(command).await;
    assert_eq!((ran.end, ran.output.trim()), (ExitReason::Exited(0), expected), "{command}");
}

async fn refused(command: &str) {
    let CommandOutput { end, output } = sh(command).await;
    let denied = output.contains("Permission denied") || output.contains("not permitted");
    assert!(end != ExitReason::Exited(0) && denied, "{command}: {end:?} {output}");
}

fn python(code: &str) -> String {
    format!("/usr/bin/python3 - <<'END'\nimport ctypes, fcntl, mmap, os, resource, socket, time\n{code}\nEND")
}

/// A folder outside the workspace, and the path of a file in it.
fn outside() -> (TempDir, String) {
    let folder = tempdir().unwrap();
    let file = folder.path().join("secret");
    fs::write(&file, "kept").unwrap();
    (folder, file.display().to_string())
}

/// A process outside the sandbox, and its id.
fn bystander() -> (Group, i32) {
    let group = Group::new().unwrap();
    let id = group.id();
    (group, id)
}

async fn assert_gone(ids: &str) {
    assert!(!ids.trim().is_empty());
    let start = Instant::now();
    for id in ids.split_whitespace().map(|id| id.parse::<u32>().unwrap()) {
        while fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z ")) {
            assert!(start.elapsed() < Duration::from_secs(5), "{id} survived");
            sleep(Duration::from_millis(10)).await;
        }
    }
}

#[tokio::test]
async fn reports_the_end_and_both_streams() {
    let ran = sh("echo a; echo b >&2; echo c >/dev/stderr; printf '\\377'; exit 3").await;
    assert_eq!((ran.end, ran.output.as_str()), (ExitReason::Exited(3), "a\nb\nc\n\u{fffd}"));
    assert_eq!(sh("no-such-program").await.end, ExitReason::Exited(127));
    assert_eq!(sh("exec >&- 2>&-; sleep 0.1; exit 4").await.end, ExitReason::Exited(4));
    assert_eq!(sh_with("kill -9 $$", &Limits { confine: false, ..LIMITS }).await.end, ExitReason::Killed(9));
}

#[tokio::test]
async fn ordinary_tools_work() {
    prints("printf '2\\n1\\n' | sort | awk '{ s = s $1 } END { print s }'", "12").await;
    let files =
        "mkdir d; touch a; echo x >a; cp -p a b; sed -i s/x/y/ b; mv b d; tar cf t d; rm -r d; tar xf t";
    prints(&format!("set -e; {files}; mktemp >/dev/null; cat d/b"), "y").await;
    prints("timeout 0.05 sleep 1; echo $?", "124").await;
    let code = "import asyncio, mimetypes, shutil, sqlite3, subprocess\nmimetypes.init()\n\
        asyncio.run(asyncio.sleep(0))\nshutil.copy2('/bin/sh', 'a')\nsubprocess.run(['echo', 'é'])";
    prints(&python(code), "é").await;
    if Path::new("/usr/bin/node").exists() {
        prints(r#"node -e 'console.log("" + require("child_process").execSync("echo 7"))'"#, "7").await;
    }
}

#[tokio::test]
async fn only_what_the_command_wrote_is_left() {
    let workspace = tempdir().unwrap();
    run("echo 1 >a; echo 2 >~/b; mktemp", workspace.path(), &LIMITS, None).await.unwrap();
    let names: Vec<_> = fs::read_dir(&workspace).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(names, ["a"]);
}

#[tokio::test]
async fn files_outside_are_out_of_reach() {
    let (folder, file) = outside();
    let folder = folder.path().display();
    for command in ["cat F", "echo x >F", "echo x >F.new", "rm F", "mv F .", "ln -s F a", "mkfifo a"] {
        refused(&command.replace('F', &file)).await;
    }
    refused(&format!("ls {folder}")).await;
    refused("ls /etc").await;
    refused(&python(&format!("os.truncate('{file}', 0)"))).await;
    refused(&python(&format!("os.open('{file}', os.O_TRUNC | 3)"))).await;
    assert_ne!(sh(&format!("ln {file} a")).await.end, ExitReason::Exited(0));
    assert_eq!(fs::read_to_string(&file).unwrap(), "kept");

    let workspace = tempdir().unwrap();
    std::os::unix::fs::symlink(&file, workspace.path().join("link")).unwrap();
    assert_eq!(run("cat link", workspace.path(), &LIMITS, None).await.unwrap().end, ExitReason::Exited(1));
}

#[tokio::test]
async fn metadata_outside_stays_as_it_is() {
    let (_folder, file) = outside();
    let state = || fs::metadata(&file).map(|m| (m.mode(), m.uid(), m.mtime(), m.ctime_nsec())).unwrap();
    let before = state();
    let code = "os.chmod(f, 0o777); os.chown(f, 1, 1); os.utime(f, (0, 0)); os.setxattr(f, 'user.a', b'')";
    let ran = sh(&format!("chmod 777 {file}; {}", python(&format!("f = '{file}'; {code}")))).await;
    assert!(ran.output.contains("not supported"), "{ran:?}");
    assert_eq!(state(), before);
}

#[tokio::test]
async fn a_workspace_that_would_expose_something_is_refused() {
    let folder = tempdir().unwrap();
    let (root, home) = (folder.path().canonicalize().unwrap(), folder.path().join("home"));
    fs::create_dir_all(home.join("work")).unwrap();
    assert!(check_exposure(&root, Some(&home)).is_err());
    assert!(check_exposure(&root.join("home/work"), Some(&home)).is_ok());
    fs::create_dir(root.join(".git")).unwrap();
    assert!(format!("{:#}", run("true", &root, &LIMITS, None).await.unwrap_err()).contains(".git"));
    assert!(run("true", &root.join("missing"), &LIMITS, None).await.is_err());
    let ran = run("ls ../../.git || ls ..", &home.join("work"), &LIMITS, None).await.unwrap();
    assert_eq!(ran.output.matches("Permission denied").count(), 2);
}

#[test]
fn a_kernel_without_landlock_is_refused() {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
    for call in [libc::SYS_landlock_create_ruleset, libc::SYS_landlock_restrict_self] {
        // A filter binds only the thread that applies it.
        let attempt = std::thread::spawn(move || {
            let (missing, arch) = (SeccompAction::Errno(libc::ENOSYS as u32), std::env::consts::ARCH);
            let filter = SeccompFilter::new(
                [(call, vec![])].into(),
                SeccompAction::Allow,
                missing,
                arch.try_into().unwrap(),
            );
            seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(run("true", tempdir().unwrap().path(), &LIMITS, None))
        });
        assert!(attempt.join().unwrap().unwrap_err().to_string().contains("cannot confine"));
    }
}

#[tokio::test]
async fn no_socket_reaches_a_listener() {
    let folder = tempdir().unwrap();
    let (stream, datagram) = (folder.path().join("s"), folder.path().join("d"));
    let _listeners = (UnixListener::bind(&stream).unwrap(), UnixDatagram::bind(&datagram).unwrap());
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (tcp, udp) = (tcp.local_addr().unwrap().port(), udp.local_addr().unwrap().port());
    for code in [
        format!("socket.socket().connect(('127.0.0.1', {tcp}))"),
        format!("socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {udp}))"),
        format!("socket.socket(socket.AF_UNIX).connect({stream:?})"),
        format!("socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {datagram:?})"),
    ] {
        refused(&python(&code)).await;
    }
}

#[tokio::test]
async fn other_processes_are_out_of_reach() {
    let (_group, id) = bystander();
    refused(&format!("kill -9 {id}")).await;
    refused(&format!("cat /proc/{id}/environ")).await;
    refused(&python(&format!("resource.prlimit({id}, resource.RLIMIT_NOFILE, (1, 1))"))).await;
    let call = |arguments| format!("print(c.syscall({arguments}), ctypes.get_errno())");
    let ptrace = call(format!("{}, {}, {id}, 0, 0", libc::SYS_ptrace, libc::PTRACE_SEIZE));
    let ring = call(format!("{}, 1, 0", libc::SYS_io_uring_setup));
    prints(&python(&format!("c = ctypes.CDLL(None, use_errno=True)\n{ptrace}\n{ring}")), "-1 1\n-1 38").await;
}

#[test]
fn older_kernels_allow_no_signals() {
    let (_group, id) = bystander();
    let attempt = std::thread::spawn(move || {
        seccomp::filters(false).unwrap().iter().for_each(|filter| seccompiler::apply_filter(filter).unwrap());
        // SAFETY: takes and returns integers.
        unsafe { libc::kill(id, 0) }
    });
    assert_eq!(attempt.join().unwrap(), -1);
}

#[tokio::test]
async fn there_are_no_capabilities() {
    let code = "sets = (ctypes.c_uint32 * 6)()\n\
        print(ctypes.CDLL(None).capget((ctypes.c_uint32 * 2)(0x20080522, 0), sets), sum(sets))";
    prints(&python(code), "0 0").await;
}

#[tokio::test]
async fn nothing_is_inherited() {
    let (_folder, file) = outside();
    // SAFETY: `dup` returns a new descriptor, which is not closed on exec.
    let leaked = unsafe { OwnedFd::from_raw_fd(libc::dup(fs::File::open(file).unwrap().as_raw_fd())) };
    for confine in [true, false] {
        let limits = Limits { confine, ..LIMITS };
        let names = "cat; env | cut -d= -f1 | grep -vxE 'PWD|SHLVL|_' | sort | xargs";
        let ran = sh_with(&format!("{names}; dirname $HOME $TMPDIR | grep -cxF $PWD"), &limits).await;
        assert_eq!(ran.output, "HOME LANG PATH TMPDIR\n2\n");
        let ran = sh_with(&python(&format!("os.fstat({})", leaked.as_raw_fd())), &limits).await;
        assert!(ran.output.contains("Bad file descriptor"), "{ran:?}");
    }
}

#[tokio::test]
async fn a_time_out_keeps_the_output_and_leaves_nothing() {
    for confine in [true, false] {
        let limits = Limits { time: Duration::from_secs(1), confine, ..LIMITS };
        let ran = sh_with("trap '' TERM; sleep 99 & echo $! $$; sleep 99", &limits).await;
        assert_eq!(ran.end, ExitReason::TimedOut);
        assert_gone(&ran.output).await;
    }
}

#[tokio::test]
async fn a_daemon_does_not_outlive_the_shell() {
    let code = "r, w = os.pipe()\nif os.fork(): os.read(r, 1); os._exit(0)\n\
        c = ctypes.CDLL(None); c.setsid(); c.setpgid(0, 0)\nif os.fork(): os._exit(0)\n\
        print(os.getpid(), flush=True); os.write(w, b'x'); time.sleep(99)";
    let ran = sh(&python(code)).await;
    assert_eq!(ran.end, ExitReason::Exited(0));
    assert_gone(&ran.output).await;
}

#[tokio::test]
async fn dropping_the_future_leaves_nothing() {
    let workspace = tempdir().unwrap();
    let ids = workspace.path().join("ids");
    let started = async {
        while !ids.exists() {
            sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        ran = run("sleep 99 & echo $! $$ >a; mv a ids; wait", workspace.path(), &LIMITS, None) => panic!("{ran:?}"),
        () = started => {}
    }
    assert_gone(&fs::read_to_string(ids).unwrap()).await;
}

#[tokio::test]
async fn memory_processes_and_file_size_are_limited() {
    assert!(sh(&python("bytearray(1 << 30)")).await.output.contains("MemoryError"));
    let shared = "m = mmap.mmap(-1, 99 << 20)\nfor i in range(0, len(m), 4096): m[i] = 1\ntime.sleep(99)";
    let ran = sh_with(&python(shared), &Limits { memory_bytes: 64 << 20, ..LIMITS }).await;
    assert_eq!(
        (ran.end, ran.output.trim()),
        (ExitReason::Killed(9), "[stopped: more than 64 MiB of memory]")
    );
    let many = "for i in $(seq 300); do sleep 99 & done; wait";
    assert!(
        sh_with(many, &Limits { memory_bytes: 8 << 30, ..LIMITS }).await.output.contains("256 processes")
    );
    assert!(sh(&python("open('a', 'w').truncate(2 << 30)")).await.output.contains("File too large"));
}

#[tokio::test]
async fn long_output_keeps_both_ends() {
    let limits = Limits { output_bytes: 8, ..LIMITS };
    assert_eq!(sh_with("printf 1234é78", &limits).await.output, "1234é78");
    let ran = sh_with("printf head; head -c 1000000 /dev/zero; printf tail", &limits).await;
    assert_eq!(ran.output, "head\n[... 1000000 bytes left out ...]\ntail");
    let endless = sh_with("yes", &Limits { time: Duration::from_millis(200), ..limits }).await;
    assert!(endless.end == ExitReason::TimedOut && endless.output.len() < 60);
}

#[tokio::test]
async fn modes_and_times_change_inside_the_workspace() {
    prints(
        "echo 'echo ran' >s; chmod +x s; touch -d @5 s; ./s; stat -c %Y s; chmod 4700 s; stat -c %a s",
        "ran\n5\n700",
    )
    .await;
}

#[tokio::test]
async fn a_project_reads_its_toolchains_but_neither_changes_them_nor_sees_their_credentials() {
    let (home, workspace) = (tempdir().unwrap(), tempdir().unwrap());
    for (path, text) in [
        ("registry/cache/x", "crate"),
        ("credentials.toml", "SECRET"),
        ("config.toml", "registry.token = 'SECRET'"),
    ] {
        let path = home.path().join(".cargo").join(path);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }
    let real = home.path().to_str().unwrap();
    let toolchains = Toolchains::find(&crate::env::Env::of(&[("HOME", real), ("PATH", real)]), &[]);
    let project = Project::new(workspace.path(), &toolchains).unwrap();
    let command = format!(
        "x=~/.cargo/registry/cache/x; cat $x; ln -s $x link; chmod 0 link; echo more >>link; cat ~/.cargo/*.toml {real}/.cargo/*.toml {real}/.cargo/credentials.toml"
    );
    let output = run(&command, workspace.path(), &LIMITS, Some(&project)).await.unwrap().output;
    assert!(output.starts_with("crate") && !output.contains("SECRET"), "{output}");
    let cached = home.path().join(".cargo/registry/cache/x");
    assert_eq!(
        (fs::read_to_string(&cached).unwrap().as_str(), cached.metadata().unwrap().mode() & 0o400),
        ("crate", 0o400)
    );
}
