//! Deciding whether one source backs one figure.
//!
//! `matches` lists the places that hold the figure, and `rivals` the other figures that the claim could be about.
//! `fit` weighs one place against those rivals, and `decide` turns the best place into a result.

mod decide;
mod fit;
mod locator;
mod matches;
mod rivals;
