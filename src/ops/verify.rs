//! Checking any Markdown files against their sources. It needs no lab.

use std::path::PathBuf;

use anyhow::Result;
use anyhow::bail;
use futures_util::stream::{self, StreamExt};
use serde::Serialize;
use serde::Serializer;
use serde_json::json;
use tracing::Instrument;

use super::disk::Disk;
use super::markdown_files::{self, MarkdownFile, cannot_read};
use super::request::Command;
use super::session::Session;
use crate::check::{self, CheckContext, IndexedSources};
use crate::env::Env;
use crate::error::Error;
pub use crate::evidence::findings::Finding;
use crate::evidence::receipt::Receipt;
use crate::evidence::report::Claims;
use crate::lab::agent::Role;
use crate::lab::config::{self, Config};
use crate::lab::files::{self, Files};
use crate::lab::money::Usd;
use crate::lab::problem::interpreter;
use crate::lab::tally::Tally;
use crate::meter::Meter;
use crate::model::ModelConfig;
use crate::modes::{PhaseSpec, research};
use crate::progress;
use crate::sandbox::{Sandbox, dependencies};
use crate::wake::{Interrupt, PhaseRunner};
use crate::web::Web;

/// Enough to keep all requests busy when each file cites only a page or two.
const FILES_AT_ONCE: usize = 128;
const VERIFY: PhaseSpec = PhaseSpec::new("verify", &[Role::FactChecker], &[]);

pub struct Verify {
    /// Files, and folders whose Markdown files are checked.
    pub paths: Vec<PathBuf>,
    /// Whether to check by code alone.
    pub no_model: bool,
    /// Whether a doubt that is left fails the file.
    pub is_strict: bool,
    /// Whether to trust the repository with `setup`, `read` and its own folders of packages.
    pub runs_setup: bool,
}

pub struct Verified {
    pub files: Vec<VerifiedFile>,
    /// The files that could not be checked at all.
    pub unreadable: Vec<Error>,
    /// Whether just one file was asked for, and no folder.
    pub is_single: bool,
    pub cost_usd: Usd,
    /// The models that ruled on claims.
    pub models: Vec<String>,
    /// What stopped the fact-checker. The receipts hold the rulings up to then.
    pub error: Option<Error>,
    /// Set if the network seems to be down, so that no web source could be read.
    pub outage: Option<Error>,
}

#[derive(Serialize)]
pub struct VerifiedFile {
    /// As it was given, or below the folder that was.
    pub file: String,
    #[serde(flatten)]
    pub receipt: Receipt,
}

impl Verified {
    pub fn is_ok(&self) -> bool {
        self.unreadable.is_empty() && self.files.iter().all(|file| file.receipt.ok)
    }
}

/// For one file its receipt, and otherwise a list of them.
impl Serialize for Verified {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut json = match &self.files[..] {
            [only] if self.is_single => json!(only.receipt),
            files => json!({ "ok": self.is_ok(), "files": files, "unreadable": self.unreadable }),
        };
        json["cost_usd"] = json!(self.cost_usd);
        json.serialize(serializer)
    }
}

impl Command for Verify {
    type Output = Verified;

    async fn run(self, session: &Session<'_>) -> Result<Verified> {
        let is_single = matches!(&self.paths[..], [only] if !session.path(only).is_dir());
        let mut verified = Verified {
            files: Vec::new(),
            unreadable: Vec::new(),
            is_single,
            cost_usd: Usd::ZERO,
            models: Vec::new(),
            error: None,
            outage: None,
        };
        let found = markdown_files::find(&self.paths, session)?;
        // If the one path that was given cannot be read, that fault is the whole result.
        let is_only_fault = is_single || (self.paths.len() == 1 && found.by_root.is_empty());
        verified.unreadable = found.unreadable;
        for (root, files) in found.by_root {
            self.check_all(&Disk(root), &files, session.env, &mut verified).await?;
        }
        match verified.unreadable.pop_if(|_| is_only_fault) {
            Some(error) => bail!(error),
            None => Ok(verified),
        }
    }
}

