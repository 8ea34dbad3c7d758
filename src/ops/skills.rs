//! Listing the lab's skills, and drafting a new one from work that has passed.

use anyhow::{Result, bail};
use serde::Serialize;

use super::request::Command;
use super::session::Session;
use super::wakes::run_job;
use crate::error::{Error, suggest};
use crate::lab::money::Usd;
use crate::lab::{skill, slug};
use crate::modes::job::AdHocJob;
pub use crate::modes::review::skills::SkillUse;
use crate::modes::review::skills::{self, MilestoneKind};
use crate::text::re;

pub struct ListSkills;

#[derive(Serialize)]
pub struct SkillList {
    pub skills: Vec<SkillUse>,
    pub freeform: Vec<FreeformKind>,
}

/// A kind of milestone that has often passed without a skill.
#[derive(Serialize)]
pub struct FreeformKind {
    pub kind: String,
    pub milestones: Vec<String>,
}

impl Command for ListSkills {
    type Output = SkillList;

    async fn run(self, session: &Session<'_>) -> Result<SkillList> {
        let lab = session.lab()?;
        let files = lab.snapshot()?.files;
        let describe = |MilestoneKind { name, passes }| FreeformKind {
            kind: name,
            milestones: passes
                .iter()
                .map(|pass| format!("{} {}", pass.problem.slug, pass.milestone.label()))
                .collect(),
        };
        Ok(SkillList {
            skills: skills::uses(&files),
            freeform: skills::kinds(&files).into_iter().map(describe).collect(),
        })
    }
}

pub struct ExtractSkill {
    /// By default it is the commonest.
    pub kind: Option<String>,
    /// By default it is made from the kind.
    pub name: Option<String>,
    pub no_push: bool,
}

#[derive(Serialize)]
pub struct ExtractedSkill {
    pub name: String,
    pub path: String,
    pub cost_usd: Usd,
    /// What its commit says.
    #[serde(skip)]
    pub description: String,
}

impl Command for ExtractSkill {
    type Output = ExtractedSkill;

    async fn run(self, session: &Session<'_>) -> Result<ExtractedSkill> {
        let lab = session.lab()?;
        let files = lab.snapshot()?.files;
        let kind = find_kind(self.kind.as_deref(), &skills::kinds(&files))?;
        let name = self.name.unwrap_or_else(|| slug::from_title(&kind));
        if !re!(r"^[a-z0-9]+(?:-[a-z0-9]+)*$").is_match(&name) || name.len() > 64 {
            bail!(Error::usage(
                format!("`{name}` cannot be a skill's name"),
                "use up to 64 of a-z, 0-9 and single hyphens"
            ));
        }
        let path = skills::path(&name);
        if skill::index(&files).iter().any(|(known, _)| skill::same(known, &name))
            || lab.repo.root().join(&path).exists()
        {
            bail!(Error::usage(format!("the skill `{name}` exists"), "choose another with `--name`"));
        }
        let (record, _) =
            run_job(&lab, AdHocJob::Extract { kind, name: name.clone() }, self.no_push, session).await?;
        Ok(ExtractedSkill { name, path, cost_usd: record.spend.cost_usd, description: record.why })
    }
}

fn find_kind(wanted: Option<&str>, kinds: &[MilestoneKind]) -> Result<String> {
    let names: Vec<&str> = kinds.iter().map(|kind| kind.name.as_str()).collect();
    if let Some(name) = names.iter().find(|name| wanted.is_none_or(|wanted| skill::same(wanted, name))) {
        return Ok(name.to_string());
    }
    let hint = match wanted {
        Some(wanted) if !names.is_empty() => suggest(wanted, &names),
        _ => "wait for more, or write skills/NAME/SKILL.md yourself".into(),
    };
    bail!(Error::usage("no such kind of milestone has passed three times without a skill", hint))
}
