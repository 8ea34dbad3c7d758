//! `unstuck research`

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;

use super::add::{BriefArgs, New};
use super::run::Series;
use super::{Session, init};
use crate::lab::files::Files;
use crate::lab::problem;
use crate::lab::state::Status;
use crate::modes::research::REPORT;
use crate::progress;
use crate::wake::table::standing;
use crate::wake::{Interrupt, Lab, Options};

/// Far more than any spec needs; it ends a loop that a stream of pushes could keep going.
const MAX_WAKES: usize = 200;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    brief: BriefArgs,
    /// The lab to use or to make [default: the one that you are in, or else this folder]
    #[arg(long, value_name = "DIR")]
    lab: Option<PathBuf>,
    /// Commit without pushing
    #[arg(long)]
    no_push: bool,
}

pub async fn run(args: Args, session: &Session) -> Result<()> {
    let started = Instant::now();
    let new = New::read(&args.brief, None)?;
    let dir = args.lab.as_ref().unwrap_or(&session.dir);
    let is_meant =
        |lab: &Lab| args.lab.is_none() || dir.canonicalize().is_ok_and(|dir| dir == lab.repo.root());
    let lab = match if dir.is_dir() { Lab::find(dir, &session.env)?.filter(is_meant) } else { None } {
        Some(lab) => lab,
        None => {
            init::check_unshared(dir, &session.env)?;
            let lab = init::make(dir, &session.env)?.lab;
            progress::note(format!("made a lab in {}", lab.repo.root().display()));
            lab
        }
    };
    // The same question again carries on where it stopped.
    if !new.is_in(&lab.view()?.files) {
        new.commit(&lab)?;
    }
    let options = Options { problem: Some(new.slug.clone()), no_push: args.no_push, repeating: false };
    let series = Series::run(&lab, &options, MAX_WAKES, &mut Interrupt::catch()?, session).await;

    let view = lab.view()?;
    let (status, _) = super::status::describe(&standing(&view.files, &view.tally, &new.slug));
    let path = problem::path(&new.slug, REPORT);
    let report = view.files.text(&path)?.filter(|_| status == Status::Published);
    let path = lab.repo.root().join(path);
    let mut json = series.json(session);
    json["problem"] = new.slug.as_str().into();
    json["status"] = status.to_string().into();
    json["report"] = report.as_ref().map(|_| path.display().to_string()).into();
    session.screen.result(&report.as_ref().map(|report| format!("\n{report}")).unwrap_or_default(), &json);
    if let Some(fault) = series.fault {
        return Err(fault.into());
    }
    let (seconds, cost) = (started.elapsed().as_secs(), view.tally.account(&new.slug).usd);
    let place = match status {
        Status::Published => format!("The report is {}", path.display()),
        _ => format!("`unstuck -C {} status` says what it needs", lab.repo.root().display()),
    };
    session.screen.aside(&format!(
        "\n{} is {status}, after {}:{:02} and {cost}. {place}",
        new.slug,
        seconds / 60,
        seconds % 60
    ));
    Ok(())
}
