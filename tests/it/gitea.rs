//! The shipped workflow against a real Gitea on loopback. `scripts/gitea.sh` installs one and runs this.

use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::leases::crowded;
use crate::support::{Act, Lab, Model, has};
use crate::workflow::Actions;

struct Gitea {
    process: Child,
    lab: Lab,
    url: String,
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn gitea(lab: &Lab, args: &str) -> std::process::Command {
    let mut command = lab.program("gitea");
    command.args(args.split(' ')).env("GITEA_WORK_DIR", lab.remote().with_extension("gitea"));
    command.env("GITEA_I_AM_BEING_UNSAFE_RUNNING_AS_ROOT", "true");
    command
}

impl Gitea {
    fn start(lab: &Lab) -> Self {
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\n\
             DOMAIN = 127.0.0.1\nDISABLE_SSH = true\nOFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\n\
             [security]\nINSTALL_LOCK = true\n[cron.update_checker]\nENABLED = false\n[actions]\nENABLED = false\n"
        );
        lab.write("../remote.gitea/custom/conf/app.ini", settings);
        let create = |user| {
            format!(
                "admin user create --username {user} --random-password --email {user}@localhost.test --must-change-password=false"
            )
        };
        for args in ["migrate".into(), create("owner"), create("writer"), create("reader")] {
            let ran = gitea(lab, &args).output().expect("gitea is on the PATH");
            assert!(ran.status.success(), "{ran:?}");
        }
        let process = gitea(lab, "web").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let is_up = |_| {
            std::thread::sleep(std::time::Duration::from_millis(200));
            std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
        };
        assert!((0..300).any(is_up));
        Self { process, lab: lab.clone(), url: format!("http://127.0.0.1:{port}") }
    }

    fn token(&self, user: &str, name: &str, scopes: &str) -> String {
        let args = format!(
            "admin user generate-access-token --raw --username {user} --token-name {name} --scopes {scopes}"
        );
        let printed = String::from_utf8(gitea(&self.lab, &args).output().unwrap().stdout).unwrap();
        printed.split_whitespace().last().unwrap().to_owned()
    }

    fn api(&self, token: &str, method: &str, path: &str, body: Value) -> Value {
        let request =
            reqwest::Client::new().request(method.parse().unwrap(), format!("{}/api/v1/{path}", self.url));
        let answer =
            async { request.bearer_auth(token).json(&body).send().await?.error_for_status()?.text().await };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        serde_json::from_str(&runtime.block_on(answer).unwrap()).unwrap_or_default()
    }
}

#[test]
#[ignore = "needs gitea"]
fn the_loop_runs_against_gitea() {
    let model = Model::start();
    let lab = crowded(&model, 1);
    let gitea = Gitea::start(&lab);
    let (token, reader) =
        (gitea.token("owner", "all", "all"), gitea.token("owner", "reader", "read:repository,write:issue"));
    let api = |method, path: &str, body| gitea.api(&token, method, path, body);
    api("POST", "user/repos", json!({ "name": "lab", "private": true, "default_branch": "main" }));
    let url = format!("{}/owner/lab.git", gitea.url);
    lab.git(&["remote", "add", "origin", &url.replace("://", &format!("://owner:{token}@"))]);
    lab.git(&["push", "--quiet", "--set-upstream", "origin", "main"]);
    let lab = lab.with("GITHUB_REPOSITORY", "owner/lab").with("GITHUB_SERVER_URL", &gitea.url);
    let lab = lab.with("GITHUB_API_URL", &format!("{}/api/v1", gitea.url));
    let issues = || {
        let issues = api("GET", "repos/owner/lab/issues?state=all", Value::Null);
        let mut issues = issues.as_array().unwrap().clone();
        issues.sort_by_key(|issue| issue["number"].as_u64());
        let line = |issue: &Value| {
            format!("{:.4} {}", issue["title"].as_str().unwrap(), issue["state"].as_str().unwrap())
        };
        issues.iter().map(line).collect::<Vec<_>>().join(", ")
    };

    assert_eq!(Actions::new(&lab, &url, &reader).run(&[]), [false]);
    assert_eq!(issues(), "[err open");
    let mut actions = Actions::new(&lab, &url, &token);
    api("POST", "repos/owner/lab/branch_protections", json!({ "rule_name": "main", "enable_push": false }));
    assert_eq!((actions.run(&[]), model.asked().len()), (vec![false], 0));
    has(&actions.summaries, &["refuses this runner's pushes"]);
    api("DELETE", "repos/owner/lab/branch_protections/main", Value::Null);

    model.script([Act::Fine, Act::Fine, Act::Fail, Act::Fine, Act::Fail]);
    (0..5).for_each(|_| assert_eq!(actions.run(&[]), [true]));
    assert_eq!(issues(), "[err closed, [blo open");
    lab.git(&["pull", "--quiet"]);
    lab.run(&["unblock", "p0"]).ok();
    (1..8).for_each(|n| lab.write(&format!("problems/p{n}/problem.md"), "# What else is there?\n"));
    lab.push(&[]);

    let racers: Vec<Lab> = (0..8)
        .map(|n| {
            let dir = lab.dir.with_extension(n.to_string());
            lab.git(&[
                "clone",
                "--quiet",
                "--depth=1",
                &lab.git(&["remote", "get-url", "origin"]),
                dir.to_str().unwrap(),
            ]);
            let mut racer = lab.clone().with("GITHUB_TOKEN", &token);
            racer.dir = dir;
            racer
        })
        .collect();
    Lab::together(&racers, &["run", "--phases", "40"]);
    assert_eq!(actions.run(&[]), [true]);
    assert_eq!(issues(), format!("[err closed, [blo closed{}", ", [pub open".repeat(8)));
    assert_eq!((model.asked().len(), lab.total()), (60, 0.204));
}

