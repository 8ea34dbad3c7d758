//! A round of ideas: generate and combine, score, dedup, refute. Its agents run side by side, and one that fails costs
//! only its share.

use anyhow::{Result, bail};
use futures_util::future::{OptionFuture, join_all, try_join_all};

use super::check_command::{Measured, not_finite};
use super::dedup::{self, DuplicateOf};
use super::gates;
use super::idea::{Idea, Subject};
use super::ledger::{Row, Stage};
use super::round_context::Round;
use super::round_result::{RoundResult, TestedIdea};
use super::state::HuntState;
use super::verdict::{self, Finding, Stance};
use crate::cause::Cause;
use crate::lab::agent::Role;
use crate::lab::pool;

/// The most that the critics get at once. The rest wait in the ledger for the next round.
const TESTED: usize = 12;
const STANCES: [Stance; 3] = [Stance::Sceptic, Stance::PreMortem, Stance::Data];

impl Round<'_> {
    pub async fn find_and_test_ideas(&self, hunt_state: &mut HuntState) -> Result<RoundResult> {
        if hunt_state.rounds == 0 || hunt_state.tried != self.settings.check {
            self.checker.try_without_solution(self.context.sandbox).await?;
            hunt_state.tried = self.settings.check.clone();
        }
        let mut round_result = RoundResult::default();
        let subjects = self.generate(hunt_state, &mut round_result).await?;
        self.test(subjects, hunt_state, &mut round_result).await?;
        let is_decisive =
            |tested: &TestedIdea| !tested.row.is_untested() && tested.row.stage != Stage::Inconclusive;
        let is_dry = round_result.new == 0 || !round_result.tested.iter().any(is_decisive);
        self.update_stagnation(is_dry, hunt_state, &mut round_result).await?;
        Ok(round_result)
    }

    /// The first run of the brief's check on each idea, if there is a check.
    async fn score<'i>(&self, ideas: impl Iterator<Item = &'i Idea>) -> Result<Vec<Option<Measured>>> {
        let measure = async |idea: &Idea| match self.settings.check {
            Some(_) => self
                .checker
                .measure_idea((&idea.line, &idea.solution), None, self.context.sandbox)
                .await
                .map(Some),
            None => Ok(None),
        };
        try_join_all(ideas.map(measure)).await
    }

    /// Whether a score beats that of every idea that is not refuted. Such an idea is kept, whatever its words are like.
    fn is_new_best(&self, score: Option<f64>, subjects: &[Subject]) -> bool {
        let rows = self.ledger.rows.iter().chain(subjects.iter().map(|subject| &subject.row));
        let mut scores = rows.filter(|row| row.stage != Stage::Refuted).filter_map(|row| row.score);
        let is_known = self.ledger.rows.iter().any(|row| row.score == score);
        score.is_some_and(|score| !is_known && scores.all(|other| self.settings.is_better(score, other)))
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
        let lenses =
            self.lenses(self.settings.ideators.min(self.context.profile().max_ideators), hunt_state).await?;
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
        let waiting: Vec<(&Row, Idea)> = self
            .ledger
            .rows
            .iter()
            .filter(|row| row.is_untested())
            .take(TESTED)
            .map(|row| (row, self.idea_of(row)))
            .collect();
        let scores = self.score(waiting.iter().map(|(_, idea)| idea)).await?;
        let mut subjects: Vec<Subject> = waiting
            .into_iter()
            .zip(scores)
            .map(|((row, idea), measured)| Subject::new(row.clone(), idea, measured))
            .collect();
        let is_barren = proposed.iter().all(Option::is_none) && subjects.is_empty();
        if let Some(fault) = self.failure(Role::Ideator, |_| is_barren) {
            bail!(fault);
        }
        let proposed: Vec<Idea> = proposed.into_iter().chain([crossed]).flatten().flatten().collect();
        let scores = self.score(proposed.iter()).await?;
        let score_of = |measured: &Option<Measured>| measured.as_ref().and_then(Measured::score);
        let (ideas, untestable): (Vec<_>, Vec<_>) = proposed
            .into_iter()
            .zip(scores)
            .partition(|(idea, measured)| idea.has_test() || self.is_new_best(score_of(measured), &subjects));
        hunt_state.gate_stats.without_test.rotate_right(1);
        hunt_state.gate_stats.without_test[0] = untestable.len();
        round_result.without_test = untestable.into_iter().map(|(idea, _)| idea.line).collect();
        round_result.lenses = lenses.iter().map(|lens| pool::name(lens)).collect();

        // The planted one goes last, so that no real idea can be dropped as a repeat of it.
        let planted = planted.flatten().flatten();
        let lines: Vec<&str> =
            ideas.iter().map(|(idea, _)| idea.line.as_str()).chain(planted.as_deref()).collect();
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
        for ((idea, measured), duplicate_of) in ideas.into_iter().zip(duplicates) {
            let duplicate_of = duplicate_of.filter(|_| !self.is_new_best(score_of(&measured), &subjects));
            let duplicate_of = duplicate_of.map(|duplicate_of| match duplicate_of {
                DuplicateOf::Known(id) => id,
                DuplicateOf::New(at) => ids[at].clone(),
            });
            hunt_state.ideas += usize::from(duplicate_of.is_none());
            let id = duplicate_of.clone().unwrap_or(format!("I{:04}", hunt_state.ideas));
            ids.push(id.clone());
            if duplicate_of.is_some() {
                round_result.repeats.push((idea.line, id, score_of(&measured)));
                continue;
            }
            let stage = if idea.parents.is_empty() { Stage::Raw } else { Stage::Combined };
            let (line, parents) = (idea.line.clone(), idea.parents.clone());
            let row = Row {
                id,
                stage,
                round: hunt_state.rounds + 1,
                score: None,
                line,
                parents,
                why: String::new(),
            };
            subjects.push(Subject::new(row, idea, measured));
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

    /// An idea that no critic reported on stays untested. It keeps its score all the same.
    async fn judge(
        &self,
        Subject { mut row, idea, mut measured }: Subject,
        findings: Vec<Finding>,
    ) -> Result<TestedIdea> {
        if findings.is_empty() {
            return Ok(TestedIdea { row, idea, findings, weighing: String::new(), measured });
        }
        let ruling = verdict::verdict(&findings);
        // An exit code alone does not say that a criterion in words is met, so then the critics must say so too.
        let is_up_to_critics = measured.as_ref().is_none_or(|measured| {
            measured.score().is_some() && self.settings.target.is_none() && self.settings.has_own_criterion
        });
        let mut is_candidate = ruling.stage == Stage::Confirmed
            && !self.settings.hypotheses_only
            && (ruling.meets_criterion || !is_up_to_critics);
        let mut notes = vec![ruling.why];
        if let Some(first) =
            measured.take_if(|measured| is_candidate && measured.shortfall(self.settings).is_none())
        {
            measured = Some(
                self.checker
                    .measure_idea((&idea.line, &idea.solution), Some(first), self.context.sandbox)
                    .await?,
            );
        }
        if let Some(measured) = &measured {
            let shortfall = measured.shortfall(self.settings).filter(|_| ruling.stage == Stage::Confirmed);
            is_candidate &= shortfall.is_none();
            row.score = measured.score();
            notes.extend(shortfall.map(|why| format!("It does not meet the criterion: {why}.")));
            notes.extend(measured.spread().map(|spread| format!("The score is {spread}.")));
            notes.extend(not_finite(&idea.solution).map(str::to_owned));
        }
        (row.stage, row.why) = (if is_candidate { Stage::Candidate } else { ruling.stage }, notes.join(" "));
        Ok(TestedIdea { row, idea, findings, weighing: ruling.weighing, measured })
    }
}
