//! Detects how text is encoded, and decodes it.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::Fault;
use super::error::line_at;

/// How many leading bytes decide whether a file with no byte-order mark is UTF-16.
const SNIFFED_BYTES: usize = 4096;

/// The first bytes of files that people mistake for text, and what to say about each.
const NOT_TEXT: [(&[u8], &str); 7] = [
    (
        b"PK\x03\x04",
        "a zip, Excel or Word file; save it as CSV or plain text",
    ),
    (
        b"\xd0\xcf\x11\xe0",
        "an Excel or Word file; save it as CSV or plain text",
    ),
    (b"%PDF-", "a PDF file; save it as plain text"),
    (b"{\\rtf", "a rich text (RTF) file; save it as plain text"),
    (b"\x1f\x8b", "a gzip file; unpack it first"),
    (b"\xff\xfe\0\0", "UTF-32 text; save it as UTF-8"),
    (b"\0\0\xfe\xff", "UTF-32 text; save it as UTF-8"),
];

pub(super) fn decode(bytes: Vec<u8>) -> Result<String, Fault> {
    if let Some((_, what)) = NOT_TEXT.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        return Err(Fault::new(format!("this is {what}")));
    }
    let declared = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
    let mut text = match declared.or_else(|| unmarked_utf16(&bytes)) {
        Some(encoding) if encoding != UTF_8 => encoding
            .decode_without_bom_handling_and_without_replacement(&bytes)
            .ok_or_else(|| Fault::new("damaged or cut-off UTF-16 text; save it again as UTF-8"))?
            .into_owned(),
        _ => String::from_utf8(bytes).or_else(|error| windows_1252(error.as_bytes()))?,
    };
    if let Some(offset) = text.find('\0') {
        let fault = Fault::new("a NUL byte, so this is not a text file");
        return Err(fault.on_line(line_at(text.as_bytes(), offset)));
    }
    // Files joined end to end have a mark at the start of each part.
    if text.contains('\u{feff}') {
        text = text
            .trim_start_matches('\u{feff}')
            .replace("\n\u{feff}", "\n");
    }
    // DOS tools end a file with Ctrl-Z.
    text.truncate(text.trim_end_matches('\x1a').len());
    Ok(text)
}

/// UTF-16 gives each ASCII character a zero byte, always on the same side.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = &bytes[..bytes.len().min(SNIFFED_BYTES)];
    let zeros = |side| {
        head.iter()
            .skip(side)
            .step_by(2)
            .filter(|&&byte| byte == 0)
            .count()
    };
    let dominates = |many: usize, few: usize| many > 4 * few && many * 20 > head.len();
    match (zeros(0), zeros(1)) {
        (even, odd) if dominates(odd, even) => Some(UTF_16LE),
        (even, odd) if dominates(even, odd) => Some(UTF_16BE),
        _ => None,
    }
}

/// Decodes what is not UTF-8 as Windows-1252, unless that would garble it.
fn windows_1252(bytes: &[u8]) -> Result<String, Fault> {
    if bytes.contains(&0) {
        return Err(Fault::new("binary data, not a text file"));
    }
    let (mut multibyte, mut invalid) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        multibyte += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        invalid += chunk.invalid().len();
    }
    // A curly quote after an accented capital is valid UTF-8 by accident, but seldom.
    if multibyte * 10 > invalid {
        let fault =
            Fault::new("bytes that are not UTF-8 among others that are; save it again as UTF-8");
        return Err(fault.on_line(line_at(bytes, Encoding::utf8_valid_up_to(bytes))));
    }
    // Western languages never fill whole words with accented letters; Cyrillic and Greek do.
    if let Some(offset) = bytes
        .windows(5)
        .position(|run| run.iter().all(|&byte| byte >= 0xc0))
    {
        let fault = Fault::new("not UTF-8, UTF-16 or Windows-1252 text; save it again as UTF-8");
        return Err(fault.on_line(line_at(bytes, offset)));
    }
    Ok(WINDOWS_1252
        .decode_without_bom_handling(bytes)
        .0
        .into_owned())
}
