//! `unstuck hunt`

use std::num::NonZeroUsize;

use anyhow::{Result, bail};
use serde_json::json;

use super::init::Place;
use super::run::Series;
use super::word::{self, Word};
use super::{Session, intake};
use crate::error::{Error, ErrorKind};
use crate::lab::brief::Mode;
use crate::lab::defaults::WORKFLOW;
use crate::lab::files::{Changes, Files, Overlay};
use crate::lab::problem::{self, BRIEF, Problem};
use crate::lab::state::Status;
use crate::modes::hunt::{self, Gates, HuntSettings, STATUS};
use crate::modes::{self, Trigger};
use crate::text::{self, re};
use crate::wake::{Interrupt, Lab, Options, View};
use crate::web::{SearchService, Web};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    intake: intake::Args,
    /// Run N rounds at once [default: none]
    #[arg(long, value_name = "N")]
    rounds: Option<NonZeroUsize>,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run a round now
    Round(Rounds),
    /// Finish an interrupted round, or take up a paused or stopped hunt, and run the next
    Resume {
        #[command(flatten)]
        rounds: Rounds,
        /// Drop what the interrupted round had done; its cost still counts
        #[arg(long)]
        discard: bool,
    },
    /// Measure the four gates on the rounds so far
    Gates(Trial),
    /// Let scheduled wakes run the hunt, once the gates pass
    Auto(Trial),
}

#[derive(clap::Args)]
struct Rounds {
    /// The hunt's slug
    #[arg(value_name = "S")]
    problem: String,
    /// Run N rounds, one commit each
    #[arg(long, value_name = "N", default_value = "1")]
    rounds: NonZeroUsize,
    /// Commit without pushing
    #[arg(long)]
    no_push: bool,
}

#[derive(clap::Args)]
struct Trial {
    /// The hunt's slug
    #[arg(value_name = "S")]
    problem: String,
    /// Accept what a round was measured to cost
    #[arg(long)]
    accept_cost: bool,
}

pub async fn run(args: Args, session: &Session) -> Result<()> {
    match args.command {
        None => start(args, session).await,
        Some(Command::Round(rounds)) => play(&session.fetched(rounds.no_push)?, rounds, false, session).await,
        Some(Command::Resume { rounds, discard }) => {
            let lab = session.lab()?;
            word::commit(Word::Resume, &lab, &load(&lab.view()?, &rounds.problem)?.slug)?;
            play(&lab, rounds, discard, session).await
        }
        Some(Command::Gates(trial)) => judge(trial, false, session),
        Some(Command::Auto(trial)) => judge(trial, true, session),
    }
}

fn load(view: &View, given: &str) -> Result<Problem> {
    let problem = Problem::load(&view.files, &view.slug(given)?)?;
    if problem.brief.mode != Mode::Hunt {
        let message = format!("{} is not a hunt: its mode is {}", problem.slug, problem.brief.mode);
        bail!(Error::usage(
            message,
            "use `unstuck run` for it, or start a hunt with `unstuck hunt \"your goal\"`"
        ));
    }
    Ok(problem)
}

async fn start(args: Args, session: &Session) -> Result<()> {
    let rests_on_search = args.intake.rests_on_search();
    let new = intake::read(args.intake, session)?;
    let lab = args.place.lab(session)?;
    let (view, files) = (lab.view()?, new.files());
    let files = Overlay(&view.files, &files);
    let problem = Problem::load(&files, &new.slug)?;
    let charter = HuntSettings::load(&files, &problem)?;
    let web = Web::new(&lab.env, &view.config, Default::default())?;
    let can_search =
        SearchService::configured(&lab.env, &view.config)?.iter().any(|service| service.is_allowed(&web));
    if rests_on_search && !can_search && !new.has_sources() {
        bail!(Error::usage(
            "the criterion is to be checked by search, and no search service is on the allow list",
            "allow one under [web], give `--check` or `--source`, or pass `--hypotheses-only`",
        ));
    }
    let rehearsal = hunt::dry_run_check(&charter, &problem, &files, &view.config).await;
    let rehearsal = rehearsal.map_err(|error| Error { kind: ErrorKind::Usage, ..Error::of(&error) })?;
    if !args.place.no_push {
        lab.try_push()?;
    }
    if !new.is_in(&view.files) {
        new.commit(&lab)?;
    }
    let (slug, path) = (&new.slug, problem::path(&new.slug, BRIEF));
    let mut lines = vec![format!("The brief is {}.", lab.repo.root().join(&path).display())];
    lines.extend(charter.caveats());
    lines.extend(charter.check.is_some().then(|| {
        let said = text::clip(rehearsal.output.trim_end().lines().last().unwrap_or_default(), 160);
        format!("With an empty solution, the check ends with {}: {said}", rehearsal.ending)
    }));
    lines.extend(
        (!can_search)
            .then(|| "Search is out of reach, so the critics have only commands and your data.".to_owned()),
    );
    if let Some(rounds) = args.rounds {
        session.screen.say(&lines.join("\n"));
        return play(
            &lab,
            Rounds { problem: slug.clone(), rounds, no_push: args.place.no_push },
            false,
            session,
        )
        .await;
    }
    let elsewhere = if session.dir.starts_with(lab.repo.root()) {
        String::new()
    } else {
        format!(" -C {}", lab.repo.root().display())
    };
    lines.push(format!("\nNext: unstuck{elsewhere} hunt round {slug}"));
    let json = json!({ "slug": slug, "path": path, "assumed": charter.assumed, "hypotheses_only": charter.hypotheses_only });
    session.screen.result(&lines.join("\n"), &json);
    Ok(())
}

