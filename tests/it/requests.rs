//! `ops` as a front end other than the command line calls it: in this process, and from another folder.

use serde_json::json;
use unstuck::cause::Cause;
use unstuck::env::Env;
use unstuck::error::Error;
use unstuck::ops::problem::Say;
use unstuck::ops::status::ShowStatus;
use unstuck::ops::verify::Verify;
use unstuck::ops::{self, Actor, Applied, Command, Request, Unattended};

use crate::support::{Lab, Model, has};

async fn send<C: Command>(
    lab: &Lab,
    command: C,
    actor: &str,
    id: Option<&str>,
) -> Result<Applied<C::Output>, Error> {
    let env = Env::new([("UNSTUCK_WEB_ALLOW".to_owned(), "127.0.0.1".to_owned())]);
    let request = Request { command, actor: Actor::Remote(actor.to_owned()), id: id.map(str::to_owned) };
    ops::apply(&lab.dir, &env, &Unattended, request).await
}

fn say(text: &str) -> Say {
    Say { problem: "p".into(), text: text.into() }
}

#[tokio::test]
async fn a_request_with_an_id_is_applied_once_and_names_who_asked() {
    let lab = Lab::planned(&Model::start());
    let first =
        send(&lab, say("Use 2024 prices"), "owner\nRequest-Id: comment-8", Some("comment-7")).await.unwrap();
    let Applied::Now(update) = first else { panic!("it was taken for a repeat") };
    assert_eq!(lab.trailer("Request-Id"), "comment-7");
    has(&lab.trailer("Requested-by"), &["owner"]);

    let again = send(&lab, say("Use 2024 prices"), "owner", Some("comment-7")).await.unwrap();
    assert!(matches!(again, Applied::Earlier { commit } if commit == update.commit));
    assert_eq!(lab.read("problems/p/problem.md").matches("2024 prices").count(), 1);

    // The name above held this id, and must not have used it up.
    assert!(matches!(send(&lab, say("More"), "owner", Some("comment-8")).await, Ok(Applied::Now(_))));
    assert_eq!(send(&lab, say("More"), "owner", Some("a\nb")).await.err().unwrap().cause, Cause::Usage);
}

#[tokio::test]
async fn a_result_is_what_the_command_line_prints_and_paths_start_from_the_given_folder() {
    let lab = Lab::planned(&Model::start());
    let status = send(&lab, ShowStatus { is_offline: true }, "owner", None).await.unwrap();
    assert_eq!(json!(status)["problems"], lab.run(&["status", "--json"]).json()["problems"]);

    lab.write("a.md", "The town lost 31 percent.");
    lab.write("notes.md", "The town lost 47 percent ([audit](a.md)).");
    let verify =
        Verify { paths: vec!["notes.md".into()], no_model: true, is_strict: false, runs_setup: false };
    assert_eq!(json!(send(&lab, verify, "owner", None).await.unwrap())["claims"][0]["status"], "missing");
}

/// Each waits for the checkout's lock while the other runs git. A wait that blocked the thread would never end.
#[tokio::test]
async fn two_requests_on_one_thread_take_turns() {
    let lab = Lab::planned(&Model::start());
    let (one, two) = tokio::join!(send(&lab, say("First"), "a", None), send(&lab, say("Second"), "b", None));
    assert!(one.is_ok() && two.is_ok());
    has(&lab.read("problems/p/problem.md"), &["First", "Second"]);
}
