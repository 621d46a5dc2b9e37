//! What the enums with a fixed list of names have in common.

use unicode_normalization::UnicodeNormalization;

use crate::printable::quoted;

/// A word that names none of a type's values. Its message lists the valid names.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown {kind} {given}; expected one of {}", valid.join(", "))]
pub struct UnknownName {
    kind: &'static str,
    given: String,
    valid: &'static [&'static str],
}

impl UnknownName {
    pub(crate) fn new(kind: &'static str, given: &str, valid: &'static [&'static str]) -> Self {
        let given = quoted(given);
        Self { kind, given, valid }
    }
}

/// Reduces a name to its lower-case letters and digits, so that spellings compare equal.
pub(crate) fn fold(name: &str) -> String {
    name.nfkc()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// Declares an enum with `ALL`, `name`, `index`, `Display`, a lenient `FromStr`, and serde by name.
///
/// Each variant gives its name, then any other spellings that parse to it.
macro_rules! label_enum {
    (
        $(#[$meta:meta])*
        pub enum $type:ident ($kind:literal, $count:literal) {
            $($(#[$doc:meta])* $variant:ident = $name:literal $(| $alias:literal)*,)+
        }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $type {
            $($(#[$doc])* #[doc = concat!("Named `", $name, "`.")] $variant,)+
        }

        impl $type {
            /// Every value, in the order of [`index`](Self::index).
            pub const ALL: [Self; $count] = [$(Self::$variant),+];

            /// The name used in JSON and on the command line.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }

            /// The position in [`ALL`](Self::ALL).
            pub const fn index(self) -> usize {
                self as usize
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        /// Ignores letter case, spaces and punctuation.
        impl std::str::FromStr for $type {
            type Err = $crate::label::UnknownName;

            fn from_str(given: &str) -> Result<Self, Self::Err> {
                let folded = $crate::label::fold(given);
                let matches = |name: &str| {
                    name.bytes().filter(u8::is_ascii_alphanumeric).eq(folded.bytes())
                };
                $(if matches($name) $(|| matches($alias))* {
                    return Ok(Self::$variant);
                })+
                Err($crate::label::UnknownName::new($kind, given, &[$($name),+]))
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.name())
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let name = <String as serde::Deserialize>::deserialize(deserializer)?;
                name.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

pub(crate) use label_enum;
