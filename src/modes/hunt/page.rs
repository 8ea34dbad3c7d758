//! A hunt on the site: its candidates, its live ideas and those that were refuted.

use anyhow::Result;
use serde_json::{Value, json};

use super::ledger::{Ledger, Row, Stage, card};
use super::phases::CANDIDATES;
use super::render::{REPORT, counts};
use super::settings::HuntSettings;
use super::state::HuntState;
use crate::lab::files::Files;
use crate::lab::problem::{LEDGER, Problem};
use crate::modes::PageWriter;

pub fn write(files: &dyn Files, problem: &Problem, site: &mut dyn PageWriter) -> Result<Value> {
    let (ledger, fault) = match Ledger::load(files, problem) {
        Ok(ledger) => (ledger, None),
        Err(error) => (Ledger::default(), Some(format!("{LEDGER} cannot be shown: {error}"))),
    };
    if let Some(programs) = HuntState::load(files, &problem.slug).ok().and_then(|hunt| hunt.programs) {
        // The ledger's rows link to the cards of those that a critic has read.
        write_ideas(&ledger.rows.iter().collect::<Vec<_>>(), site)?;
        let best = site.text(CANDIDATES).unwrap_or_default();
        site.document(CANDIDATES, &best, None, json!({}))?;
        return Ok(json!({
            "progress": format!("Round {}, programs: {}", problem.state.milestone, programs.summary()),
            "report": write_file(REPORT, json!({}), site)?,
            "best": site.html(&best, "", 1),
            "ledger": site.text(LEDGER).map(|ledger| site.html(&ledger, "", 2)),
            "fault": fault,
        }));
    }
    let settings = HuntSettings::load(files, problem).ok();
    let ranked = ledger.ranked(settings.as_ref().is_some_and(|settings| settings.lower_is_better));
    let (candidates, live): (Vec<&Row>, Vec<&Row>) =
        ranked.into_iter().partition(|row| row.stage == Stage::Candidate);
    let refuted: Vec<&Row> = ledger.rows.iter().rev().filter(|row| row.stage == Stage::Refuted).collect();
    Ok(json!({
        "progress": format!("Round {}: {}", problem.state.milestone, counts(&ledger)),
        "report": write_file(REPORT, json!({}), site)?,
        "candidates": write_ideas(&candidates, site)?,
        "live": write_ideas(&live, site)?,
        "dead": write_ideas(&refuted, site)?,
        "caveats": settings.map(|settings| settings.caveats()),
        "fault": fault,
        "list": write_file(CANDIDATES, json!({}), site)?,
    }))
}

fn write_ideas(rows: &[&Row], site: &mut dyn PageWriter) -> Result<Vec<Value>> {
    let mut ideas = Vec::new();
    for Row { id, stage, score, line, why, parents, .. } in rows {
        let page = write_file(&card(id), json!({ "word": stage }), site)?;
        ideas.push(json!({ "id": id, "stage": stage, "score": score, "line": line, "why": why, "parents": parents, "page": page }));
    }
    Ok(ideas)
}

fn write_file(name: &str, vars: Value, site: &mut dyn PageWriter) -> Result<Option<String>> {
    match site.text(name) {
        Some(text) => site.document(name, &text, None, vars),
        None => Ok(None),
    }
}
