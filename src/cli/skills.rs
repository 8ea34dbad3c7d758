//! `unstuck skills`

use anyhow::Result;

use super::screen::columns;
use super::terminal::Terminal;
use crate::ops::skills::{ExtractSkill, FreeformKind, ListSkills, SkillUse};
use crate::text::clip;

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

pub async fn run(args: Args, terminal: &Terminal) -> Result<()> {
    if let Some(Command::Extract { kind, name, no_push }) = args.command {
        let skill = terminal.call(ExtractSkill { kind, name, no_push }).await?;
        terminal.screen.result(&format!("{} Cost: {}", skill.description, skill.cost_usd), &skill);
        return Ok(());
    }
    let list = terminal.call(ListSkills).await?;
    let mut text = table(&list.skills);
    for FreeformKind { kind, milestones } in &list.freeform {
        text += &format!("\nDone freeform {} times: `unstuck skills extract \"{kind}\"`\n", milestones.len());
        text.extend(milestones.iter().take(3).map(|milestone| format!("  {milestone}\n")));
    }
    terminal.screen.result(&text, &list);
    Ok(())
}

fn table(skills: &[SkillUse]) -> String {
    if skills.is_empty() {
        return "No skills yet. `unstuck init` adds three starters.\n".into();
    }
    let mut rows = vec![["SKILL", "USES", "PASS RATE", "ABOUT"].map(String::from).to_vec()];
    for skill in skills {
        let rate = match (100 * skill.passes).checked_div(skill.verdicts) {
            Some(percent) => format!("{percent}% ({} of {})", skill.passes, skill.verdicts),
            None => "-".into(),
        };
        let name = format!("{}{}", skill.name, if skill.is_starter { " (starter)" } else { "" });
        rows.push(vec![
            name,
            skill.uses.to_string(),
            rate,
            clip(skill.fault.as_ref().unwrap_or(&skill.description), 70),
        ]);
    }
    columns(&rows)
}
