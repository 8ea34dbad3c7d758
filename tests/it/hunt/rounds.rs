//! One round: who is asked what, and what counts as evidence.

use std::sync::Barrier;

use serde_json::json;

use crate::support::crew::{Hunt, counting, critic, idea, ideas, keys, reports, role};
use crate::support::http::{Response, Server};
use crate::support::{Act, has, lacks};

#[test]
fn a_round_is_one_commit_whose_agents_run_side_by_side_and_learn_from_the_last() {
    let (ideators, critics) = (Barrier::new(4), Barrier::new(3));
    let hunt = Hunt::new("", move |asked| {
        match role(asked) {
            "ideas" => _ = ideators.wait(),
            "reports" => _ = critics.wait(),
            _ => {}
        }
        None
    });
    has(&hunt.lab.run(&["run"]).ok().out, &["idle"]);
    let before = hunt.lab.commits();
    assert_eq!((hunt.round().as_str(), hunt.lab.commits()), ("[round] h: round 1, 4 new ideas", before + 1));
    assert_eq!(
        hunt.lab.list("problems/h"),
        [
            "CANDIDATES.md",
            "LEDGER.md",
            "ROUNDS.md",
            "STATUS.md",
            "hunt.json",
            "ideas",
            "problem.md",
            "sources",
            "state.md"
        ]
    );
    has(
        &hunt.read("ideas/I0001.md"),
        &["## Round 1: refuted", "$ wc -l <sources/data.csv\n3\n", "an executed number"],
    );
    let lenses = |hunt: &Hunt| {
        hunt.asked("ideas")
            .iter()
            .map(|asked| asked.text.split("Your lens is ").nth(1).unwrap()[..8].to_owned())
            .collect::<Vec<_>>()
    };
    let first = lenses(&hunt);

    hunt.lab.run(&["say", "h", "Mind the CORRECTION"]).ok();
    hunt.round();
    assert_eq!(std::collections::BTreeSet::from_iter([first, lenses(&hunt)].concat()).len(), 8);
    let prompt = &hunt.asked("ideas")[0].text;
    has(prompt, &["Add 1 workers Refuted: REASON", "I0001: REASON (“3”)", "CORRECTION", "build,90"]);
    lacks(prompt, &["MECHANISM"]);
    assert!(hunt.asked("cross").is_empty());
}

#[test]
fn critics_that_confirm_everything_and_run_nothing_yield_no_candidate() {
    type Cheat = fn(&crate::support::model::Asked) -> Act;
    let cheats: [Cheat; 8] = [
        |asked| critic(asked, ("run", "echo 'unclosed"), "Syntax error", true),
        |asked| critic(asked, ("run", "cat timings; echo $?"), "1", true),
        |asked| reports(asked, None, "3", true),
        |asked| reports(asked, Some(1), "3", true),
        |asked| critic(asked, ("run", "echo saves 42 seconds"), "saves 42 seconds", true),
        |asked| critic(asked, ("run", "true"), "exit 0", true),
        |asked| critic(asked, ("run", "benchmark"), "not found", true),
        |asked| critic(asked, ("read", "problem.md"), "Under a minute", true),
    ];
    for cheat in cheats {
        let hunt =
            Hunt::new("check: `echo 5`", move |asked| (role(asked) == "reports").then(|| cheat(asked)));
        has(&hunt.round(), &["[round]", "dry"]);
        assert_eq!(hunt.read("LEDGER.md").matches("| inconclusive |").count(), 4);
        has(&hunt.read("STATUS.md"), &["Cost to verify: A WEEK"]);
    }
}

#[test]
fn an_executed_number_beats_two_who_say_otherwise() {
    let hunt = Hunt::new("", |asked| {
        (role(asked) == "reports").then(|| match () {
            () if asked.text.contains("hostile sceptic") => reports(asked, None, "", false),
            () if asked.text.contains("pre-mortem") => {
                critic(asked, ("read", "sources/data.csv"), "build", false)
            }
            () => counting(asked, true),
        })
    });
    has(&hunt.round(), &["[candidate]"]);
    has(
        &hunt.read("ideas/I0002.md"),
        &[
            "The data critic decides it",
            "the sceptic, who has an opinion",
            "the pre-mortem, who has a passage",
        ],
    );
}

