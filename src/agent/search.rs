//! One query, put to the problem's own sources and to every search service that can be reached.

use std::cell::RefCell;
use std::rc::Rc;

use futures_util::future::join_all;
use tokio::sync::OnceCell;

use super::library::{Excerpt, Library};
use crate::document;
use crate::evidence::terms::Index;
use crate::lab::files::Files;
use crate::lab::problem::{Problem, SOURCES};
use crate::lab::readme::link_target;
use crate::model::Models;
use crate::text::{self, markdown};
use crate::web::{FetchError, Hit, Page, SearchService, Web};

const MAX_BRIEF_PAGES: usize = 20;
/// How many of an index page's links, or of a service's hits, are opened for one query.
const FOLLOWED: usize = 3;

/// What one search service found on allowed hosts, or why it failed.
pub struct ServiceHits {
    pub service: String,
    pub hits: Result<Vec<Hit>, String>,
}

pub struct Search<'a> {
    pub files: &'a dyn Files,
    pub problem: Option<&'a Problem>,
    pub web: &'a Web,
    pub models: &'a Models<'a>,
    /// The services still worth asking.
    services: RefCell<Vec<SearchService>>,
    library: RefCell<Library>,
    /// The files of `sources/` that cannot be read, each with the reason. Set once the others are in the library.
    unreadable: std::cell::OnceCell<Vec<(String, String)>>,
    /// The pages that the brief links to. Set once the library is filled.
    pages: OnceCell<Vec<Rc<Page>>>,
}

impl<'a> Search<'a> {
    pub fn new(
        files: &'a dyn Files,
        problem: Option<&'a Problem>,
        web: &'a Web,
        services: &[SearchService],
        models: &'a Models,
    ) -> Self {
        let services = services.iter().filter(|service| service.is_allowed(web)).cloned().collect();
        Self {
            files,
            problem,
            web,
            models,
            services: RefCell::new(services),
            library: RefCell::default(),
            unreadable: std::cell::OnceCell::new(),
            pages: OnceCell::new(),
        }
    }

    fn offers_hosted(&self) -> bool {
        let chosen =
            self.services.borrow().iter().any(|service| service.is_open_web() && !service.is_fallback());
        self.models.model_config.config.search.provider && self.web.allow.is_open() && !chosen
    }

    pub fn reaches_web(&self) -> bool {
        !self.services.borrow().is_empty()
    }

    /// The best passages of `sources/` and of the pages that the brief links to.
    pub async fn search_sources(&self, query: &str, bytes: usize) -> Vec<Excerpt> {
        self.index_linked_pages(query).await;
        self.library.borrow().find(query, bytes)
    }

    /// Gets the problem's own documents into the library, with the linked pages that this query points to.
    async fn index_linked_pages(&self, query: &str) {
        let pages = self.pages.get_or_init(|| self.index_sources_and_brief_pages()).await;
        let links: Vec<String> = pages.iter().flat_map(|page| promising_links(page, query)).collect();
        self.index_pages(&links, true).await;
    }

    /// Puts the files of `sources/` in the library, and gives those that cannot be read.
    pub fn index_own_sources(&self) -> &[(String, String)] {
        self.unreadable.get_or_init(|| {
            let Some(folder) = self.problem.map(|problem| problem.path(SOURCES)) else { return Vec::new() };
            let mut unreadable = Vec::new();
            for path in self.files.walk(&folder).into_iter().filter(|path| !path.contains("/.")) {
                let bytes = self.files.existing_bytes(&path).map_err(|error| error.to_string());
                match bytes.and_then(|bytes| document::read(&path, None, &bytes)) {
                    Ok(document) => {
                        let link = format!("../{SOURCES}{}", link_target(&path[folder.len()..]));
                        self.library.borrow_mut().add(link, document, true);
                    }
                    Err(why) => {
                        tracing::warn!("{path} is left out of search: {why}");
                        unreadable.push((path, why));
                    }
                }
            }
            unreadable
        })
    }

    async fn index_sources_and_brief_pages(&self) -> Vec<Rc<Page>> {
        let Some(problem) = self.problem else { return Vec::new() };
        self.index_own_sources();
        let mut urls = markdown::urls(&problem.brief.text);
        urls.truncate(MAX_BRIEF_PAGES);
        let pages = self.index_pages(&urls, true).await;
        let readable = urls.iter().zip(pages).filter_map(|(url, page)| {
            page.inspect_err(|why| tracing::warn!("{url}, in the brief, cannot be read: {why}")).ok()
        });
        readable.collect()
    }

