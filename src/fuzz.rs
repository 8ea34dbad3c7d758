//! Spoils the files of a real lab at random, and runs every reader over the result. None may panic or hang.
//!
//! `FUZZ_CASES=1000000 cargo test --release fuzz` runs longer. A failure names its case, and `FUZZ_FROM` starts there.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;

use time::macros::datetime;

use crate::document;
use crate::evidence::receipt::{Access, SourceCheck};
use crate::evidence::report::Claims;
use crate::evidence::{Cited, Source, VerifiedFigure, check_claims};
use crate::lab::agent::{Agent, ROLES};
use crate::lab::config::Config;
use crate::lab::files::Files;
use crate::lab::files::memory::MemoryFiles;
use crate::lab::problem::{self, Problem};
use crate::lab::record::Record;
use crate::lab::rubric::{self, Rubric};
use crate::lab::tally::Tally;
use crate::lab::{brief, pool, readme, reply, skill, takeover};
use crate::modes::research::{self, ArtifactStore};
use crate::modes::review::{audit, calibrate, skills};
use crate::modes::{Trigger, hunt};
use crate::wake::scheduler;

/// What the formats give meaning to, and characters whose length changes with their case or form.
const PIECES: &str = "\n¦\n\n¦---\n¦# ¦### M¦```¦|¦- ¦1. ¦**¦`¦: ¦[¦](¦)¦<¦>¦<!--¦&#¦\"¦“¦”¦\\¦\t¦=¦ × ¦ / 0¦^¦%¦$¦-¦,¦.¦0¦\
    99999999999999999999999999999¦4294967295¦1e309¦ trillion¦İ¦ß¦ﬁ¦鉛¦😀¦\u{301}¦\u{a0}¦\u{2028}¦٣¦½¦[^1]¦http://¦yes¦wince¦\n/say ¦\n> ¦<pre>¦<td colspan=¦<tr>¦;¦  ¦#page=¦#cell=¦#row=¦#:~:text=¦#Sheet1!B¦%E";

/// The fixture's scripted drafts have few figures, so this stands in for a real one.
const DRAFT: &str = "# Losses\n\nThe town lost 1,240 ML in 2023, or 31.5% ([audit](a.md#L3)). It says “a third — or $4.2 million — \
    is never billed”[^1].\n\n| Fix | Cost ($k) | Saved |\n|---|---|---|\n| Valves | 210 | 3–4% [s](http://a.org/b) |\n| Total | 210 | two fifths |\n\n\
    So 1,240 × 31.5% / (2 + 1.5)^2 ≈ 31.9 ML, about twenty-five times €1.2bn − £3 = 4 (estimate).\n\n[^1]: https://a.org/c\n";

/// A claim with each kind of pin.
const PINNED: &str = "Valves cost 210 ([a](a#cell=2,2), [b](a#row=2-3;5), [c](a#col=2)). Mains save 4% ([d](a#L2-L4), [e](a#page=1), \
    [f](a#'Sheet%201'!B2:C3)). It lost 1,240 ML ([g](a#:~:text=the-,lost%201%2C240,ML,-in)).";

/// A source in each format whose tables we find ourselves.
const SOURCES: [(&str, &str); 6] = [
    ("a.md", DRAFT),
    (
        "a.csv",
        "Costs, in thousands\n\nFix;2023;2024\n\"Valves; new\";210;3,5\nMains;(4.900);4 %\nTotal;5.110;\n",
    ),
    (
        "a.txt",
        "Fix      Cost   Saved\n-------  -----  -----\nValves     210     3%\nMains    4,900     4%\n\n+---+---+\n| a | 1 |\n+---+---+\n",
    ),
    (
        "a.json",
        r#"{"rows": [{"fix": "Valves", "cost": {"2023": 210}}, {"fix": "Mains", "saved": [4, 0.04]}]}"#,
    ),
    (
        "a.html",
        "<table><caption>Costs</caption><tr><th rowspan=2>Fix<th colspan=2>Year<tr><th>2023<th>2024<tr><td>Valves<td>$<td>210\
        <tr><td colspan=3><table><tr><td>Mains<td>4<sup>1</sup>%</table></table>",
    ),
    ("a.tsv", "Fix\tCost\t\tSaved\nValves\t210\t\t3%\nMains\t4900\n"),
];

const COMMENT: &str = "Hello\r\n/Say use *these*:\n- a\n- b\n\n\u{a0}/wince 2 <!-- x --> no\n\n| a |\n\n> /drop\n\n<details>\n\n/pause\n\n\
    </details>\n\n/ask why?\nThanks,\nMe\n-- \nOn Wed, lab wrote:\n\n________\nFrom: lab\nTo: me\n/unblock";

