//! Which models the config and the environment stand for, before any is called.

#[cfg(feature = "local")]
use super::local;
use super::profile::Profile;
use super::routes::{self, Route};
use crate::env::Env;
use crate::error::Error;
use crate::lab::agent::ModelChoice;
use crate::lab::config::{Config, ModelName};
use crate::meter::Rates;

/// Which models the config and the environment stand for.
#[derive(Clone, Copy)]
pub struct ModelConfig<'a> {
    pub config: &'a Config,
    pub env: &'a Env,
    pub unattended: bool,
}

impl ModelConfig<'_> {
    /// The models of a choice that can be reached. One without its key is skipped if another is left.
    pub(super) fn usable(&self, choice: &ModelChoice) -> Result<Vec<(ModelName, Route)>, Error> {
        let (mut usable, mut errors) = (Vec::new(), Vec::new());
        for name in routes::chain(choice, self.config, self.env, self.unattended)? {
            match routes::route(&name, self.config, self.env) {
                Ok(route) => usable.push((name, route)),
                Err(error) => errors.push(error),
            }
        }
        if usable.is_empty() && !errors.is_empty() {
            return Err(errors.swap_remove(0));
        }
        errors.iter().for_each(|error| tracing::warn!("{error}; going on with the tier's other models"));
        Ok(usable)
    }

    /// For each model of a choice, in order, whether it costs nothing.
    pub fn are_free(&self, choice: &ModelChoice) -> Vec<bool> {
        let models = self.usable(choice).unwrap_or_default();
        models.iter().map(|(name, _)| Rates::of(name, self.config).is_free()).collect()
    }

    pub fn names(&self, choice: &ModelChoice) -> Result<Vec<String>, Error> {
        Ok(routes::chain(choice, self.config, self.env, self.unattended)?
            .iter()
            .map(ModelName::to_string)
            .collect())
    }

    /// Those of the model that would be tried first.
    pub fn rates(&self, choice: &ModelChoice) -> Result<Rates, Error> {
        let first = self.usable(choice)?.into_iter().next().map(|(name, _)| Rates::of(&name, self.config));
        first.ok_or_else(|| Error::usage("no model is configured", "name one under [models]"))
    }

    /// The one place that decides which models are small: the built-in ones, and those that the config lists.
    pub(super) fn profile_of(&self, name: &ModelName) -> &'static Profile {
        if name.provider == "local" || self.config.models.small.contains(name) {
            &Profile::SMALL
        } else {
            &Profile::LARGE
        }
    }

    /// Finds a missing key before the phase starts, and gets a download done before its clock does.
    pub async fn prepare(&self, choice: &ModelChoice) -> Result<(), Error> {
        match self.usable(choice)?.first() {
            #[cfg(feature = "local")]
            Some((name, route @ Route::Local)) => local::locate(&name.model, self.env)
                .await
                .map(drop)
                .map_err(|failure| failure.to_error(name, route, self.env)),
            _ => Ok(()),
        }
    }
}
