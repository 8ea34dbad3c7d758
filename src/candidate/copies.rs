//! Copies of a project, each with a solution in it, and the commands that run in them.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::project::Project;
use super::solution::Solution;
use super::test_report::TestReport;
use super::walk::{File, GitRules, read, walk};
use crate::env::Env;
use crate::git::{History, Repo};
use crate::sandbox::{
    CommandOutput, ExitReason, Sandbox, Workspace, credentials, dependencies, describe_exit,
};
use crate::text::{self, re};

/// Enough to hold the summary of every test binary.
const OUTPUT_BYTES: usize = 1 << 20;

pub struct Copies {
    project: Rc<Project>,
    pub sandbox: Sandbox,
    history: Option<History>,
    env: Env,
}

/// One run of a command.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CommandRun {
    /// `None` if it was killed or ran out of time.
    pub code: Option<i32>,
    pub ending: String,
    pub seconds: f64,
    #[serde(flatten)]
    pub report: TestReport,
    #[serde(skip)]
    pub output: String,
    pub tail: String,
    /// The new files and folders that the first run of the tests left, which are no part of any solution.
    #[serde(rename = "litter")]
    pub generated_files: Vec<String>,
}

impl CommandRun {
    pub fn passed(&self) -> bool {
        self.code == Some(0)
    }

    pub fn cannot_start(&self) -> bool {
        matches!(self.code, Some(126 | 127))
    }
}

impl Copies {
    /// `repo` is the repository that the project is in, whose history the copies get.
    pub async fn new(project: Rc<Project>, sandbox: Sandbox, repo: Option<&Repo>, env: &Env) -> Self {
        let mut history = None;
        if let Some(repo) = repo.filter(|repo| repo.head().is_ok_and(|head| head.is_some())) {
            match export_history(repo, &project).await {
                Ok(exported) => history = Some(exported),
                Err(error) => tracing::info!("the copies get no git history: {error:#}"),
            }
        }
        let objects = Vec::from_iter(history.as_ref().map(History::objects));
        Self { project, sandbox: sandbox.reading(&objects), history, env: env.clone() }
    }

    pub fn has_history(&self) -> bool {
        self.history.is_some()
    }

    /// A new copy with a solution in it, where one command may take `time`.
    pub fn make(&self, solution: &Solution, time: Duration) -> Result<Workspace> {
        let mut workspace = Workspace::for_project(&self.sandbox, &self.project.prefix)?;
        workspace.limits.time = time;
        self.fill(&workspace, solution)?;
        Ok(workspace)
    }

    /// Makes a used copy a new one. It keeps what was built in its home directory, so dependencies are built once.
    pub fn refill(&self, workspace: &Workspace, solution: &Solution) -> Result<()> {
        workspace.clear()?;
        self.fill(workspace, solution)
    }

    fn fill(&self, workspace: &Workspace, solution: &Solution) -> Result<()> {
        let project = &self.project;
        for (name, file) in project.ignored.needed.iter().filter(|(name, _)| !solution.contains_key(*name)) {
            write_as_older(workspace, name, file)?;
        }
        for (name, real) in self
            .sandbox
            .dependencies()
            .iter()
            .filter(|(name, _)| re!("(?:^|/)(?:build|dist|out)$").is_match(name))
        {
            copy_build(workspace, name, real)?;
        }
        for (name, file) in project.files.iter().filter(|(name, _)| !solution.contains_key(*name)) {
            write(workspace, name, &file.bytes, file.is_executable)?;
        }
        for (name, change) in solution {
            if let Some(text) = &change.text {
                write(workspace, name, text.as_bytes(), change.is_executable)?;
            }
        }
        for (name, target) in project.links.iter().filter(|(name, _)| !solution.contains_key(*name)) {
            let place = workspace.place(name)?;
            place.parent().map(fs::create_dir_all).transpose()?;
            symlink(relative_to(name, target), place).with_context(|| format!("cannot link {name}"))?;
        }
        dependencies::link(workspace.root(), self.sandbox.dependencies())?;
        self.history.as_ref().map_or(Ok(()), |history| history.attach_to(workspace.top()))
    }

