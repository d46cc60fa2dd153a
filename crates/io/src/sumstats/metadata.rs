//! Study metadata outside the rows: GWAS-VCF's header, and GWAS-SSF's
//! `-meta.yaml` file.

use std::path::Path;

use serde::Deserialize;

use crate::{Error, ErrorKind, InFile, Result};

/// The size of a whole study. NaN where it is not stated.
#[derive(Clone, Copy, Debug)]
pub(super) struct StudySize {
    pub n: f64,
    pub cases: f64,
    pub controls: f64,
    pub case_control: Option<bool>,
}

impl Default for StudySize {
    fn default() -> Self {
        Self { n: f64::NAN, cases: f64::NAN, controls: f64::NAN, case_control: None }
    }
}

impl StudySize {
    /// From a line such as `##SAMPLE=<ID=LDL,TotalControls=457526,StudyType=Continuous>`.
    pub fn from_vcf_header(preamble: &[String], study: &str) -> Self {
        let lines = preamble.iter().filter_map(|line| line.strip_prefix("##SAMPLE=<"));
        let mut samples = lines.map(|line| {
            line.split([',', '>']).filter_map(|pair| pair.split_once('=')).collect::<Vec<_>>()
        });
        let pairs = samples.find(|pairs| pairs.contains(&("ID", study))).unwrap_or_default();
        let number = |key| {
            let value =
                pairs.iter().find(|pair| pair.0 == key).and_then(|pair| pair.1.parse().ok());
            value.filter(|&value: &f64| value > 0.0).unwrap_or(f64::NAN)
        };
        // A continuous trait has only "controls".
        let (cases, controls) = (number("TotalCases"), number("TotalControls"));
        let kind = pairs.iter().find(|pair| pair.0 == "StudyType");
        let case_control = kind.map(|pair| pair.1 == "CaseControl");
        Self { n: cases.max(0.0) + controls, cases, controls, case_control }
    }
}

/// The keys of a GWAS-SSF metadata file that are read. Values are read as text, because they may
/// be quoted or `NR` (not reported).
#[derive(Default, Deserialize)]
struct SsfMetadata {
    genome_assembly: Option<String>,
    coordinate_system: Option<String>,
    sample_size: Option<String>,
    case_count: Option<String>,
    control_count: Option<String>,
    case_control_study: Option<String>,
    /// One entry for each ancestry. The counts may be here or at the top level.
    samples: Option<Vec<Self>>,
}

/// The contents of a GWAS-SSF metadata file.
#[derive(Clone, Debug, Default)]
pub(super) struct Sidecar {
    pub size: StudySize,
    pub zero_based: bool,
    pub build: Option<String>,
}

impl Sidecar {
    /// Reads `PATH-meta.yaml`, if it exists.
    pub fn read_for(path: &Path) -> Result<Self> {
        let mut name = path.as_os_str().to_owned();
        name.push("-meta.yaml");
        let path = Path::new(&name);
        if !path.is_file() {
            return Ok(Self::default());
        }
        let text = std::fs::read_to_string(path).in_file(path)?;
        let options = serde_saphyr::options! { with_snippet: false };
        let metadata: Option<SsfMetadata> = serde_saphyr::from_str_with_options(&text, options)
            .map_err(|error| {
                let line = error.location().map(|location| location.line());
                Error::from_kind(path, ErrorKind::Yaml(error)).with_line(line)
            })?;
        let metadata = metadata.unwrap_or_default();
        let entries = || [&metadata].into_iter().chain(metadata.samples.iter().flatten());
        let sum = |get_count: fn(&SsfMetadata) -> &Option<String>| {
            let counts = entries().filter_map(|entry| get_count(entry).as_ref()?.parse().ok());
            counts.reduce(|a: f64, b| a + b).unwrap_or(f64::NAN)
        };
        Ok(Self {
            size: StudySize {
                n: sum(|entry| &entry.sample_size),
                cases: sum(|entry| &entry.case_count),
                controls: sum(|entry| &entry.control_count),
                case_control: entries().find_map(|entry| {
                    entry.case_control_study.as_ref()?.to_lowercase().parse().ok()
                }),
            },
            zero_based: metadata.coordinate_system.as_deref() == Some("0-based"),
            build: metadata.genome_assembly.clone(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_yaml(text: &str) -> Result<Sidecar> {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("a-meta.yaml"), text).unwrap();
        Sidecar::read_for(&directory.path().join("a"))
    }

    #[test]
    fn booleans_are_read_in_any_case() {
        for (text, expected) in [("True", true), ("true", true), ("'true'", true), ("False", false)]
        {
            let sidecar = read_yaml(&format!("samples:\n- case_control_study: {text}\n")).unwrap();
            assert_eq!(sidecar.size.case_control, Some(expected), "{text}");
        }
    }

    #[test]
    fn counts_are_summed_over_samples_in_any_yaml_style() {
        let text = "\u{feff}genome_assembly: GRCh38 # harmonised\r\n\
                    date_metadata_last_modified: 2024-01-31\n\
                    author_notes: |\n  sample_size: 5\n\
                    samples:\n\
                    - {sample_size: 70, case_count: '20', control_count: NR}\n\
                    - sample_ancestry: [European]\n  sample_size: 30\n  case_count:\n";
        let Sidecar { size, build, .. } = read_yaml(text).unwrap();
        assert_eq!((size.n, size.cases, build.as_deref()), (100.0, 20.0, Some("GRCh38")));
        assert!(size.controls.is_nan());
        assert_eq!(read_yaml("sample_size: 9\n").unwrap().size.n, 9.0);
        assert!(read_yaml("").unwrap().size.n.is_nan());
    }

    #[test]
    fn invalid_yaml_reports_its_line() {
        let error = read_yaml("genome_assembly: GRCh38\nsamples: 3\n").unwrap_err();
        std::assert_matches!((error.line, error.kind()), (Some(2), ErrorKind::Yaml(_)));
    }
}
