//! `unstuck add`

use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};
use serde_json::json;

use super::Session;
use super::sources::{MAX_NAMED, Sources};
use crate::error::Error;
use crate::lab::brief::{self, Brief, Mode};
use crate::lab::fields::FrontMatter;
use crate::lab::files::{self, Changes, Files};
use crate::lab::problem::{self, BRIEF, SOURCES};
use crate::lab::slug;
use crate::text::{markdown, re};
use crate::wake::Lab;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    brief: BriefArgs,
    /// How to work on it [default: research]
    #[arg(long, value_name = "M")]
    mode: Option<Mode>,
}

#[derive(clap::Args)]
pub struct BriefArgs {
    /// The question, a file that holds it, a problem's folder, or - for standard input
    #[arg(value_name = "TEXT|FILE")]
    text: String,
    /// The problem's folder name [default: from its title]
    #[arg(long, value_name = "S")]
    slug: Option<String>,
    /// A document, a folder of them or a web address to work from; may be repeated
    #[arg(long, value_name = "PATH|URL")]
    source: Vec<String>,
}

/// A problem that has been read and checked, and not yet written anywhere.
pub struct New {
    pub slug: String,
    pub title: String,
    pub file: String,
    sources: Sources,
}

pub fn run(args: Args, session: &Session) -> Result<()> {
    let lab = session.lab()?;
    let new = New::read(&args.brief, args.mode)?;
    new.commit(&lab)?;
    let path = problem::path(&new.slug, BRIEF);
    let start = if Brief::parse(&new.file)?.mode == Mode::Hunt {
        format!("hunt round {}", new.slug)
    } else {
        "run".into()
    };
    session.screen.result(
        &format!("Added {path}. `unstuck {start}` starts on it."),
        &json!({ "slug": new.slug, "path": path }),
    );
    Ok(())
}

impl New {
    pub fn read(args: &BriefArgs, mode: Option<Mode>) -> Result<Self> {
        let mut sources = Sources::default();
        let given = Path::new(&args.text);
        let path = if given.join(BRIEF).is_file() && !args.text.is_empty() {
            given.join(BRIEF)
        } else {
            given.to_owned()
        };
        let (origin, mut file) = text(&args.text, &path)?;
        let brief = Brief::parse(&file).map_err(|flaw| match origin {
            Some(origin) => flaw.in_file(&origin).into(),
            None => anyhow::Error::from(Error::usage(flaw.what, flaw.fix)),
        })?;
        match mode.filter(|mode| *mode != brief.mode) {
            Some(mode) if FrontMatter::parse(&file)?.get("mode").is_some() => bail!(Error::usage(
                format!("the brief says `mode: {}`, and this command is for {mode}", brief.mode),
                "change that line, or use `unstuck add`",
            )),
            Some(mode) => file = brief::with_mode(&file, mode),
            None => {}
        }
        // A problem's folder brings its name and its sources along.
        let folder = path
            .canonicalize()
            .ok()
            .filter(|path| path.ends_with(BRIEF))
            .and_then(|path| Some(path.parent()?.to_owned()));
        let own = folder.as_ref().map(|folder| folder.join(SOURCES)).filter(|sources| sources.is_dir());
        for source in own.iter().map(|own| own.display().to_string()).chain(args.source.iter().cloned()) {
            sources.add(&source)?;
        }
        if !sources.urls.is_empty() {
            file = markdown::edit_section(&file, "Sources", |lines| {
                lines.extend(sources.urls.iter().map(|url| format!("- <{url}>")))
            });
        }
        if !sources.left_out.is_empty() {
            // In the brief, so that the planner asks for nothing that needs them.
            let named = sources.left_out.iter().take(MAX_NAMED);
            let items =
                named.map(|(name, why)| format!("- {}: {why}", markdown::code(&crate::text::one_line(name))));
            file = markdown::edit_section(&file, "Files left out", |lines| lines.extend(items));
        }
        let is_problem = |folder: &&Path| {
            own.is_some() || folder.parent().is_some_and(|above| above.ends_with(problem::FOLDER))
        };
        let named = folder
            .as_deref()
            .filter(is_problem)
            .and_then(|folder| folder.file_name()?.to_str())
            .filter(|name| slug::check(name).is_ok());
        let slug =
            args.slug.clone().or(named.map(str::to_owned)).unwrap_or_else(|| slug::from_title(&brief.title));
        slug::check(&slug)?;
        Ok(Self { slug, title: brief.title, file, sources })
    }

