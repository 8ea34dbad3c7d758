//! A Word file: the package around the body, with its styles, lists and pictures.

use std::io::{Cursor, Write};

use anyhow::Result;
use zip::write::SimpleFileOptions;

use super::word_body::{Body, Relation};
use crate::site::Targets;
use crate::text::markup::escape;
use crate::text::phrases::phrases_for;

const HEAD: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n";
const SCHEMAS: &str = "http://schemas.openxmlformats.org";
const STYLES: &str = include_str!("../../templates/word/styles.xml");
const CONTENT_TYPES: &str = include_str!("../../templates/word/content-types.xml");
/// A4, with margins of 2 cm. Word counts in twentieths of a point.
const PAGE: &str = "<w:sectPr><w:pgSz w:w=\"11906\" w:h=\"16838\"/><w:pgMar w:top=\"1134\" w:right=\"1134\" \
    w:bottom=\"1134\" w:left=\"1134\" w:header=\"567\" w:footer=\"567\" w:gutter=\"0\"/></w:sectPr>";

pub fn document(markdown: &str, targets: &Targets) -> Result<Vec<u8>> {
    let body = Body::of(markdown, targets);
    let main = format!("xmlns:w=\"{SCHEMAS}/wordprocessingml/2006/main\"");
    let document = format!(
        "<w:document {main} xmlns:r=\"{SCHEMAS}/officeDocument/2006/relationships\" \
         xmlns:wp=\"{SCHEMAS}/drawingml/2006/wordprocessingDrawing\" xmlns:a=\"{SCHEMAS}/drawingml/2006/main\" \
         xmlns:pic=\"{SCHEMAS}/drawingml/2006/picture\"><w:body>{}{PAGE}</w:body></w:document>",
        body.xml
    );
    let mut relations =
        relation("styles", "styles", "styles.xml") + &relation("numbering", "numbering", "numbering.xml");
    let mut parts: Vec<(String, Vec<u8>)> = Vec::new();
    for (number, own) in body.relations.into_iter().enumerate() {
        relations += &match own {
            Relation::Link(address) => relation(&format!("r{number}"), "hyperlink", &address),
            Relation::Picture { ending, bytes } => {
                parts.push((format!("word/media/picture{number}.{ending}"), bytes));
                relation(&format!("r{number}"), "image", &format!("media/picture{number}.{ending}"))
            }
        };
    }
    let listed = |relations: String| {
        format!("<Relationships xmlns=\"{SCHEMAS}/package/2006/relationships\">{relations}</Relationships>")
    };
    let xml = [
        ("[Content_Types].xml", CONTENT_TYPES.to_owned()),
        ("_rels/.rels", listed(relation("main", "officeDocument", "word/document.xml"))),
        ("word/document.xml", document),
        ("word/_rels/document.xml.rels", listed(relations)),
        ("word/styles.xml", STYLES.replace("LANGUAGE", phrases_for(markdown).code)),
        ("word/numbering.xml", format!("<w:numbering {main}>{}</w:numbering>", numbering(&body.lists))),
    ];
    let mut package = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in
        xml.map(|(name, xml)| (name.to_owned(), format!("{HEAD}{xml}").into_bytes())).into_iter().chain(parts)
    {
        package.start_file(name, SimpleFileOptions::default())?;
        package.write_all(&bytes)?;
    }
    Ok(package.finish()?.into_inner())
}

fn relation(id: &str, kind: &str, target: &str) -> String {
    let mode = if kind == "hyperlink" { " TargetMode=\"External\"" } else { "" };
    format!(
        "<Relationship Id=\"{id}\" Type=\"{SCHEMAS}/officeDocument/2006/relationships/{kind}\" Target=\"{}\"{mode}/>",
        escape(target)
    )
}

/// Each list has a numbering of its own, so that it starts at its own first number.
fn numbering(lists: &[(Option<u64>, usize)]) -> String {
    let definition = |((first, depth), id): (&(Option<u64>, usize), usize)| {
        let (format, text) = if first.is_some() { ("decimal", "%1.") } else { ("bullet", "•") };
        format!(
            "<w:abstractNum w:abstractNumId=\"{id}\"><w:lvl w:ilvl=\"0\"><w:start w:val=\"{}\"/><w:numFmt w:val=\"{format}\"/>\
             <w:lvlText w:val=\"{text}\"/><w:pPr><w:ind w:left=\"{}\" w:hanging=\"360\"/></w:pPr></w:lvl></w:abstractNum>",
            first.unwrap_or(1),
            360 * (depth + 1)
        )
    };
    let uses = (1..=lists.len())
        .map(|id| format!("<w:num w:numId=\"{id}\"><w:abstractNumId w:val=\"{id}\"/></w:num>"));
    lists.iter().zip(1..).map(definition).chain(uses).collect()
}
