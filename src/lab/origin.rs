//! Which defaults a lab was made from, so that an upgrade can be told from an edit.

use std::collections::BTreeMap;

use super::changes::Changes;
use super::defaults::{self, WORKFLOW};
use super::files::{self, Files};
use super::workflow::WorkflowSettings;
use crate::error::FileError;
use crate::text::{re, sha256};

/// The hash of each default as it was when `init` wrote it.
const PATH: &str = ".unstuck/defaults.json";

type Hashes = BTreeMap<String, String>;

fn followed() -> impl Iterator<Item = (&'static str, String)> {
    let is_followed = |path: &str| path == WORKFLOW || re!("^(?:agents|rubrics|skills)/").is_match(path);
    defaults::FILES
        .iter()
        .filter(move |(path, _)| is_followed(path))
        .map(|(path, text)| (*path, sha256(text.as_bytes())))
}

/// Notes the defaults that these changes write.
pub fn record(changes: &mut Changes) {
    let written: Vec<_> =
        followed().filter(|(path, _)| changes.paths().any(|other| other == *path)).collect();
    if !written.is_empty() {
        changes.edit(PATH, move |file| {
            let mut hashes: Hashes = serde_json::from_str(file).unwrap_or_default();
            hashes.extend(written.iter().map(|(path, hash)| (path.to_string(), hash.clone())));
            format!("{:#}\n", serde_json::json!(hashes))
        });
    }
}

/// A file whose default has changed since it was written.
pub struct Outdated {
    pub path: &'static str,
    pub text: String,
    /// The hash of the default that it was made from.
    pub old_default: String,
}

impl Outdated {
    pub fn is_edited(&self) -> bool {
        !self.is_old_default(&self.text)
    }

    /// Whether this is the file as `init` wrote it.
    pub fn is_old_default(&self, text: &str) -> bool {
        sha256(without_settings(self.path, text).as_bytes()) == self.old_default
    }
}

/// A file with the defaults in the places that `init` fills in.
pub fn without_settings(path: &str, text: &str) -> String {
    if path == WORKFLOW {
        WorkflowSettings::read(defaults::text(path)).written_into(text)
    } else {
        text.to_owned()
    }
}

pub fn outdated_defaults(files: &dyn Files) -> Result<Vec<Outdated>, FileError> {
    let hashes: Hashes = files::read_json(files, PATH)?.unwrap_or_default();
    let mut outdated = Vec::new();
    for (path, current_default) in followed() {
        let (Some(text), Some(old_default)) = (files.text(path)?, hashes.get(path)) else { continue };
        if *old_default != current_default && without_settings(path, &text) != defaults::text(path) {
            outdated.push(Outdated { path, text, old_default: old_default.clone() });
        }
    }
    Ok(outdated)
}
