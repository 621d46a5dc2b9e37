//! JSON Lines, or an array, of objects with one reply each.

use super::MESSAGES;
use super::node::{self, Node};
use crate::read::Fault;
use crate::read::replies::{ListedReply, field_names, is_list};

/// `None` if the first object is not such a reply.
pub(in crate::read) fn read(text: &str) -> Result<Option<Vec<ListedReply>>, Fault> {
    let mut nodes = Vec::new();
    for value in node::values(text)? {
        let value = value?;
        nodes.extend(if value.is_array() {
            value.items("a list")?
        } else {
            vec![value]
        });
    }
    let first = nodes.first().and_then(|node| node.object("a reply").ok());
    let Some(first) =
        first.filter(|first| !first.has(MESSAGES) && is_list(|names| first.has(names)))
    else {
        return Ok(None);
    };
    let fields = field_names(|names| first.has(names));
    let placed = |(node, number): (Node, usize)| {
        reply(node, fields).map_err(|fault| node.locate(fault).at("reply", number))
    };
    nodes
        .into_iter()
        .zip(1..)
        .map(placed)
        .collect::<Result<_, _>>()
        .map(Some)
}

fn reply(node: Node, fields: [&[&str]; 5]) -> Result<ListedReply, Fault> {
    let object = node.object("a reply")?;
    let mut texts: [String; 5] = Default::default();
    for (text, names) in texts.iter_mut().zip(fields) {
        *text = object
            .text(names, &format!("the {}", names[0]))?
            .unwrap_or_default();
    }
    ListedReply::new(texts.each_ref().map(String::as_str))
}
