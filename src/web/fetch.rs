//! Fetching a page: each redirect checked, robots.txt honoured, size and time bounded, and each address once.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use texting_robots::Robot;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use url::Url;

use super::guard::{self, AllowList, NoSuchHost, PrivateAddress, Resolver};
use crate::cache::SharedCache;
use crate::document::{self, Document};
use crate::env::Env;
use crate::error::Error;
use crate::http;
use crate::lab::config::Config;
use crate::meter::Journal;

const MAX_PAGE_BYTES: usize = 10 << 20;
const MAX_ROBOTS_BYTES: usize = 500 << 10;
const MAX_REDIRECTS: usize = 20;
/// A page that only sends the reader on is no longer than this.
const MAX_FORWARDING_BYTES: usize = 20_000;
const MAX_FORWARDS: usize = 4;
const MAX_REQUESTS: usize = 64;
const MAX_REQUESTS_PER_HOST: usize = 2;
/// A server that asks for a longer wait than this is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

pub struct Page {
    /// Where the redirects ended.
    pub url: Url,
    pub bytes: Vec<u8>,
    pub document: Document,
}

/// A response as it came, but for any secret that the server echoed.
#[derive(Serialize, Deserialize)]
pub struct Download {
    url: Url,
    // Journals hold it under this name.
    #[serde(rename = "kind")]
    content_type: Option<String>,
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    pub bytes: Vec<u8>,
    pub is_whole: bool,
}

impl Download {
    /// Where the page's `<meta http-equiv=refresh>` leads, unless that is the page itself.
    fn forwards_to(&self) -> Option<Url> {
        let is_html = self.content_type.as_ref().is_none_or(|value| value.contains("html"));
        if !is_html || self.bytes.len() > MAX_FORWARDING_BYTES {
            return None;
        }
        let page = String::from_utf8_lossy(&self.bytes);
        let mut next = self.url.join(&document::redirect(&page)?).ok()?;
        next.set_fragment(None);
        (next != self.url).then_some(next)
    }
}

/// The size limit may cut a character of UTF-8 in two, which would make the whole page look like another charset.
fn without_cut_character(bytes: &[u8]) -> &[u8] {
    match std::str::from_utf8(bytes) {
        Err(error) if error.error_len().is_none() => &bytes[..error.valid_up_to()],
        _ => bytes,
    }
}

/// GitHub's page for a file draws the content with a script, so the file itself is read.
fn raw_github_file(url: &Url) -> Option<Url> {
    let found = crate::text::re!(r"^https://(?:www\.)?github\.com/([^/]+/[^/]+)/(?:blob|raw)/([^?]+)")
        .captures(url.as_str())?;
    Url::parse(&format!("https://raw.githubusercontent.com/{}/{}", &found[1], &found[2])).ok()
}

fn to_base64<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
    BASE64_STANDARD.decode(String::deserialize(from)?).map_err(serde::de::Error::custom)
}

/// Why there is no page.
#[derive(Debug, Clone, PartialEq)]
pub enum FetchError {
    /// The allow list or robots.txt says no.
    Refused(String),
    /// There is no such page or host.
    Gone(String),
    /// No connection was made.
    Unreachable(String),
    Unreadable(String),
}

impl fmt::Display for FetchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Refused(why) | Self::Gone(why) | Self::Unreachable(why) | Self::Unreadable(why)) = self;
        f.write_str(why)
    }
}

impl From<reqwest::Error> for FetchError {
    fn from(error: reqwest::Error) -> Self {
        let why = http::reason(&error);
        if http::causes(&error).any(|cause| cause.is::<PrivateAddress>()) {
            Self::Refused(why)
        } else if http::causes(&error).any(|cause| cause.is::<NoSuchHost>()) {
            Self::Gone(why)
        } else if error.is_connect() {
            Self::Unreachable(format!("no connection: {why}"))
        } else {
            Self::Unreadable(why)
        }
    }
}

fn user_agent(contact: Option<&String>) -> String {
    let contact = contact.map(|contact| format!(" ({})", deunicode::deunicode(contact))).unwrap_or_default();
    crate::text::one_line(&format!("{}{contact}", http::USER_AGENT))
}

fn parse(address: &str) -> Result<Url, FetchError> {
    let mut url =
        Url::parse(address.trim()).map_err(|_| FetchError::Gone("that is not a full web address".into()))?;
    url.set_fragment(None);
    Ok(url)
}

/// The target of a redirect, or of a `Refresh` header that does not wait.
fn redirect_of(response: &Response) -> Option<String> {
    let header =
        |name: &str| Some(String::from_utf8_lossy(response.headers().get(name)?.as_bytes()).into_owned());
    if response.status().is_redirection() {
        return header("location");
    }
    Some(crate::text::re!(r"(?i)^\s*[0-5]\s*[;,]\s*url=(.+)").captures(&header("refresh")?)?[1].to_owned())
}

