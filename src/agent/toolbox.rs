//! The tools that agents call, and the record of what they did with them.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use tracing::Instrument;

use super::arguments::{self, parse};
use super::call_log::ToolCall;
use super::library::Excerpt;
use super::output::{ToolError, ToolOutput};
use super::problem_files::ProblemFiles;
use super::published::PublishedWork;
use super::record;
use super::schema::arguments_for;
use super::search::Search;
use super::view::{FOUND_BYTES, view_document};
use super::workspace_files;
use crate::env::Env;
use crate::lab::agent::Tool;
use crate::lab::problem::SOURCES;
use crate::meter::StepRecorder;
use crate::model::ToolSpec;
use crate::prompt::embed;
use crate::sandbox::{Sandbox, Workspace};
use crate::{progress, text};

/// What the `check` tool calls. The checker is built on top of agents, so it is handed in.
pub trait DraftChecker {
    /// The findings on a draft, in words for its writer.
    fn check<'s>(
        &'s self,
        draft: String,
        tools: &'s Toolbox,
    ) -> LocalBoxFuture<'s, Result<String, ToolError>>;
}

/// The tools of one agent, with the workspace that they share.
pub struct Toolbox<'a> {
    checker: Option<&'a dyn DraftChecker>,
    published: &'a dyn PublishedWork,
    /// The files and folders of the problem that the agent may not read, by their paths in the lab.
    hidden: Vec<String>,
    search: Search<'a>,
    sandbox: &'a Sandbox,
    /// Each distinct call that worked, with its query, command, path or link.
    activity: RefCell<Vec<(Tool, String)>>,
    /// Made when a tool first needs it.
    workspace: OnceCell<Workspace>,
    /// Addresses by the path that each was saved to.
    downloads: RefCell<BTreeMap<String, String>>,
    /// Every call in order, for an agent that must point to its evidence.
    call_log: Option<RefCell<Vec<ToolCall>>>,
}

/// Whether a tool may need a file that another call of the same turn makes, so that the calls must run in order.
pub(super) fn needs_earlier_calls(tool: Tool) -> bool {
    match tool {
        Tool::Run | Tool::Check => true,
        Tool::Search | Tool::Fetch | Tool::Read | Tool::Write | Tool::Edit | Tool::Submit => false,
    }
}

impl<'a> Toolbox<'a> {
    pub fn new(search: Search<'a>, published: &'a dyn PublishedWork, sandbox: &'a Sandbox) -> Self {
        Self {
            checker: None,
            published,
            hidden: Vec::new(),
            search,
            sandbox,
            activity: RefCell::default(),
            workspace: OnceCell::new(),
            downloads: RefCell::default(),
            call_log: None,
        }
    }

    /// Makes the tools work on a copy of a project, and not on a problem's files.
    pub fn with_workspace(self, workspace: Workspace) -> Self {
        Self { workspace: workspace.into(), ..self }
    }

    /// Offers the `check` tool.
    pub fn with_checker(self, checker: &'a dyn DraftChecker) -> Self {
        Self { checker: Some(checker), ..self }
    }

    /// Keeps these files and folders from the `read` tool.
    pub fn without_files(self, hidden: Vec<String>) -> Self {
        Self { hidden, ..self }
    }

    /// Numbers each call for the model, and keeps it for [`Toolbox::logged_calls`].
    pub fn with_call_log(self) -> Self {
        Self { call_log: Some(RefCell::default()), ..self }
    }

    /// What the model is told about a tool. `None` for a tool that is not on offer here.
    pub(super) fn spec(&self, tool: Tool) -> Option<ToolSpec> {
        let is_project = self.project().is_some();
        let (description, schema) = match tool {
            Tool::Search => (embed!("tools/search"), arguments_for::<arguments::Query>()),
            Tool::Fetch => (embed!("tools/fetch"), arguments_for::<arguments::Fetch>()),
            Tool::Read if is_project => (embed!("tools/read-project"), arguments_for::<arguments::Read>()),
            Tool::Read if self.search.problem.is_some() => {
                (embed!("tools/read"), arguments_for::<arguments::Read>())
            }
            Tool::Write => (embed!("tools/write"), arguments_for::<arguments::Write>()),
            Tool::Edit => (embed!("tools/edit"), arguments_for::<arguments::Edit>()),
            Tool::Run if is_project => (embed!("tools/run-project"), arguments_for::<arguments::Run>()),
            Tool::Run => (embed!("tools/run"), arguments_for::<arguments::Run>()),
            Tool::Check if self.checker.is_some() => {
                (embed!("tools/check"), arguments_for::<arguments::Check>())
            }
            Tool::Read | Tool::Check | Tool::Submit => return None,
        };
        Some(ToolSpec { name: tool.to_string(), description: text::one_line(description), schema })
    }

