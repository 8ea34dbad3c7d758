//! Keeping the tally in step with the log.

use std::collections::HashSet;

use anyhow::Result;
use time::OffsetDateTime;

use crate::git::{Oid, Repo, Snapshot};
use crate::lab::changes::Changes;
use crate::lab::config;
use crate::lab::files::Files;
use crate::lab::problem::{self, STATE};
use crate::lab::record::Record;
use crate::lab::tally::{self, Statuses, Tally};

/// How many commits of people are searched for the last wake.
const LOOK_BACK: usize = 200;

/// The files with this wake added to their tally.
pub fn with_tally<'r>(
    files: &Snapshot<'r>,
    tally: &mut Tally,
    record: &Record,
    time: OffsetDateTime,
) -> Result<Snapshot<'r>> {
    tally.apply(record, time, files);
    let mut changes = Changes::default();
    changes.write(tally::PATH, tally.render()?);
    files.with(&changes)
}

/// The commit's own tally, unless it is missing, broken, or out of step with the log, as after a revert or a squash.
pub fn stored_tally(repo: &Repo, commit: Oid) -> Result<Option<Tally>> {
    let last = repo.log(commit)?.take(LOOK_BACK).flatten().find_map(|older| older.record());
    // The log can give the tally again, so a broken one is no error. `recover` warns of it.
    let tally = Tally::read(&repo.snapshot(Some(commit))?).ok().flatten();
    Ok(tally.filter(|tally| last.is_none_or(|last| last.wake == tally.last_wake)))
}

/// The tally of a commit: its own, or else one recovered from the log, with the blocks that people set by hand.
pub fn tally_at(repo: &Repo, commit: Oid) -> Result<Tally> {
    Ok(load_tally_and_statuses(repo, commit)?.0)
}

/// That tally, with the statuses that were read for it.
pub fn load_tally_and_statuses(repo: &Repo, commit: Oid) -> Result<(Tally, Statuses)> {
    let files = repo.snapshot(Some(commit))?;
    let mut tally = stored_tally(repo, commit)?.map_or_else(|| recover(repo, commit, &files), Ok)?;
    tally.follow_renames(&files);
    let statuses = tally.statuses(&files);
    for slug in tally.unknown_blocks(&statuses) {
        // An idle wake commits nothing, so the block is taken as it stood when it was set, or when the lab got
        // its config. Otherwise a fix pushed before the next commit would be taken as part of the blocked state.
        let (state, mut marked) = (problem::path(slug, STATE), commit);
        for older in repo.log(commit)?.flatten() {
            if files.exists(config::PATH) && !repo.snapshot(Some(older.id))?.exists(config::PATH) {
                break;
            }
            marked = older.id;
            if repo.touches(older.id, &state)? {
                break;
            }
        }
        tally.record_manual_block(slug, problem::inputs(&repo.snapshot(Some(marked))?, slug));
    }
    Ok((tally, statuses))
}

/// Spend only grows, so the tally that knows of the most is the right one. After a squash that is the stored one,
/// after a revert the last wake's, and after a badly resolved conflict the one that the log gives.
fn recover(repo: &Repo, commit: Oid, files: &Snapshot) -> Result<Tally> {
    let (mut rebuilt, mut last_wake) = (Tally::default(), None);
    // A merge may have brought in a second copy of a wake's commit.
    let mut counted = HashSet::new();
    for older in repo.since(None, commit)? {
        if let Some(record) = older.record().filter(|record| counted.insert(record.wake.clone())) {
            rebuilt.apply(&record, older.time, &repo.snapshot(Some(older.id))?);
            last_wake = Some(older.id);
        }
    }
    let size = |tally: &Tally| (tally.total_usd, tally.wakes);
    let of_last_wake = Tally::read(&repo.snapshot(last_wake)?).ok().flatten();
    let from_log = of_last_wake.filter(|tally| size(tally) > size(&rebuilt)).unwrap_or(rebuilt);
    if let Some(stored) = Tally::read(files).ok().flatten().filter(|stored| size(stored) > size(&from_log)) {
        return Ok(stored);
    }
    if files.exists(tally::PATH) || from_log.wakes > 0 {
        let reach =
            if repo.is_shallow() { "the part of the log that this shallow clone has" } else { "the log" };
        tracing::warn!("{} is missing, broken or out of date, and was rebuilt from {reach}", tally::PATH);
    }
    Ok(from_log)
}
