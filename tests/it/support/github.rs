//! A stateful stand-in for GitHub's issues.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::Lab;
use super::http::{Request, Response, Server};

pub const TOKEN: &str = "ghs_0123456789abcdef";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mood {
    #[default]
    Fine,
    Down,
    /// Opens the issue, and then answers with an error.
    Forgetful,
    /// Refuses to say who may write.
    RateLimited,
}

#[derive(Default)]
pub struct State {
    pub issues: Vec<Value>,
    pub comments: Vec<Value>,
    pub mood: Mood,
    /// When comments are written. By default that is later than any wake.
    pub now: Option<String>,
}

impl State {
    /// The user `owner` may write, and nobody else.
    pub fn comment(&mut self, issue: usize, user: &str, body: &str) -> &mut Value {
        let time = self.now.as_deref().unwrap_or("2030-01-01T00:00:00Z");
        let id = self.comments.len() + 1;
        self.comments.push(json!({ "id": id, "body": body, "user": { "login": user }, "issue_url": format!("/issues/{issue}"), "created_at": time, "updated_at": time }));
        &mut self.comments[id - 1]
    }

    pub fn open_labelled(&mut self, user: &str, title: &str, body: &str) {
        let number = self.issues.len() + 1;
        self.issues.push(json!({ "number": number, "state": "open", "title": title, "body": body, "user": { "login": user }, "labels": [{ "name": "unstuck" }] }));
    }

    /// What the lab has written.
    pub fn answers(&self) -> Vec<String> {
        let own = self.comments.iter().filter(|comment| comment["user"]["login"] == "lab");
        own.map(|comment| comment["body"].as_str().unwrap().replace('\n', " ")).collect()
    }
}

pub struct GitHub {
    server: Server,
    state: Arc<Mutex<State>>,
}

fn parameter(path: &str, name: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(path.split_once('?')?.1.as_bytes());
    pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

fn page_of<'a>(items: impl Iterator<Item = &'a Value>, path: &str, size: usize) -> Response {
    let page = parameter(path, "page").map_or(1, |page| page.parse().unwrap());
    Response::json(200, items.skip(size * (page - 1)).take(size).cloned().collect())
}

fn answer(state: &mut State, request: &Request) -> Response {
    let refuse = |status| {
        Response::json(status, json!({ "message": format!("No: {}", request.header("authorization")) }))
    };
    if request.header("authorization") != format!("Bearer {TOKEN}") || request.header("user-agent").is_empty()
    {
        return refuse(401);
    }
    if let Some(user) = request.path.strip_prefix("/repos/owner/lab/collaborators/") {
        let permission = if user == "owner/permission" { "admin" } else { "read" };
        return match state.mood {
            Mood::RateLimited => Response::json(403, json!({ "message": "API rate limit exceeded" })),
            _ => Response::json(200, json!({ "permission": permission })),
        };
    }
    let rest = request.path.strip_prefix("/repos/owner/lab/issues").filter(|_| state.mood != Mood::Down);
    match (request.method.as_str(), rest) {
        ("GET", Some(query)) if query.starts_with("/comments") => {
            let since = parameter(query, "since").unwrap();
            let recent = state
                .comments
                .iter()
                .filter(|comment| comment["updated_at"].as_str().unwrap() >= since.as_str());
            page_of(recent, query, 30)
        }
        ("POST", Some(path)) if path.ends_with("/comments") => {
            let issue = path.split('/').nth(1).unwrap().parse().unwrap();
            Response::json(201, state.comment(issue, "lab", request.json()["body"].as_str().unwrap()).clone())
        }
        ("GET", Some(query)) if query.contains("state=open") => {
            let open = state.issues.iter().rev().filter(|issue| issue["state"] == "open");
            let wants_label = parameter(query, "labels").is_some();
            page_of(open.filter(|issue| !wants_label || issue["labels"].is_array()), query, 100)
        }
        ("POST", Some("")) if request.json()["title"].as_str().is_some_and(|title| title.len() <= 256) => {
            let mut issue = request.json();
            (issue["number"], issue["state"]) = ((state.issues.len() + 1).into(), "open".into());
            state.issues.push(issue.clone());
            if state.mood == Mood::Forgetful { refuse(502) } else { Response::json(201, issue) }
        }
        ("PATCH", Some(number)) => {
            let issue = &mut state.issues[number[1..].parse::<usize>().unwrap() - 1];
            issue["state"] = request.json()["state"].clone();
            Response::json(200, issue.clone())
        }
        _ => refuse(503),
    }
}

impl GitHub {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        Self { server: Server::start(move |request| answer(&mut shared.lock().unwrap(), request)), state }
    }

    pub fn serve(&self, lab: Lab) -> Lab {
        lab.with("GITHUB_TOKEN", TOKEN)
            .with("GITHUB_REPOSITORY", "owner/lab")
            .with("GITHUB_API_URL", &self.server.url(""))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Each issue's tag and state, such as `[blocked] closed`.
    pub fn summary(&self) -> Vec<String> {
        let line = |issue: &Value| {
            format!(
                "{} {}",
                issue["title"].as_str().unwrap().split(' ').next().unwrap(),
                issue["state"].as_str().unwrap()
            )
        };
        self.state().issues.iter().map(line).collect()
    }
}
