//! Checking a lab's set-up, so that its first unattended night does not fail.

mod command;
mod lab_files;
mod report;
mod sandbox;
mod services;
mod workflow;

pub use command::Doctor;
pub use report::{Check, Diagnosis, Grade};