/// The fixture's files, and its commit messages.
fn fixture() -> (Vec<(String, String)>, String) {
    let dir = tempfile::tempdir().unwrap();
    let script = r#"git init -qb main && git fast-import --quiet <"$0" && git log -3 --format=%B"#;
    let stream = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.fast-export");
    let log = Command::new("sh").args(["-c", script, stream]).current_dir(&dir).output().unwrap().stdout;
    let repo = crate::git::Repo::discover(dir.path(), &crate::env::Env::default()).unwrap().unwrap();
    let files = repo.snapshot(repo.head().unwrap()).unwrap();
    let read = |path: String| (path.clone(), files.text(&path).unwrap().unwrap());
    (files.walk("").into_iter().map(read).collect(), String::from_utf8(log).unwrap())
}

fn spoil(text: &str, random: &mut fastrand::Rng) -> String {
    let (mut text, pieces) = (text.to_owned(), PIECES.split('¦').collect::<Vec<_>>());
    for _ in 0..random.usize(1..12) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let reach = [1, 8, 200][random.usize(..3)];
        let span = start..text.floor_char_boundary(start + random.usize(..=reach));
        let piece = pieces[random.usize(..pieces.len())];
        let new = match random.u8(..6) {
            0 => String::new(),
            1 => text[span.clone()].repeat(random.usize(2..5)),
            2 => piece.repeat(random.usize(2..40)),
            _ => piece.to_owned(),
        };
        text.replace_range(span, &new);
    }
    text
}

fn read_text(text: &str) {
    let today = time::macros::date!(2026 - 03 - 04);
    _ = (Claims::read(text), document::sentences(text), document::read_output(text), Record::parse(text));
    _ = (research::finding(text), readme::listed(text), brief::add_remark(text, today, text));
    _ = (takeover::rubric(text), takeover::preferences(text, "x"), rubric::with_check(text, "A: b"));
    _ = ["a.html", "a.csv", "a.json"].map(|name| document::read(name, None, text.as_bytes()));
    _ = (crate::evidence::additions(text, text), reply::commands(text));
}

/// Checks a document whose every link leads to `page`.
fn check(document: &str, name: &str, page: &str) {
    let claims = Claims::read(document);
    let source =
        document::read(name, None, page.as_bytes()).ok().map(|page| std::rc::Rc::new(Source::new(page)));
    let cited = |link: String| Cited { check: SourceCheck::new(&link, Access::Read), source: source.clone() };
    let sources: Vec<Cited> = claims.sources().into_iter().map(cited).collect();
    _ = check_claims(&claims, &sources, &VerifiedFigure::from_text(page));
}

fn read_lab(files: &MemoryFiles) {
    let (now, tally) =
        (datetime!(2026-03-04 12:00 UTC), Tally::read(files).ok().flatten().unwrap_or_default());
    _ = (Config::load(files), Rubric::load(files), ROLES.map(|role| Agent::load(files, role)));
    _ = ([pool::LENSES, pool::STRATEGIES].map(|path| pool::load(files, path)), skill::index(files));
    _ = (audit::apply_answers(files, now.date()), skills::uses(files), skills::kinds(files));
    _ = calibrate::probes(
        &calibrate::CalibrationPlan { sides: Vec::new(), sample: 3, starter: false },
        files,
    );
    for (slug, status) in tally.statuses(files) {
        _ = scheduler::readiness(files, &tally, &slug, status, &Trigger::manual(now));
        let Ok(problem) = Problem::load(files, &slug) else { continue };
        _ = (ArtifactStore::read(files, &problem).history(1), hunt::Ledger::load(files, &problem));
        let state = files.text(&problem.path(problem::STATE)).ok().flatten().unwrap_or_default();
        _ = problem.state.render(&state, &slug, now.date(), "Done", "Next");
    }
}

#[test]
fn no_spoilt_file_causes_a_panic() {
    let number = |name, default| std::env::var(name).map_or(default, |number| number.parse::<u64>().unwrap());
    let ((files, log), first) = (fixture(), number("FUZZ_FROM", 0));
    let lab = files.iter().fold(MemoryFiles::default(), |lab, (path, text)| lab.with(path, text));
    for case in first..first + number("FUZZ_CASES", 200) {
        let random = &mut fastrand::Rng::with_seed(case);
        let (path, text) = &files[random.usize(..files.len())];
        let (text, message) = (spoil(text, random), spoil(&log, random));
        let (name, page) = SOURCES[random.usize(..SOURCES.len())];
        let [draft, pinned, page, comment] = [DRAFT, PINNED, page, COMMENT].map(|text| spoil(text, random));
        let read = || {
            _ = (read_text(&text), Record::parse(&message), read_lab(&lab.clone().with(path, &text)));
            check(&format!("{draft}\n\n{pinned}"), name, &page);
            _ = reply::misplaced_verb(&comment, &reply::commands(&comment));
        };
        assert!(
            catch_unwind(AssertUnwindSafe(read)).is_ok(),
            "case {case}, {path}: {text:?}\n{draft:?}\n{pinned:?}\n{name}: {page:?}\n{comment:?}"
        );
    }
}
