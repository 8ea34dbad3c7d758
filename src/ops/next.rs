//! What the next wake would do.

use anyhow::Result;
use serde::Serialize;

use super::request::Command;
use super::session::Session;
use crate::text;
use crate::wake::WakeOptions;
use crate::wake::scheduler::Decision;

/// GitHub's limit on the jobs of one matrix.
const MAX_JOBS: usize = 256;

pub struct ShowNext {
    pub problem: Option<String>,
    pub is_offline: bool,
}

#[derive(Serialize)]
pub struct NextWake {
    pub phase: &'static str,
    pub problem: Option<String>,
    pub reason: String,
}

impl NextWake {
    pub(super) fn of(decision: &Decision) -> Self {
        Self {
            phase: decision.phase().name,
            problem: decision.problem().map(str::to_owned),
            reason: decision.reason.clone(),
        }
    }
}

impl Command for ShowNext {
    type Output = NextWake;

    async fn run(self, session: &Session<'_>) -> Result<NextWake> {
        let lab = session.fetched_lab(self.is_offline).await?;
        let options = WakeOptions { problem: self.problem, ..WakeOptions::default() };
        Ok(NextWake::of(&lab.overview().await?.decide(&options)?))
    }
}

/// The wakes that can run side by side.
pub struct ShowMatrix(pub ShowNext);

/// In the form of a GitHub Actions matrix.
#[derive(Serialize)]
pub struct Matrix {
    pub include: Vec<MatrixJob>,
}

#[derive(Serialize)]
pub struct MatrixJob {
    /// Empty for work on no problem.
    pub problem: String,
    pub phase: &'static str,
    /// It names the job's cache of journals. It is a hash, since a folder's name may hold what a key may not.
    pub key: String,
}

impl Command for ShowMatrix {
    type Output = Matrix;

    async fn run(self, session: &Session<'_>) -> Result<Matrix> {
        let lab = session.fetched_lab(self.0.is_offline).await?;
        let options = WakeOptions { problem: self.0.problem, ..WakeOptions::default() };
        let job = |decision: &Decision| MatrixJob {
            problem: decision.problem().unwrap_or_default().to_owned(),
            phase: decision.phase().name,
            key: format!("{:.12}", text::sha256(decision.subject().as_bytes())),
        };
        let decisions = lab.overview().await?.decide_in_parallel(&options)?;
        Ok(Matrix { include: decisions.iter().take(MAX_JOBS).map(job).collect() })
    }
}
