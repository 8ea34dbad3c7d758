//! What one worker changed in the project.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The changed files, by path.
pub type Solution = BTreeMap<String, Change>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// `None` deletes the file.
    pub text: Option<String>,
    pub is_executable: bool,
}
