//! The formats that a source may have, and which of them some bytes are. A new format is a file with its reader
//! and an entry in [`FORMATS`].

mod aligned;
mod barrier;
mod cells;
mod chart;
pub mod child;
mod columns;
mod delimited;
mod grid;
mod html;
mod html_tags;
mod json;
mod layout;
mod lines;
mod markdown;
mod ods;
#[cfg(test)]
mod outline;
mod package;
mod pdf;
mod plain;
mod runs;
mod separated;
mod signatures;
mod slides;
mod spans;
mod stored;
mod word;
mod workbook;

use child::BinaryFormat;
pub use html::redirect;

use crate::document::{Block, Document, Location};
use crate::text::{self, re};

const LONGEST_TITLE: usize = 120;
const NOT_TEXT: &str = "it is not text; if it should be, save it as UTF-8";

struct Format {
    endings: &'static [&'static str],
    /// A word in the media type is enough, since servers spell them in many ways.
    media_types: &'static [&'static str],
    /// Outranks the ending and the media type, which are often missing or wrong.
    signature: Option<fn(&[u8]) -> bool>,
    reader: Reader,
}

enum Reader {
    Text(fn(&str) -> Result<Document, String>),
    /// Parsed in a child process, and only if the signature fits.
    Binary(fn(&[u8]) -> Result<Document, String>),
}

const PLAIN: Format = Format {
    endings: &["txt", "text", "log", "rst", "sh", "py", "js", "json", "jsonl"],
    media_types: &["json"],
    signature: None,
    reader: Reader::Text(|text| Ok(plain::read(text, plain::LineKind::Text))),
};

const FORMATS: [Format; 8] = [
    Format {
        endings: &["pdf"],
        media_types: &["pdf"],
        signature: Some(signatures::is_pdf),
        reader: Reader::Binary(|bytes| child::read(BinaryFormat::Pdf, bytes)),
    },
    Format {
        endings: &["docx"],
        media_types: &["wordprocessingml"],
        signature: Some(signatures::is_word),
        reader: Reader::Binary(|bytes| child::read(BinaryFormat::Word, bytes)),
    },
    Format {
        endings: &["pptx"],
        media_types: &["presentationml"],
        signature: Some(signatures::is_slides),
        reader: Reader::Binary(|bytes| child::read(BinaryFormat::Slides, bytes)),
    },
    // Text that is passed off as a workbook is an export in CSV, TSV or HTML, so this comes before workbooks.
    Format {
        endings: &["csv", "tsv", "tab", "xls"],
        media_types: &["csv", "comma-separated", "tab-separated", "ms-excel"],
        signature: None,
        reader: Reader::Text(read_export),
    },
    Format {
        endings: &["xlsx", "xlsm", "xlsb", "xls", "ods"],
        media_types: &["spreadsheet"],
        signature: Some(signatures::is_workbook),
        reader: Reader::Binary(|bytes| child::read(BinaryFormat::Workbook, bytes)),
    },
    Format {
        endings: &["html", "htm", "xhtml"],
        media_types: &["html"],
        signature: Some(signatures::is_html),
        reader: Reader::Text(html::read),
    },
    Format {
        endings: &["md", "markdown"],
        media_types: &["markdown"],
        signature: None,
        reader: Reader::Text(|text| Ok(markdown::read(text))),
    },
    PLAIN,
];

/// `name` is a path, or the path of a URL. `Err` tells the user why the bytes cannot be read.
pub fn read(name: &str, content_type: Option<&str>, bytes: &[u8]) -> Result<Document, String> {
    let content_type = content_type.unwrap_or_default().to_lowercase();
    let signed = FORMATS.iter().find(|format| format.signature.is_some_and(|fits| fits(bytes)));
    if signed.is_none()
        && let Some(reason) = signatures::refusal(bytes)
    {
        return Err(reason.into());
    }
    let format = signed.or_else(|| declared(name, &content_type, bytes)).unwrap_or(&PLAIN);
    let document = match format.reader {
        Reader::Binary(read) if signed.is_some() => read(bytes)?,
        Reader::Binary(_) => {
            return Err(format!("it is not a valid {} file", format.endings[0].to_uppercase()));
        }
        Reader::Text(read) => {
            let in_page = || charset_in_page(bytes).filter(|_| format.endings.contains(&"html"));
            let charset = charset(&content_type).or_else(in_page);
            read(&text::decode(bytes, charset.as_deref()).ok_or(NOT_TEXT)?)?
        }
    };
    Ok(with_title(document))
}

/// Whether a file in a folder of sources has the ending of a format that is read.
pub fn is_known(name: &str) -> bool {
    by_ending(name).is_some()
}

