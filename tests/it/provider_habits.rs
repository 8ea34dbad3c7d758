//! What particular providers and compatible servers send, beyond the plain form of each format.

use std::time::Instant;

use serde_json::{Value, json};

use crate::providers::planned;
use crate::support::http::{Response, Server};
use crate::support::model::plan;
use crate::support::{Act, KEY, Lab, Model, Wire, has};

const DRAFT: &str = "“It costs 7 dollars” [n](../sources/notes.md)";
const ARTIFACT: &str = "problems/p/artifacts/2026-03-01-m1-cost.md";

fn stream(events: &[Value]) -> Act {
    let events: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
    Act::Http(Response::new(200, "text/event-stream", events + "data: [DONE]\n\n"))
}

fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "delta": delta }] })
}

fn chat_answer(text: &str, prompt_tokens: u64) -> Response {
    let choice = json!({ "message": { "content": text }, "finish_reason": "stop" });
    Response::json(200, json!({ "choices": [choice], "usage": { "prompt_tokens": prompt_tokens } }))
}

#[test]
fn fragments_of_reasoning_go_back_as_one_block_with_its_signature() {
    let model = Model::speaking(Wire::Chat);
    let lab = planned(&model, "");
    let piece = |field: &str, value: &str| {
        delta(json!({ "reasoning_details": [{ "type": "reasoning.text", "index": 0, field: value }] }))
    };
    let function = json!({ "name": "search", "arguments": r#"{"query": "cost"}"# });
    let call =
        json!({ "tool_calls": [{ "index": 0, "id": "t", "extra_content": "echo", "function": function }] });
    model.script([stream(&[
        piece("text", "Let me "),
        piece("text", "look."),
        piece("signature", "S"),
        delta(call),
    ])]);
    lab.wake();
    assert_eq!(
        model.last().body["messages"][2]["reasoning_details"],
        json!([{ "type": "reasoning.text", "index": 0, "text": "Let me look.", "signature": "S" }])
    );
}

#[test]
fn a_wait_in_the_body_is_kept_under_either_status() {
    let gemini = json!([{ "error": { "code": 429, "details": [{ "retryDelay": "3s" }] } }]);
    let in_stream = json!({ "error": { "message": "Rate limit reached. Please try again in 3s." } });
    for refusal in [Act::Http(Response::json(429, gemini)), stream(&[in_stream])] {
        let model = Model::speaking(Wire::Chat);
        let lab = planned(&model, "");
        model.script([refusal]);
        let started = Instant::now();
        has(&lab.wake(), &["[draft]"]);
        assert!(started.elapsed().as_secs() >= 3);
    }
}

#[test]
fn only_the_document_is_stored_and_all_of_it() {
    let (start, end) = DRAFT.split_at(DRAFT.find('[').unwrap());
    let message = |phase: &str, text: &str| json!({ "type": "message", "phase": phase, "content": [{ "type": "output_text", "text": text }] });
    let output = [message("commentary", "I will write it now."), message("final_answer", DRAFT)];
    let parts =
        json!([{ "type": "thinking", "thinking": [{ "text": "Hm." }] }, { "type": "text", "text": start }]);
    let pieces = [delta(json!({ "content": start })), delta(json!({ "content": end }))];
    let unspaced = format!("data:{}\r\ndata:{}\r\ndata:[DONE]", pieces[0], pieces[1]);
    let cases = [
        (Wire::Responses, Act::Http(Response::json(200, json!({ "status": "completed", "output": output })))),
        (Wire::Chat, Act::Text(format!("So the cost is 7.\n</think>\n\n{DRAFT}"))),
        (Wire::Messages, Act::Text(format!("Here it is:\n\n```markdown\n{DRAFT}\n```"))),
        (Wire::Chat, stream(&[delta(json!({ "content": parts })), pieces[1].clone()])),
        (Wire::Chat, Act::Http(Response::new(200, "application/json", unspaced))),
    ];
    for (wire, reply) in cases {
        let model = Model::speaking(wire);
        let lab = planned(&model, "");
        model.script([reply]);
        lab.wake();
        assert_eq!((lab.read(ARTIFACT), model.asked().len()), (format!("{DRAFT}\n"), 1));
    }
}

#[test]
fn a_refusal_that_names_no_parameter_gets_one_plainer_request() {
    let model = Model::speaking(Wire::Chat);
    let lab = Lab::briefed(&model);
    model.script([Act::error(400, "Invalid input"), Act::error(400, "Invalid input")]);
    lab.run(&["run"]).fails(3, &["Invalid input"]);
    model.script([Act::error(400, "Invalid input"), Act::Json(plan(1))]);
    has(&lab.wake(), &["[spec]"]);
    let is_strict =
        model.asked().into_iter().map(|asked| asked.body.to_string().contains(r#""strict":true"#));
    assert_eq!(Vec::from_iter(is_strict), [true, false, true, false]);
}

#[test]
fn an_azure_address_keeps_its_path_and_query_and_gets_its_own_header() {
    let server = Server::start(|_| chat_answer(DRAFT, 10));
    let endpoint = "/openai/deployments/mine/chat/completions?api-version=2024-10-21";
    for base in [endpoint, &endpoint.replace("/chat/completions", "")] {
        let lab = planned(&Model::speaking(Wire::Chat), "").with("OPENAI_BASE_URL", &server.url(base));
        has(&lab.wake(), &["[draft]"]);
        let request = server.seen().pop().unwrap();
        assert_eq!((request.path.as_str(), request.header("api-key")), (endpoint, KEY));
    }
}

#[test]
fn what_cannot_pass_shows_its_real_cause_and_is_not_retried() {
    let details = json!({ "category": "cyber", "explanation": "REAL CAUSE" });
    let raw = json!({ "error": { "message": "REAL CAUSE" } }).to_string();
    let cases = [
        (
            Wire::Messages,
            json!({ "content": [], "stop_reason": "refusal", "stop_details": details }),
            "refusal",
        ),
        (
            Wire::Responses,
            json!({ "error": { "code": "invalid_prompt", "message": "REAL CAUSE" } }),
            "refusal",
        ),
        (
            Wire::Chat,
            json!({ "error": { "code": 400, "message": "No", "metadata": { "raw": raw } } }),
            "request",
        ),
    ];
    for (wire, answer, cause) in cases {
        let model = Model::speaking(wire);
        let lab = planned(&model, "");
        model.script([Act::Http(Response::json(200, answer))]);
        lab.run(&["run"]).fails(3, &["REAL CAUSE"]);
        assert_eq!((lab.trailer("Cause").as_str(), model.asked().len()), (cause, 1));
    }
}

#[test]
fn a_draft_whose_task_ollama_dropped_does_not_land() {
    for (context, code) in [(1_024, 3), (32_768, 0)] {
        let server = Server::start(move |request| match request.path.as_str() {
            "/api/ps" => {
                Response::json(200, json!({ "models": [{ "name": "m:latest", "context_length": context }] }))
            }
            _ => chat_answer(DRAFT, 1_000),
        });
        let lab = planned(&Model::start(), "").with("UNSTUCK_MODEL", "ollama/m");
        let ran = lab.clone().with("OLLAMA_BASE_URL", &server.url("/v1")).run(&["run"]);
        assert_eq!((ran.code, ran.err.contains("OLLAMA_CONTEXT_LENGTH")), (code, code == 3), "{ran:?}");
        assert_eq!(lab.dir.join(ARTIFACT).exists(), code == 0);
    }
}

#[test]
fn doctor_tries_an_openrouter_key_where_it_is_needed() {
    let server = Server::start(|request| match request.path.as_str() {
        "/key" if !request.header("authorization").ends_with(KEY) => Response::status(401),
        _ => Response::json(200, json!({ "data": [{ "id": "a/b" }, { "id": "a/c" }] })),
    });
    let lab = Lab::briefed(&Model::start())
        .with("UNSTUCK_MODEL", "openrouter/a/b")
        .with("OPENROUTER_BASE_URL", &server.url(""));
    lab.clone().with("OPENROUTER_API_KEY", KEY).run(&["doctor"]).ok();
    let ran = lab.with("OPENROUTER_API_KEY", "a-wrong-key").run(&["doctor"]);
    assert_eq!((ran.code, ran.out.contains("put a valid key in OPENROUTER_API_KEY")), (1, true), "{ran:?}");
}
