//! What the scout can learn from the owner: what they turned down or asked more about, and what the lab did last.

use serde::Serialize;

use super::phases::ANSWERS;
use super::spec::Spec;
use crate::lab::files::Files;
use crate::lab::problem::Problem;
use crate::lab::state::Status;
use crate::lab::{brief, request};
use crate::text::{self, markdown};

/// How many of the newest problems are opened, how many entries a list gets, and how many shapes are shown.
const OPENED: usize = 60;
const MAX_ENTRIES: usize = 12;
const SHAPES: usize = 5;

/// Lists in Markdown, with the newest first.
#[derive(Default, Serialize)]
pub struct OwnerSignals {
    disliked: String,
    wanted_more: String,
    shapes: String,
}

impl OwnerSignals {
    /// `slugs` has the newest first. `winces` are the owner's objections in audits, each with its problem's slug.
    pub fn read(files: &dyn Files, slugs: &[String], winces: &[(String, String)]) -> Self {
        let (mut disliked, mut wanted_more, mut shapes) = (Vec::new(), Vec::new(), Vec::new());
        for problem in slugs.iter().take(OPENED).filter_map(|slug| Problem::load(files, slug).ok()) {
            let (title, remarks) = (&problem.brief.title, brief::remarks(&problem.brief.text));
            if problem.state.status == Status::Dropped {
                let why = remarks.iter().rev().find_map(|remark| remark.strip_prefix("Drop: "));
                let last = || remarks.last().map(|last| format!("none, and their last remark was: {last}"));
                let why = format!(
                    "Their reason: {}",
                    why.map(str::to_owned).or_else(last).unwrap_or("none".into())
                );
                disliked.push(format!("Dropped “{title}”. {why}"));
            }
            let own = winces.iter().filter(|(slug, _)| *slug == problem.slug);
            disliked.extend(own.map(|(_, why)| format!("Winced at work on “{title}”: {why}")));

            let question = |name: &String| {
                let answer = files.text(&problem.path(&format!("{ANSWERS}/{name}"))).ok()??;
                Some(markdown::plain(answer.lines().next()?))
            };
            let answers = files.list(&problem.path(ANSWERS));
            let questions = answers.iter().filter(|name| name.ends_with(".md")).filter_map(question);
            let revisions = remarks.iter().filter(|remark| request::is_remark(remark)).cloned();
            wanted_more.extend(questions.chain(revisions).map(|asked| format!("On “{title}”: {asked}")));

            if let Some(spec) = Spec::find(files, &problem).ok().flatten().filter(|_| shapes.len() < SHAPES) {
                let steps: Vec<&str> =
                    spec.milestones.iter().map(|milestone| milestone.title.as_str()).collect();
                shapes.push(format!("“{title}”: {}", steps.join("; ")));
            }
        }
        let list = |entries: Vec<String>| -> String {
            entries.iter().take(MAX_ENTRIES).map(|entry| format!("- {}\n", text::clip(entry, 400))).collect()
        };
        Self { disliked: list(disliked), wanted_more: list(wanted_more), shapes: list(shapes) }
    }
}
