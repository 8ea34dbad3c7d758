//! Making a lab, or taking over one that was run by hand.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Result, bail};
use serde::Serialize;

use super::request::Command;
use super::session::Session;
use super::upgrade::{Upgraded, upgrade};
use crate::env::Env;
use crate::error::Error;
use crate::git::Repo;
use crate::lab::cadence::Cadence;
use crate::lab::changes::Changes;
use crate::lab::config::{self, Config};
use crate::lab::defaults::{self, PREFERENCES, WORKFLOW};
use crate::lab::files::{self, Files};
use crate::lab::origin;
use crate::lab::rubric::{self, Rubric};
use crate::lab::takeover;
use crate::lab::workflow::{self, BuildSource, WorkflowSettings};
use crate::wake::Lab;

pub struct Init {
    /// By default it is the lab that the session is in, or else the session's folder.
    pub dir: Option<PathBuf>,
    /// How often the workflow is to run. By default it stays as it is, which in a new lab is every hour.
    pub cadence: Option<Cadence>,
    /// Whether to bring files from an older release up to date.
    pub upgrade: bool,
}

#[derive(Default, Serialize)]
pub struct Initialised {
    pub lab: String,
    pub written: Vec<String>,
    pub taken_over: Vec<String>,
    pub left_alone: Vec<String>,
    pub upgraded: Vec<String>,
    /// The files that are still an older release's.
    pub outdated: Vec<String>,
    /// What the workflow's schedule is billed as in a month, if the lab is idle.
    pub idle_minutes: Option<u32>,
    #[serde(skip)]
    pub cadence: Option<Cadence>,
    /// Whether it was no lab of ours before.
    #[serde(skip)]
    pub is_new: bool,
    /// Whether the workflow knows where to build this program from.
    #[serde(skip)]
    pub has_build_source: bool,
}

impl Command for Init {
    type Output = Initialised;

    async fn run(self, session: &Session<'_>) -> Result<Initialised> {
        let dir = match self.dir {
            Some(dir) => dir,
            None => Lab::find(session.dir, session.env)?
                .map_or(session.dir.to_owned(), |lab| lab.repo.root().into()),
        };
        let (lab, mut made) = make(&dir, self.cadence, session).await?;
        if self.upgrade {
            let Upgraded { upgraded, conflicts } = upgrade(&lab, &build_source(session.env).await).await?;
            for path in conflicts {
                tracing::warn!(
                    "your edits to {path} cannot be merged with its new default, so it stays as it is; \
                     commit its deletion, run `unstuck init`, and copy them from git"
                );
            }
            made.left_alone.retain(|path| !upgraded.contains(path));
            made.upgraded = upgraded;
        }
        if let Some(cadence) = self.cadence {
            set_cadence(&lab, cadence).await?;
        }
        let files = lab.repo.snapshot(lab.repo.head()?)?;
        // `doctor` reports a record of the defaults that cannot be read.
        let outdated = origin::outdated_defaults(&files).unwrap_or_default();
        made.outdated = outdated.iter().map(|file| file.path.to_owned()).collect();
        made.cadence = workflow::cadence(&files);
        made.idle_minutes = made.cadence.map(Cadence::runs_a_month);
        Ok(made)
    }
}

async fn set_cadence(lab: &Lab, cadence: Cadence) -> Result<()> {
    let settings = WorkflowSettings::read(&lab.snapshot()?.files.text(WORKFLOW)?.unwrap_or_default());
    if settings.cron.is_empty() {
        bail!(Error::usage(
            format!("{WORKFLOW} has no committed schedule to change"),
            "add a `cron` line to it"
        ));
    }
    if Cadence::of_cron(&settings.cron) == Some(cadence) {
        return Ok(());
    }
    let (mut changes, settings) = (Changes::default(), WorkflowSettings { cron: cadence.cron(), ..settings });
    changes.edit(WORKFLOW, move |workflow| settings.written_into(workflow));
    lab.commit(&changes, &format!("Wake {cadence}")).await
}

/// The lab for a command that can make its own: the one at `given`, or else the one that the session is in.
pub(super) async fn open_or_make(given: Option<&Path>, session: &Session<'_>) -> Result<Lab> {
    let given_or_here = given.unwrap_or(session.dir);
    let dir = session.path(given_or_here);
    if dir.is_dir()
        && let Some(lab) = Lab::find(&dir, session.env)?
        && (given.is_none() || dir.canonicalize().is_ok_and(|dir| dir == lab.repo.root()))
    {
        return session.within_reach(lab);
    }
    if given.is_none() && !session.frontend.may_make_lab_unasked() {
        let what = format!("{} holds other files, and is not a lab", dir.display());
        bail!(Error::usage(what, "name a new folder for the lab with `--lab DIR`"));
    }
    refuse_shared_repository(&dir, session.env)?;
    let (lab, _) = make(given_or_here, None, session).await?;
    tracing::info!("made a lab in {}", lab.repo.root().display());
    Ok(lab)
}

/// A project that is pushed somewhere is not made into a lab unless the person asks for that.
fn refuse_shared_repository(dir: &Path, env: &Env) -> Result<()> {
    if let Ok(dir) = dir.canonicalize()
        && let Ok(Some(repo)) = Repo::discover(&dir, env)
        && repo.root() == dir
        && repo.has_remote()
        && repo.head()?.is_some()
    {
        bail!(Error::usage(
            format!("{} is a repository with a remote, and not a lab", dir.display()),
            "pass `--lab DIR` to work elsewhere, or run `unstuck init` to make this repository a lab",
        ));
    }
    Ok(())
}

