//! Who meets whom, and what the results say about each entry's strength.

use std::collections::BTreeSet;

/// Up to this many, everyone meets everyone.
const ROUND_ROBIN: usize = 8;
const FINALISTS: usize = 6;

#[derive(Debug, Clone, Copy)]
pub struct Match {
    pub pair: (usize, usize),
    /// What the first of the pair got, from 0 to 1.
    pub share: f64,
}

impl Match {
    /// From the judge's lean towards whichever was shown first, in each order. One that follows the order is a draw.
    pub fn of(pair: (usize, usize), [forward, backward]: [i32; 2]) -> Self {
        Self { pair, share: 0.5 + f64::from(forward.signum() - backward.signum()) / 4.0 }
    }
}

/// The pairs that play next, side by side, given the matches so far. A large field first plays about log n
/// opponents each, and then its best meet one another.
pub fn pairs(entries: usize, wave: usize, played: &[Match]) -> Vec<(usize, usize)> {
    let among = |field: &[usize]| -> Vec<_> {
        field.iter().flat_map(|a| field.iter().filter(move |b| a < b).map(move |b| (*a, *b))).collect()
    };
    let mut field: Vec<usize> = (0..entries).collect();
    let wanted = match wave {
        0 if entries <= ROUND_ROBIN => among(&field),
        0 => {
            let gaps = (0..entries.ilog2().div_ceil(2) + 1).map(|step| [1, 3, 4, 7][step as usize % 4]);
            let ring = gaps.flat_map(|gap| (0..entries).map(move |a| (a, (a + gap) % entries)));
            ring.map(|(a, b)| (a.min(b), a.max(b))).collect::<BTreeSet<_>>().into_iter().collect()
        }
        1 | 2 if entries > ROUND_ROBIN => {
            let ratings = fit(entries, played);
            field.sort_by(|a, b| ratings[*b].total_cmp(&ratings[*a]));
            among(&field[..FINALISTS / wave])
        }
        _ => Vec::new(),
    };
    wanted.into_iter().filter(|pair| !played.iter().any(|old| old.pair == *pair)).collect()
}

pub const WAVES: usize = 3;

/// The most matches that a field plays.
pub fn most_matches(entries: usize) -> usize {
    pairs(entries, 0, &[]).len() + if entries > ROUND_ROBIN { FINALISTS * (FINALISTS - 1) / 2 } else { 0 }
}

/// Bradley-Terry strengths on the Elo scale, around 1500. Each entry also draws once with an average one, so
/// that an unbeaten entry's rating stays finite.
pub fn fit(entries: usize, matches: &[Match]) -> Vec<f64> {
    let mut strengths = vec![1.0_f64; entries];
    for _ in 0..300 {
        let mut sums: Vec<(f64, f64)> = strengths.iter().map(|own| (0.5, 1.0 / (own + 1.0))).collect();
        for Match { pair: (a, b), share } in matches {
            // Each match is two of the judge's answers.
            let weight = 2.0 / (strengths[*a] + strengths[*b]);
            sums[*a] = (sums[*a].0 + 2.0 * share, sums[*a].1 + weight);
            sums[*b] = (sums[*b].0 + 2.0 * (1.0 - share), sums[*b].1 + weight);
        }
        strengths = sums.into_iter().map(|(won, expected)| won / expected).collect();
    }
    strengths
        .into_iter()
        .map(|strength| ((1500.0 + 400.0 * strength.log10()) * 10.0).round() / 10.0)
        .collect()
}

