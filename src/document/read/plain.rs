//! Plain text and what scripts print: paragraphs, and tables where the lines plainly form one.

use super::grid::LONGEST_CAPTION;
use super::lines::{NumberedLine, is_rule};
use super::{aligned, json, separated};
use crate::document::{Block, Document, Location, Prose, Table};
use crate::text::{markdown, re};

#[derive(Clone, Copy, PartialEq)]
pub enum LineKind {
    /// Paragraphs end at blank lines.
    Text,
    /// Each line is a result of its own, and `#` starts a heading.
    Output,
}

pub fn read(text: &str, kind: LineKind) -> Document {
    json::read(text).unwrap_or_else(|| Document { blocks: blocks(text, 1, kind), ..Document::default() })
}

pub fn blocks(text: &str, first_line: u32, kind: LineKind) -> Vec<Block> {
    let lines: Vec<NumberedLine> = (first_line..).zip(text.lines()).collect();
    let mut blocks = Vec::new();
    for group in lines.split(|(_, line)| line.trim().is_empty()) {
        push_group(group, kind, &mut blocks);
    }
    blocks
}

/// Reads lines that have no blank line among them.
fn push_group(lines: &[NumberedLine], kind: LineKind, blocks: &mut Vec<Block>) {
    let (mut prose_start, mut at) = (0, 0);
    // Lines that were already found not to be aligned are not tried again, which keeps the time linear.
    let mut unaligned_until = 0;
    while at < lines.len() {
        let rest = &lines[at..];
        let may_start = !is_rule(rest[0].1) && !is_heading(rest[0].1, kind);
        let mut found = if may_start { separated::table(rest) } else { None };
        if may_start && found.is_none() && at >= unaligned_until {
            match aligned::table(rest) {
                Ok(table) => found = Some(table),
                Err(tried) => unaligned_until = at + tried,
            }
        }
        let Some((mut table, length)) = found else {
            at += 1;
            continue;
        };
        push_prose(take_caption(&lines[prose_start..at], kind, &mut table), kind, blocks);
        blocks.push(Block::Table(Box::new(table)));
        at += length;
        prose_start = at;
    }
    push_prose(&lines[prose_start..], kind, blocks);
}

/// A `#` with columns after it is the head of a column of ranks.
fn is_heading(line: &str, kind: LineKind) -> bool {
    kind == LineKind::Output
        && markdown::heading(line).is_some()
        && !re!(r"\S(?:\t| {2}| \|)\s*\S").is_match(line)
}

/// Gives the table the title that stands directly above it, and returns the lines before that title.
fn take_caption<'a>(
    above: &'a [NumberedLine<'a>],
    kind: LineKind,
    table: &mut Table,
) -> &'a [NumberedLine<'a>] {
    let Some(last) = above.iter().rposition(|(_, line)| !is_rule(line)) else { return &[] };
    let title = above[last].1.trim();
    let stands_alone = kind == LineKind::Output || above[..last].last().is_none_or(|(_, line)| is_rule(line));
    let is_result = re!(r"[:=]\s*\S*\d\S*$").is_match(title) && !re!(r"\b(?:19|20)\d\d\)?$").is_match(title);
    if !stands_alone || is_result || title.len() > LONGEST_CAPTION || is_heading(title, kind) {
        return &above[..=last];
    }
    table.caption = title.to_owned();
    &above[..last]
}

fn push_prose(lines: &[NumberedLine], kind: LineKind, blocks: &mut Vec<Block>) {
    let most_lines = if kind == LineKind::Output { 1 } else { usize::MAX };
    for paragraph in lines.split(|(_, line)| is_rule(line)).flat_map(|lines| lines.chunks(most_lines)) {
        let location = Location::Line(paragraph[0].0);
        let text = paragraph.iter().map(|(_, line)| line.trim()).collect::<Vec<_>>().join("\n");
        blocks.push(match markdown::heading(&text) {
            Some((_, title)) if kind == LineKind::Output => {
                Block::Heading(Prose { text: title.to_owned(), location })
            }
            _ => Block::Paragraph(Prose { text, location }),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::super::outline::outline;
    use super::*;

    fn rows(text: &str) -> Vec<String> {
        let lines = outline(&read(text, LineKind::Output));
        assert!(lines[0].starts_with("table"), "{lines:?}");
        lines[1..].iter().map(|line| line.split_once(": ").unwrap().1.to_owned()).collect()
    }

    #[test]
    fn every_way_of_printing_a_table_gives_the_same_cells() {
        for text in [
            "town | mean loss | n\nNew Ash | 12.5 | 3\nElm | 7.0 | 14",
            "┌─┬─┬─┐\n│ town │ mean loss │ n │\n├─┼─┼─┤\n│ New Ash │ 12.5 │ 3 │\n│ Elm │ 7.0 │ 14 │\n└─┴─┴─┘",
            "town\tmean loss\tn\nNew Ash\t12.5\t3\nElm\t\t7.0\t14",
            "town,mean loss,n\n\"New Ash\",12.5,3\nElm,7.0,14",
            "town     mean loss  n\n-------  ---------  --\nNew Ash  12.5       3\nElm      7.0        14",
            "   town mean loss  n\nNew Ash      12.5  3\n    Elm       7.0 14",
            "town   mean loss    n\nNew Ash       12.5    3\nElm          7.0   14",
        ] {
            assert_eq!(rows(text), ["town|mean loss|n", "New Ash|12.5|3", "Elm|7.0|14"], "{text}");
        }
    }

    #[test]
    fn a_missing_head_or_value_leaves_its_cell_empty() {
        assert_eq!(
            rows("        in   out\nSite A  10\nSite B        20"),
            ["|in|out", "Site A|10", "Site B||20"]
        );
        assert_eq!(rows("  town   n\n1  Ash 100\n2  Elm 200"), ["|town|n", "1|Ash|100", "2|Elm|200"]);
    }

    #[test]
    fn lists_and_sentences_are_not_tables() {
        for text in [
            "mean:    1,200\nmedian:  1,100",
            "mean:\t5\nsd:\t1",
            "1.\tDig the well\n2.\tTest it",
            "Total 1,200\nMean 2,300",
            "1.  Dig the well\n2.  Test it",
            "In the north, wells were dry, and\nsome had 5, 6, or more",
            "cat a | sort\ncat b | sort",
            "We dug 12 wells\nWe lost 3 pumps",
        ] {
            assert_eq!(outline(&read(text, LineKind::Text)), [format!("line 1: {text}")]);
        }
    }

    #[test]
    fn output_has_headings_captions_and_a_paragraph_for_each_line() {
        let expected = [
            "line 1: # Run",
            "line 2: seed: 7",
            "table \"Loss by town\", 0 marked",
            "line 4: town|loss",
            "line 5: Ash|1.5",
            "line 6: That is all.",
        ];
        let text = "# Run\nseed: 7\nLoss by town\ntown  loss\nAsh    1.5\nThat is all.";
        assert_eq!(outline(&read(text, LineKind::Output)), expected);
    }
}
