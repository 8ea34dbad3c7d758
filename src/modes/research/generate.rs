//! The generator: from one milestone to one artifact.

use std::cell::RefCell;

use anyhow::{Result, bail};
use serde_json::json;

use super::examine::{Examined, Examiner};
use super::shelf::Shelf;
use super::spec::{Milestone, Spec};
use super::verdict::Answered;
use super::{small, working};
use crate::agent::{Objection, Toolbox, Tries};
use crate::check::{self, scripts};
use crate::lab::files::Overlay;
use crate::lab::problem::{ARTIFACTS, Problem, SPEC};
use crate::lab::record::Tag;
use crate::lab::rubric::{Caps, Rubric};
use crate::lab::skill;
use crate::lab::state::Status;
use crate::modes::{Context, Outcome};
use crate::progress;
use crate::prompt::{data, embed};
use crate::text::{count, re};

const MAX_FINDINGS: usize = 30;

pub async fn run(
    problem: &Problem,
    spec: &Spec,
    milestone: &Milestone,
    context: &Context<'_>,
) -> Result<Outcome> {
    let shelf = Shelf::read(context.files, problem);
    let rubric = Rubric::load(context.files)?;
    let skill = milestone.skill.as_ref().map(|name| skill::load(context.files, name)).transpose()?.flatten();
    let lacking = milestone.skill.as_ref().filter(|_| skill.is_none()).map(|name| {
        progress::warn(format!(
            "{} names the skill `{name}`, which skills/ lacks; working without it",
            problem.path(SPEC)
        ));
        format!(" The skill {name} was not found.")
    });
    let (passed, failed) = (shelf.passed(spec, milestone.number)?, shelf.failed(milestone.number)?);
    let failed = failed.filter(|failed| !shelf.is_replanned(&failed.name, milestone));
    let commands = milestone.commands.iter().map(|command| {
        format!("`{command}` exits 0, run beside your files and your document as artifact.md")
    });
    let checks: Vec<String> = milestone
        .criteria
        .iter()
        .cloned()
        .chain(commands)
        .chain(rubric.checks.iter().map(|check| check.text.clone()))
        .collect();
    let vars = json!({
        "brief": problem.brief.text,
        "spec": spec.text,
        "milestone": milestone,
        "checks": checks,
        "skill": skill.map(|skill| skill.text),
        "passed": passed,
        "failed": failed,
    });

    let tools = context.toolbox(Some(problem));
    let name = shelf.next_draft(milestone, context.today);
    let examiner = Examiner::new(problem, spec, milestone, context)?;
    let desk = Desk {
        problem,
        milestone,
        name: &name,
        examiner,
        caps: rubric.caps,
        tools: &tools,
        context,
        latest: RefCell::default(),
    };
    let written = match context.small_model() {
        Some(_) => {
            small::draft(problem, milestone, vars, &tools, context, async |draft, tries| {
                desk.review(draft, tries).await
            })
            .await
        }
        None => {
            context
                .task(Some(&tools), embed!("research/generate"), vars)
                .write(async |draft, tries| desk.review(draft, tries).await)
                .await
        }
    };
    // A whole draft is kept even if a fault cut its mending short.
    let Some(Draft { text, scripts, open, mends }) = desk.latest.take() else {
        return written.map(|()| nothing_to_read(problem, milestone, context));
    };
    written.unwrap_or_else(|error| progress::warn(format!("the draft was not mended further: {error}")));

    let why = [
        failed.map(|_| "A new draft, after the critique. ".to_owned()),
        Some(format!("{}.{}", count(text.split_whitespace().count(), "word"), tools.summary())),
        (mends > 0).then(|| format!(" Mended {}.", count(mends, "time"))),
        (open > 0).then(|| format!(" It still has {}.", count(open, "finding"))),
        lacking,
    ];
    let state = working(Status::AwaitingReview, milestone.number, problem.state.attempt);
    let outcome = Outcome::new(
        Tag::Draft,
        Some(&problem.slug),
        milestone.label(),
        why.into_iter().flatten().collect::<String>(),
    )
    .with_file(problem.path(&format!("{ARTIFACTS}/{name}")), text)
    .with_state(state, context.today, format!("Evaluate M{}.", milestone.number));
    Ok(scripts.into_iter().fold(outcome, |outcome, (path, bytes)| outcome.with_file(path, bytes)))
}

