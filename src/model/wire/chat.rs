//! OpenAI's Chat Completions format, which most other servers speak too.

use serde_json::{Value, json};

use super::format::Format;
use super::json::{append, arguments, content_text, element, list, number, slot, string};
use super::quirks::{Feature, Quirks};
use super::schema::portable;
use crate::lab::config::ModelName;
use crate::meter::Usage;
use crate::model::routes::Server;
use crate::model::types::{Call, Reply, Request, SUBMIT, Stop, ToolSpec, Turn};
use crate::text::re;

/// Fields of a reply that its server wants back: OpenRouter's, DeepSeek's and Gemini's reasoning.
const ECHOED: [&str; 3] = ["reasoning_details", "reasoning_content", "extra_content"];

pub struct Chat;

impl Format for Chat {
    fn path(&self, _: &Server) -> &'static str {
        "chat/completions"
    }

    fn body(&self, model: &ModelName, request: &Request, quirks: &Quirks) -> Value {
        let mut messages = vec![json!({ "role": "system", "content": request.system })];
        for turn in &request.turns {
            match (turn, messages.last_mut()) {
                // Many chat templates insist that roles alternate.
                (Turn::User(text), Some(last)) if last["role"] == "user" => {
                    append(&mut last["content"], &format!("\n\n{text}"))
                }
                (Turn::User(text), _) => messages.push(json!({ "role": "user", "content": text })),
                (Turn::Assistant(reply), _) => messages.push(assistant(reply, model)),
                (Turn::Results(results), _) => messages.extend(results.iter().map(
                    |result| json!({ "role": "tool", "tool_call_id": result.id, "content": result.content }),
                )),
            }
        }
        let limit = if quirks.other_limit_name { "max_completion_tokens" } else { "max_tokens" };
        let mut body = json!({
            "model": model.model,
            limit: quirks.max_tokens(request.max_tokens),
            "stream": quirks.takes(Feature::Streaming),
            "messages": messages,
        });
        if quirks.takes(Feature::Streaming) && quirks.takes(Feature::StreamOptions) {
            body["stream_options"] = json!({ "include_usage": true });
        }
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(|spec| tool(spec, quirks)).collect();
        }
        if let Some(schema) = request.schema.as_ref().filter(|_| quirks.takes(Feature::Schema)) {
            let schema = json!({ "name": "reply", "strict": quirks.takes(Feature::StrictSchema), "schema": portable(schema) });
            body["response_format"] = json!({ "type": "json_schema", "json_schema": schema });
        }
        if let Some(temperature) = request.temperature.filter(|_| quirks.takes(Feature::Temperature)) {
            body["temperature"] = temperature.into();
        }
        if !quirks.takes(Feature::Reasoning) {
            body["reasoning_effort"] = "none".into();
        }
        // Other makers cache unasked.
        if model.provider == "openrouter"
            && model.model.starts_with("anthropic/")
            && quirks.takes(Feature::CacheControl)
        {
            body["cache_control"] = json!({ "type": "ephemeral" });
        }
        body
    }

    fn merge_event(&self, answer: &mut Value, event: &Value) -> bool {
        if event["usage"].is_object() {
            *slot(answer, "usage") = event["usage"].clone();
        }
        let Some(part) = event["choices"].get(0) else { return false };
        let choice = element(slot(answer, "choices"), 0);
        let message = slot(choice, "message");
        // Some servers send a whole `message` in place of pieces, and some send it after them.
        if part["message"].is_object()
            && content_text(&message["content"]).is_empty()
            && part["delta"].is_null()
            && message["tool_calls"].is_null()
        {
            *message = part["message"].clone();
            *slot(message, "content") = content_text(&part["message"]["content"]).into();
        }
        let delta = &part["delta"];
        append(slot(message, "content"), &content_text(&delta["content"]));
        for field in ["refusal", "reasoning_content"] {
            delta[field].as_str().inspect(|piece| append(slot(message, field), piece));
        }
        for detail in list(&delta["reasoning_details"]) {
            merge_reasoning_piece(slot(message, "reasoning_details"), detail);
        }
        for piece in list(&delta["tool_calls"]) {
            merge_call_piece(slot(message, "tool_calls"), piece);
        }
        let finished = part["finish_reason"].as_str().is_some_and(|reason| !["", "null"].contains(&reason));
        if finished {
            *slot(choice, "finish_reason") = part["finish_reason"].clone();
        }
        finished
    }

    fn reply(&self, answer: &Value) -> Reply {
        let (choice, usage) = (&answer["choices"][0], &answer["usage"]);
        let message = &choice["message"];
        let call = |call: &Value| Call {
            id: string(&call["id"]),
            name: string(&call["function"]["name"]),
            arguments: arguments(&call["function"]["arguments"]),
        };
        let details = &usage["prompt_tokens_details"];
        let (cache_read, cache_write) =
            (number(&details["cached_tokens"]), number(&details["cache_write_tokens"]));
        let prompt = number(&usage["prompt_tokens"]);
        let refusal = string(&message["refusal"]);
        Reply {
            text: content_text(&message["content"]),
            calls: list(&message["tool_calls"]).iter().map(call).collect(),
            stop: match choice["finish_reason"].as_str().map(str::to_lowercase).as_deref() {
                _ if !refusal.is_empty() => Stop::Refused(refusal),
                Some("length" | "max_tokens" | "model_length") => Stop::Length,
                Some(reason)
                    if re!("^(?:content_filter|refusal|safety|prohibited_content)").is_match(reason) =>
                {
                    Stop::Refused(reason.into())
                }
                None
                | Some(
                    "" | "stop" | "stop_sequence" | "tool_calls" | "tool_use" | "function_call" | "end_turn"
                    | "eos" | "eos_token",
                ) => Stop::Done,
                Some(other) => Stop::Void(other.to_owned()),
            },
            usage: Usage {
                input: prompt.saturating_sub(cache_read).saturating_sub(cache_write),
                cache_write,
                cache_read,
                // Gemini counts its thinking in the total alone.
                output: number(&usage["completion_tokens"])
                    .max(number(&usage["total_tokens"]).saturating_sub(prompt)),
                searches: 0,
                billed: usage["cost"].as_f64().and_then(|cost| cost.try_into().ok()),
            },
            raw: message.clone(),
            ..Reply::default()
        }
    }
}

