//! The fact-checker: a model's ruling on each claim that code has located, and on each doubt. It never sees a
//! claim that code has faulted, so it cannot overrule that.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::agent::{Task, Tries, schema_for};
use crate::document::sentences;
use crate::evidence::receipt::{Access, ClaimCheck, FigureCheck, Receipt, StatementKind, Status};
use crate::evidence::{position_of, quotation};
use crate::lab::agent::{Agent, Role};
use crate::lab::files::Files;
use crate::model::{Models, Profile, nested_object};
use crate::prompt::embed;
use crate::{progress, text};

#[derive(Deserialize, JsonSchema)]
struct Reply {
    claims: BTreeMap<String, Ruling>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Ruling {
    #[serde(default)]
    quote: String,
    #[serde(default)]
    #[schemars(length(max = 240))]
    reason: String,
    pass: bool,
}

/// Rulings that have been paid for, by a hash of all that the fact-checker was shown.
#[derive(Default, Serialize, Deserialize)]
pub struct Rulings(BTreeMap<String, Ruling>);

impl Rulings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Whether the fact-checker has anything to say on a claim.
pub fn needs_ruling(claim: &ClaimCheck) -> bool {
    claim.status == Status::Located && !claim.passages.is_empty() && (!claim.is_bare || claim.doubt.is_some())
}

/// Rules on the receipt's open claims. `paid` is used where it can be, and gains each new ruling, also on an error.
pub async fn rule(
    receipt: &mut Receipt,
    paid: &mut Rulings,
    files: &dyn Files,
    models: &Models<'_>,
) -> Result<()> {
    let agent = Agent::load(files, Role::FactChecker)?;
    let judge = (&agent.prompt, models.model_config.names(&agent.model).unwrap_or_default());
    let key = |claim: &ClaimCheck| {
        text::sha256(json!([judge, shown("", claim)]).to_string().as_bytes())[..32].to_owned()
    };
    let mut seen = BTreeSet::new();
    let mut open: Vec<&ClaimCheck> = Vec::new();
    for claim in receipt.claims.iter().filter(|claim| needs_ruling(claim)) {
        let hash = key(claim);
        let is_paid = paid.0.get(&hash).is_some_and(|ruling| is_sound(claim, ruling));
        if !is_paid && seen.insert(hash) {
            open.push(claim);
        }
    }

    let profile = models.profile(&agent.model);
    let (done, has_failed) = (Cell::new(0), Cell::new(false));
    // After a failure no batch starts, and those under way are waited for, since they are paid for either way.
    let batches =
        open.chunks(profile.fact_check_batch).take_while(|_| !has_failed.get()).map(async |batch| {
            let rulings = ask(batch, &agent, profile, models).await;
            done.set(done.get() + batch.len());
            progress::step(format!("fact-checking, {} of {} done", done.get(), open.len()));
            has_failed.set(has_failed.get() || rulings.is_err());
            (batch, rulings)
        });
    let mut outcome = Ok(());
    for (batch, rulings) in
        stream::iter(batches).buffer_unordered(profile.fact_checks_at_once).collect::<Vec<_>>().await
    {
        match rulings {
            Ok(rulings) => paid
                .0
                .extend(batch.iter().zip(rulings).filter_map(|(claim, ruling)| Some((key(claim), ruling?)))),
            Err(error) => outcome = outcome.and(Err(error)),
        }
    }

    let closed =
        receipt.sources.iter().filter(|source| matches!(source.status, Access::Partial | Access::Unreadable));
    let closed: BTreeSet<&String> = closed.map(|source| &source.url).collect();
    for claim in receipt.claims.iter_mut().filter(|claim| needs_ruling(claim)) {
        if let Some(ruling) = paid.0.get(&key(claim)).filter(|ruling| is_sound(claim, ruling)) {
            let has_closed_source = claim.sources.iter().any(|link| closed.contains(link));
            record(claim, ruling, has_closed_source);
        }
    }
    receipt.update_ok();
    outcome
}

/// One ruling for each claim, or `None` where the model gave none that code can accept.
async fn ask(
    batch: &[&ClaimCheck],
    agent: &Agent,
    profile: &Profile,
    models: &Models<'_>,
) -> Result<Vec<Option<Ruling>>> {
    let keyed: Vec<(String, &ClaimCheck)> =
        batch.iter().zip(1..).map(|(claim, n)| (format!("claim_{n}"), *claim)).collect();
    let vars = json!({ "claims": Value::from_iter(keyed.iter().map(|(key, claim)| shown(key, claim))) });
    let accept = async |mut reply: Reply, tries: Tries| {
        let sound = |(key, claim): &(String, &ClaimCheck)| {
            reply.claims.remove(key).filter(|ruling| is_sound(claim, ruling))
        };
        let rulings: Vec<Option<Ruling>> = keyed.iter().map(sound).collect();
        let void = keyed.iter().zip(&rulings).filter(|(_, ruling)| ruling.is_none());
        let void: Vec<&str> = void.map(|((key, _), _)| key.as_str()).collect();
        // Asked once more. After that the claim stays as code found it, and is never called supported.
        if void.is_empty() || !tries.is_first() {
            return Ok(rulings);
        }
        Err(format!(
            "these have no ruling, or pass on a quote that is not in their passages word for word or that leaves out a figure in doubt: {}",
            void.join(", ")
        ))
    };
    Task::new(agent, models, embed!("check/claims"), vars).ask(schema(&keyed, profile), accept).await
}

fn shown(key: &str, claim: &ClaimCheck) -> Value {
    // A repeated figure is for the fact-checker to read if the passages hold what it repeats.
    let is_shown = |figure: &FigureCheck| {
        figure.repeats.as_ref().is_some_and(|repeat| claim.passages.contains(&repeat.statement))
    };
    let own = (claim.figures.iter()).filter(|figure| {
        (figure.kind != StatementKind::Sourced || figure.inherited) && !figure.is_doubted && !is_shown(figure)
    });
    let cells = claim
        .figures
        .iter()
        .filter_map(|figure| Some(format!("{}: {}", figure.heads.as_ref()?, figure.text)));
    json!({
        "key": key,
        "text": claim.text,
        "cells": cells.collect::<Vec<_>>().join("\n"),
        "own": own.map(|figure| figure.text.as_str()).collect::<Vec<_>>(),
        "doubt": claim.doubt,
        "passages": claim.passages.join("\n…\n"),
    })
}

fn schema(keyed: &[(String, &ClaimCheck)], profile: &Profile) -> Value {
    let field = |(key, claim): &(String, &ClaimCheck)| {
        let mut ruling = schema_for::<Ruling>();
        if profile.picks_from_lists {
            let choices: BTreeSet<String> =
                claim.passages.iter().flat_map(|passage| sentences(passage)).collect();
            ruling["properties"]["quote"]["enum"] = choices.into_iter().collect();
        }
        (key.clone(), ruling)
    };
    nested_object("claims", keyed.iter().map(field))
}

/// A pass must quote the passages, and for each figure in doubt the very place that holds it.
fn is_sound(claim: &ClaimCheck, ruling: &Ruling) -> bool {
    let passages = claim.passages.join("\n");
    let mut pieces = ruling.quote.split(['\n', '…']).filter(|piece| piece.contains(char::is_alphanumeric));
    let is_long_enough = quotation::is_quotable(&ruling.quote)
        || claim.passages.iter().any(|passage| passage == ruling.quote.trim());
    let mut doubted =
        claim.figures.iter().filter(|figure| figure.is_doubted).filter_map(|figure| figure.printed.as_ref());
    !ruling.pass
        || (is_long_enough
            && pieces.all(|piece| quotation::is_in(&passages, piece))
            && doubted.all(|printed| position_of(printed, &ruling.quote).is_some()))
}

fn record(claim: &mut ClaimCheck, ruling: &Ruling, has_closed_source: bool) {
    claim.status = if ruling.pass {
        Status::Supported
    } else if has_closed_source {
        // What an abstract does not say, the paper may.
        Status::Unreadable
    } else {
        Status::Unsupported
    };
    claim.doubt = None;
    claim.quote = ruling.pass.then(|| text::clip(&ruling.quote, 400));
    claim.reason = Some(text::one_line(&ruling.reason));
}
