//! The command line: it parses arguments, calls `ops`, and prints. Only this module touches the terminal, signals
//! and the working directory.

mod add;
mod app;
mod audit;
mod calibrate;
mod doctor;
mod export;
mod hunt;
mod init;
mod log;
mod logging;
#[cfg(test)]
mod manual;
mod next;
mod problem;
mod progress;
mod published;
mod research;
mod run;
mod screen;
mod site;
mod skills;
mod solve;
mod status;
mod summary;
mod terminal;
mod trail;
mod verify;

pub use app::main;
