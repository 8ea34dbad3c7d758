//! `unstuck verify`

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::terminal::Terminal;
use crate::error::Error;
use crate::evidence::receipt::Status;
use crate::ops::verify::{Finding, Verified, VerifiedFile, Verify};
use crate::text::{clip, count};

#[derive(clap::Args)]
pub struct Args {
    /// Markdown files, and folders of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Check by code alone, with no key and at no cost
    #[arg(long)]
    no_model: bool,
    /// Count each doubt that is left as an error
    #[arg(long)]
    strict: bool,
    /// Trust the repository: run its `setup`, and give cited scripts its packages and `read` folders
    #[arg(long)]
    setup: bool,
}

pub async fn run(args: Args, terminal: &Terminal) -> Result<()> {
    let verify =
        Verify { paths: args.paths, no_model: args.no_model, is_strict: args.strict, runs_setup: args.setup };
    let mut verified = terminal.call(verify).await?;
    let annotates = terminal.env.is_on("GITHUB_ACTIONS");
    let list = |file: &VerifiedFile| {
        let annotated = annotates.then(|| path_in_workspace(&file.file, terminal));
        findings(file, args.strict, annotated.as_deref())
    };
    let mut listed: String = verified.files.iter().map(list).collect();
    for error in verified.unreadable.iter().filter(|_| annotates) {
        listed += &format!("::error::{}\n", annotation_text(&error.message));
    }
    terminal.screen.result(&format!("{listed}{}", summary(&verified)), &verified);
    let is_ok = verified.is_ok();
    let last = verified.error.take().or_else(|| verified.unreadable.pop());
    verified.unreadable.iter().for_each(|error| tracing::warn!("{error}"));
    if let Some(error) = last {
        bail!(error);
    } else if !is_ok {
        bail!(Error::check_failed());
    }
    if let Some(outage) = verified.outage {
        tracing::warn!("{outage}");
    }
    Ok(())
}

/// GitHub wants a path from the top of the checkout, whichever folder the step runs in.
fn path_in_workspace(file: &str, terminal: &Terminal) -> String {
    let from_top = || {
        let top = Path::new(terminal.env.get("GITHUB_WORKSPACE")?).canonicalize().ok()?;
        Some(terminal.dir.join(file).canonicalize().ok()?.strip_prefix(top).ok()?.display().to_string())
    };
    from_top().unwrap_or_else(|| file.to_owned())
}

/// `annotated` is the file's path for GitHub's annotations, if those are wanted.
fn findings(
    VerifiedFile { file, receipt }: &VerifiedFile,
    is_strict: bool,
    annotated: Option<&str>,
) -> String {
    let mut text = String::new();
    for Finding { line, label, what, text: claim, passage, fix, is_error, is_doubt, .. } in receipt.findings()
    {
        let level = if is_error || (is_strict && is_doubt) { "error" } else { "warning" };
        if let Some(path) = annotated {
            text += &annotation(level, path, line, &label, &format!("{what}.\nTo mend it, {fix}."));
        }
        text += &format!("{file}:{line}: {level}: {label}: {what}\n   claim: {claim}\n");
        if let Some(passage) = passage {
            text += &format!("  source: {}\n", clip(&passage, 400));
        }
        text += &format!("     fix: {fix}\n\n");
    }
    for source in &receipt.sources {
        if let Some(copy) = &source.via {
            text += &format!("note: {} was read from a copy, {copy}\n", source.url);
        }
        if source.changed == Some(true) {
            text += &format!("changed: {} is not as it was when this passed\n", source.url);
        }
    }
    // The runner obeys this older form of command anywhere in a line.
    if annotated.is_some() { text.replace("##[", "## [") } else { text }
}

/// The line by which GitHub shows a finding beside the file's line.
fn annotation(level: &str, file: &str, line: usize, title: &str, message: &str) -> String {
    let property = |text: &str| annotation_text(text).replace(':', "%3A").replace(',', "%2C");
    let file = property(file.trim_start_matches("./"));
    format!("::{level} file={file},line={line},title={}::{}\n", property(title), annotation_text(message))
}

fn annotation_text(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn summary(verified: &Verified) -> String {
    let Verified { files, cost_usd, models, .. } = verified;
    let has_rulings =
        files.iter().flat_map(|file| &file.receipt.claims).any(|claim| claim.status == Status::Supported);
    let ruled = if models.is_empty() && has_rulings {
        "The rulings are from when it was published".into()
    } else if models.is_empty() {
        "No model has ruled".into()
    } else {
        format!("Ruled by {} for {cost_usd}", models.join(", "))
    };
    let counts = match &files[..] {
        [only] if verified.is_single => only.receipt.counts(),
        _ => {
            let claims = files.iter().map(|file| file.receipt.claims.len()).sum();
            let failed = files.iter().filter(|file| !file.receipt.ok).count() + verified.unreadable.len();
            let all = count(files.len() + verified.unreadable.len(), "file");
            format!("{} in {all}; {} failed", count(claims, "claim"), count(failed, "file"))
        }
    };
    let result = match (verified.is_ok(), &verified.error) {
        (false, _) => "failed",
        (true, Some(_)) => "unfinished",
        (true, None) => "ok",
    };
    format!("{result}: {counts}. {ruled}.")
}
