//! The tools that agents call, and the record of what they opened.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use futures_util::future::LocalBoxFuture;
use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::call_log::ToolCall;
use super::edit::{self, Edit};
use super::library::Excerpt;
use super::schema::arguments_for;
use super::search::Search;
use super::view::{FOUND_BYTES, Part, show, view, view_text};
use super::workspace::{Workspace, describe_exit};
use crate::lab::agent::Tool;
use crate::lab::problem::{self, ARTIFACTS, BRIEF, SOURCES, SPEC};
use crate::lab::readme::link_target;
use crate::model::{ToolResult, ToolSpec};
use crate::prompt::{data, embed};
use crate::{document, progress, text};

const MAX_LISTED: usize = 200;

#[derive(Deserialize, JsonSchema)]
struct Query {
    query: String,
}

#[derive(Deserialize, JsonSchema)]
struct Fetch {
    url: String,
    /// A file name. Saves the response in the workspace, for `run`, instead of showing it.
    save: Option<String>,
    #[serde(flatten)]
    part: Part,
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    path: String,
    #[serde(flatten)]
    part: Part,
}

#[derive(Deserialize, JsonSchema)]
struct Write {
    path: String,
    content: String,
}

#[derive(Deserialize, JsonSchema)]
struct Run {
    command: String,
}

#[derive(Deserialize, JsonSchema)]
struct Check {
    /// The draft in Markdown, or a part of it.
    #[serde(alias = "draft", alias = "document", alias = "markdown", alias = "content")]
    text: String,
}

/// What the `check` tool calls. The checker is built on top of agents, so it is handed in.
pub trait DraftChecker {
    /// The findings on a draft, in words for its writer.
    fn check<'s>(&'s self, draft: String, tools: &'s Toolbox) -> LocalBoxFuture<'s, Result<String, String>>;
}

pub struct Toolbox<'a> {
    checker: Option<&'a dyn DraftChecker>,
    search: Search<'a>,
    /// Each call that worked: its query, or the link of what it opened.
    record: RefCell<Vec<(Tool, String)>>,
    /// Made when a tool first needs it.
    workspace: OnceCell<Workspace>,
    /// Addresses by the path that each was saved to.
    downloads: RefCell<BTreeMap<String, String>>,
    /// Every call in order, for an agent that must point to its evidence.
    log: Option<RefCell<Vec<ToolCall>>>,
}

type Output = Result<String, String>;

fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(arguments).map_err(|error| format!("the arguments are wrong: {error}"))
}

impl<'a> Toolbox<'a> {
    pub fn new(search: Search<'a>) -> Self {
        Self {
            checker: None,
            search,
            record: RefCell::default(),
            workspace: OnceCell::new(),
            downloads: RefCell::default(),
            log: None,
        }
    }

    /// Tools that work on a copy of a project.
    pub fn within(self, workspace: Workspace) -> Self {
        Self { workspace: workspace.into(), ..self }
    }

    pub fn with_checker(self, checker: &'a dyn DraftChecker) -> Self {
        Self { checker: Some(checker), ..self }
    }

    fn project(&self) -> Option<&Workspace> {
        self.workspace.get().filter(|workspace| workspace.is_project())
    }

    pub fn with_call_log(self) -> Self {
        Self { log: Some(RefCell::default()), ..self }
    }

    pub fn log(&self) -> Vec<ToolCall> {
        self.log.as_ref().map(|log| log.borrow().clone()).unwrap_or_default()
    }

    /// Enters a call in the log, if one is kept, and puts its number at the head of its result.
    pub(super) fn log_call(&self, tool: Tool, arguments: &Value, result: &mut ToolResult) {
        if let Some(mut log) = self.log.as_ref().map(RefCell::borrow_mut) {
            log.push(ToolCall::new(tool, arguments, result));
            result.content.insert_str(0, &format!("Record {}\n", log.len()));
        }
    }

    /// Makes a call for a model that is too small to. Gives its number and its output.
    pub async fn perform(&self, tool: Tool, arguments: &Value) -> (usize, String) {
        let output = self.run(tool, arguments).await;
        let (is_error, content) = (output.is_err(), output.unwrap_or_else(|why| why));
        self.log_call(tool, arguments, &mut ToolResult { id: String::new(), content, is_error });
        let mut log = self.log();
        (log.len(), log.pop().and_then(|entry| entry.output).unwrap_or_default())
    }

    /// Puts a file in the workspace before the agent starts.
    pub fn provide(&self, path: &str, content: &str) -> anyhow::Result<()> {
        self.workspace()?.put(path, content.as_bytes())
    }

    /// The problem's own files that cannot be read, by their paths in the lab, each with the reason.
    pub fn unreadable_sources(&self) -> &[(String, String)] {
        self.search.index_own_sources()
    }

    pub fn reaches_web(&self) -> bool {
        self.search.reaches_web()
    }

