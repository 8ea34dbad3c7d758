//! The terminal as a front end of `ops`.

use std::cell::OnceCell;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};

use super::progress::Progress;
use super::screen::Screen;
use crate::env::Env;
use crate::ops::{self, Actor, Command, Frontend, Interrupt, WakeReport};
use crate::text;

pub struct Terminal {
    pub dir: PathBuf,
    pub env: Env,
    pub screen: Screen,
    pub progress: Progress,
    interrupt: OnceCell<Interrupt>,
}

impl Terminal {
    pub fn new(dir: PathBuf, env: Env, screen: Screen, progress: Progress) -> Self {
        Self { dir, env, screen, progress, interrupt: OnceCell::new() }
    }

    pub async fn call<C: Command>(&self, command: C) -> Result<C::Output> {
        self.call_in(&self.dir, command).await
    }

    pub async fn call_in<C: Command>(&self, dir: &Path, command: C) -> Result<C::Output> {
        Ok(ops::apply_without_id(dir, &self.env, self, command, Actor::Local).await?)
    }
}

impl Frontend for Terminal {
    fn on_wake(&self, wake: &WakeReport, is_first: bool) {
        if let (Some(commit), Some(record)) = (&wake.commit, &wake.record) {
            self.screen.print(&format!("{commit:.7} {}", record.subject()));
            // The reason of a wake that failed is printed once, as the error.
            if !wake.has_failed {
                self.screen.print(&format!("        {}", text::one_line(&record.why)));
            }
        } else if is_first && !wake.has_failed && wake.is_idle {
            self.screen.print(&format!("idle: {}", wake.reason));
        }
    }

    fn announce(&self, text: &str) {
        self.screen.eprint(text);
    }

    fn ask(&self, question: &str) -> Option<String> {
        let has_terminal = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        if !has_terminal || self.env.is_on("CI") || self.screen.is_json {
            return None;
        }
        self.screen.eprint(&format!("{question} (Enter skips)"));
        let answer = text::one_line(&std::io::stdin().lines().next()?.ok()?);
        (!answer.is_empty()).then_some(answer)
    }

    /// From the first call on, Ctrl-C and SIGTERM no longer end the process, so they cannot cut a landing short.
    fn interrupt(&self) -> Result<Interrupt> {
        if let Some(interrupt) = self.interrupt.get() {
            return Ok(interrupt.clone());
        }
        let (mut ctrl_c, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let either = async move {
            tokio::select! {
                _ = ctrl_c.recv() => {}
                _ = terminate.recv() => {}
            }
        };
        Ok(self.interrupt.get_or_init(|| Interrupt::on(either)).clone())
    }
}
