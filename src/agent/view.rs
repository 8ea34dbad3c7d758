//! A document as a tool shows it: a page at a time, or the passages that match.

use schemars::JsonSchema;
use serde::Deserialize;

use super::library::{Excerpt, Library};
use crate::prompt::data;
use crate::text;
use crate::web::Document;

const PAGE_CHARS: usize = 12_000;
const MAX_LINKS: usize = 40;
pub const FOUND_BYTES: usize = 5_000;

#[derive(Deserialize, JsonSchema)]
pub struct Part {
    /// From 1.
    page: Option<usize>,
    /// Keywords. Gives the best passages of the whole document instead of a page.
    find: Option<String>,
}

pub fn show(excerpt: &Excerpt) -> String {
    data(&format!("{} / {}\n\n{}", excerpt.title, excerpt.heading, excerpt.text), &excerpt.link)
}

/// One page of a document with the links on it, or the passages that match `find`.
pub fn view(
    document: &Document,
    link: &str,
    part: &Part,
    resolve: impl Fn(&str) -> Option<String>,
) -> Result<String, String> {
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
    let cut =
        document.partial.map(|why| format!(" This is not the whole document: {why}.")).unwrap_or_default();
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
