//! What commands need from this machine: its toolchains and package caches, read-only, and
//! never the credentials that lie beside them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;

#[cfg(target_os = "linux")]
use super::linux as platform;
#[cfg(target_os = "macos")]
use super::macos as platform;
use super::registries;
use crate::env::Env;
use crate::text::re;

/// The parts of an installation's prefix. Not `share` or `etc`, which under a home directory hold secrets.
const PREFIX: [&str; 6] = ["bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg"];
/// rustup stops unless it sees `update-hashes`, which it would otherwise make.
const RUSTUP: [&str; 3] = ["toolchains", "settings.toml", "update-hashes"];
const PYENV: [&str; 7] = ["bin", "libexec", "plugins", "pyenv.d", "shims", "version", "versions"];
/// Each variable that names a toolchain's folder, its place in the home directory, and the parts that are opened.
const TOOLCHAINS: [(&str, &str, &[&str]); 2] =
    [("RUSTUP_HOME", ".rustup", &RUSTUP), ("PYENV_ROOT", ".pyenv", &PYENV)];
/// The same for the folders that packages are installed in.
const PACKAGES: [(&str, &str, &[&str]); 2] =
    [("PYTHONUSERBASE", ".local", &["lib"]), ("GOMODCACHE", "go/pkg/mod", &[""])];
const CARGO_CACHES: [&str; 4] = ["registry/index", "registry/cache", "git/checkouts", "git/db"];
const PASSED_ON: [&str; 3] = ["RUSTUP_TOOLCHAIN", "PYENV_VERSION", "JAVA_HOME"];
const OFFLINE: [(&str, &str); 4] =
    [("CARGO_NET_OFFLINE", "true"), ("GOPROXY", "off"), ("npm_config_offline", "true"), ("UV_OFFLINE", "1")];

pub type Vars = Vec<(String, PathBuf)>;

#[derive(Default)]
pub struct Toolchains {
    pub readable: Vec<PathBuf>,
    path: Vec<PathBuf>,
    vars: Vars,
    cargo_config: String,
    cargo_caches: Option<PathBuf>,
    /// The folders that `setup` made in its own home directory.
    home_folders: Vec<PathBuf>,
}

fn owners_folder(env: &Env, variable: &str, in_home: &str) -> PathBuf {
    let home = Path::new(env.get("HOME").unwrap_or_default());
    env.get(variable).map_or(home.join(in_home), PathBuf::from)
}

impl Toolchains {
    /// The programs alone, for `setup`, which installs packages of its own.
    ///
    /// `folders` may be read too, and the virtual environments among them come first on the PATH.
    pub fn without_packages(env: &Env, folders: &[PathBuf]) -> Self {
        let mut found = Self { readable: folders.to_vec(), ..Self::default() };
        let virtual_envs = folders.iter().filter(|folder| folder.join("pyvenv.cfg").exists());
        let owners = std::env::split_paths(env.get("PATH").unwrap_or_default());
        for folder in virtual_envs.map(|folder| folder.join("bin")).chain(owners) {
            found.add_to_path(folder);
        }
        for (name, in_home, parts) in TOOLCHAINS {
            found.open(name, owners_folder(env, name, in_home), parts);
        }
        found
            .vars
            .extend(PASSED_ON.iter().filter_map(|name| Some((name.to_string(), env.get(name)?.into()))));
        found.cargo_config = registries::cargo_config(&owners_folder(env, "CARGO_HOME", ".cargo"));
        found.close_home(env);
        found
    }

    /// With the installed packages: those in `setup_home` of each kind that it has, and else the owner's.
    pub fn with_packages(env: &Env, folders: &[PathBuf], setup_home: Option<&Path>) -> Self {
        let mut found = Self::without_packages(env, folders);
        let from_setup = |in_home: &str, part: &str| {
            setup_home.map(|home| home.join(in_home)).filter(|folder| folder.join(part).is_dir())
        };
        for (name, in_home, parts) in PACKAGES {
            let folder = from_setup(in_home, parts[0]).unwrap_or(owners_folder(env, name, in_home));
            found.open(name, folder, parts);
        }
        let cargo = from_setup(".cargo", "registry").unwrap_or(owners_folder(env, "CARGO_HOME", ".cargo"));
        found.readable.extend(CARGO_CACHES.map(|part| cargo.join(part)));
        found.cargo_caches = Some(cargo);
        if let Some(home) = setup_home {
            found.readable.push(home.to_owned());
            found.path.extend([".local/bin", ".cargo/bin", "go/bin", "bin"].map(|name| home.join(name)));
            let is_writable_cache = re!(r"/(?:\.cache|\.cargo|\.config|\.local|\.npm|\.pip|go|target|tmp)$");
            let entries = home.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            found.home_folders =
                entries.filter(|path| !is_writable_cache.is_match(&path.to_string_lossy())).collect();
        }
        found.vars.extend(OFFLINE.map(|(name, value)| (name.to_owned(), value.into())));
        found.close_home(env);
        found
    }

