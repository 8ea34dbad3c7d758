//! Finding what sources say, with no model.

pub mod passages;
