//! Starting a hunt: its brief is written, and its check is tried before anything is committed.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;

use super::intake::{HuntOptions, complete_brief};
use crate::error::Error;
use crate::lab::changes::Overlay;
use crate::lab::problem::{BRIEF, Problem};
use crate::modes::hunt::{self, HuntSettings};
use crate::ops::add::{BriefInput, NewProblem};
use crate::ops::{Command, Session, init};
use crate::sandbox::Sandbox;
use crate::web::{SearchService, Web};

pub struct StartHunt {
    pub brief: BriefInput,
    pub options: HuntOptions,
    /// The lab to use or to make. By default it is the one that the session is in.
    pub lab: Option<PathBuf>,
    pub no_push: bool,
}

#[derive(Serialize)]
pub struct HuntStarted {
    pub slug: String,
    /// The brief's path in the lab.
    pub path: String,
    /// The settings that were not given, and have their defaults.
    pub assumed: Vec<String>,
    pub hypotheses_only: bool,
    #[serde(skip)]
    pub lab: PathBuf,
    /// What the person should know before the first round.
    #[serde(skip)]
    pub remarks: Vec<String>,
}

impl Command for StartHunt {
    type Output = HuntStarted;

    async fn run(self, session: &Session<'_>) -> Result<HuntStarted> {
        let rests_on_search = self.options.rests_on_search();
        let mut new = NewProblem::read(self.brief, Some(&hunt::Hunt), session.dir)?;
        new.add_start(self.options.start.as_deref(), session)?;
        complete_brief(&mut new, self.options, session.frontend)?;
        let lab = init::open_or_make(self.lab.as_deref(), session).await?;
        new.avoid_slug_of_another(&lab)?;
        let snapshot = lab.snapshot()?;
        let (config, added) = (&snapshot.config, new.changes().resolve(&snapshot.files)?);
        let files = Overlay(&snapshot.files, &added);
        let problem = Problem::load(&files, &new.slug)?;
        let settings = HuntSettings::load(&files, &problem)?;

        settings.validate().map_err(|error| error.in_file("the brief"))?;
        let web = Web::new(&lab.env, config, Default::default())?;
        let can_search =
            SearchService::configured(&lab.env, config)?.iter().any(|service| service.is_allowed(&web));
        if rests_on_search && !can_search && !new.has_sources() {
            bail!(Error::usage(
                "the criterion is to be checked by search, and no search service is on the allow list",
                "allow one under [web], give `--check` or `--source`, or pass `--hypotheses-only`",
            ));
        }
        let dry_run = async {
            let sandbox = Sandbox::open(&config.sandbox, &lab.env, lab.repo.root(), &files).await?;
            hunt::trial_run(&settings, &problem, &files, &sandbox, &lab.env).await
        };
        let dry_run = dry_run.await;
        let dry_run = dry_run.map_err(|error| Error::of(&error).into_usage())?;
        if !self.no_push {
            lab.check_push_rights().await?;
        }
        new.commit_if_new(&lab).await?;

        let mut remarks = settings.caveats();
        remarks.extend(dry_run);
        if !can_search && settings.start.is_none() {
            remarks.push("Search is out of reach, so the critics have only commands and your data.".into());
        }
        Ok(HuntStarted {
            path: problem.path(BRIEF),
            slug: new.slug,
            assumed: settings.assumed,
            hypotheses_only: settings.hypotheses_only,
            lab: lab.repo.root().to_owned(),
            remarks,
        })
    }
}
