//! A request: what is asked for, by whom, and under which id.

use std::path::Path;

use serde::Serialize;

use super::session::{Frontend, Session};
use crate::env::Env;
use crate::error::Error;
use crate::lab::record::sanitize_commit_text;
use crate::wake::Lab;

const ID_TRAILER: &str = "Request-Id";
/// How many commits are searched for a request's id: more than a year of hourly wakes.
const LOOK_BACK: usize = 10_000;

/// One thing that can be asked for. Each command is a type of its own, so that its result has one too.
pub trait Command {
    type Output: Serialize;

    /// Front ends call [`apply`], and not this.
    fn run(self, session: &Session<'_>) -> impl Future<Output = anyhow::Result<Self::Output>>;
}

#[derive(Debug, Clone)]
pub enum Actor {
    /// Whoever works in this checkout. Git already records them as the author.
    Local,
    /// Someone who asked from elsewhere. Their name goes into a `Requested-by` trailer.
    Remote(String),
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
    let applied = async {
        let mut trailers = String::new();
        if let Actor::Remote(name) = &actor {
            trailers += &format!("Requested-by: {}\n", sanitize_commit_text(name));
        }
        if let Some(id) = &id {
            let trailer = id_trailer(id)?;
            if let Some(commit) = find_commit_with(&trailer, dir, env)? {
                return Ok(Applied::Earlier { commit });
            }
            trailers += &format!("{trailer}\n");
        }
        let session = Session { dir, env, frontend, trailers };
        // On the heap, since a command's future can be very large.
        Box::pin(command.run(&session)).await.map(Applied::Now)
    };
    applied.await.map_err(|error| env.scrub_error(&Error::of(&error)))
}

fn id_trailer(id: &str) -> Result<String, Error> {
    let is_plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if !is_plain || !(1..=100).contains(&id.len()) {
        return Err(Error::usage(
            "the request's id cannot go in a commit",
            "use 1 to 100 letters, digits, `-`, `_`, `.` or `/`",
        ));
    }
    Ok(format!("{ID_TRAILER}: {id}"))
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
