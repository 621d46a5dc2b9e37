//! Loops over one vector, compiled for several instruction sets and chosen at run time.

/// Compiles a function once for each instruction set that we tune for.
macro_rules! vectorised {
    ($function:item) => {
        #[multiversion::multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512dq+avx512vl+fma",
            "x86_64+avx2+fma",
        ))]
        $function
    };
}
pub(crate) use vectorised;

/// Independent partial results in a reduction, which let the compiler vectorise it.
pub(crate) const LANES: usize = 16;

vectorised! {
    pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
        let mut sums = [0.0; LANES];
        for (a, b) in a.iter().zip(b) {
            for lane in 0..LANES {
                sums[lane] += a[lane] * b[lane];
            }
        }
        let rest: f32 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
        sums.iter().sum::<f32>() + rest
    }
}

vectorised! {
    /// `out += factor * x`
    pub(crate) fn add_scaled(out: &mut [f32], factor: f32, x: &[f32]) {
        for (out, x) in out.iter_mut().zip(x) {
            *out += factor * x;
        }
    }
}

vectorised! {
    /// `out *= x`, value by value.
    pub(crate) fn multiply(out: &mut [f32], x: &[f32]) {
        for (out, x) in out.iter_mut().zip(x) {
            *out *= x;
        }
    }
}
