//! Finding out what an agent or a command has changed in a copy of the project.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::ignored::file_name;
use super::patch;
use super::project::{MAX_FILES, Project};
use super::solution::{Change, Solution};
use super::walk::{GitRules, read, walk};
use crate::sandbox::{Workspace, credentials};

const MAX_CHANGED_FILES: usize = 200;
const MAX_CHANGED_BYTES: usize = 2 << 20;

impl Project {
    fn new_files(&self, workspace: &Workspace) -> impl Iterator<Item = String> {
        let files = walk(workspace.root(), GitRules::Inside)
            .take(MAX_FILES * 2)
            .flatten()
            .filter(|(_, path)| path.is_file());
        let is_new =
            |name: &String| !self.files.contains_key(name) && !self.ignored.needed.contains_key(name);
        files.map(|(name, _)| name).filter(is_new).filter(|name| !credentials::is_store(name))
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

    /// How a workspace differs from the project, and the changes that a patch cannot carry.
    ///
    /// A new file that git ignores is left out, unless it is among those `written` on purpose and the code names it.
    pub fn compare(
        &self,
        workspace: &Workspace,
        generated_files: &[String],
        written: &[String],
    ) -> Result<(Solution, Vec<String>)> {
        ensure!(workspace.is_intact(), "it removed its copy, or replaced it with a link");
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
        let added = patch::added_lines(self, &solution).join("\n");
        for name in
            written.iter().filter(|name| !self.files.contains_key(*name) && added.contains(file_name(name)))
        {
            let file = workspace.place(name).ok().and_then(|place| read(&place));
            let is_new = !self.ignored.needed.contains_key(name) && !credentials::is_store(name);
            if let Some(file) = file.filter(|file| is_new && file.text().is_some()) {
                let change =
                    Change { text: file.text().map(str::to_owned), is_executable: file.is_executable };
                solution.insert(name.clone(), change);
            }
        }
        let is_lost = |name: &&String| !solution.contains_key(*name) && !self.files.contains_key(*name);
        let lost = written.iter().filter(is_lost).filter(|name| workspace.get(name, u64::MAX).is_some());
        dropped.extend(lost.cloned());
        Ok((solution, dropped))
    }
}
