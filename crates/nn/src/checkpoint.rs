//! A backbone's `model.safetensors`, read one tensor at a time so that it is never whole in memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use candle_core::{DType, Device, Tensor};
use safetensors::tensor::{Metadata, TensorInfo};

use crate::{Error, Result};

/// What task-specific checkpoints put before the names of the base model's tensors.
const PREFIXES: [&str; 4] = ["", "model.", "bert.", "roberta."];

pub(crate) struct Checkpoint {
    path: PathBuf,
    metadata: Metadata,
    data_start: u64,
    file: Mutex<File>,
}

impl Checkpoint {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let (file, metadata, data_start) = read_header(path).map_err(|cause| {
            Error::in_file(
                path.display(),
                format!("{cause}; delete it and download it again"),
            )
        })?;
        Ok(Self {
            path: path.to_owned(),
            metadata,
            data_start,
            file: Mutex::new(file),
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

    /// Fails unless it has a tensor `name` of this shape.
    pub(crate) fn require(&self, name: &str, shape: &[usize]) -> Result<&TensorInfo> {
        let cause = match self.find(name) {
            Some(info) if info.shape == shape => return Ok(info),
            Some(info) => format!(
                "{name} is {:?}, but config.json implies {shape:?}",
                info.shape
            ),
            None => format!("it has no tensor {name}"),
        };
        Err(Error::in_file(self.path.display(), cause))
    }

    /// The tensor `name`, in f32 on the CPU.
    pub(crate) fn read(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let info = self.require(name, shape)?;
        let (start, end) = info.data_offsets;
        self.gather(info, std::iter::once(start..end), shape)
    }

    /// The same for some rows of a matrix, which it has.
    pub(crate) fn rows(&self, name: &str, shape: [usize; 2], rows: &[u32]) -> Result<Tensor> {
        let info = self.require(name, &shape)?;
        let (start, end) = info.data_offsets;
        let size = (end - start) / shape[0];
        let bytes = rows.iter().map(|&row| start + row as usize * size);
        self.gather(
            info,
            bytes.map(|start| start..start + size),
            &[rows.len(), shape[1]],
        )
    }

    fn gather(
        &self,
        info: &TensorInfo,
        mut parts: impl Iterator<Item = Range<usize>>,
        shape: &[usize],
    ) -> Result<Tensor> {
        let (mut bytes, mut file) = (
            Vec::new(),
            self.file.lock().unwrap_or_else(PoisonError::into_inner),
        );
        let read = parts.try_for_each(|part| {
            let before = bytes.len();
            bytes.resize(before + part.len(), 0);
            file.seek(SeekFrom::Start(self.data_start + part.start as u64))?;
            file.read_exact(&mut bytes[before..])
        });
        drop(file);
        read.map_err(|cause| Error::in_file(self.path.display(), cause))?;
        let tensor = Tensor::from_raw_buffer(&bytes, info.dtype.try_into()?, shape, &Device::Cpu)?;
        Ok(tensor.to_dtype(DType::F32)?)
    }
}

fn read_header(path: &Path) -> io::Result<(File, Metadata, u64)> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    let metadata: Metadata = serde_json::from_reader(io::BufReader::new((&file).take(length)))
        .map_err(|_| io::Error::other("this is not a safetensors file"))?;
    let data_start = length.saturating_add(8);
    let expected = data_start.saturating_add(metadata.data_len() as u64);
    if size != expected {
        return Err(io::Error::other(format!(
            "it has {size} bytes and should have {expected}"
        )));
    }
    Ok((file, metadata, data_start))
}
