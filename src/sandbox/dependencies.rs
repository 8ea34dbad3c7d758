//! Folders of installed packages. A workspace gets links to them, and can only read them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub const NODE_MODULES: &str = "node_modules";
pub const USUAL_NAMES: [&str; 3] = [NODE_MODULES, ".venv", "venv"];

/// Where each really is, by its path in a workspace.
pub type Dependencies = BTreeMap<String, PathBuf>;

pub fn is_folder_of_packages(path: &Path) -> bool {
    path.is_dir() && (path.ends_with(NODE_MODULES) || path.join("pyvenv.cfg").exists())
}

/// Those directly in `folder`, with `prefix` before their names.
pub fn find(prefix: &str, folder: &Path) -> Dependencies {
    let usual = USUAL_NAMES.iter().map(|name| (format!("{prefix}{name}"), folder.join(name)));
    usual.filter(|(_, path)| is_folder_of_packages(path)).collect()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The folder of the project that a dependency was installed for.
fn origin<'p>(name: &str, real: &'p Path) -> &'p Path {
    real.ancestors().nth(name.split('/').count()).unwrap_or(real)
}

/// Links them into `root`, except where it has a file of that name already.
pub fn link(root: &Path, dependencies: &Dependencies) -> Result<()> {
    for (name, real) in dependencies {
        let place = root.join(name);
        if place.symlink_metadata().is_ok() {
            continue;
        }
        if name.ends_with(NODE_MODULES) {
            link_node_modules(root, name, real)
        } else {
            make_link(real, &place)
        }
        .with_context(|| format!("cannot link {name}"))?;
    }
    Ok(())
}

fn make_link(target: &Path, place: &Path) -> Result<()> {
    place.parent().map(fs::create_dir_all).transpose()?;
    Ok(symlink(target, place)?)
}

/// Linked one by one, so that tools can still make their caches in it, and a workspace's own packages lead to
/// the copy.
fn link_node_modules(root: &Path, name: &str, real: &Path) -> Result<()> {
    let starts = |path: &Path, start: &str| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(start.as_bytes()))
    };
    let packages = entries(real)
        .into_iter()
        .flat_map(|path| if starts(&path, "@") { entries(&path) } else { vec![path] });
    for package in packages.filter(|path| !starts(path, ".cache") && !starts(path, ".vite")) {
        let target = package.canonicalize().unwrap_or(package.clone());
        let target = match target.strip_prefix(origin(name, real)) {
            Ok(own) if !own.iter().any(|step| step == NODE_MODULES) => root.join(own),
            _ => package.clone(),
        };
        make_link(&target, &root.join(name).join(package.strip_prefix(real)?))?;
    }
    Ok(())
}

/// The project's own folders that `pip install --editable` has put on Python's path, from the project's root.
pub fn editable_folders(dependencies: &Dependencies) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for (name, real) in dependencies.iter().filter(|(_, real)| real.join("pyvenv.cfg").exists()) {
        let installed =
            entries(&real.join("lib")).into_iter().flat_map(|lib| entries(&lib.join("site-packages")));
        for path_file in installed.filter(|path| path.extension().is_some_and(|ending| ending == "pth")) {
            let text = fs::read_to_string(path_file).unwrap_or_default();
            let own = text.lines().filter_map(|line| Path::new(line).strip_prefix(origin(name, real)).ok());
            folders.extend(own.map(Path::to_owned));
        }
    }
    folders
}
