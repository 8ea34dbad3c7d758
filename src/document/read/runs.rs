//! The text of a paragraph in a Word file or on a slide, which both store as runs with one format each.

use roxmltree::Node;

use super::cells;
use super::package::{attribute, child, name};

/// Tracked deletions, the copy of a drawing for older programs, text boxes, which are read as paragraphs of
/// their own, the settings of a paragraph, and pronunciation aids.
const LEFT_OUT: [&str; 6] = ["del", "moveFrom", "Fallback", "txbxContent", "pPr", "rt"];

pub fn text(paragraph: Node, in_table: bool) -> String {
    let mut pieces = Vec::new();
    collect(paragraph, false, &mut pieces);
    let mut text = String::new();
    // One superscript may be split over several runs.
    for group in pieces.chunk_by(|one, other| one.1 == other.1) {
        let start = text.len();
        text.extend(group.iter().map(|(words, _)| *words));
        if group[0].1 {
            cells::mark_superscript(&mut text, start, in_table);
        }
    }
    text.trim().to_owned()
}

/// Whether a setting is there and is not switched off.
pub fn is_on(setting: Option<Node>) -> bool {
    setting.is_some_and(|setting| !matches!(attribute(setting, "val"), Some("0" | "false" | "off")))
}

/// Each piece of text under the node, and whether it is raised.
fn collect<'a>(node: Node<'a, '_>, is_raised: bool, pieces: &mut Vec<(&'a str, bool)>) {
    for part in node.children().filter(|part| !LEFT_OUT.contains(&name(*part))) {
        match name(part) {
            "t" => pieces.push((part.text().unwrap_or_default(), is_raised)),
            "tab" | "ptab" | "sym" => pieces.push((" ", false)),
            "br" | "cr" => pieces.push(("\n", false)),
            "noBreakHyphen" => pieces.push(("-", is_raised)),
            "r" if is_on(child(part, &["rPr", "vanish"])) => {}
            "r" => collect(part, is_raised || is_raised_run(part), pieces),
            // An equation marks its powers and the denominators of its fractions with elements.
            "sup" => collect(part, true, pieces),
            "den" => {
                pieces.push(("/", is_raised));
                collect(part, is_raised, pieces);
            }
            _ => collect(part, is_raised, pieces),
        }
    }
}

fn is_raised_run(run: Node) -> bool {
    let in_word = child(run, &["rPr", "vertAlign"]).and_then(|align| attribute(align, "val"));
    let on_slide = child(run, &["rPr"]).and_then(|format| attribute(format, "baseline"));
    in_word == Some("superscript") || on_slide.is_some_and(|height| !height.starts_with(['-', '0']))
}
