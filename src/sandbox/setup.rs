//! `[sandbox] setup`: the owner's command that installs dependencies.
//!
//! It runs in a copy of the lab in the user's cache, confined but with the network. The copy stays where it is,
//! since a virtual environment cannot be moved. What the command adds to it is lent to every workspace.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tracing::Instrument;

use super::access::{Access, Confinement};
use super::dependencies::{Dependencies, USUAL_NAMES};
use super::run::{self, ExitReason, Limits, describe_exit};
use super::toolchain::Toolchains;
use super::{credentials, registries, scratch};
use crate::cause::Cause;
use crate::env::Env;
use crate::error::{Error, ReadError};
use crate::git::Repo;
use crate::lab::config;
use crate::lab::files::Files;
use crate::progress;
use crate::text::{self, re};

const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);
const MAX_FILE_BYTES: u64 = 20 << 20;
const MAX_FILES: usize = 20_000;
/// The list of what the command made. It is written last, so a run that was cut short has none.
const RESULTS: &str = "results.json";

pub struct Setup<'a> {
    command: String,
    memory_bytes: u64,
    env: &'a Env,
    files: &'a dyn Files,
    /// The paths that are copied, in order.
    inputs: Vec<String>,
    /// Its place in the cache.
    folder: PathBuf,
}

impl<'a> Setup<'a> {
    /// `None` if the config has no command.
    pub fn new(config: &config::Sandbox, env: &'a Env, files: &'a dyn Files) -> Result<Option<Self>> {
        let Some(command) = config.setup.as_deref().filter(|command| !command.trim().is_empty()) else {
            return Ok(None);
        };
        let Some(cache) = env.cache() else {
            bail!(Error::usage(
                "there is nowhere to keep what `setup` installs",
                "set HOME or XDG_CACHE_HOME"
            ));
        };
        let named = named_files(command, files);
        let mut inputs = named.clone();
        add_files_below("", files, &mut inputs)?;
        inputs.retain(|path| !credentials::is_store(path));
        inputs.sort();
        inputs.dedup();

        let mut key = format!("{command}\n");
        for path in inputs.iter().filter(|path| named.contains(path) || lists_dependencies(path)) {
            key += &format!("{path} {}\n", text::sha256(&read(files, path)?.unwrap_or_default()));
        }
        Ok(Some(Self {
            command: command.to_owned(),
            memory_bytes: u64::from(config.memory_mb.get()) << 20,
            env,
            files,
            inputs,
            folder: cache.join("unstuck/setup").join(&text::sha256(key.as_bytes())[..16]),
        }))
    }

    pub fn copy(&self) -> PathBuf {
        self.folder.join("copy")
    }

    pub fn home(&self) -> PathBuf {
        self.folder.join("home")
    }

    /// What the command made, by the paths in the copy.
    pub fn results(&self) -> Result<Dependencies> {
        let names: Vec<String> = serde_json::from_slice(&fs::read(self.folder.join(RESULTS))?)?;
        Ok(names.into_iter().map(|name| (name.clone(), self.copy().join(name))).collect())
    }

    pub fn is_cached(&self) -> bool {
        // A virtual environment is of no use once the Python that it was made from is gone.
        let is_usable = |path: &PathBuf| {
            let python = path.join("bin/python3");
            path.exists() && (python.exists() || !python.is_symlink())
        };
        self.results().is_ok_and(|results| results.values().all(is_usable))
    }

    pub async fn run_unless_cached(
        &self,
        root: &Path,
        readable: &[PathBuf],
        confinement: &Confinement,
    ) -> Result<()> {
        let lock = self.lock().await.with_context(|| format!("cannot lock {}", self.folder.display()))?;
        // The lock's time says when this result was last used.
        lock.set_modified(std::time::SystemTime::now())?;
        if !self.is_cached() {
            self.remove_unused_neighbours();
            self.run(root, readable, confinement).instrument(progress::activity("set up")).await?;
        }
        Ok(())
    }

