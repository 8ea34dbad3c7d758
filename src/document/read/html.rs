//! HTML, in one pass over the tokens: time is linear however the page is nested.

use html5gum::Token;
use url::Url;

use super::barrier::{self, Barrier};
use super::html_tags::{self as tags, OpenElement, Tag, attribute};
use super::layout::{self, OpenTable};
use super::{cells, plain};
use crate::document::{Block, Document, Grid, Location, Origin, Prose};
use crate::text::{self, re};

pub const LONGEST_LINK_WORDS: usize = 120;
/// A page that waits longer is meant to be read first.
const LONGEST_REDIRECT_SECONDS: f32 = 10.0;

/// `Err` says why the page is not the document that was asked for.
pub fn read(html: &str) -> Result<Document, String> {
    let mut page = parse(html, None);
    layout::number_blocks(&mut page.blocks);
    match barrier::detect(&page, html) {
        Some(Barrier::Whole(why)) => Err(why.into()),
        Some(Barrier::Part(why)) => Ok(Document { partial: Some(why.into()), ..page }),
        None => Ok(page),
    }
}

/// With a `first_line`, as for HTML inside Markdown, paragraphs are placed by line. Nothing is numbered yet.
pub fn parse(html: &str, first_line: Option<u32>) -> Document {
    let mut reader = HtmlReader { line: first_line, ..HtmlReader::default() };
    let mut counted = 0;
    for token in tags::tokens(html) {
        match token {
            Token::StartTag(tag) => {
                reader.count_lines(html, &mut counted, tag.span.end);
                reader.start(&String::from_utf8_lossy(&tag.name), &tag);
            }
            Token::EndTag(tag) => {
                reader.count_lines(html, &mut counted, tag.span.end);
                reader.end(&String::from_utf8_lossy(&tag.name));
            }
            Token::String(words) => reader.words(&String::from_utf8_lossy(&words)),
            _ => {}
        }
    }
    reader.end_paragraph();
    while !reader.tables.is_empty() {
        reader.end_table();
    }
    Document { title: text::one_line(&reader.page.title), ..reader.page }
}

/// The target of a `<meta http-equiv=refresh>` that a browser would soon follow, as it is written.
pub fn redirect(html: &str) -> Option<String> {
    let mut in_noscript = false;
    for token in tags::tokens(html) {
        match token {
            Token::StartTag(tag) if *tag.name == b"noscript" => in_noscript = true,
            Token::EndTag(tag) if *tag.name == b"noscript" => in_noscript = false,
            Token::StartTag(tag) if !in_noscript && is_refresh(&tag) => {
                return refresh_target(&attribute(&tag, "content")?);
            }
            _ => {}
        }
    }
    None
}

fn is_refresh(tag: &Tag) -> bool {
    *tag.name == b"meta"
        && attribute(tag, "http-equiv").is_some_and(|name| name.eq_ignore_ascii_case("refresh"))
}

fn refresh_target(content: &str) -> Option<String> {
    let parts = re!(r"(?i)^\s*([0-9.]+)\s*[;,\s]\s*(?:url\s*=)?(.*)").captures(content)?;
    let target = parts[2].trim().trim_matches(['\'', '"']);
    let is_soon = parts[1].parse::<f32>().ok()? <= LONGEST_REDIRECT_SECONDS;
    (is_soon && !target.is_empty()).then(|| target.to_owned())
}

#[derive(Default)]
struct HtmlReader {
    page: Document,
    /// The paragraph that is being read.
    text: String,
    /// The line that has been reached, and the one where `text` starts, if lines are counted.
    line: Option<u32>,
    text_line: Option<u32>,
    tables: Vec<OpenTable>,
    hidden: Option<OpenElement>,
    /// The open superscript, and where it starts in `text`.
    raised: Option<(OpenElement, usize)>,
    /// The open link's words and target.
    link: Option<(String, String)>,
    base: Option<Url>,
    in_title: bool,
    /// How many authors the metadata has named so far.
    authors: usize,
    in_heading: bool,
    in_pre: bool,
    in_caption: bool,
    in_table_head: bool,
    /// Whether the open cell is a `<td>` outside `<thead>`, whose text shows that its row is not a head.
    in_body_cell: bool,
}

