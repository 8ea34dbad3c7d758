//! Finding and opening a lab.

use std::path::Path;

use anyhow::{Result, bail};
use time::OffsetDateTime;

use super::scheduler::{LeaseState, ObservedLease};
use crate::env::Env;
use crate::error::Error;
use crate::git::{Oid, Repo};
use crate::lab::config::{self, Config};
use crate::lab::control::{Control, Lease};
use crate::lab::expiry::has_expired;
use crate::lab::files::Files;
use crate::lab::{problem, takeover, tally};
use crate::meter::journal::{JournalState, Journals};
use crate::text::re;

pub struct Lab {
    pub repo: Repo,
    pub env: Env,
    /// Lines that end every commit message, to say which request it was made for. Usually there are none.
    pub request_trailers: String,
}

impl Lab {
    pub fn new(repo: Repo, env: &Env) -> Self {
        Self { repo, env: env.clone(), request_trailers: String::new() }
    }

    /// The lab that holds `dir`. One that was run by hand has problems or agents, and no config.
    pub fn find(dir: &Path, env: &Env) -> Result<Option<Self>> {
        let Some(repo) = Repo::discover(dir, env)? else { return Ok(None) };
        let files = repo.snapshot(repo.head()?)?;
        let marks = [config::PATH, tally::PATH, takeover::EVALUATOR];
        let is_lab = marks.iter().any(|path| files.exists(path)) || !problem::slugs(&files).is_empty();
        match Config::load(&files) {
            // Before the first `git` runs, which must not see the keys.
            Ok(config) => config.hide_keys(env),
            Err(error) if config::is_newer(&files) => bail!(error),
            // Whatever needs the config reports this. `doctor` must still be able to open the lab.
            Err(_) => {}
        }
        drop(files);
        Ok(is_lab.then(|| Self::new(repo, env)))
    }

    pub fn open(dir: &Path, env: &Env) -> Result<Self> {
        let Some(lab) = Self::find(dir, env)? else {
            bail!(Error::usage(
                format!(
                    "{} is not in a lab: no git repository there has a committed unstuck.toml or problem",
                    dir.display()
                ),
                "run `unstuck init` to make one, or point to one with `-C DIR`",
            ));
        };
        Ok(lab)
    }

    pub fn head(&self) -> Result<Oid> {
        Ok(self
            .repo
            .head()?
            .ok_or_else(|| Error::usage("this branch has no commits", "run `unstuck init`"))?)
    }

    /// The lab's page on its forge: the one that Actions names, or else its remote's.
    pub fn web_address(&self) -> Option<String> {
        if let Some(repository) = self.env.get("GITHUB_REPOSITORY") {
            return Some(format!(
                "{}/{repository}",
                self.env.get("GITHUB_SERVER_URL").unwrap_or("https://github.com")
            ));
        }
        forge_page(&self.repo.address(&self.repo.upstream_of_own_branch()?)?)
    }

    pub(super) fn config_at(&self, commit: Oid) -> Result<Config> {
        let config = Config::load(&self.repo.snapshot(Some(commit))?)?;
        config.hide_keys(&self.env);
        Ok(config)
    }

    /// Where the full transcript of a wake is kept, outside what git tracks. Its name sorts by time, as the id does.
    pub fn transcript(&self, wake: &str, phase: &str) -> std::path::PathBuf {
        self.repo.private_path("transcripts").join(format!("{wake}-{phase}.md"))
    }

    pub(super) fn journals(&self) -> Journals {
        Journals(self.repo.private_path("journal"))
    }

    /// Each lease, with what the clock and this checkout's journals say has become of its wake.
    pub(super) fn observe_leases(&self, control: &Control, now: OffsetDateTime) -> Vec<ObservedLease> {
        let observe = |lease: &Lease| {
            let state = match self.journals().find(&lease.id) {
                JournalState::Ended(journal) => {
                    LeaseState::Crashed { spend: journal.spend, got_further: journal.got_further }
                }
                _ if has_expired(lease.expires, now) => LeaseState::Expired,
                _ => LeaseState::Running,
            };
            ObservedLease { lease: lease.clone(), state }
        };
        control.leases.iter().map(observe).collect()
    }
}

/// A remote's address as a page, without any credentials. A path or a numeric host is nobody's page.
fn forge_page(remote: &str) -> Option<String> {
    let pattern =
        re!(r"^(?:(?:https?|ssh)://(?:[^/]*@)?|\w+@)([\w.-]+\.[a-z]+)(?::\d+/|[:/])([\w./-]+?)(?:\.git)?/?$");
    pattern.captures(remote).map(|found| format!("https://{}/{}", &found[1], &found[2]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_gives_its_page_and_never_its_credentials() {
        for remote in
            ["git@example.org:a/b.git", "https://me:pw@example.org/a/b", "ssh://git@example.org:22/a/b.git"]
        {
            assert_eq!(forge_page(remote).as_deref(), Some("https://example.org/a/b"));
        }
        assert_eq!(
            ["/srv/a.git", "file:///a.b/c", "http://127.0.0.1:3/a"].map(forge_page),
            [None, None, None]
        );
    }
}
