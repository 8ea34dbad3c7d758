//! Showing progress, notes and warnings: a spinner on a terminal, and plain lines in a log.

use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::screen::Screen;
use crate::env::Env;

/// How often a log without a terminal hears from a quiet activity.
const HEARTBEAT: Duration = Duration::from_secs(30);
const SPINNER: &str = "{spinner} {prefix} {elapsed} {wide_msg}";

#[derive(Clone)]
pub struct Progress {
    screen: Screen,
    is_terminal: bool,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    activity: Option<Activity>,
    /// The notes and warnings that have been shown, so that each phase of a command does not repeat them.
    notes: BTreeSet<String>,
    warnings: BTreeSet<String>,
}

struct Activity {
    label: String,
    spent: String,
    started: Instant,
    last_line: Instant,
    bar: Option<ProgressBar>,
    /// Whether it is a download that came outside any activity, and ends with its file.
    is_lone_download: bool,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

impl Progress {
    pub fn new(screen: Screen, env: &Env) -> Self {
        let is_terminal =
            std::io::stderr().is_terminal() && env.get("TERM").is_some_and(|term| term != "dumb");
        Self { screen, is_terminal, state: Arc::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note(&self, text: &str) {
        if self.state().notes.insert(text.to_owned()) {
            self.line(&format!("note: {text}"));
        }
    }

    pub fn warn(&self, text: &str) {
        if self.state().warnings.insert(text.to_owned()) {
            self.line(&format!("warning: {text}"));
        }
    }

    /// After this, a warning whose cause is still there is shown again.
    pub fn forget_warnings(&self) {
        self.state().warnings.clear();
    }

    /// A line on stderr, above the spinner if there is one.
    pub fn line(&self, text: &str) {
        match self.state().activity.as_ref().and_then(|activity| activity.bar.as_ref()) {
            Some(bar) => bar.suspend(|| self.screen.eprint(text)),
            None => self.screen.eprint(text),
        }
    }

    pub fn begin(&self, label: &str) {
        self.end();
        self.state().activity = Some(self.start_activity(label));
    }

    pub fn end(&self) {
        let Some(mut activity) = self.state().activity.take() else { return };
        if let Some(bar) = activity.bar.take() {
            bar.finish_and_clear();
        }
        self.show_step(&mut activity, "ended");
    }

    pub fn step(&self, step: &str) {
        if let Some(activity) = &mut self.state().activity {
            self.show_step(activity, step);
        }
    }

    pub fn spent(&self, spent: &str) {
        if let Some(activity) = &mut self.state().activity {
            activity.spent = spent.to_owned();
            if let Some(bar) = &activity.bar {
                bar.set_message(spent.to_owned());
            }
        }
    }

    pub fn download(&self, file: &str, done: u64, total: u64) {
        let mut state = self.state();
        if state.activity.is_none() && done < total {
            state.activity = Some(Activity { is_lone_download: true, ..self.start_activity("download") });
        }
        let Some(activity) = &mut state.activity else { return };
        match &activity.bar {
            Some(bar) if done < total => {
                bar.set_style(style("{msg} {wide_bar} {bytes}/{total_bytes} {eta}"));
                bar.set_message(self.screen.clean(&format!("downloading {file}")));
                bar.set_length(total);
                bar.set_position(done);
            }
            Some(bar) => {
                bar.set_style(style(SPINNER));
                bar.set_message(activity.spent.clone());
            }
            None if activity.last_line.elapsed() >= HEARTBEAT / 6 => {
                self.show_step(
                    activity,
                    &format!("downloading {file}: {} of {} MB", done >> 20, total >> 20),
                );
            }
            None => {}
        }
        if activity.is_lone_download && done >= total {
            drop(state);
            self.end();
        }
    }

    fn start_activity(&self, label: &str) -> Activity {
        let (label, started) = (self.screen.clean(label.trim()), Instant::now());
        let spinner = || ProgressBar::new_spinner().with_style(style(SPINNER)).with_prefix(label.clone());
        let bar = self.is_terminal.then(spinner);
        let mut activity = Activity {
            label,
            spent: "$0.00".into(),
            started,
            last_line: started,
            bar,
            is_lone_download: false,
        };
        self.show_step(&mut activity, "started");
        match &activity.bar {
            Some(bar) => bar.enable_steady_tick(Duration::from_millis(120)),
            None => self.keep_log_alive(started),
        }
        activity
    }

    /// On a thread of its own, for as long as the activity that began at `started` runs.
    fn keep_log_alive(&self, started: Instant) {
        let progress = self.clone();
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(HEARTBEAT / 6);
                let mut state = progress.state();
                let Some(activity) = state.activity.as_mut().filter(|activity| activity.started == started)
                else {
                    return;
                };
                if activity.last_line.elapsed() >= HEARTBEAT {
                    progress.show_step(activity, "working");
                }
            }
        });
    }

    fn show_step(&self, activity: &mut Activity, step: &str) {
        activity.last_line = Instant::now();
        let (Activity { label, spent, .. }, seconds) = (&*activity, activity.started.elapsed().as_secs());
        match &activity.bar {
            Some(bar) => bar.set_message(self.screen.clean(&format!("{spent}  {step}"))),
            None => {
                self.screen.eprint(&format!("{label} [{}:{:02}, {spent}] {step}", seconds / 60, seconds % 60))
            }
        }
    }
}
