//! Parts of a data set.

/// A trial takes this many short texts or dialogues for each of ESConv's long ones.
pub(crate) const SHORT: usize = 10;

/// At most `limit` of `items`, evenly spaced, so that a small sample still spans the dialogues.
pub fn spread<T: Clone>(items: &[T], limit: Option<usize>) -> Vec<T> {
    let count = limit.map_or(items.len(), |limit| limit.min(items.len()));
    (0..count)
        .map(|index| items[index * items.len() / count].clone())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::spread;

    #[test]
    fn a_limit_takes_evenly_spaced_items() {
        let items: Vec<u8> = (0..10).collect();
        assert_eq!(spread(&items, Some(3)), [0, 3, 6]);
        assert_eq!(spread(&items, Some(99)), items);
        assert_eq!(spread(&items, None), items);
    }
}
