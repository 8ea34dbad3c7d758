//! Bytes to text, however an editor or a server saved them.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// Decodes by the byte order mark, else the `declared` charset, else by looking. Lines end in `\n`.
/// `None` means that the bytes are not text.
pub fn decode(bytes: &[u8], declared: Option<&str>) -> Option<String> {
    let declared = declared.and_then(|label| Encoding::for_label(label.trim().as_bytes()));
    let (text, ..) = declared.unwrap_or_else(|| guess(bytes)).decode(bytes);
    (!text.contains('\0')).then(|| super::uncoloured(&text).replace("\r\n", "\n").replace('\r', "\n"))
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let head = &bytes[..bytes.len().min(512)];
    let zeros = |first: usize| head.iter().skip(first).step_by(2).filter(|&&b| b == 0).count();
    match (zeros(0), zeros(1)) {
        (0, odd) if odd > head.len() / 4 => return UTF_16LE,
        (even, 0) if even > head.len() / 4 => return UTF_16BE,
        _ => {}
    }
    match std::str::from_utf8(bytes) {
        Ok(_) => return UTF_8,
        // A download that was cut in the middle of a character.
        Err(cut) if cut.error_len().is_none() && !bytes[..cut.valid_up_to()].is_ascii() => return UTF_8,
        Err(_) => {}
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
            utf16,
            encoding_rs::WINDOWS_1252.encode(text).0.into_owned(),
        ];
        for bytes in saved {
            assert_eq!(decode(&bytes, None).as_deref(), Some(text));
        }
    }

    #[test]
    fn binary_is_not_text() {
        assert_eq!(decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", None), None);
    }
}
