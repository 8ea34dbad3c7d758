//! Benchmarks on labs of up to 1,000 problems and 100,000 commits, against git itself in the same lab.

use std::io::{BufWriter, Write};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant, UNIX_EPOCH};

use crate::support::model::{REPORT, plan, scouting};
use crate::support::{Act, Lab, Model};

const RUNS: usize = 5;
/// 2026-03-01, the day of the tests' clock.
const TODAY: usize = 1_772_323_200;

/// A lab in which one problem has been through all five of its milestones, and its files.
fn template(model: &Model) -> (Lab, Vec<(String, String)>) {
    let lab = Lab::briefed(model);
    model.script([Act::Json(plan(5))]);
    lab.run(&["run", "--phases", "12"]).ok();
    let read = |path: &str| (path["problems/p/".len()..].to_owned(), lab.read(path));
    let files: Vec<_> = lab.git(&["ls-files", "problems/p"]).lines().map(read).collect();
    assert!(files.iter().any(|(name, _)| name == "report.md"));
    (lab, files)
}

/// That problem many times over, one wake an hour and an audit a week. One more problem has work left.
fn aged(model: &Model, problems: usize, commits: usize) -> Lab {
    let (lab, files) = template(model);
    let mut import =
        lab.program("git").args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn().unwrap();
    let mut stream = BufWriter::new(import.stdin.take().unwrap());
    let data = |text: &str| format!("data {}\n{text}\n", text.len());
    for n in 0..commits {
        let (slug, step) = (format!("problem-{:04}", n * problems / commits), n % (commits / problems));
        let tag = ["draft", "pass", "draft", "fail"][n % 4];
        let message = format!(
            "[{tag}] {slug}: M1 Step 1\n\nAll 9 checks hold.\n\nWake: {n:026}\nProblem: {slug}\nPhase: evaluate\n\
             Model: anthropic/claude-sonnet-5-6\nTokens-In: 18200\nTokens-Out: 950\nCost-USD: 0.0412\n"
        );
        let parent = if n == 0 { "from refs/heads/main^0\n" } else { "" };
        let time = TODAY - (commits - n) * 3600;
        write!(
            stream,
            "commit refs/heads/main\ncommitter unstuck <unstuck@localhost> {time} +0000\n{}{parent}",
            data(&message)
        )
        .unwrap();
        // White space makes each version a blob of its own, whatever the file's format.
        let padding: String =
            format!("{n:b}").chars().map(|bit| if bit == '0' { ' ' } else { '\n' }).collect();
        for (name, text) in files.iter().filter(|(name, _)| step == 0 || name == "state.md") {
            write!(stream, "M 100644 inline problems/{slug}/{name}\n{}", data(&format!("{text}{padding}")))
                .unwrap();
        }
        if n % 168 == 167 {
            let item = format!(
                "## A\n\n- Artifact: [a](../problems/{slug}/artifacts/{n}.md)\n- Your verdict: fine\n- Reason:\n\n"
            );
            write!(stream, "M 100644 inline audits/{n:06}.md\n{}", data(&item.repeat(2))).unwrap();
        }
    }
    drop(stream);
    assert!(import.wait().unwrap().success());
    lab.git(&["reset", "--quiet", "--hard"]);
    lab.commit(&[
        ("problems/open/problem.md", "# What is still open here?"),
        ("unstuck.toml", "scout = false"),
    ]);
    // The first of these rebuilds the tally.
    model.script([Act::Json(plan(8))]);
    lab.run(&["run", "--phases", "2"]).ok();
    let lab = lab.hosted();
    lab.git(&["-C", lab.remote().to_str().unwrap(), "gc", "--quiet"]);
    lab
}

/// Seconds, and the peak megabytes of the largest process.
#[expect(clippy::zombie_processes, reason = "`wait4` waits for it")]
fn measure(command: &mut Command) -> (f64, f64) {
    let started = Instant::now();
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    // SAFETY: zeros are a valid `rusage`, and both pointers are to locals.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed());
        libc::wait4(child.id() as i32, &raw mut status, 0, &raw mut usage);
        (status, usage)
    };
    assert_eq!(status, 0, "{command:?}");
    (started.elapsed().as_secs_f64(), usage.ru_maxrss as f64 / 1024.0)
}

fn median(mut run: impl FnMut() -> (f64, f64)) -> (f64, f64) {
    let mut runs = [(); RUNS].map(|()| run());
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    (runs[RUNS / 2].0, runs.iter().map(|run| run.1).fold(0.0, f64::max))
}

