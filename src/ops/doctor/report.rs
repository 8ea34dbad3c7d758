//! The doctor's findings.

use serde::Serialize;

use crate::error::Error;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Ok,
    Warn,
    Fail,
}

#[derive(Serialize)]
pub struct Check {
    /// The part of the set-up, such as `config` or `models`.
    pub name: &'static str,
    pub status: Grade,
    pub detail: String,
    pub fix: Option<String>,
}

#[derive(Serialize)]
pub struct Diagnosis {
    /// Whether nothing has failed.
    pub ok: bool,
    pub checks: Vec<Check>,
}

impl Diagnosis {
    pub(super) fn pass(&mut self, name: &'static str, detail: impl Into<String>) {
        self.checks.push(Check { name, status: Grade::Ok, detail: detail.into(), fix: None });
    }

    pub(super) fn warn(&mut self, name: &'static str, detail: impl Into<String>, fix: &str) {
        self.checks.push(Check { name, status: Grade::Warn, detail: detail.into(), fix: Some(fix.into()) });
    }

    pub(super) fn fail(&mut self, name: &'static str, Error { message, hint, .. }: Error) {
        self.ok = false;
        if !self.checks.iter().any(|check| check.detail == message) {
            self.checks.push(Check { name, status: Grade::Fail, detail: message, fix: Some(hint) });
        }
    }

    /// The result's value. An error is noted as a failure.
    pub(super) fn require<T>(
        &mut self,
        name: &'static str,
        result: Result<T, impl Into<anyhow::Error>>,
    ) -> Option<T> {
        result.map_err(|error| self.fail(name, Error::of(&error.into()))).ok()
    }

    pub(super) fn has_failed(&self, name: &str) -> bool {
        self.checks.iter().any(|check| check.name == name && check.status == Grade::Fail)
    }

    pub(super) fn pass_unless_failed(&mut self, name: &'static str, detail: impl Into<String>) {
        if !self.has_failed(name) {
            self.pass(name, detail);
        }
    }
}
