//! The models that the engine can load.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// A trained model. The default is the best listener, and may change between releases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Model {
    /// Emp-RFT and GREEN plan the reply, and SmolLM2 says it.
    #[default]
    Hearken,
    /// BART-base trained on ESConv, which chooses a strategy and then writes the reply.
    Baseline,
    /// GREEN: the baseline with retrieved replies, commonsense and a graph of stressors.
    Green,
    /// Emp-RFT: BART trained on EmpatheticDialogues, which follows how feelings and keywords move
    /// between turns. It has no strategies.
    EmpRft,
}

impl Model {
    /// Every model.
    pub const ALL: &[Self] = &[Self::Hearken, Self::Baseline, Self::Green, Self::EmpRft];

    /// Its name on the command line and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hearken => "hearken",
            Self::Baseline => "baseline",
            Self::Green => "green",
            Self::EmpRft => "emp-rft",
        }
    }
}

impl fmt::Display for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Model {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL
            .iter()
            .find(|model| model.name().eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|model| model.name()).collect();
            Error::InvalidOption(format!("no such model; choose from: {}", names.join(", ")))
        })
    }
}
