//! Checking a draft as the evaluator will, so that the writer can mend it before an attempt is used.

use std::cell::RefCell;

use anyhow::{Result, bail};
use futures_util::future::LocalBoxFuture;

use super::code_checks::{CodeCheckResult, CodeChecker};
use super::links;
use super::verdict::CheckResult;
use crate::agent::{DraftChecker, Objection, Toolbox, Tries};
use crate::check::bundle::{self, Bundle};
use crate::check::{self, Rulings, pictures};
use crate::evidence::findings::Finding;
use crate::evidence::receipt::Receipt;
use crate::lab::changes::Overlay;
use crate::lab::files::{self, Files};
use crate::lab::problem::{ARTIFACTS, Problem};
use crate::lab::rubric::Caps;
use crate::modes::Context;
use crate::prompt::data;
use crate::text::count;

/// The fact-checker's rulings on a problem's drafts, which `evaluate` need not pay for again.
const RULINGS: &str = "rulings.json";
const MAX_FINDINGS: usize = 30;

pub struct Draft {
    pub text: String,
    /// Its scripts and their data, by their paths in the lab.
    pub files: Vec<(String, Vec<u8>)>,
    /// The findings that still stand against it.
    pub open: usize,
    pub mends: usize,
}

pub struct DraftReviewer<'a> {
    name: &'a str,
    code_checker: CodeChecker<'a>,
    pub caps: Caps,
    context: &'a Context<'a>,
    latest: RefCell<Option<Draft>>,
    rulings: RefCell<Rulings>,
}

/// The file only saves money, so one that cannot be read costs the rulings again and stops nothing.
pub fn paid_rulings(files: &dyn Files, problem: &Problem) -> Rulings {
    match files::read_json(files, &problem.path(RULINGS)) {
        Ok(rulings) => rulings.unwrap_or_default(),
        Err(error) => {
            tracing::warn!("{error}; until then, its claims are ruled on again");
            Rulings::default()
        }
    }
}

pub fn listed(findings: &[String]) -> String {
    let more = findings.len().saturating_sub(MAX_FINDINGS);
    let more = if more > 0 { format!("\nThere are {more} more.") } else { String::new() };
    data(&(findings[..findings.len().min(MAX_FINDINGS)].join("\n") + &more), "findings")
}

impl<'a> DraftReviewer<'a> {
    /// `name` is the one that the text will have, and `rulings` are those that were paid for before.
    pub fn new(
        code_checker: CodeChecker<'a>,
        name: &'a str,
        caps: Caps,
        rulings: Rulings,
        context: &'a Context<'a>,
    ) -> Self {
        Self { name, code_checker, caps, context, latest: RefCell::default(), rulings: rulings.into() }
    }

    /// The last whole draft that the writer handed in.
    pub fn latest(&self) -> Option<Draft> {
        self.latest.take()
    }

    pub fn rulings_file(&self) -> Result<Option<(String, Vec<u8>)>> {
        let rulings = self.rulings.borrow();
        if rulings.is_empty() {
            return Ok(None);
        }
        Ok(Some((
            self.code_checker.problem.path(RULINGS),
            (serde_json::to_string_pretty(&*rulings)? + "\n").into_bytes(),
        )))
    }

    /// The draft as it would be committed, and what keeps its files from being kept.
    pub fn pack(&self, draft: &str, tools: &Toolbox) -> (Draft, Vec<String>) {
        let stem = self.name.trim_end_matches(".md");
        let is_made = |path: &str| {
            tools.workspace_outputs().is_some_and(|(workspace, ..)| workspace.get(path, u64::MAX).is_some())
        };
        let CodeChecker { problem, folder, commands, passed, .. } = &self.code_checker;
        let mut draft = links::with_working_links(draft);
        if *folder != ARTIFACTS {
            draft = links::rewritten(&draft, |link| links::from_below(&links::rebased_link(link, passed), 1));
        }
        let Bundle { text, files, mut faults } = bundle::pack(&draft, stem, commands, tools);
        let (text, unkept) =
            pictures::place(&text, stem, |link| self.code_checker.is_passed_picture(link), is_made);
        faults.extend(unkept);
        let files =
            files.into_iter().map(|(path, bytes)| (problem.path(&format!("{folder}/{stem}/{path}")), bytes));
        (Draft { text, files: files.collect(), open: 0, mends: 0 }, faults)
    }