    pub async fn gather(&self, topic: &str, query: &str, bytes: usize) -> Vec<Excerpt> {
        let found = self.search.gather(topic, query, bytes).await;
        found.iter().for_each(|excerpt| self.note(Tool::Read, &excerpt.link));
        found
    }

    fn note(&self, tool: Tool, what: &str) {
        let entry = (tool, what.to_owned());
        if !self.record.borrow().contains(&entry) {
            self.record.borrow_mut().push(entry);
        }
    }

    fn noted(&self, tools: &[Tool]) -> Vec<String> {
        self.record
            .borrow()
            .iter()
            .filter(|(tool, _)| tools.contains(tool))
            .map(|(_, what)| what.clone())
            .collect()
    }

    /// The workspace, if one was used, with the paths that were written and the downloads that were saved.
    pub fn workspace_outputs(&self) -> Option<(&Workspace, Vec<String>, BTreeMap<String, String>)> {
        Some((self.workspace.get()?, self.noted(&[Tool::Write]), self.downloads.borrow().clone()))
    }

    /// What was done, for the commit.
    pub fn summary(&self) -> String {
        let done = [
            (&[Tool::Search][..], "Searched", "time"),
            (&[Tool::Fetch, Tool::Read], "Read", "document"),
            (&[Tool::Run], "Ran", "command"),
        ];
        let done = done.map(|(tools, verb, noun)| (self.noted(tools).len(), verb, noun));
        done.iter()
            .filter(|(n, ..)| *n > 0)
            .map(|(n, verb, noun)| format!(" {verb} {}.", text::count(*n, noun)))
            .collect()
    }

    fn workspace(&self) -> anyhow::Result<&Workspace> {
        if let Some(workspace) = self.workspace.get() {
            return Ok(workspace);
        }
        let workspace = Workspace::new(&self.search.models.roster.config.sandbox)?;
        if let Some(problem) = self.search.problem {
            workspace.copy(self.search.files, &problem.path(SOURCES), &format!("{SOURCES}/"))?;
        }
        Ok(self.workspace.get_or_init(|| workspace))
    }

    fn put(&self, path: &str, bytes: &[u8]) -> Result<String, String> {
        let path = edit::relative(path);
        self.workspace()
            .and_then(|workspace| workspace.put(path, bytes))
            .map_err(|error| format!("{error:#}"))?;
        Ok(path.to_owned())
    }

    pub fn write_file(&self, path: &str, bytes: &[u8]) -> Output {
        let path = self.put(path, bytes)?;
        self.note(Tool::Write, &path);
        Ok(format!("Wrote {path}."))
    }

    async fn command(&self, Run { command }: Run) -> Output {
        let ran = self.workspace().map_err(|error| format!("{error:#}"))?.run(&command).await;
        let ran = ran
            .inspect_err(|fault| tracing::warn!("{fault}; {}", fault.hint))
            .map_err(|fault| fault.message)?;
        self.note(Tool::Run, &command);
        Ok(format!("{}\n{}", describe_exit(&ran), data(&ran.output, "output")))
    }

    pub async fn save(&self, url: &str, path: &str) -> Output {
        let download =
            self.search.web.download(url).await.map_err(|why| format!("cannot fetch {url}: {why}"))?;
        if !download.is_whole {
            return Err(format!("{url} is larger than 10 MiB"));
        }
        let path = self.put(path, &download.bytes)?;
        self.downloads.borrow_mut().insert(path.clone(), url.trim().to_owned());
        self.note(Tool::Fetch, url.trim());
        Ok(format!("Saved {} as {path}.", text::count(download.bytes.len(), "byte")))
    }

    /// `None` for a tool that is not on offer here.
    pub(super) fn spec(&self, tool: Tool) -> Option<ToolSpec> {
        let (description, schema) = match tool {
            Tool::Search => (embed!("tools/search"), arguments_for::<Query>()),
            Tool::Fetch => (embed!("tools/fetch"), arguments_for::<Fetch>()),
            Tool::Read if self.project().is_some() => (embed!("tools/read-project"), arguments_for::<Read>()),
            Tool::Run if self.project().is_some() => (embed!("tools/run-project"), arguments_for::<Run>()),
            Tool::Edit => (embed!("tools/edit"), arguments_for::<Edit>()),
            Tool::Read if self.search.problem.is_some() => (embed!("tools/read"), arguments_for::<Read>()),
            Tool::Write => (embed!("tools/write"), arguments_for::<Write>()),
            Tool::Run => (embed!("tools/run"), arguments_for::<Run>()),
            Tool::Check if self.checker.is_some() => (embed!("tools/check"), arguments_for::<Check>()),
            Tool::Read | Tool::Check | Tool::Submit => return None,
        };
        Some(ToolSpec { name: tool.to_string(), description: text::one_line(description), schema })
    }

