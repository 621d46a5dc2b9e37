//! Joins a kernel on slices, and its backward pass, to candle's autograd.

use std::sync::Mutex;

use candle_core::{
    CpuStorage, CustomOp3, DType, Device, Layout, Result, Shape, Storage, StorageRef, Tensor, bail,
};

/// The gradient of each input. It may be `None` only where the input does not want one.
pub(super) type Grads<const N: usize> = [Option<Vec<f32>>; N];

/// What a backward pass works from.
pub(super) struct Backward<'a, const N: usize> {
    pub inputs: [&'a [f32]; N],
    /// Which inputs lead to a trainable parameter.
    pub wanted: [bool; N],
    /// The gradient of the output.
    pub grad: &'a [f32],
}

/// Calls `read` with the values of contiguous CPU tensors, without copying them.
pub(super) fn with_slices<T>(tensors: &[&Tensor], read: impl FnOnce(&[&[f32]]) -> T) -> Result<T> {
    let tensors: Vec<Tensor> = tensors
        .iter()
        .map(|t| t.contiguous())
        .collect::<Result<_>>()?;
    let guards: Vec<(StorageRef, &Layout)> =
        tensors.iter().map(Tensor::storage_and_layout).collect();
    let mut slices = Vec::with_capacity(guards.len());
    for (storage, layout) in &guards {
        let Storage::Cpu(storage) = &**storage else {
            bail!("a CPU kernel got a GPU tensor")
        };
        slices.push(&storage.as_slice()?[layout.start_offset()..][..layout.shape().elem_count()]);
    }
    Ok(read(&slices))
}

/// Runs `forward` on up to three inputs. Beside its output it returns whatever `backward` needs.
pub(super) fn fused<const N: usize, Saved: Send + Sync + 'static>(
    inputs: [&Tensor; N],
    shape: impl Into<Shape>,
    forward: impl FnOnce([&[f32]; N]) -> Result<(Vec<f32>, Saved)>,
    backward: impl Fn(&Saved, Backward<N>) -> Result<Grads<N>> + Send + Sync + 'static,
) -> Result<Tensor> {
    const { assert!(N <= 3) };
    let (output, saved) = with_slices(&inputs, |slices| {
        forward(std::array::from_fn(|i| slices[i]))
    })??;
    if !inputs.iter().any(|input| input.track_op()) {
        return Tensor::from_vec(output, shape.into(), &Device::Cpu);
    }
    let node = Node::<N> {
        output: Mutex::new(output),
        shape: shape.into(),
        backward: Box::new(move |pass| backward(&saved, pass)),
    };
    let unused = Tensor::zeros((), DType::F32, &Device::Cpu)?;
    let input = |index: usize| inputs.get(index).copied().unwrap_or(&unused);
    input(0).apply_op3(input(1), input(2), node)
}

type BackwardFn<const N: usize> = dyn Fn(Backward<N>) -> Result<Grads<N>> + Send + Sync;

/// A node of the graph, whose output is already computed.
struct Node<const N: usize> {
    output: Mutex<Vec<f32>>,
    shape: Shape,
    backward: Box<BackwardFn<N>>,
}

impl<const N: usize> CustomOp3 for Node<N> {
    fn name(&self) -> &'static str {
        "fused"
    }

    fn cpu_fwd(
        &self,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let output = std::mem::take(&mut *self.output.lock().expect("taking cannot panic"));
        Ok((CpuStorage::F32(output), self.shape.clone()))
    }

    fn bwd(
        &self,
        first: &Tensor,
        second: &Tensor,
        third: &Tensor,
        _: &Tensor,
        grad: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let tensors = [first, second, third, grad];
        let wanted = std::array::from_fn(|i| tensors[i].track_op());
        let grads = with_slices(&tensors, |slices| {
            let inputs = std::array::from_fn(|i| slices[i]);
            (self.backward)(Backward {
                inputs,
                wanted,
                grad: slices[3],
            })
        })??;
        let mut grads = grads.into_iter().zip(tensors).map(|(grad, input)| {
            let grad = grad.filter(|_| input.track_op())?;
            Some(Tensor::from_vec(grad, input.shape(), &Device::Cpu))
        });
        let mut next = || grads.next().flatten().transpose();
        Ok((next()?, next()?, next()?))
    }
}
