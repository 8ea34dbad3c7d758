//! `unstuck.toml`. Every key is optional, and an unknown one is an error.

use std::collections::BTreeMap;
use std::fmt;
use std::num::{NonZeroU32, NonZeroUsize};

use serde::{Deserialize, Deserializer};

use super::files::{self, Files};
use super::money::Usd;
use super::vocabulary;
use super::watch_days::WatchDays;
use crate::env::Env;
use crate::error::FileError;
use crate::text::lenient_toml::{TomlFile, mend_booleans};
use crate::text::re;

pub const PATH: &str = "unstuck.toml";
const FORMAT: i64 = 1;

vocabulary!(Tier { Strong = "strong", Standard = "standard", Cheap = "cheap" });
vocabulary!(
    /// The shape of a provider's requests.
    Wire { Messages = "messages", Responses = "responses", Chat = "chat" }
);
vocabulary!(Webhook { Slack = "slack", Discord = "discord", Ntfy = "ntfy", Json = "json" });

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(rename = "format")]
    _format: i64,
    pub scout: bool,
    pub max_active: NonZeroUsize,
    pub max_blocked: Option<usize>,
    #[serde(deserialize_with = "watch_days")]
    pub watch: WatchDays,
    /// Whether a report that is found to be stale is refreshed without being asked.
    pub auto_refresh: bool,
    /// Whether replies on the lab's issues are commands.
    pub replies: bool,
    pub models: Models,
    pub providers: BTreeMap<String, Provider>,
    pub prices: BTreeMap<String, Price>,
    pub budget: Budget,
    pub limits: Limits,
    pub web: Web,
    pub search: Search,
    pub publish: Publish,
    pub notify: Notify,
    pub sandbox: Sandbox,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Models {
    #[serde(deserialize_with = "one_or_many")]
    pub strong: Vec<ModelName>,
    #[serde(deserialize_with = "one_or_many")]
    pub standard: Vec<ModelName>,
    #[serde(deserialize_with = "one_or_many")]
    pub cheap: Vec<ModelName>,
    /// Served models that get the help that the built-in one does.
    #[serde(deserialize_with = "one_or_many")]
    pub small: Vec<ModelName>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    pub base_url: Option<String>,
    /// The name of the variable that holds the key.
    pub key_env: Option<String>,
    /// A header that is to carry the key, such as Azure's `api-key`.
    pub key_header: Option<String>,
    #[serde(deserialize_with = "word")]
    pub format: Option<Wire>,
    /// The `anthropic-version` header, for a proxy that needs an older one.
    pub version: Option<String>,
    /// The program behind `claude-code`.
    pub command: Option<String>,
}

/// Dollars per million tokens.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: Usd,
    pub output: Usd,
    pub cache_write: Option<Usd>,
    pub cache_read: Option<Usd>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub day_usd: Usd,
    pub phase_usd: Option<Usd>,
    pub problem_usd: Option<Usd>,
    pub total_usd: Option<Usd>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub turns: NonZeroU32,
    pub retries: u32,
    pub output_tokens: NonZeroU32,
    pub context_tokens: NonZeroU32,
    /// How long a provider may send nothing.
    pub silence_seconds: NonZeroU32,
    #[serde(deserialize_with = "phase_minutes")]
    pub phase_minutes: NonZeroU32,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Web {
    #[serde(deserialize_with = "one_or_many")]
    pub allow: Vec<String>,
    /// Domains that are never reached or shown, whatever allows them.
    #[serde(deserialize_with = "one_or_many")]
    pub deny: Vec<String>,
    pub timeout_seconds: NonZeroU32,
    /// The operator's address, which Wikipedia and OpenAlex reward with higher limits.
    pub contact: Option<String>,
}

/// Where each search service is. An empty address turns it off.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    /// Whether to use the model provider's own search, where it has one.
    pub provider: bool,
    pub wikipedia: String,
    pub openalex: String,
    pub tavily: String,
    pub brave: String,
    pub searxng: String,
    pub wayback: String,
    pub doi: String,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Publish {
    #[serde(deserialize_with = "post_limit")]
    pub post_limit: usize,
    /// Whether the site gets a copy of each cited file in `sources/`.
    pub copy_sources: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    /// By default the webhook's address tells.
    #[serde(deserialize_with = "word")]
    pub format: Option<Webhook>,
    pub issues: bool,
    /// The users or teams that an issue mentions. By default, the repository's owner.
    #[serde(deserialize_with = "one_or_many")]
    pub mention: Vec<Handle>,
    pub overdue_hours: NonZeroU32,
}

impl Default for Notify {
    fn default() -> Self {
        Self { format: None, issues: true, mention: Vec::new(), overdue_hours: positive(3) }
    }
}

/// A user's or a team's name, without its `@`.
#[derive(Debug, Clone)]
pub struct Handle(pub String);

