//! Adding a problem: reading its brief and its sources, and committing them.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;

use super::request::Command;
use super::session::Session;
use super::sources::{MAX_NAMED, Sources};
use super::start_files::{self, StartFile};
use crate::error::Error;
use crate::git::Snapshot;
use crate::lab::brief::{self, Brief};
use crate::lab::changes::Changes;
use crate::lab::fields::FrontMatter;
use crate::lab::files::{self, Files};
use crate::lab::problem::{self, BRIEF, SOURCES};
use crate::lab::slug;
use crate::modes::hunt::Hunt;
use crate::modes::{self, Mode};
use crate::text::{self, markdown, re};
use crate::wake::Lab;

/// Enough to tell that a brief is too large, without reading an endless stream to its end.
pub const BRIEF_READ_LIMIT: u64 = 3 << 20;

pub enum BriefText {
    /// The question itself, the path of a file that holds it, or the path of a problem's folder.
    TextOrPath(String),
    /// The question or the brief itself, whatever it looks like.
    Text(String),
    /// A file's content, and what to call it in an error.
    Bytes { name: String, bytes: Vec<u8> },
}

pub struct BriefInput {
    pub text: BriefText,
    /// By default it is made from the title.
    pub slug: Option<String>,
    /// Files, folders and web addresses.
    pub sources: Vec<String>,
}

pub struct Add {
    pub brief: BriefInput,
    /// By default it is the brief's own.
    pub mode: Option<String>,
}

#[derive(Serialize)]
pub struct Added {
    pub slug: String,
    pub path: String,
    /// The command that starts work on it, without `unstuck`.
    #[serde(skip)]
    pub start_command: String,
}

/// The mode's name as it is written in a brief. The error is the next step.
pub fn parse_mode(word: &str) -> Result<String, String> {
    Ok(modes::named(word)?.name().to_owned())
}

impl Command for Add {
    type Output = Added;

    async fn run(self, session: &Session<'_>) -> Result<Added> {
        let lab = session.lab()?;
        let mode = self.mode.map(|word| {
            modes::named(&word).map_err(|fix| Error::usage(format!("`{word}` is not a mode"), fix))
        });
        let mut new = NewProblem::read(self.brief, mode.transpose()?, session.dir)?;
        new.add_start(None, session)?;
        new.avoid_slug_of_another(&lab)?;
        new.commit(&lab).await?;
        Ok(Added {
            path: problem::path(&new.slug, BRIEF),
            start_command: new.mode.start_command(&new.slug),
            slug: new.slug,
        })
    }
}

/// A problem that has been read and checked, and not yet written anywhere.
pub(super) struct NewProblem {
    pub slug: String,
    pub title: String,
    /// The brief's whole text.
    pub file: String,
    has_chosen_slug: bool,
    mode: &'static dyn Mode,
    sources: Sources,
    /// The folder that the brief came from, if it is a `problem.md`.
    folder: Option<PathBuf>,
    start: Vec<StartFile>,
}

