//! Getting one cited source: a web page, a file of the lab, or what a script prints.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use unicode_normalization::UnicodeNormalization;

use super::indexed::Unread;
use super::links::resolve;
use super::{CheckContext, scripts};
use crate::document;
use crate::evidence::receipt::{Access, SourceCheck};
use crate::evidence::report::{Claims, UNLINKED, UNLISTED};
use crate::evidence::{Cited, Source};
use crate::lab::problem;
use crate::text::{self, re};
use crate::web::FetchError;

/// How many of a script's data files a receipt has the hash of.
const MAX_HASHED_DATA: usize = 50;
/// What a browser or GitHub shows for a folder.
const FOLDER_PAGES: [&str; 6] =
    ["README.md", "readme.md", "README.rst", "README.txt", "README", "index.html"];

pub enum LoadedSource {
    /// With, for a page on the web, whether a server answered.
    Ready(Box<Cited>, Option<bool>),
    /// A script that is still to be run, by its path.
    Script(String),
}

pub fn absent(link: &str, status: Access, why: impl AsRef<str>) -> Cited {
    let why = Some(text::clip(&text::one_line(why.as_ref()), 300));
    Cited { check: SourceCheck { why, ..SourceCheck::new(link, status) }, source: None }
}

/// `link` has no fragment.
pub async fn source(link: &str, check_context: &CheckContext<'_>) -> LoadedSource {
    let without = |status, why| LoadedSource::Ready(absent(link, status, why).into(), None);
    if link.starts_with(UNLINKED) {
        without(Access::Unreadable, "the reference has no link")
    } else if link.starts_with(UNLISTED) {
        without(Access::Dead, "the list of sources has no such entry")
    } else if text::is_web_link(link) {
        page(link, check_context).await
    } else if re!(r"^[A-Za-z][\w+.-]*:").is_match(link) {
        without(Access::Unreadable, "only http, https and relative links are followed")
    } else {
        file(link, check_context)
            .await
            .unwrap_or_else(|(status, why)| LoadedSource::Ready(absent(link, status, why).into(), None))
    }
}

async fn page(url: &str, check_context: &CheckContext<'_>) -> LoadedSource {
    let (cited, was_reached) = match check_context.web.fetch_or_copy(url, &check_context.config.search).await
    {
        Ok((page, is_copy)) => {
            let indexed = check_context.indexed.get(url, || Ok((&page.bytes, page.document.clone()))).await;
            let mut cited = indexed.unwrap_or_else(|(status, why)| absent(url, status, why));
            cited.check.via = is_copy.then(|| page.url.to_string());
            (cited, Some(true))
        }
        Err(FetchError::Gone(why)) => (absent(url, Access::Dead, why), Some(true)),
        Err(FetchError::Unreadable(why)) => (absent(url, Access::Unreadable, why), Some(true)),
        Err(FetchError::Unreachable(why)) => (absent(url, Access::Unreadable, why), Some(false)),
        Err(FetchError::Refused(why)) => (absent(url, Access::Unreadable, why), None),
    };
    LoadedSource::Ready(cited.into(), was_reached)
}

async fn file(link: &str, check_context: &CheckContext<'_>) -> Result<LoadedSource, Unread> {
    let unreadable = |why: &str| (Access::Unreadable, why.to_owned());
    let path =
        resolve(check_context.folder, link).filter(|path| !path.split('/').any(|step| step.starts_with('.')));
    let path = path.ok_or_else(|| unreadable("it leads out of the lab, or to a hidden file"))?;
    let pages = FOLDER_PAGES.map(|name| format!("{path}/{name}").trim_start_matches('/').to_owned());
    // macOS stores an accent as a character of its own.
    let mut names = pages.into_iter().chain([path.clone(), path.nfc().collect(), path.nfd().collect()]);
    let path = names.find(|name| check_context.files.exists(name)).unwrap_or(path);
    if let Some((status, why)) = (check_context.barred)(&path) {
        return Err((status, why.to_owned()));
    }
    let bytes = || match check_context.files.bytes(&path).map_err(|error| unreadable(&error.to_string()))? {
        Some(bytes) => Ok(bytes),
        None if check_context.files.exists(&path) => Err(unreadable("it is a folder")),
        None => Err((Access::Dead, "no such file".to_owned())),
    };
    if link.starts_with('/') && !check_context.files.exists(&path) {
        return Err(unreadable("it is no file of this repository, and may be a page of a site"));
    } else if scripts::is_rerun(&path, check_context) {
        bytes()?;
        return Ok(LoadedSource::Script(path));
    }
    let read = || {
        let bytes = bytes()?;
        if scripts::is_written(&path, check_context.files) {
            return Err(unreadable(
                "the writer made this file, so it proves nothing; cite a script or a source",
            ));
        }
        let document = document::read(&path, None, &bytes).map_err(|why| unreadable(&why))?;
        Ok((bytes, document))
    };
    Ok(LoadedSource::Ready(check_context.indexed.get(&path, read).await?.into(), None))
}

/// What the script at `path` prints when it is run again.
pub async fn script(
    link: &str,
    path: &str,
    claims: &Claims,
    check_context: &CheckContext<'_>,
) -> Result<Cited> {
    let (output, origins) = match scripts::rerun(path, claims, check_context).await? {
        Ok(rerun) => rerun,
        Err(why) => return Ok(absent(link, Access::Dead, why)),
    };
    let mut data = BTreeMap::new();
    for input in scripts::data_of(path, check_context.files)?.iter().take(MAX_HASHED_DATA) {
        if let Some((_, name)) = problem::split(input) {
            data.insert(name.to_owned(), text::sha256(&check_context.files.existing_bytes(input)?));
        }
    }
    let check = SourceCheck {
        data,
        sha256: check_context.files.bytes(path)?.map(|bytes| text::sha256(&bytes)),
        text_sha256: Some(text::sha256(output.as_bytes())),
        ..SourceCheck::new(link, Access::Read)
    };
    Ok(Cited { check, source: Some(Rc::new(Source::computed(&output, origins))) })
}