impl TryFrom<String> for Handle {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let found = re!(r"^@?((?-u:[\w.-])+(?:/(?-u:[\w.-])+)?)$").captures(text.trim());
        found
            .map(|found| Self(found[1].to_owned()))
            .ok_or(format!("`{text}` is not a user's or a team's name"))
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    /// False lets a model's commands run where they cannot be confined.
    pub confine: bool,
    /// False confines them without namespaces, even where the kernel has them.
    pub namespaces: bool,
    /// The owner's command that installs dependencies.
    pub setup: Option<String>,
    /// More folders that commands may read.
    #[serde(deserialize_with = "one_or_many")]
    pub read: Vec<String>,
    pub seconds: NonZeroU32,
    pub memory_mb: NonZeroU32,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self {
            confine: true,
            namespaces: true,
            setup: None,
            read: Vec::new(),
            seconds: positive(60),
            memory_mb: positive(2048),
        }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            _format: FORMAT,
            scout: true,
            max_active: NonZeroUsize::MIN,
            max_blocked: None,
            watch: WatchDays::DEFAULT,
            auto_refresh: false,
            replies: false,
            models: Models::default(),
            providers: BTreeMap::new(),
            prices: BTreeMap::new(),
            budget: Budget::default(),
            limits: Limits::default(),
            web: Web::default(),
            search: Search::default(),
            publish: Publish::default(),
            notify: Notify::default(),
            sandbox: Sandbox::default(),
        }
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self { day_usd: Usd::whole(25), phase_usd: None, problem_usd: None, total_usd: None }
    }
}

fn positive(n: u32) -> NonZeroU32 {
    NonZeroU32::new(n).unwrap_or(NonZeroU32::MIN)
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            turns: positive(30),
            retries: 3,
            output_tokens: positive(16_000),
            context_tokens: positive(150_000),
            silence_seconds: positive(300),
            phase_minutes: positive(40),
        }
    }
}

impl Default for Web {
    fn default() -> Self {
        Self { allow: vec!["*".into()], deny: Vec::new(), timeout_seconds: positive(20), contact: None }
    }
}

impl Default for Search {
    fn default() -> Self {
        Self {
            provider: true,
            wikipedia: "https://en.wikipedia.org".into(),
            openalex: "https://api.openalex.org".into(),
            tavily: "https://api.tavily.com".into(),
            brave: "https://api.search.brave.com".into(),
            searxng: String::new(),
            wayback: "https://archive.org".into(),
            doi: "https://doi.org".into(),
        }
    }
}

impl Default for Publish {
    fn default() -> Self {
        Self { post_limit: 280, copy_sources: false }
    }
}

impl Budget {
    /// The most that one phase may spend.
    pub fn phase_cap(&self) -> Usd {
        let cap = self.phase_usd.unwrap_or(self.day_usd.share(5));
        [Some(self.day_usd), self.problem_usd, self.total_usd].into_iter().flatten().fold(cap, Usd::min)
    }
}

/// Whether the lab is one that only a later version may touch.
pub fn is_newer(files: &dyn Files) -> bool {
    let Ok(Some(file)) = files.text(PATH) else { return false };
    let file = mend_booleans(&file);
    TomlFile::parse(&file).is_ok_and(|toml| toml.integer("format").is_some_and(|(_, format)| format > FORMAT))
}

impl Config {
    pub fn load(files: &dyn Files) -> Result<Self, FileError> {
        Ok(files::parse(files, PATH, Self::parse)?.unwrap_or_default())
    }

    /// Marks the variables that hold providers' keys as secret, whatever they are called.
    pub fn hide_keys(&self, env: &Env) {
        for name in self.providers.values().filter_map(|provider| provider.key_env.as_ref()) {
            env.secret(name);
        }
    }

    pub fn parse(file: &str) -> Result<Self, FileError> {
        let file = mend_booleans(file);
        let toml = TomlFile::parse(&file)?;
        // This comes first, because a later format may have keys that this version does not know.
        if let Some((line, format)) = toml.integer("format")
            && format != FORMAT
        {
            let fix = if format > FORMAT { "upgrade unstuck" } else { "write `format = 1`" };
            let what = format!("the lab has format {format}, and this version reads {FORMAT}");
            return Err(FileError::at(line, what, fix));
        }
        toml.deserialize()
    }
}

fn one_or_many<'de, D: Deserializer<'de>, T: TryFrom<String, Error: fmt::Display>>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Strings {
        One(String),
        Many(Vec<String>),
    }
    let strings = match Strings::deserialize(from)? {
        Strings::One(one) => vec![one],
        Strings::Many(many) => many,
    };
    strings.into_iter().map(|text| T::try_from(text).map_err(serde::de::Error::custom)).collect()
}

