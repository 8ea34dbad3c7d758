//! `unstuck mcp`, spoken to line by line. `scripts/mcp.sh` tries it with the official client.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{Act, Lab, Model, has};
use crate::watch::{claim, published};

struct Client {
    server: Child,
    lines: Lines<BufReader<ChildStdout>>,
    last_id: u64,
    progress: Vec<String>,
}

impl Client {
    fn start(lab: &Lab) -> Self {
        let mut command = lab.command(&["mcp"]);
        let mut server =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let lines = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut client = Self { server, lines, last_id: 0, progress: Vec::new() };
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
        client.ask("initialize", hello);
        client.send(json!({ "method": "notifications/initialized" }));
        client
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        loop {
            let message: Value = serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap();
            if message["id"] == self.last_id {
                return message["result"].clone();
            }
            self.progress.extend(message["params"]["message"].as_str().map(str::to_owned));
        }
    }

    /// Whether it failed, and its text.
    fn call(&mut self, name: &str, arguments: Value) -> (bool, String) {
        let result = self.ask(
            "tools/call",
            json!({ "name": name, "arguments": arguments, "_meta": { "progressToken": 1 } }),
        );
        (result["isError"] == true, result["content"][0]["text"].as_str().unwrap().to_owned())
    }

    #[track_caller]
    fn gives(&mut self, name: &str, arguments: Value, words: &[&str]) {
        let (has_failed, text) = self.call(name, arguments);
        assert!(!has_failed, "{text}");
        has(&text, words);
    }

    fn end(mut self) {
        drop(self.server.stdin.take());
        assert!(self.server.wait().unwrap().success());
    }
}

#[test]
fn verify_needs_no_lab_and_no_path_leads_out_of_the_folder() {
    let lab = Lab::empty();
    lab.write("notes.md", claim("250.3", "data.csv"));
    lab.write("data.csv", "Town,Leaks\nHarbour,247.1\n");
    lab.write("../secret.md", "Secret");
    lab.write(".env", "KEY=1");
    std::os::unix::fs::symlink("../secret.md", lab.dir.join("link.md")).unwrap();
    let mut client = Client::start(&lab);
    client.gives("verify", json!({ "path": "notes.md" }), &["\"ok\":false", "247.1"]);
    has(&client.call("status", json!({})).1, &["is not in a lab", "the argument `lab`"]);
    has(&client.call("research", json!({ "text": "Why?" })).1, &["holds other files", "the argument `lab`"]);
    assert!(!lab.dir.join("unstuck.toml").exists());
    has(&client.call("verify", json!({ "file": "notes.md" })).1, &["unknown field `file`"]);
    for path in ["../secret.md", "link.md", "/etc/hostname", ".env", ".new", "new/../../secret.md"] {
        let calls = [
            ("verify", json!({ "path": path })),
            ("research", json!({ "text": "Why?", "sources": [path] })),
            ("research", json!({ "text": "Why?", "lab": path })),
            ("hunt", json!({ "text": "More", "check": "true", "start": path })),
        ];
        for (tool, arguments) in calls {
            has(&client.call(tool, arguments).1, &["is hidden, or outside"]);
        }
    }
    let brief = "---\nstart: ../secret.md\ncheck: `true`\n---\n# More";
    has(&client.call("hunt", json!({ "text": brief })).1, &["outside the folder"]);
    client.end();
}

#[test]
fn the_tools_say_what_they_cost_and_work_on_the_lab() {
    let model = Model::start();
    let lab = published(&model, "sources/audit.csv", "");
    let mut client = Client::start(&lab);
    let tools = client.ask("tools/list", json!({}))["tools"].as_array().unwrap().clone();
    let free = tools.iter().filter(|tool| tool["annotations"]["readOnlyHint"] == true);
    assert_eq!(
        Value::from_iter(free.map(|tool| tool["name"].clone())),
        json!(["verify", "status", "log", "search"])
    );

    client.gives("search", json!({ "query": "Harbour litres" }), &["247.1", "problems/p/sources/audit.csv"]);
    model.script([Act::Text(claim("247.1", "sources/audit.csv"))]);
    client.gives("ask", json!({ "problem": "p", "text": "Where?" }), &["Harbour loses 247.1"]);
    client.gives("add", json!({ "text": "unstuck.toml", "slug": "q" }), &["problems/q/problem.md"]);
    assert_eq!(lab.read("problems/q/problem.md"), "# unstuck.toml\n");
    client.gives("say", json!({ "problem": "q", "text": "Be brief." }), &["no_spec"]);
    client.gives(
        "research",
        json!({ "text": "What do pumps cost?" }),
        &["\"status\":\"published\"", "\"finding\":\"It costs little."],
    );
    has(&client.progress.join("\n"), &["[spec]", "[draft]", "[published]"]);
    client.gives("log", json!({ "problem": "p", "count": 1 }), &["[answer]"]);
    client.gives("status", json!({}), &["pumps-cost"]);

    let mut below = lab.clone();
    below.dir = lab.dir.join("problems");
    let mut confined = Client::start(&below);
    has(&confined.call("log", json!({})).1, &["outside the folder"]);
    confined.end();

    lab.commit(&[("unstuck.toml", "budget.total_usd = 0.001")]);
    let calls = model.asked().len();
    has(&client.call("research", json!({ "text": "And valves?" })).1, &["paused"]);
    assert_eq!(model.asked().len(), calls);
    client.end();
}

#[test]
fn cancelled_work_lands_its_cost_and_so_does_work_whose_client_has_gone() {
    for cancels in [true, false] {
        let model = Model::start();
        let lab = Lab::new(&model);
        model.script([Act::Fine, Act::Broken(crate::support::http::End::Stall)]);
        let mut client = Client::start(&lab);
        let params = json!({ "name": "research", "arguments": { "text": "Why?" } });
        client.send(json!({ "id": 99, "method": "tools/call", "params": params }));
        model.wait_for(2);
        if cancels {
            client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 99 } }));
            while !client.call("log", json!({})).1.contains("interrupted") {}
        }
        client.end();
        assert_eq!(lab.trailer("Cause"), "interrupted");
    }
}

#[test]
fn a_hunt_refuses_a_check_whose_script_is_elsewhere_and_tells_its_standing() {
    let model = Model::start();
    let lab = Lab::new(&model);
    lab.write("score.sh", "cat pick.txt");
    lab.write("pick.txt", "4\n");
    let hunt = |check| json!({ "text": "More", "check": check, "start": "pick.txt", "sources": ["score.sh"], "target": 9 });
    let mut client = Client::start(&lab);
    has(&client.call("hunt", hunt("sh score.sh")).1, &["cannot start", "under sources/"]);
    assert_eq!(model.asked().len(), 0);
    client.gives("hunt", hunt("sh sources/score.sh"), &["score 4", "Rounds: 1", "problems/more\""]);
    client.end();
}
