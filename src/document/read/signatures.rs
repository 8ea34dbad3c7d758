//! What a file is, judged by its bytes. Nothing is unpacked or parsed here.

use regex::bytes::Regex;

use crate::text::re;

const ZIP: &[u8] = b"PK\x03\x04";
/// The container of Office files before 2007, and of newer ones that have a password.
const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
const HEAD_BYTES: usize = 2048;

/// The start of a file in lower case, read as UTF-8 unless a byte order mark says otherwise.
pub fn head(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(HEAD_BYTES)]);
    text.to_lowercase()
}

pub fn is_pdf(bytes: &[u8]) -> bool {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start().starts_with(b"%PDF-")
}

pub fn is_html(bytes: &[u8]) -> bool {
    re!(r"(?s)^[\s\u{feff}\u{fffd}]*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)*<(?:!doctype html|html)")
        .is_match(&head(bytes))
}

pub fn is_workbook(bytes: &[u8]) -> bool {
    let is_old = has_stream(bytes, "Workbook") || has_stream(bytes, "Book");
    main_part(bytes) == Some(b"xl")
        || (bytes.starts_with(ZIP) && contains(bytes, b"application/vnd.oasis.opendocument.spreadsheet"))
        || (is_old && !has_stream(bytes, "WordDocument") && !has_stream(bytes, "PowerPoint Document"))
}

pub fn is_word(bytes: &[u8]) -> bool {
    main_part(bytes) == Some(b"word")
}

pub fn is_slides(bytes: &[u8]) -> bool {
    main_part(bytes) == Some(b"ppt")
}

/// Why a file of a known kind that has no reader cannot be read, and what to do about it.
pub fn refusal(bytes: &[u8]) -> Option<&'static str> {
    let starts = |signatures: &[&[u8]]| signatures.iter().any(|signature| bytes.starts_with(signature));
    let is_webp_or_heic = matches!(bytes.get(8..12), Some(b"WEBP" | b"heic" | b"avif")) && bytes.contains(&0);
    let is_image = starts(&[b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*"]);
    let head = head(bytes);
    let reasons = [
        (
            starts(&[b"version https://git-lfs."]),
            "it is only a Git LFS pointer; run `git lfs pull` to get the file",
        ),
        (has_stream(bytes, "EncryptedPackage"), "it is protected by a password; save a copy without one"),
        (has_stream(bytes, "WordDocument"), "it is an old Word file (.doc); save it as .docx"),
        (has_stream(bytes, "PowerPoint Document"), "it is an old PowerPoint file (.ppt); save it as .pptx"),
        (starts(&[b"{\\rtf"]), "it is an RTF file; save it as .docx"),
        (is_image || is_webp_or_heic, "it is an image and not text, and images are not read"),
        (
            starts(&[ZIP]) && head.contains("vnd.oasis.opendocument"),
            "it is an OpenDocument text or presentation; save it as .docx or .pptx",
        ),
        (starts(&[ZIP]), "it is a ZIP archive or a damaged Office file; if it is an archive, unpack it"),
        (
            starts(&[b"version https://git-lfs."]),
            "it is a Git LFS pointer and not the file; run `git lfs pull`",
        ),
        (starts(&[b"\x1f\x8b"]), "it is compressed with gzip; unpack it"),
        (
            head.contains("<?xml") && head.contains("<workbook") && head.contains("office:spreadsheet"),
            "it is a workbook in the XML format of Excel 2003; save it as .xlsx",
        ),
    ];
    reasons.into_iter().find(|(applies, _)| *applies).map(|(_, reason)| reason)
}

fn contains(bytes: &[u8], wanted: &[u8]) -> bool {
    bytes.windows(wanted.len()).any(|window| window == wanted)
}

/// The entries of a compound file's directory have a fixed size and start with their name in UTF-16.
fn has_stream(bytes: &[u8], name: &str) -> bool {
    const ENTRY_BYTES: usize = 128;
    let name: Vec<u8> = name.bytes().chain([0]).flat_map(|byte| [byte, 0]).collect();
    bytes.starts_with(COMPOUND_FILE) && bytes.chunks(ENTRY_BYTES).any(|entry| entry.starts_with(&name))
}

/// The folder of an Office file's main part, from the ZIP directory. A file may have others embedded in it, but
/// its own directory comes last.
fn main_part(bytes: &[u8]) -> Option<&[u8]> {
    if !bytes.starts_with(ZIP) {
        return None;
    }
    let entry =
        Regex::new(r"(?s-u)PK\x01\x02.{42}(xl|word|ppt)[/\\](?:workbook|document\d?|presentation)\.").ok()?;
    Some(entry.captures_iter(bytes).last()?.get(1)?.as_bytes())
}
