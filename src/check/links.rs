//! Where a document's links lead.

use percent_encoding::percent_decode_str;

/// The path that a link leads to from `folder`, unless it climbs out. A leading slash is the top, as on GitHub.
pub fn resolve(folder: &str, link: &str) -> Option<String> {
    let link = percent_decode_str(link.split(['#', '?']).next()?).decode_utf8_lossy();
    let start = if link.starts_with('/') { "" } else { folder };
    let mut steps: Vec<&str> = Vec::new();
    for step in start.split('/').chain(link.split(['/', '\\'])).filter(|step| !matches!(*step, "" | ".")) {
        if step == ".." {
            steps.pop()?;
        } else {
            steps.push(step);
        }
    }
    Some(steps.join("/"))
}
