//! Genome sequence in FASTA.

use std::path::Path;

use locuskit_core_types::Chrom;

use crate::input::LineReader;
use crate::{Error, ErrorKind, Result};

/// Reads each record of a FASTA file into a `T`, by calling `append` with each line of its bases.
/// A record's name is the first word of its header.
pub fn read_fasta<T: Default>(
    path: &Path,
    mut append: impl FnMut(&mut T, &[u8]),
) -> Result<Vec<(Chrom, T)>> {
    let (mut lines, mut records) = (LineReader::open(path)?, Vec::<(Chrom, T)>::new());
    let mut names = rustc_hash::FxHashSet::default();
    while let Some(line) = lines.next_line()? {
        let syntax_error = |message: &str| line.error(ErrorKind::Syntax(message.into()));
        match line.bytes.trim_ascii() {
            [] | [b';', ..] => {}
            [b'>', ..] => {
                let name = line.text()?.trim_ascii()[1..].split_whitespace().next();
                let chrom = Chrom::new(name.ok_or_else(|| syntax_error("the header has no name"))?);
                if !names.insert(chrom.clone()) {
                    return Err(syntax_error(&format!("a second record is named {chrom}")));
                }
                records.push((chrom, T::default()));
            }
            bases => match records.last_mut() {
                Some((_, sequence)) if bases.iter().all(u8::is_ascii_alphabetic) => {
                    append(sequence, bases)
                }
                Some(_) => return Err(syntax_error("expected a line of bases")),
                None => return Err(syntax_error("expected a header that starts with >")),
            },
        }
    }
    if records.is_empty() {
        return Err(Error::from_kind(path, ErrorKind::Empty("the file has no sequence".into())));
    }
    Ok(records)
}
