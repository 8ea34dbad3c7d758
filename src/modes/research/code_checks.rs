//! The checks that code makes on an artifact: the same for the generator's own draft as for the verdict.

use anyhow::Result;

use super::artifact_store::{Artifact, ArtifactStore};
use super::phases::{RECEIPT, REPORT};
use super::spec::{Milestone, Spec};
use super::verdict::{CheckResult, FaultKind};
use crate::check::pictures::{self, Pictures};
use crate::check::{self, CheckContext, Verification, scripts};
use crate::evidence::VerifiedFigure;
use crate::evidence::receipt::{Access, Receipt, Status};
use crate::evidence::report::Claims;
use crate::lab::files::{self, Files};
use crate::lab::problem::{self, ARTIFACTS, BRIEF, Problem, SOURCES};
use crate::lab::rubric::Caps;
use crate::modes::Context;

pub struct CodeCheckResult {
    pub checked: Verification,
    pub commands: Vec<CheckResult>,
    pub pictures: Pictures,
}

impl CodeCheckResult {
    /// All that code holds against the artifact. A doubt is nothing yet, since the fact-checker may settle it.
    pub fn faults(&self, caps: &Caps) -> Vec<String> {
        self.checked
            .receipt
            .objections(&caps.allowing_doubts())
            .into_iter()
            .chain(self.commands.iter().filter_map(CheckResult::fault))
            .chain(self.pictures.faults.iter().cloned())
            .collect()
    }
}

pub struct CodeChecker<'a> {
    problem: &'a Problem,
    milestone: &'a Milestone,
    context: &'a Context<'a>,
    passed: Vec<Artifact>,
    /// The claims of earlier drafts that a person has accepted.
    accepted: Receipt,
}

pub fn known(passed: &[Artifact]) -> Vec<VerifiedFigure> {
    let figures = |artifact: &Artifact| {
        artifact
            .receipt
            .as_ref()
            .map_or_else(|| VerifiedFigure::from_text(&artifact.text), VerifiedFigure::from_receipt)
    };
    passed.iter().flat_map(figures).collect()
}

/// For a file of a problem: the figures that it may inherit, and its own receipt if it has passed.
pub fn earlier_results(files: &dyn Files, path: &str) -> (Vec<VerifiedFigure>, Option<Receipt>) {
    let standing = || {
        let (slug, rest) = path.strip_prefix(problem::FOLDER)?.strip_prefix('/')?.split_once('/')?;
        let problem = Problem::load(files, slug).ok()?;
        let mut passed = ArtifactStore::read(files, &problem)
            .passed(&Spec::find(files, &problem).ok()??, usize::MAX)
            .ok()?;
        if rest == REPORT {
            return Some((known(&passed), files::read_json(files, &problem.path(RECEIPT)).ok().flatten()));
        }
        let at = passed.iter().position(|artifact| rest == format!("{ARTIFACTS}/{}", artifact.name));
        let own = at.and_then(|at| passed.split_off(at).swap_remove(0).receipt);
        Some((known(&passed), own))
    };
    standing().unwrap_or_default()
}

impl<'a> CodeChecker<'a> {
    pub fn new(
        problem: &'a Problem,
        spec: &Spec,
        milestone: &'a Milestone,
        context: &'a Context<'a>,
    ) -> Result<Self> {
        let artifact_store = ArtifactStore::read(context.files, problem);
        let earlier = artifact_store
            .verdicts(milestone.number)
            .into_iter()
            .flat_map(|(_, verdict)| verdict.receipt.claims);
        let accepted = Receipt {
            claims: earlier.filter(|claim| claim.status == Status::Accepted).collect(),
            ..Receipt::default()
        };
        Ok(Self {
            problem,
            milestone,
            context,
            passed: artifact_store.passed(spec, milestone.number)?,
            accepted,
        })
    }

    /// Whether an image's link leads to a picture of an artifact that has passed.
    pub fn is_passed_picture(&self, link: &str) -> bool {
        let folder = self.problem.path(ARTIFACTS);
        let is_in = |path: &str, artifact: &Artifact| {
            path.starts_with(&format!("{folder}/{}/", artifact.name.trim_end_matches(".md")))
        };
        check::resolve(&folder, link).is_some_and(|path| {
            self.context.files.exists(&path) && self.passed.iter().any(|it| is_in(&path, it))
        })
    }

    /// `files` holds the artifact's scripts, if it has any.
    pub async fn examine(&self, files: &dyn Files, name: &str, text: &str) -> Result<CodeCheckResult> {
        let folder = self.problem.path(ARTIFACTS);
        let is_inside = |path: &str, name: &str| {
            path.strip_prefix(&format!("{folder}/{}", name.trim_end_matches(".md"))).map(str::to_owned)
        };
        let barred = |path: &str| {
            let is_source = path.starts_with(&self.problem.path(&format!("{SOURCES}/")))
                || path == self.problem.path(BRIEF)
                || is_inside(path, name).is_some_and(|rest| rest.starts_with('/'))
                || self.passed.iter().any(|artifact| {
                    is_inside(path, &artifact.name).is_some_and(|rest| rest == ".md" || rest.starts_with('/'))
                });
            (!is_source && files.exists(path))
                .then_some((Access::Dead, "only the sources, the brief and passed artifacts can be cited"))
        };
        let passed = [known(&self.passed), VerifiedFigure::from_receipt(&self.accepted)].concat();
        let check_context = CheckContext {
            files,
            folder: &folder,
            barred: &barred,
            sandbox: self.context.sandbox,
            web: self.context.web,
            config: self.context.config,
            passed: &passed,
        };
        let mut checked = check::verify(Claims::read(text), &check_context).await?;
        checked.receipt.carry_over(&self.accepted);
        let mut earlier = Receipt::default();
        self.passed
            .iter()
            .filter_map(|artifact| artifact.receipt.clone())
            .for_each(|receipt| earlier.merge(receipt));
        checked.receipt.trace_repeats(&earlier);
        let pictures =
            pictures::make(text, name.trim_end_matches(".md"), &checked.receipt, &check_context).await?;
        let mut commands = Vec::new();
        for command in &self.milestone.commands {
            let (pass, reason) = scripts::check(command, name, text, &check_context).await?;
            commands.push(CheckResult { kind: FaultKind::Command, name: command.clone(), pass, reason });
        }
        Ok(CodeCheckResult { checked, commands, pictures })
    }
}
