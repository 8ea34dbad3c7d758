//! Writing a hunt's brief: from flags, from answers at a terminal, and from defaults that are marked as such.

use anyhow::{Result, bail};

use super::Session;
use super::add::{BriefArgs, New};
use super::screen::Asker;
use crate::error::Error;
use crate::lab::brief::Mode;
use crate::lab::vocabulary;
use crate::modes::hunt::{ASSUMED, HuntSettings, LIMITS};
use crate::text::{self, markdown};

vocabulary!(Evidence { Search = "search", Calculation = "calculation" });

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    brief: Option<BriefArgs>,
    /// What would count as success, measurably
    #[arg(long, value_name = "TEXT")]
    criterion: Option<String>,
    /// A command that reads solution.txt, exits 0 if it meets the criterion, and may print a score last
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// Rank candidates by the lowest score
    #[arg(long)]
    lower_is_better: bool,
    /// Another way to check the criterion: search or calculation; may be repeated
    #[arg(long, value_name = "KIND")]
    evidence: Vec<Evidence>,
    /// What no idea may do; may be repeated
    #[arg(long, value_name = "TEXT")]
    constraint: Vec<String>,
    /// Go ahead though nothing can check the criterion; every report will say so
    #[arg(long)]
    hypotheses_only: bool,
}

fn proxy(goal: &str) -> String {
    format!("A calculation from stated figures shows that the idea would reach the goal: {goal}")
}

pub fn read(mut args: Args, session: &Session) -> Result<New> {
    let Some(brief) = &args.brief else {
        bail!(Error::usage("a hunt needs a goal", "try `unstuck hunt \"cut our CI time in half\"`"));
    };
    let mut new = New::read(brief, Some(Mode::Hunt))?;
    let asker = Asker::of(session);
    let given =
        HuntSettings::parse(&new.file, new.has_sources()).map_err(|flaw| flaw.in_file("the brief"))?;
    let lacks = |file: &str, word: &str| markdown::section(file, |title| title.contains(word)).is_none();
    let is_assumed = |name: &str| given.assumed.iter().any(|assumed| assumed.starts_with(name));

    if is_assumed("success criterion") {
        args.criterion =
            args.criterion.or_else(|| asker.ask("What would count as success? Give a number if you can."));
    }
    if given.check.is_none() && !args.hypotheses_only {
        args.check = args.check.or_else(|| {
            asker
                .ask("Is there a command that checks an idea? It reads solution.txt, and exits 0 on success.")
        });
    }
    if args.check.is_none() && args.evidence.is_empty() && !args.hypotheses_only && given.validate().is_err()
    {
        let offer = format!(
            "Nothing here can check that. Type p for the proxy \"{}\", or h for hypotheses only.",
            proxy(&new.title)
        );
        match asker.ask(&offer).map(|answer| answer.to_lowercase()).as_deref() {
            Some("p") => {
                (args.criterion, args.evidence) =
                    (Some(proxy(args.criterion.as_ref().unwrap_or(&new.title))), vec![Evidence::Calculation])
            }
            Some("h") => args.hypotheses_only = true,
            _ => bail!(Error::usage(
                "nothing available can check whether an idea reaches this goal, so the hunt was not started",
                format!(
                    "give `--check CMD` or your data with `--source PATH`; or take a proxy that can be checked, \
                     `--evidence calculation --criterion \"{}\"`; or pass `--hypotheses-only`",
                    proxy(&new.title).replace(['"', '$', '`', '\\'], "")
                ),
            )),
        }
    }
    if args.constraint.is_empty() && lacks(&new.file, "constraint") {
        args.constraint.extend(asker.ask("What may no idea do?"));
    }

    let criterion =
        args.criterion.as_deref().map(text::one_line).or(is_assumed("success criterion").then(|| {
            let has_check = args.check.is_some() || given.check.is_some();
            format!(
                "{} {ASSUMED}",
                if has_check {
                    "Success is that the check exits 0."
                } else {
                    "Success is the goal, as it is written."
                }
            )
        }));
    let only = "hypotheses only: yes. Nothing can check the criterion, so no idea becomes a candidate.";
    let evidence = [
        (new.has_sources() && lacks(&new.file, "evidence")).then(|| "data: `sources/`".to_owned()),
        args.check.as_deref().map(|check| format!("check: {}", markdown::code(check))),
        args.lower_is_better.then(|| "score: lower is better".to_owned()),
        args.hypotheses_only.then(|| only.to_owned()),
    ];
    let evidence = evidence.into_iter().flatten().chain(args.evidence.iter().map(Evidence::to_string));
    let none = (args.constraint.is_empty() && lacks(&new.file, "constraint"))
        .then(|| format!("No constraints {ASSUMED}"));
    let limits = LIMITS.iter().filter(|(name, ..)| is_assumed(name) && !new.file.contains(name)).map(
        |(name, _, default)| {
            let answer = asker
                .ask(&format!("How many {name}? The default is {default}."))
                .and_then(|answer| answer.parse::<std::num::NonZeroU16>().ok());
            answer.map_or(format!("{name}: {default} {ASSUMED}"), |answer| format!("{name}: {answer}"))
        },
    );
    let sections: [(&str, Vec<String>); 4] = [
        ("Success criterion", Vec::from_iter(criterion)),
        ("Evidence", evidence.collect()),
        (
            "Constraints",
            args.constraint.iter().map(|constraint| text::one_line(constraint)).chain(none).collect(),
        ),
        ("Search budget", limits.collect()),
    ];
    if args
        .check
        .as_ref()
        .is_some_and(|check| check.contains('\n') || check.trim().is_empty() || given.check.is_some())
    {
        bail!(Error::usage(
            "a hunt takes one check, on one line",
            "put a longer one in a script, and give that with `--source`"
        ));
    }
    for (title, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
        new.file = markdown::edit_section(&new.file, title, |lines| {
            lines.extend(items.iter().map(|item| format!("- {item}")))
        });
    }
    Ok(new)
}

impl Args {
    /// Whether search is the only way that was given to check the criterion.
    pub fn rests_on_search(&self) -> bool {
        self.check.is_none() && !self.hypotheses_only && self.evidence == [Evidence::Search]
    }
}
