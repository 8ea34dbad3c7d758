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
        for args in [
            "migrate",
            "admin user create --username owner --random-password --email owner@localhost.test --must-change-password=false",
        ] {
            let ran = gitea(lab, args).output().expect("gitea is on the PATH");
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

    fn token(&self, name: &str, scopes: &str) -> String {
        let args = format!(
            "admin user generate-access-token --raw --username owner --token-name {name} --scopes {scopes}"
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
    let (token, reader) = (gitea.token("all", "all"), gitea.token("reader", "read:repository,write:issue"));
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
    assert_eq!((model.asked().len(), lab.total()), (44, 0.1496));
}
