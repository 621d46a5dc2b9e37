//! A weight matrix that never trains, packed for fast products on the CPU.

use std::path::PathBuf;
use std::sync::OnceLock;

use candle_core::{Result, Tensor};
use serde::{Deserialize, Serialize};

use super::fused::with_slices;
use crate::kernels::gemm::{F32Matrix, View};
use crate::kernels::int8::Int8Matrix;

/// How a backbone's frozen matrices are held on the CPU. GPUs always use f32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// Exact.
    F32,
    /// A byte for each activation, and one for each weight, of which it uses seven bits.
    Int8,
}

enum Packed {
    F32(F32Matrix),
    Int8(Int8Matrix),
}

impl Packed {
    fn new(weight: View, precision: Precision) -> Self {
        match precision {
            Precision::F32 => Self::F32(F32Matrix::new(weight)),
            Precision::Int8 => Self::Int8(Int8Matrix::new(weight.shape, Int8Matrix::pack(weight))),
        }
    }

    fn add_product(&self, out: &mut [f32], x: &[f32]) {
        match self {
            Self::F32(matrix) => matrix.add_product(out, x),
            Self::Int8(matrix) => matrix.add_product(out, x),
        }
    }
}

type Reader = dyn Fn() -> Result<Tensor> + Send + Sync;

/// A frozen matrix `[outputs, inputs]`.
pub(crate) struct Frozen {
    pub(crate) outputs: usize,
    pub(crate) inputs: usize,
    precision: Precision,
    forward: Packed,
    /// The transpose, packed when a gradient first passes through.
    backward: OnceLock<Packed>,
    read: Box<Reader>,
}

impl Frozen {
    /// `read` gives the matrix's values, now and again for the first backward pass. It is not called
    /// now if they are `kept` in 8 bits.
    pub(crate) fn new(
        [outputs, inputs]: [usize; 2],
        precision: Precision,
        kept: Option<PathBuf>,
        read: impl Fn() -> Result<Tensor> + Send + Sync + 'static,
    ) -> Result<Self> {
        let forward = match kept.filter(|_| precision == Precision::Int8) {
            Some(path) => {
                let pack = || {
                    with_slices(&[&read()?], |weight| {
                        Int8Matrix::pack(View::new(weight[0], inputs))
                    })
                };
                Packed::Int8(crate::packed::matrix(&path, [outputs, inputs], pack)?)
            }
            None => with_slices(&[&read()?], |weight| {
                Packed::new(View::new(weight[0], inputs), precision)
            })?,
        };
        Ok(Self {
            outputs,
            inputs,
            precision,
            forward,
            backward: OnceLock::new(),
            read: Box::new(read),
        })
    }

    /// `x @ weightᵀ + bias`
    pub(super) fn forward(&self, x: &[f32], bias: Option<&[f32]>) -> Vec<f32> {
        let rows = x.len() / self.inputs;
        let mut out = bias.map_or_else(|| vec![0.0; rows * self.outputs], |bias| bias.repeat(rows));
        self.forward.add_product(&mut out, x);
        out
    }

    /// `grad @ weight`
    pub(super) fn backward(&self, grad: &[f32]) -> Result<Vec<f32>> {
        // Threads race rather than wait: packing is parallel, and a thread that packs may pick up
        // a task that needs this very matrix.
        let packed = match self.backward.get() {
            Some(packed) => packed,
            None => {
                let packed = with_slices(&[&(self.read)()?], |weight| {
                    Packed::new(View::new(weight[0], self.inputs).t(), self.precision)
                })?;
                self.backward.get_or_init(|| packed)
            }
        };
        let mut out = vec![0.0; grad.len() / self.outputs * self.inputs];
        packed.add_product(&mut out, grad);
        Ok(out)
    }
}
