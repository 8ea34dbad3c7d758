use super::super::{assemble, open, pages};
use crate::document::{Block, Document};

const HELVETICA: &str = "/Subtype /Type1 /BaseFont /Helvetica /Encoding << /Differences [1 /fi] >>";

/// Reads a PDF with one page for each content stream. `/X Do` draws a form that draws itself.
fn read(font: &str, contents: &[&str]) -> Result<Document, String> {
    let stream =
        |head: &str, text: &str| format!("<< {head} /Length {} >>\nstream\n{text}\nendstream", text.len());
    let resources = format!("<< /Font << /F << /Type /Font {font} >> >> /XObject << /X 3 0 R >> >>");
    let kids: String = (0..contents.len()).map(|page| format!("{} 0 R ", 4 + 2 * page)).collect();
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!("<< /Type /Pages /Kids [{kids}] /MediaBox [0 0 600 800] /Resources {resources} >>"),
        stream("/Subtype /Form /BBox [0 0 9 9]", "/X Do"),
    ];
    for content in contents {
        objects.push(format!("<< /Type /Page /Parent 2 0 R /Contents {} 0 R >>", objects.len() + 2));
        objects.push(stream("", content));
    }
    let body: String =
        objects.iter().zip(1..).map(|(object, n)| format!("{n} 0 obj\n{object}\nendobj\n")).collect();
    let file = open(format!("%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>").into_bytes())?;
    assemble(pages(&file, 0).collect(), None)
}

fn showing(string: &str) -> String {
    format!("BT /F 10 Tf 50 700 Td {string} Tj ET")
}

fn composite_font(encoding: &str, ordering: &str) -> String {
    let system = format!("/CIDSystemInfo << /Registry (Adobe) /Ordering ({ordering}) /Supplement 2 >>");
    let descendant = format!("<< /Type /Font /Subtype /CIDFontType0 /BaseFont /Song {system} >>");
    format!("/Subtype /Type0 /BaseFont /Song /Encoding /{encoding} /DescendantFonts [{descendant}]")
}

fn paragraphs(document: &Document) -> Vec<String> {
    let describe = |block: &Block| match block {
        Block::Paragraph(prose) => format!("{}: {}", prose.location, prose.text),
        other => panic!("{other:?}"),
    };
    document.blocks.iter().map(describe).collect()
}

#[test]
fn a_blank_page_is_no_loss_and_turned_text_is_read() {
    let turned = format!("0 1 -1 0 800 0 cm {}", showing("(27% of samples)"));
    let document = read(HELVETICA, &[&showing(r"(A \001ne day)"), "", &turned]).unwrap();
    assert_eq!(paragraphs(&document), ["page 1: A fine day", "page 3: 27% of samples"]);
    assert_eq!(document.partial, None);
}

#[test]
fn the_standard_east_asian_encodings_are_read() {
    for (encoding, ordering, codes, text) in [
        ("GBK-EUC-H", "GB1", "<d6d0b9fa3132>", "中国12"),
        ("UniGB-UCS2-H", "GB1", "<4e2d56fd>", "中国"),
        ("UniGB-UTF16-H", "GB1", "<4e2d56fd>", "中国"),
        ("ETen-B5-H", "CNS1", "<a4a4b0ea>", "中國"),
        ("90ms-RKSJ-H", "Japan1", "<938c8b9e>", "東京"),
        ("KSCms-UHC-H", "Korea1", "<bcadbfef>", "서울"),
    ] {
        let document = read(&composite_font(encoding, ordering), &[&showing(codes)]).unwrap();
        assert_eq!(paragraphs(&document), [format!("page 1: {text}")], "{encoding}");
    }
}

#[test]
fn garbage_is_left_out() {
    let reason = "the PDF's fonts do not say which characters they draw";
    let glyph_numbers = showing("<0037004b0048>");
    assert_eq!(read(&composite_font("Identity-H", "Identity"), &[&glyph_numbers]).unwrap_err(), reason);
    let shifted = showing("(7KH UHSRUW VKRZV WKDW VSHQGLQJ JUHZ WKURXJK WKH ZKROH SHULRG VWXGLHG)");
    assert_eq!(read(HELVETICA, &[&shifted]).unwrap_err(), reason);
    let document = read(HELVETICA, &[&shifted, &showing("(Kept)")]).unwrap();
    assert_eq!(paragraphs(&document), ["page 2: Kept"]);
    assert_eq!(document.partial.unwrap(), format!("some of {reason}"));
}

#[test]
fn what_cannot_be_read_is_named() {
    assert_eq!(open(b"%PDF-1.4 and no more".to_vec()).err().unwrap(), "the PDF is damaged");
    assert_eq!(read(HELVETICA, &[""]).unwrap_err(), "the PDF has no text; it may be a scan");
    assert_eq!(read(HELVETICA, &["/X Do"]).unwrap_err(), "no page of the PDF could be read");
    let document = read(HELVETICA, &[&showing("(Kept)"), "/X Do"]).unwrap();
    assert_eq!(document.partial.unwrap(), "some pages of the PDF cannot be read");
}
