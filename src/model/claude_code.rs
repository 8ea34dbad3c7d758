//! The owner's coding-agent program and subscription, as a plain model with its own tools off.
//!
//! The program takes one prompt and keeps no conversation, so each call carries the whole of it, and calls to
//! the engine's tools travel as JSON in the reply.

use std::process::Stdio;
use std::time::Duration;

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
use crate::text::re;

/// What the program needs to run and sign in. An API key would override the subscription, so it is not here.
const PASSED_ON: &str = "PATH HOME USER LANG TMPDIR XDG_CONFIG_HOME CLAUDE_CONFIG_DIR CLAUDE_CODE_OAUTH_TOKEN \
    HTTPS_PROXY HTTP_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS";

/// The first version that leaves a prompt as it is. An older one replaces `@/a/path` in it, which a web page may
/// hold, with the content of that file.
const OLDEST_VERSION: [u32; 3] = [2, 1, 248];

fn program(command: &str, env: &Env) -> tokio::process::Command {
    let mut program = tokio::process::Command::new(command);
    program.env_clear().envs(PASSED_ON.split_whitespace().filter_map(|name| Some((name, env.get(name)?))));
    program.kill_on_drop(true);
    program
}

/// This must pass before any prompt is sent.
pub async fn check_version(command: &str, env: &Env) -> Result<(), ProviderError> {
    let unusable = |why: String| ProviderError::new(ProviderErrorKind::Model, why);
    let asked = program(command, env).arg("--version").stdin(Stdio::null()).output();
    let output = (tokio::time::timeout(Duration::from_secs(30), asked).await)
        .map_err(|_| ProviderError::transient(format!("`{command} --version` gave no answer")))?
        .map_err(|error| unusable(format!("cannot run `{command}`: {error}")))?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let found = re!(r"(\d+)\.(\d+)\.(\d+)").captures(&printed);
    if found
        .as_ref()
        .is_some_and(|found| [1, 2, 3].map(|part| found[part].parse().unwrap_or(0)) >= OLDEST_VERSION)
    {
        return Ok(());
    }
    let (version, [major, minor, patch]) =
        (found.as_ref().map_or("unknown", |found| &found[0]), OLDEST_VERSION);
    Err(unusable(format!(
        "the version of `{command}` is {version}, and before {major}.{minor}.{patch} it lets a page's text read your files"
    )))
}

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
    let mut child = program(command, env)
        .args(["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"])
        .args(["--no-session-persistence", "--strict-mcp-config"])
        .args(["--tools", "", "--setting-sources", "", "--model", model, "--system-prompt", &system])
        .args(
            (reservation.room > Usd::ZERO)
                .then(|| ["--max-budget-usd".into(), reservation.room.exact()])
                .into_iter()
                .flatten(),
        )
        .args(schema.iter().flat_map(|schema| ["--json-schema".into(), schema.to_string()]))
        .current_dir(folder.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| failed(&error))?;
    reservation.record_estimate(Usage {
        input: request.prompt_tokens(),
        output: request.max_tokens,
        ..Usage::default()
    });
    let stdin = child.stdin.take();
    // `client_composed` says that no person typed this, so that neither `@paths` nor `/commands` in it are acted on.
    let message = json!({
        "type": "user",
        "session_id": "",
        "parent_tool_use_id": null,
        "message": { "role": "user", "content": conversation },
        "client_composed": true,
    });
    // A program that exits without reading has its reason in its output.
    let write = async move { stdin?.write_all(format!("{message}\n").as_bytes()).await.ok() };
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
        return Err(reported_error(command, result, &printed));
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

/// The cause of a failed run, from its result and from the other messages that it printed.
fn reported_error(command: &str, result: &Value, printed: &[Value]) -> ProviderError {
    let subtype = result["subtype"].as_str().filter(|subtype| *subtype != "success");
    let errors = result["errors"].as_array().into_iter().flatten();
    let words: Vec<&str> = [&result["result"]].into_iter().chain(errors).filter_map(Value::as_str).collect();
    let message = format!("`{command}` reported {}: {}", subtype.unwrap_or("an error"), words.join("; "));
    let is_limited = printed.iter().any(|event| event["rate_limit_info"]["status"] == "rejected")
        || re!(
            r"(?i)hit your (?:\S+ )?limit|usage limit reached|limit reached\W+resets|out of (?:extra )?usage"
        )
        .is_match(&message);
    if subtype == Some("error_max_budget_usd") {
        ProviderError::new(ProviderErrorKind::PhaseCap, message)
    } else if is_limited {
        ProviderError::new(ProviderErrorKind::UsageLimit, message)
    } else if result["stop_reason"] == "refusal" {
        ProviderError::new(ProviderErrorKind::Refusal, message)
    } else {
        let status = result["api_error_status"].as_u64().and_then(|status| status.try_into().ok());
        ProviderError::classify(status.unwrap_or(200), &message, None)
    }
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
