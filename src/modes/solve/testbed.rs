//! A job with all that is needed to run its commands: the project, its guard and its copies.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};

use super::job::Job;
use crate::candidate::baseline::Baseline;
use crate::candidate::{CommandRun, Copies, Guard, Parts, Project, Rules, Solution};
use crate::cause::Cause;
use crate::env::Env;
use crate::error::Error;
use crate::git::Repo;
use crate::sandbox::{self, Sandbox, Workspace};
use crate::text;

/// For the first run of the tests, which may have everything to build.
const FIRST_RUN: Duration = Duration::from_secs(600);

pub struct Testbed {
    pub job: Job,
    pub project: Rc<Project>,
    pub guard: Guard,
    pub copies: Copies,
}

/// Where a project is.
pub struct Place<'a> {
    /// The folder that the job's paths start from.
    pub root: &'a Path,
    /// The project's folder from the sandbox's root, with a slash. `None` if it is outside.
    pub folder: Option<&'a str>,
    pub repo: Option<&'a Repo>,
}

impl Testbed {
    pub async fn new(
        job: Job,
        project: Project,
        place: Place<'_>,
        sandbox: &Sandbox,
        env: &Env,
    ) -> Result<Self> {
        let readable =
            sandbox::resolve(&job.read, place.root, env).map_err(|error| Error::of(&error).into_usage())?;
        let rules = Rules {
            task: &job.task,
            test_command: job.test_cmd.as_deref(),
            other_commands: [&job.lint_cmd, &job.bench_cmd]
                .into_iter()
                .filter_map(Option::as_deref)
                .collect(),
            protect: &job.protect,
        };
        let (guard, project) = (Guard::new(&rules, &project)?, Rc::new(project));
        let sandbox = sandbox.for_project(place.folder, &project.dependencies).reading(&readable);
        let copies = Copies::new(Rc::clone(&project), sandbox, place.repo, env).await;
        Ok(Self { job, project, guard, copies })
    }

    pub fn split(&self, solution: &Solution) -> Parts {
        self.guard.split(&self.project, solution)
    }

    /// A new copy with a solution in it. Its time limit follows from the first run of the tests.
    pub fn copy(&self, solution: &Solution, baseline: Option<&CommandRun>) -> Result<Workspace> {
        let first = baseline.filter(|command_run| command_run.code.is_some()).map_or(0.0, |it| it.seconds);
        let least = f64::from(self.copies.sandbox.config().seconds.get()).min(1200.0);
        // Workers share the processor.
        let scaled = (first * (2 * self.job.workers).max(5) as f64).clamp(least, 1200.0);
        self.copies
            .make(solution, Duration::from_secs_f64(self.job.timeout_seconds.map_or(scaled, f64::from)))
    }

    /// The tests on the untouched project. It fails if they cannot run, or if no command can.
    pub async fn baseline(&self) -> Result<Option<CommandRun>> {
        let time = self.job.timeout_seconds.map_or(FIRST_RUN, |seconds| Duration::from_secs(seconds.into()));
        let command = self.job.test_cmd.as_deref().unwrap_or("true");
        let mut workspace = self.copies.make(&Solution::new(), time)?;
        let mut run = self.copies.run_timed(&mut workspace, command).await?;
        run.generated_files = self.project.generated_files(&workspace);

        let (task, confinement) = (&self.job.task, self.copies.sandbox.confinement());
        let obstacle = Baseline { command, run: &run, task, project: &self.project, confinement }.obstacle();
        if let Some(obstacle) = obstacle.filter(|obstacle| obstacle.is_certain || !self.job.expects_failure) {
            let (verb, way_on) = if obstacle.is_certain {
                ("start", "")
            } else {
                ("run", "; if the task is to mend just this, pass `--expect-failure`")
            };
            let output = text::both_ends(&run.output, 1_500);
            let printed =
                if output.is_empty() { String::new() } else { format!(". It printed:\n\n{output}\n") };
            bail!(Error::external(
                Cause::Check,
                format!(
                    "`{command}` cannot {verb} in the sandbox ({}), probably because {}{printed}",
                    run.ending, obstacle.cause
                ),
                format!("{}{way_on}", obstacle.fix),
            ));
        }
        Ok(self.job.test_cmd.as_ref().map(|_| run))
    }
}
