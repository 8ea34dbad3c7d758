//! One call of a tool, as a front end of `ops`.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use crate::env::Env;
use crate::error::Error;
use crate::ops::{self, Actor, Command, Frontend, Interrupt, WakeReport};

pub struct Call<'a> {
    /// The folder in which the server was started. It is canonical, and no path may lead out of it.
    pub root: &'a Path,
    pub env: &'a Env,
    pub interrupt: Interrupt,
    pub progress: UnboundedSender<String>,
}

impl Call<'_> {
    /// Fails unless a path, which need not exist yet, is inside the root. It gives the path back as it was.
    pub fn inside(&self, given: &str) -> Result<PathBuf, Error> {
        let path = self.root.join(given);
        // A link that leads nowhere exists, and cannot be made canonical.
        let existing = path.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap_or(&path);
        let is_new_part_in_view = ops::is_in_view(&path, existing);
        if is_new_part_in_view && existing.canonicalize().is_ok_and(|real| self.may_read(&real)) {
            return Ok(given.into());
        }
        Err(Error::usage(
            format!("{given} is hidden, or outside {}", self.root.display()),
            "give a path inside the folder in which the server was started",
        ))
    }

    /// Runs a command in the folder `lab`, or else in the root.
    pub async fn run<C: Command>(&self, lab: Option<&str>, command: C) -> Result<C::Output, Error> {
        let dir = self.root.join(self.inside(lab.unwrap_or_default())?);
        ops::apply_without_id(&dir, self.env, self, command, Actor::Remote("MCP".into())).await
    }

    /// The command's result, as `--json` prints it.
    pub async fn json<C: Command>(&self, lab: Option<&str>, command: C) -> Result<Value, Error> {
        Ok(serde_json::json!(self.run(lab, command).await?))
    }
}

impl Frontend for Call<'_> {
    fn on_wake(&self, wake: &WakeReport, _: bool) {
        self.announce(&wake.record.as_ref().map_or(wake.reason.clone(), |record| record.subject()));
    }

    fn announce(&self, text: &str) {
        // Nobody listens once the call has ended.
        _ = self.progress.send(self.env.scrub(text));
    }

    fn may_read(&self, path: &Path) -> bool {
        ops::is_in_view(path, self.root)
    }

    fn may_make_lab_unasked(&self) -> bool {
        self.root.read_dir().is_ok_and(|mut entries| entries.next().is_none())
    }

    fn interrupt(&self) -> anyhow::Result<Interrupt> {
        Ok(self.interrupt.clone())
    }
}
