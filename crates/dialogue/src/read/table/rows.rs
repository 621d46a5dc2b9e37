//! Splits a table into cells, and refuses the bad quoting that the `csv` crate would guess at.

use super::Table;
use crate::read::Fault;

pub(super) struct Row {
    pub(super) line: usize,
    pub(super) cells: Vec<String>,
}

impl Row {
    /// The trimmed cell of a column, or nothing where the table or the row lacks it.
    pub(super) fn cell(&self, column: Option<usize>) -> &str {
        column
            .and_then(|index| self.cells.get(index))
            .map_or("", |cell| cell.trim())
    }
}

/// The rows below the header, with RFC 4180 quoting.
pub(super) fn quoted<'a>(table: &'a Table) -> impl Iterator<Item = Result<Row, Fault>> + 'a {
    let mut records = reader(table.body, table.delimiter).into_records();
    let (mut start, mut next_line) = (0, table.header_line + 1);
    std::iter::from_fn(move || {
        let record = records.next()?;
        let end = records.reader().position().byte() as usize;
        let consumed = table.body.get(start..end).unwrap_or_default();
        let source = consumed.trim_start_matches('\n');
        let line = next_line + consumed.len() - source.len();
        (start, next_line) = (end, line + source.matches('\n').count());

        let source = source.trim_end_matches('\n');
        let cells = match check_quotes(source, table.delimiter) {
            Ok(()) => record
                .map(|record| record.iter().map(str::to_owned).collect())
                .map_err(Fault::new),
            // Files written with no quoting at all have rows such as `user,"Fine" is what I said`.
            Err(Misquoted::TextAfter) if !source.contains('\n') => {
                Ok(split_plain(source, table.delimiter))
            }
            Err(misquoted) => Err(Fault::new(misquoted)),
        };
        Some(
            cells
                .map(|cells| Row { line, cells })
                .map_err(|fault| fault.on_line(line)),
        )
    })
}

/// The cells of one line, with quoting.
pub(super) fn split(line: &str, delimiter: u8) -> Vec<String> {
    let record = reader(line, delimiter)
        .into_records()
        .next()
        .and_then(Result::ok);
    record.iter().flatten().map(str::to_owned).collect()
}

/// The cells of one line, where a quote is a character like any other.
pub(super) fn split_plain(line: &str, delimiter: u8) -> Vec<String> {
    line.split(char::from(delimiter))
        .map(str::to_owned)
        .collect()
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes())
}

#[derive(Debug, thiserror::Error)]
enum Misquoted {
    #[error("a quote opens a cell and is never closed")]
    Unclosed,
    #[error(r#"text follows the quote that closes a cell; write a quote inside a cell as """#)]
    TextAfter,
    #[error("a space stands before the quote that opens a cell; remove the space")]
    SpaceBefore,
}

fn check_quotes(record: &str, delimiter: u8) -> Result<(), Misquoted> {
    let delimiter = char::from(delimiter);
    let ends_cell = |rest: &str| {
        rest.trim_start_matches(' ')
            .chars()
            .next()
            .is_none_or(|c| c == delimiter)
    };
    let mut rest = record;
    loop {
        if let Some(inside) = rest.strip_prefix('"') {
            rest = after_closing_quote(inside).ok_or(Misquoted::Unclosed)?;
            if !ends_cell(rest) {
                return Err(Misquoted::TextAfter);
            }
        } else if let Some(inside) = rest.trim_start_matches(' ').strip_prefix('"')
            && after_closing_quote(inside).is_some_and(ends_cell)
        {
            return Err(Misquoted::SpaceBefore);
        }
        match rest.split_once(delimiter) {
            Some((_, next)) => rest = next,
            None => return Ok(()),
        }
    }
}

fn after_closing_quote(mut inside: &str) -> Option<&str> {
    loop {
        let (_, after) = inside.split_once('"')?;
        match after.strip_prefix('"') {
            Some(more) => inside = more,
            None => return Some(after),
        }
    }
}
