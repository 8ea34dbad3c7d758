//! The commands that estimate a solve run, and that run it.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail};
use tracing::Instrument;

use super::deliver;
use super::result::{SolveEstimate, Solved};
use crate::candidate::{CommandRun, Project};
use crate::cause::Cause;
use crate::env::Env;
use crate::error::Error;
use crate::git::Repo;
use crate::lab::config::{self, Config};
use crate::lab::money::Usd;
use crate::lab::tally::Tally;
use crate::meter::journal::{JournalHeader, Journals};
use crate::meter::{Journal, Meter};
use crate::model::ModelConfig;
use crate::modes::solve::{self, Job, Place, RunRecord, Testbed};
use crate::ops::disk::Disk;
use crate::ops::{Command, Session};
use crate::progress;
use crate::sandbox::Sandbox;
use crate::text;
use crate::wake::PhaseRunner;

pub struct Solve {
    pub job: Job,
    /// By default it is three phases' caps.
    pub max_usd: Option<Usd>,
    /// Where else to write the winner.
    pub out: Option<PathBuf>,
    /// Whether to apply the winner to the session's folder.
    pub apply: bool,
}

/// Runs the tests once and gives the estimate. It calls no model.
pub struct EstimateSolve(pub Solve);

impl Command for EstimateSolve {
    type Output = SolveEstimate;

    async fn run(self, session: &Session<'_>) -> Result<SolveEstimate> {
        let setup = Setup::new(self.0.job, session).await?;
        let estimate = setup.estimate(self.0.max_usd)?;
        let tests = setup.run_tests_unchanged().await?;
        let failed = tests.as_ref().filter(|tests| !tests.passed());
        let test_output = failed.map(|tests| text::tail(&tests.output, 1_500).to_owned());
        Ok(SolveEstimate { tests_pass: tests.map(|tests| tests.passed()), test_output, ..estimate })
    }
}

impl Command for Solve {
    type Output = Solved;

    async fn run(self, session: &Session<'_>) -> Result<Solved> {
        let setup = Setup::new(self.job, session).await?;
        let Setup { dir, env, testbed, .. } = &setup;
        let estimate = setup.estimate(self.max_usd)?;
        session.frontend.announce(&estimate.to_string());
        deliver::check_writable(dir, self.out.as_deref())?;

        let mut run = RunRecord {
            inputs: Journal::key("run", &(&testbed.job, testbed.project.hash())),
            ..RunRecord::default()
        };
        let journal = Rc::new(setup.start_journal(&run.inputs)?);
        let meter = Meter::resumed(estimate.max_usd, estimate.max_usd, Rc::clone(&journal));
        let runner = PhaseRunner {
            files: &setup.settings,
            root: dir,
            lab_address: None,
            model_config: setup.model_config(),
            tally: &Tally::default(),
            services: &[],
            phases: solve::PHASES,
            time_limit_minutes: None,
            interrupt: &session.frontend.interrupt()?,
        };
        let manifest = runner
            .run(&meter, &testbed.copies.sandbox, async |context| {
                run.baseline = journal.replay_or_run("first run", setup.run_tests_unchanged()).await?;
                if let Some(failed) = run.baseline.as_ref().filter(|tests| !tests.passed()) {
                    let ending = &failed.ending;
                    tracing::info!("the tests fail as they are ({ending}), and a solution must make them pass; `--dry-run` shows why");
                }
                runner.prepare().instrument(progress::activity("get ready")).await?;
                solve::run_all(testbed, &mut run, context).await
            })
            .await;
        let cost = journal.spent + meter.spend().cost_usd;
        let manifest = manifest.map_err(|error| with_hint_to_resume(error, cost))?;

        let folder = deliver::save(dir, env.now()?.date(), &manifest, &testbed.job, &run)?;
        journal.discard();
        let mut solved = Solved::new(&testbed.job, &run, &folder, cost);
        if let Some(winner) = run.winner() {
            // Each of these is tried even if the other fails.
            let mut errors = Vec::new();
            if self.apply {
                errors.extend(deliver::apply(winner, &testbed.project, dir).err());
                solved.applied = errors.is_empty();
            }
            if let Some(out) = &self.out {
                errors.extend(deliver::copy_out(winner, testbed, dir, out).err());
            }
            solved.error = errors.first().map(Error::of);
        }
        Ok(solved)
    }
}

fn with_hint_to_resume(mut error: Error, cost: Usd) -> Error {
    if error.cause == Cause::PhaseCap {
        error.hint = "run it again with a higher `--max-usd`".into();
    }
    if cost > Usd::ZERO {
        error.hint += &format!("; the {cost} spent so far is kept for the same command");
    }
    error
}

/// All that is read and checked before anything runs.
struct Setup<'a> {
    dir: PathBuf,
    env: &'a Env,
    /// Where the config and the agents come from.
    settings: Disk,
    config: Config,
    testbed: Testbed,
}

