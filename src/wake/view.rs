//! A lab as one commit has it.

use anyhow::{Result, bail};

use super::table::{self, Pick, Situation};
use super::{Lab, Options};
use crate::error::{Fault, suggest};
use crate::git::{Oid, Repo, Snapshot};
use crate::lab::agent::Agent;
use crate::lab::config::{self, Config};
use crate::lab::files::Files;
use crate::lab::problem::{self, STATE};
use crate::lab::tally::{self, Tally};
use crate::model::Roster;
use crate::{modes, progress};

/// How many commits of people are searched for the last wake.
const LOOK_BACK: usize = 200;

pub struct View<'l> {
    pub lab: &'l Lab,
    pub head: Oid,
    pub files: Snapshot<'l>,
    pub config: Config,
    pub tally: Tally,
}

impl Lab {
    pub fn view(&self) -> Result<View<'_>> {
        let head = self.head()?;
        let files = self.repo.snapshot(Some(head))?;
        Ok(View { lab: self, head, config: Config::load(&files)?, tally: tally_at(&self.repo, head)?, files })
    }
}

impl View<'_> {
    pub fn roster(&self, options: &Options) -> Roster<'_> {
        Roster {
            config: &self.config,
            env: &self.lab.env,
            unattended: options.repeating || self.lab.env.is_on("CI"),
        }
    }

    /// The slug of an existing problem, as a person may give it.
    pub fn slug(&self, given: &str) -> Result<String> {
        let given = given.trim_end_matches('/');
        let given = given.strip_prefix("problems/").unwrap_or(given);
        let slugs = problem::slugs(&self.files);
        let hint = match slugs.as_slice() {
            _ if slugs.iter().any(|slug| slug == given) => return Ok(given.to_owned()),
            [] => "add one with `unstuck add \"your question\"`".to_owned(),
            _ => suggest(given, &slugs.iter().map(String::as_str).collect::<Vec<_>>()),
        };
        bail!(Fault::usage(format!("there is no committed problem `{given}` under problems/"), hint))
    }

    pub fn pick(&self, options: &Options) -> Result<Pick> {
        let only = options.problem.as_deref().map(|slug| self.slug(slug)).transpose()?;
        let is_free = |phase| {
            let agent = modes::role(phase).and_then(|role| Agent::load(&self.files, role).ok());
            agent.is_some_and(|agent| self.roster(options).is_free(&agent.model))
        };
        let uncommitted = self.lab.repo.uncommitted()?;
        let steers = |path: &&String| {
            ["unstuck.toml", "PREFERENCES.md", "agents/", "rubrics/", "skills/"]
                .iter()
                .any(|name| path.starts_with(name))
        };
        for path in uncommitted.iter().filter(steers) {
            progress::warn(format!("{path} has uncommitted edits, which a wake does not see; commit them"));
        }
        let (files, config, tally, now) = (&self.files, &self.config, &self.tally, self.lab.env.now()?);
        let pick = table::pick(&Situation {
            files,
            config,
            tally,
            now,
            only: only.as_deref(),
            uncommitted: &uncommitted,
            is_free: &is_free,
        });
        for slug in &pick.skipped {
            progress::warn(format!("skipping {slug}: {}/ has uncommitted edits", problem::folder(slug)));
        }
        Ok(pick)
    }
}

/// The commit's own tally, unless it is missing, broken, or behind the log, as it is after a revert.
pub fn stored_tally(repo: &Repo, commit: Oid) -> Result<Option<Tally>> {
    let last = repo.log(commit)?.take(LOOK_BACK).flatten().find_map(|older| older.record());
    Ok(Tally::read(&repo.snapshot(Some(commit))?)
        .filter(|tally| last.is_none_or(|last| last.wake == tally.last_wake)))
}

/// The tally of a commit: its own, or else one rebuilt from the log, with the blocks that people set adopted.
pub fn tally_at(repo: &Repo, commit: Oid) -> Result<Tally> {
    let files = repo.snapshot(Some(commit))?;
    let mut tally = stored_tally(repo, commit)?.map_or_else(|| rebuild(repo, commit, &files), Ok)?;
    for slug in tally.unknown_blocks(&files) {
        // An idle wake commits nothing, so the block is taken as it stood when it was set, or when the lab got
        // its config. Otherwise a fix pushed before the next commit would be adopted along with it.
        let (state, mut marked) = (problem::path(&slug, STATE), commit);
        for older in repo.log(commit)?.flatten() {
            if files.exists(config::PATH) && !repo.snapshot(Some(older.id))?.exists(config::PATH) {
                break;
            }
            marked = older.id;
            if repo.touches(older.id, &state)? {
                break;
            }
        }
        tally.adopt(&slug, problem::inputs(&repo.snapshot(Some(marked))?, &slug));
    }
    Ok(tally)
}

fn rebuild(repo: &Repo, commit: Oid, files: &Snapshot) -> Result<Tally> {
    let mut tally = Tally::default();
    for older in repo.since(None, commit)? {
        if let Some(record) = older.record() {
            tally.apply(&record, older.time, &repo.snapshot(Some(older.id))?);
        }
    }
    if files.exists(tally::PATH) || tally.wakes > 0 {
        let reach =
            if repo.is_shallow() { "the part of the log that this shallow clone has" } else { "the log" };
        progress::warn(format!(
            "{} is missing, broken or out of date, and was rebuilt from {reach}",
            tally::PATH
        ));
    }
    Ok(tally)
}
