//! Turns messages into prompt tokens with the model's own chat template.

use std::cmp::Reverse;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, context};
use serde_json::Value;

use super::job::Message;
use super::vocab::Vocab;
use crate::model::local::folder::read_json;

/// A Unicode noncharacter. It breaks up control text inside a message until the prompt has been split
/// at the template's own control tokens, and is removed after that.
const SEPARATOR: char = '\u{fdd0}';
/// SmolLM3's template obeys these anywhere in a system message, even in `https://thinktank.org`.
const THINKING_SWITCHES: [&str; 3] = ["/think", "/no_think", "/system_override"];

pub struct ChatTemplate {
    templates: Environment<'static>,
    start_token: String,
    pub end_token: String,
}

impl ChatTemplate {
    pub fn load(dir: &Path) -> Result<Self> {
        let (settings_path, own_path) = (dir.join("tokenizer_config.json"), dir.join("chat_template.jinja"));
        let settings: Value = read_json(&settings_path)?;
        let (source, path) = match settings["chat_template"].as_str() {
            Some(source) if !own_path.exists() => (Ok(source.to_owned()), settings_path),
            _ => (std::fs::read_to_string(&own_path), own_path),
        };
        let templates = source.map_err(Into::into).and_then(|source| compile(&source));
        let token = |name: &str| {
            settings[name].as_str().or(settings[name]["content"].as_str()).unwrap_or_default().to_owned()
        };
        Ok(Self {
            templates: templates.with_context(|| format!("no usable chat template in {}", path.display()))?,
            start_token: token("bos_token"),
            end_token: token("eos_token"),
        })
    }

    pub fn prompt(&self, vocab: &Vocab, messages: &[Message]) -> Result<Vec<u32>> {
        let text = self.render(vocab, messages).context("the model's chat template failed")?;
        let mut found: Vec<_> = vocab
            .controls
            .iter()
            .flat_map(|control| text.match_indices(&control.content).map(move |(at, _)| (at, control)))
            .collect();
        found.sort_by_key(|(at, control)| (*at, Reverse(control.content.len())));
        let (mut tokens, mut done) = (Vec::new(), 0);
        for (at, control) in found {
            if at >= done {
                tokens.extend(vocab.encode(&text[done..at].replace(SEPARATOR, ""))?);
                tokens.push(control.id);
                done = at + control.content.len();
            }
        }
        tokens.extend(vocab.encode(&text[done..].replace(SEPARATOR, ""))?);
        ensure!(!tokens.is_empty(), "the model's chat template gave an empty prompt");
        Ok(tokens)
    }

    fn render(&self, vocab: &Vocab, messages: &[Message]) -> Result<String, Error> {
        let message = |message: &Message| context! { role => message.role, content => break_up_control_text(vocab, &message.content) };
        self.templates.get_template("chat")?.render(context! {
            messages => messages.iter().map(message).collect::<Vec<_>>(),
            add_generation_prompt => true,
            enable_thinking => false,
            bos_token => self.start_token.as_str(),
            eos_token => self.end_token.as_str(),
        })
    }
}

fn break_up_control_text(vocab: &Vocab, content: &str) -> String {
    let mut content = content.to_owned();
    for text in vocab.controls.iter().map(|control| control.content.as_str()).chain(THINKING_SWITCHES) {
        if content.contains(text) {
            content = content.replace(text, &text.chars().flat_map(|c| [c, SEPARATOR]).collect::<String>());
        }
    }
    content
}

/// Sets up the Jinja dialect of the transformers library.
fn compile(source: &str) -> Result<Environment<'static>> {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    templates.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    // The real date would make runs differ, and a fixed one would mislead the model.
    templates.add_function("strftime_now", |_format: &str| "not given");
    templates.add_function("raise_exception", |message: String| -> Result<String, Error> {
        Err(Error::new(ErrorKind::InvalidOperation, message))
    });
    // The `generation` tag only marks text for training.
    let source = source.replace(" endgeneration %}", " endif %}").replace(" generation %}", " if true %}");
    let source =
        source.replace(" endgeneration -%}", " endif -%}").replace(" generation -%}", " if true -%}");
    templates.add_template_owned("chat", source)?;
    Ok(templates)
}
