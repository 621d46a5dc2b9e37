//! A table with one reply a row.

use super::messages::check_width;
use super::rows;
use crate::read::Fault;
use crate::read::replies::{ListedReply, field_names, is_list};

/// Whether the header is a transcript's line, such as `Noor: Did you write, text, or call?`.
fn is_prose(table: &super::Table) -> bool {
    table.header.contains(": ")
}

/// `None` if the text is not such a table.
pub(in crate::read) fn read(text: &str) -> Result<Option<Vec<ListedReply>>, Fault> {
    let lists = |table: &super::Table| !is_prose(table) && is_list(|names| table.has(names));
    let Some(table) =
        super::find(text, |table| table.has_conversations() || lists(table)).filter(lists)
    else {
        return Ok(None);
    };
    let mut columns = [None; 5];
    for (column, names) in columns
        .iter_mut()
        .zip(field_names(|names| table.has(names)))
    {
        *column = table.column(names)?;
    }
    let mut replies = Vec::new();
    for row in rows::quoted(&table) {
        let row = row?;
        if !table.is_filler(&row) {
            let reply = check_width(&row, &table, None, columns[0])
                .and_then(|()| ListedReply::new(columns.map(|column| row.cell(column))));
            replies.push(reply.map_err(|fault| fault.on_line(row.line))?);
        }
    }
    Ok(Some(replies))
}
