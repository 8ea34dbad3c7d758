//! Search services: Wikipedia, OpenAlex for scholarship, and one for the open web.

use std::collections::BTreeMap;
use std::fmt;

use reqwest::Method;
use serde_json::{Value, json};
use url::Url;

use super::fetch::{FetchError, Web};
use crate::env::Env;
use crate::error::Error;
use crate::lab::config::Config;
use crate::meter::Journal;
use crate::{http, text};

const MAX_ANSWER_BYTES: usize = 4 << 20;

#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Hit {
    pub title: String,
    pub url: String,
    pub excerpt: String,
    /// The address of a paper's full text, where anyone may read it.
    pub open_copy: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum ServiceKind {
    Wikipedia,
    OpenAlex,
    Tavily,
    Brave,
    Searxng,
}

#[derive(Clone)]
pub struct SearchService {
    kind: ServiceKind,
    base: Url,
    key: Option<String>,
}

impl fmt::Display for SearchService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.kind)
    }
}

impl SearchService {
    /// The services that are turned on. Of those for the open web, only the one that the owner went to most
    /// trouble for.
    pub fn configured(env: &Env, config: &Config) -> Result<Vec<Self>, Error> {
        let search = &config.search;
        let key = |name| env.secret(name).map(str::to_owned);
        let open_web = match key("BRAVE_API_KEY") {
            _ if !search.searxng.is_empty() => (ServiceKind::Searxng, &search.searxng, None),
            Some(key) if !search.brave.is_empty() => (ServiceKind::Brave, &search.brave, Some(key)),
            _ => (ServiceKind::Tavily, &search.tavily, key("TAVILY_API_KEY")),
        };
        let all = [
            (ServiceKind::Wikipedia, &search.wikipedia, None),
            (ServiceKind::OpenAlex, &search.openalex, key("OPENALEX_API_KEY")),
        ];
        let service = |(kind, base, key): (ServiceKind, &String, Option<String>)| {
            let base = Url::parse(&format!("{}/", base.trim_end_matches('/')))
                .ok()
                .filter(Url::has_host)
                .ok_or_else(|| {
                    let name = format!("{kind:?}").to_lowercase();
                    Error::usage(
                        format!(
                            "`{name}` under [search] in unstuck.toml is `{base}`, which is not a web address"
                        ),
                        "give the service's address, with https://, or \"\" to turn it off",
                    )
                })?;
            Ok(Self { kind, base, key })
        };
        all.into_iter().chain([open_web]).filter(|(_, base, _)| !base.is_empty()).map(service).collect()
    }

    /// Whether a provider's own search should be tried before this one.
    pub fn is_fallback(&self) -> bool {
        self.kind == ServiceKind::Tavily && self.key.is_none()
    }

    pub fn is_wikipedia(&self) -> bool {
        self.kind == ServiceKind::Wikipedia
    }

    pub fn has_key(&self) -> bool {
        self.key.is_some()
    }

    pub fn is_open_web(&self) -> bool {
        !matches!(self.kind, ServiceKind::Wikipedia | ServiceKind::OpenAlex)
    }

    pub fn is_allowed(&self, web: &Web) -> bool {
        web.allow.permit(&self.base).is_ok()
    }

    pub async fn search(&self, web: &Web, query: &str) -> Result<Vec<Hit>, FetchError> {
        web.journal.replay_or_run(&Journal::key("search", &(&self.base, query)), self.ask(web, query)).await
    }

    async fn ask(&self, web: &Web, query: &str) -> Result<Vec<Hit>, FetchError> {
        let at = |method, path: &str| {
            web.request(method, &self.base.join(path).unwrap_or_else(|_| self.base.clone()))
        };
        let key = self.key.as_deref();
        let request = match self.kind {
            ServiceKind::Wikipedia => at(Method::GET, "w/api.php")?
                .query(&[("action", "query"), ("list", "search"), ("format", "json"), ("srlimit", "3")])
                .query(&[("srsearch", query)]),
            // OpenAlex reads these signs as wildcards and operators.
            ServiceKind::OpenAlex => at(Method::GET, "works")?
                .query(&[("search", query.replace(['?', '*', '|', '!'], " ").trim()), ("per-page", "4")])
                .query(&key.map(|key| [("api_key", key)])),
            ServiceKind::Tavily => {
                let request = at(Method::POST, "search")?.json(&json!({ "query": query, "max_results": 6 }));
                match key {
                    Some(key) => request.bearer_auth(key),
                    None => request.header("x-tavily-access-mode", "keyless"),
                }
            }
            ServiceKind::Brave => at(Method::GET, "res/v1/web/search")?
                .query(&[("q", query), ("count", "6")])
                .header("x-subscription-token", key.unwrap_or_default()),
            ServiceKind::Searxng => at(Method::GET, "search")?.query(&[("q", query), ("format", "json")]),
        };
        let request = if self.is_open_web() { request } else { web.with_contact(request) };
        let response = request.header("accept", "application/json").send().await?;
        if !response.status().is_success() {
            return Err(FetchError::Unreadable(format!("HTTP {}", response.status())));
        }
        let (body, _) = http::read_body(response, MAX_ANSWER_BYTES).await?;
        let hits =
            serde_json::from_slice(&web.env.scrub_bytes(body)).ok().and_then(|answer| self.hits(&answer));
        hits.ok_or_else(|| FetchError::Unreadable("its answer is not a list of results".into()))
    }

    fn hits(&self, answer: &Value) -> Option<Vec<Hit>> {
        let list = match self.kind {
            ServiceKind::Wikipedia => &answer["query"]["search"],
            // Brave leaves the whole object out when it finds nothing.
            ServiceKind::Brave if answer["web"].is_null() && answer["type"] == "search" => {
                return Some(Vec::new());
            }
            ServiceKind::Brave => &answer["web"]["results"],
            _ => &answer["results"],
        };
        let hit = |item: &Value| {
            let field = |name: &str| item[name].as_str().map(str::to_owned);
            let title = field("title")?;
            let (url, excerpt) = match self.kind {
                ServiceKind::Wikipedia => {
                    let mut url = self.base.clone();
                    url.path_segments_mut()
                        .ok()?
                        .pop_if_empty()
                        .push("wiki")
                        .extend(title.replace(' ', "_").split('/'));
                    (url.into(), field("snippet"))
                }
                ServiceKind::OpenAlex => {
                    (field("doi").or(field("id"))?, Some(unscramble(&item["abstract_inverted_index"])))
                }
                ServiceKind::Brave => (field("url")?, field("description")),
                ServiceKind::Tavily | ServiceKind::Searxng => (field("url")?, field("content")),
            };
            let words = |markup: &str| text::clip(&text::one_line(&crate::document::html_text(markup)), 700);
            let best = &item["best_oa_location"];
            let copies = [&best["pdf_url"], &item["open_access"]["oa_url"], &best["landing_page_url"]];
            let open_copy =
                copies.into_iter().filter_map(Value::as_str).find(|copy| *copy != url).map(text::one_line);
            Some(Hit { title: words(&title), url, excerpt: words(&excerpt.unwrap_or_default()), open_copy })
        };
        Some(list.as_array()?.iter().filter_map(hit).take(6).collect())
    }
}

/// OpenAlex gives an abstract as each word's positions.
fn unscramble(index: &Value) -> String {
    let words = index.as_object().into_iter().flatten().flat_map(|(word, places)| {
        places
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(move |place| Some((place.as_u64()?, word.as_str())))
    });
    words.collect::<BTreeMap<_, _>>().into_values().collect::<Vec<_>>().join(" ")
}
