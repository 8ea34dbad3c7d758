//! A document as a tool shows it: a page at a time, or the passages that match.

use super::arguments::DocumentPart;
use super::library::{Library, table_pin, title};
use super::output::{ToolError, View};
use crate::document::render::{table_head, table_row};
use crate::document::{Block, Document, Heads, Location, Prose, Table, fragment, pieces};

use crate::text;

const PAGE_BYTES: usize = 12_000;
const MAX_LINKS: usize = 40;
const MAX_CONTENTS: usize = 40;
pub const FOUND_BYTES: usize = 5_000;

fn matching_passages(document: Document, link: &str, keywords: &str) -> View {
    let mut library = Library::default();
    library.add(link.to_owned(), document, true);
    View::Matches { link: link.to_owned(), excerpts: library.find(keywords, FOUND_BYTES) }
}

/// A file letter for letter, as one needs it in order to edit it or to copy its links.
pub fn view_plain_text(file: &str, link: &str, part: &DocumentPart) -> Result<View, ToolError> {
    if let Some(keywords) = part.keywords() {
        let blocks = vec![Block::Paragraph(Prose { text: file.to_owned(), location: Location::Line(1) })];
        return Ok(matching_passages(Document { blocks, ..Document::default() }, link, keywords));
    }
    let pages: Vec<&str> = pieces(file, PAGE_BYTES).into_iter().map(|piece| &file[piece]).collect();
    let (number, words) = requested_page(&pages, link, part)?;
    let text = format!("{link}\n\n{words}");
    Ok(View::Page { link: link.to_owned(), text, number, page_count: pages.len(), why_partial: None })
}

/// One page of a document with the links on it, or the passages that match `find`.
pub fn view_document(
    document: &Document,
    link: &str,
    part: &DocumentPart,
    resolve: impl Fn(&str) -> Option<String>,
) -> Result<View, ToolError> {
    if document.blocks.is_empty() {
        return Err(format!("{link} has no text; it may need a browser to show any"));
    }
    if let Some(keywords) = part.keywords() {
        return Ok(matching_passages(document.clone(), link, keywords));
    }
    let Pages { pages, contents, .. } = Pages::of(document);
    let (number, words) = requested_page(&pages, link, part)?;
    let links = document
        .links
        .iter()
        .filter(|(label, target)| label.len() > 2 && !target.starts_with('#') && words.contains(label));
    let links: String = links
        .filter_map(|(label, target)| Some(format!("\n- {label}: {}", resolve(target)?)))
        .take(MAX_LINKS)
        .collect();
    let mut body = format!("{}\n\n{}", title(document, link), words.trim_end());
    if !links.is_empty() {
        body += &format!("\n\nLinks:{links}");
    }
    if pages.len() > 2 && contents.len() > 1 && part.page.unwrap_or(1) <= 1 {
        body += &format!("\n\nContents:{}", contents[..contents.len().min(MAX_CONTENTS)].concat());
    }
    let why_partial = document.partial.clone();
    Ok(View::Page { link: link.to_owned(), text: body, number, page_count: pages.len(), why_partial })
}

/// The number and the text of the page that is asked for.
fn requested_page<'p>(
    pages: &'p [impl AsRef<str>],
    link: &str,
    part: &DocumentPart,
) -> Result<(usize, &'p str), ToolError> {
    let number = part.page.unwrap_or(1).max(1);
    match pages.get(number - 1) {
        Some(page) => Ok((number, page.as_ref())),
        None => Err(format!("{link} has only {}", text::count(pages.len(), "page"))),
    }
}

/// A document laid out as Markdown, with the pin of each place before it.
#[derive(Default)]
struct Pages {
    pages: Vec<String>,
    /// Each heading with its page.
    contents: Vec<String>,
    last_pin: String,
}

impl Pages {
    fn of(document: &Document) -> Self {
        let mut pages = Self::default();
        for block in &document.blocks {
            match block {
                Block::Heading(prose) => {
                    pages.push_prose("## ", prose);
                    pages.contents.push(format!(
                        "\n- {}: page {}",
                        text::clip(&text::one_line(&prose.text), 80),
                        pages.pages.len()
                    ));
                }
                Block::Paragraph(prose) => pages.push_prose("", prose),
                Block::Table(table) => pages.push_table(table),
            }
        }
        pages
    }

    /// Starts a new page if `bytes` more would not fit, and says whether it did.
    fn make_room(&mut self, bytes: usize) -> bool {
        let is_full =
            self.pages.last().is_none_or(|page| !page.is_empty() && page.len() + bytes > PAGE_BYTES);
        if is_full {
            self.pages.push(String::new());
            self.last_pin.clear();
        }
        is_full
    }

    fn write(&mut self, text: &str) {
        if let Some(page) = self.pages.last_mut() {
            page.push_str(text);
        }
    }

    fn write_pin(&mut self, pin: String, gap: &str) {
        if pin != self.last_pin {
            self.write(&format!("[{pin}]{gap}"));
            self.last_pin = pin;
        }
    }

    fn push_prose(&mut self, marker: &str, prose: &Prose) {
        for piece in pieces(&prose.text, PAGE_BYTES) {
            self.make_room(piece.len());
            self.write(marker);
            // The pin of a web page's paragraph is its own words.
            match prose.location_at(piece.start) {
                Location::Paragraph(_) => {}
                Location::Slide(number) => self.write_pin(format!("slide {number}"), " "),
                location => self.write_pin(fragment(&location, ""), " "),
            }
            self.write(&format!("{}\n\n", prose.text[piece].trim_end()));
        }
    }

    /// Each page that a table runs on to starts with its head.
    fn push_table(&mut self, table: &Table) {
        let (heads, columns) = (Heads::of(table), Vec::from_iter(0..table.width()));
        let head = table_head(table, &heads, &columns);
        let mut lines = (heads.rows..table.height()).map(|row| table_row(table, row, &columns)).peekable();
        loop {
            self.make_room(head.len() + lines.peek().map_or(0, String::len));
            if let Some(pin) = table_pin(table) {
                self.write_pin(pin, "\n");
            }
            self.write(&head);
            // However long the head is, a page has as much room for rows as half a page.
            let mut room =
                (PAGE_BYTES / 2).max(PAGE_BYTES.saturating_sub(self.pages.last().map_or(0, String::len)));
            while let Some(line) = lines.next_if(|_| room > 0) {
                room = room.saturating_sub(line.len());
                self.write(&line);
            }
            self.write("\n");
            if lines.peek().is_none() {
                return;
            }
        }
    }
}
