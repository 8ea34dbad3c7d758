//! Fail points for the simulation. Only the binary that `cargo test` builds has them; `FAILPOINTS` sets them.

/// Reads `FAILPOINTS`. The guard must live as long as the program.
pub fn arm() -> Option<fail::FailScenario<'static>> {
    fail::has_failpoints().then(fail::FailScenario::setup)
}

/// Whether a safeguard is switched off, to show that the simulation notices.
pub fn is_set(name: &str) -> bool {
    fail::has_failpoints() && fail::eval(name, |_| ()).is_some()
}

/// A place where the process can be made to die without cleaning up.
pub fn point(name: &str) {
    if is_set(name) {
        // SAFETY: no memory is involved.
        unsafe { libc::raise(libc::SIGKILL) };
    }
}
