//! The end of a report, which code writes: its references, and one line on what was checked.
//!
//! It is written so that the checker reads it as a list of sources, and finds no claim in it.

use time::Date;

use super::artifact_store::Artifact;
use super::phases::CHANGES;
use super::phases::RECEIPT;
use super::signature;
use crate::document::address;
use crate::evidence::receipt::{Access, Receipt, SourceCheck};
use crate::lab::problem::{ARTIFACTS, interpreter};
use crate::lab::readme::link_target;
use crate::text::markdown::escape;
use crate::text::phrases::Phrases;
use crate::text::{self, re};

/// The most places that are given for one source.
const MAX_PLACES: usize = 8;

pub struct Appendix<'a> {
    pub receipt: &'a Receipt,
    /// The receipts of the passed work, with links from the report's folder.
    pub earlier: &'a Receipt,
    pub passed: &'a [Artifact],
    /// For each cited script, the links of the data that it reads.
    pub data: &'a [(String, Vec<String>)],
    pub phrases: &'a Phrases,
    pub today: Date,
    /// From 1.
    pub version: usize,
}

impl Appendix<'_> {
    pub fn render(&self) -> String {
        let mut entries: Vec<String> = Vec::new();
        let links = cited_addresses(self.receipt);
        let is_artifact = |link: &str| self.passed.iter().any(|artifact| link == artifact_link(artifact));
        for link in links.iter().filter(|link| !is_artifact(link) && !link.starts_with("unli")) {
            entries.push(self.entry(link));
        }
        for artifact in self.passed {
            let title = re!(r"^M\d+:? ").replace(&artifact.label, "");
            entries.push(format!(
                "{}: [{}]({}).",
                self.phrases.working_paper,
                escape(&title),
                artifact_link(artifact)
            ));
        }
        let claims = self.receipt.claims.iter().filter(|claim| !claim.entry);
        let account = (self.phrases.account)
            .replace("{checked}", &claims.clone().filter(|claim| claim.is_checked()).count().to_string())
            .replace("{all}", &claims.count().to_string());
        let list: String =
            entries.iter().zip(1..).map(|(entry, number)| format!("{number}. {entry}\n")).collect();
        let mut appendix = format!("\n## {}\n\n{list}\n[{account}]({RECEIPT})\n", self.phrases.references);
        if self.version > 1 {
            let words = self.phrases.version.replace("{number}", &self.version.to_string());
            appendix += &format!("\n[{words}]({CHANGES})\n");
        }
        appendix
    }

    fn entry(&self, link: &str) -> String {
        let known = self.receipt.sources.iter().find(|source| address(&source.url) == link);
        let is_read_today =
            known.is_some_and(|source| matches!(source.status, Access::Read | Access::Partial));
        let earlier = self.earlier.sources.iter().find(|source| address(&source.url) == link);
        let known = known.filter(|_| is_read_today).or(earlier);
        let blank = SourceCheck::new(link, Access::Read);
        let SourceCheck { title, author, date, .. } = known.unwrap_or(&blank);
        let host = url::Url::parse(link)
            .ok()
            .and_then(|url| Some(url.host_str()?.trim_start_matches("www.").to_owned()));
        if host.is_none() && interpreter(link).is_some() {
            let data = self.data.iter().filter(|(script, _)| script == link).flat_map(|(_, data)| data);
            let data: Vec<String> =
                data.map(|link| format!("[{}]({link})", escape(&file_name(link)))).collect();
            let data = if data.is_empty() { String::new() } else { format!(" ({})", data.join(", ")) };
            return format!("{}: [{}]({link}){data}.", self.phrases.calculation, escape(&file_name(link)));
        }

        let mut parts: Vec<String> = Vec::new();
        let by: Vec<&str> =
            [author.as_deref().or(host.as_deref()), date.as_deref()].into_iter().flatten().collect();
        parts.extend((!by.is_empty()).then(|| escape(&by.join(", "))));
        let name = title.clone().unwrap_or_else(|| file_name(link));
        parts.push(format!("[{}](<{link}>)", escape(name.trim_end_matches('.'))));
        if host.is_some() {
            parts.push(format!("<{link}>"));
        } else if title.is_some() {
            parts.push(escape(&file_name(link)));
        }
        parts.extend(self.places(link));
        parts.extend(is_read_today.then(|| format!("{} {}", self.phrases.read_on, self.today)));
        parts.join(". ") + "."
    }

    /// The pages and cells at which the report's figures were found. A web page's paragraphs have no numbers to go by.
    fn places(&self, link: &str) -> Option<String> {
        let mut places: Vec<String> = Vec::new();
        for claim in &self.receipt.claims {
            let found = claim.figures.iter().filter_map(|figure| figure.excerpt.as_ref());
            places.extend(
                found
                    .filter(|it| address(&it.link) == link && !it.at.starts_with("paragraph"))
                    .map(|it| it.at.clone()),
            );
            for pin in claim.sources.iter().filter_map(|source| source.strip_prefix(link)) {
                places.extend(pin.strip_prefix("#page=").map(|page| format!("page {page}")));
                // A claim without figures has only its pin to say where it stands.
                let line = re!(r"^#L(\d+)$")
                    .captures(pin)
                    .filter(|_| link.ends_with(".md") || link.ends_with(".txt"));
                places.extend(line.map(|line| format!("line {}", &line[1])));
            }
        }
        places.sort_by_key(|place| (place.len(), place.clone()));
        places.dedup();
        if places.len() > MAX_PLACES {
            places
                .iter_mut()
                .for_each(|place| *place = re!(r", column \d+$").replace(place, "").into_owned());
            places.dedup();
        }
        let more = if places.len() > MAX_PLACES { "; …" } else { "" };
        places.truncate(MAX_PLACES);
        let mut listed = escape(&places.join("; ")) + more;
        if let Some(first) = listed.get_mut(..1).filter(|_| !places[0].contains('!')) {
            first.make_ascii_uppercase();
        }
        Some(listed).filter(|listed| !listed.is_empty())
    }
}

/// A published report as its publisher wrote it.
pub fn without_appendix(report: &str) -> &str {
    match report.rsplit_once("\n## ") {
        Some((body, appendix)) if appendix.contains(&format!("]({RECEIPT})")) => signature::unsigned(body),
        _ => report,
    }
}

fn artifact_link(artifact: &Artifact) -> String {
    format!("{ARTIFACTS}/{}", link_target(&artifact.name))
}

fn file_name(link: &str) -> String {
    let name = link.trim_end_matches('/').rsplit('/').next().unwrap_or(link);
    text::clip(&percent_encoding::percent_decode_str(name).decode_utf8_lossy(), 120)
}

/// In the order of their first use, with the sources behind figures that the report only repeats.
pub fn cited_addresses(receipt: &Receipt) -> Vec<String> {
    let mut addresses: Vec<String> = Vec::new();
    for claim in &receipt.claims {
        let behind = claim.figures.iter().filter_map(|figure| Some(&figure.excerpt.as_ref()?.link));
        for link in claim.sources.iter().chain(behind).map(|link| address(link)) {
            if !addresses.iter().any(|known| known == link) {
                addresses.push(link.to_owned());
            }
        }
    }
    addresses
}