impl<'a> Setup<'a> {
    async fn new(mut job: Job, session: &Session<'a>) -> Result<Self> {
        job.task = solve::bare_task(&job.task);
        validate(&job)?;
        let (dir, env) = (session.dir.canonicalize()?, session.env);
        let repo = Repo::discover(&dir, env).ok().flatten();
        let settings = find_settings(&dir, repo.as_ref());
        let config = Config::load(&settings)?;
        config.hide_keys(env);
        solve::strategies(&settings, job.workers)?;
        let tracked = repo.as_ref().map(Repo::tracked).transpose()?.unwrap_or_default();
        let project = Project::from_disk(&dir, &tracked)?;

        // The config's paths and its `setup` start from the folder that it is in.
        let root = if settings.0.is_dir() { &settings.0 } else { &dir };
        let needs_whole = *root != dir && config.sandbox.setup.is_some();
        let whole = if needs_whole { Some(Project::from_disk(root, &tracked)?) } else { None };
        let sandbox = Sandbox::open(&config.sandbox, env, root, whole.as_ref().unwrap_or(&project)).await;
        let sandbox = sandbox.map_err(|error| Error::of(&error).into_usage())?;
        let folder: String =
            dir.strip_prefix(root)?.iter().map(|step| format!("{}/", step.display())).collect();
        let place = Place { root: &dir, folder: Some(&folder), repo: repo.as_ref() };
        let testbed = Testbed::new(job, project, place, &sandbox, env).await?;
        remark_on(&testbed);
        Ok(Self { dir, env, settings, config, testbed })
    }

    fn model_config(&self) -> ModelConfig<'_> {
        ModelConfig { config: &self.config, env: self.env, unattended: self.env.is_on("CI") }
    }

    fn estimate(&self, max_usd: Option<Usd>) -> Result<SolveEstimate> {
        let (budget, phase) = (&self.config.budget, self.config.budget.phase_cap());
        Ok(SolveEstimate {
            estimate: solve::estimate(&self.testbed, &self.settings, &self.model_config())?,
            max_usd: max_usd.unwrap_or((phase + phase + phase).min(budget.day_usd)),
            files: self.testbed.project.files.len(),
            tests_pass: None,
            test_output: None,
        })
    }

    async fn run_tests_unchanged(&self) -> Result<Option<CommandRun>, Error> {
        let baseline = self.testbed.baseline().instrument(progress::activity("try the tests")).await;
        baseline.map_err(|error| Error::of(&error).into_usage())
    }

    /// It is kept in the user's cache, so that the same command again does not pay twice.
    fn start_journal(&self, inputs: &str) -> Result<Journal> {
        let Some(cache) = self.env.cache() else {
            bail!(Error::usage("there is nowhere to keep the journal", "set HOME or XDG_CACHE_HOME"));
        };
        let journals = Journals(cache.join("unstuck/journal"));
        let subject = Journal::key("task", &(&self.dir, &self.testbed.job.task));
        let header =
            JournalHeader { subject: subject.clone(), inputs: inputs.to_owned(), began: self.env.now()? };
        let journal = journals.start(&ulid::Ulid::generate().to_string(), header, false, self.env)?;
        journals.remove_stale(&subject, &[]);
        if journal.spent > Usd::ZERO {
            tracing::info!("going on from an earlier try, which spent {}", journal.spent);
        }
        Ok(journal)
    }
}

fn validate(job: &Job) -> Result<()> {
    if !job.task.contains(char::is_alphanumeric) {
        bail!(Error::usage(
            "the task is empty",
            "try `unstuck solve \"make the parser accept CRLF\" --test-cmd \"pytest -q\"`"
        ));
    }
    let commands = [&job.test_cmd, &job.lint_cmd, &job.bench_cmd];
    if commands.into_iter().flatten().any(|command| command.trim().is_empty()) {
        bail!(Error::usage(
            "a command is empty, and would pass anything",
            "give the command, or leave the flag out"
        ));
    }
    Ok(())
}

/// `dir` if it has a config, or else the root of its repository if that has one.
fn find_settings(dir: &Path, repo: Option<&Repo>) -> Disk {
    let root = repo.and_then(|repo| repo.root().canonicalize().ok());
    let mut places = [dir.to_owned()].into_iter().chain(root);
    // With no config, an agents/ folder is another tool's. A path that does not exist gives all the defaults.
    Disk(places.find(|place| place.join(config::PATH).exists()).unwrap_or(dir.join(config::PATH)))
}

fn remark_on(Testbed { job, project, .. }: &Testbed) {
    for what in project.left_out.iter().take(10) {
        tracing::info!("left out {what}");
    }
    let ignored: Vec<&str> = project.ignored_but_copied().collect();
    if !ignored.is_empty() {
        tracing::info!(
            "the copies also get these files, which git ignores: {}",
            text::clip(&ignored.join(", "), 300)
        );
    }
    if project.files.is_empty() {
        tracing::info!("there are no files here that are not ignored, so the workers start from nothing");
    }
    if job.test_cmd.is_none() {
        let usual = solve::usual_tests(project).map(|command| format!("; try --test-cmd \"{command}\""));
        tracing::warn!(
            "with no test command, solutions are only checked for syntax and judged{}",
            usual.unwrap_or_default()
        );
    }
}
