//! Reading tables and records that are written here, or that release 0.1.0 wrote.

use std::error::Error as _;
use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use locuskit_core_types::catalogue::Catalogue;
use locuskit_core_types::stored::{self, Stored};
use locuskit_core_types::{Chrom, Locus, StudyKind, Variant};
use locuskit_results::plots::{
    LeadLd, LocusPlots, PlotReader, PlotRow, PlotWriter, PlottedVariant, QuantizedR2, QuantizedZ,
    StudyAssociations,
};
use locuskit_results::{
    Error, FineMapped, FitIndex, FitRecord, FitView, LocusPartitioner, NameIndex, PosteriorWriter,
    Provenance, Reason, ResultsDir, ResultsReader, SignalRecord, SignalVariant, Status, VariantPip,
    ViewContent, ViewRequest,
};
use locuskit_runtime::RunLog;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

/// Names that a reader which guessed the layout would split, trim, skip or take for missing.
const NAMES: [&str; 11] =
    ["7157", "TP53", "NA", "liver ", " ", "=x", "#a", "a\"b", "a,b", "a\tb", "a\nb\n"];

fn create_record(locus: &str, study: &str) -> FitRecord {
    let locus = Locus { id: locus.into(), tss: Some(15), ..Locus::default() };
    let mut record =
        FitRecord::empty(&locus, study, StudyKind::Qtl, Status::Ok, Some(Reason::NoConvergence));
    record.set_tested([0, 2, 3]);
    record.pips = vec![(0, 0.0078125), (2, 0.25), (3, 0.75)];
    let create_row = |variant, alpha, lbf| SignalVariant { variant, alpha, lbf, r_lead: 1.0 };
    let rows = vec![create_row(2, 0.25, 7.0), create_row(3, 0.75, 8.0)];
    record.signals.push(SignalRecord { rows, set: vec![3, 2], purity: 0.5 });
    record.details.discordant = vec![1];
    record
}

fn write_posteriors(records: Vec<FitRecord>) -> (TempDir, FineMapped) {
    let create_variant = |pos| Variant::new(&format!("v{pos}"), Chrom::new("1"), pos, "A", "G");
    let catalogue = Vec::from([10, 20, 30, 40].map(create_variant));
    let directory = tempdir().unwrap();
    let out = ResultsDir::create(directory.path(), "finemap").unwrap();
    let mut writer =
        PosteriorWriter::create::<Error>(&out, Provenance::Uniform, |sink| sink(&catalogue))
            .unwrap();
    for record in &records {
        writer.write(Catalogue::from_variants(&catalogue), record).unwrap();
    }
    writer.finish().unwrap();
    out.commit(&RunLog::default()).unwrap();
    (directory, FineMapped { catalogue, records })
}

/// The message of `error` and of its source.
fn format_error(error: &Error) -> String {
    error.source().map_or(error.to_string(), |source| format!("{error}: {source}"))
}

#[test]
fn records_round_trip_with_any_name_across_block_boundaries() {
    let mut records = Vec::from(NAMES.map(|name| create_record(name, name)));
    // Most line feeds are inside a quoted name, so some fall on the boundary of a block.
    let name = "a\n\"".repeat(100);
    records.extend((0..2000).map(|index| create_record(&format!("{name}{index}"), "liver")));
    let (directory, expected) = write_posteriors(records);
    assert!(directory.path().join("loci.tsv").metadata().unwrap().len() > 500_000);
    assert!(FineMapped::read(directory.path()).unwrap() == expected);
}

#[test]
fn views_hold_the_requested_part_of_each_record() {
    let (directory, _) =
        write_posteriors(vec![create_record("g", "skipped"), create_record("g", "liver")]);
    let (reader, mut fits) = (ResultsReader::open(directory.path()).unwrap(), FitIndex::default());
    fits.insert("g", "skipped", None);
    fits.insert("g", "liver", Some(0));
    let read_view = |content| {
        let (request, mut views) = (
            ViewRequest { fits: &fits, variant_count: 4, content, pip_threshold: 0.01 },
            [FitView::default()],
        );
        reader.read_views(request, &mut views, &mut RunLog::default()).unwrap();
        views[0].clone()
    };
    let [second, first] = [(2, 0.25), (3, 0.75)].map(|(variant, pip)| VariantPip { variant, pip });
    let view = read_view(ViewContent::PipsAndTested);
    assert_eq!((view.pips, view.tested), (vec![second, first], vec![0..1, 2..4]));
    assert_eq!((&view.sets[0].members[..], view.sets[0].purity), (&[first, second][..], 0.5));
    let view = read_view(ViewContent::Strengths);
    assert_eq!((view.pips.len(), view.sets.len(), view.sets[0].strength), (0, 1, 4.0));
}

