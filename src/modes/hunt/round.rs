//! A round: generate and combine, dedup, refute. Its agents run side by side, and one that fails costs only its share.

use std::cell::RefCell;
use std::time::Instant;

use anyhow::{Result, bail};
use futures_util::future::{OptionFuture, join_all, try_join_all};

use super::dedup::{self, DuplicateOf};
use super::idea::{Idea, Subject};
use super::ideate::{Reformulated, Rethought};
use super::ledger::{Ledger, Row, Stage};
use super::ledger_index::Index;
use super::outcome::synthesize;
use super::round_context::Round;
use super::round_result::{Delta, Tested};
use super::settings::HuntSettings;
use super::state::{Cost, GateStats, HuntState};
use super::verdict::{self, Finding, Stance};
use super::{check_command, gates};
use crate::cause::Cause;
use crate::lab::agent::{Agent, Role};
use crate::lab::pool::{self, LENSES};
use crate::lab::problem::Problem;
use crate::modes::{Context, Outcome};
use crate::text;

/// The most that the critics get at once. The rest wait in the ledger for the next round.
const TESTED: usize = 12;
/// Dry rounds in a row before new lenses are forced, and before the user is asked.
const STALE: usize = 2;
pub const STUCK: usize = 4;
const STANCES: [Stance; 3] = [Stance::Sceptic, Stance::PreMortem, Stance::Data];

pub async fn run(problem: &Problem, is_manual: bool, context: &Context<'_>) -> Result<Outcome> {
    let (started, files) = (Instant::now(), context.files);
    let (charter, ledger) = (HuntSettings::load(files, problem)?, Ledger::load(files, problem)?);
    let mut memory = HuntState::load(files, &problem.slug)?;
    memory.apply_user_activity(files, problem, is_manual, context.now);
    // An answer from the user replaces our own guess at what they meant.
    if std::mem::replace(&mut memory.read, charter.messages.len()) < charter.messages.len() {
        (memory.question, memory.reformulation) = (None, None);
    }
    memory.stops = charter.stops();
    let setup = gates::setup(files, &context.models.roster)?;
    if memory.trial.setup != setup {
        memory.trial = GateStats {
            setup,
            one_critic: memory.autonomous && memory.trial.one_critic,
            ..GateStats::default()
        };
    }
    if memory.rounds == 0 || memory.tried != charter.check {
        check_command::dry_run_check(&charter, problem, files, context.config).await?;
        memory.tried = charter.check.clone();
    }
    let round = Round {
        context,
        problem,
        charter: &charter,
        ledger: &ledger,
        index: Index::new(&ledger.rows),
        reformulation: memory.reformulation.clone(),
        failures: RefCell::default(),
    };
    let mut delta = Delta::default();
    let subjects = round.generate(&mut memory, &mut delta).await?;
    round.test(subjects, &mut memory, &mut delta).await?;
    round.update_stagnation(&mut memory, &mut delta).await?;

    let (spend, earlier) = (context.models.meter.spend(), context.models.meter.journal.spent);
    let tokens = spend.tokens_in.saturating_add(spend.tokens_out);
    memory.trial.last =
        Some(Cost { tokens, usd: spend.cost_usd + earlier, seconds: started.elapsed().as_secs() });
    memory.count_round();
    Ok(synthesize(problem, &charter, &ledger, &memory, &delta, context.today))
}

