//! Checking a report: against the sources as an artifact is, and by a judge against the work that passed.

use std::cell::RefCell;

use anyhow::{Result, bail};
use serde_json::json;

use super::artifact_store::Artifact;
use super::code_checks::known;
use super::code_checks::why_barred;
use super::evaluate::{Check, ask_checks};
use super::phases::CHARTS;
use super::published::merged_receipts;
use super::references::cited_addresses;
use super::verdict::{CheckResult, FaultKind};
use super::{links, validate};
use crate::agent::Task;
use crate::check::pictures::{self, Pictures};
use crate::check::{self, CheckContext, IndexedSources, Rulings};
use crate::document::address;
use crate::evidence::receipt::{DOUBTFUL, Receipt, Status};
use crate::evidence::report::Claims;
use crate::lab::agent::{Agent, Role};
use crate::lab::problem::{ARTIFACTS, BRIEF, Problem};
use crate::lab::readme::link_target;
use crate::lab::rubric::{Caps, Rubric};
use crate::model::Procedure;
use crate::modes::Context;
use crate::prompt::{self, embed};
use crate::text::images;

/// A report as it would be published, without its references.
#[derive(Default)]
pub struct Checked {
    pub text: String,
    pub receipt: Receipt,
    pub charts: Vec<(String, Vec<u8>)>,
    pub faults: Vec<String>,
}

pub struct ReportChecker<'a> {
    pub problem: &'a Problem,
    pub passed: &'a [Artifact],
    /// The receipts of the passed work as one, with links from the report's folder.
    pub earlier: Receipt,
    pub context: &'a Context<'a>,
    /// All the passed work's text, which the report may add nothing to.
    work: String,
    caps: Caps,
    rulings: RefCell<Rulings>,
}

impl<'a> ReportChecker<'a> {
    pub fn new(problem: &'a Problem, passed: &'a [Artifact], context: &'a Context<'a>) -> Result<Self> {
        let linked = |artifact: &Artifact| {
            format!(
                "[.]({ARTIFACTS}/{})\n\n{}\n\n",
                link_target(&artifact.name),
                links::rebased(&artifact.text, passed)
            )
        };
        let brief = format!("[.]({BRIEF})\n\n{}\n\n{}", problem.brief.text, context.began);
        Ok(Self {
            problem,
            passed,
            earlier: merged_receipts(passed),
            context,
            work: passed.iter().map(linked).chain([brief]).collect(),
            caps: Rubric::load(context.files)?.caps,
            rulings: RefCell::default(),
        })
    }

    /// What the publisher and the judge are both told first, so that a provider can cache it.
    pub fn background(&self) -> Result<String> {
        let room = self.context.profile().background_chars;
        prompt::render(
            embed!("research/passed"),
            &json!({ "brief": self.problem.brief.text, "passed": self.passed, "room": room }),
        )
    }

    /// The figures, quotations and links of a text that the passed work does not have.
    pub fn additions(&self, text: &str) -> Option<String> {
        validate::adds_nothing(&images::rewrite(text, |image| image.alt.clone()), &self.work).err()
    }

    /// Lets a revision keep the web links of the report before it, some of which may lead to archived copies.
    pub fn allow_links_of(&mut self, report: &Receipt) {
        let copies = cited_addresses(report).into_iter().filter(|link| link.starts_with("http"));
        self.work.extend(copies.map(|link| format!("\n\n[.](<{link}>)")));
    }

    /// `name` is a path in the problem's folder.
    fn is_passed_work(&self, name: &str) -> bool {
        self.passed.iter().any(|artifact| artifact.holds(name))
    }

