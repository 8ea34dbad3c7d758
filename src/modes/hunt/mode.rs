//! Hunt as a [`Mode`]: when a round is due, and the steps that call no model.

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use time::OffsetDateTime;

use super::ledger::Ledger;
use super::phases::{CANDIDATES, round_of};
use super::phases::{FINAL_REPORT, ROUND, STOPPED, problem_state};
use super::programs;
use super::render::{REPORT, STATUS};
use super::settings::HuntSettings;
use super::state::{HuntState, Limit};
use super::{page, render, round};
use crate::cause::Cause;
use crate::error::FileError;
use crate::lab::files::Files;
use crate::lab::pool::PROGRAM_LENSES;
use crate::lab::pool::{self, LENSES};
use crate::lab::problem::{BRIEF, Problem};
use crate::lab::state::Status;
use crate::lab::tag::Tag;
use crate::modes::{
    Context, Mode, Next, Outcome, PageWriter, PhaseSpec, Question, Registered, Step, Summary, Trigger,
};
use crate::text::{count, re};

pub struct Hunt;

inventory::submit!(Registered(&Hunt));

impl Mode for Hunt {
    fn name(&self) -> &'static str {
        "hunt"
    }

    fn phases(&self) -> &'static [PhaseSpec] {
        &[ROUND, FINAL_REPORT]
    }

    fn next(&self, files: &dyn Files, problem: Problem, trigger: &Trigger) -> Result<Next, FileError> {
        let slug = &problem.slug;
        let mut hunt = HuntState::load(files, slug)?;
        // An error in the settings blocks a hunt only when it has something to do.
        let settings = HuntSettings::load(files, &problem);
        let is_over = match &settings {
            Ok(settings) => owes_final_report(&problem, settings, &hunt),
            Err(_) => problem.state.status == Status::Stopped,
        };
        if !(is_over || hunt.autonomous || trigger.is_manual) {
            return Ok(Next::Wait(format!("{slug} runs on demand: `unstuck {}`", self.start_command(slug))));
        }
        let settings = settings?;
        Ledger::load(files, &problem)?;
        if is_over {
            return Ok(Next::Free(Step::new(FINAL_REPORT, "it was told to stop", problem)));
        }
        settings.validate().map_err(|error| error.in_file(&problem.path(BRIEF)))?;
        pool::load(files, if settings.start.is_some() { PROGRAM_LENSES } else { LENSES })?;
        hunt.apply_user_activity(files, &problem, trigger.is_manual, trigger.now);
        if !trigger.is_manual
            && let Some(limit) = hunt.limit(&settings, trigger.now)
        {
            let reason = format!("it pauses: {}", describe_limit(limit, &settings));
            return Ok(Next::Free(Step::new(ROUND, reason, problem)));
        }
        let step = Step::new(round_of(&settings), format!("round {} is due", hunt.rounds + 1), problem);
        Ok(Next::Paid(Step { is_manual: trigger.is_manual, ..step }))
    }

    fn run<'a>(&self, step: &'a Step, context: &'a Context<'a>) -> LocalBoxFuture<'a, Result<Outcome>> {
        Box::pin(round::run(&step.problem, step.is_manual, context))
    }

    /// A pause at a limit, or else the final report.
    fn run_free(&self, step: &Step, files: &dyn Files, now: OffsetDateTime) -> Result<Outcome> {
        let (problem, slug) = (&step.problem, step.problem.slug.as_str());
        let (settings, ledger) = (HuntSettings::load(files, problem)?, Ledger::load(files, problem)?);
        let mut hunt = HuntState::load(files, slug)?;
        hunt.apply_user_activity(files, problem, false, now);
        if step.phase == ROUND {
            hunt.pause = hunt.limit(&settings, now);
        }
        let found = hunt
            .programs
            .as_ref()
            .map_or(render::counts(&ledger), |programs| format!("programs: {}", programs.summary()));
        let so_far = format!("After {}: {found}.", count(hunt.rounds, "round"));
        let (mut outcome, status, next) = match hunt.pause {
            Some(limit) => {
                let reached = describe_limit(limit, &settings);
                let or = if limit == Limit::Daily { ", or wait for the next UTC day" } else { "" };
                let next =
                    format!("Paused: {reached}. To go on, say anything with `unstuck say {slug}`{or}.");
                let outcome = Outcome::new(Tag::PAUSED, Some(slug), reached, format!("{next} {so_far}"));
                (outcome.with_cause(Cause::from_word(&limit.to_string())), Status::Paused, next)
            }
            None => {
                hunt.is_reported = true;
                hunt.stops = settings.stops();
                let path = problem.path(REPORT);
                let outcome =
                    Outcome::new(STOPPED, Some(slug), "final report", format!("{so_far} See {path}."));
                let report = match &hunt.programs {
                    Some(state) => {
                        programs::report(files, problem, &settings, hunt.rounds, state, now.date())?
                    }
                    None => render::report(problem, &settings, &ledger, &hunt, now.date()),
                };
                let next = format!("Stopped. `unstuck hunt resume {slug}` takes it up again.");
                (outcome.with_file(path, report), Status::Stopped, next)
            }
        };
        outcome
            .changes
            .write(problem.path(STATUS), render::status(problem, &settings, &ledger, &hunt, &next, &[]));
        hunt.write(slug, &mut outcome.changes);
        Ok(outcome.with_state(problem_state(status, &hunt), now.date(), next))
    }

    fn has_work_while_stopped(&self, files: &dyn Files, problem: &Problem, now: OffsetDateTime) -> bool {
        let is_paused = problem.state.status == Status::Paused;
        match (HuntSettings::load(files, problem), HuntState::load(files, &problem.slug)) {
            (_, Ok(hunt)) if !is_paused && hunt.is_reported => false,
            (_, Ok(hunt)) if is_paused && hunt.may_resume(files, problem, now) => true,
            (Ok(settings), Ok(hunt)) => owes_final_report(problem, &settings, &hunt),
            // A stopped hunt owes its report, and `next` will say which file stands in the way.
            _ => !is_paused,
        }
    }

    fn start_command(&self, slug: &str) -> String {
        format!("hunt round {slug}")
    }

    fn summary(&self, files: &dyn Files, problem: &Problem) -> Summary {
        let round = problem.state.milestone;
        Summary {
            position: (round > 0).then(|| format!("round {round}")),
            question: question(files, problem),
            ..Summary::default()
        }
    }

    fn page_template(&self) -> &'static str {
        include_str!("page.html")
    }

    fn has_page(&self, name: &str) -> bool {
        name == REPORT || name == CANDIDATES || re!(r"^ideas/[^/]+\.md$").is_match(name)
    }

    fn write_pages(&self, files: &dyn Files, problem: &Problem, site: &mut dyn PageWriter) -> Result<Value> {
        page::write(files, problem, site)
    }
}

fn owes_final_report(problem: &Problem, settings: &HuntSettings, hunt: &HuntState) -> bool {
    (problem.state.status == Status::Stopped && !hunt.is_reported) || settings.stops() > hunt.stops
}

fn question(files: &dyn Files, problem: &Problem) -> Option<Question> {
    let slug = &problem.slug;
    let hunt = HuntState::load(files, slug).ok()?;
    let opening = match hunt.pause {
        Some(limit) => {
            format!(
                "{slug} has paused itself ({}). Any word resumes it:",
                limit.to_string().replace('_', " ")
            )
        }
        None => format!("{slug} asks: {}", hunt.question?),
    };
    Some(Question { text: format!("{opening} `unstuck say {slug} \"…\"`"), file: problem.path(STATUS) })
}

fn describe_limit(limit: Limit, settings: &HuntSettings) -> String {
    match limit {
        Limit::Daily => {
            format!("it has had its {} for today", count(settings.rounds_a_day as usize, "round"))
        }
        Limit::Total => format!("it has had its {} in all", count(settings.rounds_in_all as usize, "round")),
        Limit::Silence => {
            format!("it has not heard from you for {}", count(settings.silence_hours as usize, "hour"))
        }
    }
}
