//! How skills have fared, which kinds of milestone lack one, and drafting one from what passed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Pass, passes};
use crate::agent::schema_for;
use crate::evidence::terms::terms;
use crate::lab::files::Files;
use crate::lab::problem::{self, Problem};
use crate::lab::{skill, slug};
use crate::modes::lab_phases::SKILL;
use crate::modes::research::{ArtifactStore, Spec};
use crate::modes::{Context, Outcome};
use crate::prompt::embed;
use crate::text::{self, markdown};

const OFTEN: usize = 3;

/// Words of titles that name no kind of work.
const VAGUE: &str = "analysis assess assessment summary overview review key main step final report identify find table list note current";

#[derive(Default, Serialize)]
pub struct SkillUse {
    pub name: String,
    pub description: String,
    pub is_starter: bool,
    /// The milestones that name it.
    pub uses: usize,
    pub verdicts: usize,
    pub passes: usize,
    /// Why it cannot be used, if it cannot.
    pub fault: Option<String>,
}

/// Milestones of one kind that passed without a skill.
pub struct MilestoneKind {
    pub name: String,
    pub passes: Vec<Pass>,
}

#[derive(Deserialize, JsonSchema)]
struct Draft {
    #[schemars(length(max = 300))]
    description: String,
    #[schemars(length(min = 3, max = 6), inner(length(max = 240)))]
    steps: Vec<String>,
    #[schemars(length(max = 4), inner(length(max = 200)))]
    pitfalls: Vec<String>,
    #[schemars(length(max = 300))]
    format: String,
}

pub fn uses(files: &dyn Files) -> Vec<SkillUse> {
    let describe = |name: String| match skill::load(files, &name) {
        Ok(Some(skill)) => SkillUse {
            name,
            description: skill.description,
            is_starter: skill.is_starter,
            ..SkillUse::default()
        },
        Ok(None) => SkillUse {
            name,
            fault: Some("a spec names it, and it does not exist".into()),
            ..SkillUse::default()
        },
        Err(file_error) => SkillUse { name, fault: Some(file_error.to_string()), ..SkillUse::default() },
    };
    let mut all: Vec<SkillUse> = skill::index(files).into_iter().map(|(name, _)| describe(name)).collect();
    for problem in problem::slugs(files).iter().filter_map(|slug| Problem::load(files, slug).ok()) {
        for milestone in
            Spec::find(files, &problem).ok().flatten().into_iter().flat_map(|spec| spec.milestones)
        {
            let Some(name) = milestone.skill else { continue };
            let at = all.iter().position(|known| skill::same(&known.name, &name)).unwrap_or_else(|| {
                all.push(describe(name));
                all.len() - 1
            });
            let history = ArtifactStore::read(files, &problem).history(milestone.number);
            all[at].uses += 1;
            all[at].verdicts += history.len();
            all[at].passes += history.iter().filter(|judged| judged.is_pass).count();
        }
    }
    all
}

/// A kind is a word that titles share and that is not their problem's own subject. The commonest is taken first.
pub fn kinds(files: &dyn Files) -> Vec<MilestoneKind> {
    let vague: BTreeSet<String> = terms(VAGUE).into_iter().collect();
    let stems = |pass: &Pass| -> BTreeSet<String> {
        let subject = terms(&pass.problem.brief.title);
        let is_telling = |stem: &String| {
            !vague.contains(stem) && !subject.contains(stem) && stem.contains(char::is_alphabetic)
        };
        terms(&pass.milestone.title).into_iter().filter(is_telling).collect()
    };
    let winced = super::audit::AuditFiles::read(files).winces();
    let mut left: Vec<(BTreeSet<String>, Pass)> = passes(files)
        .filter(|pass| pass.milestone.skill.is_none() && !winced.contains_key(&pass.path()))
        .map(|pass| (stems(&pass), pass))
        .collect();
    let mut kinds = Vec::new();
    loop {
        let mut counts = BTreeMap::<&String, usize>::new();
        left.iter().flat_map(|(stems, _)| stems).for_each(|stem| *counts.entry(stem).or_default() += 1);
        let Some(top) = counts
            .into_iter()
            .rev()
            .max_by_key(|(_, n)| *n)
            .filter(|(_, n)| *n >= OFTEN)
            .map(|(stem, _)| stem.clone())
        else {
            break;
        };
        let (own, rest): (Vec<_>, Vec<_>) = left.into_iter().partition(|(stems, _)| stems.contains(&top));
        let is_shared = |word: &String| {
            terms(word).first().is_some_and(|stem| own.iter().all(|(stems, _)| stems.contains(stem)))
        };
        let name = text::words(&own[0].1.milestone.title).filter(is_shared).collect::<Vec<_>>().join(" ");
        kinds.push(MilestoneKind {
            name: if name.is_empty() { top } else { name },
            passes: own.into_iter().map(|(_, pass)| pass).collect(),
        });
        left = rest;
    }
    kinds.retain(|kind| {
        !skill::index(files).iter().any(|(name, _)| skill::same(name, &slug::from_title(&kind.name)))
    });
    kinds
}

pub fn path(name: &str) -> String {
    format!("skills/{name}/SKILL.md")
}

/// Drafts the skill `name` from the latest milestones of a kind, and from the critiques of their failed drafts.
pub async fn extract(kind: &str, name: &str, context: &Context<'_>) -> Result<Outcome> {
    let mut passes = kinds(context.files)
        .into_iter()
        .find(|found| found.name == kind)
        .context("that kind of milestone is gone")?
        .passes;
    passes.sort_by(|a, b| b.artifact.cmp(&a.artifact));
    passes.truncate(context.profile().skill_examples);
    let example = |pass: &Pass| {
        let history = ArtifactStore::read(context.files, &pass.problem).history(pass.milestone.number);
        let critiques: Vec<String> = history
            .iter()
            .filter(|judged| !judged.is_pass)
            .map(|judged| text::clip(&judged.critique(), 2_000))
            .collect();
        json!({ "task": pass.milestone.task, "text": context.files.text(&pass.path()).ok().flatten().unwrap_or_default(), "critiques": critiques })
    };
    let vars = json!({ "kind": kind, "examples": passes.iter().map(example).collect::<Vec<_>>() });
    let accept = async |draft: Draft, _| {
        if draft.description.trim().is_empty() || draft.steps.len() < 2 {
            return Err("a skill needs a description and at least two steps".to_owned());
        }
        Ok(draft)
    };
    let draft = context.task(None, embed!("review/extract"), vars).ask(schema_for::<Draft>(), accept).await?;
    let steps: String =
        draft.steps.iter().zip(1..).map(|(step, n)| format!("{n}. {}\n", markdown::inline(step))).collect();
    let pitfalls: String =
        draft.pitfalls.iter().map(|pitfall| format!("- {}\n", markdown::inline(pitfall))).collect();
    let sources: Vec<String> = passes.iter().map(Pass::path).collect();
    let file = format!(
        "---\nname: {name}\ndescription: {}\nmetadata:\n  origin: drafted by a model from passed work\n  from: {}\n---\n\n## Method\n\n{steps}\n## Format\n\n{}\n{}{pitfalls}",
        json!(text::clip(&text::one_line(&draft.description), 1_024)),
        json!(sources.join(", ")),
        markdown::inline(&draft.format),
        if pitfalls.is_empty() { "" } else { "\n## Pitfalls\n\n" },
    );
    let why = format!(
        "Drafted from {}. Read {}: the planner can choose it from now on.",
        text::count(passes.len(), "passed artifact"),
        path(name)
    );
    Ok(Outcome::new(SKILL, None, name, why).with_file(path(name), file))
}
