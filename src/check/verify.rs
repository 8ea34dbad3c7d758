//! Getting all of a document's sources, and comparing its claims with them.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};
use futures_util::future::join_all;

use super::context::CheckContext;
use super::load::{self, LoadedSource};
use crate::cause::Cause;
use crate::document::address;
use crate::error::Error;
use crate::evidence::receipt::{Access, Receipt, SourceCheck};
use crate::evidence::report::{Claims, MAX_CITATIONS};
use crate::evidence::{Cited, check_claims};

/// The most that are read for one document. The rest count as unreadable.
const MAX_SOURCES: usize = 2_000;

pub struct Verification {
    pub receipt: Receipt,
    /// Set if the fault may be ours: no source on the web could be reached, nor anything else.
    pub outage: Option<Error>,
}

pub async fn verify(claims: Claims, check_context: &CheckContext<'_>) -> Result<Verification> {
    if claims.is_excessive() {
        bail!(Error::usage(
            format!(
                "the document makes over {MAX_CITATIONS} citations, counting each link once for every statement that it stands above or beside"
            ),
            "split it, or put each link in the sentence that it supports",
        ));
    }
    let (cited, outage) = load_all(&claims.sources(), &claims, check_context).await?;
    Ok(Verification { receipt: check_claims(&claims, &cited, check_context.passed), outage })
}

/// What each link leads to now. A page that cannot be reached is unreadable, whoever is at fault.
pub async fn read_sources(links: &[String], check_context: &CheckContext<'_>) -> Result<Vec<Cited>> {
    Ok(load_all(links, &Claims::default(), check_context).await?.0)
}

/// Scripts are tested for the figures that `claims` take from them. The error is that of an outage.
async fn load_all(
    links: &[String],
    claims: &Claims,
    check_context: &CheckContext<'_>,
) -> Result<(Vec<Cited>, Option<Error>)> {
    let mut seen = HashSet::new();
    let addresses: Vec<&str> =
        links.iter().map(|link| address(link)).filter(|address| seen.insert(*address)).collect();
    let loaded =
        join_all(addresses.iter().take(MAX_SOURCES).map(|address| load::source(address, check_context)))
            .await;
    let (mut by_address, mut reached) = (HashMap::new(), Vec::new());
    for (address, loaded) in addresses.into_iter().zip(loaded) {
        let cited = match loaded {
            LoadedSource::Ready(cited, was_reached) => {
                reached.extend(was_reached);
                *cited
            }
            // One at a time, since each has a time limit.
            LoadedSource::Script(path) => load::script(address, &path, claims, check_context).await?,
        };
        by_address.insert(address, cited);
    }
    let outage = (reached.contains(&false)
        && !reached.contains(&true)
        && !check_context.web.is_online().await)
        .then(|| {
            Error::external(
                Cause::Network,
                "none of the cited web pages could be reached, so the network seems to be down",
                "the next run tries again",
            )
        });
    let cited = |link: &String| match by_address.get(address(link)) {
        Some(Cited { check, source }) => {
            Cited { check: SourceCheck { url: link.clone(), ..check.clone() }, source: source.clone() }
        }
        None => load::absent(link, Access::Unreadable, "the document has too many sources"),
    };
    Ok((links.iter().map(cited).collect(), outage))
}