#[test]
fn invalid_rows_are_reported_with_file_and_line() {
    let (directory, _) = write_posteriors(vec![create_record("g", "liver")]);
    let cases = [
        (
            "loci.tsv",
            "\tok\t",
            "\tfine\t",
            "loci.tsv, line 2: column status is \"fine\", but must be ok, skipped or failed",
        ),
        (
            "loci.tsv",
            "\tqtl\t",
            "\t",
            "loci.tsv, line 2: the row has 22 fields, but the header has 23",
        ),
        ("loci.tsv", "\t", ",", "loci.tsv: there is no column locus"),
        ("loci.tsv", "liver", "lung", "tested.parquet, row 1: \"liver\" is not in loci.tsv"),
        (
            "credible_sets.tsv",
            "0.5\t2",
            "0.5\t9",
            "credible_sets.tsv, line 3: variant_index 9 is out of range: catalogue.parquet has 4 rows",
        ),
        (
            "credible_sets.tsv",
            "liver\t1",
            "liver\t0",
            "credible_sets.tsv, line 2: column cs is \"0\", but must be from 1 to 65535",
        ),
        (
            "run.json",
            "\"provenance\"",
            "\"other\"",
            "run.json: invalid run record: missing field `provenance`",
        ),
    ];
    for (file, old, new, expected) in cases {
        let path = directory.path().join(file);
        let text = fs::read_to_string(&path).unwrap();
        fs::write(&path, text.replace(old, new)).unwrap();
        let message = format_error(&FineMapped::read(directory.path()).unwrap_err());
        assert!(message.ends_with(expected), "{message}");
        fs::write(&path, text).unwrap();
    }
}

fn create_plots(seed: u32, variant_count: u32) -> LocusPlots {
    let values = || (0..variant_count).map(|index| (seed + index).wrapping_mul(0x9e37_79b9) >> 22);
    let to_z = |value: u32| {
        QuantizedZ::new(if value.is_multiple_of(7) {
            f64::NAN
        } else {
            f64::from(value) / 20.0 - 25.0
        })
    };
    let to_r2 = |value: u32| {
        QuantizedR2::from_correlation(if value.is_multiple_of(5) {
            f32::NAN
        } else {
            value as f32 / 1024.0
        })
    };
    let variant = PlottedVariant { index: 1, id: format!("rs{seed}").into() };
    let with_ld = StudyAssociations {
        study: "NA".into(),
        z: values().map(to_z).collect(),
        top: variant.clone(),
        top_z: -1e9,
        expected_z: values().rev().map(to_z).collect(),
        discordant: vec![variant.clone(), PlottedVariant::default()],
        pips: vec![(u32::MAX, 0.5)],
    };
    let without_ld =
        StudyAssociations { z: with_ld.expected_z.clone(), ..StudyAssociations::default() };
    LocusPlots {
        chrom: seed.is_multiple_of(2).then(|| Chrom::new("chr2")),
        variant_count: 3 * variant_count as usize,
        x_deltas: LocusPlots::encode_deltas(values().map(|value| value << 22)),
        leads: vec![LeadLd { variant, r2: values().map(to_r2).collect() }],
        studies: vec![with_ld, without_ld],
    }
}

fn write_plots(rows: impl IntoIterator<Item = PlotRow>) -> TempDir {
    let directory = tempdir().unwrap();
    let out = ResultsDir::create(directory.path(), "coloc").unwrap();
    let mut writer = PlotWriter::create(&out).unwrap();
    for row in rows {
        writer.write(&row).unwrap();
    }
    writer.finish().unwrap();
    out.commit(&RunLog::default()).unwrap();
    directory
}

fn read_plots(directory: &Path, locus: &str) -> Result<Vec<LocusPlots>, Error> {
    let mut loci = NameIndex::default();
    loci.insert(locus);
    let partitioner = LocusPartitioner::new(loci, directory);
    PlotReader::open(&ResultsReader::open(directory)?, &partitioner)?
        .unwrap()
        .read(0, &[locus])
        .map(|mut loci| loci.remove(0))
}

#[test]
fn plot_rows_round_trip_across_row_groups() {
    let rows = Vec::from_iter(
        (0..33)
            .map(|seed| (NAMES[seed as usize % NAMES.len()], create_plots(seed, 2 + 3000 * seed))),
    );
    let directory =
        write_plots(rows.iter().map(|(locus, plots)| PlotRow::new(locus, plots.clone()).unwrap()));
    let file = std::fs::File::open(directory.path().join("plots.parquet")).unwrap();
    let metadata = parquet::file::metadata::ParquetMetaDataReader::new().parse_and_finish(&file);
    assert!(metadata.unwrap().num_row_groups() > 1);
    for name in NAMES {
        let expected =
            Vec::from_iter(rows.iter().filter(|row| row.0 == name).map(|row| row.1.clone()));
        assert!(read_plots(directory.path(), name).unwrap() == expected, "{name:?}");
    }
    assert_eq!(read_plots(directory.path(), "absent").unwrap(), []);
}

