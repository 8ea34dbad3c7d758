//! The directory that is worked on, as it was read once at the start.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::ignored::{self, Ignored};
use super::walk::{File, GitRules, MAX_FILE_BYTES, is_made, read, top, walk};
use crate::error::{Error, ReadError};
use crate::lab::files::Files;
use crate::sandbox::credentials;
use crate::sandbox::dependencies::{self, Dependencies, is_folder_of_packages};
use crate::text::{self, re};

pub const MAX_FILES: usize = 20_000;
const MAX_BYTES: usize = 200 << 20;

#[derive(Default)]
pub struct Project {
    pub files: BTreeMap<String, File>,
    /// Symbolic links that stay inside.
    pub(super) links: BTreeMap<String, PathBuf>,
    pub dependencies: Dependencies,
    pub(super) ignored: Ignored,
    /// Its path from the top of its repository, with a slash. `git apply` skips a patch that lacks it.
    pub prefix: String,
    /// What was not copied, each with the reason.
    pub left_out: Vec<String>,
}

impl Project {
    /// With its uncommitted edits. `root` is a canonical path, and `tracked` files count even if they are ignored.
    pub fn from_disk(root: &Path, tracked: &[PathBuf]) -> Result<Self> {
        let (mut project, mut bytes) = (Self::default(), 0);
        project.dependencies = dependencies::find("", root);
        for entry in walk(root, GitRules::All) {
            let (name, path) = entry.with_context(|| format!("cannot read all of {}", root.display()))?;
            if path.is_symlink() {
                match path.canonicalize().ok().and_then(|real| Some(real.strip_prefix(root).ok()?.to_owned()))
                {
                    Some(target) => drop(project.links.insert(name, target)),
                    None => project.left_out.push(format!("{name} (a link that leads outside)")),
                }
            } else if path.is_dir() {
                project.dependencies.extend(dependencies::find(&format!("{name}/"), &path));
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
                .any(|above| is_made(above) || is_folder_of_packages(above) || above.is_symlink());
            if !project.files.contains_key(name)
                && !is_passed_over
                && !credentials::is_store(name)
                && path.is_file()
            {
                project.add(name.to_owned(), read(path), &mut bytes)?;
            }
        }
        let below = top(root).and_then(|top| root.strip_prefix(top).ok()).into_iter().flatten();
        project.prefix = below.map(|step| format!("{}/", step.display())).collect();
        project.ignored = ignored::find(root, &project.files);
        Ok(project)
    }

    /// A folder as it is committed, with the dependencies and ignored files that are in its place on disk.
    pub fn from_tree(files: &dyn Files, folder: &str, on_disk: &Path) -> Result<Self> {
        let (mut project, mut bytes) = (Self::default(), 0);
        project.prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        project.dependencies = dependencies::find("", on_disk);
        // What wakes write is left out, or each of them would change the project and so start a new run.
        let is_the_labs = |path: &String| {
            re!(r"^\.unstuck/|^problems/[^/]+/(?:runs/|state\.md$)").is_match(path)
                || (folder.is_empty() && path.starts_with("problems/"))
        };
        for path in files.walk(folder).into_iter().filter(|path| !is_the_labs(path)) {
            let file = match files.read(&path, MAX_FILE_BYTES) {
                Err(ReadError::TooBig { .. }) => None,
                result => result?,
            };
            let file = file.map(|bytes| File { bytes, is_executable: files.is_executable(&path) });
            project.add(path[folder.len()..].trim_start_matches('/').to_owned(), file, &mut bytes)?;
        }
        project
            .dependencies
            .retain(|name, _| !project.files.keys().any(|path| path.starts_with(&format!("{name}/"))));
        project.ignored = ignored::find(on_disk, &project.files);
        Ok(project)
    }

    /// One file on disk, under its own name.
    pub fn of_file(path: &Path) -> Result<Self> {
        let mut project = Self::default();
        project.add(
            path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            read(path),
            &mut 0,
        )?;
        Ok(project)
    }

    /// Committed files, each under a new name. `paths` has the path in the lab, and then that name.
    pub fn from_files(files: &dyn Files, paths: impl Iterator<Item = (String, String)>) -> Result<Self> {
        let (mut project, mut bytes) = (Self::default(), 0);
        for (path, name) in paths {
            let file =
                File { bytes: files.existing_bytes(&path)?, is_executable: files.is_executable(&path) };
            project.add(name, Some(file), &mut bytes)?;
        }
        Ok(project)
    }

    fn add(&mut self, name: String, file: Option<File>, bytes: &mut usize) -> Result<()> {
        match file {
            _ if credentials::is_store(&name) => {
                self.left_out.push(format!("{name} (it may hold credentials)"))
            }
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

    /// The paths of the files that git ignores and that copies have all the same.
    pub fn ignored_but_copied(&self) -> impl Iterator<Item = &str> {
        self.ignored.needed.keys().map(String::as_str)
    }

    /// A file's text. It is empty for a file that is absent or is not text.
    pub fn text_of(&self, path: &str) -> &str {
        self.files.get(path).and_then(File::text).unwrap_or_default()
    }

    /// Whether these words stand in any of its files.
    pub fn mentions(&self, words: &str) -> bool {
        self.files.values().filter_map(File::text).any(|text| text.contains(words))
    }
}

impl Files for Project {
    fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>, ReadError> {
        match self.files.get(path) {
            Some(file) if file.bytes.len() as u64 > limit => {
                Err(ReadError::TooBig { path: path.to_owned(), limit })
            }
            file => Ok(file.map(|file| file.bytes.clone())),
        }
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let below = self.files.range(prefix.clone()..).map_while(|(path, _)| path.strip_prefix(&prefix));
        let names: BTreeSet<&str> = below.filter_map(|path| path.split('/').next()).collect();
        names.into_iter().map(str::to_owned).collect()
    }

    /// A project never changes, so the path is identity enough.
    fn id(&self, path: &str) -> Option<String> {
        (self.files.contains_key(path) || !self.list(path).is_empty()).then(|| path.to_owned())
    }

    fn is_executable(&self, path: &str) -> bool {
        self.files.get(path).is_some_and(|file| file.is_executable)
    }
}

#[cfg(test)]
impl Project {
    pub fn of(files: &[(&str, &str)]) -> Self {
        let file = |text: &str| File { bytes: text.into(), is_executable: false };
        Self {
            files: files.iter().map(|(path, text)| (path.to_string(), file(text))).collect(),
            ..Self::default()
        }
    }
}