    /// Waits for any other process that is running the same setup.
    async fn lock(&self) -> Result<File> {
        self.folder.parent().map(fs::create_dir_all).transpose()?;
        let file = File::create(self.folder.with_extension("lock"))?;
        Ok(tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await??)
    }

    fn remove_unused_neighbours(&self) {
        for entry in self.folder.with_file_name("").read_dir().into_iter().flatten().flatten() {
            let age =
                entry.metadata().and_then(|about| about.modified()).ok().and_then(|time| time.elapsed().ok());
            let is_lock = entry.path().extension().is_some_and(|ending| ending == "lock");
            if is_lock && age.is_some_and(|age| age > KEPT_FOR) {
                _ = scratch::remove(&entry.path().with_extension(""))
                    .and_then(|()| fs::remove_file(entry.path()));
            }
        }
    }

    async fn run(&self, root: &Path, readable: &[PathBuf], confinement: &Confinement) -> Result<()> {
        scratch::remove(&self.folder)?;
        self.write_inputs()?;
        let readable = [readable, &registries::named_paths(self.env)].concat();
        let toolchains = Toolchains::without_packages(self.env, &readable);
        fs::create_dir_all(self.home())?;
        let (copy, home) = (self.copy().canonicalize()?, self.home().canonicalize()?);
        let vars = [toolchains.prepare_home(&home)?, registries::variables(self.env)].concat();
        registries::copy_configs(self.env, &home)?;
        let mut access = Access {
            folder: copy.clone(),
            writable: vec![copy.clone(), home],
            readable: [toolchains.readable, registries::NETWORK_FILES.map(PathBuf::from).to_vec()].concat(),
            has_network: true,
        };
        // Python's build tools often take the package's version from git's tags.
        let is_python_package = ["pyproject.toml", "setup.py"].iter().any(|name| self.files.exists(name));
        let repo = Repo::discover(root, self.env).ok().flatten();
        let history = match repo.filter(|_| is_python_package && root.join(".git").exists()) {
            Some(repo) => repo.export_history(|path| self.has_input(path)).await.ok(),
            None => None,
        };
        if let Some(history) = &history {
            history.attach_to(&copy)?;
            access.readable.push(history.objects());
        }

        let limits = Limits { time: TIME_LIMIT, memory_bytes: self.memory_bytes, output_bytes: 20_000 };
        let ran = run::run(&with_virtual_env(&self.command), &vars, &access, confinement, &limits).await;
        let ran = ran.map_err(|error| run::cannot_confine(&error))?;
        if ran.end != ExitReason::Exited(0) {
            scratch::remove(&self.folder)?;
            let output = self.env.scrub(&text::both_ends(&ran.output, 1_500));
            bail!(Error::external(
                Cause::Check,
                format!("`setup` under [sandbox] fails ({}):\n{output}", describe_exit(&ran)),
                "correct it in unstuck.toml; it runs in `sh`, in a copy of the files, with no keys and no `sudo`",
            ));
        }
        let mut made = Vec::new();
        self.add_new_paths("", &mut made)?;
        Ok(fs::write(self.folder.join(RESULTS), serde_json::to_vec(&made)?)?)
    }

    fn write_inputs(&self) -> Result<()> {
        fs::create_dir_all(self.copy())?;
        for path in &self.inputs {
            let Some(bytes) = read(self.files, path)? else { continue };
            let place = self.copy().join(path);
            place.parent().map(fs::create_dir_all).transpose()?;
            fs::write(&place, bytes).with_context(|| format!("cannot write {}", place.display()))?;
            if self.files.is_executable(path) {
                fs::set_permissions(place, fs::Permissions::from_mode(0o755))?;
            }
        }
        Ok(())
    }

    fn has_input(&self, path: &str) -> bool {
        self.inputs.binary_search_by(|input| input.as_str().cmp(path)).is_ok()
    }

