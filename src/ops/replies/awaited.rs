//! Telling an issue of the report or the answer that it has waited for.

use crate::lab::files::Files;
use crate::lab::inbox::{Awaited, Inbox, IssueAnswer};
use crate::lab::request::{self, RequestKind};
use crate::lab::state::Status;
use crate::lab::{problem, reply};
use crate::modes::research::{self, REPORT};
use crate::ops::published::answer_to;
use crate::text::{self, re};
use crate::wake::LabSnapshot;

const ANSWER_CHARS: usize = 4_000;

pub fn is_any_ready(inbox: &Inbox, snapshot: &LabSnapshot) -> bool {
    inbox.awaited.iter().any(|awaited| result(awaited, snapshot).is_some())
}

pub fn answer_those_ready(inbox: &mut Inbox, snapshot: &LabSnapshot) {
    for awaited in std::mem::take(&mut inbox.awaited) {
        match result(&awaited, snapshot) {
            Some((text, file)) => {
                let replies = file.is_some().then(|| reply::FOR_A_REPORT.to_owned());
                let text = snapshot.lab.env.scrub(&text);
                inbox.owe(IssueAnswer {
                    issue: awaited.issue,
                    text,
                    file,
                    replies,
                    ..IssueAnswer::default()
                });
            }
            None => inbox.awaited.push(awaited),
        }
    }
}

/// What to say, and the file to link. `None` while the work goes on.
fn result(
    Awaited { slug, question, .. }: &Awaited,
    snapshot: &LabSnapshot,
) -> Option<(String, Option<String>)> {
    let files = &snapshot.files;
    let text_of = |path: &str| files.text(path).ok().flatten().unwrap_or_default();
    if let Some(question) = question {
        if files.exists(&request::path(slug, RequestKind::Question, question)) {
            return None;
        }
        return Some(match answer_to(question, slug, files, |_| true) {
            Some(path) => {
                let answer = text_of(&path);
                let paragraphs: Vec<String> =
                    re!(r"\n\n|\n[-*] ").split(&answer).map(text::markdown::plain).collect();
                (text::clip(&paragraphs.join("\n\n"), ANSWER_CHARS), Some(path))
            }
            None => (format!("There is no checked answer to “{question}”. The log says why."), None),
        });
    }
    let report = problem::path(slug, REPORT);
    match snapshot.status(slug) {
        Some(Status::Published) => Some((research::finding(&text_of(&report)), Some(report))),
        Some(Status::Dropped) => Some((format!("{slug} was dropped, so no report will come."), None)),
        _ if !problem::exists(files, slug) => {
            Some((format!("{slug} was removed, so no report will come."), None))
        }
        _ => None,
    }
}
