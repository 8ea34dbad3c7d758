//! The pages that a hunt writes for people: cards, the rounds, the dashboard, the candidates and the report.

use time::Date;

use super::check_command::Measured;
use super::idea::Idea;
use super::ledger::{Ledger, Row, Stage};
use super::phases::CANDIDATES;
use super::round_result::{RoundResult, TestedIdea};
use super::settings::HuntSettings;
use super::state::HuntState;
use super::verdict::Finding;
use crate::agent::ToolCall;
use crate::lab::agent::Tool;
use crate::lab::problem::{LEDGER, Problem};
use crate::text::markdown::{self, escape, fenced};
use crate::text::{self, count};

pub const ROUNDS: &str = "ROUNDS.md";
pub const STATUS: &str = "STATUS.md";
pub const REPORT: &str = "report.md";
const NO_PROOF: &str = "A candidate held up under a test that really ran, and met the criterion. That is no proof: read its card.";
const STAGES: [Stage; 6] =
    [Stage::Candidate, Stage::Confirmed, Stage::Refuted, Stage::Inconclusive, Stage::Combined, Stage::Raw];

pub fn page(parts: impl IntoIterator<Item = String>) -> String {
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .map(|part| part.trim_end().to_owned())
        .collect::<Vec<_>>()
        .join("\n\n")
        + "\n"
}

/// A heading with a list under it, or nothing if the list is empty.
fn listed(title: &str, items: impl IntoIterator<Item = String>) -> String {
    let items: String = items.into_iter().map(|item| format!("- {item}\n")).collect();
    if items.is_empty() { items } else { format!("{title}\n\n{items}") }
}

fn item(row: &Row) -> String {
    let score = row.score.map(|score| format!(", score {score}")).unwrap_or_default();
    format!("{} ({}{score}): **{}** {}", row.link(), row.stage, escape(&row.line), escape(&row.why))
}

pub fn caveats(settings: &HuntSettings) -> String {
    settings.caveats().iter().map(|caveat| escape(caveat)).collect::<Vec<_>>().join("\n\n")
}

/// Such as "1 candidate, 3 refuted".
pub fn counts(ledger: &Ledger) -> String {
    let counts = STAGES.iter().map(|stage| (ledger.count(*stage), stage)).filter(|(n, _)| *n > 0);
    let counts =
        counts.map(
            |(n, stage)| {
                if *stage == Stage::Candidate { count(n, "candidate") } else { format!("{n} {stage}") }
            },
        );
    Some(counts.collect::<Vec<_>>().join(", "))
        .filter(|counts| !counts.is_empty())
        .unwrap_or("no ideas".into())
}

/// The head of a card, which is written once. Each round that tests the idea adds a section.
pub fn card(TestedIdea { row, idea, .. }: &TestedIdea) -> String {
    let parents = row.parents.iter().map(|id| format!(" [{id}]({id}.md)")).collect::<String>();
    let part = |title: &str, text: &str| {
        if text.is_empty() { String::new() } else { format!("## {title}\n\n{}", fenced(text)) }
    };
    page([
        format!("# {}: {}", row.id, escape(&row.line)),
        if idea.lens.is_empty() {
            "Added by hand.".into()
        } else {
            format!("From round {}. Lens: {}.{parents}", row.round, escape(&idea.lens))
        },
        part("Why", &idea.why),
        part("Test", &idea.test),
        part("Solution", &idea.solution),
    ])
}

pub fn read_card(card: &str) -> Idea {
    let part = |name: &str| {
        markdown::section_text(card, |title| title == name)
            .map(|text| markdown::unfenced(&text))
            .unwrap_or_default()
    };
    Idea { why: part("why"), test: part("test"), solution: part("solution"), ..Idea::default() }
}

fn transcript(entry: &ToolCall) -> String {
    let input = text::clip(&entry.input, 20_000);
    if entry.tool == Tool::Run { format!("$ {input}") } else { format!("{} {input}", entry.tool) }
}

/// The output around the quotation. A whole page is somebody else's to keep.
fn excerpt(output: &str, quote: &str) -> String {
    let start = quote
        .split_whitespace()
        .next()
        .and_then(|first| output.find(quote).or(output.find(first)))
        .unwrap_or(0);
    let from = output.floor_char_boundary(start.saturating_sub(400));
    format!("{}{}", if from > 0 { "…" } else { "" }, text::clip(output[from..].trim(), 1_400))
}

