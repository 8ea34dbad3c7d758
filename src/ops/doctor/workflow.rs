//! Whether the GitHub workflow can wake the lab.

use super::report::Diagnosis;
use crate::error::Error;
use crate::lab::config::Config;
use crate::lab::defaults::WORKFLOW;
use crate::lab::files::Files;
use crate::text::{self, re};

const NAME: &str = "workflow";

pub fn check(files: &dyn Files, config: &Config, report: &mut Diagnosis) {
    let Some(file) = report.require(NAME, files.text(WORKFLOW)) else { return };
    let Some(file) = file else {
        return report.warn(
            NAME,
            format!("{WORKFLOW} is missing"),
            "run `unstuck init`, unless something else schedules wakes",
        );
    };
    let mut fail = |what: &str, fix: &str| report.fail(NAME, Error::usage(format!("{WORKFLOW} {what}"), fix));
    if let Err(error) = serde_saphyr::from_str::<serde_json::Value>(&file) {
        let why = text::clip(&text::one_line(&error.to_string()), 200);
        return fail(&format!("is not valid YAML: {why}"), "fix it, or delete it and run `unstuck init`");
    }
    let workflow = without_comments(&file);
    if !workflow.contains("cron:") {
        fail("has no schedule", "add `schedule` under `on`");
    }
    if !workflow.contains("contents: write") {
        fail("may not push", "give the wake job `contents: write`");
    }
    for name in config.providers.values().filter_map(|provider| provider.key_env.as_ref()) {
        if re!("^[A-Z0-9_]+$").is_match(name) && !workflow.contains(&format!("{name}:")) {
            fail(&format!("does not pass {name} on"), "add it under the Wake step's `env`");
        }
    }
    report.pass_unless_failed(NAME, "it has a schedule, and may push");
    if workflow.contains("UNSTUCK_SOURCE || ''") && !files.exists("src/main.rs") {
        report.warn(
            NAME,
            "it names no source to build unstuck from",
            "see that the repository variable UNSTUCK_SOURCE is set",
        );
    }
}

fn without_comments(yaml: &str) -> String {
    let lines = yaml.lines().filter(|line| !line.trim_start().starts_with('#'));
    lines.map(|line| line.split(" #").next().unwrap_or(line)).collect::<Vec<_>>().join("\n")
}
