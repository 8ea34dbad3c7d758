//! Bringing a hunt's starting program into its problem's folder.

use std::path::Path;

use anyhow::{Result, bail};

use super::session::Frontend;
use crate::candidate::Project;
use crate::error::Error;
use crate::lab::brief;
use crate::lab::problem::SOURCES;
use crate::modes::hunt::HuntSettings;

const FOLDER: &str = "start";

/// A file by its path in the problem's folder, with its content and whether it is executable.
pub type StartFile = (String, Vec<u8>, bool);

/// The files of the program that is `given`, or else that the brief names, if that is on disk. `dirs` are where a
/// relative path may start from. The brief is changed to name the copy.
pub fn read(
    given: Option<&Path>,
    brief_file: &mut String,
    dirs: &[&Path],
    frontend: &dyn Frontend,
) -> Result<Vec<StartFile>> {
    let named = HuntSettings::parse(brief_file, false)
        .ok()
        .and_then(|settings| settings.start)
        .map(|start| start.path);
    let Some(path) = given.or(named.as_deref().map(Path::new)) else { return Ok(Vec::new()) };
    let unusable = |why: &str| {
        Error::usage(
            format!("the start {} cannot be used: {why}", path.display()),
            "give the file or the folder of the program to improve",
        )
    };
    let Some(real) = dirs.iter().find_map(|dir| dir.join(path).canonicalize().ok()) else {
        // One that the brief names may be in the lab, or among the sources.
        return if given.is_some() { Err(unusable("it does not exist").into()) } else { Ok(Vec::new()) };
    };
    if !frontend.may_read(&real) {
        bail!(unusable("it is outside the folder that may be read"));
    }
    let name = real.file_name().unwrap_or_default().to_string_lossy();
    if given.is_none()
        && (path.starts_with(SOURCES)
            || dirs.iter().any(|dir| dir.canonicalize().is_ok_and(|dir| dir == real)))
    {
        return Ok(Vec::new());
    } else if name.is_empty() || [SOURCES, "others"].contains(&&*name) {
        bail!(unusable("the workspace needs that name for something else"));
    }
    let project = if real.is_dir() { Project::from_disk(&real, &[])? } else { Project::of_file(&real)? };
    project.left_out.iter().for_each(|what| tracing::warn!("the start is taken without {what}"));
    if !project.files.values().any(|file| file.text().is_some()) {
        bail!(unusable("it has no text that a worker could change"));
    }
    let copy = format!("{FOLDER}/{name}");
    if named.as_ref() != Some(&copy) {
        *brief_file = brief::with_setting(brief_file, "start", &serde_json::json!(copy).to_string());
    }
    let place = |inside: String| if real.is_dir() { format!("{copy}/{inside}") } else { copy.clone() };
    Ok(project
        .files
        .into_iter()
        .map(|(inside, file)| (place(inside), file.bytes, file.is_executable))
        .collect())
}
