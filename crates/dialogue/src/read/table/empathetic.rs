//! EmpatheticDialogues' CSV, which has no quoting and writes a comma as `_comma_`.

use super::Table;
use super::rows::{self, Row};
use crate::Turn;
use crate::normalize::tidy;
use crate::printable::quoted;
use crate::protocol::Dialogue;
use crate::read::grouping::Grouping;
use crate::read::speakers::Speakers;
use crate::read::{Fault, fields};

const COLUMNS: [&str; 3] = ["convid", "utteranceidx", "utterance"];

pub(super) fn detect(table: &Table) -> bool {
    COLUMNS.iter().all(|name| table.has(&[name])) && !table.has(fields::ROLE)
}

/// What is known of a dialogue besides its turns.
struct Labels {
    situation: String,
    emotion: String,
    last_number: u64,
}

pub(super) fn read(table: &Table, speakers: &mut Speakers) -> Result<Vec<Dialogue>, Fault> {
    let [id, number, text] = COLUMNS.map(|name| table.column(&[name]));
    let (id, number, text) = (id?, number?, text?);
    let (emotion, situation) = (table.column(&["context"])?, table.column(&["prompt"])?);

    let mut grouping = Grouping::default();
    let mut labels = Vec::new();
    let mut add = |row: &Row| {
        if !fits(table, &row.cells) || text.is_some_and(|column| column >= row.cells.len()) {
            let (found, expected) = (row.cells.len(), table.columns.len());
            return Err(Fault::new(format!(
                "{found} cells where the header has {expected}; a row is one line, with _comma_ for a comma"
            )));
        }
        let number = utterance_number(row.cell(number))?;
        if row.cell(text).is_empty() {
            return Err(Fault::new("the utterance is empty"));
        }
        let Some(role) = speakers.role(if number % 2 == 1 {
            "speaker"
        } else {
            "listener"
        })?
        else {
            return Ok(());
        };
        let position = grouping.push(row.cell(id), Turn::new(role, restore(row.cell(text))));
        if position == labels.len() {
            let (situation, emotion) = (restore(row.cell(situation)), row.cell(emotion).to_owned());
            labels.push(Labels {
                situation,
                emotion,
                last_number: 0,
            });
        }
        let last = std::mem::replace(&mut labels[position].last_number, number);
        if number <= last {
            return Err(Fault::new(format!(
                "utterance_idx {number} is out of order; a conversation's rows count up from 1"
            )));
        }
        Ok(())
    };
    for row in rows_of(table) {
        let row = row?;
        if !table.is_filler(&row) {
            add(&row).map_err(|fault| fault.on_line(row.line))?;
        }
    }

    let present = |label: String| (!label.is_empty()).then_some(label);
    let dialogues = grouping
        .finish()
        .into_iter()
        .zip(labels)
        .map(|(conversation, labels)| Dialogue {
            conversation,
            situation: present(labels.situation),
            problem_type: None,
            emotion_label: present(labels.emotion),
        });
    Ok(dialogues.collect())
}

/// The published files have stray quotes that mean nothing; a spreadsheet's copy has real quoting.
fn rows_of<'a>(table: &'a Table) -> Box<dyn Iterator<Item = Result<Row, Fault>> + 'a> {
    if table.delimiter != b',' || table.header.contains('"') {
        return Box::new(rows::quoted(table));
    }
    Box::new(
        table
            .body
            .lines()
            .zip(table.header_line + 1..)
            .map(|(source, line)| {
                let mut cells = rows::split_plain(source, b',');
                if !fits(table, &cells) || cells.iter().any(|cell| has_escaped_quote(cell)) {
                    let unquoted = rows::split(source, b',');
                    if unquoted.len() >= table.columns.len() {
                        cells = unquoted;
                    }
                }
                Ok(Row { line, cells })
            }),
    )
}

fn has_escaped_quote(cell: &str) -> bool {
    let inside = cell
        .strip_prefix('"')
        .and_then(|cell| cell.strip_suffix('"'));
    inside.is_some_and(|text| text.contains(r#""""#) && !text.replace(r#""""#, "").contains('"'))
}

/// Upstream's validation and test rows have one more cell than the header: candidates joined by `|`.
fn fits(table: &Table, cells: &[String]) -> bool {
    let has_candidates = cells
        .get(table.named_width())
        .is_some_and(|cell| cell.contains('|'));
    cells.len() <= table.columns.len() + usize::from(has_candidates)
}

fn restore(text: &str) -> String {
    tidy(&text.replace("_comma_", ","))
}

/// Spreadsheets and pandas may write 3 as `3.0`.
fn utterance_number(cell: &str) -> Result<u64, Fault> {
    match cell.parse::<f64>() {
        Ok(number) if number >= 1.0 && number.fract() == 0.0 => Ok(number as u64),
        _ => Err(Fault::new(format!(
            "utterance_idx should be a whole number from 1, not {}",
            quoted(cell)
        ))),
    }
}
