//! Errors that a person reads: what went wrong, where, and what to do next.

use std::fmt;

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

#[derive(Debug, Clone)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub hint: String,
    /// A short, stable name, so that the same fault on the next wake is known as the same.
    pub cause: String,
}

impl Error {
    pub fn usage(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Usage, ..Self::external("usage", message, hint) }
    }

    pub fn check_failed() -> Self {
        Self { kind: ErrorKind::CheckFailed, ..Self::usage("the check found faults", "mend them") }
    }

    pub fn external(cause: &str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            kind: ErrorKind::External,
            message: message.into(),
            hint: hint.into(),
            cause: cause.to_owned(),
        }
    }

    /// The fault behind any error. One that nobody classified is the machine's.
    pub fn of(error: &anyhow::Error) -> Self {
        if let Some(flaw) = error.downcast_ref::<FileError>() {
            return Self::usage(flaw.located(), &flaw.fix);
        }
        match error.downcast_ref::<Self>() {
            Some(fault) => fault.clone(),
            None => Self::external("machine", format!("{error:#}"), "fix that, then run the command again"),
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self.kind {
            ErrorKind::CheckFailed => 1,
            ErrorKind::Usage => 2,
            ErrorKind::External => 3,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// A place in one of the lab's files that cannot be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileError {
    pub path: String,
    pub line: usize,
    pub what: String,
    pub fix: String,
}

impl FileError {
    /// Parsers see text and no path; their caller adds it with [`Flaw::in_file`].
    pub fn at(line: usize, what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { path: String::new(), line, what: what.into(), fix: fix.into() }
    }

    pub fn in_file(self, path: &str) -> Self {
        Self { path: path.to_owned(), ..self }
    }

    fn located(&self) -> String {
        format!("{}:{}: {}", self.path, self.line, self.what)
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.located(), self.fix)
    }
}

impl std::error::Error for FileError {}

/// The next step for a misspelt word: the nearest known one, or else all of them.
pub fn suggest(word: &str, known: &[&str]) -> String {
    let score = |candidate: &str| strsim::jaro_winkler(&word.to_lowercase(), candidate);
    match known.iter().max_by(|a, b| score(a).total_cmp(&score(b))) {
        Some(nearest) if score(nearest) > 0.75 => format!("did you mean `{nearest}`?"),
        _ => format!("use one of: {}", known.join(", ")),
    }
}
