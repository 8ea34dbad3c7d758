//! Markdown as HTML in which nothing runs and nothing loads, with a mark after each claim that has a receipt.

use pulldown_cmark::{CowStr, Event, HeadingLevel, Tag, TagEnd, html};

use crate::text::{self, markdown, re};

pub struct Mark {
    pub line: usize,
    pub words: Vec<String>,
    pub html: String,
}

pub fn escape(text: &str) -> String {
    minijinja::HtmlEscape(&text::printable(text)).to_string()
}

/// Puts each mark where its claim's sentence ends, or failing that where its block does.
struct Marker<'m> {
    /// Each with how many of its words have gone by.
    waiting: Vec<(&'m Mark, usize)>,
}

impl Marker<'_> {
    fn take(&mut self, is_due: impl Fn(&Mark, usize) -> bool) -> Vec<Event<'static>> {
        let due = self.waiting.extract_if(.., |(mark, seen)| is_due(mark, *seen));
        due.map(|(mark, _)| Event::InlineHtml(mark.html.clone().into())).collect()
    }

    fn read(&mut self, words: &str, line: usize, may_mark: bool) -> Vec<Event<'static>> {
        let mut events = Vec::new();
        for piece in re!(r#"(?s).*?[.!?。][”"’')]*(?:\s+|$)|.+"#).find_iter(words).map(|piece| piece.as_str())
        {
            for word in text::words(piece) {
                let next = self
                    .waiting
                    .iter_mut()
                    .filter(|(mark, seen)| mark.line <= line && mark.words.get(*seen) == Some(&word));
                next.take(1).for_each(|(_, seen)| *seen += 1);
            }
            let sentence = piece.trim_end();
            events.push(Event::Text(sentence.to_owned().into()));
            if may_mark && re!(r#"[.!?。][”"’')]*$"#).is_match(sentence) {
                events.extend(self.take(|mark, seen| mark.line <= line && seen == mark.words.len()));
            }
            events.push(Event::Text(piece[sentence.len()..].to_owned().into()));
        }
        events
    }
}

