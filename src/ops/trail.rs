//! How a problem's work was made.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::request::Command;
use super::session::Session;
use crate::lab::trail;
pub use crate::lab::trail::{Trail, TrailEvent, TrailStep};

pub struct ShowTrail {
    pub problem: String,
    /// How many of the last phases to show.
    pub max_count: Option<usize>,
}

#[derive(Serialize)]
pub struct Trails {
    pub slug: String,
    /// Oldest first.
    pub phases: Vec<Trail>,
    /// The full transcripts of those phases that this machine still has.
    pub transcripts: Vec<PathBuf>,
}

impl Command for ShowTrail {
    type Output = Trails;

    async fn run(self, session: &Session<'_>) -> Result<Trails> {
        let lab = session.fetched_lab(false).await?;
        let snapshot = lab.overview().await?.snapshot;
        let slug = snapshot.resolve_slug(&self.problem)?;
        let mut phases = trail::read(&snapshot.files, &snapshot.tally.names_of(&slug))?;
        phases.drain(..phases.len().saturating_sub(self.max_count.unwrap_or(usize::MAX)));
        let transcripts = phases.iter().map(|trail| lab.transcript(&trail.wake, &trail.phase));
        Ok(Trails { slug, transcripts: transcripts.filter(|path| path.is_file()).collect(), phases })
    }
}