impl HtmlReader {
    fn count_lines(&mut self, html: &str, counted: &mut usize, end: usize) {
        if let (Some(line), Some(passed)) = (&mut self.line, html.get(*counted..end)) {
            *line += passed.matches('\n').count() as u32;
            *counted = end;
        }
    }

    /// An author is better than the name of the site, whichever comes first.
    fn read_metadata(&mut self, tag: &Tag) {
        let name = attribute(tag, "name").or(attribute(tag, "property")).unwrap_or_default().to_lowercase();
        let content = text::clip(&text::one_line(&attribute(tag, "content").unwrap_or_default()), 120);
        match name.as_str() {
            _ if content.is_empty() || content.contains("://") => {}
            "author" | "citation_author" | "dc.creator" => {
                self.authors += 1;
                match (self.authors, &mut self.page.author) {
                    (1, author) => *author = Some(content),
                    (2, Some(first)) if *first != content => first.push_str(" et al."),
                    _ => {}
                }
            }
            "og:site_name" | "citation_publisher" | "dc.publisher" => {
                _ = self.page.author.get_or_insert(content)
            }
            "article:published_time" | "citation_publication_date" | "citation_date" | "dc.date" | "date" => {
                let day = text::re!(r"^[12]\d{3}(?:[-/]\d\d){0,2}")
                    .find(&content)
                    .map(|day| day.as_str().replace('/', "-"));
                self.page.date = self.page.date.take().or(day);
            }
            _ => {}
        }
    }

    fn start(&mut self, name: &str, tag: &Tag) {
        if name == "meta" {
            self.read_metadata(tag);
        }
        if let Some(hidden) = &mut self.hidden {
            if tag.self_closing || !hidden.ends_at_start(name) {
                return;
            }
            self.hidden = None;
        }
        if tags::is_hidden(name, tag) {
            self.hidden = (!tag.self_closing).then(|| OpenElement::new(name));
            return;
        }
        if tags::is_block(name) {
            self.end_paragraph();
            self.in_heading |= tags::is_heading(name);
            self.start_block(name, tag);
        } else if let Some((raised, _)) = &mut self.raised {
            raised.ends_at_start(name);
        } else if tags::is_raised(name, tag) && !tag.self_closing {
            self.raised = Some((OpenElement::new(name), self.text.len()));
        }
        match name {
            "title" => self.in_title = self.page.title.is_empty(),
            "base" if self.base.is_none() => {
                self.base = attribute(tag, "href").and_then(|href| href.parse().ok())
            }
            "a" => self.link = attribute(tag, "href").map(|href| (String::new(), href.into_owned())),
            "br" if self.text.ends_with('\n') && !self.in_pre => self.end_paragraph(),
            "br" if self.line.is_some() || self.in_heading => self.words(" "),
            "br" if !self.text.is_empty() => self.text.push('\n'),
            _ => {}
        }
    }

    fn start_block(&mut self, name: &str, tag: &Tag) {
        let span = |name: &str| attribute(tag, name).and_then(|count| count.trim().parse::<usize>().ok());
        if matches!(name, "table" | "tr" | "td" | "th") {
            self.in_caption = false;
            self.in_heading = false;
            self.in_body_cell = name == "td" && !self.in_table_head;
        }
        match (name, self.tables.last_mut()) {
            ("pre", _) => self.in_pre = true,
            ("p" | "li", _) => self.in_heading = false,
            ("table", _) => self.tables.push(OpenTable::default()),
            ("caption", Some(_)) => self.in_caption = true,
            ("thead" | "tbody" | "tfoot", _) => self.in_table_head = name == "thead",
            ("tr", Some(table)) => table.start_row(true),
            ("td" | "th", Some(table)) => {
                // A `rowspan` of 0 reaches to the end of the table.
                let rows = span("rowspan").map_or(1, |rows| if rows == 0 { usize::MAX } else { rows });
                table.start_cell(self.page.blocks.len(), span("colspan").unwrap_or(1), rows);
            }
            _ => {}
        }
    }

