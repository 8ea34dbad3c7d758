//! Choosing programs by their score and by how they differ: the parents, the others that a worker sees, and the pool.
//!
//! OpenEvolve keeps lines apart on islands, and ShinkaEvolve weighs a parent by its score and against the children that
//! it has had. A hunt has a few workers an hour, too few to fill islands, so one greedy rule does both jobs.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::text::re;

/// The pool has the best few whatever they are like, and then those that differ most.
const POOL: usize = 24;
const POOL_BEST: usize = 6;
/// A program with this many children, and no better one among them, has half the weight.
const PATIENCE: f64 = 4.0;

/// A program of the pool. Slices of these are sorted with the best first.
pub struct Contender {
    pub number: usize,
    pub children: usize,
    /// Hashes of each run of three words in its code.
    phrases: HashSet<u64>,
}

impl Contender {
    pub fn new(number: usize, children: usize, code: &str) -> Self {
        let words: Vec<&str> = re!(r"[\w.]+").find_iter(code).map(|word| word.as_str()).collect();
        let hash = |phrase: &[&str]| {
            let mut hasher = DefaultHasher::new();
            phrase.hash(&mut hasher);
            hasher.finish()
        };
        Self { number, children, phrases: words.windows(words.len().clamp(1, 3)).map(hash).collect() }
    }

    /// The share of their phrases that the two do not have in common.
    fn distance(&self, other: &Self) -> f64 {
        let shared = self.phrases.intersection(&other.phrases).count();
        1.0 - shared as f64 / (self.phrases.len() + other.phrases.len() - shared).max(1) as f64
    }
}

/// Adds places in `ranked` to `chosen` until it has `wanted`. Each time it takes the program with the highest product of
/// its weight and its distance from the nearest one that is chosen.
fn spread(
    ranked: &[Contender],
    mut chosen: Vec<usize>,
    wanted: usize,
    weight: impl Fn(usize) -> f64,
) -> Vec<usize> {
    let mut nearest = vec![1.0_f64; ranked.len()];
    let mut counted = 0;
    while chosen.len() < wanted.min(ranked.len()) {
        for new in &chosen[counted..] {
            nearest
                .iter_mut()
                .zip(ranked)
                .for_each(|(nearest, other)| *nearest = nearest.min(other.distance(&ranked[*new])));
        }
        counted = chosen.len();
        // The small addition keeps the order of programs that have the same words.
        let value = |at: &usize| weight(*at) * (nearest[*at] + 0.001);
        let open = (0..ranked.len()).rev().filter(|at| !chosen.contains(at));
        let Some(next) = open.max_by(|a, b| value(a).total_cmp(&value(b))) else { break };
        chosen.push(next);
    }
    chosen
}

/// One parent for each worker. The best program gets three workers in four while the search gains, and one in four
/// once it has had `dry` rounds for long. The rest go to strong programs that are unlike it and have had few tries.
pub fn parents(ranked: &[Contender], workers: usize, round: usize, dry: usize) -> Vec<usize> {
    let weight = |at: usize| 1.0 / (at as f64 + 1.0) / (1.0 + ranked[at].children as f64 / PATIENCE);
    let quarters_for_best = 3 - (dry / 3).min(2);
    let others = spread(ranked, vec![0], workers + 1, weight);
    let mut others = others.into_iter().skip(1);
    // Counted across rounds, so that a hunt with one worker keeps the same shares.
    let turns = round * workers..(round + 1) * workers;
    let places = turns.map(|turn| if turn % 4 < quarters_for_best { 0 } else { others.next().unwrap_or(0) });
    places.filter_map(|at| Some(ranked.get(at)?.number)).collect()
}

/// Strong programs that differ from the parent and from each other.
pub fn others(ranked: &[Contender], parent: usize, wanted: usize) -> Vec<usize> {
    let Some(own) = ranked.iter().position(|program| program.number == parent) else { return Vec::new() };
    // A worker on a weaker line is always shown the best.
    let start = if own == 0 { vec![0] } else { vec![own, 0] };
    spread(ranked, start, wanted + 1, |at| 1.0 / (at as f64 + 1.0))
        .into_iter()
        .skip(1)
        .map(|at| ranked[at].number)
        .collect()
}

/// The programs whose code is kept.
pub fn pool(ranked: &[Contender]) -> Vec<usize> {
    let best = (0..POOL_BEST.min(ranked.len())).collect();
    spread(ranked, best, POOL, |at| 1.0 / (at as f64 + 1.0).sqrt())
        .into_iter()
        .map(|at| ranked[at].number)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Thirty near copies of one program, and a weaker one that is different.
    fn crowded() -> Vec<Contender> {
        let shared: String = (0..60).map(|number| format!("word{number} ")).collect();
        let alike = (0..30).map(|number| Contender::new(number, 0, &format!("{shared} size{number}")));
        alike.chain([Contender::new(99, 0, "quite another way to do it")]).collect()
    }

    #[test]
    fn a_different_program_stays_in_the_pool_is_shown_and_becomes_a_parent() {
        let ranked = crowded();
        let kept = pool(&ranked);
        assert!(
            kept.len() == POOL && kept.contains(&99) && kept.starts_with(&[0, 1, 2, 3, 4, 5]),
            "{kept:?}"
        );
        assert_eq!(others(&ranked, 0, 2), [99, 1]);
        assert_eq!(others(&ranked, 7, 2), [0, 99]);
        assert_eq!(parents(&ranked, 4, 0, 0), [0, 0, 0, 99]);
    }

    #[test]
    fn a_dry_search_spreads_out_and_never_leaves_its_best() {
        let mut ranked = crowded();
        assert_eq!(parents(&ranked, 4, 5, 9), [0, 99, 1, 2]);
        ranked[1].children = 12;
        ranked[30].children = 40;
        assert_eq!(parents(&ranked, 4, 5, 9), [0, 2, 3, 4]);
        assert_eq!((0..4).flat_map(|round| parents(&ranked, 1, round, 0)).collect::<Vec<_>>(), [0, 0, 0, 2]);
        assert_eq!(parents(&ranked[..1], 3, 0, 9), [0, 0, 0]);
    }
}
