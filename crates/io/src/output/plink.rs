//! PLINK 1 genotypes, a variant at a time.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use locuskit_core_types::Variant;

use crate::{InFile, Result};

/// The signature of a `.bed` file with a row for each variant.
const MAGIC: [u8; 3] = [0x6c, 0x1b, 0x01];

/// Writes a `.bed` file, and the `.bim` and `.fam` beside it. A1 is ALT.
pub struct BedWriter {
    path: PathBuf,
    bed: BufWriter<File>,
    bim: BufWriter<File>,
    n_samples: usize,
    row: Vec<u8>,
}

impl BedWriter {
    /// Creates the three files; `path` ends in `.bed`.
    pub fn create(path: &Path, samples: &[String]) -> Result<Self> {
        let create = |path: &Path| File::create(path).map(BufWriter::new).in_file(path);
        let fam_path = path.with_extension("fam");
        let mut fam = create(&fam_path)?;
        let lines = samples.iter().try_for_each(|id| writeln!(fam, "{id}\t{id}\t0\t0\t0\t-9"));
        lines.and_then(|()| fam.flush()).in_file(&fam_path)?;
        let (mut bed, bim) = (create(path)?, create(&path.with_extension("bim"))?);
        bed.write_all(&MAGIC).in_file(path)?;
        Ok(Self { path: path.into(), bed, bim, n_samples: samples.len(), row: Vec::new() })
    }

    /// Adds a variant, from calls packed as in `GenotypeRow::Calls`.
    ///
    /// # Panics
    /// If `calls.len()` is not the sample count divided by four, rounded up.
    pub fn push(&mut self, variant: &Variant, calls: &[u8]) -> Result<()> {
        assert_eq!(calls.len(), self.n_samples.div_ceil(4), "four calls a byte");
        self.row.clear();
        // No ALT becomes 3, one 2, two 0, and missing 1.
        self.row.extend(calls.iter().map(|&four| !four & 0xaa | !(four ^ four >> 1) & 0x55));
        if let Some(last) = self.row.last_mut() {
            *last &= u8::MAX >> (2 * (4 * calls.len() - self.n_samples));
        }
        self.bed.write_all(&self.row).in_file(&self.path)?;
        let Variant { id, chrom, pos, reference, alt, .. } = variant;
        writeln!(self.bim, "{chrom}\t{id}\t0\t{pos}\t{alt}\t{reference}").in_file(&self.path)
    }

    /// Flushes the files. Without this call, a full disk would go unnoticed.
    pub fn finish(mut self) -> Result<()> {
        self.bed.flush().and_then(|()| self.bim.flush()).in_file(&self.path)
    }
}

#[cfg(test)]
mod tests {
    use locuskit_core_types::Chrom;

    use super::*;

    #[test]
    fn calls_use_plink_codes_and_zero_padding() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a.bed");
        let mut writer =
            BedWriter::create(&path, &["a", "b", "c", "d", "e"].map(String::from)).unwrap();
        let variant = Variant::new("v", Chrom::new("1"), 5, "A", "G");
        writer.push(&variant, &[0b11_10_01_00, 0b01]).unwrap();
        writer.finish().unwrap();
        assert_eq!(std::fs::read(&path).unwrap()[3..], [0b01_00_10_11, 0b10]);
        assert_eq!(std::fs::read(path.with_extension("bim")).unwrap(), b"1\tv\t0\t5\tG\tA\n");
    }
}
