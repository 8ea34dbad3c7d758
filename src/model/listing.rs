//! Checking a key and a model's name for nothing, by the provider's list of models.

use std::time::Duration;

use serde_json::Value;

use super::claude_code;
use super::config::ModelConfig;
use super::error::{ProviderError, ProviderErrorKind};
use super::routes::{self, Route, Server};
use super::wire::{self, Quirks};
use crate::error::{Error, suggest};
use crate::http;
use crate::lab::config::ModelName;
use crate::meter::Rates;

pub enum Listing {
    Listed,
    /// Why the list could not tell.
    Unconfirmed(String),
    BuiltIn,
}

impl ModelConfig<'_> {
    pub fn is_priced(&self, name: &str) -> bool {
        ModelName::try_from(name.to_owned()).is_ok_and(|name| Rates::is_known(&name, self.config))
    }

    pub async fn look_up(&self, name: &str) -> Result<Listing, Error> {
        let name = ModelName::try_from(name.to_owned()).map_err(|why| Error::usage(why, "correct it"))?;
        let route = routes::route(&name, self.config, self.env)?;
        let server = match &route {
            Route::Server(server) => server,
            Route::ClaudeCode { command } => {
                let checked = claude_code::check_version(command, self.env).await;
                checked.map_err(|failure| failure.to_error(&name, &route, self.env))?;
                return Ok(Listing::Unconfirmed("a program has no list of models".into()));
            }
            Route::Local => return Ok(Listing::BuiltIn),
        };
        let failed = |failure: ProviderError| failure.to_error(&name, &route, self.env);
        // OpenRouter lists its models to anyone, so the key is tried apart from them.
        if name.provider == "openrouter" || server.base.host_str() == Some("openrouter.ai") {
            get(server, "key").await.map_err(failed)?;
        }
        let (status, body) =
            get(server, wire::format_for(server.wire).models_path(server)).await.map_err(failed)?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let ids: Vec<&str> = answer["data"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|model| model["id"].as_str())
            .collect();
        // Providers list dated names, tags and paths for what they also take bare.
        let is_it = |id: &&str| {
            id.trim_start_matches("models/")
                .strip_prefix(&name.model)
                .is_some_and(|rest| crate::text::re!(r"^(?:|:latest|-\d{4}-?\d\d-?\d\d)$").is_match(rest))
        };
        if ids.iter().any(is_it) {
            Ok(Listing::Listed)
        } else if ids.len() < 2 || answer["has_more"] == true {
            Ok(Listing::Unconfirmed(format!("the provider gives no full list of models (HTTP {status})")))
        } else {
            let hint = crate::text::clip(&suggest(&name.model, &ids), 300);
            Err(Error::usage(format!("{name} is not among the provider's models"), hint))
        }
    }
}

/// The status and body of an answer. It fails only if there is none, or if the key or the credit is refused.
async fn get(server: &Server, path: &str) -> Result<(u16, Vec<u8>), ProviderError> {
    let fetch = async {
        let client = http::builder()
            .redirect(reqwest::redirect::Policy::none())
            .timeout(Duration::from_secs(20))
            .build()?;
        let headers = wire::format_for(server.wire).headers(server, &Quirks::default());
        let response = server.authorised(client.get(server.endpoint(path)), headers).send().await?;
        Ok((response.status().as_u16(), http::read_body(response, 16 << 20).await?.0))
    };
    let (status, body) =
        fetch.await.map_err(|error: reqwest::Error| ProviderError::transient(http::reason(&error)))?;
    let error = ProviderError::classify(status, &String::from_utf8_lossy(&body), None);
    if status >= 400 && matches!(error.kind, ProviderErrorKind::Key | ProviderErrorKind::Credit) {
        return Err(error);
    }
    Ok((status, body))
}
