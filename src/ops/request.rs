//! A request: what is asked for, by whom, and under which id.

use std::path::Path;

use serde::Serialize;

use super::session::{Frontend, Session};
use crate::env::Env;
use crate::error::Error;
use crate::lab::record::{REQUEST_ID, sanitize_commit_text};
use crate::wake::Lab;

/// How many commits are searched for a request's id: more than a year of hourly wakes.
const LOOK_BACK: usize = 10_000;

/// One thing that can be asked for. Each command is a type of its own, so that its result has one too.
pub trait Command {
    type Output: Serialize;

    /// Front ends call [`apply`] or [`apply_without_id`], and not this.
    fn run(self, session: &Session<'_>) -> impl Future<Output = anyhow::Result<Self::Output>>;
}

#[derive(Debug, Clone)]
pub enum Actor {
    /// Whoever works in this checkout. Git already records them as the author.
    Local,
    /// Someone who asked from elsewhere. Their name goes into a `Requested-by` trailer.
    Remote(String),
}

impl Actor {
    fn trailer(&self) -> String {
        match self {
            Self::Local => String::new(),
            Self::Remote(name) => format!("Requested-by: {}\n", sanitize_commit_text(name)),
        }
    }
}

pub struct Request<C> {
    pub command: C,
    pub actor: Actor,
    /// If given, it goes into a trailer, and a second request with the same id is not applied.
    pub id: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Applied<T> {
    Now(T),
    /// A commit already has this request's id.
    Earlier {
        commit: String,
    },
}

/// Carries out a request in `dir`, which is also where its relative paths start from.
pub async fn apply<C: Command>(
    dir: &Path,
    env: &Env,
    frontend: &dyn Frontend,
    Request { command, actor, id }: Request<C>,
) -> Result<Applied<C::Output>, Error> {
    let Some(id) = id else {
        return apply_without_id(dir, env, frontend, command, actor).await.map(Applied::Now);
    };
    let trailer = id_trailer(&id)?;
    match find_commit_with(&trailer, dir, env).map_err(|error| env.scrub_error(&Error::of(&error)))? {
        Some(commit) => Ok(Applied::Earlier { commit }),
        None => {
            let trailers = format!("{}{trailer}\n", actor.trailer());
            run_in(&Session { dir, env, frontend, trailers }, command).await.map(Applied::Now)
        }
    }
}

/// As [`apply`], for a request that has no id, and so is never a repeat.
pub async fn apply_without_id<C: Command>(
    dir: &Path,
    env: &Env,
    frontend: &dyn Frontend,
    command: C,
    actor: Actor,
) -> Result<C::Output, Error> {
    run_in(&Session { dir, env, frontend, trailers: actor.trailer() }, command).await
}

async fn run_in<C: Command>(session: &Session<'_>, command: C) -> Result<C::Output, Error> {
    // On the heap, since a command's future can be very large.
    Box::pin(command.run(session)).await.map_err(|error| session.env.scrub_error(&Error::of(&error)))
}

fn id_trailer(id: &str) -> Result<String, Error> {
    let is_plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if !is_plain || !(1..=100).contains(&id.len()) {
        return Err(Error::usage(
            "the request's id cannot go in a commit",
            "use 1 to 100 letters, digits, `-`, `_`, `.` or `/`",
        ));
    }
    Ok(format!("{REQUEST_ID}: {id}"))
}

fn find_commit_with(trailer: &str, dir: &Path, env: &Env) -> anyhow::Result<Option<String>> {
    let Some(lab) = Lab::find(dir, env)? else { return Ok(None) };
    for commit in lab.repo.log(lab.head()?)?.take(LOOK_BACK) {
        let commit = commit?;
        if commit.message.lines().skip(1).any(|line| line == trailer) {
            return Ok(Some(commit.id.to_string()));
        }
    }
    Ok(None)
}
