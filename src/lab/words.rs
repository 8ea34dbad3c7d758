//! Enums that people and files write as words.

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
