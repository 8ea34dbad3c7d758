//! The agents that propose: ideators, the combiner, and the passes that rethink a search that has run dry.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::dedup::canonical;
use super::idea::Idea;
use super::ledger::{Row, Stage, card};
use super::render;
use super::round_context::Round;
use crate::agent::{Tries, schema_for};
use crate::lab::pool;
use crate::modes::Context;
use crate::prompt::embed;
use crate::text;

/// The most ideas that are taken from one reply, whatever was asked for.
const IDEAS_EACH: usize = 2;

#[derive(Deserialize, JsonSchema)]
struct Proposals {
    #[schemars(length(min = 1, max = 2))]
    ideas: Vec<Proposal>,
}

// A short field stands last, or some models end the list after one item.
#[derive(Deserialize, JsonSchema)]
struct Proposal {
    #[schemars(length(max = 160))]
    idea: String,
    #[serde(default)]
    #[schemars(length(max = 240))]
    why: String,
    #[serde(default)]
    #[schemars(length(max = 240))]
    test: String,
    #[serde(default)]
    #[schemars(length(max = 200))]
    solution: String,
    #[serde(default)]
    #[schemars(length(min = 2, max = 3))]
    parents: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct NewLensesReply {
    #[schemars(length(max = 240))]
    pub assumption: String,
    #[schemars(length(min = 3, max = 4), inner(length(max = 160)))]
    pub lenses: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ReformulationReply {
    #[schemars(length(max = 300))]
    pub reformulation: String,
    #[schemars(length(max = 200))]
    pub question: String,
}

#[derive(Deserialize, JsonSchema)]
struct ParaphraseReply {
    #[schemars(length(max = 200))]
    paraphrase: String,
}

impl Round<'_> {
    fn schema(&self, parents: Option<&[&Row]>, max_ideas: usize) -> Value {
        let mut schema = schema_for::<Proposals>();
        let list = &mut schema["properties"]["ideas"];
        list["maxItems"] = max_ideas.into();
        if let Some(parents) = parents {
            list["items"]["properties"]["parents"]["items"]["enum"] =
                parents.iter().map(|row| row.id.as_str()).collect();
        }
        let mut fields = list["items"]["properties"].as_object().cloned().unwrap_or_default();
        fields.retain(|name, _| {
            (name != "solution" || self.settings.check.is_some()) && (name != "parents" || parents.is_some())
        });
        list["items"] = crate::model::object_of(fields);
        schema
    }

    async fn propose(
        &self,
        agent_context: &Context<'_>,
        template: &'static str,
        mut vars: Value,
        live: Option<&[&Row]>,
        lens: &str,
    ) -> Result<Vec<Idea>> {
        vars["ground"] = self.shared_prompt(agent_context)?.into();
        vars["check"] = json!(self.settings.check);
        vars["form"] = json!(self.settings.form);
        let tools = agent_context.toolbox(Some(self.problem));
        let idea = |proposal: Proposal| {
            let named =
                |row: &&&Row| proposal.parents.iter().any(|id| id.trim().eq_ignore_ascii_case(&row.id));
            Idea {
                parents: live.unwrap_or_default().iter().filter(named).map(|row| row.id.clone()).collect(),
                line: text::clip(&text::one_line(&proposal.idea), 200),
                why: text::clip(&text::one_line(&proposal.why), 1_000),
                test: text::clip(&text::one_line(&proposal.test), 1_000),
                solution: text::printable(&proposal.solution),
                lens: pool::name(lens),
            }
        };
        let accept = async |proposals: Proposals, tries: Tries| {
            let ideas = proposals.ideas.into_iter().take(IDEAS_EACH).map(idea);
            let mut ideas: Vec<Idea> =
                ideas.filter(|idea| idea.line.contains(char::is_alphanumeric)).collect();
            let is_crossed = |idea: &Idea| live.is_none() || idea.parents.len() >= 2;
            if tries.is_first() && !ideas.iter().all(is_crossed) {
                return Err(
                    "each cross needs the ids of two or more of the live ideas under `parents`".into()
                );
            }
            ideas.retain(is_crossed);
            Ok(ideas)
        };
        agent_context
            .task(Some(&tools), template, vars)
            .ask(self.schema(live, agent_context.profile().ideas_per_ideator), accept)
            .await
    }

    pub async fn ideate(&self, agent_context: &Context<'_>, lens: &str) -> Result<Vec<Idea>> {
        let vars =
            json!({ "avoid": self.index.avoid(lens, agent_context.profile().index_lines), "lens": lens });
        self.propose(agent_context, embed!("hunt/ideate"), vars, None, lens).await
    }

    pub async fn combine(&self, agent_context: &Context<'_>) -> Result<Vec<Idea>> {
        let mut live = self.ledger.ranked(self.settings.lower_is_better);
        live.truncate(agent_context.profile().ideas_to_combine);
        if live.len() < 2 {
            return Ok(Vec::new());
        }
        let line = |row: &&Row| {
            let solution = self.idea_of(row).solution;
            let solution = if solution.is_empty() {
                solution
            } else {
                format!(" Solution: {}", text::clip(&solution, 4_000))
            };
            format!("{} ({}): {} {}{solution}", row.id, row.stage, row.line, text::clip(&row.why, 200))
        };
        let vars = json!({ "live": live.iter().map(line).collect::<Vec<_>>() });
        self.propose(agent_context, embed!("hunt/combine"), vars, Some(&live), "Combination").await
    }

    /// An idea of an earlier round, as far as its row and its card tell.
    pub fn idea_of(&self, row: &Row) -> Idea {
        let card =
            self.context.files.text(&self.problem.path(&card(&row.id))).ok().flatten().unwrap_or_default();
        let idea = Idea { line: row.line.clone(), parents: row.parents.clone(), ..render::read_card(&card) };
        if card.is_empty() { Idea { solution: row.line.clone(), ..idea } } else { idea }
    }

    /// With `R` as [`NewLensesReply`], asks which assumption narrows the search; as [`ReformulationReply`], restates the task.
    pub async fn rethink<R: JsonSchema + serde::de::DeserializeOwned>(
        &self,
        agent_context: &Context<'_>,
        dry: usize,
        reformulate: bool,
    ) -> Result<R> {
        let avoid = self.index.avoid(&self.problem.brief.title, agent_context.profile().index_lines);
        let vars = json!({ "ground": self.shared_prompt(agent_context)?, "avoid": avoid, "dry": dry, "reformulate": reformulate, "count": self.settings.ideators });
        agent_context
            .task(None, embed!("hunt/rethink"), vars)
            .ask(schema_for::<R>(), async |reply: R, _| Ok(reply))
            .await
    }

    /// The newest refuted idea in other words, with which to try dedup.
    pub async fn paraphrase(&self, agent_context: &Context<'_>) -> Result<Option<String>> {
        let Some(dead) = self.ledger.rows.iter().rfind(|row| row.stage == Stage::Refuted) else {
            return Ok(None);
        };
        let accept = async |ParaphraseReply { paraphrase }: ParaphraseReply, _| match canonical(&paraphrase) {
            same if same.is_empty() || same == canonical(&dead.line) => Err("use other words".to_owned()),
            _ => Ok(Some(text::clip(&text::one_line(&paraphrase), 200))),
        };
        agent_context
            .task(None, embed!("hunt/paraphrase"), json!({ "idea": dead.line }))
            .ask(schema_for::<ParaphraseReply>(), accept)
            .await
    }
}
