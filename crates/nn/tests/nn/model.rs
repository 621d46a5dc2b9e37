//! The fixtures, and one face for the three families.

use std::path::{Path, PathBuf};

use hearken_nn::{Backbone, Bart, Batch, Bert, Device, Dropout, Llama, Precision, Scope, Tensor};
use serde::Deserialize;

pub const TINY: [&str; 4] = ["tiny-bart", "tiny-bert", "tiny-roberta", "tiny-llama"];

#[derive(Deserialize)]
pub struct Reference {
    pub backbone: Option<String>,
    pub cases: Vec<Case>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Case {
    pub text: Option<String>,
    pub ids: Vec<u32>,
    pub decoder_ids: Vec<u32>,
    pub columns: Vec<usize>,
    pub outputs: Vec<Vec<f32>>,
    pub greedy: Vec<u32>,
    pub penalised: Vec<u32>,
    pub beam: Vec<u32>,
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/fixtures")
        .join(name)
}

/// The backbone and cases of a tiny model's folder, or of a real backbone's file.
pub fn open(name: &str, precision: Precision) -> (Backbone, Vec<Case>) {
    let path = fixture(name);
    let file = if path.is_dir() {
        path.join("reference.json")
    } else {
        path.clone()
    };
    let reference: Reference = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let backbone = match reference.backbone {
        Some(name) => Backbone::fetch(&name, precision, &Device::Cpu),
        None => Backbone::open(path, precision, &Device::Cpu),
    };
    (backbone.unwrap(), reference.cases)
}

pub enum Model {
    Bart(Box<Bart>),
    Bert(Box<Bert>),
    Llama(Box<Llama>),
}

impl Model {
    pub fn load(name: &str, scope: &Scope) -> Self {
        if name.contains("bart") {
            Self::Bart(Box::new(Bart::load(scope).unwrap()))
        } else if name.contains("llama") || name.contains("smollm") {
            Self::Llama(Box::new(Llama::load(scope).unwrap()))
        } else {
            Self::Bert(Box::new(Bert::load(scope).unwrap()))
        }
    }

    /// Logits, or an encoder's states, for all of `cases` in one batch.
    pub fn outputs(&self, cases: &[Case]) -> Tensor {
        let (batch, off) = (
            Batch::new(cases.iter().map(|case| &case.ids)),
            Dropout::off(),
        );
        match self {
            Self::Bert(bert) => bert.forward(&batch, &off),
            Self::Llama(llama) => llama
                .lm_head()
                .forward(&llama.forward(&batch, &off).unwrap()),
            Self::Bart(bart) => {
                let memory = bart.encode(&batch, &off).unwrap();
                let replies = Batch::new(cases.iter().map(|case| &case.decoder_ids));
                bart.lm_head()
                    .forward(&bart.decode(&replies, &memory, batch.rows(), &off).unwrap())
            }
        }
        .unwrap()
    }
}

pub fn largest_difference(a: &Tensor, b: &Tensor) -> f32 {
    (a - b)
        .unwrap()
        .abs()
        .unwrap()
        .max_all()
        .unwrap()
        .to_scalar()
        .unwrap()
}
