//! `unstuck init`

use std::path::PathBuf;

use anyhow::Result;

use super::terminal::Terminal;
use crate::ops::init::Init;
use crate::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// The lab's folder [default: the lab that you are in, or else this folder]
    #[arg(id = "folder", value_name = "DIR")]
    dir: Option<PathBuf>,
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
    let made = terminal.call(Init { dir: args.dir }).await?;
    let (root, files) = (&made.lab, count(made.written.len(), "file"));
    let mut text = if made.written.is_empty() {
        format!("{root} is a lab already.\n")
    } else if made.is_new {
        format!("Made a lab in {root} and committed {files}.\n")
    } else {
        format!("Committed {files} that the lab in {root} lacked.\n")
    };
    text.extend(made.taken_over.iter().map(|path| format!("Took over: {path}\n")));
    text.extend(made.left_alone.iter().map(|path| format!("Left alone: {path}\n")));
    let source = if made.has_build_source {
        ""
    } else {
        ", and the variable UNSTUCK_SOURCE with the git URL of unstuck's source"
    };
    text += &format!(
        "\nTo work here: unstuck research \"your question\"\n\
         To work hourly: push to GitHub, then add the secret ANTHROPIC_API_KEY or OPENAI_API_KEY{source}."
    );
    terminal.screen.result(&text, &made);
    Ok(())
}
