//! Solve as a [`Mode`].

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use super::{page, phases};
use crate::error::FileError;
use crate::lab::files::Files;
use crate::lab::problem::Problem;
use crate::modes::{Context, Mode, Next, Outcome, PageWriter, PhaseSpec, Registered, Step, Trigger};

struct Solve;

inventory::submit!(Registered(&Solve));

impl Mode for Solve {
    fn name(&self) -> &'static str {
        "solve"
    }

    fn phases(&self) -> &'static [PhaseSpec] {
        phases::PHASES
    }

    fn next(&self, files: &dyn Files, problem: Problem, _: &Trigger) -> Result<Next, FileError> {
        phases::next(files, problem).map(Next::Paid)
    }

    fn run<'a>(&self, step: &'a Step, context: &'a Context<'a>) -> LocalBoxFuture<'a, Result<Outcome>> {
        Box::pin(phases::run(step, context))
    }

    fn page_template(&self) -> &'static str {
        include_str!("page.html")
    }

    fn write_pages(&self, files: &dyn Files, problem: &Problem, site: &mut dyn PageWriter) -> Result<Value> {
        Ok(page::variables(files, problem, site))
    }
}
