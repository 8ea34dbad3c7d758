//! A scripted provider. It rejects what the real services would, and fails the test if it had to, or if a
//! scripted reply was never asked for.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::http::{Response, Server};
use super::wire::{self, Said};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Wire {
    Messages,
    Responses,
    Chat,
}

pub enum Act {
    /// A sound reply for whichever role asks.
    Fine,
    /// A review in which the first check fails.
    Fail,
    Text(String),
    /// A draft that says this, and passes the checks of code.
    Sound(&'static str),
    /// A fact-check in which no claim is supported.
    Deny,
    /// A typed reply, by the means that the request offers.
    Json(Value),
    Call(&'static str, Value),
    /// Text that ends at the limit on output.
    Cut(&'static str),
    /// Half of a sound reply, and then the connection ends or stalls.
    Broken(super::http::End),
    Http(Response),
    /// Does something while the phase is waiting, then gives a sound reply.
    Meanwhile(Box<dyn FnOnce() + Send>),
}

impl Act {
    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::Http(Response::json(status, json!({ "error": { "message": message } })))
    }
}

/// A request in no particular format.
#[derive(Debug, Clone, Default)]
pub struct Asked {
    pub body: Value,
    pub system: String,
    /// Everything but the system prompt.
    pub text: String,
    /// The content of the last message.
    pub last: String,
    pub tools: Vec<String>,
    pub schema: Option<Value>,
}

type Policy = Arc<dyn Fn(&Asked) -> Act + Send + Sync>;

#[derive(Default)]
struct State {
    script: VecDeque<Act>,
    policy: Option<Policy>,
    asked: Vec<Asked>,
    rejected: Vec<String>,
}

pub struct Model {
    pub wire: Wire,
    pub server: Server,
    state: Arc<Mutex<State>>,
}

pub const REPORT: &str = "# It costs little\n\n## Finding\n\nIt costs little.\n\n## Evidence\n\nSee [the brief](../problem.md).\n\n\
    ## Limits\n\nFew.\n\n## Next steps\n\nAsk.";

pub fn plan(milestones: usize) -> Value {
    let milestone = |n| json!({ "title": format!("Step {n}"), "task": "Find it.", "artifact_format": "A note", "criteria": ["Names it"], "skill": "none" });
    json!({ "title": "T", "objective": "O", "milestones": Value::from_iter((1..=milestones).map(milestone)) })
}

pub fn scouting(title: &str, rejected: &str) -> Value {
    let brief = json!({ "title": title, "at_stake": "Much.", "why_stuck": "Unowned.", "desk_research": "A map.", "sources": [] });
    json!({ "rejected": [{ "reason": "Solved.", "title": rejected }], "brief": brief })
}

pub fn review(schema: &Value, first_passes: bool) -> Value {
    let keys = schema["properties"]["checks"]["required"]
        .as_array()
        .unwrap()
        .iter()
        .map(|key| key.as_str().unwrap());
    let checks =
        keys.enumerate().map(|(at, key)| (key, json!({ "reason": "SEEN", "pass": at > 0 || first_passes })));
    json!({ "checks": Value::from_iter(checks), "critique": if first_passes { "" } else { "MEND THIS" } })
}

/// These words, and a quotation from the brief's first line that code can check with no model.
pub fn sound(asked: &Asked, words: &str) -> String {
    let brief =
        asked.text.split("<brief>\n").nth(1).and_then(|brief| brief.lines().next()).unwrap_or_default();
    format!("{words}\n\n“{}” ([brief](../problem.md))", brief.trim_start_matches("# "))
}

/// Rules on every claim, quoting the start of its passages.
fn rulings(asked: &Asked, pass: bool) -> Value {
    let passages =
        asked.text.split("<data source=\"passages\">\n").skip(1).map(|rest| rest.lines().next().unwrap());
    let ruling = |(passage, n): (&str, usize)| {
        (format!("claim_{n}"), json!({ "quote": passage, "reason": "RULED", "pass": pass }))
    };
    json!({ "claims": Value::from_iter(passages.zip(1..).map(ruling)) })
}

fn fine(asked: &Asked, number: usize) -> Act {
    let Some(schema) = &asked.schema else {
        return Act::Text(if asked.text.contains("Write the report") {
            REPORT.into()
        } else {
            sound(asked, &format!("DRAFT {}.", "I".repeat(number % 50)))
        });
    };
    Act::Json(match schema["required"].as_array().unwrap().last().unwrap().as_str().unwrap() {
        "brief" => scouting("Why is lead paint still sold?", "Ship noise"),
        "milestones" => plan(1),
        "critique" => review(schema, true),
        "claims" => rulings(asked, true),
        "wrong_tests" => json!({ "reason": "REVIEWED", "verdict": "accept", "wrong_tests": [] }),
        "finding_stands" => json!({ "note": "A figure has moved.", "finding_stands": true }),
        "synonyms" => json!({ "synonyms": ["price"] }),
        "posts" => json!({ "posts": ["It costs little.", "But we are not sure."] }),
        other => panic!("no sound reply is known for `{other}`"),
    })
}

fn perform(act: Act, wire: Wire, asked: &Asked, number: usize) -> Response {
    let said = |text: &str, call, cut| wire::stream(wire, &Said { text: text.into(), call, cut, number });
    match act {
        Act::Fine => perform(fine(asked, number), wire, asked, number),
        Act::Fail => perform(Act::Json(review(asked.schema.as_ref().unwrap(), false)), wire, asked, number),
        Act::Sound(words) => said(&sound(asked, words), None, false),
        Act::Deny => perform(Act::Json(rulings(asked, false)), wire, asked, number),
        Act::Text(text) => said(&text, None, false),
        Act::Json(json) if asked.tools.is_empty() => said(&json.to_string(), None, false),
        Act::Json(json) => said("", Some(("submit", json)), false),
        Act::Call(name, arguments) => said("Let me look.", Some((name, arguments)), false),
        Act::Cut(text) => said(text, None, true),
        Act::Broken(end) => {
            let mut response =
                said("A reply that never reaches its end, though it is long enough.", None, false)
                    .ending(end);
            response.body.truncate(String::from_utf8_lossy(&response.body).find("enough").unwrap());
            response
        }
        Act::Http(response) => response,
        Act::Meanwhile(act) => {
            act();
            perform(Act::Fine, wire, asked, number)
        }
    }
}

impl Model {
    pub fn start() -> Self {
        Self::speaking(Wire::Messages)
    }

    pub fn speaking(wire: Wire) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        let server = Server::start(move |request| {
            if request.method == "GET" {
                let models =
                    json!({ "data": [{ "id": "claude-sonnet-5-6-20261101" }, { "id": "gpt-6.2-sol" }] });
                let has_key = request.headers.values().any(|value| value.ends_with(super::KEY));
                return if has_key { Response::json(200, models) } else { Response::status(401) };
            }
            let mut state = shared.lock().unwrap();
            match wire::read(wire, request) {
                Ok(asked) => {
                    let policy = state.policy.clone();
                    state.asked.push(if policy.is_some() { Asked::default() } else { asked.clone() });
                    let (act, number) = (state.script.pop_front(), state.asked.len());
                    drop(state);
                    let act = act.or_else(|| Some(policy?(&asked))).unwrap_or(Act::Fine);
                    perform(act, wire, &asked, number)
                }
                Err(why) => {
                    state.rejected.push(format!("{why} in {}", request.body));
                    Response::json(400, json!({ "error": { "message": "malformed" } }))
                }
            }
        });
        Self { wire, server, state }
    }

    /// The next replies. When they run out, every reply is [`Act::Fine`].
    pub fn script(&self, acts: impl IntoIterator<Item = Act>) {
        self.state.lock().unwrap().script.extend(acts);
    }

    /// Lets a function answer in place of [`Act::Fine`]. Requests are then counted and not kept.
    pub fn steer(&self, policy: impl Fn(&Asked) -> Act + Send + Sync + 'static) {
        self.state.lock().unwrap().policy = Some(Arc::new(policy));
    }

    /// Returns once so many requests have come.
    pub fn wait_for(&self, requests: usize) {
        let has_come = |_| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            self.state.lock().unwrap().asked.len() >= requests
        };
        assert!((0..6000).any(has_come), "request {requests} never came");
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.state.lock().unwrap().asked.clone()
    }

    pub fn last(&self) -> Asked {
        self.asked().pop().unwrap()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        let state = self.state.lock().unwrap();
        assert!(state.rejected.is_empty() || std::thread::panicking(), "{:#?}", state.rejected);
        assert!(
            state.script.is_empty() || std::thread::panicking(),
            "{} scripted replies were not used",
            state.script.len()
        );
        state.rejected.iter().for_each(|why| eprintln!("rejected: {why}"));
    }
}
