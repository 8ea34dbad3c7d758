//! Scripted agents for a hunt, which answer by the schema that they are asked for.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::model::Asked;
use super::{Act, Lab, Model};

pub const BRIEF: &str = "---\nmode: hunt\n---\n# Cut the wait\n\n## Success criterion\n\nUnder a minute.\n";

/// Who is asking: the first required field of the reply, or "cross" for the combiner.
pub fn role(asked: &Asked) -> &str {
    let field = asked.schema.as_ref().and_then(|schema| schema["required"][0].as_str()).unwrap_or_default();
    if asked.text.contains("The best live ideas") { "cross" } else { field }
}

/// The keys of the object that the reply is to hold.
pub fn keys(asked: &Asked) -> Vec<String> {
    serde_json::from_value(asked.schema.as_ref().unwrap()["properties"][role(asked)]["required"].clone())
        .unwrap()
}

pub fn idea(line: &str, solution: &str) -> Value {
    json!({ "idea": line, "why": "MECHANISM", "test": "Count the rows of the data.", "solution": solution })
}

pub fn ideas(ideas: impl IntoIterator<Item = Value>) -> Act {
    Act::Json(json!({ "ideas": Value::from_iter(ideas) }))
}

/// The same report on every idea.
pub fn reports(asked: &Asked, record: Option<usize>, quote: &str, pass: bool) -> Act {
    let report = json!({ "record": record, "quote": quote, "reason": "REASON", "cost_to_verify": "A WEEK", "criterion": { "pass": true }, "pass": pass });
    Act::Json(json!({ "reports": Value::from_iter(keys(asked).into_iter().map(|id| (id, report.clone()))) }))
}

/// A critic that makes one call, and then quotes it on every idea.
pub fn critic(asked: &Asked, (tool, input): (&'static str, &str), quote: &str, pass: bool) -> Act {
    match asked.text.contains("Record 1") {
        true => reports(asked, Some(1), quote, pass),
        false => Act::Call(tool, json!({ if tool == "run" { "command" } else { "path" }: input })),
    }
}

pub fn counting(asked: &Asked, pass: bool) -> Act {
    critic(asked, ("run", "wc -l <sources/data.csv"), "3", pass)
}

/// A hunt `h` and its agents. Where `quirk` gives no answer, each ideator has one new idea, which is refuted.
pub struct Hunt {
    pub lab: Lab,
    pub model: Model,
    seen: Arc<Mutex<Vec<Asked>>>,
}

impl Hunt {
    pub fn new(brief: &str, quirk: impl Fn(&Asked) -> Option<Act> + Send + Sync + 'static) -> Self {
        let (model, seen, next) = (Model::start(), Arc::<Mutex<Vec<Asked>>>::default(), AtomicUsize::new(1));
        let shared = Arc::clone(&seen);
        model.steer(move |asked| {
            shared.lock().unwrap().push(asked.clone());
            quirk(asked).unwrap_or_else(|| match role(asked) {
                "ideas" => {
                    let n = next.fetch_add(1, Ordering::Relaxed);
                    ideas([idea(&format!("Add {n} workers"), &n.to_string())])
                }
                "cross" => ideas([]),
                "same_as" => Act::Json(json!({ "same_as": {} })),
                "paraphrase" => Act::Json(json!({ "paraphrase": "Hire more hands" })),
                "assumption" => Act::Json(json!({ "assumption": "ASSUMPTION", "lenses": ["FRESH a", "FRESH b", "FRESH c", "FRESH d"] })),
                "reformulation" => Act::Json(json!({ "reformulation": "RESTATED", "question": "QUESTION?" })),
                _ => counting(asked, false),
            })
        });
        let lab = Lab::new(&model);
        lab.commit(&[
            ("problems/h/problem.md", &format!("{BRIEF}\n{brief}\n")),
            ("problems/h/sources/data.csv", "step,seconds\nbuild,90\ntest,50\n"),
            ("unstuck.toml", "scout = false\nlimits.retries = 0"),
        ]);
        Self { lab, model, seen }
    }

    /// Runs a round, and gives its commit's subject.
    #[track_caller]
    pub fn round(&self) -> String {
        self.seen.lock().unwrap().clear();
        self.lab.run(&["hunt", "round", "h"]).ok();
        self.lab.git(&["log", "-1", "--format=%s"])
    }

    /// What a role was asked since the last round began.
    pub fn asked(&self, wanted: &str) -> Vec<Asked> {
        self.seen.lock().unwrap().iter().filter(|asked| role(asked) == wanted).cloned().collect()
    }

    pub fn read(&self, name: &str) -> String {
        self.lab.read(&format!("problems/h/{name}"))
    }

    /// A ledger of so many refuted ideas, as a person might commit one.
    pub fn bury(&self, ideas: usize) {
        let words = ["cache", "shard", "skip", "merge", "prune", "batch", "queue"];
        let row = |n: usize| {
            format!(
                "| I{n:04} | refuted | 1 | | Try to {} the {} step number {n} of the pipeline | | It was slower in run {n}. |\n",
                words[n % 7],
                words[n / 7 % 7]
            )
        };
        let facts: String = (1..=ideas).map(|n| format!("- I{n:04}: it was slower in run {n}.\n")).collect();
        (1..=ideas).for_each(|n| self.lab.write(&format!("problems/h/ideas/I{n:04}.md"), format!("# {n}\n")));
        self.lab.commit(&[(
            "problems/h/LEDGER.md",
            &format!("{}\n## Facts\n\n{facts}", (1..=ideas).map(row).collect::<String>()),
        )]);
    }

    /// The size of the largest request since the last round began.
    pub fn largest_prompt(&self) -> usize {
        self.seen.lock().unwrap().iter().map(|asked| asked.body.to_string().len()).max().unwrap()
    }
}
