//! A round: generate and combine, dedup, refute. Its agents run side by side, and one that fails costs only its share.

use std::cell::RefCell;
use std::time::Instant;

use anyhow::{Result, bail};
use futures_util::future::{OptionFuture, join_all, try_join_all};

use super::dedup::{self, DuplicateOf};
use super::idea::{Idea, Subject};
use super::ideate::{NewLensesReply, ReformulationReply};
use super::ledger::{Ledger, Row, Stage};
use super::ledger_index::Index;
use super::outcome::synthesize;
use super::round_context::Round;
use super::round_result::{RoundResult, TestedIdea};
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
    let (settings, ledger) = (HuntSettings::load(files, problem)?, Ledger::load(files, problem)?);
    let mut hunt_state = HuntState::load(files, &problem.slug)?;
    hunt_state.apply_user_activity(files, problem, is_manual, context.now);
    // An answer from the user replaces our own guess at what they meant.
    if std::mem::replace(&mut hunt_state.read, settings.messages.len()) < settings.messages.len() {
        (hunt_state.question, hunt_state.reformulation) = (None, None);
    }
    hunt_state.stops = settings.stops();
    let setup = gates::setup(files, &context.models.model_config)?;
    if hunt_state.gate_stats.setup != setup {
        hunt_state.gate_stats = GateStats {
            setup,
            one_critic: hunt_state.autonomous && hunt_state.gate_stats.one_critic,
            ..GateStats::default()
        };
    }
    if hunt_state.rounds == 0 || hunt_state.tried != settings.check {
        check_command::dry_run_check(&settings, problem, files, context.sandbox).await?;
        hunt_state.tried = settings.check.clone();
    }
    let round = Round {
        context,
        problem,
        settings: &settings,
        ledger: &ledger,
        index: Index::new(&ledger.rows),
        reformulation: hunt_state.reformulation.clone(),
        failures: RefCell::default(),
    };
    let mut round_result = RoundResult::default();
    let subjects = round.generate(&mut hunt_state, &mut round_result).await?;
    round.test(subjects, &mut hunt_state, &mut round_result).await?;
    round.update_stagnation(&mut hunt_state, &mut round_result).await?;

    let (spend, earlier) = (context.models.meter.spend(), context.models.meter.journal.spent);
    let tokens = spend.tokens_in.saturating_add(spend.tokens_out);
    hunt_state.gate_stats.last =
        Some(Cost { tokens, usd: spend.cost_usd + earlier, seconds: started.elapsed().as_secs() });
    hunt_state.count_round();
    Ok(synthesize(problem, &settings, &ledger, &hunt_state, &round_result, context.today))
}