    /// Code's checks, and then the fact-checker's if those hold. A small model's claims were ruled on in its artifacts.
    pub async fn check(&self, draft: &str) -> Result<Checked> {
        let Context { files, models, .. } = *self.context;
        let folder = self.problem.path("");
        let is_passed_picture = |link: &str| {
            check::resolve("", link)
                .is_some_and(|name| self.is_passed_work(&name) && files.exists(&self.problem.path(&name)))
        };
        let draft = links::rebased(&links::with_working_links(draft), self.passed);
        let (text, mut faults) = pictures::place(&draft, CHARTS, is_passed_picture, |_| false);
        // This comes first, so that no address that the publisher made up is fetched.
        if let Some(added) = self.additions(&text) {
            faults.push(added);
            return Ok(Checked { text, faults, ..Checked::default() });
        }
        let barred =
            |path: &str| why_barred(path, self.problem, |name| self.is_passed_work(name), self.context);
        let passed = known(self.passed);
        let indexed = IndexedSources::default();
        let check_context =
            CheckContext { barred: &barred, passed: &passed, ..self.context.for_checks(&folder, &indexed) };
        let check::Verification { mut receipt, outage } =
            check::verify(Claims::read(&text), &check_context).await?;
        if let Some(outage) = outage {
            bail!(outage);
        }
        receipt.keep_acceptances(&self.earlier);
        receipt.keep_rulings(&self.earlier);
        receipt.trace_repeats(&self.earlier);
        faults.extend(self.read_sources_of_repeats(&mut receipt, &check_context).await?);
        let Pictures { files: charts, faults: undrawn } =
            pictures::make(&text, CHARTS, &receipt, &check_context).await?;
        faults.extend(undrawn);
        faults.extend(self.objections(&receipt, &self.caps.allowing_doubts()));

        if faults.is_empty() && self.context.profile().procedure == Procedure::Autonomous {
            receipt.show_originals();
            let mut rulings = self.rulings.take();
            let ruled = check::rule(&mut receipt, &mut rulings, files, models).await;
            self.rulings.replace(rulings);
            ruled?;
            faults = self.objections(&receipt, &self.caps);
        }
        receipt.abridge();
        Ok(Checked { text, receipt, charts, faults })
    }

    /// A figure without a link still rests on its source, which the references will list. So that is read again too.
    async fn read_sources_of_repeats(
        &self,
        receipt: &mut Receipt,
        check_context: &CheckContext<'_>,
    ) -> Result<Vec<String>> {
        let mut unread = cited_addresses(receipt);
        unread.retain(|link| receipt.sources.iter().all(|source| address(&source.url) != link));
        let list: String = unread.iter().map(|link| format!("1. [source](<{link}>)\n")).collect();
        let read = check::verify(Claims::read(&format!("## References\n\n{list}")), check_context).await?;
        if let Some(outage) = read.outage {
            bail!(outage);
        }
        let outdated = read.receipt.sources.iter().filter(|source| self.earlier.is_outdated_by(source));
        let faults = outdated.map(|source| {
            format!(
                "A figure without a link comes from {}, which has changed or gone since the work passed. \
                 Give its link, so that it is checked again, or leave it out.",
                source.url
            )
        });
        let faults = faults.collect();
        receipt.sources.extend(read.receipt.sources);
        Ok(faults)
    }

    /// The caps on unreadable sources and on estimates have been met by the work, and a summary of it may lean on
    /// any part. But a figure that cannot be checked now must be as the work has it.
    fn objections(&self, receipt: &Receipt, caps: &Caps) -> Vec<String> {
        let over_caps = receipt.shares_over(caps);
        let is_over = |label: &str| over_caps.iter().any(|(other, _)| *other == label);
        let findings = receipt.findings().into_iter().filter(|finding| {
            let Some(claim) = finding.claim.map(|number| &receipt.claims[number - 1]) else {
                return finding.is_error;
            };
            let is_unbacked = match claim.status {
                Status::Uncited => {
                    is_over(&finding.label) || self.earlier.claims.iter().all(|old| old.text != claim.text)
                }
                Status::Unreadable => {
                    let mut figures = claim.missing.iter().filter(|missing| !missing.starts_with('“'));
                    figures.any(|figure| {
                        self.earlier.claims_like(claim, std::slice::from_ref(figure)).next().is_none()
                    })
                }
                _ => false,
            };
            finding.is_error || is_unbacked || (finding.is_doubt && is_over(DOUBTFUL))
        });
        findings.map(|finding| finding.to_string()).collect()
    }

    /// The judge's objections to a report, a section or the posts, which is `what` the text is.
    pub async fn judge(
        &self,
        what: &str,
        text: &str,
        questions: &[(&str, &str)],
    ) -> Result<Vec<CheckResult>> {
        let check = |(key, question): &(&str, &str)| Check {
            key: (*key).to_owned(),
            kind: FaultKind::Rubric,
            name: (*key).to_owned(),
            text: (*question).to_owned(),
        };
        let checks: Vec<Check> = questions.iter().map(check).collect();
        let judge = Agent::load(self.context.files, Role::Evaluator)?;
        let ask = async |context: &Context<'_>| {
            let task = context.task(
                None,
                embed!("research/judge-report"),
                json!({ "what": what, "text": text, "checks": checks }),
            );
            ask_checks(&Task { shared: Some(self.background()?), ..task }, &checks).await
        };
        let (mut results, critique) = self.context.with_agent(&judge, ask).await?;
        results.retain(|result| !result.pass);
        if let Some(last) = results.last_mut() {
            last.reason = format!("{} {critique}", last.reason).trim_end().to_owned();
        }
        Ok(results)
    }
}
