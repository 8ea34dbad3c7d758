//! The table: from one commit's files, its tally, the claims and the time to the one thing that a wake does.

mod funds;
#[cfg(test)]
mod manual;
mod standing;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use funds::{Funds, Short};
pub use standing::{Standing, standing};
use time::OffsetDateTime;

use crate::chaos;
use crate::lab::config::{self, Config};
use crate::lab::control::{self, Deferral, Lease};
use crate::lab::files::Files;
use crate::lab::money::Usd;
use crate::lab::problem;
use crate::lab::record::{ANSWERS, Phase, Spend};
use crate::lab::tally::{Statuses, Tally, UNREADABLE};
use crate::modes::errand::AdHocJob;
use crate::modes::review::audit;
use crate::modes::{self, Step, Trigger};
use crate::text::{self, count};

const MAX_STALLS: u32 = 3;
const MAX_DEATHS: u32 = 3;

/// What has become of a claim's wake.
#[derive(Debug, Clone, PartialEq)]
pub enum Fate {
    Running,
    /// Its process has ended, and its journal is here.
    Died {
        spend: Spend,
        got_further: bool,
    },
    /// The claim has expired, and there is no journal to say what it spent.
    Vanished,
}

#[derive(Debug, Clone)]
pub struct Held {
    pub claim: Lease,
    pub fate: Fate,
}

impl Held {
    /// What it counts as against the budgets.
    pub fn owed(&self) -> Spend {
        let mut owed = self.claim.carried.clone();
        match &self.fate {
            Fate::Died { spend, .. } => owed.add(spend),
            Fate::Running | Fate::Vanished => owed.cost_usd += self.claim.reserved,
        }
        owed
    }

    /// The wakes in a row that have died without getting any further.
    pub fn deaths(&self) -> u32 {
        if matches!(self.fate, Fate::Died { got_further: true, .. }) { 0 } else { self.claim.deaths + 1 }
    }
}

/// What a phase's models cost.
#[derive(Clone, Copy, PartialEq)]
pub enum Price {
    Free,
    /// The first in line are free, and a paid one stands behind them.
    FreeFirst,
    Paid,
}

#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub files: &'a dyn Files,
    pub statuses: &'a Statuses,
    pub config: &'a Config,
    pub tally: &'a Tally,
    pub claims: &'a [Held],
    pub deferred: &'a BTreeMap<String, Deferral>,
    pub moment: Trigger,
    /// The one problem to consider, if the wake is limited to it.
    pub only: Option<&'a str>,
    /// What a person asks for in place of the table's choice.
    pub errand: Option<&'a AdHocJob>,
    /// `None` if no audit may be picked.
    pub audited: Option<&'a [audit::AuditItem]>,
    pub uncommitted: &'a [String],
    pub price: &'a dyn Fn(Phase) -> Price,
}

#[derive(Debug, Clone)]
pub struct Pick {
    pub phase: Phase,
    pub problem: Option<String>,
    pub reason: String,
    /// Of a block or a pause.
    pub cause: Option<&'static str>,
    pub step: Option<Step>,
    /// The part of the cap that no earlier wake has used.
    pub reserved: Usd,
    /// A hash of what the phase works from.
    pub inputs: String,
    /// The claim that it takes over or settles.
    pub heir_to: Option<Held>,
    /// The problems that were passed over for their uncommitted edits.
    pub skipped: Vec<String>,
}

impl Pick {
    pub fn idle(reason: impl Into<String>) -> Self {
        Self {
            phase: Phase::Idle,
            problem: None,
            reason: reason.into(),
            cause: None,
            step: None,
            reserved: Usd::ZERO,
            inputs: String::new(),
            heir_to: None,
            skipped: Vec::new(),
        }
    }

    pub fn block(slug: &str, cause: &'static str, reason: String, step: Option<&Step>) -> Self {
        Self {
            phase: Phase::Block,
            problem: Some(slug.to_owned()),
            cause: Some(cause),
            step: step.cloned(),
            ..Self::idle(reason)
        }
    }

    fn settle(held: &Held) -> Self {
        let (phase, owed) = (&held.claim.phase, held.owed().cost_usd);
        let reason = match held.fate {
            Fate::Vanished => format!(
                "The runner of {phase} vanished and its journal is not here, so all that it had reserved, {owed}, counts as spent."
            ),
            _ if held.deaths() >= MAX_DEATHS => format!(
                "{MAX_DEATHS} wakes in a row ended in {phase} without landing or getting further, after spending {owed}; see the runner's log."
            ),
            _ => format!(
                "A wake died in {phase} after spending {owed}, and that phase is not the one to run now."
            ),
        };
        let problem = held.claim.problem().map(str::to_owned);
        Self { phase: Phase::Settle, problem, heir_to: Some(held.clone()), ..Self::idle(reason) }
    }

