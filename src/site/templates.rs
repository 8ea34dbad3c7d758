//! The site's templates, and the files that have been rendered from them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde_json::Value;

use crate::lab::money::Usd;
use crate::lab::state::Status;
use crate::{modes, text};

macro_rules! asset {
    ($name:literal) => {
        include_str!(concat!("../../templates/site/", $name))
    };
}

pub const STYLE: &str = asset!("site.css");
pub const SCRIPT: &str = asset!("site.js");

pub struct Site {
    templates: Environment<'static>,
    shared: Value,

    /// By path.
    pub files: BTreeMap<String, Vec<u8>>,
}

impl Site {
    pub fn new(shared: Value) -> Result<Self> {
        let mut templates = Environment::new();
        templates.set_auto_escape_callback(|_| AutoEscape::Html);
        templates.add_filter("usd", |dollars: f64| Usd::try_from(dollars).unwrap_or_default().to_string());
        templates.add_filter("in_words", |word: &str| {
            word.parse().map_or(word.replace('_', " "), Status::in_words)
        });
        let sources = [
            ("base", asset!("base.html")),
            ("front", asset!("front.html")),
            ("problem", asset!("problem.html")),
            ("trail", asset!("trail.html")),
            ("document", asset!("document.html")),
            ("article", asset!("article.html")),
            ("standalone", asset!("standalone.html")),
            ("parts", asset!("parts.html")),
        ];
        sources.into_iter().try_for_each(|(name, source)| templates.add_template(name, source))?;
        for mode in modes::all() {
            templates.add_template_owned(format!("mode {}", mode.name()), mode.page_template())?;
        }
        let files =
            [("site.css", STYLE), ("site.js", SCRIPT)].map(|(name, text)| (name.to_owned(), text.into()));
        Ok(Self { templates, shared, files: files.into() })
    }

    pub fn page(&mut self, path: &str, template: &str, mut vars: Value) -> Result<()> {
        vars["lab"] = self.shared.clone();
        vars["root"] = "../".repeat(path.matches('/').count()).into();
        let html = self.render(template, &vars).with_context(|| format!("cannot make the page {path}"))?;
        self.files.insert(path.to_owned(), html.into_bytes());
        Ok(())
    }

    pub fn render(&self, template: &str, vars: &Value) -> Result<String> {
        Ok(text::printable(&self.templates.get_template(template)?.render(Serde(vars))?))
    }
}
