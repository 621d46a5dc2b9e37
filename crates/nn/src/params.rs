//! Everything that we train, by name: adapters, new layers, or a whole fine-tuned backbone.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use candle_core::{Device, Tensor, Var};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Error, Result};

/// Tensors by name.
pub type Tensors = BTreeMap<String, Tensor>;

/// How a new parameter starts.
pub enum Init {
    /// At zero.
    Zeros,
    /// At this value.
    Constant(f32),
    /// Uniform within plus or minus this bound.
    Uniform(f32),
    /// As a copy of this tensor.
    Copy(Tensor),
}

/// The parameters that a model is built from.
pub struct Params {
    tensors: Mutex<Tensors>,
    /// The seed of new parameters. Without one, nothing is added and nothing trains.
    seed: Option<u64>,
    device: Device,
}

impl Params {
    /// Trained parameters, for inference.
    pub fn fixed(tensors: Tensors, device: &Device) -> Result<Self> {
        let place =
            |(name, tensor): (String, Tensor)| Ok((name, tensor.detach().to_device(device)?));
        let tensors = tensors.into_iter().map(place).collect::<Result<_>>()?;
        Ok(Self {
            tensors: Mutex::new(tensors),
            seed: None,
            device: device.clone(),
        })
    }

    /// No parameters, for a backbone as it comes.
    pub fn none() -> Self {
        Self {
            tensors: Mutex::default(),
            seed: None,
            device: Device::Cpu,
        }
    }

    /// Parameters that train. Those that a model asks for and `start` lacks are made from `seed`.
    pub fn trainable(start: Tensors, seed: u64, device: &Device) -> Result<Self> {
        let train = |(name, tensor)| Ok((name, variable(&tensor, device)?));
        let tensors = start.into_iter().map(train).collect::<Result<_>>()?;
        Ok(Self {
            tensors: Mutex::new(tensors),
            seed: Some(seed),
            device: device.clone(),
        })
    }

    fn lock(&self) -> MutexGuard<'_, Tensors> {
        self.tensors.lock().expect("nothing panics under this lock")
    }

    /// The parameter `name`, which has to be of this shape.
    pub fn get(&self, name: &str, shape: &[usize], init: Init) -> Result<Tensor> {
        let mut tensors = self.lock();
        if let Some(tensor) = tensors.get(name) {
            if tensor.dims() != shape {
                let found = tensor.dims();
                return Err(Error::Invalid(format!(
                    "{name} is {found:?}, and the model needs {shape:?}"
                )));
            }
            return Ok(tensor.clone());
        }
        let seed = self
            .seed
            .ok_or_else(|| Error::Invalid(format!("the weights lack {name}")))?;
        let count = shape.iter().product();
        let start = match init {
            Init::Zeros => Tensor::from_vec(vec![0.0_f32; count], shape, &Device::Cpu)?,
            Init::Constant(value) => Tensor::from_vec(vec![value; count], shape, &Device::Cpu)?,
            Init::Uniform(bound) => {
                // A stream for each name, so that the order of asking does not matter.
                let mut rng = ChaCha8Rng::seed_from_u64(seed);
                rng.set_stream(name.bytes().fold(0, |hash: u64, byte| {
                    hash.wrapping_mul(257).wrapping_add(byte.into())
                }));
                let values: Vec<f32> = (0..count)
                    .map(|_| rng.random_range(-bound..=bound))
                    .collect();
                Tensor::from_vec(values, shape, &Device::Cpu)?
            }
            Init::Copy(tensor) => tensor.reshape(shape)?,
        };
        let tensor = variable(&start, &self.device)?;
        tensors.insert(name.to_owned(), tensor.clone());
        Ok(tensor)
    }

    /// Where the parameters live.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Every parameter. The tensors share their values with the model, and follow its training.
    pub fn tensors(&self) -> Tensors {
        self.lock().clone()
    }
}

fn variable(start: &Tensor, device: &Device) -> Result<Tensor> {
    Ok(Var::from_tensor(&start.detach().to_device(device)?)?.into_inner())
}