    /// The files and folders below `prefix` that are no inputs, each by the outermost folder that is new too.
    fn add_new_paths(&self, prefix: &str, made: &mut Vec<String>) -> Result<()> {
        for entry in self.copy().join(prefix).read_dir()? {
            let entry = entry?;
            let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
            let folder = format!("{path}/");
            let next = self.inputs.get(self.inputs.partition_point(|input| *input < folder));
            if entry.file_type()?.is_dir() && next.is_some_and(|input| input.starts_with(&folder)) {
                self.add_new_paths(&folder, made)?;
            } else if !self.has_input(&path) && path != ".git" && !entry.file_type()?.is_symlink() {
                made.push(path);
            }
        }
        Ok(())
    }
}

/// `None` for a file that is too large to copy.
fn read(files: &dyn Files, path: &str) -> Result<Option<Vec<u8>>, ReadError> {
    match files.read(path, MAX_FILE_BYTES) {
        Err(ReadError::TooBig { .. } | ReadError::LfsPointer { .. }) => Ok(None),
        result => result,
    }
}

/// The files that the command names, as in `pip install -r deps.txt`, and those in the folders that it names.
fn named_files(command: &str, files: &dyn Files) -> Vec<String> {
    let words = re!(r"[\w.@+/-]+").find_iter(command).map(|word| word.as_str().trim_start_matches("./"));
    let is_inside =
        |path: &&str| !path.split('/').any(|step| matches!(step, "" | "." | "..") || is_left_out(step));
    let mut named = Vec::new();
    for path in
        words.map(|word| word.trim_end_matches('/')).filter(is_inside).filter(|path| files.exists(path))
    {
        // A folder that it only goes into is no input as a whole.
        if files.list(path).is_empty() {
            named.push(path.to_owned());
        } else if !command.contains(&format!("cd {path}")) {
            _ = add_files_below(&format!("{path}/"), files, &mut named);
        }
    }
    named
}

fn is_left_out(name: &str) -> bool {
    USUAL_NAMES.contains(&name) || [".git", ".unstuck", "__pycache__", "target"].contains(&name)
}

/// A lab's problems are left out, since they are large and change with every wake.
fn add_files_below(prefix: &str, files: &dyn Files, paths: &mut Vec<String>) -> Result<()> {
    for name in files.list(prefix.trim_end_matches('/')).into_iter().filter(|name| !is_left_out(name)) {
        let path = format!("{prefix}{name}");
        if path == "problems" || path == "runs" {
            continue;
        } else if files.list(&path).is_empty() {
            paths.push(path);
        } else {
            add_files_below(&format!("{path}/"), files, paths)?;
        }
        if paths.len() > MAX_FILES {
            bail!(Error::usage(
                "`setup` would run in a copy of more than 20,000 files",
                "install the dependencies yourself into .venv or node_modules, and remove `setup`",
            ));
        }
    }
    Ok(())
}

/// Whether a change to this file calls for a new run.
fn lists_dependencies(path: &str) -> bool {
    re!(
        r"(?:^|/)(?:[\w.-]*(?:requirements|constraints)[\w./-]*\.(?:txt|in)|pyproject\.toml|setup\.(?:py|cfg)|Pipfile|package(?:-lock)?\.json|pnpm-lock\.yaml|Cargo\.toml|go\.(?:mod|sum)|Gemfile|[\w.-]+\.lock|[Mm]akefile)$"
    )
    .is_match(path)
}

/// A bare `pip install` needs somewhere to install to, so it gets a virtual environment.
fn with_virtual_env(command: &str) -> String {
    let needs_one = re!(r"\bpip[\d.]* +(?:-\S+ +)*install\b").is_match(command)
        && !re!(r"venv|virtualenv|--user|--target|--prefix| -t ").is_match(command);
    if needs_one {
        format!("python3 -m venv .venv && . .venv/bin/activate || exit\n{command}")
    } else {
        command.to_owned()
    }
}
