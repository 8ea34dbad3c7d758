//! What a calibration found: rates with their intervals, and whether the second side is worse than the first.

use serde::Serialize;

use crate::lab::money::Usd;

pub const ORIGINAL: &str = "untouched";
pub const AUDITED: &str = "audited_case";
pub const STARTER: &str = "starter_case";

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CaughtBy {
    Code,
    Model,
}

#[derive(Debug, Clone, Serialize)]
pub struct CaseResult {
    pub name: String,
    pub kind: String,
    /// Who failed it. For an untouched artifact, that is a false alarm.
    pub caught_by: Option<CaughtBy>,
    pub why: String,
    /// False if the judge gave no usable reply, which catches nothing.
    pub answered: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct CatchRate {
    pub kind: String,
    pub tried: usize,
    pub caught: usize,
    pub by_code: usize,
    pub by_model: usize,
    /// Wilson's, at 95%.
    pub interval: [f64; 2],
}

/// One rubric with one judge.
#[derive(Debug, Clone, Serialize)]
pub struct JudgeResults {
    pub rubric_version: String,
    pub judge: String,
    pub cost_usd: Usd,
    pub kinds: Vec<CatchRate>,
    pub false_alarms: CatchRate,
    pub trials: Vec<CaseResult>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct CalibrationResults {
    pub sides: Vec<JudgeResults>,
    /// Each reason for exit 1.
    pub regressions: Vec<String>,
    pub notes: Vec<String>,
}

fn wilson(hits: usize, tries: usize) -> [f64; 2] {
    let (hits, tries, z2) = (hits as f64, tries as f64, 1.96_f64.powi(2));
    let (middle, spread) =
        (hits + z2 / 2.0, (z2 * (hits * (tries - hits) / tries.max(1.0) + z2 / 4.0)).sqrt());
    [middle - spread, middle + spread].map(|end| (1000.0 * end.max(0.0) / (tries + z2)).round() / 1000.0)
}

fn rate(kind: &str, trials: &[CaseResult]) -> CatchRate {
    let own: Vec<_> = trials
        .iter()
        .filter(|case_result| case_result.kind == kind)
        .map(|case_result| case_result.caught_by)
        .collect();
    let [by_code, by_model] =
        [CaughtBy::Code, CaughtBy::Model].map(|who| own.iter().filter(|by| **by == Some(who)).count());
    CatchRate {
        kind: kind.into(),
        tried: own.len(),
        caught: by_code + by_model,
        by_code,
        by_model,
        interval: wilson(by_code + by_model, own.len()),
    }
}

impl JudgeResults {
    pub fn new(rubric_version: String, judge: String, cost_usd: Usd, trials: Vec<CaseResult>) -> Self {
        let kinds = super::defects::DEFECTS
            .map(|defect| defect.to_string())
            .into_iter()
            .chain([STARTER.into(), AUDITED.into()]);
        let kinds = kinds.map(|kind| rate(&kind, &trials)).filter(|rate| rate.tried > 0).collect();
        Self { rubric_version, judge, cost_usd, kinds, false_alarms: rate(ORIGINAL, &trials), trials }
    }
}

/// The last side is the one on trial: it must answer, catch every audited case, and do no worse than a side before it.
pub fn regressions(sides: &[JudgeResults]) -> Vec<String> {
    let missed = sides
        .last()
        .into_iter()
        .flat_map(|side| &side.trials)
        .filter(|case_result| case_result.kind == AUDITED && case_result.caught_by.is_none());
    let mut found: Vec<String> =
        missed.map(|case_result| format!("The audited case {} passes.", case_result.name)).collect();
    let silent =
        sides.last().map_or(0, |side| side.trials.iter().filter(|case_result| !case_result.answered).count());
    found.extend(
        (silent > 0).then(|| {
            format!("The judge gave no usable reply on {}.", crate::text::count(silent, "document"))
        }),
    );
    if let [before, after] = sides {
        let fewer =
            before.kinds.iter().zip(&after.kinds).filter(|(before, after)| after.caught < before.caught);
        found.extend(fewer.map(|(before, after)| {
            format!(
                "{}: {} caught, where {} were.",
                after.kind.replace('_', " "),
                after.caught,
                before.caught
            )
        }));
        let (before, after) = (before.false_alarms.caught, after.false_alarms.caught);
        found.extend((after > before).then(|| format!("False alarms: {after}, where there were {before}.")));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_match_the_textbook() {
        assert_eq!([wilson(8, 10), wilson(0, 10), wilson(0, 0)], [[0.49, 0.943], [0.0, 0.278], [0.0, 1.0]]);
    }
}
