//! The providers' side of each format: the rules that they enforce, and their streams.

use serde_json::{Value, json};

use super::KEY;
use super::http::{Request, Response};
use super::model::{Asked, Wire};

macro_rules! require {
    ($rule:expr) => {
        if !$rule {
            return Err(format!("broken rule: {}", stringify!($rule)));
        }
    };
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// All the text in some content, however it is nested.
fn words(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(parts) => parts.iter().map(words).collect(),
        Value::Object(part) => {
            ["text", "content", "output"].iter().filter_map(|key| part.get(*key)).map(words).collect()
        }
        _ => String::new(),
    }
}

fn strict(schema: &Value) -> Result<(), String> {
    let allowed =
        ["type", "properties", "required", "additionalProperties", "items", "anyOf", "enum", "description"];
    require!(schema.as_object().is_some_and(|keys| keys.keys().all(|key| allowed.contains(&key.as_str()))));
    let fields = schema["properties"].as_object();
    if let Some(fields) = fields {
        require!(schema["additionalProperties"] == false && list(&schema["required"]).len() == fields.len());
    }
    fields
        .into_iter()
        .flat_map(|fields| fields.values())
        .chain(schema.get("items"))
        .chain(list(&schema["anyOf"]))
        .try_for_each(strict)
}

pub fn read(wire: Wire, request: &Request) -> Result<Asked, String> {
    let body = request.json();
    let (path, keys) = match wire {
        Wire::Messages => {
            ("/v1/messages", "model max_tokens stream system messages tools output_config cache_control")
        }
        Wire::Responses => {
            ("/v1/responses", "model max_output_tokens stream instructions input store include tools text")
        }
        Wire::Chat => (
            "/v1/chat/completions",
            "model max_tokens max_completion_tokens stream stream_options messages tools response_format temperature",
        ),
    };
    require!(
        request.method == "POST"
            && request.path == path
            && body["model"].is_string()
            && body["stream"] == true
    );
    require!(
        body.as_object().is_some_and(|body| body.keys().all(|key| keys.split(' ').any(|known| known == key)))
    );
    require!(!request.body.contains(KEY));
    let (system, turns, structured) = match wire {
        Wire::Messages => {
            require!(
                request.header("x-api-key") == KEY && request.header("anthropic-version") == "2026-10-21"
            );
            require!(body["max_tokens"].is_u64() && body["cache_control"]["type"] == "ephemeral");
            messages(list(&body["messages"]))?;
            (&body["system"], list(&body["messages"]), &body["output_config"]["format"]["schema"])
        }
        Wire::Responses => {
            require!(request.header("authorization") == format!("Bearer {KEY}") && body["store"] == false);
            responses(list(&body["input"]))?;
            (&body["instructions"], list(&body["input"]), &body["text"]["format"]["schema"])
        }
        Wire::Chat => {
            require!(
                request.header("authorization") == format!("Bearer {KEY}")
                    && body["messages"][0]["role"] == "system"
            );
            chat(&list(&body["messages"])[1..])?;
            (
                &body["messages"][0],
                &list(&body["messages"])[1..],
                &body["response_format"]["json_schema"]["schema"],
            )
        }
    };
    let mut asked =
        Asked { system: words(system), text: turns.iter().map(words).collect(), ..Asked::default() };
    asked.last = turns.last().map(words).unwrap_or_default();
    asked.schema = structured.is_object().then(|| structured.clone());
    for tool in list(&body["tools"]) {
        let tool = if wire == Wire::Chat { &tool["function"] } else { tool };
        let schema = &tool[if wire == Wire::Messages { "input_schema" } else { "parameters" }];
        require!(schema["type"] == "object" && tool["description"].is_string());
        // Responses makes a tool strict unless it is told not to.
        if tool["strict"].as_bool().unwrap_or(wire == Wire::Responses) {
            strict(schema)?;
        }
        asked.schema = asked.schema.or((tool["name"] == "submit").then(|| schema.clone()));
        asked.tools.push(tool["name"].as_str().ok_or("a tool has no name")?.into());
    }
    asked.schema.iter().try_for_each(strict)?;
    Ok(Asked { body, ..asked })
}

fn messages(turns: &[Value]) -> Result<(), String> {
    require!(turns.len() % 2 == 1);
    let mut open: Vec<&Value> = Vec::new();
    for (at, turn) in turns.iter().enumerate() {
        let blocks = list(&turn["content"]);
        let ids = |kind: &'static str, id: &'static str| {
            blocks.iter().filter(move |block| block["type"] == kind).map(move |block| &block[id])
        };
        require!(
            turn["role"] == ["user", "assistant"][at % 2]
                && !blocks.is_empty()
                && blocks.iter().all(|block| block["text"] != "")
        );
        require!(
            ids("tool_result", "tool_use_id").eq(open.iter().copied())
                && ids("tool_use", "input").all(Value::is_object)
        );
        require!(
            at % 2 == 0
                || blocks[0] == json!({ "type": "thinking", "thinking": "Hm.", "signature": "signed" })
        );
        open = ids("tool_use", "id").collect();
    }
    Ok(())
}

