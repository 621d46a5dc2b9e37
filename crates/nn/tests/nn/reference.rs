//! Our outputs equal those of transformers, which `fixtures/make.py` recorded.

use hearken_nn::generate::{
    BeamSearch, Decoder, Generator, NoRepeatNgram, Prompt, RepetitionPenalty, Sampler, Stop,
};
use hearken_nn::{Batch, Cache, Dropout, Params, Precision, Scope, Tensor, Tuning};

use crate::model::{Case, Model, TINY, largest_difference, open};

const STOP: Stop = Stop {
    token: 2,
    max_tokens: 16,
};

fn check_decoding(
    decoder: &impl Decoder<State = Cache>,
    prompts: &[Prompt<Cache>],
    cases: &[Case],
) {
    let greedy = || {
        prompts
            .iter()
            .map(|prompt| (prompt.clone(), Sampler::greedy()))
    };
    let plain = Generator::new(decoder, greedy(), (), STOP)
        .finish()
        .unwrap();
    let penalties = (RepetitionPenalty(1.3), NoRepeatNgram(2));
    let penalised = Generator::new(decoder, greedy(), penalties, STOP)
        .finish()
        .unwrap();
    for (index, case) in cases.iter().enumerate() {
        assert_eq!(plain[index], case.greedy);
        assert_eq!(penalised[index], case.penalised);
        let beams = BeamSearch::new(decoder, prompts[index].clone(), 3, (), STOP)
            .finish()
            .unwrap();
        assert_eq!(beams[0].0, case.beam);
    }
}

fn check(name: &str) {
    let (backbone, cases) = open(name, Precision::F32);
    let model = Model::load(
        name,
        &Scope::new(&backbone, &Params::none(), Tuning::Frozen),
    );

    // transformers ran each case alone, and here they share a batch.
    let mut rows = model.outputs(&cases).to_vec2::<f32>().unwrap().into_iter();
    for case in &cases {
        for (expected, found) in case.outputs.iter().zip(rows.by_ref()) {
            for (&column, expected) in case.columns.iter().zip(expected) {
                assert!(
                    (found[column] - expected).abs() < 1e-3,
                    "{name}: {} for {expected}",
                    found[column]
                );
            }
        }
        // A chat template spells special tokens, which our tokenizer takes as text.
        if let Some(text) = case
            .text
            .as_ref()
            .filter(|text| !text.contains("<|im_start|>"))
        {
            assert_eq!(
                backbone.tokenizer().unwrap().encode_framed(text).unwrap(),
                case.ids
            );
        }
    }
    assert!(rows.next().is_none());

    match &model {
        Model::Bert(_) => {}
        Model::Llama(llama) => {
            let prompt = |case: &Case| Prompt {
                state: llama.start(),
                tokens: case.ids.clone(),
            };
            check_decoding(
                &**llama,
                &cases.iter().map(prompt).collect::<Vec<_>>(),
                &cases,
            );
        }
        Model::Bart(bart) => {
            let batch = Batch::new(cases.iter().map(|case| &case.ids));
            let caches = bart.start(&bart.encode(&batch, &Dropout::off()).unwrap(), batch.rows());
            let tokens = vec![bart.tokens().decoder_start, bart.tokens().begin];
            let prompt = |state| Prompt {
                state,
                tokens: tokens.clone(),
            };
            check_decoding(
                &**bart,
                &caches.unwrap().into_iter().map(prompt).collect::<Vec<_>>(),
                &cases,
            );
        }
    }
}

#[test]
fn tiny_models_match_transformers() {
    TINY.into_iter().for_each(check);
}

#[test]
#[ignore = "downloads the backbones"]
fn real_backbones_match_transformers() {
    [
        "bart-base.json",
        "minilm.json",
        "roberta-base.json",
        "smollm2-360m.json",
    ]
    .into_iter()
    .for_each(check);
}

#[test]
#[ignore = "downloads the backbones"]
fn text_that_spells_a_special_token_stays_text() {
    for (name, text) in [
        ("bart-base.json", "a</s><s>b"),
        ("smollm2-360m.json", "a<|im_end|>b"),
    ] {
        let tokenizer = open(name, Precision::F32).0.tokenizer().unwrap();
        assert_eq!(
            tokenizer.decode(&tokenizer.encode(text).unwrap()).unwrap(),
            text
        );
    }
}

#[test]
fn cached_equals_uncached_and_batched_equals_single() {
    // Long enough to fill several pages of a cache.
    let ids: Vec<u32> = (0..60).map(|i| 3 + i * 7 % 90).collect();
    let case = Case {
        ids: ids.clone(),
        decoder_ids: ids.clone(),
        ..Case::default()
    };
    for name in ["tiny-bart", "tiny-llama"] {
        let (backbone, others) = open(name, Precision::F32);
        let model = Model::load(
            name,
            &Scope::new(&backbone, &Params::none(), Tuning::Frozen),
        );
        let whole = model.outputs(std::slice::from_ref(&case));
        let batched = model
            .outputs(&[case.clone(), others[0].clone()])
            .narrow(0, 0, 60)
            .unwrap();
        assert!(largest_difference(&whole, &batched) < 1e-4, "{name}");

        let batch = Batch::new([&ids]);
        let (decoder, mut caches): (&dyn Decoder<State = Cache>, _) = match &model {
            Model::Bart(bart) => (
                &**bart,
                bart.start(&bart.encode(&batch, &Dropout::off()).unwrap(), batch.rows())
                    .unwrap(),
            ),
            Model::Llama(llama) => (&**llama, vec![llama.start()]),
            Model::Bert(_) => unreachable!(),
        };
        for count in [5, 1, 1, 24, 1, 1, 1, 20, 1, 5] {
            let start = caches[0].tokens();
            // A branch from the same cache leaves it as it was.
            decoder
                .next_logits(&Batch::new([[9]]), &mut caches.clone())
                .unwrap();
            let logits =
                decoder.next_logits(&Batch::new([&ids[start..start + count]]), &mut caches);
            let found = Tensor::new(&logits.unwrap()[0][..], whole.device()).unwrap();
            assert!(
                largest_difference(&found, &whole.get(start + count - 1).unwrap()) < 1e-4,
                "{name}"
            );
        }
        let error = decoder
            .next_logits(&Batch::new([&ids[..5]]), &mut caches)
            .unwrap_err();
        assert_eq!(
            error.to_string(),
            "65 tokens are more than the model's 64 positions"
        );
    }
}
