//! Copies that may stand in for a page: the Wayback Machine's for a dead link, an open-access one for a DOI.

use std::rc::Rc;

use reqwest::Method;
use serde_json::Value;
use url::Url;

use super::fetch::{FetchError, Page, Web};
use crate::http;
use crate::lab::config::Search;

const MAX_ANSWER_BYTES: usize = 1 << 20;

impl Web {
    /// The page, or else a copy of it and `true`.
    pub async fn fetch_or_copy(
        &self,
        address: &str,
        services: &Search,
    ) -> Result<(Rc<Page>, bool), FetchError> {
        let doi = crate::text::re!(r"^https?://(?:dx\.)?doi\.org/(.+)")
            .captures(address)
            .map(|found| found[1].to_owned());
        let original = match &doi {
            Some(doi) if !services.doi.is_empty() => {
                self.fetch(&format!("{}/{doi}", services.doi.trim_end_matches('/'))).await
            }
            _ => self.fetch(address).await,
        };
        let copies = match (&original, doi) {
            (Ok(page), _) if page.document.partial.is_none() => Vec::new(),
            (_, Some(doi)) => {
                let work = self
                    .get_json(&services.openalex, &format!("works/doi:{doi}"), &[])
                    .await
                    .unwrap_or_default();
                ["pdf_url", "landing_page_url"].map(|key| work["best_oa_location"][key].clone()).into()
            }
            (Err(FetchError::Gone(_)), None) => {
                let answer = self
                    .get_json(&services.wayback, "wayback/available", &[("url", address)])
                    .await
                    .unwrap_or_default();
                let closest = &answer["archived_snapshots"]["closest"];
                // The archive keeps error pages too.
                let is_page = closest["status"].is_null() || closest["status"] == "200";
                if is_page { vec![closest["url"].clone()] } else { Vec::new() }
            }
            _ => Vec::new(),
        };
        for copy in copies.iter().filter_map(Value::as_str) {
            if let Some(page) = self.fetch(copy).await.ok().filter(|page| page.document.partial.is_none()) {
                return Ok((page, true));
            }
        }
        original.map(|page| (page, false))
    }

    async fn get_json(&self, base: &str, path: &str, query: &[(&str, &str)]) -> Option<Value> {
        let url = Url::parse(&format!("{}/{path}", base.trim_end_matches('/'))).ok()?;
        let request = self.request(Method::GET, &url).ok()?.query(query);
        let _slot = self.wait_for_slot(&url).await;
        let response = request.send().await.ok()?.error_for_status().ok()?;
        serde_json::from_slice(&http::read_body(response, MAX_ANSWER_BYTES).await.ok()?.0).ok()
    }
}