/// A block of reasoning comes in pieces, with its signature in the last. The provider checks one against the other.
fn merge_reasoning_piece(details: &mut Value, piece: &Value) {
    let is_same_block = |last: &&mut Value| {
        let is_text = last["type"] == "reasoning.text" && piece["type"] == "reasoning.text";
        is_text && (piece["index"].is_null() || last["index"].is_null() || last["index"] == piece["index"])
    };
    let Some(last) = details.as_array_mut().and_then(|details| details.last_mut()).filter(is_same_block)
    else {
        *element(details, usize::MAX) = piece.clone();
        return;
    };
    append(slot(last, "text"), &string(&piece["text"]));
    for field in ["signature", "format", "id"] {
        if string(&last[field]).is_empty() && piece[field].is_string() {
            last[field] = piece[field].clone();
        }
    }
}

/// Which of the calls so far a streamed piece continues. Servers count from 0 or from 1, give every call the same
/// index, or leave out the index or the id.
fn continued_call(calls: &[Value], piece: &Value) -> Option<usize> {
    let has_index = |call: &Value| piece["index"].is_null() || call["index"] == piece["index"];
    let (name, arguments) = (string(&piece["function"]["name"]), &piece["function"]["arguments"]);
    if !string(&piece["id"]).is_empty() {
        return calls
            .iter()
            .rposition(|call| call["id"] == piece["id"] && (name.is_empty() || has_index(call)));
    }
    let last = calls.iter().rposition(has_index);
    if name.is_empty() {
        return last.or(calls.len().checked_sub(1));
    }
    // Some servers repeat the name in every piece.
    last.filter(|at| {
        let so_far = &calls[*at]["function"];
        let is_complete = so_far["arguments"].is_object()
            || serde_json::from_str::<Value>(&string(&so_far["arguments"])).is_ok();
        let adds_nothing = so_far["name"] == name && (arguments.is_null() || arguments == "");
        !is_complete || adds_nothing
    })
}

