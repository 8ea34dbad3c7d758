//! Word files (.docx): the body with its tables, text boxes and charts, and then the footnotes and endnotes.

use std::collections::{HashMap, HashSet};

use roxmltree::Node;

use super::grid::LONGEST_CAPTION;
use super::html::LONGEST_LINK_WORDS;
use super::layout::{self, OpenTable};
use super::package::{self, Package, Relations, attribute, child, children, count, name};
use super::{chart, runs};
use crate::document::{Block, Document, Grid, Location, Origin, Prose};
use crate::text::{self, re};

/// The outline level of text that is not a heading.
const BODY_LEVEL: usize = 9;

pub fn read(bytes: &[u8]) -> Result<Document, String> {
    let mut package = Package::open(bytes)?;
    let main = package.main_part()?;
    let relations = package.relations(&main);
    let mut reader = WordReader::default();
    if let Some(path) = package::target(&relations, "styles") {
        reader.heading_styles = package.read(path, |_, styles| heading_styles(styles)).unwrap_or_default();
    }
    let notes = ["footnotes", "endnotes"].into_iter().filter_map(|kind| package::target(&relations, kind));
    for path in std::iter::once(&*main).chain(notes) {
        reader.relations = package.relations(path);
        package.read(path, |package, root| reader.content(package, root))?;
    }
    if reader.document.blocks.is_empty() {
        return Err("it holds no text, and images are not read".into());
    }
    layout::number_blocks(&mut reader.document.blocks);
    Ok(reader.document)
}

/// The ids of styles are translated with the program, but the names of the built-in ones stay English.
fn heading_styles(styles: Node) -> HashSet<String> {
    let is_heading = |style: &Node| {
        let name = child(*style, &["name"]).and_then(|name| attribute(name, "val")).unwrap_or_default();
        re!(r"(?i)^(?:heading \d|title)$").is_match(name) || has_outline_level(*style)
    };
    children(styles, "style")
        .filter(is_heading)
        .filter_map(|style| attribute(style, "styleId"))
        .map(str::to_owned)
        .collect()
}

fn has_outline_level(node: Node) -> bool {
    setting(node, &["pPr", "outlineLvl"]).is_some_and(|level| level < BODY_LEVEL)
}