impl NewProblem {
    pub fn read(input: BriefInput, wanted_mode: Option<&'static dyn Mode>, dir: &Path) -> Result<Self> {
        let GivenBrief { origin, mut file, folder } = GivenBrief::read(input.text, dir)?;
        let parsed = Brief::parse(&file).and_then(|brief| {
            brief.settings.clone()?;
            Ok((modes::of_brief(&brief)?, brief))
        });
        let (own_mode, brief) = match (parsed, origin) {
            (Ok(parsed), _) => parsed,
            (Err(error), Some(origin)) => bail!(error.in_file(&origin)),
            (Err(error), None) => bail!(Error::usage(error.what, error.fix)),
        };
        let mode = wanted_mode.unwrap_or(own_mode);
        if mode.name() != own_mode.name() {
            if FrontMatter::parse(&file)?.get("mode").is_some() {
                bail!(Error::usage(
                    format!(
                        "the brief says `mode: {}`, and this command is for {}",
                        own_mode.name(),
                        mode.name()
                    ),
                    "change that line, or use `unstuck add`",
                ));
            }
            file = brief::with_setting(&file, "mode", mode.name());
        }

        // A problem's folder brings its sources and its name along.
        let own_sources =
            folder.as_ref().map(|folder| folder.join(SOURCES)).filter(|sources| sources.is_dir());
        let mut sources = Sources::new(dir);
        for source in own_sources.iter().map(|own| own.display().to_string()).chain(input.sources) {
            sources.add(&source)?;
        }
        let is_a_problem = |folder: &&Path| {
            own_sources.is_some() || folder.parent().is_some_and(|above| above.ends_with(problem::FOLDER))
        };
        let folder_name =
            folder.as_deref().filter(is_a_problem).and_then(|folder| folder.file_name()?.to_str());
        let folder_name = folder_name.filter(|name| slug::check(name).is_ok()).map(str::to_owned);
        let chosen = input.slug.or(folder_name);
        let has_chosen_slug = chosen.is_some();
        let slug = chosen.unwrap_or_else(|| slug::from_title(&brief.title));
        slug::check(&slug)?;
        Ok(Self {
            slug,
            title: brief.title,
            file: with_source_notes(file, &sources),
            has_chosen_slug,
            mode,
            sources,
            folder,
            start: Vec::new(),
        })
    }

    /// For a hunt, takes in the program that is `given`, or that its brief names.
    pub fn add_start(&mut self, given: Option<&Path>, session: &Session<'_>) -> Result<()> {
        if self.mode.name() == Hunt.name() {
            let dirs: Vec<&Path> =
                self.folder.as_deref().filter(|_| given.is_none()).into_iter().chain([session.dir]).collect();
            self.start = start_files::read(given, &mut self.file, &dirs, session.frontend)?;
        }
        Ok(())
    }

    /// Two questions that begin alike give the same slug. The later one then gets a part of its title's hash, so
    /// that the same command finds it again.
    pub fn avoid_slug_of_another(&mut self, lab: &Lab) -> Result<()> {
        let other = problem::brief(&lab.repo.snapshot(lab.repo.head()?)?, &self.slug);
        if !self.has_chosen_slug && other.is_ok_and(|other| other.title != self.title) {
            self.slug = format!("{}-{:.6}", self.slug, text::sha256(self.title.as_bytes()));
        }
        Ok(())
    }

    /// Commits it, unless the lab holds this very problem already. So the same command again carries on.
    pub async fn commit_if_new(&self, lab: &Lab) -> Result<()> {
        if self.is_in(&lab.snapshot()?.files)? { Ok(()) } else { self.commit(lab).await }
    }

    /// The lab's brief may have had remarks added since.
    fn is_in(&self, files: &Snapshot) -> Result<bool> {
        // A lab may hold the brief from before such files were named in it.
        let given = self.file.split("\n## Files left out\n").next().unwrap_or_default();
        // After the review of its plan, the command may be given again without the flag.
        let starts = [given.to_owned(), brief::with_setting(given, "review_plan", "true")];
        let stored = files.text(&problem::path(&self.slug, BRIEF))?;
        if !stored.is_some_and(|brief| starts.iter().any(|start| brief.starts_with(start))) {
            return Ok(false);
        }
        // Git may store a source with other line endings than it has on disk.
        let stored = files.with_converted(&self.changes())?;
        let start = self.start.iter().map(|(name, ..)| problem::path(&self.slug, name));
        let mut paths = self.sources.files.keys().map(|name| self.source_path(name)).chain(start);
        Ok(paths.all(|path| files.id(&path) == stored.id(&path)))
    }

    pub fn has_sources(&self) -> bool {
        !self.sources.files.is_empty()
    }

    pub fn changes(&self) -> Changes {
        let mut changes = Changes::default();
        changes.write(problem::path(&self.slug, BRIEF), self.file.as_str());
        for (name, bytes, is_executable) in &self.start {
            changes.write_with_mode(problem::path(&self.slug, name), bytes.as_slice(), *is_executable);
        }
        for (name, bytes) in &self.sources.files {
            changes.write(self.source_path(name), bytes.as_slice());
        }
        changes
    }

