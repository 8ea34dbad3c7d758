//! The directory that is worked on: read once, copied for each agent, and compared with what they leave.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ignore::WalkBuilder;

use super::solution::{Change, Solution};
use crate::agent::Workspace;
use crate::error::{Error, ReadError};
use crate::lab::files::Files;
use crate::text::{self, re};

const MAX_FILES: usize = 20_000;
const MAX_BYTES: usize = 200 << 20;
const MAX_FILE_BYTES: u64 = 20 << 20;
const MAX_CHANGED_FILES: usize = 200;
const MAX_CHANGED_BYTES: usize = 2 << 20;
/// Folders of dependencies. They are not copied, but lent read-only.
const LENT: [&str; 3] = ["node_modules", ".venv", "venv"];

#[derive(Debug, Clone, PartialEq)]
pub struct File {
    pub bytes: Vec<u8>,
    pub is_executable: bool,
}

#[derive(Default)]
pub struct Project {
    pub files: BTreeMap<String, File>,
    /// Symbolic links that stay inside.
    links: BTreeMap<String, PathBuf>,
    /// By their path in the project.
    pub read_only_mounts: BTreeMap<String, PathBuf>,
    /// Its path from the top of its repository, with a slash. `git apply` skips a patch that lacks it.
    pub prefix: String,
    /// What was not copied, each with the reason.
    pub left_out: Vec<String>,
}

/// What tools make, and what we do.
fn is_made(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_ours =
        || path.join("leaderboard.md").exists() && path.parent().is_some_and(|above| above.ends_with("runs"));
    re!(r"^(?:\.git|\.hg|\.svn|\.unstuck|__pycache__|\.(?:pytest|mypy|ruff)_cache|\.nyc_output|\.tox|\.coverage|\.DS_Store)$").is_match(&name)
        || (path.is_dir() && (path.join("CACHEDIR.TAG").exists() || is_ours()))
}

fn is_lent(path: &Path) -> bool {
    path.is_dir() && (path.ends_with(LENT[0]) || path.join("pyvenv.cfg").exists())
}

fn holds_credentials(path: &str) -> bool {
    let names = re!(
        r"(?:^|/)(?:\.env(?:\.[\w.-]+)?|\.envrc|\.netrc|\.npmrc|\.pypirc|\.git-credentials|id_(?:rsa|dsa|ecdsa|ed25519)|credentials(?:\.\w+)?)$|(?:^|/)\.(?:ssh|aws|gnupg|kube|docker)/"
    );
    let is_source = re!(r"\.(?:example|sample|template|rs|py|go|[cm]?[jt]s|md)$").is_match(path);
    names.is_match(path) && !is_source
}

fn top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// All that ignore files let through. `in_copy` leaves out the rules of folders above, and the user's own.
fn walk(root: &Path, in_copy: bool) -> impl Iterator<Item = Result<(String, PathBuf)>> {
    let mut walker = WalkBuilder::new(root);
    let is_in_repository = !in_copy && top(root).is_some();
    walker
        .hidden(false)
        .require_git(is_in_repository)
        .parents(is_in_repository)
        .git_global(!in_copy)
        .sort_by_file_name(Ord::cmp);
    walker.filter_entry(|entry| entry.depth() == 0 || !(is_made(entry.path()) || is_lent(entry.path())));
    let root = root.to_owned();
    walker.build().skip(1).map(move |entry| {
        let path = entry?.into_path();
        Ok((path.strip_prefix(&root)?.to_string_lossy().into_owned(), path))
    })
}

fn read(path: &Path) -> Option<File> {
    let about =
        path.symlink_metadata().ok().filter(|about| about.is_file() && about.len() <= MAX_FILE_BYTES)?;
    Some(File { bytes: fs::read(path).ok()?, is_executable: about.permissions().mode() & 0o100 != 0 })
}

impl File {
    pub fn text(&self) -> Option<&str> {
        std::str::from_utf8(&self.bytes).ok().filter(|text| !text.contains('\0'))
    }
}