/// What a script printed.
pub fn read_output(text: &str) -> Document {
    with_title(plain::read(&text::uncoloured(text), plain::LineKind::Output))
}

/// The words of a snippet of HTML.
pub fn html_text(snippet: &str) -> String {
    html::parse(snippet, None).texts().collect::<Vec<_>>().join(" ")
}

fn by_ending(name: &str) -> Option<&'static Format> {
    let ending = std::path::Path::new(name).extension()?.to_string_lossy().to_lowercase();
    FORMATS.iter().find(|format| format.endings.contains(&&*ending))
}

/// The format that the media type names, or else the ending.
fn declared(name: &str, content_type: &str, bytes: &[u8]) -> Option<&'static Format> {
    let media_type = content_type.split(';').next().unwrap_or_default();
    let by_type =
        FORMATS.iter().find(|format| format.media_types.iter().any(|word| media_type.contains(word)));
    // Many servers call everything HTML that they know no better type for.
    if media_type.contains("html") && !bytes.contains(&b'<') {
        return by_ending(name).or(by_type);
    }
    by_type.or_else(|| by_ending(name))
}

fn read_export(text: &str) -> Result<Document, String> {
    if re!(r"(?is)^\s*(?:<.*)?<table\b").is_match(text) {
        html::read(text)
    } else {
        Ok(delimited::read(text))
    }
}

fn charset(text: &str) -> Option<String> {
    Some(re!(r#"charset\s*=\s*["']?([\w-]+)"#).captures(text)?[1].to_owned())
}

/// A tag that could be read as ASCII cannot be right about UTF-16.
fn charset_in_page(bytes: &[u8]) -> Option<String> {
    charset(&signatures::head(bytes)).filter(|label| !label.starts_with("utf-16"))
}

fn with_title(mut document: Document) -> Document {
    let first_heading = document.blocks.iter().find_map(|block| match block {
        // The name of a sheet is no title.
        Block::Heading(heading) if !matches!(heading.location, Location::Cell { .. }) => Some(&heading.text),
        _ => None,
    });
    let title = if document.title.is_empty() { first_heading } else { Some(&document.title) };
    document.title = title.map(|title| text::clip(&text::one_line(title), LONGEST_TITLE)).unwrap_or_default();
    document
}

#[cfg(test)]
mod tests {
    use super::outline::outline;
    use super::*;

    #[test]
    fn the_content_outranks_the_name_and_the_type() {
        let second_row =
            |name, kind, text: &str| outline(&read(name, kind, text.as_bytes()).unwrap())[2].clone();
        assert_eq!(second_row("get", Some("application/vnd.ms-excel"), "a,b\nx,1"), "row 2, column 1: x|1");
        assert_eq!(second_row("a.CSV", Some("text/plain"), "\u{feff}a,b\r\nx,1"), "row 2, column 1: x|1");
        assert_eq!(second_row("a.xls", None, "a\tb\nx\t1"), "row 2, column 1: x|1");
        let table = "<table><tr><td>a<td>b<tr><td>x<td>1";
        assert_eq!(second_row("a.xls", None, table), "table 1, row 2, column 1: x|1");
        assert_eq!(second_row("a.pdf", None, &format!("<html>{table}")), "table 1, row 2, column 1: x|1");
    }

    #[test]
    fn a_refusal_gives_its_reason() {
        let mut old_word = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".to_vec();
        old_word.resize(512, 0);
        old_word.extend("WordDocument\0".encode_utf16().flat_map(u16::to_le_bytes));
        assert_eq!(
            read("a", None, &old_word).unwrap_err(),
            "it is an old Word file (.doc); save it as .docx"
        );
        assert_eq!(
            read("a.txt", None, b"\x89PNG\r\n").unwrap_err(),
            "it is an image and not text, and images are not read"
        );
        assert_eq!(read("a.pdf", None, b"Not found").unwrap_err(), "it is not a valid PDF file");
        assert_eq!(read("a", None, b"\x7fELF\x02\x01\0\0\0").unwrap_err(), NOT_TEXT);
    }

    #[test]
    fn the_charset_comes_from_the_header_or_the_page() {
        let (body, ..) = encoding_rs::KOI8_R.encode("<html><meta charset=koi8-r><h1>да");
        assert_eq!(read("p", None, &body).unwrap().title, "да");
        let (body, ..) = encoding_rs::SHIFT_JIS.encode("鉛");
        assert_eq!(
            outline(&read("p", Some("text/plain; charset=Shift_JIS"), &body).unwrap()),
            ["line 1: 鉛"]
        );
    }
}
