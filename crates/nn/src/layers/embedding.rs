//! A table of vectors, to which rows of our own can be added.

use candle_core::Tensor;

use crate::{Error, Result, Scope, select_rows};

pub(crate) struct Embedding {
    table: Tensor,
    /// Rows for the ids that follow the table's.
    added: Option<Tensor>,
}

impl Embedding {
    pub(crate) fn load(scope: &Scope, rows: usize, width: usize) -> Result<Self> {
        Ok(Self {
            table: scope.tensor("weight", &[rows, width])?,
            added: None,
        })
    }

    /// Gives the ids after the table's the vectors `rows`, and returns the first of those ids.
    pub(crate) fn add(&mut self, rows: Tensor) -> Result<u32> {
        self.added = Some(rows);
        Ok(self.table.dim(0)? as u32)
    }

    /// `[ids, width]`
    pub(crate) fn forward(&self, ids: &[u32]) -> Result<Tensor> {
        let known = self.table.dim(0)? as u32;
        if ids.iter().all(|&id| id < known) {
            return select_rows(&self.table, ids);
        }
        let Some(added) = &self.added else {
            return Err(Error::Invalid(format!(
                "a token id is beyond the model's {known}"
            )));
        };
        // The table's rows for this batch, then the added rows; and each id's place among those.
        let within: Vec<u32> = ids.iter().map(|&id| id.min(known - 1)).collect();
        let rows = Tensor::cat(&[&select_rows(&self.table, &within)?, added], 0)?;
        let place = |(&id, index)| {
            if id < known {
                index
            } else {
                ids.len() as u32 + id - known
            }
        };
        select_rows(&rows, &ids.iter().zip(0..).map(place).collect::<Vec<_>>())
    }
}
