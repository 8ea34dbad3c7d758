//! Whether commands can run, how they are confined, and whether `setup` works.

use super::report::Diagnosis;
use crate::lab::config::Config;
use crate::lab::files::Files;
use crate::sandbox::{Confinement, ExitReason, Sandbox, Workspace, describe_exit};
use crate::wake::Lab;

const NAME: &str = "sandbox";

pub async fn check(lab: &Lab, files: &dyn Files, config: &Config, report: &mut Diagnosis) {
    let opened = Sandbox::open(&config.sandbox, &lab.env, lab.repo.root(), files).await;
    let Some(sandbox) = report.require(NAME, opened) else { return };
    let Some(workspace) = report.require(NAME, Workspace::new(&sandbox)) else { return };
    let Some(ran) = report.require(NAME, workspace.run("python3 -c pass").await) else { return };
    let has_python = ran.end == ExitReason::Exited(0);
    if !has_python {
        let detail = format!("python3 does not run in it ({})", describe_exit(&ran));
        report.warn(NAME, detail, "install python3, for models' scripts");
    }
    if sandbox.is_set_up() {
        report.pass(NAME, "`setup` has run");
    }
    match sandbox.confinement() {
        Confinement::Private if has_python => {
            report.pass(NAME, "commands are confined in namespaces of their own, and Python runs");
        }
        Confinement::Private => {}
        Confinement::Restricted { why_not_private } => report.warn(
            NAME,
            format!(
                "commands are confined, but {why_not_private}, so they have no loopback, Unix sockets, /dev/shm, ptys \
                or /proc, and tests that need those fail"
            ),
            if config.sandbox.namespaces {
                "on Ubuntu, run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; for a container, see \
                docs/security.md"
            } else {
                "remove `namespaces = false` under [sandbox]"
            },
        ),
        Confinement::Off => {
            report.warn(NAME, "models' commands run unconfined", "remove `confine = false` under [sandbox]");
        }
    }
}
