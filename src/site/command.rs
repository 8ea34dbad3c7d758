//! The commands that write the site to a folder, and that set up its publication.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::build::build;
use crate::error::Error;
use crate::lab::changes::Changes;
use crate::lab::files::Files;
use crate::lab::workflow::WorkflowSettings;
use crate::ops::{self, Command, Session};

/// Lists what the last run wrote, so that the next removes those files and no others.
const MARKER: &str = ".unstuck-site";
const WORKFLOW_PATH: &str = ".github/workflows/pages.yml";
const WORKFLOW: &str = include_str!("../../templates/pages.yml");

pub struct WriteSite {
    /// A new or empty folder, or an earlier site.
    pub out: PathBuf,
}

#[derive(Serialize)]
pub struct WrittenSite {
    pub index: String,
    pub pages: usize,
}

impl Command for WriteSite {
    type Output = WrittenSite;

    async fn run(self, session: &Session<'_>) -> Result<WrittenSite> {
        let lab = session.fetched_lab(false).await?;
        let out = session.path(&self.out);
        let earlier = fs::read_to_string(out.join(MARKER)).ok();
        let is_empty = !out.exists() || out.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if earlier.is_none() && !is_empty {
            bail!(Error::usage(
                format!("{} holds other files, which a site could overwrite", self.out.display()),
                "give `--out` a new or empty folder"
            ));
        }
        let files = build(&lab.overview().await?, lab.env.now()?)?.files;
        remove_stale(&out, &earlier.unwrap_or_default(), &files);
        write(
            &out.join(MARKER),
            files.keys().map(|path| format!("{path}\n")).collect::<String>().as_bytes(),
        )?;
        for (name, bytes) in files.iter().filter(|(name, _)| is_inside(name)) {
            // A PDF is the owner's own file, and is copied as it is.
            let scrubbed = std::str::from_utf8(bytes).ok().map(|text| lab.env.scrub_secrets(text));
            write(&out.join(name), scrubbed.as_ref().map_or(bytes, String::as_bytes))?;
        }
        Ok(WrittenSite {
            index: self.out.join("index.html").display().to_string(),
            pages: files.keys().filter(|path| path.ends_with(".html")).count(),
        })
    }
}

fn is_inside(path: &str) -> bool {
    Path::new(path).components().all(|step| matches!(step, Component::Normal(_)))
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let written = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, bytes));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Removes the earlier site's files that the new one lacks, and the folders that this leaves empty.
fn remove_stale(out: &Path, earlier: &str, files: &BTreeMap<String, Vec<u8>>) {
    for stale in earlier.lines().filter(|path| is_inside(path) && !files.contains_key(*path)) {
        let path = out.join(stale);
        _ = fs::remove_file(&path);
        for folder in path.ancestors().skip(1).take_while(|folder| *folder != out) {
            _ = fs::remove_dir(folder);
        }
    }
}

/// Commits a workflow that publishes the site on GitHub Pages every day.
pub struct AddPagesWorkflow;

#[derive(Serialize)]
pub struct PagesWorkflow {
    pub workflow: &'static str,
}

impl Command for AddPagesWorkflow {
    type Output = PagesWorkflow;

    async fn run(self, session: &Session<'_>) -> Result<PagesWorkflow> {
        let lab = session.lab()?;
        if !lab.snapshot()?.files.exists(WORKFLOW_PATH) {
            let mut changes = Changes::default();
            let source = ops::init::build_source(&lab.env).await;
            let settings = WorkflowSettings { source, ..WorkflowSettings::read(WORKFLOW) };
            changes.write(WORKFLOW_PATH, settings.written_into(WORKFLOW));
            lab.commit(&changes, "Publish the site on GitHub Pages").await?;
        }
        Ok(PagesWorkflow { workflow: WORKFLOW_PATH })
    }
}
