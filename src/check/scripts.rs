//! Commands as evidence: the scripts that an artifact cites, and a spec's `check:` commands.
//!
//! An artifact's scripts are kept in a folder of its own name. `downloads.json` there lists the data that they
//! read from the web, which is fetched again and never committed.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::CheckContext;
use crate::cause::Cause;
use crate::error::Error;
use crate::evidence::report::Claims;
use crate::evidence::typed::{self, Origin, Origins};
use crate::lab::files::{Files, read_json};
use crate::lab::problem::{ARTIFACTS, SOURCES, interpreter};
use crate::sandbox::{CommandOutput, ExitReason, Workspace, describe_exit};
use crate::text::{self, images, re};
use crate::web::FetchError;

pub const DOWNLOADS: &str = "downloads.json";
const MAX_OUTPUT_BYTES: usize = 4 << 20;
const MAX_IMAGE_BYTES: u64 = 2 << 20;
/// How often a script is run with one number changed, to see whether a figure follows it.
const MAX_TRIALS: usize = 12;

/// A new workspace with an artifact's scripts, its downloads and the problem's sources.
async fn prepare(folder: &str, check_context: &CheckContext<'_>) -> Result<Result<Workspace, String>> {
    let mut workspace = Workspace::new(check_context.sandbox)?;
    workspace.limits.output_bytes = MAX_OUTPUT_BYTES;
    if let Err(error) = workspace.copy(check_context.files, folder, "") {
        return Ok(Err(format!("{error:#}")));
    }
    let listed = check_context.files.bytes(&format!("{folder}/{DOWNLOADS}"))?.unwrap_or(b"{}".into());
    let Ok(downloads) = serde_json::from_slice::<BTreeMap<String, String>>(&listed) else {
        return Ok(Err(format!("{folder}/{DOWNLOADS} is not a JSON object of paths and addresses")));
    };
    for (path, url) in downloads {
        match check_context.web.download(&url).await {
            Ok(download) if !download.is_whole => {
                return Ok(Err(format!("its data, {url}, is now larger than 10 MiB")));
            }
            Ok(download) => workspace.put(&path, &download.bytes)?,
            Err(FetchError::Unreachable(why)) if !check_context.web.is_online().await => {
                bail!(Error::external(
                    Cause::Network,
                    format!("{url} cannot be fetched again: {why}"),
                    "the next run tries again"
                ))
            }
            Err(why) => return Ok(Err(format!("its data, {url}, cannot be fetched again: {why}"))),
        }
    }
    if let Some(sources) = super::resolve(folder, &format!("../../{SOURCES}"))
        && let Err(error) = workspace.copy(check_context.files, &sources, &format!("{SOURCES}/"))
    {
        return Ok(Err(format!("{error:#}")));
    }
    Ok(Ok(workspace))
}

/// A command that cannot start says nothing about the work, for or against.
async fn run(workspace: &Workspace, command: &str) -> Result<CommandOutput> {
    let ran = workspace.run(command).await?;
    if let ExitReason::Exited(126 | 127) = ran.end {
        let message = format!("`{command}` cannot start ({}): {}", describe_exit(&ran), tail(&ran));
        bail!(Error::external(
            Cause::Check,
            message,
            "install the program, or correct the command in the spec"
        ));
    }
    Ok(ran)
}

fn tail(ran: &CommandOutput) -> String {
    let lines: Vec<&str> = ran.output.trim().lines().collect();
    text::clip(&text::one_line(&lines[lines.len().saturating_sub(3)..].join(" ")), 240)
}

/// The artifact's folder that a file is in.
fn folder_of<'p>(path: &'p str, files: &dyn Files) -> Option<&'p str> {
    path.match_indices('/')
        .map(|(at, _)| &path[..at])
        .find(|folder| files.exists(&format!("{folder}/{DOWNLOADS}")))
}

/// Whether a file is one that a writer made beside its artifact.
pub fn is_written(path: &str, files: &dyn Files) -> bool {
    folder_of(path, files).is_some()
}

/// Whether a file is an artifact's script, which stands for what it prints.
pub fn is_rerun(path: &str, check_context: &CheckContext<'_>) -> bool {
    interpreter(path).is_some() && folder_of(path, check_context.files).is_some()
}

/// The text files that the writer made for a script, the script among them, by their paths in the lab.
pub fn files_beside(path: &str, files: &dyn Files) -> Result<Vec<(String, String)>> {
    let Some(folder) = folder_of(path, files) else { return Ok(Vec::new()) };
    let mut texts = Vec::new();
    for path in
        files.walk(folder).into_iter().filter(|path| !path.ends_with(DOWNLOADS) && !path.ends_with(".svg"))
    {
        if let Ok(text) = String::from_utf8(files.existing_bytes(&path)?) {
            texts.push((path, text));
        }
    }
    Ok(texts)
}

/// The command that runs a script in its workspace. `None` for any other file.
pub fn command_for(name: &str) -> Option<String> {
    Some(format!("{} './{}'", interpreter(name)?, name.replace('\'', r"'\''")))
}

/// A script's folder, and the command that runs it there.
fn folder_and_command<'p>(path: &'p str, files: &dyn Files) -> Option<(&'p str, String)> {
    let folder = folder_of(path, files)?;
    Some((folder, command_for(&path[folder.len() + 1..])?))
}

