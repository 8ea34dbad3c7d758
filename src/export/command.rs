//! The command that exports a report.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::json;

use super::{pdf, word};
use crate::error::Error;
use crate::lab::files::Files;
use crate::lab::problem::Problem;
use crate::modes::research::{PublishedReport, REPORT};
use crate::ops::{Command, Session};
use crate::site::{Targets, standalone_page};
use crate::text::markdown;

pub struct Export {
    pub problem: String,
    /// Its ending gives the format.
    pub out: PathBuf,
}

#[derive(Serialize)]
pub struct Exported {
    pub path: String,
    pub format: Format,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Html,
    Docx,
    Pdf,
}

impl Command for Export {
    type Output = Exported;

    async fn run(self, session: &Session<'_>) -> Result<Exported> {
        let shown = self.out.display().to_string();
        let format =
            match self.out.extension().map(|ending| ending.to_string_lossy().to_lowercase()).as_deref() {
                Some("html" | "htm") => Format::Html,
                Some("docx") => Format::Docx,
                Some("pdf") => Format::Pdf,
                _ => bail!(Error::usage(
                    format!("the format of {shown} is not known"),
                    "end the name in .html, .docx or .pdf"
                )),
            };
        let lab = session.fetched_lab(false).await?;
        let snapshot = lab.snapshot()?;
        let problem = Problem::load(&snapshot.files, &snapshot.resolve_slug(&self.problem)?)?;
        let Some(report) = snapshot.files.text(&problem.path(REPORT))? else {
            bail!(Error::usage(
                format!("{} has no report yet", problem.slug),
                "`unstuck status` shows how far it is"
            ));
        };
        let published = PublishedReport::beside(report, &snapshot.files, &problem);
        let (report, targets) =
            (lab.env.scrub_secrets(&published.text), Targets::new(&snapshot, &problem, None));
        let winces = snapshot.audits().winces();
        let warnings = published.warnings(|path| winces.get(&problem.path(path)).cloned());
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));

        let html = || {
            let vars = json!({ "warnings": warnings, "is_older": published.receipt.is_none() });
            standalone_page(REPORT, &report, &published.shown_receipt(), &targets, vars)
                .map(|page| lab.env.scrub_secrets(&page))
        };
        let docx = || {
            let warnings: String =
                warnings.iter().map(|warning| format!("> **{}**\n\n", markdown::escape(warning))).collect();
            word::document(&(warnings + &report), &targets)
        };
        let bytes = match format {
            Format::Html => html()?.into_bytes(),
            Format::Docx => docx()?,
            Format::Pdf => pdf::print(html, docx, &lab.env).await?,
        };
        let out = session.path(&self.out);
        let written = fs::create_dir_all(out.with_file_name("")).and_then(|()| fs::write(&out, bytes));
        written.with_context(|| format!("cannot write {shown}"))?;
        Ok(Exported { path: shown, format })
    }
}