#[test]
#[ignore = "needs gitea"]
fn replies_run_the_lab_on_gitea() {
    let model = Model::start();
    let lab = Lab::new(&model);
    lab.commit(&[("unstuck.toml", "scout = false\nreplies = true")]);
    let gitea = Gitea::start(&lab);
    let [owner, writer, reader] = ["owner", "writer", "reader"].map(|user| gitea.token(user, "all", "all"));
    gitea.api(
        &owner,
        "POST",
        "user/repos",
        json!({ "name": "lab", "private": true, "default_branch": "main" }),
    );
    let api =
        |token, method, path: &str, body| gitea.api(token, method, &format!("repos/owner/lab/{path}"), body);
    api(&owner, "PUT", "collaborators/writer", json!({ "permission": "write" }));
    api(&owner, "PUT", "collaborators/reader", json!({ "permission": "read" }));
    let url = format!("{}/owner/lab.git", gitea.url);
    let remote = url.replace("://", &format!("://owner:{owner}@"));
    lab.git(&["remote", "add", "origin", &remote]);
    lab.git(&["push", "--quiet", "--set-upstream", "origin", "main"]);
    let lab = lab.with("GITHUB_REPOSITORY", "owner/lab").with("GITHUB_SERVER_URL", &gitea.url);
    let lab = lab.with("GITHUB_API_URL", &format!("{}/api/v1", gitea.url));
    let mut actions = Actions::new(&lab, &url, &owner);
    let comment = |token, issue: u64, text: &str| {
        api(token, "POST", &format!("issues/{issue}/comments"), json!({ "body": text }))
    };
    let answers = |issue: u64| -> Vec<String> {
        let comments = api(&owner, "GET", &format!("issues/{issue}/comments"), Value::Null);
        let bodies =
            comments.as_array().unwrap().iter().map(|comment| comment["body"].as_str().unwrap().to_owned());
        bodies.filter(|body| body.contains("<!-- unstuck:")).collect()
    };

    api(&reader, "POST", "issues", json!({ "title": "STRANGE?" }));
    assert_eq!((actions.run(&[]), model.asked().len()), (vec![true], 0));
    let label = api(&owner, "POST", "labels", json!({ "name": "unstuck", "color": "#000000" }))["id"].clone();
    api(&owner, "POST", "issues/1/labels", json!({ "labels": [label] }));
    api(&writer, "POST", "issues", json!({ "title": "What do pumps cost?", "labels": [label] }));
    model.script([Act::Fine, Act::Fine, Act::Fail, Act::Fine, Act::Fail]);
    (0..5).for_each(|_| assert_eq!(actions.run(&[]), [true]));
    has(&answers(2)[0], &["This is now the problem pumps-cost"]);

    (0..60).for_each(|_| _ = comment(&reader, 3, "/say STRANGE"));
    let edited = comment(&writer, 3, "Hello")["id"].clone();
    std::thread::sleep(std::time::Duration::from_millis(1_100));
    api(&writer, "PATCH", &format!("issues/comments/{edited}"), json!({ "body": "/drop" }));
    comment(&writer, 3, "> /drop\r\n\r\n/say Use this year's prices.");
    let racer = |n: usize| {
        let mut racer = lab.clone().with("GITHUB_TOKEN", &owner);
        racer.dir = lab.dir.with_extension(n.to_string());
        lab.git(&["clone", "--quiet", "--depth=1", &remote, racer.dir.to_str().unwrap()]);
        racer
    };
    Lab::together(&[0, 1, 2, 3].map(racer), &["run", "--phases", "9"]);
    assert_eq!(actions.run(&[]), [true]);
    lab.git(&["pull", "--quiet"]);
    let asked_for = lab.git(&["log", "--reverse", "--format=%s", "--grep=^Requested-by: writer"]);
    assert_eq!(asked_for, "Add pumps-cost: What do pumps cost?\nTell pumps-cost: Use this year's prices.");
    assert_eq!([1, 2, 3].map(|issue| answers(issue).len()), [0, 2, 2]);
    has(&answers(2)[1], &["It costs little.", "problems/pumps-cost/report.md"]);
    has(&answers(3)[0], &["edited"]);
    assert!(model.asked().iter().all(|asked| !asked.text.contains("STRANGE")));
}
