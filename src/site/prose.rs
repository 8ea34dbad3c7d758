//! Markdown as HTML in which nothing runs and nothing loads, with a mark after each claim that has a receipt.

use base64::prelude::{BASE64_STANDARD, Engine};
use pulldown_cmark::{CowStr, Event, HeadingLevel, Tag, TagEnd, TextMergeWithOffset, html};

use crate::text::markup::escape;
use crate::text::{self, ReferenceNumbers, images, markdown, re};

pub struct Mark {
    pub line: usize,
    pub words: Vec<String>,
    pub html: String,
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

/// The link to a heading, from the anchor that GitHub gives it. An id that the text chose must not be one of ours.
pub fn heading_link(anchor: &str) -> String {
    let anchor = percent_encoding::percent_decode_str(anchor).decode_utf8_lossy().to_lowercase();
    format!("#section-{}", re!(r"[^\w -]").replace_all(anchor.trim(), "").replace(' ', "-"))
}

fn raw(html: impl Into<String>) -> Event<'static> {
    Event::InlineHtml(CowStr::from(html.into()))
}

fn anchor(target: &str) -> String {
    format!("<a href=\"{}\" rel=\"noreferrer nofollow\">", escape(target))
}

/// Makes a link of each web address in some text.
fn with_links<'e>(event: Event<'e>) -> Vec<Event<'e>> {
    let Event::Text(words) = &event else { return vec![event] };
    let (mut events, mut done) = (Vec::new(), 0);
    for span in markdown::url_spans(words) {
        events.push(Event::Text(words[done..span.start].to_owned().into()));
        events.push(raw(format!("{}{}</a>", anchor(&words[span.clone()]), escape(&words[span.clone()]))));
        done = span.end;
    }
    events.push(Event::Text(words[done..].to_owned().into()));
    events
}

/// The picture is put into the page itself. As an image, an SVG file can neither run nor load anything.
fn picture(bytes: &[u8], alt: &str) -> Option<String> {
    let (media_type, data) = (images::media_type(bytes)?, BASE64_STANDARD.encode(bytes));
    let alt = escape(&images::description(bytes).unwrap_or(alt.to_owned()));
    Some(format!(
        "<span class=\"picture\" tabindex=\"0\"><img alt=\"{alt}\" src=\"data:{media_type};base64,{data}\"></span>"
    ))
}

