//! Checking a published report and its artifacts against their sources as they are now. No model is called.

use std::collections::BTreeSet;

use anyhow::Result;

use super::links;
use super::phases::{RECEIPT, REPORT};
use super::published::{CheckedDocument, PublishedReport};
use super::references::cited_addresses;
use super::revision;
use super::stale::Stale;
use crate::cause::Cause;
use crate::check::{self, CheckContext, IndexedSources, scripts};
use crate::document::address;
use crate::evidence::receipt::{Access, SourceCheck, hash_of_report};
use crate::evidence::report::Claims;
use crate::evidence::{self, Change, Cited};
use crate::lab::changes::Changes;
use crate::lab::problem::Problem;
use crate::lab::request::{self, RequestKind};
use crate::lab::tag::Tag;
use crate::lab::watch::{Missed, SECOND_LOOK, WatchReason};
use crate::modes::{Context, Outcome, WatchJob, Watched};
use crate::text;
use crate::text::{count, re};

/// Causes of a `[revised]` commit that code made alone.
const ARCHIVED: Cause = Cause::named("archived");
const HOLDS_AGAIN: Cause = Cause::named("holds-again");

pub struct Findings {
    /// With those found earlier whose source cannot be read today.
    pub changes: Vec<Change>,
    missed: Missed,
    /// Each dead link whose archived copy holds what is cited, with the copy's address.
    copies: Vec<(String, String)>,
}

pub async fn run(job: &WatchJob, problem: &Problem, context: &Context<'_>) -> Result<Watched> {
    let Some(report) = PublishedReport::find(context.files, problem)? else { return Ok(Watched::default()) };
    // A revision that waits takes in the changes anyway.
    let requests = request::pending(context.files, &problem.slug)?;
    let refreshes_itself = problem.settings()?.auto_refresh.unwrap_or(context.config.auto_refresh)
        && requests.iter().all(|request| request.kind != RequestKind::Revision);
    let Findings { changes, missed, copies } = look(job, problem, &report, context).await?;
    let known = report.stale.as_ref().map_or(&[][..], |stale| &stale.changes);
    // A figure that moves all the time is news once, unless a person has changed the sources or is asking.
    let is_known = |change: &Change| {
        known.iter().any(|old| old.is_like(change) && (old.new == change.new || job.reason.is_routine()))
    };
    let (has_news, has_fewer) = (!changes.iter().all(is_known), changes.len() < known.len());
    let stale = Stale::new(changes, report.stale.as_ref(), context.today);

    let (mut files, replaced) = with_archived_links(problem, &report, &copies)?;
    if stale.changes.is_empty() {
        Stale::remove(problem, &mut files);
    } else if has_news || has_fewer {
        stale.write(problem, &mut files)?;
    }
    let slug = Some(problem.slug.as_str());
    let outcome = if has_news {
        let mut next = format!("`unstuck refresh {}` brings it up to date.", problem.slug);
        if refreshes_itself {
            files.append(revision::refresh_of(stale.clone(), context.files, problem, context.today)?);
            next = "The next wakes refresh it.".into();
        }
        Outcome::new(Tag::STALE, slug, stale.summary(), format!("{} {next}", stale.notice(problem)))
    } else if has_fewer {
        let why = if stale.changes.is_empty() {
            "Nothing is out of date.".into()
        } else {
            format!("Now {}.", stale.summary())
        };
        Outcome::new(Tag::REVISED, slug, "what was out of date holds again", why).with_cause(HOLDS_AGAIN)
    } else if !replaced.is_empty() {
        let summary = format!("an archived copy stands in for {}", count(replaced.len(), "dead link"));
        let why = format!("The copy holds what the report cites from: {}", replaced.join(" "));
        Outcome::new(Tag::REVISED, slug, summary, why).with_cause(ARCHIVED)
    } else {
        return Ok(Watched { outcome: None, missed });
    };
    Ok(Watched { outcome: Some(Outcome { changes: files, ..outcome }), missed })
}

