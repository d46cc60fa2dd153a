//! One term's values in a design matrix. Training is limited by memory bandwidth, so a binary
//! track takes one bit a row.

use locuskit_numeric::vector::{axpy, dot};

/// A column of a fixed number of rows. Its storage is empty while every value is 0.
#[derive(Clone)]
pub(super) enum Column {
    Dense(Vec<f32>),
    Binary(Vec<u64>),
}

impl Column {
    pub fn is_zero(&self) -> bool {
        match self {
            Self::Dense(values) => values.is_empty(),
            Self::Binary(words) => words.is_empty(),
        }
    }

    /// Sets at most 64 rows from `first_row`, a multiple of 64, in a column of `row_count` rows.
    #[inline]
    pub fn set_block(&mut self, first_row: usize, block: &[f32], row_count: usize) {
        let word = block.iter().rev().fold(0, |word, &x| word << 1 | u64::from(x != 0.0));
        match self {
            _ if word == 0 => {}
            Self::Dense(values) => {
                if values.is_empty() {
                    *values = vec![0.0; row_count];
                }
                values[first_row..][..block.len()].copy_from_slice(block);
            }
            Self::Binary(words) => {
                words.resize(row_count.div_ceil(64), 0);
                words[first_row / 64] = word;
            }
        }
    }

    /// Adds `factor` times the rows from `first_row`, a multiple of 64, to `out`.
    pub fn add_scaled(&self, factor: f32, first_row: usize, out: &mut [f32]) {
        match self {
            _ if self.is_zero() => {}
            Self::Dense(values) => axpy(factor, &values[first_row..][..out.len()], out),
            Self::Binary(words) => {
                for (rows, &word) in out.chunks_mut(64).zip(&words[first_row / 64..]) {
                    for bit in iter_set_bits(word) {
                        rows[bit] += factor;
                    }
                }
            }
        }
    }

    /// The dot product of `other` with the rows from `first_row`, a multiple of 64.
    pub fn compute_dot(&self, first_row: usize, other: &[f32]) -> f64 {
        match self {
            _ if self.is_zero() => 0.0,
            Self::Dense(values) => dot(&values[first_row..][..other.len()], other),
            Self::Binary(words) => {
                let mut total = 0.0;
                for (rows, &word) in other.chunks(64).zip(&words[first_row / 64..]) {
                    total += f64::from(iter_set_bits(word).map(|bit| rows[bit]).sum::<f32>());
                }
                total
            }
        }
    }

    /// Appends the values of `rows` to `out`.
    pub fn gather(&self, rows: &[usize], out: &mut Vec<f32>) {
        match self {
            _ if self.is_zero() => out.resize(out.len() + rows.len(), 0.0),
            Self::Dense(values) => out.extend(rows.iter().map(|&row| values[row])),
            Self::Binary(words) => out.extend(
                rows.iter().map(|&row| f32::from((words[row / 64] >> (row % 64)) as u8 & 1)),
            ),
        }
    }
}

#[inline]
fn iter_set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = word.lowest_one()?;
        word &= word - 1;
        Some(bit as usize)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_layouts_match_scalar_arithmetic() {
        let values = Vec::from_iter((0..150).map(|row| f32::from(row > 70 && row % 7 == 0)));
        let other = Vec::from_iter((64..150).map(|row| row as f32));
        for mut column in [Column::Dense(Vec::new()), Column::Binary(Vec::new())] {
            for (index, block) in values.chunks(64).enumerate() {
                assert_eq!(column.is_zero(), index < 2);
                column.set_block(64 * index, block, values.len());
            }
            assert_eq!(column.compute_dot(64, &other), (77..150).step_by(7).sum::<i32>().into());
            let (mut sums, mut gathered) = (vec![0.0; 86], Vec::new());
            column.add_scaled(1.0, 64, &mut sums);
            column.gather(&[147, 0, 78, 77], &mut gathered);
            assert_eq!((&sums[..], &gathered[..]), (&values[64..], &[1.0, 0.0, 0.0, 1.0][..]));
        }
    }
}
