//! How large an input may be. serde_json adds a limit of 128 levels of nesting.

use super::Fault;

pub(super) const INPUT_BYTES: u64 = 256 << 20;

pub(super) fn check_input(bytes: u64) -> Result<(), Fault> {
    if bytes > INPUT_BYTES {
        let limit = INPUT_BYTES >> 20;
        return Err(Fault::new(format!(
            "larger than the limit of {limit} MiB; split it into several files"
        )));
    }
    Ok(())
}