/// Reads each source once, and compares every checked claim with it.
pub async fn look(
    job: &WatchJob,
    problem: &Problem,
    report: &PublishedReport,
    context: &Context<'_>,
) -> Result<Findings> {
    let Context { files, now, .. } = *context;
    problem.check_sources(files)?;
    let documents: Vec<(Claims, CheckedDocument)> =
        report.documents().into_iter().map(|it| (Claims::read(&it.text), it)).collect();
    let receipts = || documents.iter().map(|(_, document)| &document.receipt);
    let mut links: BTreeSet<String> = receipts().flat_map(cited_addresses).collect();
    links.extend(receipts().flat_map(|receipt| &receipt.claims).flat_map(|claim| claim.sources.clone()));
    let then = |link: &str| {
        receipts()
            .flat_map(|receipt| &receipt.sources)
            .find(|old| address(&old.url) == address(link) && old.text_sha256.is_some())
    };
    links.retain(|link| then(link).is_some());

    let folder = problem.path("");
    let indexed = IndexedSources::default();
    let check_context = context.for_checks(&folder, &indexed);
    let mut cited = check::read_sources(&Vec::from_iter(links), &check_context).await?;
    for Cited { check, .. } in &mut cited {
        check.status = match (check.status, then(&check.url).map(|old| old.status)) {
            // A file of the lab does not mend itself, and what a new paywall hides may be as it was.
            (Access::Unreadable, _) if !text::is_web_link(&check.url) => Access::Dead,
            (Access::Partial, Some(Access::Read)) => Access::Unreadable,
            (status, _) => status,
        };
    }
    let compare = |cited: &[Cited]| {
        let mut changes = Vec::new();
        for (claims, CheckedDocument { name, receipt, .. }) in &documents {
            changes.extend(evidence::changes(name, claims, receipt, cited, &changes));
        }
        changes
    };
    let changes = compare(&cited);
    let (mut missed, mut unsettled, mut copies) = (Missed::new(), Vec::new(), Vec::new());
    for Cited { check, .. } in cited.iter().filter(|cited| cited.check.url == address(&cited.check.url)) {
        let own: Vec<&Change> = changes.iter().filter(|change| change.source == check.url).collect();
        if check.status == Access::Unreadable
            || may_be_an_outage(check, then(&check.url), &own, job, &check_context)?
        {
            let since = job.missed.get(&check.url).copied().unwrap_or(now.unix_timestamp());
            missed.insert(check.url.clone(), since);
            if check.status == Access::Unreadable
                || now.unix_timestamp() - since < SECOND_LOOK.whole_seconds()
            {
                let why = check.why.as_deref().unwrap_or("it shows another page");
                tracing::warn!("{} could not be checked against {} today: {why}", problem.slug, check.url);
                unsettled.push(check.url.clone());
            }
        } else if own.is_empty() && !re!(r"^https?://(?:dx\.)?doi\.org/").is_match(&check.url) {
            copies.extend(check.via.clone().map(|copy| (check.url.clone(), copy)));
        }
    }
    if unsettled.is_empty() {
        return Ok(Findings { changes, missed, copies });
    }

    // Nothing may follow from a source that is not settled, and what was known of it still counts.
    for Cited { check, .. } in &mut cited {
        if unsettled.iter().any(|link| link == address(&check.url)) {
            check.status = Access::Unreadable;
        }
    }
    let mut changes = compare(&cited);
    for known in report.stale.iter().flat_map(|stale| &stale.changes) {
        let may_rest_on_it = known.source.is_empty() || unsettled.contains(&known.source);
        if may_rest_on_it && !changes.iter().any(|change| change.is_like(known)) {
            changes.push(known.clone());
        }
    }
    Ok(Findings { changes, missed, copies })
}

/// Whether what is wrong with a source may pass by itself, so that it counts only if a later check finds it too.
fn may_be_an_outage(
    now: &SourceCheck,
    then: Option<&SourceCheck>,
    changes: &[&Change],
    job: &WatchJob,
    check_context: &CheckContext,
) -> Result<bool> {
    if text::is_web_link(&now.url) {
        // A notice of maintenance has no figure in place of the old ones. A person who asks for a check is not made
        // to wait, unless the page has another title too.
        let has_other_title = then.is_some_and(|then| then.title != now.title);
        let is_another_page = changes.iter().all(|change| change.new.is_none())
            && (has_other_title || job.reason != WatchReason::Asked);
        return Ok(
            !changes.is_empty() && (now.status == Access::Dead || now.via.is_some() || is_another_page)
        );
    }
    let script =
        check::resolve(check_context.folder, &now.url).filter(|path| scripts::is_rerun(path, check_context));
    let Some(script) = script.filter(|_| now.status == Access::Dead) else { return Ok(false) };
    // A script that fails although nobody has touched its data may only have met a slow machine.
    let downloads =
        scripts::data_of(&script, check_context.files)?.iter().any(|data| text::is_web_link(data));
    Ok(downloads || matches!(job.reason, WatchReason::Routine | WatchReason::First))
}

/// The report and its receipt with each of these links leading to its copy, and the links that the report had.
fn with_archived_links(
    problem: &Problem,
    report: &PublishedReport,
    copies: &[(String, String)],
) -> Result<(Changes, Vec<String>)> {
    let moved =
        |link: &str, copies: &[(String, String)]| match copies.iter().find(|(dead, _)| dead == address(link))
        {
            Some((dead, copy)) => {
                format!("{}{}", copy.replace('(', "%28").replace(')', "%29"), &link[dead.len()..])
            }
            None => link.to_owned(),
        };
    let rewritten = |copies: &[(String, String)]| links::rewritten(&report.text, |link| moved(link, copies));
    let used: Vec<(String, String)> =
        copies.chunks(1).filter(|copy| rewritten(copy) != report.text).flatten().cloned().collect();
    let mut changes = Changes::default();
    if !used.is_empty() {
        let text = rewritten(&used);
        if let Some(mut receipt) = report.receipt.clone() {
            receipt.map_links(|link| moved(link, &used));
            if !report.is_edited() {
                receipt.report_sha256 = Some(hash_of_report(&text));
            }
            changes.write(problem.path(RECEIPT), serde_json::to_string_pretty(&receipt)? + "\n");
        }
        changes.write(problem.path(REPORT), text);
    }
    Ok((changes, used.into_iter().map(|(dead, _)| dead).collect()))
}
