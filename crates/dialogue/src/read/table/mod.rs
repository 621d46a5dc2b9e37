//! CSV and TSV: finds the header and the delimiter, and picks the reader.

mod empathetic;
mod messages;
pub(super) mod replies;
mod rows;

use super::speakers::Speakers;
use super::{Fault, fields};
use crate::Conversation;
use crate::label::fold;
use crate::protocol::Dialogue;

const DELIMITERS: [u8; 4] = *b",\t;|";

/// How many lines of titles, notes and `sep=` may stand above the header, blank ones aside.
const TITLE_LINES: usize = 20;

/// No header is longer, so longer lines are not searched.
const HEADER_BYTES: usize = 64 << 10;

pub(super) struct Table<'a> {
    /// The [folded](fold) column names.
    columns: Vec<String>,
    delimiter: u8,
    header: &'a str,
    header_line: usize,
    /// Everything below the header.
    body: &'a str,
}

/// Finds a header that names a role and a text column, or EmpatheticDialogues' columns.
pub(super) fn detect(text: &str) -> Option<Table<'_>> {
    find(text, |table| table.has_conversations())
}

/// The first reading of a line near the top as a header that `suits`.
fn find(text: &str, suits: impl Fn(&Table) -> bool) -> Option<Table<'_>> {
    let lines = text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((line, *end))
    });
    let mut candidates = lines
        .zip(1..)
        .filter(|((line, _), _)| line.contains(char::is_alphanumeric))
        .take(TITLE_LINES + 1);
    candidates.find_map(|((header, end), header_line)| {
        if header.len() > HEADER_BYTES {
            return None;
        }
        DELIMITERS.into_iter().find_map(|delimiter| {
            let columns = rows::split(header, delimiter)
                .iter()
                .map(|name| fold(name))
                .collect();
            let table = Table {
                columns,
                delimiter,
                header,
                header_line,
                body: &text[end..],
            };
            suits(&table).then_some(table)
        })
    })
}

/// Reads one of EmpatheticDialogues' files with its labels.
pub(crate) fn empathetic_dialogues(text: &str) -> Result<Vec<Dialogue>, Fault> {
    let table = detect(text).filter(empathetic::detect);
    let table =
        table.ok_or_else(|| Fault::new("no header with conv_id, utterance_idx and utterance"))?;
    empathetic::read(&table, &mut Speakers::new(None))
}

impl Table<'_> {
    pub(super) fn read(&self, speakers: &mut Speakers) -> Result<Vec<Conversation>, Fault> {
        if !empathetic::detect(self) {
            return messages::read(self, speakers);
        }
        let dialogues = empathetic::read(self, speakers)?;
        Ok(dialogues
            .into_iter()
            .map(|dialogue| dialogue.conversation)
            .collect())
    }

    fn has_conversations(&self) -> bool {
        (self.has(fields::ROLE) && self.has(fields::TEXT)) || empathetic::detect(self)
    }

    fn has(&self, names: &[&str]) -> bool {
        self.columns
            .iter()
            .any(|column| names.contains(&column.as_str()))
    }

    fn column(&self, names: &[&str]) -> Result<Option<usize>, Fault> {
        fields::position(&self.columns, names).map_err(|fault| fault.on_line(self.header_line))
    }

    /// The number of columns, less any nameless ones that trailing delimiters add.
    fn named_width(&self) -> usize {
        self.columns
            .iter()
            .rposition(|name| !name.is_empty())
            .map_or(0, |last| last + 1)
    }

    /// Whether a row is blank, or repeats the header as in files joined end to end.
    fn is_filler(&self, row: &rows::Row) -> bool {
        let is_header = row.cells.len() == self.columns.len()
            && row
                .cells
                .iter()
                .zip(&self.columns)
                .all(|(cell, name)| fold(cell) == *name);
        is_header || row.cells.iter().all(|cell| cell.trim().is_empty())
    }
}
