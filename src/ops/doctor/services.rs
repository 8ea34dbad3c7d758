//! Whether what the lab depends on answers: the remote, the models, search and the notices.

use std::collections::BTreeSet;

use super::report::Diagnosis;
use crate::error::Error;
use crate::lab::agent::{Agent, ROLES};
use crate::lab::config::Config;
use crate::lab::files::Files;
use crate::lab::notice::Notice;
use crate::model::{Listing, ModelConfig};
use crate::modes::job::{AdHocJob, JobResult};
use crate::notify::{Heartbeat, Notifier};
use crate::ops::Session;
use crate::ops::wakes::run_job;
use crate::wake::Lab;
use crate::web::{SearchService, Web};

pub struct Services<'a> {
    pub lab: &'a Lab,
    pub config: &'a Config,
    pub is_live: bool,
}

impl Services<'_> {
    pub async fn check_remote(&self, report: &mut Diagnosis) {
        report.require("push", self.lab.repo.check_follows_own_name());
        let Some(upstream) = report.require("push", self.lab.repo.upstream()) else { return };
        let Some(upstream) = upstream else {
            return report.warn(
                "push",
                "this branch follows no remote branch",
                "for scheduled wakes, add a remote and run `git push -u`",
            );
        };
        report.require("push", self.lab.check_push_rights().await);
        report.pass_unless_failed("push", format!("{upstream} takes this checkout's pushes"));
    }

    pub async fn check_models(&self, files: &dyn Files, session: &Session<'_>, report: &mut Diagnosis) {
        let env = &self.lab.env;
        let model_config = ModelConfig { config: self.config, env, unattended: env.is_on("CI") };
        let mut names = BTreeSet::new();
        // An agent that cannot be read has been reported already.
        for agent in ROLES.into_iter().filter_map(|role| Agent::load(files, role).ok()) {
            names.extend(report.require("models", model_config.names(&agent.model)).unwrap_or_default());
        }
        let mut reached = Vec::new();
        for name in names {
            let Some(listing) = report.require("models", model_config.look_up(&name).await) else { continue };
            match listing {
                Listing::Listed => {
                    report.pass("models", format!("{name}: the provider takes the key and knows the name"))
                }
                Listing::Unconfirmed(why) => report.warn(
                    "models",
                    format!("{name} is unconfirmed: {why}"),
                    "`unstuck doctor --live` calls it",
                ),
                Listing::BuiltIn => report.warn(
                    "models",
                    format!("{name} is the small built-in model"),
                    "for real work, set ANTHROPIC_API_KEY or OPENAI_API_KEY",
                ),
            }
            if !model_config.is_priced(&name) {
                let fix = format!("set `input` and `output` under [prices.\"{name}\"]");
                report.warn("models", format!("{name} has no known price, and counts at the dearest"), &fix);
            }
            reached.push(name);
        }
        if self.is_live && !reached.is_empty() {
            self.ping(reached, session, report).await;
        }
    }

    async fn ping(&self, names: Vec<String>, session: &Session<'_>, report: &mut Diagnosis) {
        let no_push = report.has_failed("push");
        let pinged = run_job(self.lab, AdHocJob::Ping(names.clone()), no_push, session).await;
        let Some((_, Some(JobResult::Pings(errors)))) = report.require("models", pinged) else { return };
        for (name, error) in names.iter().zip(errors) {
            match error {
                Some(error) => report.fail("models", error),
                None => report.pass("models", format!("{name} answers")),
            }
        }
    }

    pub async fn check_search(&self, report: &mut Diagnosis) {
        let env = &self.lab.env;
        let web = report.require("search", Web::new(env, self.config, Default::default()));
        let services = report.require("search", SearchService::configured(env, self.config));
        let (Some(mut web), Some(mut services)) = (web, services) else { return };
        web.lab_address = self.lab.web_address();
        services.retain(|service| service.is_allowed(&web));
        if services.is_empty() {
            let fix = "widen `allow` under [web] or UNSTUCK_WEB_ALLOW, or work from sources/ alone";
            report.warn("search", "no search service is on the allow list", fix);
        }
        if !web.has_contact() && services.iter().any(SearchService::is_wikipedia) {
            let detail =
                "the lab has no address to give as a contact, so Wikipedia allows only 10 requests a minute";
            report.warn("search", detail, "set `contact` under [web] to your email or web address");
        }
        for service in services {
            if service.has_key() && !self.is_live {
                report.pass("search", format!("{service} has a key, which `--live` tries"));
            } else if let Err(why) = service.search(&web, "water").await {
                let fix = "check the network and its key, or turn it off under [search]";
                report.fail("search", Error::usage(format!("{service} failed: {why}"), fix));
            } else {
                report.pass("search", format!("{service} answers"));
            }
        }
    }

    pub async fn check_notices(&self, report: &mut Diagnosis) {
        let notifier = report.require("notices", Notifier::configured(&self.lab.env, self.config));
        let heartbeat = report.require("notices", Heartbeat::configured(&self.lab.env));
        let (Some(notifier), Some(heartbeat)) = (notifier, heartbeat) else { return };
        for why in notifier.try_out(self.is_live.then(Notice::test).as_ref()).await {
            report.fail("notices", Error::usage(why, "correct the address or the token"));
        }
        let channels = notifier.channels();
        let channels = [
            (channels.issues, "issues"),
            (channels.webhook, "a webhook"),
            (heartbeat.is_some(), "a heartbeat"),
        ];
        let names: Vec<&str> =
            channels.into_iter().filter(|(is_set, _)| *is_set).map(|(_, name)| name).collect();
        if names.is_empty() {
            let fix = "the workflow opens issues by itself; elsewhere, set UNSTUCK_WEBHOOK_URL";
            report.warn("notices", "no channel is set here", fix);
        } else {
            report.pass_unless_failed("notices", format!("set here: {}", names.join(", ")));
        }
    }
}