    fn end(&mut self, name: &str) {
        if let Some(hidden) = &mut self.hidden {
            let is_own = hidden.is_named(name);
            if !hidden.ends_at_end(name) {
                return;
            }
            self.hidden = None;
            if is_own {
                return;
            }
        }
        if self.raised.as_mut().is_some_and(|(raised, _)| raised.ends_at_end(name)) {
            self.end_superscript();
        }
        if tags::is_block(name) {
            self.end_paragraph();
            self.in_heading &= !tags::is_heading(name);
        }
        match name {
            "title" => self.in_title = false,
            "pre" => self.in_pre = false,
            "caption" => self.in_caption = false,
            "thead" => self.in_table_head = false,
            "table" => self.end_table(),
            "a" => self.end_link(),
            _ => {}
        }
    }

    fn words(&mut self, words: &str) {
        if self.hidden.is_some() {
            return;
        }
        if self.in_title {
            self.page.title.push_str(words);
            return;
        }
        if let Some((link_words, _)) = &mut self.link {
            link_words.push_str(words);
        }
        // Soft hyphens and spaces without width are not seen.
        for c in words.chars().filter(|c| !matches!(c, '\u{ad}' | '\u{200b}' | '\u{feff}')) {
            if self.text.is_empty() {
                self.text_line = self.line;
            }
            if self.in_pre || !c.is_whitespace() {
                self.text.push(c);
            } else if c == '\n' && self.line.is_some() {
                self.text.push('\n');
            } else if !self.text.is_empty() && !self.text.ends_with([' ', '\n']) {
                self.text.push(' ');
            }
        }
    }

    fn end_link(&mut self) {
        let Some((words, target)) = self.link.take() else { return };
        let resolved = self.base.as_ref().and_then(|base| base.join(&target).ok());
        let words = text::clip(&text::one_line(&words), LONGEST_LINK_WORDS);
        self.page.links.push((words, resolved.map_or(target, String::from)));
    }

    fn end_superscript(&mut self) {
        if let Some((_, start)) = self.raised.take() {
            cells::mark_superscript(&mut self.text, start, !self.tables.is_empty());
        }
    }

    fn end_paragraph(&mut self) {
        self.end_superscript();
        let written = std::mem::take(&mut self.text);
        let text = written.trim();
        if text.is_empty() {
            return;
        }
        match self.tables.last_mut() {
            Some(table) if self.in_caption => {
                table.caption.push_str(if table.caption.is_empty() { "" } else { " " });
                table.caption.push_str(&text::one_line(text));
                return;
            }
            Some(table) if self.in_body_cell => table.mark_as_body(),
            None if self.in_pre => return self.push_preformatted(&written),
            _ => {}
        }
        let blank_lines = written[..written.len() - written.trim_start().len()].matches('\n').count() as u32;
        let location =
            self.text_line.map_or(Location::Paragraph(0), |line| Location::Line(line + blank_lines));
        let prose = Prose { text: text.to_owned(), location };
        self.page.blocks.push(if self.in_heading { Block::Heading(prose) } else { Block::Paragraph(prose) });
    }

    fn push_preformatted(&mut self, text: &str) {
        for mut block in plain::blocks(text, self.text_line.unwrap_or(1), plain::LineKind::Text) {
            match &mut block {
                _ if self.line.is_some() => {}
                Block::Heading(prose) | Block::Paragraph(prose) => prose.location = Location::Paragraph(0),
                Block::Table(table) => table.origin = Origin::Grid { grid: Grid::Table(0), first_column: 1 },
            }
            self.page.blocks.push(block);
        }
    }