    fn slug(&self) -> Option<&str> {
        self.search.problem.map(|problem| problem.slug.as_str())
    }

    pub(super) async fn run(&self, tool: Tool, arguments: &Value) -> Result<ToolOutput, ToolError> {
        progress::step(format!("{tool} {}", text::clip(&text::one_line(record::subject_of(arguments)), 100)));
        // The span has no arguments, since they are a part of the model's reply.
        self.dispatch(tool, arguments).instrument(tracing::debug_span!("tool", name = %tool)).await
    }

    async fn dispatch(&self, tool: Tool, given: &Value) -> Result<ToolOutput, ToolError> {
        match tool {
            Tool::Search => self.search(parse(given)?).await,
            Tool::Fetch => self.fetch(parse(given)?).await,
            Tool::Read => self.read(parse(given)?),
            Tool::Write => {
                let arguments::Write { path, content } = parse(given)?;
                self.write_text(&path, content)
            }
            Tool::Edit => workspace_files::edit(self.workspace().map_err(tool_error)?, &parse(given)?),
            Tool::Run => self.run_command(parse(given)?).await,
            Tool::Check => {
                let arguments::Check { text } = parse(given)?;
                let checker = self.checker.ok_or("there is no checker here")?;
                checker.check(text, self).await.map(ToolOutput::DraftFindings)
            }
            Tool::Submit => Err("`submit` is no tool of this task".into()),
        }
    }

    async fn search(&self, arguments::Query { query }: arguments::Query) -> Result<ToolOutput, ToolError> {
        let query = text::clip(&text::one_line(&query), 380);
        if query.is_empty() {
            return Err("the query is empty".into());
        }
        self.record_activity(Tool::Search, &query);
        let (own_sources, web) =
            tokio::join!(self.search.search_sources(&query, FOUND_BYTES), self.search.search_web(&query));
        Ok(ToolOutput::Search { own_sources, published: self.published.search(&query, self.slug()), web })
    }

    async fn fetch(
        &self,
        arguments::Fetch { url, save, part }: arguments::Fetch,
    ) -> Result<ToolOutput, ToolError> {
        if let Some(path) = save.filter(|path| !path.is_empty()) {
            return self.download(&url, &path).await;
        }
        // The checker falls back on the same copies, so the agent reads what its claims will be checked against.
        let fetched =
            self.search.web.fetch_or_copy(url.trim(), &self.search.models.model_config.config.search).await;
        let (page, _) = fetched.map_err(|why| format!("cannot fetch {url}: {why}"))?;
        self.record_activity(Tool::Fetch, url.trim());
        let resolve = |target: &str| page.url.join(target).ok().map(String::from);
        view_document(&page.document, page.url.as_str(), &part, resolve).map(ToolOutput::Source)
    }

    /// Saves what an address holds as a file of the workspace.
    pub async fn download(&self, url: &str, path: &str) -> Result<ToolOutput, ToolError> {
        let download =
            self.search.web.download(url).await.map_err(|why| format!("cannot fetch {url}: {why}"))?;
        if !download.is_whole {
            return Err(format!("{url} is larger than 10 MiB"));
        }
        let path = workspace_files::relative(path);
        self.add_file(path, &download.bytes).map_err(tool_error)?;
        self.downloads.borrow_mut().insert(path.to_owned(), url.trim().to_owned());
        self.record_activity(Tool::Fetch, url.trim());
        Ok(ToolOutput::Downloaded { path: path.to_owned(), bytes: download.bytes.len() })
    }

    fn read(&self, arguments::Read { path, part }: arguments::Read) -> Result<ToolOutput, ToolError> {
        if let Some(workspace) = self.project() {
            return workspace_files::read(workspace, &path, &part).map(ToolOutput::WorkingFile);
        }
        let problem = self.search.problem.ok_or("there are no files")?;
        let readable = ProblemFiles {
            files: self.search.files,
            problem,
            published: self.published,
            hidden: &self.hidden,
        };
        readable.read(&path, &part, |link| self.record_activity(Tool::Read, link))
    }

    /// Writes a text file for the agent. One that is there already keeps its line endings.
    pub fn write_text(&self, path: &str, content: String) -> Result<ToolOutput, ToolError> {
        let content =
            workspace_files::with_line_endings_of(self.workspace().map_err(tool_error)?, path, content);
        self.write_file(path, content.as_bytes())
    }

    /// Writes a file that counts as the agent's own work.
    pub fn write_file(&self, path: &str, bytes: &[u8]) -> Result<ToolOutput, ToolError> {
        let path = workspace_files::relative(path);
        self.add_file(path, bytes).map_err(tool_error)?;
        self.record_activity(Tool::Write, path);
        Ok(ToolOutput::Wrote { path: path.to_owned() })
    }

