//! Whether the lab's own files can be read.

use anyhow::Result;
use time::OffsetDateTime;

use super::report::Diagnosis;
use crate::error::FileError;
use crate::lab::agent::{Agent, ROLES};
use crate::lab::files::{self, Files};
use crate::lab::problem::{self, Problem};
use crate::lab::rubric::Rubric;
use crate::lab::{origin, pool, skill};
use crate::modes::research::Spec;
use crate::modes::review::cases;
use crate::modes::{self, Trigger};
use crate::text::{count, re};
use crate::wake::Lab;

pub fn check_agents(files: &dyn Files, report: &mut Diagnosis) {
    report.require("agents", Rubric::load(files));
    for role in ROLES {
        report.require("agents", Agent::load(files, role));
    }
    for path in [pool::LENSES, pool::STRATEGIES] {
        report.require("agents", pool::load(files, path));
    }
    for (name, _) in skill::index(files) {
        report.require("agents", skill::load(files, &name));
    }
    for case in cases::load(files, None) {
        report.require("agents", case);
    }
    report.pass_unless_failed("agents", "the prompts, rubric, cases and skills can be read");

    for file in report.require("defaults", origin::outdated_defaults(files)).unwrap_or_default() {
        let mut detail =
            format!("since the older release that wrote it, the default of {} has moved on", file.path);
        if file.is_edited() {
            detail += ", and you have edited yours";
        }
        report.warn(
            "defaults",
            detail,
            "`unstuck init --upgrade` takes the new default, and keeps your edits",
        );
    }
}

pub fn check_problems(lab: &Lab, files: &dyn Files, report: &mut Diagnosis) -> Result<()> {
    let (slugs, now) = (problem::slugs(files), lab.env.now()?);
    let is_engine_json = re!(r"^problems/[^/]+/(?:verdicts/[^/]+|runs/[^/]+/[^/]+|[^/]+)\.json$");
    for slug in &slugs {
        for path in files.walk(&problem::folder(slug)).iter().filter(|path| is_engine_json.is_match(path)) {
            report.require("problems", files::read_json::<serde_json::Value>(files, path));
        }
        report.require("problems", check_problem(files, slug, now));
    }
    report.require("problems", lab.repo.check_intact());
    report.pass_unless_failed("problems", format!("{} can be read", count(slugs.len(), "problem")));
    if let [first, rest @ ..] = &lab.repo.uncommitted()?[..] {
        report.warn(
            "problems",
            format!("{first} and {} more have uncommitted edits", rest.len()),
            "commit them, since wakes and this check read committed files",
        );
    }
    Ok(())
}

fn check_problem(files: &dyn Files, slug: &str, now: OffsetDateTime) -> Result<(), FileError> {
    let problem = Problem::load(files, slug)?;
    let mode = modes::of(&problem)?;
    if problem.state.status.is_inactive() {
        // No wake will work on it, but audits and the site still read its spec.
        return Spec::find(files, &problem).map(drop);
    }
    problem.check_sources(files)?;
    mode.next(files, problem, &Trigger::manual(now)).map(drop)
}
