//! From the config and the environment to the models of each tier, and how each is reached.

use reqwest::RequestBuilder;
use url::Url;

use crate::env::Env;
use crate::error::{Error, suggest};
use crate::lab::agent::ModelChoice;
use crate::lab::config::{Config, DEFAULT_LOCAL_MODEL, ModelName, Provider, Tier, Wire};
use crate::text::re;

const OVERRIDE: &str = "UNSTUCK_MODEL";
const OPENAI: &str = "https://api.openai.com/v1";
const BUILT_IN: [&str; 7] = ["anthropic", "openai", "openrouter", "gemini", "ollama", "claude-code", "local"];

/// The first key that is set picks the strong, standard and cheap model.
const BY_KEY: [(&str, &str, [&str; 3]); 5] = [
    ("ANTHROPIC_API_KEY", "anthropic", ["claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5"]),
    ("OPENAI_API_KEY", "openai", ["gpt-6.3-astra", "gpt-6.2-sol", "gpt-6-luna"]),
    (
        "OPENROUTER_API_KEY",
        "openrouter",
        ["anthropic/claude-opus-5.6", "anthropic/claude-sonnet-5.6", "anthropic/claude-haiku-5.5"],
    ),
    ("GEMINI_API_KEY", "gemini", ["gemini-pro-latest", "gemini-flash-latest", "gemini-flash-lite-latest"]),
    ("CLAUDE_CODE_OAUTH_TOKEN", "claude-code", ["opus", "sonnet", "haiku"]),
];

#[derive(Clone)]
pub struct Server {
    pub wire: Wire,
    /// Its path ends in `/`.
    pub base: Url,
    pub key: Option<String>,
    /// A header that gets the bare key, besides the format's own.
    pub key_header: Option<String>,
    pub key_env: Option<String>,
    pub version: Option<String>,
}

impl Server {
    /// An address below the base, with the base's own query.
    pub fn endpoint(&self, path: &str) -> Url {
        let mut url = self.base.join(path).unwrap_or_else(|_| self.base.clone());
        if self.base.query().is_some() {
            url.query_pairs_mut().extend_pairs(self.base.query_pairs());
        }
        url
    }

    /// The request with the headers of the server's format, and its key.
    pub fn authorised(
        &self,
        request: RequestBuilder,
        headers: Vec<(&'static str, String)>,
    ) -> RequestBuilder {
        let request = headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
        match self.key_header.as_ref().zip(self.key.as_ref()) {
            Some((name, key)) => request.header(name, key),
            None => request,
        }
    }
}

#[derive(Clone)]
pub enum Route {
    Server(Server),
    ClaudeCode { command: String },
    Local,
}

/// The models to try, in order. `unattended` rules out falling back on the built-in one unasked.
pub fn chain(
    choice: &ModelChoice,
    config: &Config,
    env: &Env,
    unattended: bool,
) -> Result<Vec<ModelName>, Error> {
    if let Some(name) = env.get(OVERRIDE) {
        let name = name
            .to_owned()
            .try_into()
            .map_err(|why| Error::usage(format!("{OVERRIDE}: {why}"), "correct or unset it"))?;
        return Ok(vec![name]);
    }
    let models = &config.models;
    let (column, nearest) = match choice {
        ModelChoice::Model(name) => return Ok(vec![name.clone()]),
        ModelChoice::Tier(Tier::Strong) => (0, [&models.strong, &models.standard, &models.cheap]),
        ModelChoice::Tier(Tier::Standard) => (1, [&models.standard, &models.strong, &models.cheap]),
        ModelChoice::Tier(Tier::Cheap) => (2, [&models.cheap, &models.standard, &models.strong]),
    };
    if let Some(listed) = nearest.into_iter().find(|list| !list.is_empty()) {
        return Ok(listed.clone());
    }
    let (provider, model) = match BY_KEY.iter().find(|(key, ..)| env.get(key).is_some()) {
        Some((_, provider, models)) => (*provider, models[column]),
        None if unattended => {
            return Err(Error::usage(
                "no model is configured and no key is set, and an unattended run does not fall back on the built-in model",
                "add the secret ANTHROPIC_API_KEY or OPENAI_API_KEY, or set UNSTUCK_MODEL=local to use the built-in one",
            ));
        }
        None => ("local", DEFAULT_LOCAL_MODEL),
    };
    Ok(vec![ModelName { provider: provider.into(), model: model.into() }])
}

pub fn route(name: &ModelName, config: &Config, env: &Env) -> Result<Route, Error> {
    let provider = name.provider.as_str();
    let own = config.providers.get(provider).cloned().unwrap_or_default();
    let (home, wire) = match provider {
        "local" => return Ok(Route::Local),
        "claude-code" => return Ok(Route::ClaudeCode { command: own.command.unwrap_or("claude".into()) }),
        "anthropic" => ("https://api.anthropic.com", Wire::Messages),
        "openai" => (OPENAI, Wire::Chat),
        "openrouter" => ("https://openrouter.ai/api/v1", Wire::Chat),
        "gemini" => ("https://generativelanguage.googleapis.com/v1beta/openai", Wire::Chat),
        "ollama" => ("http://127.0.0.1:11434/v1", Wire::Chat),
        _ if own.base_url.is_some() => ("", Wire::Chat),
        _ => {
            let known: Vec<&str> =
                BUILT_IN.into_iter().chain(config.providers.keys().map(String::as_str)).collect();
            let add = format!("give it a `base_url` under [providers.{provider}] in unstuck.toml");
            let others: Vec<&str> = known.into_iter().filter(|other| *other != provider).collect();
            let hint = format!("{} Or {add}", suggest(provider, &others));
            return Err(Error::usage(format!("the provider of `{name}` is unknown"), hint));
        }
    };
    server(provider, own, home, wire, env).map(Route::Server)
}

fn server(provider: &str, own: Provider, home: &str, wire: Wire, env: &Env) -> Result<Server, Error> {
    let is_built_in = !home.is_empty();
    let variable = |suffix| format!("{}_{suffix}", provider.to_uppercase());
    let in_config = format!("`base_url` under [providers.{provider}] in unstuck.toml");
    let (address, origin) = match env.get(&variable("BASE_URL")).filter(|_| is_built_in) {
        Some(address) => (address, variable("BASE_URL")),
        None => (own.base_url.as_deref().unwrap_or(home), in_config),
    };
    let mut base =
        Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            Error::usage(
                format!("{origin} is not an http(s) address"),
                "write it like http://127.0.0.1:8080/v1",
            )
        })?;
    // Azure's portal gives the address of the endpoint itself.
    let given = base.path().trim_end_matches('/').to_owned();
    let endpoints =
        [("/chat/completions", Wire::Chat), ("/responses", Wire::Responses), ("/messages", Wire::Messages)];
    let endpoint = endpoints.into_iter().find_map(|(ending, wire)| Some((given.strip_suffix(ending)?, wire)));
    base.set_path(&format!("{}/", endpoint.map_or(given.as_str(), |(folder, _)| folder)));
    let is_azure =
        re!(r"\.azure\.(?:com|us|cn)[:/]|/openai/deployments/|[?&]api-version=").is_match(base.as_str());
    let key_header = own.key_header.or(is_azure.then(|| "api-key".into()));
    let at_home = Url::parse(home).is_ok_and(|home| home.host() == base.host());

    // A server of the owner's may need no key. A maker's own host, or a variable that was named, does.
    let needs_key = own.key_env.is_some() || (at_home && provider != "ollama");
    let key_env = own.key_env.or(is_built_in.then(|| variable("API_KEY")));
    let key = key_env.as_ref().and_then(|name| env.secret(name)).map(str::to_owned);
    match (&key_env, &key) {
        (Some(name), None) if needs_key => Err(Error::usage(
            format!("{} is not set, and the provider `{provider}` needs it", shown(name)),
            "set it (in CI, as a secret that the workflow passes on), or choose another model",
        )),
        (Some(name), Some(key)) if !key.chars().all(|c| c.is_ascii_graphic()) => Err(Error::usage(
            format!("{name} holds a space or a character that no key has"),
            "paste the key again",
        )),
        _ => {
            let usual = if provider == "openai" && at_home { Wire::Responses } else { wire };
            let wire = own.format.or(endpoint.map(|(_, wire)| wire)).unwrap_or(usual);
            Ok(Server { wire, base, key, key_header, key_env, version: own.version })
        }
    }
}

