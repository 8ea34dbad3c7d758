//! The artifacts that have passed, which all review starts from.

use crate::lab::files::Files;
use crate::lab::problem::{self, ARTIFACTS, Problem};
use crate::modes::research::{ArtifactStore, Milestone, Spec};

/// An artifact on which the last word was PASS.
pub struct Pass {
    pub problem: Problem,
    pub milestone: Milestone,
    pub artifact: String,
    /// The verdict's file name.
    pub verdict: String,
    /// Whether it passed on a person's word, against the judge's.
    pub is_overruled: bool,
}

impl Pass {
    pub fn path(&self) -> String {
        self.problem.path(&format!("{ARTIFACTS}/{}", self.artifact))
    }
}

/// Read only as far as they are asked for. A problem that cannot be read has none.
pub fn passes(files: &dyn Files) -> impl Iterator<Item = Pass> {
    problem::slugs(files).into_iter().flat_map(|slug| passes_of(files, &slug))
}

pub fn passes_of(files: &dyn Files, slug: &str) -> Vec<Pass> {
    let Ok(problem) = Problem::load(files, slug) else { return Vec::new() };
    let (spec, artifact_store) =
        (Spec::find(files, &problem).ok().flatten(), ArtifactStore::read(files, &problem));
    let pass = |milestone: Milestone| {
        let judged = artifact_store.history(milestone.number).pop().filter(|judged| judged.is_pass)?;
        let is_overruled = judged.verdict.is_some_and(|verdict| verdict.overruled.is_some());
        Some(Pass {
            is_overruled,
            problem: problem.clone(),
            milestone,
            artifact: judged.artifact?,
            verdict: judged.name,
        })
    };
    spec.into_iter().flat_map(|spec| spec.milestones).filter_map(pass).collect()
}