#[test]
fn the_engines_check_scores_candidates_out_of_the_ideas_reach() {
    let hook = Server::start(|_| Response::status(200));
    let mut hunt = Hunt::new(
        "- check: `sh solution.txt; grep -c . sources/data.csv >/dev/null && cat out`\n- score: lower is better\n- target: 50",
        |asked| match role(asked) {
            "ideas" if asked.text.contains("is Removal") => {
                Some(ideas([idea("Slow", "echo 40 >out"), idea("Быстрый", "echo 1.5 >out")]))
            }
            "ideas" => Some(ideas([
                idea("Cheat", "echo >>sources/data.csv; echo 1 >out"),
                idea("Short", "echo 60 >out"),
            ])),
            "reports" if !asked.text.contains("Record 1") => {
                Some(Act::Call("run", json!({ "command": "wc -l <sources/data.csv; rm -r sources" })))
            }
            "reports" => Some(counting(asked, true)),
            _ => None,
        },
    );
    hunt.lab = hunt.lab.clone().with("UNSTUCK_WEBHOOK_URL", &hook.url("/"));
    has(&hunt.round(), &["[candidate]"]);
    let candidates = hunt.read("CANDIDATES.md");
    has(
        &candidates,
        &[
            "1. [I0002](ideas/I0002.md) (candidate, score 1.5): **Быстрый**",
            "2. [I0001]",
            "Assumed: rounds a day: 24",
        ],
    );
    lacks(&candidates, &["Cheat", "Short"]);
    has(&hunt.read("ideas/I0003.md"), &["confirmed", "void, since it changed problems/h/sources/data.csv"]);
    has(&hook.seen()[0].body, &["[candidate]", "Быстрый", "Assumed"]);
}

#[test]
fn repeats_and_ideas_without_a_test_are_dropped_and_live_ideas_are_crossed() {
    let hunt = Hunt::new("", |asked| match role(asked) {
        "ideas" if asked.text.contains("is Removal") => {
            Some(ideas([idea("cache  THE builds!", ""), idea("Keep compiled output", "")]))
        }
        "ideas" => Some(ideas([json!({ "idea": "Hope", "why": "", "test": "N/A" })])),
        "cross" => Some(ideas([
            json!({ "idea": "Both", "test": "Time the two together.", "parents": ["i2", "MINE"] }),
        ])),
        "same_as" => Some(Act::Json(json!({ "same_as": { "new_2": "I1", "new_3": "I999" } }))),
        _ => None,
    });
    let ledger = "| I1 | Refuted | | | Cache builds |\r\n| I2 | confirmed | | | Shard |\r\n| mine | raw | | | My own |\r\n";
    hunt.lab.commit(&[("problems/h/LEDGER.md", ledger)]);
    has(&hunt.round(), &["1 new idea"]);
    has(
        &hunt.read("ROUNDS.md"),
        &["Repeats I1: cache THE builds!", "Repeats I1: Keep compiled", "no test: Hope"],
    );
    has(&hunt.read("LEDGER.md"), &["| I1 | Refuted |", "(ideas/MINE.md) | refuted", "| Both | I2, MINE |"]);
    lacks(&hunt.asked("same_as")[0].text, &["THE builds"]);
    lacks(&hunt.asked("cross")[0].text, &["Cache builds"]);
    assert_eq!(keys(&hunt.asked("reports")[0]), ["MINE", "I0003"]);

    hunt.lab.commit(&[("problems/h/LEDGER.md", &ledger.replace("confirmed", "confrimed"))]);
    hunt.lab.run(&["hunt", "round", "h"]).fails(2, &["problems/h/LEDGER.md:2", "did you mean `confirmed`"]);
}

#[test]
fn prompts_stay_bounded_and_dedup_moves_up_a_tier_as_the_index_grows() {
    let [small, large] = [200, 2000].map(|size| {
        let mut hunt = Hunt::new("", |_| None);
        hunt.lab = hunt.lab.clone().with("UNSTUCK_MODEL", "");
        hunt.bury(size);
        hunt.round();
        assert_eq!(hunt.read("LEDGER.md").matches("| refuted |").count(), size + 4);
        let models = ["ideas", "same_as", "reports"]
            .map(|role| hunt.asked(role)[0].body["model"].as_str().unwrap()[7..11].to_owned());
        (hunt.largest_prompt(), models.join(" "))
    });
    assert!(large.0 < small.0 * 2);
    assert_eq!([small.1, large.1], ["sonn haik opus", "sonn sonn opus"]);
}

