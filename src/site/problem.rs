//! One problem's pages. Its mode says what they hold, and this renders them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;

use super::templates::Site;
use super::{claims, prose};
use crate::check::resolve;
use crate::lab::files::Files;
use crate::lab::problem::Problem;
use crate::lab::readme::link_target;
use crate::modes::{Marks, Mode, PageWriter};
use crate::text::markdown;

pub struct ProblemPages<'a> {
    pub site: &'a mut Site,
    pub files: &'a dyn Files,
    pub problem: &'a Problem,
    pub mode: &'a dyn Mode,
    /// The owner's objections in audits, by the artifact's path in the lab.
    pub winces: &'a BTreeMap<String, String>,
}

/// The page of one of a problem's files, if it has one. Both are paths in the problem's folder.
pub fn page_of(name: &str, mode: &dyn Mode) -> Option<String> {
    mode.has_page(name).then(|| format!("{}.html", name.trim_end_matches(".md")))
}

/// The link from a page in `folder` to the problem's own folder.
fn up_from(folder: &str) -> &'static str {
    if folder.is_empty() { "./" } else { "../" }
}

impl ProblemPages<'_> {
    /// Writes the pages below the problem's own, and gives the variables of that one.
    pub fn write(mut self) -> Result<Value> {
        let (mode, brief) = (self.mode, &self.problem.brief);
        let mut vars = mode.write_pages(self.files, self.problem, &mut self)?;
        let below_title = brief.text.split_once('\n').map_or("", |(_, rest)| rest);
        vars["brief"] =
            self.html(if brief.text.starts_with("# ") { below_title } else { &brief.text }, "", 1).into();
        vars["title"] = brief.title.as_str().into();
        vars["mode"] = mode.name().into();
        Ok(vars)
    }

    fn html_with_marks(&self, text: &str, folder: &str, marks: &[prose::Mark], depth: usize) -> String {
        prose::render(text, marks, depth, |link| {
            let name = resolve(folder, link).filter(|name| self.files.exists(&self.problem.path(name)))?;
            Some(format!("{}{}", up_from(folder), link_target(&page_of(&name, self.mode)?)))
        })
    }
}

impl PageWriter for ProblemPages<'_> {
    fn text(&self, name: &str) -> Option<String> {
        self.files
            .text(&self.problem.path(name))
            .unwrap_or_else(|error| Some(markdown::escape(&error.to_string())))
    }

    fn html(&self, text: &str, folder: &str, depth: usize) -> String {
        self.html_with_marks(text, folder, &[], depth)
    }

    fn document(&mut self, name: &str, text: &str, marks: Marks, mut vars: Value) -> Result<Option<String>> {
        let Some(page) = page_of(name, self.mode) else { return Ok(None) };
        let marks = match marks {
            Marks::None => Vec::new(),
            Marks::Checked(receipt) => claims::of_artifact(text, receipt),
            Marks::Derived(receipt) => claims::of_report(text, receipt),
        };
        let folder = name.rsplit_once('/').map_or("", |(folder, _)| folder);
        let title = text.lines().find_map(markdown::heading).map(|(_, title)| markdown::plain(title));
        vars["body"] = self.html_with_marks(text, folder, &marks, 0).into();
        vars["has_marks"] = (!marks.is_empty()).into();
        vars["has_title"] = text.trim_start().starts_with("# ").into();
        vars["title"] = title.unwrap_or(name.to_owned()).into();
        vars["problem"] = self.problem.brief.title.as_str().into();
        vars["up"] = up_from(folder).into();
        self.site.page(&self.problem.path(&page), "document", vars)?;
        Ok(Some(link_target(&page)))
    }

    fn audit_objection(&self, name: &str) -> Option<String> {
        self.winces.get(&self.problem.path(name)).cloned()
    }
}
