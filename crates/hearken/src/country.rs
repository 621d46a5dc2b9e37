//! Whose helplines to give.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// A country, by its two-letter ISO 3166 code. One for which Hearken has no helplines gets an
/// international directory.
///
/// ```
/// let country: hearken::Country = "uk".parse()?;
/// assert_eq!(country.to_string(), "GB");
/// # Ok::<(), hearken::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Country([char; 2]);

impl Country {
    /// The region of a locale such as `en_GB.UTF-8` or `zh-Hant-TW`, if it has one.
    pub fn of_locale(locale: &str) -> Option<Self> {
        let name = locale.split(['.', '@']).next()?;
        let parts = name.split(['_', '-']).skip(1);
        // A single letter opens an extension, whose parts are no regions.
        parts
            .take_while(|part| part.len() > 1)
            .find_map(|part| part.parse().ok())
    }
}

impl FromStr for Country {
    type Err = Error;

    fn from_str(code: &str) -> Result<Self, Error> {
        match *code.trim().to_ascii_uppercase().as_bytes() {
            [b'U', b'K'] => Ok(Self(['G', 'B'])),
            [a @ b'A'..=b'Z', b @ b'A'..=b'Z'] => Ok(Self([a.into(), b.into()])),
            _ => Err(Error::InvalidOption(
                "a country is a code of two letters, such as US, GB or IN".into(),
            )),
        }
    }
}

impl fmt::Display for Country {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&String::from_iter(self.0))
    }
}

#[cfg(test)]
mod tests {
    use super::Country;

    #[test]
    fn a_locale_gives_its_region_and_never_its_language() {
        let found = [
            "en_NZ.UTF-8",
            "de_AT@euro",
            "zh-Hant-TW",
            "de",
            "C.UTF-8",
            "es-419",
            "en-u-ca-roc",
            "",
        ]
        .map(|locale| {
            Country::of_locale(locale)
                .map(|country| country.to_string())
                .unwrap_or_default()
        });
        assert_eq!(found, ["NZ", "AT", "TW", "", "", "", "", ""]);
        assert!(
            ["USA", "é", "1A", ""]
                .iter()
                .all(|code| code.parse::<Country>().is_err())
        );
    }
}
