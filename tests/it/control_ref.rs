//! The control ref across versions, and storage that cannot be read.

use serde_json::{Value, json};

use crate::support::github::GitHub;
use crate::support::{Lab, Model, has};

const REF: &str = "refs/unstuck/control";

fn write_control(lab: &Lab, text: &str) {
    let script = r#"blob=$(printf %s "$0" | git hash-object -w --stdin)
        tree=$(printf '100644 blob %s\tcontrol.json\n' "$blob" | git mktree)
        git update-ref "$1" "$(git -c user.name=a -c user.email=a@localhost commit-tree -m x "$tree")""#;
    assert!(lab.program("sh").args(["-ec", script, text, REF]).status().unwrap().success());
}

fn read_control(lab: &Lab) -> Value {
    serde_json::from_str(&lab.git(&["show", &format!("{REF}:control.json")])).unwrap()
}

#[test]
fn fields_of_a_later_version_survive_a_wake() {
    let lab = Lab::planned(&Model::start());
    let deferral = json!({ "place": [0, 1], "strikes": 1, "reason": "later" });
    let control = json!({ "version": 2, "handled": [7], "outbox": { "quiet": true }, "deferred": { "other": deferral } });
    write_control(&lab, &control.to_string());
    lab.wake();
    let after = read_control(&lab);
    assert_eq!(after["landed"], lab.trailer("Wake"));
    assert_eq!((&after["handled"], &after["outbox"]["quiet"]), (&json!([7]), &json!(true)));
    assert_eq!(after["deferred"]["other"], deferral);
}

#[test]
fn a_notice_of_version_1_is_still_closed_when_its_cause_is_gone() {
    let github = GitHub::start();
    let lab = github.serve(Lab::planned(&Model::start()));
    lab.commit(&[("problems/p/state.md", "status: nonsense")]);
    lab.wake();
    assert_eq!(github.summary(), ["[blocked] open"]);

    let mut old = read_control(&lab);
    old.as_object_mut().unwrap().remove("version").unwrap();
    old["outbox"]["entries"][0]["notice"].as_object_mut().unwrap().remove("kind").unwrap();
    write_control(&lab, &old.to_string());
    lab.commit(&[("problems/p/state.md", "status: in_progress")]);
    lab.wake();
    assert_eq!(github.summary(), ["[blocked] closed"]);
    assert_eq!(read_control(&lab)["version"], 2);
}

#[test]
fn a_control_ref_that_is_newer_or_broken_stops_the_wake_and_is_left_as_it_is() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    for (text, code, words) in
        [(r#"{"version": 3, "claims": 0}"#, 2, "upgrade unstuck"), ("{", 3, "git update-ref -d")]
    {
        write_control(&lab, text);
        lab.run(&["run"]).fails(code, &[REF, words]);
        assert_eq!(lab.git(&["show", &format!("{REF}:control.json")]), text);
    }
    assert!(model.asked().is_empty());
    lab.git(&["update-ref", "-d", REF]);
    lab.wake();
}

#[test]
fn a_file_that_this_clone_lacks_is_not_taken_as_absent() {
    let model = Model::start();
    let lab = Lab::planned(&model);
    let id = lab.git(&["rev-parse", "HEAD:problems/p/spec.md"]);
    std::fs::remove_file(lab.dir.join(format!(".git/objects/{}/{}", &id[..2], id[2..].trim()))).unwrap();
    has(&lab.run(&["next"]).ok().out, &["problems/p/spec.md", "cannot be read"]);
    assert!(model.asked().is_empty());
}

#[test]
fn a_file_that_a_wake_edits_keeps_its_mode() {
    let lab = Lab::planned(&Model::start());
    lab.wake();
    assert!(lab.program("chmod").args(["+x", "problems/p/state.md"]).status().unwrap().success());
    lab.commit(&[]);
    lab.wake();
    has(&lab.git(&["ls-tree", "HEAD", "problems/p/state.md"]), &["100755"]);
}