pub struct Web {
    pub allow: AllowList,
    pub(super) env: Env,
    pub(super) journal: Rc<Journal>,
    /// The owner's own choice of a contact, which every site is sent.
    contact: Option<String>,
    /// The contact if there is none. A private lab's name is nobody's business, so only the services that ask for a
    /// contact get it.
    pub lab_address: Option<String>,
    timeout: Duration,
    /// Built on first use: loading the certificates takes longer than an idle wake does.
    client: OnceCell<Result<Client, FetchError>>,
    pages: SharedCache<Result<Rc<Page>, FetchError>>,
    robots: SharedCache<Result<Option<Rc<Robot>>, FetchError>>,
    all: Arc<Semaphore>,
    hosts: RefCell<HashMap<String, Arc<Semaphore>>>,
}

impl Web {
    pub fn new(env: &Env, config: &Config, journal: Rc<Journal>) -> Result<Self, Error> {
        Ok(Self {
            allow: AllowList::configured(env, config)?,
            env: env.clone(),
            journal,
            contact: config.web.contact.clone(),
            lab_address: None,
            timeout: Duration::from_secs(config.web.timeout_seconds.get().into()),
            client: OnceCell::new(),
            pages: SharedCache::default(),
            robots: SharedCache::default(),
            all: Arc::new(Semaphore::new(MAX_REQUESTS)),
            hosts: RefCell::default(),
        })
    }

    /// The only way to make a request, so that none escapes the allow list.
    pub(super) fn request(&self, method: reqwest::Method, url: &Url) -> Result<RequestBuilder, FetchError> {
        self.allow.permit(url).map_err(FetchError::Refused)?;
        let client = self.client.get_or_init(|| {
            // A proxy would resolve names itself, past the check on addresses.
            let builder = http::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
            // Many publishers set a cookie and redirect until it comes back. The cookies go when the phase ends.
            let builder = builder.cookie_store(true);
            Ok(builder
                .user_agent(user_agent(self.contact.as_ref()))
                .dns_resolver(Resolver(self.allow.clone()))
                .build()?)
        });
        Ok(client.as_ref().map_err(FetchError::clone)?.request(method, url.clone()).timeout(self.timeout))
    }

    pub fn has_contact(&self) -> bool {
        self.contact.is_some() || self.lab_address.is_some()
    }

    /// For Wikimedia and OpenAlex, which allow far fewer requests without a contact.
    pub(super) fn with_contact(&self, request: RequestBuilder) -> RequestBuilder {
        request.header("user-agent", user_agent(self.contact.as_ref().or(self.lab_address.as_ref())))
    }

    /// Waits until the host, and we, have room for another request.
    pub(super) async fn wait_for_slot(&self, url: &Url) -> [Option<OwnedSemaphorePermit>; 2] {
        let new = || Arc::new(Semaphore::new(MAX_REQUESTS_PER_HOST));
        let host =
            Arc::clone(self.hosts.borrow_mut().entry(url.origin().ascii_serialization()).or_insert_with(new));
        [host.acquire_owned().await.ok(), Arc::clone(&self.all).acquire_owned().await.ok()]
    }

    /// Whether the wider network is there. Where the allow list shuts it out, it is not asked.
    pub async fn is_online(&self) -> bool {
        self.allow.is_open() && guard::resolves_names().await
    }

    pub async fn fetch(&self, address: &str) -> Result<Rc<Page>, FetchError> {
        let read = async {
            let Download { url, content_type, bytes, is_whole } = self.download(address).await?;
            // Off this thread, so that a slow PDF does not run down the other fetches' clocks.
            let page = tokio::task::spawn_blocking(move || {
                let readable = if is_whole { &bytes } else { without_cut_character(&bytes) };
                let mut document = document::read(url.path(), content_type.as_deref(), readable)?;
                if !is_whole && document.partial.is_none() {
                    document.partial = Some("it goes on past the size limit".into());
                }
                Ok(Page { url, bytes, document })
            });
            page.await
                .unwrap_or_else(|error| Err(error.to_string()))
                .map(Rc::new)
                .map_err(FetchError::Unreadable)
        };
        self.pages.get(parse(address)?.into(), read).await
    }

    pub async fn download(&self, address: &str) -> Result<Download, FetchError> {
        let url = parse(address)?;
        self.allow.permit(&url).map_err(FetchError::Refused)?;
        self.journal
            .replay_or_run(&Journal::key("page", &url), Box::pin(self.get_as_a_browser_would(url)))
            .await
    }

