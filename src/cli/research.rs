//! `unstuck research`

use std::time::Instant;

use anyhow::Result;

use super::Session;
use super::add::{BriefArgs, New};
use super::init::Place;
use super::run::Series;
use crate::lab::brief::Mode;
use crate::lab::files::Files;
use crate::lab::problem;
use crate::lab::state::Status;
use crate::modes::research::REPORT;
use crate::wake::{Interrupt, Options};

/// Far more than any spec needs; it ends a loop that a stream of pushes could keep going.
const MAX_WAKES: usize = 200;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    brief: BriefArgs,
    #[command(flatten)]
    place: Place,
}

pub async fn run(args: Args, session: &Session) -> Result<()> {
    let started = Instant::now();
    let new = New::read(&args.brief, Some(Mode::Research))?;
    let lab = args.place.lab(session)?;
    // The same question again carries on where it stopped.
    if !new.is_in(&lab.view()?.files) {
        new.commit(&lab)?;
    }
    let options =
        Options { problem: Some(new.slug.clone()), no_push: args.place.no_push, ..Options::default() };
    let series = Series::run(&lab, &options, MAX_WAKES, &mut Interrupt::catch()?, session).await;

    let view = lab.view()?;
    let status = view.standing(&new.slug).status();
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
