//! Two versions of a text as one, with the words that were taken out and put in marked.

use std::collections::VecDeque;

use diffy::{DiffOptions, Line};

use crate::text::markup::escape;
use crate::text::{markdown, re};

/// The token for the end of a paragraph, and the start of the token for a table's row. No word starts with white space.
const BREAK: &str = " ";
const ROW: &str = "\t";

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Kept,
    Removed,
    Added,
}

/// What a reader reads in one version.
struct Version {
    /// Words, ends of paragraphs, and rows. A row is known by its first cell, so that its figures are compared with those of
    /// the same row, and never with a neighbour's.
    tokens: Vec<String>,
    /// The cells of each row, in order.
    rows: VecDeque<Vec<String>>,
}

impl Version {
    fn read(document: &str) -> Self {
        // Blank lines make a block of each heading, list item and row.
        let spaced = re!(r"(?m)^(#|[-*] |\d+\. )").replace_all(document, "\n$1");
        let spaced = re!(r"(?m)^[ \t]*(\|.*)").replace_all(&spaced, "\n$1\n");
        let (mut tokens, mut rows) = (Vec::new(), VecDeque::new());
        for block in re!(r"\n\s*\n").split(&spaced).filter(|block| !markdown::is_table_rule(block)) {
            if let Some(cells) = markdown::cells(block) {
                let cells: Vec<String> = cells.into_iter().map(plain_cell).collect();
                tokens.push(format!("{ROW}{}", cells[0]));
                rows.push_back(cells);
            } else {
                tokens.extend(words(&markdown::plain(block)));
                tokens.push(BREAK.into());
            }
        }
        Self { tokens, rows }
    }
}

/// With a bar before it, a cell such as "-" or "1." is not taken for the start of a list.
fn plain_cell(cell: &str) -> String {
    markdown::plain(&format!("| {cell}")).trim_start_matches('|').trim().to_owned()
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

fn changes(old: &[String], new: &[String]) -> Vec<(Change, String)> {
    if old == new {
        return old.iter().map(|token| (Change::Kept, token.clone())).collect();
    }
    // The library compares lines, so each token gets one.
    let [old, new] =
        [old, new].map(|tokens| tokens.iter().map(|token| format!("{token}\n")).collect::<String>());
    let patch = DiffOptions::new().set_context_len(old.len() + new.len()).create_patch(&old, &new);
    let lines = patch.hunks().iter().flat_map(|hunk| hunk.lines()).map(|line| match line {
        Line::Context(token) => (Change::Kept, token),
        Line::Delete(token) => (Change::Removed, token),
        Line::Insert(token) => (Change::Added, token),
    });
    lines.map(|(change, token)| (change, token.trim_end_matches('\n').to_owned())).collect()
}

pub fn render(old: &str, new: &str) -> String {
    let (mut old, mut new) = (Version::read(old), Version::read(new));
    if old.tokens == new.tokens && old.rows == new.rows {
        return "<p>The two versions have the same words.</p>".into();
    }
    let changes = changes(&old.tokens, &new.tokens);
    let is_row = |(_, token): &(Change, String)| token.starts_with(ROW);
    let mut page = String::new();
    for run in changes.chunk_by(|a, b| is_row(a) == is_row(b)) {
        if is_row(&run[0]) {
            page += "<div class=\"scroll\" tabindex=\"0\"><table>\n";
            for (change, _) in run {
                let before = if *change == Change::Added { None } else { old.rows.pop_front() };
                let after = if *change == Change::Removed { None } else { new.rows.pop_front() };
                page += &row(&before.unwrap_or_default(), &after.unwrap_or_default());
            }
            page += "</table></div>\n";
        } else {
            for paragraph in run.split(|(_, token)| token == BREAK).filter(|words| !words.is_empty()) {
                page += &format!("<p>{}</p>\n", with_marks(paragraph));
            }
        }
    }
    page
}

fn row(old: &[String], new: &[String]) -> String {
    let cell = |column: usize| {
        let [old, new] = [old, new].map(|cells| cells.get(column).map_or_else(Vec::new, |cell| words(cell)));
        format!("<td>{}</td>", with_marks(&changes(&old, &new)))
    };
    format!("<tr>{}</tr>\n", (0..old.len().max(new.len())).map(cell).collect::<String>())
}

fn with_marks(words: &[(Change, String)]) -> String {
    let runs = words.chunk_by(|a, b| a.0 == b.0).map(|run| {
        let words = escape(&run.iter().map(|(_, word)| word.as_str()).collect::<Vec<_>>().join(" "));
        match run[0].0 {
            Change::Kept => words,
            Change::Removed => format!("<del>{words}</del>"),
            Change::Added => format!("<ins>{words}</ins>"),
        }
    });
    runs.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::render;

    /// Each row with bars between its cells.
    fn rows(old: &str, new: &str) -> Vec<String> {
        let cells = |line: &str| {
            Some(line.strip_prefix("<tr><td>")?.strip_suffix("</td></tr>")?.replace("</td><td>", "|"))
        };
        render(old, new).lines().filter_map(cells).collect()
    }

    #[test]
    fn only_changed_words_are_marked_and_text_stays_text() {
        let old = "# Leaks ¶\n\nIt lost [247.1](a.md) litres.\n\n| Town | Loss |\n|-|-|\n| Bay | 3 |\n";
        let new = old.replace("247.1](a", "252.9](b").replace("| 3 |", "| \\<b> |");
        let expected = "<p>Leaks ¶</p>\n<p>It lost <del>247.1</del> <ins>252.9</ins> litres.</p>\n\
            <div class=\"scroll\" tabindex=\"0\"><table>\n<tr><td>Town</td><td>Loss</td></tr>\n\
            <tr><td>Bay</td><td><del>3</del> <ins>&lt;b&gt;</ins></td></tr>\n</table></div>\n";
        assert_eq!(render(old, &new), expected);
        assert!(render(old, &old.replace("a.md", "b.md")).contains("the same words"));
    }

    #[test]
    fn a_figure_stays_in_its_own_row() {
        let shown =
            rows("| Bay | 3 | 5 |\n| Cove | 4 | 6 |\n| Dale | 8 |\n", "| Bay | 2 | 6 |\n| Dale | 8 | 9 |\n");
        let expected = [
            "Bay|<del>3</del> <ins>2</ins>|<del>5</del> <ins>6</ins>",
            "<del>Cove</del>|<del>4</del>|<del>6</del>",
            "Dale|8|<ins>9</ins>",
        ];
        assert_eq!(shown, expected);
    }

    #[test]
    fn an_indented_table_keeps_its_rows_and_cells_that_look_like_lists() {
        let old = "- A list\n  | A | B |\n  |-|-|\n  | - | 1. |\n";
        assert_eq!(rows(old, &old.replace("1.", "# 2")), ["A|B", "-|<del>1.</del> <ins># 2</ins>"]);
    }
}
