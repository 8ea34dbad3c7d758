//! One HTTP call to a provider, in any of the formats.

use serde_json::Value;

use super::error::{ProviderError, ProviderErrorKind};
use super::routes::Server;
use super::sse::Events;
use super::types::{Reply, Request, estimate_tokens};
use super::wire::{self, Format, Quirks};
use crate::lab::config::ModelName;
use crate::meter::{Reservation, Usage};
use crate::{chaos, http};

const MAX_ANSWER_BYTES: usize = 64 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
/// The journal hears of a stream at every so many bytes, and counts so many tokens ahead, so that a kill
/// in between leaves next to nothing uncounted.
const STRIDE: (usize, u64) = (16 << 10, 1_000);

/// An answer on its way in. However it ends, even if the phase is cancelled, what came of it is charged.
struct IncomingAnswer<'a> {
    format: &'static dyn Format,
    answer: Value,
    complete: bool,
    request: &'a Request,
    reservation: &'a Reservation<'a>,
}

impl Drop for IncomingAnswer<'_> {
    fn drop(&mut self) {
        self.reservation.charge(&self.usage());
    }
}

pub async fn call(
    client: &reqwest::Client,
    (model, server): (&ModelName, &Server),
    request: &Request,
    quirks: &Quirks,
    reservation: &Reservation<'_>,
) -> Result<Reply, ProviderError> {
    let format = wire::format_for(server.wire);
    let url = server
        .base
        .join(format.path(server))
        .map_err(|error| ProviderError::new(ProviderErrorKind::Request, error.to_string()))?;
    let origin = url.origin().ascii_serialization();
    let broke =
        |error: reqwest::Error| ProviderError::transient(format!("{origin}: {}", http::reason(&error)));
    let post = client.post(url).json(&format.body(model, request, quirks));
    let post =
        format.headers(server, quirks).into_iter().fold(post, |post, (name, value)| post.header(name, value));
    let mut response = post.send().await.map_err(broke)?;

    if !response.status().is_success() {
        let (status, wait) = (response.status().as_u16(), http::retry_after(response.headers()));
        let (body, _) = http::read_body(response, MAX_ERROR_BYTES).await.unwrap_or_default();
        return Err(ProviderError::classify(status, &String::from_utf8_lossy(&body), wait));
    }
    let mut arriving = IncomingAnswer { format, answer: Value::Null, complete: false, request, reservation };
    arriving.expect_more();
    chaos::point("reply-arriving");
    let is_stream = response
        .headers()
        .get("content-type")
        .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
    if is_stream {
        let (mut events, mut size) = (Events::default(), 0);
        loop {
            let chunk = match response.chunk().await {
                Err(_) if arriving.complete => None,
                chunk => chunk.map_err(broke)?,
            };
            // The blank line ends a last event that lacks its own.
            let ended = arriving.take(events.feed(chunk.as_deref().unwrap_or(b"\n\n")))?;
            let strides = size / STRIDE.0;
            size += chunk.as_ref().map_or(0, |chunk| chunk.len());
            if size / STRIDE.0 > strides {
                arriving.expect_more();
            }
            if ended || chunk.is_none() || size > MAX_ANSWER_BYTES {
                break;
            }
        }
    } else {
        let (body, _) = http::read_body(response, MAX_ANSWER_BYTES).await.map_err(broke)?;
        arriving.answer = serde_json::from_slice(&body)
            .map_err(|_| ProviderError::transient(format!("{origin} did not answer in JSON")))?;
        arriving.complete = true;
    }
    check_for_error(&arriving.answer)?;
    if !arriving.complete {
        return Err(ProviderError::transient("the stream broke off before the reply was complete"));
    }
    Ok(format.reply(&arriving.answer))
}

impl IncomingAnswer<'_> {
    fn usage(&self) -> Usage {
        let reply = self.format.reply(&self.answer);
        let mut usage = reply.usage;
        if !reply.is_empty() && usage.prompt() == 0 {
            usage.input = self.request.prompt_tokens();
        }
        if !self.complete || usage.output == 0 {
            usage.output = usage.output.max(estimate_tokens(reply.bytes()));
        }
        usage
    }

    fn expect_more(&self) {
        let usage = self.usage();
        let input = if usage.prompt() == 0 { self.request.prompt_tokens() } else { usage.input };
        self.reservation.record_estimate(Usage { input, output: usage.output + STRIDE.1, ..usage });
    }

    /// Takes in events, and tells whether the stream has said that it is over.
    fn take(&mut self, events: Vec<String>) -> Result<bool, ProviderError> {
        for data in events {
            let event: Value = serde_json::from_str(&data).unwrap_or_default();
            check_for_error(&event)?;
            self.complete |= self.format.merge_event(&mut self.answer, &event);
            if data == "[DONE]" || event["type"] == "message_stop" {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// An error can come under the status 200.
fn check_for_error(json: &Value) -> Result<(), ProviderError> {
    let holder = [json, &json[0], &json["choices"][0]]
        .into_iter()
        .find(|part| !part["error"].is_null() || part["type"] == "error");
    holder.map_or(Ok(()), |holder| Err(ProviderError::classify(200, &holder.to_string(), None)))
}
