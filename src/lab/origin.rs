//! Where a lab's defaults and its workflow's binary come from, so that an upgrade can be told from an edit.

use std::collections::BTreeMap;

use super::changes::Changes;
use super::defaults::{self, WORKFLOW};
use super::files::{self, Files};
use crate::error::FileError;
use crate::text::{re, sha256};

/// The hash of each default as it was when `init` wrote it.
const PATH: &str = ".unstuck/defaults.json";

type Hashes = BTreeMap<String, String>;

/// A git URL that a runner can build from, and a commit of it. Either may be empty.
#[derive(Debug, Default, PartialEq)]
pub struct BuildSource {
    pub url: String,
    pub commit: String,
}

impl BuildSource {
    /// From what `cargo install --list` prints. A runner cannot reach a local path, and an address with
    /// credentials must not be written down.
    pub fn from_install_list(list: &str) -> Option<Self> {
        let entry =
            re!(r"(?m)^unstuck \S+ \((https://[\w:/.-]+)(?:\?[^#]*)?#([0-9a-f]+)\):$").captures(list)?;
        Some(Self { url: entry[1].into(), commit: entry[2].into() })
    }

    pub fn written_into(&self, workflow: &str) -> String {
        workflow
            .replace("UNSTUCK_SOURCE || ''", &format!("UNSTUCK_SOURCE || '{}'", self.url))
            .replace("UNSTUCK_REV || ''", &format!("UNSTUCK_REV || '{}'", self.commit))
    }
}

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

/// The files whose default has changed since they were written, each with whether the lab has edited it.
pub fn outdated_defaults(files: &dyn Files) -> Result<Vec<(&'static str, bool)>, FileError> {
    let hashes: Hashes = files::read_json(files, PATH)?.unwrap_or_default();
    let mut outdated = Vec::new();
    for (path, current_default) in followed() {
        let (Some(text), Some(old_default)) = (files.text(path)?, hashes.get(path)) else { continue };
        let own =
            sha256(re!(r"(UNSTUCK_(?:SOURCE|REV) \|\|) '[^']*'").replace_all(&text, "$1 ''").as_bytes());
        if *old_default != current_default && own != current_default {
            outdated.push((path, own != *old_default));
        }
    }
    Ok(outdated)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_https_address_is_a_source() {
        let source =
            |url: &str| BuildSource::from_install_list(&format!("unstuck v0.1.0 ({url}#0a):\n    unstuck\n"));
        assert_eq!(
            source("https://example.org/u"),
            Some(BuildSource { url: "https://example.org/u".into(), commit: "0a".into() })
        );
        assert_eq!(
            ["file:///u", "https://me:pw@example.org/u", "https://example.org/'u"].map(source),
            [None, None, None]
        );
    }
}
