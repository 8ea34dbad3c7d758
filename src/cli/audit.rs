//! `unstuck audit`

use anyhow::Result;

use super::terminal::Terminal;
use crate::ops::Frontend;
use crate::ops::audit::{Answer, Answers, Audit, AuditState, ClaimCheck, Judgement, OpenAudit, proposal};
use crate::text::{clip, count, one_line};

#[derive(clap::Args)]
pub struct Args {
    /// Which one to answer: its number in the list, or its problem [default: the only one]
    #[arg(value_name = "N|S")]
    item: Option<String>,
    /// You would put your name on it
    #[arg(long, conflicts_with_all = ["wince", "accept", "check", "reopen"])]
    fine: bool,
    /// It should not have passed, and why
    #[arg(long, value_name = "REASON")]
    wince: Option<String>,
    /// Add the proposed check to the rubric
    #[arg(long)]
    accept: bool,
    /// Add this check to the rubric in its place
    #[arg(long, value_name = "TEXT")]
    check: Option<String>,
    /// Add no check
    #[arg(long, conflicts_with_all = ["accept", "check"])]
    no_check: bool,
    /// Have the milestone done again
    #[arg(long)]
    reopen: bool,
    /// Draw two artifacts now, without waiting for the week's audit
    #[arg(long)]
    draw: bool,
}

impl Args {
    fn answers(&self) -> Answers {
        let mut answers = Answers {
            reason: self.wince.clone(),
            check: self.check.clone(),
            reopen: self.reopen,
            ..Answers::default()
        };
        if self.fine {
            answers.verdict = Some(Answer::Fine);
        } else if self.wince.is_some() {
            answers.verdict = Some(Answer::Wince);
        }
        if self.accept || self.check.is_some() {
            answers.add_check = Some(true);
        } else if self.no_check {
            answers.add_check = Some(false);
        }
        answers
    }
}

pub async fn run(args: Args, terminal: &Terminal) -> Result<()> {
    let answers = args.answers();
    let has_answers = answers != Answers::default();
    let mut state = terminal.call(Audit { draw: args.draw, item: args.item, answers }).await?;
    if !has_answers {
        state = go_through(state, terminal).await?;
    }
    terminal.screen.result(&what_is_left(&state), &state);
    Ok(())
}

/// Shows each open artifact, and records the answers of a person who is at the terminal.
async fn go_through(at_first: AuditState, terminal: &Terminal) -> Result<AuditState> {
    let (mut latest, mut done) = (None, Vec::new());
    for item in &at_first.items {
        terminal.screen.print(&format!("\n{}", describe(item)));
        let answers = interview(item, terminal);
        if answers != Answers::default() {
            let mut state =
                terminal.call(Audit { draw: false, item: Some(item.number.to_string()), answers }).await?;
            done.append(&mut state.done);
            latest = Some(state);
        }
    }
    Ok(AuditState { done, ..latest.unwrap_or(at_first) })
}

fn interview(item: &OpenAudit, terminal: &Terminal) -> Answers {
    let letter =
        |question: &str| terminal.ask(question).and_then(|answer| answer.to_lowercase().chars().next());
    let mut answers = Answers::default();
    if item.answer.is_none() {
        answers.verdict = match letter("Fine or wince? [f/w]") {
            Some('f') => Some(Answer::Fine),
            Some('w') => Some(Answer::Wince),
            _ => None,
        };
    }
    if item.answer.or(answers.verdict) != Some(Answer::Wince) {
        return answers;
    }
    let check = match &item.check_for_wince {
        Some(check) => check.clone(),
        None => {
            answers.reason = terminal.ask("What is wrong with it?");
            let Some(reason) = &answers.reason else { return answers };
            proposal(reason)
        }
    };
    match letter(&format!(
        "Proposed check: {check}\nAdd it to the rubric, write your own, or add none? [a/w/n]"
    )) {
        Some('a' | 'y') => answers.add_check = Some(true),
        Some('n') => answers.add_check = Some(false),
        Some('w') => {
            answers.check = terminal.ask("What must hold?");
            answers.add_check = answers.check.is_some().then_some(true);
        }
        _ => {}
    }
    answers.reopen = letter("Have the milestone done again? [y/n]") == Some('y');
    answers
}

fn describe(item: &OpenAudit) -> String {
    let mut text =
        format!("━━ {}. {}\n\n{}\n\nCriteria:\n", item.number, item.artifact, item.artifact_text.trim());
    text.extend(item.criteria.iter().map(|criterion| format!("  - {criterion}\n")));
    match &item.judgement {
        Judgement::WithReceipt { judge, rubric_version, counts, estimates } => {
            text += &format!("\nVerdict: PASS, by {judge} under rubric {rubric_version}\n");
            text.extend(
                item.checks
                    .iter()
                    .flatten()
                    .map(|check| format!("  - {}: {}\n", check.name, one_line(&check.reason))),
            );
            text += &format!("\nReceipt, weakest first: {counts}\n");
            text.extend(estimates.iter().map(|estimate| format!("  estimate     {}\n", clip(estimate, 200))));
        }
        Judgement::TextOnly { path, text: verdict } => {
            text += &format!("\nThe verdict, {path}, has no receipt:\n{}\n", verdict.trim())
        }
        Judgement::NoLongerPassed => text += "\nIt no longer stands as passed.\n",
    }
    text.extend(item.claims.iter().map(describe_claim));
    if let Some(check) = &item.proposed_check {
        text += &format!("\nProposed check: {check}\n");
    }
    text
}

fn describe_claim(claim: &ClaimCheck) -> String {
    let mut text = format!("  {:12} line {}: {}\n", claim.label(), claim.line, clip(&claim.text, 200));
    if let Some(passage) = claim.quote.as_ref().or(claim.passages.first()) {
        text += &format!("{:15}source: {}\n", "", clip(&one_line(passage), 240));
    }
    text
}

fn what_is_left(state: &AuditState) -> String {
    let mut lines = state.done.clone();
    for OpenAudit { number, problem, needs, check_for_wince, .. } in &state.items {
        let flags = match check_for_wince {
            Some(check) => format!("--accept | --check TEXT | --no-check\n   {check}"),
            None => "--fine | --wince REASON [--accept] [--reopen]".to_owned(),
        };
        lines.push(format!(
            "{number}. {problem} needs {}: unstuck audit {number} {flags}",
            needs.as_deref().unwrap_or_default()
        ));
    }
    if state.items.is_empty() {
        lines.push(match state.unaudited {
            0 => "Nothing waits for an audit.".to_owned(),
            n => format!(
                "No audit is open. `unstuck audit --draw` draws from {} now.",
                count(n, "unaudited artifact")
            ),
        });
    }
    if state.needs_push && !state.done.is_empty() {
        lines.push("Push, so that scheduled wakes see it.".into());
    }
    lines.join("\n")
}
