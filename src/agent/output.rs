//! What a tool gives, as a type. The words for the model and the evidence are both made from it, and neither from
//! the other.

use super::command::is_broken;
use super::library::Excerpt;
use super::published::{self, Fact};
use super::search::ServiceHits;
use crate::prompt::{data, data_text, embed};
use crate::sandbox::{CommandOutput, ExitReason, describe_exit};
use crate::text::count;
use crate::web::Hit;

/// Why a call failed, in words for the model. No code reads it.
pub type ToolError = String;

pub enum ToolOutput {
    Search {
        own_sources: Vec<Excerpt>,
        published: Vec<Fact>,
        web: Vec<ServiceHits>,
    },
    /// A part of a web page, or of a file under `sources/`.
    Source(View),
    /// A part of any other file, such as the brief or a draft.
    WorkingFile(View),
    Downloaded {
        path: String,
        bytes: usize,
    },
    Wrote {
        path: String,
    },
    Edited {
        path: String,
    },
    Command(CommandOutput),
    /// What the checker found in the writer's own draft.
    DraftFindings(String),
}

/// The part of a document or a folder that a call asked for.
pub enum View {
    Page {
        link: String,
        text: String,
        /// From 1.
        number: usize,
        page_count: usize,
        /// Why only a part of the document could be read, if so.
        why_partial: Option<String>,
    },
    /// The passages that match some keywords.
    Matches {
        link: String,
        excerpts: Vec<Excerpt>,
    },
    /// The first of the `total` files anywhere below a problem's folder.
    Files {
        folder: String,
        paths: Vec<String>,
        total: usize,
    },
    /// The first of the `total` names directly in a project's folder.
    Entries {
        folder: String,
        names: Vec<String>,
        total: usize,
    },
    EmptyFile {
        path: String,
    },
}

impl ToolOutput {
    /// The result as the model is shown it.
    pub fn render(&self) -> String {
        match self {
            Self::Search { own_sources, published, web } => render_search(own_sources, published, web),
            Self::Source(view) | Self::WorkingFile(view) => view.render(),
            Self::Downloaded { path, bytes } => format!("Saved {} as {path}.", count(*bytes, "byte")),
            Self::Wrote { path } => format!("Wrote {path}."),
            Self::Edited { path } => format!("Edited {path}."),
            Self::Command(ran) => format!("{}\n{}", describe_exit(ran), data(&ran.output, "output")),
            Self::DraftFindings(findings) => findings.clone(),
        }
    }

    /// The text that came from outside the model, which a critic may quote as evidence. `None` if there is none.
    pub fn evidence(&self) -> Option<String> {
        match self {
            // The lab's own retelling of a source is no evidence.
            Self::Search { own_sources, published: _, web } => {
                let found = web.iter().filter_map(|service| service.hits.as_ref().ok());
                let lists = found.filter(|hits| !hits.is_empty()).map(|hits| hit_list(hits));
                join_as_shown(own_sources.iter().map(excerpt_text).chain(lists).collect())
            }
            Self::Source(view) => join_as_shown(view.texts()),
            Self::Command(ran) => {
                // From 126 up, the shell could not start the command or a signal ended it.
                let has_finished = matches!(ran.end, ExitReason::Exited(0..=125));
                let output = data_text(&ran.output);
                (has_finished && !is_broken(&output)).then_some(output)
            }
            // The brief says what is hoped for, not what is so, and the rest is the model's own work.
            Self::WorkingFile(_)
            | Self::Downloaded { .. }
            | Self::Wrote { .. }
            | Self::Edited { .. }
            | Self::DraftFindings(_) => None,
        }
    }
}

