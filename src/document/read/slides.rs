//! Presentations (.pptx): for each slide its title, text, tables and charts, and then the speaker's notes.

use roxmltree::Node;

use super::package::{self, Package, Relations, attribute, child, children, count, descendants, name};
use super::{chart, runs, spans};
use crate::document::{Block, Document, Location, Origin, Prose};

pub fn read(bytes: &[u8]) -> Result<Document, String> {
    let mut package = Package::open(bytes)?;
    let main = package.main_part()?;
    let relations = package.relations(&main);
    let paths: Vec<&str> = package.read(&main, |_, root| {
        let slides = child(root, &["sldIdLst"]).into_iter().flat_map(|list| children(list, "sldId"));
        slides.map(|slide| package::target_of(slide, &relations).unwrap_or_default()).collect()
    })?;
    let mut document = Document::default();
    for (number, path) in (1..).zip(paths) {
        let mut slide = Slide { number, relations: package.relations(path), blocks: Vec::new() };
        if slide.read(&mut package, path).is_err() {
            document.partial = Some(format!("some of slide {number} cannot be read"));
        }
        // The title may be stored after the shapes that it stands above.
        slide.blocks.sort_by_key(|block| !matches!(block, Block::Heading(_)));
        document.blocks.extend(slide.blocks);
    }
    if document.blocks.is_empty() {
        return Err("it holds no text, and images are not read".into());
    }
    Ok(document)
}

struct Slide {
    number: u32,
    relations: Relations,
    blocks: Vec<Block>,
}

impl Slide {
    fn read(&mut self, package: &mut Package, path: &str) -> Result<(), String> {
        let notes = package::target(&self.relations, "notesSlide").map(str::to_owned);
        for path in std::iter::once(path).chain(notes.as_deref()) {
            package.read(path, |package, root| self.shapes(package, root))??;
        }
        Ok(())
    }

    fn shapes(&mut self, package: &mut Package, node: Node) -> Result<(), String> {
        let origin = Origin::Slide(self.number);
        for part in node.children() {
            match name(part) {
                "Fallback" => {}
                "sp" => self.text_shape(part),
                "tbl" => self.table(part),
                "chart" => {
                    let path = package::target_of(part, &self.relations).unwrap_or_default();
                    self.blocks.extend(package.read(path, |_, root| chart::tables(root, &origin))?);
                }
                _ => self.shapes(package, part)?,
            }
        }
        Ok(())
    }

    fn text_shape(&mut self, shape: Node) {
        let role =
            child(shape, &["nvSpPr", "nvPr", "ph"]).and_then(|placeholder| attribute(placeholder, "type"));
        let lines = paragraphs(shape, false);
        match role {
            // The number and the date of a slide are not figures that it states.
            Some("sldNum" | "dt") => {}
            Some("title" | "ctrTitle") if !lines.is_empty() => {
                self.blocks.push(Block::Heading(self.prose(lines.join(" "))));
            }
            _ => lines.into_iter().for_each(|line| self.blocks.push(Block::Paragraph(self.prose(line)))),
        }
    }

    fn prose(&self, text: String) -> Prose {
        Prose { text, location: Location::Slide(self.number) }
    }

    fn table(&mut self, table: Node) {
        let is_set = |node: Node, flag: &str| matches!(attribute(node, flag), Some("1" | "true"));
        let has_head = child(table, &["tblPr"]).is_some_and(|settings| is_set(settings, "firstRow"));
        let mut rows = Vec::new();
        for row in children(table, "tr") {
            let own = children(row, "tc").filter(|cell| !is_set(*cell, "hMerge") && !is_set(*cell, "vMerge"));
            let cells = own.map(|cell| spans::SpanningCell {
                text: paragraphs(cell, true).join(" "),
                columns: count(cell, "gridSpan").unwrap_or(1),
                rows: count(cell, "rowSpan").unwrap_or(1),
            });
            rows.push(spans::SpanningRow {
                cells: cells.collect(),
                is_head: has_head && rows.is_empty(),
                line: None,
            });
        }
        let table = spans::table(&rows, Origin::Slide(self.number));
        self.blocks.extend(table.map(|table| Block::Table(Box::new(table))));
    }
}

fn paragraphs(node: Node, in_table: bool) -> Vec<String> {
    descendants(node, "p")
        .map(|paragraph| runs::text(paragraph, in_table))
        .filter(|text| !text.is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::super::outline::outline;
    use super::*;

    #[test]
    fn slides_come_in_the_order_in_which_they_are_shown() {
        let bytes = include_bytes!("../../../tests/fixtures/documents/wells.pptx");
        assert!(super::super::signatures::is_slides(bytes));
        let expected = [
            "slide 1: # Well survey",
            "slide 1: The survey found 17 dry wells.",
            "slide 1: A pump costs $1,250.",
            "slide 2: # Wells tested by town",
            "table \"\", 1 marked",
            "slide 2: Town|Wells tested|Wells tested",
            "slide 2: Town|2023|2024",
            "slide 2: Ashford|120|135",
            "slide 2: Birchley|80|64",
            "table \"\", 1 marked",
            "slide 2: |Share unsafe",
            "slide 2: Ashford|27%",
            "slide 2: Birchley|30%",
        ];
        assert_eq!(outline(&read(bytes).unwrap()), expected);
    }
}
