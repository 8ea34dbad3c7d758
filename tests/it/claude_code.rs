//! The `claude-code` provider, against a stand-in script. The real program is never run.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::model::plan;
use crate::support::{KEY, Lab, Model, has, lacks};

/// Notes its arguments, environment and input, and prints the next of the prepared results.
const STAND_IN: &str = r#"#!/bin/sh
cd "$HOME/calls" || exit 1
[ "$1" = --version ] && exec cat version
n=$(ls | grep -c '^args')
printf '<%s>' "$@" > "args$n"; env > "env$n"; cat > "input$n"
cat "result$n"
"#;

fn lab(results: &[Value]) -> Lab {
    let lab = Lab::briefed(&Model::start()).with("UNSTUCK_MODEL", "claude-code/opus");
    lab.write("../stand-in", STAND_IN);
    lab.write("../calls/version", "2.1.248 (Claude Code)");
    let script = lab.dir.join("../stand-in");
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
    results
        .iter()
        .enumerate()
        .for_each(|(n, result)| lab.write(&format!("../calls/result{n}"), result.to_string()));
    let config = format!("providers.claude-code.command = {script:?}\nlimits.retries = 0");
    lab.commit(&[("unstuck.toml", &config), ("problems/p/sources/notes.md", "It costs 7 dollars.")]);
    lab
}

fn success(field: &str, value: Value) -> Value {
    json!({ "subtype": "success", "is_error": false, field: value, "total_cost_usd": 0.01, "usage": { "input_tokens": 9, "output_tokens": 2 } })
}

#[test]
fn it_is_a_plain_model_whose_tool_calls_the_engine_runs() {
    let search = json!([{ "name": "search", "arguments": { "query": "cost" } }]);
    let lab = lab(&[
        success("structured_output", json!({ "tool_calls": search, "reply": null })),
        success("structured_output", json!({ "tool_calls": [], "reply": plan(1) })),
        success("result", json!({ "tool_calls": search }).to_string().into()),
        success("result", "“It costs 7 dollars” [n](../sources/notes.md)".into()),
    ]);
    has(&lab.wake(), &["[spec]"]);
    assert_eq!(
        ["Model", "Tokens-In", "Cost-USD"].map(|key| lab.trailer(key)),
        ["claude-code/opus", "18", "0.0200"]
    );
    has(
        &lab.read("../calls/args0"),
        &[
            "<--tools><>",
            "<--setting-sources><>",
            "<--strict-mcp-config>",
            "<--model><opus>",
            "<--json-schema>",
            "You plan",
        ],
    );
    lacks(&lab.read("../calls/env0"), &[KEY]);
    lab.wake();
    has(&lab.read("../calls/input3"), &["What does it cost?", "It costs 7 dollars."]);
    assert_eq!(
        lab.read("problems/p/artifacts/2026-03-01-m1-step-1.md"),
        "“It costs 7 dollars” [n](../sources/notes.md)\n"
    );
}

#[test]
fn an_error_under_exit_0_and_a_missing_program_are_outside_faults() {
    let lab = lab(&[
        json!({ "subtype": "success", "is_error": true, "result": "Not logged in. Please run /login", "total_cost_usd": 0.02 }),
    ]);
    lab.run(&["run"]).fails(3, &["Not logged in", "CLAUDE_CODE_OAUTH_TOKEN"]);
    assert_eq!(lab.trailer("Cost-USD"), "0.0200");
    std::fs::remove_file(lab.dir.join("../stand-in")).unwrap();
    lab.run(&["run"]).fails(3, &["cannot run", "stand-in"]);
}

#[test]
fn a_prompt_is_marked_as_not_typed_and_a_version_that_would_expand_it_gets_none() {
    let lab = lab(&[success("structured_output", json!({ "tool_calls": [], "reply": plan(1) }))]);
    lab.commit(&[("problems/p/problem.md", "# What is in @/some/path here?")]);
    lab.write("../calls/version", "2.1.99 (Claude Code)");
    lab.run(&["run"]).fails(3, &["2.1.99", "update it"]);
    has(&lab.run(&["doctor"]).out, &["2.1.99"]);
    assert_eq!(lab.list("../calls"), ["result0", "version"]);

    lab.write("../calls/version", "2.2.0 (Claude Code)");
    lab.wake();
    has(&lab.read("../calls/args0"), &["<--input-format><stream-json>"]);
    let input: Value = serde_json::from_str(&lab.read("../calls/input0")).unwrap();
    assert_eq!(input["client_composed"], true);
    has(input["message"]["content"].as_str().unwrap(), &["@/some/path"]);
}

#[test]
fn its_own_errors_and_its_usage_limit_are_shown() {
    let lab = lab(&[
        json!({ "subtype": "error_during_execution", "is_error": true, "errors": ["REAL CAUSE"] }),
        json!({ "subtype": "success", "is_error": true, "result": "You've hit your limit, resets 3pm" }),
    ]);
    lab.run(&["run"]).fails(3, &["REAL CAUSE"]);
    lab.run(&["run"]).fails(3, &["resets 3pm", "when the limit resets"]);
    assert_eq!(lab.trailer("Cause"), "credit");
}