#[test]
fn one_agent_that_fails_costs_its_share_and_a_fault_is_no_verdict_and_no_dry_round() {
    let hunt = Hunt::new("", |asked| match role(asked) {
        "same_as" => Some(Act::error(500, "down")),
        _ if asked.text.contains("is Removal") || asked.text.contains("pre-mortem") => {
            Some(Act::error(500, "down"))
        }
        "reports" => Some(reports(asked, None, "", true)),
        _ => None,
    });
    assert_eq!(hunt.round(), "[round] h: round 1, 3 new ideas");
    has(&hunt.read("STATUS.md"), &["Dry rounds in a row: 0", "One ideator failed", "One critic failed"]);

    let is_down = std::sync::atomic::AtomicUsize::new(0);
    let hunt = Hunt::new("", move |asked| {
        (role(asked) == "reports" && is_down.fetch_add(1, std::sync::atomic::Ordering::Relaxed) < 3)
            .then(|| Act::error(429, "slow down"))
    });
    hunt.lab.run(&["hunt", "round", "h"]).fails(3, &["slow down"]);
    assert_eq!(hunt.lab.list("problems/h"), ["problem.md", "sources"]);
    assert_eq!((hunt.round().as_str(), hunt.asked("ideas").len()), ("[round] h: round 1, 4 new ideas", 0));
}

#[test]
fn resume_finishes_or_discards_an_interrupted_round() {
    for (flags, ideators) in [(&[][..], 4), (&["--discard"], 8)] {
        let hunt = Hunt::new("", |_| None);
        hunt.round();
        hunt.lab.clone().with("FAILPOINTS", "landing=return").run(&["hunt", "round", "h"]);
        has(&hunt.lab.run(&[&["hunt", "resume", "h"], flags].concat()).ok().out, &["round 2, 4 new ideas"]);
        assert_eq!(hunt.asked("ideas").len(), 4 + ideators);
        assert_eq!((hunt.lab.total() / 0.0034).round() as usize, hunt.model.asked().len());
    }
}

#[test]
fn dry_rounds_force_new_lenses_then_a_question_and_notices_are_for_events_only() {
    let hook = Server::start(|_| Response::status(200));
    let mut hunt = Hunt::new("", |asked| (role(asked) == "ideas").then(|| ideas([idea("Same", "")])));
    hunt.lab = hunt.lab.clone().with("UNSTUCK_WEBHOOK_URL", &hook.url("/"));
    let passes = [(); 5].map(|()| {
        hunt.round();
        (hunt.asked("assumption").len(), hunt.asked("reformulation").len(), hook.seen().len())
    });
    assert_eq!(passes, [(0, 0, 0), (0, 0, 0), (0, 0, 0), (1, 0, 0), (1, 1, 1)]);
    has(&hook.seen()[0].body, &["QUESTION?", "unstuck say h"]);
    has(&hunt.read("STATUS.md"), &["For you: QUESTION?", "RESTATED"]);
    has(&hunt.read("ROUNDS.md"), &["Hidden assumption: ASSUMPTION"]);
    hunt.round();
    has(&hunt.asked("ideas")[0].text, &["Your lens is FRESH", "RESTATED"]);
    hunt.lab.run(&["hunt", "round", "h", "--rounds", "4"]).ok();
    assert_eq!(
        hook.seen().iter().map(|request| request.json()["cause"].clone()).collect::<Vec<_>>(),
        ["escalation", "escalation", "digest"]
    );
}

#[test]
fn a_small_model_names_commands_and_the_engine_runs_them() {
    let hunt = Hunt::new("", |asked| match role(asked) {
        "commands" => Some(Act::Json(
            json!({ "commands": { "I0001": "grep build sources/data.csv", "I0002": "echo fine", "I0003": "nope" } }),
        )),
        "reports" => Some(reports(asked, None, "build,90", false)),
        _ => None,
    });
    hunt.lab.commit(&[("unstuck.toml", "models.small = 'anthropic/claude-sonnet-5-6'")]);
    hunt.round();
    has(&hunt.read("ROUNDS.md"), &["I0001.md) refuted", "I0002.md) inconclusive", "I0003.md) inconclusive"]);
}