#[test]
fn quantized_values_are_within_half_a_step() {
    for z in [-40.026, -0.03, -0.02, 0.0, 0.02, 0.03, 7.77] {
        assert!((f64::from(QuantizedZ::new(z).to_f32()) - z).abs() <= 0.025, "{z}");
    }
    assert!(QuantizedZ::new(f64::NAN).to_f32().is_nan());
    assert_eq!(QuantizedR2::from_correlation(-0.5).to_f32(), 0.25);
}

#[test]
fn journalled_plot_rows_of_both_formats_are_written() {
    let plots = create_plots(2, 50);
    let (mut current, mut format_1) = (Vec::new(), Vec::new());
    stored::encode(&PlotRow::new("g", plots.clone()).unwrap(), &mut current).unwrap();
    stored::encode(&("g", BASE64_STANDARD.encode(plots.to_bytes().unwrap())), &mut format_1)
        .unwrap();
    let directory = write_plots([current, format_1].map(|bytes| stored::decode(&bytes).unwrap()));
    assert_eq!(read_plots(directory.path(), "g").unwrap(), [plots.clone(), plots]);
}

#[test]
fn corrupt_plot_files_give_errors_and_never_panic() {
    let directory = write_plots([PlotRow::new("g", create_plots(2, 20)).unwrap()]);
    let path = directory.path().join("plots.parquet");
    let (intact, mut error_count) = (fs::read(&path).unwrap(), 0);
    for offset in 0..intact.len() {
        let mut bytes = intact.clone();
        bytes[offset] ^= 0x55;
        fs::write(&path, bytes).unwrap();
        error_count += usize::from(read_plots(directory.path(), "g").is_err());
    }
    assert!(error_count > intact.len() / 10, "{error_count} of {}", intact.len());
}

/// The provenance of a directory whose record is `text` after `edit`.
fn infer_provenance(
    text: &str,
    edit: impl FnOnce(&mut Value),
    parent_files: &[&str],
) -> Option<Provenance> {
    let (parent, mut record) = (tempdir().unwrap(), serde_json::from_str(text).unwrap());
    edit(&mut record);
    let directory = parent.path().join("step");
    fs::create_dir(&directory).unwrap();
    fs::write(directory.join("run.json"), record.to_string()).unwrap();
    fs::write(
        parent.path().join("run.json"),
        json!({"command": "run", "files": parent_files}).to_string(),
    )
    .unwrap();
    let (reader, mut log) = (ResultsReader::open(&directory).unwrap(), RunLog::default());
    let provenance = reader.record().provenance;
    let is_accepted = reader.require_uniform_prior(&mut log).is_ok();
    assert_eq!(is_accepted, matches!(provenance, None | Some(Provenance::Uniform)));
    assert_eq!(log.warnings().len(), usize::from(provenance.is_none()));
    provenance
}

#[test]
fn provenance_of_format_1_is_inferred_from_the_record() {
    let in_chain = include_str!("format_1/cafeh_in_chain.json");
    let alone = include_str!("format_1/cafeh_alone.json");
    assert_eq!(infer_provenance(in_chain, |_| (), &[]), Some(Provenance::Ems));
    assert_eq!(infer_provenance(alone, |_| (), &[]), Some(Provenance::Uniform));
    let add_prior = |record: &mut Value| record["options"]["prior"] = json!("prior.tsv");
    assert_eq!(infer_provenance(alone, add_prior, &[]), Some(Provenance::Table));
    for (command, expected) in
        [("finemap", Provenance::Uniform), ("reweight", Provenance::Unspecified)]
    {
        assert_eq!(
            infer_provenance(in_chain, |record| record["command"] = json!(command), &[]),
            Some(expected)
        );
    }

    let remove_genes = |record: &mut Value| record["project"]["genes"] = Value::Null;
    assert_eq!(infer_provenance(in_chain, remove_genes, &[]), None);
    assert_eq!(infer_provenance(in_chain, remove_genes, &["step/run.json"]), Some(Provenance::Ems));
    let fix_priors = |record: &mut Value| {
        remove_genes(record);
        record["settings"]["fixed_priors"] = json!(true);
    };
    assert_eq!(infer_provenance(in_chain, fix_priors, &[]), Some(Provenance::Uniform));
}
