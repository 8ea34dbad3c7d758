//! Markdown as the body of a Word file.

use pulldown_cmark::{Event, Tag, TagEnd};

use crate::chart;
use crate::site::Targets;
use crate::text::markup::escape;
use crate::text::{ReferenceNumbers, images, markdown, re};

/// The width of the text, in twentieths of a point.
const TEXT_WIDTH: usize = 9_638;
/// Word measures pictures in English Metric Units.
const UNITS_A_PIXEL: f64 = 9_525.0;
const LARGEST_PICTURE: [f64; 2] = [540.0, 450.0];

pub enum Relation {
    Link(String),
    Picture { ending: &'static str, bytes: Vec<u8> },
}

pub struct Body<'a> {
    targets: &'a Targets<'a>,
    pub xml: String,
    /// The id of each is `r` and its index.
    pub relations: Vec<Relation>,
    /// Each list's first number, if it has numbers, and its depth. The id of each is its index plus 1.
    pub lists: Vec<(Option<u64>, usize)>,
    /// The content of the paragraph that is being read, and its plain words.
    runs: String,
    words: String,
    /// The styles of the blocks that are open, the innermost last.
    styles: Vec<String>,
    open_lists: Vec<usize>,
    starts_item: bool,
    bold: usize,
    italic: usize,
    raised: Option<&'static str>,
    /// For each open link, whether it leads anywhere.
    links: Vec<bool>,
    /// The target of the image that is being read, and its words.
    image: Option<(String, String)>,
}

impl<'a> Body<'a> {
    pub fn of(document: &str, targets: &'a Targets<'a>) -> Self {
        let mut body = Self {
            targets,
            xml: String::new(),
            relations: Vec::new(),
            lists: Vec::new(),
            runs: String::new(),
            words: String::new(),
            styles: Vec::new(),
            open_lists: Vec::new(),
            starts_item: false,
            bold: 0,
            italic: 0,
            raised: None,
            links: Vec::new(),
            image: None,
        };
        let (numbers, mut number) = (ReferenceNumbers::of(document), None);
        for (event, span) in markdown::parser(document).into_offset_iter() {
            if let Event::Start(Tag::Link { dest_url, .. }) = &event {
                number = numbers.get(dest_url, span.start);
            }
            let ends_link = event == Event::End(TagEnd::Link);
            body.take(event);
            if let Some(number) = number.take_if(|_| ends_link) {
                let outer = body.raised.replace("superscript");
                body.text(&format!("[{number}]"), false);
                body.raised = outer;
            }
        }
        body.end_paragraph();
        body
    }

