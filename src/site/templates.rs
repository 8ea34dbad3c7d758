//! The site's templates, and the files that have been rendered from them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde_json::Value;

use crate::lab::money::Usd;
use crate::{modes, text};

macro_rules! asset {
    ($name:literal) => {
        include_str!(concat!("../../templates/site/", $name))
    };
}

pub struct Site {
    templates: Environment<'static>,
    shared: Value,

    /// By path.
    pub files: BTreeMap<String, String>,
}

impl Site {
    pub fn new(shared: Value) -> Result<Self> {
        let mut templates = Environment::new();
        templates.set_auto_escape_callback(|_| AutoEscape::Html);
        templates.add_filter("usd", |dollars: f64| Usd::try_from(dollars).unwrap_or_default().to_string());
        let sources = [
            ("base", asset!("base.html")),
            ("front", asset!("front.html")),
            ("problem", asset!("problem.html")),
            ("document", asset!("document.html")),
            ("parts", asset!("parts.html")),
        ];
        sources.into_iter().try_for_each(|(name, source)| templates.add_template(name, source))?;
        for mode in modes::all() {
            templates.add_template_owned(format!("mode {}", mode.name()), mode.page_template())?;
        }
        let files = [("site.css", asset!("site.css")), ("site.js", asset!("site.js"))]
            .map(|(name, text)| (name.to_owned(), text.to_owned()));
        Ok(Self { templates, shared, files: files.into() })
    }

    pub fn page(&mut self, path: &str, template: &str, mut vars: Value) -> Result<()> {
        vars["lab"] = self.shared.clone();
        vars["root"] = "../".repeat(path.matches('/').count()).into();
        let html = self
            .templates
            .get_template(template)?
            .render(Serde(&vars))
            .with_context(|| format!("cannot make the page {path}"))?;
        self.files.insert(path.to_owned(), text::printable(&html));
        Ok(())
    }
}
