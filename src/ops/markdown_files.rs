//! Finding the Markdown files that a person names, and the folder from which each may cite.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::disk::is_in_view;
use super::session::Session;
use crate::error::Error;
use crate::git::Repo;

pub struct MarkdownFile {
    /// As it was given, or below the folder that was.
    pub name: String,
    /// From its root.
    pub path: String,
}

pub fn cannot_read(name: &str, why: impl Display) -> Error {
    Error::usage(
        format!("cannot read {name}: {why}"),
        "give the path of a Markdown file, or of a folder of them",
    )
}

#[derive(Default)]
pub struct Found {
    pub by_root: BTreeMap<PathBuf, Vec<MarkdownFile>>,
    /// Why some of the given paths lead to no file.
    pub unreadable: Vec<Error>,
}

/// Each file once. A folder gives its Markdown files, but none that is hidden or that git ignores.
pub fn find(given: &[PathBuf], session: &Session<'_>) -> Result<Found> {
    let (mut found, mut seen, mut roots) = (Found::default(), HashSet::new(), BTreeMap::new());
    for path in given {
        let name = path.display().to_string();
        let (real, files) = match files_at(&session.path(path), &name) {
            Ok(listed) => listed,
            Err(error) => {
                found.unreadable.push(error);
                continue;
            }
        };
        for file in files.into_iter().filter(|file| seen.insert(file.clone())) {
            let folder = file.parent().unwrap_or(&file);
            let root = roots.entry(folder.to_owned()).or_insert_with(|| root_of(folder, session));
            let name = if file == real {
                name.clone()
            } else {
                path.join(file.strip_prefix(&real)?).display().to_string()
            };
            let path = file.strip_prefix(&root)?.to_string_lossy().into_owned();
            found.by_root.entry(root.clone()).or_default().push(MarkdownFile { name, path });
        }
    }
    Ok(found)
}

/// The canonical path, and the files that it stands for.
fn files_at(path: &Path, name: &str) -> Result<(PathBuf, Vec<PathBuf>), Error> {
    let real = path.canonicalize().map_err(|error| cannot_read(name, error))?;
    let files = if real.is_dir() { below(&real, name)? } else { vec![real.clone()] };
    Ok((real, files))
}

fn below(folder: &Path, name: &str) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for entry in ignore::WalkBuilder::new(folder).sort_by_file_name(Ord::cmp).build() {
        let entry = entry.map_err(|error| cannot_read(name, error))?;
        let ending = entry.path().extension().unwrap_or_default();
        let is_markdown = ["md", "markdown"].iter().any(|known| ending.eq_ignore_ascii_case(known));
        if is_markdown && entry.file_type().is_some_and(|kind| kind.is_file()) {
            files.push(entry.into_path());
        }
    }
    if files.is_empty() {
        return Err(cannot_read(name, "it is a folder without a Markdown file"));
    }
    Ok(files)
}

/// How far relative links may reach: the repository, else the working folder, else the file's own.
fn root_of(folder: &Path, session: &Session<'_>) -> PathBuf {
    let repository = Repo::discover(folder, &Default::default())
        .ok()
        .flatten()
        .and_then(|repo| repo.root().canonicalize().ok());
    let working = session.dir.canonicalize().ok().filter(|working| working.parent().is_some());
    // Nothing below a hidden folder can be cited, so the root is never above one.
    let is_above = |root: &PathBuf| is_in_view(folder, root) && session.frontend.may_read(root);
    [repository, working].into_iter().flatten().find(is_above).unwrap_or(folder.to_owned())
}
