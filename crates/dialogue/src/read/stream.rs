//! Reads a long input a piece at a time.
//!
//! JSON is cut between conversations, and each piece goes to the usual parser. Anything else is one
//! piece, since the rows of a table's conversations may be interleaved.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::speakers::Speakers;
use super::{Fault, ReadError, ReadOptions, json, limits, parse_with, text};
use crate::Conversation;

/// A piece ends at the first conversation's end after this many bytes.
const PIECE_BYTES: usize = 1 << 16;
/// Stands in for the conversations before a piece, and is dropped again.
const EARLIER: &str = r#"{"messages":[]}"#;

/// The conversations of an input, in order. It ends after an error.
pub struct Stream<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    name: String,
    speakers: Speakers<'a>,
    /// The input's size, if it is known.
    size: Option<u64>,
    place: Place,
    /// The conversations that have been read, and about how many bytes each stands for.
    ready: (VecDeque<Conversation>, f64),
    ended: bool,
}

/// Where the next piece starts.
#[derive(Default)]
struct Place {
    bytes: u64,
    lines: usize,
    columns: usize,
    conversations: usize,
    in_array: bool,
}

impl<'a> Stream<'a> {
    /// Streams a file.
    ///
    /// # Errors
    /// It cannot be opened.
    pub fn open(path: &Path, options: &'a ReadOptions) -> Result<Self, ReadError> {
        let file = text::open(path).map_err(|fault| fault.in_file(path))?;
        let size = file
            .metadata()
            .ok()
            .map(|metadata| metadata.len())
            .filter(|&size| size > 0);
        Ok(Self {
            size,
            ..Self::new(file, &path.to_string_lossy(), options)
        })
    }

    /// Streams `input`, which messages call `name`.
    pub fn new(input: impl Read + 'a, name: &str, options: &'a ReadOptions) -> Self {
        Self {
            input: BufReader::new(Box::new(input)),
            name: name.into(),
            speakers: Speakers::new(options.seeker.as_deref()),
            size: None,
            place: Place::default(),
            ready: (VecDeque::new(), 0.0),
            ended: false,
        }
    }

    /// About how much of the input has been given out, from 0 to 1, if its size is known yet.
    pub fn fraction(&self) -> Option<f64> {
        let size = self.size.or(self.ended.then_some(self.place.bytes))?;
        Some((self.place.bytes as f64 - self.ready.0.len() as f64 * self.ready.1) / size as f64)
    }

    /// The next piece, and whether it stops within an array. `None` for the last piece.
    fn piece(&mut self) -> Result<(Vec<u8>, Option<bool>), Fault> {
        let (mut piece, mut cutter) = (Vec::new(), Cutter::new(self.place.in_array));
        loop {
            let buffer = match self.input.fill_buf() {
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => continue,
                other => other?,
            };
            if buffer.is_empty() {
                return Ok((piece, None));
            }
            let start = piece.len();
            piece.extend_from_slice(buffer);
            limits::check_input(piece.len() as u64)?;
            let cut = cutter.find(&piece, start, self.place.bytes == 0);
            piece.truncate(cut.unwrap_or(piece.len()));
            self.input.consume(piece.len() - start);
            if cut.is_some() {
                return Ok((piece, Some(cutter.depth > 0)));
            }
        }
    }

