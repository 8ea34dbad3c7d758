//! The kinds of work. Each mode is a folder that implements [`Mode`]; `review` has the jobs that concern the whole
//! lab. Nothing here touches git.

mod context;
pub mod hunt;
pub mod job;
pub mod lab_phases;
mod mode;
mod outcome;
mod page;
mod phase;
mod published;
pub mod research;
pub mod review;
mod small_worker;
pub mod solve;

pub use context::Context;
pub use mode::{
    DEFAULT_MODE, Mode, Next, Question, Registered, Step, Summary, Trigger, WatchJob, Watched, all, named,
    new_watch, of, of_brief,
};
pub use outcome::Outcome;
pub use page::PageWriter;
pub use phase::PhaseSpec;
pub use published::PublishedProblems;
pub use research::scout;
