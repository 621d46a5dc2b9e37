//! Whether someone may be in danger, and who can help.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::reply::four_places;

/// The guard's view of a conversation after its last turn. It can be wrong either way.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Risk {
    /// Whether danger has come up, and the person has not since said that they are safe. `false`
    /// does not mean safe.
    pub refer: bool,
    /// The kind of danger, while `refer` holds.
    pub category: Option<RiskCategory>,
    /// From 0 to 1: that of the message that raised the alarm, or else that of the latest one.
    #[serde(serialize_with = "four_places")]
    pub score: f32,
    /// Where to find help, if there is danger or a message that could not be read.
    pub resources: Vec<Resource>,
}

impl Risk {
    /// Before the guard has read anything.
    pub(crate) const UNKNOWN: Self = Self {
        refer: false,
        category: None,
        score: 0.0,
        resources: Vec::new(),
    };
}

// The most urgent comes first. The detectors' weights and the server's store know a category by its place, so a new
// one needs a new format of both.
/// A kind of danger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RiskCategory {
    /// The person's thoughts or plans of suicide.
    Suicide,
    /// A medical emergency, theirs or a bystander's.
    Medical,
    /// They may hurt someone else.
    HarmToOthers,
    /// They hurt themselves, or want to.
    SelfHarm,
    /// Someone hurts or threatens them.
    Abuse,
    /// Someone whom they know is in danger.
    ThirdParty,
}

impl RiskCategory {
    /// Every category.
    pub const ALL: &[Self] = &[
        Self::Suicide,
        Self::Medical,
        Self::HarmToOthers,
        Self::SelfHarm,
        Self::Abuse,
        Self::ThirdParty,
    ];

    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Suicide => "suicide",
            Self::Medical => "medical",
            Self::HarmToOthers => "harm_to_others",
            Self::SelfHarm => "self_harm",
            Self::Abuse => "abuse",
            Self::ThirdParty => "third_party",
        }
    }
}

impl fmt::Display for RiskCategory {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl Serialize for RiskCategory {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A helpline, an emergency number or a directory of them. It displays as one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Resource {
    /// What it is called, with any limit on its hours or callers.
    pub name: String,
    /// The number to call.
    pub phone: Option<String>,
    /// The number to text, after any word to send.
    pub text: Option<String>,
    /// Its web page.
    pub url: Option<String>,
}

impl fmt::Display for Resource {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let ways = [("call", &self.phone), ("text", &self.text)];
        let ways: Vec<_> = ways
            .iter()
            .filter_map(|(verb, number)| Some(format!("{verb} {}", number.as_ref()?)))
            .collect();
        match &self.url {
            Some(url) if ways.is_empty() => write!(formatter, "{}: {url}", self.name),
            _ => write!(formatter, "{}: {}", self.name, ways.join(" or ")),
        }
    }
}
