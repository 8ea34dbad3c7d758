//! `unstuck site`

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::{Session, init};
use crate::error::Error;
use crate::lab::files::{Changes, Files};
use crate::site;
use crate::text::count;

/// Lists what the last run wrote, so that the next removes those files and no others.
const MARKER: &str = ".unstuck-site";
const WORKFLOW: (&str, &str) = (".github/workflows/pages.yml", include_str!("../../templates/pages.yml"));

#[derive(clap::Args)]
pub struct Args {
    /// The folder to write to: a new or empty one, or an earlier site
    #[arg(long, value_name = "DIR", required_unless_present = "workflow")]
    out: Option<PathBuf>,
    /// Commit a workflow that publishes the site on GitHub Pages every day
    #[arg(long, conflicts_with = "out")]
    workflow: bool,
}

fn is_inside(path: &&str) -> bool {
    Path::new(path).components().all(|step| matches!(step, Component::Normal(_)))
}

pub fn run(args: Args, session: &Session) -> Result<()> {
    let lab = session.fetched(args.workflow)?;
    let Some(out) = args.out else {
        if !lab.view()?.files.exists(WORKFLOW.0) {
            let mut changes = Changes::default();
            changes.write(WORKFLOW.0, init::source().written_into(WORKFLOW.1));
            lab.commit(&changes, "Publish the site on GitHub Pages")?;
        }
        let text = format!(
            "{} is committed. Push, and under Settings, Pages, choose GitHub Actions.\nAnyone will be able to read the site, even if the repository is private.",
            WORKFLOW.0
        );
        session.screen.result(&text, &json!({ "workflow": WORKFLOW.0 }));
        return Ok(());
    };
    let earlier = fs::read_to_string(out.join(MARKER)).ok();
    if earlier.is_none() && out.exists() && !out.read_dir().is_ok_and(|mut entries| entries.next().is_none())
    {
        bail!(Error::usage(
            format!("{} holds other files, which a site could overwrite", out.display()),
            "give `--out` a new or empty folder"
        ));
    }
    let site = site::build(&lab.sight()?, session.env.now()?)?;
    for stale in earlier
        .iter()
        .flat_map(|list| list.lines())
        .filter(is_inside)
        .filter(|path| !site.files.contains_key(*path))
    {
        let _ = fs::remove_file(out.join(stale));
        out.join(stale)
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != out)
            .for_each(|folder| _ = fs::remove_dir(folder));
    }
    let list = site.files.keys().map(|path| format!("{path}\n")).collect::<String>();
    for (name, text) in [(MARKER, &list)]
        .into_iter()
        .chain(site.files.iter().map(|(name, text)| (name.as_str(), text)))
        .filter(|(name, _)| is_inside(name))
    {
        let path = out.join(name);
        let written = path
            .parent()
            .map(fs::create_dir_all)
            .transpose()
            .and_then(|_| fs::write(&path, session.env.scrub_secrets(text)));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    let (index, pages) =
        (out.join("index.html"), site.files.keys().filter(|path| path.ends_with(".html")).count());
    session.screen.result(
        &format!("Wrote {}. Open {}", count(pages, "page"), index.display()),
        &json!({ "index": index.display().to_string(), "pages": pages }),
    );
    Ok(())
}
