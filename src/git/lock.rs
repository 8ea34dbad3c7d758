//! One process at a time changes a checkout. The next one clears up if it died holding the lock.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};

use super::Repo;
use super::program::TIME_LIMIT;

/// How long a `git` that outlived its parent gets to finish.
const GRACE: Duration = Duration::from_secs(2);

/// The right to fetch, push and move the branch. Its file is empty unless a process holds it, or died with it.
pub struct CheckoutLock(File);

impl Drop for CheckoutLock {
    fn drop(&mut self) {
        let _ = self.0.set_len(0);
    }
}

impl Repo {
    /// Where the engine keeps what belongs to this checkout alone.
    pub fn private_path(&self, name: &str) -> PathBuf {
        self.git.path().join("unstuck").join(name)
    }

    /// Waits for a lock, which the system frees if the process dies.
    pub async fn lock(&self, name: &str) -> Result<File> {
        let path = self.private_path(name);
        let locked = async {
            fs::create_dir_all(self.private_path(""))?;
            let file = File::options().create(true).truncate(false).read(true).write(true).open(&path)?;
            if file.try_lock().is_ok() {
                return Ok(file);
            }
            // The holder may be another task on this thread, so the wait must be on a thread of its own.
            tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await?
        };
        locked.await.with_context(|| format!("cannot lock {}", path.display()))
    }

    /// Waits for other wakes in this checkout, and repairs what a dead one left half done.
    pub async fn lock_checkout(&self) -> Result<CheckoutLock> {
        let file = self.lock("lock").await?;
        let metadata = file.metadata()?;
        if metadata.len() > 0 {
            self.remove_stale_git_locks(metadata.modified()?).await;
        }
        file.set_len(1)?;
        let lock = CheckoutLock(file);
        self.repair().await?;
        Ok(lock)
    }

    /// Removes the lock files that git took for a process that locked the checkout at `since` and then died.
    async fn remove_stale_git_locks(&self, since: SystemTime) {
        let mut locks = vec![self.git.path().join("index.lock"), self.git.path().join("HEAD.lock")];
        find_locks(&self.git.commondir().join("refs"), &mut locks);
        let is_ours = |lock: &PathBuf| {
            let age =
                lock.metadata().and_then(|about| about.modified()).map(|time| time.duration_since(since));
            age.is_ok_and(|age| age.is_ok_and(|age| age < TIME_LIMIT))
        };
        let started = Instant::now();
        while locks.iter().any(is_ours) && started.elapsed() < GRACE {
            tokio::time::sleep(GRACE / 40).await;
        }
        for lock in locks.iter().filter(|lock| is_ours(lock) && fs::remove_file(lock).is_ok()) {
            tracing::info!("removed {}, which a killed wake left", lock.display());
        }
    }
}

fn find_locks(folder: &Path, locks: &mut Vec<PathBuf>) {
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        match path.extension() {
            Some(ending) if ending == "lock" => locks.push(path),
            _ => find_locks(&path, locks),
        }
    }
}
