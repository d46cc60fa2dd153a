//! Reading results directories: names, format versions and provenance.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use locuskit_pipeline::demo::CohortParams;
use locuskit_pipeline::results::rows::{ColocGenesRow, ComponentsRow};
use locuskit_pipeline::results::{FineMapped, ResultsReader};

use crate::report::{parse_table, read_locus_pages};
use crate::support::Scratch;

fn copy_directory(source: &Path, target: &Path) {
    fs::create_dir_all(target).unwrap();
    for entry in fs::read_dir(source).unwrap() {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name())).unwrap();
        if path.is_dir() {
            copy_directory(&path, &target.join(name));
        } else {
            fs::copy(path, target.join(name)).unwrap();
        }
    }
}

/// Applies `edit` to the text of the file `name`.
fn edit_file(scratch: &Scratch, name: &str, edit: impl FnOnce(String) -> String) {
    scratch.write(name, edit(scratch.read(name)));
}

/// The rows of a table that a command wrote, split at tabs, with quotes and escapes removed. It
/// does not use the reader under test.
fn read_cells(scratch: &Scratch, name: &str) -> Vec<Vec<String>> {
    let unescape = |cell: &str| match cell.strip_prefix('"') {
        Some(quoted) => quoted[..quoted.len() - 1].replace("\"\"", "\""),
        None => cell.strip_prefix('\'').unwrap_or(cell).to_owned(),
    };
    scratch
        .read(name)
        .lines()
        .skip(1)
        .map(|line| line.split('\t').map(unescape).collect())
        .collect()
}

fn read_column(scratch: &Scratch, name: &str, index: usize) -> BTreeSet<String> {
    read_cells(scratch, name).into_iter().map(|mut row| row.swap_remove(index)).collect()
}

/// A cohort in which every gene has an eQTL, and whose genes and studies have these names.
fn create_renamed_cohort(genes: &[&str], studies: [&str; 4]) -> Scratch {
    let params =
        CohortParams::default().genes(genes.len()).causal(vec![1]).effect([0.6, 0.7]).sharing(1.0);
    let (scratch, cohort) = Scratch::with_cohort(params);
    let rename_genes = |mut text: String| {
        for (gene, name) in cohort.genes.iter().zip(genes) {
            text = text.replace(&gene.id, name);
        }
        text
    };
    for (old, new) in ["liver", "blood", "muscle", "trait"].into_iter().zip(studies) {
        if old != "trait" {
            edit_file(&scratch, &format!("{old}.expression.bed"), rename_genes);
        }
        edit_file(&scratch, "project.toml", |text| {
            text.replace(&format!("name = \"{old}\""), &format!("name = {new:?}"))
        });
    }
    scratch
}