/// `link` gives the address that a relative link has on the site, if it has one. Headings move down by `depth`.
pub fn render(document: &str, marks: &[Mark], depth: usize, link: impl Fn(&str) -> Option<String>) -> String {
    let document = text::printable(document);
    let ends: Vec<usize> = document.match_indices('\n').map(|(at, _)| at).collect();
    let line = |offset: usize| ends.partition_point(|end| *end < offset) + 1;
    let lower =
        |level: HeadingLevel| HeadingLevel::try_from(level as usize + depth).unwrap_or(HeadingLevel::H6);
    let mut marker = Marker { waiting: marks.iter().map(|mark| (mark, 0)).collect() };
    let (mut events, mut closers, mut is_in_row) = (Vec::new(), Vec::new(), false);
    let raw = |html: &str| Event::InlineHtml(CowStr::from(html.to_owned()));
    for (event, span) in markdown::parser(&document).into_offset_iter() {
        let last = line(span.end.saturating_sub(1));
        match event {
            Event::Text(words) => {
                events.extend(marker.read(&words, line(span.start), closers.is_empty() && !is_in_row))
            }
            Event::InlineHtml(tag) if re!(r"^<br ?/?>$").is_match(&tag) => events.push(Event::HardBreak),
            Event::Html(words) | Event::InlineHtml(words) => events.push(Event::Text(words)),
            Event::Start(Tag::HtmlBlock) => events.push(Event::Start(Tag::Paragraph)),
            Event::End(TagEnd::HtmlBlock) => events.push(Event::End(TagEnd::Paragraph)),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                let target = if re!(r"(?i)^https?://").is_match(&dest_url) {
                    Some(dest_url.to_string())
                } else {
                    link(&dest_url)
                };
                let (open, close) = match target.filter(|_| closers.is_empty()) {
                    Some(target) => {
                        (format!("<a href=\"{}\" rel=\"noreferrer nofollow\">", escape(&target)), "</a>")
                    }
                    None => ("<span class=\"unlinked\">".to_owned(), "</span>"),
                };
                events.push(raw(&open));
                closers.push(close);
            }
            Event::End(TagEnd::Link | TagEnd::Image) => events.extend(closers.pop().map(raw)),
            Event::Start(Tag::Heading { level, .. }) => events.push(raw(&format!("<{}>", lower(level)))),
            Event::End(TagEnd::Heading(level)) => events.push(raw(&format!("</{}>", lower(level)))),
            // A name that the text chose must not be an id of ours.
            Event::FootnoteReference(name) => {
                events.push(Event::FootnoteReference(format!("note-{name}").into()))
            }
            Event::Start(Tag::FootnoteDefinition(name)) => {
                events.push(Event::Start(Tag::FootnoteDefinition(format!("note-{name}").into())))
            }
            Event::Start(Tag::CodeBlock(_)) => {
                events.push(raw("<pre tabindex=\"0\"><code>"));
                closers.push("</code></pre>");
            }
            Event::End(TagEnd::CodeBlock) => events.extend(closers.pop().map(raw)),
            // Alignment would be written as inline style, which the page's policy forbids.
            Event::Start(Tag::Table(columns)) => {
                events.extend([
                    raw("<div class=\"scroll\" tabindex=\"0\">"),
                    Event::Start(Tag::Table(vec![pulldown_cmark::Alignment::None; columns.len()])),
                ]);
            }
            Event::End(TagEnd::Table) => events.extend([event, raw("</div>")]),
            Event::Start(Tag::TableRow | Tag::TableHead) => (is_in_row, _) = (true, events.push(event)),
            Event::End(TagEnd::TableRow | TagEnd::TableHead) => {
                let cell = events.len().saturating_sub(1);
                events.splice(cell..cell, marker.take(|mark, _| mark.line <= last));
                (is_in_row, _) = (false, events.push(event));
            }
            Event::End(TagEnd::Paragraph | TagEnd::Item) => {
                events.extend(marker.take(|mark, _| mark.line <= last).into_iter().chain([event]))
            }
            event => events.push(event),
        }
    }
    let mut page = String::new();
    html::push_html(&mut page, events.into_iter().chain(marker.take(|_, _| true)));
    page
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_mark_follows_its_own_sentence_or_row() {
        let mark = |line, words: &str| Mark {
            line,
            words: text::words(words).collect(),
            html: format!("<i>{line}</i>"),
        };
        let marks = [mark(1, "It is 3.5 m."), mark(1, "Dr. No has 7"), mark(5, "x 9")];
        let page = render(
            "It is 3.5 m ([a.](http://a)). Plain. Dr. No has **7**.\n\n| a | b |\n|-|-|\n| x | 9 |",
            &marks,
            0,
            |_| None,
        );
        assert!(
            page.contains("</a>).<i>1</i> Plain. Dr. No has <strong>7</strong>.<i>1</i></p>")
                && page.contains("<td>9<i>5</i></td>"),
            "{page}"
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_becomes_a_script_an_image_or_a_strange_link(
            text in r#"(<script>|<img src=x>|!\[a\]|\[a\]|\(javascript:x\)|\(http://a"onclick=x\)|<javascript:x>|\(//a\)|```|"|\n\n|\n|# |\x1b|\[\^"\]|: | ){0,14}"#
        ) {
            let page = render(&text, &[], 0, |_| None);
            let tags = re!(r#"</?(?:p|h\d|ul|li|em|code|pre|a|span|sup|div|br /)>|<pre tabindex="0">|<span class="unlinked">|<a href="(?:http|#)[^"<]*"(?: rel="[a-z ]+")?>|<(?:sup|div) class="[\w -]+"(?: id="note-[^"<]*")?>"#);
            prop_assert!(!tags.replace_all(&page, "").contains(['<', '\x1b']), "{page}");
        }
    }
}
