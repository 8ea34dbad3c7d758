//! A request to stop, such as Ctrl-C. The front end decides where it comes from.

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};

use crate::cause::Cause;
use crate::error::Error;

/// It stops the calls to models, and never a landing. Once it has arrived, it stays so for every clone.
#[derive(Clone)]
pub struct Interrupt(Shared<LocalBoxFuture<'static, ()>>);

impl Interrupt {
    /// An interrupt that arrives when `signal` ends.
    pub fn on(signal: impl Future<Output = ()> + 'static) -> Self {
        Self(signal.boxed_local().shared())
    }

    pub fn never() -> Self {
        Self::on(std::future::pending())
    }

    /// Does `work`, unless the interrupt arrives first.
    pub async fn unless_interrupted<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        tokio::select! {
            biased;
            () = self.0.clone() => Err(Error::external(
                Cause::Interrupted,
                "the run was interrupted",
                "run it again; it carries on without paying twice",
            )),
            result = work => Ok(result),
        }
    }
}
