//! Why the winner won, in words.

use super::record::{RunRecord, Submission, TestOutcome};
use super::score::{Field, PARTS, Points};

/// A smaller lead in score is noise.
const CLEAR_LEAD: f64 = 3.0;

fn worker(entry: &Submission) -> String {
    format!("worker {}", entry.worker)
}

fn list(names: Vec<String>) -> String {
    match &names[..] {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => names.concat(),
    }
}

/// `ranked` are the players, best first, and `points` are by player.
pub fn why_it_won(run: &RunRecord, field: &Field, ranked: &[usize], points: &[Points]) -> String {
    let Some(&first) = ranked.first() else { return String::new() };
    let (at, winner) = (field.players[first], &run.entries[field.players[first]]);
    let mut sentences = vec![match ranked.get(1) {
        None => format!(
            "The winner is {}, which had no rival that was stable, different and accepted.",
            winner.name()
        ),
        Some(&second) => {
            let leads: Vec<f64> =
                points[first].iter().zip(points[second]).map(|(own, other)| own - other).collect();
            let most = (0..PARTS.len()).max_by(|a, b| leads[*a].total_cmp(&leads[*b])).unwrap_or(0);
            let (lead, runner_up) = (leads.iter().sum::<f64>(), worker(&run.entries[field.players[second]]));
            if lead < 0.05 {
                format!("The winner is {}, which is level with {runner_up}.", winner.name())
            } else {
                format!(
                    "The winner is {}. It leads {runner_up} by {lead:.1} points, above all for {}.",
                    winner.name(),
                    PARTS[most].0
                )
            }
        }
    }];
    if noise(field, ranked, points).is_some() {
        sentences.push("That lead may be chance.".into());
    }
    if !winner.is_proven() {
        sentences.push(
            "It is unproven: no test tells it from the original code, so read the diff with care.".into(),
        );
    }
    if winner.measures.mends_tests {
        sentences.push("It makes the failing tests pass.".into());
    }
    sentences.push(winner.measures.own_tests.sentence().into());
    let passed = winner.passed_rival_tests();
    let passed: Vec<String> = passed.map(|tests| worker(&run.entries[tests.author])).collect();
    if !passed.is_empty() {
        sentences.push(format!("It passes the tests of {}.", list(passed)));
    }
    let others = field.players.iter().map(|other| &run.entries[*other]);
    let caught: Vec<String> =
        others.filter(|other| field.counted_failures(other).contains(&at)).map(worker).collect();
    if !caught.is_empty() {
        sentences.push(format!("Its tests fail on {}.", list(caught)));
    }
    let results = field.results(first);
    if !results.is_empty() {
        let wins = results.iter().filter(|(_, share)| *share > 0.5).count();
        let losses = results.iter().filter(|(_, share)| *share < 0.5).count();
        let draws = results.len() - wins - losses;
        sentences.push(format!("In the judge's comparisons it won {wins}, drew {draws} and lost {losses}."));
    }
    if let Some(review) = &winner.review {
        sentences.push(format!("The judge's review: {}", review.reason));
    }
    sentences.join(" ")
}

/// What a reader must know of the tests that one entry failed, and of whether that counted.
pub fn failures(run: &RunRecord, field: &Field) -> Vec<String> {
    let mut notes = Vec::new();
    for &author in &field.authors() {
        let mut groups: Vec<(String, Vec<String>)> = Vec::new();
        for entry in field.players.iter().map(|at| &run.entries[*at]) {
            let Some(tests) = entry.rival_tests.iter().find(|tests| tests.author == author) else { continue };
            let is_wrong = entry.review.as_ref().is_some_and(|review| review.wrong_tests.contains(&author));
            let remark = match &tests.outcome {
                TestOutcome::Passed => continue,
                TestOutcome::DoesNotFit { relies_on } => format!(" That does not count: they rely on {relies_on}, which only their author could know."),
                TestOutcome::Failed if is_wrong => " That does not count: the judge found that they demand more than the task.".into(),
                TestOutcome::Failed if field.weight_of_tests_by(author) == 0 => {
                    " That does not count: only their author passes them, and the judge clearly preferred another.".into()
                }
                TestOutcome::Failed => String::new(),
            };
            match groups.iter_mut().find(|(other, _)| *other == remark) {
                Some((_, names)) => names.push(worker(entry)),
                None => groups.push((remark, vec![worker(entry)])),
            }
        }
        for (remark, names) in groups {
            notes.push(format!(
                "The tests of {} fail on {}.{remark}",
                worker(&run.entries[author]),
                list(names)
            ));
        }
    }
    notes
}

/// A remark if the lead may be chance.
pub fn noise(field: &Field, ranked: &[usize], points: &[Points]) -> Option<String> {
    let [first, second, ..] = *ranked else { return None };
    let has_won = field.results(first).contains(&(second, 1.0));
    let failures = |player: usize| field.counted_failures(&field.entries[field.players[player]]).len();
    let why = if points[first].iter().sum::<f64>() - points[second].iter().sum::<f64>() < CLEAR_LEAD {
        "the scores are less than 3 apart"
    } else if !has_won && failures(first) >= failures(second) {
        "no test sets it above the runner-up, and the judge did not prefer it in both orders"
    } else {
        return None;
    };
    Some(format!("The lead is within the noise: {why}."))
}
