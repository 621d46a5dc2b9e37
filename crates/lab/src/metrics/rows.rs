//! Replies beside their references, and the JSON Lines files that hold them.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use hearken_dialogue::{Strategy, read_text, read_text_from};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One scored turn.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Row {
    /// Names the turn; unique within a file.
    pub id: String,
    /// What the system said.
    pub reply: String,
    /// What the human supporter said.
    pub reference: String,
    /// The strategy that the system chose.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strategy: Option<Strategy>,
    /// The strategy that the human supporter chose.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference_strategy: Option<Strategy>,
    /// What a model measured for it.
    #[serde(rename = "hearken", skip_serializing_if = "Measures::is_empty")]
    pub measures: Measures,
}

/// A row's part in the figures that need a model, kept so that they can be compared with intervals.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Measures {
    /// The generator's loss on the reference, and the reference's number of tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<(f64, usize)>,
    /// The reply's BERTScore F1, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bertscore: Option<f64>,
}

impl Measures {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Row {
    /// The part of its id that names its dialogue.
    pub fn dialogue(&self) -> &str {
        self.id
            .rsplit_once(':')
            .map_or(&self.id, |(dialogue, _)| dialogue)
    }
}

/// Reads a JSON Lines file of rows. The path `-` is standard input.
///
/// # Errors
/// One line that names the file, the line and the cause: the file is unreadable or empty, a row is
/// malformed, an id repeats, or only some rows have a strategy.
pub fn read_rows(path: &Path) -> Result<Vec<Row>> {
    if path == Path::new("-") {
        let name = "standard input";
        let text = read_text_from(std::io::stdin(), name)?;
        return parse(&text).map_err(|cause| anyhow!("{name}: {cause}"));
    }
    parse(&read_text(path)?).map_err(|cause| anyhow!("{}: {cause}", path.display()))
}

/// Writes rows as JSON Lines, replacing the file in one step.
///
/// # Errors
/// The file cannot be written.
pub fn write_rows(path: &Path, rows: &[Row]) -> Result<()> {
    let mut bytes = Vec::new();
    for row in rows {
        serde_json::to_writer(&mut bytes, row)?;
        bytes.push(b'\n');
    }
    Ok(hearken_files::write_atomic(path, &bytes)?)
}

/// The index of the first row without a strategy field that others have, and a message saying so.
pub(super) fn missing_strategy(rows: &[Row]) -> Option<(usize, String)> {
    let check = |name: &str, field: fn(&Row) -> Option<Strategy>| {
        rows.iter().find_map(field)?;
        let index = rows.iter().position(|row| field(row).is_none())?;
        Some((
            index,
            format!("no \"{name}\", though other rows have one; give it for all or none"),
        ))
    };
    check("strategy", |row| row.strategy)
        .or_else(|| check("reference_strategy", |row| row.reference_strategy))
}

fn parse(text: &str) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    let mut line_of_id = HashMap::new();
    for (line, number) in crate::json_lines::numbered(text) {
        let row = parse_row(line).map_err(|cause| anyhow!("line {number}: {cause}"))?;
        if let Some(first) = line_of_id.insert(row.id.clone(), number) {
            let id: String = row.id.chars().take(60).collect();
            bail!("line {number}: the id {id:?} is already on line {first}");
        }
        rows.push(row);
    }
    ensure!(!rows.is_empty(), "there are no rows");
    if let Some((index, cause)) = missing_strategy(&rows) {
        bail!("line {}: {cause}", line_of_id[&rows[index].id]);
    }
    Ok(rows)
}

fn parse_row(line: &str) -> Result<Row> {
    ensure!(
        line.trim_start().starts_with('{'),
        r#"expected JSON Lines, with one {{"id", "reply", "reference"}} object on each line"#
    );
    let object: Map<String, Value> = serde_json::from_str(line).map_err(invalid_json)?;
    let required = |name| text(&object, name)?.ok_or_else(|| anyhow!("\"{name}\" is missing"));
    let strategy = |name| match text(&object, name)?.filter(|given| !given.trim().is_empty()) {
        Some(given) => given
            .parse()
            .map(Some)
            .map_err(|cause| anyhow!("\"{name}\": {cause}")),
        None => Ok(None),
    };
    Ok(Row {
        id: required("id")?,
        reply: required("reply")?,
        reference: required("reference")?,
        strategy: strategy("strategy")?,
        reference_strategy: strategy("reference_strategy")?,
        measures: (object.get("hearken").map(Measures::deserialize).transpose())
            .map_err(|cause| anyhow!("\"hearken\": {cause}"))?
            .unwrap_or_default(),
    })
}

/// A field's text, whatever the case and separators of its key. Null counts as absent.
fn text(object: &Map<String, Value>, name: &str) -> Result<Option<String>> {
    let fold = |key: &str| key.to_lowercase().replace(['_', '-', ' '], "");
    let loosely = || object.iter().find(|(key, _)| fold(key) == fold(name));
    match object
        .get(name)
        .or_else(|| loosely().map(|(_, value)| value))
    {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => Ok(Some(text.clone())),
        Some(Value::Number(number)) if name == "id" => Ok(Some(number.to_string())),
        Some(_) => bail!("\"{name}\" must be a string"),
    }
}

fn invalid_json(error: serde_json::Error) -> anyhow::Error {
    if error.is_eof() {
        return anyhow!("the JSON ends too early; each row must be whole and on one line");
    }
    let (message, column) = (error.to_string(), error.column());
    let cause = message.trim_end_matches(&format!(" at line 1 column {column}"));
    anyhow!("invalid JSON at column {column}: {cause}")
}
