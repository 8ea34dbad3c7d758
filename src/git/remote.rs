//! Fetching and pushing, through the system `git`.

use std::time::Duration;

use anyhow::{Result, bail};
use git2::Oid;

use super::program::TIME_LIMIT;
use super::repo::short_name;
use super::{Repo, Upstream};
use crate::cause::Cause;
use crate::error::Error;
use crate::text::re;

const CONTROL: &str = "refs/unstuck/control";
const FETCH: [&str; 3] = ["fetch", "--quiet", "--no-tags"];
const PUSH: [&str; 4] = ["push", "--quiet", "--atomic", "--no-follow-tags"];

const QUICK: Duration = Duration::from_secs(10);
/// How many missing objects are asked for in one command line.
const OBJECTS_PER_FETCH: usize = 2_000;

impl Repo {
    /// Fetches the branch and the control ref. Gives the branch's tip, or `None` if it has not been pushed yet.
    pub async fn fetch(&self, upstream: &Upstream) -> Result<Option<Oid>> {
        self.fetch_with(upstream, &[], TIME_LIMIT).await
    }

    /// A fetch for a person who is waiting at a terminal.
    pub async fn quick_fetch(&self, upstream: &Upstream) -> Result<Option<Oid>> {
        self.fetch_with(upstream, &[], QUICK).await
    }

    /// A quick fetch if the branch has moved. It takes the checkout's lock only then.
    pub async fn fetch_if_moved(&self, upstream: &Upstream) -> Result<()> {
        let listed = self.run(&["ls-remote", "--", &upstream.remote, &upstream.branch], QUICK).await?;
        let listed = listed.map_err(|output| cannot_fetch(upstream, &output))?;
        if !self.remote_tip(upstream).is_some_and(|tip| listed.starts_with(tip.to_string().as_bytes())) {
            let _lock = self.lock_checkout().await?;
            self.quick_fetch(upstream).await?;
        }
        Ok(())
    }

    /// This repository with all its history. It is opened anew, since git2 reads where a shallow one ends only once.
    pub async fn with_full_history(&self, upstream: &Upstream) -> Result<Self> {
        self.fetch_with(upstream, &["--unshallow"], TIME_LIMIT).await?;
        self.reopened()
    }

    async fn fetch_with(
        &self,
        upstream: &Upstream,
        options: &[&str],
        limit: Duration,
    ) -> Result<Option<Oid>> {
        let branch = format!("+{}:{}", upstream.branch, upstream.tracking());
        // A pattern, so that it is no error if the remote has no control ref yet.
        let control = format!("+{CONTROL}*:{}*", upstream.control());
        let refs = ["--", &upstream.remote, &branch, &control];
        // Before and after, since a person's own fetch may have come between two of ours.
        self.remember_remote(upstream)?;
        match self.run(&[&FETCH[..], &["--prune"], options, &refs].concat(), limit).await? {
            Ok(_) => {}
            Err(output) if output.contains("couldn't find remote ref") => {
                return self.check_is_new_remote(upstream, limit).await.map(|()| None);
            }
            Err(output) => bail!(cannot_fetch(upstream, &output)),
        }
        self.remember_remote(upstream)?;
        self.fetch_missing_objects(upstream, limit).await?;
        Ok(self.remote_tip(upstream))
    }

    /// A remote may lack the branch only while it is new. To push the branch otherwise would undo a rename.
    async fn check_is_new_remote(&self, upstream: &Upstream, limit: Duration) -> Result<()> {
        let Upstream { remote, branch } = upstream;
        let listed =
            self.run(&["ls-remote", "--symref", "--", remote, "HEAD", "refs/heads/*"], limit).await?;
        let listed = listed.map_err(|output| cannot_fetch(upstream, &output))?;
        if listed.is_empty() && self.remote_tip(upstream).is_none() {
            return Ok(());
        }
        let (listed, old) = (String::from_utf8_lossy(&listed), short_name(branch));
        // The default branch comes first.
        let new =
            re!(r"refs/heads/(\S+)").captures(&listed).map_or("NAME".into(), |found| found[1].to_owned());
        bail!(Error::external(
            Cause::Remote,
            format!("{remote} has no branch `{old}`, so it was renamed or deleted there"),
            format!(
                "to follow a rename, run `git branch -m {old} {new} && git fetch {remote} && git branch -u {remote}/{new}`; \
                 to put it back, run `git push -u {remote} {old}`"
            ),
        ))
    }

    /// A partial clone gets objects only when git needs them, and libgit2 cannot ask for any.
    async fn fetch_missing_objects(&self, upstream: &Upstream, limit: Duration) -> Result<()> {
        if !self.git.config()?.get_bool(&format!("remote.{}.promisor", upstream.remote)).unwrap_or(false) {
            return Ok(());
        }
        let tips = [self.head()?, self.remote_tip(upstream), self.control(Some(upstream))];
        let tips: String = tips.iter().flatten().map(|tip| format!("{tip}\n")).collect();
        let listed =
            self.ask(&["rev-list", "--objects", "--no-walk", "--missing=print", "--stdin"], tips.as_bytes())?;
        let listed = String::from_utf8_lossy(&listed);
        let missing: Vec<&str> = listed.lines().filter_map(|line| line.strip_prefix('?')).collect();
        for ids in missing.chunks(OBJECTS_PER_FETCH) {
            // With the usual negotiation, the server would leave out whatever belongs to a commit that we have.
            let no_negotiation = ["-c", "fetch.negotiationAlgorithm=noop"];
            let args = [&no_negotiation[..], &FETCH, &["--no-filter", "--", &upstream.remote], ids].concat();
            self.run(&args, limit).await?.map_err(|output| cannot_fetch(upstream, &output))?;
        }
        Ok(())
    }

