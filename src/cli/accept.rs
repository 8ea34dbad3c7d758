//! `unstuck accept`

use anyhow::{Result, bail};

use super::Session;
use crate::error::Error;
use crate::lab::problem::Problem;
use crate::modes::research;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// The problem's slug
    #[arg(value_name = "S")]
    problem: String,
    /// The claim's number, as the verdict gives it [default: the whole verdict]
    #[arg(long, value_name = "N")]
    claim: Option<usize>,
    /// Why the finding is wrong; the receipt keeps it
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

pub fn run(args: Args, session: &Session) -> Result<()> {
    let lab = session.lab()?;
    let view = lab.view()?;
    let slug = view.slug(&args.problem)?;
    let reason = text::one_line(&args.reason);
    if reason.is_empty() {
        bail!(Error::usage(
            "the reason is empty",
            "say why the finding is wrong, as in --reason \"it is in the chart on page 4\""
        ));
    }
    let problem = Problem::load(&view.files, &slug)?;
    let (changes, standing) =
        research::accept(&view.files, &problem, args.claim, &reason, session.env.now()?.date())?;
    let what = args.claim.map_or("the last draft".into(), |number| format!("claim {number}"));
    lab.commit(&changes, &format!("Accept {what} of {slug}: {reason}"))?;
    standing.iter().for_each(|objection| session.screen.say(&format!("Still stands: {objection}")));
    super::word::report(&lab, &slug, session)
}