    pub(super) async fn run(&self, tool: Tool, arguments: &Value) -> Output {
        let subject = ["query", "url", "path", "command"].iter().find_map(|name| arguments[name].as_str());
        progress::step(format!("{tool} {}", text::clip(&text::one_line(subject.unwrap_or_default()), 100)));
        match tool {
            Tool::Search => self.search(parse(arguments)?).await,
            Tool::Fetch => self.fetch(parse(arguments)?).await,
            Tool::Write => parse(arguments)
                .and_then(|Write { path, content }| self.write_file(&path, content.as_bytes())),
            Tool::Check => {
                let Check { text } = parse(arguments)?;
                self.checker.ok_or("there is no checker here")?.check(text, self).await
            }
            Tool::Run => self.command(parse(arguments)?).await,
            Tool::Edit => {
                edit::edit(self.workspace().map_err(|error| format!("{error:#}"))?, &parse(arguments)?)
            }
            Tool::Read => self.read(parse(arguments)?),
            Tool::Submit => Err("`submit` is no tool of this task".into()),
        }
    }

    async fn search(&self, Query { query }: Query) -> Output {
        let query = text::clip(&text::one_line(&query), 380);
        if query.is_empty() {
            return Err("the query is empty".into());
        }
        self.note(Tool::Search, &query);
        let (own, outside) =
            tokio::join!(self.search.search_sources(&query, FOUND_BYTES), self.search.search_web(&query));
        let mut parts: Vec<String> = own.iter().map(show).collect();
        for (service, hits) in &outside {
            parts.push(match hits {
                Ok(hits) if hits.is_empty() => format!("{service}: nothing found."),
                Ok(hits) => {
                    let lines =
                        hits.iter().map(|hit| format!("- {}\n  {}\n  {}", hit.title, hit.url, hit.excerpt));
                    data(&lines.collect::<Vec<_>>().join("\n"), &format!("{service} search"))
                }
                Err(why) => format!("{service}: failed ({why})."),
            });
        }
        if own.is_empty() {
            parts.insert(0, "Nothing in this problem's own sources matches.".into());
        }
        if outside.is_empty() {
            parts.push(embed!("tools/offline").trim().into());
        }
        Ok(parts.join("\n\n"))
    }

    async fn fetch(&self, Fetch { url, save, part }: Fetch) -> Output {
        if let Some(path) = save.filter(|path| !path.is_empty()) {
            return self.save(&url, &path).await;
        }
        let page = self.search.web.fetch(&url).await.map_err(|why| format!("cannot fetch {url}: {why}"))?;
        self.note(Tool::Fetch, url.trim());
        view(&page.document, page.url.as_str(), &part, |target| page.url.join(target).ok().map(String::from))
    }

    /// Reads within the problem's folder, but never its verdicts: an evaluator must not see an earlier one.
    fn read(&self, Read { path, part }: Read) -> Output {
        if let Some(workspace) = self.project() {
            return edit::read(workspace, &path, &part);
        }
        let (files, Some(problem)) = (self.search.files, self.search.problem) else {
            return Err("there are no files".into());
        };
        let folder = problem::folder(&problem.slug);
        let decoded = percent_decode_str(document::address(&path)).decode_utf8_lossy();
        let names = [path.as_str(), &decoded].into_iter().flat_map(|name| {
            let name = name.trim().trim_end_matches('/');
            let name = [&format!("{folder}/"), "../", "./"]
                .iter()
                .find_map(|prefix| name.strip_prefix(prefix))
                .unwrap_or(name);
            [name.to_owned(), format!("{SOURCES}/{name}"), format!("{ARTIFACTS}/{name}")]
        });
        let is_open = |name: &String| {
            let top = name.split('/').next().unwrap_or_default();
            [SOURCES, ARTIFACTS, BRIEF, SPEC].contains(&top) && !name.split('/').any(|step| step == "..")
        };
        let Some(name) =
            names.filter(is_open).find(|name| files.exists(&problem.path(name.trim_end_matches('/'))))
        else {
            return Err(format!("there is no `{path}`; read `{SOURCES}` for a list of the files"));
        };
        let name = name.trim_end_matches('/');
        let Some(bytes) = files.bytes(&problem.path(name)).map_err(|error| error.to_string())? else {
            let paths = files.walk(&problem.path(name));
            let listed: Vec<&str> =
                paths.iter().take(MAX_LISTED).map(|path| &path[folder.len() + 1..]).collect();
            return Ok(format!(
                "{} of {}:\n{}",
                listed.len(),
                text::count(paths.len(), "file"),
                data(&listed.join("\n"), name)
            ));
        };
        let link = format!("../{}", link_target(name));
        self.note(Tool::Read, &link);
        if !name.starts_with(SOURCES) {
            return view_text(
                &text::decode(&bytes, None).ok_or(format!("{name} is not text"))?,
                &link,
                &part,
            );
        }
        let document =
            document::read(name, None, &bytes).map_err(|why| format!("cannot read {name}: {why}"))?;
        view(&document, &link, &part, |_| None)
    }
}
