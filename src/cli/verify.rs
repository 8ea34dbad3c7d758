//! `unstuck verify`

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::json;

use super::Session;
use super::disk::{Disk, is_in_view};
use crate::check::{self, CheckContext};
use crate::error::Error;
use crate::evidence::findings::Finding;
use crate::evidence::receipt::Receipt;
use crate::evidence::report::Claims;
use crate::git::Repo;
use crate::lab::agent::{Agent, Role};
use crate::lab::config::Config;
use crate::lab::files::{self, Files};
use crate::meter::Meter;
use crate::model::{ModelConfig, Models};
use crate::modes::research;
use crate::progress::{self, Event};
use crate::text;
use crate::web::Web;

#[derive(clap::Args)]
pub struct Args {
    /// A Markdown file
    file: PathBuf,
    /// Check by code alone, with no key and at no cost
    #[arg(long)]
    no_model: bool,
    /// Count each doubt that is left as an error
    #[arg(long)]
    strict: bool,
}

pub async fn run(args: Args, session: &Session) -> Result<()> {
    let name = args.file.display().to_string();
    let unreadable =
        |why: String| Error::usage(format!("cannot read {name}: {why}"), "give the path of a Markdown file");
    let file = args.file.canonicalize().map_err(|error| unreadable(error.to_string()))?;
    let disk = Disk(root(&file, &session.dir));
    let path = file.strip_prefix(&disk.0)?.to_string_lossy().into_owned();
    let bytes = disk
        .bytes(&path)
        .ok_or_else(|| unreadable("it is a folder, too large, or not yours to read".into()))?;
    let document = files::decode(&bytes).map_err(|flaw| flaw.in_file(&name))?;

    let mut config = Config::load(&disk)?;
    // The file may be a stranger's, and the config beside it too.
    config.sandbox.confine = true;
    let roster = ModelConfig { config: &config, env: &session.env, unattended: session.env.is_on("CI") };
    let web = Web::new(&session.env, &config, Default::default())?;
    let (passed, earlier) = research::earlier_results(&disk, &path);
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    let ground = CheckContext {
        files: &disk,
        folder,
        barred: &|path| disk.bars(path),
        web: &web,
        config: &config,
        passed: &passed,
    };

    let meter = Meter::new(config.budget.phase_cap());
    let mut checked = check::verify(Claims::read(&document), &ground).await?;
    let mut ruled = Ok(());
    if !args.no_model && checked.receipt.claims.iter().any(check::needs_ruling) {
        progress::emit(Event::Begin("verify".into()));
        ruled = async {
            roster.prepare(&Agent::load(&disk, Role::FactChecker)?.model).await?;
            check::rule(&mut checked.receipt, &mut Default::default(), &disk, &Models::new(roster, &meter))
                .await
        }
        .await;
        progress::emit(Event::End);
    }
    let receipt = &mut checked.receipt;
    earlier.inspect(|earlier| receipt.compare(earlier));
    if args.strict && receipt.claims.iter().any(|claim| claim.doubt.is_some()) {
        receipt.ok = false;
    }
    let mut json = json!(receipt);
    json["cost_usd"] = json!(meter.spend().cost_usd);
    session.screen.result(&report(&name, receipt, &meter, args.strict), &json);
    ruled?;
    match checked.outage {
        _ if !checked.receipt.ok => bail!(Error::check_failed()),
        Some(outage) => progress::warn(outage.message),
        None => {}
    }
    Ok(())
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

fn report(name: &str, receipt: &Receipt, meter: &Meter, is_strict: bool) -> String {
    let finding = |finding: Finding| {
        let level = if finding.is_fault || (is_strict && finding.is_doubt) { "error" } else { "warning" };
        let passage = finding
            .passage
            .map(|passage| format!("  source: {}\n", text::clip(&passage, 400)))
            .unwrap_or_default();
        format!(
            "{name}:{}: {level}: {}: {}\n   claim: {}\n{passage}     fix: {}\n\n",
            finding.line, finding.label, finding.what, finding.text, finding.fix
        )
    };
    let mut text: String = receipt.findings().into_iter().map(finding).collect();
    for source in &receipt.sources {
        text.extend(
            source.via.as_ref().map(|copy| format!("note: {} was read from a copy, {copy}\n", source.url)),
        );
        text.extend(
            (source.changed == Some(true))
                .then(|| format!("changed: {} is not as it was when this passed\n", source.url)),
        );
    }
    let spend = meter.spend();
    let by = if spend.models.is_empty() {
        "No model has ruled".into()
    } else {
        format!("Ruled by {} for {}", spend.models.join(", "), spend.cost_usd)
    };
    format!("{text}{}: {}. {by}.", if receipt.ok { "ok" } else { "failed" }, receipt.counts())
}