async fn play(lab: &Lab, args: Rounds, discard: bool, session: &Session) -> Result<()> {
    // A fault in the brief or the ledger is the asker's to see at once, and no reason to block.
    let sight = lab.sight()?;
    let problem = load(&sight.view, &args.problem).or_else(|_| load(&lab.view()?, &args.problem))?;
    let slug = problem.slug.clone();
    if sight.view.files.exists(&problem.path(BRIEF)) && problem.state.status != Status::Dropped {
        modes::next(&sight.view.files, problem, &[], &Trigger { now: lab.env.now()?, is_asked: true })?;
    }
    let options = Options {
        problem: Some(slug.clone()),
        no_push: args.no_push,
        is_asked: true,
        discard,
        ..Options::default()
    };
    let series = Series::run(lab, &options, args.rounds.get(), &mut Interrupt::catch()?, session).await;
    let status = lab.repo.root().join(problem::path(&slug, STATUS));
    let has_run = series.fault.is_none() && series.wakes.iter().any(|woken| woken.landed.is_some());
    session.screen.result(
        &if has_run { format!("\nSee {}", status.display()) } else { String::new() },
        &series.json(session),
    );
    series.fault.map_or(Ok(()), |fault| Err(fault.into()))
}

fn judge(args: Trial, go_auto: bool, session: &Session) -> Result<()> {
    let lab = session.lab()?;
    let view = lab.view()?;
    let problem = load(&view, &args.problem)?;
    let slug = &problem.slug;
    let Gates { gates, carried_from, mut memory } =
        hunt::gates(&view.files, &problem, &view.roster(&Options::default()), args.accept_cost)?;
    let failing: Vec<&str> = gates.iter().filter(|gate| !gate.pass).map(|gate| gate.name).collect();
    let turns_auto = go_auto && failing.is_empty();
    if turns_auto {
        HuntSettings::load(&view.files, &problem)?
            .validate()
            .map_err(|flaw| flaw.in_file(&problem.path(BRIEF)))?;
        memory.autonomous = true;
        memory.apply_user_activity(&view.files, &problem, true, lab.env.now()?);
    }
    let mut changes = Changes::default();
    memory.write(slug, &mut changes);
    let is_changed =
        |(path, bytes): &(String, Vec<u8>)| view.files.bytes(path).map_or(turns_auto, |old| old != *bytes);
    if changes.resolve(&view.files)?.iter().any(is_changed) {
        lab.commit(
            &changes,
            &format!("{} {slug}", if turns_auto { "Let scheduled wakes run" } else { "Record the gates of" }),
        )?;
    }
    let line = |(gate, n): (&hunt::Gate, u8)| {
        format!("{n}. {:8} {}  {}\n", gate.name, if gate.pass { "pass" } else { "FAIL" }, gate.detail)
    };
    let mut text: String = gates.iter().zip(1..).map(line).collect();
    text.extend(
        carried_from
            .as_ref()
            .map(|other| format!("These carry over from {other}, which has the same models and agents.\n")),
    );
    let mut json = json!({ "slug": slug, "ok": failing.is_empty(), "gates": gates, "carried_from": carried_from, "autonomous": memory.autonomous });
    if turns_auto {
        word::commit(Word::Resume, &lab, slug)?;
        let (is_scheduled, words) = schedule(&lab, &view)?;
        json["scheduled"] = is_scheduled.into();
        text += &format!("\n{slug} is autonomous. {words}");
    } else if failing.is_empty() && !memory.autonomous {
        text += &format!("\nAll pass. `unstuck hunt auto {slug}` hands it to scheduled wakes.");
    }
    session.screen.result(&text, &json);
    if go_auto && !turns_auto {
        let message =
            format!("{slug} stays on demand, since these gates do not pass: {}", failing.join(", "));
        bail!(Error::usage(
            message,
            format!(
                "see above, run `unstuck hunt round {slug}`, or pass them on a hunt that is easier to check"
            )
        ));
    }
    Ok(())
}

/// Whether anything will wake the lab, and how long a message may then wait.
fn schedule(lab: &Lab, view: &View) -> Result<(bool, String)> {
    let workflow = view.files.text(WORKFLOW)?.unwrap_or_default();
    let cron = re!(r#"(?m)^\s*-\s*cron:\s*["']?([^"'#\n]+)"#)
        .captures(&workflow)
        .map(|found| found[1].trim().to_owned());
    let is_on_github = lab
        .repo
        .upstream()?
        .and_then(|upstream| lab.repo.address(&upstream))
        .is_some_and(|url| url.contains("github"));
    Ok(match cron.filter(|_| is_on_github) {
        Some(cron) => {
            let wait = if re!(r"^\d+ \* \* \* \*$").is_match(&cron) {
                "up to an hour".to_owned()
            } else {
                format!("until the next wake ({cron})")
            };
            (
                true,
                format!(
                    "Push, and the workflow wakes it. A message may wait {wait}, and a wake more for each other active problem."
                ),
            )
        }
        None => (
            false,
            "But nothing is known to wake it: push this lab to GitHub with its workflow and a key, or keep \
             `unstuck run --every 1h` running. A message may then wait up to an hour."
                .into(),
        ),
    })
}
