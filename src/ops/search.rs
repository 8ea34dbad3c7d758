//! Searching the checked claims of the lab's published reports.

use anyhow::Result;
use serde::Serialize;

use super::request::Command;
use super::session::Session;
use crate::agent::{Fact, PublishedWork};
use crate::modes::PublishedProblems;

pub struct SearchPublished {
    pub query: String,
}

#[derive(Serialize)]
pub struct Found {
    /// The best first.
    pub facts: Vec<Fact>,
}

impl Command for SearchPublished {
    type Output = Found;

    async fn run(self, session: &Session<'_>) -> Result<Found> {
        let lab = session.lab()?;
        let snapshot = lab.snapshot()?;
        Ok(Found {
            facts: PublishedProblems::new(&snapshot.files, &snapshot.tally).search(&self.query, None),
        })
    }
}
