//! What went wrong with a call, read from the provider's answer and never from the model's name.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use super::routes::Route;
use crate::cause::Cause;
use crate::env::Env;
use crate::error::Error;
use crate::lab::config::ModelName;
use crate::text::{self, re};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ProviderErrorKind {
    /// Worth another try, after this wait if the provider named one.
    Transient(Option<Duration>),
    TooLarge,
    Key,
    Credit,
    Model,
    /// The provider rejects the request as it is written.
    Request,
    Refusal,
}

#[derive(Debug, Clone)]
pub struct ProviderError {
    pub kind: ProviderErrorKind,
    /// The HTTP status, if it was not 200.
    status: Option<u16>,
    /// In the provider's own words, where it gave any.
    pub message: String,
}

impl fmt::Display for ProviderError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Some(status) => write!(f, "HTTP {status}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl ProviderError {
    pub fn new(kind: ProviderErrorKind, message: impl AsRef<str>) -> Self {
        Self { kind, status: None, message: text::one_line(message.as_ref()) }
    }

    pub fn transient(message: impl AsRef<str>) -> Self {
        Self::new(ProviderErrorKind::Transient(None), message)
    }

    /// The error as the owner sees it, with a hint that fits the provider.
    pub fn to_error(&self, name: &ModelName, route: &Route, env: &Env) -> Error {
        let key = match route {
            Route::Server(server) => {
                server.key_env.clone().unwrap_or(format!("`key_env` under [providers.{}]", name.provider))
            }
            _ => "CLAUDE_CODE_OAUTH_TOKEN".to_owned(),
        };
        let (cause, hint) = match (self.kind, route) {
            (ProviderErrorKind::Transient(_), _) => (
                Cause::Provider,
                "the next run tries again; if it lasts, check the provider's status and address".into(),
            ),
            (ProviderErrorKind::TooLarge, _) => (
                Cause::TooLarge,
                "shorten the brief or the spec, or choose a model with a larger context".into(),
            ),
            (ProviderErrorKind::Key, _) => (Cause::Key, format!("put a valid key in {key}")),
            (ProviderErrorKind::Credit, _) => {
                (Cause::Credit, format!("add credit to the account behind {key}, or raise its limit"))
            }
            (ProviderErrorKind::Model, Route::Local) => {
                (Cause::Model, "check the model's name or folder, or set a provider's key".into())
            }
            (ProviderErrorKind::Model, Route::ClaudeCode { .. }) => {
                (Cause::Model, "install it, or set `command` under [providers.claude-code]".into())
            }
            (ProviderErrorKind::Model, _) => (
                Cause::Model,
                "check the base URL, and the model's name in UNSTUCK_MODEL or under [models]".into(),
            ),
            (ProviderErrorKind::Request, _) => (
                Cause::Request,
                format!("check the base URL and `format` under [providers.{}]", name.provider),
            ),
            (ProviderErrorKind::Refusal, _) => {
                (Cause::Refusal, "reword the brief, or add another model to the tier".into())
            }
        };
        Error::external(cause, format!("{name}: {}", text::clip(&env.scrub(&self.to_string()), 300)), hint)
    }

    /// From an error's HTTP status and body. An error inside a stream or a good answer has the status 200.
    pub fn classify(status: u16, body: &str, wait: Option<Duration>) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let json = json.get(0).unwrap_or(&json);
        let error = json.get("error").unwrap_or(json);
        let message = error["message"].as_str().or(error.as_str()).unwrap_or(body);
        let inner = error["code"].as_u64().filter(|code| status == 200 && (400..600).contains(code));
        let status = inner.map_or(status, |code| code as u16);
        let words = body.to_lowercase();

        let no_money = re!(
            r"credit balance|usage limits|insufficient[_ ](?:quota|credit|balance|funds)|billing_error|credit_balance|spend_limit|usage_limit"
        );
        let too_large = re!(
            r"request[_ ](?:is )?too[_ ]large|(?:prompt|input) is too long|context[_ ](?:length|size|window|limit)|too many tokens|exceeds the maximum number of tokens|reduce the length"
        );
        let bad_key = re!(r"authentication_error|invalid[_ ](?:x-)?api[_ -]key|api key not valid|/login");
        let kind = match status {
            402 => ProviderErrorKind::Credit,
            _ if status < 500 && no_money.is_match(&words) => ProviderErrorKind::Credit,
            413 => ProviderErrorKind::TooLarge,
            _ if too_large.is_match(&words) => ProviderErrorKind::TooLarge,
            401 | 403 => ProviderErrorKind::Key,
            _ if status < 500 && bad_key.is_match(&words) => ProviderErrorKind::Key,
            404 | 410 => ProviderErrorKind::Model,
            400 if re!(r"model_not_found|not a valid model|decommissioned|retired").is_match(&words) => {
                ProviderErrorKind::Model
            }
            200 | 408 | 409 | 425 | 429 | 500.. => ProviderErrorKind::Transient(wait),
            _ => ProviderErrorKind::Request,
        };
        let message = match error["param"].as_str() {
            Some(param) if !message.contains(param) => format!("{message} ({param})"),
            _ => message.to_owned(),
        };
        Self { status: (status != 200).then_some(status), ..Self::new(kind, message) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn money_and_size_are_told_from_throttling_whatever_the_status() {
        let cases = [
            (400, r#"{"error":{"message":"Your credit balance is too low"}}"#, ProviderErrorKind::Credit),
            (429, r#"{"error":{"type":"insufficient_quota","message":"x"}}"#, ProviderErrorKind::Credit),
            (
                429,
                r#"{"error":{"message":"x","details":{"error_code":"enforced_spend_limit_reached"}}}"#,
                ProviderErrorKind::Credit,
            ),
            (200, r#"{"error":{"code":402,"message":"x"}}"#, ProviderErrorKind::Credit),
            (429, r#"{"error":{"message":"Request too large for this tier"}}"#, ProviderErrorKind::TooLarge),
            (400, r#"{"error":{"message":"prompt is too long: 9 > 8"}}"#, ProviderErrorKind::TooLarge),
            (429, r#"{"error":{"code":"rate_limit_exceeded"}}"#, ProviderErrorKind::Transient(None)),
            (
                200,
                r#"{"type":"error","error":{"type":"overloaded_error"}}"#,
                ProviderErrorKind::Transient(None),
            ),
            (502, "<html>Bad gateway", ProviderErrorKind::Transient(None)),
            (400, r#"[{"error":{"message":"API key not valid"}}]"#, ProviderErrorKind::Key),
            (404, "{}", ProviderErrorKind::Model),
            (422, "{}", ProviderErrorKind::Request),
        ];
        for (status, body, kind) in cases {
            assert_eq!(ProviderError::classify(status, body, None).kind, kind, "{body}");
        }
    }
}