fn responses(items: &[Value]) -> Result<(), String> {
    let ids = |kind: &'static str| {
        items.iter().filter(move |item| item["type"] == kind).map(|item| &item["call_id"])
    };
    require!(ids("function_call").eq(ids("function_call_output")));
    require!(
        items.iter().filter(|item| item["encrypted_content"] == "sealed").count()
            >= ids("function_call").count()
    );
    Ok(())
}

fn chat(turns: &[Value]) -> Result<(), String> {
    let calls = || turns.iter().flat_map(|turn| list(&turn["tool_calls"]));
    require!(calls().map(|call| &call["id"]).eq(turns.iter().filter_map(|turn| turn.get("tool_call_id"))));
    require!(
        calls().all(|call| call["extra_content"] == "echo" && call["function"]["arguments"].is_string())
    );
    require!(turns.windows(2).all(|pair| pair[0]["role"] != pair[1]["role"] || pair[0]["role"] == "tool"));
    Ok(())
}

pub struct Said {
    pub text: String,
    pub call: Option<(&'static str, Value)>,
    pub cut: bool,
    pub number: usize,
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

/// Every reply uses 1,000 new and 4,000 cached tokens, and gives 100.
pub fn stream(wire: Wire, said: &Said) -> Response {
    let events = match wire {
        Wire::Messages => message_events(said),
        Wire::Responses => response_events(said),
        Wire::Chat => chat_events(said),
    };
    let events: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
    Response::new(200, "text/event-stream", events + if wire == Wire::Chat { "data: [DONE]\n\n" } else { "" })
}

fn message_events(said: &Said) -> Vec<Value> {
    let thought = vec![
        json!({ "type": "thinking_delta", "thinking": "Hm." }),
        json!({ "type": "signature_delta", "signature": "signed" }),
    ];
    let mut blocks = vec![(json!({ "type": "thinking", "thinking": "" }), thought)];
    if !said.text.is_empty() {
        blocks.push((
            json!({ "type": "text", "text": "" }),
            halves(&said.text).map(|text| json!({ "type": "text_delta", "text": text })).into(),
        ));
    }
    if let Some((name, arguments)) = &said.call {
        let pieces = halves(&arguments.to_string())
            .map(|json| json!({ "type": "input_json_delta", "partial_json": json }));
        blocks.push((
            json!({ "type": "tool_use", "id": format!("t{}", said.number), "name": name, "input": {} }),
            pieces.into(),
        ));
    }
    let usage = json!({ "input_tokens": 1000, "cache_read_input_tokens": 4000, "output_tokens": 1 });
    let mut events = vec![
        json!({ "type": "message_start", "message": { "content": [], "usage": usage } }),
        json!({ "type": "ping" }),
    ];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        events.extend(
            deltas
                .into_iter()
                .map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta })),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let stop = if said.cut { "max_tokens" } else { said.call.as_ref().map_or("end_turn", |_| "tool_use") };
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": { "output_tokens": 100 } }));
    events.push(json!({ "type": "message_stop" }));
    events
}

fn response_events(said: &Said) -> Vec<Value> {
    let mut output = vec![
        json!({ "type": "reasoning", "encrypted_content": "sealed" }),
        json!({ "type": "message", "role": "assistant", "content": [{ "type": "output_text", "text": said.text }] }),
    ];
    output.extend(said.call.iter().map(|(name, arguments)| {
        json!({ "type": "function_call", "call_id": format!("t{}", said.number), "name": name, "arguments": arguments.to_string() })
    }));
    let status = if said.cut { "incomplete" } else { "completed" };
    let usage = json!({ "input_tokens": 5000, "input_tokens_details": { "cached_tokens": 4000 }, "output_tokens": 100 });
    let end = json!({ "type": format!("response.{status}"), "response": { "status": status, "error": null, "output": output, "usage": usage } });
    halves(&said.text)
        .map(|delta| json!({ "type": "response.output_text.delta", "delta": delta }))
        .into_iter()
        .chain([end])
        .collect()
}

fn chat_events(said: &Said) -> Vec<Value> {
    let mut deltas: Vec<Value> = halves(&said.text).map(|content| json!({ "content": content })).into();
    if let Some((name, arguments)) = &said.call {
        let id = format!("t{}", said.number);
        deltas.push(json!({ "tool_calls": [{ "index": 0, "id": id, "extra_content": "echo", "function": { "name": name } }] }));
        deltas.extend(
            halves(&arguments.to_string())
                .map(|piece| json!({ "tool_calls": [{ "index": 0, "function": { "arguments": piece } }] })),
        );
    }
    let stop = if said.cut { "length" } else { said.call.as_ref().map_or("stop", |_| "tool_calls") };
    let usage = json!({ "prompt_tokens": 5000, "prompt_tokens_details": { "cached_tokens": 4000 }, "completion_tokens": 100 });
    let end = [
        json!({ "choices": [{ "delta": {}, "finish_reason": stop }] }),
        json!({ "choices": [], "usage": usage }),
    ];
    deltas
        .into_iter()
        .map(|delta| json!({ "choices": [{ "delta": delta, "finish_reason": null }] }))
        .chain(end)
        .collect()
}
