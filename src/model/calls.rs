//! Calling models: one policy for retries, fallback and spend, above every provider.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use tracing::Instrument;

use super::config::ModelConfig;
use super::error::{ProviderError, ProviderErrorKind};
#[cfg(feature = "local")]
use super::local;
use super::profile::Profile;
use super::routes::Route;
use super::types::{Reply, Request, Stop, Turn};
use super::wire::{self, Feature, Quirks};
use super::{claude_code, ollama, server};
use crate::cause::Cause;
use crate::error::Error;
use crate::lab::agent::ModelChoice;
use crate::lab::config::{ModelName, Tier, Wire};
use crate::lab::record::Spend;
use crate::meter::{Journal, Meter, Rates, Reservation, Usage};
use crate::{chaos, http, progress, prompt, text};

/// A provider that asks for a longer wait is left for the tier's next model, or the next wake.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// The most that a provider's own search is taken to add to a prompt.
const SEARCH_TOKENS: u64 = 20_000;

/// The models as one phase uses them.
pub struct Models<'a> {
    pub model_config: ModelConfig<'a>,
    pub meter: &'a Meter,
    client: Rc<OnceCell<Result<reqwest::Client, ProviderError>>>,
    quirks: Rc<RefCell<HashMap<String, Quirks>>>,
    /// Set once the version of the `claude-code` program has passed.
    checked_program: Rc<tokio::sync::OnceCell<()>>,
    /// The models that this agent has given up on, in order.
    failed: RefCell<Vec<(ModelName, Error)>>,
}

impl<'a> Models<'a> {
    pub fn new(model_config: ModelConfig<'a>, meter: &'a Meter) -> Self {
        Self {
            model_config,
            meter,
            client: Rc::default(),
            quirks: Rc::default(),
            checked_program: Rc::default(),
            failed: RefCell::default(),
        }
    }

    /// The same models for another agent, so that what fails one does not fail the rest.
    pub fn fork(&self) -> Self {
        Self {
            client: Rc::clone(&self.client),
            quirks: Rc::clone(&self.quirks),
            checked_program: Rc::clone(&self.checked_program),
            ..Self::new(self.model_config, self.meter)
        }
    }

    fn remaining_models(&self, choice: &ModelChoice) -> Result<Vec<(ModelName, Route)>, Error> {
        let mut models = self.model_config.usable(choice)?;
        models.retain(|(name, _)| !self.failed.borrow().iter().any(|(failed, _)| failed == name));
        Ok(models)
    }

    fn next_model(&self, choice: &ModelChoice) -> Option<(ModelName, Route)> {
        self.remaining_models(choice).ok()?.into_iter().next()
    }

