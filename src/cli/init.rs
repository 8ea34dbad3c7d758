//! `unstuck init`

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::Session;
use crate::env::Env;
use crate::error::Error;
use crate::git::Repo;
use crate::lab::config::{self, Config};
use crate::lab::defaults::{self, PREFERENCES, WORKFLOW};
use crate::lab::files::{self, Changes, Files};
use crate::lab::origin::{self, BuildSource};
use crate::lab::rubric::{self, Rubric};
use crate::lab::takeover;
use crate::progress;
use crate::wake::Lab;

#[derive(clap::Args)]
pub struct Args {
    /// The lab's folder [default: the lab that you are in, or else this folder]
    #[arg(id = "folder", value_name = "DIR")]
    dir: Option<PathBuf>,
}

/// Where a command that can make its own lab is to work.
#[derive(clap::Args)]
pub struct Place {
    /// The lab to use or to make [default: the one that you are in, or else this folder]
    #[arg(long, value_name = "DIR")]
    lab: Option<PathBuf>,
    /// Commit without pushing
    #[arg(long)]
    pub no_push: bool,
}

impl Place {
    pub(super) fn lab(&self, session: &Session) -> Result<Lab> {
        let dir = self.lab.as_ref().unwrap_or(&session.dir);
        let is_meant =
            |lab: &Lab| self.lab.is_none() || dir.canonicalize().is_ok_and(|dir| dir == lab.repo.root());
        if let Some(lab) = if dir.is_dir() { Lab::find(dir, &session.env)?.filter(is_meant) } else { None } {
            return Ok(lab);
        }
        check_unshared(dir, &session.env)?;
        let lab = make(dir, &session.env)?.lab;
        progress::note(format!("made a lab in {}", lab.repo.root().display()));
        Ok(lab)
    }
}

struct Made {
    lab: Lab,
    written: Vec<String>,
    taken_over: Vec<String>,
    left_alone: Vec<String>,
}

pub fn run(args: Args, session: &Session) -> Result<()> {
    let here = || {
        Ok::<_, anyhow::Error>(
            Lab::find(&session.dir, &session.env)?.map_or(session.dir.clone(), |lab| lab.repo.root().into()),
        )
    };
    let made = make(&args.dir.map_or_else(here, Ok)?, &session.env)?;
    let root = made.lab.repo.root().display().to_string();
    let mut text = match made.written.len() {
        0 => format!("{root} is a lab already.\n"),
        n if !made.written.iter().any(|path| path == config::PATH) => {
            format!("Committed {} that the lab in {root} lacked.\n", crate::text::count(n, "file"))
        }
        n => format!("Made a lab in {root} and committed {}.\n", crate::text::count(n, "file")),
    };
    for (title, paths) in [("Took over", &made.taken_over), ("Left alone", &made.left_alone)] {
        paths.iter().for_each(|path| text += &format!("{title}: {path}\n"));
    }
    let source = if source().url.is_empty() {
        ", and the variable UNSTUCK_SOURCE with the git URL of unstuck's source"
    } else {
        ""
    };
    text += &format!(
        "\nTo work here: unstuck research \"your question\"\n\
         To work hourly: push to GitHub, then add the secret ANTHROPIC_API_KEY or OPENAI_API_KEY{source}."
    );
    let json = json!({ "lab": root, "written": made.written, "taken_over": made.taken_over, "left_alone": made.left_alone });
    session.screen.result(&text, &json);
    Ok(())
}

/// What this binary was built from: as `cargo install` noted it, or else the remote of the clone that it was built in.
pub fn source() -> BuildSource {
    let crates = std::env::current_exe()
        .ok()
        .and_then(|program| std::fs::read_to_string(program.parent()?.with_file_name(".crates.toml")).ok());
    let built = BuildSource { url: env!("UNSTUCK_SOURCE").into(), commit: String::new() };
    crates.and_then(|crates| BuildSource::installed(&crates)).unwrap_or(built)
}

