//! A lab in a temporary folder, and the binary run in it with a cleared environment.

pub mod crew;
pub mod github;
pub mod http;
pub mod model;
pub mod pages;
mod wire;

use std::io::Write;
use std::os::fd::FromRawFd;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

pub use model::{Act, Model, Wire};
use serde_json::Value;
use tempfile::TempDir;

pub const KEY: &str = "sk-test-0123456789";
/// In place of an exit code, for a process that a signal ended.
pub const KILLED: i32 = -1;
pub const SPEC: &str =
    "# Spec: t\n\n### M1: Cost\n- **Task:** Find the cost.\n- **Done-criteria:**\n  - Names a cost\n";

#[derive(Clone)]
pub struct Lab {
    home: Arc<TempDir>,
    pub dir: PathBuf,
    pub vars: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{self:#?}");
        self
    }

    /// Asserts the exit code, and one message that holds these words and a next step.
    #[track_caller]
    pub fn fails(self, code: i32, words: &[&str]) -> Self {
        assert_eq!(
            (self.code, self.err.lines().filter(|line| line.starts_with("error: ")).count()),
            (code, 1),
            "{self:#?}"
        );
        has(&self.err, words);
        has(&self.err, &["next: "]);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().out).unwrap()
    }
}

#[track_caller]
pub fn has(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "`{word}` is not in:\n{text}");
    }
}

#[track_caller]
pub fn lacks(text: &str, words: &[&str]) {
    for word in words {
        assert!(!text.contains(word), "`{word}` is in:\n{text}");
    }
}

impl Lab {
    /// An empty folder.
    pub fn empty() -> Self {
        let home = TempDir::new().unwrap();
        let dir = home.path().canonicalize().unwrap().join("lab");
        std::fs::create_dir(&dir).unwrap();
        let lab = Self { home: Arc::new(home), dir, vars: Vec::new() };
        lab.with("UNSTUCK_WEB_ALLOW", "127.0.0.1").with("UNSTUCK_NOW", "2026-03-01T12:00:00Z")
    }

    pub fn new(model: &Model) -> Self {
        let lab = Self::empty().using(model);
        lab.run(&["init"]).ok();
        lab
    }

    /// A lab whose problem `p` has a brief and nothing else.
    pub fn briefed(model: &Model) -> Self {
        let lab = Self::new(model);
        lab.commit(&[("problems/p/problem.md", "# What does it cost?\n")]);
        lab
    }

    /// A lab whose problem `p` is ready for a draft.
    pub fn planned(model: &Model) -> Self {
        let lab = Self::briefed(model);
        lab.commit(&[("problems/p/spec.md", SPEC)]);
        lab
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.vars.push((name.into(), value.into()));
        self
    }

    /// Lets the binary find this machine's Rust, though its home directory is a new one.
    pub fn with_toolchains(self) -> Self {
        let place = |name, default| {
            std::env::var(name).unwrap_or_else(|_| format!("{}/{default}", std::env::var("HOME").unwrap()))
        };
        self.with("RUSTUP_HOME", &place("RUSTUP_HOME", ".rustup"))
            .with("CARGO_HOME", &place("CARGO_HOME", ".cargo"))
    }

    pub fn using(self, model: &Model) -> Self {
        let url = model.server.url("");
        match model.wire {
            Wire::Messages => self
                .with("UNSTUCK_MODEL", "anthropic/claude-sonnet-5-6")
                .with("ANTHROPIC_BASE_URL", &url)
                .with("ANTHROPIC_API_KEY", KEY),
            _ => self
                .with("UNSTUCK_MODEL", "openai/gpt-6.2-sol")
                .with("OPENAI_BASE_URL", &format!("{url}/v1"))
                .with("OPENAI_API_KEY", KEY),
        }
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.home.path());
        command.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(&self.dir).stdin(Stdio::null());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        // With this variable, a benchmark can measure an installed build or an earlier release.
        let binary = std::env::var("UNSTUCK_TEST_BINARY");
        let mut command = self.program(binary.as_deref().unwrap_or(env!("CARGO_BIN_EXE_unstuck")));
        command.envs(self.vars.iter().cloned()).args(args);
        command
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Ran {
        Self::ended(self.start(args))
    }

