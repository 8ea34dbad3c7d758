//! One folder under `problems/`.

use std::collections::BTreeMap;

use super::brief::Brief;
use super::brief::BriefSettings;
use super::files::{self, Files};
use super::state::State;
use super::{config, rubric};
use crate::error::FileError;

pub const FOLDER: &str = "problems";
pub const BRIEF: &str = "problem.md";
pub const STATE: &str = "state.md";
pub const SPEC: &str = "spec.md";
pub const LEDGER: &str = "LEDGER.md";
pub const REPORT: &str = "report.md";
pub const STALE: &str = "stale.json";
pub const ARTIFACTS: &str = "artifacts";
pub const SOURCES: &str = "sources";

/// The program that runs an artifact's script. `None` for any other file.
pub fn interpreter(path: &str) -> Option<&'static str> {
    Some(match path.rsplit_once('.')?.1 {
        "py" => "python3",
        "sh" => "sh",
        "js" => "node",
        _ => return None,
    })
}

pub fn folder(slug: &str) -> String {
    format!("{FOLDER}/{slug}")
}

pub fn path(slug: &str, name: &str) -> String {
    format!("{FOLDER}/{slug}/{name}")
}

/// The problem that a path in the lab belongs to, and the rest of the path.
pub fn split(path: &str) -> Option<(&str, &str)> {
    path.strip_prefix(FOLDER)?.strip_prefix('/')?.split_once('/')
}

/// Whether a path in the lab is below a problem's `sources/`.
pub fn is_source(path: &str) -> bool {
    split(path).and_then(|(_, name)| name.split_once('/')).is_some_and(|(top, _)| top == SOURCES)
}

/// A folder whose name starts with `_` or `.` is a person's template or scratch space.
pub fn exists(files: &dyn Files, slug: &str) -> bool {
    !slug.starts_with(['_', '.']) && [BRIEF, STATE, SPEC].iter().any(|name| files.exists(&path(slug, name)))
}

pub fn slugs(files: &dyn Files) -> Vec<String> {
    files.list(FOLDER).into_iter().filter(|slug| exists(files, slug)).collect()
}

pub fn state(files: &dyn Files, slug: &str) -> Result<State, FileError> {
    Ok(files::parse(files, &path(slug, STATE), State::parse)?.unwrap_or_default())
}

pub fn brief(files: &dyn Files, slug: &str) -> Result<Brief, FileError> {
    let path = path(slug, BRIEF);
    files::parse(files, &path, Brief::parse)?.ok_or_else(|| {
        FileError::at(1, "the brief is missing", "write the problem down there").in_file(&path)
    })
}

#[derive(Debug, Clone)]
pub struct Problem {
    pub slug: String,
    pub brief: Brief,
    pub state: State,
}

impl Problem {
    pub fn load(files: &dyn Files, slug: &str) -> Result<Self, FileError> {
        Ok(Self { slug: slug.to_owned(), state: state(files, slug)?, brief: brief(files, slug)? })
    }

    /// Fails if a source is not on this machine, so that no model is paid to work without it.
    pub fn check_sources(&self, files: &dyn Files) -> Result<(), FileError> {
        Ok(files.walk(&self.path(SOURCES)).iter().try_for_each(|path| files.check_available(path))?)
    }

    pub fn settings(&self) -> Result<BriefSettings, FileError> {
        self.brief.settings.clone().map_err(|error| error.in_file(&self.path(BRIEF)))
    }

    pub fn path(&self, name: &str) -> String {
        path(&self.slug, name)
    }
}

/// Hashes by path.
pub type Inputs = BTreeMap<String, String>;

/// The files whose change resumes a blocked problem.
pub fn inputs(files: &dyn Files, slug: &str) -> Inputs {
    let own = [BRIEF, STATE, SPEC, LEDGER].map(|name| path(slug, name));
    let shared = [config::PATH, rubric::PATH, super::agent::FOLDER].map(String::from);
    let paths = own.into_iter().chain(files.walk(&path(slug, ARTIFACTS))).chain(shared);
    paths.filter_map(|path| Some((path.clone(), files.id(&path)?))).collect()
}

/// The paths that were added, removed or edited between two sets of inputs.
pub fn changed(before: &Inputs, after: &Inputs) -> Vec<String> {
    let paths = before.keys().chain(after.keys().filter(|path| !before.contains_key(*path)));
    paths.filter(|path| before.get(*path) != after.get(*path)).cloned().collect()
}
