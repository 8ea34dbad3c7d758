//! A seeded simulation of the real binary on real git: hourly wakes with kills, provider faults, refused pushes,
//! rivals, and people who push, reply on issues and rewrite history. The invariants are checked after every step.
//!
//! A rival or a person acts while the wake waits, for the model or in git's pre-push hook. So a seed decides
//! every interleaving, and a failure replays.

mod history;
mod invariants;
mod provider;
mod replies;
mod world;

use world::World;

/// Every place where the product can be made to die. Only a wake with a reply to deal with reaches the first two.
const POINTS: [&str; 14] = [
    "comment-applied",
    "answers-sent",
    "journal-started",
    "claimed",
    "reply-arriving",
    "reply-unsaved",
    "reply-saved",
    "tool-saved",
    "landing",
    "pushed",
    "branch-moved",
    "tree-filled",
    "notices-leased",
    "notices-sent",
];

/// The world after so many hours and a calm day, or the first violation.
fn simulate(seed: u64, hours: usize, broken: Option<&'static str>) -> Result<World, String> {
    let mut world = World::new(seed, broken);
    let told = |hour, what| format!("{what}\nat hour {hour}; replay it with SEED={seed} HOURS={hours}");
    for hour in 0..hours {
        world.hour().map_err(|what| told(hour, what))?;
        if hour % 720 == 719 {
            println!("{} days have passed", (hour + 1) / 24);
        }
    }
    world.calm().map_err(|what| told(hours, what))?;
    Ok(world)
}

fn number(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn survives(hours: u64) {
    let world = simulate(number("SEED", 1), number("HOURS", hours) as usize, None)
        .unwrap_or_else(|what| panic!("{what}"));
    println!("{}", world.report());
    let kills = POINTS.map(|point| format!("killed at {point}"));
    let events = kills
        .iter()
        .map(String::as_str)
        .chain(history::EVENTS)
        .chain(replies::EVENTS)
        .chain(["remote picky"]);
    let mut missed: Vec<_> = events.filter(|event| !world.has_seen(event)).collect();
    missed.extend(["[stale]", "[answer]", "[revised]"].into_iter().filter(|tag| !world.has_landed(tag)));
    missed.extend((!world.has_obeyed_a_comment()).then_some("a comment that was obeyed"));
    assert!(missed.is_empty() || std::env::var_os("SEED").is_some(), "never seen: {missed:?}");
}

#[test]
fn a_week() {
    survives(168);
}

#[test]
#[ignore = "takes an hour and a half"]
fn a_year() {
    survives(8_760);
}

#[test]
fn a_seed_replays() {
    let [first, second] = [(); 2].map(|()| simulate(7, 12, None).unwrap().report());
    assert_eq!(first, second);
}

#[test]
fn it_notices_each_broken_safeguard() {
    let cases =
        [("no-claim", "two wakes"), ("no-journal", "paid for twice"), ("no-budget", "over the day's budget")];
    for (broken, violation) in cases {
        let found = simulate(1, 168, Some(broken)).err().unwrap_or_default();
        assert!(found.contains(violation), "{broken}: {found}");
    }
}

#[test]
fn it_knows_every_fail_point() {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
    let found = std::process::Command::new("grep")
        .args(["-rhoE", r#"chaos::point\("[a-z-]+"#, source])
        .output()
        .unwrap();
    let found = String::from_utf8(found.stdout).unwrap();
    let found: std::collections::BTreeSet<&str> =
        found.lines().filter_map(|line| line.split('"').nth(1)).collect();
    assert_eq!(found, POINTS.into_iter().collect());
}
