//! The starting program beside the problem's sources. Every other program is a change to it.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use anyhow::bail;
use anyhow::{Context as _, Result};

use crate::agent::command::scripts;
use crate::candidate::{Change, Copies, Guard, Project, Rules, Solution, patch};
use crate::env::Env;
use crate::error::Error;
use crate::lab::files::Files;
use crate::lab::problem::{self, Problem, SOURCES};
use crate::modes::hunt::check_command::{CheckJob, CheckRun, Checker, Measured};
use crate::modes::hunt::settings::HuntSettings;
use crate::sandbox::{Sandbox, Workspace};
use crate::text::{self, re};

pub struct Start<'a> {
    /// The name of the file or the folder, which lies at the top of each workspace.
    pub name: String,
    pub is_folder: bool,
    /// `None` for a copy in a problem's folder.
    path_in_lab: Option<&'a str>,
    project: Rc<Project>,
    copies: Copies,
    guard: Guard,
    /// The sources of the final check, with their content.
    hidden: Vec<(String, Vec<u8>)>,
    /// The sources that a workspace lacks: those, and any that look like a secret.
    absent: BTreeSet<String>,
    settings: &'a HuntSettings,
}

impl<'a> Start<'a> {
    pub async fn load(
        path: &'a str,
        problem: &Problem,
        settings: &'a HuntSettings,
        hidden_names: &BTreeSet<String>,
        files: &dyn Files,
        sandbox: &Sandbox,
        env: &Env,
    ) -> Result<Self> {
        let name = path.rsplit('/').next().unwrap_or(path).to_owned();
        let inside = files.walk(path);
        let is_folder = !inside.is_empty();
        let own = if is_folder { inside } else { vec![path.to_owned()] };
        let own = own.into_iter().map(|file| (file.clone(), format!("{name}{}", &file[path.len()..])));
        let sources = files
            .walk(&problem.path(SOURCES))
            .into_iter()
            .map(|path| (path.clone(), path[problem.path("").len()..].to_owned()));
        let sources = sources.filter(|(_, name)| !name.contains("/.") && !hidden_names.contains(name));
        let project = Rc::new(Project::from_files(files, own.chain(sources))?);

        // A folder may hold its own scorer, which is then no more the workers' to change than its tests are.
        let check = settings.check.as_deref().unwrap_or_default();
        let scorers = scripts(check)
            .filter(|script| re!(r"(?i)(?:^|[/_-])(?:check(?:er)?|scor(?:er?|ing)|eval(?:uat(?:e|or))?|bench(?:mark)?|verify|validate|grader?|judge)[_.-][^/]*$").is_match(script));
        let protect: Vec<String> =
            scorers.map(|script| format!("/{script}")).chain(settings.protect.clone()).collect();
        if let Some(script) = scripts(settings.final_check.as_deref().unwrap_or_default()).find(|script| {
            is_folder
                && project.files.contains_key(*script)
                && !script.starts_with(SOURCES)
                && !check.contains(script)
        }) {
            bail!(Error::usage(
                format!(
                    "the final check runs {script}, which is a part of the program that workers read and change"
                ),
                format!("move it to {}, and correct `final_check`", problem.path(SOURCES)),
            ));
        }
        let guard = Guard::new(
            &Rules { task: "", test_command: None, other_commands: Vec::new(), protect: &protect },
            &project,
        )?;
        let copies = Copies::new(Rc::clone(&project), sandbox.clone(), None, env).await;
        let hidden =
            hidden_names.iter().map(|name| Ok((name.clone(), files.existing_bytes(&problem.path(name))?)));
        let names = files
            .walk(&problem.path(SOURCES))
            .into_iter()
            .map(|path| path[problem.path("").len()..].to_owned());
        let absent = names.filter(|name| !project.files.contains_key(name)).collect();
        let path_in_lab = Some(path).filter(|path| problem::split(path).is_none());
        Ok(Self {
            name,
            is_folder,
            path_in_lab,
            project,
            copies,
            guard,
            hidden: hidden.collect::<Result<_>>()?,
            absent,
            settings,
        })
    }

    /// Whether a path of the workspace is a part of the program.
    fn holds(&self, path: &str) -> bool {
        path == self.name || (self.is_folder && path.starts_with(&format!("{}/", self.name)))
    }

    /// A program that was made when the start may have had another name.
    pub fn adopt(&self, program: Solution) -> Solution {
        let renamed = |path: &str| format!("{}{}", self.name, &path[path.find('/').unwrap_or(path.len())..]);
        program.into_iter().map(|(path, change)| (renamed(&path), change)).collect()
    }

    pub fn workspace(&self, program: &Solution) -> Result<Workspace> {
        self.copies.make(program, Duration::from_secs(self.copies.sandbox.config().seconds.get().into()))
    }

    /// The program that a worker has left, and the changes to other files, which are no part of it.
    pub fn program_in(
        &self,
        workspace: &Workspace,
        generated_files: &[String],
        written: &[String],
    ) -> Result<(Solution, Vec<String>)> {
        let mut scratch = self.project.generated_files(workspace);
        scratch.retain(|path| !self.holds(path));
        scratch.extend_from_slice(generated_files);
        let (mut program, _) = self.project.compare(workspace, &scratch, written)?;
        let is_foreign =
            |path: &String, _: &mut Change| !self.holds(path) || (self.is_folder && self.guard.covers(path));
        let dropped = program.extract_if(.., is_foreign).map(|(path, _)| path).collect();
        Ok((program, dropped))
    }

