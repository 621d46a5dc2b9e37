//! A backbone's `model.safetensors`, read one tensor at a time so that it is never whole in memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use safetensors::tensor::{Metadata, TensorInfo};

use crate::{Error, Result};

/// What task-specific checkpoints put before the names of the base model's tensors.
const PREFIXES: [&str; 4] = ["", "model.", "bert.", "roberta."];

pub(crate) struct Checkpoint {
    path: PathBuf,
    metadata: Metadata,
    data_start: u64,
}

impl Checkpoint {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let (metadata, data_start) = read_header(path).map_err(|cause| {
            Error::in_file(
                path.display(),
                format!("{cause}; delete it and download it again"),
            )
        })?;
        Ok(Self {
            path: path.to_owned(),
            metadata,
            data_start,
        })
    }

    fn find(&self, name: &str) -> Option<&TensorInfo> {
        // The first BERT checkpoints call a norm's weight and bias gamma and beta.
        let old = name
            .replace("Norm.weight", "Norm.gamma")
            .replace("Norm.bias", "Norm.beta");
        (PREFIXES
            .iter()
            .flat_map(|prefix| [format!("{prefix}{name}"), format!("{prefix}{old}")]))
        .find_map(|name| self.metadata.info(&name))
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// The tensor `name`, in f32 on the CPU.
    pub(crate) fn read(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let fail = |cause: String| Error::in_file(self.path.display(), cause);
        let info = self
            .find(name)
            .ok_or_else(|| fail(format!("it has no tensor {name}")))?;
        if info.shape != shape {
            return Err(fail(format!(
                "{name} is {:?}, but config.json implies {shape:?}",
                info.shape
            )));
        }
        let (start, end) = info.data_offsets;
        let mut bytes = Vec::with_capacity(end - start);
        let mut read = || {
            let mut file = File::open(&self.path)?;
            file.seek(SeekFrom::Start(self.data_start + start as u64))?;
            file.take((end - start) as u64).read_to_end(&mut bytes)
        };
        read().map_err(|cause| fail(cause.to_string()))?;
        let tensor = Tensor::from_raw_buffer(&bytes, info.dtype.try_into()?, shape, &Device::Cpu)?;
        Ok(tensor.to_dtype(DType::F32)?)
    }
}

fn read_header(path: &Path) -> io::Result<(Metadata, u64)> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    let metadata: Metadata = serde_json::from_reader(io::BufReader::new(file.take(length)))
        .map_err(|_| io::Error::other("this is not a safetensors file"))?;
    let data_start = length.saturating_add(8);
    let expected = data_start.saturating_add(metadata.data_len() as u64);
    if size != expected {
        return Err(io::Error::other(format!(
            "it has {size} bytes and should have {expected}"
        )));
    }
    Ok((metadata, data_start))
}
