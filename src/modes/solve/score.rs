//! From the judge's matches, the rivals' tests and the measurements to a ranking. All of it is pure.

use std::collections::BTreeSet;

use super::measures::OwnTests;
use super::rating::{self, Match};
use super::record::{Submission, TestOutcome};

/// The parts of a score, as a reader is told of them, and their weights.
pub const PARTS: [(&str, f64); 7] = [
    ("the judge's rating", 60.0),
    ("the rivals' tests", 60.0),
    ("its own tests", 10.0),
    ("lint", 10.0),
    ("the tests' time", 5.0),
    ("its size", 15.0),
    ("the benchmark", 30.0),
];

/// One entry's points for each of [`PARTS`].
pub type Points = [f64; PARTS.len()];

/// The entries that the judge has not rejected, and the matches between them.
pub struct Field<'a> {
    /// All entries of the run.
    pub entries: &'a [Submission],
    /// Indexes into `entries`. A match's pair are indexes into this list.
    pub players: &'a [usize],
    pub played: &'a [Match],
}

impl Field<'_> {
    /// A player's opponents, each with the share of the match that the player got.
    pub fn results(&self, player: usize) -> Vec<(usize, f64)> {
        let side = |Match { pair: (a, b), share }: &Match| match player {
            _ if player == *a => Some((*b, *share)),
            _ if player == *b => Some((*a, 1.0 - share)),
            _ => None,
        };
        self.played.iter().filter_map(side).collect()
    }

    /// The entries whose tests were run on a player.
    pub fn authors(&self) -> BTreeSet<usize> {
        self.players.iter().flat_map(|at| &self.entries[*at].rival_tests).map(|tests| tests.author).collect()
    }

    fn outcomes_of_tests_by(&self, author: usize) -> impl Iterator<Item = &TestOutcome> {
        let all = self.players.iter().flat_map(|at| &self.entries[*at].rival_tests);
        all.filter(move |tests| tests.author == author).map(|tests| &tests.outcome)
    }

    /// How much it counts against an entry to fail the tests of the entry at `author`.
    ///
    /// Tests that a second solution passes count double. Those that only their author passes may have caught a
    /// fault in all the others, or may be wrong, so they cannot overturn the judge's clear choice.
    pub fn weight_of_tests_by(&self, author: usize) -> i32 {
        if self.outcomes_of_tests_by(author).any(|outcome| *outcome == TestOutcome::Passed) {
            return 2;
        }
        let Some(own) = self.players.iter().position(|at| *at == author) else { return 0 };
        let always_gets = |player: usize, wanted: f64| {
            let results = self.results(player);
            !results.is_empty() && results.iter().all(|(_, share)| *share == wanted)
        };
        let has_other_favourite =
            (0..self.players.len()).any(|player| player != own && always_gets(player, 1.0));
        if has_other_favourite || always_gets(own, 0.0) { 0 } else { 1 }
    }

    /// The authors of the tests that count against an entry.
    pub fn counted_failures(&self, entry: &Submission) -> Vec<usize> {
        let failed = entry.failed_rival_tests();
        let is_wrong =
            |author: &usize| entry.review.as_ref().is_some_and(|review| review.wrong_tests.contains(author));
        failed
            .map(|tests| tests.author)
            .filter(|author| !is_wrong(author) && self.weight_of_tests_by(*author) > 0)
            .collect()
    }

    fn penalty(&self, entry: &Submission) -> i32 {
        self.counted_failures(entry).into_iter().map(|author| self.weight_of_tests_by(author)).sum()
    }

    /// Proven tests earn their author nothing if all rivals fail them and none of those failures counts.
    fn has_fair_tests(&self, at: usize) -> bool {
        let is_held_against_one =
            self.players.iter().any(|other| self.counted_failures(&self.entries[*other]).contains(&at));
        let is_uncontested =
            self.outcomes_of_tests_by(at).next().is_none() || self.weight_of_tests_by(at) == 2;
        self.entries[at].measures.own_tests == OwnTests::Proven && (is_uncontested || is_held_against_one)
    }

    /// Each player's points for each of [`PARTS`]. They add up to at most 100.
    ///
    /// A measure is the field's best as a share of the entry's own, damped so that trifles count little.
    pub fn points(&self, ratings: &[f64], has_bench: bool) -> Vec<Points> {
        let all = || self.players.iter().map(|at| &self.entries[*at]);
        let penalties: Vec<i32> = all().map(|entry| self.penalty(entry)).collect();
        let least_penalty = penalties.iter().copied().min().unwrap_or(0);
        let total: f64 = PARTS.iter().take(if has_bench { 7 } else { 6 }).map(|(_, weight)| weight).sum();
        let points_of = |(player, at): (usize, &usize)| {
            let entry = &self.entries[*at];
            let share = |cost: &dyn Fn(&Submission) -> f64| {
                all().map(cost).fold(f64::INFINITY, f64::min) / cost(entry)
            };
            let shares = [
                rating::chance(ratings[player]),
                0.5_f64.powi(penalties[player] - least_penalty),
                if self.has_fair_tests(*at) { 1.0 } else { 0.0 },
                share(&|entry| entry.measures.lint as f64 + 2.0),
                share(&|entry| entry.measures.test_seconds.unwrap_or(0.0) + 1.0),
                share(&|entry| entry.code_lines() as f64 + 10.0),
                entry
                    .bench_seconds
                    .map_or(0.0, |_| share(&|entry| entry.bench_seconds.unwrap_or(f64::INFINITY) + 0.01)),
            ];
            std::array::from_fn(|part| 100.0 * shares[part] * PARTS[part].1 / total)
        };
        self.players.iter().enumerate().map(points_of).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::record::{Review, RivalTests};
    use super::*;

    /// Row i of `passes` says whose tests entry i passes (`+`), fails (`-`) or cannot fit (`?`).
    fn entries(passes: &[&str]) -> Vec<Submission> {
        let entry = |(own, row): (usize, &&str)| {
            let mut entry = Submission::default();
            entry.measures.own_tests = OwnTests::Proven;
            for (author, sign) in row.chars().enumerate().filter(|(author, _)| *author != own) {
                let outcome = match sign {
                    '+' => TestOutcome::Passed,
                    '-' => TestOutcome::Failed,
                    _ => TestOutcome::DoesNotFit { relies_on: String::new() },
                };
                entry.rival_tests.push(RivalTests { author, outcome, output: String::new() });
            }
            entry
        };
        passes.iter().enumerate().map(entry).collect()
    }

    /// The judge prefers `favourite` to all, and sees no difference between the others.
    fn winner(entries: &[Submission], favourite: Option<usize>) -> usize {
        let players: Vec<usize> = (0..entries.len()).collect();
        let play = |(a, b)| Match {
            pair: (a, b),
            share: favourite.map_or(0.5, |it| 0.5 + 0.5 * (f64::from(it == a) - f64::from(it == b))),
        };
        let played: Vec<Match> = rating::pairs(players.len(), 0, &[]).into_iter().map(play).collect();
        let points = Field { entries, players: &players, played: &played }
            .points(&rating::fit(players.len(), &played), false);
        let score = |at: &usize| points[*at].iter().sum::<f64>();
        players.iter().copied().max_by(|a, b| score(a).total_cmp(&score(b)).then(b.cmp(a))).unwrap()
    }

    #[test]
    fn a_test_that_two_solutions_pass_outweighs_the_judge() {
        assert_eq!(winner(&entries(&["+--", "+++", "+++"]), Some(0)), 1);
    }

    #[test]
    fn a_test_that_only_its_author_passes_decides_a_draw_and_does_not_overturn_the_judge() {
        let field = entries(&["++-", "++-", "+++"]);
        assert_eq!((winner(&field, None), winner(&field, Some(1))), (2, 1));
    }

    #[test]
    fn a_test_that_does_not_fit_or_that_the_judge_finds_wrong_wins_nothing() {
        assert_eq!(winner(&entries(&["++", "?+"]), None), 1);
        let mut field = entries(&["++", "-+"]);
        field[1].review = Some(Review { is_rejected: false, reason: String::new(), wrong_tests: vec![0] });
        assert_eq!(winner(&field, None), 1);
    }
}