    fn take(&mut self, event: Event) {
        if let Some((target, alt)) = &mut self.image {
            match event {
                Event::Text(words) | Event::Code(words) => alt.push_str(&words),
                Event::End(TagEnd::Image) => {
                    let (target, alt) = (std::mem::take(target), std::mem::take(alt));
                    self.image = None;
                    self.picture(&target, &alt);
                }
                _ => {}
            }
            return;
        }
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::InlineHtml(tag) if re!(r"^<br ?/?>$").is_match(&tag) => self.text("\n", false),
            Event::InlineHtml(tag) if re!(r"^</?su[bp]>$").is_match(&tag) => {
                self.raised = [("<sup>", "superscript"), ("<sub>", "subscript")]
                    .iter()
                    .find(|it| it.0 == &*tag)
                    .map(|it| it.1);
            }
            Event::Text(words) | Event::Html(words) | Event::InlineHtml(words) => self.text(&words, false),
            Event::Code(words) => self.text(&words, true),
            Event::FootnoteReference(name) => self.text(&format!("[{name}]"), false),
            Event::SoftBreak => self.text(" ", false),
            Event::HardBreak => self.text("\n", false),
            Event::TaskListMarker(is_done) => self.text(if is_done { "☑ " } else { "☐ " }, false),
            Event::Rule | Event::InlineMath(_) | Event::DisplayMath(_) => {}
        }
    }

    fn open(&mut self, style: &str) {
        self.end_paragraph();
        self.styles.push(style.to_owned());
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { level, .. } => self.open(&match level as usize {
                1 => "Title".to_owned(),
                level => format!("Heading{}", (level - 1).min(3)),
            }),
            Tag::BlockQuote(_) => self.open("Quote"),
            Tag::CodeBlock(_) => self.open("Code"),
            Tag::List(first) => {
                self.open("ListParagraph");
                self.lists.push((first, self.open_lists.len()));
                self.open_lists.push(self.lists.len());
            }
            Tag::Item => self.starts_item = true,
            Tag::FootnoteDefinition(name) => {
                self.open("Note");
                self.text(&format!("[{name}] "), false);
            }
            Tag::Table(columns) => {
                self.open("TableText");
                // The first column names the rows, and gets the room of two.
                let width = TEXT_WIDTH / (columns.len() + 1);
                let column = |width: usize| format!("<w:gridCol w:w=\"{width}\"/>");
                let grid = column(2 * width) + &column(width).repeat(columns.len().saturating_sub(1));
                self.xml += &format!(
                    "<w:tbl><w:tblPr><w:tblStyle w:val=\"Report\"/><w:tblW w:w=\"5000\" w:type=\"pct\"/></w:tblPr><w:tblGrid>{grid}</w:tblGrid>"
                );
            }
            Tag::TableHead => {
                self.xml += "<w:tr><w:trPr><w:cantSplit/><w:tblHeader/></w:trPr>";
                self.bold += 1;
            }
            Tag::TableRow => self.xml += "<w:tr><w:trPr><w:cantSplit/></w:trPr>",
            Tag::TableCell => self.xml += "<w:tc>",
            Tag::Strong => self.bold += 1,
            Tag::Emphasis => self.italic += 1,
            Tag::Link { dest_url, .. } => {
                let target =
                    self.targets.link("", &dest_url).and_then(|target| url::Url::parse(&target).ok());
                self.links.push(target.is_some());
                if let Some(target) = target {
                    self.runs += &format!("<w:hyperlink r:id=\"r{}\">", self.relations.len());
                    self.relations.push(Relation::Link(target.into()));
                }
            }
            Tag::Image { dest_url, .. } => self.image = Some((dest_url.into_string(), String::new())),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph | TagEnd::Item | TagEnd::HtmlBlock => self.end_paragraph(),
            TagEnd::Heading(_)
            | TagEnd::BlockQuote(_)
            | TagEnd::CodeBlock
            | TagEnd::FootnoteDefinition
            | TagEnd::List(_) => {
                self.end_paragraph();
                self.styles.pop();
                if matches!(tag, TagEnd::List(_)) {
                    self.open_lists.pop();
                }
            }
            TagEnd::TableCell => {
                // A cell must hold a paragraph, even an empty one.
                self.runs += "<w:r/>";
                self.end_paragraph();
                self.xml += "</w:tc>";
            }
            TagEnd::TableHead | TagEnd::TableRow => {
                self.xml += "</w:tr>";
                self.bold -= usize::from(tag == TagEnd::TableHead);
            }
            TagEnd::Table => {
                self.xml += "</w:tbl><w:p><w:pPr><w:spacing w:after=\"0\" w:line=\"80\" w:lineRule=\"exact\"/></w:pPr></w:p>";
                self.styles.pop();
            }
            TagEnd::Strong => self.bold -= 1,
            TagEnd::Emphasis => self.italic -= 1,
            TagEnd::Link if self.links.pop() == Some(true) => self.runs += "</w:hyperlink>",
            _ => {}
        }
    }

    fn text(&mut self, words: &str, is_code: bool) {
        let look = [
            (self.links.contains(&true), "<w:rStyle w:val=\"Hyperlink\"/>"),
            (is_code, "<w:rFonts w:ascii=\"Consolas\" w:hAnsi=\"Consolas\"/>"),
            (self.bold > 0, "<w:b/>"),
            (self.italic > 0, "<w:i/>"),
        ];
        let mut look: String = look.iter().filter(|(applies, _)| *applies).map(|(_, xml)| *xml).collect();
        look.extend(self.raised.map(|place| format!("<w:vertAlign w:val=\"{place}\"/>")));
        let lines: Vec<String> = words
            .split('\n')
            .map(|line| format!("<w:t xml:space=\"preserve\">{}</w:t>", escape(line)))
            .collect();
        self.runs += &format!("<w:r><w:rPr>{look}</w:rPr>{}</w:r>", lines.join("<w:br/>"));
        self.words += words;
    }

    fn end_paragraph(&mut self) {
        let (runs, words) = (std::mem::take(&mut self.runs), std::mem::take(&mut self.words));
        if runs.is_empty() {
            return;
        }
        let usual = if re!(r"^\w+ ?:").is_match(&words) && self.xml.ends_with("exact\"/></w:pPr></w:p>") {
            "Note"
        } else {
            "Normal"
        };
        let style = self.styles.last().map_or(usual, String::as_str);
        let list = self.open_lists.last().filter(|_| std::mem::take(&mut self.starts_item));
        let list = list
            .map(|id| format!("<w:numPr><w:ilvl w:val=\"0\"/><w:numId w:val=\"{id}\"/></w:numPr>"))
            .unwrap_or_default();
        self.xml += &format!("<w:p><w:pPr><w:pStyle w:val=\"{style}\"/>{list}</w:pPr>{runs}</w:p>");
    }

    fn picture(&mut self, target: &str, alt: &str) {
        let found = self
            .targets
            .image("", target)
            .and_then(|bytes| Some((images::media_type(&bytes)?, images::size(&bytes)?, bytes)));
        let Some((media_type, size, bytes)) = found else { return self.text(alt, false) };
        // LibreOffice applies a chart's colours for dark mode whatever the mode is.
        let bytes = chart::without_dark_mode(bytes);
        let shrink = (LARGEST_PICTURE[0] / size[0]).min(LARGEST_PICTURE[1] / size[1]).min(1.0);
        let [width, height] = size.map(|side| (side * shrink * UNITS_A_PIXEL) as u64);
        let (number, description) =
            (self.relations.len(), escape(&images::description(&bytes).unwrap_or(alt.to_owned())));
        let ending = media_type.trim_start_matches("image/").trim_end_matches("+xml");
        // Word reads an SVG file from this extension, and LibreOffice from the element around it.
        let svg = format!(
            "<a:extLst><a:ext uri=\"{{96DAC541-7B7A-43D3-8B79-37D633B846F1}}\"><asvg:svgBlip \
             xmlns:asvg=\"http://schemas.microsoft.com/office/drawing/2016/SVG/main\" r:embed=\"r{number}\"/></a:ext></a:extLst>"
        );
        let (extension, id) = (if ending == "svg" { svg.as_str() } else { "" }, number + 1);
        self.runs += &format!(
            "<w:r><w:drawing><wp:inline><wp:extent cx=\"{width}\" cy=\"{height}\"/><wp:docPr id=\"{id}\" name=\"Picture {id}\" descr=\"{description}\"/>\
             <a:graphic><a:graphicData uri=\"http://schemas.openxmlformats.org/drawingml/2006/picture\"><pic:pic>\
             <pic:nvPicPr><pic:cNvPr id=\"{id}\" name=\"Picture {id}\"/><pic:cNvPicPr/></pic:nvPicPr>\
             <pic:blipFill><a:blip r:embed=\"r{number}\">{extension}</a:blip><a:stretch><a:fillRect/></a:stretch></pic:blipFill>\
             <pic:spPr><a:xfrm><a:off x=\"0\" y=\"0\"/><a:ext cx=\"{width}\" cy=\"{height}\"/></a:xfrm><a:prstGeom prst=\"rect\"><a:avLst/></a:prstGeom></pic:spPr>\
             </pic:pic></a:graphicData></a:graphic></wp:inline></w:drawing></w:r>"
        );
        self.relations.push(Relation::Picture { ending, bytes });
    }
}
