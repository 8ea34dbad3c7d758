//! The images of a Markdown document, and the kinds of file that one may be.

use std::ops::Range;

use pulldown_cmark::{Event, Tag, TagEnd};

use super::markdown::{escape, parser};
use super::strings::one_line;

pub struct Image {
    pub span: Range<usize>,
    pub line: usize,
    pub alt: String,
    pub target: String,
    pub title: String,
}

pub fn images(document: &str) -> Vec<Image> {
    let (mut images, mut depth) = (Vec::<Image>::new(), 0);
    for (event, span) in parser(document).into_offset_iter() {
        match event {
            Event::Start(Tag::Image { dest_url, title, .. }) => {
                if depth == 0 {
                    let (counted, line) = images.last().map_or((0, 1), |last| (last.span.start, last.line));
                    let line = line + document[counted..span.start].matches('\n').count();
                    images.push(Image {
                        span,
                        line,
                        alt: String::new(),
                        target: dest_url.into_string(),
                        title: title.into_string(),
                    });
                }
                depth += 1;
            }
            Event::End(TagEnd::Image) => depth -= 1,
            Event::Text(words) | Event::Code(words) if depth > 0 => {
                images.last_mut().into_iter().for_each(|it| it.alt += &words)
            }
            _ => {}
        }
    }
    images
}

/// The document with each image replaced by what `rewrite` gives for it.
pub fn rewrite(document: &str, mut rewrite: impl FnMut(&Image) -> String) -> String {
    let (mut text, mut done) = (String::new(), 0);
    for image in images(document) {
        text += &document[done..image.span.start];
        text += &rewrite(&image);
        done = image.span.end;
    }
    text + &document[done..]
}

impl Image {
    /// As Markdown, with another target and title.
    pub fn pointing_to(&self, target: &str, title: &str) -> String {
        let title = one_line(title).replace(['"', '\\', '|'], "");
        format!(
            "![{}]({target}{})",
            escape(&self.alt),
            if title.is_empty() { title } else { format!(" \"{title}\"") }
        )
    }
}

/// `None` for bytes that are not PNG, JPEG or SVG.
pub fn media_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        _ => svg_root(bytes, |_| ()).map(|()| "image/svg+xml"),
    }
}

fn svg_root<T>(bytes: &[u8], read: impl Fn(roxmltree::Node) -> T) -> Option<T> {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let tree = roxmltree::Document::parse_with_options(std::str::from_utf8(bytes).ok()?, options).ok()?;
    tree.root_element().has_tag_name("svg").then(|| read(tree.root_element()))
}

/// What an SVG file says that it shows.
pub fn description(bytes: &[u8]) -> Option<String> {
    svg_root(bytes, |root| Some(root.children().find(|node| node.has_tag_name("desc"))?.text()?.to_owned()))?
}

/// The width and the height in pixels.
pub fn size(bytes: &[u8]) -> Option<[f64; 2]> {
    if let Ok(size) = imagesize::blob_size(bytes) {
        return Some([size.width as f64, size.height as f64]);
    }
    svg_root(bytes, |root| {
        let view = root
            .attribute("viewBox")
            .unwrap_or_default()
            .split([' ', ','])
            .filter(|it| !it.is_empty())
            .skip(2);
        let sides = view.chain(["width", "height"].into_iter().filter_map(|name| root.attribute(name)));
        let mut sides = sides.filter_map(|side| side.trim_end_matches(char::is_alphabetic).parse().ok());
        Some([sides.next()?, sides.next()?])
    })?
}
