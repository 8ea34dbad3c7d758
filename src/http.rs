//! What every HTTP client here shares: a name, bounded reads and plain errors.

use std::error::Error;
use std::time::Duration;

pub const USER_AGENT: &str = concat!("unstuck/", env!("CARGO_PKG_VERSION"));

pub fn builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder().user_agent(USER_AGENT).connect_timeout(Duration::from_secs(10))
}

/// Reads at most `limit` bytes, after decompression, and tells whether that was all of the body.
pub async fn read_body(mut response: reqwest::Response, limit: usize) -> reqwest::Result<(Vec<u8>, bool)> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > limit {
            body.truncate(limit);
            return Ok((body, false));
        }
    }
    Ok((body, true))
}

pub fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(error.source(), |&cause| cause.source())
}

/// The root cause of a failed request. It leaves out the address, which may be a secret.
pub fn reason(error: &reqwest::Error) -> String {
    match causes(error).last() {
        _ if error.is_timeout() => "timed out".to_owned(),
        Some(cause) => cause.to_string(),
        None => "the request failed".to_owned(),
    }
}

/// The wait that a `Retry-After` header asks for, in seconds or as a date.
pub fn retry_after(headers: &reqwest::header::HeaderMap) -> Option<Duration> {
    if let Some(milliseconds) =
        headers.get("retry-after-ms").and_then(|value| value.to_str().ok()?.parse().ok())
    {
        return Some(Duration::from_millis(milliseconds));
    }
    let text = headers.get("retry-after")?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse::<f64>() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = time::OffsetDateTime::parse(text, &time::format_description::well_known::Rfc2822).ok()?;
    (date - time::OffsetDateTime::now_utc()).try_into().ok()
}
