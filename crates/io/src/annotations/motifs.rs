//! Transcription factor motifs, in JASPAR's format and in MEME's minimal format.

use std::path::Path;

use crate::input::{Line, LineReader};
use crate::{Error, ErrorKind, Result};

/// The number of sites of a MEME matrix without `nsites`, as in the MEME suite.
const DEFAULT_SITE_COUNT: f32 = 20.0;
/// The maximum number of positions in a motif.
const MAX_LENGTH: usize = 64;

/// A position frequency matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct MotifCounts {
    /// The name of its transcription factor, or its ID if it has none.
    pub name: String,
    /// The counts of A, C, G and T at each position.
    pub counts: Vec<[f32; 4]>,
}

/// A motif whose matrix is being read.
struct PartialMotif {
    name: String,
    line_number: Option<u64>,
    /// The rows as in the file: a base each in JASPAR's format, a position each in MEME's.
    rows: Vec<Vec<f32>>,
    /// The `w` of a MEME matrix.
    width: Option<usize>,
}

/// Whether the start of a file is that of MEME's format, or a `>` header and a row of counts.
pub(super) fn is_motif_file(prefix: &[u8]) -> bool {
    let mut lines = prefix.split(|&byte| byte == b'\n').filter(|l| !l.trim_ascii().is_empty());
    match lines.next() {
        Some([b'>', ..]) => lines.next().is_some_and(|line| line.iter().any(u8::is_ascii_digit)),
        first => first.is_some_and(|line| line.starts_with(b"MEME version")),
    }
}

/// Reads a JASPAR file, with or without the bases and brackets on its rows, or a MEME file.
pub fn read_motifs(path: &Path) -> Result<Vec<MotifCounts>> {
    let (mut lines, mut motifs) = (LineReader::open(path)?, Vec::<PartialMotif>::new());
    // The number of sites of the MEME matrix that is being read.
    let (mut is_meme, mut site_count) = (false, None);
    while let Some(line) = lines.next_line()? {
        let text = line.text()?.trim();
        is_meme |= text.starts_with("MEME version");
        if let Some(header) = text.strip_prefix(if is_meme { "MOTIF" } else { ">" }) {
            let name = header.split_whitespace().take(2).last().unwrap_or_default().into();
            motifs.push(PartialMotif {
                name,
                line_number: line.number,
                rows: Vec::new(),
                width: None,
            });
            site_count = None;
            continue;
        }
        let Some(motif) = motifs.last_mut().filter(|_| !text.is_empty()) else { continue };
        if !is_meme {
            let base = ['A', 'C', 'G', 'T'].get(motif.rows.len()).copied().unwrap_or_default();
            let row = text.trim_start_matches(base).trim_matches(['[', ']', ' ', '\t']);
            motif.rows.push(parse_row(&line, row, 1.0)?);
        } else if text.starts_with("letter-probability matrix") {
            let find_value = |key| text.split_once(key)?.1.split_whitespace().next()?.parse().ok();
            site_count = find_value("nsites=").filter(|&n| n > 0.0).or(Some(DEFAULT_SITE_COUNT));
            motif.width = find_value(" w=").map(|width: f32| width as usize);
        } else if text.starts_with(char::is_alphabetic) {
            site_count = None;
        } else if let Some(site_count) = site_count {
            motif.rows.push(parse_row(&line, text, site_count)?);
        }
    }
    if motifs.is_empty() {
        return Err(Error::from_kind(path, ErrorKind::Empty("the file has no motifs".into())));
    }
    let finish = |motif: PartialMotif| {
        let counts = motif.collect_counts(is_meme).ok_or_else(|| {
            let message = format!(
                "the matrix of {} must have values for A, C, G and T at each of its 1 to \
                 {MAX_LENGTH} positions",
                motif.name
            );
            Error::from_kind(path, ErrorKind::Syntax(message)).with_line(motif.line_number)
        })?;
        Ok(MotifCounts { name: motif.name, counts })
    };
    motifs.into_iter().map(finish).collect()
}

