//! The `claude-code` provider, against a stand-in script. The real program is never run.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::model::plan;
use crate::support::{KEY, Lab, Model, has, lacks};

/// Notes its arguments, environment and input, and prints the next of the prepared results.
const STAND_IN: &str = r#"#!/bin/sh
cd "$HOME/calls" || exit 1
n=$(ls | grep -c '^args')
printf '<%s>' "$@" > "args$n"; env > "env$n"; cat > "input$n"
cat "result$n"
"#;

fn lab(results: &[Value]) -> Lab {
    let lab = Lab::briefed(&Model::start()).with("UNSTUCK_MODEL", "claude-code/opus");
    lab.write("../stand-in", STAND_IN);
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