    /// Whether it calls models, and so needs a claim.
    pub fn is_work(&self) -> bool {
        !modes::roles(self.phase).is_empty() && self.step.as_ref().is_none_or(|step| !step.is_free)
    }

    pub fn subject(&self) -> String {
        subject(self.phase, self.problem.as_deref())
    }
}

fn subject(phase: Phase, problem: Option<&str>) -> String {
    if phase.is_errand() || phase == Phase::Audit {
        format!("_{phase}")
    } else {
        control::subject(problem).to_owned()
    }
}

impl Lease {
    fn pretend(pick: &Pick) -> Self {
        Self {
            id: String::new(),
            subject: pick.subject(),
            phase: pick.phase.to_string(),
            inputs: String::new(),
            reserved: pick.reserved,
            carried: pick.heir_to.as_ref().map(Held::owed).unwrap_or_default(),
            deaths: 0,
            expires: OffsetDateTime::UNIX_EPOCH,
        }
    }
}

/// What runners that start together would do, one problem each.
pub fn matrix(situation: &Situation) -> Vec<Pick> {
    let (mut claims, mut picks) = (situation.claims.to_vec(), Vec::new());
    // An audit takes a moment, and no slot.
    let audits = |picks: &[Pick]| picks.iter().filter(|pick| pick.phase == Phase::Audit).count();
    while picks.len() - audits(&picks) < situation.config.max_active.get() {
        let audited = situation.audited.filter(|_| audits(&picks) == 0);
        let next = pick(&Situation { claims: &claims, audited, ..*situation });
        if next.phase == Phase::Audit {
            picks.push(next);
            continue;
        }
        let is_last = next.problem.is_none();
        claims.retain(|held| held.claim.subject != next.subject());
        claims.push(Held { claim: Lease::pretend(&next), fate: Fate::Running });
        picks.extend((next.phase != Phase::Idle).then_some(next));
        if is_last {
            break;
        }
    }
    picks
}

pub fn pick(situation: &Situation) -> Pick {
    if let Some(errand) = situation.errand {
        return situation.errand(errand);
    }
    let Situation { files, statuses, tally, only, uncommitted, deferred, .. } = *situation;
    let mut slugs: Vec<&String> =
        statuses.keys().filter(|slug| only.is_none_or(|only| only == *slug)).collect();
    slugs.sort_by_cached_key(|&slug| {
        let landed = (tally.problems.get(slug).map_or(0, |account| account.last_wake), 0);
        deferred.get(slug).map_or(landed, |deferral| deferral.place.max(landed))
    });
    let mut standings: Vec<(String, Standing)> = slugs
        .into_iter()
        .map(|slug| (slug.clone(), standing(files, tally, slug, statuses[slug], &situation.moment)))
        .collect();

    let edited = uncommitted
        .iter()
        .filter_map(|path| path.strip_prefix(problem::FOLDER)?.strip_prefix('/')?.split_once('/'));
    let waits = |&(slug, file): &(&str, &str)| match standings.iter().find(|(known, _)| known == slug) {
        Some((_, standing)) => {
            !matches!(standing, Standing::Resting(_))
                && (only.is_some() || !matches!(standing, Standing::Waiting))
        }
        None => file == problem::BRIEF && only.is_none() && !slug.starts_with(['_', '.']),
    };
    let mut skipped: Vec<String> = edited.filter(waits).map(|(slug, _)| slug.to_owned()).collect();
    skipped.dedup();
    standings.retain(|(slug, _)| !skipped.contains(slug) && !situation.is_taken(slug));

    let mut orphans = (situation.claims.iter())
        .filter(|held| held.fate != Fate::Running && only.is_none_or(|only| only == held.claim.subject));
    let pick = match orphans.next() {
        Some(held) => situation.resumed(held, &standings, &skipped).unwrap_or_else(|| Pick::settle(held)),
        None => situation.first_row(&standings, &skipped),
    };
    Pick { skipped, ..pick }
}

