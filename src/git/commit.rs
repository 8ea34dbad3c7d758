//! Building commits. Nothing here moves a ref.

use std::time::Duration;

use anyhow::{Result, bail};
use git2::{Oid, Signature, Time};
use time::OffsetDateTime;

use super::program::Answer;
use super::{Repo, Snapshot};
use crate::error::Error;
use crate::lab::changes::Changes;

/// Enough to type a passphrase or touch a key.
const SIGNING_TIME: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub enum Author {
    Engine,
    /// Whoever git is configured for, or the engine where nobody is.
    Person,
}

impl Repo {
    pub fn commit(
        &self,
        files: &Snapshot,
        parent: Option<Oid>,
        message: &str,
        author: Author,
        time: OffsetDateTime,
    ) -> Result<Oid> {
        self.check_intact()?;
        let time = Time::new(time.unix_timestamp(), 0);
        let person = match author {
            Author::Person => self.git.author_from_env().ok(),
            Author::Engine => None,
        };
        let text = String::from_utf8_lossy;
        let signature = match &person {
            Some(who) => Signature::new(&text(who.name_bytes()), &text(who.email_bytes()), &time)?,
            None => Signature::new("unstuck", "unstuck@localhost", &time)?,
        };
        let parent = parent.map(|id| self.git.find_commit(id)).transpose()?;
        Ok(self.git.commit(None, &signature, &signature, message, &files.tree, &Vec::from_iter(&parent))?)
    }

    /// The files of `onto` with the change that `commit` made, leaving `ignored` out of the result.
    /// `Err` holds the paths that conflict.
    pub fn cherry_pick(
        &self,
        commit: Oid,
        onto: Oid,
        ignored: &str,
    ) -> Result<Result<Snapshot<'_>, Vec<String>>> {
        let parent = self.git.find_commit(commit)?.parent_id(0).ok();
        let mut removal = Changes::default();
        removal.delete(ignored);
        let side = |id| self.snapshot(id)?.with(&removal);
        let (base, ours, theirs) = (side(parent)?, side(Some(onto))?, side(Some(commit))?);
        let mut merged = self.git.merge_trees(&base.tree, &ours.tree, &theirs.tree, None)?;
        if merged.has_conflicts() {
            let entries =
                merged.conflicts()?.flatten().filter_map(|conflict| conflict.our.or(conflict.their));
            return Ok(Err(entries.map(|entry| String::from_utf8_lossy(&entry.path).into_owned()).collect()));
        }
        Ok(Ok(self.snapshot_of_tree(merged.write_tree_to(&self.git)?)?))
    }

    /// A copy of `commit`, with its author, time and message, on another parent.
    pub fn recommit(&self, commit: Oid, files: &Snapshot, parent: Oid) -> Result<Oid> {
        let (old, parent) = (self.git.find_commit(commit)?, self.git.find_commit(parent)?);
        let message = String::from_utf8_lossy(old.message_bytes());
        Ok(self.git.commit(None, &old.author(), &old.committer(), &message, &files.tree, &[&parent])?)
    }

    /// Whether a commit has the same files as its parent.
    pub fn is_empty_commit(&self, commit: Oid) -> Result<bool> {
        let commit = self.git.find_commit(commit)?;
        Ok(commit.parents().next().is_some_and(|parent| parent.tree_id() == commit.tree_id()))
    }

    pub fn is_signed(&self, commit: Oid) -> bool {
        self.git.extract_signature(&commit, None).is_ok()
    }

    /// Whether the person has told git to sign every commit.
    pub fn signs_commits(&self) -> bool {
        self.git.config().and_then(|config| config.get_bool("commit.gpgsign")).unwrap_or(false)
    }

    /// A signed copy of a new commit if git is set to sign, or else the commit itself. If the key cannot be used,
    /// a person's commit fails as it would in git, and a wake's stays unsigned so that paid work still lands.
    pub async fn signed(&self, commit: Oid, author: Author) -> Result<Oid> {
        if !self.signs_commits() {
            return Ok(commit);
        }
        match (self.sign(commit).await?, author) {
            (Ok(signed), _) => Ok(String::from_utf8(signed)?.trim().parse()?),
            (Err(why), Author::Engine) => {
                tracing::warn!("`commit.gpgsign` is set, but this wake's commit cannot be signed: {why}");
                Ok(commit)
            }
            (Err(why), Author::Person) => bail!(Error::usage(
                format!("`commit.gpgsign` is set, but git cannot sign your commit: {why}"),
                "unlock your key or correct `user.signingkey`, then try again",
            )),
        }
    }

    async fn sign(&self, commit: Oid) -> Result<Answer> {
        let commit = self.git.find_commit(commit)?;
        let (tree, parents) = (commit.tree_id().to_string(), commit.parent_ids().map(|id| id.to_string()));
        let parents: Vec<String> = parents.collect();
        let mut args = vec!["commit-tree", "-S", &tree];
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        let date = |time: Time| {
            let minutes = time.offset_minutes().abs();
            format!("@{} {}{:02}{:02}", time.seconds(), time.sign(), minutes / 60, minutes % 60)
        };
        let (author, text) = (commit.author(), |bytes| String::from_utf8_lossy(bytes).into_owned());
        // The committer is whoever git is configured for, since a forge checks the signature against them.
        let variables = [
            ("GIT_AUTHOR_NAME", text(author.name_bytes())),
            ("GIT_AUTHOR_EMAIL", text(author.email_bytes())),
            ("GIT_AUTHOR_DATE", date(author.when())),
            ("GIT_COMMITTER_DATE", date(commit.time())),
        ];
        let invocation = self.invocation(&args, commit.message_bytes())?;
        invocation
            .with_variables(variables.map(|(name, value)| (name.to_owned(), value)))
            .run(SIGNING_TIME)
            .await
    }
}
