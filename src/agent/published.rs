//! What the lab has learnt from its other problems, as the `search` tool shows it.

use serde::Serialize;

use crate::prompt::{data, embed};

/// A checked claim of a published problem.
#[derive(Debug, Clone, Serialize)]
pub struct Fact {
    pub problem: String,
    pub text: String,
    /// Its original sources: web addresses, and paths in the lab as a link writes them.
    pub sources: Vec<String>,
}

/// The modes know what their published work holds, so it is handed in.
pub trait PublishedWork {
    /// The best facts first, of any problem but `except`.
    fn search(&self, query: &str, except: Option<&str>) -> Vec<Fact>;

    /// Whether a path in the lab is a source of a published problem, or a script of its passed work.
    fn is_citable(&self, path: &str) -> bool;
}

/// With links as an artifact writes them.
pub(super) fn render(facts: &[Fact]) -> String {
    let line = |fact: &Fact| {
        let link = |source: &String| {
            source.strip_prefix("problems/").map_or(source.clone(), |rest| format!("../../{rest}"))
        };
        format!(
            "- {}\n  From: {}",
            fact.text,
            fact.sources.iter().map(link).collect::<Vec<_>>().join(" and ")
        )
    };
    let list = facts.iter().map(line).collect::<Vec<_>>().join("\n");
    format!("{}\n{}", embed!("tools/published").trim(), data(&list, "this lab's published work"))
}
