//! The file that trained weights and training checkpoints are kept in.
//!
//! It is safetensors. The metadata key `hearken` holds a JSON object of `format` (the version),
//! `sha256` (of everything else) and `about`, which is the writer's own. A matrix stored in
//! 8 bits is an I8 tensor `NAME` with an F32 tensor `NAME.scale`, one scale for each row.

use std::collections::HashMap;
use std::path::Path;

use candle_core::{DType, Device, Tensor};
use hearken_files::sha256_hex;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Error, Result, Tensors};

const FORMAT: u32 = 1;
const KEY: &str = "hearken";
const SCALE: &str = ".scale";

/// A result whose error does not yet name the file.
type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// How matrices are stored. Vectors are always f32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Exactly.
    F32,
    /// In 8 bits.
    Int8,
}

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    sha256: String,
    about: Box<RawValue>,
}

/// Tensors, and a description of them of type `A`.
pub struct WeightFile<A> {
    /// What the tensors are and how they were made.
    pub about: A,
    /// The tensors, in f32.
    pub tensors: Tensors,
}

/// A tensor as it lies in the file.
struct Entry {
    name: String,
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

impl Entry {
    fn f32(name: String, shape: &[usize], values: &[f32]) -> Self {
        let bytes = values
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect();
        Self {
            name,
            dtype: Dtype::F32,
            shape: shape.to_vec(),
            bytes,
        }
    }

    fn int8(name: &str, shape: [usize; 2], values: &[f32]) -> [Self; 2] {
        let rows = values.chunks(shape[1]);
        let scale =
            |row: &[f32]| row.iter().fold(0.0_f32, |top, value| top.max(value.abs())) / 127.0;
        let scales: Vec<f32> = rows.clone().map(scale).collect();
        let bytes = (rows.zip(&scales))
            .flat_map(|(row, scale)| {
                row.iter()
                    .map(move |value| (value / scale).round() as i8 as u8)
            })
            .collect();
        [
            Self {
                name: name.to_owned(),
                dtype: Dtype::I8,
                shape: shape.to_vec(),
                bytes,
            },
            Self::f32(format!("{name}{SCALE}"), &shape[..1], &scales),
        ]
    }
}

impl<A: Serialize> WeightFile<A> {
    /// Writes the file atomically.
    pub fn write(&self, path: &Path, storage: Storage) -> Result<()> {
        Ok(hearken_files::write_atomic(path, &self.to_bytes(storage)?)?)
    }

    /// The file's contents.
    pub fn to_bytes(&self, storage: Storage) -> Result<Vec<u8>> {
        let mut entries = Vec::new();
        for (name, tensor) in &self.tensors {
            let values: Vec<f32> = tensor.flatten_all()?.to_vec1()?;
            if !values.iter().all(|value| value.is_finite()) {
                return Err(Error::Invalid(format!(
                    "{name} holds a value that is not finite"
                )));
            }
            match (storage, tensor.dims()) {
                (Storage::Int8, &[rows, width]) => {
                    entries.extend(Entry::int8(name, [rows, width], &values))
                }
                (_, shape) => entries.push(Entry::f32(name.clone(), shape, &values)),
            }
        }
        self.serialise(&entries)
            .map_err(|cause| Error::Invalid(format!("cannot store the weights: {cause}")))
    }

    fn serialise(&self, entries: &[Entry]) -> Outcome<Vec<u8>> {
        let views = (entries.iter())
            .map(|e| {
                Ok((
                    e.name.clone(),
                    TensorView::new(e.dtype, e.shape.clone(), &e.bytes)?,
                ))
            })
            .collect::<Outcome<Vec<_>>>()?;
        let about = serde_json::value::to_raw_value(&self.about)?;
        let header = Header {
            format: FORMAT,
            sha256: digest(&about, views.clone()),
            about,
        };
        let metadata = HashMap::from([(KEY.to_owned(), serde_json::to_string(&header)?)]);
        Ok(safetensors::serialize(views, Some(metadata))?)
    }
}

impl<A: DeserializeOwned> WeightFile<A> {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|cause| Error::in_file(path.display(), cause))?;
        Self::from_bytes(&bytes, &path.display().to_string())
    }

    /// Reads a file's contents. Errors call it `name`.
    pub fn from_bytes(bytes: &[u8], name: &str) -> Result<Self> {
        Self::parse(bytes).map_err(|cause| Error::in_file(name, cause))
    }

    fn parse(bytes: &[u8]) -> Outcome<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let damaged = |cause| format!("it is damaged, or not a weight file ({cause})");
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let header = (metadata
            .metadata()
            .as_ref()
            .and_then(|entries| entries.get(KEY)))
        .ok_or("it is a safetensors file, but Hearken did not write it")?;
        let Version { format } = serde_json::from_str(header)?;
        if format > FORMAT {
            return Err(format!(
                "it has format {format} and this Hearken reads up to {FORMAT}; update Hearken"
            )
            .into());
        }
        let header: Header = serde_json::from_str(header)?;
        let file = SafeTensors::deserialize(bytes).map_err(damaged)?;
        if digest(&header.about, file.tensors()) != header.sha256 {
            return Err("it is damaged: its checksum does not match".into());
        }
        let about = serde_json::from_str(header.about.get()).map_err(|cause| {
            format!("it is not the kind of weight file that is needed here ({cause})")
        })?;
        let exact = |view: &TensorView| {
            Tensor::from_raw_buffer(view.data(), DType::F32, view.shape(), &Device::Cpu)
        };
        let is_scale = |name: &str| {
            name.strip_suffix(SCALE)
                .is_some_and(|name| file.tensor(name).is_ok())
        };
        let mut tensors = Tensors::new();
        for (name, view) in file.iter() {
            let tensor = match (view.dtype(), view.shape()) {
                (Dtype::F32, _) if is_scale(name) => continue,
                (Dtype::F32, _) => exact(&view)?,
                (Dtype::I8, &[_, width]) if width > 0 => {
                    let scales: Vec<f32> =
                        exact(&file.tensor(&format!("{name}{SCALE}"))?)?.to_vec1()?;
                    let mut values = Vec::with_capacity(view.data().len());
                    for (row, scale) in view.data().chunks(width).zip(scales) {
                        values.extend(
                            row.iter()
                                .map(|&byte| f32::from(byte.cast_signed()) * scale),
                        );
                    }
                    if values.len() != view.data().len() {
                        return Err(format!("{name} lacks a scale").into());
                    }
                    Tensor::from_vec(values, view.shape(), &Device::Cpu)?
                }
                (other, shape) => {
                    return Err(format!("{name} has the unknown type {other} {shape:?}").into());
                }
            };
            tensors.insert(name.to_owned(), tensor);
        }
        Ok(Self { about, tensors })
    }
}

/// The SHA-256 of `about` followed by a line for each tensor, in the order of their names.
fn digest(about: &RawValue, mut views: Vec<(String, TensorView)>) -> String {
    views.sort_by(|a, b| a.0.cmp(&b.0));
    let mut summary = about.get().to_owned();
    for (name, view) in views {
        summary += &format!(
            "\n{name} {} {:?} {}",
            view.dtype(),
            view.shape(),
            sha256_hex(view.data())
        );
    }
    sha256_hex(summary.as_bytes())
}
