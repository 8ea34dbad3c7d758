//! The terminal: results to stdout, progress to stderr, and neither with a secret or an escape sequence in it.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use crate::env::Env;
use crate::error::Error;
use crate::progress::{self, Event};
use crate::text;

/// How often a log without a terminal hears from a quiet phase.
const HEARTBEAT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Screen(Arc<Inner>);

struct Inner {
    env: Env,
    json: bool,
    is_terminal: bool,
    /// Whether the JSON document has been printed.
    answered: AtomicBool,
    work: Mutex<Option<Work>>,
}

struct Work {
    label: String,
    spent: String,
    started: Instant,
    last_line: Instant,
    bar: Option<ProgressBar>,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

const SPINNER: &str = "{spinner} {prefix} {elapsed} {wide_msg}";

impl Screen {
    pub fn start(env: Env, json: bool) -> Self {
        let is_terminal =
            std::io::stderr().is_terminal() && env.get("TERM").is_some_and(|term| term != "dumb");
        let screen = Self(Arc::new(Inner {
            env,
            json,
            is_terminal,
            answered: AtomicBool::new(false),
            work: Mutex::default(),
        }));
        let listener = screen.clone();
        progress::listen(Box::new(move |event| listener.show(event)));
        screen
    }

    fn clean(&self, text: &str) -> String {
        text::printable(&self.0.env.scrub(text))
    }

    /// Text for people. Under `--json` it is left out.
    pub fn say(&self, text: &str) {
        if !self.0.json && !text.is_empty() {
            // A reader that has gone away, such as `head`, is no reason to stop the work.
            let _ = writeln!(std::io::stdout(), "{}", self.clean(text.trim_end()));
        }
    }

    pub fn result(&self, text: &str, json: &Value) {
        self.say(text);
        if self.0.json {
            self.0.answered.store(true, Ordering::Relaxed);
            let _ = writeln!(std::io::stdout(), "{}", self.0.env.scrub_secrets(&json.to_string()));
        }
    }

    pub fn fault(&self, fault: &Error) {
        self.aside(&format!("error: {}\n  next: {}", fault.message, fault.hint));
        if !self.0.answered.load(Ordering::Relaxed) {
            self.result("", &json!({ "error": self.describe(fault) }));
        }
    }

    pub fn describe(&self, fault: &Error) -> Value {
        json!({ "cause": fault.cause, "message": self.clean(&fault.message), "next": self.clean(&fault.hint) })
    }

    pub fn aside(&self, text: &str) {
        let _ = writeln!(std::io::stderr(), "{}", self.clean(text));
    }

    fn work(&self) -> MutexGuard<'_, Option<Work>> {
        self.0.work.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn show(&self, event: Event) {
        let mut slot = self.work();
        match (event, slot.as_mut()) {
            (Event::Begin(label), _) => *slot = Some(self.begin(self.clean(label.trim()))),
            (Event::Note(text), work) => self.remark(&format!("note: {text}"), work),
            (Event::Warning(text), work) => self.remark(&format!("warning: {text}"), work),
            (Event::Step(step), Some(work)) => self.tell(work, &step),
            (Event::Spent(spent), Some(work)) => {
                work.spent = spent;
                work.bar.iter().for_each(|bar| bar.set_message(work.spent.clone()));
            }
            #[cfg(feature = "local")]
            (Event::Download { file, done, total }, Some(work)) => self.download(work, &file, done, total),
            (Event::End, Some(work)) => {
                work.bar.take().iter().for_each(ProgressBar::finish_and_clear);
                self.tell(work, "ended");
                *slot = None;
            }
            (_, None) => {}
        }
    }

    fn remark(&self, text: &str, work: Option<&mut Work>) {
        match work.and_then(|work| work.bar.as_ref()) {
            Some(bar) => bar.suspend(|| self.aside(text)),
            None => self.aside(text),
        }
    }

    fn begin(&self, label: String) -> Work {
        let bar = self
            .0
            .is_terminal
            .then(|| ProgressBar::new_spinner().with_style(style(SPINNER)).with_prefix(label.clone()));
        let started = Instant::now();
        let mut work = Work { label, spent: "$0.00".into(), started, last_line: started, bar };
        self.tell(&mut work, "started");
        match &work.bar {
            Some(bar) => bar.enable_steady_tick(Duration::from_millis(120)),
            None => self.beat(started),
        }
        work
    }

    /// Keeps a log alive for as long as the phase that began at `started` runs.
    fn beat(&self, started: Instant) {
        let screen = self.clone();
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(HEARTBEAT / 6);
                match screen.work().as_mut().filter(|work| work.started == started) {
                    Some(work) if work.last_line.elapsed() >= HEARTBEAT => screen.tell(work, "working"),
                    Some(_) => {}
                    None => return,
                }
            }
        });
    }

    fn tell(&self, work: &mut Work, step: &str) {
        work.last_line = Instant::now();
        let seconds = work.started.elapsed().as_secs();
        match &work.bar {
            Some(bar) => bar.set_message(self.clean(&format!("{}  {step}", work.spent))),
            None => self.aside(&format!(
                "{} [{}:{:02}, {}] {step}",
                work.label,
                seconds / 60,
                seconds % 60,
                work.spent
            )),
        }
    }

    #[cfg(feature = "local")]
    fn download(&self, work: &mut Work, file: &str, done: u64, total: u64) {
        match &work.bar {
            Some(bar) if done < total => {
                bar.set_style(style("{msg} {wide_bar} {bytes}/{total_bytes} {eta}"));
                bar.set_message(self.clean(&format!("downloading {file}")));
                bar.set_length(total);
                bar.set_position(done);
            }
            Some(bar) => {
                bar.set_style(style(SPINNER));
                bar.set_message(work.spent.clone());
            }
            None if work.last_line.elapsed() >= HEARTBEAT / 6 => {
                self.tell(work, &format!("downloading {file}: {} of {} MB", done >> 20, total >> 20));
            }
            None => {}
        }
    }
}

/// The person at the terminal, if there is one.
pub(super) struct Asker<'s>(Option<&'s Screen>);

impl<'s> Asker<'s> {
    pub fn of(session: &'s super::Session) -> Self {
        let is_present =
            std::io::stdin().is_terminal() && std::io::stderr().is_terminal() && !session.env.is_on("CI");
        Self((is_present && !session.screen.0.json).then_some(&session.screen))
    }

    pub fn is_present(&self) -> bool {
        self.0.is_some()
    }

    pub fn ask(&self, question: &str) -> Option<String> {
        self.0?.aside(&format!("{question} (Enter skips)"));
        Some(text::one_line(&std::io::stdin().lines().next()?.ok()?)).filter(|answer| !answer.is_empty())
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
