//! Weight files and backbone folders, whole and damaged.

use hearken_nn::{
    Backbone, Bart, Device, Llama, Params, Precision, Scope, Storage, Tensor, Tuning, WeightFile,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::model::{fixture, largest_difference};

fn sample() -> WeightFile<String> {
    let matrix = Tensor::new(
        &[[1.0_f32, -0.3, 0.02], [0.0; 3], [1e-3, 2e-4, -5e-4]],
        &Device::Cpu,
    )
    .unwrap();
    let vector = Tensor::new(&[0.123_456_f32, 900.0], &Device::Cpu).unwrap();
    WeightFile {
        about: "sample".into(),
        tensors: [("m".into(), matrix), ("v".into(), vector)].into(),
    }
}

fn read(bytes: &[u8]) -> Result<WeightFile<String>, String> {
    WeightFile::from_bytes(bytes, "w").map_err(|error| error.to_string())
}

#[test]
fn f32_is_exact_and_int8_is_within_half_a_step_of_each_row() {
    let original = sample();
    for (storage, steps) in [
        (Storage::F32, [0.0; 3]),
        (Storage::Int8, [1.0 / 127.0, 0.0, 1e-3 / 127.0]),
    ] {
        let file = read(&original.to_bytes(storage).unwrap()).unwrap();
        assert_eq!((file.about.as_str(), file.tensors.len()), ("sample", 2));
        assert_eq!(
            largest_difference(&file.tensors["v"], &original.tensors["v"]),
            0.0
        );
        for (row, step) in steps.into_iter().enumerate() {
            let row = |file: &WeightFile<String>| file.tensors["m"].get(row).unwrap();
            assert!(largest_difference(&row(&file), &row(&original)) <= step * 0.501);
        }
    }
}

#[test]
fn a_newer_damaged_or_foreign_file_is_named_as_such() {
    let bytes = sample().to_bytes(Storage::Int8).unwrap();
    let error = |bytes: &[u8]| read(bytes).err().unwrap();
    let mut newer = bytes.clone();
    let at = bytes
        .windows(10)
        .position(|window| window == br#"format\":1"#)
        .unwrap();
    newer[at + 9] = b'2';
    assert_eq!(
        error(&newer),
        "w: it has format 2 and this Hearken reads up to 1; update Hearken"
    );
    let mut flipped = bytes.clone();
    *flipped.last_mut().unwrap() ^= 1;
    assert_eq!(
        error(&flipped),
        "w: it is damaged: its checksum does not match"
    );
    assert!(error(&bytes[..bytes.len() - 1]).contains("damaged"));
    let foreign = std::fs::read(fixture("tiny-bert/model.safetensors")).unwrap();
    assert!(error(&foreign).contains("Hearken did not write it"));
}

#[test]
fn weights_that_diverged_are_not_stored() {
    let mut file = sample();
    file.tensors.insert(
        "bad".into(),
        Tensor::new(&[f32::NAN], &Device::Cpu).unwrap(),
    );
    assert_eq!(
        file.to_bytes(Storage::Int8).unwrap_err().to_string(),
        "bad holds a value that is not finite"
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_changed_byte_is_refused_or_changes_nothing(at: prop::sample::Index, byte: u8) {
        let mut bytes = sample().to_bytes(Storage::Int8).unwrap();
        let values = |file: WeightFile<String>| {
            let tensors = file.tensors.iter().map(|(name, t)| (name.clone(), t.flatten_all().unwrap().to_vec1::<f32>().unwrap()));
            (file.about.clone(), tensors.collect::<Vec<_>>())
        };
        let before = values(read(&bytes).unwrap());
        *at.get_mut(&mut bytes) = byte;
        if let Ok(file) = read(&bytes) {
            prop_assert_eq!(values(file), before);
        }
    }
}

#[test]
fn a_wrong_or_cut_backbone_is_named_as_such() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Backbone::open(folder.path().into(), Precision::F32, &Device::Cpu);
    let weights = std::fs::read(fixture("tiny-bart/model.safetensors")).unwrap();
    std::fs::write(
        folder.path().join("model.safetensors"),
        &weights[..weights.len() - 9],
    )
    .unwrap();
    assert!(
        open()
            .err()
            .unwrap()
            .to_string()
            .ends_with("delete it and download it again")
    );

    std::fs::write(folder.path().join("model.safetensors"), &weights).unwrap();
    let config = std::fs::read_to_string(fixture("tiny-bart/config.json")).unwrap();
    std::fs::write(
        folder.path().join("config.json"),
        config.replace(": 48", ": 50"),
    )
    .unwrap();
    let (backbone, params) = (open().unwrap(), Params::none());
    let scope = Scope::new(&backbone, &params, Tuning::Frozen);
    assert!(
        Llama::load(&scope)
            .err()
            .unwrap()
            .to_string()
            .ends_with("model_type is \"bart\", and llama is needed")
    );
    assert!(
        Bart::load(&scope)
            .err()
            .unwrap()
            .to_string()
            .ends_with("fc1.bias is [48], but config.json implies [50]")
    );
}