/// `link` gives the address that a relative link has on the site, and `image` the bytes of a picture, if they have
/// any. Headings move down by `depth`.
pub fn render(
    document: &str,
    marks: &[Mark],
    depth: usize,
    link: &dyn Fn(&str) -> Option<String>,
    image: &dyn Fn(&str) -> Option<Vec<u8>>,
) -> String {
    let document = text::printable(document);
    let ends: Vec<usize> = document.match_indices('\n').map(|(at, _)| at).collect();
    let line = |offset: usize| ends.partition_point(|end| *end < offset) + 1;
    let lower =
        |level: HeadingLevel| HeadingLevel::try_from(level as usize + depth).unwrap_or(HeadingLevel::H6);
    let mut marker = Marker { waiting: marks.iter().map(|mark| (mark, 0)).collect() };
    let (mut events, mut closers, mut is_in_row) = (Vec::new(), Vec::new(), false);
    let (mut heads, mut column, mut is_in_head) = (Vec::<String>::new(), 0, false);
    let numbers = ReferenceNumbers::of(&document);
    let mut parsed = TextMergeWithOffset::new(markdown::parser(&document).into_offset_iter());
    while let Some((event, span)) = parsed.next() {
        let last = line(span.end.saturating_sub(1));
        match event {
            Event::Text(words) if closers.is_empty() => {
                events.extend(
                    marker.read(&words, line(span.start), !is_in_row).into_iter().flat_map(with_links),
                );
            }
            Event::Text(words) => events.extend(marker.read(&words, line(span.start), false)),
            Event::InlineHtml(tag) if re!(r"^<br ?/?>$").is_match(&tag) => events.push(Event::HardBreak),
            Event::Html(words) | Event::InlineHtml(words) => events.push(Event::Text(words)),
            Event::Start(Tag::HtmlBlock) => events.push(Event::Start(Tag::Paragraph)),
            Event::End(TagEnd::HtmlBlock) => events.push(Event::End(TagEnd::Paragraph)),
            Event::Start(Tag::Image { dest_url, .. })
                if let Some(html) = image(&dest_url)
                    .and_then(|bytes| picture(&bytes, &markdown::plain(&document[span.clone()]))) =>
            {
                events.push(raw(html));
                parsed.find(|(event, end)| *event == Event::End(TagEnd::Image) && *end == span);
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                let target = match dest_url.strip_prefix('#') {
                    Some(heading) => Some(heading_link(heading)),
                    None if text::is_web_link(&dest_url) => Some(dest_url.to_string()),
                    None => link(&dest_url),
                };
                let (open, close) = match target.filter(|_| closers.is_empty()) {
                    Some(target) => (anchor(&target), "</a>"),
                    None => ("<span class=\"unlinked\">".to_owned(), "</span>"),
                };
                events.push(raw(open));
                // On paper a link leads nowhere, so there it shows the number of its reference.
                let number = numbers.get(&dest_url, span.start);
                closers.push(match number {
                    Some(number) => format!("{close}<sup class=\"reference\">[{number}]</sup>"),
                    None => close.to_owned(),
                });
            }
            Event::End(TagEnd::Link | TagEnd::Image) => events.extend(closers.pop().map(raw)),
            Event::Start(Tag::Heading { level, .. }) => {
                let id = heading_link(&markdown::plain(&document[span]));
                events.push(raw(format!("<{} id=\"{}\">", lower(level), escape(&id[1..]))));
            }
            Event::End(TagEnd::Heading(level)) => {
                events.extend(marker.take(|mark, _| mark.line <= last));
                events.push(raw(format!("</{}>", lower(level))));
            }
            // A name that the text chose must not be an id of ours.
            Event::FootnoteReference(name) => {
                events.push(Event::FootnoteReference(format!("note-{name}").into()))
            }
            Event::Start(Tag::FootnoteDefinition(name)) => {
                events.push(Event::Start(Tag::FootnoteDefinition(format!("note-{name}").into())))
            }
            Event::Start(Tag::CodeBlock(_)) => {
                events.push(raw("<pre tabindex=\"0\"><code>"));
                closers.push("</code></pre>".to_owned());
            }
            Event::End(TagEnd::CodeBlock) => events.extend(closers.pop().map(raw)),
            // Alignment would be written as inline style, which the page's policy forbids.
            Event::Start(Tag::Table(columns)) => {
                heads.clear();
                // On a narrow screen, each row of a wide table is stacked, with the heads beside its cells.
                events.push(raw(format!(
                    "<div class=\"scroll{}\" tabindex=\"0\">",
                    if columns.len() > 2 { " wide" } else { "" }
                )));
                events.push(Event::Start(Tag::Table(vec![pulldown_cmark::Alignment::None; columns.len()])));
            }
            Event::End(TagEnd::Table) => events.extend([event, raw("</div>")]),
            Event::Start(Tag::TableRow | Tag::TableHead) => {
                (is_in_row, is_in_head, column) = (true, event == Event::Start(Tag::TableHead), 0);
                events.push(event);
            }
            Event::Start(Tag::TableCell) if is_in_head => {
                heads.push(markdown::plain(&document[span]));
                events.push(raw("<th scope=\"col\"><span>"));
            }
            Event::Start(Tag::TableCell) => {
                events.push(raw(format!(
                    "<td data-head=\"{}\"><span>",
                    escape(heads.get(column).map_or("", String::as_str))
                )));
                column += 1;
            }
            Event::End(TagEnd::TableCell) => {
                events.push(raw(if is_in_head { "</span></th>" } else { "</span></td>" }))
            }
            Event::End(TagEnd::TableRow | TagEnd::TableHead) => {
                let cell = events.len().saturating_sub(1);
                events.splice(cell..cell, marker.take(|mark, _| mark.line <= last));
                is_in_row = false;
                events.push(event);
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
            &|_| None,
            &|_| None,
        );
        assert!(
            page.contains("</a>).<i>1</i> Plain. Dr. No has <strong>7</strong>.<i>1</i></p>")
                && page.contains("<span>9<i>5</i></span></td>"),
            "{page}"
        );
    }

    #[test]
    fn a_link_to_a_heading_and_a_bare_address_are_links() {
        let page = render(
            "See [this](#what-we-know) and http://a.example/x_y.\n\n## What we *know*?",
            &[],
            0,
            &|_| None,
            &|_| None,
        );
        assert_eq!(page.matches("section-what-we-know\"").count(), 2, "{page}");
        assert!(page.contains("x_y</a>."), "{page}");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_becomes_a_script_an_image_or_a_strange_link(
            text in r#"(<script>|<img src=x>|!\[a\]|\[a\]|\(javascript:x\)|\(http://a"onclick=x\)|<javascript:x>|\(//a\)|```|"|\n\n|\n|# |\x1b|\[\^"\]|: | ){0,14}"#
        ) {
            let page = render(&text, &[], 0, &|_| None, &|_| None);
            let tags = re!(r#"</?(?:p|h\d|ul|li|em|code|pre|a|span|sup|div|br /)>|<h\d id="section-[^"<]*">|<pre tabindex="0">|<span class="unlinked">|<a href="(?:http|#)[^"<]*"(?: rel="[a-z ]+")?>|<(?:sup|div) class="[\w -]+"(?: id="note-[^"<]*")?>"#);
            prop_assert!(!tags.replace_all(&page, "").contains(['<', '\x1b']), "{page}");
        }
    }
}
