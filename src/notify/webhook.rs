//! Notices to Slack, Discord, ntfy or any server that takes JSON, and the heartbeat.

use std::time::Duration;

use reqwest::{Client, RequestBuilder};
use serde_json::json;
use url::Url;

use super::address;
use crate::env::Env;
use crate::error::Error;
use crate::http;
use crate::lab::config::{Config, Webhook};
use crate::lab::notice::Notice;
use crate::text::{self, re};

const VARIABLE: &str = "UNSTUCK_WEBHOOK_URL";
const HEARTBEAT: &str = "UNSTUCK_HEARTBEAT_URL";
const TRIES: u32 = 3;

pub struct Hook {
    url: Url,
    format: Webhook,
}

impl Hook {
    pub fn configured(env: &Env, config: &Config) -> Result<Option<Self>, Error> {
        let url = address::parse(VARIABLE, env.secret(VARIABLE))?;
        Ok(url.map(|url| Self { format: config.notify.format.unwrap_or_else(|| guess(&url)), url }))
    }

    pub async fn send(&self, notice: &Notice) -> Result<(), String> {
        let (kind, body) = render(self.format, notice);
        let post =
            |client: &Client| client.post(self.url.clone()).header("content-type", kind).body(body.clone());
        call(post).await.map_err(|why| format!("the webhook in {VARIABLE} failed: {why}"))
    }
}

/// An address that raises the alarm when it is no longer called.
pub struct Heartbeat(Url);

impl Heartbeat {
    pub fn configured(env: &Env) -> Result<Option<Self>, Error> {
        Ok(address::parse(HEARTBEAT, env.secret(HEARTBEAT))?.map(Self))
    }

    pub async fn ping(&self) -> Result<(), String> {
        call(|client| client.get(self.0.clone()))
            .await
            .map_err(|why| format!("the heartbeat in {HEARTBEAT} failed: {why}"))
    }
}

async fn call(request: impl Fn(&Client) -> RequestBuilder) -> Result<(), String> {
    let client = http::builder().redirect(reqwest::redirect::Policy::none()).timeout(Duration::from_secs(15));
    let client = client.build().map_err(|error| http::reason(&error))?;
    let mut tries = 1;
    loop {
        let (why, passing, wait) = match request(&client).send().await {
            Ok(answer) if answer.status().is_success() => return Ok(()),
            Ok(answer) => {
                let status = answer.status();
                (
                    status.to_string(),
                    status.is_server_error() || status == 429,
                    http::retry_after(answer.headers()),
                )
            }
            Err(error) => (http::reason(&error), true, None),
        };
        if !passing || tries == TRIES {
            return Err(why);
        }
        tokio::time::sleep(wait.unwrap_or(Duration::from_millis(500) * tries).min(Duration::from_secs(30)))
            .await;
        tries += 1;
    }
}

fn guess(url: &Url) -> Webhook {
    let host = url.host_str().unwrap_or_default();
    let is_under = |domain: &str| host == domain || host.ends_with(&format!(".{domain}"));
    if is_under("slack.com") {
        Webhook::Slack
    } else if is_under("discord.com") || is_under("discordapp.com") {
        Webhook::Discord
    } else if host.starts_with("ntfy.") {
        Webhook::Ntfy
    } else {
        Webhook::Json
    }
}

/// The content type and the body. Lengths are cut well inside each service's limit, escapes included.
fn render(format: Webhook, notice: &Notice) -> (&'static str, String) {
    let plain = text::clip(&format!("{}\n{}", notice.title, notice.body), 950);
    let body = match format {
        Webhook::Ntfy => return ("text/plain; charset=utf-8", plain),
        Webhook::Slack => {
            json!({ "text": plain.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"), "mrkdwn": false })
        }
        Webhook::Discord => {
            json!({ "content": re!(r"[\\*_~`|<>#]").replace_all(&plain, r"\$0"), "allowed_mentions": { "parse": [] } })
        }
        Webhook::Json => {
            let mut body = json!(notice);
            body["text"] = plain.into();
            body
        }
    };
    ("application/json", body.to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn the_address_tells_the_service() {
        let cases = [
            ("https://hooks.slack.com/services/x", Webhook::Slack),
            ("https://discord.com/api/webhooks/1", Webhook::Discord),
            ("https://ntfy.sh/topic", Webhook::Ntfy),
            ("https://notslack.com/", Webhook::Json),
        ];
        for (url, format) in cases {
            assert_eq!(guess(&url.parse().unwrap()), format);
        }
    }

    #[test]
    fn markup_stays_text_and_long_text_fits_each_service() {
        let body = format!("<!channel> {}", "*😀".repeat(3000));
        let mut notice = Notice::test();
        notice.title = "T".into();
        notice.body = body;
        let json = |format| serde_json::from_str::<Value>(&render(format, &notice).1).unwrap();
        assert!(json(Webhook::Slack)["text"].as_str().unwrap().starts_with("T\n&lt;!channel&gt;"));
        let discord = json(Webhook::Discord);
        assert!(discord["content"].as_str().unwrap().encode_utf16().count() <= 2000);
        assert_eq!(discord["allowed_mentions"], json!({ "parse": [] }));
        assert!(render(Webhook::Ntfy, &notice).1.len() <= 4096);
    }
}
