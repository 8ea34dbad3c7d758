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
    /// A subscription's allowance is used up, and comes back by itself.
    UsageLimit,
    /// The provider stopped the call at the cost that it was allowed.
    PhaseCap,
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

    /// Whether a server turned the request down as it is written, so that a plainer one might pass.
    pub fn is_bad_request(&self) -> bool {
        self.kind == ProviderErrorKind::Request && matches!(self.status, Some(400 | 422))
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
            (ProviderErrorKind::Transient(Some(_)), _) => (
                Cause::Provider,
                "the next run tries again; to go on now, raise the rate limit or add another model to the tier".into(),
            ),
            (ProviderErrorKind::Transient(None), _) => (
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
            (ProviderErrorKind::UsageLimit, _) => (
                Cause::Credit,
                "wakes go on when the limit resets; to go on now, add another model to the tier".into(),
            ),
            (ProviderErrorKind::PhaseCap, _) => (Cause::PhaseCap, "raise `phase_usd` under [budget]".into()),
            (ProviderErrorKind::Model, Route::Local) => {
                (Cause::Model, "check the model's name or folder, or set a provider's key".into())
            }
            (ProviderErrorKind::Model, Route::ClaudeCode { .. }) => {
                (Cause::Model, "install or update it, or set `command` under [providers.claude-code]".into())
            }
            (ProviderErrorKind::Model, _) => (
                Cause::Model,
                "check the base URL, and the model's name in UNSTUCK_MODEL or under [models]".into(),
            ),
            (ProviderErrorKind::Request, _) => (
                Cause::Request,
                format!("if that does not say what to change, check the base URL and `format` under [providers.{}]", name.provider),
            ),
            (ProviderErrorKind::Refusal, _) => {
                (Cause::Refusal, "reword the brief, or add another model to the tier".into())
            }
        };
        Error::external(cause, format!("{name}: {}", text::clip(&env.scrub(&self.to_string()), 500)), hint)
    }

    /// From an error's HTTP status and body. An error inside a stream or a good answer has the status 200.
    pub fn classify(status: u16, body: &str, wait: Option<Duration>) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let json = json.get(0).unwrap_or(&json);
        let error = json.get("error").unwrap_or(json);
        let inner = error["code"].as_u64().filter(|code| status == 200 && (400..600).contains(code));
        let status = inner.map_or(status, |code| code as u16);
        let words = body.to_lowercase();
        let wait = wait.or_else(|| wait_in_body(&words));

        let no_money = re!(
            r"credit balance|usage limits|insufficient[_ ](?:quota|credit|balance|funds)|billing_error|credit_balance|spend_limit|usage_limit"
        );
        let too_large = re!(
            r"request[_ ](?:is )?too[_ ]large|(?:prompt|input) is too long|context[_ ](?:length|size|window|limit)|too many tokens|exceeds the maximum number of tokens|reduce the length"
        );
        let bad_key = re!(r"authentication_error|invalid[_ ](?:x-)?api[_ -]key|api key not valid|/login");
        let against_policy = re!(
            r#""(?:invalid_prompt|content_filter|\w+_policy|\w*policy_violation)"|usage polic|flagged_input|input was flagged"#
        );
        let kind = match status {
            402 => ProviderErrorKind::Credit,
            _ if status < 500 && against_policy.is_match(&words) => ProviderErrorKind::Refusal,
            _ if status < 500 && no_money.is_match(&words) => ProviderErrorKind::Credit,
            // Some servers call a limit on tokens a minute "too many tokens".
            200 | 429 if wait.is_some() && !words.contains("too large") => ProviderErrorKind::Transient(wait),
            413 => ProviderErrorKind::TooLarge,
            _ if too_large.is_match(&words) => ProviderErrorKind::TooLarge,
            401 | 403 => ProviderErrorKind::Key,
            _ if status < 500 && bad_key.is_match(&words) => ProviderErrorKind::Key,
            404 | 410 => ProviderErrorKind::Model,
            400 if re!(r"model_not_found|not a valid model|decommissioned|retired").is_match(&words) => {
                ProviderErrorKind::Model
            }
            200 if re!(r"model_not_found|not_found_error").is_match(&words) => ProviderErrorKind::Model,
            200 if words.contains("permission_error") => ProviderErrorKind::Key,
            200 if re!(r"invalid_request|invalid_argument|data_residency").is_match(&words)
                && !words.contains("rate_limit") =>
            {
                ProviderErrorKind::Request
            }
            200 | 408 | 409 | 425 | 429 | 500.. => ProviderErrorKind::Transient(wait),
            _ => ProviderErrorKind::Request,
        };
        Self { status: (status != 200).then_some(status), ..Self::new(kind, describe(error, body)) }
    }
}

