//! Running all the checks.

use anyhow::Result;

use super::report::Diagnosis;
use super::services::Services;
use super::{lab_files, sandbox, workflow};
use crate::lab::config::Config;
use crate::ops::{Command, Session};

pub struct Doctor {
    /// Whether to call each model and paid search service once, and to send a test notice.
    pub is_live: bool,
}

impl Command for Doctor {
    type Output = Diagnosis;

    async fn run(self, session: &Session<'_>) -> Result<Diagnosis> {
        let lab = session.lab()?;
        let files = lab.repo.snapshot(Some(lab.head()?))?;
        let mut report = Diagnosis { ok: true, checks: Vec::new() };
        let config = report.require("config", Config::load(&files)).unwrap_or_default();
        let budgets = format!("{} a day, and {} a phase", config.budget.day_usd, config.budget.phase_cap());
        report.pass_unless_failed("config", budgets);
        lab_files::check_agents(&files, &mut report);
        lab_files::check_problems(&lab, &files, &mut report)?;

        let services = Services { lab: &lab, config: &config, is_live: self.is_live };
        services.check_remote(&mut report).await;
        services.check_models(&files, session, &mut report).await;
        services.check_search(&mut report).await;
        sandbox::check(&lab, &files, &config, &mut report).await;
        workflow::check(&files, &config, &mut report);
        services.check_notices(&mut report).await;
        Ok(report)
    }
}
