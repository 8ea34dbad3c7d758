//! The scout: finds the next problem, and writes its brief.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::known_topics::{self, KnownTopics};
use super::owner_signals::OwnerSignals;
use super::small;
use crate::agent::{Objection, Tries, schema_for};
use crate::check::{self, CheckContext, IndexedSources};
use crate::evidence::findings::Finding;
use crate::evidence::receipt::{Access, Status};
use crate::evidence::report::Claims;
use crate::lab::defaults::{self, PREFERENCES, REJECTED};
use crate::lab::problem::{self, BRIEF};
use crate::lab::slug;
use crate::lab::state::State;
use crate::model::Procedure;
use crate::modes::lab_phases::SCOUTED;
use crate::modes::{Context, Outcome};
use crate::prompt::{data, embed};
use crate::text::markdown::{self, inline};
use crate::text::{self, count};

#[derive(Deserialize, JsonSchema)]
struct ScoutReply {
    #[schemars(length(min = 1, max = 4))]
    rejected: Vec<Candidate>,
    brief: Option<ProposedProblem>,
}

#[derive(Deserialize, JsonSchema)]
struct Candidate {
    #[schemars(length(max = 200))]
    reason: String,
    #[schemars(length(max = 100))]
    title: String,
}

#[derive(Deserialize, JsonSchema)]
struct ProposedProblem {
    #[schemars(length(max = 140))]
    title: String,
    #[schemars(length(max = 500))]
    at_stake: String,
    #[schemars(length(max = 500))]
    why_stuck: String,
    #[schemars(length(max = 500))]
    desk_research: String,
    #[schemars(length(max = 3), inner(length(max = 200)))]
    sources: Vec<String>,
}

/// `winces` are the owner's objections in audits, each with its problem's slug.
pub async fn run(winces: &[(String, String)], context: &Context<'_>) -> Result<Outcome> {
    context.with_agent(context.agent, async |context| search(winces, context).await).await
}

async fn search(winces: &[(String, String)], context: &Context<'_>) -> Result<Outcome> {
    let known = KnownTopics::read(context.files, context.tally)?;
    let preferences = context.files.text(PREFERENCES)?.unwrap_or(defaults::text(PREFERENCES).into());
    let list: String = known.titles.iter().map(|title| format!("- {title}\n")).collect();
    let owner = OwnerSignals::read(context.files, &known.slugs, winces);
    let tools = context.toolbox(None);
    let task = |leads: bool, passages: &[_]| {
        let vars = json!({ "preferences": preferences, "known": list, "owner": owner, "leads": leads, "passages": passages });
        context.task(Some(&tools), embed!("research/scout"), vars)
    };
    let mut passages = Vec::new();
    if context.profile().procedure == Procedure::Guided {
        passages = small::scout_passages(&task(true, &[]), &tools).await?;
        if passages.is_empty() {
            let why =
                "No search gave anything to read. Check the network and the allow list, or add a brief.";
            return Ok(Outcome::new(SCOUTED, None, "found nothing", why));
        }
    }
    let accept = async |scouting: ScoutReply, tries: Tries| {
        let scouting = validate(scouting, &known, tries)?;
        let Some(proposal) = &scouting.brief else { return Ok(scouting) };
        match proposal.findings(context).await.map_err(|error| error.to_string())? {
            findings if findings.is_empty() => Ok(scouting),
            findings if tries.is_last() => {
                // A brief without sources says of itself that nothing in it was checked.
                let stands = !findings.iter().any(|finding| finding.is_error);
                Ok(ScoutReply { brief: scouting.brief.filter(|_| stands), ..scouting })
            }
            findings => {
                let list: Vec<String> = findings.iter().map(Finding::to_string).collect();
                Err(format!(
                    "checking the brief found these faults.\n\n{}",
                    data(&list.join("\n"), "findings")
                ))
            }
        }
    };
    let ScoutReply { rejected, brief } =
        task(false, &passages).ask(schema_for::<ScoutReply>(), accept).await?;

    let is_new = |title: &str| {
        known.similar_title(title).is_none()
            && brief.as_ref().is_none_or(|chosen| !known_topics::same(&chosen.title, title))
    };
    let weighed = format!(
        "Weighed {}.{}",
        count(rejected.len() + usize::from(brief.is_some()), "candidate"),
        tools.summary()
    );
    let ideas: Vec<_> = rejected
        .into_iter()
        .filter(|idea| is_new(&idea.title))
        .map(|idea| (idea.title, idea.reason))
        .collect();
    let mut outcome = match brief {
        None => Outcome::new(
            SCOUTED,
            None,
            "found nothing",
            format!("{weighed} None was new, good enough and borne out by its sources."),
        ),
        Some(proposal) => {
            let is_taken = |slug: &str| context.files.exists(&problem::folder(slug));
            let slug = text::free_name(&slug::from_title(&proposal.title), "", is_taken);
            let why = format!("{} {weighed}", text::clip(&markdown::plain(&proposal.at_stake), 240));
            Outcome::new(SCOUTED, Some(&slug), &proposal.title, why)
                .with_file(problem::path(&slug, BRIEF), super::signature::sign(proposal.render(), context))
                .with_state(State::default(), context.today, "Plan the milestones.")
        }
    };
    if !ideas.is_empty() {
        let today = context.today;
        outcome.changes.edit(REJECTED, move |file| known_topics::add(file, today, &ideas));
    }
    Ok(outcome)
}

