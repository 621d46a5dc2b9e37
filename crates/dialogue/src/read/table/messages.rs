//! A table with one message a row.

use std::collections::HashSet;

use super::Table;
use super::rows::{self, Row};
use crate::normalize::tidy;
use crate::read::grouping::Grouping;
use crate::read::speakers::Speakers;
use crate::read::{Fault, fields};
use crate::{Conversation, Role, Turn};

pub(super) fn read(table: &Table, speakers: &mut Speakers) -> Result<Vec<Conversation>, Fault> {
    let (role, text) = (table.column(fields::ROLE)?, table.column(fields::TEXT)?);
    let strategy = table.column(fields::STRATEGY)?;
    let conversation_id = table.column(fields::CONVERSATION_ID)?;
    let id = conversation_id.or(table.column(&["id"])?);

    let mut turn_of = |row: &Row| {
        check_width(row, table, role, text)?;
        let Some(role) = speakers.role(row.cell(role))? else {
            return Ok(None);
        };
        let strategy = fields::strategy(row.cell(strategy))?;
        Ok(Some(Turn {
            role,
            text: tidy(row.cell(text)),
            strategy,
        }))
    };
    let mut turns = Vec::new();
    let mut pending_id = String::new();
    for row in rows::quoted(table) {
        let row = row?;
        if table.is_filler(&row) {
            continue;
        }
        // A skipped system message may be the only row that shows its conversation's id.
        if !row.cell(id).is_empty() {
            row.cell(id).clone_into(&mut pending_id);
        }
        if let Some(turn) = turn_of(&row).map_err(|fault: Fault| fault.on_line(row.line))? {
            turns.push((std::mem::take(&mut pending_id), turn));
        }
    }

    let grouped = conversation_id.is_some() || !ids_number_the_rows(&turns);
    let mut grouping = Grouping::default();
    for (id, turn) in turns {
        grouping.push(if grouped { &id } else { "" }, turn);
    }
    Ok(grouping.finish())
}

/// Catches a text that an unquoted delimiter or line break has cut in two.
pub(super) fn check_width(
    row: &Row,
    table: &Table,
    role: Option<usize>,
    text: Option<usize>,
) -> Result<(), Fault> {
    let (found, expected) = (row.cells.len(), table.columns.len());
    let named = table.named_width();
    let spills = row
        .cells
        .iter()
        .skip(named)
        .any(|cell| !cell.trim().is_empty());
    // Surplus blank cells are harmless only if no column after the text could have taken its tail.
    let text_is_last = text.is_some_and(|column| column + 1 == named);
    if spills || (found > expected && !text_is_last) {
        let delimiter = char::from(table.delimiter);
        return Err(Fault::new(format!(
            "more cells than the header's {named}; put a text that contains {delimiter:?} in double quotes"
        )));
    }
    if role.max(text).is_some_and(|column| column >= found) {
        return Err(Fault::new(format!(
            "only {found} of the header's {named} cells; put a text of several lines in double quotes"
        )));
    }
    Ok(())
}

/// A plain `id` column names messages, not conversations, if both sides speak and no id repeats.
fn ids_number_the_rows(turns: &[(String, Turn)]) -> bool {
    let mut seen = HashSet::new();
    let speaks = |role| turns.iter().any(|(_, turn)| turn.role == role);
    Role::ALL.into_iter().all(speaks)
        && turns
            .iter()
            .all(|(id, _)| !id.is_empty() && seen.insert(id))
}
