//! Markdown without its markup. Every block keeps its line, and a paragraph its line breaks.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{cells, html, layout, plain, spans};
use crate::document::{Block, Document, Location, Origin, Prose};
use crate::text::{self, re};

pub fn read(source: &str) -> Document {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut reader = MarkdownReader {
        source,
        line_ends: source.match_indices('\n').map(|(at, _)| at).collect(),
        table_ends: re!(r"(?i)</table\s*>").find_iter(source).map(|tag| tag.end()).collect(),
        ..MarkdownReader::default()
    };
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        if range.start >= reader.read_until {
            reader.take(event, range);
        }
    }
    layout::number_blocks(&mut reader.document.blocks);
    reader.document
}

#[derive(Default)]
struct MarkdownReader<'a> {
    source: &'a str,
    line_ends: Vec<usize>,
    /// Where each `</table>` ends.
    table_ends: Vec<usize>,
    /// The source before this offset was handed to another reader.
    read_until: usize,
    document: Document,
    /// The paragraph or cell that is being read, and its first and last line.
    text: String,
    lines: Range<u32>,
    rows: Vec<spans::SpanningRow>,
    /// The open link's words and target.
    link: Option<(String, String)>,
    /// Where the open superscript starts in `text`.
    raised: Option<usize>,
}

impl MarkdownReader<'_> {
    fn line_at(&self, offset: usize) -> u32 {
        self.line_ends.partition_point(|&end| end < offset) as u32 + 1
    }

    fn take(&mut self, event: Event, range: Range<usize>) {
        let line = self.line_at(range.start);
        match event {
            Event::Text(words) | Event::Code(words) => self.push_words(&words, line),
            Event::InlineHtml(tag) => self.inline_tag(&tag.to_lowercase(), line),
            Event::SoftBreak | Event::HardBreak => {
                self.link.iter_mut().for_each(|(words, _)| words.push(' '))
            }
            Event::Start(Tag::Link { dest_url, .. }) => {
                self.link = Some((String::new(), dest_url.into_string()))
            }
            Event::End(TagEnd::Link) => {
                let clipped =
                    |(words, target): (String, _)| (text::clip(&words, html::LONGEST_LINK_WORDS), target);
                self.document.links.extend(self.link.take().map(clipped));
            }
            Event::Start(Tag::Emphasis | Tag::Strong | Tag::Image { .. } | Tag::TableCell) => {}
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Image) => {}
            Event::Start(tag) => {
                self.end_prose(Block::Paragraph);
                self.start_block(&tag, range, line);
            }
            Event::End(TagEnd::Heading(_)) => self.end_prose(Block::Heading),
            Event::End(TagEnd::TableCell) => {
                let cell = spans::SpanningCell { text: std::mem::take(&mut self.text), columns: 1, rows: 1 };
                if let Some(row) = self.rows.last_mut() {
                    row.cells.push(cell);
                }
            }
            Event::End(TagEnd::Table) => {
                let table = spans::table(&std::mem::take(&mut self.rows), Origin::Lines);
                self.document.blocks.extend(table.map(|table| Block::Table(Box::new(table))));
            }
            Event::End(_) => self.end_prose(Block::Paragraph),
            _ => {}
        }
    }

    fn start_block(&mut self, tag: &Tag, range: Range<usize>, line: u32) {
        let written = &self.source[range.clone()];
        match tag {
            Tag::TableHead | Tag::TableRow => {
                self.rows.push(spans::SpanningRow {
                    cells: Vec::new(),
                    is_head: *tag == Tag::TableHead,
                    line: Some(line),
                });
            }
            Tag::HtmlBlock => self.push_html(range, line),
            Tag::CodeBlock(_) | Tag::MetadataBlock(_) => self.push_plain(range),
            // Markdown takes a table without a fitting rule under its head for a paragraph.
            Tag::Paragraph if written.lines().filter(|line| line.starts_with('|')).count() > 1 => {
                self.push_plain(range);
            }
            _ => {}
        }
    }

    fn push_plain(&mut self, range: Range<usize>) {
        // The indentation of the first line is part of how its columns line up.
        let start = self.source[..range.start].trim_end_matches([' ', '\t']).len();
        let unfenced = re!(r"(?m)^[ \t>]*(?:```|~~~).*$").replace_all(&self.source[start..range.end], "");
        self.document.blocks.extend(plain::blocks(&unfenced, self.line_at(start), plain::LineKind::Text));
        self.read_until = range.end;
    }

    fn push_html(&mut self, range: Range<usize>, line: u32) {
        // A blank line ends a block of HTML, even in the middle of a table.
        let mut end = range.end;
        if let Some(opening) = re!(r"(?i)<table\b").find_iter(&self.source[range.clone()]).last() {
            let next = self.table_ends.partition_point(|&end| end <= range.start + opening.start());
            end = end.max(self.table_ends.get(next).copied().unwrap_or(end));
        }
        let part = html::parse(&self.source[range.start..end], Some(line));
        self.document.blocks.extend(part.blocks);
        self.document.links.extend(part.links);
        self.read_until = end;
    }

    fn inline_tag(&mut self, tag: &str, line: u32) {
        if tag.starts_with("<br") {
            self.push_words(" ", line);
        } else if tag.starts_with("<sup") {
            self.raised = Some(self.text.len());
        } else if tag.starts_with("</sup")
            && let Some(start) = self.raised.take()
        {
            cells::mark_superscript(&mut self.text, start, !self.rows.is_empty());
        }
    }

    /// Line breaks are taken from the source, since some are inside markup and have no event.
    fn push_words(&mut self, words: &str, line: u32) {
        if self.text.is_empty() {
            self.lines = line..line;
        }
        self.text.extend((self.lines.end..line).map(|_| '\n'));
        self.lines.end = self.lines.end.max(line);
        self.text.push_str(words);
        if let Some((link_words, _)) = &mut self.link {
            link_words.push_str(words);
        }
    }

    fn end_prose(&mut self, block: fn(Prose) -> Block) {
        self.raised = None;
        let text = std::mem::take(&mut self.text);
        if !text.trim().is_empty() {
            self.document.blocks.push(block(Prose { text, location: Location::Line(self.lines.start) }));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::outline::outline;
    use super::*;

    #[test]
    fn blocks_keep_their_lines_and_lose_their_markup() {
        let document = read(
            "# Wells\n\nIt is **10**<sup>2</sup>,\nsee [the list](/x).\n\n- one\n  - two\n\n\
             | | 2019 | |\n|-|-|-|\n| Cost | $ | 12 |\n\n```\ntown  n\nAsh   4\n```\n\n\
             <table><tr><th>a<th>b\n\n    <tr><td>1<td>2</table>\n\n<div>\nlast\n</div>",
        );
        let expected = [
            "line 1: # Wells",
            "line 3: It is 10^2,\nsee the list.",
            "line 6: one",
            "line 7: two",
            "table \"\", 1 marked",
            "line 9: |2019",
            "line 11: Cost|$12",
            "table \"\", 0 marked",
            "line 14: town|n",
            "line 15: Ash|4",
            "table \"\", 1 marked",
            "table 3, row 1, column 1: a|b",
            "table 3, row 2, column 1: 1|2",
            "line 23: last",
        ];
        assert_eq!(outline(&document), expected);
        assert_eq!(document.links, [("the list".to_owned(), "/x".to_owned())]);
    }
}
