//! `locuskit report`, and the report of `run`. `cargo xtask check report` tests them in a browser.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use locuskit_pipeline::demo::CohortParams;
use serde_json::Value;

use crate::support::Scratch;

fn extract_between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).and_then(|(_, rest)| rest.split_once(end)).expect(start).0
}

/// A table of a page, with each row's cells by their column's title.
pub fn parse_table(page: &str, id: &str) -> Vec<BTreeMap<String, Value>> {
    let start = format!("id=\"{id}-table\"><script type=\"application/json\">");
    let table: Value = serde_json::from_str(extract_between(page, &start, "</script>")).unwrap();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let titles =
        || list(&table["columns"]).into_iter().map(|c| c["title"].as_str().unwrap().into());
    list(&table["rows"]).iter().map(|row| titles().zip(list(row)).collect()).collect()
}

/// The HTML of each locus.
pub fn read_locus_pages(scratch: &Scratch, report: &str) -> Vec<String> {
    let files = (0..)
        .map_while(|n| fs::read_to_string(scratch.path(&format!("{report}/loci/{n}.js"))).ok());
    let compressed = files.flat_map(|file| {
        serde_json::from_str::<Vec<String>>(extract_between(&file, "= ", ";")).unwrap()
    });
    let decompress = |compressed: String| {
        let (bytes, mut page) = (BASE64_STANDARD.decode(compressed).unwrap(), String::new());
        flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut page).unwrap();
        page
    };
    compressed.map(decompress).collect()
}

fn has_figure(page: &str, name: &str) -> bool {
    page.contains(&format!("<figure data-name=\"{name}\""))
}

#[test]
fn index_page_matches_the_tables_and_needs_no_inputs() {
    let (scratch, _) = Scratch::with_cohort(CohortParams::default().genes(40));
    scratch.run("run project.toml --out out");
    let (index, genes) =
        (scratch.read("out/report/index.html"), scratch.table("out/coloc/genes.tsv"));
    let rows = parse_table(&index, "shared");
    let likely: Vec<_> = genes.iter().filter(|gene| gene.number("score") >= 0.5).collect();
    assert!(likely.len() >= 4 && rows.len() == likely.len());
    for gene in likely {
        let row = rows.iter().find(|row| row["Locus"][1] == gene["locus"]).unwrap();
        assert_eq!(row["Locus"][0], gene["gene"]);
        for (title, column) in
            [("Gene score", "score"), ("H4", "h4"), ("Joint model", "p_any"), ("CLPP", "clpp")]
        {
            assert!((row[title].as_f64().unwrap() - gene.number(column)).abs() < 1e-4, "{row:?}");
        }
    }
    let (rows, signals) = (parse_table(&index, "signals"), scratch.table("out/coloc/signals.tsv"));
    assert!(index.find("signals-table") < index.find("shared-table"));
    for of_signal in signals.chunk_by(|a, b| a["signal"] == b["signal"]) {
        let best = &of_signal[0];
        let row = rows.iter().find(|row| row["Signal lead"] == best["lead_variant"]).unwrap();
        if best.number("probability") >= 0.5 {
            assert_eq!([&row["Gene"][0], &row["Tissue"][0]], [&best["gene"], &best["study"]]);
            assert_eq!(row["Variant"], best["variant_id"]);
            assert_eq!(row["REF/ALT"], format!("{}/{}", best["ref"], best["alt"]));
        } else {
            assert!(row["Gene"].is_null(), "{row:?}");
        }
    }
    assert_eq!(parse_table(&index, "loci").len(), 40);
    let written = read_locus_pages(&scratch, "out/report");
    assert_eq!(written.len(), 40);
    assert!(written.iter().all(|page| has_figure(page, "region") && page.contains(">DNase<")));
    assert!(
        written
            .iter()
            .any(|page| ["comparison", "activity", "ld"].iter().all(|f| has_figure(page, f)))
    );

    let destination = Scratch::new();
    fs::rename(scratch.path("out"), destination.path("moved")).unwrap();
    drop(scratch);
    destination.run("report moved --out again --threads 1");
    assert_eq!(destination.read("again/index.html"), index);
    assert!(read_locus_pages(&destination, "again") == written);
    destination.run("report moved");
    assert!(destination.fail("report moved --out moved").contains("`locuskit run`"));
}

