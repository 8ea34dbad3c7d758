//! One worker's turn: it gets a parent as real files, and leaves a program.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::archive::{Archive, Program, Standing};
use super::start::Start;
use crate::agent::{Ending, Task};
use crate::candidate::Solution;
use crate::cause::Cause;
use crate::error::Error;
use crate::model::Procedure;
use crate::modes::hunt::round_context::Round;
use crate::modes::{Context, small_worker};
use crate::prompt::embed;
use crate::text;

/// The folder of a workspace that holds the other programs.
const OTHERS: &str = "others";
const OTHER_CHARS: usize = 6_000;
const LISTED_FILES: usize = 200;
/// How many of the last tries a worker is told of.
const RECENT: usize = 24;

pub struct Assignment<'a> {
    pub lens: &'a str,
    pub parent: usize,
    pub others: Vec<usize>,
    /// The number of the start. Earlier programs were scored in another way.
    pub first: usize,
    pub generated_files: &'a [String],
}

/// What a worker left. It is journalled as a whole, so it outlasts a change to the prompt.
#[derive(Serialize, Deserialize)]
pub struct Submission {
    pub parent: usize,
    pub files: Solution,
    pub note: String,
    /// Its changes to files that are no part of the program.
    pub dropped: Vec<String>,
    /// Why there is no program, if there is none.
    pub fault: Option<String>,
}

/// `P0012 (from P0007, 2.41): Used a hexagonal grid. → 2.52`
fn lesson(program: &Program, archive: &Archive) -> String {
    let parent = program.parent.map(|parent| &archive.programs[parent]);
    let from = parent.map(|parent| {
        format!(
            " (from {}{})",
            parent.id(),
            parent.score.map(|score| format!(", {score}")).unwrap_or_default()
        )
    });
    let result = match (program.standing, program.score) {
        (Standing::Scored | Standing::Leader, Some(score)) => score.to_string(),
        (Standing::Gamed, _) => "thrown out".into(),
        (Standing::Scored | Standing::Leader | Standing::Failed | Standing::Copy, _) => "no score".into(),
    };
    format!("{}{}: {} → {result}. {}", program.id(), from.unwrap_or_default(), program.note, program.why)
        .trim_end()
        .to_owned()
}

/// The last tries, and before them the last gains and the last programs that were thrown out.
fn lessons(archive: &Archive, first: usize, recent: usize) -> String {
    let tries = &archive.programs[(first + 1).min(archive.programs.len())..];
    let (older, last) = tries.split_at(tries.len().saturating_sub(recent));
    let last_with =
        |standing| older.iter().rev().filter(move |program| program.standing == standing).take(recent / 4);
    let mut shown: Vec<&Program> =
        last_with(Standing::Leader).chain(last_with(Standing::Gamed)).chain(last).collect();
    shown.sort_by_key(|program| program.number);
    shown.iter().map(|program| lesson(program, archive)).collect::<Vec<_>>().join("\n")
}

pub async fn work(
    round: &Round<'_>,
    start: &Start<'_>,
    archive: &Archive,
    assignment: &Assignment<'_>,
    context: &Context<'_>,
) -> Result<Submission> {
    let (profile, parent) = (context.profile(), &archive.pool[&assignment.parent]);
    let is_guided = profile.procedure == Procedure::Guided;
    let tools = context.toolbox(None).with_workspace(start.workspace(&parent.files)?);
    let mut others: Vec<Value> = Vec::new();
    for number in assignment.others.iter().filter(|_| !is_guided) {
        let (program, texts) = (&archive.programs[*number], start.texts(&archive.pool[number].files));
        for (name, text) in &texts {
            tools.add_file(&format!("{OTHERS}/{}/{name}", program.id()), text.as_bytes())?;
        }
        let diff = start.diff(&parent.files, &archive.pool[number].files);
        others.push(json!({ "id": program.id(), "score": program.score, "note": program.note, "diff": text::clip(&diff, OTHER_CHARS) }));
    }
    let names: Vec<&str> = start.files(&parent.files).map(|(name, ..)| name).take(LISTED_FILES).collect();
    let shown = start.texts(&parent.files);
    let vars = json!({
        "name": start.name,
        "listing": start.is_folder.then(|| names.join("\n")),
        "files": shown,
        "parent": archive.programs[assignment.parent].id(),
        "result": parent.measured.first().describe(),
        "output": parent.measured.first().output,
        "others": others,
        "lessons": lessons(archive, assignment.first, if is_guided { RECENT / 4 } else { RECENT }),
        "lens": assignment.lens,
        "check": round.settings.check,
        "seconds": context.config.sandbox.seconds,
        "lower_is_better": round.settings.lower_is_better,
        "minutes": round.settings.timebox_minutes,
        "path": null,
    });
    let task = Task {
        shared: Some(round.shared_prompt(context)?),
        ending: Ending::Remark,
        until: Some(Instant::now() + Duration::from_secs(60 * u64::from(round.settings.timebox_minutes))),
        ..context.task(Some(&tools), embed!("hunt/improve"), vars)
    };
    let ended = if is_guided {
        let choices = if shown.is_empty() { names.iter().map(|name| (*name, "")).collect() } else { shown };
        small_worker::rewrite_one_file(&task, &tools, &choices)
            .await
            .map(|()| crate::lab::pool::name(assignment.lens))
    } else {
        task.write(async |note, _| Ok(note)).await
    };
    // One that ran out of turns or of money may have left a better program all the same.
    let (note, stop) = match ended.map_err(|error| Error::of(&error)) {
        Ok(note) => (note, None),
        Err(fault) if matches!(fault.cause, Cause::UnusableReply | Cause::PhaseCap) => {
            ("It was stopped before it said what it changed.".into(), Some(fault))
        }
        Err(fault) => return Err(fault.into()),
    };
    let left = tools
        .workspace_outputs()
        .map(|(workspace, written, _)| start.program_in(workspace, assignment.generated_files, &written));
    let ((files, dropped), fault) = match left.transpose() {
        Ok(left) => (left.unwrap_or_default(), None),
        Err(error) => (Default::default(), Some(text::one_line(&error.to_string()))),
    };
    if let Some(stop) = stop.filter(|_| files == parent.files) {
        return Err(stop.into());
    }
    let note = text::clip(&text::markdown::plain(&note), 200);
    Ok(Submission { parent: assignment.parent, files, note, dropped, fault })
}