    /// The profile of the model that is next in line, for which a request must be written.
    pub fn profile(&self, choice: &ModelChoice) -> &'static Profile {
        self.next_model(choice).map_or(&Profile::LARGE, |(name, _)| self.model_config.profile_of(&name))
    }

    /// The model that is next in line, if it is a small one. This is for telling people; behaviour follows
    /// [`Models::profile`].
    pub fn small(&self, choice: &ModelChoice) -> Option<ModelName> {
        let (name, _) = self.next_model(choice)?;
        (*self.model_config.profile_of(&name) == Profile::SMALL).then_some(name)
    }

    pub fn is_exhausted(&self, choice: &ModelChoice) -> bool {
        self.remaining_models(choice).is_ok_and(|models| models.is_empty())
    }

    /// A reply from the first model that gives one. A request is written for one profile, so the search stops at a
    /// model that has another.
    pub async fn complete(&self, choice: &ModelChoice, request: &Request) -> Result<Reply, Error> {
        let profile = self.profile(choice);
        let models = self.remaining_models(choice)?;
        for (index, (name, route)) in models.iter().enumerate() {
            if self.model_config.profile_of(name) != profile {
                break;
            }
            match self.answer(name, route, request).await {
                Err(error) if error.cause != Cause::TooLarge => {
                    models.get(index + 1).inspect(|(next, _)| tracing::warn!("{error}; trying {next}"));
                    self.failed.borrow_mut().push((name.clone(), error));
                }
                result => return result,
            }
        }
        let tier = self.model_config.usable(choice)?;
        let failed = self.failed.borrow();
        let first = failed.iter().find(|(name, _)| tier.iter().any(|(listed, _)| listed == name));
        Err(first.map_or_else(
            || Error::usage("no model is configured", "name one under [models]"),
            |(_, error)| error.clone(),
        ))
    }

    /// What the cheap tier's own web search finds, or `None` if its provider has none.
    pub async fn hosted_search(
        &self,
        query: &str,
        denied_domains: Vec<String>,
    ) -> Option<Result<Vec<[String; 3]>, Error>> {
        let (name, route) = self.next_model(&ModelChoice::Tier(Tier::Cheap))?;
        let Route::Server(server) = &route else { return None };
        matches!(
            (name.provider.as_str(), server.wire),
            ("anthropic", Wire::Messages) | ("openai", Wire::Responses)
        )
        .then_some(())?;
        let request = Request {
            system: prompt::embed!("engine/hosted-search").into(),
            turns: vec![Turn::User(query.to_owned())],
            max_tokens: 2000,
            hosted_search: true,
            denied_domains,
            ..Request::default()
        };
        Some(self.answer(&name, &route, &request).await.map(|reply| reply.found))
    }

    /// Whether an earlier wake has paid for the reply to this request.
    pub fn has_reply(&self, request: &Request) -> bool {
        self.meter.journal.has(&Journal::key("reply", request))
    }

    /// The reply that the journal has, or else a new one from this model.
    async fn answer(&self, name: &ModelName, route: &Route, request: &Request) -> Result<Reply, Error> {
        let (journal, key) = (&self.meter.journal, Journal::key("reply", request));
        if let Some(reply) = journal.replay::<Reply>(&key) {
            progress::step("replayed a reply from the journal");
            self.meter.replayed(&reply.model);
            return Ok(reply);
        }
        let span = tracing::debug_span!("model_call", model = %name);
        let reply = self.call_with_retries(name, route, request).instrument(span).await?;
        // A server may echo the key in any part of it.
        let clean = serde_json::to_string(&reply).map(|json| self.model_config.env.scrub_secrets(&json));
        let reply = clean.and_then(|json| serde_json::from_str(&json)).unwrap_or(reply);
        chaos::point("reply-unsaved");
        journal.save(&key, &reply);
        chaos::point("reply-saved");
        Ok(reply)
    }

    /// Tries one model until it replies, or it is clear that it will not.
    async fn call_with_retries(
        &self,
        name: &ModelName,
        route: &Route,
        request: &Request,
    ) -> Result<Reply, Error> {
        let ModelConfig { config, env, .. } = self.model_config;
        Rates::warn_if_unknown(name, config);
        let searches = u64::from(request.hosted_search);
        let dearest = Usage {
            cache_write: request.prompt_tokens() + searches * SEARCH_TOKENS,
            output: request.max_tokens,
            searches,
            ..Usage::default()
        };
        let mut request = request.clone();
        let mut retries = 0;
        let mut spend = Spend::default();
        let result = loop {
            let reservation = self.meter.reserve(name, Rates::of(name, config), dearest).await?;
            request.max_tokens = reservation.max_tokens;
            let quirks = self.quirks.borrow().get(&name.to_string()).cloned().unwrap_or_default();
            let reply = self.call((name, route), &request, &quirks, &reservation).await;
            spend.add(&reservation.release());
            let error = match reply.and_then(|reply| validate_reply(reply, name, &request)) {
                Ok(reply) => break Ok(reply),
                Err(error) => error,
            };
            if error.kind == ProviderErrorKind::Request && self.learn_quirk(name, &quirks, &error, &request) {
                continue;
            }
            let Some(wait) = wait_before_retry(&error, retries).filter(|_| retries < config.limits.retries)
            else {
                break Err(error.to_error(name, route, env));
            };
            let why = text::clip(&env.scrub(&error.to_string()), 120);
            progress::step(format!("{name}: {why}; again in {wait:.0?}"));
            tokio::time::sleep(wait).await;
            retries += 1;
        };
        let Spend { tokens_in, tokens_out, cost_usd, .. } = spend;
        tracing::debug!(ok = result.is_ok(), tokens_in, tokens_out, cost_usd = %cost_usd.exact(), retries, "the call ended");
        result
    }

    /// Whether a request that was made with the quirks `used`, and was rejected, is worth making again.
    fn learn_quirk(&self, name: &ModelName, used: &Quirks, error: &ProviderError, request: &Request) -> bool {
        let mut quirks = self.quirks.borrow_mut();
        let known = quirks.entry(name.to_string()).or_default();
        // An agent beside this one may have learned the same from its own request meanwhile.
        known != used
            || known.adapt(&error.message, request.max_tokens)
            || (error.is_bad_request() && known.give_up_schemas(request))
    }

    async fn call(
        &self,
        (name, route): (&ModelName, &Route),
        request: &Request,
        quirks: &Quirks,
        reservation: &Reservation<'_>,
    ) -> Result<Reply, ProviderError> {
        let ModelConfig { config, env, .. } = self.model_config;
        let silence = Duration::from_secs(config.limits.silence_seconds.get().into());
        match route {
            Route::Server(server) => {
                let client = self.client.get_or_init(|| {
                    // A redirect would carry the key to another host.
                    let builder =
                        http::builder().redirect(reqwest::redirect::Policy::none()).read_timeout(silence);
                    builder
                        .build()
                        .map_err(|error| ProviderError::new(ProviderErrorKind::Request, http::reason(&error)))
                });
                let mut request = request.clone();
                if let Some(schema) = request.schema.as_ref().filter(|_| !quirks.takes(Feature::Schema)) {
                    request.system +=
                        &format!("\n\n{}{}", prompt::embed!("engine/schema"), wire::portable(schema));
                }
                let client = client.as_ref().map_err(ProviderError::clone)?;
                let reply = server::call(client, (name, server), &request, quirks, reservation).await?;
                ollama::check_prompt_was_whole(client, (name, server), &request, reply.usage.prompt())
                    .await?;
                Ok(reply)
            }
            // The program's output is read only when it is done, so it gets longer than a stream does.
            Route::ClaudeCode { command } => {
                self.checked_program.get_or_try_init(|| claude_code::check_version(command, env)).await?;
                let call = claude_code::call((command, &name.model), request, env, reservation);
                tokio::time::timeout(silence * 3, call)
                    .await
                    .unwrap_or_else(|_| Err(ProviderError::transient("timed out")))
            }
            #[cfg(feature = "local")]
            Route::Local => local::call(&name.model, request, env, &|usage| reservation.charge(usage)).await,
            #[cfg(not(feature = "local"))]
            Route::Local => Err(ProviderError::new(
                ProviderErrorKind::Model,
                "this binary was built without the `local` feature",
            )),
        }
    }
}

