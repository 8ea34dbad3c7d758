//! A person overrules one finding, or a whole verdict.

use anyhow::{Result, bail};
use time::Date;

use super::artifact_store::{ArtifactStore, VERDICTS};
use super::revision::{Revision, advanced};
use super::spec::Spec;
use crate::error::Error;
use crate::lab::changes::Changes;
use crate::lab::files::Files;
use crate::lab::problem::{Problem, STATE};
use crate::lab::rubric::Rubric;

/// The changes to commit, and what still stands against the draft. With nothing left, the milestone passes.
pub fn accept(
    files: &dyn Files,
    problem: &Problem,
    claim: Option<usize>,
    reason: &str,
    today: Date,
) -> Result<(Changes, Vec<String>)> {
    let slug = problem.slug.clone();
    let last = ArtifactStore::read(files, problem)
        .verdicts(problem.state.milestone)
        .pop()
        .filter(|(_, verdict)| !verdict.is_pass());
    let Some(((name, mut verdict), spec)) = last.zip(Spec::find(files, problem)?) else {
        bail!(Error::usage(
            format!("{slug} has no failed verdict with a receipt on its current milestone"),
            "see `unstuck status`"
        ));
    };
    let findings = verdict.receipt.findings();
    let numbers: Vec<usize> = findings.iter().filter_map(|finding| finding.claim).collect();
    let overruled: Vec<usize> = match claim {
        Some(number) if numbers.contains(&number) => vec![number],
        Some(number) => {
            let listed: Vec<String> = numbers.iter().map(usize::to_string).collect();
            let hint = if listed.is_empty() {
                "leave `--claim` out to overrule the whole verdict".into()
            } else {
                format!("choose one of: {}", listed.join(", "))
            };
            bail!(Error::usage(
                format!(
                    "{} has no finding on claim {number}",
                    problem.path(&format!("{VERDICTS}/{name}.md"))
                ),
                hint
            ));
        }
        None => {
            findings.iter().filter(|finding| finding.is_error).filter_map(|finding| finding.claim).collect()
        }
    };
    for number in overruled {
        verdict.receipt.claims[number - 1].accept(Some(reason.to_owned()));
    }
    verdict.receipt.update_ok();
    verdict.objections = verdict.receipt.objections(&Rubric::load(files)?.caps);
    verdict.overruled = claim.is_none().then(|| reason.to_owned());

    let mut changes = Changes::default();
    verdict.write(&problem.path(&format!("{VERDICTS}/{name}")), &mut changes)?;
    if !verdict.is_pass() {
        return Ok((changes, verdict.faults()));
    }
    let (state, next) = advanced(&spec, Revision::find(files, problem)?.as_ref(), verdict.milestone);
    let state =
        if problem.state.status.is_inactive() { state.suspended(problem.state.status) } else { state };
    let entry = format!("M{} accepted by a person: {reason}", verdict.milestone);
    changes.edit(problem.path(STATE), move |file| state.render(file, &slug, today, &entry, &next));
    Ok((changes, Vec::new()))
}