    /// A run whose time does not count, beside others.
    pub async fn run(&self, workspace: &mut Workspace, command: &str) -> Result<CommandRun> {
        workspace.limits.output_bytes = OUTPUT_BYTES;
        Ok(self.describe(&workspace.run(command).await?, workspace))
    }

    /// A run with the machine to itself.
    pub async fn run_timed(&self, workspace: &mut Workspace, command: &str) -> Result<CommandRun> {
        workspace.limits.output_bytes = OUTPUT_BYTES;
        Ok(self.describe(&workspace.run_alone(command).await?, workspace))
    }

    /// The best of three runs, after one that builds. `None` if it fails.
    pub async fn best_time(&self, workspace: &mut Workspace, command: &str) -> Result<Option<f64>> {
        let mut times = Vec::new();
        for _ in 0..4 {
            let command_run = self.run_timed(workspace, command).await?;
            if !command_run.passed() {
                return Ok(None);
            }
            times.push(command_run.seconds);
        }
        Ok(times.into_iter().skip(1).reduce(f64::min))
    }

    fn describe(&self, ran: &CommandOutput, workspace: &Workspace) -> CommandRun {
        let output = self.env.scrub_secrets(&text::printable(&ran.output));
        let root = workspace.root().display();
        let output = output.replace(&format!("{root}/"), "").replace(&root.to_string(), ".");
        CommandRun {
            code: if let ExitReason::Exited(code) = ran.end { Some(code) } else { None },
            ending: describe_exit(ran),
            seconds: ran.seconds,
            report: TestReport::read(&output),
            tail: text::tail(&output, 3_000).to_owned(),
            output,
            generated_files: Vec::new(),
        }
    }
}

fn write(workspace: &Workspace, name: &str, bytes: &[u8], is_executable: bool) -> Result<()> {
    workspace.put(name, bytes)?;
    if is_executable {
        fs::set_permissions(workspace.place(name)?, fs::Permissions::from_mode(0o755))?;
    }
    Ok(())
}

/// The way from the link `name` to `target`, which are both paths from the project's root.
fn relative_to(name: &str, target: &Path) -> std::path::PathBuf {
    let folder = Path::new(name).parent().unwrap_or(Path::new(""));
    let shared = folder.iter().zip(target).take_while(|(own, other)| own == other).count();
    let up = folder.iter().skip(shared).map(|_| "..".as_ref());
    let way: std::path::PathBuf = up.chain(target.iter().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".into() } else { way }
}

/// What copies leave out must not come back through `git show`: secrets, and the rest of the repository.
async fn export_history(repo: &Repo, project: &Project) -> Result<History> {
    let (root, tracked) = (repo.root().canonicalize()?, repo.tracked()?);
    let tracked: HashSet<&Path> = tracked.iter().filter_map(|path| path.strip_prefix(&root).ok()).collect();
    let is_shown = |path: &str| {
        path.strip_prefix(&project.prefix).is_some_and(|name| {
            let is_copied = project.files.contains_key(name) || project.links.contains_key(name);
            let was_deleted = !tracked.contains(Path::new(path));
            is_copied || (was_deleted && !credentials::is_named_as_secret(name))
        })
    };
    repo.export_history(is_shown).await
}

/// Copies a folder that `setup` has built from the original code, so that the tests can build it again.
fn copy_build(workspace: &Workspace, name: &str, real: &Path) -> Result<()> {
    for (below, path) in walk(real, GitRules::None).flatten() {
        if let Some(file) = read(&path) {
            write_as_older(workspace, &format!("{name}/{below}"), &file)?;
        }
    }
    Ok(())
}

/// The file may have been built from others. Being older than they are, it is built again.
fn write_as_older(workspace: &Workspace, name: &str, file: &File) -> Result<()> {
    write(workspace, name, &file.bytes, file.is_executable)?;
    let earlier = SystemTime::now() - Duration::from_secs(3_600);
    Ok(fs::File::open(workspace.place(name)?)?.set_modified(earlier)?)
}
