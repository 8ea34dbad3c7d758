//! The lab's files as types that parse and render. Nothing here does I/O.

pub mod agent;
pub mod brief;
pub mod config;
pub mod control;
pub mod defaults;
pub mod fields;
pub mod files;
pub mod money;
pub mod notice;
pub mod origin;
pub mod pool;
pub mod problem;
pub mod readme;
pub mod record;
pub mod rubric;
pub mod skill;
pub mod slug;
pub mod state;
pub mod takeover;
pub mod tally;

/// Gives a fieldless enum the words that stand for it in files, JSON and commits.
macro_rules! vocabulary {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant),+
        }

        impl std::str::FromStr for $name {
            /// The next step: the nearest word, or all of them.
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                match $crate::lab::fields::key(text).as_str() {
                    $($word => Ok(Self::$variant),)+
                    other => Err($crate::error::suggest(other, &[$($word),+])),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self { $(Self::$variant => $word),+ })
            }
        }
    };
}
pub(crate) use vocabulary;
