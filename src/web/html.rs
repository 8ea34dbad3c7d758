//! HTML to text, in one pass over the tokens: time is linear however the page is nested.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use super::Document;
use crate::text;

/// Elements whose content no reader sees as the page's text.
const HIDDEN: [&str; 8] = ["script", "style", "template", "svg", "noscript", "select", "iframe", "nav"];
const BLOCKS: &str = "p div section article header footer main aside ul ol dl dt dd table blockquote pre figure \
    figcaption caption form hr details summary address center body";

#[derive(Default)]
struct Reader {
    page: Document,
    /// The hidden element that we are in, and how deep.
    hidden: Option<(String, usize)>,
    in_title: bool,
    in_pre: bool,
    in_row: bool,
    /// The open link's target, and where its words start.
    link: Option<(String, usize)>,
}

pub fn read(html: &str) -> Document {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut reader = Reader::default();
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        match token {
            Token::StartTag(tag) => reader.start(&tag),
            Token::EndTag(tag) => reader.end(&String::from_utf8_lossy(&tag.name)),
            Token::String(words) => reader.words(&String::from_utf8_lossy(&words)),
            _ => {}
        }
    }
    let Document { title, text, links, .. } = reader.page;
    Document { title: text::one_line(&title), text: text.trim().to_owned(), links, ..Document::default() }
}

fn heading_level(name: &str) -> Option<usize> {
    name.strip_prefix('h')?.parse().ok().filter(|level| (1..=6).contains(level))
}

impl Reader {
    fn start(&mut self, tag: &StartTag<()>) {
        let name = String::from_utf8_lossy(&tag.name);
        if let Some((open, depth)) = &mut self.hidden {
            *depth += usize::from(*open == name && !tag.self_closing);
            return;
        }
        match &*name {
            _ if HIDDEN.contains(&&*name) && !tag.self_closing => self.hidden = Some((name.into_owned(), 1)),
            "title" => self.in_title = self.page.title.is_empty(),
            "a" => {
                let target =
                    tag.attributes.get(&b"href"[..]).map(|href| String::from_utf8_lossy(href).into_owned());
                self.link = target.map(|target| (target, self.page.text.len()));
            }
            "br" => self.separate("\n"),
            "li" if !self.in_row => {
                self.separate("\n");
                self.page.text.push_str("- ");
            }
            "tr" => {
                self.in_row = false;
                self.separate("\n");
                self.in_row = true;
            }
            "td" | "th" if !self.page.text.ends_with('\n') => self.page.text.push_str(" | "),
            // Keeps 10<sup>2</sup> from reading as 102.
            "sup" if self.page.text.ends_with(|c: char| c.is_ascii_digit()) => self.page.text.push('^'),
            _ => {
                self.in_pre |= name == "pre";
                self.block(&name);
                if let Some(level) = heading_level(&name).filter(|_| !self.in_row) {
                    self.page.text.push_str(&format!("{} ", "#".repeat(level)));
                }
            }
        }
    }

    fn end(&mut self, name: &str) {
        if let Some((open, depth)) = &mut self.hidden {
            *depth -= usize::from(open == name);
            if *depth == 0 {
                self.hidden = None;
            }
            return;
        }
        match name {
            "title" => self.in_title = false,
            "pre" => self.in_pre = false,
            "tr" | "table" => self.in_row = false,
            "a" => {
                if let Some((target, start)) = self.link.take() {
                    let words = text::clip(self.page.text.get(start..).unwrap_or_default(), 120);
                    self.page.links.push((text::one_line(&words), target));
                }
            }
            _ => {}
        }
        self.block(name);
    }

    fn block(&mut self, name: &str) {
        if name == "li"
            || heading_level(name).is_some()
            || BLOCKS.split_whitespace().any(|block| block == name)
        {
            self.separate(if name == "li" { "\n" } else { "\n\n" });
        }
    }

    /// Ends the line or the paragraph, but keeps a table's row, and a marker and its words, on one line.
    fn separate(&mut self, gap: &str) {
        let text = &mut self.page.text;
        if text.ends_with("\n- ") || text.ends_with("# ") {
            return;
        }
        text.truncate(text.trim_end_matches(' ').len());
        if self.in_row && !text.ends_with('\n') {
            text.push(' ');
        }
        while !self.in_row && !text.ends_with(gap) {
            text.push('\n');
        }
    }

    fn words(&mut self, words: &str) {
        let text = &mut self.page.text;
        match () {
            () if self.hidden.is_some() => {}
            () if self.in_title => self.page.title.push_str(words),
            () if self.in_pre => text.push_str(words),
            () => {
                for c in words.chars().filter(|&c| c != '\u{ad}') {
                    if !c.is_whitespace() {
                        text.push(c);
                    } else if !text.ends_with([' ', '\n']) {
                        text.push(' ');
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_keeps_its_words_and_shape_and_loses_the_rest() {
        let page = read(
            "<title>T &amp; U</title><script>if (a<b) '</p>'</script><nav><nav>x</nav>menu</nav><h2>Cost</h2>\
             <p>It is\n <b>10</b><sup>2</sup>, <a href='/x'>see here</a>.<ul><li><p>one</p><li>two</ul>\
             <table><tr><th>a<th>b<tr><td><p>1</p><td>2</table>",
        );
        assert_eq!(page.title, "T & U");
        assert_eq!(page.text, "## Cost\n\nIt is 10^2, see here.\n\n- one\n\n- two\n\na | b\n1  | 2");
        assert_eq!(page.links, [("see here".to_owned(), "/x".to_owned())]);
    }

    #[test]
    fn deep_nesting_is_no_trouble() {
        assert_eq!(read(&format!("{}deep", "<div>".repeat(50_000))).text, "deep");
    }
}
