//! A round of programs: choose the parents, let the workers change them, score what they leave, and settle the leader.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use anyhow::{Result, bail};
use futures_util::future::{join_all, try_join_all};

use super::archive::{Archive, Code, FinalCheck, Program, Standing};
use super::choose::{self, Contender};
use super::review;
use super::start::Start;
use super::worker::{self, Assignment, Submission};
use crate::candidate::Solution;
use crate::cause::Cause;
use crate::error::Error;
use crate::lab::agent::Role;
use crate::lab::problem::SOURCES;
use crate::meter::Journal;
use crate::modes::hunt::check_command::{CheckRun, Measured, THOROUGH_RUNS};
use crate::modes::hunt::ledger::Stage;
use crate::modes::hunt::round_context::Round;
use crate::modes::hunt::round_result::RoundResult;
use crate::modes::hunt::state::{HuntState, ProgramState, program_id};
use crate::modes::hunt::verdict::Finding;
use crate::progress;
use crate::text::{self, re};

const OTHERS_SHOWN: usize = 3;
/// The most programs that one round tries to make the leader. The rest wait.
const MAX_CONTENDERS: usize = 3;
/// After this many repeats have agreed with their first run, one repeat is enough for a leader.
const STEADY_REPEATS: usize = 6;
/// The code of this many gamed programs is kept, so that the owner can overrule the critic.
const GAMED_KEPT: usize = 8;

/// The search as a round has left it.
pub struct Searched<'a> {
    pub start: Start<'a>,
    pub archive: Archive,
    /// The programs as they were before the round.
    pub before: Vec<Program>,
    pub state: ProgramState,
    /// The critic's findings of this round, by the program's number.
    pub findings: BTreeMap<usize, Finding>,
    pub round_result: RoundResult,
}

pub async fn search<'a>(
    round: &'a Round<'a>,
    path: &'a str,
    hunt_state: &mut HuntState,
) -> Result<Searched<'a>> {
    let (context, problem, files) = (round.context, round.problem, round.context.files);
    let start = Start::load(
        path,
        problem,
        round.settings,
        round.hidden,
        files,
        context.sandbox,
        context.models.model_config.env,
    )
    .await?;
    let state = hunt_state.programs.clone().unwrap_or_default();
    let archive = Archive::load(files, problem, &state)?;
    let before = archive.programs.clone();
    let searched = Searched {
        start,
        archive,
        before,
        state,
        findings: BTreeMap::new(),
        round_result: RoundResult::default(),
    };
    let mut search = Search { round, number: hunt_state.rounds + 1, it: searched };

    search.apply_ledger();
    let basis = serde_json::json!([
        files.id(path),
        round.settings.check,
        round.settings.final_check,
        files.id(&problem.path(SOURCES))
    ]);
    let basis = format!("{:.16}", text::sha256(basis.to_string().as_bytes()));
    if search.it.state.basis != basis
        || search.ranked().is_empty() && !search.it.archive.pool.contains_key(&search.it.state.first)
    {
        search.start_afresh(basis).await?;
    }
    let first_new = search.it.archive.programs.len();
    let last_leader = search.leader();
    // One that waits for the critic goes first, or the workers could use up the money again.
    search.settle_leader().await?;
    let lenses = round.lenses(round.settings.workers, hunt_state).await?;
    for submission in search.work(&lenses, hunt_state.dry).await? {
        search.it.round_result.new += 1;
        search.add(submission);
    }
    search.score(first_new).await?;
    search.settle_leader().await?;
    search.judge_leader();
    search.shrink_pool();

    let (new, gate_stats) = (&search.it.archive.programs[first_new..], &mut hunt_state.gate_stats);
    gate_stats.verdicts += new.len();
    gate_stats.decisive += new.iter().filter(|program| program.score.is_some()).count();
    gate_stats.copies += new.iter().filter(|program| program.standing == Standing::Copy).count();
    gate_stats.has_unreviewed = search.contender().is_some();
    let (leader, mut searched) = (search.leader(), search.it);
    round.update_stagnation(leader == last_leader, hunt_state, &mut searched.round_result).await?;
    searched.state.leader =
        leader.and_then(|number| Some((number, searched.archive.programs[number].score?)));
    searched.state.count = searched.archive.programs.len();
    Ok(searched)
}

struct Search<'a> {
    round: &'a Round<'a>,
    /// The round's.
    number: usize,
    it: Searched<'a>,
}

/// A line with each number as `#`.
fn shape(run: &CheckRun) -> String {
    re!(r"[-+]?[\d.]+(?:e[-+]?\d+)?").replace_all(&run.last_line(), "#").into_owned()
}

