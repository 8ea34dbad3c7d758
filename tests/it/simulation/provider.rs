//! A provider with moods, which keeps the true bill.

use std::collections::HashMap;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use serde_json::json;

use super::replies::STRANGE;
use crate::support::http::{End, Response};
use crate::support::model::{Asked, REPORT, plan, scouting, sound};
use crate::support::{Act, KEY};

/// In millionths of a dollar, as all money here.
pub const CALL: u64 = 3_400;

pub struct Provider {
    pub rng: Rng,
    /// The chance of a passing fault.
    pub flakiness: f64,
    /// The status of a fault that lasts until a person acts.
    pub lasting: Option<u16>,
    pub bill: u64,
    pub requests: usize,
    pub failed_reviews: usize,
    /// Replies that broke off: billed by what the product says came of them.
    pub broken: u64,
    /// The requests that the wake now running has had answered, in order, and those that its journal holds.
    pub answered: Vec<u64>,
    pub saved: HashSet<u64>,
    /// The subject of a wake that is waiting while a rival runs.
    pub taken: Option<String>,
    pub violation: Option<String>,
    /// What the source of a problem says, by its subject, for those that have one.
    pub prices: HashMap<String, u32>,
}

/// The problem that a request is about. Every title here is "Why" and three made-up words.
pub fn subject(asked: &Asked) -> String {
    let title = asked.text.split("Why ").skip(1).find(|rest| rest.starts_with("zq"));
    title
        .filter(|_| !asked.text.contains("the lab's next problem"))
        .map_or("other".into(), |rest| rest[..8].to_owned())
}

pub fn title(rng: &mut Rng) -> String {
    let mut word = || format!("zq{}", String::from_iter([(); 6].map(|()| rng.lowercase())));
    format!("Why {} {} {}", word(), word(), word())
}

pub fn price_list(price: u32) -> String {
    format!("A new pump for the town costs {price} euros")
}

impl Provider {
    pub fn new(rng: Rng) -> Self {
        Self {
            rng,
            flakiness: 0.0,
            lasting: None,
            bill: 0,
            requests: 0,
            failed_reviews: 0,
            broken: 0,
            answered: Vec::new(),
            saved: HashSet::new(),
            taken: None,
            violation: None,
            prices: HashMap::new(),
        }
    }

    pub fn answer(&mut self, asked: &Asked) -> Act {
        self.requests += 1;
        let mut hasher = DefaultHasher::new();
        (&asked.system, &asked.text).hash(&mut hasher);
        let subject = subject(asked);
        if asked.body.to_string().contains(KEY) {
            self.violation = Some("the key is in a prompt".into());
        } else if asked.body.to_string().contains(STRANGE) {
            self.violation = Some("a stranger's words are in a prompt".into());
        } else if subject != "other" && self.taken.as_ref() == Some(&subject) {
            self.violation = Some(format!("two wakes work on {subject} at once"));
        } else if self.saved.contains(&hasher.finish()) {
            self.violation =
                Some(format!("a reply on {subject} was paid for twice, though the journal had it"));
        }
        if let Some(status) = self.lasting {
            return Act::error(status, &format!("refused for {KEY}"));
        } else if self.rng.f64() < self.flakiness {
            self.broken += 1;
            return match self.rng.u8(..8) {
                0 => Act::Broken(End::Close),
                n => Act::Http(
                    Response::status([429, 500, 529][usize::from(n % 3)]).header("retry-after", "0"),
                ),
            };
        }
        self.bill += CALL;
        self.answered.push(hasher.finish());
        self.reply(asked)
    }

    fn reply(&mut self, asked: &Asked) -> Act {
        let wanted = asked
            .schema
            .as_ref()
            .map(|schema| schema["required"].as_array().unwrap().last().unwrap().as_str().unwrap());
        let is_first_turn = asked.body["messages"].as_array().unwrap().len() == 1;
        match (wanted, self.rng.u8(..100)) {
            (_, ..45) if is_first_turn && asked.tools.contains(&"read".into()) => {
                Act::Call("read", json!({ "path": "problem.md" }))
            }
            (Some("add"), n) => {
                let redo =
                    Vec::from_iter((n < 50).then(|| json!({ "milestone": 1, "instruction": "Look again." })));
                Act::Json(json!({ "redo": redo, "add": [], "cannot_do": [] }))
            }
            (Some("brief"), ..75) => Act::Json(scouting(&title(&mut self.rng), "Ship noise")),
            (Some("brief"), _) => Act::Json(json!({ "rejected": [], "brief": null })),
            (Some("milestones"), n) => Act::Json(plan(1 + usize::from(n % 4 == 0))),
            (Some("critique"), 70..) if !asked.text.contains("written from that work") => {
                self.failed_reviews += 1;
                Act::Fail
            }
            // No two problems' reports are alike, or one's thread would look like a repeat of the other's.
            (None, _) if asked.text.contains("Write the report") => {
                Act::Text(REPORT.replace("Ask.", &format!("Ask {}.", subject(asked))))
            }
            (None, _) => {
                let word = String::from_iter([(); 8].map(|()| self.rng.lowercase()));
                let mut draft = sound(asked, &format!("A draft, {word}, with the key {KEY}."));
                if let Some(price) = self.prices.get(&subject(asked)) {
                    draft += &format!("\n\n“{}” ([list](../sources/list.md))", price_list(*price));
                }
                Act::Text(draft)
            }
            _ => Act::Fine,
        }
    }
}
