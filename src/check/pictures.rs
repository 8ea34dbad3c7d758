//! A document's pictures: the charts that the engine draws from its tables, and the images that its scripts write.
//!
//! No picture is taken from the writer. Each is made here, and made again whenever the document is checked.

use anyhow::Result;

use super::context::CheckContext;
use super::links::resolve;
use super::scripts;
use crate::chart::{self, Chart, Request};
use crate::document::address;
use crate::evidence::receipt::Receipt;
use crate::evidence::report::{PlainTable, plain_tables};
use crate::lab::readme::link_target;
use crate::text::images::{self, Image};
use crate::text::{self, markdown, re};

const MAX_PICTURES: usize = 12;
const HOW: &str = "put `![Title](chart.svg \"bar; unit: …\")` below a table, and the engine draws it";

#[derive(Default)]
pub struct Pictures {
    /// By their paths in the lab.
    pub files: Vec<(String, Vec<u8>)>,
    pub faults: Vec<String>,
}

/// Points a draft's images to the files that will be made for them in the folder `stem`. An image that cannot be
/// kept becomes text, and gives a fault.
///
/// `is_passed` says whether a target is a picture of earlier work, and `is_made` whether a script has written it.
pub fn place(
    draft: &str,
    stem: &str,
    is_passed: impl Fn(&str) -> bool,
    is_made: impl Fn(&str) -> bool,
) -> (String, Vec<String>) {
    let (mut faults, mut number) = (Vec::new(), 0);
    let text = images::rewrite(draft, |image| {
        number += 1;
        let path =
            resolve("", &image.target).filter(|path| re!(r"(?i)^[^:]*\.(?:png|jpe?g|svg)$").is_match(path));
        let why = if number > MAX_PICTURES {
            format!("a document may have {MAX_PICTURES} pictures")
        } else if Request::parse(&image.title).is_some() {
            return image.pointing_to(&link_target(&format!("{stem}/chart-{number}.svg")), &image.title);
        } else if is_passed(&image.target) && !re!(r"/chart-\d+\.svg$").is_match(&image.target) {
            // An earlier chart is not taken over, since its figures would not be checked again.
            return image.pointing_to(&image.target, "");
        } else if let Some(path) = path.filter(|path| is_made(path)) {
            return image.pointing_to(&link_target(&format!("{stem}/{path}")), "");
        } else {
            format!(
                "it is neither a chart nor a PNG, JPEG or SVG file that a cited script writes. For a chart, {HOW}"
            )
        };
        faults.push(format!(
            "Line {}: the image {} cannot be kept, since {why}.",
            image.line,
            text::clip(&image.target, 120)
        ));
        markdown::escape(&image.alt)
    });
    if re!(r"(?m)^\s*```+\s*(?:mermaid|chart|vega\S*|plotly|svg)\s*$|^.*[█▇▆■]{3}").is_match(draft) {
        faults.push(format!(
            "A chart in code or in characters is not drawn, and its figures are not checked. Instead, {HOW}."
        ));
    }
    (text, faults)
}

/// Makes the pictures that a checked document has in its own folder, `stem`.
pub async fn make(
    document: &str,
    stem: &str,
    receipt: &Receipt,
    check_context: &CheckContext<'_>,
) -> Result<Pictures> {
    let (mut pictures, folder) =
        (Pictures::default(), format!("{}/{stem}/", check_context.folder.trim_end_matches('/')));
    let images = images::images(document);
    let tables = if images.is_empty() { Vec::new() } else { plain_tables(document) };
    for image in images.iter().take(MAX_PICTURES) {
        let Some(path) =
            resolve(check_context.folder, &image.target).filter(|path| path.starts_with(&folder))
        else {
            continue;
        };
        let made = match Request::parse(&image.title) {
            Some(request) => request.and_then(|request| draw(image, &request, &tables, document, receipt)),
            None => {
                let cited = receipt
                    .sources
                    .iter()
                    .filter_map(|source| resolve(check_context.folder, address(&source.url)));
                let cited: Vec<String> = cited.filter(|script| script.starts_with(&folder)).collect();
                scripts::make_image(&path, &cited, check_context).await?
            }
        };
        match made {
            Ok(bytes) => pictures.files.push((path, bytes)),
            Err(why) => pictures.faults.push(format!(
                "Line {}: the picture “{}” cannot be made, since {why}.",
                image.line, image.alt
            )),
        }
    }
    Ok(pictures)
}

fn draw(
    image: &Image,
    request: &Request,
    tables: &[PlainTable],
    document: &str,
    receipt: &Receipt,
) -> Result<Vec<u8>, String> {
    let table =
        tables.iter().rfind(|table| *table.lines.end() < image.line).ok_or("there is no table above it")?;
    let mut between = document.lines().take(image.line - 1).skip(*table.lines.end());
    if between.any(|line| line.trim_start().starts_with('|')) {
        return Err("the table above it is a list of sources".into());
    }
    let mut rows = receipt.claims.iter().filter(|claim| table.lines.contains(&claim.line) && !claim.entry);
    // A doubt is settled by the fact-checker, or else counts against the document.
    if let Some(row) = rows.find(|row| !row.is_checked() && row.doubt.is_none()) {
        return Err(format!("the row on line {} of its table is {}", row.line, row.label()));
    }
    let checked = text::numbers(&markdown::plain(&images::rewrite(document, |_| String::new())));
    let own = text::numbers(&format!("{} {}", image.alt, re!(r"per [\d,. ]+").replace(&request.unit, "")));
    if let Some(number) = own.difference(&checked).next() {
        return Err(format!("its title or its unit has the figure {number}, and the document does not"));
    }
    let mut chart = Chart::new(&image.alt, request, table)?;
    if receipt.estimate_lines().any(|line| table.lines.contains(&line)) {
        chart.source =
            format!("{}. Some figures are the author's estimates.", chart.source.trim_end_matches('.'));
    }
    Ok(chart::draw(&chart).into_bytes())
}
