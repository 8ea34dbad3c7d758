//! Bringing a lab's copies of the defaults up to this release, with the owner's edits.

use anyhow::{Result, bail};

use crate::error::Error;
use crate::lab::changes::Changes;
use crate::lab::defaults::{self, WORKFLOW};
use crate::lab::files::Files;
use crate::lab::origin::{self, Outdated};
use crate::lab::workflow::{BuildSource, WorkflowSettings};
use crate::wake::Lab;

#[derive(Default)]
pub struct Upgraded {
    pub upgraded: Vec<String>,
    /// The files in which an edit and the new default change the same lines. They stay as they are.
    pub conflicts: Vec<String>,
}

pub async fn upgrade(lab: &Lab, source: &BuildSource) -> Result<Upgraded> {
    let files = lab.repo.snapshot(lab.repo.head()?)?;
    let (mut new_defaults, mut with_edits, mut result) =
        (Changes::default(), Changes::default(), Upgraded::default());
    let mut has_edits = false;
    for file in origin::outdated_defaults(&files)? {
        let default = defaults::text(file.path);
        let merged = if file.is_edited() { merge(lab, &file, default)? } else { Some(default.to_owned()) };
        let Some(merged) = merged else {
            // The old workflow may go on running the old program, which cannot read the new agents.
            if file.path == WORKFLOW {
                bail!(Error::usage(
                    format!(
                        "your edits to {WORKFLOW} cannot be merged with its new default, so nothing was upgraded"
                    ),
                    "commit its deletion and run `unstuck init --upgrade` again, then copy your edits from git",
                ));
            }
            result.conflicts.push(file.path.to_owned());
            continue;
        };
        has_edits |= merged != default;
        for (changes, text) in [(&mut new_defaults, default), (&mut with_edits, &merged)] {
            let text = with_settings(&file, text, source);
            changes.edit(file.path, move |_| text.clone());
        }
        result.upgraded.push(file.path.to_owned());
    }
    if result.upgraded.is_empty() {
        return Ok(result);
    }
    origin::record(&mut with_edits);
    lab.carry_tally(&mut with_edits)?;
    let subject = "Take this release's defaults";
    if has_edits {
        // The plain defaults get a commit of their own, in which the next upgrade finds what to merge from.
        lab.commit_all(&[(&new_defaults, subject), (&with_edits, "Put the lab's own edits back")]).await?;
    } else {
        lab.commit(&with_edits, subject).await?;
    }
    Ok(result)
}

/// The new default with the owner's edits. `None` if they conflict, or if the log lacks the old default.
fn merge(lab: &Lab, file: &Outdated, default: &str) -> Result<Option<String>> {
    let mut last_seen = None;
    for commit in lab.repo.log(lab.head()?)? {
        let files = lab.repo.snapshot(Some(commit?.id))?;
        if files.id(file.path) == last_seen {
            continue;
        }
        last_seen = files.id(file.path);
        if let Some(old) = files.text(file.path).ok().flatten().filter(|text| file.is_old_default(text)) {
            let [old, own] = [&old, &file.text].map(|text| origin::without_settings(file.path, text));
            return Ok(diffy::merge(&old, &own, default).ok());
        }
    }
    Ok(None)
}

/// A workflow keeps its schedule. It builds this program's commit from now on, unless it names another source.
fn with_settings(file: &Outdated, text: &str, source: &BuildSource) -> String {
    if file.path != WORKFLOW {
        return text.to_owned();
    }
    let mut settings = WorkflowSettings::read(&file.text);
    if settings.source.url.is_empty() || settings.source.url == source.url {
        settings.source = source.clone();
    }
    settings.written_into(text)
}
