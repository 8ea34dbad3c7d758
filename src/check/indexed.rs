//! Indexing each source once, on as many threads as there are cores.

use std::rc::Rc;

use tokio::sync::Semaphore;

use crate::cache::SharedCache;
use crate::document::Document;
use crate::evidence::receipt::{Access, SourceCheck};
use crate::evidence::{Cited, Source};
use crate::text;

/// Raise this when a reader gives other text for the same bytes, so that no source seems to have changed.
const READER_VERSION: u32 = 2;

/// How a source that could not be read counts, and why.
pub type Unread = (Access, String);

/// Documents that are checked against the same files may share one of these.
pub struct IndexedSources {
    by_name: SharedCache<Result<Cited, Unread>>,
    threads: Semaphore,
}

impl Default for IndexedSources {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { by_name: SharedCache::default(), threads: Semaphore::new(cores) }
    }
}

impl IndexedSources {
    /// `read` gives the source's bytes and its document. It is not called if that name has been asked for before.
    pub async fn get<B: AsRef<[u8]>>(
        &self,
        name: &str,
        read: impl FnOnce() -> Result<(B, Document), Unread>,
    ) -> Result<Cited, Unread> {
        let index = async {
            let _thread = self.threads.acquire().await;
            let (bytes, document) = read()?;
            let check = describe(name, bytes.as_ref(), &document);
            drop(bytes);
            let source = tokio::task::spawn_blocking(|| Source::new(document)).await;
            let source = source.map_err(|error| (Access::Unreadable, error.to_string()))?;
            Ok(Cited { check, source: Some(Rc::new(source)) })
        };
        self.by_name.get(name.to_owned(), index).await
    }
}

fn describe(name: &str, bytes: &[u8], document: &Document) -> SourceCheck {
    let status = if document.partial.is_some() { Access::Partial } else { Access::Read };
    SourceCheck {
        sha256: Some(text::sha256(bytes)),
        text_sha256: Some(text::sha256_of_parts(document.texts())),
        reader: Some(READER_VERSION),
        why: document.partial.clone(),
        title: Some(document.title.clone()).filter(|title| !title.is_empty()),
        author: document.author.clone(),
        date: document.date.clone(),
        ..SourceCheck::new(name, status)
    }
}