impl Verify {
    /// The files share one reading of each source. The cap on what the fact-checker may cost is for the whole run.
    async fn check_all(
        &self,
        disk: &Disk,
        files: &[MarkdownFile],
        env: &Env,
        verified: &mut Verified,
    ) -> Result<()> {
        let config = Config::load(disk)?;
        // The file may be a stranger's, and the config beside it too.
        let sandbox = if self.runs_setup {
            let confined = config::Sandbox { confine: true, ..config.sandbox.clone() };
            Sandbox::open(&confined, env, &disk.0, disk).await?
        } else {
            Sandbox::for_untrusted(&config.sandbox, env, disk)?
        };
        let web = Web::new(env, &config, Default::default())?;
        let indexed = IndexedSources::default();
        let check = async |MarkdownFile { name, path }: &MarkdownFile| {
            let bytes = disk.bytes(path).map_err(|error| cannot_read(name, error))?;
            let bytes = bytes.ok_or_else(|| cannot_read(name, "it is not a regular file"))?;
            let document = files::decode(&bytes).map_err(|error| error.in_file(name))?;
            let (passed, earlier) = research::earlier_results(disk, path);
            let context = CheckContext {
                files: disk,
                folder: path.rsplit_once('/').map_or("", |(folder, _)| folder),
                barred: &|path| disk.why_barred(path),
                sandbox: &sandbox,
                web: &web,
                indexed: &indexed,
                config: &config,
                passed: &passed,
            };
            anyhow::Ok((check::verify(Claims::read(&document), &context).await?, earlier))
        };
        let checked: Vec<_> = stream::iter(files).map(check).buffered(FILES_AT_ONCE).collect().await;

        let has_unused_packages = (config.sandbox.setup.is_some() && !sandbox.is_set_up())
            || !config.sandbox.read.is_empty()
            || !dependencies::find("", &disk.0).is_empty();
        let meter = Meter::new(config.budget.phase_cap() - verified.cost_usd);
        for (MarkdownFile { name, .. }, checked) in files.iter().zip(checked) {
            let (check::Verification { mut receipt, outage }, earlier) = match checked {
                Ok(checked) => checked,
                Err(error) => {
                    let error = Error::of(&error);
                    let is_named = verified.is_single || error.message.contains(name.as_str());
                    let message =
                        if is_named { error.message.clone() } else { format!("{name}: {}", error.message) };
                    verified.unreadable.push(Error { message, ..error });
                    continue;
                }
            };
            let cites_script = receipt.sources.iter().any(|source| interpreter(&source.url).is_some());
            if !receipt.ok && !self.runs_setup && has_unused_packages && cites_script {
                tracing::info!(
                    "scripts ran without this repository's own packages; if you trust it, pass `--setup`"
                );
            }
            if !self.no_model && verified.error.is_none() && receipt.claims.iter().any(check::needs_ruling) {
                let model_config = ModelConfig { config: &config, env, unattended: env.is_on("CI") };
                verified.error =
                    ask_fact_checker(&mut receipt, disk, model_config, &meter, &sandbox).await.err();
            }
            self.settle(&mut receipt, earlier.as_ref());
            verified.outage = verified.outage.take().or(outage);
            verified.files.push(VerifiedFile { file: name.clone(), receipt });
        }
        let spend = meter.spend();
        verified.cost_usd += spend.cost_usd;
        verified.models.extend(spend.models);
        Ok(())
    }

    /// `earlier` is the receipt with which the file passed, if it is a lab's.
    fn settle(&self, receipt: &mut Receipt, earlier: Option<&Receipt>) {
        if let Some(earlier) = earlier {
            // With no model to ask, a published report's doubts stay as they were settled.
            if self.no_model && earlier.report_sha256.is_some() {
                receipt.keep_rulings(earlier);
            }
            receipt.compare(earlier);
        }
        if self.is_strict && receipt.claims.iter().any(|claim| claim.doubt.is_some()) {
            receipt.ok = false;
        }
    }
}

async fn ask_fact_checker(
    receipt: &mut Receipt,
    disk: &Disk,
    model_config: ModelConfig<'_>,
    meter: &Meter,
    sandbox: &Sandbox,
) -> Result<(), Error> {
    let runner = PhaseRunner {
        files: disk,
        root: &disk.0,
        lab_address: None,
        model_config,
        tally: &Tally::default(),
        services: &[],
        phases: &[VERIFY],
        time_limit_minutes: None,
        // There is no journal or lease to close, so the process may simply be ended.
        interrupt: &Interrupt::never(),
    };
    let work = async {
        runner.prepare().await?;
        runner
            .run(meter, sandbox, async |context| {
                check::rule(receipt, &mut Default::default(), context.files, context.models).await
            })
            .await
    };
    work.instrument(progress::activity(VERIFY.name)).await
}
