//! The owner's coding-agent program and subscription, as a plain model with its own tools off.
//!
//! The program takes one prompt and keeps no conversation, so each call carries the whole of it, and calls to
//! the engine's tools travel as JSON in the reply.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::error::{ProviderError, ProviderErrorKind};
use super::types::{Call, Reply, Request, SUBMIT, Stop, json_objects, object_of};
use super::wire::{self, portable};
use crate::env::Env;
use crate::lab::config::Wire;
use crate::lab::money::Usd;
use crate::meter::{Reservation, Usage};
use crate::prompt;

/// What the program needs to run and sign in. An API key would override the subscription, so it is not here.
const PASSED_ON: &str = "PATH HOME USER LANG TMPDIR XDG_CONFIG_HOME CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN \
    HTTPS_PROXY HTTP_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS";

pub async fn call(
    (command, model): (&str, &str),
    request: &Request,
    env: &Env,
    reservation: &Reservation<'_>,
) -> Result<Reply, ProviderError> {
    let failed = |error: &dyn std::fmt::Display| {
        ProviderError::new(ProviderErrorKind::Model, format!("cannot run `{command}`: {error}"))
    };
    let tools: Vec<_> = request.tools.iter().filter(|tool| tool.name != SUBMIT).collect();
    let schema = schema(request);
    let vars = json!({ "system": request.system, "tools": tools, "typed": schema.is_some(), "turns": request.turns });
    let system =
        prompt::render(prompt::embed!("engine/plain-system"), &vars).map_err(|error| failed(&error))?;
    let conversation =
        prompt::render(prompt::embed!("engine/plain-turns"), &vars).map_err(|error| failed(&error))?;

    // An empty folder, so that no project's hooks or instructions are picked up.
    let folder = tempfile::tempdir().map_err(|error| failed(&error))?;
    let mut child = tokio::process::Command::new(command)
        .args(["-p", "--output-format", "json", "--no-session-persistence", "--strict-mcp-config"])
        .args(["--tools", "", "--setting-sources", "", "--model", model, "--system-prompt", &system])
        .args(
            (reservation.room > Usd::ZERO)
                .then(|| ["--max-budget-usd".into(), reservation.room.exact()])
                .into_iter()
                .flatten(),
        )
        .args(schema.iter().flat_map(|schema| ["--json-schema".into(), schema.to_string()]))
        .env_clear()
        .envs(PASSED_ON.split_whitespace().filter_map(|name| Some((name, env.get(name)?))))
        .current_dir(folder.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| failed(&error))?;
    reservation.record_estimate(Usage {
        input: request.prompt_tokens(),
        output: request.max_tokens,
        ..Usage::default()
    });
    let stdin = child.stdin.take();
    // A program that exits without reading has its reason in its output.
    let write = async move { stdin?.write_all(conversation.as_bytes()).await.ok() };
    let (_, output) = tokio::join!(write, child.wait_with_output());
    let output = output.map_err(|error| failed(&error))?;

    let printed = json_objects(&String::from_utf8_lossy(&output.stdout));
    let Some(result) = printed.iter().rfind(|object| {
        ["result", "is_error", "structured_output"].iter().any(|key| object.get(key).is_some())
    }) else {
        let reply_text =
            String::from_utf8_lossy(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
        return Err(ProviderError::classify(
            200,
            &format!("`{command}` gave no result ({}): {reply_text}", output.status),
            None,
        ));
    };
    // Its usage and stop reason are in the Messages format.
    let mut reply = wire::format_for(Wire::Messages).reply(result);
    reply.usage.billed = result["total_cost_usd"].as_f64().and_then(|cost| cost.try_into().ok());
    reservation.charge(&reply.usage);
    let text = result["result"].as_str().unwrap_or_default();
    if result["is_error"] == true
        || !output.status.success()
        || result["subtype"].as_str().is_some_and(|kind| kind != "success")
    {
        let kind = result["subtype"].as_str().filter(|kind| *kind != "success").unwrap_or("an error");
        return Err(ProviderError::classify(200, &format!("`{command}` reported {kind}: {text}"), None));
    }
    let structured = result.get("structured_output").filter(|output| output.is_object());
    let (text, calls) = unwrap(structured.map_or(text.to_owned(), Value::to_string), !tools.is_empty());
    Ok(Reply {
        text,
        calls,
        stop: if reply.stop == Stop::Length { Stop::Length } else { Stop::Done },
        ..reply
    })
}

/// With tools, a typed reply is wrapped so that the model can call them instead.
fn schema(request: &Request) -> Option<Value> {
    let Some(submit) = request.tools.iter().find(|tool| tool.name == SUBMIT) else {
        return request.schema.as_ref().map(portable);
    };
    let object =
        |fields: [(&str, Value); 2]| object_of(fields.map(|(name, schema)| (name.to_owned(), schema)));
    let call = |tool: &super::ToolSpec| {
        object([
            ("name", json!({ "type": "string", "enum": [tool.name] })),
            ("arguments", portable(&tool.schema)),
        ])
    };
    let calls: Vec<Value> = request.tools.iter().filter(|tool| tool.name != SUBMIT).map(call).collect();
    Some(object([
        ("tool_calls", json!({ "type": "array", "items": { "anyOf": calls } })),
        ("reply", json!({ "anyOf": [portable(&submit.schema), { "type": "null" }] })),
    ]))
}

/// The reply's own text, or else the calls that it asks for.
fn unwrap(text: String, has_tools: bool) -> (String, Vec<Call>) {
    let wrapper = json_objects(&text).into_iter().find(|object| has_tools && object["tool_calls"].is_array());
    match wrapper {
        Some(wrapper) if wrapper["reply"].is_object() => (wrapper["reply"].to_string(), Vec::new()),
        Some(wrapper) => {
            let call = |call: &Value| Call {
                id: String::new(),
                name: call["name"].as_str().unwrap_or_default().to_owned(),
                arguments: call["arguments"].clone(),
            };
            (String::new(), wrapper["tool_calls"].as_array().into_iter().flatten().map(call).collect())
        }
        None => (text, Vec::new()),
    }
}
