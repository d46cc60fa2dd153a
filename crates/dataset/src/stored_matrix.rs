//! An LD matrix that is either in memory or in the spool.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use locuskit_io::spool::{ByteRange, Spool};
use locuskit_kernels::LdMatrix;
use ndarray::Array2;

use crate::error::Result;

/// The number of correlations in one block of the spool.
const BLOCK_VALUES: usize = 1 << 18;

pub(crate) enum StoredMatrix {
    Resident(Arc<LdMatrix<'static>>),
    Spooled {
        spool: Arc<Spool>,
        variant_count: usize,
        blocks: Vec<ByteRange>,
        /// The copy that some locus is using, which other loci and studies share.
        loaded: Mutex<Weak<LdMatrix<'static>>>,
    },
}

impl StoredMatrix {
    /// Moves the matrix out of memory.
    pub fn move_to_spool(&mut self, spool: &Arc<Spool>) -> Result<()> {
        let Self::Resident(matrix) = self else { return Ok(()) };
        let (r, mut blocks) = (matrix.view(), Vec::new());
        for block in r.as_slice().expect("an LD matrix has standard layout").chunks(BLOCK_VALUES) {
            let bytes = Vec::from_iter(block.iter().map(|value| value.to_ne_bytes()));
            blocks.push(spool.put_bytes(bytes.as_flattened())?);
        }
        let (spool, variant_count, loaded) = (spool.clone(), r.nrows(), Mutex::default());
        *self = Self::Spooled { spool, variant_count, blocks, loaded };
        Ok(())
    }

    /// The matrix, which stays in memory for as long as the result is held.
    pub fn load(&self) -> Result<Arc<LdMatrix<'static>>> {
        let (spool, variant_count, blocks, loaded) = match self {
            Self::Resident(matrix) => return Ok(matrix.clone()),
            Self::Spooled { spool, variant_count, blocks, loaded } => {
                (spool, *variant_count, blocks, loaded)
            }
        };
        let lock = || loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(matrix) = lock().upgrade() {
            return Ok(matrix);
        }
        let mut values = Vec::with_capacity(variant_count * variant_count);
        for &block in blocks {
            let bytes = spool.get_bytes(block)?;
            values.extend(bytes.as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes)));
        }
        let r = Array2::from_shape_vec([variant_count; 2], values).expect("the matrix is square");
        // The check may use the thread pool, so the lock is not held during it.
        let matrix = Arc::new(LdMatrix::new(r).expect("the matrix was checked when it was read"));
        *lock() = Arc::downgrade(&matrix);
        Ok(matrix)
    }
}
