//! What a project's own commands need from this machine: its toolchains and package caches, read-only, and
//! never the credentials that lie beside them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::env::Env;
use crate::text::re;

/// The parts of an installation's prefix. Not `share` or `etc`, which under a home directory hold secrets.
const PREFIX: [&str; 6] = ["bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg"];
/// Each variable that names a toolchain's folder, its place in the home directory, and the parts that are opened.
const HOMES: [(&str, &str, &[&str]); 4] = [
    ("RUSTUP_HOME", ".rustup", &["toolchains", "settings.toml"]),
    ("PYENV_ROOT", ".pyenv", &["bin", "libexec", "plugins", "pyenv.d", "shims", "version", "versions"]),
    ("PYTHONUSERBASE", ".local", &["lib"]),
    ("GOMODCACHE", "go/pkg/mod", &[""]),
];
const CARGO_CACHES: [&str; 3] = ["registry/index", "registry/cache", "git/checkouts"];
const PASSED_ON: [&str; 3] = ["RUSTUP_TOOLCHAIN", "PYENV_VERSION", "JAVA_HOME"];

#[derive(Default)]
pub struct Toolchains {
    pub(super) readable: Vec<PathBuf>,
    pub(super) path: Vec<PathBuf>,
    vars: Vec<(String, PathBuf)>,
    cargo: Option<PathBuf>,
}

impl Toolchains {
    /// `read_only_mounts` are a project's own folders of dependencies, and any that the user named.
    pub fn find(env: &Env, read_only_mounts: &[PathBuf]) -> Self {
        let home = env.get("HOME").map(PathBuf::from).unwrap_or_default();
        let mut found = Self { readable: read_only_mounts.to_vec(), ..Self::default() };
        let virtual_envs = env
            .get("VIRTUAL_ENV")
            .map(PathBuf::from)
            .into_iter()
            .chain(read_only_mounts.iter().filter(|folder| folder.join("pyvenv.cfg").exists()).cloned());
        for folder in virtual_envs
            .map(|folder| folder.join("bin"))
            .chain(std::env::split_paths(env.get("PATH").unwrap_or_default()))
        {
            if folder.is_absolute() && folder.is_dir() && !found.path.contains(&folder) {
                found.open_programs(&folder);
                found.path.push(folder);
            }
        }
        for (name, default, parts) in HOMES {
            let folder = env.get(name).map_or(home.join(default), PathBuf::from);
            if folder.is_dir() {
                found.readable.extend(parts.iter().map(|part| folder.join(part)));
                found.vars.push((name.into(), folder));
            }
        }
        found
            .vars
            .extend(PASSED_ON.iter().filter_map(|name| Some((name.to_string(), env.get(name)?.into()))));
        found.cargo = Some(env.get("CARGO_HOME").map_or(home.join(".cargo"), PathBuf::from))
            .filter(|folder| folder.is_dir());
        found.readable.extend(
            found
                .cargo
                .iter()
                .flat_map(|cargo| CARGO_CACHES.iter().chain(&["git/db"]).map(|part| cargo.join(part))),
        );
        // A grant covers all that is beneath it.
        let home = home.canonicalize().unwrap_or(home);
        found.readable.retain(|folder| folder.canonicalize().is_ok_and(|real| !home.starts_with(real)));
        found
    }

    /// Opens a folder on the PATH, with the installations that its interpreters belong to.
    fn open_programs(&mut self, folder: &Path) {
        let targets = ["python3", "node", "npm", "pytest", "ruff"]
            .iter()
            .filter_map(|name| folder.join(name).canonicalize().ok());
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

    /// Sets up a private home directory, and gives the variables for commands that run in `project`.
    pub fn prepare_home(&self, home: &Path, project: &Path) -> Result<Vec<(String, PathBuf)>> {
        fs::create_dir_all(home.join("tmp"))?;
        if let Some(cargo) = &self.cargo {
            // Cargo must write locks and unpack crates, so it gets a home of its own around the real caches.
            let own = home.join(".cargo");
            ["registry", "git"].iter().try_for_each(|part| fs::create_dir_all(own.join(part)))?;
            for part in CARGO_CACHES.iter().chain(&["git/db"]).filter(|part| cargo.join(part).exists()) {
                symlink(cargo.join(part), own.join(part))?;
            }
            let config =
                ["config.toml", "config"].iter().find_map(|name| fs::read_to_string(cargo.join(name)).ok());
            fs::write(own.join("config.toml"), sources_only(&config.unwrap_or_default()))?;
        }
        // An editable install points to the original, and the tests must import the copy.
        let imports = std::env::join_paths([project.join("src"), project.to_owned()])?;
        let fixed = [
            ("HOME", home.to_owned()),
            ("TMPDIR", home.join("tmp")),
            ("PYTHONPATH", imports.into()),
            ("PYTHONDONTWRITEBYTECODE", "1".into()),
            ("CARGO_NET_OFFLINE", "true".into()),
            ("CARGO_TARGET_DIR", home.join("target")),
            ("GOPROXY", "off".into()),
            ("npm_config_offline", "true".into()),
            ("npm_config_update_notifier", "false".into()),
            ("NO_COLOR", "1".into()),
            ("CI", "true".into()),
        ];
        Ok(fixed
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .chain(self.vars.iter().cloned())
            .collect())
    }
}

/// Of Cargo's config, only where registries and mirrors are, by which it finds their caches.
fn sources_only(config: &str) -> String {
    let mut config: toml::Table = config.parse().unwrap_or_default();
    config.retain(|name, _| ["source", "registries"].contains(&name));
    let entries =
        config.iter_mut().filter_map(|(_, group)| group.as_table_mut()).flat_map(|group| group.iter_mut());
    for entry in entries.filter_map(|(_, entry)| entry.as_table_mut()) {
        entry.retain(|key, value| {
            ["replace-with", "registry", "index"].contains(&key)
                && value.as_str().is_some_and(|text| !text.contains(['@', '?']))
        });
    }
    config.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cargos_mirrors_are_kept_and_its_tokens_are_not() {
        let config = "[registry]\ntoken = 'SECRET'\n[registries.a]\nindex = 'sparse+https://a/'\ntoken = 'SECRET'\n\
            [source.b]\nregistry = 'https://me:SECRET@b/'\n[env]\nKEY = 'SECRET'";
        let kept = sources_only(config);
        assert!(kept.contains("sparse+https://a/") && !kept.contains("SECRET"), "{kept}");
    }
}
