//! Pages that answer 200 without being the document: browser checks, paywalls and abstracts.

use crate::document::{Block, Document};
use crate::text::re;

pub enum Barrier {
    /// Nothing of the document is there.
    Whole(&'static str),
    /// Its start may be.
    Part(&'static str),
}

/// A long page that merely mentions one of these is a page about it, so length counts too.
pub fn detect(page: &Document, html: &str) -> Option<Barrier> {
    let text = &text_of(page);
    let check = re!(
        r"(?i)checking (?:your browser|if the site connection)|just a moment\.\.\.|(?:verify|verifying|confirm) (?:that )?you(?: are|['’]re) (?:a )?(?:human|not a (?:ro)?bot)|(?:enable|turn on|requires?) (?:javascript|cookies|js)\b|complete the (?:captcha|security check)|attention required|^access denied|unusual traffic|are you a robot"
    );
    let paywall = re!(
        r"(?i)(?:subscribe|sign in|log in|login|register|pay)(?: \w+){0,4} to (?:continue|keep|read|view|access|unlock)|(?:purchase|buy|rent) (?:this |the )?(?:article|access|pdf)|(?:only|exclusively) (?:available )?(?:to|for) (?:paid )?subscribers|subscribers only|access through your institution|preview of subscription content"
    );
    let is_abstract = re!(r"(?im)^(?:#+ )?abstract:?\s*$|^abstract:").is_match(text)
        && !re!(r"(?im)^#+ (?:\d\.? )?(?:introduction|discussion)").is_match(text);
    match text.len() {
        0 => Some(Barrier::Whole("it shows no text without a browser")),
        ..800 if check.is_match(text) || check.is_match(&page.title) => {
            Some(Barrier::Whole("it answers with a browser check"))
        }
        ..6_000 if paywall.is_match(text) => Some(Barrier::Part("it is behind a paywall")),
        _ if re!(r#"(?i)"isAccessibleForFree"\s*:\s*"?false"#).is_match(html) => {
            Some(Barrier::Part("it is behind a paywall"))
        }
        ..15_000 if is_abstract => Some(Barrier::Part("only its abstract is there")),
        _ => None,
    }
}

/// The page with a line for each block or row, and `#` before each heading.
fn text_of(page: &Document) -> String {
    let mut lines = Vec::new();
    for block in &page.blocks {
        match block {
            Block::Heading(prose) => lines.push(format!("# {}", prose.text)),
            Block::Paragraph(prose) => lines.push(prose.text.clone()),
            Block::Table(table) => {
                lines.extend((0..table.height()).map(|row| table.row(row).collect::<Vec<_>>().join(" ")));
            }
        }
    }
    lines.join("\n")
}