pub fn finding(Finding { critic, report, evidence }: &Finding) -> String {
    let answer_text = format!(
        "### The {critic}: it {}\n\n{}",
        if report.pass { "holds" } else { "fails" },
        escape(&report.reason)
    );
    page(match evidence {
        Err(why) if report.cost_to_verify.trim().is_empty() => {
            [answer_text, format!("This does not count: {why}.")]
        }
        Err(why) => [
            answer_text,
            format!("This does not count: {why}. Cost to verify: {}", escape(&report.cost_to_verify)),
        ],
        Ok(evidence) => {
            let calls: Vec<String> = evidence.setup.iter().chain([&evidence.call]).map(transcript).collect();
            let output = excerpt(evidence.call.output.as_deref().unwrap_or_default(), report.quote.trim());
            [
                answer_text,
                format!(
                    "It quotes “{}”.\n\n{}",
                    escape(&report.quote),
                    fenced(&format!("{}\n{output}", calls.join("\n")))
                ),
            ]
        }
    })
}

pub fn check_section(measured: &Measured, command: &str, settings: &HuntSettings) -> String {
    let lines: Vec<&str> = measured.first().output.trim_end().lines().collect();
    let result = match measured.shortfall(settings) {
        Some(why) => format!("It does not meet the criterion: {why}."),
        None if settings.target.is_some() => "It reaches the target.".into(),
        None => "It passes.".into(),
    };
    let runs =
        measured.spread().map_or(format!("It was run {}.", count(measured.runs(), "time")), |spread| {
            format!("The score is {spread}.")
        });
    format!(
        "### The brief's check: {}\n\n{} {runs}\n\n{}",
        escape(&measured.first().describe()),
        escape(&result),
        fenced(&format!("$ {command}\n{}", lines[lines.len().saturating_sub(20)..].join("\n")))
    )
}

/// Which idea has the best score, of those that are not refuted.
fn best_score(ledger: &Ledger, settings: &HuntSettings) -> String {
    let scored = |row: &&Row| row.score.is_some();
    let better = |best: &'_ Row, row: &'_ Row| {
        row.score.zip(best.score).is_some_and(|(score, best)| settings.is_better(score, best))
    };
    let rows = ledger.ranked(settings.lower_is_better).into_iter().filter(scored);
    let best = rows.reduce(|best, row| if better(best, row) { row } else { best });
    let candidate = ranked(ledger, settings, Stage::Candidate).next();
    let candidate_line = candidate.map(|row| format!("The best candidate is {}", item(row)));
    let other = best
        .filter(|best| Some(*best) != candidate)
        .map(|row| format!("The best score belongs to {}", item(row)));
    candidate_line.into_iter().chain(other).collect::<Vec<_>>().join("\n\n")
}

pub fn verdict(tested: &TestedIdea, settings: &HuntSettings, round: usize) -> String {
    if tested.findings.is_empty() {
        return String::new();
    }
    let checked = tested
        .measured
        .iter()
        .zip(&settings.check)
        .map(|(measured, command)| check_section(measured, command, settings));
    let head = [format!("\n## Round {round}: {}", tested.row.stage), tested.weighing.clone()];
    let caveats =
        (tested.row.stage == Stage::Candidate || settings.hypotheses_only).then(|| caveats(settings));
    page(head.into_iter().chain(caveats).chain(tested.findings.iter().map(finding)).chain(checked))
}

pub fn round(round_result: &RoundResult, hunt_state: &HuntState, today: Date) -> String {
    let dropped = round_result.repeats.iter().map(|(line, id, score)| {
        format!(
            "Repeats {id}: {}{}",
            escape(line),
            score.map(|score| format!(" (score {score})")).unwrap_or_default()
        )
    });
    let rejected = round_result
        .without_test
        .iter()
        .map(|line| format!("Rejected, since it has no test: {}", escape(line)));
    let tested = round_result
        .tested
        .iter()
        .map(|TestedIdea { row, .. }| format!("{} {}: {}", row.link(), row.stage, escape(&row.line)));
    let items = tested
        .chain(dropped)
        .chain(rejected)
        .chain(round_result.failures.iter().map(|failure| escape(failure)));
    page([
        format!("## Round {}, {today}{}", hunt_state.rounds, if round_result.is_dry { ": dry" } else { "" }),
        format!("Lenses: {}", escape(&round_result.lenses.join("; "))),
        hunt_state
            .assumption
            .as_ref()
            .map(|assumption| format!("Hidden assumption: {}", escape(assumption)))
            .unwrap_or_default(),
        items.map(|item| format!("- {item}\n")).collect(),
    ])
}