fn merge_call_piece(calls: &mut Value, piece: &Value) {
    let at = continued_call(list(calls), piece).unwrap_or(usize::MAX);
    let call = element(calls, at);
    for field in ["id", "index", "extra_content"]
        .into_iter()
        .filter(|field| !piece[field].is_null() && piece[field] != "")
    {
        *slot(call, field) = piece[field].clone();
    }
    let (function, part) = (slot(call, "function"), &piece["function"]);
    if !string(&part["name"]).is_empty() {
        *slot(function, "name") = part["name"].clone();
    }
    match &part["arguments"] {
        Value::String(text) => append(slot(function, "arguments"), text),
        Value::Null => {}
        whole => *slot(function, "arguments") = whole.clone(),
    }
}

fn tool(spec: &ToolSpec, quirks: &Quirks) -> Value {
    let mut function =
        json!({ "name": spec.name, "description": spec.description, "parameters": portable(&spec.schema) });
    if spec.name == SUBMIT && quirks.takes(Feature::StrictSchema) {
        function["strict"] = true.into();
    }
    json!({ "type": "function", "function": function })
}

fn assistant(reply: &Reply, model: &ModelName) -> Value {
    let raw = if reply.model == model.to_string() { &reply.raw } else { &Value::Null };
    let echo = |mut to: Value, from: &Value| {
        ECHOED
            .iter()
            .filter(|field| !from[field].is_null())
            .for_each(|field| to[field] = from[field].clone());
        to
    };
    let mut message = echo(json!({ "role": "assistant", "content": reply.text }), raw);
    if !reply.calls.is_empty() {
        let call = |(index, call): (usize, &Call)| {
            let function = json!({ "name": call.name, "arguments": call.object().to_string() });
            echo(
                json!({ "id": call.id, "type": "function", "function": function }),
                &raw["tool_calls"][index],
            )
        };
        message["tool_calls"] = reply.calls.iter().enumerate().map(call).collect();
    }
    message
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streamed_calls_are_whole_however_they_are_numbered() {
        type Piece = (Option<u64>, &'static str, &'static str, &'static str);
        let (i0, i1, i2) = (Some(0), Some(1), Some(2));
        let streams: [&[Piece]; 7] = [
            &[(i0, "a", "f", "["), (i1, "b", "g", "["), (i0, "", "", "1]"), (i1, "", "", "2]")],
            &[(i1, "a", "f", "["), (i1, "", "", "1]"), (i2, "b", "g", "["), (i2, "", "", "2]")],
            &[(i0, "a", "f", "["), (i0, "", "", "1]"), (i0, "b", "g", "["), (i0, "", "", "2]")],
            &[(i0, "a", "f", "[1]"), (i1, "a", "g", "["), (i1, "a", "", "2]")],
            &[(None, "", "f", "[1]"), (None, "", "g", "[2]")],
            &[(None, "", "f", "[1]"), (None, "", "g", ""), (None, "", "", "[2]")],
            &[(i0, "", "f", "["), (i0, "", "f", "1]"), (i0, "", "f", ""), (i1, "", "g", "[2]")],
        ];
        for stream in streams {
            let mut calls = Value::Null;
            for (index, id, name, arguments) in stream {
                let function = json!({ "name": name, "arguments": arguments });
                merge_call_piece(&mut calls, &json!({ "index": index, "id": id, "function": function }));
            }
            let whole =
                |call: &Value| string(&call["function"]["name"]) + &string(&call["function"]["arguments"]);
            assert_eq!(list(&calls).iter().map(whole).collect::<Vec<_>>(), ["f[1]", "g[2]"], "{stream:?}");
        }
    }
}
