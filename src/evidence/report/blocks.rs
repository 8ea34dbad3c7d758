//! A Markdown document as spans of plain text that remember their lines and their links.

use std::collections::HashSet;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

use crate::document::Pin;
use crate::evidence::figure::{self, Figure, NumberStyle, Unit};
use crate::text::{markdown, re};

/// The words of a paragraph, a sentence or a cell, without their markup.
#[derive(Debug, Clone, Default)]
pub struct TextSpan {
    pub text: String,
    /// `text` with spaces in place of whatever is not the author's statement: links, addresses, code.
    pub masked_text: String,
    /// Where each citation stands, in order, and its target or `^label`.
    pub citations: Vec<(Range<usize>, String)>,
    /// How the whole document writes its numbers.
    pub style: NumberStyle,
    /// Where in `text` each line of the file starts.
    lines: Vec<(usize, usize)>,
}

#[derive(Debug)]
pub enum Block {
    Heading(TextSpan),
    Paragraph(TextSpan),
    Quote(TextSpan),
    /// With its number, in a numbered list.
    Item(Option<u64>, TextSpan),
    Footnote(String, TextSpan),
    /// Rows of cells, the head first.
    Table(Vec<Vec<TextSpan>>),
    /// One statement of a block of working, which may go on over several lines.
    Working(TextSpan),
}

impl TextSpan {
    fn push(&mut self, words: &str, line: usize, is_shown: bool) {
        let words = words.replace(['\u{a0}', '\u{202f}'], " ").replace("{,}", ",");
        // Chat tools write their sums in LaTeX.
        let words = &*re!(r"\\frac\{([^{}]*)\}\{([^{}]*)\}").replace_all(&words, "($1)/($2)");
        if self.lines.last().is_none_or(|(_, last)| *last != line) {
            self.lines.push((self.text.len(), line));
        }
        self.text.push_str(words);
        self.masked_text.push_str(&if is_shown { words.to_owned() } else { " ".repeat(words.len()) });
    }

    /// Masks a part of the text, so that no figure or quotation is found in it.
    pub fn hide(&mut self, span: Range<usize>) {
        self.masked_text.replace_range(span.clone(), &" ".repeat(span.len()));
    }

    pub fn line(&self, at: usize) -> usize {
        let index = self.lines.partition_point(|(start, _)| *start <= at).saturating_sub(1);
        self.lines.get(index).map_or(1, |(_, line)| *line)
    }

    pub fn slice(&self, span: Range<usize>) -> Self {
        // Both lists are in order, and a paragraph may have very many sentences.
        let inside =
            self.citations[self.citations.partition_point(|(cite, _)| cite.start < span.start)..].iter();
        let inside = inside.take_while(|(cite, _)| cite.start < span.end);
        let later = self.lines[self.lines.partition_point(|(start, _)| *start <= span.start)..].iter();
        let later = later.take_while(|(start, _)| *start < span.end);
        Self {
            text: self.text[span.clone()].to_owned(),
            masked_text: self.masked_text[span.clone()].to_owned(),
            style: self.style,
            citations: inside
                .map(|(cite, target)| {
                    (cite.start - span.start..cite.end.min(span.end) - span.start, target.clone())
                })
                .collect(),
            lines: [(0, self.line(span.start))]
                .into_iter()
                .chain(later.map(|(start, line)| (start - span.start, *line)))
                .collect(),
        }
    }

    /// Adds `other` after `gap`, and gives where it now stands.
    pub fn append(&mut self, gap: &str, other: &Self) -> Range<usize> {
        self.style = other.style;
        self.text.push_str(gap);
        self.masked_text.push_str(gap);
        let start = self.text.len();
        self.text.push_str(&other.text);
        self.masked_text.push_str(&other.masked_text);
        self.citations.extend(
            other
                .citations
                .iter()
                .map(|(cite, target)| (cite.start + start..cite.end + start, target.clone())),
        );
        self.lines.extend(other.lines.iter().map(|(at, line)| (at + start, *line)));
        start..self.text.len()
    }

    /// One span for each line of the file.
    pub fn split_lines(&self) -> Vec<Self> {
        let ends = self.lines.iter().skip(1).map(|(start, _)| *start).chain([self.text.len()]);
        self.lines.iter().zip(ends).map(|((start, _), end)| self.slice(*start..end)).collect()
    }

    /// `masked_text`, with the numbers back that are no figures and yet say what one is about, as that of "Tier 1" does.
    pub fn words(&self) -> String {
        let mut words = self.masked_text.clone();
        for digits in re!("[0-9]+").find_iter(&self.text) {
            if !self.citations.iter().any(|(cite, _)| cite.contains(&digits.start())) {
                words.replace_range(digits.range(), digits.as_str());
            }
        }
        words
    }

    pub fn figures(&self) -> Vec<Figure> {
        figure::stated(&self.masked_text, self.style)
    }

    pub fn targets(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        self.citations
            .iter()
            .map(|(_, target)| target)
            .filter(|target| seen.insert(*target))
            .cloned()
            .collect()
    }
}