    /// The control ref's commit: the remote's as it was last seen, or this checkout's own.
    pub fn control(&self, upstream: Option<&Upstream>) -> Option<Oid> {
        self.git.refname_to_id(&upstream.map_or(CONTROL.into(), Upstream::control)).ok()
    }

    pub fn set_control(&self, upstream: Option<&Upstream>, to: Option<Oid>) -> Result<()> {
        let name = upstream.map_or(CONTROL.into(), Upstream::control);
        match to {
            Some(to) => drop(self.git.reference(&name, to, true, "unstuck")?),
            None => self.git.find_reference(&name)?.delete()?,
        }
        Ok(())
    }

    /// Moves the control ref from `old` to `new` and the branch forward to `tip`: both, or neither.
    /// The inner error is what git said.
    pub async fn push(
        &self,
        upstream: &Upstream,
        old: Option<Oid>,
        new: Oid,
        tip: Option<Oid>,
    ) -> Result<Result<(), String>> {
        let expect = |name: &str, at: Option<Oid>| {
            format!("--force-with-lease={name}:{}", at.map(|at| at.to_string()).unwrap_or_default())
        };
        let (mut conditions, mut refs) = (vec![expect(CONTROL, old)], vec![format!("{new}:{CONTROL}")]);
        if let Some(tip) = tip {
            refs.push(format!("{tip}:{}", upstream.branch));
            // Git alone would accept the push if the branch had been moved back, and so undo a person's force-push.
            // This condition forces nothing, since it is given only for a fast-forward.
            if let Some(seen) = self.remote_tip(upstream).filter(|seen| self.contains(tip, *seen)) {
                conditions.push(expect(&upstream.branch, Some(seen)));
            }
        }
        let mut args = PUSH.to_vec();
        args.extend(conditions.iter().map(String::as_str));
        args.extend(["--", &upstream.remote]);
        args.extend(refs.iter().map(String::as_str));
        let pushed = self.run(&args, TIME_LIMIT).await?.map(drop);
        if pushed.is_ok() {
            // Git moves the tracking ref only if the clone is set to fetch this branch.
            let is_tracked =
                |tip: &Oid| self.remote_tip(upstream).is_some_and(|seen| self.contains(seen, *tip));
            if let Some(tip) = tip.filter(|tip| !is_tracked(tip)) {
                self.git.reference(&upstream.tracking(), tip, true, "unstuck: push")?;
            }
            self.remember_remote(upstream)?;
        }
        Ok(pushed)
    }

    /// What the remote has against `commit` as the branch's next one, found without moving the branch.
    ///
    /// A dry run would not reach the server's rules. So the commit is really pushed, but atomically with two refs
    /// that cannot both exist: the rules are asked first, and then the transaction fails whatever they said.
    pub async fn probe_branch_protection(&self, upstream: &Upstream, commit: Oid) -> Result<Option<String>> {
        let refs = [&upstream.branch, "refs/unstuck/probe", "refs/unstuck/probe/x"]
            .map(|to| format!("{commit}:{to}"));
        let args = [&PUSH[..], &["--", &upstream.remote], &refs.each_ref().map(String::as_str)].concat();
        Ok(self.run(&args, TIME_LIMIT).await?.err().filter(|output| is_refusal(output)))
    }

    /// Why a push would not even be let in, if it would not.
    pub async fn dry_run_push(&self, upstream: &Upstream, commit: Oid) -> Result<Option<String>> {
        let refspec = format!("{commit}:refs/unstuck/probe");
        Ok(self
            .run(&[&PUSH[..], &["--dry-run", "--", &upstream.remote, &refspec]].concat(), TIME_LIMIT)
            .await?
            .err())
    }
}

fn cannot_fetch(upstream: &Upstream, output: &str) -> Error {
    Error::external(
        Cause::Remote,
        format!("cannot fetch {upstream}: {output}"),
        "check the remote's address and your access with `git fetch`",
    )
}

/// Whether the probe failed for a rule, and not for its own two refs. Git's line on the branch decides if there is
/// one, since a server also prints the rules that it lets a token bypass.
fn is_refusal(output: &str) -> bool {
    let verdict = re!(r"\[remote rejected\] \S+ -> \S+ \(([^)]*)\)").captures(output);
    let words = verdict.as_ref().map_or(output, |found| &found[1]);
    re!(r"(?i)declined|denied|protected|not allowed|prohibited|rule violation|checked out|forbidden")
        .is_match(words)
}
