//! The typed errors, warnings and skip reasons of loading, on files that the tests write.

use std::{assert_matches, fs};

use locuskit_core_types::{Chrom, Region};
use locuskit_dataset::{
    AlignedPart, DatasetWarning, Error, LoadOptions, LocusData, PartitionedProject,
    StudySkipReason, read_statistics,
};
use locuskit_io::project::Project;
use locuskit_io::sumstats::ReadOptions;
use locuskit_runtime::RunLog;
use tempfile::TempDir;

const VCF: &str = "##fileformat=VCFv4.2
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ts1\ts2\ts3\ts4\ts5
1\t100\trs1\tA\tG\t.\t.\t.\tGT\t0/0\t0/1\t1/1\t0/1\t0/0
1\t200\trs2\tC\tT\t.\t.\t.\tGT\t0/1\t0/0\t0/1\t1/1\t0/0
";
const GWAS_STUDY: &str = "name = 'gwas'\nsumstats = 'study.txt'";
const QTL_STUDY: &str = "name = 'liver'\nphenotypes = 'study.txt'";

/// A project of the genotypes above and one study, whose file has the text `data`.
fn write_project(study: &str, data: &str) -> (TempDir, Project) {
    let directory = tempfile::tempdir().unwrap();
    let toml = format!("genotypes = 'genotypes.vcf'\nwindow = 500\n[[study]]\n{study}\n");
    for (name, text) in [("genotypes.vcf", VCF), ("study.txt", data), ("project.toml", &toml)] {
        fs::write(directory.path().join(name), text).unwrap();
    }
    let project = Project::read(&directory.path().join("project.toml")).unwrap();
    (directory, project)
}

fn load_project(project: &Project) -> Result<AlignedPart, Error> {
    AlignedPart::load(project, &LoadOptions::default(), RunLog::default())
}

fn collect_skip_reasons(project: &Project, options: &LoadOptions) -> Vec<Option<StudySkipReason>> {
    let get_reason = |locus: &LocusData<'_>| Ok::<_, Error>(locus.studies[0].solver_input().err());
    let mut reasons = Vec::new();
    let partitioned = PartitionedProject::open_whole(project, options).unwrap();
    let result = partitioned.stream_loci("", get_reason, |_, reason| {
        reasons.push(reason);
        Ok(())
    });
    result.unwrap();
    reasons
}

#[test]
fn each_phenotype_gets_its_own_skip_reason() {
    let phenotypes = "#chr\tstart\tend\tid\ts1\ts2\ts3\ts4\ts5
1\t99\t100\tvalid\t0.1\t0.9\t2.2\t1.3\t-0.4
1\t149\t150\tconstant\t1\t1\t1\t1\t1
1\t8999\t9000\tdistant\t0.1\t0.9\t2.2\t1.3\t-0.4
";
    let (_directory, project) = write_project(QTL_STUDY, phenotypes);
    let constant = StudySkipReason::AssociationFailed(locuskit_kernels::Error::ConstantTrait);
    let expected = [None, Some(constant), Some(StudySkipReason::NoVariants)];
    assert_eq!(collect_skip_reasons(&project, &LoadOptions::default()), expected);

    let options = LoadOptions { max_locus_gb: 1e-9, ..LoadOptions::default() };
    let too_large = StudySkipReason::GenotypesTooLarge { max_locus_gb: 1e-9 };
    assert_eq!(collect_skip_reasons(&project, &options)[0], Some(too_large));
}

#[test]
fn disjoint_samples_are_an_error_with_examples_from_both_files() {
    let phenotypes = "#chr\tstart\tend\tid\tx1\tx2\n1\t99\t100\tgene\t0.1\t0.9\n";
    let (_directory, project) = write_project(QTL_STUDY, phenotypes);
    let Err(Error::NoSharedSample { genotypes, phenotypes }) = load_project(&project) else {
        panic!("expected NoSharedSample");
    };
    assert_eq!(genotypes.ids, ["s1", "s2", "s3"]);
    assert_eq!(phenotypes.ids, ["x1", "x2"]);
}

