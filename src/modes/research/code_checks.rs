//! The checks that code makes on an artifact: the same for the generator's own draft as for the verdict.

use anyhow::Result;

use super::artifact_store::{Artifact, ArtifactStore};
use super::phases::ANSWERS;
use super::phases::{RECEIPT, REPORT};
use super::spec::{Milestone, Spec};
use super::verdict::{CheckResult, FaultKind};
use crate::check::pictures::{self, Pictures};
use crate::check::{self, CheckContext, IndexedSources, Verification, scripts};
use crate::evidence::VerifiedFigure;
use crate::evidence::receipt::{Access, Receipt, Status};
use crate::evidence::report::Claims;
use crate::lab::files::{self, Files};
use crate::lab::problem::{self, ARTIFACTS, BRIEF, Problem};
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
    pub problem: &'a Problem,
    /// The folder of the text, in the problem's.
    pub folder: &'static str,
    /// The spec's `check:` commands.
    pub commands: &'a [String],
    pub passed: Vec<Artifact>,
    context: &'a Context<'a>,
    /// The claims of earlier drafts that a person has accepted.
    accepted: Receipt,
}

/// Why a file of the lab may not be cited for a problem, if it may not. `is_work` takes a path in its folder.
pub fn why_barred(
    path: &str,
    problem: &Problem,
    is_work: impl Fn(&str) -> bool,
    context: &Context,
) -> Option<(Access, &'static str)> {
    let may_be_cited = match path.strip_prefix(&problem.path("")) {
        Some(name) => problem::is_source(path) || name == BRIEF || is_work(name),
        None => context.published.is_citable(path),
    };
    (!may_be_cited && context.files.exists(path))
        .then_some((Access::Dead, "only the sources, the brief and passed artifacts can be cited"))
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
        let (slug, rest) = problem::split(path)?;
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
        let passed = artifact_store.passed(spec, milestone.number)?;
        Ok(Self { problem, folder: ARTIFACTS, commands: &milestone.commands, passed, context, accepted })
    }

    /// The work may be years old, so an answer inherits no figure from it. Each is checked in its source as that is now.
    pub fn for_answer(problem: &'a Problem, passed: Vec<Artifact>, context: &'a Context<'a>) -> Self {
        Self { problem, folder: ANSWERS, commands: &[], passed, context, accepted: Receipt::default() }
    }

    /// Whether an image's link leads to a picture of an artifact that has passed.
    pub fn is_passed_picture(&self, link: &str) -> bool {
        check::resolve(self.folder, link).is_some_and(|name| {
            self.context.files.exists(&self.problem.path(&name))
                && self.passed.iter().any(|it| it.holds(&name))
        })
    }

    /// `files` holds the artifact's scripts, if it has any.
    pub async fn examine(&self, files: &dyn Files, name: &str, text: &str) -> Result<CodeCheckResult> {
        let (folder, is_answer) = (self.problem.path(self.folder), self.folder == ANSWERS);
        let inherited = if is_answer { &[][..] } else { &self.passed };
        let own = format!("{}/{}/", self.folder, name.trim_end_matches(".md"));
        let is_work = |path: &str| path.starts_with(&own) || self.passed.iter().any(|it| it.holds(path));
        let barred = |path: &str| {
            if is_answer && self.passed.iter().any(|it| path == self.problem.path(&it.path())) {
                return Some((
                    Access::Dead,
                    "an answer cites the original source, and not the lab's own text",
                ));
            }
            why_barred(path, self.problem, is_work, self.context)
        };
        let passed = [known(inherited), VerifiedFigure::from_receipt(&self.accepted)].concat();
        let indexed = IndexedSources::default();
        let check_context = CheckContext {
            files,
            barred: &barred,
            passed: &passed,
            ..self.context.for_checks(&folder, &indexed)
        };
        let mut checked = check::verify(Claims::read(text), &check_context).await?;
        checked.receipt.carry_over(&self.accepted);
        let mut earlier = Receipt::default();
        inherited
            .iter()
            .filter_map(|artifact| artifact.receipt.clone())
            .for_each(|receipt| earlier.merge(receipt));
        checked.receipt.trace_repeats(&earlier);
        let pictures =
            pictures::make(text, name.trim_end_matches(".md"), &checked.receipt, &check_context).await?;
        let mut commands = Vec::new();
        for command in self.commands {
            let (pass, reason) = scripts::check(command, name, text, &check_context).await?;
            commands.push(CheckResult { kind: FaultKind::Command, name: command.clone(), pass, reason });
        }
        Ok(CodeCheckResult { checked, commands, pictures })
    }
}
