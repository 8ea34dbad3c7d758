//! What a phase's agents do, noted as it happens: the steps of its trail, and its full transcript.

use std::cell::RefCell;
use std::fs;
use std::io;
use std::path::Path;

use super::prices::Usage;
use crate::env::Env;
use crate::lab::money::Usd;
use crate::lab::trail::{TrailEvent, TrailStep};
use crate::text;

const TRANSCRIPTS_KEPT: usize = 30;
/// The step for what the engine does on behalf of a model that has no tools.
const ENGINE: &str = "engine";

/// Each step, with its part of the transcript.
#[derive(Default)]
pub struct Recorder(RefCell<Vec<(TrailStep, String)>>);

#[derive(Clone, Copy)]
pub struct StepRecorder<'r> {
    recorder: &'r Recorder,
    number: usize,
    env: &'r Env,
}

impl Recorder {
    pub fn start_step<'r>(&'r self, agent: &str, env: &'r Env) -> StepRecorder<'r> {
        let mut steps = self.0.borrow_mut();
        steps.push((TrailStep { agent: agent.to_owned(), ..TrailStep::default() }, String::new()));
        StepRecorder { recorder: self, number: steps.len() - 1, env }
    }

    pub fn engine_step<'r>(&'r self, env: &'r Env) -> StepRecorder<'r> {
        let known = self.0.borrow().iter().position(|(step, _)| step.agent == ENGINE);
        match known {
            Some(number) => StepRecorder { recorder: self, number, env },
            None => self.start_step(ENGINE, env),
        }
    }

    pub fn steps(&self) -> Vec<TrailStep> {
        let steps = self.0.borrow();
        let done = steps.iter().filter(|(step, _)| step.calls > 0 || !step.events.is_empty());
        done.map(|(step, _)| step.clone()).collect()
    }

    /// Saves the transcript and removes the oldest ones beside it. Their names must sort by time.
    pub fn save_transcript(&self, path: &Path) -> io::Result<()> {
        let steps = self.0.borrow();
        let parts = steps.iter().zip(1..).filter(|((_, transcript), _)| !transcript.is_empty());
        let whole: String = parts
            .map(|((step, transcript), number)| format!("# Step {number}: {}\n{transcript}\n", step.agent))
            .collect();
        if whole.is_empty() {
            return Ok(());
        }
        let folder = path.with_file_name("");
        fs::create_dir_all(&folder)?;
        fs::write(path, whole)?;
        let mut paths: Vec<_> = fs::read_dir(folder)?.flatten().map(|entry| entry.path()).collect();
        paths.sort();
        paths.iter().rev().skip(TRANSCRIPTS_KEPT).try_for_each(fs::remove_file)
    }
}

impl StepRecorder<'_> {
    pub fn call(&self, usage: &Usage, cost: Usd) {
        let (step, _) = &mut self.recorder.0.borrow_mut()[self.number];
        step.calls += 1;
        step.tokens_in = step.tokens_in.saturating_add(usage.prompt());
        step.tokens_out = step.tokens_out.saturating_add(usage.output);
        step.cost_usd += cost;
    }

    /// The trail is committed, so neither text may be a part of a page. `subject` is cut to `most_chars`.
    pub fn event(&self, action: &str, subject: &str, most_chars: usize, result: &str) {
        let short = |words: &str, limit| text::clip(&text::one_line(&self.env.scrub(words)), limit);
        let event = TrailEvent {
            action: short(action, 40),
            subject: short(subject, most_chars),
            result: short(result, 160),
        };
        self.recorder.0.borrow_mut()[self.number].0.events.push(event);
    }

    pub fn transcribe(&self, speaker: &str, words: &str) {
        let (_, transcript) = &mut self.recorder.0.borrow_mut()[self.number];
        *transcript += &format!("\n## {speaker}\n\n{}\n", self.env.scrub_secrets(words));
    }
}
