//! `unstuck solve`

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, bail};
use clap::value_parser;
use serde_json::{Value, json};

use super::disk::Disk;
use super::screen::columns;
use super::{Session, deliver};
use crate::error::{Error, ErrorKind};
use crate::git::Repo;
use crate::lab::agent::{Agent, Role};
use crate::lab::config::{self, Config};
use crate::lab::money::Usd;
use crate::lab::record::{CAP, Phase};
use crate::lab::tally::Tally;
use crate::meter::journal::{JournalHeader, Journals};
use crate::meter::{Journal, Meter};
use crate::model::{ModelConfig, Models};
use crate::modes::solve::{
    self, CommandRun, Job, MAX_ANALYSTS, MAX_RERUNS, MAX_WORKERS, Project, Run, Testbed, ship,
};
use crate::modes::{self, Context};
use crate::progress::{self, Event};
use crate::text::count;
use crate::wake::Interrupt;
use crate::web::Web;

#[derive(clap::Args)]
pub struct Args {
    /// What to do in this directory
    #[arg(value_name = "TEXT", required = true)]
    text: Vec<String>,
    /// A command that must exit 0 for a solution to count
    #[arg(long, value_name = "CMD")]
    test_cmd: Option<String>,
    /// A linter in which a solution may cause no new fault
    #[arg(long, value_name = "CMD")]
    lint_cmd: Option<String>,
    /// A command whose running time goes into the score
    #[arg(long, value_name = "CMD")]
    bench_cmd: Option<String>,
    /// More files that no solution may change, as in .gitignore; '!PATH' frees one; may be repeated
    #[arg(long, value_name = "PATTERN")]
    protect: Vec<String>,
    /// Another folder that commands may read, such as a toolchain's; may be repeated
    #[arg(long, value_name = "PATH")]
    read: Vec<String>,
    /// How many solutions compete
    #[arg(long, value_name = "N", default_value = "4", value_parser = value_parser!(u32).range(1..=i64::from(MAX_WORKERS)))]
    workers: u32,
    /// How many analysts read the directory first
    #[arg(long, value_name = "N", default_value = "2", value_parser = value_parser!(u32).range(0..=i64::from(MAX_ANALYSTS)))]
    intel: u32,
    /// How often to try again if fewer than half are stable
    #[arg(long, value_name = "N", default_value = "1", value_parser = value_parser!(u32).range(0..=i64::from(MAX_RERUNS)))]
    reruns: u32,
    /// Put the workers on the cheap tier
    #[arg(long)]
    cheap: bool,
    /// The limit on one command [default: from the first run of the tests, and at least 60]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..=3000))]
    timeout: Option<u32>,
    /// The most that the run may cost [default: three phases' caps, 15]
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_usd: Option<Usd>,
    /// Try the test command, show the estimate, and stop
    #[arg(long)]
    dry_run: bool,
    /// Also write the winner here: a folder, a .patch file, or the one file that it changes
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Apply the winner to this directory, unless that conflicts with edits made meanwhile
    #[arg(long)]
    apply: bool,
}

fn dollars(text: &str) -> Result<Usd, String> {
    Ok(text.trim_start_matches('$').parse::<f64>().map_err(|_| "give an amount, such as 2.50")?.try_into()?)
}

impl Args {
    fn job(&self) -> Result<Job> {
        let task = solve::bare_task(&self.text.join(" "));
        if !task.contains(char::is_alphanumeric) {
            bail!(Error::usage(
                "the task is empty",
                "try `unstuck solve \"make the parser accept CRLF\" --test-cmd \"pytest -q\"`"
            ));
        } else if [&self.test_cmd, &self.lint_cmd, &self.bench_cmd]
            .into_iter()
            .flatten()
            .any(|command| command.trim().is_empty())
        {
            bail!(Error::usage(
                "a command is empty, and would pass anything",
                "give the command, or leave the flag out"
            ));
        }
        Ok(Job {
            task,
            dir: ".".into(),
            test_cmd: self.test_cmd.clone(),
            lint_cmd: self.lint_cmd.clone(),
            bench_cmd: self.bench_cmd.clone(),
            protect: self.protect.clone(),
            read: self.read.clone(),
            workers: self.workers as usize,
            analysts: self.intel as usize,
            reruns: self.reruns as usize,
            is_cheap: self.cheap,
            timeout_seconds: self.timeout,
        })
    }
}