#[test]
#[ignore = "a benchmark"]
fn bench_old_labs_against_git() {
    println!(
        "\n| Problems, commits | `next` | `status` | A wake | An idle wake | `log --tag` | `site` |\n|---|---|---|---|---|---|---|"
    );
    for (problems, commits) in [(10, 1_000), (100, 10_000), (1_000, 10_000), (1_000, 100_000)] {
        let model = Model::start();
        let hosted = aged(&model, problems, commits);
        let lab = hosted.fresh_clone(&[]);
        let ours = |args: &[&str]| median(|| measure(&mut lab.command(args)));
        let shell = |script: &str| median(|| measure(lab.program("sh").args(["-ec", script]))).0;
        // Ours go first, since git's own `status` leaves a fresher index behind.
        let (next, status) = (ours(&["next"]), ours(&["status"]));
        let looking = shell("git status; git log -1000");
        let before = lab.commits();
        let wake = ours(&["run"]);
        let idle = ours(&["run", "--problem", "p"]);
        assert_eq!(lab.commits(), before + RUNS);
        let landing = shell(
            "git fetch; echo >>README.md; git -c user.name=a -c user.email=a@localhost commit -am x; git push",
        );
        let (log, site) = (ours(&["log", "--tag", "fail"]), ours(&["site", "--out", "../site"]));
        let against = |(seconds, megabytes): (f64, f64), git: f64| {
            format!("{:.0} ms, {:.1}×, {megabytes:.0} MB", seconds * 1000.0, seconds / git)
        };
        let alone =
            |(seconds, megabytes): (f64, f64)| format!("{:.0} ms, {megabytes:.0} MB", seconds * 1000.0);
        let cells = [
            against(next, looking),
            against(status, looking),
            against(wake, landing),
            alone(idle),
            alone(log),
            alone(site),
        ];
        println!("| {problems}, {commits} | {} |", cells.join(" | "));
        if let Ok(place) = std::env::var("KEEP_LABS") {
            hosted.git(&[
                "clone",
                "--quiet",
                "--mirror",
                hosted.remote().to_str().unwrap(),
                &format!("{place}/{problems}-{commits}"),
            ]);
        }
    }
}

#[test]
#[ignore = "a benchmark"]
fn bench_calls_and_prompts_of_each_phase() {
    let model = Model::start();
    let lab = Lab::new(&model);
    for _ in 0..5 {
        let before = model.asked().len();
        lab.wake();
        let sizes: Vec<usize> =
            model.asked()[before..].iter().map(|asked| asked.body.to_string().len()).collect();
        println!(
            "{}: {} calls, {} bytes of requests",
            lab.trailer("Phase"),
            sizes.len(),
            sizes.iter().sum::<usize>()
        );
    }
}

/// One wake an hour, with five milestones to a problem and nothing deleted.
#[test]
#[ignore = "takes a quarter of an hour"]
fn growth_of_a_years_wakes() {
    let model = Model::start();
    let random = Mutex::new(fastrand::Rng::with_seed(1));
    model.steer(move |asked| {
        let word = || String::from_iter([(); 8].map(|()| random.lock().unwrap().lowercase()));
        match asked.schema.as_ref().and_then(|schema| schema["required"].as_array()?.last()?.as_str()) {
            Some("brief") => Act::Json(scouting(&format!("Why {} {}", word(), word()), "Ship noise")),
            Some("milestones") => Act::Json(plan(5)),
            None if asked.text.contains("Write the report") => Act::Text(REPORT.replace("Ask", &word())),
            _ => Act::Fine,
        }
    });
    let lab = Lab::new(&model);
    for hour in 1..=8_760 {
        let now = humantime::format_rfc3339(UNIX_EPOCH + Duration::from_secs(TODAY as u64 + hour * 3600));
        assert!(lab.command(&["run"]).env("UNSTUCK_NOW", now.to_string()).output().unwrap().status.success());
        if hour % 2_190 == 0 {
            lab.git(&["gc", "--quiet"]);
            let sizes = lab.git(&["count-objects", "-vH"]);
            let packed = sizes.lines().find(|line| line.starts_with("size-pack")).unwrap();
            let (problems, files) = (lab.list("problems").len(), lab.git(&["ls-files"]).lines().count());
            println!("{hour} hours: {} commits, {problems} problems, {files} files, {packed}", lab.commits());
        }
    }
}