#[test]
fn each_step_directory_can_be_reported_in_isolation() {
    let (scratch, _) = Scratch::with_cohort(CohortParams::default().genes(24));
    scratch.run("finemap project.toml --write-sumstats --out finemap");
    scratch.write("gwas.fastGWA", scratch.read("trait.fastGWA"));
    scratch.run("coloc finemap/sumstats.parquet gwas.fastGWA --out files");
    scratch.run("ems train finemap --project project.toml --out ems");
    scratch.run("ems evaluate finemap --model ems --project project.toml --out evaluated");
    scratch.run("reweight finemap --prior ems/scores.parquet --out reweight");
    scratch.run("cafeh project.toml --out cafeh");
    scratch.run("coloc project.toml --out abf");
    scratch.run("coloc finemap --out signals");
    scratch.run("coloc finemap --method clpp --out clpp");
    // Training counts in bins and only at loci with a set, yet must agree with the evaluation.
    for (trained, evaluated) in
        scratch.table("ems/metrics.tsv").iter().zip(scratch.table("evaluated/metrics.tsv"))
    {
        assert!(
            ["study", "score", "n_positives", "gain"].iter().all(|&c| trained[c] == evaluated[c])
        );
        assert!(
            (trained.number("auroc") - evaluated.number("auroc")).abs() < 0.03,
            "{trained:?} {evaluated:?}"
        );
    }
    let report_in_isolation = |step: &str| {
        let destination = Scratch::new();
        fs::rename(scratch.path(step), destination.path("step")).unwrap();
        destination.run("report step");
        (destination.read("step/report/index.html"), read_locus_pages(&destination, "step/report"))
    };
    for (step, text) in
        [("finemap", "fine-mapped alone"), ("reweight", "Before the prior"), ("cafeh", "joint fit")]
    {
        let (index, pages) = report_in_isolation(step);
        assert_eq!((parse_table(&index, "loci").len(), pages.len()), (24, 24), "{step}");
        assert!(pages.iter().all(|page| has_figure(page, "comparison")), "{step}");
        assert!(pages.iter().any(|page| page.contains(text)), "{step}");
        assert!(["GENE1", "GENE2"].iter().all(|gene| pages[0].contains(gene)), "{step}");
        assert_eq!(index.contains("shared-table"), step == "cafeh");
    }
    for step in ["abf", "files", "signals", "clpp"] {
        let best = scratch.table(&format!("{step}/genes.tsv")).remove(0);
        let (index, pages) = report_in_isolation(step);
        let has_plots = pages.iter().all(|page| has_figure(page, "comparison"));
        assert!(
            !has_plots
                || ["muscle", "blood"].iter().all(|t| pages[0].contains(&format!(">{t}</text>")))
        );
        assert_eq!(has_plots, ["abf", "files"].contains(&step), "{step}");
        let first = parse_table(&index, "shared").remove(0);
        assert!(
            first["Trait"] == best["gwas"]
                && (first["Gene score"].as_f64().unwrap() - best.number("score")).abs() < 1e-4
        );
    }
    for step in ["ems", "evaluated"] {
        let page = report_in_isolation(step).0;
        for panel in ["Precision and recall", "Calibration", "Enrichment", "Importance"] {
            assert!(page.contains(&format!(">{panel}</text>")), "{step}: {panel}");
        }
    }
    assert!(scratch.fail("report peaks").contains("not the results directory"));
    assert!(scratch.fail("report nowhere").contains("no such directory"));
}

#[test]
fn markup_and_formulas_in_names_are_escaped() {
    let (scratch, _) = Scratch::with_cohort(CohortParams::default().genes(12));
    let (markup, formula) = ("</script><img src=x onerror=alert(1)>", "=SUM(1+1)");
    let project =
        scratch.read("project.toml").replace("name = \"liver\"", &format!("name = \"{markup}\""));
    scratch.write(
        "project.toml",
        project.replace("name = \"trait\"", &format!("name = \"{formula}\"")),
    );
    scratch
        .write("genes.gtf", scratch.read("genes.gtf").replace("\"GENE1\"", "\"<img/onerror=1>\""));
    scratch.run("run project.toml --out out");
    let mut all = read_locus_pages(&scratch, "out/report");
    all.extend(
        ["index", "locus", "ems"].map(|name| scratch.read(&format!("out/report/{name}.html"))),
    );
    assert!(all.iter().all(|page| !page.contains("<img")));
    let studies = parse_table(&scratch.read("out/report/index.html"), "studies");
    assert_eq!([&studies[0]["Study"], &studies[3]["Study"]], [markup, formula]);

    assert!(
        scratch.run("view out <img/onerror=1>").contains("The figure is in _img_onerror_1_.svg")
    );
    assert!(scratch.read("_img_onerror_1_.svg").contains(">&lt;img/onerror=1&gt;</text>"));
}