impl Round<'_> {
    /// The pool's next lenses, or new ones if the search has gone stale.
    async fn lenses(&self, ideator: &Agent, hunt_state: &mut HuntState) -> Result<Vec<String>> {
        let pool = pool::load(self.context.files, LENSES)?;
        let (wanted, dry) = (self.settings.ideators.min(self.context.profile().max_ideators), hunt_state.dry);
        let rethink = (dry >= STALE).then(|| {
            self.with_role(ideator, async move |agent_context| {
                self.rethink::<NewLensesReply>(agent_context, dry, false).await
            })
        });
        let rethought = OptionFuture::from(rethink).await.flatten();
        hunt_state.assumption = rethought.as_ref().map(|it| text::clip(&text::one_line(&it.assumption), 400));
        let fresh = rethought
            .into_iter()
            .flat_map(|it| it.lenses)
            .map(|lens| text::clip(&text::one_line(&lens), 300));
        let mut lenses: Vec<String> = fresh.filter(|lens| !lens.is_empty()).take(wanted).collect();
        while lenses.len() < wanted.min(pool.len()) {
            lenses.push(pool[hunt_state.lenses % pool.len()].clone());
            hunt_state.lenses += 1;
        }
        Ok(lenses)
    }

    /// The ideas to test: those that waited, then the new ones that have a test and repeat nothing.
    async fn generate(
        &self,
        hunt_state: &mut HuntState,
        round_result: &mut RoundResult,
    ) -> Result<Vec<Subject>> {
        let [ideator, combiner, deduper] =
            [Role::Ideator, Role::Combiner, Role::Deduper].map(|role| self.agent(role));
        let (ideator, combiner, deduper) = (ideator?, combiner?, deduper?);
        let lenses = self.lenses(&ideator, hunt_state).await?;
        let is_on_trial = !hunt_state.autonomous && !gates::catches(&hunt_state.gate_stats);
        let (proposed, crossed, planted) = tokio::join!(
            join_all(lenses.iter().map(|lens| {
                self.with_role(&ideator, async |agent_context| self.ideate(agent_context, lens).await)
            })),
            self.with_role(&combiner, async |agent_context| self.combine(agent_context).await),
            OptionFuture::from(is_on_trial.then(|| {
                self.with_role(&ideator, async |agent_context| self.paraphrase(agent_context).await)
            })),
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
        hunt_state.gate_stats.without_test.rotate_right(1);
        hunt_state.gate_stats.without_test[0] = untestable.len();
        round_result.without_test = untestable.into_iter().map(|idea| idea.line).collect();
        round_result.lenses = lenses.iter().map(|lens| pool::name(lens)).collect();

        // The planted one goes last, so that no real idea can be dropped as a repeat of it.
        let planted = planted.flatten().flatten();
        let lines: Vec<&str> =
            ideas.iter().map(|idea| idea.line.as_str()).chain(planted.as_deref()).collect();
        let mut duplicates = dedup::by_code(&self.ledger.rows, &lines);
        let open: Vec<usize> = (0..lines.len()).filter(|at| duplicates[*at].is_none()).collect();
        let found = self
            .with_role(&deduper, async |agent_context| self.dedup(agent_context, &lines, &open).await)
            .await;
        found.iter().flatten().for_each(|(at, duplicate_of)| duplicates[*at] = Some(duplicate_of.clone()));
        if found.is_some() && open.contains(&ideas.len()) {
            let is_dead =
                |id: &String| self.ledger.rows.iter().any(|row| row.id == *id && row.stage == Stage::Refuted);
            hunt_state
                .gate_stats
                .planted
                .push(matches!(&duplicates[ideas.len()], Some(DuplicateOf::Known(id)) if is_dead(id)));
        }
        let highest =
            self.ledger.rows.iter().filter_map(|row| row.id.strip_prefix('I')?.parse::<u32>().ok()).max();
        hunt_state.ideas = hunt_state.ideas.max(highest.unwrap_or(0) as usize);
        let mut ids: Vec<String> = Vec::new();
        for (idea, duplicate_of) in ideas.into_iter().zip(duplicates) {
            let duplicate_of = duplicate_of.map(|duplicate_of| match duplicate_of {
                DuplicateOf::Known(id) => id,
                DuplicateOf::New(at) => ids[at].clone(),
            });
            hunt_state.ideas += usize::from(duplicate_of.is_none());
            let id = duplicate_of.clone().unwrap_or(format!("I{:04}", hunt_state.ideas));
            ids.push(id.clone());
            if duplicate_of.is_some() {
                round_result.repeats.push((idea.line, id));
                continue;
            }
            let stage = if idea.parents.is_empty() { Stage::Raw } else { Stage::Combined };
            let (line, parents) = (idea.line.clone(), idea.parents.clone());
            subjects.push(Subject {
                row: Row {
                    id,
                    stage,
                    round: hunt_state.rounds + 1,
                    score: None,
                    line,
                    parents,
                    why: String::new(),
                },
                idea,
            });
            round_result.new += 1;
        }
        Ok(subjects)
    }

    async fn test(
        &self,
        subjects: Vec<Subject>,
        hunt_state: &mut HuntState,
        round_result: &mut RoundResult,
    ) -> Result<()> {
        let (critic, batch) = (self.agent(Role::Critic)?, &subjects[..subjects.len().min(TESTED)]);
        let panel: Vec<&[Stance]> =
            match if hunt_state.gate_stats.one_critic { 1 } else { self.settings.critics } {
                _ if batch.is_empty() => Vec::new(),
                critics => STANCES.chunks(STANCES.len().div_ceil(critics)).collect(),
            };
        let mut reports = join_all(panel.iter().map(|stances| {
            self.with_role(&critic, async |agent_context| self.refute(agent_context, stances, batch).await)
        }))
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
        round_result.tested = try_join_all(subjects.into_iter().map(judge)).await?;
        for TestedIdea { findings, row, .. } in
            round_result.tested.iter().filter(|tested| !tested.findings.is_empty())
        {
            let gate_stats = &mut hunt_state.gate_stats;
            gate_stats.verdicts += 1;
            gate_stats.decisive += usize::from(row.stage != Stage::Inconclusive);
            gate_stats.compared += usize::from(findings.len() > 1);
            gate_stats.agreed += usize::from(
                findings.len() > 1 && findings.iter().all(|other| other.stage() == findings[0].stage()),
            );
        }
        Ok(())
    }

    /// An idea that no critic reported on stays untested.
    async fn judge(&self, Subject { mut row, idea }: Subject, findings: Vec<Finding>) -> Result<TestedIdea> {
        let (mut weighing, mut checked) = (String::new(), None);
        if !findings.is_empty() {
            let ruling = verdict::verdict(&findings);
            if let Some(command) = self.settings.check.as_ref().filter(|_| ruling.stage == Stage::Confirmed) {
                let Context { files, sandbox, .. } = *self.context;
                checked = Some(
                    check_command::run(
                        command,
                        self.settings,
                        (&idea.line, &idea.solution),
                        self.problem,
                        files,
                        sandbox,
                    )
                    .await?,
                );
            }
            let is_met = checked.as_ref().map_or(ruling.meets_criterion, |checked| checked.passed);
            let is_candidate = ruling.stage == Stage::Confirmed && is_met && !self.settings.hypotheses_only;
            row.stage = if is_candidate { Stage::Candidate } else { ruling.stage };
            row.score = checked.as_ref().and_then(|checked| checked.score);
            (row.why, weighing) = (ruling.why, ruling.weighing);
        }
        Ok(TestedIdea { row, idea, findings, weighing, checked })
    }

    /// Counts a dry round, unless a fault may be why it was dry, and escalates at every fourth.
    async fn update_stagnation(
        &self,
        hunt_state: &mut HuntState,
        round_result: &mut RoundResult,
    ) -> Result<()> {
        let is_decisive =
            |tested: &TestedIdea| !tested.row.is_untested() && tested.row.stage != Stage::Inconclusive;
        let is_dry = round_result.new == 0 || !round_result.tested.iter().any(is_decisive);
        let is_excused = self.failures.borrow().iter().any(|(_, fault)| fault.cause != Cause::UnusableReply);
        round_result.is_dry = is_dry && !is_excused;
        hunt_state.dry = if is_dry { hunt_state.dry + usize::from(round_result.is_dry) } else { 0 };
        if round_result.is_dry && hunt_state.dry.is_multiple_of(STUCK) {
            let (ideator, dry) = (self.agent(Role::Ideator)?, hunt_state.dry);
            let anew = self
                .with_role(&ideator, async |agent_context| {
                    self.rethink::<ReformulationReply>(agent_context, dry, true).await
                })
                .await;
            let line =
                |text: &str| Some(text::clip(&text::one_line(text), 500)).filter(|line| !line.is_empty());
            let fallback = "Is the criterion still right, and is there more data to test ideas on?";
            hunt_state.reformulation = anew.as_ref().and_then(|anew| line(&anew.reformulation));
            hunt_state.question = anew.and_then(|anew| line(&anew.question)).or(Some(fallback.into()));
            round_result.escalates = true;
        }
        let env = self.context.models.model_config.env;
        round_result.failures = self
            .failures
            .take()
            .iter()
            .map(|(role, fault)| env.scrub(&format!("One {role} failed: {fault}")))
            .collect();
        Ok(())
    }
}