#[track_caller]
fn assert_names_round_trip(genes: &[&str], studies: [&str; 4]) {
    let scratch = create_renamed_cohort(genes, studies);
    let to_set = |names: &[&str]| BTreeSet::from_iter(names.iter().map(ToString::to_string));
    let (expected_genes, expected_studies, expected_tissues) =
        (to_set(genes), to_set(&studies), to_set(&studies[..3]));
    scratch.run("run project.toml --out out");
    scratch.run("reweight out/finemap --prior out/ems/scores.parquet --out reweight");
    scratch.run("coloc out --out coloc");

    for step in ["out/finemap", "out/cafeh", "reweight"] {
        let records = FineMapped::read(&scratch.path(step)).unwrap().records;
        let with_sets = || records.iter().filter(|record| !record.signals.is_empty());
        assert_eq!(BTreeSet::from_iter(with_sets().map(|r| r.locus.id.clone())), expected_genes);
        assert_eq!(BTreeSet::from_iter(records.iter().map(|r| r.study.clone())), expected_studies);
    }
    assert_eq!(read_column(&scratch, "reweight/changes.tsv", 0), expected_genes);
    assert_eq!(read_column(&scratch, "reweight/changes.tsv", 1), expected_tissues);
    assert_eq!(read_column(&scratch, "coloc/loci.tsv", 0), expected_genes);
    assert_eq!(read_column(&scratch, "coloc/loci.tsv", 1), expected_studies);

    for results in ["out", "out/finemap"] {
        scratch.run(&format!("analyze heterogeneity {results} --out counts"));
        assert_eq!(read_column(&scratch, "counts/counts.tsv", 0), expected_genes);
        assert_eq!(read_column(&scratch, "counts/counts.tsv", 1), expected_tissues);
    }
    scratch.run("analyze agreement out --coloc out --ecaviar out --out agreement");
    scratch.run("analyze score-bins out --hits out --out scores");

    for results in ["out", "reweight", "coloc"] {
        scratch.run(&format!("report {results} --out report"));
        let index = scratch.read("report/index.html");
        let collect_text =
            |id: &str, get: fn(&serde_json::Value) -> &serde_json::Value, title: &str| {
                let rows = parse_table(&index, id);
                BTreeSet::from_iter(
                    rows.iter().map(|row| get(&row[title]).as_str().unwrap().to_owned()),
                )
            };
        assert_eq!(collect_text("loci", |cell| &cell[1], "Locus"), expected_genes, "{results}");
        assert_eq!(collect_text("studies", |cell| cell, "Study"), expected_studies, "{results}");
        assert_eq!(read_locus_pages(&scratch, "report").len(), genes.len());
    }
    for gene in genes {
        let output = scratch
            .command("view out --out figure.svg --figure comparison")
            .arg(gene)
            .output()
            .unwrap();
        assert!(output.status.success(), "{gene}: {output:?}");
        let summary = String::from_utf8(output.stdout).unwrap();
        assert!(summary.lines().next().unwrap().contains(gene), "{summary}");
        assert!(studies.iter().all(|study| summary.contains(&format!("\n  {study}"))), "{summary}");
    }
}

#[test]
fn numeric_gene_names_and_padded_study_names_round_trip() {
    assert_names_round_trip(
        &["TP53", "7157", "BRCA1", "672"],
        ["liver ", " blood", "liver", "trait"],
    );
}

#[test]
fn names_that_resemble_table_syntax_round_trip() {
    // No gene is `NA`, since a table of phenotypes has that for a missing ID.
    assert_names_round_trip(&["1", "=x", "#a", "a\"b", "a,b"], ["#a", "NA", "a\"b", "=x"]);
    assert_names_round_trip(&["#a", "1", "a b", "a;b"], ["1", "a,b", "=x", "NA"]);
}

#[test]
fn unsupported_format_is_rejected_by_every_reader() {
    let (scratch, _) = Scratch::with_cohort(CohortParams::default().genes(6));
    scratch.run("run project.toml --out out");
    scratch.run("finemap project.toml --shard 1/1 --out shard");
    let prior = "--prior out/ems/scores.parquet";
    let cases = [
        (
            "out",
            vec![
                "analyze sharing out".into(),
                "report out".into(),
                "view out GENE1".into(),
                "view out/reweight GENE1".into(),
                "coloc out".into(),
                format!("reweight out {prior}"),
                "ems train out".into(),
                "analyze score-bins out --hits truth.tsv".into(),
            ],
        ),
        (
            "out/finemap",
            vec![
                "analyze specific-eqtls out".into(),
                "analyze sharing out/finemap".into(),
                "report out".into(),
                "report out/finemap".into(),
                "view out GENE1".into(),
                "coloc out".into(),
                "coloc out/finemap".into(),
                format!("reweight out/finemap {prior}"),
                "ems train out/finemap".into(),
            ],
        ),
        ("out/cafeh", vec!["analyze sharing out".into(), "report out".into()]),
        ("out/coloc", vec!["analyze pairwise out".into(), "view out GENE1".into()]),
        ("out/ems", vec!["analyze score-bins out --hits truth.tsv".into(), "report out".into()]),
        ("shard", vec!["merge shard".into()]),
    ];
    for (directory, commands) in cases {
        let path = format!("{directory}/run.json");
        let record = scratch.read(&path);
        scratch.write(&path, record.replace("\"format\": 2", "\"format\": 99"));
        for command in commands {
            let message = scratch.fail(&format!("{command} --out rejected"));
            assert!(message.contains(&format!("{path}: has format 99")), "{command}: {message}");
            assert!(!scratch.path("rejected").exists());
        }
        scratch.write(&path, record);
    }
}