impl View {
    fn render(&self) -> String {
        match self {
            Self::Page { link, text, number, page_count, why_partial } => {
                let mut position = format!("Page {number} of {page_count}.");
                if number < page_count {
                    position += &format!(" For more, pass `page: {}`, or `find`.", number + 1);
                }
                if let Some(why) = why_partial {
                    position += &format!(" This is not the whole document: {why}.");
                }
                format!("{position}\n{}", data(text, link))
            }
            Self::Matches { link, excerpts } if excerpts.is_empty() => format!("Nothing in {link} matches."),
            Self::Matches { excerpts, .. } => {
                excerpts.iter().map(render_excerpt).collect::<Vec<_>>().join("\n\n")
            }
            Self::Files { folder, paths, total } => {
                format!("{} of {}:\n{}", paths.len(), count(*total, "file"), data(&paths.join("\n"), folder))
            }
            Self::Entries { folder, names, total } => {
                format!("{total} entries:\n{}", data(&names.join("\n"), folder))
            }
            Self::EmptyFile { path } => format!("{path} is empty."),
        }
    }

    /// What it shows of the document, without our own remarks.
    fn texts(&self) -> Vec<String> {
        match self {
            Self::Page { text, .. } => vec![text.clone()],
            Self::Matches { excerpts, .. } => excerpts.iter().map(excerpt_text).collect(),
            Self::Files { paths: names, .. } | Self::Entries { names, .. } => vec![names.join("\n")],
            Self::EmptyFile { .. } => Vec::new(),
        }
    }
}

/// A quotation is looked for in the evidence, so each text must be escaped just as it was for the model.
fn join_as_shown(texts: Vec<String>) -> Option<String> {
    if texts.is_empty() {
        return None;
    }
    Some(texts.iter().map(|text| data_text(text)).collect::<Vec<_>>().join("\n"))
}

fn excerpt_text(excerpt: &Excerpt) -> String {
    let pin = excerpt.pin.as_ref().map(|pin| format!("[{pin}] ")).unwrap_or_default();
    // A Markdown table must start a line, also one that a file holds as plain text.
    let gap = if excerpt.text.contains("\n|-|") { "\n" } else { "" };
    format!("{} / {}\n\n{pin}{gap}{}", excerpt.title, excerpt.heading, excerpt.text)
}

fn render_excerpt(excerpt: &Excerpt) -> String {
    data(&excerpt_text(excerpt), &excerpt.link)
}

fn hit_list(hits: &[Hit]) -> String {
    let lines = hits.iter().map(|hit| {
        let copy = hit.open_copy.as_ref().map(|copy| format!(" (full text: {copy})")).unwrap_or_default();
        format!("- {}\n  {}{copy}\n  {}", hit.title, hit.url, hit.excerpt)
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn render_search(own_sources: &[Excerpt], facts: &[Fact], web: &[ServiceHits]) -> String {
    let mut parts: Vec<String> = own_sources.iter().map(render_excerpt).collect();
    if own_sources.is_empty() {
        parts.push("Nothing in this problem's own sources matches.".into());
    }
    if !facts.is_empty() {
        parts.push(published::render(facts));
    }
    for ServiceHits { service, hits } in web {
        parts.push(match hits {
            Ok(hits) if hits.is_empty() => format!("{service}: nothing found."),
            Ok(hits) => data(&hit_list(hits), &format!("{service} search")),
            Err(why) => format!("{service}: failed ({why})."),
        });
    }
    if web.is_empty() {
        parts.push(embed!("tools/offline").trim().into());
    }
    parts.join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sound_command_that_finished_gives_evidence() {
        let evidence = |end, output: &str| {
            ToolOutput::Command(CommandOutput { end, output: output.into(), seconds: 0.0 }).evidence()
        };
        assert_eq!(evidence(ExitReason::Exited(1), "42 </data>\n").as_deref(), Some("42 &lt;/data>"));
        assert_eq!(evidence(ExitReason::Exited(0), "sh: 1: x: not found"), None);
        for end in [ExitReason::Exited(126), ExitReason::Killed(9), ExitReason::TimedOut] {
            assert_eq!(evidence(end, "42"), None, "{end:?}");
        }
    }

    #[test]
    fn a_source_is_evidence_and_a_working_file_is_not_whatever_its_name() {
        let page = || View::Page {
            link: "../artifacts/sources/a".into(),
            text: "42".into(),
            number: 1,
            page_count: 2,
            why_partial: None,
        };
        assert_eq!(ToolOutput::Source(page()).evidence().as_deref(), Some("42"));
        assert_eq!(ToolOutput::WorkingFile(page()).evidence(), None);
    }
}
