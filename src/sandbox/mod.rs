//! Runs commands that a model wrote. All three modes get a [`Workspace`] from one [`Sandbox`].

mod access;
pub mod credentials;
pub mod dependencies;
mod installed;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(target_os = "linux")]
mod metadata;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod namespaces;
mod open;
mod output;
mod process;
mod registries;
mod run;
mod scratch;
#[cfg(target_os = "linux")]
mod seccomp;
mod setup;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;
mod toolchain;
#[cfg(target_os = "linux")]
mod usage;
mod workspace;

pub use access::Confinement;
pub use installed::installed;
pub use open::{Sandbox, resolve};
pub use run::{CommandOutput, ExitReason, describe_exit};
pub use workspace::Workspace;