/// Refuses to make a lab unasked out of a project that is pushed somewhere.
fn check_unshared(dir: &Path, env: &Env) -> Result<()> {
    let repo = dir
        .canonicalize()
        .ok()
        .and_then(|dir| Repo::discover(&dir, env).ok()?.filter(|repo| repo.root() == dir));
    match repo {
        Some(repo) if repo.has_remote() && repo.head()?.is_some() => anyhow::bail!(Error::usage(
            format!("{} is a repository with a remote, and not a lab", repo.root().display()),
            "pass `--lab DIR` to work elsewhere, or run `unstuck init` to make this repository a lab",
        )),
        _ => Ok(()),
    }
}

fn make(dir: &Path, env: &Env) -> Result<Made> {
    let dir = std::fs::create_dir_all(dir).and_then(|()| dir.canonicalize()).map_err(|error| {
        Error::usage(
            format!("cannot make the folder {}: {error}", dir.display()),
            "choose another place for the lab",
        )
    })?;
    // A folder inside another project gets a repository of its own: that project's history is not ours to write.
    let repo = Repo::discover(&dir, env)?
        .filter(|repo| repo.root() == dir)
        .map_or_else(|| Repo::create(&dir, env), Ok)?;
    let mut made = Made {
        lab: Lab { repo, env: env.clone() },
        written: Vec::new(),
        taken_over: Vec::new(),
        left_alone: Vec::new(),
    };
    let committed = made.lab.repo.snapshot(made.lab.repo.head()?)?;
    Config::load(&committed)?;

    let mut changes = Changes::default();
    for (path, default) in defaults::FILES {
        if committed.exists(path) || dir.join(path).symlink_metadata().is_ok() {
            made.left_alone.push(path.to_string());
            continue;
        }
        let inherited = inherit(path, &dir);
        made.taken_over.extend(inherited.as_ref().map(|(origin, _)| format!("{path}, from {origin}")));
        let default = if *path == WORKFLOW { source().written_into(default) } else { default.to_string() };
        changes.write(*path, inherited.map_or(default, |(_, text)| text));
    }
    made.left_alone.extend(
        committed
            .walk(takeover::AGENTS)
            .into_iter()
            .map(|path| path + " (not used; the prompts are in agents/)"),
    );
    drop(committed);
    origin::record(&mut changes);
    made.lab.carry_tally(&mut changes)?;
    made.written = changes.paths().map(str::to_owned).collect();
    if !made.written.is_empty() {
        made.lab.commit(&changes, "Set up the lab")?;
    }
    let uncommitted = made.lab.repo.uncommitted()?;
    for path in
        uncommitted.iter().filter(|path| made.left_alone.contains(path) || path.ends_with("/problem.md"))
    {
        progress::warn(format!("{path} is not committed, and a wake reads committed files only"));
    }
    Ok(made)
}

/// What a lab that was run by hand has in place of `path`, and where.
fn inherit(path: &str, dir: &Path) -> Option<(&'static str, String)> {
    let read = |origin: &str| files::decode(&std::fs::read(dir.join(origin)).ok()?).ok();
    match path {
        rubric::PATH => {
            let rubric = takeover::rubric(&read(takeover::EVALUATOR)?);
            if rubric.is_none() {
                progress::warn(format!(
                    "no list of checks was found in {}; copy yours into {path}",
                    takeover::EVALUATOR
                ));
            }
            let checks = Rubric::parse(rubric.as_ref()?).ok()?.checks.into_iter().map(|check| check.name);
            progress::note(format!(
                "see that these are your checks, in {path}: {}",
                checks.collect::<Vec<_>>().join("; ")
            ));
            Some((takeover::EVALUATOR, rubric?))
        }
        PREFERENCES => takeover::PREFERENCE_FILES
            .into_iter()
            .find_map(|origin| Some((origin, takeover::preferences(&read(origin)?, origin)?))),
        _ => None,
    }
}
