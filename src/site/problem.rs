//! One problem's pages: its own, and one for each report, artifact and idea.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Site, claims, prose};
use crate::check::resolve;
use crate::evidence::receipt::Receipt;
use crate::lab::brief::Mode;
use crate::lab::files::Files;
use crate::lab::problem::{ARTIFACTS, LEDGER, Problem, SPEC};
use crate::lab::readme::link_target;
use crate::modes::hunt::{self, HuntSettings, Ledger, Row, Stage};
use crate::modes::research::{ArtifactStore, REPORT, Spec, THREAD};
use crate::modes::solve::{Run, ship};
use crate::text::markdown;

pub struct Pages<'a> {
    pub site: &'a mut Site,
    pub files: &'a dyn Files,
    pub problem: &'a Problem,
}

/// The page of a file of a problem, by their paths in its folder, if it has one.
pub fn page_of(name: &str) -> Option<String> {
    let has_page = name == REPORT || crate::text::re!(r"^(?:artifacts|ideas)/[^/]+\.md$").is_match(name);
    has_page.then(|| format!("{}.html", name.trim_end_matches(".md")))
}

impl Pages<'_> {
    fn text(&self, name: &str) -> Option<String> {
        self.files
            .text(&self.problem.path(name))
            .unwrap_or_else(|flaw| Some(markdown::escape(&flaw.to_string())))
    }

    /// Markdown from `folder` of the problem, for a page in the same folder.
    fn html(&self, text: &str, folder: &str, marks: &[claims::Mark], depth: usize) -> String {
        prose::render(text, marks, depth, |link| {
            let name = resolve(folder, link).filter(|name| self.files.exists(&self.problem.path(name)))?;
            Some(format!("{}{}", if folder.is_empty() { "./" } else { "../" }, link_target(&page_of(&name)?)))
        })
    }

    fn document(
        &mut self,
        name: &str,
        text: &str,
        marks: &[claims::Mark],
        mut vars: Value,
    ) -> Result<Option<String>> {
        let Some(page) = page_of(name) else { return Ok(None) };
        let folder = name.rsplit_once('/').map_or("", |(folder, _)| folder);
        let title = text.lines().find_map(markdown::heading).map(|(_, title)| markdown::plain(title));
        (vars["body"], vars["has_marks"]) =
            (self.html(text, folder, marks, 0).into(), (!marks.is_empty()).into());
        (vars["has_title"], vars["title"]) =
            (text.trim_start().starts_with("# ").into(), title.unwrap_or(name.to_owned()).into());
        (vars["problem"], vars["up"]) =
            (self.problem.brief.title.as_str().into(), if folder.is_empty() { "./" } else { "../" }.into());
        self.site.page(&self.problem.path(&page), "document", vars)?;
        Ok(Some(link_target(&page)))
    }

    /// Writes the pages below the problem's own, and gives what that one shows.
    pub fn build(&mut self) -> Result<Value> {
        let mut vars = match self.problem.brief.mode {
            Mode::Research => self.research()?,
            Mode::Hunt => self.hunt()?,
            Mode::Solve => self.solve(),
        };
        let brief = &self.problem.brief.text;
        let untitled = brief.split_once('\n').map_or("", |(_, rest)| rest);
        vars["brief"] = self.html(if brief.starts_with("# ") { untitled } else { brief }, "", &[], 1).into();
        Ok(vars)
    }

    fn research(&mut self) -> Result<Value> {
        let (shelf, spec) = (
            ArtifactStore::read(self.files, self.problem),
            Spec::find(self.files, self.problem).ok().flatten(),
        );
        let (mut milestones, mut all, mut done) = (Vec::new(), Receipt::default(), 0);
        for milestone in spec.iter().flat_map(|spec| &spec.milestones) {
            let (history, mut drafts) = (shelf.history(milestone.number), Vec::new());
            for name in shelf.drafts(milestone.number) {
                let (path, judged) = (
                    format!("{ARTIFACTS}/{name}"),
                    history.iter().rfind(|judged| judged.artifact.as_ref() == Some(&name)),
                );
                let (text, verdict) =
                    (self.text(&path).unwrap_or_default(), judged.and_then(|judged| judged.verdict.as_ref()));
                let marks =
                    verdict.map(|verdict| claims::of_artifact(&text, &verdict.receipt)).unwrap_or_default();
                let word = judged.map_or("unjudged", |judged| if judged.is_pass { "pass" } else { "fail" });
                let shown = judged.map(|judged| {
                    self.html(judged.text.split_once('\n').map_or("", |(_, rest)| rest), "verdicts", &[], 1)
                });
                let wince = self.site.winces.get(&self.problem.path(&path)).cloned();
                let page = self.document(
                    &path,
                    &text,
                    &marks,
                    json!({ "word": word, "verdict": shown, "wince": wince }),
                )?;
                let word = if wince.is_some() { "wince" } else { word };
                drafts.push(json!({ "name": name, "page": page, "word": word, "counts": verdict.map(|verdict| verdict.receipt.counts()) }));
            }
            let last = history.into_iter().next_back().filter(|last| last.is_pass);
            done += usize::from(last.is_some());
            last.and_then(|last| last.verdict).into_iter().for_each(|verdict| all.absorb(verdict.receipt));
            milestones.push(json!({ "label": milestone.label(), "task": markdown::plain(&milestone.task), "drafts": drafts }));
        }
        let thread = self.text(THREAD).unwrap_or_default();
        let posts: Vec<&str> =
            thread.split("\n---\n").map(str::trim).filter(|post| !post.is_empty()).collect();
        let report = self.text(REPORT);
        let page = report
            .as_ref()
            .map(|report| {
                self.document(REPORT, report, &claims::of_report(report, &all), json!({ "posts": posts }))
            })
            .transpose()?;
        Ok(json!({
            "progress": if milestones.is_empty() { "No plan yet".into() } else { format!("{done} of {} milestones", milestones.len()) },
            "share": [done, milestones.len()],
            "report": page.flatten(),
            "finding": report.map(|report| crate::modes::research::finding(&report)),
            "posts": posts,
            "milestones": milestones,
            "spec": self.text(SPEC).map(|spec| self.html(&spec, "", &[], 2)),
        }))
    }

    fn hunt(&mut self) -> Result<Value> {
        let (ledger, charter) =
            (Ledger::load(self.files, self.problem), HuntSettings::load(self.files, self.problem).ok());
        let fault = ledger.as_ref().err().map(|flaw| format!("{LEDGER} cannot be shown: {flaw}"));
        let ledger = ledger.unwrap_or_default();
        let mut shown = |row: &Row| -> Result<Value> {
            let card = hunt::card(&row.id);
            let page = self
                .text(&card)
                .map(|text| self.document(&card, &text, &[], json!({ "word": row.stage })))
                .transpose()?
                .flatten();
            Ok(
                json!({ "id": row.id, "stage": row.stage, "score": row.score, "line": row.line, "why": row.why, "parents": row.parents, "page": page }),
            )
        };
        let ranked = ledger.ranked(charter.as_ref().is_some_and(|charter| charter.lower_is_better));
        let (candidates, live): (Vec<&Row>, Vec<&Row>) =
            ranked.into_iter().partition(|row| row.stage == Stage::Candidate);
        let dead: Vec<&Row> = ledger.rows.iter().rev().filter(|row| row.stage == Stage::Refuted).collect();
        let [candidates, live, dead] =
            [candidates, live, dead].map(|rows| rows.into_iter().map(&mut shown).collect::<Result<Vec<_>>>());
        let report =
            self.text(REPORT).map(|report| self.document(REPORT, &report, &[], json!({}))).transpose()?;
        Ok(json!({
            "progress": format!("Round {}: {}", self.problem.state.milestone, hunt::counts(&ledger)),
            "report": report.flatten(),
            "hunt": { "candidates": candidates?, "live": live?, "dead": dead?, "caveats": charter.map(|charter| charter.caveats()), "fault": fault },
        }))
    }

    fn solve(&self) -> Value {
        let run = |id: String| {
            let run: Run = serde_json::from_slice(
                &self.files.bytes(&self.problem.path(&format!("runs/{id}/{}", ship::RECORD)))?,
            )
            .ok()?;
            let kind = |line: &str| match line.as_bytes() {
                [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'@' | b'd', ..] => "head",
                [b'+', ..] => "added",
                [b'-', ..] => "removed",
                _ => "same",
            };
            let entries = run.entries.iter().map(|entry| {
                let lines: Vec<_> = entry.patch.lines().take(3_000).map(|line| (kind(line), line)).collect();
                let is_winner = run.winner().is_some_and(|winner| std::ptr::eq(winner, entry));
                json!({ "name": entry.name(), "fault": entry.measures.fault, "detail": entry.measures.detail, "lines": lines, "is_winner": is_winner })
            });
            Some(
                json!({ "id": id, "table": ship::table(&run), "remarks": run.remarks, "entries": entries.collect::<Vec<_>>(), "winner": run.winner().map(|entry| entry.name()) }),
            )
        };
        let runs: Vec<Value> =
            self.files.list(&self.problem.path("runs")).into_iter().rev().filter_map(run).collect();
        let winner = runs.first().and_then(|run| run["winner"].as_str()).map(|name| format!("Won by {name}"));
        json!({ "progress": winner.unwrap_or("No winner yet".into()), "runs": runs })
    }
}
