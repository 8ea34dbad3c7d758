//! Two versions of a text as one, with the words that were taken out and put in marked.

use diffy::{DiffOptions, Line};

use crate::text::markup::escape;
use crate::text::{markdown, re};

/// These stand for the end of a paragraph or a table's row, and for the start of a cell. No word has white space in it.
const BREAK: &str = " ";
const CELL: &str = "\t";

/// A word, after the name of the element that marks it. The name is empty if the word is in both versions.
type Marked<'a> = (&'static str, &'a str);

/// What a reader reads, with one word on each line, since lines are what is compared.
fn words(document: &str) -> String {
    let spaced = re!(r"(?m)^(\||#|[-*] |\d+\. )").replace_all(document, "\n$1");
    let on_lines = |plain: &str| plain.split_whitespace().map(|word| format!("{word}\n")).collect::<String>();
    // With its bar before it, a cell such as "-" or "1." is not taken for the start of a list.
    let cell = |cell: &&str| {
        format!("{CELL}\n{}", on_lines(markdown::plain(&format!("| {cell}")).trim_start_matches('|')))
    };
    let mut words = String::new();
    for block in re!(r"\n\s*\n").split(&spaced).filter(|block| !markdown::is_table_rule(block)) {
        let lines = match markdown::cells(block) {
            Some(cells) => cells.iter().map(cell).collect(),
            None => on_lines(&markdown::plain(block)),
        };
        if !lines.is_empty() {
            words += &format!("{lines}{BREAK}\n");
        }
    }
    words
}

pub fn render(old: &str, new: &str) -> String {
    let (old, new) = (words(old), words(new));
    let patch = DiffOptions::new().set_context_len(old.len() + new.len()).create_patch(&old, &new);
    let words: Vec<Marked> = (patch.hunks().iter().flat_map(|hunk| hunk.lines()))
        .map(|line| match line {
            Line::Context(word) => ("", word.trim_end_matches('\n')),
            Line::Delete(word) => ("del", word.trim_end_matches('\n')),
            Line::Insert(word) => ("ins", word.trim_end_matches('\n')),
        })
        .collect();
    if words.is_empty() {
        return "<p>The two versions have the same words.</p>".into();
    }
    let blocks: Vec<&[Marked]> =
        words.split(|(_, word)| *word == BREAK).filter(|block| !block.is_empty()).collect();
    let is_row = |block: &[Marked]| block.iter().any(|(_, word)| *word == CELL);
    let table_or_paragraph = |blocks: &[&[Marked]]| {
        if is_row(blocks[0]) {
            let rows: String = blocks.iter().map(|block| row(block)).collect();
            format!("<div class=\"scroll\" tabindex=\"0\"><table>\n{rows}</table></div>\n")
        } else {
            format!("<p>{}</p>\n", with_marks(blocks[0]))
        }
    };
    blocks.chunk_by(|a, b| is_row(a) && is_row(b)).map(table_or_paragraph).collect()
}

fn row(words: &[Marked]) -> String {
    // Words come before the first cell only where a paragraph has become a row, or a row a paragraph.
    let cells = words.split(|(_, word)| *word == CELL).skip(usize::from(words[0].1 == CELL));
    format!("<tr>{}</tr>\n", cells.map(|cell| format!("<td>{}</td>", with_marks(cell))).collect::<String>())
}

fn with_marks(words: &[Marked]) -> String {
    let runs = words.chunk_by(|a, b| a.0 == b.0).map(|run| {
        let words = escape(&run.iter().map(|(_, word)| *word).collect::<Vec<_>>().join(" "));
        match run[0].0 {
            "" => words,
            tag => format!("<{tag}>{words}</{tag}>"),
        }
    });
    runs.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::render;

    #[test]
    fn only_changed_words_are_marked_and_text_stays_text() {
        let old = "# Leaks ¶\n\nIt lost [247.1](a.md) litres.\n\n| Town | Loss |\n|-|-|\n| Bay | 3 |\n";
        let new = old.replace("247.1](a", "252.9](b").replace("| 3 |", "| \\<b> |");
        let expected = "<p>Leaks ¶</p>\n<p>It lost <del>247.1</del> <ins>252.9</ins> litres.</p>\n\
            <div class=\"scroll\" tabindex=\"0\"><table>\n<tr><td>Town</td><td>Loss</td></tr>\n\
            <tr><td>Bay</td><td><del>3</del> <ins>&lt;b&gt;</ins></td></tr>\n</table></div>\n";
        assert_eq!(render(old, &new), expected);
    }

    #[test]
    fn a_cell_that_looks_like_a_list_keeps_its_words() {
        let page = render("| - | 1. | # 4 |\n", "| - | 2. | # 4 |\n");
        assert!(page.contains("<td>-</td><td><del>1.</del> <ins>2.</ins></td><td># 4</td>"), "{page}");
    }

    #[test]
    fn a_paragraph_that_becomes_a_row_loses_no_word() {
        let page = render("Once Bay lost 3\n", "| Bay | 3 |\n");
        assert!(
            ["<del>Once</del>", "Bay", "<del>lost</del>", "3"].iter().all(|it| page.contains(it)),
            "{page}"
        );
    }
}