/// `None` if the error will not go away, or not soon enough.
fn wait_before_retry(error: &ProviderError, retries: u32) -> Option<Duration> {
    let ProviderErrorKind::Transient(asked) = error.kind else { return None };
    match asked {
        Some(wait) => (wait <= LONGEST_WAIT).then_some(wait),
        None => Some(Duration::from_secs(1 << retries.min(6)).mul_f64(0.5 + fastrand::f64() / 2.0)),
    }
}

/// Lets through only a reply that can be used, and gives its calls the ids that some servers leave out.
fn validate_reply(mut reply: Reply, name: &ModelName, request: &Request) -> Result<Reply, ProviderError> {
    match &reply.stop {
        Stop::Refused(why) => {
            let why = if why.is_empty() { String::new() } else { format!(" ({why})") };
            return Err(ProviderError::new(ProviderErrorKind::Refusal, format!("it declined the task{why}")));
        }
        Stop::Void(reason) => {
            return Err(ProviderError::transient(format!("the reply ended with `{reason}`")));
        }
        Stop::Done if reply.is_empty() => return Err(ProviderError::transient("the reply was empty")),
        _ => {}
    }
    for (index, call) in reply.calls.iter_mut().enumerate().filter(|(_, call)| call.id.is_empty()) {
        call.id = format!("call_{}_{index}", request.turns.len());
    }
    Ok(Reply { model: name.to_string(), ..reply })
}