    /// Whether the lab holds this very problem already, perhaps with remarks added.
    pub fn is_in(&self, files: &dyn Files) -> bool {
        let brief = files.text(&problem::path(&self.slug, BRIEF)).ok().flatten();
        let has =
            |(name, bytes): (&String, &Vec<u8>)| files.bytes(&self.source_path(name)).as_ref() == Some(bytes);
        // A lab may hold the brief from before such files were named in it.
        let given = self.file.split("\n## Files left out\n").next().unwrap_or_default();
        brief.is_some_and(|brief| brief.starts_with(given)) && self.sources.files.iter().all(has)
    }

    pub fn has_sources(&self) -> bool {
        !self.sources.files.is_empty()
    }

    /// Its files, by their paths in the lab.
    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        let sources = self.sources.files.iter().map(|(name, bytes)| (self.source_path(name), bytes.clone()));
        [(problem::path(&self.slug, BRIEF), self.file.clone().into_bytes())]
            .into_iter()
            .chain(sources)
            .collect()
    }

    fn source_path(&self, name: &str) -> String {
        problem::path(&self.slug, &format!("{SOURCES}/{name}"))
    }

    pub fn commit(&self, lab: &Lab) -> Result<()> {
        let view = lab.view()?;
        let folder = problem::folder(&self.slug);
        // In any letter case, since many file systems would take the two for one folder.
        let taken = view
            .files
            .list(problem::FOLDER)
            .iter()
            .any(|other| other.to_lowercase() == self.slug.to_lowercase());
        if taken {
            bail!(Error::usage(
                format!("the slug `{}` is taken: {folder} exists", self.slug),
                "choose another with `--slug`"
            ));
        }
        if lab.repo.root().join(&folder).symlink_metadata().is_ok() {
            bail!(Error::usage(
                format!("{folder} exists but is not committed"),
                "commit it with git, or choose another `--slug`"
            ));
        }
        let mut changes = Changes::default();
        self.files().into_iter().for_each(|(path, bytes)| changes.write(path, bytes));
        lab.commit(&changes, &format!("Add {}: {}", self.slug, self.title)).map(drop)
    }
}

/// The brief's text, and the file that it came from if it did.
fn text(given: &str, path: &Path) -> Result<(Option<String>, String)> {
    let origin = path.display().to_string();
    let unreadable = |error: std::io::Error| {
        Error::usage(
            format!("cannot read {origin}: {error}"),
            "check the path, or give the question itself in quotes",
        )
    };
    let reader: Box<dyn Read> = match given.trim() {
        "-" => Box::new(std::io::stdin()),
        // A mistyped path must not become a research question.
        word if path.is_file()
            || re!(r"(?i)^\S+\.(?:md|markdown|txt)$|^\.{0,2}/\S*$|^[\w.-]+/\S+$").is_match(word) =>
        {
            Box::new(std::fs::File::open(path).map_err(unreadable)?)
        }
        words if words.contains('\n') || words.starts_with('#') || words.len() > 160 => {
            return Ok((None, format!("{}\n", words.replace("\r\n", "\n"))));
        }
        words => return Ok((None, format!("# {words}\n"))),
    };
    let mut bytes = Vec::new();
    reader.take(3 << 20).read_to_end(&mut bytes).map_err(unreadable)?;
    let text = files::decode(&bytes).map_err(|flaw| flaw.in_file(&origin))?;
    Ok((Some(origin), format!("{}\n", text.trim_end())))
}