/// Where the config and the agents are read from: the lab that holds `dir`, or else `dir`.
fn settings(dir: &Path, session: &Session) -> Disk {
    let root =
        Repo::discover(dir, &session.env).ok().flatten().and_then(|repo| repo.root().canonicalize().ok());
    Disk(
        root.filter(|root| root.join(config::PATH).exists() && !dir.join(config::PATH).exists())
            .unwrap_or(dir.to_owned()),
    )
}

fn journals(session: &Session) -> Result<Journals> {
    let folder = session.env.cache().map(|cache| cache.join("unstuck/journal"));
    Ok(Journals(
        folder.ok_or_else(|| {
            Error::usage("there is nowhere to keep the journal", "set HOME or XDG_CACHE_HOME")
        })?,
    ))
}

async fn baseline(bench: &Testbed) -> Result<Option<CommandRun>> {
    progress::emit(Event::Begin("try the tests".into()));
    let baseline = bench.baseline().await;
    progress::emit(Event::End);
    Ok(baseline.map_err(|error| Error { kind: ErrorKind::Usage, ..Error::of(&error) })?)
}

pub async fn run(args: Args, session: &Session) -> Result<()> {
    let (env, dir, job) = (&session.env, session.dir.canonicalize()?, args.job()?);
    let files = settings(&dir, session);
    // Another tool's agents/ folder is none of ours.
    let files = if files.0.join(config::PATH).exists() { files } else { Disk(dir.join(config::PATH)) };
    let config = Config::load(&files)?;
    config.hide_keys(env);
    let roster = ModelConfig { config: &config, env, unattended: env.is_on("CI") };
    solve::strategies(&files, job.workers)?;
    let tracked = Repo::discover(&dir, env).ok().flatten().map(|repo| repo.tracked()).unwrap_or_default();
    let bench = Testbed::new(job, Project::from_disk(&dir, &tracked)?, &dir, &config, env)?;
    bench.project.left_out.iter().take(10).for_each(|what| progress::note(format!("left out {what}")));
    if bench.project.files.is_empty() {
        progress::note("there are no files here that are not ignored, so the workers start from nothing");
    }
    if args.test_cmd.is_none() {
        let usual = solve::usual_tests(&bench.project)
            .map(|command| format!("; try --test-cmd \"{command}\""))
            .unwrap_or_default();
        progress::warn(format!(
            "with no test command, solutions are only checked for syntax and judged{usual}"
        ));
    }
    let (estimate, phase) = (solve::estimate(&bench, &files, &roster)?, config.budget.phase_cap());
    let cap = args.max_usd.unwrap_or((phase + phase + phase).min(config.budget.day_usd));
    let quote = format!(
        "Estimate: about {} in {}, and at most {cap}.",
        estimate.usd,
        count(estimate.calls as usize, "call")
    );
    if args.dry_run {
        let tests = baseline(&bench).await?.map(|trial| trial.passed());
        let words = tests.map_or("", |pass| {
            if pass { " The tests pass as they are." } else { " The tests fail as they are." }
        });
        let json = json!({ "estimate": estimate, "max_usd": cap, "files": bench.project.files.len(), "tests_pass": tests });
        session.screen.result(&format!("{quote}{words}"), &json);
        return Ok(());
    }
    session.screen.aside(&quote);
    deliver::vet(&dir, args.out.as_deref())?;

    let (now, journals) = (env.now()?, journals(session)?);
    let inputs = Journal::key("run", &(&bench.job, bench.project.hash()));
    let subject = Journal::key("task", &(&dir, &bench.job.task));
    let head = JournalHeader { subject: subject.clone(), inputs: inputs.clone(), began: now };
    let journal = Rc::new(journals.start(&ulid::Ulid::generate().to_string(), head, false, env)?);
    journals.remove_stale(&subject, &[]);
    if journal.spent > Usd::ZERO {
        progress::note(format!("going on from an earlier try, which spent {}", journal.spent));
    }
    let meter = Meter::resumed(cap, cap, Rc::clone(&journal));
    let (models, web) = (Models::new(roster, &meter), Web::new(env, &config, Rc::clone(&journal))?);
    let context = Context {
        files: &files,
        root: &dir,
        config: &config,
        tally: &Tally::default(),
        now,
        today: now.date(),
        began: journal.began.unwrap_or(now).date(),
        agent: &Agent::load(&files, Role::Analyst)?,
        models: &models,
        web: &web,
        services: &[],
    };
    let (mut run, mut manifest, mut interrupt) =
        (Run { inputs, ..Run::default() }, String::new(), Interrupt::catch()?);
    let work = async {
        run.baseline = journal.replay_or_run("baseline", baseline(&bench)).await?;
        progress::emit(Event::Begin("get ready".into()));
        for role in [Phase::Intel, Phase::Work, Phase::Tournament].into_iter().flat_map(modes::roles) {
            roster.prepare(&Agent::load(&files, *role)?.model).await?;
        }
        solve::run_all(&bench, &mut run, &mut manifest, &context).await
    };
    let ended = tokio::select! {
        biased;
        fault = interrupt.arrives() => Err(fault),
        result = work => result.map_err(|error| Error::of(&error)),
    };
    progress::emit(Event::End);
    let cost = journal.spent + meter.spend().cost_usd;
    if let Err(mut fault) = ended {
        if fault.cause == CAP {
            fault.hint = "run it again with a higher `--max-usd`".into();
        }
        if cost > Usd::ZERO {
            fault.hint += &format!("; the {cost} spent so far is kept for the same command");
        }
        bail!(fault);
    }

    let folder = deliver::save(&dir, now.date(), &manifest, &bench.job, &run)?;
    journal.discard();
    let handed = run
        .winner()
        .map(|winner| deliver::hand_over(winner, &bench.project, &dir, args.out.as_deref(), args.apply));
    let is_applied = args.apply && matches!(handed, Some((Ok(()), _)));
    let (text, json) = report(&bench.job, &run, &folder, cost, is_applied);
    session.screen.result(&text, &json);
    handed.map_or(Err(Error::check_failed().into()), |(applied, copied)| applied.and(copied))
}