struct Draft {
    text: String,
    scripts: Vec<(String, Vec<u8>)>,
    /// The findings that still stand against it.
    open: usize,
    mends: usize,
}

/// Checks each draft as the evaluator will, so that the generator can mend it before an attempt is used.
struct Desk<'a> {
    problem: &'a Problem,
    milestone: &'a Milestone,
    name: &'a str,
    examiner: Examiner<'a>,
    caps: Caps,
    tools: &'a Toolbox<'a>,
    context: &'a Context<'a>,
    latest: RefCell<Option<Draft>>,
}

impl Desk<'_> {
    async fn review(&self, draft: String, tries: Tries) -> Result<(), Objection> {
        if !draft.contains(char::is_alphanumeric) {
            return Err("the document is empty".into());
        }
        // An artifact is one folder below the sources that it cites.
        let draft = re!(r"(\]\(<?|\]: <?)(?:\./)?sources/")
            .replace_all(draft.trim_end(), "$1../sources/")
            .into_owned()
            + "\n";
        let stem = self.name.trim_end_matches(".md");
        let (text, files) = scripts::bundle(&draft, stem, &self.milestone.commands, self.tools);
        let scripts: Vec<_> = files
            .into_iter()
            .map(|(path, bytes)| (self.problem.path(&format!("{ARTIFACTS}/{stem}/{path}")), bytes))
            .collect();
        // What stops the check is not the writer's to mend, and `evaluate` will report it.
        let findings = self.findings(&text, &scripts, tries).await.unwrap_or_else(|error| {
            progress::warn(format!("the draft could not be checked: {error}"));
            Vec::new()
        });
        let mends = self.latest.borrow().as_ref().map_or(0, |earlier| earlier.mends + 1);
        self.latest.replace(Some(Draft { text, scripts, open: findings.len(), mends }));
        match findings.is_empty() || tries.is_last() {
            true => Ok(()),
            false => Err(format!(
                "checking it found these faults.\n\n{}",
                data(&findings[..findings.len().min(MAX_FINDINGS)].join("\n"), "findings")
            )),
        }
    }

    async fn findings(&self, text: &str, scripts: &[(String, Vec<u8>)], tries: Tries) -> Result<Vec<String>> {
        let Examined { mut checked, commands } =
            self.examiner.examine(&Overlay(self.context.files, scripts), self.name, text).await?;
        if let Some(outage) = checked.outage.take() {
            bail!(outage);
        }
        // A ruling costs money, or with a small model minutes, so it waits for a draft that it could still improve.
        if checked.receipt.objections(&self.caps).is_empty() && !tries.is_last() && !self.context.is_small() {
            check::rule(&mut checked, self.context.files, self.context.models).await?;
        }
        Ok(checked
            .receipt
            .objections(&self.caps)
            .into_iter()
            .chain(commands.iter().filter_map(Answered::fault))
            .collect())
    }
}

/// A small model with no passages could only make things up.
fn nothing_to_read(problem: &Problem, milestone: &Milestone, context: &Context) -> Outcome {
    let fix = format!(
        "Commit documents under {}, then run `unstuck unblock {}`.",
        problem.path("sources/"),
        problem.slug
    );
    let why = format!("No source on this machine or the web says anything about this milestone. {fix}");
    Outcome::new(Tag::Blocked, Some(&problem.slug), format!("{} has no sources", milestone.label()), why)
        .because("no-sources")
        .with_state(working(Status::Blocked, milestone.number, problem.state.attempt), context.today, fix)
}
