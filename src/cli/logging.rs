//! Where `tracing` goes: progress, notes and warnings always, and the detailed log on request.

use std::fmt::Debug;
use std::io;

use anyhow::Result;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{EnvFilter, Layer};

use super::progress::Progress;
use super::screen::Screen;
use crate::env::Env;
use crate::error::Error;
use crate::progress::TARGET;

const VARIABLE: &str = "UNSTUCK_LOG";

/// `verbosity` is how often `-v` was given.
pub fn start(verbosity: u8, env: &Env, screen: &Screen) -> Result<Progress> {
    let progress = Progress::new(screen.clone(), env);
    let always = Targets::new().with_target("unstuck", Level::INFO).with_target(TARGET, Level::TRACE);
    let for_log = progress.clone();
    let log = log_filter(verbosity, env)?.map(|filter| {
        tracing_subscriber::fmt::layer()
            .with_span_events(FmtSpan::CLOSE)
            .with_writer(move || LogWriter(for_log.clone()))
            .with_filter(filter)
    });
    let subscriber =
        tracing_subscriber::registry().with(ProgressLayer(progress.clone()).with_filter(always)).with(log);
    tracing::subscriber::set_global_default(subscriber)?;
    Ok(progress)
}

fn log_filter(verbosity: u8, env: &Env) -> Result<Option<EnvFilter>, Error> {
    let directives = match (env.get(VARIABLE), verbosity) {
        (Some(directives), _) => directives,
        (None, 0) => return Ok(None),
        (None, 1) => "unstuck=debug",
        (None, _) => "unstuck=trace",
    };
    EnvFilter::try_new(directives).map(Some).map_err(|error| {
        Error::usage(
            format!("{VARIABLE} is `{directives}`, which is not a filter: {error}"),
            "write it like `debug` or `unstuck::git=debug`, or unset it",
        )
    })
}

/// It is given one whole event at a time, so no secret can be split between two writes.
struct LogWriter(Progress);

impl io::Write for LogWriter {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        self.0.line(String::from_utf8_lossy(event).trim_end());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Turns the spans and events of `crate::progress`, and every note and warning, into calls of [`Progress`].
struct ProgressLayer(Progress);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for ProgressLayer {
    fn on_new_span(&self, span: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        let mut fields = Fields::default();
        span.record(&mut fields);
        if span.metadata().target() == TARGET {
            self.0.begin(&fields.text);
        }
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        if context.metadata(&id).is_some_and(|span| span.target() == TARGET) {
            self.0.end();
        }
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        match fields.name {
            "step" => self.0.step(&fields.text),
            "spent" => self.0.spent(&fields.text),
            "download" => self.0.download(&fields.text, fields.done, fields.total),
            _ if *event.metadata().level() == Level::INFO => self.0.note(&fields.text),
            _ => self.0.warn(&fields.text),
        }
    }
}

/// Each of those has one field of text, and a download two numbers as well.
#[derive(Default)]
struct Fields {
    name: &'static str,
    text: String,
    done: u64,
    total: u64,
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, text: &str) {
        self.name = field.name();
        self.text = text.to_owned();
    }

    fn record_debug(&mut self, field: &Field, message: &dyn Debug) {
        self.record_str(field, &format!("{message:?}"));
    }

    fn record_u64(&mut self, field: &Field, number: u64) {
        if field.name() == "done" {
            self.done = number;
        } else {
            self.total = number;
        }
    }
}
