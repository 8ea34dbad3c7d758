//! `unstuck init`

use std::path::PathBuf;

use anyhow::Result;

use super::terminal::Terminal;
use crate::lab::cadence::{Cadence, FREE_MINUTES};
use crate::ops::init::Init;
use crate::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// The lab's folder [default: the lab that you are in, or else this folder]
    #[arg(id = "folder", value_name = "DIR")]
    dir: Option<PathBuf>,
    /// How often the workflow wakes the lab, such as 30m, 6h or 1d [default: 1h in a new lab]
    #[arg(long, value_name = "INTERVAL")]
    every: Option<Cadence>,
    /// Bring the workflow, agents, rubric and skills of an older release up to date, keeping your edits
    #[arg(long)]
    upgrade: bool,
}

/// Where a command that can make its own lab is to work.
#[derive(clap::Args)]
pub struct LabArgs {
    /// The lab to use or to make [default: the one that you are in, or else this folder]
    #[arg(long, value_name = "DIR")]
    pub lab: Option<PathBuf>,
    /// Commit without pushing
    #[arg(long)]
    pub no_push: bool,
}

pub async fn run(args: Args, terminal: &Terminal) -> Result<()> {
    let made = terminal.call(Init { dir: args.dir, cadence: args.every, upgrade: args.upgrade }).await?;
    let (root, files) = (&made.lab, count(made.written.len(), "file"));
    let mut text = if made.written.is_empty() {
        format!("{root} is a lab already.\n")
    } else if made.is_new {
        format!("Made a lab in {root} and committed {files}.\n")
    } else {
        format!("Committed {files} that the lab in {root} lacked.\n")
    };
    text.extend(made.taken_over.iter().map(|path| format!("Took over: {path}\n")));
    let only_changes_a_lab = !made.is_new && (args.upgrade || args.every.is_some());
    if !only_changes_a_lab {
        text.extend(made.left_alone.iter().map(|path| format!("Left alone: {path}\n")));
    }
    text.extend(made.upgraded.iter().map(|path| format!("Upgraded: {path}\n")));
    if !made.upgraded.is_empty() {
        text += "An older release cannot read these files. If you set UNSTUCK_REV or run wakes elsewhere, upgrade there too.\n";
    }
    if !made.outdated.is_empty() && !args.upgrade {
        text += &format!(
            "From an older release: {}. `unstuck init --upgrade` keeps your edits.\n",
            made.outdated.join(", ")
        );
    }
    let source = if made.has_build_source {
        ""
    } else {
        ", and the variable UNSTUCK_SOURCE with the git URL of unstuck's source"
    };
    if !only_changes_a_lab {
        text += &format!(
            "\nTo work here: unstuck research \"your question\"\n\
             To work on a schedule: push to GitHub, then add the secret ANTHROPIC_API_KEY or OPENAI_API_KEY{source}.\n"
        );
    }
    if let Some(cadence) = made.cadence {
        text += &format!(
            "The workflow runs {cadence}, which `--every` changes. In a private repository that takes at least {} \
             minutes a month, plus the time of each phase; the free plan has {FREE_MINUTES}.\n",
            cadence.runs_a_month()
        );
    }
    text += "GitHub's terms allow its hosted runners only for work on the repository's own software project. \
             For other work, set the variable UNSTUCK_RUNNER to the label of a self-hosted runner.";
    terminal.screen.result(&text, &made);
    Ok(())
}
