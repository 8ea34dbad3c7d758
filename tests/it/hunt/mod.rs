//! Hunt mode.

mod autonomy;
mod intake;
mod rounds;
