//! Checking any Markdown file against its sources. It needs no lab.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use tracing::Instrument;

use super::disk::{Disk, is_in_view};
use super::request::Command;
use super::session::Session;
use crate::check::{self, CheckContext};
use crate::error::Error;
pub use crate::evidence::findings::Finding;
use crate::evidence::receipt::Receipt;
use crate::evidence::report::Claims;
use crate::git::Repo;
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

const VERIFY: PhaseSpec = PhaseSpec::new("verify", &[Role::FactChecker], &[]);

pub struct Verify {
    pub file: PathBuf,
    /// Whether to check by code alone.
    pub no_model: bool,
    /// Whether a doubt that is left fails the file.
    pub is_strict: bool,
    /// Whether to trust the repository with `setup`, `read` and its own folders of packages.
    pub runs_setup: bool,
}

#[derive(Serialize)]
pub struct Verified {
    #[serde(flatten)]
    pub receipt: Receipt,
    pub cost_usd: Usd,
    /// The models that ruled on claims.
    #[serde(skip)]
    pub models: Vec<String>,
    /// What stopped the fact-checker. The receipt holds the rulings up to then.
    #[serde(skip)]
    pub error: Option<Error>,
    /// Set if the network seems to be down, so that no web source could be read.
    #[serde(skip)]
    pub outage: Option<Error>,
}

impl Command for Verify {
    type Output = Verified;

    async fn run(self, session: &Session<'_>) -> Result<Verified> {
        let (name, env) = (self.file.display().to_string(), session.env);
        let unreadable = |why: String| {
            Error::usage(format!("cannot read {name}: {why}"), "give the path of a Markdown file")
        };
        let file = session.path(&self.file).canonicalize().map_err(|error| unreadable(error.to_string()))?;
        let disk = Disk(root(&file, session.dir));
        let path = file.strip_prefix(&disk.0)?.to_string_lossy().into_owned();
        let bytes = disk.bytes(&path).map_err(|error| unreadable(error.to_string()))?;
        let bytes = bytes.ok_or_else(|| unreadable("it is a folder, or not a regular file".into()))?;
        let document = files::decode(&bytes).map_err(|error| error.in_file(&name))?;

        let config = Config::load(&disk)?;
        // The file may be a stranger's, and the config beside it too.
        let sandbox = if self.runs_setup {
            let confined = config::Sandbox { confine: true, ..config.sandbox.clone() };
            Sandbox::open(&confined, env, &disk.0, &disk).await?
        } else {
            Sandbox::for_untrusted(&config.sandbox, env, &disk)?
        };
        let (passed, earlier) = research::earlier_results(&disk, &path);
        let context = CheckContext {
            files: &disk,
            folder: path.rsplit_once('/').map_or("", |(folder, _)| folder),
            barred: &|path| disk.why_barred(path),
            sandbox: &sandbox,
            web: &Web::new(env, &config, Default::default())?,
            config: &config,
            passed: &passed,
        };
        let check::Verification { mut receipt, outage } =
            check::verify(Claims::read(&document), &context).await?;
        let has_unused_packages = (config.sandbox.setup.is_some() && !sandbox.is_set_up())
            || !config.sandbox.read.is_empty()
            || !dependencies::find("", &disk.0).is_empty();
        let cites_script = receipt.sources.iter().any(|source| interpreter(&source.url).is_some());
        if !receipt.ok && !self.runs_setup && has_unused_packages && cites_script {
            tracing::info!(
                "scripts ran without this repository's own packages; if you trust it, pass `--setup`"
            );
        }

        let (meter, mut error) = (Meter::new(config.budget.phase_cap()), None);
        if !self.no_model && receipt.claims.iter().any(check::needs_ruling) {
            let model_config = ModelConfig { config: &config, env, unattended: env.is_on("CI") };
            error = ask_fact_checker(&mut receipt, &disk, model_config, &meter, &sandbox).await.err();
        }
        if let Some(earlier) = &earlier {
            // With no model to ask, a published report's doubts stay as they were settled.
            if self.no_model && earlier.report_sha256.is_some() {
                receipt.keep_rulings(earlier);
            }
            receipt.compare(earlier);
        }
        if self.is_strict && receipt.claims.iter().any(|claim| claim.doubt.is_some()) {
            receipt.ok = false;
        }
        let spend = meter.spend();
        Ok(Verified { receipt, cost_usd: spend.cost_usd, models: spend.models, error, outage })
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

/// How far relative links may reach: the repository, else the working folder, else the file's own.
fn root(file: &Path, working: &Path) -> PathBuf {
    let folder = file.parent().unwrap_or(file);
    let repository = Repo::discover(folder, &Default::default())
        .ok()
        .flatten()
        .and_then(|repo| repo.root().canonicalize().ok());
    let working = working.canonicalize().ok().filter(|working| working.parent().is_some());
    // Nothing below a hidden folder can be cited, so the root is never above one.
    let is_above = |root: &PathBuf| is_in_view(folder, root);
    [repository, working].into_iter().flatten().find(is_above).unwrap_or(folder.to_owned())
}