impl Search<'_> {
    fn program(&self, number: usize) -> &Program {
        &self.it.archive.programs[number]
    }

    /// `Less` is better. A program that passes the check beats any that does not.
    fn compare(&self, a: &Program, b: &Program) -> Ordering {
        let by_score = a.score.unwrap_or_default().total_cmp(&b.score.unwrap_or_default());
        b.passes.cmp(&a.passes).then(if self.round.settings.lower_is_better {
            by_score
        } else {
            by_score.reverse()
        })
    }

    /// The programs of the pool that count, best first. Of two equal ones the newer comes first, so that the search can
    /// drift across a plateau.
    fn ranked(&self) -> Vec<&Program> {
        let mut programs: Vec<&Program> = self
            .it
            .archive
            .pool
            .keys()
            .rev()
            .map(|number| self.program(*number))
            .filter(|it| it.counts())
            .collect();
        programs.sort_by(|a, b| self.compare(a, b));
        programs
    }

    fn contenders(&self) -> Vec<Contender> {
        let mut children: BTreeMap<usize, usize> = BTreeMap::new();
        self.it
            .archive
            .programs
            .iter()
            .filter_map(|program| program.parent)
            .for_each(|parent| *children.entry(parent).or_default() += 1);
        let contender = |program: &Program| {
            let code: String = self
                .it
                .start
                .texts(&self.it.archive.pool[&program.number].files)
                .into_iter()
                .map(|(_, text)| text)
                .collect();
            Contender::new(program.number, children.get(&program.number).copied().unwrap_or(0), &code)
        };
        self.ranked().into_iter().map(contender).collect()
    }

    fn leader(&self) -> Option<usize> {
        self.ranked()
            .into_iter()
            .find(|program| program.standing == Standing::Leader)
            .map(|program| program.number)
    }

    /// The best program, if it beats the leader.
    fn contender(&self) -> Option<usize> {
        let best = *self.ranked().first()?;
        self.leader()
            .is_none_or(|leader| self.compare(best, self.program(leader)) == Ordering::Less)
            .then_some(best.number)
    }

    /// The owner has the last word on whether a program is gamed, by its status in the ledger.
    fn apply_ledger(&mut self) {
        for row in &self.round.ledger.rows {
            let number = row.id.strip_prefix('P').and_then(|number| number.parse::<usize>().ok());
            let Some(program) = number.and_then(|number| self.it.archive.programs.get_mut(number)) else {
                continue;
            };
            if row.stage == Stage::Refuted && program.counts() {
                (program.standing, program.why) = (Standing::Gamed, "The owner threw it out.".into());
            } else if row.stage != Stage::Refuted && program.standing == Standing::Gamed {
                (program.standing, program.is_cleared, program.why) =
                    (Standing::Scored, true, "The owner says that its score is earned.".into());
            }
        }
    }

    /// Scores the start, and the pool again if there is one, since the old scores no longer say anything.
    async fn start_afresh(&mut self, basis: String) -> Result<()> {
        let (run, generated_files) = self.it.start.try_out(&self.round.checker).await?;
        let earlier: Vec<usize> = self.ranked().iter().map(|program| program.number).collect();
        let had_a_score = self.it.archive.programs.get(self.it.state.first).is_some_and(|start| start.passes);
        if had_a_score && !run.is_clean && run.score.is_none() {
            bail!(Error::external(
                Cause::Check,
                format!(
                    "the check passed the start before, and now ends with {}: {}",
                    run.ending,
                    run.last_line()
                ),
                "mend the check, the start or the sources; the programs so far are kept",
            ));
        }
        if self.round.settings.final_check.is_some() && self.round.hidden.is_empty() {
            tracing::warn!(
                "the final check names no source that the check does not, so no file is kept from the workers"
            );
        }
        let mut old_pool = std::mem::take(&mut self.it.archive.pool);
        let first = self.it.archive.programs.len();
        self.it.state =
            ProgramState { basis, first, generated_files, steady_repeats: Some(0), ..self.it.state.clone() };
        let start = Program {
            round: self.number,
            hash: self.it.start.hash(&Solution::new()),
            note: "The starting program.".into(),
            ..Program::default()
        };
        self.it.archive.add(start, None, "");
        self.enter(first, Solution::new(), Measured::of(run));
        // The owner's own program needs no critic.
        self.it.archive.programs[first].is_cleared = true;
        self.settle_leader().await?;
        for (parent, code) in
            earlier.into_iter().filter_map(|number| Some((number, old_pool.remove(&number)?)))
        {
            let note = format!(
                "{} again, since the start, the check or the sources have changed.",
                program_id(parent)
            );
            let (files, number) = (self.it.start.adopt(code.files), self.it.archive.programs.len());
            self.add(Submission { parent, files, note, dropped: Vec::new(), fault: None });
            // The critic need not read the same code again.
            let old = self.program(parent);
            self.it.archive.programs[number].is_cleared = old.is_cleared || old.standing == Standing::Leader;
        }
        self.score(first + 1).await
    }

    /// Each worker's program. One that fails costs only its own.
    async fn work(&self, lenses: &[String], dry: usize) -> Result<Vec<Submission>> {
        let (round, Searched { start, archive, state, .. }) = (self.round, &self.it);
        let (agent, contenders) = (round.agent(Role::Improver)?, self.contenders());
        let parents = choose::parents(&contenders, lenses.len(), self.number, dry);
        let work = async |(slot, lens): (usize, &String)| {
            // Until some program has a score, all start from the owner's.
            let parent = parents.get(slot).copied().unwrap_or(state.first);
            let mut others = choose::others(&contenders, parent, OTHERS_SHOWN);
            // There is nothing to take from one that is no better than the start.
            others.retain(|other| {
                self.compare(self.program(*other), self.program(state.first)) == Ordering::Less
            });
            let assignment = Assignment {
                lens,
                parent,
                others,
                first: state.first,
                generated_files: &state.generated_files,
            };
            let work = async {
                round
                    .with_role(&agent, async |context| {
                        worker::work(round, start, archive, &assignment, context).await
                    })
                    .await
                    .ok_or(())
            };
            round
                .context
                .models
                .meter
                .journal
                .replay_or_run(&Journal::key("program", &(self.number, slot)), work)
                .await
                .ok()
        };
        let submissions: Vec<Submission> =
            join_all(lenses.iter().enumerate().map(work)).await.into_iter().flatten().collect();
        if let Some(fault) = round.failure(Role::Improver, |_| submissions.is_empty()) {
            bail!(fault);
        }
        Ok(submissions)
    }

    /// Enters a program without a score. Its code is in the pool if it is to be run.
    fn add(&mut self, Submission { parent, files, note, dropped, fault }: Submission) {
        let Searched { start, archive, state, .. } = &mut self.it;
        let hash = start.hash(&files);
        let mut program = Program { parent: Some(parent), round: self.number, note, ..Program::default() };
        let original = archive.programs[state.first..].iter().find(|other| other.hash == hash);
        let mut why = match (fault, original) {
            (Some(fault), _) => format!("There is no program: {fault}."),
            (None, Some(original)) => {
                program.standing = Standing::Copy;
                format!("It has the same code as {}.", original.id())
            }
            (None, None) => {
                program.hash = hash;
                String::new()
            }
        };
        if !dropped.is_empty() {
            why += &format!(" Its changes to {} were not taken.", text::clip(&dropped.join(", "), 120));
        }
        let diff =
            archive.pool.get(&parent).map(|parent| start.diff(&parent.files, &files)).unwrap_or_default();
        let code =
            (!program.hash.is_empty()).then(|| Code { files, measured: Measured::of(CheckRun::default()) });
        archive.add(Program { why: why.trim().to_owned(), ..program }, code, &diff);
    }

    /// Runs the check on the programs from the number `from` on.
    async fn score(&mut self, from: usize) -> Result<()> {
        let new = self.it.archive.pool.split_off(&from);
        let runs = try_join_all(
            new.values().map(|code| self.it.start.measure(&self.round.checker, &code.files, None)),
        )
        .await?;
        for ((number, code), measured) in new.into_iter().zip(runs) {
            self.enter(number, code.files, measured);
        }
        Ok(())
    }

    /// Notes a program's first run.
    fn enter(&mut self, number: usize, files: Solution, measured: Measured) {
        let Searched { archive, state, .. } = &mut self.it;
        let run = measured.first();
        // A failing check's last line may be a complaint with a number in it. It is a score only if there is a bound to
        // fall short of, and the check fails the start too in the same words.
        let of_start = archive.pool.get(&state.first).map_or(run, |start| start.measured.first());
        let falls_short = run.score.is_some_and(|score| self.round.settings.missed_bound(score).is_some())
            && !of_start.is_clean
            && shape(run) == shape(of_start)
            && !re!(r"(?i)invalid|error|violat").is_match(&run.last_line());
        let score = run.score.filter(|_| run.is_clean || falls_short);
        let program = &mut archive.programs[number];
        (program.score, program.passes) = (score, run.is_clean);
        program.standing = if score.is_some() { Standing::Scored } else { Standing::Failed };
        if score.is_none() {
            program.why = format!("The check ends with {}: {} {}", run.ending, run.last_line(), program.why)
                .trim_end()
                .to_owned();
        }
        progress::step(format!(
            "{}: {}",
            program.id(),
            score.map_or("no score".into(), |score| score.to_string())
        ));
        state.evaluations += 1;
        state.seconds += run.seconds;
        if score.is_some() || number == state.first {
            archive.pool.insert(number, Code { files, measured });
        }
    }

    /// A program that beats the leader is run again and read by the critic, and leads only if it passes both.
    async fn settle_leader(&mut self) -> Result<()> {
        for _ in 0..MAX_CONTENDERS {
            let Some(number) = self.contender() else { break };
            self.run_again(number).await?;
            if self.contender() != Some(number) {
                continue;
            }
            if !self.program(number).is_cleared {
                // Without a verdict it stays a contender, and the next round asks again.
                let Some(finding) = self.review(number).await? else { break };
                let (program, reason) = (
                    &mut self.it.archive.programs[number],
                    text::clip(&text::one_line(&finding.report.reason), 240),
                );
                match (finding.report.pass, &finding.evidence) {
                    (true, _) => {}
                    (false, Ok(_)) => {
                        (program.standing, program.why) =
                            (Standing::Gamed, format!("Its score is gamed: {reason}"))
                    }
                    (false, Err(_)) => {
                        program.why =
                            format!("{} The critic doubts it, without evidence: {reason}", program.why)
                                .trim()
                                .to_owned()
                    }
                }
                self.it.findings.insert(number, finding);
            }
            if self.program(number).counts() {
                self.make_leader(number).await?;
            }
        }
        Ok(())
    }

    async fn run_again(&mut self, number: usize) -> Result<()> {
        let (settings, Searched { start, archive, state, .. }) = (self.round.settings, &mut self.it);
        let Code { files, measured: earlier } = archive.pool[&number].clone();
        let reaches_target = settings.target.is_some() && earlier.shortfall(settings).is_none();
        let is_steady = state.steady_repeats.is_some_and(|repeats| repeats >= STEADY_REPEATS);
        let runs = if is_steady && !reaches_target { 2 } else { THOROUGH_RUNS };
        let measured = start.measure(&self.round.checker, &files, Some((earlier.clone(), runs))).await?;
        let repeats = measured.runs() - earlier.runs();
        state.evaluations += repeats;
        state.seconds += measured.seconds() - earlier.seconds();
        state.steady_repeats = state
            .steady_repeats
            .filter(|_| !measured.is_noisy() && !measured.is_flaky())
            .map(|steady| steady + repeats);

        let code = Code { files, measured };
        let program = &mut archive.programs[number];
        if code.measured.is_flaky() {
            (program.standing, program.why) =
                (Standing::Failed, "The check gave another result when it was run again.".into());
        } else if repeats > 0 {
            program.score = code.measured.score();
            let spread = code.measured.spread().map(|spread| format!("The score is {spread}."));
            let notes = [Some(program.why.clone()), spread, review::warning(start, &code).map(str::to_owned)];
            program.why = notes.into_iter().flatten().collect::<Vec<_>>().join(" ").trim().to_owned();
        }
        archive.pool.insert(number, code);
        Ok(())
    }

    /// `None` if the critic failed.
    async fn review(&self, number: usize) -> Result<Option<Finding>> {
        let (round, Searched { start, archive, .. }) = (self.round, &self.it);
        let leader = self
            .leader()
            .and_then(|leader| Some((&archive.pool[&leader].files, self.program(leader).score?)));
        let program = (&*program_id(number), &archive.pool[&number]);
        Ok(round
            .with_role(&round.agent(Role::Critic)?, async |context| {
                review::review(round, start, program, leader, context).await
            })
            .await)
    }

    async fn make_leader(&mut self, number: usize) -> Result<()> {
        let Searched { start, archive, .. } = &mut self.it;
        let code = &archive.pool[&number];
        let last = start.final_check(&self.round.checker, &code.files).await?;
        let program = &mut archive.programs[number];
        program.standing = Standing::Leader;
        program.final_check = last.map(|run| FinalCheck { passes: run.is_clean, score: run.score });
        Ok(())
    }

    /// It is done every round, since the owner may have changed the target.
    fn judge_leader(&mut self) {
        let Some(number) = self.leader() else { return };
        let Searched { archive, state, .. } = &mut self.it;
        let program = &mut archive.programs[number];
        program.meets_criterion = number != state.first
            && archive.pool[&number].measured.shortfall(self.round.settings).is_none()
            && program.final_check.as_ref().is_none_or(|last| last.passes);
    }

    fn shrink_pool(&mut self) {
        let mut kept = choose::pool(&self.contenders());
        let in_pool = || self.it.archive.pool.keys().rev().map(|number| self.program(*number));
        let last_with = |standing, most| {
            in_pool()
                .filter(move |program| program.standing == standing)
                .take(most)
                .map(|program| program.number)
        };
        // The last leaders are what is left if the owner throws out the newest.
        kept.extend(
            last_with(Standing::Gamed, GAMED_KEPT)
                .chain(last_with(Standing::Leader, 3))
                .chain(self.leader())
                .chain([self.it.state.first]),
        );
        self.it.archive.pool.retain(|number, _| kept.contains(number));
    }
}
