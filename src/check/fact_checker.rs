//! The fact-checker: a model's ruling on each claim that code has located. It never sees one that code has
//! faulted, so it cannot overrule that.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Checked;
use crate::agent::{Task, Tries, schema_for};
use crate::evidence::passages::sentences;
use crate::evidence::receipt::{Access, ClaimCheck, Kind, Status};
use crate::lab::agent::{Agent, Role};
use crate::lab::files::Files;
use crate::model::{Models, object_of};
use crate::progress;
use crate::prompt::embed;

const BATCH: usize = 8;

#[derive(Deserialize, JsonSchema)]
struct Rulings {
    claims: BTreeMap<String, Ruling>,
}

#[derive(Deserialize, JsonSchema)]
struct Ruling {
    #[serde(default)]
    quote: String,
    #[serde(default)]
    #[schemars(length(max = 240))]
    reason: String,
    pass: bool,
}

pub async fn rule(checked: &mut Checked, files: &dyn Files, models: &Models<'_>) -> Result<()> {
    let agent = Agent::load(files, Role::FactChecker)?;
    let is_bare = |check: &ClaimCheck| {
        checked
            .claims
            .claims
            .iter()
            .any(|claim| claim.is_bare && claim.line == check.line && claim.text == check.text)
    };
    let is_open = |at: &usize| {
        let claim = &checked.receipt.claims[*at];
        claim.status == Status::Located && !claim.passages.is_empty() && !is_bare(claim)
    };
    let open: Vec<usize> = (0..checked.receipt.claims.len()).filter(is_open).collect();
    let is_small = models.small(&agent.model).is_some();
    let mut done = 0;
    for batch in open.chunks(if is_small { 1 } else { BATCH }) {
        progress::step(format!("fact-checking, {done} of {} done", open.len()));
        done += batch.len();
        let keyed: Vec<(String, &ClaimCheck)> = batch
            .iter()
            .zip(1..)
            .map(|(at, n)| (format!("claim_{n}"), &checked.receipt.claims[*at]))
            .collect();
        let vars = json!({ "claims": Value::from_iter(keyed.iter().map(shown)) });
        let task = Task::new(&agent, models, embed!("check/claims"), vars);
        let accept = async |mut rulings: Rulings, tries: Tries| {
            let ruled: Vec<Option<Ruling>> =
                keyed.iter().map(|(key, _)| rulings.claims.remove(key)).collect();
            let is_sound = |claim, ruling: &Ruling| !ruling.pass || checked.holds(claim, &ruling.quote);
            let ruled: Vec<Option<Ruling>> = keyed
                .iter()
                .zip(ruled)
                .map(|((_, claim), ruling)| ruling.filter(|ruling| is_sound(claim, ruling)))
                .collect();
            let void: Vec<&str> = keyed
                .iter()
                .zip(&ruled)
                .filter(|(_, ruling)| ruling.is_none())
                .map(|((key, _), _)| key.as_str())
                .collect();
            // Asked once more. After that the claim stays as code found it, and is never called supported.
            match void.is_empty() || !tries.is_first() {
                true => Ok(ruled),
                false => Err(format!(
                    "these have no ruling, or pass on a quote that is not in the source word for word: {}",
                    void.join(", ")
                )),
            }
        };
        let rulings = task.ask(schema(&keyed, is_small), accept).await?;
        for (at, ruling) in batch.iter().zip(rulings) {
            ruling.into_iter().for_each(|ruling| checked.record(*at, ruling));
        }
    }
    checked.receipt.settle();
    Ok(())
}

fn shown((key, claim): &(String, &ClaimCheck)) -> Value {
    let own: Vec<&str> = claim
        .figures
        .iter()
        .filter(|figure| figure.kind != Kind::Sourced || figure.inherited)
        .map(|figure| figure.text.as_str())
        .collect();
    json!({ "key": key, "text": claim.text, "own": own, "passages": claim.passages.join("\n…\n") })
}

/// A small model cannot copy reliably, so it chooses its quotation from a list.
fn schema(keyed: &[(String, &ClaimCheck)], is_small: bool) -> Value {
    let field = |(key, claim): &(String, &ClaimCheck)| {
        let mut ruling = schema_for::<Ruling>();
        if is_small {
            let choices: std::collections::BTreeSet<String> =
                claim.passages.iter().flat_map(|passage| sentences(passage)).collect();
            ruling["properties"]["quote"]["enum"] = choices.into_iter().collect();
        }
        (key.clone(), ruling)
    };
    object_of([("claims".to_owned(), object_of(keyed.iter().map(field)))])
}

impl Checked {
    fn holds(&self, claim: &ClaimCheck, quote: &str) -> bool {
        let texts = self
            .sources
            .iter()
            .filter(|source| claim.sources.contains(&source.check.url))
            .filter_map(|source| source.text.as_ref());
        crate::evidence::is_quotable(quote) && texts.into_iter().any(|text| text.find_quote(quote).is_some())
    }

    fn record(&mut self, at: usize, ruling: Ruling) {
        let claim = &mut self.receipt.claims[at];
        // What an abstract does not say, the paper may.
        let is_partial = self.sources.iter().any(|source| {
            claim.sources.contains(&source.check.url)
                && matches!(source.check.status, Access::Partial | Access::Unreadable)
        });
        claim.status = match ruling.pass {
            true => Status::Supported,
            false if is_partial => Status::Unreadable,
            false => Status::Unsupported,
        };
        claim.quote = ruling.pass.then(|| crate::text::clip(&ruling.quote, 400));
        claim.reason = Some(crate::text::one_line(&ruling.reason));
    }
}
