//! The log, read once: each problem's steps, and each day's spend and verdicts.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};
use time::Date;

use crate::lab::record::Record;
use crate::lab::record::split_tag;
use crate::modes::lab_phases::result_of;
use crate::wake::LabSnapshot;
use crate::{modes, text};

/// How many of its newest steps a problem's page lists.
const MAX_STEPS: usize = 200;

#[derive(Default)]
pub struct History {
    pub steps: BTreeMap<String, Vec<Value>>,
    pub spend: Vec<(Date, [f64; 2])>,
    /// The passes and the fails.
    pub verdicts: Vec<(Date, [f64; 2])>,
    /// The commits that gave the owner something to read, newest first, each with its problem's file.
    pub results: Vec<(Date, Record, &'static str)>,
}

impl History {
    pub fn read(snapshot: &LabSnapshot) -> Result<Self> {
        let (mut history, modes) = (Self::default(), modes::all());
        for commit in snapshot.lab.repo.log(snapshot.head)? {
            let commit = commit?;
            let Some((tag, rest)) = split_tag(commit.message.lines().next().unwrap_or_default()) else {
                continue;
            };
            let (record, date) = (commit.record(), commit.time.date());
            let cause = record.as_ref().and_then(|record| record.cause.as_ref());
            if let Some(is_pass) = modes.iter().find_map(|mode| mode.verdict_of(tag, cause)) {
                history.verdicts.push((date, [is_pass, !is_pass].map(f64::from)));
            }
            if let Some(record) = &record {
                history.spend.push((date, [record.spend.cost_usd.into(), 0.0]));
                if let Some(result) = result_of(record) {
                    history.results.push((date, record.clone(), result.file));
                }
            }
            // In a lab that was run by hand, only the subject says which problem it was.
            let (slug, summary) = rest.split_once(": ").unwrap_or(("", rest));
            let slug = record.as_ref().and_then(|record| record.problem.as_deref()).unwrap_or(slug);
            let steps = history.steps.entry(slug.to_owned()).or_default();
            if steps.len() < MAX_STEPS {
                let wake = record.as_ref().map(|record| record.wake.clone());
                let (why, cost) = record.map(|record| (record.why, record.spend.cost_usd)).unzip();
                steps.push(json!({ "time": text::minute(commit.time), "tag": tag, "summary": summary, "why": why, "cost": cost, "wake": wake }));
            }
        }
        Ok(history)
    }
}
