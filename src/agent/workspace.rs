//! A scratch folder in which commands run confined.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::error::Fault;
use crate::lab::config;
use crate::lab::files::Files;
use crate::sandbox::{self, End, Limits, Ran};

const OUTPUT_BYTES: usize = 20_000;

pub struct Workspace {
    folder: TempDir,
    limits: Limits,
}

impl Workspace {
    pub fn new(config: &config::Sandbox) -> Result<Self> {
        let limits = Limits {
            time: Duration::from_secs(config.seconds.get().into()),
            memory_bytes: u64::from(config.memory_mb.get()) << 20,
            output_bytes: OUTPUT_BYTES,
            confine: config.confine,
        };
        Ok(Self { folder: TempDir::with_prefix("unstuck-").context("cannot make a workspace")?, limits })
    }

    /// The place of a relative path that stays inside, whatever links a command has made.
    fn place(&self, path: &str) -> Result<PathBuf> {
        let mut place = self.folder.path().to_owned();
        for step in path.split('/') {
            place.push(step);
            ensure!(
                !step.is_empty() && !step.starts_with('.') && !place.is_symlink(),
                "`{path}` is not a plain path inside the workspace"
            );
        }
        Ok(place)
    }

    pub fn put(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let place = self.place(path)?;
        place.parent().map(std::fs::create_dir_all).transpose()?;
        std::fs::write(&place, bytes).with_context(|| format!("cannot write {path}"))
    }

    /// A regular file of at most `limit` bytes.
    pub fn get(&self, path: &str, limit: u64) -> Option<Vec<u8>> {
        let place = self.place(path).ok()?;
        place.metadata().ok().filter(|about| about.is_file() && about.len() <= limit)?;
        std::fs::read(place).ok()
    }

    /// Copies a folder of the lab in, under the prefix `to`.
    pub fn copy(&self, files: &dyn Files, from: &str, to: &str) -> Result<()> {
        for path in files.walk(from).iter().filter(|path| !path[from.len()..].contains("/.")) {
            self.put(&format!("{to}{}", &path[from.len() + 1..]), &files.bytes(path).unwrap_or_default())?;
        }
        Ok(())
    }

    pub async fn run(&self, command: &str) -> Result<Ran, Fault> {
        sandbox::run(command, self.folder.path(), &self.limits).await.map_err(|error| {
            let hint = "use Linux 5.13 or newer, or accept the risk with `confine = false` under [sandbox] in unstuck.toml";
            Fault::outside("check", format!("{error:#}"), hint)
        })
    }
}

/// How a command ended, in words.
pub fn ending(ran: &Ran) -> String {
    match ran.end {
        End::Exited(code) => format!("exit {code}"),
        End::Killed(signal) => format!("killed by signal {signal}"),
        End::TimedOut => "stopped at the time limit".into(),
    }
}