fn ranked<'l>(ledger: &'l Ledger, settings: &HuntSettings, stage: Stage) -> impl Iterator<Item = &'l Row> {
    ledger.ranked(settings.lower_is_better).into_iter().filter(move |row| row.stage == stage)
}

pub fn candidates(settings: &HuntSettings, ledger: &Ledger) -> String {
    let list: String = ranked(ledger, settings, Stage::Candidate)
        .zip(1..)
        .map(|(row, n)| format!("{n}. {}\n", item(row)))
        .collect();
    page([
        "# Candidates".into(),
        NO_PROOF.into(),
        caveats(settings),
        if list.is_empty() { "None so far.".into() } else { list },
    ])
}

pub fn status(
    problem: &Problem,
    settings: &HuntSettings,
    ledger: &Ledger,
    hunt_state: &HuntState,
    next: &str,
    failures: &[String],
) -> String {
    let last = hunt_state
        .gate_stats
        .last
        .map(|last| format!("{} tokens, {}, {} s", last.tokens, last.usd, last.seconds));
    let facts = [
        ("Rounds", Some(hunt_state.rounds.to_string())),
        ("Runs", Some(if hunt_state.autonomous { "autonomously" } else { "on demand" }.into())),
        ("Ideas", settings.start.is_none().then(|| counts(ledger))),
        ("Programs", hunt_state.programs.as_ref().map(|programs| programs.summary())),
        ("Dry rounds in a row", Some(hunt_state.dry.to_string())),
        ("Last round", last),
    ];
    let asked = hunt_state.question.iter().map(|question| {
        format!("For you: {} Answer with `unstuck say {} \"…\"`.", escape(question), problem.slug)
    });
    let anew = hunt_state
        .reformulation
        .iter()
        .map(|task| format!("Until you answer, the task is read as: {}", escape(task)));
    page([
        format!("# Status: {}", escape(&problem.brief.title)),
        format!("{next} This page is rewritten every round."),
        caveats(settings),
        facts.into_iter().filter_map(|(name, value)| Some(format!("- {name}: {}\n", value?))).collect(),
        if settings.start.is_some() {
            format!("[The best program]({CANDIDATES}) is in `best/`.")
        } else {
            best_score(ledger, settings)
        },
        listed("## Best so far", ranked(ledger, settings, Stage::Candidate).take(3).map(item)),
        listed(
            "## Open questions",
            asked.chain(anew).chain(ranked(ledger, settings, Stage::Inconclusive).take(5).map(item)),
        ),
        listed("## Trouble in the last round", failures.iter().map(|failure| escape(failure))),
    ])
}

pub fn report(
    problem: &Problem,
    settings: &HuntSettings,
    ledger: &Ledger,
    hunt_state: &HuntState,
    today: Date,
) -> String {
    let of = |title, stage| listed(title, ranked(ledger, settings, stage).map(item));
    let dead = ledger.rows.iter().filter(|row| row.stage == Stage::Refuted);
    page([
        format!("# {}", escape(&problem.brief.title)),
        format!(
            "This hunt was stopped on {today}, after {}: {}. [The ledger]({LEDGER}) has them all.",
            count(hunt_state.rounds, "round"),
            counts(ledger)
        ),
        if ledger.count(Stage::Candidate) == 0 { "No idea became a candidate." } else { NO_PROOF }.into(),
        caveats(settings),
        best_score(ledger, settings),
        of("## Candidates", Stage::Candidate),
        of("## Confirmed, but short of the criterion", Stage::Confirmed),
        of("## Inconclusive", Stage::Inconclusive),
        listed("## Never tested", ledger.rows.iter().filter(|row| row.is_untested()).map(item)),
        listed("## Refuted", dead.map(item)),
        listed("## Facts", ledger.facts.iter().map(|fact| escape(fact))),
    ])
}
