//! The tools that agents call, and the record of what they opened.

use std::cell::RefCell;

use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::library::{Excerpt, Library};
use super::schema::arguments_for;
use super::search::Search;
use crate::lab::agent::Tool;
use crate::lab::files::Files;
use crate::lab::problem::{self, ARTIFACTS, BRIEF, Problem, SOURCES, SPEC};
use crate::lab::readme::link_target;
use crate::model::{Models, ToolSpec};
use crate::prompt::{data, embed};
use crate::web::{Document, Service, Web};
use crate::{progress, text};

const PAGE_CHARS: usize = 12_000;
const MAX_LINKS: usize = 40;
const MAX_LISTED: usize = 200;
const FOUND_BYTES: usize = 5_000;

#[derive(Deserialize, JsonSchema)]
struct Query {
    query: String,
}

#[derive(Deserialize, JsonSchema)]
struct Fetch {
    url: String,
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
struct Part {
    /// From 1.
    page: Option<usize>,
    /// Keywords. Gives the best passages of the whole document instead of a page.
    find: Option<String>,
}

pub struct Toolbox<'a> {
    search: Search<'a>,
    /// Each call that worked: its query, or the link of what it opened.
    record: RefCell<Vec<(Tool, String)>>,
}

type Output = Result<String, String>;

fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(arguments).map_err(|error| format!("the arguments are wrong: {error}"))
}

impl<'a> Toolbox<'a> {
    pub fn new(
        files: &'a dyn Files,
        problem: Option<&'a Problem>,
        web: &'a Web,
        services: &[Service],
        models: &'a Models,
    ) -> Self {
        Self { search: Search::new(files, problem, web, services, models), record: RefCell::default() }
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

    pub fn has_opened(&self, link: &str) -> bool {
        self.record.borrow().iter().any(|(tool, what)| *tool != Tool::Search && what == link)
    }

    /// What was done, for the commit.
    pub fn summary(&self) -> String {
        let searches = self.record.borrow().iter().filter(|(tool, _)| *tool == Tool::Search).count();
        let read = text::count(self.record.borrow().len() - searches, "document");
        if searches == 0 {
            format!("Read from {read}.")
        } else {
            format!("Searched {}, opened {read}.", text::count(searches, "time"))
        }
    }

    /// `None` for a tool that is not on offer here.
    pub(super) fn spec(&self, tool: Tool) -> Option<ToolSpec> {
        let (description, schema) = match tool {
            Tool::Search => (embed!("tools/search"), arguments_for::<Query>()),
            Tool::Fetch => (embed!("tools/fetch"), arguments_for::<Fetch>()),
            Tool::Read if self.search.problem.is_some() => (embed!("tools/read"), arguments_for::<Read>()),
            _ => return None,
        };
        Some(ToolSpec { name: tool.to_string(), description: text::one_line(description), schema })
    }

    pub(super) async fn run(&self, tool: Tool, arguments: &Value) -> Output {
        let subject = ["query", "url", "path"].iter().find_map(|name| arguments[name].as_str());
        progress::step(format!("{tool} {}", text::clip(&text::one_line(subject.unwrap_or_default()), 100)));
        match tool {
            Tool::Search => self.search(parse(arguments)?).await,
            Tool::Fetch => self.fetch(parse(arguments)?).await,
            _ => self.read(parse(arguments)?),
        }
    }

    async fn search(&self, Query { query }: Query) -> Output {
        let query = text::clip(&text::one_line(&query), 380);
        if query.is_empty() {
            return Err("the query is empty".into());
        }
        self.note(Tool::Search, &query);
        let (own, outside) = tokio::join!(self.search.own(&query, FOUND_BYTES), self.search.outside(&query));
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

    async fn fetch(&self, Fetch { url, part }: Fetch) -> Output {
        let page = self.search.web.fetch(&url).await.map_err(|why| format!("cannot fetch {url}: {why}"))?;
        self.note(Tool::Fetch, url.trim());
        view(&page.document, page.url.as_str(), &part, |target| page.url.join(target).ok().map(String::from))
    }

    /// Reads within the problem's folder, but never its verdicts: an evaluator must not see an earlier one.
    fn read(&self, Read { path, part }: Read) -> Output {
        let (files, Some(problem)) = (self.search.files, self.search.problem) else {
            return Err("there are no files".into());
        };
        let folder = problem::folder(&problem.slug);
        let decoded = percent_decode_str(&path).decode_utf8_lossy();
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
        let Some(bytes) = files.bytes(&problem.path(name)) else {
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
        let document =
            Document::read(name, None, &bytes).map_err(|why| format!("cannot read {name}: {why}"))?;
        let link = format!("../{}", link_target(name));
        self.note(Tool::Read, &link);
        view(&document, &link, &part, |_| None)
    }
}

fn show(excerpt: &Excerpt) -> String {
    data(&format!("{} / {}\n\n{}", excerpt.title, excerpt.heading, excerpt.text), &excerpt.link)
}

/// One page of a document with the links on it, or the passages that match `find`.
fn view(document: &Document, link: &str, part: &Part, resolve: impl Fn(&str) -> Option<String>) -> Output {
    if document.text.trim().is_empty() {
        return Err(format!("{link} has no text; it may need a browser to show any"));
    }
    if let Some(keywords) = part.find.as_deref().filter(|keywords| !keywords.trim().is_empty()) {
        let mut library = Library::default();
        library.add(link.to_owned(), document.clone(), true);
        let found: Vec<String> = library.find(keywords, FOUND_BYTES).iter().map(show).collect();
        return Ok(if found.is_empty() { format!("Nothing in {link} matches.") } else { found.join("\n\n") });
    }
    let pages = paginate(&document.text);
    let number = part.page.unwrap_or(1).max(1);
    let words = pages
        .get(number - 1)
        .ok_or_else(|| format!("{link} has only {}", text::count(pages.len(), "page")))?;
    let links = document
        .links
        .iter()
        .filter(|(label, target)| label.len() > 2 && !target.starts_with('#') && words.contains(label));
    let links = links
        .filter_map(|(label, target)| Some(format!("\n- {label}: {}", resolve(target)?)))
        .take(MAX_LINKS);
    let links = Some(links.collect::<String>())
        .filter(|links| !links.is_empty())
        .map(|links| format!("\n\nLinks:{links}"));
    let more = if number < pages.len() {
        format!(" For more, pass `page: {}`, or `find`.", number + 1)
    } else {
        String::new()
    };
    let cut = if document.partial { " The document goes on past the size limit." } else { "" };
    let body = data(&format!("{}\n\n{words}{}", document.title, links.unwrap_or_default()), link);
    Ok(format!("Page {number} of {}.{more}{cut}\n{body}", pages.len()))
}

/// Pages end at a line or a word where one is near.
fn paginate(text: &str) -> Vec<&str> {
    let mut pages = Vec::new();
    let mut rest = text;
    while let Some((limit, _)) = rest.char_indices().nth(PAGE_CHARS) {
        let end = ['\n', ' ']
            .iter()
            .find_map(|gap| rest[..limit].rfind(*gap).filter(|at| *at > limit / 2))
            .unwrap_or(limit);
        pages.push(&rest[..end]);
        rest = &rest[end..];
    }
    pages.push(rest);
    pages
}