/// People paste the key itself where its variable's name belongs; that must not be printed.
fn shown(name: &str) -> &str {
    let is_name = name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    if is_name { name } else { "the variable that `key_env` names" }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strong(config: &str, vars: &[(&str, &str)], unattended: bool) -> Result<String, Error> {
        let names = chain(
            &ModelChoice::Tier(Tier::Strong),
            &Config::parse(config).unwrap(),
            &Env::of(vars),
            unattended,
        )?;
        Ok(names[0].to_string())
    }

    #[test]
    fn the_variable_beats_the_config_which_beats_the_keys() {
        let (config, key) = ("[models]\ncheap = \"a/b\"", ("OPENAI_API_KEY", "k"));
        assert_eq!(strong(config, &[key, (OVERRIDE, "c/d/e")], false).unwrap(), "c/d/e");
        assert_eq!(strong(config, &[key], false).unwrap(), "a/b");
        assert_eq!(strong("", &[key, ("ANTHROPIC_API_KEY", "")], true).unwrap(), "openai/gpt-6.3-astra");
        assert!(strong("", &[], false).unwrap().starts_with("local/"));
        assert!(strong("", &[], true).is_err() && strong("", &[(OVERRIDE, "local")], true).is_ok());
    }

    #[test]
    fn every_default_model_has_a_price() {
        for (_, provider, models) in BY_KEY {
            for model in models {
                let name = ModelName { provider: provider.into(), model: model.into() };
                assert!(crate::meter::Rates::listed(&name, &Config::default()).is_some(), "{name}");
            }
        }
    }

    #[test]
    fn openai_speaks_responses_on_its_own_host_and_chat_elsewhere() {
        let wire = |vars: &[(&str, &str)]| match route(
            &"openai/m".to_owned().try_into().unwrap(),
            &Config::default(),
            &Env::of(vars),
        ) {
            Ok(Route::Server(server)) => Some(server.wire),
            _ => None,
        };
        assert_eq!(wire(&[("OPENAI_API_KEY", "k")]), Some(Wire::Responses));
        assert_eq!(wire(&[("OPENAI_API_KEY", "k"), ("OPENAI_BASE_URL", OPENAI)]), Some(Wire::Responses));
        assert_eq!(wire(&[("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")]), Some(Wire::Chat));
        assert_eq!(wire(&[]), None);
    }
}