    pub async fn examine(&self, draft: &Draft) -> Result<CodeCheckResult> {
        let mut code_result = self
            .code_checker
            .examine(
                &Overlay(self.context.files, &draft.files.iter().cloned().collect()),
                self.name,
                &draft.text,
            )
            .await?;
        if let Some(outage) = code_result.checked.outage.take() {
            bail!(outage);
        }
        Ok(code_result)
    }

    pub async fn review(&self, draft: String, tries: Tries, tools: &Toolbox<'_>) -> Result<(), Objection> {
        if !draft.contains(char::is_alphanumeric) {
            return Err("the document is empty".into());
        }
        let (mut draft, mut faults) = self.pack(&draft, tools);
        match self.faults(&mut draft, tries).await {
            Ok(found) => faults.extend(found),
            // What stops the check is not the writer's to mend, and `evaluate` will report it.
            Err(error) => tracing::warn!("the draft could not be checked: {error}"),
        }
        let mends = self.latest.borrow().as_ref().map_or(0, |earlier| earlier.mends + 1);
        self.latest.replace(Some(Draft { open: faults.len(), mends, ..draft }));
        if faults.is_empty() || tries.is_last() {
            return Ok(());
        }
        Err(format!("checking it found these faults.\n\n{}", listed(&faults)))
    }

    /// It also adds the pictures to the draft's files.
    async fn faults(&self, draft: &mut Draft, tries: Tries) -> Result<Vec<String>> {
        let mut code_result = self.examine(draft).await?;
        draft.files.append(&mut code_result.pictures.files);
        let by_code = code_result.faults(&self.caps);
        // A ruling costs money, so it waits for a draft that it could still improve.
        if !by_code.is_empty() || tries.is_last() || !self.context.profile().fact_checks_drafts {
            return Ok(by_code);
        }
        self.rule(&mut code_result.checked.receipt).await
    }

    /// Has the fact-checker rule, and gives all that then stands against the text.
    pub async fn rule(&self, receipt: &mut Receipt) -> Result<Vec<String>> {
        let mut rulings = self.rulings.take();
        let ruled = check::rule(receipt, &mut rulings, self.context.files, self.context.models).await;
        self.rulings.replace(rulings);
        ruled.map(|()| receipt.objections(&self.caps))
    }

    /// All findings, also those that a draft may have a few of.
    async fn report(&self, draft: String, tools: &Toolbox<'_>) -> Result<String> {
        let (draft, mut errors) = self.pack(&draft, tools);
        let CodeCheckResult { checked, commands, pictures } = self.examine(&draft).await?;
        errors.extend(pictures.faults);
        let (faults, warnings): (Vec<Finding>, Vec<Finding>) =
            checked.receipt.findings().into_iter().partition(|finding| finding.is_error);
        errors.extend(
            faults.iter().map(Finding::to_string).chain(commands.iter().filter_map(CheckResult::fault)),
        );
        let mut report = format!("Checked {}.", checked.receipt.counts());
        let excess = checked.receipt.shares_over(&self.caps.allowing_doubts());
        if errors.is_empty() && excess.is_empty() {
            report += " No errors.";
        } else if !errors.is_empty() {
            report +=
                &format!("\n\n{} that must be mended:\n{}", count(errors.len(), "error"), listed(&errors));
        }
        if !warnings.is_empty() {
            let warnings: Vec<String> = warnings.iter().map(Finding::to_string).collect();
            report += &format!(
                "\n\n{}. A fact-checker will read each doubtful claim against its source, so leave one that is right as it is.\n{}",
                count(warnings.len(), "warning"),
                listed(&warnings)
            );
        }
        report
            .extend(excess.iter().map(|(_, excess)| format!("\n\nAs a whole draft it would fail: {excess}")));
        Ok(report)
    }
}

impl DraftChecker for DraftReviewer<'_> {
    fn check<'s>(&'s self, draft: String, tools: &'s Toolbox) -> LocalBoxFuture<'s, Result<String, String>> {
        Box::pin(async move {
            self.report(draft, tools)
                .await
                .map_err(|error| format!("the draft could not be checked: {error}"))
        })
    }
}