    fn refill(&mut self) -> Result<(), Fault> {
        let (piece, cut) = self.piece()?;
        let (bytes, place) = (piece.len(), &mut self.place);
        let opening = match (place.bytes, place.in_array) {
            (0, _) => String::new(),
            (_, false) => EARLIER.into(),
            (_, true) => format!("[{EARLIER}"),
        };
        let stand_ins = usize::from(!opening.is_empty());
        let shift = |fault: Fault| {
            fault.shifted(
                place.lines,
                (place.columns, opening.len()),
                place.conversations - stand_ins,
            )
        };
        let text = text::decode([opening.as_bytes(), &piece].concat()).map_err(shift)?;
        let whole = if cut == Some(true) {
            format!("{text}]").into()
        } else {
            std::borrow::Cow::from(&text)
        };
        let found = parse_with(&whole, &mut self.speakers)
            .map_err(shift)?
            .split_off(stand_ins);

        self.speakers.note(&found, place.conversations);
        let own = &text[opening.len()..];
        *place = Place {
            bytes: place.bytes + bytes as u64,
            lines: place.lines + own.matches('\n').count(),
            columns: own
                .rfind('\n')
                .map_or(place.columns + own.len(), |at| own.len() - at - 1),
            conversations: place.conversations + found.len(),
            in_array: cut == Some(true),
        };
        self.ended = cut.is_none();
        if self.ended {
            self.speakers.check_seeker_spoke()?;
        }
        self.ready.1 = bytes as f64 / found.len().max(1) as f64;
        self.ready.0.extend(found);
        Ok(())
    }
}

impl Iterator for Stream<'_> {
    type Item = Result<Conversation, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        // A misspelt seeker makes every role wrong, so nothing is given out before they have spoken.
        while !self.ended
            && (self.ready.0.is_empty() || self.speakers.check_seeker_spoke().is_err())
        {
            if let Err(fault) = self.refill() {
                self.ended = true;
                self.ready.0.clear();
                return Some(Err(fault.in_input(&self.name)));
            }
        }
        self.ready.0.pop_front().map(Ok)
    }
}

/// Follows JSON's brackets, to find where a piece can end.
struct Cutter {
    depth: usize,
    /// Whether the outermost open bracket is an array's.
    in_array: bool,
    in_string: bool,
    escaped: bool,
    /// Where the value that is open at each of the two outer levels began.
    starts: [usize; 2],
    given_up: bool,
}

impl Cutter {
    fn new(in_array: bool) -> Self {
        Self {
            depth: in_array.into(),
            in_array,
            in_string: false,
            escaped: false,
            starts: [0; 2],
            given_up: false,
        }
    }

    /// Reads `piece` from `from` on, and stops at the end that it returns.
    fn find(&mut self, piece: &[u8], from: usize, opens_input: bool) -> Option<usize> {
        if self.given_up {
            return None;
        }
        for (at, &byte) in piece.iter().enumerate().skip(from) {
            let escaped = std::mem::take(&mut self.escaped);
            match byte {
                _ if escaped => {}
                b'"' => self.in_string = !self.in_string,
                b'\\' => self.escaped = self.in_string,
                _ if self.in_string => {}
                b'[' | b'{' => {
                    self.starts
                        .get_mut(self.depth)
                        .into_iter()
                        .for_each(|start| *start = at);
                    self.in_array = if self.depth == 0 {
                        byte == b'['
                    } else {
                        self.in_array
                    };
                    self.depth += 1;
                }
                b']' | b'}' => {
                    self.depth = self.depth.saturating_sub(1);
                    if at >= PIECE_BYTES && self.depth <= usize::from(self.in_array) {
                        let value = String::from_utf8_lossy(&piece[self.starts[self.depth]..=at]);
                        let is_json = !opens_input || opens_as_json(piece);
                        if is_json && (byte == b']' || json::is_conversation(&value)) {
                            return Some(at + 1);
                        }
                        // One line's bare messages end with their array. Others may go on to the end.
                        self.given_up = !is_json || self.depth == 0;
                        if self.given_up {
                            break;
                        }
                    }
                }
                _ => {}
            }
        }
        None
    }
}

/// In UTF-8 or Windows-1252, that is: brackets cannot be followed through the bytes of UTF-16.
fn opens_as_json(input: &[u8]) -> bool {
    let opening = String::from_utf8_lossy(&input[..input.len().min(1024)]);
    !opening.contains('\0') && json::detect(opening.trim_start_matches('\u{feff}'))
}
