//! The files of a new lab. They are this repository's own, embedded at build time.

pub const PREFERENCES: &str = "PREFERENCES.md";
pub const REJECTED: &str = "REJECTED.md";
pub const WORKFLOW: &str = ".github/workflows/unstuck.yml";

macro_rules! embed {
    ($path:literal) => {
        embed!($path, $path)
    };
    ($path:literal, $source:literal) => {
        ($path, include_str!(concat!("../../", $source)))
    };
}

pub const FILES: &[(&str, &str)] = &[
    embed!("unstuck.toml"),
    embed!("README.md", "templates/README.md"),
    embed!("PREFERENCES.md"),
    embed!("REJECTED.md"),
    embed!("agents/scout.md"),
    embed!("agents/planner.md"),
    embed!("agents/generator.md"),
    embed!("agents/evaluator.md"),
    embed!("agents/fact-checker.md"),
    embed!("agents/publisher.md"),
    embed!("agents/ideator.md"),
    embed!("agents/combiner.md"),
    embed!("agents/deduper.md"),
    embed!("agents/critic.md"),
    embed!("agents/lenses.md"),
    embed!("agents/improver.md"),
    embed!("agents/program-lenses.md"),
    embed!("agents/analyst.md"),
    embed!("agents/worker.md"),
    embed!("agents/judge.md"),
    embed!("agents/strategies.md"),
    embed!("rubrics/default.md"),
    embed!("skills/problem-sizing/SKILL.md"),
    embed!("skills/cost-effectiveness/SKILL.md"),
    embed!("skills/actor-map/SKILL.md"),
    embed!(".github/workflows/unstuck.yml"),
];

pub fn text(path: &str) -> &'static str {
    FILES.iter().find(|(known, _)| *known == path).map_or("", |(_, text)| text)
}
