//! Each format against a strict fake, and each way that a provider fails.

use std::sync::Arc;

use serde_json::json;

use crate::support::http::{End, Response, Server};
use crate::support::{Act, KEY, Lab, Model, Wire, has, lacks};

const WIRES: [Wire; 3] = [Wire::Messages, Wire::Responses, Wire::Chat];

pub fn planned(model: &Model, config: &str) -> Lab {
    let lab = Lab::planned(model);
    let format = if model.wire == Wire::Responses { "providers.openai.format = \"responses\"" } else { "" };
    lab.commit(&[
        ("unstuck.toml", &format!("{format}\n{config}")),
        ("problems/p/sources/notes.md", "It costs 7 dollars."),
    ]);
    lab
}

#[test]
fn every_format_runs_tools_and_typed_replies_and_counts_the_cost() {
    for wire in WIRES {
        let model = Model::speaking(wire);
        let lab = planned(&model, "");
        model.script([
            Act::Call("search", json!({ "query": "cost" })),
            Act::Call("read", json!({ "path": "../sources/notes.md" })),
        ]);
        lab.wake();
        has(&model.last().last, &["It costs 7 dollars."]);
        assert_eq!(
            ["Tokens-In", "Tokens-Out", "Cost-USD"].map(|key| lab.trailer(key)),
            ["15000", "300", "0.0102"],
            "{wire:?}"
        );

        // What was sent before is sent again unchanged, so that it can come from the cache.
        let turns = if wire == Wire::Responses { "input" } else { "messages" };
        for pair in model.asked().windows(2) {
            assert!(
                pair[1].body[turns].as_array().unwrap().starts_with(pair[0].body[turns].as_array().unwrap())
            );
            assert_eq!((&pair[0].system, &pair[0].body["tools"]), (&pair[1].system, &pair[1].body["tools"]));
        }
        has(&lab.run(&["run", "--phases", "2"]).ok().out, &["[pass]", "[published]"]);
    }
}

#[test]
fn a_stream_that_breaks_or_stalls_is_tried_again_and_paid_for() {
    for (wire, end) in WIRES.into_iter().zip([End::Stall, End::Close, End::Close]) {
        let model = Model::speaking(wire);
        let lab = planned(&model, "limits.silence_seconds = 2");
        model.script([Act::Broken(end)]);
        lab.wake();
        has(&lab.read("problems/p/artifacts/2026-03-01-m1-cost.md"), &["DRAFT II."]);
        assert!(lab.trailer("Cost-USD").parse::<f64>().unwrap() > 0.0034, "{wire:?}");
    }
}

#[test]
fn an_empty_answer_is_retried_and_then_an_error_never_an_artifact() {
    let empties = [
        json!({ "choices": [] }),
        json!({ "choices": [{ "message": { "content": null }, "finish_reason": "stop" }] }),
        json!({ "error": { "message": "upstream fell over" } }),
    ];
    let model = Model::speaking(Wire::Chat);
    let lab = planned(&model, "limits.retries = 1");
    for empty in empties {
        model.script([0; 2].map(|_| Act::Http(Response::json(200, empty.clone()))));
        lab.run(&["run"]).fails(3, &["openai/gpt-6.2-sol"]);
    }
    assert!(lab.list("problems/p/artifacts").is_empty());
    assert_eq!(
        lab.git(&["log", "--format=%s", "--grep=^\\[error"]),
        "[error] p: generate stopped (provider)"
    );
}

#[test]
fn a_server_that_does_not_stream_is_understood() {
    let model = Model::speaking(Wire::Chat);
    let lab = planned(&model, "");
    let answer = json!({ "choices": [{ "message": { "content": "<think>hm</think>\n“It costs 7 dollars” [n](../sources/notes.md)" }, "finish_reason": "stop" }], "usage": { "cost": 0.5 } });
    model.script([Act::Http(Response::json(200, answer))]);
    lab.wake();
    assert_eq!(
        (lab.read("problems/p/artifacts/2026-03-01-m1-cost.md"), lab.trailer("Cost-USD")),
        ("“It costs 7 dollars” [n](../sources/notes.md)\n".into(), "0.5000".into())
    );
}