/// The error's message, with the details that providers keep apart from it.
fn describe(error: &Value, body: &str) -> String {
    let mut message = error["message"].as_str().or(error.as_str()).unwrap_or(body).to_owned();
    // OpenRouter says only "Provider returned error", and passes the provider's own answer on as `raw`.
    let raw = match &error["metadata"]["raw"] {
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| Value::from(text.as_str())),
        raw => raw.clone(),
    };
    let raw = raw.get(0).unwrap_or(&raw);
    let details = [
        error["param"].as_str().map(str::to_owned),
        error["metadata"]["provider_name"].as_str().map(str::to_owned),
        (!raw.is_null()).then(|| describe(raw.get("error").unwrap_or(raw), &raw.to_string())),
        error["metadata"].get("reasons").map(Value::to_string),
        error["misalignment"]["detailed_explanation"].as_str().map(str::to_owned),
    ];
    for detail in details.into_iter().flatten() {
        if !message.contains(&detail) {
            message += &format!(" ({detail})");
        }
    }
    message
}

/// The wait that a lower-case body asks for: `"retryDelay": "12s"`, "try again in 1m2.5s", "retry after 7 seconds".
fn wait_in_body(body: &str) -> Option<Duration> {
    let asked = re!(
        r#"(?:retry_?delay|retry[_ -]after(?:_seconds)?|(?:try again|retry) (?:in|after)|wait(?: for)?)[\\":\s]*((?:\d+(?:\.\d+)? ?[a-z]* ?)+)"#
    );
    let mut seconds = 0.0;
    for part in re!(r"(\d+(?:\.\d+)?) ?([a-z]*)").captures_iter(asked.captures(body)?.get(1)?.as_str()) {
        let unit = match &part[2] {
            "ms" | "millisecond" | "milliseconds" => 0.001,
            "m" | "min" | "minute" | "minutes" => 60.0,
            "h" | "hour" | "hours" => 3600.0,
            "d" | "day" | "days" => 86_400.0,
            _ => 1.0,
        };
        seconds += part[1].parse::<f64>().ok()? * unit;
    }
    Duration::try_from_secs_f64(seconds).ok()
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
            (200, r#"{"error":{"code":"invalid_prompt","message":"x"}}"#, ProviderErrorKind::Refusal),
            (200, r#"{"error":{"code":"misalignment_policy_violation"}}"#, ProviderErrorKind::Refusal),
            (400, r#"{"error":{"code":"content_filter"}}"#, ProviderErrorKind::Refusal),
            (
                403,
                r#"{"error":{"message":"x","metadata":{"flagged_input":"y"}}}"#,
                ProviderErrorKind::Refusal,
            ),
            (200, r#"{"error":{"type":"invalid_request_error"}}"#, ProviderErrorKind::Request),
        ];
        for (status, body, kind) in cases {
            assert_eq!(ProviderError::classify(status, body, None).kind, kind, "{body}");
        }
    }

    #[test]
    fn a_wait_is_read_from_the_body_under_either_status() {
        let cases = [
            (r#"[{"error":{"code":429,"details":[{"retryDelay": "12s"}]}}]"#, 12_000),
            (r#"{"error":{"message":"Rate limit reached. Please try again in 1m2.5s. Visit"}}"#, 62_500),
            (r#"{"error":{"message":"Please wait 12 seconds before retrying."}}"#, 12_000),
            (r#"{"error":{"message":"Too many tokens; try again in 350ms"}}"#, 350),
            (r#"{"error":{"message":"Please retry after 7 seconds."}}"#, 7_000),
            (r#"{"error":{"metadata":{"retry_after_seconds":3}}}"#, 3_000),
        ];
        for ((body, milliseconds), status) in cases.into_iter().flat_map(|case| [(case, 200), (case, 429)]) {
            let ProviderErrorKind::Transient(Some(wait)) = ProviderError::classify(status, body, None).kind
            else {
                panic!("{body}");
            };
            assert_eq!((wait.as_secs_f64() * 1000.0).round(), f64::from(milliseconds), "{body}");
        }
    }

    #[test]
    fn the_cause_behind_a_routers_error_is_shown() {
        let raw = r#"{"type":"error","error":{"message":"bad signature in thinking block"}}"#;
        let body = serde_json::json!({ "error": { "message": "Provider returned error", "metadata": { "raw": raw } } });
        let error = ProviderError::classify(400, &body.to_string(), None);
        assert_eq!(error.message, "Provider returned error (bad signature in thinking block)");
    }
}
