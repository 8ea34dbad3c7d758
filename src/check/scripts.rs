//! Commands as evidence: the scripts that an artifact cites, and a spec's `check:` commands.
//!
//! An artifact's scripts are kept in a folder of its own name. `downloads.json` there lists the data that they
//! read from the web, which is fetched again and never committed.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::Ground;
use crate::agent::{Toolbox, Workspace, ending};
use crate::error::Fault;
use crate::evidence::claims::Claims;
use crate::lab::problem::{ARTIFACTS, SOURCES};
use crate::lab::readme::link_target;
use crate::sandbox::{End, Ran};
use crate::text;
use crate::web::Miss;

const DOWNLOADS: &str = "downloads.json";
const MAX_SCRIPT_BYTES: u64 = 256 << 10;

fn interpreter(path: &str) -> Option<&'static str> {
    Some(match path.rsplit_once('.')?.1 {
        "py" => "python3",
        "sh" => "sh",
        "js" => "node",
        _ => return None,
    })
}

/// The files that go with a draft, by their path in its folder, and the draft with its links pointing there.
pub fn bundle(
    draft: &str,
    stem: &str,
    commands: &[String],
    tools: &Toolbox,
) -> (String, Vec<(String, Vec<u8>)>) {
    let Some((workspace, written, downloads)) = tools.made() else { return (draft.to_owned(), Vec::new()) };
    let is_script = |path: &String| {
        interpreter(path).is_some()
            && !path.starts_with(SOURCES)
            && workspace.get(path, MAX_SCRIPT_BYTES).is_some()
    };
    let mut draft = draft.to_owned();
    let mut paths: Vec<String> = commands
        .iter()
        .flat_map(|command| command.split_whitespace())
        .map(|word| word.trim_start_matches("./").to_owned())
        .filter(is_script)
        .collect();
    for link in Claims::read(&draft).sources() {
        let Some(path) = super::load::resolve("", &link) else { continue };
        let target = match downloads.get(&path) {
            Some(url) => url.clone(),
            None if is_script(&path) => link_target(&format!("{stem}/{path}")),
            None => continue,
        };
        draft = draft
            .replace(&format!("]({link})"), &format!("]({target})"))
            .replace(&format!("]: {link}\n"), &format!("]: {target}\n"));
        paths.extend(is_script(&path).then_some(path));
    }
    if paths.is_empty() && commands.is_empty() {
        return (draft, Vec::new());
    }
    // The owner's sources are copied in afresh for every run, whatever the model did to its own copy.
    paths.extend(written.into_iter().filter(|path| !path.starts_with(SOURCES)));
    let mut files: BTreeMap<String, Vec<u8>> = paths
        .into_iter()
        .filter_map(|path| Some((path.clone(), workspace.get(&path, MAX_SCRIPT_BYTES)?)))
        .collect();
    files.insert(DOWNLOADS.into(), format!("{:#}\n", serde_json::json!(downloads)).into_bytes());
    (draft, files.into_iter().collect())
}

/// A new workspace with an artifact's scripts, its downloads and the problem's sources.
async fn prepare(folder: &str, ground: &Ground<'_>) -> Result<Result<Workspace, String>> {
    let workspace = Workspace::new(&ground.config.sandbox)?;
    workspace.copy(ground.files, folder, "")?;
    let listed = ground.files.bytes(&format!("{folder}/{DOWNLOADS}")).unwrap_or(b"{}".into());
    let Ok(downloads) = serde_json::from_slice::<BTreeMap<String, String>>(&listed) else {
        return Ok(Err(format!("{folder}/{DOWNLOADS} is not a JSON object of paths and addresses")));
    };
    for (path, url) in downloads {
        match ground.web.download(&url).await {
            Ok(download) => workspace.put(&path, &download.bytes)?,
            Err(Miss::Unreachable(why)) if !ground.web.is_online().await => {
                bail!(Fault::outside(
                    "network",
                    format!("{url} cannot be fetched again: {why}"),
                    "the next run tries again"
                ))
            }
            Err(why) => return Ok(Err(format!("its data, {url}, cannot be fetched again: {why}"))),
        }
    }
    if let Some(sources) = super::load::resolve(folder, &format!("../../{SOURCES}")) {
        workspace.copy(ground.files, &sources, &format!("{SOURCES}/"))?;
    }
    Ok(Ok(workspace))
}

/// A command that cannot start says nothing about the work, for or against.
async fn run(workspace: &Workspace, command: &str) -> Result<Ran> {
    let ran = workspace.run(command).await?;
    if let End::Exited(126 | 127) = ran.end {
        let message = format!("`{command}` cannot start ({}): {}", ending(&ran), tail(&ran));
        bail!(Fault::outside(
            "check",
            message,
            "install the program under /usr, or correct the command in the spec"
        ));
    }
    Ok(ran)
}

fn tail(ran: &Ran) -> String {
    let lines: Vec<&str> = ran.output.trim().lines().collect();
    text::clip(&text::one_line(&lines[lines.len().saturating_sub(3)..].join(" ")), 240)
}

/// If `path` is an artifact's script: what it prints now, with the text of all that the model wrote for it, or
/// why it fails.
pub async fn rerun(path: &str, ground: &Ground<'_>) -> Result<Option<Result<(String, String), String>>> {
    let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]);
    let folder = folders.find(|folder| ground.files.exists(&format!("{folder}/{DOWNLOADS}")));
    let Some((folder, interpreter)) = folder.zip(interpreter(path)) else { return Ok(None) };
    let workspace = match prepare(folder, ground).await? {
        Ok(workspace) => workspace,
        Err(why) => return Ok(Some(Err(why))),
    };
    let ran =
        run(&workspace, &format!("{interpreter} './{}'", path[folder.len() + 1..].replace('\'', r"'\''")))
            .await?;
    let own = ground.files.walk(folder).into_iter().filter(|path| !path.ends_with(DOWNLOADS));
    let given: String = own.filter_map(|path| Some(ground.files.text(&path).ok()?? + "\n")).collect();
    Ok(Some(match ran.end {
        End::Exited(0) => Ok((ran.output, given)),
        _ => Err(format!("the script fails when it is run again ({}): {}", ending(&ran), tail(&ran))),
    }))
}

/// Runs a `check:` command beside the artifact. Gives whether it passed, and what it said.
pub async fn check(command: &str, name: &str, text: &str, ground: &Ground<'_>) -> Result<(bool, String)> {
    let workspace =
        match prepare(&format!("{}/{}", ground.folder, name.trim_end_matches(".md")), ground).await? {
            Ok(workspace) => workspace,
            Err(why) => return Ok((false, why)),
        };
    workspace.put("artifact.md", text.as_bytes())?;
    workspace.put(&format!("{ARTIFACTS}/{name}"), text.as_bytes())?;
    let ran = run(&workspace, command).await?;
    Ok((ran.end == End::Exited(0), format!("{}. {}", ending(&ran), tail(&ran)).trim_end().to_owned()))
}
