//! Telling a suite that cannot run from one that fails. No solution can mend the first, so nothing is spent on it.

use super::copies::CommandRun;
use super::ignored::file_name;
use super::project::Project;
use crate::agent::command::missing_script;
use crate::sandbox::Confinement;
use crate::text::re;

const INSTALL: &str = "install the dependencies first, into .venv or node_modules, or give the command that does so as \
    `setup` under [sandbox] in unstuck.toml; if they are installed elsewhere, `--read` opens that folder";

/// Why the tests cannot run.
#[derive(Debug, PartialEq)]
pub struct Obstacle {
    pub cause: String,
    pub fix: String,
    /// False if it is only likely, so that the owner may overrule it.
    pub is_certain: bool,
}

/// The first run of the tests, on the untouched project.
pub struct Baseline<'a> {
    pub command: &'a str,
    pub run: &'a CommandRun,
    pub task: &'a str,
    pub project: &'a Project,
    pub confinement: &'a Confinement,
}

fn likely(cause: impl Into<String>, fix: impl Into<String>) -> Option<Obstacle> {
    Some(Obstacle { cause: cause.into(), fix: fix.into(), is_certain: false })
}

impl Baseline<'_> {
    /// `None` if the tests pass, or fail in a way that a solution may mend.
    pub fn obstacle(&self) -> Option<Obstacle> {
        if self.run.passed() {
            return None;
        }
        let finders = [
            Self::missing_runner,
            Self::limit,
            Self::missing_module,
            Self::missing_file,
            Self::closed_by_sandbox,
        ];
        finders.iter().find_map(|find| find(self))
    }

    fn task_has(&self, words: &str) -> bool {
        self.task.to_lowercase().contains(&words.to_lowercase())
    }

    fn missing_runner(&self) -> Option<Obstacle> {
        let Self { command, run, project, .. } = *self;
        // It may start the very program that is to be written.
        let is_empty = project.files.is_empty();
        let is_there = |path: &str| is_empty || project.files.contains_key(path) || self.task.contains(path);
        let is_to_come = is_empty && re!(r"(?:^|\s)\./|^(?:ba)?sh ").is_match(command);
        let lacks_manifest = re!(
            r"could not find `Cargo.toml`|Could not read package.json|No rule to make target .test|no makefile found|go.mod file not found"
        );
        let lacks_runner = re!(r"-m\s+(pytest|nose2?|tox|coverage)\b")
            .captures(command)
            .is_some_and(|found| run.output.contains(&format!("No module named {}", &found[1])));
        let says = |pattern: &regex::Regex| run.report.tests.is_none() && pattern.is_match(&run.output);

        let (cause, fix) = if let Some(script) = missing_script(command, is_there) {
            (format!("there is no file {script}"), "correct the command")
        } else if (run.cannot_start() && !is_to_come) || (lacks_runner && run.report.tests.is_none()) {
            let fix = if command.contains("source ") {
                "write `.` for `source`, since the command runs in `sh`"
            } else {
                INSTALL
            };
            ("a program that it needs is not installed, or is out of the sandbox's reach".into(), fix)
        } else if says(re!(r"--offline|offline mode|GOPROXY=off|rustup could not choose|ENOTCACHED")) {
            let fix = "fetch it first, for example with `cargo fetch`, or give that command as `setup` under [sandbox]";
            ("a dependency has not been downloaded, and commands have no network".into(), fix)
        } else if says(re!(r"Missing script: |error: no such command")) || (!is_empty && says(lacks_manifest))
        {
            (
                "the command does not fit this project".into(),
                "correct it, or run `solve` in the project's own folder",
            )
        } else {
            return None;
        };
        Some(Obstacle { cause, fix: fix.into(), is_certain: true })
    }

    fn limit(&self) -> Option<Obstacle> {
        let is_the_task = re!(
            r"(?i)\b(?:hang|loop|forever|deadlock|slow|fast|time.?out|never (?:end|return)|memory|leak|terminat)"
        );
        if self.run.code.is_some() || is_the_task.is_match(self.task) {
            None
        } else if self.run.ending.contains("time limit") {
            likely("they take too long", "raise `--timeout`, or give a command that runs fewer tests")
        } else if self.run.tail.contains("[stopped: more than") {
            likely(
                "they pass a limit of the sandbox",
                "raise `memory_mb` under [sandbox], or run fewer at once",
            )
        } else {
            None
        }
    }

    /// A module that the task is to write may be missing, but not a dependency.
    fn missing_module(&self) -> Option<Obstacle> {
        let missing = re!(
            r#"(?:No module named|Cannot find (?:module|package)|Failed to resolve import) ['"]?([@\w][\w@./-]*\w)"#
        );
        for found in missing.captures_iter(&self.run.output) {
            let name = &found[1];
            let as_file = format!("{}.py", name.replace('.', "/"));
            if let Some(path) = self.project.ignored.left_out.iter().find(|path| path.ends_with(&as_file)) {
                return left_out(path);
            }
            let package = name.split(['.', '/']).next().unwrap_or(name);
            let paths = || self.project.files.keys();
            let is_own = paths().any(|path| {
                re!(r"\.(?:py|[cm]?[jt]s)$").replace(path, "").split('/').any(|step| step == package)
            });
            if is_own && name.ends_with("_version") {
                let fix = "install the package once, as with `pip install -e .`, so that the file is written";
                return likely(format!("`{name}` is a generated file, and it is not there"), fix);
            }
            let is_tested = paths().any(|path| file_name(path).starts_with(&format!("test_{package}.")));
            let has_only_tests =
                paths().all(|path| path.contains("test") || !re!(r"\.(?:py|[cm]?[jt]s)$").is_match(path));
            let is_declared = paths()
                .filter(|path| {
                    re!(r"(?:^|/)(?:pyproject\.toml|package\.json|requirements.*\.txt|setup\.cfg)$")
                        .is_match(path)
                })
                .any(|path| {
                    self.project
                        .text_of(path)
                        .lines()
                        .any(|line| line.contains(package) && !line.contains("name"))
                });
            let is_to_be_written = is_tested || has_only_tests || self.task_has(package);
            if !is_own && (is_declared || !is_to_be_written) {
                return likely(format!("`{name}` is not installed where the sandbox can find it"), INSTALL);
            }
        }
        let usage = re!(
            r"error: unrecognized arguments: |ERROR: Missing required plugins|ERROR: Unknown config option"
        );
        if usage.is_match(&self.run.output) && self.run.code == Some(4) {
            return likely("pytest lacks a plugin, or does not know an option", INSTALL);
        }
        None
    }

    fn missing_file(&self) -> Option<Obstacle> {
        let says_missing = re!(r"(?m)^.*(?:No such file|ENOENT|not found|Cannot find).*$");
        for line in says_missing.find_iter(&self.run.output).map(|line| line.as_str()).take(50) {
            let words: Vec<&str> = line.split(|c: char| c.is_whitespace() || "/'\"`:,".contains(c)).collect();
            let is_named = |path: &str| file_name(path).contains('.') && words.contains(&file_name(path));
            if let Some(path) = self.project.ignored.left_out.iter().find(|path| is_named(path)) {
                return left_out(path);
            }
            if let Some(entry) =
                self.project.left_out.iter().find(|it| is_named(it.split(" (").next().unwrap_or(it)))
            {
                return likely(
                    format!("copies of the project leave out {entry}"),
                    "give a command whose tests do without it",
                );
            }
            if let Some(path) =
                line.strip_prefix("ERROR: file or directory not found: ").filter(|it| !self.task_has(it))
            {
                return likely(format!("there is no {path}"), "correct the command");
            }
        }
        None
    }

    fn closed_by_sandbox(&self) -> Option<Obstacle> {
        let says = |pattern: &regex::Regex| pattern.is_match(&self.run.output);
        let network = re!(
            r"Network is unreachable|ENETUNREACH|EAI_AGAIN|failure in name resolution|Could not resolve host"
        );
        if says(network) && !re!(r"(?i)network|offline|internet|\bmock").is_match(self.task) {
            return likely(
                "a test needs the network, and commands have none",
                "give a command that leaves out those tests",
            );
        }
        if says(re!(r"Connection refused|ECONNREFUSED"))
            && !re!(r"(?i)server|connect|\bport\b|listen|socket").is_match(self.task)
        {
            let fix = "have the test command start that service itself, or leave out those tests";
            return likely("a test needs a service of this machine's, which commands cannot reach", fix);
        }
        let variable = re!(r"KeyError: '([A-Z][A-Z0-9_]+)'")
            .captures(&self.run.output)
            .filter(|_| says(re!(r"environ")));
        if let Some(name) = variable.map(|found| found[1].to_owned()).filter(|name| !self.task_has(name)) {
            let fix =
                format!("set it in the command, as in `{name}=... {}`, unless it is a secret", self.command);
            return likely(
                format!("they need the variable {name}, and commands get a cleared environment"),
                fix,
            );
        }
        if re!(r"(?i)permission|read-only").is_match(self.task) {
            return None;
        }
        let is_refused = says(re!(r"Operation not permitted|\bEPERM\b"))
            || (says(re!(r"Permission denied|\bEACCES\b"))
                && says(re!(r"SemLock|/dev/shm|/dev/ptmx|/proc/|/tmp/")));
        if let Confinement::Restricted { why_not_private } = self.confinement
            && is_refused
        {
            let cause =
                format!("a test needs a socket, shared memory or the like, and here {why_not_private}");
            return likely(
                cause,
                "allow namespaces, as docs/security.md describes, or leave out those tests",
            );
        }
        // A closed folder is refused where there are no namespaces, and is absent where there are.
        let closed = re!(
            r#"(?m)^.*(?:Read-only file system|\bEROFS\b|Permission denied|\bEACCES\b|No such file|\bENOENT\b).*$"#
        );
        let lines = closed.find_iter(&self.run.output).map(|line| line.as_str()).take(50);
        for line in lines.filter(|_| *self.confinement != Confinement::Off) {
            let Some(path) = re!(r#"['"`](/[^'"`]+)['"`]"#).captures(line).map(|found| found[1].to_owned())
            else {
                continue;
            };
            if line.contains("Read-only") || line.contains("EROFS") {
                return likely(
                    format!("a test writes to {path}, outside its copy"),
                    "have it write to TMPDIR",
                );
            } else if std::path::Path::new(&path).exists() {
                return likely(
                    format!("a test needs {path}, which the sandbox closes"),
                    "open its folder with `--read`",
                );
            }
        }
        None
    }
}

