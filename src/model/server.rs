//! One HTTP call to a provider, in any of the formats.

use serde_json::{Value, json};

use super::error::ProviderError;
use super::routes::Server;
use super::sse::Events;
use super::thinking;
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
    let url = server.endpoint(format.path(server));
    let origin = url.origin().ascii_serialization();
    let broke =
        |error: reqwest::Error| ProviderError::transient(format!("{origin}: {}", http::reason(&error)));
    let post = client.post(url).json(&format.body(model, request, quirks));
    let mut response = server.authorised(post, format.headers(server, quirks)).send().await.map_err(broke)?;

    if !response.status().is_success() {
        let (status, wait) = (response.status().as_u16(), http::retry_after(response.headers()));
        let (body, _) = http::read_body(response, MAX_ERROR_BYTES).await.unwrap_or_default();
        return Err(ProviderError::classify(status, &String::from_utf8_lossy(&body), wait));
    }
    let mut arriving = IncomingAnswer { format, answer: Value::Null, complete: false, request, reservation };
    arriving.expect_more();
    chaos::point("reply-arriving");
    // Servers label their answers loosely, so the first byte tells JSON from a stream of events.
    let mut chunk = response.chunk().await.map_err(broke)?.map(Vec::from);
    while chunk.as_ref().is_some_and(|chunk| first_byte(chunk).is_none()) {
        chunk = response.chunk().await.map_err(broke)?.map(Vec::from);
    }
    match chunk.as_deref().and_then(first_byte) {
        Some(b'{' | b'[') => {
            let (rest, _) = http::read_body(response, MAX_ANSWER_BYTES).await.map_err(broke)?;
            arriving.take_json(&String::from_utf8_lossy(&[chunk.unwrap_or_default(), rest].concat()))?;
        }
        Some(b'<') => return Err(ProviderError::transient(format!("{origin} did not answer in JSON"))),
        _ => {
            let (mut events, mut size) = (Events::default(), 0);
            loop {
                // The blank line ends a last event that lacks its own.
                let ended = arriving.take(events.feed(chunk.as_deref().unwrap_or(b"\n\n")))?;
                let strides = size / STRIDE.0;
                size += chunk.as_ref().map_or(0, Vec::len);
                if size / STRIDE.0 > strides {
                    arriving.expect_more();
                }
                if ended || chunk.is_none() || size > MAX_ANSWER_BYTES {
                    break;
                }
                chunk = match response.chunk().await {
                    Err(_) if arriving.complete => None,
                    chunk => chunk.map_err(broke)?.map(Vec::from),
                };
            }
        }
    }
    check_for_error(&arriving.answer)?;
    if !arriving.complete {
        return Err(ProviderError::transient("the stream broke off before the reply was complete"));
    }
    let reply = format.reply(&arriving.answer);
    Ok(Reply { text: thinking::strip(&reply.text).to_owned(), ..reply })
}

fn first_byte(chunk: &[u8]) -> Option<u8> {
    chunk.trim_ascii_start().first().copied()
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

    /// Takes in a body of JSON: the whole answer, or else one event a line.
    fn take_json(&mut self, body: &str) -> Result<(), ProviderError> {
        match serde_json::from_str(body) {
            Ok(answer) => (self.answer, self.complete) = (answer, true),
            Err(_) => _ = self.take(vec![body.to_owned()])?,
        }
        Ok(())
    }

    /// Takes in events, and tells whether the stream has said that it is over.
    fn take(&mut self, events: Vec<String>) -> Result<bool, ProviderError> {
        for data in events {
            // A server that leaves out the blank lines makes many events look like one.
            let is_one = !data.contains('\n') || serde_json::from_str::<Value>(&data).is_ok();
            for data in if is_one { vec![data.as_str()] } else { data.lines().collect() } {
                if self.take_event(data.trim())? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn take_event(&mut self, data: &str) -> Result<bool, ProviderError> {
        if data == "[DONE]" {
            // Some servers end a whole answer with this alone, and give no reason for the end.
            self.complete |= self.answer["choices"].is_array();
            return Ok(true);
        }
        let event: Value = match serde_json::from_str(data) {
            Ok(event) => event,
            // To pass over it would leave a gap in the text.
            Err(_) if data.starts_with('{') && !self.complete => {
                return Err(ProviderError::transient("the stream broke off inside an event"));
            }
            Err(_) => return Ok(false),
        };
        check_for_error(&event)?;
        self.complete |= self.format.merge_event(&mut self.answer, &event);
        Ok(event["type"] == "message_stop")
    }
}

/// An error can come under the status 200.
fn check_for_error(json: &Value) -> Result<(), ProviderError> {
    let is_blank = |error: &Value| [Value::Null, json!(false), json!(""), json!({})].contains(error);
    let holder = [json, &json[0], &json["choices"][0]]
        .into_iter()
        .find(|part| !is_blank(&part["error"]) || part["type"] == "error");
    holder.map_or(Ok(()), |holder| Err(ProviderError::classify(200, &holder.to_string(), None)))
}