fn report(job: &Job, run: &Run, folder: &Path, cost: Usd, is_applied: bool) -> (String, Value) {
    let notes = ship::notes(job, run);
    let patch = run.winner().map(|winner| folder.join(ship::WINNER).join(ship::patch_name(&winner.solution)));
    let (board, end) = match run.winner().zip(patch.as_ref()) {
        Some((winner, _)) if is_applied => {
            (columns(&ship::table(run)), format!("\n{}\nApplied.", winner.patch))
        }
        Some((winner, patch)) => (
            columns(&ship::table(run)),
            format!("\n{}\nTo take it: git apply {}", winner.patch, patch.display()),
        ),
        None => (
            "No solution is stable, so there is no winner.\n".into(),
            format!("\nSee {}", folder.join(ship::LEADERBOARD).display()),
        ),
    };
    let lines: String = notes.iter().map(|note| format!("{}\n", crate::text::one_line(note))).collect();
    let entry = |(at, entry): (usize, &solve::Submission)| {
        let place =
            run.places.iter().zip(1..).find(|(place, _)| place.entry == at || place.twins.contains(&at));
        json!({
            "name": entry.name(),
            "stable": entry.is_stable(),
            "fault": entry.measures.fault,
            "rank": place.map(|(_, rank)| rank),
            "score": place.map(|(place, _)| place.score),
            "rating": place.map(|(place, _)| place.rating),
            "files": entry.solution.keys().collect::<Vec<_>>(),
        })
    };
    let json = json!({
        "run": folder.display().to_string(),
        "winner": run.winner().map(solve::Submission::name),
        "patch": patch.map(|patch| patch.display().to_string()),
        "applied": is_applied,
        "entries": run.entries.iter().enumerate().map(entry).collect::<Vec<_>>(),
        "notes": notes,
        "cost_usd": cost,
    });
    (format!("{board}\n{lines}{end}\nCost: {cost}"), json)
}