/// The chance that an entry of this rating beats an average one.
pub fn chance(rating: f64) -> f64 {
    1.0 / (1.0 + 10_f64.powf((1500.0 - rating) / 400.0))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    #[test]
    fn a_judge_that_follows_the_order_gives_a_draw() {
        assert_eq!(
            [[3, 1], [-1, -4], [2, -1], [1, 0]].map(|leans| Match::of((0, 1), leans).share),
            [0.5, 0.5, 1.0, 0.75]
        );
    }

    #[test]
    fn the_order_of_matches_does_not_matter_and_the_unbeaten_stay_finite() {
        let mut matches: Vec<Match> =
            pairs(5, 0, &[]).into_iter().map(|pair| Match { pair, share: 1.0 }).collect();
        let ratings = fit(5, &matches);
        Rng::with_seed(1).shuffle(&mut matches);
        assert_eq!(fit(5, &matches), ratings);
        assert!(
            ratings.is_sorted_by(|a, b| a > b) && ratings[0] < 2500.0 && (ratings[2] - 1500.0).abs() < 1.0,
            "{ratings:?}"
        );
    }

    #[test]
    fn a_large_field_plays_about_n_log_n_matches() {
        for entries in 2..=64_usize {
            assert!(
                most_matches(entries) as f64 <= 1.5 * entries as f64 * (entries as f64).log2(),
                "{entries}"
            );
        }
    }

    fn normal(rng: &mut Rng) -> f64 {
        (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
    }

    fn best(values: &[f64]) -> usize {
        (0..values.len()).max_by(|a, b| values[*a].total_cmp(&values[*b])).unwrap()
    }

    /// How often the truly best entry wins here, and under sequential Elo with as many calls. True quality has a
    /// spread of 1. Elo goes through shuffled round robins with K = 32, and shows each pair in a random order.
    fn contest(entries: usize, (noise, bias): (f64, f64), trials: usize) -> [f64; 3] {
        let (mut rng, mut totals) = (Rng::with_seed(entries as u64), [0.0; 3]);
        for _ in 0..trials {
            let quality: Vec<f64> = (0..entries).map(|_| normal(&mut rng)).collect();
            let lean = |a: usize, b: usize, rng: &mut Rng| {
                if quality[a] - quality[b] + bias + noise * normal(rng) > 0.0 { 1 } else { -1 }
            };
            let mut played = Vec::new();
            for wave in 0..WAVES {
                let next = pairs(entries, wave, &played);
                played.extend(
                    next.into_iter()
                        .map(|(a, b)| Match::of((a, b), [lean(a, b, &mut rng), lean(b, a, &mut rng)])),
                );
            }
            let (mut elo, mut queue) = (vec![1500.0; entries], Vec::new());
            for _ in 0..2 * played.len() {
                if queue.is_empty() {
                    queue.extend((0..entries).flat_map(|a| (0..a).map(move |b| (a, b))));
                    rng.shuffle(&mut queue);
                }
                let (a, b) = queue.pop().map(|(a, b)| if rng.bool() { (a, b) } else { (b, a) }).unwrap();
                let gain =
                    32.0 * (f64::from(lean(a, b, &mut rng) + 1) / 2.0 - chance(1500.0 + elo[a] - elo[b]));
                (elo[a], elo[b]) = (elo[a] + gain, elo[b] - gain);
            }
            totals[0] += f64::from(best(&fit(entries, &played)) == best(&quality));
            totals[1] += f64::from(best(&elo) == best(&quality));
            totals[2] += 2.0 * played.len() as f64;
        }
        totals.map(|total| total / trials as f64)
    }

    fn compare(judges: &[(f64, f64)], trials: usize) {
        let cases = judges.iter().flat_map(|judge| [4, 8, 16].map(|entries| (entries, *judge)));
        let worse = cases.filter(|(entries, judge @ (noise, bias))| {
            let [ours, elo, calls] = contest(*entries, *judge, trials);
            println!(
                "noise {noise}, bias {bias}, {entries} entries, {calls:.0} calls: ours {:.1}%, Elo {:.1}%",
                ours * 100.0,
                elo * 100.0
            );
            ours < elo
        });
        assert_eq!(worse.count(), 0);
    }

    #[test]
    fn the_best_entry_wins_at_least_as_often_as_under_elo() {
        compare(&[(1.0, 1.0)], 600);
    }

    #[test]
    #[ignore = "a benchmark"]
    fn bench_against_elo() {
        compare(&[(0.5, 0.5), (1.0, 0.5), (1.0, 1.0), (2.0, 1.0)], 20_000);
    }
}
