//! A document as a tool shows it: a page at a time, or the passages that match.

use schemars::JsonSchema;
use serde::Deserialize;

use super::library::{Excerpt, Library, table_pin, title};
use crate::document::render::{table_head, table_row};
use crate::document::{Block, Document, Heads, Location, Prose, Table, fragment, pieces};
use crate::prompt::data;
use crate::text;

const PAGE_BYTES: usize = 12_000;
const MAX_LINKS: usize = 40;
const MAX_CONTENTS: usize = 40;
pub const FOUND_BYTES: usize = 5_000;

#[derive(Deserialize, JsonSchema)]
pub struct Part {
    /// From 1.
    page: Option<usize>,
    /// Keywords. Gives the best passages and rows of the whole document instead of a page.
    find: Option<String>,
}

impl Part {
    fn keywords(&self) -> Option<&str> {
        self.find.as_deref().filter(|keywords| !keywords.trim().is_empty())
    }
}

pub fn show(excerpt: &Excerpt) -> String {
    let pin = excerpt.pin.as_ref().map(|pin| format!("[{pin}] ")).unwrap_or_default();
    let gap = if excerpt.text.contains("\n|-|") { "\n" } else { "" };
    data(&format!("{} / {}\n\n{pin}{gap}{}", excerpt.title, excerpt.heading, excerpt.text), &excerpt.link)
}

fn find(document: Document, link: &str, keywords: &str) -> String {
    let mut library = Library::default();
    library.add(link.to_owned(), document, true);
    let found: Vec<String> = library.find(keywords, FOUND_BYTES).iter().map(show).collect();
    if found.is_empty() { format!("Nothing in {link} matches.") } else { found.join("\n\n") }
}

/// A file letter for letter, as one needs it in order to edit it or to copy its links.
pub fn view_text(file: &str, link: &str, part: &Part) -> Result<String, String> {
    if let Some(keywords) = part.keywords() {
        let blocks = vec![Block::Paragraph(Prose { text: file.to_owned(), location: Location::Line(1) })];
        return Ok(find(Document { blocks, ..Document::default() }, link, keywords));
    }
    let pages: Vec<&str> = pieces(file, PAGE_BYTES).into_iter().map(|piece| &file[piece]).collect();
    let (words, position) = choose(&pages, link, part)?;
    Ok(format!("{position}\n{}", data(&format!("{link}\n\n{words}"), link)))
}

/// One page of a document with the links on it, or the passages that match `find`.
pub fn view(
    document: &Document,
    link: &str,
    part: &Part,
    resolve: impl Fn(&str) -> Option<String>,
) -> Result<String, String> {
    if document.blocks.is_empty() {
        return Err(format!("{link} has no text; it may need a browser to show any"));
    }
    if let Some(keywords) = part.keywords() {
        return Ok(find(document.clone(), link, keywords));
    }
    let Pages { pages, contents, .. } = Pages::of(document);
    let (words, position) = choose(&pages, link, part)?;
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
    let cut = document
        .partial
        .as_ref()
        .map(|why| format!(" This is not the whole document: {why}."))
        .unwrap_or_default();
    Ok(format!("{position}{cut}\n{}", data(&body, link)))
}

/// The page that is asked for, and a line that says which it is.
fn choose<'p>(pages: &'p [impl AsRef<str>], link: &str, part: &Part) -> Result<(&'p str, String), String> {
    let number = part.page.unwrap_or(1).max(1);
    let words = pages
        .get(number - 1)
        .ok_or_else(|| format!("{link} has only {}", text::count(pages.len(), "page")))?;
    let more = if number < pages.len() {
        format!(" For more, pass `page: {}`, or `find`.", number + 1)
    } else {
        String::new()
    };
    Ok((words.as_ref(), format!("Page {number} of {}.{more}", pages.len())))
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