fn left_out(path: &str) -> Option<Obstacle> {
    likely(
        format!("they need {path}, which is ignored, and which copies leave out in case it holds a secret"),
        format!("if models may read it, add the line `!{path}` to a file `.ignore`"),
    )
}

#[cfg(test)]
mod tests {
    use super::super::test_report::TestReport;
    use super::*;

    fn cause(task: &str, output: &str, confinement: Confinement) -> String {
        let mut project = Project::of(&[
            ("calc/__init__.py", ""),
            ("tests/test_calc.py", ""),
            ("tests/test_slug.py", ""),
            ("ci.yaml", ""),
            ("requirements.txt", "freezegun"),
        ]);
        project.ignored.left_out.push("calc/local_settings.py".into());
        let run = CommandRun {
            code: Some(1),
            report: TestReport::read(output),
            output: output.into(),
            ..Default::default()
        };
        let baseline =
            Baseline { command: "pytest", run: &run, task, project: &project, confinement: &confinement };
        baseline.obstacle().map_or("they only fail".into(), |obstacle| obstacle.cause)
    }

    #[test]
    fn what_a_solution_can_mend_is_told_from_what_it_cannot() {
        let cases = [
            ("Fix add", "AssertionError\n1 failed in 1s", "they only fail"),
            ("Fix add", "ImportError: cannot import name 'mul' from 'calc'", "they only fail"),
            ("Add units", "No module named 'calc.units'", "they only fail"),
            ("Make the tests pass", "No module named 'slug'", "they only fail"),
            ("Write roman.py", "No module named 'roman'", "they only fail"),
            ("Fix add", "No module named 'yaml'", "`yaml` is not installed"),
            ("Fix the freezegun test", "No module named 'freezegun'", "`freezegun` is not installed"),
            ("Fix add", "Error: Cannot find module './mul'", "they only fail"),
            ("Fix add", "Error: Cannot find module 'supertest'", "`supertest` is not installed"),
            ("Fix add", "No module named 'calc._version'", "generated file"),
            ("Fix add", "No module named 'calc.local_settings'", "calc/local_settings.py, which is ignored"),
            (
                "Fix add",
                "OSError: [Errno 101] Network is unreachable\n1 failed, 9 passed",
                "needs the network",
            ),
            ("Fix add", "ConnectionRefusedError: [Errno 111] Connection refused", "needs a service"),
            ("Fix add", "os.environ['DB_URL']\nKeyError: 'DB_URL'", "the variable DB_URL"),
            ("Mock the network", "OSError: [Errno 101] Network is unreachable", "they only fail"),
            ("Fix add", "No such file or directory: '/etc'", "needs /etc"),
            ("Fix add", "No such file or directory: '/no/such/file'", "they only fail"),
        ];
        for (task, output, wanted) in cases {
            let found = cause(task, output, Confinement::Private);
            assert!(found.contains(wanted), "{task}, {output}: {found}");
        }
        let restricted = Confinement::Restricted { why_not_private: "the kernel refuses namespaces".into() };
        assert!(cause("Fix add", "listen EPERM", restricted).contains("refuses namespaces"));
    }
}
