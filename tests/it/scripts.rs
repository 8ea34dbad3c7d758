//! Commands that a model wrote, and a spec's `check:` commands.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::http::{Response, Server};
use crate::support::pages::{pdf, saying};
use crate::support::{Act, KEY, Lab, Model, SPEC, has, lacks};
use crate::verify::{all, verify};

const SCRIPT: &str =
    "awk -F, '{ sum += $2 } END { print \"Total pump cost:\", sum }' sources/own.csv data.csv";
const FOLDER: &str = "problems/p/artifacts/2026-03-01-m1-cost";

fn run(command: &str) -> Act {
    Act::Call("run", json!({ "command": command }))
}

#[test]
fn a_cited_script_is_committed_and_run_again_on_fresh_data() {
    let site = Server::start(|_| Response::new(200, "text/csv", "b,234\n"));
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.commit(&[("problems/p/sources/own.csv", "a,1000\n")]);
    model.script([
        Act::Call("fetch", json!({ "url": site.url("/data"), "save": "data.csv" })),
        Act::Call("write", json!({ "path": "sum.sh", "content": SCRIPT })),
        run("echo a,5000 > sources/own.csv; sh sum.sh"),
        Act::text("The total pump cost is $5,234 ([sum](sum.sh))."),
        Act::text("The total pump cost is $1,234 ([sum](sum.sh))."),
    ]);
    lab.wake();
    has(&model.asked()[3].last, &["exit 0", "Total pump cost: 5234"]);
    has(&model.asked()[4].last, &["$5,234 is not in"]);
    assert_eq!(lab.list(FOLDER), ["downloads.json", "sum.sh"]);
    has(&lab.read(&format!("{FOLDER}.md")), &["(2026-03-01-m1-cost/sum.sh)"]);

    let fetched = site.seen().len();
    has(&lab.wake(), &["[pass]"]);
    assert!(site.seen().len() > fetched);
    for script in ["echo Total pump cost: 1234", "exit 1"] {
        lab.commit(&[
            (&format!("{FOLDER}/sum.sh"), script),
            ("problems/p/state.md", "status: awaiting_review"),
        ]);
        has(&lab.wake(), &["[fail]"]);
    }
}

#[test]
fn commands_still_run_after_a_pdf_has_been_read() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.write("problems/p/sources/paper.pdf", pdf(&[&saying("Pumps are dear.")]));
    lab.commit(&[]);
    let read = Act::Call("read", json!({ "path": "sources/paper.pdf" }));
    model.script([run("true"), read, run("echo $((6 * 7))")]);
    lab.wake();
    has(&model.asked()[2].last, &["Pumps are dear."]);
    has(&model.asked()[3].last, &["exit 0", "42"]);
}

#[test]
fn a_command_sees_neither_the_lab_nor_a_key_and_is_stopped_in_time() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.commit(&[("unstuck.toml", "sandbox.seconds = 1")]);
    let dir = lab.dir.display();
    let escape = Act::Call("write", json!({ "path": "../out.txt", "content": "x" }));
    model.script([
        run(&format!("env; cat {dir}/.git/HEAD; echo x > {dir}/new")),
        run("echo early; sleep 999 & sleep 999"),
        escape,
    ]);
    lab.wake();
    lacks(&model.asked()[1].last, &[KEY, "***", "refs/heads"]);
    has(&model.asked()[2].last, &["time limit", "early"]);
    has(&model.last().last, &["not a plain path"]);
}

#[test]
fn a_check_command_decides_and_one_that_cannot_start_is_an_error() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    lab.wake();
    let with = |command: &str| {
        lab.commit(&[
            ("problems/p/spec.md", &format!("{SPEC}  - check: `{command}`\n")),
            ("problems/p/state.md", "status: awaiting_review"),
        ]);
    };
    with("no-such-program --all");
    lab.run(&["run"]).fails(3, &["no-such-program", "cannot start"]);
    assert_eq!((lab.next(), model.asked().len()), ("evaluate".into(), 1));
    with("echo all tests passed; grep -q TABLE artifact.md");
    has(&lab.wake(), &["[fail]"]);
    has(&lab.message(), &["exit 1"]);
    with("grep -q DRAFT artifact.md");
    has(&lab.wake(), &["[pass]"]);
}

fn write(path: &str, content: &str) -> Act {
    Act::Call("write", json!({ "path": path, "content": content }))
}

fn with_deaths(model: &Model) -> Lab {
    let lab = Lab::planned(model);
    lab.commit(&[("problems/p/sources/deaths.csv", "2020,12\n2020,10\n2021,31\n")]);
    lab
}

