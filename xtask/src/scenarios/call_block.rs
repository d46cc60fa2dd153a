//! The calls of mosaic haplotypes at consecutive variants, each in one byte lane of a `u128`.
//!
//! The dev profile compiles this at opt-level 0, where a `while` loop over slices is several times
//! faster than an iterator.

pub const LANE_COUNT: usize = 16;

pub struct CallBlock {
    variant_count: usize,
    /// Each founder's alleles.
    alleles: Vec<u128>,
    /// A lane holds the two-bit calls of four samples, low bits first.
    calls: Vec<u128>,
}

impl CallBlock {
    /// `rows` are up to [`LANE_COUNT`] variants × founders. Haplotype h copies founder `sources[h]`.
    pub fn new(rows: &[Vec<u8>], sources: &[usize]) -> Self {
        let (founder_count, haplotype_count) = (rows[0].len(), sources.len());
        let mut block = Self {
            variant_count: rows.len(),
            alleles: vec![0; founder_count],
            calls: vec![0; haplotype_count.div_ceil(8)],
        };
        let (alleles, calls) = (block.alleles.as_mut_slice(), block.calls.as_mut_slice());
        for row in rows.iter().rev() {
            let (row, mut founder) = (row.as_slice(), 0);
            while founder < founder_count {
                alleles[founder] = alleles[founder] << 8 | row[founder] as u128;
                founder += 1;
            }
        }
        let mut haplotype = 0;
        while haplotype < haplotype_count {
            calls[haplotype >> 3] += alleles[sources[haplotype]] << (haplotype & 6);
            haplotype += 1;
        }
        block
    }

    /// Makes `haplotype` copy founder `to` instead of `from`, starting at `first_lane`.
    pub fn switch_founder(&mut self, haplotype: usize, from: usize, to: usize, first_lane: usize) {
        let mask = u128::MAX << (8 * first_lane);
        self.calls[haplotype >> 3] -= (self.alleles[from] & mask) << (haplotype & 6);
        self.calls[haplotype >> 3] += (self.alleles[to] & mask) << (haplotype & 6);
    }

    /// Each variant's packed calls.
    pub fn into_rows(self) -> Vec<Vec<u8>> {
        let (calls, byte_count) = (self.calls.as_slice(), self.calls.len());
        let mut rows = vec![vec![0; byte_count]; self.variant_count];
        for (lane, row) in rows.iter_mut().enumerate() {
            let (row, shift, mut index) = (row.as_mut_slice(), 8 * lane, 0);
            while index < byte_count {
                row[index] = (calls[index] >> shift) as u8;
                index += 1;
            }
        }
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn switch_changes_calls_from_its_lane_onward() {
        let rows = [vec![0, 1], vec![1, 0], vec![0, 1]];
        let mut block = CallBlock::new(&rows, &[0, 1, 1, 1]);
        block.switch_founder(2, 1, 0, 1);
        assert_eq!(block.into_rows(), [[0b10_01], [0b01_01], [0b01_01]]);
    }
}
