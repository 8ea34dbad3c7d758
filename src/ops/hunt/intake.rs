//! Writing a hunt's brief: from options, from a person's answers, and from defaults that are marked as such.

use std::num::NonZeroU16;
use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::error::Error;
use crate::lab::vocabulary;
use crate::modes::hunt::{ASSUMED, HuntSettings, LIMITS};
use crate::ops::Frontend;
use crate::ops::add::NewProblem;
use crate::text::{self, markdown};

vocabulary!(EvidenceKind { Search = "search", Calculation = "calculation" });

#[derive(Default)]
pub struct HuntOptions {
    pub criterion: Option<String>,
    /// The command that checks a solution.
    pub check: Option<String>,
    pub lower_is_better: bool,
    /// The score that a candidate must reach.
    pub target: Option<f64>,
    /// The file or the folder of a program to improve.
    pub start: Option<PathBuf>,
    pub final_check: Option<String>,
    pub evidence: Vec<EvidenceKind>,
    pub constraints: Vec<String>,
    /// Whether to go ahead although nothing can check the criterion.
    pub hypotheses_only: bool,
}

impl HuntOptions {
    /// Whether search is the only way that was given to check the criterion.
    pub(super) fn rests_on_search(&self) -> bool {
        self.check.is_none() && !self.hypotheses_only && self.evidence == [EvidenceKind::Search]
    }
}

/// Adds the options to the brief, and asks for what is still missing.
pub fn complete_brief(new: &mut NewProblem, mut options: HuntOptions, frontend: &dyn Frontend) -> Result<()> {
    let given =
        HuntSettings::parse(&new.file, new.has_sources()).map_err(|error| error.in_file("the brief"))?;
    ask_for_missing(&mut options, &given, new, frontend)?;
    if options
        .check
        .as_ref()
        .is_some_and(|check| check.contains('\n') || check.trim().is_empty() || given.check.is_some())
    {
        bail!(Error::usage(
            "a hunt takes one check, on one line",
            "put a longer one in a script, and give that with `--source`"
        ));
    }
    if options.target.is_some_and(|target| {
        !target.is_finite()
            || given.target.is_some()
            || options.check.as_ref().or(given.check.as_ref()).is_none()
    }) {
        bail!(Error::usage(
            "a hunt takes one finite target, for the score that its check prints",
            "give `--check` too, and take any `target:` out of the brief"
        ));
    } else if options.final_check.as_ref().is_some_and(|check| check.contains('\n') || given.start.is_none())
    {
        bail!(Error::usage(
            "a final check is one line, for a hunt with a starting program",
            "give `--start` too"
        ));
    }
    let sections = [
        ("Success criterion", Vec::from_iter(criterion(&options, &given))),
        ("Evidence", evidence(&options, new)),
        ("Constraints", constraints(&options, new)),
        ("Search budget", limits(&given, new, frontend)),
    ];
    for (title, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
        new.file = markdown::edit_section(&new.file, title, |lines| {
            lines.extend(items.iter().map(|item| format!("- {item}")))
        });
    }
    Ok(())
}

fn is_assumed(given: &HuntSettings, name: &str) -> bool {
    given.assumed.iter().any(|assumed| assumed.starts_with(name))
}

fn has_section(new: &NewProblem, word: &str) -> bool {
    markdown::section(&new.file, |title| title.contains(word)).is_some()
}

fn proxy(goal: &str) -> String {
    format!("A calculation from stated figures shows that the idea would reach the goal: {goal}")
}

fn ask_for_missing(
    options: &mut HuntOptions,
    given: &HuntSettings,
    new: &NewProblem,
    frontend: &dyn Frontend,
) -> Result<()> {
    if options.criterion.is_none() && is_assumed(given, "success criterion") {
        options.criterion = frontend.ask("What would count as success? Give a number if you can.");
    }
    if options.check.is_none() && given.check.is_none() && !options.hypotheses_only {
        options.check = frontend
            .ask("Is there a command that checks an idea? It reads solution.txt, and exits 0 on success.");
    }
    if options.target.is_none()
        && given.target.is_none()
        && (options.check.is_some() || given.check.is_some())
    {
        let answer = frontend.ask("If the check prints a score, what score must a solution reach?");
        options.target = answer
            .map(|answer| {
                answer
                    .parse()
                    .map_err(|_| Error::usage(format!("`{answer}` is not a number"), "give one such as 2.6"))
            })
            .transpose()?;
    }
    let is_checkable = options.check.is_some() || !options.evidence.is_empty() || given.validate().is_ok();
    if !is_checkable && !options.hypotheses_only {
        let offer = format!(
            "Nothing here can check that. Type p for the proxy \"{}\", or h for hypotheses only.",
            proxy(&new.title)
        );
        match frontend.ask(&offer).map(|answer| answer.to_lowercase()).as_deref() {
            Some("p") => {
                options.criterion = Some(proxy(options.criterion.as_ref().unwrap_or(&new.title)));
                options.evidence = vec![EvidenceKind::Calculation];
            }
            Some("h") => options.hypotheses_only = true,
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
    if options.constraints.is_empty() && !has_section(new, "constraint") {
        options.constraints.extend(frontend.ask("What may no idea do?"));
    }
    Ok(())
}

fn criterion(options: &HuntOptions, given: &HuntSettings) -> Option<String> {
    if let Some(criterion) = &options.criterion {
        return Some(text::one_line(criterion));
    }
    if let Some(target) = options.target.or(given.target).filter(|_| is_assumed(given, "success criterion")) {
        return Some(format!("The check exits 0, and its score reaches {target}."));
    }
    let has_check = options.check.is_some() || given.check.is_some();
    let default = if has_check {
        "Success is that the check exits 0."
    } else {
        "Success is the goal, as it is written."
    };
    is_assumed(given, "success criterion").then(|| format!("{default} {ASSUMED}"))
}

fn evidence(options: &HuntOptions, new: &NewProblem) -> Vec<String> {
    let mut items = Vec::new();
    if new.has_sources() && !has_section(new, "evidence") {
        items.push("data: `sources/`".to_owned());
    }
    if let Some(check) = &options.check {
        items.push(format!("check: {}", markdown::code(check)));
    }
    items.extend(options.final_check.iter().map(|check| format!("final_check: {}", markdown::code(check))));
    items.extend(options.target.map(|target| format!("target: {target}")));
    if options.lower_is_better {
        items.push("score: lower is better".into());
    }
    if options.hypotheses_only {
        items.push(
            "hypotheses only: yes. Nothing can check the criterion, so no idea becomes a candidate.".into(),
        );
    }
    items.extend(options.evidence.iter().map(EvidenceKind::to_string));
    items
}

fn constraints(options: &HuntOptions, new: &NewProblem) -> Vec<String> {
    if options.constraints.is_empty() && !has_section(new, "constraint") {
        return vec![format!("No constraints {ASSUMED}")];
    }
    options.constraints.iter().map(|constraint| text::one_line(constraint)).collect()
}

fn limits(given: &HuntSettings, new: &NewProblem, frontend: &dyn Frontend) -> Vec<String> {
    let mut items = Vec::new();
    for (name, _, default) in
        LIMITS.iter().filter(|(name, ..)| is_assumed(given, name) && !new.file.contains(name))
    {
        let answer = frontend.ask(&format!("How many {name}? The default is {default}."));
        items.push(match answer.and_then(|answer| answer.parse::<NonZeroU16>().ok()) {
            Some(number) => format!("{name}: {number}"),
            None => format!("{name}: {default} {ASSUMED}"),
        });
    }
    items
}
