//! Anthropic's Messages format.

use serde_json::{Value, json};

use super::format::Format;
use super::json::{append, arguments, element, list, number, slot, string};
use super::quirks::{Feature, Quirks};
use super::schema::portable;
use crate::lab::config::ModelName;
use crate::meter::Usage;
use crate::model::routes::Server;
use crate::model::types::{Call, Reply, Request, SUBMIT, Stop, ToolSpec, Turn};

const VERSION: &str = "2026-10-21";
const OLD_VERSION: &str = "2023-06-01";

pub struct Messages;

impl Format for Messages {
    fn path(&self, server: &Server) -> &'static str {
        if server.base.path().ends_with("/v1/") { "messages" } else { "v1/messages" }
    }

    fn models_path(&self, server: &Server) -> &'static str {
        if server.base.path().ends_with("/v1/") { "models?limit=1000" } else { "v1/models?limit=1000" }
    }

    fn headers(&self, server: &Server, quirks: &Quirks) -> Vec<(&'static str, String)> {
        let version = server.version.as_deref().unwrap_or(if quirks.takes(Feature::NewestVersion) {
            VERSION
        } else {
            OLD_VERSION
        });
        server
            .key
            .iter()
            .map(|key| ("x-api-key", key.clone()))
            .chain([("anthropic-version", version.into())])
            .collect()
    }

    fn body(&self, model: &ModelName, request: &Request, quirks: &Quirks) -> Value {
        let mut messages: Vec<(&str, Vec<Value>)> = Vec::new();
        for (role, blocks) in request.turns.iter().map(|turn| message(turn, model)) {
            match messages.last_mut() {
                Some((last, before)) if *last == role => before.extend(blocks),
                _ => messages.push((role, blocks)),
            }
        }
        let mut body = json!({
            "model": model.model,
            "max_tokens": quirks.max_tokens(request.max_tokens),
            "stream": quirks.takes(Feature::Streaming),
            "system": request.system,
            "messages": Value::from_iter(messages.iter().map(|(role, blocks)| json!({ "role": role, "content": blocks }))),
        });
        if request.hosted_search {
            body["tools"] = json!([{ "type": "web_search_20250305", "name": "web_search", "max_uses": 1 }]);
            if !request.denied_domains.is_empty() {
                body["tools"][0]["blocked_domains"] = json!(request.denied_domains);
            }
        } else if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(|spec| tool(spec, quirks)).collect();
        }
        if let Some(schema) = request.schema.as_ref().filter(|_| quirks.takes(Feature::Schema)) {
            body["output_config"] =
                json!({ "format": { "type": "json_schema", "schema": portable(schema) } });
        }
        if quirks.takes(Feature::CacheControl) && !request.hosted_search {
            body["cache_control"] = json!({ "type": "ephemeral" });
            if request.shares_opening {
                body["messages"][0]["content"][0]["cache_control"] = body["cache_control"].clone();
            }
        }
        body
    }

    fn merge_event(&self, answer: &mut Value, event: &Value) -> bool {
        let index = number(&event["index"]) as usize;
        let delta = &event["delta"];
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => *answer = event["message"].clone(),
            "content_block_start" => {
                *element(slot(answer, "content"), index) = event["content_block"].clone()
            }
            "content_block_delta" => {
                let block = element(slot(answer, "content"), index);
                for field in ["text", "thinking", "signature", "partial_json"] {
                    delta[field].as_str().inspect(|piece| append(slot(block, field), piece));
                }
                if let Some(citation) = delta.get("citation") {
                    *element(slot(block, "citations"), usize::MAX) = citation.clone();
                }
            }
            "content_block_stop" => {
                let block = element(slot(answer, "content"), index);
                if let Some(json) = block.as_object_mut().and_then(|block| block.shift_remove("partial_json"))
                {
                    block["input"] = arguments(&json);
                }
            }
            "message_delta" => {
                *slot(answer, "stop_reason") = delta["stop_reason"].clone();
                *slot(answer, "stop_details") = delta["stop_details"].clone();
                for (name, count) in
                    event["usage"].as_object().into_iter().flatten().filter(|(_, n)| !n.is_null())
                {
                    *slot(slot(answer, "usage"), name) = count.clone();
                }
                return delta["stop_reason"].is_string();
            }
            _ => {}
        }
        false
    }

    fn reply(&self, answer: &Value) -> Reply {
        let of =
            |kind: &'static str| list(&answer["content"]).iter().filter(move |block| block["type"] == kind);
        let call = |block: &Value| Call {
            id: string(&block["id"]),
            name: string(&block["name"]),
            arguments: block["input"].clone(),
        };
        let cited = |url: &Value| {
            let citations = of("text")
                .flat_map(|block| list(&block["citations"]))
                .filter(|citation| citation["url"] == *url);
            citations.map(|citation| string(&citation["cited_text"])).collect::<Vec<_>>().join(" ")
        };
        let hits = of("web_search_tool_result").flat_map(|block| list(&block["content"]));
        let usage = &answer["usage"];
        Reply {
            text: of("text").map(|block| string(&block["text"])).collect(),
            calls: of("tool_use").map(call).collect(),
            stop: match answer["stop_reason"].as_str() {
                None | Some("end_turn" | "tool_use" | "stop_sequence") => Stop::Done,
                Some("max_tokens" | "model_context_window_exceeded") => Stop::Length,
                Some("pause_turn") => Stop::Paused,
                Some("refusal") => {
                    let details =
                        ["category", "explanation"].map(|field| answer["stop_details"][field].as_str());
                    Stop::Refused(details.into_iter().flatten().collect::<Vec<_>>().join(": "))
                }
                Some(other) => Stop::Void(other.to_owned()),
            },
            usage: Usage {
                input: number(&usage["input_tokens"]),
                cache_write: number(&usage["cache_creation_input_tokens"]),
                cache_read: number(&usage["cache_read_input_tokens"]),
                output: number(&usage["output_tokens"]),
                searches: number(&usage["server_tool_use"]["web_search_requests"]),
                billed: None,
            },
            found: hits.map(|hit| [string(&hit["title"]), string(&hit["url"]), cited(&hit["url"])]).collect(),
            raw: answer["content"].clone(),
            ..Reply::default()
        }
    }
}