impl Round<'_> {
    /// The pool's next lenses, or new ones if the search has gone stale.
    async fn lenses(&self, ideator: &Agent, memory: &mut HuntState) -> Result<Vec<String>> {
        let pool = pool::load(self.context.files, LENSES)?;
        let (wanted, dry) = (self.charter.ideators.min(self.context.profile().max_ideators), memory.dry);
        let rethink = (dry >= STALE)
            .then(|| self.seat(ideator, async move |seat| self.rethink::<Rethought>(seat, dry, false).await));
        let rethought = OptionFuture::from(rethink).await.flatten();
        memory.assumption = rethought.as_ref().map(|it| text::clip(&text::one_line(&it.assumption), 400));
        let fresh = rethought
            .into_iter()
            .flat_map(|it| it.lenses)
            .map(|lens| text::clip(&text::one_line(&lens), 300));
        let mut lenses: Vec<String> = fresh.filter(|lens| !lens.is_empty()).take(wanted).collect();
        while lenses.len() < wanted.min(pool.len()) {
            lenses.push(pool[memory.lenses % pool.len()].clone());
            memory.lenses += 1;
        }
        Ok(lenses)
    }

    /// The ideas to test: those that waited, then the new ones that have a test and repeat nothing.
    async fn generate(&self, memory: &mut HuntState, delta: &mut Delta) -> Result<Vec<Subject>> {
        let [ideator, combiner, deduper] =
            [Role::Ideator, Role::Combiner, Role::Deduper].map(|role| self.agent(role));
        let (ideator, combiner, deduper) = (ideator?, combiner?, deduper?);
        let lenses = self.lenses(&ideator, memory).await?;
        let is_on_trial = !memory.autonomous && !gates::catches(&memory.trial);
        let (proposed, crossed, planted) = tokio::join!(
            join_all(
                lenses.iter().map(|lens| self.seat(&ideator, async |seat| self.ideate(seat, lens).await))
            ),
            self.seat(&combiner, async |seat| self.combine(seat).await),
            OptionFuture::from(
                is_on_trial.then(|| self.seat(&ideator, async |seat| self.paraphrase(seat).await))
            ),
        );
        let waiting = self.ledger.rows.iter().filter(|row| row.is_untested()).take(TESTED);
        let mut subjects: Vec<Subject> =
            waiting.map(|row| Subject { row: row.clone(), idea: self.idea_of(row) }).collect();
        let is_barren = proposed.iter().all(Option::is_none) && subjects.is_empty();
        if let Some(fault) = self.failure(Role::Ideator, |_| is_barren) {
            bail!(fault);
        }
        let (ideas, untestable): (Vec<Idea>, Vec<Idea>) =
            proposed.into_iter().chain([crossed]).flatten().flatten().partition(Idea::has_test);
        memory.trial.without_test.rotate_right(1);
        memory.trial.without_test[0] = untestable.len();
        delta.without_test = untestable.into_iter().map(|idea| idea.line).collect();
        delta.lenses = lenses.iter().map(|lens| pool::name(lens)).collect();

        // The planted one goes last, so that no real idea can be dropped as a repeat of it.
        let planted = planted.flatten().flatten();
        let lines: Vec<&str> =
            ideas.iter().map(|idea| idea.line.as_str()).chain(planted.as_deref()).collect();
        let mut twins = dedup::by_code(&self.ledger.rows, &lines);
        let open: Vec<usize> = (0..lines.len()).filter(|at| twins[*at].is_none()).collect();
        let found = self.seat(&deduper, async |seat| self.dedup(seat, &lines, &open).await).await;
        found.iter().flatten().for_each(|(at, twin)| twins[*at] = Some(twin.clone()));
        if found.is_some() && open.contains(&ideas.len()) {
            let is_dead =
                |id: &String| self.ledger.rows.iter().any(|row| row.id == *id && row.stage == Stage::Refuted);
            memory
                .trial
                .planted
                .push(matches!(&twins[ideas.len()], Some(DuplicateOf::Known(id)) if is_dead(id)));
        }
        let highest =
            self.ledger.rows.iter().filter_map(|row| row.id.strip_prefix('I')?.parse::<u32>().ok()).max();
        memory.ideas = memory.ideas.max(highest.unwrap_or(0) as usize);
        let mut ids: Vec<String> = Vec::new();
        for (idea, twin) in ideas.into_iter().zip(twins) {
            let twin = twin.map(|twin| match twin {
                DuplicateOf::Known(id) => id,
                DuplicateOf::New(at) => ids[at].clone(),
            });
            memory.ideas += usize::from(twin.is_none());
            let id = twin.clone().unwrap_or(format!("I{:04}", memory.ideas));
            ids.push(id.clone());
            if twin.is_some() {
                delta.repeats.push((idea.line, id));
                continue;
            }
            let stage = if idea.parents.is_empty() { Stage::Raw } else { Stage::Combined };
            let (line, parents) = (idea.line.clone(), idea.parents.clone());
            subjects.push(Subject {
                row: Row {
                    id,
                    stage,
                    round: memory.rounds + 1,
                    score: None,
                    line,
                    parents,
                    why: String::new(),
                },
                idea,
            });
            delta.new += 1;
        }
        Ok(subjects)
    }

    async fn test(&self, subjects: Vec<Subject>, memory: &mut HuntState, delta: &mut Delta) -> Result<()> {
        let (critic, batch) = (self.agent(Role::Critic)?, &subjects[..subjects.len().min(TESTED)]);
        let panel: Vec<&[Stance]> = match if memory.trial.one_critic { 1 } else { self.charter.critics } {
            _ if batch.is_empty() => Vec::new(),
            critics => STANCES.chunks(STANCES.len().div_ceil(critics)).collect(),
        };
        let mut reports = join_all(
            panel
                .iter()
                .map(|stances| self.seat(&critic, async |seat| self.refute(seat, stances, batch).await)),
        )
        .await;
        // The journal keeps the ideas for the next wake, and nothing is held against them or the round.
        let is_silent = reports.iter().all(Option::is_none);
        if let Some(fault) =
            self.failure(Role::Critic, |fault| is_silent && fault.cause != Cause::UnusableReply)
        {
            bail!(fault);
        }
        let judge = |subject: Subject| {
            let findings =
                reports.iter_mut().flatten().filter_map(|found| found.remove(&subject.row.id)).collect();
            self.judge(subject, findings)
        };
        delta.tested = try_join_all(subjects.into_iter().map(judge)).await?;
        for Tested { findings, row, .. } in delta.tested.iter().filter(|tested| !tested.findings.is_empty()) {
            let trial = &mut memory.trial;
            trial.verdicts += 1;
            trial.decisive += usize::from(row.stage != Stage::Inconclusive);
            trial.compared += usize::from(findings.len() > 1);
            trial.agreed += usize::from(
                findings.len() > 1 && findings.iter().all(|other| other.stage() == findings[0].stage()),
            );
        }
        Ok(())
    }

    /// An idea that no critic reported on stays untested.
    async fn judge(&self, Subject { mut row, idea }: Subject, findings: Vec<Finding>) -> Result<Tested> {
        let (mut weighing, mut checked) = (String::new(), None);
        if !findings.is_empty() {
            let ruling = verdict::verdict(&findings);
            if let Some(command) = self.charter.check.as_ref().filter(|_| ruling.stage == Stage::Confirmed) {
                let Context { files, config, .. } = *self.context;
                checked = Some(
                    check_command::run(
                        command,
                        self.charter,
                        (&idea.line, &idea.solution),
                        self.problem,
                        files,
                        config,
                    )
                    .await?,
                );
            }
            let is_met = checked.as_ref().map_or(ruling.meets_criterion, |checked| checked.passed);
            let is_candidate = ruling.stage == Stage::Confirmed && is_met && !self.charter.hypotheses_only;
            row.stage = if is_candidate { Stage::Candidate } else { ruling.stage };
            row.score = checked.as_ref().and_then(|checked| checked.score);
            (row.why, weighing) = (ruling.why, ruling.weighing);
        }
        Ok(Tested { row, idea, findings, weighing, checked })
    }

    /// Counts a dry round, unless a fault may be why it was dry, and escalates at every fourth.
    async fn update_stagnation(&self, memory: &mut HuntState, delta: &mut Delta) -> Result<()> {
        let is_decisive =
            |tested: &Tested| !tested.row.is_untested() && tested.row.stage != Stage::Inconclusive;
        let is_dry = delta.new == 0 || !delta.tested.iter().any(is_decisive);
        let is_excused = self.failures.borrow().iter().any(|(_, fault)| fault.cause != Cause::UnusableReply);
        delta.is_dry = is_dry && !is_excused;
        memory.dry = if is_dry { memory.dry + usize::from(delta.is_dry) } else { 0 };
        if delta.is_dry && memory.dry.is_multiple_of(STUCK) {
            let (ideator, dry) = (self.agent(Role::Ideator)?, memory.dry);
            let anew =
                self.seat(&ideator, async |seat| self.rethink::<Reformulated>(seat, dry, true).await).await;
            let line =
                |text: &str| Some(text::clip(&text::one_line(text), 500)).filter(|line| !line.is_empty());
            let fallback = "Is the criterion still right, and is there more data to test ideas on?";
            memory.reformulation = anew.as_ref().and_then(|anew| line(&anew.reformulation));
            memory.question = anew.and_then(|anew| line(&anew.question)).or(Some(fallback.into()));
            delta.escalates = true;
        }
        let env = self.context.models.roster.env;
        delta.failures = self
            .failures
            .take()
            .iter()
            .map(|(role, fault)| env.scrub(&format!("One {role} failed: {fault}")))
            .collect();
        Ok(())
    }
}
