//! One problem's pages. Its mode says what they hold, and this renders them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::comparison;
use super::targets::{Targets, page_of, up_from};
use super::templates::Site;
use super::{claims, prose, source_page};
use crate::evidence::receipt::Receipt;
use crate::lab::readme::link_target;
use crate::modes::{Mode, PageWriter};
use crate::text::markdown;
use crate::text::markup;
use crate::text::phrases::phrases_for;

pub struct ProblemPages<'a> {
    pub site: &'a mut Site,
    pub targets: Targets<'a>,
    pub mode: &'a dyn Mode,
    /// The owner's objections in audits, by the artifact's path in the lab.
    pub winces: &'a BTreeMap<String, String>,
}

/// A document from `folder` as the variables of its page, with a mark on each claim that the receipt covers.
pub fn document_vars(
    name: &str,
    text: &str,
    receipt: Option<&Receipt>,
    targets: &Targets,
    mut vars: Value,
) -> Value {
    let folder = name.rsplit_once('/').map_or("", |(folder, _)| folder);
    let link = |link: &str| targets.link(folder, link);
    let is_borrowed = vars["is_older"] == true;
    let marks = receipt.map(|receipt| claims::marks(text, receipt, is_borrowed, &link)).unwrap_or_default();
    let title = text.lines().find_map(markdown::heading).map(|(_, title)| markdown::plain(title));
    vars["body"] = prose::render(text, &marks, 0, &link, &|link| targets.image(folder, link)).into();
    vars["has_marks"] = (!marks.is_empty()).into();
    vars["has_title"] = text.trim_start().starts_with("# ").into();
    vars["title"] = title.unwrap_or(name.to_owned()).into();
    vars["language"] = phrases_for(text).code.into();
    vars["problem"] = targets.problem.brief.title.as_str().into();
    vars["up"] = up_from(folder).into();
    vars
}

impl ProblemPages<'_> {
    /// Writes the pages below the problem's own, and gives the variables of that one.
    pub fn write(mut self) -> Result<Value> {
        let (mode, Targets { files, problem, .. }) = (self.mode, &self.targets);
        let (files, problem, brief) = (*files, *problem, &problem.brief);
        let mut vars = mode.write_pages(files, problem, &mut self)?;
        let below_title = brief.text.split_once('\n').map_or("", |(_, rest)| rest);
        vars["brief"] =
            self.html(if brief.text.starts_with("# ") { below_title } else { &brief.text }, "", 1).into();
        vars["title"] = brief.title.as_str().into();
        vars["mode"] = mode.name().into();
        self.write_cited_files()?;
        Ok(vars)
    }

    fn write_cited_files(&mut self) -> Result<()> {
        let Targets { files, problem, cited, .. } = &self.targets;
        for (name, places) in cited.take() {
            let (path, bytes) =
                (problem.path(&source_page::page_of(&name)), files.bytes(&problem.path(&name)));
            let body = match bytes.map(Option::unwrap_or_default) {
                Ok(bytes) if source_page::is_shown_as_it_is(&name) => {
                    self.site.files.insert(path, bytes);
                    continue;
                }
                Ok(bytes) => source_page::render(&name, &bytes, &places),
                Err(error) => markup::escape(&error.to_string()),
            };
            let up = up_from(name.rsplit_once('/').map_or("", |(folder, _)| folder));
            self.site.page(
                &path,
                "document",
                json!({ "title": name, "body": body, "problem": problem.brief.title, "up": up }),
            )?;
        }
        Ok(())
    }
}

impl PageWriter for ProblemPages<'_> {
    fn text(&self, name: &str) -> Option<String> {
        let Targets { files, problem, .. } = &self.targets;
        files.text(&problem.path(name)).unwrap_or_else(|error| Some(markdown::escape(&error.to_string())))
    }

    fn html(&self, text: &str, folder: &str, depth: usize) -> String {
        prose::render(text, &[], depth, &|link| self.targets.link(folder, link), &|link| {
            self.targets.image(folder, link)
        })
    }

    fn attach(&mut self, name: &str, text: &str) -> String {
        self.site.files.insert(self.targets.problem.path(name), text.into());
        link_target(name)
    }

    fn document(
        &mut self,
        name: &str,
        text: &str,
        receipt: Option<&Receipt>,
        vars: Value,
    ) -> Result<Option<String>> {
        let Some(page) = page_of(name, self.mode) else { return Ok(None) };
        let vars = document_vars(name, text, receipt, &self.targets, vars);
        self.site.page(&self.targets.problem.path(&page), "document", vars)?;
        Ok(Some(link_target(&page)))
    }

    fn comparison(&mut self, page: &str, title: &str, old: &str, new: &str) -> Result<String> {
        let problem = self.targets.problem;
        let up = up_from(page.rsplit_once('/').map_or("", |(folder, _)| folder));
        let vars = json!({ "title": title, "body": comparison::render(old, new), "problem": problem.brief.title, "up": up });
        self.site.page(&problem.path(page), "document", vars)?;
        Ok(link_target(page))
    }

    fn audit_objection(&self, name: &str) -> Option<String> {
        self.winces.get(&self.targets.problem.path(name)).cloned()
    }
}
