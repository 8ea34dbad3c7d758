//! The end of every wake: delivering the outbox, closing the issues whose cause is gone, and the heartbeat.

use std::cell::OnceCell;
use std::io::{Read, Write};

use anyhow::Result;

use super::board::Board;
use super::table::Standing;
use super::view::View;
use super::{INTERRUPTED, Lab, Options, Woken};
use crate::env::Env;
use crate::error::{Error, ErrorKind};
use crate::git::REMOTE;
use crate::lab::config::Config;
use crate::lab::control::Control;
use crate::lab::notice::{Channels, Notice, Outbox, OutboxEntry};
use crate::lab::problem;
use crate::lab::record::{Phase, Tag};
use crate::lab::state::Status;
use crate::notify::{Heartbeat, Notifier};
use crate::{chaos, progress};

const LOCK: &str = "post";

pub fn channels(env: &Env, config: &Config) -> Channels {
    Notifier::configured(env, config).map(|notifier| notifier.channels()).unwrap_or_default()
}

/// Finds a mistyped address before anything is spent.
pub fn vet(lab: &Lab) -> Result<()> {
    Notifier::configured(&lab.env, &lab.config()?)?;
    Heartbeat::configured(&lab.env)?;
    Ok(())
}

/// Nothing that goes wrong here fails the wake: the notices stay in the outbox.
pub async fn finish(lab: &Lab, options: &Options, woken: &Result<Woken>) {
    if let Err(error) = deliver(lab, options, woken).await {
        progress::warn(format!("notices were not sent, and wait for a later wake: {}", Error::of(&error)));
    }
    if let Ok(Some(heartbeat)) = Heartbeat::configured(&lab.env)
        && let Err(why) = heartbeat.ping().await
    {
        progress::warn(why);
    }
}

async fn deliver(lab: &Lab, options: &Options, woken: &Result<Woken>) -> Result<()> {
    let config = lab.config().unwrap_or_default();
    let Ok(notifier) = Notifier::configured(&lab.env, &config) else { return Ok(()) };
    if notifier.channels() == Channels::default() {
        return Ok(());
    }
    let (fault, pick) = match woken {
        Ok(woken) => (woken.fault.clone(), Some(&woken.pick)),
        Err(error) => (Some(Error::of(error)), None),
    };
    // A person at a terminal has just read the message. A fault that landed has its own notice.
    let is_unseen = |fault: &&Error| match fault.kind {
        ErrorKind::External => {
            pick.is_none() && !["claim", "race", INTERRUPTED].contains(&fault.cause.as_str())
        }
        _ => options.is_unattended(&lab.env),
    };
    let (head, problem) = (lab.head()?.to_string(), pick.and_then(|pick| pick.problem.clone()));
    let trouble =
        fault.as_ref().filter(is_unseen).map(|fault| Notice::of_error(fault, problem, &lab.env, &head));
    let upstream = lab.repo.upstream().ok().flatten().filter(|_| !options.no_push);
    let board = Board::new(lab, upstream.as_ref());
    // Clearing up after a wake that could not land, or waiting for it, does not show that landing works.
    let is_through = match pick.map(|pick| pick.phase) {
        None | Some(Phase::Settle) => false,
        Some(Phase::Idle) => board.read()?.control.claims.is_empty(),
        Some(_) => true,
    };
    let is_new_checkout = !lab.repo.private_path(LOCK).exists();
    let round = Round {
        notifier: &notifier,
        lab,
        view: OnceCell::new(),
        trouble,
        is_fine: is_through && fault.is_none(),
    };
    match round.run(&board).await {
        // The checkout's own control ref then remembers what was told, until the remote's can take it over.
        Err(_) if round.trouble.is_some() && upstream.is_some() => round.run(&Board::new(lab, None)).await,
        // A runner that could not push may have opened an issue, and nothing here would know of it.
        Ok(()) if is_through && is_new_checkout && upstream.is_some() => {
            notifier.withdraw(REMOTE).await;
            Ok(())
        }
        result => result,
    }
}

