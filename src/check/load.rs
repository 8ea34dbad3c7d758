//! Getting one cited source: a web page, a file of the lab, or what a script prints.

use anyhow::Result;
use percent_encoding::percent_decode_str;

use super::{Ground, scripts};
use crate::evidence::Text;
use crate::evidence::claims::UNLINKED;
use crate::evidence::receipt::{Access, SourceCheck};
use crate::evidence::weigh::Source;
use crate::text::{self, re};
use crate::web::{Document, Miss};

fn absent(url: &str, status: Access, why: impl AsRef<str>) -> Source {
    let why = Some(text::clip(&text::one_line(why.as_ref()), 300));
    Source {
        check: SourceCheck {
            url: url.to_owned(),
            status,
            sha256: None,
            text_sha256: None,
            why,
            via: None,
            changed: None,
        },
        text: None,
    }
}

fn present(url: &str, bytes: &[u8], document: &Document) -> Source {
    let check = SourceCheck {
        status: if document.partial.is_some() { Access::Partial } else { Access::Read },
        sha256: Some(text::sha256(bytes)),
        text_sha256: Some(text::sha256(document.text.as_bytes())),
        why: document.partial.map(str::to_owned),
        ..absent(url, Access::Read, "").check
    };
    // A document without a title goes by its file's name, which it does not say.
    let is_named =
        percent_decode_str(url).decode_utf8_lossy().trim_end_matches('/').ends_with(&document.title);
    Source { check, text: Some(Text::new(if is_named { "" } else { &document.title }, &document.text)) }
}

/// The source, and for one that was looked for on the web, whether a server answered.
pub async fn source(target: &str, has_room: bool, ground: &Ground<'_>) -> Result<(Source, Option<bool>)> {
    let why = match target {
        _ if !has_room => "the document has too many sources",
        _ if target.starts_with(UNLINKED) => "the reference has no link",
        _ if re!(r"(?i)^https?://").is_match(target) => return Ok(page(target, ground).await),
        _ if re!(r"^[A-Za-z][\w+.-]*:|^//").is_match(target) => {
            "only http, https and relative links are followed"
        }
        _ => return Ok((file(target, ground).await?, None)),
    };
    Ok((absent(target, Access::Unreadable, why), None))
}

async fn page(url: &str, ground: &Ground<'_>) -> (Source, Option<bool>) {
    match ground.web.fetch_or_copy(url, &ground.config.search).await {
        Ok((page, is_copy)) => {
            let mut source = present(url, &page.bytes, &page.document);
            source.check.via = is_copy.then(|| page.url.to_string());
            (source, Some(true))
        }
        Err(Miss::Gone(why)) => (absent(url, Access::Dead, why), Some(true)),
        Err(Miss::Unreadable(why)) => (absent(url, Access::Unreadable, why), Some(true)),
        Err(Miss::Unreachable(why)) => (absent(url, Access::Unreadable, why), Some(false)),
        Err(Miss::Refused(why)) => (absent(url, Access::Unreadable, why), None),
    }
}

/// The path that a relative link leads to from `folder`, unless it climbs out.
pub fn resolve(folder: &str, link: &str) -> Option<String> {
    let link = percent_decode_str(link.split(['#', '?']).next()?).decode_utf8_lossy();
    let mut steps: Vec<&str> = Vec::new();
    for step in folder.split('/').chain(link.split('/')).filter(|step| !matches!(*step, "" | ".")) {
        if step == ".." {
            steps.pop()?;
        } else {
            steps.push(step);
        }
    }
    (!link.starts_with('/')).then(|| steps.join("/"))
}

async fn file(link: &str, ground: &Ground<'_>) -> Result<Source> {
    let Some(path) =
        resolve(ground.folder, link).filter(|path| !path.split('/').any(|step| step.starts_with('.')))
    else {
        return Ok(absent(link, Access::Unreadable, "it leads out of the lab, or to a hidden file"));
    };
    if let Some((status, why)) = (ground.barred)(&path) {
        return Ok(absent(link, status, why));
    }
    let bytes = match ground.files.bytes(&path) {
        Some(bytes) => bytes,
        None if ground.files.exists(&path) => {
            return Ok(absent(link, Access::Unreadable, "it is a folder, or larger than 20 MiB"));
        }
        None => return Ok(absent(link, Access::Dead, "no such file")),
    };
    if let Some(rerun) = scripts::rerun(&path, ground).await? {
        return Ok(match rerun {
            Ok((output, given)) => {
                let source = present(link, &bytes, &Document { text: output, ..Document::default() });
                Source { text: source.text.map(|text| text.without_figures_of(&given)), ..source }
            }
            Err(why) => absent(link, Access::Dead, why),
        });
    }
    Ok(match Document::read(&path, None, &bytes) {
        Ok(document) => present(link, &bytes, &document),
        Err(why) => absent(link, Access::Unreadable, why),
    })
}