#[test]
fn provenance_survives_copying_a_step() {
    let (scratch, _) = Scratch::with_cohort(CohortParams::default().genes(6));
    scratch.run("run project.toml --out out");
    scratch.run("cafeh project.toml --out uniform");
    scratch.run("cafeh project.toml --prior out/ems/scores.parquet --out table");
    let cases = [
        ("out/finemap", "uniform"),
        ("uniform", "uniform"),
        ("out/cafeh", "ems"),
        ("out/reweight", "ems"),
        ("table", "table"),
    ];
    for (index, (step, prior)) in cases.into_iter().enumerate() {
        let copy = format!("copy{index}");
        copy_directory(&scratch.path(step), &scratch.path(&copy));
        assert_eq!(scratch.json(&format!("{copy}/run.json"))["provenance"]["prior"], prior);
        let message = scratch.run(&format!("analyze primary {copy} --out primary"));
        assert_eq!(message.contains("fitted with a prior"), prior != "uniform", "{step}");
        for (command, out) in
            [("ems train", "ems"), ("reweight --prior out/ems/scores.parquet", "new")]
        {
            let arguments = format!("{command} {copy} --out {out}");
            if prior == "uniform" {
                scratch.run(&arguments);
            } else {
                assert!(scratch.fail(&arguments).contains("a prior already"), "{step}");
            }
        }
    }
}

#[test]
fn typed_rows_have_the_values_of_the_text() {
    let (scratch, _) = Scratch::with_cohort(CohortParams::default().genes(6));
    scratch.run("run project.toml --out out");
    let open = |step: &str| ResultsReader::open(&scratch.path(step)).unwrap();
    let mut expected = scratch.table("out/cafeh/components.tsv").into_iter();
    assert!(expected.len() > 4);
    let check_component = |row: ComponentsRow<'_>| {
        let text = expected.next().unwrap();
        assert_eq!(
            [row.locus, row.study, row.variant_id],
            ["locus", "study", "variant_id"].map(|name| &text[name])
        );
        assert_eq!(
            [row.component.into(), row.activity, row.effect_z, row.alpha],
            ["component", "activity", "effect_z", "alpha"].map(|name| text.number(name))
        );
        Ok(())
    };
    open("out/cafeh").scan::<ComponentsRow>(check_component).unwrap();
    assert!(expected.next().is_none());

    edit_file(&scratch, "out/coloc/genes.tsv", |text| text.replacen("\tscore\t", "\tScore\t", 1));
    let error = open("out/coloc").scan::<ColocGenesRow>(|_| Ok(())).unwrap_err();
    assert!(error.to_string().ends_with("genes.tsv: there is no column score"), "{error}");
}

#[test]
fn format_1_draws_the_same_figures_before_and_after_reweighting() {
    let scratch = Scratch::new();
    let fixtures =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/command/results/format_1");
    copy_directory(&fixtures, &scratch.path(""));
    for figure in ["region", "comparison", "ld"] {
        scratch.run(&format!("view finemap GENE2 --figure {figure} --out new.svg"));
        assert!(scratch.read("new.svg") == scratch.read(&format!("{figure}.svg")), "{figure}");
    }

    scratch.run("reweight finemap --prior prior.tsv --out reweight");
    assert!(
        scratch.path("reweight/plots.parquet").exists()
            && !scratch.path("reweight/plots.tsv").exists()
    );
    for (figure, expected) in
        [("region", "reweighted.svg"), ("comparison", "comparison.svg"), ("ld", "ld.svg")]
    {
        scratch.run(&format!("view reweight GENE2 --figure {figure} --out new.svg"));
        assert!(scratch.read("new.svg") == scratch.read(expected), "{figure}");
    }

    edit_file(&scratch, "finemap/plots.tsv", |text| text[..text.len() - 41].into());
    let message = scratch.fail("view finemap GENE2");
    assert!(message.contains("plots.tsv: the row of locus \"SIMG00002\" is corrupt"), "{message}");
    let message = scratch.fail("reweight finemap --prior prior.tsv --out reweight");
    assert!(message.contains("plots.tsv, line 3"), "{message}");
}
