//! What the owner and a stranger write on the lab's issues, and what must come of it.

use std::collections::HashMap;

use fastrand::Rng;

use super::invariants::{Books, ensure};
use super::provider::title;
use crate::support::github::State;

/// In all that the stranger writes.
pub const STRANGE: &str = "STRANGE";
const REMARK: &str = "replies by the owner";
const PROBLEM: &str = "labelled issues by the owner";
const STRANGER: &str = "comments and issues by a stranger";
pub const EVENTS: [&str; 3] = [REMARK, PROBLEM, STRANGER];

pub struct Replies {
    rng: Rng,
    /// The owner's comments, each as its issue and its id.
    remarks: Vec<(usize, u64)>,
    /// The issues that the owner gave the label.
    problems: Vec<usize>,
}

impl Replies {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(!seed), remarks: Vec::new(), problems: Vec::new() }
    }

    /// Gives the event, if there was one.
    pub fn between_wakes(&mut self, github: &mut State) -> Option<&'static str> {
        let invites_replies = |issue: &usize| {
            let issue = &github.issues[issue - 1];
            let lists_them = issue["body"].as_str().unwrap().contains("You can reply with");
            issue["state"] == "open" && (lists_them || issue["user"]["login"] == "owner")
        };
        let recent: Vec<usize> = (1..=github.issues.len()).rev().filter(invites_replies).take(3).collect();
        match (self.rng.u8(..100), self.rng.choice(recent)) {
            (0..7, Some(issue)) => {
                let id = github.comment(issue, "owner", "/say A remark from the phone.")["id"].as_u64();
                self.remarks.push((issue, id.unwrap()));
                Some(REMARK)
            }
            (7..9, _) => {
                github.open_labelled("owner", &title(&mut self.rng), "");
                self.problems.push(github.issues.len());
                Some(PROBLEM)
            }
            (9..12, Some(issue)) => {
                github.comment(issue, "stranger", &format!("/say {STRANGE}"));
                Some(STRANGER)
            }
            (12, _) => {
                github.open_labelled("stranger", STRANGE, "");
                Some(STRANGER)
            }
            _ => None,
        }
    }

    /// Whether the next wake has something of the owner's to obey or to answer.
    pub fn is_waiting(&self, books: &Books) -> bool {
        let inbox = &books.control["inbox"];
        self.remarks.last().is_some_and(|(_, id)| *id > inbox["last_comment"].as_u64().unwrap_or_default())
            || self.problems.last().is_some_and(|issue| inbox["labelled"].get(issue.to_string()).is_none())
            || inbox["unsent"].as_array().is_some_and(|answers| !answers.is_empty())
    }

    /// Once nothing waits, each of the owner's words has one answer, and the answers tell the truth about the commits.
    pub fn check(&self, github: &State, books: &Books) -> Result<(), String> {
        let mut by_issue = HashMap::<&str, Vec<&str>>::new();
        for answer in github.comments.iter().filter(|comment| comment["user"]["login"] == "lab") {
            let [issue, body] = ["issue_url", "body"].map(|field| answer[field].as_str().unwrap());
            by_issue.entry(issue).or_default().push(body);
        }
        for issue in 1..=github.issues.len() {
            let answers = by_issue.remove(format!("/issues/{issue}").as_str()).unwrap_or_default();
            let saying = |words: &str| answers.iter().filter(|answer| answer.contains(words)).count();
            let remarks: Vec<u64> = self.remarks.iter().filter(|it| it.0 == issue).map(|it| it.1).collect();
            let applied = |id: &&u64| books.requests.contains(&format!("issue-{issue}/{id}/1"));
            let done = saying("The remark is in the brief") + saying("This was done in");
            let refused = saying("Nothing was done") + saying("This issue is about no one problem");
            ensure!(
                (done, done + refused) == (remarks.iter().filter(applied).count(), remarks.len()),
                "issue {issue} has the replies {remarks:?}, and the answers {answers:?}"
            );
            let is_problem = self.problems.contains(&issue);
            ensure!(
                books.requests.contains(&format!("issue-{issue}")) == is_problem
                    && saying("This is now the problem") == usize::from(is_problem),
                "issue {issue} did not become a problem exactly if the owner labelled it: {answers:?}"
            );
        }
        Ok(())
    }
}
