//! What an HTML tag says about its content: whether it is a block, raised or hidden.

use std::borrow::Cow;

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use crate::text::re;

pub type Tag = StartTag<usize>;

/// Elements whose content no reader sees as the page's text.
const HIDDEN: [&str; 9] =
    ["script", "style", "template", "svg", "noscript", "select", "iframe", "nav", "ix:header"];
const BLOCKS: &str = "p div section article header footer main aside ul ol li dl dt dd blockquote pre figure \
    figcaption form hr details summary address center body table caption thead tbody tfoot tr td th";
/// Elements that have no content, and those that a script shows once the page has loaded.
const NEVER_HIDDEN: &str = "area base br col embed hr img input link meta param source track wbr html body";

pub fn tokens(html: &str) -> impl Iterator<Item = Token<usize>> {
    let mut emitter = DefaultEmitter::<usize>::new_with_span();
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(html, emitter).flatten()
}

pub fn attribute<'a>(tag: &'a Tag, name: &str) -> Option<Cow<'a, str>> {
    tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value))
}

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|other| other == name)
}

pub fn is_heading(name: &str) -> bool {
    matches!(name, "h1" | "h2" | "h3" | "h4" | "h5" | "h6")
}

pub fn is_block(name: &str) -> bool {
    is_heading(name) || is_among(name, BLOCKS)
}

/// Company filings raise their footnote marks with a style, and seldom with `<sup>`.
pub fn is_raised(name: &str, tag: &Tag) -> bool {
    let raises = re!(r"(?i)vertical-align\s*:\s*super|position\s*:\s*relative\s*;\s*top\s*:\s*-[0-9.]*[1-9]");
    name == "sup"
        || (matches!(name, "span" | "font")
            && attribute(tag, "style").is_some_and(|style| raises.is_match(&style)))
}

pub fn is_hidden(name: &str, tag: &Tag) -> bool {
    let style = attribute(tag, "style").unwrap_or_default();
    // An invisible cell still takes up its column, so only invisible text is left out.
    let hides = HIDDEN.contains(&name)
        || attribute(tag, "hidden").is_some_and(|value| value != "until-found")
        || re!(r"(?i)(?:^|[;\s])display\s*:\s*none").is_match(&style)
        || (matches!(name, "span" | "font") && re!(r"(?i)visibility\s*:\s*hidden").is_match(&style));
    hides && !is_among(name, NEVER_HIDDEN)
}

/// An element whose end is being waited for.
pub struct OpenElement {
    name: String,
    /// How many elements of its name are open, counting itself.
    depth: usize,
    /// How many tables and lists are open inside it.
    containers: usize,
}

impl OpenElement {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), depth: 1, containers: 0 }
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name == name
    }

    /// Takes note of a start tag, and says whether it ends the element. HTML lets some end tags be left out.
    pub fn ends_at_start(&mut self, name: &str) -> bool {
        let followers = match &*self.name {
            "p" => BLOCKS,
            "li" => "li",
            "dt" | "dd" => "dt dd",
            "td" | "th" => "td th tr tbody tfoot",
            "tr" => "tr tbody tfoot",
            "thead" | "tbody" => "tbody tfoot",
            _ => "",
        };
        if self.containers == 0 && is_among(name, followers) {
            return true;
        }
        self.containers += usize::from(is_container(name));
        self.depth += usize::from(self.name == name && followers.is_empty());
        false
    }

    /// Takes note of an end tag, and says whether it ends the element.
    pub fn ends_at_end(&mut self, name: &str) -> bool {
        let may_lack_end = is_among(&self.name, "p li dt dd td th tr thead tbody");
        if self.containers == 0 && may_lack_end {
            return self.name == name || is_container(name) || (self.name == "p" && is_block(name));
        }
        self.containers = self.containers.saturating_sub(usize::from(is_container(name)));
        self.depth -= usize::from(self.name == name && !may_lack_end);
        self.depth == 0
    }
}

fn is_container(name: &str) -> bool {
    matches!(name, "table" | "ul" | "ol" | "dl")
}