    /// Each file of a program: its name, its content and whether it is executable.
    pub fn files<'s>(&'s self, program: &'s Solution) -> impl Iterator<Item = (&'s str, &'s [u8], bool)> {
        let unchanged =
            self.project.files.iter().filter(|(name, _)| self.holds(name) && !program.contains_key(*name));
        let changed = program.iter().filter_map(|(name, change)| {
            Some((name.as_str(), change.text.as_ref()?.as_bytes(), change.is_executable))
        });
        unchanged.map(|(name, file)| (name.as_str(), &file.bytes[..], file.is_executable)).chain(changed)
    }

    /// The files in which programs can differ, as text for a model: the one file, or those of a folder that it changes.
    pub fn texts<'s>(&'s self, program: &'s Solution) -> Vec<(&'s str, &'s str)> {
        let is_shown = |name: &str| !self.is_folder || program.contains_key(name);
        self.files(program)
            .filter_map(|(name, bytes, _)| {
                Some((name, str::from_utf8(bytes).ok().filter(|_| is_shown(name))?))
            })
            .collect()
    }

    /// The same for programs that differ only in blank lines, comment lines and the spaces that end a line.
    pub fn hash(&self, program: &Solution) -> String {
        let code = |name: &str, text: &str| -> String {
            let comment = if re!(r"\.(?:py|sh|bash|rb|pl|jl|[rR])$").is_match(name) {
                re!(r"^\s*(?:$|#(?: |$))")
            } else {
                re!(r"^\s*(?:$|//)")
            };
            let lines = text.lines().map(str::trim_end).filter(|line| !comment.is_match(line));
            lines.flat_map(|line| [line, "\n"]).collect()
        };
        let changed =
            program.iter().map(|(name, change)| (name, change.text.as_deref().map(|text| code(name, text))));
        let changed = changed.filter(|(name, new)| {
            *new != self.project.files.contains_key(*name).then(|| code(name, self.project.text_of(name)))
        });
        format!("{:.16}", text::sha256(serde_json::json!(Vec::from_iter(changed)).to_string().as_bytes()))
    }

    /// How `new` differs from `old`, for a reader.
    pub fn diff(&self, old: &Solution, new: &Solution) -> String {
        let text_in = |program: &'_ Solution, name: &str| match program.get(name) {
            Some(change) => change.text.clone().unwrap_or_default(),
            None => self.project.text_of(name).to_owned(),
        };
        let names: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
        let hunks =
            names.into_iter().map(|name| (name, patch::hunks(&text_in(old, name), &text_in(new, name))));
        hunks
            .filter(|(_, hunks)| !hunks.is_empty())
            .map(|(name, hunks)| format!("--- {name}\n+++ {name}\n{hunks}"))
            .collect()
    }

    /// For `git apply` at the top of the lab if the folder is a part of that, and otherwise inside the folder.
    pub fn patch(&self, program: &Solution) -> Result<String> {
        let inside = |name: &String| name[self.name.len() + 1..].to_owned();
        let names = self.project.files.keys().filter(|name| self.holds(name));
        let mut folder = Project::from_files(&*self.project, names.map(|name| (name.clone(), inside(name))))?;
        folder.prefix = self.path_in_lab.map(|path| format!("{path}/")).unwrap_or_default();
        Ok(patch::render(
            &folder,
            &program.iter().map(|(name, change)| (inside(name), change.clone())).collect(),
        ))
    }

    fn check_command(&self) -> Result<&str> {
        self.settings.check.as_deref().context("a hunt with a starting program has no check")
    }

    /// Runs the check on a program for the first time, or with `earlier` runs until it has had so many.
    pub async fn measure(
        &self,
        checker: &Checker<'_>,
        program: &Solution,
        earlier: Option<(Measured, usize)>,
    ) -> Result<Measured> {
        let job = CheckJob {
            command: self.check_command()?,
            key: self.hash(program),
            hidden: &self.absent,
            workspace: &|| self.workspace(program),
        };
        let Some((mut measured, runs)) = earlier else { return Ok(Measured::of(checker.run(&job).await?)) };
        checker.confirm(&job, &mut measured, runs).await?;
        Ok(measured)
    }

    /// The check on the start itself, with the files that it leaves in the program's folder. It fails if the check
    /// cannot start.
    pub async fn try_out(&self, checker: &Checker<'_>) -> Result<(CheckRun, Vec<String>)> {
        let (command, untouched) = (self.check_command()?, Solution::new());
        let run = self.measure(checker, &untouched, None).await?.first().clone();
        checker.ensure_started(command, &run)?;
        if !self.is_folder {
            return Ok((run, Vec::new()));
        }
        let workspace = self.workspace(&untouched)?;
        workspace.run(command).await?;
        Ok((run, self.project.generated_files(&workspace)))
    }

    /// `None` if the brief has no final check.
    pub async fn final_check(&self, checker: &Checker<'_>, program: &Solution) -> Result<Option<CheckRun>> {
        let Some(command) = &self.settings.final_check else { return Ok(None) };
        let workspace = || {
            let workspace = self.workspace(program)?;
            self.hidden.iter().try_for_each(|(name, bytes)| workspace.put(name, bytes))?;
            Ok(workspace)
        };
        let mut absent = self.absent.clone();
        absent.retain(|name| self.hidden.iter().all(|(hidden, _)| hidden != name));
        checker
            .run(&CheckJob { command, key: self.hash(program), hidden: &absent, workspace: &workspace })
            .await
            .map(Some)
    }
}