struct Round<'a> {
    notifier: &'a Notifier,
    lab: &'a Lab,
    view: OnceCell<Option<View<'a>>>,
    trouble: Option<Notice>,
    is_fine: bool,
}

impl<'a> Round<'a> {
    /// Read only if there is a notice. `None` if it cannot be, which shows no cause to be gone.
    fn view(&self) -> Option<&View<'a>> {
        self.view.get_or_init(|| self.lab.view().ok()).as_ref()
    }

    async fn run(&self, board: &Board<'_>) -> Result<()> {
        let (lab, channels) = (board.lab, self.notifier.channels());
        let now = lab.env.now()?;
        // Held to the end. Its content names this checkout, so a lease that a dead process left here is free.
        let (mut lock, mut checkout) = (lab.repo.lock(LOCK)?, String::new());
        if lock.read_to_string(&mut checkout)? == 0 {
            checkout = ulid::Ulid::generate().to_string();
            lock.write_all(checkout.as_bytes())?;
        }
        let wakes = || self.view().map_or(0, |view| view.tally.wakes);
        let review = |outbox: &mut Outbox| {
            for lost in outbox.review(wakes(), |entry| self.is_over(entry), now) {
                progress::warn(format!(
                    "the notice \"{}\" could not be sent for a month, and is given up",
                    lost.title
                ));
            }
        };
        let leased = board.update(|Control { outbox, .. }| {
            outbox.add_channels(channels);
            (self.trouble.is_some() || !outbox.entries.is_empty()).then_some(())?;
            let before = outbox.clone();
            self.trouble.iter().for_each(|trouble| outbox.add(trouble.clone(), wakes(), now));
            review(outbox);
            let due: Vec<_> = outbox.entries.iter().filter(|entry| entry.needs(channels)).cloned().collect();
            let is_ours = !due.is_empty() && outbox.lease(&checkout, now);
            (is_ours || *outbox != before).then_some(if is_ours { due } else { Vec::new() })
        })?;
        let Some(mut entries) = leased.filter(|entries| !entries.is_empty()) else { return Ok(()) };
        chaos::point("notices-leased");
        self.notifier.deliver(&mut entries).await;
        chaos::point("notices-sent");
        let noted = board.update(|Control { outbox, .. }| {
            outbox.delivered(&checkout, &entries);
            review(outbox);
            Some(())
        });
        noted.map(drop)
    }

    fn is_over(&self, OutboxEntry { notice, wakes, .. }: &OutboxEntry) -> bool {
        let Some(view @ View { files, tally, .. }) = self.view() else { return false };
        if notice.commit.is_none() {
            // Other problems may be fine all along, if the fault is in one phase's model or prompt.
            let is_past = |slug: &String| {
                tally.account(slug).last_wake > *wakes || !matches!(view.standing(slug), Standing::Ready(_))
            };
            return self.is_fine && notice.problem.as_ref().is_none_or(is_past);
        }
        let standing = notice.problem.as_ref().map(|slug| view.standing(slug));
        match (notice.tag.parse(), standing) {
            (Ok(Tag::Error), _) => {
                !tally.open_errors(files).any(|(_, stop)| Some(&stop.cause) == notice.cause.as_ref())
            }
            (Ok(Tag::Audit), _) => view.audits().items.iter().all(|item| item.missing_answer().is_none()),
            (Ok(Tag::Paused), None) => tally.paused != notice.cause,
            (Ok(Tag::Blocked), Some(standing)) => {
                let is_there = notice.problem.as_ref().is_some_and(|slug| problem::exists(files, slug));
                !(is_there && matches!(standing, Standing::Blocked(_) | Standing::Unreadable(_)))
            }
            (Ok(Tag::Published | Tag::Winner), Some(standing)) => {
                !matches!(standing, Standing::Resting(Status::Published))
            }
            (Ok(Tag::Paused), Some(standing)) => !matches!(standing, Standing::Resting(Status::Paused)),
            (_, Some(standing)) => matches!(standing, Standing::Resting(Status::Stopped | Status::Dropped)),
            _ => false,
        }
    }
}
