//! Regular expressions that are compiled once.

/// A `&'static Regex`, compiled on first use. Clippy checks each literal pattern.
macro_rules! re {
    ($literal:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($literal).expect("a valid pattern"));
        &*COMPILED
    }};
}
pub(crate) use re;