fn setting(node: Node, path: &[&'static str]) -> Option<usize> {
    count(child(node, path)?, "val")
}

#[derive(Default)]
struct WordReader {
    document: Document,
    heading_styles: HashSet<String>,
    /// Those of the part that is being read.
    relations: Relations,
    /// How many tables are open, and how many with text have been read.
    table_depth: usize,
    tables_read: usize,
}

impl WordReader {
    fn content(&mut self, package: &mut Package, node: Node) {
        for part in node.children() {
            match name(part) {
                "del" | "moveFrom" | "Fallback" => {}
                "tbl" => self.table(package, part),
                "chart" => self.chart(package, part),
                "hyperlink" => self.link(part),
                "p" => {
                    self.paragraph(part);
                    // Its links, text boxes and charts are further down.
                    self.content(package, part);
                }
                _ => self.content(package, part),
            }
        }
    }

    fn paragraph(&mut self, node: Node) {
        let prose = Prose { text: runs::text(node, self.table_depth > 0), location: Location::Paragraph(0) };
        let style = child(node, &["pPr", "pStyle"]).and_then(|style| attribute(style, "val"));
        let is_heading = style.is_some_and(|id| self.heading_styles.contains(id)) || has_outline_level(node);
        if !prose.text.is_empty() {
            self.document.blocks.push(if is_heading {
                Block::Heading(prose)
            } else {
                Block::Paragraph(prose)
            });
        }
    }

    fn link(&mut self, node: Node) {
        if let Some(target) = package::target_of(node, &self.relations) {
            let words = text::clip(&text::one_line(&runs::text(node, false)), LONGEST_LINK_WORDS);
            self.document.links.push((words, target.to_owned()));
        }
    }

    fn chart(&mut self, package: &mut Package, node: Node) {
        let Some(path) = package::target_of(node, &self.relations) else { return };
        let origin = Origin::Grid { grid: Grid::Table(0), first_column: 1 };
        match package.read(path, |_, root| chart::tables(root, &origin)) {
            Ok(tables) => self.document.blocks.extend(tables),
            Err(_) => self.document.partial = Some("one of its charts cannot be read".into()),
        }
        self.tables_read += 1;
    }

    fn table(&mut self, package: &mut Package, node: Node) {
        let mut table = OpenTable::default();
        table.caption = self.caption().unwrap_or_default();
        let tables_before = self.tables_read;
        let rows: Vec<Node> =
            members(node, "tr").into_iter().filter(|row| child(*row, &["trPr", "del"]).is_none()).collect();
        self.table_depth += 1;
        for (row, cells) in rows.iter().zip(spanning_cells(&rows)) {
            table.start_row(runs::is_on(child(*row, &["trPr", "tblHeader"])));
            for cell in cells {
                table.start_cell(self.document.blocks.len(), cell.columns, cell.rows);
                if let Some(node) = cell.node {
                    self.content(package, node);
                }
            }
        }
        self.table_depth -= 1;
        table.holds_table = self.tables_read > tables_before;
        self.tables_read += usize::from(table.close(&mut self.document.blocks));
    }

    /// The paragraph directly above a table, if it is numbered as the title of one. It also stays a paragraph,
    /// so that the paragraphs are counted as the file has them.
    fn caption(&self) -> Option<String> {
        let Block::Paragraph(prose) = self.document.blocks.last()? else { return None };
        let is_numbered = re!(r"(?i)^(?:\pL+ )?(?:ta[bu]\pL*\.?|exhibit|cuadro|таблица|表) ?\pL?[0-9]")
            .is_match(&prose.text);
        (is_numbered && prose.text.len() <= LONGEST_CAPTION).then(|| text::one_line(&prose.text))
    }
}

/// The rows of a table or the cells of a row, which may be wrapped in form fields.
fn members<'a, 'x>(node: Node<'a, 'x>, wanted: &str) -> Vec<Node<'a, 'x>> {
    let unwrapped = |part: Node<'a, 'x>| match name(part) {
        "sdt" | "sdtContent" | "customXml" => members(part, wanted),
        other if other == wanted => vec![part],
        _ => Vec::new(),
    };
    node.children().flat_map(unwrapped).collect()
}

struct WordCell<'a, 'x> {
    /// `None` for the space before a row that starts further right.
    node: Option<Node<'a, 'x>>,
    columns: usize,
    rows: usize,
}

/// Word writes a cell that spans rows again in each of them. Here it is given once, with its height.
fn spanning_cells<'a, 'x>(rows: &[Node<'a, 'x>]) -> Vec<Vec<WordCell<'a, 'x>>> {
    let mut table: Vec<Vec<WordCell>> = Vec::new();
    // For each column of the row above, where in `table` the cell that starts in that column is.
    let mut above: HashMap<usize, (usize, usize)> = HashMap::new();
    for row in rows {
        let mut column = setting(*row, &["trPr", "gridBefore"]).unwrap_or(0);
        let mut cells =
            Vec::from_iter((column > 0).then_some(WordCell { node: None, columns: column, rows: 1 }));
        let mut starts = HashMap::new();
        for node in members(*row, "tc") {
            let columns = setting(node, &["tcPr", "gridSpan"]).unwrap_or(1).max(1);
            let merge = child(node, &["tcPr", "vMerge"]);
            let continues = merge.is_some_and(|merge| attribute(merge, "val") != Some("restart"));
            if let Some(&(first_row, index)) = above.get(&column).filter(|_| continues) {
                table[first_row][index].rows += 1;
                starts.insert(column, (first_row, index));
            } else {
                starts.insert(column, (table.len(), cells.len()));
                cells.push(WordCell { node: Some(node), columns, rows: 1 });
            }
            column = column.saturating_add(columns);
        }
        table.push(cells);
        above = starts;
    }
    table
}

#[cfg(test)]
mod tests {
    use super::super::outline::outline;
    use super::*;

    #[test]
    fn a_word_file_gives_what_its_reader_sees() {
        let bytes = include_bytes!("../../../tests/fixtures/documents/wells.docx");
        assert!(super::super::signatures::is_word(bytes));
        let expected = [
            "paragraph 1: # Well survey",
            "paragraph 2: The survey covered 40 km² and found 17 dry wells.",
            "paragraph 3: A pump costs $1,250.",
            "paragraph 4: Table 1: Wells tested by town",
            "table \"Table 1: Wells tested by town\", 2 marked",
            "table 1, row 1, column 1: Town|Wells tested|Wells tested",
            "table 1, row 2, column 1: Town|2023|2024",
            "table 1, row 3, column 1: Ashford|120|135",
            "table 1, row 4, column 1: Birchley|80|64",
            "paragraph 5: A well is dry after 30 days without water.",
        ];
        assert_eq!(outline(&read(bytes).unwrap()), expected);
    }
}
