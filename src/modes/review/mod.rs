//! The owner's review of research: auditing the judge, measuring it, and growing skills from what passed.

pub mod audit;
pub mod calibrate;
pub mod cases;
mod defects;
mod judging;
mod passed;
pub mod results;
pub mod skills;

pub use passed::{Pass, passes, passes_of};
