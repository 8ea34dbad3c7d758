//! `unstuck mcp`: the commands of `ops` as tools for a coding agent.

mod call;
mod server;
mod tools;

pub use server::serve;
