//! The end of every wake: delivering the outbox, closing the issues whose cause is gone, and the heartbeat.

use std::io::{Read, Write};

use anyhow::Result;
use time::Duration;

use super::board::Board;
use super::table::{Standing, standing};
use super::view::View;
use super::{INTERRUPTED, Lab, Options, Woken};
use crate::env::Env;
use crate::error::{Fault, Kind};
use crate::git::REMOTE;
use crate::lab::config::Config;
use crate::lab::control::Control;
use crate::lab::notice::{Channels, Notice, Outbox};
use crate::lab::problem;
use crate::lab::record::Tag;
use crate::lab::state::Status;
use crate::notify::{Heartbeat, Notifier};
use crate::{chaos, progress};

/// After a silence this long, runners may have been unable to push, and have opened an issue that says so.
const SILENCE: Duration = Duration::minutes(90);

pub fn channels(env: &Env, config: &Config) -> Channels {
    Notifier::configured(env, config).map(|notifier| notifier.channels()).unwrap_or_default()
}

pub struct Post<'a> {
    lab: &'a Lab,
    options: &'a Options,
    follows_silence: bool,
}

impl<'a> Post<'a> {
    pub fn new(lab: &'a Lab, options: &'a Options) -> Self {
        Self { lab, options, follows_silence: false }
    }

    /// Finds a mistyped address before anything is spent.
    pub fn prepare(&mut self, board: &Board) -> Result<()> {
        let (view, env) = (board.lab.view()?, &self.lab.env);
        Notifier::configured(env, &view.config)?;
        Heartbeat::configured(env)?;
        let now = env.now()?;
        self.follows_silence = board.read()?.control.pulse.is_none_or(|pulse| now - pulse > SILENCE);
        Ok(())
    }

    /// Nothing that goes wrong here fails the wake: the notices stay in the outbox.
    pub async fn finish(&self, woken: &Result<Woken>) {
        let fault = match woken {
            Ok(woken) => woken.fault.clone(),
            Err(error) => Some(Fault::of(error)),
        };
        if let Err(error) = self.deliver(fault.as_ref(), woken.is_err()).await {
            progress::warn(format!(
                "notices were not sent, and wait for a later wake: {}",
                Fault::of(&error)
            ));
        }
        if let Ok(Some(heartbeat)) = Heartbeat::configured(&self.lab.env)
            && let Err(why) = heartbeat.ping().await
        {
            progress::warn(why);
        }
    }

    async fn deliver(&self, fault: Option<&Fault>, is_stuck: bool) -> Result<()> {
        let lab = self.lab;
        let config = Config::load(&lab.repo.snapshot(lab.repo.head()?)?).unwrap_or_default();
        let Ok(notifier) = Notifier::configured(&lab.env, &config) else { return Ok(()) };
        if notifier.channels() == Channels::default() {
            return Ok(());
        }
        // A person at a terminal has just read the message. A fault that landed has its own notice.
        let is_unseen = |fault: &&Fault| match fault.kind {
            Kind::Outside => is_stuck && !["claim", "race", INTERRUPTED].contains(&fault.cause.as_str()),
            _ => self.options.is_unattended(&lab.env),
        };
        let head = lab.head()?.to_string();
        let trouble = fault.filter(is_unseen).map(|fault| Notice::trouble(fault, &lab.env, &head));
        let round = Round { notifier: &notifier, view: lab.view().ok(), trouble, is_fine: fault.is_none() };
        let upstream = lab.repo.upstream().ok().flatten().filter(|_| !self.options.no_push);
        match round.run(&Board::new(lab, upstream.as_ref())).await {
            // The checkout's own control ref then remembers what was told, until the remote's can take it over.
            Err(_) if round.trouble.is_some() && upstream.is_some() => {
                round.run(&Board::new(lab, None)).await
            }
            Ok(()) if round.is_fine && self.follows_silence && upstream.is_some() => {
                notifier.withdraw(REMOTE).await;
                Ok(())
            }
            result => result,
        }
    }
}

struct Round<'a> {
    notifier: &'a Notifier,
    /// `None` if the lab cannot be read, which shows no cause to be gone.
    view: Option<View<'a>>,
    trouble: Option<Notice>,
    is_fine: bool,
}

impl Round<'_> {
    async fn run(&self, board: &Board<'_>) -> Result<()> {
        let (lab, channels) = (board.lab, self.notifier.channels());
        let now = lab.env.now()?;
        // Held to the end. Its content names this checkout, so a lease that a dead process left here is free.
        let (mut lock, mut checkout) = (lab.repo.lock("post")?, String::new());
        if lock.read_to_string(&mut checkout)? == 0 {
            checkout = ulid::Ulid::generate().to_string();
            lock.write_all(checkout.as_bytes())?;
        }
        let wakes = self.view.as_ref().map_or(0, |view| view.tally.wakes);
        let review = |outbox: &mut Outbox| {
            for lost in outbox.review(wakes, |notice| self.is_over(notice), now) {
                progress::warn(format!(
                    "the notice \"{}\" could not be sent for a month, and is given up",
                    lost.title
                ));
            }
        };
        let leased = board.update(|Control { outbox, .. }| {
            outbox.learn(channels);
            let before = outbox.clone();
            self.trouble.iter().for_each(|trouble| outbox.add(trouble.clone(), 0, now));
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

    fn is_over(&self, notice: &Notice) -> bool {
        let Some(View { files, tally, .. }) = self.view.as_ref().filter(|_| notice.commit.is_some()) else {
            return self.is_fine;
        };
        let standing = notice.problem.as_ref().map(|slug| standing(files, tally, slug));
        match (notice.tag.parse(), standing) {
            (Ok(Tag::Error), _) => {
                !tally.faults(files).any(|(_, stop)| Some(&stop.cause) == notice.cause.as_ref())
            }
            (Ok(Tag::Paused), None) => tally.paused != notice.cause,
            (Ok(Tag::Blocked), Some(standing)) => {
                let is_there =
                    notice.problem.as_ref().is_some_and(|slug| problem::slugs(files).contains(slug));
                !(is_there && matches!(standing, Standing::Blocked(_) | Standing::Unreadable(_)))
            }
            (Ok(Tag::Published), Some(standing)) => !matches!(standing, Standing::Resting(Status::Published)),
            _ => false,
        }
    }
}
