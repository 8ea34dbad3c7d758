//! `unstuck add`

use std::io::Read;

use anyhow::{Context, Result};

use super::terminal::Terminal;
use crate::ops::add::{Add, BRIEF_READ_LIMIT, BriefInput, BriefText, parse_mode};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    brief: BriefArgs,
    /// How to work on it [default: research]
    #[arg(long, value_name = "M", value_parser = parse_mode)]
    mode: Option<String>,
}

#[derive(clap::Args)]
pub struct BriefArgs {
    /// The question, a file that holds it, a problem's folder, or - for standard input
    #[arg(value_name = "TEXT|FILE")]
    text: String,
    /// The problem's folder name [default: from its title]
    #[arg(long, value_name = "S")]
    slug: Option<String>,
    /// A document, a folder of them or a web address to work from; may be repeated
    #[arg(long, value_name = "PATH|URL")]
    source: Vec<String>,
}

impl BriefArgs {
    pub fn into_input(self) -> Result<BriefInput> {
        let text = if self.text.trim() == "-" {
            let mut bytes = Vec::new();
            std::io::stdin()
                .take(BRIEF_READ_LIMIT)
                .read_to_end(&mut bytes)
                .context("cannot read standard input")?;
            BriefText::Bytes { name: self.text, bytes }
        } else {
            BriefText::TextOrPath(self.text)
        };
        Ok(BriefInput { text, slug: self.slug, sources: self.source })
    }
}

pub async fn run(args: Args, terminal: &Terminal) -> Result<()> {
    let added = terminal.call(Add { brief: args.brief.into_input()?, mode: args.mode }).await?;
    terminal
        .screen
        .result(&format!("Added {}. `unstuck {}` starts on it.", added.path, added.start_command), &added);
    Ok(())
}
