//! What was worked out for recent texts, so that a growing conversation is not read again. It stays
//! in memory, under the texts' hashes.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError};

use hearken_nn::Result;

/// Two hashes with secret keys, so that nobody can make one text stand for another.
type Key = [u64; 2];

/// It has two generations of `GENERATION` values. One that is not asked for during a generation is forgotten.
pub(crate) struct Recent<V, const GENERATION: usize = 2048> {
    hashers: [RandomState; 2],
    /// The younger first.
    generations: Mutex<[HashMap<Key, V>; 2]>,
}

impl<V, const GENERATION: usize> Default for Recent<V, GENERATION> {
    fn default() -> Self {
        Self {
            hashers: Default::default(),
            generations: Mutex::default(),
        }
    }
}

impl<V: Clone, const GENERATION: usize> Recent<V, GENERATION> {
    fn key(&self, input: &impl Hash) -> Key {
        self.hashers.each_ref().map(|hasher| hasher.hash_one(input))
    }

    fn lock(&self) -> MutexGuard<'_, [HashMap<Key, V>; 2]> {
        self.generations
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// The value of `input`, if it is remembered.
    pub(crate) fn get(&self, input: &impl Hash) -> Option<V> {
        let key = self.key(input);
        self.lock()
            .iter()
            .find_map(|values| values.get(&key))
            .cloned()
    }

    /// A value for each input. `work` gets the new ones, each once, while no lock is held.
    pub(crate) fn each<I: Hash + Copy>(
        &self,
        inputs: &[I],
        work: impl FnOnce(&[I]) -> Result<Vec<V>>,
    ) -> Result<Vec<V>> {
        let keys: Vec<_> = inputs.iter().map(|input| self.key(input)).collect();
        let (mut found, mut new) = (HashMap::new(), Vec::new());
        for (input, &key) in inputs.iter().zip(&keys) {
            found.entry(key).or_insert_with(|| {
                let known = self.get(input);
                new.extend(known.is_none().then_some(*input));
                known
            });
        }
        let mut new = if new.is_empty() {
            Vec::new()
        } else {
            work(&new)?
        }
        .into_iter();
        let mut generations = self.lock();
        let value = |key: Key| {
            let slot = found.get_mut(&key).expect("each key has a slot");
            let value =
                slot.get_or_insert_with(|| new.next().expect("there is a value for each input"));
            if generations[0].len() >= GENERATION {
                generations[1] = std::mem::take(&mut generations[0]);
            }
            generations[0].entry(key).or_insert_with(|| value.clone());
            value.clone()
        };
        Ok(keys.into_iter().map(value).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_new_or_long_unused_is_worked_out() {
        const GENERATION: usize = 8;
        let recent = Recent::<_, GENERATION>::default();
        let worked_out = |inputs: &[usize]| {
            let mut asked = Vec::new();
            let values = recent.each(inputs, |new| {
                asked = new.to_vec();
                Ok(new.iter().map(|input| input + 1).collect())
            });
            assert!(
                inputs
                    .iter()
                    .zip(values.unwrap())
                    .all(|(input, value)| value == input + 1)
            );
            asked
        };
        assert_eq!(worked_out(&[1, 2, 1]), [1, 2]);
        assert_eq!(worked_out(&[3, 2, 3, 0]), [3, 0]);
        for input in 10..10 + 2 * GENERATION {
            assert_eq!(worked_out(&[1, input]), [input]);
        }
        assert_eq!(worked_out(&[1, 2]), [2]);
    }
}