const DEATHS: &str = r#"FONT_SIZE=22
YEAR=2020
echo "Chart drawn at size $FONT_SIZE" > chart.txt
awk -F, -v year=$YEAR '$1 == year { sum += $2 } END { print "Deaths in " year ": " sum }' sources/deaths.csv
echo "Injured in 2020: 9,999"
"#;

#[test]
fn a_setting_in_a_script_does_not_void_a_result_and_a_typed_result_proves_nothing() {
    let model = Model::start();
    let lab = with_deaths(&model);
    let computed = "There were 22 deaths in 2020 ([model](model.sh)).";
    let typed = format!("{computed} In 2020, 9,999 were injured ([model](model.sh)).");
    model.script([write("model.sh", DEATHS), Act::text(&typed), Act::text(computed)]);
    lab.wake();
    has(&model.asked()[2].last, &["9,999 is typed into"]);
    lacks(&model.asked()[2].last, &["22 deaths"]);

    has(&lab.wake(), &["[pass]"]);
    has(
        &model.last().text,
        &["What does it cost?", "FONT_SIZE=22", "Each script computes what the document says"],
    );
}

#[test]
fn a_file_that_the_writer_made_proves_nothing_even_when_a_script_prints_it() {
    let lab = Lab::empty();
    lab.write("work/downloads.json", "{}");
    lab.write("work/notes.csv", "deaths\n9999\n");
    lab.write("work/cached.sh", "[ -f out ] || echo 'Deaths: 8,888' > out\ncat out\n");
    let report =
        "There were 9,999 deaths ([a](work/notes.csv)).\n\nThere were 8,888 deaths ([b](work/cached.sh)).\n";
    let receipt = verify(&lab, report, &["--no-model"]);
    assert_eq!(all(&receipt, "claims", "status"), ["unreadable", "missing"], "{receipt:#}");
}

#[test]
fn a_retry_starts_with_the_files_of_the_failed_draft() {
    let model = Model::start();
    let lab = with_deaths(&model);
    let draft = "There were 22 deaths in 2020 ([model](model.sh)).";
    model.script([write("model.sh", DEATHS), Act::text(draft), Act::Fine, Act::Fail]);
    lab.wake();
    has(&lab.wake(), &["[fail]"]);
    let before = model.asked().len();
    model.script([run("sh model.sh"), Act::text(draft)]);
    lab.wake();
    has(&model.asked()[before].text, &["Its files are in your workspace: model.sh", draft]);
    has(&model.asked()[before + 1].last, &["Deaths in 2020: 22"]);
    has(&lab.wake(), &["[pass]"]);
}

#[test]
fn scripts_run_one_at_a_time() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    // The engine fetches a script's data just before it runs it, so the data tells when each started.
    let starts = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&starts);
    let site = Server::start(move |request| {
        if request.path == "/data" {
            starts.lock().unwrap().push(Instant::now());
        }
        Response::new(200, "text/plain", "Pumps: 37")
    });
    let mut draft = String::new();
    for number in 1..=3 {
        lab.write(
            &format!("{FOLDER}{number}/downloads.json"),
            json!({ "data.txt": site.url("/data") }).to_string(),
        );
        lab.write(&format!("{FOLDER}{number}/count.sh"), "sleep 0.5; cat data.txt");
        draft += &format!("There are 37 pumps ([count]({FOLDER}{number}/count.sh)).\n\n");
    }
    let receipt = verify(&lab, &draft, &["--no-model"]);
    assert_eq!(all(&receipt, "claims", "status"), ["located"; 3]);
    let starts = seen.lock().unwrap();
    assert_eq!(starts.len(), 3);
    assert!(starts.windows(2).all(|pair| pair[1] - pair[0] >= Duration::from_millis(500)), "{starts:?}");
}

#[test]
fn data_or_output_that_is_too_big_is_an_error_and_never_a_shortened_file() {
    let site = Server::start(|_| Response::new(200, "text/csv", "1,2\n".repeat(3 << 20)));
    let model = Model::start();
    let lab = Lab::planned(&model);
    let check =
        |name: &str| Act::Call("check", json!({ "text": format!("There are 37 pumps ([count]({name})).") }));
    model.script([
        Act::Call("fetch", json!({ "url": site.url("/data"), "save": "data.csv" })),
        run("ls data.csv"),
        write("loud.sh", "yes 'Pumps: none' | head -c 5000000"),
        check("loud.sh"),
        run("yes '# padding' | head -c 300000 > long.sh"),
        check("long.sh"),
    ]);
    lab.wake();
    has(&model.asked()[1].last, &["10 MiB"]);
    has(&model.asked()[2].last, &["No such file"]);
    has(&model.asked()[4].last, &["prints more than 4 MiB"]);
    has(&model.asked()[6].last, &["long.sh is larger than 256 KiB"]);
}
