//! `unstuck skills`

use anyhow::{Result, bail};
use serde_json::json;

use super::screen::columns;
use super::{Session, run};
use crate::error::{Error, suggest};
use crate::lab::{skill, slug};
use crate::modes::errand::AdHocJob;
use crate::modes::review::Pass;
use crate::modes::review::skills::{self, MilestoneKind, SkillUse};
use crate::text::{self, re};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Draft a SKILL.md from the passed artifacts of one kind, and the critiques on the way
    Extract {
        /// A kind that `unstuck skills` points out [default: the commonest]
        kind: Option<String>,
        /// The skill's name [default: from the kind]
        #[arg(long)]
        name: Option<String>,
        /// Commit without pushing
        #[arg(long)]
        no_push: bool,
    },
}

pub async fn run(args: Args, session: &Session) -> Result<()> {
    let lab = session.lab()?;
    let view = lab.view()?;
    let kinds = skills::kinds(&view.files);
    let Some(Command::Extract { kind, name, no_push }) = args.command else {
        list(&skills::uses(&view.files), &kinds, session);
        return Ok(());
    };
    let names: Vec<&str> = kinds.iter().map(|kind| kind.name.as_str()).collect();
    let Some(found) = names.iter().find(|name| kind.as_ref().is_none_or(|kind| skill::same(kind, name)))
    else {
        let hint = kind
            .filter(|_| !names.is_empty())
            .map_or("wait for more, or write skills/NAME/SKILL.md yourself".into(), |kind| {
                suggest(&kind, &names)
            });
        bail!(Error::usage("no such kind of milestone has passed three times without a skill", hint));
    };
    let name = name.unwrap_or_else(|| slug::from_title(found));
    if !re!(r"^[a-z0-9]+(?:-[a-z0-9]+)*$").is_match(&name) || name.len() > 64 {
        bail!(Error::usage(
            format!("`{name}` cannot be a skill's name"),
            "use up to 64 of a-z, 0-9 and single hyphens"
        ));
    } else if skill::index(&view.files).iter().any(|(known, _)| skill::same(known, &name))
        || lab.repo.root().join(skills::path(&name)).exists()
    {
        bail!(Error::usage(format!("the skill `{name}` exists"), "choose another with `--name`"));
    }
    let record =
        run::errand(&lab, AdHocJob::Extract { kind: found.to_string(), name: name.clone() }, no_push)
            .await?
            .record;
    let json = json!({ "name": name, "path": skills::path(&name), "cost_usd": record.spend.cost_usd });
    session.screen.result(&format!("{} Cost: {}", record.why, record.spend.cost_usd), &json);
    Ok(())
}

fn list(uses: &[SkillUse], kinds: &[MilestoneKind], session: &Session) {
    let row = |skill: &SkillUse| {
        let rate = (100 * skill.passes)
            .checked_div(skill.verdicts)
            .map_or("-".into(), |percent| format!("{percent}% ({} of {})", skill.passes, skill.verdicts));
        let about = skill.fault.as_ref().unwrap_or(&skill.description);
        vec![
            format!("{}{}", skill.name, if skill.is_starter { " (starter)" } else { "" }),
            skill.uses.to_string(),
            rate,
            text::clip(about, 70),
        ]
    };
    let rows: Vec<_> = [["SKILL", "USES", "PASS RATE", "ABOUT"].map(String::from).to_vec()]
        .into_iter()
        .chain(uses.iter().map(row))
        .collect();
    let mut text = if uses.is_empty() {
        "No skills yet. `unstuck init` adds three starters.\n".into()
    } else {
        columns(&rows)
    };
    let label = |pass: &Pass| format!("{} {}", pass.problem.slug, pass.milestone.label());
    for kind in kinds {
        let examples: String =
            kind.passes.iter().take(3).map(|pass| format!("  {}\n", label(pass))).collect();
        text += &format!(
            "\nDone freeform {} times: `unstuck skills extract \"{}\"`\n{examples}",
            kind.passes.len(),
            kind.name
        );
    }
    let kind = |kind: &MilestoneKind| json!({ "kind": kind.name, "milestones": kind.passes.iter().map(label).collect::<Vec<_>>() });
    session
        .screen
        .result(&text, &json!({ "skills": uses, "freeform": kinds.iter().map(kind).collect::<Vec<_>>() }));
}
