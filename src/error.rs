//! Errors that a person reads: what went wrong, where, and what to do next.

use serde::Serialize;

use crate::cause::Cause;

/// Who has to act, which decides the exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// A check found faults, and has listed them itself.
    CheckFailed,
    /// The command line, the config or the lab's files.
    Usage,
    /// A provider, the remote or the machine.
    External,
}

#[derive(Debug, Clone, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    #[serde(skip)]
    pub kind: ErrorKind,
    pub cause: Cause,
    pub message: String,
    /// What the person can do about it.
    #[serde(rename = "next")]
    pub hint: String,
}

impl Error {
    pub fn usage(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Usage, ..Self::external(Cause::Usage, message, hint) }
    }

    pub fn check_failed() -> Self {
        Self { kind: ErrorKind::CheckFailed, ..Self::usage("the check found faults", "fix them") }
    }

    pub fn external(cause: Cause, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { kind: ErrorKind::External, cause, message: message.into(), hint: hint.into() }
    }

    /// Classifies any error. One of a type that is not known here is put down to the machine.
    pub fn of(error: &anyhow::Error) -> Self {
        if let Some(error) = error.downcast_ref::<Self>() {
            return error.clone();
        }
        if let Some(FileError { path, line, what, fix }) = error.downcast_ref() {
            return Self::usage(format!("{path}:{line}: {what}"), fix);
        }
        if let Some(error) = error.downcast_ref::<ReadError>() {
            return Self::of(&FileError::from(error.clone()).into());
        }
        Self::external(Cause::Machine, format!("{error:#}"), "fix that, then run the command again")
    }

    /// The same error, counted as a mistake in what the person asked for.
    pub fn into_usage(self) -> Self {
        Self { kind: ErrorKind::Usage, ..self }
    }
}

/// A line of one of the lab's files that cannot be understood.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{path}:{line}: {what}; {fix}")]
pub struct FileError {
    pub path: String,
    pub line: usize,
    pub what: String,
    pub fix: String,
}

impl FileError {
    /// Parsers see text and no path; their caller adds it with [`FileError::in_file`].
    pub fn at(line: usize, what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { path: String::new(), line, what: what.into(), fix: fix.into() }
    }

    pub fn in_file(self, path: &str) -> Self {
        Self { path: path.to_owned(), ..self }
    }
}

/// Why a file that exists cannot be had. A file that does not exist is not an error.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("the file cannot be read ({why})")]
    Unreadable { path: String, why: String },
    #[error("the file is larger than {} MiB", limit >> 20)]
    TooBig { path: String, limit: u64 },
    #[error("the file is only a Git LFS pointer, and its content is not in this clone")]
    LfsPointer { path: String },
}

impl From<ReadError> for FileError {
    fn from(error: ReadError) -> Self {
        let (path, fix) = match &error {
            ReadError::Unreadable { path, .. } => {
                (path, "check its permissions, or run `git fsck` and clone again without a filter")
            }
            ReadError::LfsPointer { path } => {
                (path, "run `git lfs pull`; in a workflow, give the checkout step `lfs: true`")
            }
            ReadError::TooBig { path, .. } => (path, "split it, or move long material into sources/"),
        };
        Self::at(1, error.to_string(), fix).in_file(path)
    }
}

/// The next step for a misspelt word: the nearest known one, or else all of them.
pub fn suggest(word: &str, known: &[&str]) -> String {
    let score = |candidate: &str| strsim::jaro_winkler(&word.to_lowercase(), candidate);
    match known.iter().max_by(|a, b| score(a).total_cmp(&score(b))) {
        Some(nearest) if score(nearest) > 0.75 => format!("did you mean `{nearest}`?"),
        _ => format!("use one of: {}", known.join(", ")),
    }
}
