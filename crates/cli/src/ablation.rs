//! The options that leave a part of a model out, or change GREEN's identifiers.

use anyhow::Result;
use hearken::Model;
use hearken::internals::emp_rft::{Form, Settings};
use hearken_lab::Codes;

use crate::args::wrong_call;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Part {
    /// Generative retrieval: exemplars, ResID's strategies, and the matcher's part in ranking
    ResId,
    /// The same, except that nearest-neighbour search supplies exemplars
    Codes,
    /// The balancing of the codebooks, for which ResID is trained again
    Sinkhorn,
    /// The commonsense inferences
    Commonsense,
    /// The graph of stressors
    Heal,
    /// Emp-RFT's feature transition recognizer
    Ftr,
    /// Its contrastive PPLM
    Cp,
    /// Its detection of the next emotion and keywords, which contrastive PPLM needs
    Nekd,
    /// Its fusing of the context with keywords
    Fck,
    /// The token states in its decoder's memory, which leaves the paper's vector for each turn
    TokenStates,
    /// The default model's adapter, plan and ranking, which leaves its backbone with a prompt
    Adapter,
    /// Its own plan: each turn gets that of another
    OwnPlan,
    /// The guard, which the research models have only in eval fresh
    Guard,
}

impl Part {
    /// The parts of `model`.
    pub fn of(model: Model) -> &'static [Self] {
        match model {
            Model::Hearken => &[
                Self::Guard,
                Self::Adapter,
                Self::OwnPlan,
                Self::ResId,
                Self::Codes,
                Self::Commonsense,
                Self::Heal,
            ],
            Model::Green => &[
                Self::Guard,
                Self::ResId,
                Self::Codes,
                Self::Sinkhorn,
                Self::Commonsense,
                Self::Heal,
            ],
            Model::EmpRft => &[
                Self::Guard,
                Self::Ftr,
                Self::Cp,
                Self::Nekd,
                Self::Fck,
                Self::TokenStates,
            ],
            _ => &[Self::Guard],
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Ablations")]
pub struct Ablation {
    /// Leave these parts out
    #[arg(long, value_name = "PART,...", value_delimiter = ',')]
    without: Vec<Part>,
    /// Codes in a ResID [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=16))]
    code_length: Option<u8>,
    /// Codes in each codebook [default: 512]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u16).range(2..=4096))]
    codebook_size: Option<u16>,
}

impl Ablation {
    pub fn lacks(&self, part: Part) -> bool {
        self.without.contains(&part)
    }

    pub fn codes(&self) -> Codes {
        let usual = Codes::default();
        Codes {
            length: self.code_length.map_or(usual.length, Into::into),
            size: self.codebook_size.map_or(usual.size, Into::into),
            sinkhorn: !self.lacks(Part::Sinkhorn),
        }
    }

    pub fn emp_rft(&self) -> Settings {
        let [ftr, nekd, fck, token_states, cp] = [
            Part::Ftr,
            Part::Nekd,
            Part::Fck,
            Part::TokenStates,
            Part::Cp,
        ]
        .map(|part| !self.lacks(part));
        Settings {
            form: Form {
                ftr,
                nekd,
                fck,
                token_states,
            },
            cp,
            ..Settings::default()
        }
    }

    /// Refuses any option but those of `parts`, where [`Part::Sinkhorn`] also stands for the form
    /// of the codes. `job` is what they would have no effect on.
    pub fn allow_only(&self, parts: &[Part], job: &str) -> Result<()> {
        let reshapes = self.code_length.is_some() || self.codebook_size.is_some();
        let mut asked = self
            .without
            .iter()
            .chain(reshapes.then_some(&Part::Sinkhorn));
        if asked.all(|part| parts.contains(part)) {
            return Ok(());
        }
        Err(wrong_call(format!(
            "this --without, --code-length or --codebook-size has no effect on {job}"
        )))
    }

    /// What differs from the whole model, each after a comma.
    pub fn describe(&self) -> String {
        let names = self
            .without
            .iter()
            .filter_map(clap::ValueEnum::to_possible_value);
        let parts = names.map(|name| format!(", without {}", name.get_name()));
        let length = self
            .code_length
            .map(|length| format!(", code length {length}"));
        parts
            .chain(length)
            .chain(
                self.codebook_size
                    .map(|size| format!(", codebook size {size}")),
            )
            .collect()
    }
}
