//! Checking a document: getting its sources, running its scripts, and having a model rule on what code located.

mod fact_checker;
mod load;
pub mod scripts;

use anyhow::{Result, bail};
pub use fact_checker::rule;
use futures_util::future::try_join_all;
pub use load::resolve;

use crate::error::Fault;
use crate::evidence::claims::{Claims, MAX_CITATIONS};
use crate::evidence::receipt::{Access, Receipt};
use crate::evidence::weigh::{Known, Source, weigh};
use crate::lab::config::Config;
use crate::lab::files::Files;
use crate::web::Web;

/// The most that are read for one document. The rest count as unreadable.
const MAX_SOURCES: usize = 2_000;

/// Says why a file may not be cited, if it may not.
pub type Barred<'a> = &'a dyn Fn(&str) -> Option<(Access, &'static str)>;

/// What a document is checked against.
pub struct Ground<'a> {
    pub files: &'a dyn Files,
    /// The document's folder, which its relative links start from.
    pub folder: &'a str,
    pub barred: Barred<'a>,
    pub web: &'a Web,
    pub config: &'a Config,
    /// The figures of work that has passed.
    pub passed: &'a [Known],
}

pub struct Checked {
    pub receipt: Receipt,
    claims: Claims,
    sources: Vec<Source>,
    /// Set if the fault may be ours: no source on the web could be reached, nor anything else.
    pub outage: Option<Fault>,
}

pub async fn verify(claims: Claims, ground: &Ground<'_>) -> Result<Checked> {
    if claims.is_excessive() {
        bail!(Fault::usage(
            format!(
                "the document makes over {MAX_CITATIONS} citations, counting each link once for every statement that it stands above or beside"
            ),
            "split it, or put each link in the sentence that it supports",
        ));
    }
    let targets = claims.sources();
    let loaded = try_join_all(
        targets.iter().enumerate().map(|(at, target)| load::source(target, at < MAX_SOURCES, ground)),
    )
    .await?;
    let reached: Vec<bool> = loaded.iter().filter_map(|(_, reached)| *reached).collect();
    let outage = (reached.contains(&false) && !reached.contains(&true) && !ground.web.is_online().await)
        .then(|| {
            Fault::outside(
                "network",
                "none of the cited web pages could be reached, so the network seems to be down",
                "the next run tries again",
            )
        });
    let sources: Vec<Source> = loaded.into_iter().map(|(source, _)| source).collect();
    Ok(Checked { receipt: weigh(&claims, &sources, ground.passed), claims, sources, outage })
}
