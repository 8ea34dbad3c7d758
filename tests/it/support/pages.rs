//! Sources to cite: the fixture's site, and PDFs.

use super::http::{Response, Server};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/analysis");

/// The sources of the cost analysis, and the analysis with its links pointing there.
pub fn analysis() -> (Server, String) {
    let read = |name: &str| std::fs::read(format!("{FIXTURE}/{name}"));
    let site =
        Server::start(move |request| match (read(&format!("{}.html", request.path)), read(&request.path)) {
            (Ok(page), _) => Response::html(page),
            (_, Ok(table)) => Response::new(200, "text/csv", table),
            _ => Response::status(404),
        });
    let text = String::from_utf8(read("analysis.md").unwrap()).unwrap().replace("SITE", &site.url(""));
    (site, text)
}

/// A PDF with one page for each content stream. `/X Do` in a stream draws a form that draws itself, for ever.
pub fn pdf(pages: &[&str]) -> Vec<u8> {
    let resources = "/Resources << /Font << /F 3 0 R >> /XObject << /X 4 0 R >> >>";
    let stream = |head: &str, content: &str| {
        format!("<< {head} /Length {} >>\nstream\n{content}\nendstream", content.len())
    };
    let kids: String = (0..pages.len()).map(|n| format!("{} 0 R ", 5 + 2 * n)).collect();
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        format!("<< /Type /Pages /Kids [{kids}] /Count {} >>", pages.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>".to_owned(),
        stream(&format!("/Type /XObject /Subtype /Form /BBox [0 0 9 9] {resources}"), "/X Do"),
    ];
    for content in pages {
        objects.push(format!(
            "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] {resources} /Contents {} 0 R >>",
            objects.len() + 2
        ));
        objects.push(stream("", content));
    }
    let (mut file, mut table) = (String::from("%PDF-1.4\n"), String::new());
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let (count, start) = (objects.len() + 1, file.len());
    format!("{file}xref\n0 {count}\n0000000000 65535 f \n{table}trailer\n<< /Size {count} /Root 1 0 R >>\nstartxref\n{start}\n%%EOF").into_bytes()
}

pub fn saying(words: &str) -> String {
    format!("BT /F 12 Tf 50 700 Td ({words}) Tj ET")
}