fn parse_row(line: &Line<'_>, text: &str, factor: f32) -> Result<Vec<f32>> {
    let parse = |word: &str| match word.parse::<f32>() {
        Ok(value) if (0.0..1e12).contains(&(value * factor)) => Ok(value * factor),
        _ => {
            Err(line.error(ErrorKind::Syntax(format!("{word:?} is not a count or a probability"))))
        }
    };
    text.split_whitespace().map(parse).collect()
}

impl PartialMotif {
    /// `None` if the matrix has the wrong shape.
    fn collect_counts(&self, is_meme: bool) -> Option<Vec<[f32; 4]>> {
        let counts: Vec<[f32; 4]> = if is_meme {
            self.rows.iter().map(|row| row[..].try_into().ok()).collect::<Option<_>>()?
        } else {
            let rows: &[Vec<f32>; 4] = self.rows[..].try_into().ok()?;
            let length = Some(rows[0].len()).filter(|&n| rows.iter().all(|row| row.len() == n))?;
            (0..length).map(|position| rows.each_ref().map(|row| row[position])).collect()
        };
        let is_complete = self.width.is_none_or(|width| width == counts.len());
        (is_complete && (1..=MAX_LENGTH).contains(&counts.len())).then_some(counts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::annotations::{AnnotationKind, read_fasta};
    use crate::table::tests::write_temp_file;

    const MEME: &str = "MEME version 4\n\nALPHABET= ACGT\n\nBackground letter frequencies\n\
        A 0.25 C 0.25 G 0.25 T 0.25\n\nMOTIF MA1.1 SPI1\n\
        letter-probability matrix: alength= 4 w= 2 nsites= 8 E= 0\n 0.5 0 0.5 0\n 0 0.25 0 0.75\n\
        URL http://example.org\n";

    #[test]
    fn jaspar_and_meme_give_the_same_counts() {
        let jaspar = ">MA1.1\tSPI1\nA [ 4 0 ]\nC [ 0 2 ]\nG [ 4 0 ]\nT [ 0 6 ]\n";
        let counts = vec![[4.0, 0.0, 4.0, 0.0], [0.0, 2.0, 0.0, 6.0]];
        let expected = [MotifCounts { name: "SPI1".into(), counts }];
        for text in [jaspar, ">SPI1\r\n4 0\r\n0 2\r\n4 0\r\n0 6\r\n", MEME] {
            let file = write_temp_file(text);
            assert_eq!(AnnotationKind::from_path(file.path()).unwrap(), AnnotationKind::Motifs);
            assert_eq!(read_motifs(file.path()).unwrap(), expected);
        }
    }

    #[test]
    fn malformed_matrix_is_an_error_with_its_line() {
        let truncated = MEME.replace(" 0 0.25 0 0.75\n", "");
        let cases = [
            (">a\nA [ 1 2 ]\nC [ 1 ]\nG [ 1 2 ]\nT [ 1 2 ]\n", 1),
            (">a\nA [ 1 ]\nG [ 1 ]\n", 3),
            (">a\n1\n-1\n1\n1\n", 3),
            (&truncated, 8),
        ];
        for (text, line) in cases {
            assert_eq!(read_motifs(write_temp_file(text).path()).unwrap_err().line, Some(line));
        }
    }

    #[test]
    fn fasta_is_distinguished_from_motifs() {
        let file = write_temp_file(">chr1 first\nACgt\r\nNN\n\n>2\nT\n");
        assert_eq!(AnnotationKind::from_path(file.path()).unwrap(), AnnotationKind::Sequence);
        let records = read_fasta(file.path(), Vec::<u8>::extend_from_slice).unwrap();
        assert_eq!((records[0].0.as_str(), &records[0].1[..]), ("chr1", &b"ACgtNN"[..]));
        assert_eq!(records[1].1, b"T");
        let repeated = write_temp_file(">1\nA\n>chr1\nC\n");
        let error = read_fasta(repeated.path(), Vec::<u8>::extend_from_slice).unwrap_err();
        assert_eq!(error.line, Some(3));
    }
}
