//! Runs commands that a model wrote.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(target_os = "linux")]
mod metadata;
mod output;
mod process;
mod project;
mod run;
#[cfg(target_os = "linux")]
mod seccomp;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;
mod toolchain;

pub use project::Project;
pub use run::{CommandOutput, ExitReason, Limits, run};
pub use toolchain::Toolchains;
