//! What the engine has to say while it works. It only emits; the CLI decides how that looks.

use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock, PoisonError};

pub enum Event {
    Begin(String),
    Step(String),
    /// The running phase's spend so far, ready to show.
    Spent(String),
    #[cfg(feature = "local")]
    Download {
        file: String,
        done: u64,
        total: u64,
    },
    End,
    Note(String),
    Warning(String),
}

type Sink = Box<dyn Fn(Event) + Send + Sync>;
static SINK: OnceLock<Sink> = OnceLock::new();

pub fn listen(sink: Sink) {
    SINK.get_or_init(|| sink);
}

pub fn emit(event: Event) {
    if let Some(sink) = SINK.get() {
        sink(event);
    }
}

pub fn step(text: impl Into<String>) {
    emit(Event::Step(text.into()));
}

/// Says something once, however many phases come across it.
pub fn note(text: impl Into<String>) {
    once(text.into(), Event::Note);
}

pub fn warn(text: impl Into<String>) {
    once(text.into(), Event::Warning);
}

fn once(text: String, event: fn(String) -> Event) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(text.clone()) {
        emit(event(text));
    }
}