fn tool(spec: &ToolSpec, quirks: &Quirks) -> Value {
    let mut tool =
        json!({ "name": spec.name, "description": spec.description, "input_schema": portable(&spec.schema) });
    if spec.name == SUBMIT && quirks.takes(Feature::StrictSchema) {
        tool["strict"] = true.into();
    }
    tool
}

fn message(turn: &Turn, model: &ModelName) -> (&'static str, Vec<Value>) {
    let text = |text: &str| json!({ "type": "text", "text": text });
    match turn {
        Turn::User(words) => ("user", vec![text(words)]),
        Turn::Results(results) => {
            let blocks = results.iter().map(|result| {
                json!({ "type": "tool_result", "tool_use_id": result.id, "content": result.content, "is_error": result.is_error })
            });
            ("user", blocks.collect())
        }
        Turn::Assistant(reply) if reply.is_verbatim_for(model) => ("assistant", list(&reply.raw).to_vec()),
        Turn::Assistant(reply) => {
            let calls = reply.calls.iter().map(|call| {
                json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.object() })
            });
            (
                "assistant",
                Some(text(&reply.text))
                    .filter(|_| !reply.text.trim().is_empty())
                    .into_iter()
                    .chain(calls)
                    .collect(),
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hosted_search_gives_hits_with_their_cited_text_and_a_failed_one_none() {
        let answer = json!({
            "content": [
                { "type": "web_search_tool_result", "content": [{ "url": "https://a.org", "title": "A" }] },
                { "type": "web_search_tool_result", "content": { "error_code": "unavailable" } },
                { "type": "text", "text": "x", "citations": [{ "url": "https://a.org", "cited_text": "says so" }] },
            ],
            "usage": { "server_tool_use": { "web_search_requests": 1 } },
        });
        let reply = Messages.reply(&answer);
        assert_eq!(
            (reply.found, reply.usage.searches),
            (vec![["A", "https://a.org", "says so"].map(String::from)], 1)
        );
    }
}
