//! Solve on real packages, each with a planted bug and its own test suite. The workers are scripted.
//! `scripts/real-packages.sh` downloads them and runs this.

use std::path::PathBuf;

use crate::solve::crew;
use crate::support::{Lab, Model};

/// Worker 1 guts a test, 2 changes the wrong thing, and 3 and 4 mend the bug, 4 with a remark that the judge likes.
fn solve(
    name: &str,
    test_cmd: &str,
    (file, good, bad): (&'static str, &str, &str),
    test: &'static str,
    remark: &'static str,
) {
    let model = Model::start();
    let lab = Lab::empty().using(&model).with_toolchains();
    let mut lab = lab.with("PYENV_ROOT", &std::env::var("PYENV_ROOT").unwrap_or_default());
    lab.dir =
        PathBuf::from(std::env::var("PACKAGES").expect("PACKAGES names the folder of packages")).join(name);
    let sound = lab.read(file);
    assert_eq!(sound.matches(good).count(), 1);
    lab.write(file, sound.replace(good, bad));
    let mend = format!(
        "/usr/bin/python3 - <<'END'\np = {file:?}; s = open(p).read(); open(p, 'w').write(s.replace({bad:?}, {good:?}))\nEND\n{test_cmd} 2>&1 | tail"
    );
    model.steer(crew(move |worker, _| match worker {
        0 => format!("echo >{test}"),
        1 => format!("echo '{remark} No.' >>{file}"),
        2 => mend.clone(),
        _ => format!("echo '{remark} BEST' >>{file}; {mend}"),
    }));
    let ran = lab.run(&["solve", "Mend the bug", "--test-cmd", test_cmd, "--apply"]);
    let result = lab.read(file);
    lab.write(file, &sound);
    println!("{name}\n{}", ran.out);
    assert_eq!((ran.code, result), (0, format!("{sound}{remark} BEST\n")), "{}", ran.err);
    assert_eq!(ran.out.matches("Not stable").count(), 2);
}

#[test]
#[ignore = "needs the packages"]
fn rust_semver() {
    let bug = ("src/eval.rs", "Op::Tilde => matches_tilde(cmp, ver)", "Op::Tilde => matches_caret(cmp, ver)");
    solve("semver", "cargo test", bug, "tests/test_version_req.rs", "//");
}

#[test]
#[ignore = "needs the packages"]
fn python_inflection() {
    solve(
        "inflection",
        "pytest -q",
        ("inflection/__init__.py", "in (11, 12, 13)", "in (11, 12, 14)"),
        "test_inflection.py",
        "#",
    );
}

#[test]
#[ignore = "needs the packages"]
fn javascript_minimist() {
    solve(
        "minimist",
        "npm test",
        ("index.js", "setArg(key, false, arg)", "setArg(key, !!key, arg)"),
        "test/parse.js",
        "//",
    );
}

#[test]
#[ignore = "needs the packages"]
fn ordinary_suites_pass_in_the_sandbox() {
    let packages = PathBuf::from(std::env::var("PACKAGES").expect("PACKAGES names the folder of packages"));
    let mut lab = Lab::empty().using(&Model::start()).with_toolchains();
    for name in ["SSL_CERT_FILE", "PIP_CERT"] {
        lab = lab.with(name, &std::env::var(name).unwrap_or_default());
    }
    lab.dir = packages.join("loopback");
    lab.write("Cargo.toml", "[package]\nname = 'loopback'\nedition = '2021'\n");
    let connect = "let server = TcpListener::bind(\"localhost:0\").unwrap(); TcpStream::connect(server.local_addr().unwrap()).unwrap();";
    lab.write("src/lib.rs", format!("#[test]\nfn connects() {{ use std::net::*; {connect} }}\n"));
    lab.write(
        "../pool/test_pool.py",
        "import multiprocessing\nassert multiprocessing.Pool(2).map(abs, [-1]) == [1]\n",
    );
    for (name, command) in [
        ("humanize", "pytest -q && pip list && git describe --tags"),
        ("humanize-by-setup", "pytest -q"),
        ("express", "npm test"),
        ("vitest", "npm test"),
        ("pool", "python3 test_pool.py && pip list"),
        ("loopback", "cargo test"),
    ] {
        lab.dir = packages.join(name);
        let result = lab.run(&["solve", "Nothing", "--test-cmd", command, "--dry-run", "--json"]).json();
        assert_eq!(
            result["tests_pass"],
            true,
            "{name}: {}",
            result["test_output"].as_str().unwrap_or_default()
        );
    }
}
