//! Which entry of a document's closing list of references each of its links belongs to.

use std::collections::HashMap;

use super::re;

#[derive(Default)]
pub struct ReferenceNumbers {
    /// The offset of the list's heading.
    list_start: usize,
    by_address: HashMap<String, String>,
}

impl ReferenceNumbers {
    /// It is empty unless the last section opens with a numbered list in which every entry has a link.
    pub fn of(document: &str) -> Self {
        let list_start = document.rfind("\n## ").unwrap_or(document.len());
        let list = document[list_start..].trim_start().lines().skip(1).skip_while(|line| line.is_empty());
        let entry = |line: &str| {
            let found = re!(r"^(\d+)\. .*?\]\((?:<([^>]+)>|([^)]+))\)").captures(line)?;
            Some((found.get(2).or(found.get(3))?.as_str().to_owned(), found[1].to_owned()))
        };
        let entries: Option<_> = list.take_while(|line| !line.is_empty()).map(entry).collect();
        Self { list_start, by_address: entries.unwrap_or_default() }
    }

    /// For the link at `offset`.
    pub fn get(&self, link: &str, offset: usize) -> Option<&str> {
        self.by_address.get(link.split('#').next()?).filter(|_| offset < self.list_start).map(String::as_str)
    }
}
