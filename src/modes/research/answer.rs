//! Answering a question about a published problem. An answer is checked as an artifact is, and read by the judge.

use anyhow::Result;
use serde_json::json;

use super::artifact_store::Artifact;
use super::code_checks::CodeChecker;
use super::form::finding;
use super::phases::{ANSWERED, ANSWERS, UNANSWERED};
use super::plan::PlanReply;
use super::published::PublishedReport;
use super::report_check::ReportChecker;
use super::reviewer::{Draft, DraftReviewer, listed};
use super::verdict::CheckResult;
use super::{links, references, small, stale};
use crate::agent::{Ending, Task, Toolbox, Tries};
use crate::check::Rulings;
use crate::evidence::receipt::Receipt;
use crate::lab::files::Files;
use crate::lab::problem::{ARTIFACTS, Problem};
use crate::lab::request::PendingRequest;
use crate::lab::rubric::Rubric;
use crate::lab::slug;
use crate::model::Procedure;
use crate::modes::{Context, Outcome};
use crate::prompt::embed;
use crate::text::{self, markdown, re};

const QUESTIONS: [(&str, &str); 2] = [
    ("Answers", "It answers the question that was asked, or says plainly what could not be found out."),
    (
        "Supported",
        "Each conclusion follows from the passed work, or from facts for which the text links a source. What is a guess is called one, and nothing is put more surely than the evidence allows.",
    ),
];

/// An answer as it would be committed, and what stands against it.
struct CheckedAnswer {
    draft: Draft,
    receipt: Receipt,
    faults: Vec<String>,
}

pub async fn run(problem: &Problem, request: &PendingRequest, context: &Context<'_>) -> Result<Outcome> {
    let (report, question) = (PublishedReport::required(context.files, problem)?, request.text.as_str());
    let stem = format!("{}-{}", context.began, slug::from_title(question));
    let name = text::free_name(&stem, ".md", |name| {
        context.files.exists(&problem.path(&format!("{ANSWERS}/{name}")))
    });
    let code_checker = CodeChecker::for_answer(problem, report.passed.clone(), context);
    let reviewer = DraftReviewer::new(
        code_checker,
        &name,
        Rubric::load(context.files)?.caps,
        Rulings::default(),
        context,
    );
    let hidden = unpassed_files(context.files, problem, &report.passed);
    let tools = context.toolbox(Some(problem)).with_checker(&reviewer).without_files(hidden);
    let judge = ReportChecker::new(problem, &report.passed, context)?;

    // A reply can only be sent back or accepted, so the result of the last check is kept beside it.
    let last = std::cell::RefCell::new(None);
    let review = async |reply: String, tries: Tries| {
        let checked = check(&reply, question, &reviewer, &judge, &tools).await;
        let faults = checked.as_ref().map(|checked| checked.faults.clone()).unwrap_or_default();
        last.replace(Some(checked));
        if faults.is_empty() || tries.is_last() {
            return Ok(());
        }
        Err(format!("checking it found these faults.\n\n{}", listed(&faults)))
    };
    match context.profile().procedure {
        Procedure::Autonomous => {
            let from_answers = |text: &str| {
                links::rewritten(text, |link| {
                    links::from_below(&links::rebased_link(link, &report.passed), 1)
                })
            };
            let work =
                report.passed.iter().map(|it| json!({ "label": it.label, "text": from_answers(&it.text) }));
            let vars = json!({
                "brief": problem.brief.text,
                "passed": work.collect::<Vec<_>>(),
                "report": from_answers(references::without_appendix(&report.text)),
                "changes": report.stale.as_ref().map(|stale| stale::listed(&stale.changes, str::to_owned)),
                "question": question,
            });
            let task = context.task(Some(&tools), embed!("research/answer"), vars);
            Task { ending: Ending::IllustratedDocument, ..task }.write(review).await?;
        }
        Procedure::Guided => {
            let milestone = PlanReply::for_question(question).milestone(1, &[]);
            let vars = json!({ "brief": problem.brief.text, "milestone": milestone, "checks": milestone.criteria, "passed": [], "skill": null, "failed": null });
            small::draft(problem, &milestone, vars, &tools, context, review).await?;
        }
    }

    let outcome = |why: String| Outcome::new(ANSWERED, Some(&problem.slug), question, why);
    let mut outcome = match last.into_inner().transpose()? {
        Some(CheckedAnswer { draft, receipt, faults }) if faults.is_empty() => {
            let path = problem.path(&format!("{ANSWERS}/{name}"));
            let text = format!("# {}\n\n{}", markdown::escape(question), draft.text);
            let why =
                format!("{} Checked {}. See {path}.", text::clip(&finding(&text), 900), receipt.counts());
            let json = serde_json::to_string_pretty(&receipt)? + "\n";
            let files =
                [(format!("{}.json", path.trim_end_matches(".md")), json.into()), (path, text.into())];
            draft
                .files
                .into_iter()
                .chain(files)
                .fold(outcome(why), |outcome, (path, bytes)| outcome.with_file(path, bytes))
        }
        failed => {
            let faults =
                failed.map_or("No source says anything about it.".into(), |failed| failed.faults.join(" "));
            let why = format!(
                "No answer passed the checks. {} Ask again in other words, or use `unstuck revise` to have it researched.",
                text::clip(&faults, 600)
            );
            outcome(why).with_cause(UNANSWERED)
        }
    };
    outcome.changes.delete(&request.path);
    Ok(outcome)
}

/// Code checks it first, then the fact-checker, and then the judge. Each is paid only if the last found nothing.
async fn check(
    reply: &str,
    question: &str,
    reviewer: &DraftReviewer<'_>,
    judge: &ReportChecker<'_>,
    tools: &Toolbox<'_>,
) -> Result<CheckedAnswer> {
    // The question becomes the title.
    let (mut draft, mut faults) = reviewer.pack(&re!(r"^# .*\n+").replace(reply, ""), tools);
    let mut code_result = reviewer.examine(&draft).await?;
    draft.files.append(&mut code_result.pictures.files);
    // An answer may rightly say that it cannot tell, and cite nothing.
    let has_claims = !code_result.checked.receipt.claims.is_empty() || !code_result.checked.receipt.ok;
    faults.extend(if has_claims { code_result.faults(&reviewer.caps) } else { code_result.pictures.faults });
    let mut receipt = code_result.checked.receipt;
    if !draft.text.contains(char::is_alphanumeric) {
        faults.push("The answer is empty.".into());
    }
    if faults.is_empty() && has_claims {
        faults = reviewer.rule(&mut receipt).await?;
    }
    if faults.is_empty() && judge.context.profile().procedure == Procedure::Autonomous {
        let objections = judge
            .judge(&format!("an answer to the owner's question “{question}”"), &draft.text, &QUESTIONS)
            .await?;
        faults = objections.iter().filter_map(CheckResult::fault).collect();
    }
    receipt.abridge();
    Ok(CheckedAnswer { draft, receipt, faults })
}

/// The drafts that failed or were replaced, and their folders.
fn unpassed_files(files: &dyn Files, problem: &Problem, passed: &[Artifact]) -> Vec<String> {
    let mut names = files.list(&problem.path(ARTIFACTS));
    names.retain(|name| passed.iter().all(|artifact| *name != artifact.name && name != artifact.stem()));
    names.iter().map(|name| problem.path(&format!("{ARTIFACTS}/{name}"))).collect()
}