/// `27%`, `-3` or `4,812 workers`.
fn is_figure(words: &str) -> bool {
    let unsigned = words.trim_start_matches(['-', '−', '+', '~', '≈']);
    let [only] = &figure::stated(unsigned, NumberStyle::default())[..] else { return false };
    // A short whole number is more often the mark of a reference.
    let could_be_a_mark =
        only.unit == Unit::Plain && only.span.len() <= 4 && unsigned == words && !words.contains('.');
    !only.is_date()
        && !only.in_words
        && !could_be_a_mark
        && only.span.start == 0
        && re!(r"^(?: \p{Ll}+){0,2}$").is_match(&unsigned[only.span.end..])
}

/// Whether a link is a number that points to a cell, and so states what that cell holds.
fn is_pinned_number(words: &str, target: &str) -> bool {
    words.bytes().all(|byte| byte.is_ascii_digit()) && matches!(Pin::of(target), Some(Pin::Cells { .. }))
}

/// Whether the words of a link go on with its sentence, as "employed 415 people" does. Other words are a title.
fn is_prose(words: &str) -> bool {
    re!(r#"^["“‘„«]?(?:\p{Ll}|[$€£~]?[0-9])\S* .*\S"#).is_match(words)
        && !re!(r"://|^\d+\W* \p{Lu}").is_match(words)
}

#[derive(Default)]
struct BlockReader {
    /// In a block quote, whether it may be somebody's words and not the author's own aside.
    quote: Option<bool>,
    /// Whether the emphasis that is open is two times signs, as in 12*5*2.
    in_product: bool,
    blocks: Vec<Block>,
    text_span: TextSpan,
    rows: Vec<Vec<TextSpan>>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    /// The number of the item whose words are being read.
    item: Option<Option<u64>>,
    footnote: Option<String>,
    link: Option<(usize, String)>,
    /// In a code block, whether it is working and not a program.
    code: Option<bool>,
    in_image: bool,
}

pub fn read(document: &str) -> Vec<Block> {
    // Word processors put a no-break space after a marker, which Markdown then does not take for one.
    let document = &*re!(r"(?m)^([ \t]*(?:[-*+>]|#{1,6}|\d{1,3}[.)]))\u{a0}").replace_all(document, "$1 ");
    let starts: Vec<usize> = document.match_indices('\n').map(|(at, _)| at + 1).collect();
    let front = re!(r"(?s)^---\n\w+:.*?\n---\n").find(document).map_or(0, |front| front.end());
    let mut reader = BlockReader::default();
    for (event, span) in markdown::parser(&document[front..]).into_offset_iter() {
        reader.take(event, starts.partition_point(|start| *start <= front + span.start) + 1);
    }
    let style = NumberStyle::of(document);
    reader.blocks.iter_mut().flat_map(Block::text_spans_mut).for_each(|text_span| text_span.style = style);
    reader.blocks
}

impl BlockReader {
    fn take(&mut self, event: Event, line: usize) {
        match event {
            Event::Start(Tag::Emphasis) if self.text_span.text.ends_with(|c: char| c.is_ascii_digit()) => {
                self.in_product = true;
                self.text_span.push("*", line, true);
            }
            Event::End(TagEnd::Emphasis) if std::mem::take(&mut self.in_product) => {
                self.text_span.push("*", line, true)
            }
            Event::InlineHtml(tag) if &*tag == "</a>" => self.end(TagEnd::Link),
            Event::InlineHtml(tag) if tag.starts_with("<a ") => {
                self.link = re!(r#"href=["']([^"']+)"#)
                    .captures(&tag)
                    .map(|found| (self.text_span.text.len(), found[1].to_owned()));
            }
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(words) if self.code.is_some() => self.working(&words, line),
            Event::Text(words) if !self.in_image => self.text_span.push(&words, line, true),
            Event::Code(code) => {
                let start = self.text_span.text.len();
                self.text_span.push(
                    &code,
                    line,
                    (code.contains(['=', '≈', '×', '÷']) && !re!(r"^[\w.-]+\s*=\s*\S+$").is_match(&code))
                        || (is_figure(&code) && code.contains([',', '%', '$'])),
                );
                if self.link.is_none() && re!(r"^(?:\.\./)?sources/\S+\.\w+$").is_match(&code) {
                    self.text_span.citations.push((start..self.text_span.text.len(), code.into_string()));
                }
            }
            Event::FootnoteReference(label) => {
                let start = self.text_span.text.len();
                self.text_span.push(&format!("[^{label}]"), line, false);
                self.text_span
                    .citations
                    .push((start..self.text_span.text.len(), format!("^{}", label.to_lowercase())));
            }
            // What a block of HTML shows is read like any other text.
            Event::Html(html) if !html.trim_start().starts_with("<!--") => {
                self.text_span.push(&re!(r"<[^>]*>|\n").replace_all(&html, " "), line, true)
            }
            Event::InlineHtml(tag)
                if &*tag == "<sup>" && self.text_span.text.ends_with(|c: char| c.is_ascii_digit()) =>
            {
                self.text_span.push("^", line, true)
            }
            Event::InlineHtml(tag) if &*tag == "<sup>" => self.text_span.push("[", line, true),
            Event::InlineHtml(tag)
                if &*tag == "</sup>" && re!(r"\[[\d, –-]+$").is_match(&self.text_span.text) =>
            {
                self.text_span.push("]", line, true)
            }
            Event::SoftBreak | Event::HardBreak | Event::InlineHtml(_) => {
                self.text_span.push(" ", line, true)
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Link { dest_url, .. } => {
                self.link = Some((self.text_span.text.len(), dest_url.into_string()))
            }
            Tag::Image { .. } => self.in_image = true,
            Tag::BlockQuote(_) => self.quote = Some(true),
            Tag::Strong => self.quote = self.quote.map(|_| false),
            Tag::FootnoteDefinition(label) => self.footnote = Some(label.to_lowercase()),
            Tag::List(first) => {
                self.flush();
                self.lists.push(first);
            }
            Tag::Item => {
                self.item = self.lists.last().copied();
                if let Some(Some(next)) = self.lists.last_mut() {
                    *next += 1;
                }
            }
            Tag::CodeBlock(kind) => {
                self.flush();
                let is_program = matches!(kind, CodeBlockKind::Fenced(name) if !["", "text", "txt", "math", "plain", "calc"].contains(&name.trim()));
                self.code = Some(!is_program);
            }
            Tag::TableHead | Tag::TableRow => self.rows.push(Vec::new()),
            Tag::Table(_) | Tag::Heading { .. } => self.flush(),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Link => {
                let Some((start, target)) = self.link.take() else { return };
                let span = start.min(self.text_span.text.len())..self.text_span.text.len();
                let words = self.text_span.text[span.clone()].to_owned();
                if is_prose(&words) && !target.starts_with('#') {
                    // The year of "a 2021 study" names the source, which need not print it.
                    for date in figure::stated(&words, NumberStyle::default())
                        .iter()
                        .filter(|figure| figure.is_date())
                    {
                        self.text_span.hide(span.start + date.span.start..span.start + date.span.end);
                    }
                } else if !is_figure(&words) && !is_pinned_number(&words, &target) {
                    self.text_span.hide(span.clone());
                }
                // A number that links to its entry further down, as Word's footnotes do.
                if let Some(number) = re!(r"^\[?([0-9]{1,3})\]?$").captures(&words)
                    && re!(r"(?i)^#_?(?:ftn|edn|fn|ref|cite|note|source)").is_match(&target)
                {
                    self.text_span.citations.push((span.clone(), format!("^{}", &number[1])));
                }
                if !target.is_empty() && !re!(r"^(?:#|mailto:|tel:)|^[^/]*@").is_match(&target) {
                    self.text_span.citations.push((span, target));
                }
            }
            TagEnd::Image => self.in_image = false,
            TagEnd::BlockQuote(_) => self.quote = None,
            TagEnd::Heading(_) => self.blocks.push(Block::Heading(std::mem::take(&mut self.text_span))),
            TagEnd::TableCell => {
                if let Some(row) = self.rows.last_mut() {
                    row.push(std::mem::take(&mut self.text_span));
                }
            }
            TagEnd::Table => self.blocks.push(Block::Table(std::mem::take(&mut self.rows))),
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::CodeBlock => {
                self.flush();
                self.code = None;
            }
            TagEnd::FootnoteDefinition => self.footnote = None,
            TagEnd::Paragraph | TagEnd::Item | TagEnd::HtmlBlock => self.flush(),
            _ => {}
        }
    }

    fn working(&mut self, words: &str, first: usize) {
        if self.code != Some(true) {
            return;
        }
        for (words, line) in words.lines().zip(first..) {
            let goes_on = words.trim_start().starts_with(['=', '≈', '+', '×', '÷'])
                || self.text_span.text.trim_end().ends_with(['=', '+', '×', '÷']);
            if !goes_on {
                self.flush();
            }
            self.text_span.push(&format!("{} ", crate::text::one_line(words)), line, true);
        }
    }

    fn flush(&mut self) {
        let text_span = std::mem::take(&mut self.text_span);
        let item = self.item.take();
        if !text_span.text.trim().is_empty() || !text_span.citations.is_empty() {
            self.blocks.push(match (&self.footnote, item) {
                _ if self.code.is_some() => Block::Working(text_span),
                (Some(label), _) => Block::Footnote(label.clone(), text_span),
                (None, Some(number)) => Block::Item(number, text_span),
                (None, None) if self.quote == Some(true) => Block::Quote(text_span),
                (None, None) => Block::Paragraph(text_span),
            });
        }
    }
}

impl Block {
    pub fn text_spans_mut(&mut self) -> Vec<&mut TextSpan> {
        match self {
            Self::Table(rows) => rows.iter_mut().flatten().collect(),
            Self::Heading(text_span)
            | Self::Paragraph(text_span)
            | Self::Quote(text_span)
            | Self::Item(_, text_span)
            | Self::Footnote(_, text_span)
            | Self::Working(text_span) => vec![text_span],
        }
    }
}