impl Project {
    /// With its uncommitted edits. `root` is a canonical path, and `tracked` files count even if they are ignored.
    pub fn from_disk(root: &Path, tracked: &[PathBuf]) -> Result<Self> {
        let (mut project, mut bytes) = (Self::default(), 0);
        project.lend("", root);
        for entry in walk(root, false) {
            let (name, path) = entry.with_context(|| format!("cannot read all of {}", root.display()))?;
            if path.is_symlink() {
                match path.canonicalize().ok().and_then(|real| Some(real.strip_prefix(root).ok()?.to_owned()))
                {
                    Some(target) => drop(project.links.insert(name, target)),
                    None => project.left_out.push(format!("{name} (a link that leads outside)")),
                }
            } else if path.is_dir() {
                project.lend(&format!("{name}/"), &path);
            } else {
                project.add(name, read(&path), &mut bytes)?;
            }
        }
        for (name, path) in
            tracked.iter().filter_map(|path| Some((path.strip_prefix(root).ok()?.to_str()?, path)))
        {
            let is_passed_over = path
                .ancestors()
                .take_while(|above| *above != root)
                .any(|above| is_made(above) || is_lent(above) || above.is_symlink());
            if !project.files.contains_key(name)
                && !is_passed_over
                && !holds_credentials(name)
                && path.is_file()
            {
                project.add(name.to_owned(), read(path), &mut bytes)?;
            }
        }
        let below = top(root).and_then(|top| root.strip_prefix(top).ok()).into_iter().flatten();
        project.prefix = below.map(|step| format!("{}/", step.display())).collect();
        Ok(project)
    }

    /// A folder as it is committed, with the dependencies that are installed in its place on disk.
    pub fn from_tree(files: &dyn Files, folder: &str, on_disk: &Path) -> Result<Self> {
        let (mut project, mut bytes) = (Self::default(), 0);
        project.prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        project.lend("", on_disk);
        for path in files
            .walk(folder)
            .into_iter()
            .filter(|path| !re!(r"^\.unstuck/|^problems/[^/]+/runs/").is_match(path))
        {
            let file = match files.read(&path, MAX_FILE_BYTES) {
                Err(ReadError::TooBig { .. }) => None,
                result => result?,
            };
            let file = file.map(|bytes| File { bytes, is_executable: files.is_executable(&path) });
            project.add(path[folder.len()..].trim_start_matches('/').to_owned(), file, &mut bytes)?;
        }
        project
            .read_only_mounts
            .retain(|name, _| !project.files.keys().any(|path| path.starts_with(&format!("{name}/"))));
        Ok(project)
    }

    fn lend(&mut self, prefix: &str, folder: &Path) {
        let found = LENT
            .iter()
            .map(|name| (format!("{prefix}{name}"), folder.join(name)))
            .filter(|(_, path)| is_lent(path));
        self.read_only_mounts.extend(found);
    }

    fn add(&mut self, name: String, file: Option<File>, bytes: &mut usize) -> Result<()> {
        match file {
            _ if holds_credentials(&name) => self.left_out.push(format!("{name} (it may hold credentials)")),
            None => self.left_out.push(format!("{name} (not a readable file of at most 20 MiB)")),
            Some(file) => {
                *bytes += file.bytes.len();
                self.files.insert(name, file);
            }
        }
        if self.files.len() > MAX_FILES || *bytes > MAX_BYTES {
            bail!(Error::usage(
                "the directory has more than 20,000 files or 200 MiB, and each worker would get a copy",
                "work in the folder that the task concerns, or list what it does not need in a file `.ignore`",
            ));
        }
        Ok(())
    }

    pub fn hash(&self) -> String {
        let files = self
            .files
            .iter()
            .map(|(name, file)| format!("{name} {} {}\n", file.is_executable, text::sha256(&file.bytes)));
        text::sha256(files.collect::<String>().as_bytes())
    }

