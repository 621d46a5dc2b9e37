//! A JSON value that is parsed on demand and knows its line.
//!
//! Unlike `serde_json::Value`, it shows repeated keys, keeps the digits of a long numeric id, and
//! builds nothing for the keys that are ignored.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::label::fold;
use crate::read::error::line_at;
use crate::read::{Fault, fields, limits};

#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    document: &'a str,
    /// The part of `document` that holds this value.
    source: &'a str,
}

/// The top-level values of a document: one for JSON, many for JSON Lines.
pub(super) fn values(
    document: &str,
) -> Result<impl Iterator<Item = Result<Node<'_>, Fault>>, Fault> {
    limits::check_nesting(document)?;
    let stream = serde_json::Deserializer::from_str(document).into_iter::<&RawValue>();
    Ok(stream.map(move |raw| {
        Ok(Node {
            document,
            source: raw.map_err(|error| syntax_fault(document, error))?.get(),
        })
    }))
}

/// Names the commonest slip, which serde_json reports as a missing key or value.
fn syntax_fault(document: &str, error: serde_json::Error) -> Fault {
    let line_start: usize = document
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1))
        .map(str::len)
        .sum();
    match document.split_at_checked(line_start + error.column().saturating_sub(1)) {
        Some((before, after))
            if before.trim_end().ends_with(',') && after.starts_with([']', '}']) =>
        {
            Fault::new("invalid JSON: a comma before a closing bracket")
                .at("column", error.column())
                .on_line(error.line())
        }
        _ => error.into(),
    }
}

impl<'a> Node<'a> {
    pub(super) fn is_array(self) -> bool {
        self.source.starts_with('[')
    }

    pub(super) fn is_object(self) -> bool {
        self.source.starts_with('{')
    }

    /// The items of an array. `what` names the value in a message.
    pub(super) fn items(self, what: &str) -> Result<Vec<Self>, Fault> {
        if !self.is_array() {
            return Err(self.mismatch(what, "an array"));
        }
        let items: Vec<&RawValue> = self.parse()?;
        Ok(items.into_iter().map(|raw| self.child(raw)).collect())
    }

    pub(super) fn object(self, what: &str) -> Result<Object<'a>, Fault> {
        if !self.is_object() {
            return Err(self.mismatch(what, "an object"));
        }
        let Entries { keys, values } = self.parse()?;
        Ok(Object {
            node: self,
            keys,
            values,
        })
    }

    /// A string, or a number as it is written.
    pub(super) fn text(self, what: &str) -> Result<String, Fault> {
        match self.source.as_bytes().first() {
            Some(b'"') => self.parse(),
            Some(b'-' | b'0'..=b'9') => Ok(self.source.to_owned()),
            _ => Err(self.mismatch(what, "a string")),
        }
    }

    /// Places a fault on this value's line.
    pub(super) fn locate(self, fault: Fault) -> Fault {
        let offset = self.source.as_ptr().addr() - self.document.as_ptr().addr();
        fault.on_line(line_at(self.document.as_bytes(), offset))
    }

    fn child(self, raw: &'a RawValue) -> Self {
        Self {
            source: raw.get(),
            ..self
        }
    }

    /// The syntax is already checked, all but the pairing of surrogates.
    fn parse<T: Deserialize<'a>>(self) -> Result<T, Fault> {
        serde_json::from_str(self.source).map_err(|_| {
            self.locate(Fault::new(
                r"a \u escape is half a character, as when an emoji is cut off",
            ))
        })
    }

    fn mismatch(self, what: &str, expected: &str) -> Fault {
        let found = match self.source.as_bytes().first() {
            Some(b'{') => "an object",
            Some(b'[') => "an array",
            Some(b'"') => "a string",
            Some(b't' | b'f' | b'n') => self.source,
            _ => "a number",
        };
        self.locate(Fault::new(format!(
            "{what} should be {expected}, not {found}"
        )))
    }
}

/// An object whose keys are compared [folded](fold).
pub(super) struct Object<'a> {
    node: Node<'a>,
    keys: Vec<String>,
    values: Vec<&'a RawValue>,
}

impl<'a> Object<'a> {
    pub(super) fn has(&self, names: &[&str]) -> bool {
        self.keys.iter().any(|key| names.contains(&key.as_str()))
    }

    /// The value of the first of `names` that is present and not null.
    pub(super) fn get(&self, names: &[&str]) -> Result<Option<Node<'a>>, Fault> {
        for name in names {
            let position =
                fields::position(&self.keys, &[name]).map_err(|fault| self.node.locate(fault))?;
            if let Some(index) = position.filter(|&index| self.values[index].get() != "null") {
                return Ok(Some(self.node.child(self.values[index])));
            }
        }
        Ok(None)
    }

    /// Like [`get`](Self::get), for a string or a number.
    pub(super) fn text(&self, names: &[&str], what: &str) -> Result<Option<String>, Fault> {
        self.get(names)?.map(|node| node.text(what)).transpose()
    }
}

#[derive(Default)]
struct Entries<'a> {
    keys: Vec<String>,
    values: Vec<&'a RawValue>,
}

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<String, _>()? {
            // Databases and exporters add keys such as `_id` and `$id` beside the user's own.
            if !key.starts_with(['_', '$', '@']) {
                self.keys.push(fold(&key));
                self.values.push(value);
            }
        }
        Ok(self)
    }
}
