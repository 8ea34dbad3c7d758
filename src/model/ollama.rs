//! Noticing that Ollama has dropped the oldest messages, and with them the task. It does so without a word when a
//! prompt does not fit its context, and its OpenAI-style endpoint cannot ask for a larger one.

use std::time::Duration;

use serde_json::Value;

use super::error::{ProviderError, ProviderErrorKind};
use super::routes::Server;
use super::types::{Request, Turn};
use crate::lab::config::ModelName;

const PORT: u16 = 11_434;
const DEFAULT_CONTEXT: u64 = 4_096;
/// With this much, a conversation can go on from its notes. With less, a person has to raise it.
const WORKABLE_CONTEXT: u64 = 16_384;

/// Fails if the server cannot have read the whole request. `read` is its own count of the prompt's tokens.
pub async fn check_prompt_was_whole(
    client: &reqwest::Client,
    (name, server): (&ModelName, &Server),
    request: &Request,
    read: u64,
) -> Result<(), ProviderError> {
    if name.provider != "ollama" && server.base.port() != Some(PORT) {
        return Ok(());
    }
    let context = loaded_context(client, name, server).await;
    if !was_cut(request, read, context) {
        return Ok(());
    }
    let is_workable = context.unwrap_or(read) >= WORKABLE_CONTEXT;
    let kind = if is_workable { ProviderErrorKind::TooLarge } else { ProviderErrorKind::Request };
    let message = format!(
        "the prompt of about {} tokens does not fit the server's context, which then drops its start; \
         set OLLAMA_CONTEXT_LENGTH there to 32768 or more",
        request.prompt_tokens()
    );
    Err(ProviderError::new(kind, message))
}

/// The context of the model that has just answered. Older servers do not tell.
async fn loaded_context(client: &reqwest::Client, name: &ModelName, server: &Server) -> Option<u64> {
    let request = client.get(server.endpoint("../api/ps")).timeout(Duration::from_secs(5));
    let answer: Value = request.send().await.ok()?.json().await.ok()?;
    let is_it = |model: &&Value| {
        model["name"].as_str().is_some_and(|listed| {
            listed.trim_end_matches(":latest") == name.model.trim_end_matches(":latest")
        })
    };
    answer["models"].as_array()?.iter().find(is_it)?["context_length"].as_u64()
}

fn was_cut(request: &Request, read: u64, context: Option<u64>) -> bool {
    // Our estimate is on the high side, and never three times too high.
    let most = request.prompt_tokens();
    if let Some(context) = context {
        return most > context;
    }
    let read_before = request.turns.iter().rev().find_map(|turn| match turn {
        Turn::Assistant(reply) => Some(reply.usage.prompt()),
        Turn::User(_) | Turn::Results(_) => None,
    });
    // A conversation only grows, so the count cannot fall.
    let has_shrunk = read_before.is_some_and(|before| read < before);
    let overflows_default = most * 3 / 4 > DEFAULT_CONTEXT && read <= DEFAULT_CONTEXT;
    read > 0 && (has_shrunk || overflows_default || read * 3 < most)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_is_told_by_the_context_or_else_by_the_count() {
        let of = |bytes| Request { turns: vec![Turn::User("x".repeat(bytes))], ..Request::default() };
        assert!(was_cut(&of(20_000), 3_900, Some(4_096)) && was_cut(&of(20_000), 3_900, None));
        assert!(!was_cut(&of(20_000), 3_900, Some(32_768)) && !was_cut(&of(20_000), 5_000, None));
        assert!(!was_cut(&of(8_000), 2_000, Some(4_096)) && !was_cut(&of(8_000), 2_000, None));
    }
}
