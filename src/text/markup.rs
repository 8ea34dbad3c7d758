//! Text inside HTML or XML.

use super::strings::printable;

/// For an element's content, or an attribute in double quotes. It also drops what XML cannot hold.
pub fn escape(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