    /// Fills a workspace with the project as it is after `solution`.
    pub fn lay_out(&self, workspace: &Workspace, solution: &Solution) -> Result<()> {
        let kept = self.files.iter().filter(|(name, _)| !solution.contains_key(*name));
        let changed = solution.iter().filter_map(|(name, change)| {
            Some((name, change.text.as_ref()?.as_bytes(), change.is_executable))
        });
        for (name, bytes, is_executable) in
            kept.map(|(name, file)| (name, &file.bytes[..], file.is_executable)).chain(changed)
        {
            workspace.put(name, bytes)?;
            if is_executable {
                fs::set_permissions(workspace.place(name)?, fs::Permissions::from_mode(0o755))?;
            }
        }
        let link = |name: &str, target: &Path| -> Result<()> {
            let place = workspace.place(name)?;
            place.parent().map(fs::create_dir_all).transpose()?;
            symlink(target, place).with_context(|| format!("cannot link {name}"))
        };
        for (name, target) in self.links.iter().filter(|(name, _)| !solution.contains_key(*name)) {
            link(name, &workspace.root().join(target))?;
        }
        for (name, real) in &self.read_only_mounts {
            if !name.ends_with(LENT[0]) {
                link(name, real)?;
                continue;
            }
            // Linked one by one, so that tools can still make their caches in it, and a workspace's own packages
            // lead to the copy.
            let origin = real.ancestors().nth(name.split('/').count()).unwrap_or(real);
            let below = |folder: &Path| {
                folder
                    .read_dir()
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|entry| entry.path())
                    .collect::<Vec<_>>()
            };
            let is_named = |path: &Path, start: &str| {
                path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(start.as_bytes()))
            };
            let packages = below(real)
                .into_iter()
                .flat_map(|path| if is_named(&path, "@") { below(&path) } else { vec![path] });
            for path in packages.filter(|path| !is_named(path, ".cache") && !is_named(path, ".vite")) {
                let own = path
                    .canonicalize()
                    .ok()
                    .and_then(|target| Some(target.strip_prefix(origin).ok()?.to_owned()));
                let own = own
                    .filter(|own| !own.iter().any(|step| step == LENT[0]))
                    .map(|own| workspace.root().join(own));
                link(
                    &format!("{name}/{}", path.strip_prefix(real)?.display()),
                    own.as_ref().unwrap_or(&path),
                )?;
            }
        }
        Ok(())
    }

    fn new_files(&self, workspace: &Workspace) -> impl Iterator<Item = String> {
        let files =
            walk(workspace.root(), true).take(MAX_FILES * 2).flatten().filter(|(_, path)| path.is_file());
        files.map(|(name, _)| name).filter(|name| !self.files.contains_key(name) && !holds_credentials(name))
    }

    /// The new files of a workspace, each by the outermost folder that is new too.
    pub fn generated_files(&self, workspace: &Workspace) -> Vec<String> {
        let is_new = |folder: &&str| {
            self.files.range(folder.to_string()..).next().is_none_or(|(path, _)| !path.starts_with(folder))
        };
        let outermost = |name: String| {
            name.match_indices('/').map(|(at, _)| &name[..=at]).find(is_new).unwrap_or(&name).to_owned()
        };
        BTreeSet::from_iter(self.new_files(workspace).map(outermost)).into_iter().collect()
    }

    /// How a workspace differs from the project, and the changes that a patch of text cannot carry.
    pub fn compare(
        &self,
        workspace: &Workspace,
        generated_files: &[String],
    ) -> Result<(Solution, Vec<String>)> {
        ensure!(!workspace.root().is_symlink(), "it replaced its copy with a link");
        let is_litter = |name: &String| {
            generated_files.iter().any(|left| name == left || (left.ends_with('/') && name.starts_with(left)))
        };
        let new = self.new_files(workspace).filter(|name| !is_litter(name));
        let (mut solution, mut dropped, mut bytes) = (Solution::new(), Vec::new(), 0);
        for name in self.files.keys().cloned().chain(new) {
            let Ok(place) = workspace.place(&name) else { continue };
            let (before, after) = (self.files.get(&name), read(&place));
            if before == after.as_ref() {
                continue;
            }
            match [before, after.as_ref()].map(|file| file.map(|file| file.text().map(str::to_owned))) {
                [Some(None), _] | [_, Some(None)] => dropped.push(name),
                [_, None] if place.is_file() => dropped.push(name),
                [_, text] => {
                    bytes += text.iter().flatten().map(String::len).sum::<usize>();
                    solution.insert(
                        name,
                        Change {
                            text: text.flatten(),
                            is_executable: after.is_some_and(|file| file.is_executable),
                        },
                    );
                }
            }
            ensure!(
                solution.len() <= MAX_CHANGED_FILES && bytes <= MAX_CHANGED_BYTES,
                "it changed more than 200 files or 2 MiB"
            );
        }
        Ok((solution, dropped))
    }
}
