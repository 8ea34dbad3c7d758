//! `requests/`: what a person has asked of a published problem, kept until a wake has dealt with it.

use super::brief;
use super::changes::Changes;
use super::files::Files;
use super::problem;
use crate::error::FileError;
use crate::text;

pub const FOLDER: &str = "requests";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RequestKind {
    Question,
    Revision,
}

impl RequestKind {
    /// The first word of its file's name.
    fn prefix(self) -> &'static str {
        match self {
            Self::Question => "ask",
            Self::Revision => "revise",
        }
    }

    fn of_file(name: &str) -> Option<Self> {
        let first_word = name.split(|letter: char| !letter.is_alphabetic()).next()?;
        [Self::Question, Self::Revision]
            .into_iter()
            .find(|kind| kind.prefix().eq_ignore_ascii_case(first_word))
    }
}

#[derive(Debug, Clone)]
pub struct PendingRequest {
    pub kind: RequestKind,
    /// In the lab.
    pub path: String,
    pub text: String,
}

/// Whether a problem has a checked report, which can be asked about, revised and refreshed.
pub fn is_possible(files: &dyn Files, slug: &str) -> bool {
    [problem::REPORT, problem::SPEC].iter().all(|name| files.exists(&problem::path(slug, name)))
}

pub fn has_pending(files: &dyn Files, slug: &str) -> bool {
    // One that cannot be read counts, so that a wake reports it.
    files.exists(&problem::path(slug, FOLDER))
        && !pending(files, slug).is_ok_and(|requests| requests.is_empty())
}

const REMARK: &str = "Revise the report: ";

/// The remark by which a request for a revision becomes a part of the brief.
pub fn as_remark(words: &str) -> String {
    format!("{REMARK}{}", text::one_line(words))
}

pub fn is_remark(remark: &str) -> bool {
    remark.contains(REMARK)
}

/// Takes a revision that was given up out of the brief, so that later work does not follow it.
pub fn forget_remark(files: &dyn Files, slug: &str, words: &str, changes: &mut Changes) {
    let remark = as_remark(words);
    if problem::brief(files, slug).is_ok_and(|brief| brief.text.contains(&remark)) {
        changes.edit(problem::path(slug, problem::BRIEF), move |file| brief::remove_remark(file, &remark));
    }
}

/// The same words give the same path, so a request that is made again while it waits is not done twice.
pub fn path(slug: &str, kind: RequestKind, words: &str) -> String {
    problem::path(slug, &format!("{FOLDER}/{}-{:.8}.md", kind.prefix(), text::sha256(words.as_bytes())))
}

/// Questions come first, since a revision takes long. A file with another name, or with no words, is no request.
pub fn pending(files: &dyn Files, slug: &str) -> Result<Vec<PendingRequest>, FileError> {
    let mut requests = Vec::new();
    for name in files.list(&problem::path(slug, FOLDER)) {
        let Some(kind) = RequestKind::of_file(&name) else { continue };
        let path = problem::path(slug, &format!("{FOLDER}/{name}"));
        let text = text::one_line(&files.text(&path)?.unwrap_or_default());
        if !text.is_empty() {
            requests.push(PendingRequest { kind, path, text });
        }
    }
    requests.sort_by_key(|request| request.kind);
    Ok(requests)
}

/// The paths in the folder that are no request, so that no wake will deal with them.
pub fn ignored(files: &dyn Files, slug: &str) -> Vec<String> {
    // A request that cannot be read blocks the problem, which is reported already.
    let Ok(requests) = pending(files, slug) else { return Vec::new() };
    let folder = problem::path(slug, FOLDER);
    let names = files.list(&folder).into_iter().filter(|name| !name.starts_with('.'));
    let paths = names.map(|name| format!("{folder}/{name}"));
    paths.filter(|path| requests.iter().all(|request| request.path != *path)).collect()
}
