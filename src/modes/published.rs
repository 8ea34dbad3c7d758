//! Searching the lab's published work. No problem is opened until someone searches.

use std::cell::OnceCell;

use super::mode;
use crate::agent::{Fact, PublishedWork};
use crate::evidence::terms::Index;
use crate::lab::files::Files;
use crate::lab::problem::{self, Problem};
use crate::lab::state::Status;
use crate::lab::tally::Tally;

/// The problems whose receipts are read for one query, and the facts that it gives.
const MAX_PROBLEMS: usize = 4;
const MAX_FACTS: usize = 8;

pub struct PublishedProblems<'a> {
    files: &'a dyn Files,
    tally: &'a Tally,
    slugs: OnceCell<Vec<String>>,
    /// One entry for each slug. Receipts are large, so only the problems that rank best here are read in full.
    reports: OnceCell<Index>,
}

impl<'a> PublishedProblems<'a> {
    pub fn new(files: &'a dyn Files, tally: &'a Tally) -> Self {
        Self { files, tally, slugs: OnceCell::new(), reports: OnceCell::new() }
    }

    fn slugs(&self) -> &[String] {
        self.slugs.get_or_init(|| {
            let statuses = self.tally.statuses(self.files).into_iter();
            statuses.filter(|(_, status)| *status == Some(Status::Published)).map(|(slug, _)| slug).collect()
        })
    }

    /// A problem that cannot be read has published nothing that can be relied on.
    fn open(&self, slug: &str) -> Option<(Problem, &'static dyn mode::Mode)> {
        let problem = Problem::load(self.files, slug).ok()?;
        let mode = mode::of(&problem).ok()?;
        Some((problem, mode))
    }

    fn index_reports(&self) -> Index {
        let mut index = Index::default();
        for slug in self.slugs() {
            let text = self.open(slug).map(|(problem, mode)| mode.published_text(self.files, &problem));
            index.add(&text.unwrap_or_default());
        }
        index
    }
}

impl PublishedWork for PublishedProblems<'_> {
    fn search(&self, query: &str, except: Option<&str>) -> Vec<Fact> {
        let ranked = self.reports.get_or_init(|| self.index_reports()).rank(query, MAX_PROBLEMS + 1);
        let slugs =
            ranked.iter().map(|(at, _)| &self.slugs()[*at]).filter(|slug| Some(slug.as_str()) != except);
        let (mut facts, mut index) = (Vec::<Fact>::new(), Index::default());
        for (problem, mode) in slugs.take(MAX_PROBLEMS).filter_map(|slug| self.open(slug)) {
            for fact in mode.published_facts(self.files, &problem) {
                if facts.iter().all(|known| known.text != fact.text) {
                    index.add(&fact.text);
                    facts.push(fact);
                }
            }
        }
        index.rank(query, MAX_FACTS).into_iter().map(|(at, _)| facts[at].clone()).collect()
    }

    fn is_citable(&self, path: &str) -> bool {
        let Some((slug, _)) = problem::split(path) else { return false };
        if path.split('/').any(|step| step.starts_with('.')) || !self.files.exists(path) {
            return false;
        }
        // A problem that is being revised has published too, so what others cite of it must go on counting.
        self.open(slug).is_some_and(|(problem, mode)| mode.is_citable(self.files, &problem, path))
    }
}