#[test]
fn statistics_disjoint_from_their_ld_are_an_error() {
    let statistics = "chrom pos ref alt beta se\n1 99 A G 0.5 0.1\n1 101 A G 0.5 0.1\n";
    let (_directory, project) = write_project(GWAS_STUDY, statistics);
    let error = load_project(&project).err().unwrap();
    assert_matches!(error, Error::NoSharedVariant { .. });
    assert!(
        error.to_string().ends_with("1_101_A_G; the second has 1_100_A_G (rs1), 1_200_C_T (rs2)"),
        "{error}"
    );
}

#[test]
fn missing_sample_size_is_a_typed_warning() {
    let statistics = "chrom pos ref alt beta se\n1 100 A G 0.5 0.1\n1 200 C T 0.1 0.1\n";
    let (directory, project) = write_project(GWAS_STUDY, statistics);
    let expected = DatasetWarning::MissingSampleSize { path: directory.path().join("study.txt") };
    let warnings = load_project(&project).unwrap().log().warnings();
    assert!(
        warnings.iter().any(|warning| warning.downcast_ref() == Some(&expected)),
        "{warnings:?}"
    );
}

#[test]
fn lead_left_out_is_the_last_of_tied_variants_without_ld() {
    let statistics = "chrom pos ref alt beta se\n1 100 A G 1 1\n1 120 A G 9 1\n1 140 A G -9 1\n";
    let (_directory, project) = write_project(GWAS_STUDY, statistics);
    let get_left_out = |locus: &LocusData<'_>| {
        let left_out = locus.studies[0].details(&locus.indices).left_out;
        Ok::<_, Error>((left_out.count, left_out.lead.map(|j| locus.catalogue[j as usize].pos)))
    };
    let mut actual = None;
    let result = load_project(&project).unwrap().map_loci("", get_left_out, |left_out| {
        actual = Some(left_out);
        Ok(())
    });
    result.unwrap();
    assert_eq!(actual, Some((2, Some(140))));
}

#[test]
fn read_statistics_records_the_file_and_its_dropped_rows() {
    let statistics = "chrom pos ref alt beta se\n1 100 A G 0.5 0.1\n1 200 C T NA NA\n";
    let (directory, _) = write_project(GWAS_STUDY, statistics);
    let (path, mut log) = (directory.path().join("study.txt"), RunLog::default());
    assert_eq!(read_statistics(&path, &ReadOptions::default(), &mut log).unwrap().len(), 1);
    assert_eq!(log.to_json()["inputs"][path.to_str().unwrap()]["bytes"], statistics.len());
    assert_eq!(log.get_counts("dropped").map(|(_, rows)| rows.total()).sum::<u64>(), 1);

    let other_region = Region { chrom: Chrom::new("2"), start: 1, end: 9 };
    let options = ReadOptions { regions: Some(vec![other_region]), ..ReadOptions::default() };
    assert_matches!(read_statistics(&path, &options, &mut log), Err(Error::NoRowInRegion { .. }));
}

#[test]
fn imputation_quality_reaches_the_locus() {
    for (name, expected) in [("Rsq", &[0.25, 1.0][..]), ("other", &[])] {
        let statistics = format!("chrom pos ref alt z {name}\n1 200 C T 1 1.1\n1 100 A G 9 0.25\n");
        let (_directory, project) = write_project(GWAS_STUDY, &statistics);
        let get_quality =
            |locus: &LocusData<'_>| Ok::<_, Error>(locus.studies[0].imputation_quality.clone());
        let mut actual = Vec::new();
        let result = load_project(&project).unwrap().map_loci("", get_quality, |quality| {
            actual.push(quality);
            Ok(())
        });
        result.unwrap();
        assert_eq!(actual, [expected]);
    }
}
