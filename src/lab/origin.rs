//! Where a lab's defaults and its workflow's binary come from, so that an upgrade can be told from an edit.

use std::collections::BTreeMap;

use super::defaults::{self, WORKFLOW};
use super::files::{Changes, Files};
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
    /// From cargo's list of what it has installed. A runner cannot reach a local path, and an address with
    /// credentials must not be written down.
    pub fn installed(crates: &str) -> Option<Self> {
        let entry =
            re!(r#""unstuck \S+ \(git\+(https://[\w:/.-]+)(?:\?[^#]*)?#([0-9a-f]+)\)""#).captures(crates)?;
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
pub fn outdated_defaults(files: &dyn Files) -> Vec<(&'static str, bool)> {
    let hashes: Hashes = serde_json::from_slice(&files.bytes(PATH).unwrap_or_default()).unwrap_or_default();
    let moved = |(path, now): (&'static str, String)| {
        let own = files.text(path).ok()??;
        let own = sha256(re!(r"(UNSTUCK_(?:SOURCE|REV) \|\|) '[^']*'").replace_all(&own, "$1 ''").as_bytes());
        let then = hashes.get(path).filter(|then| **then != now && own != now)?;
        Some((path, own != *then))
    };
    followed().filter_map(moved).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_https_address_is_a_source() {
        let source =
            |url: &str| BuildSource::installed(&format!("\"unstuck 0.1.0 (git+{url}#0a)\" = [\"unstuck\"]"));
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
