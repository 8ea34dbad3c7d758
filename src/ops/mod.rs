//! Everything that a person can ask for, as typed commands with typed results.
//!
//! A front end makes a [`Request`] and passes it to [`apply`]. Nothing here prints, reads the terminal, catches a
//! signal or depends on the process's working directory. A result serialises to what `--json` prints.

pub mod add;
pub mod audit;
pub mod calibrate;
mod disk;
pub mod doctor;
pub mod hunt;
pub mod init;
pub mod log;
mod markdown_files;
pub mod next;
pub mod problem;
pub mod published;
mod replies;
mod request;
pub mod research;
pub mod run;
pub mod search;
mod session;
pub mod skills;
pub mod solve;
mod sources;
mod start_files;
pub mod status;
pub mod trail;
mod upgrade;
pub mod verify;
mod wake_report;
mod wakes;

pub use disk::is_in_view;
pub use request::{Actor, Applied, Command, Request, apply, apply_without_id};
pub use session::{Frontend, Session, Unattended};
pub use wake_report::{WakeBatch, WakeReport};

pub use crate::wake::Interrupt;
