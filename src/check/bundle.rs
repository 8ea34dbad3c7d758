//! Moving a draft's scripts and their data between the writer's workspace and the artifact's folder.

use std::collections::BTreeMap;

use super::scripts::DOWNLOADS;
use crate::agent::Toolbox;
use crate::document::address;
use crate::evidence::report::Claims;
use crate::lab::files::{self, Files};
use crate::lab::problem::SOURCES;
use crate::lab::problem::interpreter;
use crate::lab::readme::link_target;

const MAX_FILE_BYTES: u64 = 256 << 10;

#[derive(Default)]
pub struct Bundle {
    /// The draft, with its links pointing to the artifact's folder.
    pub text: String,
    /// By their path in that folder.
    pub files: BTreeMap<String, Vec<u8>>,
    /// What the writer must mend before its files can be kept.
    pub faults: Vec<String>,
}

/// The files that go with a draft. `stem` names the artifact's folder, and `commands` are the spec's checks.
pub fn pack(draft: &str, stem: &str, commands: &[String], tools: &Toolbox) -> Bundle {
    let mut bundle = Bundle { text: draft.to_owned(), ..Bundle::default() };
    let Some((workspace, written, downloads)) = tools.workspace_outputs() else { return bundle };
    let exists = |path: &str| workspace.place(path).is_ok_and(|place| place.is_file());
    let is_script = |path: &String| interpreter(path).is_some() && !path.starts_with(SOURCES) && exists(path);
    let words = commands.iter().flat_map(|command| command.split_whitespace());
    let mut paths: Vec<String> =
        words.map(|word| word.trim_start_matches("./").to_owned()).filter(is_script).collect();
    for link in Claims::read(draft).sources() {
        let Some(path) = super::resolve("", &link) else { continue };
        let target = match downloads.get(&path) {
            Some(url) => address(url).to_owned(),
            None if is_script(&path) => link_target(&format!("{stem}/{path}")),
            None => continue,
        };
        let target = target + &link[address(&link).len()..];
        for (before, after) in [("](", ")"), ("](", " \""), ("](<", ">"), ("]: ", "\n")] {
            bundle.text =
                bundle.text.replace(&format!("{before}{link}{after}"), &format!("{before}{target}{after}"));
        }
        paths.extend(is_script(&path).then_some(path));
    }
    if paths.is_empty() && commands.is_empty() {
        return bundle;
    }
    // The owner's sources are copied in afresh for every run, whatever the model did to its own copy.
    paths.extend(written.into_iter().filter(|path| !path.starts_with(SOURCES) && exists(path)));
    paths.sort();
    paths.dedup();
    for path in paths {
        match workspace.get(&path, MAX_FILE_BYTES) {
            Some(bytes) => _ = bundle.files.insert(path, bytes),
            None => bundle.faults.push(format!(
                "{path} is larger than 256 KiB, so it cannot be kept with the draft. Have the script make it from the sources, or delete it."
            )),
        }
    }
    bundle.files.insert(DOWNLOADS.into(), format!("{:#}\n", serde_json::json!(downloads)).into_bytes());
    bundle
}

/// Puts an earlier draft's files and downloads back in the workspace, and gives their names.
pub async fn unpack(folder: &str, files: &dyn Files, tools: &Toolbox<'_>) -> Vec<String> {
    let is_chart = |path: &str| crate::text::re!(r"/chart-\d+\.svg$").is_match(path);
    let mut results = Vec::new();
    let downloads: BTreeMap<String, String> = match files::read_json(files, &format!("{folder}/{DOWNLOADS}"))
    {
        Ok(Some(downloads)) => downloads,
        Ok(None) => return Vec::new(),
        Err(error) => {
            results.push((Err(error.to_string()), "the downloads".to_owned()));
            BTreeMap::new()
        }
    };
    for path in files.walk(folder).into_iter().filter(|path| !path.ends_with(DOWNLOADS) && !is_chart(path)) {
        let name = path[folder.len() + 1..].to_owned();
        let bytes = files.existing_bytes(&path).map_err(|error| error.to_string());
        results.push((bytes.and_then(|bytes| tools.write_file(&name, &bytes)), name));
    }
    for (name, url) in downloads {
        results.push((tools.download(&url, &name).await, name));
    }
    let mut names = Vec::new();
    for (result, name) in results {
        match result {
            Ok(_) => names.push(name),
            Err(why) => tracing::warn!("the new draft starts without {name} of {folder}: {why}"),
        }
    }
    names
}