fn word<'de, D: Deserializer<'de>, T: std::str::FromStr<Err = String>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    let text = String::deserialize(from)?;
    text.parse().map(Some).map_err(|fix| serde::de::Error::custom(format!("`{text}` is unknown; {fix}")))
}

/// A number of days, a time in a string, or `false`.
fn watch_days<'de, D: Deserializer<'de>>(from: D) -> Result<WatchDays, D::Error> {
    let text = match toml::Value::deserialize(from)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    text.parse().map_err(|fix| serde::de::Error::custom(format!("`{text}` cannot be `watch`; {fix}")))
}

fn phase_minutes<'de, D: Deserializer<'de>>(from: D) -> Result<NonZeroU32, D::Error> {
    let minutes = NonZeroU32::deserialize(from)?;
    if minutes.get() > 50 {
        return Err(serde::de::Error::custom(
            "a phase gets 50 minutes at most, so that its claim ends within the hour; the next wake carries on",
        ));
    }
    Ok(minutes)
}

fn post_limit<'de, D: Deserializer<'de>>(from: D) -> Result<usize, D::Error> {
    let limit = usize::deserialize(from)?;
    if limit < 30 {
        return Err(serde::de::Error::custom("a post needs room for a link: 30 or more"));
    }
    Ok(limit)
}

/// `provider/model`. A bare `local` is the default built-in model.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModelName {
    pub provider: String,
    pub model: String,
}

pub const DEFAULT_LOCAL_MODEL: &str = "ibm-granite/granite-3.3-2b-instruct";

impl TryFrom<String> for ModelName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (provider, model) = text.split_once('/').unwrap_or((&text, ""));
        let provider = provider.trim().to_lowercase();
        let model = match (provider.as_str(), model.trim()) {
            ("local", "") => DEFAULT_LOCAL_MODEL,
            (_, model) => model,
        };
        if provider.is_empty() || model.is_empty() || text.contains(char::is_control) {
            return Err(format!(
                "`{text}` must be written as provider/model, such as anthropic/claude-sonnet-5-6"
            ));
        }
        Ok(Self { provider, model: model.to_owned() })
    }
}

impl fmt::Display for ModelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.model)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fault_is_named_by_line_with_a_next_step() {
        let cases = [
            ("[budget]\nday_uds = 3", 2, "did you mean `day_usd`?"),
            ("scout = true\n[models\n", 2, "correct the line"),
            ("[models]\nstrong = [“a/b”]", 2, "straight quotes"),
            ("\n[budget]\nday_usd = -1", 3, "between 0 and"),
            ("[models]\ncheap = \"gpt\"", 2, "provider/model"),
            ("future = 1\nformat = 2", 2, "upgrade unstuck"),
            ("[limits]\nphase_minutes = 60", 2, "50 minutes at most"),
            ("[notify]\nmention = \"a b\"", 2, "not a user's"),
            ("[Prices.\"a/B\"]\ninput = 1\nOutpt = 2", 3, "did you mean `output`?"),
            ("scout = True\n[Budgett]", 2, "did you mean `budget`?"),
            ("scout = True\n[limits]\nTurns = 0", 3, "a whole number above 0"),
            ("scout = true\nScout = false", 2, "`scout` is set twice"),
            ("scout = Yes", 1, "correct the line"),
            ("Scout = FALSE\nFormat = 2", 2, "upgrade unstuck"),
        ];
        for (file, line, words) in cases {
            let error = Config::parse(file).unwrap_err();
            assert!(error.line == line && error.to_string().contains(words), "{file}: {error}");
        }
    }

    #[test]
    fn bare_keys_and_booleans_may_have_any_case() {
        let file = "Scout = False # True\nSandbox.Confine=fALSE\nsandbox.SECONDS = 5\n[Notify]\nIssues = TRUE\n\
            [Providers.Mine]\nKey_Env = \"True\"\n[providers.other]\n[PRICES.\"a/Big\"]\nInput = 1\noutput = 2";
        let config = Config::parse(file).unwrap();
        assert_eq!([config.scout, config.sandbox.confine, config.notify.issues], [false, false, true]);
        assert_eq!(config.sandbox.seconds.get(), 5);
        assert_eq!(Vec::from_iter(config.providers.keys()), ["mine", "other"]);
        assert_eq!(config.providers["mine"].key_env.as_deref(), Some("True"));
        assert_eq!(Vec::from_iter(config.prices.keys()), ["a/Big"]);
    }

    #[test]
    fn the_phase_cap_is_a_fifth_of_the_day_and_within_every_budget() {
        let cap = |file| Config::parse(file).unwrap().budget.phase_cap();
        assert_eq!(cap(""), Usd::whole(5));
        assert_eq!(cap("[Budget]\nDay_USD = 10"), Usd::whole(2));
        assert_eq!(cap("[budget]\nphase_usd = 9\ntotal_usd = 3.0"), Usd::whole(3));
    }
}