fn validate(scouting: ScoutReply, known: &KnownTopics, tries: Tries) -> Result<ScoutReply, Objection> {
    let Some(proposal) = &scouting.brief else { return Ok(scouting) };
    if [&proposal.title, &proposal.at_stake, &proposal.why_stuck, &proposal.desk_research]
        .iter()
        .any(|part| !part.contains(char::is_alphanumeric))
    {
        return Err("every part of the brief must be filled in".into());
    }
    match known.similar_title(&proposal.title) {
        // A scout that can only repeat itself has found nothing, and waits longer before it tries again.
        Some(_) if tries.is_last() => Ok(ScoutReply { brief: None, ..scouting }),
        Some(similar_title) => {
            Err(format!("the lab already knows this as \"{similar_title}\"; choose another problem, or none"))
        }
        None if scouting.rejected.is_empty() && tries.is_first() => {
            Err("weigh several candidates, and list the others under `rejected`".into())
        }
        None => Ok(scouting),
    }
}

impl ProposedProblem {
    fn urls(&self) -> Vec<String> {
        markdown::urls(&self.sources.join("\n"))
    }

    /// A figure without a link of its own is looked for in all of the brief's sources.
    async fn findings(&self, context: &Context<'_>) -> Result<Vec<Finding>> {
        let mut claims = Claims::read(&self.render());
        claims
            .claims
            .iter_mut()
            .filter(|claim| claim.sources.is_empty())
            .for_each(|claim| claim.sources = self.urls());
        let barred = |_: &str| Some((Access::Dead, "a brief can only cite the web"));
        let indexed = IndexedSources::default();
        let check_context = CheckContext { barred: &barred, ..context.for_checks("", &indexed) };
        let receipt = check::verify(claims, &check_context).await?.receipt;
        let is_uncited = |number: usize| receipt.claims[number - 1].status == Status::Uncited;
        let mut findings = receipt.findings();
        findings.retain(|finding| finding.is_error || finding.claim.is_some_and(is_uncited));
        Ok(findings)
    }

    fn render(&self) -> String {
        let sources = Some(self.urls().iter().map(|url| format!("- <{url}>\n")).collect::<String>())
            .filter(|list| !list.is_empty());
        format!(
            "# {}\n\n## What is at stake\n\n{}\n\n## Why it is stuck\n\n{}\n\n## What desk research could move\n\n{}\n\n## Sources\n\n{}",
            inline(&self.title),
            inline(&self.at_stake),
            inline(&self.why_stuck),
            inline(&self.desk_research),
            sources.unwrap_or("The scout named none, so nothing above has been checked.\n".into()),
        )
    }
}