#[test]
fn throttling_is_waited_out_as_asked() {
    let model = Model::start();
    let lab = planned(&model, "");
    model.script([Act::Http(Response::status(429).header("retry-after", "2"))]);
    let started = std::time::Instant::now();
    has(&lab.wake(), &["[draft]"]);
    assert!(started.elapsed().as_secs() >= 2);
}

#[test]
fn a_rejected_parameter_is_adapted_from_the_error() {
    let model = Model::speaking(Wire::Chat);
    let lab = planned(&model, "");
    model.script([
        Act::error(400, "Unsupported parameter: 'max_tokens'"),
        Act::error(400, "unknown field `stream_options`"),
    ]);
    lab.wake();
    let body = model.last().body;
    assert!(
        body["max_completion_tokens"].is_u64()
            && body["max_tokens"].is_null()
            && body["stream_options"].is_null()
    );
}

#[test]
fn a_request_that_is_too_large_gets_smaller() {
    let model = Model::start();
    let lab = planned(&model, "");
    lab.commit(&[("problems/p/sources/long.txt", &"filler ".repeat(3000))]);
    model.script([
        Act::Call("read", json!({ "path": "long.txt" })),
        Act::error(429, "Request too large for this tier"),
    ]);
    has(&lab.wake(), &["[draft]"]);
    assert!(model.last().text.len() < model.asked()[1].text.len() * 2 / 3);
}

#[test]
fn no_credit_is_not_retried_and_the_tiers_next_model_takes_over_the_conversation() {
    let (first, second) = (Model::start(), Model::speaking(Wire::Responses));
    let config = format!(
        "models.standard = [\"gemini/keyless\", \"anthropic/claude-sonnet-5-6\", \"spare/new-model\"]\n\
         [providers.spare]\nbase_url = \"{}\"\nkey_env = \"SPARE\"\nformat = \"responses\"",
        second.server.url("/v1")
    );
    let lab = planned(&first, &config).with("UNSTUCK_MODEL", "").with("SPARE", KEY);
    first.script([Act::text("..."), Act::error(400, "Your credit balance is too low")]);
    let ran = lab.run(&["run"]).ok();
    has(&ran.err, &["GEMINI_API_KEY", "credit balance", "[prices.\"spare/new-model\"]"]);
    has(&second.last().text, &["the document is empty"]);
    assert_eq!(
        (first.asked().len(), lab.trailer("Model")),
        (2, "anthropic/claude-sonnet-5-6\nspare/new-model".into())
    );
    assert_eq!(lab.trailer("Cost-USD"), "0.0170");
}

#[test]
fn a_wrong_key_is_named_once_and_never_shown() {
    let model = Model::start();
    let lab = planned(&model, "");
    let before = lab.commits();
    for _ in 0..2 {
        model.script([Act::error(401, &format!("bad key {KEY}"))]);
        lab.run(&["run"]).fails(3, &["ANTHROPIC_API_KEY", "HTTP 401"]);
    }
    assert_eq!(lab.commits(), before + 1);
    lacks(&lab.git(&["show"]), &[KEY]);
    has(&lab.wake(), &["[draft]"]);
}

#[test]
fn https_works_and_an_unknown_certificate_does_not() {
    let signed = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = rustls::pki_types::PrivateKeyDer::Pkcs8(signed.signing_key.serialize_der().into());
    let config =
        rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![signed.cert.der().clone()], key);
    let config = Arc::new(config.unwrap());
    let server = Server::over(
        move |stream| {
            rustls::StreamOwned::new(rustls::ServerConnection::new(Arc::clone(&config)).unwrap(), stream)
        },
        |_| {
            Response::json(
                200,
                json!({ "content": [{ "type": "text", "text": "Over TLS." }], "stop_reason": "end_turn" }),
            )
        },
    );
    let lab = planned(&Model::start(), "limits.retries = 0")
        .with("ANTHROPIC_BASE_URL", &server.url("").replace("http", "https"));
    lab.run(&["run"]).fails(3, &["certificate"]);
    if cfg!(target_os = "linux") {
        lab.write("../ca.pem", signed.cert.pem());
        has(&lab.with("SSL_CERT_FILE", "../ca.pem").wake(), &["[draft]"]);
    }
}
