//! How large an input may be.

use super::Fault;
use super::error::line_at;

pub(super) const INPUT_BYTES: u64 = 256 << 20;
const JSON_DEPTH: usize = 128;

pub(super) fn check_input(bytes: u64) -> Result<(), Fault> {
    if bytes > INPUT_BYTES {
        let limit = INPUT_BYTES >> 20;
        return Err(Fault::new(format!(
            "larger than the limit of {limit} MiB; split it into several files"
        )));
    }
    Ok(())
}

pub(super) fn check_nesting(json: &str) -> Result<(), Fault> {
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = json.bytes().enumerate();
    while let Some((offset, byte)) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => _ = bytes.next(),
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > JSON_DEPTH {
            let fault = Fault::new(format!(
                "JSON nested beyond the limit of {JSON_DEPTH} levels"
            ));
            return Err(fault.on_line(line_at(json.as_bytes(), offset)));
        }
    }
    Ok(())
}
