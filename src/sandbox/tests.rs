//! The guards. Each test runs under both kinds of confinement, unless it says otherwise.

use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::path::Path;
use std::time::{Duration, Instant};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use tempfile::{TempDir, tempdir};
use tokio::time::sleep;

use super::process::Group;
use super::run::check_exposure;
use super::*;
use crate::env::Env;
use crate::lab::config;

fn sandbox(config: config::Sandbox) -> Sandbox {
    Sandbox::new(&config, &Env::default())
}

/// A workspace of each kind. Where the kernel refuses namespaces, they are alike.
fn confined() -> [Workspace; 2] {
    [true, false].map(|namespaces| {
        Workspace::new(&sandbox(config::Sandbox { namespaces, ..Default::default() })).unwrap()
    })
}

fn confined_or_not() -> impl Iterator<Item = Workspace> {
    let unconfined = sandbox(config::Sandbox { confine: false, ..Default::default() });
    confined().into_iter().chain([Workspace::new(&unconfined).unwrap()])
}

/// `None` where the kernel refuses namespaces, as `unshare` finds by itself.
fn private() -> Option<Workspace> {
    let sandbox = sandbox(config::Sandbox::default());
    let unshare = std::process::Command::new("unshare").args(["-Urnmpf", "--mount-proc", "true"]).output();
    if unshare.is_ok_and(|unshare| unshare.status.success()) {
        assert_eq!(*sandbox.confinement(), Confinement::Private);
    }
    (*sandbox.confinement() == Confinement::Private).then(|| Workspace::new(&sandbox).unwrap())
}

async fn prints_in(workspace: &Workspace, command: &str, expected: &str) {
    let ran = workspace.run(command).await.unwrap();
    assert_eq!((ran.end, ran.output.trim()), (ExitReason::Exited(0), expected), "{command}");
}

async fn prints(command: &str, expected: &str) {
    for workspace in confined() {
        prints_in(&workspace, command, expected).await;
    }
}

/// What is refused without namespaces is mostly not there at all with them.
async fn refused(command: &str) {
    for workspace in confined() {
        let CommandOutput { end, output, .. } = workspace.run(command).await.unwrap();
        let signs = ["Permission denied", "not permitted", "No such", "Read-only", "refused", "nonexistent"];
        assert!(
            end != ExitReason::Exited(0) && signs.iter().any(|sign| output.contains(sign)),
            "{command}: {end:?} {output}"
        );
    }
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

/// Waits until no process has its working folder in the workspace. Process ids differ inside, so they cannot be used.
async fn assert_nothing_runs_in(workspace: &Workspace) {
    let is_inside = |process: fs::DirEntry| {
        process.path().join("cwd").read_link().is_ok_and(|cwd| cwd == workspace.root())
    };
    let start = Instant::now();
    while fs::read_dir("/proc").unwrap().flatten().any(is_inside) {
        assert!(start.elapsed() < Duration::from_secs(5), "a process survived");
        sleep(Duration::from_millis(10)).await;
    }
}

/// Runs `work` on a thread to which the kernel denies one call. A filter binds only the thread that applies it.
fn without_call<T: Send + 'static>(call: i64, work: impl AsyncFnOnce() -> T + Send + 'static) -> T {
    let attempt = std::thread::spawn(move || {
        let (missing, arch) = (SeccompAction::Errno(libc::ENOSYS as u32), std::env::consts::ARCH);
        let filter = SeccompFilter::new(
            [(call, vec![])].into(),
            SeccompAction::Allow,
            missing,
            arch.try_into().unwrap(),
        );
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work())
    });
    attempt.join().unwrap()
}

