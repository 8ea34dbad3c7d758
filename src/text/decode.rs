//! Bytes to text, however an editor or a server saved them.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::strings::uncoloured;

/// Decodes by the byte order mark, else by the `declared` charset, else by the one that `chardetng` detects.
/// Lines end in `\n`. `None` means that the bytes are not text, or are UTF-16 with nothing to say so.
pub fn decode(bytes: &[u8], declared: Option<&str>) -> Option<String> {
    let declared = declared.and_then(|label| Encoding::for_label(label.trim().as_bytes()));
    let (text, ..) = declared.unwrap_or_else(|| detect(bytes)).decode(bytes);
    if text.contains('\0') {
        return None;
    }
    Some(uncoloured(&text).replace("\r\n", "\n").replace('\r', "\n"))
}

/// The bytes of a text in the charset of the file `old`, with its byte order mark and its line endings. If that
/// charset lacks a character, the text is saved as UTF-8.
pub fn encode_like(old: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark_length) = Encoding::for_bom(old).unwrap_or_else(|| (detect(old), 0));
    let was_crlf = encoding.decode(old).0.contains("\r\n");
    let text = if was_crlf { text.replace('\n', "\r\n") } else { text.to_owned() };
    let bytes: Vec<u8> = if encoding == UTF_16LE {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == UTF_16BE {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        // With no mark, the charset is guessed anew from the bytes, and must still give this text.
        let (bytes, ..) = encoding.encode(&text);
        if detect(&bytes).decode(&bytes).0 == text { bytes.into_owned() } else { text.into_bytes() }
    };
    [&old[..mark_length], &bytes].concat()
}

pub fn has_crlf(bytes: &[u8]) -> bool {
    bytes.windows(2).any(|pair| pair == b"\r\n")
}

fn detect(bytes: &[u8]) -> &'static Encoding {
    // The detector gives the same answer for valid UTF-8, but only after it has scored every other charset.
    if std::str::from_utf8(bytes).is_ok() {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    detector.guess(None, Utf8Detection::Allow)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_common_way_of_saving_gives_the_same_text() {
        let text = "Le café “était” fermé\nà midi\n";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let saved = [
            format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
            [&[0xff, 0xfe][..], &utf16].concat(),
            encoding_rs::WINDOWS_1252.encode(text).0.into_owned(),
        ];
        for bytes in saved {
            assert_eq!(decode(&bytes, None).as_deref(), Some(text));
            assert_eq!(encode_like(&bytes, text), bytes);
            assert_eq!(decode(&encode_like(&bytes, "鉛 é"), None).as_deref(), Some("鉛 é"));
        }
    }

    #[test]
    fn binary_is_not_text() {
        assert_eq!(decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", None), None);
    }

    #[test]
    fn utf16_needs_a_byte_order_mark_or_a_declared_charset() {
        let utf16: Vec<u8> = "status: blocked".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(decode(&utf16, None), None);
        assert_eq!(decode(&utf16, Some("utf-16le")).as_deref(), Some("status: blocked"));
    }
}
