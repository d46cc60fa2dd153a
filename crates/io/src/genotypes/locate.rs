//! Resolves a path, prefix or pattern to genotype files.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::{Error, ErrorKind, InFile, Result, input};

/// The extensions tried after a prefix, in order.
const EXTENSIONS: [&str; 7] = ["pgen", "bed", "bgen", "bcf", "vcf.gz", "vcf.bgz", "vcf"];

/// A format of genotype files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GenotypeFormat {
    /// `.pgen`, `.pvar` and `.psam`.
    Plink2,
    /// `.bed`, `.bim` and `.fam`.
    Plink1,
    /// BGEN 1.1 to 1.3.
    Bgen,
    /// BCF 2.
    Bcf,
    /// VCF text.
    Vcf,
}

impl GenotypeFormat {
    /// The format of the genotypes that `path` names, if it names any. A VCF without GT or DS,
    /// such as one of GWAS results, is not genotypes.
    pub fn from_path(path: &Path) -> Option<Self> {
        let (format, files) = find_files(path).ok()?;
        (format != Self::Vcf || super::vcf::may_hold_genotypes(&files[0])).then_some(format)
    }

    /// The allele that is counted, in the format's own terms.
    pub fn counted_allele(self) -> &'static str {
        match self {
            Self::Vcf | Self::Bcf => "ALT, from DS where a record has it and otherwise from GT",
            Self::Plink2 => "ALT",
            Self::Plink1 => "A1, the fifth column of the .bim file",
            Self::Bgen => "the first of two alleles, or each but the first of more than two",
        }
    }

    fn from_contents(path: &Path) -> Result<Option<Self>> {
        let prefix = input::read_prefix(path, 4096)?;
        let is_vcf = |line: &[u8]| {
            let line = line.strip_prefix(b"\"").unwrap_or(line).to_ascii_lowercase();
            line.starts_with(b"##fileformat=vcf")
                || line.starts_with(b"#chrom") && line.windows(6).any(|word| word == b"format")
        };
        Ok(match prefix[..] {
            [0x6c, 0x1b, 0 | 1, ..] if !has_extension(path, "pgen") => Some(Self::Plink1),
            [0x6c, 0x1b, ..] => Some(Self::Plink2),
            [b'B', b'C', b'F', 2, ..] => Some(Self::Bcf),
            _ if prefix.get(16..20) == Some(b"bgen") || has_extension(path, "bgen") => {
                Some(Self::Bgen)
            }
            _ if prefix.split(|&byte| byte == b'\n').any(is_vcf) => Some(Self::Vcf),
            _ if has_extension(path, "vcf") || has_extension(&path.with_extension(""), "vcf") => {
                (!has_extension(path, "log")).then_some(Self::Vcf)
            }
            _ => None,
        })
    }
}

impl fmt::Display for GenotypeFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Plink2 => "PLINK 2",
            Self::Plink1 => "PLINK 1",
            Self::Bgen => "BGEN",
            Self::Bcf => "BCF",
            Self::Vcf => "VCF",
        })
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The files that hold the genotypes themselves: at least one, all of one format.
pub(super) fn find_files(path: &Path) -> Result<(GenotypeFormat, Vec<PathBuf>)> {
    let mut found = Vec::new();
    for name in expand_pattern(path)? {
        if let Some(file) = find_main_file(&name)
            && let Some(format) = GenotypeFormat::from_contents(&file)?
        {
            found.push((format, file));
        } else if name.is_file() && EXTENSIONS.iter().any(|known| has_extension(&name, known)) {
            // Skipping a corrupt file that matches the pattern would lose its chromosome.
            return Err(not_genotypes_error(&name));
        }
    }
    // Shorter names first puts chr2 before chr10.
    found.sort_by_key(|(format, file)| (*format, file.as_os_str().len(), file.clone()));
    found.dedup();
    let Some(&(format, _)) = found.first() else { return Err(not_genotypes_error(path)) };
    Ok((format, found.into_iter().filter(|file| file.0 == format).map(|file| file.1).collect()))
}

fn not_genotypes_error(path: &Path) -> Error {
    let kind = if path.is_file() {
        ErrorKind::UnsupportedFormat(
            "not genotypes: expected VCF, BCF, BGEN, or a PLINK set with all three of its files"
                .into(),
        )
    } else if path.exists() {
        ErrorKind::UnsupportedFormat(
            "not a regular file; name a genotype file, or several with {chrom} or *".into(),
        )
    } else {
        ErrorKind::MissingFile("no such genotype file, prefix or pattern".into())
    };
    Error::from_kind(path, kind)
}

/// The paths that match a pattern. Any other path is returned unchanged.
fn expand_pattern(path: &Path) -> Result<Vec<PathBuf>> {
    let Some(text) = path.to_str().filter(|_| find_main_file(path).is_none()) else {
        return Ok(vec![path.into()]);
    };
    let mut patterns = vec![text.to_owned()];
    if text.contains("{chrom}") {
        let numbers = (1..100).map(|n| n.to_string()).chain((1..10).map(|n| format!("0{n}")));
        let names = numbers.chain(["X", "Y", "XY", "M", "MT", "W", "Z"].map(String::from));
        let variants = names.flat_map(|name| [format!("chr{name}"), name]);
        patterns = variants.map(|name| text.replace("{chrom}", &name)).collect();
    }
    let mut names = Vec::new();
    for pattern in patterns {
        if !pattern.contains(['*', '?', '[']) || find_main_file(Path::new(&pattern)).is_some() {
            names.push(pattern.into());
            continue;
        }
        let as_prefix = EXTENSIONS.map(|extension| format!("{pattern}.{extension}"));
        for pattern in as_prefix.iter().chain([&pattern]) {
            for name in glob::glob(pattern).in_file(path)? {
                names.push(name.in_file(path)?);
            }
        }
    }
    Ok(names)
}

/// The file of genotypes in the set that has this member or prefix.
fn find_main_file(path: &Path) -> Option<PathBuf> {
    if !path.is_file() {
        let mut files = EXTENSIONS.iter().map(|extension| path.with_added_extension(extension));
        return files.find(|file| file.is_file());
    }
    let is_compressed = has_extension(path, "zst") || has_extension(path, "gz");
    let member = if is_compressed { path.with_extension("") } else { path.into() };
    let candidates = match member.extension().and_then(|extension| extension.to_str()) {
        Some("bim" | "fam") => &["bed", "pgen"][..],
        Some("pvar" | "psam") => &["pgen", "bed"],
        Some("sample") => &["bgen"],
        Some("tbi" | "csi" | "bgi" | "pgi") => {
            return Some(path.with_extension("")).filter(|file| file.is_file());
        }
        _ => return Some(path.into()),
    };
    candidates.iter().map(|extension| member.with_extension(extension)).find(|file| file.is_file())
}