#[tokio::test]
async fn reports_the_end_and_both_streams_without_colours() {
    for workspace in confined() {
        let sh = async |command| workspace.run(command).await.unwrap();
        let ran =
            sh("echo a; echo b >&2; echo c >/dev/stderr; printf '\\033[31m\\377\\033[0m'; exit 3").await;
        assert_eq!((ran.end, ran.output.as_str()), (ExitReason::Exited(3), "a\nb\nc\n\u{fffd}"));
        assert_eq!(sh("no-such-program").await.end, ExitReason::Exited(127));
        assert_eq!(sh("exec >&- 2>&-; sleep 0.1; exit 4").await.end, ExitReason::Exited(4));
    }
    for workspace in private().into_iter().chain(confined_or_not().last()) {
        assert_eq!(workspace.run("kill -9 $$").await.unwrap().end, ExitReason::Killed(9));
    }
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
async fn a_private_machine_has_what_test_suites_need() {
    let Some(workspace) = private() else { return };
    let cores = std::thread::available_parallelism().unwrap();
    let cases = [
        "s = socket.create_server(('localhost', 0)); socket.create_connection(('localhost', s.getsockname()[1]))",
        "socket.gethostbyname(socket.gethostname())",
        "s = socket.socket(socket.AF_UNIX); s.bind('/tmp/s'); s.listen(); socket.socket(socket.AF_UNIX).connect('/tmp/s')",
        "import multiprocessing\nassert multiprocessing.get_context('fork').Pool(2).map(abs, [-1]) == [1]",
        "import pty\nassert os.isatty(pty.openpty()[1])",
        "assert [name for name in os.listdir('/proc') if name.isdigit()][-1] == str(os.getpid())",
        "import subprocess\nchild = subprocess.Popen(['sleep', '9'], start_new_session=True); os.killpg(child.pid, 9)",
        &format!("assert os.cpu_count() >= {cores} and 'processor' in open('/proc/cpuinfo').read()"),
    ];
    prints_in(&workspace, &python(&cases.join("\n")), "").await;
}

#[tokio::test]
async fn a_private_machine_shows_nothing_of_the_engine_and_is_new_each_time() {
    let Some(workspace) = private() else { return };
    let pry = "cat /proc/1/environ /proc/1/cmdline /proc/1/mem /proc/cmdline 2>/dev/null | wc -c";
    prints_in(&workspace, &format!("{pry}; echo x | tee /tmp/left /dev/shm/left"), "0\nx").await;
    prints_in(&workspace, "ls /tmp/left /dev/shm/left 2>/dev/null | wc -l", "0").await;
    for command in ["echo x >/proc/sys/kernel/hostname", "touch /usr/bin/x", "touch /x", "unshare -U true"] {
        assert_ne!(workspace.run(command).await.unwrap().end, ExitReason::Exited(0), "{command}");
    }
}

#[tokio::test]
async fn only_what_the_command_wrote_is_left() {
    for workspace in confined() {
        workspace.run("echo 1 >a; echo 2 >~/b; mktemp").await.unwrap();
        let names: Vec<_> =
            fs::read_dir(workspace.root()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        assert_eq!(names, ["a"]);
    }
}

#[tokio::test]
async fn files_outside_are_out_of_reach() {
    let (folder, file) = outside();
    let folder = folder.path().display();
    for command in ["cat F", "echo x >F", "echo x >F.new", "rm F", "mv F .", "ln -s F a; cat a"] {
        refused(&command.replace('F', &file)).await;
    }
    refused(&format!("ls {folder}")).await;
    refused("cat /etc/shadow").await;
    refused(&python(&format!("os.truncate('{file}', 0)"))).await;
    refused(&python(&format!("os.open('{file}', os.O_TRUNC | 3)"))).await;
    prints(&format!("ln {file} a 2>/dev/null || echo no"), "no").await;
    assert_eq!(fs::read_to_string(&file).unwrap(), "kept");
}

#[tokio::test]
async fn the_engine_follows_no_link_and_opens_no_pipe_that_a_command_made() {
    let (folder, file) = outside();
    for workspace in confined() {
        prints_in(&workspace, &format!("ln -s {file} link; mkfifo pipe"), "").await;
        assert!(
            ["link", "pipe"]
                .iter()
                .all(|path| workspace.get(path, 99).is_none() && workspace.put(path, b"").is_err())
        );
    }
    let workspace = Workspace::for_project(&sandbox(Default::default()), "a/secret-holder/").unwrap();
    fs::rename(&file, folder.path().join("secret-holder")).unwrap();
    prints_in(&workspace, &format!("cd ../..; rm -r a; ln -s {} a", folder.path().display()), "").await;
    assert!(workspace.place("x").is_err());
}

#[tokio::test]
async fn metadata_stays_as_it_is_outside_even_in_a_readable_folder() {
    let (folder, file) = outside();
    let state =
        || fs::metadata(&file).map(|m| (m.mode(), m.uid(), m.mtime(), m.ctime_nsec(), m.len())).unwrap();
    let before = state();
    let calls = [
        "chmod(f, 0o777)",
        "chown(f, 1, 1)",
        "utime(f, (0, 0))",
        "setxattr(f, 'user.a', b'')",
        "truncate(f, 0)",
    ];
    let code = calls.map(|call| format!("try: os.{call}\nexcept OSError: pass\n")).concat();
    for namespaces in [true, false] {
        let sandbox =
            sandbox(config::Sandbox { namespaces, ..Default::default() }).reading(&[folder.path().into()]);
        let command = format!("cat {file}; {}", python(&format!("f = '{file}'\n{code}")));
        prints_in(&Workspace::new(&sandbox).unwrap(), &command, "kept").await;
        assert_eq!(state(), before);
    }
}

#[test]
fn the_home_directory_is_never_opened() {
    let home = tempdir().unwrap();
    assert!(
        check_exposure(Some(home.path())).is_ok() && check_exposure(Some(Path::new("/usr/share"))).is_err()
    );
    let env = Env::of(&[("HOME", home.path().to_str().unwrap())]);
    for path in ["~", "/", ".."] {
        assert!(
            resolve(&[path.into()], home.path(), &env).unwrap_err().to_string().contains("home directory")
        );
    }
}

#[test]
fn a_kernel_without_landlock_is_refused() {
    for call in [libc::SYS_landlock_create_ruleset, libc::SYS_landlock_restrict_self] {
        let ran = without_call(call, async || confined()[0].run("true").await);
        assert!(ran.unwrap_err().to_string().contains("cannot confine"));
    }
}

#[test]
fn where_the_kernel_refuses_namespaces_or_mounts_commands_are_still_confined() {
    let (_folder, file) = outside();
    for call in [libc::SYS_unshare, libc::SYS_mount] {
        let command = format!("echo ran; cat {file}");
        let (confinement, ran) = without_call(call, async move || {
            let sandbox = sandbox(Default::default());
            (sandbox.confinement().clone(), Workspace::new(&sandbox).unwrap().run(&command).await.unwrap())
        });
        assert!(
            matches!(confinement, Confinement::Restricted { why_not_private } if why_not_private.contains("refuses"))
        );
        assert!(ran.output.starts_with("ran\n") && ran.output.contains("Permission denied"), "{ran:?}");
    }
}

#[tokio::test]
async fn no_socket_reaches_a_listener() {
    let folder = tempdir().unwrap();
    let (stream, datagram) = (folder.path().join("s"), folder.path().join("d"));
    let _listeners = (UnixListener::bind(&stream).unwrap(), UnixDatagram::bind(&datagram).unwrap());
    let name = format!("unstuck-test-{}", std::process::id());
    let _abstract = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (tcp, udp) = (tcp.local_addr().unwrap().port(), udp.local_addr().unwrap().port());
    for code in [
        format!("socket.socket().connect(('127.0.0.1', {tcp}))"),
        format!(
            "s = socket.socket(type=socket.SOCK_DGRAM); s.settimeout(5); s.connect(('127.0.0.1', {udp})); s.send(b'x'); s.recv(1)"
        ),
        format!("socket.socket(socket.AF_UNIX).connect({stream:?})"),
        format!("socket.socket(socket.AF_UNIX).connect('\\0{name}')"),
        format!("socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {datagram:?})"),
        "socket.socket(socket.AF_VSOCK)".into(),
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
        seccomp::apply(&seccomp::restricted_filters(false, false).unwrap()).unwrap();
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
    assert!(std::env::var("CARGO_MANIFEST_DIR").is_ok());
    for workspace in confined_or_not() {
        prints_in(&workspace, "cat; env | grep -c CARGO_MANIFEST_DIR; test -O ~ -a ~ -ef ../home", "0").await;
        let ran = workspace.run(&python(&format!("os.fstat({})", leaked.as_raw_fd()))).await.unwrap();
        assert!(ran.output.contains("Bad file descriptor"), "{ran:?}");
    }
}

#[tokio::test]
async fn a_time_out_keeps_the_output_and_leaves_nothing() {
    for mut workspace in confined_or_not() {
        workspace.limits.time = Duration::from_secs(1);
        let ran = workspace.run("trap '' TERM; sleep 99 & echo started; sleep 99").await.unwrap();
        assert_eq!((ran.end, ran.output.as_str()), (ExitReason::TimedOut, "started\n"));
        assert_nothing_runs_in(&workspace).await;
    }
}

#[tokio::test]
async fn a_daemon_does_not_outlive_the_shell() {
    let code = "r, w = os.pipe()\nif os.fork(): os.read(r, 1); os._exit(0)\n\
        c = ctypes.CDLL(None); c.setsid(); c.setpgid(0, 0)\nif os.fork(): os._exit(0)\n\
        print('started', flush=True); os.write(w, b'x'); time.sleep(99)";
    for workspace in confined() {
        prints_in(&workspace, &python(code), "started").await;
        assert_nothing_runs_in(&workspace).await;
    }
}

#[tokio::test]
async fn dropping_the_future_leaves_nothing() {
    for workspace in confined() {
        let started = async {
            while !workspace.root().join("started").exists() {
                sleep(Duration::from_millis(10)).await;
            }
        };
        tokio::select! {
            ran = workspace.run("sleep 99 & echo >started; wait") => panic!("{ran:?}"),
            () = started => {}
        }
        assert_nothing_runs_in(&workspace).await;
    }
}

#[tokio::test]
async fn memory_processes_and_file_size_are_limited() {
    for mut workspace in confined() {
        let mut sh = async |command: &str, memory_bytes| {
            workspace.limits.memory_bytes = memory_bytes;
            workspace.run(command).await.unwrap()
        };
        assert!(sh(&python("bytearray(1 << 30)"), 512 << 20).await.output.contains("MemoryError"));
        // An orphan in a session of its own still counts.
        let shared = "if os.fork(): time.sleep(99)\nctypes.CDLL(None).setsid()\nif os.fork(): os._exit(0)\n\
            m = mmap.mmap(-1, 99 << 20)\nfor i in range(0, len(m), 4096): m[i] = 1\ntime.sleep(99)";
        let ran = sh(&python(shared), 64 << 20).await;
        assert_eq!(
            (ran.end, ran.output.trim()),
            (ExitReason::Killed(9), "[stopped: more than 64 MiB of memory]")
        );
        let many = "for i in $(seq 300); do sleep 99 & done; wait";
        assert!(sh(many, 8 << 30).await.output.contains("256 processes"));
        assert!(
            sh(&python("open('a', 'w').truncate(2 << 30)"), 512 << 20)
                .await
                .output
                .contains("File too large")
        );
    }
}

#[tokio::test]
async fn long_output_keeps_both_ends() {
    let [mut workspace, _] = confined();
    workspace.limits.output_bytes = 8;
    prints_in(&workspace, "printf 1234é78", "1234é78").await;
    let long = "printf head; head -c 1000000 /dev/zero; printf tail";
    prints_in(&workspace, long, "head\n[... 1000000 bytes left out ...]\ntail").await;
    workspace.limits.time = Duration::from_millis(200);
    let endless = workspace.run("yes").await.unwrap();
    assert!(endless.end == ExitReason::TimedOut && endless.output.len() < 60);
}

#[tokio::test]
async fn modes_and_times_change_inside_the_workspace_and_no_other_user_can_enter_it() {
    prints("echo 'echo ran' >s; chmod +x s; touch -d @5 s; ./s; stat -c %Y s", "ran\n5").await;
    for workspace in confined() {
        workspace.run("chmod 777 . ..").await.unwrap();
        assert_eq!(workspace.root().parent().unwrap().metadata().unwrap().mode() & 0o777, 0o700);
    }
}

#[tokio::test]
async fn a_timed_command_runs_with_no_other() {
    let sandbox = sandbox(Default::default());
    let [first, timed, last] = [(); 3].map(|()| Workspace::new(&sandbox).unwrap());
    let command = "date +%s%N; sleep 0.1; date +%s%N";
    let ran = tokio::join!(first.run(command), timed.run_alone(command), last.run(command));
    let output = [ran.0, ran.1, ran.2].map(|ran| ran.unwrap().output).concat();
    assert!(output.lines().count() == 6 && output.lines().is_sorted(), "{output}");
}

#[tokio::test]
async fn toolchains_can_be_read_but_not_changed_and_their_credentials_stay_closed() {
    let home = tempdir().unwrap();
    for (path, text) in [
        ("registry/cache/x", "crate"),
        ("credentials.toml", "SECRET"),
        ("config.toml", "registry.token = 'SECRET'"),
    ] {
        let path = home.path().join(".cargo").join(path);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    }
    let real = home.path().to_str().unwrap();
    let command = format!(
        "x=~/.cargo/registry/cache/x; cat $x; ln -s $x link; chmod 0 link; echo more >>link; cat ~/.cargo/*.toml {real}/.cargo/*.toml {real}/.cargo/credentials.toml"
    );
    for namespaces in [true, false] {
        let config = config::Sandbox { namespaces, ..Default::default() };
        let sandbox = Sandbox::new(&config, &Env::of(&[("HOME", real), ("PATH", real)]));
        let output = Workspace::new(&sandbox).unwrap().run(&command).await.unwrap().output;
        assert!(output.starts_with("crate") && !output.contains("SECRET"), "{output}");
        let cached = home.path().join(".cargo/registry/cache/x");
        assert_eq!(
            (fs::read_to_string(&cached).unwrap().as_str(), cached.metadata().unwrap().mode() & 0o400),
            ("crate", 0o400)
        );
    }
}
