//! Agents that run side by side, of which some may fail.

use anyhow::Result;

use crate::cause::Cause;
use crate::error::Error;

/// The results of agents that ran side by side. One that fails loses alone, but a fault that stops all is the phase's.
pub fn survivors<T>(results: Vec<Result<T>>) -> Result<Vec<Result<T, Error>>> {
    let results: Vec<Result<T, Error>> =
        results.into_iter().map(|result| result.map_err(|error| Error::of(&error))).collect();
    let fault = results
        .iter()
        .filter_map(|result| result.as_ref().err())
        .find(|fault| fault.cause != Cause::UnusableReply);
    match fault.filter(|_| results.iter().all(Result::is_err)) {
        Some(fault) => Err(fault.clone().into()),
        None => Ok(results),
    }
}