    fn open(&mut self, variable: &str, folder: PathBuf, parts: &[&str]) {
        if folder.is_dir() {
            self.readable.extend(parts.iter().map(|part| folder.join(part)));
            self.vars.push((variable.into(), folder));
        }
    }

    /// A grant covers all that is beneath it, so none may hold the home directory.
    fn close_home(&mut self, env: &Env) {
        let home = Path::new(env.get("HOME").unwrap_or("/"));
        let home = home.canonicalize().unwrap_or(home.to_owned());
        self.readable.retain(|folder| folder.canonicalize().is_ok_and(|real| !home.starts_with(real)));
    }

    fn add_to_path(&mut self, folder: PathBuf) {
        if !folder.is_absolute() || !folder.is_dir() || self.path.contains(&folder) {
            return;
        }
        if let Some(manager) = folder.parent().filter(|_| folder.ends_with("shims")) {
            // Other version managers need the owner's config. Their shims would fail, and hide the system's programs.
            if !manager.join("versions").is_dir() {
                return;
            }
            self.readable.extend(PYENV.map(|part| manager.join(part)));
        }
        self.open_programs(&folder);
        self.path.push(folder);
    }

    /// Opens a folder on the PATH, with the installations that its interpreters belong to.
    fn open_programs(&mut self, folder: &Path) {
        let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
        let targets = ["python3", "node", "npm", "pytest", "ruff"]
            .iter()
            .map(|name| folder.join(name))
            .filter(|program| program.exists())
            .flat_map(|program| std::iter::successors(follow(&program), follow));
        let base = fs::read_to_string(folder.join("../pyvenv.cfg")).ok();
        let base = base.and_then(|config| {
            Some(PathBuf::from(re!(r"(?m)^home\s*=\s*(.+?)\s*$").captures(&config)?.get(1)?.as_str()))
        });
        let folders = [folder.to_owned()]
            .into_iter()
            .chain(base)
            .chain(targets.filter_map(|target| Some(target.parent()?.to_owned())));
        for folder in folders {
            match folder.parent().filter(|_| folder.ends_with("bin")) {
                Some(prefix) if prefix.join("go.env").exists() => self.readable.push(prefix.to_owned()),
                Some(prefix) => self.readable.extend(PREFIX.map(|part| prefix.join(part))),
                None if folder.join(".git").exists() => {}
                None => self.readable.push(folder),
            }
        }
    }

    /// Sets up a private home directory, and gives the variables for commands.
    pub fn prepare_home(&self, home: &Path) -> Result<Vars> {
        // Cargo must write locks and unpack crates, so it gets a home of its own around the real caches.
        let cargo = home.join(".cargo");
        fs::create_dir_all(home.join("tmp"))?;
        fs::create_dir_all(&cargo)?;
        fs::write(cargo.join("config.toml"), &self.cargo_config)?;
        for part in CARGO_CACHES {
            if let Some(cache) =
                self.cargo_caches.as_ref().map(|real| real.join(part)).filter(|it| it.exists())
            {
                cargo.join(part).parent().map(fs::create_dir_all).transpose()?;
                symlink(cache, cargo.join(part))?;
            }
        }
        for folder in &self.home_folders {
            symlink(folder, home.join(folder.file_name().unwrap_or_default()))?;
        }
        let path = self.path.iter().cloned().chain(std::env::split_paths(platform::PATH));
        let fixed = [
            ("PATH", std::env::join_paths(path)?.into()),
            ("HOME", home.to_owned()),
            ("TMPDIR", home.join("tmp")),
            ("PYTHONDONTWRITEBYTECODE", "1".into()),
            ("CARGO_TARGET_DIR", home.join("target")),
            ("PIP_DISABLE_PIP_VERSION_CHECK", "1".into()),
            ("npm_config_update_notifier", "false".into()),
            // The system's config is closed, and git stops at one that it may not read.
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("NO_COLOR", "1".into()),
            ("CI", "true".into()),
        ];
        Ok(fixed.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(self.vars.clone()).collect())
    }
}