    async fn run_command(&self, arguments::Run { command }: arguments::Run) -> Result<ToolOutput, ToolError> {
        match self.workspace().map_err(tool_error)?.run(&command).await {
            Ok(output) => {
                self.record_activity(Tool::Run, &command);
                Ok(ToolOutput::Command(output))
            }
            Err(error) => {
                tracing::warn!("{error}; {}", error.hint);
                Err(error.message)
            }
        }
    }

    /// Puts a file in the workspace without counting it as the agent's work.
    pub fn add_file(&self, path: &str, bytes: &[u8]) -> anyhow::Result<()> {
        self.workspace()?.put(path, bytes)
    }

    fn workspace(&self) -> anyhow::Result<&Workspace> {
        if let Some(workspace) = self.workspace.get() {
            return Ok(workspace);
        }
        let workspace = Workspace::new(self.sandbox)?;
        if let Some(problem) = self.search.problem {
            workspace.copy(self.search.files, &problem.path(SOURCES), &format!("{SOURCES}/"))?;
        }
        Ok(self.workspace.get_or_init(|| workspace))
    }

    fn project(&self) -> Option<&Workspace> {
        self.workspace.get().filter(|workspace| workspace.is_project())
    }

    fn env(&self) -> &Env {
        self.search.models.model_config.env
    }

    /// The problem's own files that cannot be read, by their paths in the lab, each with the reason.
    pub fn unreadable_sources(&self) -> &[(String, String)] {
        self.search.index_own_sources()
    }

    pub fn reaches_web(&self) -> bool {
        self.search.reaches_web()
    }

    /// Searches and reads on behalf of a model that has no tools. See [`Search::search_and_read`].
    pub async fn search_and_read(&self, topic: &str, query: &str, bytes: usize) -> Vec<Excerpt> {
        let excerpts = self.search.search_and_read(topic, query, bytes).await;
        let mut links: Vec<&str> = excerpts.iter().map(|excerpt| excerpt.link.as_str()).collect();
        links.dedup();
        links.iter().for_each(|link| self.record_activity(Tool::Read, link));
        record::read_for_model(self.engine_step(), query, &links);
        excerpts
    }

    /// Makes a call on behalf of a model that has no tools. Gives its number in the call log, and its evidence.
    pub async fn run_and_log(&self, tool: Tool, arguments: &Value) -> (Option<usize>, Option<String>) {
        let output = self.run(tool, arguments).await;
        record::tool_call(self.engine_step(), &tool.to_string(), arguments, &output);
        let evidence = output.ok().and_then(|output| output.evidence());
        let evidence = evidence.map(|text| self.env().scrub_secrets(&text));
        (self.log_call(ToolCall::new(tool, arguments, evidence.clone())), evidence)
    }

    fn engine_step(&self) -> StepRecorder<'_> {
        self.search.models.meter.recorder.engine_step(self.env())
    }

    pub(super) fn keeps_call_log(&self) -> bool {
        self.call_log.is_some()
    }

    /// Gives the call's number, from 1. `None` if no log is kept.
    pub(super) fn log_call(&self, call: ToolCall) -> Option<usize> {
        let mut log = self.call_log.as_ref()?.borrow_mut();
        log.push(call);
        Some(log.len())
    }

    pub fn logged_calls(&self) -> Vec<ToolCall> {
        self.call_log.as_ref().map(|log| log.borrow().clone()).unwrap_or_default()
    }

    fn record_activity(&self, tool: Tool, subject: &str) {
        let entry = (tool, subject.to_owned());
        if !self.activity.borrow().contains(&entry) {
            self.activity.borrow_mut().push(entry);
        }
    }

    fn subjects_of(&self, tools: &[Tool]) -> Vec<String> {
        let activity = self.activity.borrow();
        activity.iter().filter(|(tool, _)| tools.contains(tool)).map(|(_, subject)| subject.clone()).collect()
    }

    /// The workspace, if one was used, with the paths that were written and the downloads that were saved.
    pub fn workspace_outputs(&self) -> Option<(&Workspace, Vec<String>, BTreeMap<String, String>)> {
        Some((self.workspace.get()?, self.subjects_of(&[Tool::Write]), self.downloads.borrow().clone()))
    }

    /// What was done, for the commit. Each sentence has a space before it.
    pub fn summary(&self) -> String {
        let mut summary = String::new();
        for (tools, verb, noun) in [
            (&[Tool::Search][..], "Searched", "time"),
            (&[Tool::Fetch, Tool::Read], "Read", "document"),
            (&[Tool::Run], "Ran", "command"),
        ] {
            let calls = self.subjects_of(tools).len();
            if calls > 0 {
                summary += &format!(" {verb} {}.", text::count(calls, noun));
            }
        }
        summary
    }
}

fn tool_error(error: anyhow::Error) -> ToolError {
    format!("{error:#}")
}
