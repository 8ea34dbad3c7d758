//! What the agents of one round share, and how one of them is run so that its failure costs only its own part.

use std::cell::RefCell;
use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::check_command::Checker;
use super::ledger::Ledger;
use super::ledger_index::Index;
use super::settings::HuntSettings;
use crate::error::Error;
use crate::lab::agent::{Agent, ModelChoice, Role};
use crate::lab::config::Tier;
use crate::lab::fields;
use crate::lab::problem::{Problem, SOURCES};
use crate::modes::Context;
use crate::prompt::{self, embed};
use crate::{progress, text};

/// Above this many ideas, the deduper's cheap tier gives way to the standard one.
const MANY: usize = 200;

pub struct Round<'a> {
    pub context: &'a Context<'a>,
    pub problem: &'a Problem,
    pub settings: &'a HuntSettings,
    pub ledger: &'a Ledger,
    pub index: Index<'a>,
    pub checker: Checker<'a>,
    /// The sources that no agent may see, by their names in the problem's folder.
    pub hidden: &'a BTreeSet<String>,
    pub reformulation: Option<String>,
    pub failures: RefCell<Vec<(Role, Error)>>,
}

impl Round<'_> {
    /// What every agent is told. It comes first in each prompt, so that a provider can cache it.
    pub fn shared_prompt(&self, agent_context: &Context) -> Result<String> {
        let (files, folder) = (self.context.files, self.problem.path(SOURCES));
        let profile = agent_context.profile();
        let preview = |path: &String| {
            let text = files.text(path).ok()??;
            if text.starts_with("#!") && !profile.previews_scripts {
                return None;
            }
            let name = format!("{SOURCES}{}", &path[folder.len()..]);
            let text = text::clip(&text, profile.source_preview_chars);
            (!self.hidden.contains(&name)).then(|| json!({ "name": name, "text": text }))
        };
        let previews: Vec<_> =
            files.walk(&folder).iter().filter_map(preview).take(profile.source_previews).collect();
        let known = &self.ledger.facts[self.ledger.facts.len().saturating_sub(profile.ledger_facts)..];
        let vars = json!({
            "brief": without_final_check(&self.problem.brief.text),
            "room": usize::MAX,
            "reformulation": self.reformulation,
            "sources": previews,
            "facts": known.iter().map(|fact| format!("- {}", text::clip(fact, 360))).collect::<Vec<_>>(),
        });
        prompt::render(embed!("hunt/ground"), &vars)
    }

    pub fn agent(&self, role: Role) -> Result<Agent> {
        let mut agent = Agent::load(self.context.files, role)?;
        if role == Role::Deduper
            && self.ledger.rows.len() > MANY
            && agent.model == ModelChoice::Tier(Tier::Cheap)
        {
            agent.model = ModelChoice::Tier(Tier::Standard);
        }
        Ok(agent)
    }

    /// `None` if the agent failed, which is noted.
    pub async fn with_role<T>(&self, agent: &Agent, work: impl AsyncFn(&Context) -> Result<T>) -> Option<T> {
        let failed = |error: anyhow::Error| {
            let fault = Error::of(&error);
            tracing::warn!("one {} failed: {fault}", agent.role);
            self.failures.borrow_mut().push((agent.role, fault));
        };
        let result = self.context.with_agent(agent, work).await.map_err(failed).ok();
        progress::step(format!("one {} is done", agent.role));
        result
    }

    pub fn failure(&self, role: Role, is_wanted: impl Fn(&Error) -> bool) -> Option<Error> {
        self.failures
            .borrow()
            .iter()
            .find(|(who, fault)| *who == role && is_wanted(fault))
            .map(|(_, fault)| fault.clone())
    }
}

fn without_final_check(brief: &str) -> String {
    let is_shown = |line: &&str| fields::field(line).is_none_or(|field| field.key != "final_check");
    brief.lines().filter(is_shown).collect::<Vec<_>>().join("\n")
}
