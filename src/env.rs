//! The process environment, read once and handed down: variables, the clock and the secrets.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use time::format_description::well_known::Rfc3339;
use time::{OffsetDateTime, UtcOffset};

use crate::error::Error;
use crate::text::re;

/// Shorter values are placeholders for local servers, and hiding them would mangle ordinary words.
const SHORTEST_SECRET: usize = 8;
const SECRET_ENDINGS: [&str; 4] = ["_API_KEY", "_TOKEN", "_WEBHOOK_URL", "_HEARTBEAT_URL"];
/// The tokens that are not a forge's. Any other may be what git's credential helper reads.
const NOT_FOR_GIT: [&str; 2] = ["CLAUDE_CODE_OAUTH_TOKEN", "HF_TOKEN"];

#[derive(Clone, Default)]
pub struct Env {
    vars: Arc<BTreeMap<String, String>>,
    secrets: Arc<Mutex<Secrets>>,
}

#[derive(Default)]
struct Secrets {
    names: BTreeSet<String>,
    /// The longest first, since one may hold another.
    values: Vec<String>,
}

impl Env {
    pub fn capture() -> Self {
        Self::new(
            std::env::vars_os().filter_map(|(k, v)| Some((k.into_string().ok()?, v.into_string().ok()?))),
        )
    }

    /// An empty variable counts as unset, because that is how CI passes a secret that was never added.
    pub fn new(vars: impl IntoIterator<Item = (String, String)>) -> Self {
        let vars = vars.into_iter().map(|(k, v)| (k, v.trim().to_owned())).filter(|(_, v)| !v.is_empty());
        let env = Self { vars: Arc::new(vars.collect()), secrets: Arc::default() };
        for name in env.vars.keys().filter(|name| SECRET_ENDINGS.iter().any(|end| name.ends_with(end))) {
            env.secret(name);
        }
        env
    }

    /// The same, with one model for every agent if one is given.
    pub fn with_model(&self, model: Option<&str>) -> Self {
        let mut vars = (*self.vars).clone();
        vars.extend(model.map(|model| ("UNSTUCK_MODEL".to_owned(), model.to_owned())));
        Self { vars: Arc::new(vars), secrets: Arc::clone(&self.secrets) }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.vars.get(name).map(String::as_str)
    }

    /// The user's folder for caches.
    pub fn cache(&self) -> Option<std::path::PathBuf> {
        self.get("XDG_CACHE_HOME")
            .map(Into::into)
            .or(self.get("HOME").map(|home| format!("{home}/.cache").into()))
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|v| !matches!(v.to_lowercase().as_str(), "0" | "false" | "no" | "off"))
    }

    /// Reads a variable, and has [`Env::scrub`] hide its value from then on.
    pub fn secret(&self, name: &str) -> Option<&str> {
        let value = self.get(name)?;
        self.secrets().names.insert(name.to_owned());
        self.hide(value);
        // A server that echoes a webhook's address tends to give the path alone, which is the secret part.
        if let Some(url) = url::Url::parse(value).ok().filter(|url| url.has_host() && url.path().len() > 12) {
            self.hide(url.path());
        }
        Some(value)
    }

    pub fn hide(&self, value: &str) {
        let values = &mut self.secrets().values;
        if value.len() >= SHORTEST_SECRET && !values.iter().any(|known| known == value) {
            values.push(value.to_owned());
            values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        }
    }

    fn secrets(&self) -> MutexGuard<'_, Secrets> {
        self.secrets.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The variables that `git`, and so its hooks, must not see.
    pub fn withheld_from_git(&self) -> Vec<String> {
        let is_ours = |name: &&String| !name.ends_with("_TOKEN") || NOT_FOR_GIT.contains(&name.as_str());
        self.secrets().names.iter().filter(is_ours).cloned().collect()
    }

    pub fn scrub_secrets(&self, text: &str) -> String {
        self.secrets().values.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }

    pub fn scrub_bytes(&self, bytes: Vec<u8>) -> Vec<u8> {
        let pattern: Vec<String> = self.secrets().values.iter().map(|secret| regex::escape(secret)).collect();
        match regex::bytes::Regex::new(&pattern.join("|")) {
            Ok(secrets) if !pattern.is_empty() && secrets.is_match(&bytes) => {
                secrets.replace_all(&bytes, b"***").into_owned()
            }
            _ => bytes,
        }
    }

    /// For messages: without any secret, and without the credentials of any URL.
    pub fn scrub(&self, text: &str) -> String {
        re!(r"(https?://)[^/\s@]+@").replace_all(&self.scrub_secrets(text), "${1}***@").into_owned()
    }

    /// The error as it may be shown or stored.
    pub fn scrub_error(&self, error: &Error) -> Error {
        let clean = |text: &str| crate::text::printable(&self.scrub(text));
        Error { message: clean(&error.message), hint: clean(&error.hint), ..error.clone() }
    }

    pub fn now(&self) -> Result<OffsetDateTime, Error> {
        let Some(text) = self.get("UNSTUCK_NOW") else {
            return Ok(OffsetDateTime::now_utc().truncate_to_second());
        };
        OffsetDateTime::parse(text, &Rfc3339)
            .ok()
            .and_then(|time| time.checked_to_offset(UtcOffset::UTC))
            .filter(|time| (1970..9000).contains(&time.year()))
            .ok_or_else(|| {
                Error::usage(
                    format!("UNSTUCK_NOW is `{text}`, which is not an RFC 3339 time since 1970"),
                    "write it like 2026-01-31T09:00:00Z, or unset it",
                )
            })
    }
}

#[cfg(test)]
impl Env {
    pub fn of(vars: &[(&str, &str)]) -> Self {
        Self::new(vars.iter().map(|(k, v)| (k.to_string(), v.to_string())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scrub_hides_keys_named_secrets_and_url_credentials() {
        let env = Env::of(&[("OPENAI_API_KEY", "sk-12345678"), ("MINE", "hunter2hunter2"), ("X_TOKEN", "x")]);
        env.secret("MINE");
        let text = env.scrub("x sk-12345678 hunter2hunter2 https://me:tok@host/a@b");
        assert_eq!(text, "x *** *** https://***@host/a@b");
    }

    #[test]
    fn the_clock_is_utc_whatever_offset_was_given() {
        let now = Env::of(&[("UNSTUCK_NOW", "2026-03-01T01:00:00+02:00")]).now().unwrap();
        assert_eq!(now.date().to_string(), "2026-02-28");
        assert!(Env::of(&[("UNSTUCK_NOW", "noon")]).now().is_err());
    }
}