impl Situation<'_> {
    fn running(&self) -> impl Iterator<Item = &Lease> {
        let claims =
            self.claims.iter().filter(|held| held.fate == Fate::Running && !chaos::is_set("no-claim"));
        claims.map(|held| &held.claim)
    }

    fn is_taken(&self, subject: &str) -> bool {
        self.running().any(|claim| claim.subject == subject)
    }

    /// An errand that cannot run is refused to whoever asked, and pauses nothing.
    fn errand(&self, errand: &AdHocJob) -> Pick {
        let own = subject(errand.phase(), None);
        match (
            self.dead(&own).filter(|dead| dead.fate == Fate::Vanished),
            self.funded(errand.phase(), None, "it was asked for"),
        ) {
            _ if self.is_taken(&own) => Pick::idle("another one is running"),
            (Some(lost), _) => Pick::settle(lost),
            (None, pick) if pick.phase == Phase::Pause => Pick::idle(pick.reason),
            (None, pick) => pick,
        }
    }

    fn audit(&self) -> Option<Pick> {
        let is_edited = self
            .uncommitted
            .iter()
            .any(|path| path.starts_with(audit::FOLDER) || path.starts_with("rubrics/"));
        let items = self.audited.filter(|_| !is_edited)?;
        let pick = |cause, reason| Some(Pick { phase: Phase::Audit, cause, ..Pick::idle(reason) });
        match () {
            () if audit::has_new_answers(items)
                && audit::apply_answers(self.files, self.moment.now.date()).is_ok() =>
            {
                pick(Some(ANSWERS), "the owner has answered an audit")
            }
            () if self.tally.is_audit_due(self.moment.now)
                && audit::unaudited(self.files, items).next().is_some() =>
            {
                pick(None, "the weekly audit is due")
            }
            () => None,
        }
    }

    /// The work that carries a dead wake's cost along, if its subject can be worked on now.
    fn resumed(&self, held: &Held, standings: &[(String, Standing)], skipped: &[String]) -> Option<Pick> {
        let own = standings.iter().position(|(slug, _)| *slug == held.claim.subject);
        let pick = Situation { audited: None, ..*self }
            .first_row(own.map_or(standings, |at| &standings[at..=at]), skipped);
        let can_go_on = held.fate != Fate::Vanished && held.deaths() < MAX_DEATHS;
        (can_go_on && pick.is_work() && pick.subject() == held.claim.subject).then_some(pick)
    }

    fn first_row(&self, standings: &[(String, Standing)], skipped: &[String]) -> Pick {
        let mut steps: Vec<&Step> = Vec::new();
        for (slug, standing) in standings {
            match standing {
                Standing::Unreadable(flaw) => return Pick::block(slug, UNREADABLE, flaw.to_string(), None),
                Standing::Ready(step) if step.is_free => {
                    let (problem, idle) = (Some(slug.clone()), Pick::idle(&step.reason));
                    return Pick { phase: step.phase, problem, step: Some((**step).clone()), ..idle };
                }
                Standing::Ready(step) => steps.push(step),
                Standing::Resting(_) | Standing::Waiting | Standing::Blocked(_) => {}
            }
        }
        if let Some(free) = steps.iter().find_map(|step| self.exhausted(step)).or_else(|| self.audit()) {
            return free;
        }
        let busy: Vec<String> = (self
            .running()
            .filter(|claim| self.only.is_none_or(|only| only == claim.subject)))
        .map(|claim| format!("{} {}", claim.phase, claim.problem().unwrap_or_default()).trim_end().to_owned())
        .collect();
        let is_full = busy.len() >= self.config.max_active.get();
        if !busy.is_empty() && (steps.is_empty() || is_full) {
            let limit = if steps.is_empty() { "" } else { ", and `max_active` is reached" };
            return Pick::idle(format!("another wake is at work ({}){limit}", busy.join(", ")));
        }
        let mut picks = steps.into_iter().map(|step| self.funded(step.phase, Some(step), &step.reason));
        match picks.next() {
            Some(first) if first.is_work() => first,
            Some(first) => picks.find(Pick::is_work).unwrap_or(first),
            None => self.last_row(standings, skipped),
        }
    }

    /// With nothing active: the scout, or why not.
    fn last_row(&self, standings: &[(String, Standing)], skipped: &[String]) -> Pick {
        let blocked =
            standings.iter().filter(|(_, standing)| matches!(standing, Standing::Blocked(_))).count();
        let quiet = if blocked == 0 {
            "nothing is active".to_owned()
        } else {
            format!("nothing is active ({blocked} blocked)")
        };
        match (self.only.and(standings.first()), self.tally.next_scout()) {
            _ if !skipped.is_empty() => {
                let verb = if skipped.len() == 1 { "has" } else { "have" };
                Pick::idle(format!("{} {verb} uncommitted edits; commit them to go on", skipped.join(", ")))
            }
            (Some((slug, Standing::Resting(status))), _) => Pick::idle(format!("{slug} is {status}")),
            (Some((slug, Standing::Waiting)), _) => {
                Pick::idle(format!("{slug} runs on demand: `unstuck hunt round {slug}`"))
            }
            (Some((slug, Standing::Blocked(why))), _) => Pick::idle(format!("{slug} is blocked: {why}")),
            _ if !self.config.scout => Pick::idle(format!("{quiet}, and `scout = false`")),
            _ if self.config.max_blocked.is_some_and(|most| blocked >= most) => {
                Pick::idle(format!("{quiet}, and `max_blocked` is reached"))
            }
            (_, Some(due)) if self.moment.now < due => Pick::idle(format!(
                "{quiet}, and the last search gave no brief; the scout waits until {}",
                text::minute(due)
            )),
            _ => self.funded(Phase::Scout, None, &quiet),
        }
    }

    fn dead(&self, subject: &str) -> Option<&Held> {
        self.claims.iter().find(|held| held.claim.subject == subject && held.fate != Fate::Running)
    }

    fn funds(&self, subject: &str) -> Funds<'_> {
        let others = self.claims.iter().filter(|held| held.claim.subject != subject);
        Funds {
            budget: &self.config.budget,
            tally: self.tally,
            today: self.moment.now.date(),
            promised: others.fold(Usd::ZERO, |sum, held| sum + held.owed().cost_usd),
            owed: self.dead(subject).map_or(Usd::ZERO, |dead| dead.owed().cost_usd),
        }
    }

    fn exhausted(&self, step: &Step) -> Option<Pick> {
        let slug = &step.problem.slug;
        let account = self.tally.account(slug);
        // A last sliver of the budget would pay for the start of a phase and never for its end.
        let is_spent = self
            .funds(slug)
            .problem_left(slug)
            .is_some_and(|left| left <= self.config.budget.phase_cap().share(10));
        let (cause, reason) = if is_spent && (self.price)(step.phase) == Price::Paid {
            (
                "budget",
                format!("It has spent {}; raise `problem_usd` in {} to go on.", account.usd, config::PATH),
            )
        } else if account.stalls >= MAX_STALLS {
            let wakes = count(account.stalls as usize, "paid wake");
            (
                "stalled",
                format!(
                    "{wakes} in a row made no progress; see `unstuck log --problem {slug}`, then change the spec, the agents or the config."
                ),
            )
        } else {
            return None;
        };
        Some(Pick::block(slug, cause, reason, Some(step)))
    }

    /// The state is left out: a block and an unblock change it, and the work that was paid for still holds.
    fn inputs(&self, phase: Phase, slug: Option<&str>) -> String {
        let state = slug.map(|slug| problem::path(slug, problem::STATE));
        let paths =
            modes::inputs(phase, slug, self.files).into_iter().filter(|path| Some(path) != state.as_ref());
        let ids: Vec<_> = paths.map(|path| (self.files.id(&path), path)).collect();
        // A search that finds nothing changes no file, and the next must not be a replay of it.
        let searched = slug.is_none().then(|| self.tally.searches());
        text::sha256(serde_json::json!([phase, ids, searched, self.errand]).to_string().as_bytes())
    }

    /// The phase if its cap can be reserved, else a pause, once for each cause.
    fn funded(&self, phase: Phase, step: Option<&Step>, reason: &str) -> Pick {
        let slug = step.map(|step| step.problem.slug.as_str());
        let (inputs, dead) = (self.inputs(phase, slug), self.dead(&subject(phase, slug)));
        let funds = self.funds(&subject(phase, slug));
        let reserved = funds.reserve(slug, dead.is_some_and(|dead| dead.claim.inputs == inputs));
        let free = Pick {
            phase,
            problem: slug.map(str::to_owned),
            step: step.cloned(),
            inputs,
            heir_to: dead.cloned(),
            ..Pick::idle(reason)
        };
        match ((self.price)(phase), funds.short_of(reserved).filter(|_| !chaos::is_set("no-budget"))) {
            // Without money, so that a paid model further down the tier cannot be reached either.
            (Price::Free, _) | (Price::FreeFirst, Some(_)) => free,
            (_, None) => Pick { reserved, ..free },
            (_, Some(Short::ForNow(reason))) => Pick::idle(reason),
            (_, Some(Short::Spent(key, reason))) if self.tally.paused.as_deref() == Some(key) => {
                Pick::idle(format!("paused: {reason}"))
            }
            (_, Some(Short::Spent(key, reason))) => {
                Pick { phase: Phase::Pause, cause: Some(key), ..Pick::idle(reason) }
            }
        }
    }
}