    async fn index_pages(&self, urls: &[String], own: bool) -> Vec<Result<Rc<Page>, FetchError>> {
        let pages = join_all(urls.iter().map(|url| self.web.fetch(url))).await;
        for page in pages.iter().flatten() {
            self.library.borrow_mut().add(page.url.to_string(), page.document.clone(), own);
        }
        pages
    }

    /// Empty if no service can be reached.
    pub async fn search_web(&self, query: &str) -> Vec<ServiceHits> {
        let mut answers = Vec::new();
        if self.offers_hosted() {
            match self.models.hosted_search(query, self.web.allow.denied.clone()).await {
                Some(Ok(found)) => {
                    let hit = |[title, url, excerpt]: [String; 3]| Hit {
                        title,
                        url,
                        excerpt: text::clip(&text::one_line(&excerpt), 700),
                        open_copy: None,
                    };
                    let hits: Vec<Hit> =
                        found.into_iter().map(hit).filter(|hit| self.may_show(&hit.url)).take(8).collect();
                    if !hits.is_empty() {
                        answers.push(ServiceHits { service: "The web".to_owned(), hits: Ok(hits) });
                    }
                }
                Some(Err(error)) => tracing::warn!("the provider's search failed: {error}"),
                None => {}
            }
        }
        let mut services = self.services.borrow().clone();
        services.retain(|service| answers.is_empty() || !service.is_open_web());
        let results = join_all(services.iter().map(|service| service.search(self.web, query))).await;
        let all_down = results.iter().all(|result| matches!(result, Err(FetchError::Unreachable(_))));
        for (service, result) in services.iter().zip(results) {
            if let Err(FetchError::Unreachable(_) | FetchError::Refused(_) | FetchError::Gone(_)) = result {
                self.services.borrow_mut().retain(|other| other.to_string() != service.to_string());
            }
            if !all_down {
                let result = result.inspect_err(|why| tracing::warn!("{service} search failed: {why}"));
                answers.push(ServiceHits {
                    service: service.to_string(),
                    hits: result.map_err(|why| why.to_string()),
                });
            }
        }
        if answers.is_empty() {
            tracing::info!(
                "web search is out of reach (no network, or not on the allow list); working from local sources"
            );
        }
        for hits in answers.iter_mut().filter_map(|answer| answer.hits.as_mut().ok()) {
            for hit in hits.iter_mut() {
                hit.open_copy.take_if(|copy| !self.may_show(copy));
                if let Some(copy) = hit.open_copy.take_if(|_| !self.may_show(&hit.url)) {
                    hit.url = copy;
                }
            }
            hits.retain(|hit| self.may_show(&hit.url));
        }
        answers
    }

    fn may_show(&self, address: &str) -> bool {
        address.parse().is_ok_and(|url| self.web.allow.permit(&url).is_ok())
    }

    /// Searches and reads on behalf of a model that is too small to: `topic` goes to the services, and the
    /// passages are those of all documents that best match `query`.
    pub async fn search_and_read(&self, topic: &str, query: &str, bytes: usize) -> Vec<Excerpt> {
        self.index_linked_pages(query).await;
        let hits = self
            .search_web(topic)
            .await
            .into_iter()
            .flat_map(|answer| answer.hits.into_iter().flatten().take(FOLLOWED));
        self.index_pages(&hits.map(|hit| hit.open_copy.unwrap_or(hit.url)).collect::<Vec<_>>(), false).await;
        self.library.borrow().survey(query, bytes)
    }
}

/// An address that names a folder stands for what is in it: the links below it whose words match the query.
fn promising_links(page: &Page, query: &str) -> Vec<String> {
    let name = page.url.path().rsplit('/').next().unwrap_or_default();
    let Some(folder) = page.url.join(".").ok().filter(|_| name.is_empty() || name.starts_with("index."))
    else {
        return Vec::new();
    };
    let mut index = Index::default();
    let mut urls: Vec<String> = Vec::new();
    for (words, target) in &page.document.links {
        let Some(url) = page.url.join(target.split('#').next().unwrap_or_default()).ok().map(String::from)
        else {
            continue;
        };
        if let Some(below) = url.strip_prefix(folder.as_str()).filter(|_| !urls.contains(&url)) {
            index.add(&format!("{words} {}", below.replace('.', " ")));
            urls.push(url);
        }
    }
    index.rank(query, FOLLOWED).into_iter().map(|(at, _)| urls[at].clone()).collect()
}