    pub fn start(&self, args: &[&str]) -> Child {
        self.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Runs a command at a terminal at which this has been typed.
    #[track_caller]
    pub fn typing(&self, args: &[&str], keys: &str) {
        let (mut ends, none) = ([0; 2], std::ptr::null_mut);
        // SAFETY: `openpty` fills in two new descriptors, which nothing else owns.
        let [keyboard, terminal] = unsafe {
            assert_eq!(
                libc::openpty(&raw mut ends[0], &raw mut ends[1], none(), none().cast(), none().cast()),
                0
            );
            ends.map(|end| std::fs::File::from_raw_fd(end))
        };
        (&keyboard).write_all(keys.as_bytes()).unwrap();
        assert!(
            self.command(args)
                .stdin(terminal.try_clone().unwrap())
                .stderr(terminal)
                .output()
                .unwrap()
                .status
                .success()
        );
    }

    /// Runs a command in each lab at once. All must succeed.
    pub fn together(labs: &[Self], args: &[&str]) -> Vec<Ran> {
        let children: Vec<Child> = labs.iter().map(|lab| lab.start(args)).collect();
        children.into_iter().map(|child| Self::ended(child).ok()).collect()
    }

    /// The same lab, with the clock at a time of the first of March, or at a later date.
    pub fn at(&self, time: &str) -> Self {
        let time = if time.contains('-') { format!("{time}:00Z") } else { format!("2026-03-01T{time}:00Z") };
        self.clone().with("UNSTUCK_NOW", &time)
    }

    /// A wake that is killed when it comes to this fail point for the `nth` time.
    #[track_caller]
    pub fn kill_at(&self, point: &str, nth: usize) {
        let ran = self.clone().with("FAILPOINTS", &format!("{point}={}*off->return", nth - 1)).run(&["run"]);
        assert_eq!(ran.code, KILLED, "{ran:#?}");
    }

    /// Installs a shell script as a hook of the repository at `git_dir`.
    pub fn hook(git_dir: &std::path::Path, name: &str, script: &str) {
        // Written by another process: one of ours that forks while the file is open would keep it from running.
        let write = [
            "-c",
            r#"mkdir -p hooks; printf '#!/bin/sh\n%s\n' "$2" >"hooks/$1"; chmod +x "hooks/$1""#,
            "-",
            name,
            script,
        ];
        assert!(Command::new("sh").args(write).current_dir(git_dir).status().unwrap().success());
    }

    pub fn total(&self) -> f64 {
        self.run(&["status", "--json"]).json()["spend"]["total_usd"].as_f64().unwrap()
    }

    /// The tags on the remote's branch, oldest first.
    pub fn tags(&self) -> String {
        let log =
            self.git(&["-C", self.remote().to_str().unwrap(), "log", "--reverse", "--format=%s", "main"]);
        log.lines().filter(|line| line.starts_with('[')).map(|line| line.split(' ').next().unwrap()).collect()
    }

    #[track_caller]
    pub fn ended(child: Child) -> Ran {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let ran = Ran {
            code: output.status.code().unwrap_or(KILLED),
            out: text(output.stdout),
            err: text(output.stderr),
        };
        lacks(&format!("{}{}", ran.out, ran.err), &["panicked", KEY, "\u{1b}"]);
        ran
    }

    /// One wake, which must land exactly one commit and leave nothing uncommitted. Gives its subject.
    #[track_caller]
    pub fn wake(&self) -> String {
        let before = self.commits();
        let ran = self.run(&["run"]).ok();
        assert_eq!(
            (self.commits(), self.git(&["status", "--porcelain"])),
            (before + 1, String::new()),
            "{ran:#?}"
        );
        self.git(&["log", "-1", "--format=%s"])
    }

    /// The phase that is next.
    #[track_caller]
    pub fn next(&self) -> String {
        self.run(&["next", "--json"]).json()["phase"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let identity = ["-c", "user.name=Owner", "-c", "user.email=owner@localhost"];
        let output = self.program("git").args(identity).args(args).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    pub fn commits(&self) -> usize {
        self.git(&["rev-list", "--count", "HEAD"]).parse().unwrap()
    }

    pub fn message(&self) -> String {
        self.git(&["log", "-1", "--format=%B"])
    }

    /// A trailer of the last commit, as git reads it.
    pub fn trailer(&self, key: &str) -> String {
        self.git(&["log", "-1", &format!("--format=%(trailers:key={key},valueonly)")])
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.dir.join(path)).unwrap()
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.dir.join(folder)).into_iter().flatten();
        let mut names: Vec<String> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A person's commit of these files, and of anything else that is uncommitted.
    pub fn commit(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, content)| self.write(path, content));
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message", "By hand"]);
    }

    pub fn push(&self, files: &[(&str, &str)]) {
        self.commit(files);
        self.git(&["push", "--quiet"]);
    }

    pub fn remote(&self) -> PathBuf {
        self.home.path().join("remote.git")
    }

    pub fn hosted(self) -> Self {
        let remote = self.remote().display().to_string();
        self.git(&["init", "--quiet", "--bare", "--initial-branch=main", &remote]);
        self.git(&["remote", "add", "origin", &remote]);
        self.git(&["push", "--quiet", "--set-upstream", "origin", "main"]);
        self
    }

    pub fn fresh_clone(&self, options: &[&str]) -> Self {
        let dir = tempfile::tempdir_in(self.home.path()).unwrap().keep();
        let url = format!("file://{}", self.remote().display());
        self.git(&[&["clone", "--quiet", &url, dir.to_str().unwrap()], options].concat());
        Self { dir, ..self.clone() }
    }
}
