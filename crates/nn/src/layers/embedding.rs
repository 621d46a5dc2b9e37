//! A table of vectors, to which rows of our own can be added.

use std::sync::Arc;

use candle_core::Tensor;

use crate::checkpoint::Checkpoint;
use crate::{Error, Result, Scope, Tuning, select_rows};

enum Table {
    Held(Tensor),
    /// Read row by row. A vocabulary is a large part of a backbone, and a conversation uses little of it.
    Stored(Arc<Checkpoint>, String),
}

pub(crate) struct Embedding {
    table: Table,
    shape: [usize; 2],
    /// Rows for the ids that follow the table's.
    added: Option<Tensor>,
}

impl Embedding {
    pub(crate) fn load(scope: &Scope, rows: usize, width: usize) -> Result<Self> {
        Ok(Self {
            table: Table::Held(scope.tensor("weight", &[rows, width])?),
            shape: [rows, width],
            added: None,
        })
    }

    /// [`Self::load`] for a vocabulary, which stays in its file unless it trains or a GPU needs it.
    pub(crate) fn words(scope: &Scope, rows: usize, width: usize) -> Result<Self> {
        if scope.tuning == Tuning::Full || !scope.backbone.device().is_cpu() {
            return Self::load(scope, rows, width);
        }
        let (checkpoint, name) = (Arc::clone(&scope.backbone.checkpoint), scope.path("weight"));
        checkpoint.require(&name, &[rows, width])?;
        Ok(Self {
            table: Table::Stored(checkpoint, name),
            shape: [rows, width],
            added: None,
        })
    }

    fn rows(&self, ids: &[u32]) -> Result<Tensor> {
        match &self.table {
            Table::Held(table) => select_rows(table, ids),
            Table::Stored(checkpoint, name) => checkpoint.rows(name, self.shape, ids),
        }
    }

    /// Gives the ids after the table's the vectors `rows`, and returns the first of those ids.
    pub(crate) fn add(&mut self, rows: Tensor) -> Result<u32> {
        self.added = Some(rows);
        Ok(self.shape[0] as u32)
    }

    /// `[ids, width]`
    pub(crate) fn forward(&self, ids: &[u32]) -> Result<Tensor> {
        let known = self.shape[0] as u32;
        if ids.iter().all(|&id| id < known) {
            return self.rows(ids);
        }
        let Some(added) = &self.added else {
            return Err(Error::Invalid(format!(
                "a token id is beyond the model's {known}"
            )));
        };
        // The table's rows for this batch, then the added rows; and each id's place among those.
        let within: Vec<u32> = ids.iter().map(|&id| id.min(known - 1)).collect();
        let rows = Tensor::cat(&[&self.rows(&within)?, added], 0)?;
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
