//! Results go to stdout and all else to stderr, and neither gets a secret or an escape sequence.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use serde_json::json;

use crate::env::Env;
use crate::error::Error;
use crate::text;

#[derive(Clone)]
pub struct Screen {
    env: Env,
    pub is_json: bool,
    has_printed_json: Arc<AtomicBool>,
}

impl Screen {
    pub fn new(env: Env, is_json: bool) -> Self {
        Self { env, is_json, has_printed_json: Arc::default() }
    }

    pub fn clean(&self, text: &str) -> String {
        text::printable(&self.env.scrub(text))
    }

    /// Text for people. Under `--json` it is left out.
    pub fn print(&self, text: &str) {
        if !self.is_json && !text.is_empty() {
            // A reader that has gone away, such as `head`, is no reason to stop the work.
            let _ = writeln!(std::io::stdout(), "{}", self.clean(text.trim_end()));
        }
    }

    /// Prints `text`, or under `--json` the result itself.
    pub fn result(&self, text: &str, result: &impl Serialize) {
        self.print(text);
        if self.is_json {
            self.has_printed_json.store(true, Ordering::Relaxed);
            let _ = writeln!(std::io::stdout(), "{}", self.env.scrub_secrets(&json!(result).to_string()));
        }
    }

    pub fn error(&self, error: &Error) {
        self.eprint(&format!("error: {}\n  next: {}", error.message, error.hint));
        if !self.has_printed_json.load(Ordering::Relaxed) {
            self.result("", &json!({ "error": self.env.scrub_error(error) }));
        }
    }

    pub fn eprint(&self, text: &str) {
        let _ = writeln!(std::io::stderr(), "{}", self.clean(text));
    }
}

/// Rows as columns that line up.
pub fn columns(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