    async fn get_as_a_browser_would(&self, url: Url) -> Result<Download, FetchError> {
        let raw = raw_github_file(&url).filter(|raw| self.allow.permit(raw).is_ok());
        let mut download = self.get(raw.unwrap_or(url)).await?;
        for _ in 0..MAX_FORWARDS {
            let Some(next) = download.forwards_to() else { break };
            download = self.get(next).await?;
        }
        Ok(download)
    }

    async fn get(&self, url: Url) -> Result<Download, FetchError> {
        let _slot = self.wait_for_slot(&url).await;
        let download = async {
            let get =
                async || self.follow_redirects(url.clone(), async |url| self.check_robots(url).await).await;
            let mut response = get().await?;
            if let Some(wait) = http::retry_after(response.headers())
                .filter(|wait| !response.status().is_success() && *wait <= LONGEST_WAIT)
            {
                tokio::time::sleep(wait).await;
                response = get().await?;
            }
            match response.status() {
                status @ (StatusCode::NOT_FOUND | StatusCode::GONE) => {
                    return Err(FetchError::Gone(format!("HTTP {status}")));
                }
                status if !status.is_success() => {
                    return Err(FetchError::Unreadable(format!("HTTP {status}")));
                }
                _ => {}
            }
            let url = response.url().clone();
            let content_type = response
                .headers()
                .get("content-type")
                .and_then(|value| value.to_str().ok())
                .map(str::to_owned);
            let (bytes, is_whole) = http::read_body(response, MAX_PAGE_BYTES).await?;
            Ok(Download { url, content_type, bytes: self.env.scrub_bytes(bytes), is_whole })
        };
        let timed_out = |_| FetchError::Unreadable(format!("no full answer in {} s", self.timeout.as_secs()));
        tokio::time::timeout(self.timeout, download).await.map_err(timed_out)?
    }

    async fn follow_redirects(
        &self,
        mut url: Url,
        check: impl AsyncFn(&Url) -> Result<(), FetchError>,
    ) -> Result<Response, FetchError> {
        for _ in 0..=MAX_REDIRECTS {
            let request = self.request(reqwest::Method::GET, &url)?;
            let is_wikimedia = crate::text::re!(r"(?:^|\.)wiki(?:pedia|media|data|source)\.org$")
                .is_match(url.host_str().unwrap_or_default());
            let request = if is_wikimedia { self.with_contact(request) } else { request };
            check(&url).await?;
            // The limit on the whole fetch, redirects included, is the one that should run out.
            let request =
                request.timeout(self.timeout * 2).header("accept", "text/html, text/*;q=0.9, */*;q=0.5");
            let response = request.send().await?;
            let Some(target) = redirect_of(&response) else { return Ok(response) };
            url = url
                .join(&target)
                .map_err(|_| FetchError::Unreadable("it redirects to a broken address".into()))?;
        }
        Err(FetchError::Unreadable(format!("it redirects more than {MAX_REDIRECTS} times")))
    }

    async fn check_robots(&self, url: &Url) -> Result<(), FetchError> {
        let robot = self.robots.get(url.origin().ascii_serialization(), self.read_robots(url)).await?;
        if robot.is_some_and(|robot| !robot.allowed(url.as_str())) {
            return Err(FetchError::Refused("the site's robots.txt forbids it".into()));
        }
        Ok(())
    }

    /// As RFC 9309 has it: no file allows everything, and a server error nothing.
    async fn read_robots(&self, page: &Url) -> Result<Option<Rc<Robot>>, FetchError> {
        let Ok(url) = page.join("/robots.txt") else { return Ok(None) };
        let response = match self.follow_redirects(url, async |_| Ok(())).await {
            Ok(response) => response,
            Err(error @ FetchError::Unreachable(_)) => return Err(error),
            Err(_) => return Ok(None),
        };
        match response.status() {
            status if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                Err(FetchError::Unreadable(format!("the site's robots.txt answers HTTP {status}")))
            }
            status if status.is_success() => {
                let (rules, _) = http::read_body(response, MAX_ROBOTS_BYTES).await?;
                Ok(Robot::new("unstuck", &rules).ok().map(Rc::new))
            }
            _ => Ok(None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_that_is_cut_inside_a_character_is_still_utf8() {
        let cut = &"цена 5 €".as_bytes()[..13];
        assert_eq!(crate::text::decode(without_cut_character(cut), None).as_deref(), Some("цена 5 "));
    }

    #[test]
    fn a_files_page_on_github_stands_for_the_file() {
        let raw = |url| raw_github_file(&Url::parse(url).unwrap()).map(String::from);
        assert_eq!(
            raw("https://github.com/a/b/blob/main/d/e.csv?plain=1").unwrap(),
            "https://raw.githubusercontent.com/a/b/main/d/e.csv"
        );
        assert_eq!(raw("https://github.com/a/b/issues/1"), None);
    }
}
