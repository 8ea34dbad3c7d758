//! Two versions of a text as one, with the words that were taken out and put in marked.

use diffy::{DiffOptions, Line};

use crate::text::markup::escape;
use crate::text::{markdown, re};

/// Stands for the end of a paragraph or of a table's row.
const BREAK: &str = "¶";

/// What a reader reads, with one word on each line, since lines are what is compared.
fn words(document: &str) -> String {
    let spaced = re!(r"(?m)^(\||#|[-*] |\d+\. )").replace_all(document, "\n$1");
    let mut words = String::new();
    for block in re!(r"\n\s*\n").split(&spaced).filter(|block| !markdown::is_table_rule(block)) {
        let plain = markdown::plain(block);
        words.extend(
            plain
                .split_whitespace()
                .chain((!plain.is_empty()).then_some(BREAK))
                .map(|word| format!("{word}\n")),
        );
    }
    words
}

pub fn render(old: &str, new: &str) -> String {
    let (old, new) = (words(old), words(new));
    let patch = DiffOptions::new().set_context_len(old.len() + new.len()).create_patch(&old, &new);
    let lines: Vec<(&str, &str)> = (patch.hunks().iter().flat_map(|hunk| hunk.lines()))
        .map(|line| match line {
            Line::Context(word) => ("", word.trim_end()),
            Line::Delete(word) => ("del", word.trim_end()),
            Line::Insert(word) => ("ins", word.trim_end()),
        })
        .collect();
    if lines.is_empty() {
        return "<p>The two versions have the same words.</p>".into();
    }
    let paragraph = |lines: &[(&str, &str)]| {
        let runs = lines.chunk_by(|a, b| a.0 == b.0).map(|run| {
            let words = escape(&run.iter().map(|(_, word)| *word).collect::<Vec<_>>().join(" "));
            match run[0].0 {
                "" => words,
                tag => format!("<{tag}>{words}</{tag}>"),
            }
        });
        format!("<p>{}</p>\n", runs.collect::<Vec<_>>().join(" "))
    };
    lines.split(|(_, word)| *word == BREAK).filter(|lines| !lines.is_empty()).map(paragraph).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_changed_words_are_marked_and_text_stays_text() {
        let old = "# Leaks\n\nIt lost [247.1](a.md) litres.\n\n| Town | Loss |\n|-|-|\n| Bay | 3 |\n";
        let new = old.replace("247.1](a", "252.9](b").replace("| 3 |", "| \\<b> |");
        let expected = "<p>Leaks</p>\n<p>It lost <del>247.1</del> <ins>252.9</ins> litres.</p>\n<p>| Town | Loss |</p>\n\
            <p>| Bay | <del>3</del> <ins>&lt;b&gt;</ins> |</p>\n";
        assert_eq!(super::render(old, &new), expected);
    }
}
