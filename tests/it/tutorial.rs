//! Runs the commands of `docs/tutorial.md`, and compares what they print with what the page shows.
//! `UPDATE_DOCS=1 cargo test manual` rewrites the page's output. Every model reply here is scripted.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Stdio;

use regex::{Captures, Regex};
use serde_json::json;

use crate::support::model::Asked;
use crate::support::{Act, Lab, Model};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// A block of commands, and the block of output that follows it if there is one.
const STEP: &str =
    r"(?ms)^(?<skip><!-- not run by the test -->\n)?```sh\n(?<commands>.*?)^```\n(?:\n```text\n.*?^```\n)?";
/// Printed after each block of commands, to tell their outputs apart.
const END_OF_STEP: &str = "-- end of step --";

const CHEAPEST: &str = "Pressure control is the cheapest fix, at $210 for each megalitre saved \
    ([trials](../sources/trials.html)).";
const BUDGET: &str =
    "The council can spend 150,000 dollars a year on one new programme ([budget](../sources/budget.md)).";
const COST: &str =
    "Pressure control costs 84,000 dollars per year ([programmes](../sources/programmes.csv)).";

fn plan() -> Act {
    let milestone = |title, task| json!({ "title": title, "task": task, "artifact_format": "A note", "criteria": ["Gives figures"], "skill": "none" });
    Act::Json(json!({
        "title": "The town's lost water",
        "objective": "Choose one programme.",
        "milestones": [
            milestone("Where the water goes", "Split the losses by cause."),
            milestone("What each fix costs", "Compare the fixes by cost."),
        ],
    }))
}

fn report() -> Act {
    Act::Text(format!(
        "# Pressure control saves the most for the money\n\n## Finding\n\n{CHEAPEST}\n\n\
         ## Evidence\n\n{COST}\n{BUDGET}\n\n## Limits\n\nThe trials were short.\n\n\
         ## Next steps\n\nAsk the council to fund pressure control."
    ))
}

/// The stand-in for a model. It finds no fault in any draft, so only the spec's `check:` can fail one.
fn stand_in(asked: &Asked) -> Act {
    match &asked.schema {
        Some(schema) if schema["properties"]["milestones"].is_object() => plan(),
        Some(_) => Act::Fine,
        None if asked.text.contains("Write the report") => report(),
        None if asked.text.contains("fits the council's budget") => {
            Act::Text(format!("{CHEAPEST}\n\n{COST}\n\n{BUDGET}"))
        }
        None => Act::text(CHEAPEST),
    }
}

/// Runs the blocks in one shell, as a reader would, and gives what each printed on stdout.
fn run_in_a_clone(blocks: &[&str]) -> Vec<String> {
    let model = Model::start();
    model.steer(stand_in);
    let clone = Lab::empty()
        .using(&model)
        .with("GIT_AUTHOR_DATE", "2026-03-01T12:00:00Z")
        .with("GIT_COMMITTER_DATE", "2026-03-01T12:00:00Z");
    clone.git(&["config", "--global", "user.name", "Reader"]);
    clone.git(&["config", "--global", "user.email", "reader@localhost"]);
    let examples = format!("{ROOT}/problems");
    assert!(clone.program("cp").args(["-R", &examples, "."]).status().unwrap().success());

    let binaries = Path::new(env!("CARGO_BIN_EXE_unstuck")).parent().unwrap();
    let script: String = blocks.iter().map(|block| format!("{block}echo '{END_OF_STEP}'\n")).collect();
    let mut shell = clone.program("sh");
    shell.args(["-ec", &script]).envs(clone.vars.iter().cloned());
    shell.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
    let ran = Lab::ended(shell.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()).ok();

    let output = normalised(&ran.out, clone.dir.parent().unwrap());
    output.split(&format!("{END_OF_STEP}\n")).map(str::to_owned).collect()
}

/// Takes out what differs between runs and machines. The clock is fixed, so times need nothing.
fn normalised(output: &str, home: &Path) -> String {
    let output = output.replace(home.to_str().unwrap(), "/home/you");
    // `init` asks for this variable only if the binary was built in a checkout with no public remote.
    let output = Regex::new(r", and the variable UNSTUCK_SOURCE[^.]*").unwrap().replace(&output, "");
    let mut commits: Vec<String> = Vec::new();
    let renumber = |found: &Captures| {
        let id = found[0].to_owned();
        if !commits.contains(&id) {
            commits.push(id.clone());
        }
        format!("abc{:04}", commits.iter().position(|known| *known == id).unwrap() + 1)
    };
    Regex::new(r"(?m)^[0-9a-f]{7}\b").unwrap().replace_all(&output, renumber).into_owned()
}

#[test]
fn the_manuals_tutorial_shows_what_its_commands_print() {
    let path = format!("{ROOT}/docs/tutorial.md");
    let old = std::fs::read_to_string(&path).unwrap();
    let step = Regex::new(STEP).unwrap();
    let blocks: Vec<&str> = step
        .captures_iter(&old)
        .filter(|found| found.name("skip").is_none())
        .map(|found| found.name("commands").unwrap().as_str())
        .collect();
    let outputs = run_in_a_clone(&blocks);

    // The prose tells this story, so a run that takes another course must not just be written down.
    let all = outputs.concat();
    let wakes = Regex::new(r"(?m)^abc\d{4} (\[\w+\])").unwrap();
    let tags: String = wakes.captures_iter(&all).map(|found| found[1].to_owned()).collect();
    assert_eq!(tags, "[spec][draft][fail][draft][blocked][draft][pass][published]", "{all}");

    let mut outputs = outputs.into_iter();
    let new = step.replace_all(&old, |found: &Captures| {
        if found.name("skip").is_some() {
            return found[0].to_owned();
        }
        let commands = format!("```sh\n{}```\n", &found["commands"]);
        match outputs.next().unwrap().trim_end() {
            "" => commands,
            output => format!("{commands}\n```text\n{output}\n```\n"),
        }
    });
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, new.as_ref()).unwrap();
    } else {
        let changed = old.lines().zip(new.lines()).find(|(shown, printed)| shown != printed);
        assert!(
            old == new,
            "docs/tutorial.md is out of date; run `UPDATE_DOCS=1 cargo test manual`. Shown, and printed: {changed:#?}"
        );
    }
}
