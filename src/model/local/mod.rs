//! The built-in model: an open one, run in this process.

mod folder;
mod hub;
mod runtime;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use hub::Hub;
use runtime::{Engine, Job, Message, TooLong};

use super::error::{ProviderError, ProviderErrorKind};
use super::types::{Reply, Request, Stop, Turn};
use crate::env::Env;
use crate::http;
use crate::meter::Usage;
use crate::progress;

/// At a few tokens a second, a reply that runs on must not take the whole phase.
const MAX_OUTPUT_TOKENS: u64 = 1500;

/// The last model used. It outlives a wake, because loading takes seconds and `research` runs many.
static LOADED: Mutex<Option<(PathBuf, Engine)>> = Mutex::new(None);

/// Stops the model's thread when the phase is cancelled.
struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// The folder of a model, by path or by hub name, downloaded if need be.
pub async fn locate(name: &str, env: &Env) -> Result<PathBuf, ProviderError> {
    find_or_download(name, env)
        .await
        .map_err(|error| ProviderError::new(ProviderErrorKind::Model, format!("{error:#}")))
}

async fn find_or_download(name: &str, env: &Env) -> Result<PathBuf> {
    // `local//abs/path` and `local/abs/path` both name /abs/path.
    let folders = [PathBuf::from(name), Path::new("/").join(name)];
    if let Some(folder) = folders.into_iter().find(|folder| folder.is_dir()) {
        return Ok(folder);
    }
    let under = |variable, path| env.get(variable).map(|base| Path::new(base).join(path));
    let cache = under("HF_HUB_CACHE", "")
        .or(under("HF_HOME", "hub"))
        .or(env.cache().map(|cache| cache.join("huggingface/hub")))
        .context("there is nowhere to keep the model: set HOME or HF_HOME")?;
    let hub = Hub {
        endpoint: env.get("HF_ENDPOINT").unwrap_or("https://huggingface.co").trim_end_matches('/').to_owned(),
        cache,
        token: env.secret("HF_TOKEN").map(str::to_owned),
        offline: env.is_on("HF_HUB_OFFLINE"),
    };
    let timeout_seconds =
        env.get("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok()).unwrap_or(60);
    let client = http::builder().no_gzip().read_timeout(Duration::from_secs(timeout_seconds)).build()?;
    hub.fetch(&client, name, &progress::download).await
}

pub async fn call(
    name: &str,
    request: &Request,
    env: &Env,
    charge: &dyn Fn(&Usage),
) -> Result<Reply, ProviderError> {
    let folder = locate(name, env).await?;
    let (job, cancel) = (job_for(request), CancelOnDrop(Arc::default()));
    let cancelled = Arc::clone(&cancel.0);
    let work = tokio::task::spawn_blocking(move || {
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        let engine = match loaded.take().filter(|(known, _)| *known == folder) {
            Some((_, engine)) => engine,
            None => Engine::load(&folder)?,
        };
        loaded.insert((folder, engine)).1.generate(&job, &cancelled)
    });
    let output = work.await.unwrap_or_else(|error| Err(error.into())).map_err(|error| {
        ProviderError::new(
            if error.is::<TooLong>() { ProviderErrorKind::TooLarge } else { ProviderErrorKind::Model },
            format!("{error:#}"),
        )
    })?;
    let usage = Usage { input: output.tokens_in, output: output.tokens_out, ..Usage::default() };
    charge(&usage);
    let stop = if output.finished { Stop::Done } else { Stop::Length };
    Ok(Reply { text: output.text, stop, usage, ..Reply::default() })
}

fn job_for(request: &Request) -> Job {
    let mut messages = vec![Message { role: "system", content: request.system.clone() }];
    for turn in &request.turns {
        let (role, content) = match turn {
            Turn::User(text) => ("user", text.clone()),
            Turn::Assistant(reply) => ("assistant", reply.text.clone()),
            Turn::Results(results) => {
                ("user", results.iter().map(|result| result.content.as_str()).collect())
            }
        };
        match messages.last_mut() {
            Some(last) if last.role == role => last.content = format!("{}\n\n{content}", last.content),
            _ => messages.push(Message { role, content }),
        }
    }
    // The likeliest reply comes first. Asked again, the model would only repeat it.
    let is_repeat = request.turns.len() > 1 + usize::from(request.shares_opening);
    let temperature = request.temperature.unwrap_or(if is_repeat { 0.6 } else { 0.0 }) as f32;
    let max_tokens = request.max_tokens.min(MAX_OUTPUT_TOKENS) as usize;
    Job {
        messages,
        schema: request.schema.clone(),
        max_tokens,
        temperature,
        seed: request.turns.len() as u64,
    }
}