/// The data that a script reads: the addresses of its downloads, and the paths of the sources that it names.
pub fn data_of(path: &str, files: &dyn Files) -> Result<Vec<String>> {
    let Some(folder) = folder_of(path, files).filter(|_| interpreter(path).is_some()) else {
        return Ok(Vec::new());
    };
    let code = String::from_utf8_lossy(&files.bytes(path)?.unwrap_or_default()).into_owned();
    // A script may build a name from parts, as in `f"{country}_deaths.csv"`.
    let endings: Vec<&str> =
        re!(r"[\w-]{3,}[\w.-]*\.[a-z]{2,5}\b").find_iter(&code).map(|name| name.as_str()).collect();
    let sources = super::resolve(folder, &format!("../../{SOURCES}")).map(|sources| files.walk(&sources));
    let downloads: BTreeMap<String, String> =
        read_json(files, &format!("{folder}/{DOWNLOADS}"))?.unwrap_or_default();
    let is_named = |name: &str| {
        let file = name.rsplit('/').next().unwrap_or(name);
        code.contains(&format!("/{file}")) || endings.iter().any(|ending| name.ends_with(ending))
    };
    let downloads = downloads.into_iter().filter(|(name, _)| is_named(name)).map(|(_, url)| url);
    Ok(sources.unwrap_or_default().into_iter().filter(|source| is_named(source)).chain(downloads).collect())
}

/// The image at `path`, as the first of the `cited` scripts that writes it does so now. Or why there is none.
pub async fn make_image(
    path: &str,
    cited: &[String],
    check_context: &CheckContext<'_>,
) -> Result<Result<Vec<u8>, String>> {
    for script in cited {
        let Some((folder, command)) = folder_and_command(script, check_context.files) else {
            continue;
        };
        let Ok(workspace) = prepare(folder, check_context).await? else { continue };
        let name = &path[folder.len() + 1..];
        // The copy that was kept must not pass for a new one.
        _ = workspace.place(name).map(std::fs::remove_file);
        if run(&workspace, &command).await?.end != ExitReason::Exited(0) {
            continue;
        } else if workspace.place(name).is_ok_and(|place| place.exists()) {
            let image =
                workspace.get(name, MAX_IMAGE_BYTES).filter(|bytes| images::media_type(bytes).is_some());
            return Ok(image.ok_or(format!("{name} is not a PNG, JPEG or SVG file of at most 2 MiB")));
        }
    }
    Ok(Err("no script that the document cites writes it".into()))
}

/// What a script prints now, and which of the figures that `claims` take from it were typed in. Or why it fails.
pub async fn rerun(
    path: &str,
    claims: &Claims,
    check_context: &CheckContext<'_>,
) -> Result<Result<(String, Origins), String>> {
    let Some((folder, command)) = folder_and_command(path, check_context.files) else {
        return Ok(Err("it is not a script of an artifact".into()));
    };
    let workspace = match prepare(folder, check_context).await? {
        Ok(workspace) => workspace,
        Err(why) => return Ok(Err(why)),
    };

    let ran = run(&workspace, &command).await?;
    if ran.end != ExitReason::Exited(0) {
        return Ok(Err(format!(
            "the script fails when it is run again ({}): {}",
            describe_exit(&ran),
            tail(&ran)
        )));
    } else if ran.output.len() > MAX_OUTPUT_BYTES {
        return Ok(Err("the script prints more than 4 MiB; print only the results".into()));
    }

    let code = files_beside(path, check_context.files)?;
    let leads_here =
        |link: &String| super::resolve(check_context.folder, link).is_some_and(|target| target == path);
    let citing =
        claims.claims.iter().filter(|claim| claim.sources.iter().chain(&claim.nearby).any(leads_here));
    let (mut origins, mut test_runs) = (Origins::default(), 0);
    for figure in typed::cited(&ran.output, citing.flat_map(|claim| &claim.figures)) {
        let altered: Vec<String> = code.iter().map(|(_, text)| typed::altered(text, &figure)).collect();
        if altered.iter().eq(code.iter().map(|(_, text)| text)) {
            continue;
        }
        test_runs += 1;
        let mut origin = Origin::Unknown;
        // In a new workspace, since the script may print a file that its first run left behind.
        if test_runs <= MAX_TRIALS
            && let Ok(workspace) = prepare(folder, check_context).await?
            && (code.iter().zip(&altered))
                .all(|((path, _), text)| workspace.put(&path[folder.len() + 1..], text.as_bytes()).is_ok())
        {
            let test_run = workspace.run(&command).await?;
            origin = typed::origin(
                &figure,
                &ran.output,
                (test_run.end == ExitReason::Exited(0)).then_some(&test_run.output),
            );
        }
        origins.0.insert(figure.value, origin);
    }
    Ok(Ok((ran.output, origins)))
}

/// Runs a `check:` command beside the artifact. Gives whether it passed, and what it said.
pub async fn check(
    command: &str,
    name: &str,
    text: &str,
    check_context: &CheckContext<'_>,
) -> Result<(bool, String)> {
    let workspace =
        match prepare(&format!("{}/{}", check_context.folder, name.trim_end_matches(".md")), check_context)
            .await?
        {
            Ok(workspace) => workspace,
            Err(why) => return Ok((false, why)),
        };
    workspace.put("artifact.md", text.as_bytes())?;
    workspace.put(&format!("{ARTIFACTS}/{name}"), text.as_bytes())?;
    let ran = run(&workspace, command).await?;
    Ok((
        ran.end == ExitReason::Exited(0),
        format!("{}. {}", describe_exit(&ran), tail(&ran)).trim_end().to_owned(),
    ))
}