    fn end_table(&mut self) {
        self.in_caption = false;
        self.in_table_head = false;
        let held_text = self.tables.pop().is_some_and(|table| table.close(&mut self.page.blocks));
        if let Some(outer) = self.tables.last_mut() {
            outer.holds_table |= held_text;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::outline::outline;
    use super::*;

    #[test]
    fn a_page_keeps_its_words_and_shape_and_loses_the_rest() {
        let page = read(
            "<title>T &amp; U</title><base href='https://a.example/b/'><script>if (a<b) '</p>'</script>\
             <nav><nav>x</nav>menu</nav><h2>Cost</h2><p hidden>no<p>It is\n <b>10</b><sup>2</sup>, \
             <a href='x'>see here</a>.<ul><li style='display: none'>no<li><p>one</p></ul>\
             <table><tr><td>•<td>two<tr><td>•<td>three</table>",
        )
        .unwrap();
        assert_eq!(page.title, "T & U");
        let expected = [
            "paragraph 1: # Cost",
            "paragraph 2: It is 10^2, see here.",
            "paragraph 3: one",
            "paragraph 4: • two",
            "paragraph 5: • three",
        ];
        assert_eq!(outline(&page), expected);
        assert_eq!(page.links, [("see here".to_owned(), "https://a.example/b/x".to_owned())]);
    }

    #[test]
    fn a_filing_has_one_column_for_each_year() {
        let page = "<table><tr><td/><td/><td/><td/><td/><td/><td/><td/><td/>\
            <tr><td><td><td colspan=7>Year ended<tr><td><td><td colspan=3>2019<td><td colspan=3>2018\
            <tr><td>Sales<sup>(1)</sup><td>&nbsp;<td>$<td><ix:nonFraction>1,200</ix:nonFraction><td><td><td>$<td>(30<td>)\
            <tr><td colspan=9>&nbsp;<tr><td>Costs<td style='display:none'><td><td colspan=2>45<sup>2</sup><td><td><td colspan=2>—<td>\
            <tr><td>Margin<td><td><td>27<td>%<td><td><td>(4<td>)%</table>";
        let expected = [
            "table 1, row 1, column 1: |Year ended|Year ended",
            "table 1, row 2, column 1: |2019|2018",
            "table 1, row 3, column 1: Sales [1]|$1,200|$(30)",
            "table 1, row 4, column 1: Costs|45 [2]|—",
            "table 1, row 5, column 1: Margin|27%|(4)%",
        ];
        assert_eq!(outline(&read(page).unwrap())[1..], expected);
    }

    #[test]
    fn labels_span_and_numbers_do_not_even_inside_a_layout_table() {
        let page = "<table><tr><td>Menu<td><table><caption>Wells</caption><tr><th>Town<th>Old<th>New\
            <tr><th rowspan=2>Ash<td>1<td rowspan=2>2<tr><td>3<tr><td>Elm<td colspan=2>4</table></table>";
        let expected = [
            "paragraph 1: Menu",
            "table \"Wells\", 1 marked",
            "table 1, row 1, column 1: Town|Old|New",
            "table 1, row 2, column 1: Ash|1|2",
            "table 1, row 3, column 1: Ash|3",
            "table 1, row 4, column 1: Elm|4",
        ];
        assert_eq!(outline(&read(page).unwrap()), expected);
    }

    #[test]
    fn barriers_and_redirects_are_noticed() {
        assert_eq!(read("<p>Checking your browser").unwrap_err(), "it answers with a browser check");
        assert_eq!(read("<h2>Abstract</h2>Wells").unwrap().partial.unwrap(), "only its abstract is there");
        let meta = |seconds: u32| format!("<meta http-equiv=Refresh content=\"{seconds}; URL='/next'\">");
        assert_eq!(redirect(&meta(0)).as_deref(), Some("/next"));
        assert_eq!(redirect(&meta(60)), None);
        assert_eq!(redirect(&format!("<noscript>{}</noscript>", meta(0))), None);
    }

    #[test]
    fn deep_nesting_is_no_trouble() {
        for tag in ["<div>", "<table><tr><td>"] {
            assert_eq!(
                outline(&read(&format!("{}deep", tag.repeat(20_000))).unwrap()),
                ["paragraph 1: deep"]
            );
        }
    }
}