/// Where a workflow can build this program from: where `cargo install` took it, or else the remote of the clone
/// that it was built in.
pub(crate) async fn build_source(env: &Env) -> BuildSource {
    let built_in = BuildSource { url: env!("UNSTUCK_SOURCE").into(), commit: String::new() };
    installed_from(env).await.unwrap_or(built_in)
}

/// Asks cargo, if this program is in the folder that cargo installs to.
async fn installed_from(env: &Env) -> Option<BuildSource> {
    let root = env.get("CARGO_INSTALL_ROOT").or(env.get("CARGO_HOME")).map(PathBuf::from);
    let root = root.or(env.get("HOME").map(|home| Path::new(home).join(".cargo")))?;
    if std::env::current_exe().ok()?.parent()? != root.join("bin").canonicalize().ok()? {
        return None;
    }
    let mut cargo = tokio::process::Command::new("cargo");
    cargo.args(["install", "--list", "--root"]).arg(&root).current_dir(&root).stdin(Stdio::null());
    BuildSource::from_install_list(&String::from_utf8_lossy(&cargo.output().await.ok()?.stdout))
}

async fn make(given: &Path, cadence: Option<Cadence>, session: &Session<'_>) -> Result<(Lab, Initialised)> {
    let (dir, env) = (session.path(given), session.env);
    let dir = std::fs::create_dir_all(&dir).and_then(|()| dir.canonicalize()).map_err(|error| {
        Error::usage(
            format!("cannot make the folder {}: {error}", given.display()),
            "choose another place for the lab",
        )
    })?;
    // A folder inside another project gets a repository of its own: that project's history is not ours to write.
    let repo = match Repo::discover(&dir, env)? {
        Some(repo) if repo.root() == dir => repo,
        Some(outer) if !outer.is_ignored(&dir.join("unstuck.toml")) => {
            let outer = outer.root().display();
            tracing::warn!(
                "{} is inside the repository {outer}, and becomes a nested repository with a history and a remote of \
                 its own. Add it to that repository's .gitignore; or, to make the whole of that a lab, delete this \
                 one and run `unstuck init {outer}`",
                dir.display()
            );
            Repo::create(&dir, env)?
        }
        _ => Repo::create(&dir, env)?,
    };
    let (lab, source) = (session.for_this_request(Lab::new(repo, env)), build_source(env).await);
    let mut made = Initialised {
        lab: dir.display().to_string(),
        has_build_source: !source.url.is_empty(),
        ..Initialised::default()
    };
    let committed = lab.repo.snapshot(lab.repo.head()?)?;
    Config::load(&committed)?;

    let mut changes = Changes::default();
    for (path, default) in defaults::FILES {
        if committed.exists(path) || dir.join(path).symlink_metadata().is_ok() {
            made.left_alone.push(path.to_string());
        } else if let Some((origin, text)) = inherit(path, &dir) {
            made.taken_over.push(format!("{path}, from {origin}"));
            changes.write(*path, text);
        } else if *path == WORKFLOW {
            let cron = cadence.map_or_else(|| WorkflowSettings::read(default).cron, Cadence::cron);
            changes.write(*path, WorkflowSettings { source: source.clone(), cron }.written_into(default));
        } else {
            changes.write(*path, *default);
        }
    }
    for path in committed.walk(takeover::AGENTS) {
        made.left_alone.push(path + " (not used; the prompts are in agents/)");
    }
    drop(committed);
    origin::record(&mut changes);
    lab.carry_tally(&mut changes)?;
    made.written = changes.paths().map(str::to_owned).collect();
    made.is_new = changes.paths().any(|path| path == config::PATH);
    if !changes.is_empty() {
        lab.commit(&changes, "Set up the lab").await?;
    }
    for path in lab.repo.uncommitted()? {
        if made.left_alone.contains(&path) || path.ends_with("/problem.md") {
            tracing::warn!("{path} is not committed, and a wake reads committed files only");
        }
    }
    Ok((lab, made))
}

/// What a lab that was run by hand has in place of `path`, and where.
fn inherit(path: &str, dir: &Path) -> Option<(&'static str, String)> {
    let read = |origin: &str| files::decode(&std::fs::read(dir.join(origin)).ok()?).ok();
    match path {
        rubric::PATH => {
            let rubric = takeover::rubric(&read(takeover::EVALUATOR)?);
            if rubric.is_none() {
                tracing::warn!(
                    "no list of checks was found in {}; copy yours into {path}",
                    takeover::EVALUATOR
                );
            }
            let checks = Rubric::parse(rubric.as_ref()?).ok()?.checks.into_iter().map(|check| check.name);
            tracing::info!(
                "copied these checks into {path}; confirm that they are right: {}",
                checks.collect::<Vec<_>>().join("; ")
            );
            Some((takeover::EVALUATOR, rubric?))
        }
        PREFERENCES => takeover::PREFERENCE_FILES
            .into_iter()
            .find_map(|origin| Some((origin, takeover::preferences(&read(origin)?, origin)?))),
        _ => None,
    }
}
