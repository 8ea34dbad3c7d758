//! What the readers of plain text and of its tables share.

use crate::text::re;

/// A line with its number in the file.
pub type NumberedLine<'a> = (u32, &'a str);

/// A line that only draws: dashes under a head, or the edge of a box.
pub fn is_rule(line: &str) -> bool {
    re!(r"^[\s\-=_+|:\u{2500}-\u{257f}]*$").is_match(line) && re!(r"[-=_]{2}|[─━═]|\|:?-:?\|").is_match(line)
}
