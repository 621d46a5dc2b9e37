//! JSON Lines, or an array, of objects with one reply each.

use super::MESSAGES;
use super::node::{self, Node};
use crate::read::Fault;
use crate::read::replies::{FIELDS, ListedReply, is_list};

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
    if !first.is_some_and(|first| !first.has(MESSAGES) && is_list(|names| first.has(names))) {
        return Ok(None);
    }
    let placed = |(node, number): (Node, usize)| {
        reply(node).map_err(|fault| node.locate(fault).at("reply", number))
    };
    nodes
        .into_iter()
        .zip(1..)
        .map(placed)
        .collect::<Result<_, _>>()
        .map(Some)
}

fn reply(node: Node) -> Result<ListedReply, Fault> {
    let object = node.object("a reply")?;
    let mut texts: [String; FIELDS.len()] = Default::default();
    for (text, names) in texts.iter_mut().zip(FIELDS) {
        *text = object
            .text(names, &format!("the {}", names[0]))?
            .unwrap_or_default();
    }
    ListedReply::new(texts.each_ref().map(String::as_str))
}
