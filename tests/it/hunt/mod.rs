//! Hunt mode.

mod autonomy;
mod intake;
mod programs;
mod rounds;
mod scores;
