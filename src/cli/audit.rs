//! `unstuck audit`

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::Session;
use super::screen::Asker;
use crate::error::Error;
use crate::evidence::receipt::ClaimCheck;
use crate::lab::files::{Changes, Files, Overlay};
use crate::modes::research::{ArtifactStore, VERDICTS};
use crate::modes::review::audit::{self, ADD, Answer, AuditItem, CHECK, REASON, REOPEN, VERDICT};
use crate::modes::review::passes_of;
use crate::text::{self, count};
use crate::wake::Lab;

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

type Answers = Vec<(&'static str, String)>;

impl Args {
    fn answers(&self) -> Answers {
        let add = (self.accept || self.check.is_some()).then_some("yes").or(self.no_check.then_some("no"));
        let answers = [
            (
                VERDICT,
                self.fine
                    .then_some(Answer::Fine)
                    .or(self.wince.as_ref().map(|_| Answer::Wince))
                    .map(|answer| answer.to_string()),
            ),
            (REASON, self.wince.clone()),
            (CHECK, self.check.clone()),
            (ADD, add.map(str::to_owned)),
            (REOPEN, self.reopen.then(|| "yes".into())),
        ];
        answers.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

/// An item with all that it is judged by, in words and as JSON.
fn show(files: &dyn Files, item: &AuditItem) -> (String, Value) {
    let number = item.number;
    let pass = passes_of(files, &item.slug).into_iter().find(|pass| pass.artifact == item.artifact);
    let judged = pass
        .as_ref()
        .and_then(|pass| ArtifactStore::read(files, &pass.problem).history(pass.milestone.number).pop());
    let verdict = judged.as_ref().and_then(|judged| judged.verdict.as_ref());
    let mut claims: Vec<&ClaimCheck> =
        verdict.iter().flat_map(|verdict| &verdict.receipt.claims).filter(|claim| !claim.entry).collect();
    claims.sort_by_key(|claim| claim.strength());
    let criteria = pass.as_ref().map(|pass| pass.milestone.criteria.clone()).unwrap_or_default();
    let artifact = files.text(&item.path()).ok().flatten().unwrap_or("(The file is gone.)".into());

    let mut text = format!("━━ {number}. {}\n\n{}\n\nCriteria:\n", item.path(), artifact.trim());
    text.extend(criteria.iter().map(|criterion| format!("  - {criterion}\n")));
    match (verdict, &judged) {
        (Some(verdict), _) => {
            text +=
                &format!("\nVerdict: PASS, by {} under rubric {}\n", verdict.judge, verdict.rubric_version);
            text.extend(
                verdict
                    .checks
                    .iter()
                    .map(|check| format!("  - {}: {}\n", check.name, text::one_line(&check.reason))),
            );
            text += &format!("\nReceipt, weakest first: {}\n", verdict.receipt.counts());
            text.extend(
                verdict
                    .receipt
                    .estimates()
                    .iter()
                    .map(|estimate| format!("  estimate     {}\n", text::clip(estimate, 200))),
            );
        }
        (None, Some(judged)) => {
            text += &format!(
                "\nThe verdict, {VERDICTS}/{}, has no receipt:\n{}\n",
                judged.name,
                judged.text.trim()
            )
        }
        (None, None) => text += "\nIt no longer stands as passed.\n",
    }
    for claim in &claims {
        let passage = claim
            .quote
            .as_ref()
            .or(claim.passages.first())
            .map(|passage| format!("{:15}source: {}\n", "", text::clip(&text::one_line(passage), 240)));
        text += &format!(
            "  {:12} line {}: {}\n{}",
            claim.label(),
            claim.line,
            text::clip(&claim.text, 200),
            passage.unwrap_or_default()
        );
    }
    text.extend(
        Some(item.get(CHECK))
            .filter(|check| !check.is_empty())
            .map(|check| format!("\nProposed check: {check}\n")),
    );
    let json = json!({
        "number": number,
        "file": item.file,
        "problem": item.slug,
        "artifact": item.path(),
        "needs": item.missing_answer(),
        "criteria": criteria,
        "checks": verdict.map(|verdict| &verdict.checks),
        "claims": claims,
        "proposed_check": Some(item.get(CHECK)).filter(|check| !check.is_empty()),
    });
    (text, json)
}

fn interview(item: &AuditItem, asker: &Asker) -> Answers {
    let first = |question: &str| asker.ask(question).and_then(|answer| answer.to_lowercase().chars().next());
    let answer = item.answer().or_else(|| match first("Fine or wince? [f/w]")? {
        'f' => Some(Answer::Fine),
        'w' => Some(Answer::Wince),
        _ => None,
    });
    let mut answers = Answers::from_iter(
        answer.filter(|_| item.answer().is_none()).map(|answer| (VERDICT, answer.to_string())),
    );
    let reason = || {
        Some(item.reason())
            .filter(|reason| item.answer().is_some() && !reason.is_empty())
            .or_else(|| asker.ask("What is wrong with it?"))
    };
    let Some(reason) = answer.filter(|answer| *answer == Answer::Wince).and_then(|_| reason()) else {
        return answers;
    };
    let check = if item.answer().is_some() && !item.reason().is_empty() {
        item.check()
    } else {
        audit::proposal(&reason)
    };
    answers.push((REASON, reason));
    match first(&format!(
        "Proposed check: {check}\nAdd it to the rubric, write your own, or add none? [a/w/n]"
    )) {
        Some('a' | 'y') => answers.push((ADD, "yes".into())),
        Some('w') => answers.extend(
            asker.ask("What must hold?").into_iter().flat_map(|own| [(CHECK, own), (ADD, "yes".into())]),
        ),
        Some('n') => answers.push((ADD, "no".into())),
        _ => {}
    }
    answers
        .extend((first("Have the milestone done again? [y/n]") == Some('y')).then(|| (REOPEN, "yes".into())));
    answers
}

/// Writes the answers in the audit's file, acts on them, and commits both. Gives what was done.
fn record(lab: &Lab, item: &AuditItem, answers: Answers) -> Result<String> {
    let (view, own, mut changes) = (lab.view()?, item.clone(), Changes::default());
    changes.edit(item.file.clone(), move |file| {
        answers.iter().fold(file.to_owned(), |file, (name, value)| own.set(&file, name, value))
    });
    let answered = changes.resolve(&view.files)?;
    let mut settled = audit::apply_answers(&Overlay(&view.files, &answered), lab.env.now()?.date())?;
    if !settled.changes.paths().any(|path| path == item.file) {
        answered.into_iter().for_each(|(path, bytes)| settled.changes.write(path, bytes));
    }
    lab.commit(&settled.changes, &format!("Audit {}: {}", item.slug, item.artifact))?;
    Ok(Some(settled.why)
        .filter(|done| !done.is_empty())
        .unwrap_or(format!("{}, {}: recorded.", item.slug, item.artifact)))
}

fn choose<'i>(args: &Args, open: &'i [AuditItem], all: &'i [AuditItem]) -> Result<&'i AuditItem> {
    let is_named = |item: &&AuditItem| {
        let names = [item.number.to_string(), item.slug.clone(), item.path(), item.artifact.clone()];
        args.item.as_ref().is_none_or(|word| names.contains(word))
    };
    let is_open = args.item.is_none() || open.iter().any(|item| is_named(&item));
    let named: Vec<&AuditItem> = if is_open { open } else { all }.iter().filter(is_named).collect();
    let found = named.first().copied().filter(|_| named.len() == 1);
    let choices = if named.is_empty() { open.iter().collect() } else { named };
    let listed: Vec<String> =
        choices.iter().map(|item| format!("{} ({})", item.number, item.path())).collect();
    let hint = if listed.is_empty() {
        "draw some with `unstuck audit --draw`".into()
    } else {
        format!("name one of: {}", listed.join(", "))
    };
    Ok(found.ok_or_else(|| Error::usage("it is not clear which artifact that answer is for", hint))?)
}

pub fn run(args: Args, session: &Session) -> Result<()> {
    let lab = session.lab()?;
    lab.catch_up()?;
    let unaudited = |view: &crate::wake::View| audit::unaudited(&view.files, &view.audits().items).count();
    if args.draw && unaudited(&lab.view()?) > 0 {
        let drawn = audit::draw(&lab.view()?.files, &lab.head()?.to_string(), lab.env.now()?.date());
        lab.commit(&drawn.changes, "Draw artifacts for an audit")?;
    }
    let view = lab.view()?;
    let all = audit::items(&view.files);
    let open: Vec<AuditItem> = all.iter().filter(|item| item.missing_answer().is_some()).cloned().collect();
    let (answers, asker, mut done) = (args.answers(), Asker::of(session), Vec::new());
    if !answers.is_empty() {
        let item = choose(&args, &open, &all)?;
        if !args.fine
            && args
                .wince
                .as_ref()
                .map_or(item.answer() != Some(Answer::Wince), |reason| reason.trim().is_empty())
        {
            bail!(Error::usage(
                "only a wince with a reason leads to a check or a new draft",
                "add `--wince \"what is wrong\"`"
            ));
        }
        if let Some(objection) = item.objection(&answers) {
            bail!(Error::usage(
                objection,
                format!("edit those files yourself, and the answer in {}", item.file)
            ));
        }
        done.push(record(&lab, item, answers)?);
    } else {
        for item in &open {
            session.screen.say(&format!("\n{}", show(&view.files, item).0));
            let answers = interview(item, &asker);
            done.extend(
                (asker.is_present() && !answers.is_empty())
                    .then(|| record(&lab, item, answers))
                    .transpose()?,
            );
        }
    }

    let view = lab.view()?;
    let open: Vec<AuditItem> =
        audit::items(&view.files).into_iter().filter(|item| item.missing_answer().is_some()).collect();
    let mut lines = done.clone();
    for item in &open {
        let n = item.number;
        let flags = match item.answer() == Some(Answer::Wince) && !item.reason().is_empty() {
            true => format!("--accept | --check TEXT | --no-check\n   {}", item.check()),
            false => "--fine | --wince REASON [--accept] [--reopen]".to_owned(),
        };
        lines.push(format!(
            "{n}. {} needs {}: unstuck audit {n} {flags}",
            item.slug,
            item.missing_answer().unwrap_or_default()
        ));
    }
    lines.extend(open.is_empty().then(|| match unaudited(&view) {
        0 => "Nothing waits for an audit.".to_owned(),
        n => format!(
            "No audit is open. `unstuck audit --draw` draws from {} now.",
            count(n, "unaudited artifact")
        ),
    }));
    lines.extend(
        (!done.is_empty() && lab.repo.upstream()?.is_some())
            .then(|| "Push, so that scheduled wakes see it.".to_owned()),
    );
    let items: Vec<Value> = open.iter().map(|item| show(&view.files, item).1).collect();
    session.screen.result(&lines.join("\n"), &json!({ "items": items, "done": done }));
    Ok(())
}
