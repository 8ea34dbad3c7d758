//! A PDF, made by a program that the user has: a browser prints the page, or LibreOffice converts the Word file.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::process::Command;

use crate::cause::Cause;
use crate::env::Env;
use crate::error::Error;
use crate::text;

const TIME_LIMIT: Duration = Duration::from_secs(120);
const BROWSERS: [&str; 6] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];
const OFFICES: [&str; 3] = ["soffice", "libreoffice", "/Applications/LibreOffice.app/Contents/MacOS/soffice"];
const BROWSER_FLAGS: &str = "--headless --disable-gpu --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --no-pdf-header-footer --user-data-dir=profile --print-to-pdf=report.pdf";

fn find(names: &[&str], env: &Env) -> Option<PathBuf> {
    let folders: Vec<PathBuf> = std::env::split_paths(env.get("PATH").unwrap_or("/usr/bin")).collect();
    names
        .iter()
        .flat_map(|name| folders.iter().map(move |folder| folder.join(name)))
        .find(|path| path.is_file())
}

/// Each program that is installed is tried in turn.
pub async fn print(
    html: impl Fn() -> Result<String>,
    docx: impl Fn() -> Result<Vec<u8>>,
    env: &Env,
) -> Result<Vec<u8>> {
    // A browser that is installed as a snap cannot read /tmp, nor a hidden folder in the home directory.
    let in_home =
        env.get("HOME").and_then(|home| tempfile::TempDir::with_prefix_in("unstuck-export-", home).ok());
    let scratch = in_home.map_or_else(tempfile::tempdir, Ok).context("cannot make a temporary folder")?;
    let (folder, mut failures) = (scratch.path(), Vec::new());
    if let Some(browser) = find(&BROWSERS, env) {
        fs::write(folder.join("report.html"), html()?)?;
        let mut arguments: Vec<&str> = BROWSER_FLAGS.split_whitespace().collect();
        // SAFETY: the call only returns an integer.
        if unsafe { libc::geteuid() } == 0 {
            // Chromium refuses to start as root without this.
            arguments.push("--no-sandbox");
        }
        arguments.push("report.html");
        match run(&browser, &arguments, folder, env).await {
            Ok(pdf) => return Ok(pdf),
            Err(error) => failures.push(format!("{error:#}")),
        }
    }
    if let Some(office) = find(&OFFICES, env) {
        fs::write(folder.join("report.docx"), docx()?)?;
        match run(&office, &["--headless", "--convert-to", "pdf", "report.docx"], folder, env).await {
            Ok(pdf) => return Ok(pdf),
            Err(error) => failures.push(format!("{error:#}")),
        }
    }
    let hint = "install Chromium, Chrome or LibreOffice, or export as .html and print that from your browser";
    if failures.is_empty() {
        bail!(Error::usage("there is no program here that makes a PDF", hint));
    }
    bail!(Error::external(Cause::Machine, failures.join("; "), hint))
}

/// The program gets a home of its own, so that it neither uses nor disturbs one of the user's that is running.
async fn run(program: &Path, arguments: &[&str], folder: &Path, env: &Env) -> Result<Vec<u8>> {
    let (name, log) = (program.display(), File::create(folder.join("log"))?);
    let mut command = Command::new(program);
    command
        .args(arguments)
        .current_dir(folder)
        .env_clear()
        .env("HOME", folder)
        .env("PATH", env.get("PATH").unwrap_or_default());
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).kill_on_drop(true);
    let Ok(status) = tokio::time::timeout(TIME_LIMIT, command.status()).await else {
        bail!("{name} made no PDF in {} seconds", TIME_LIMIT.as_secs());
    };
    status.with_context(|| format!("cannot start {name}"))?;
    let printed = String::from_utf8_lossy(&fs::read(folder.join("log"))?).into_owned();
    let pdf = fs::read(folder.join("report.pdf")).ok().filter(|bytes| bytes.starts_with(b"%PDF"));
    pdf.with_context(|| format!("{name} made no PDF: {}", text::one_line(text::tail(&printed, 300))))
}