    fn source_path(&self, name: &str) -> String {
        problem::path(&self.slug, &format!("{SOURCES}/{name}"))
    }

    async fn commit(&self, lab: &Lab) -> Result<()> {
        let (slug, folder) = (&self.slug, problem::folder(&self.slug));
        // In any letter case, since many file systems would take the two for one folder.
        let existing = lab.snapshot()?.files.list(problem::FOLDER);
        if existing.iter().any(|other| other.to_lowercase() == slug.to_lowercase()) {
            bail!(Error::usage(
                format!("the slug `{slug}` is taken: {folder} exists"),
                "choose another with `--slug`"
            ));
        }
        if lab.repo.root().join(&folder).symlink_metadata().is_ok() {
            bail!(Error::usage(
                format!("{folder} exists but is not committed"),
                "commit it with git, or choose another `--slug`"
            ));
        }
        lab.commit(&self.changes(), &format!("Add {slug}: {}", self.title)).await
    }
}

/// The brief with its web addresses, and with the files that were left out, so that the planner asks for nothing
/// that needs them.
fn with_source_notes(mut file: String, sources: &Sources) -> String {
    if !sources.urls.is_empty() {
        let items = sources.urls.iter().map(|url| format!("- <{url}>"));
        file = markdown::edit_section(&file, "Sources", |lines| lines.extend(items));
    }
    if !sources.left_out.is_empty() {
        let named = sources.left_out.iter().take(MAX_NAMED);
        let items = named.map(|(name, why)| format!("- {}: {why}", markdown::code(&text::one_line(name))));
        file = markdown::edit_section(&file, "Files left out", |lines| lines.extend(items));
    }
    file
}

struct GivenBrief {
    /// The name of the file that it came from, if it did.
    origin: Option<String>,
    file: String,
    /// The folder that it came from, if the file is a `problem.md`.
    folder: Option<PathBuf>,
}

impl GivenBrief {
    fn read(text: BriefText, dir: &Path) -> Result<Self> {
        let given = match text {
            BriefText::Bytes { name, bytes } => return Self::decode(name, &bytes, None),
            BriefText::Text(words) => return Ok(Self::of_words(words.trim())),
            BriefText::TextOrPath(given) => given,
        };
        let mut path = PathBuf::from(&given);
        if !given.is_empty() && dir.join(&path).join(BRIEF).is_file() {
            path.push(BRIEF);
        }
        let (words, on_disk) = (given.trim(), dir.join(&path));
        // A mistyped path must not become a research question.
        let looks_like_a_path =
            re!(r"(?i)^\S+\.(?:md|markdown|txt)$|^\.{0,2}/\S*$|^[\w.-]+/\S+$").is_match(words);
        if !on_disk.is_file() && !looks_like_a_path {
            return Ok(Self::of_words(words));
        }
        let (name, mut bytes) = (path.display().to_string(), Vec::new());
        let read = std::fs::File::open(&on_disk)
            .and_then(|file| file.take(BRIEF_READ_LIMIT).read_to_end(&mut bytes));
        if let Err(error) = read {
            bail!(Error::usage(
                format!("cannot read {name}: {error}"),
                "check the path, or give the question itself in quotes"
            ));
        }
        let real = on_disk.canonicalize().ok().filter(|real| real.ends_with(BRIEF));
        Self::decode(name, &bytes, real.and_then(|real| Some(real.parent()?.to_owned())))
    }

    fn of_words(words: &str) -> Self {
        let is_a_title = !words.contains('\n') && !words.starts_with('#') && words.len() <= 160;
        let file =
            if is_a_title { format!("# {words}\n") } else { format!("{}\n", words.replace("\r\n", "\n")) };
        Self { origin: None, file, folder: None }
    }

    fn decode(name: String, bytes: &[u8], folder: Option<PathBuf>) -> Result<Self> {
        let text = files::decode(bytes).map_err(|error| error.in_file(&name))?;
        Ok(Self { origin: Some(name), file: format!("{}\n", text.trim_end()), folder })
    }
}
