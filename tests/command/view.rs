//! `locuskit view`.

use locuskit_io::output::Record;
use locuskit_pipeline::demo::CohortParams;

use crate::support::Scratch;

const VARIANTS: usize = 60;
const CAUSAL: usize = 30;

/// LD that decays with distance.
fn compute_correlation(i: usize, j: usize) -> f64 {
    0.95_f64.powi(i.abs_diff(j) as i32)
}

/// The results `out` of one signal of z = 15, whose z-scores are mapped by `transform`.
fn create_results(transform: impl Fn(usize, f64) -> f64) -> Scratch {
    let scratch = Scratch::new();
    let row = |i| {
        (0..VARIANTS).map(|j| format!("{:.6} ", compute_correlation(i, j))).collect::<String>()
            + "\n"
    };
    scratch.write("ld.txt", (0..VARIANTS).map(row).collect::<String>());
    let score = |j| format!("rs{j}\t{}\n", transform(j, 15.0 * compute_correlation(j, CAUSAL)));
    scratch.write(
        "z.tsv",
        "variant_id\tz\n".to_owned() + &(0..VARIANTS).map(score).collect::<String>(),
    );
    scratch.run("finemap --sumstats z.tsv --ld ld.txt --n 50000 --ld-in-sample --out out");
    scratch
}

/// The dots of the first path of this colour.
fn parse_dots(svg: &str, colour: &str) -> Vec<[f64; 2]> {
    let path = svg.split_once(&format!("<path stroke=\"{colour}\"")).unwrap().1;
    let moves = path.split_once(" d=\"").unwrap().1.split_once('"').unwrap().0;
    let next = |cursor: &mut [f64; 2], step: &str| {
        let (x, y) = step.trim_start_matches('m').split_once(' ').unwrap();
        let dot = [cursor[0] + x.parse::<f64>().unwrap(), cursor[1] + y.parse::<f64>().unwrap()];
        *cursor = [dot[0] + 0.1, dot[1]];
        Some(dot)
    };
    moves.split_terminator("h.1").scan([0.0; 2], next).collect()
}

#[test]
fn points_have_the_height_of_their_p_value_and_the_colour_of_their_r2() {
    let scratch = create_results(|_, z| z);
    // 2 * pnorm(-15) is 7.34e-51.
    let summary = scratch.run("view out --out figure.svg");
    assert!(summary.contains("rs30") && summary.contains("7.3e-51"), "{summary}");
    let svg = scratch.read("figure.svg");
    let classes =
        ["#b4bcc8", "#56b4e9", "#009e73", "#f0b429", "#d1380a"].map(|c| parse_dots(&svg, c));
    let get_class = |j| ((5.0 * compute_correlation(j, CAUSAL).powi(2)) as usize).min(4);
    for (class, dots) in classes.iter().enumerate() {
        assert_eq!(dots.len(), (0..VARIANTS).filter(|&j| get_class(j) == class).count(), "{class}");
    }

    // Heights are linear in −log p, which is z²/2 + log z and a constant, to within 1/z².
    let mut points = classes.concat();
    points.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let log_p = |j| {
        (15.0 * compute_correlation(j, CAUSAL)).powi(2) / 2.0
            + (15.0 * compute_correlation(j, CAUSAL)).ln()
    };
    let slope = (points[CAUSAL][1] - points[0][1]) / (log_p(CAUSAL) - log_p(0));
    assert!(slope < -0.5);
    for (j, [_, y]) in points.iter().enumerate() {
        assert!((points[0][1] + slope * (log_p(j) - log_p(0)) - y).abs() < 1.2, "rs{j}");
    }
}

#[test]
fn ld_mismatch_is_reported_and_plotted() {
    let flipped = create_results(|j, z| if j == 33 { -z } else { z });
    assert!(flipped.run("view out --figure ld --out ld.svg").contains("rs33 contradicts the LD"));
    assert!(flipped.read("ld.svg").contains(">rs33</text>"));

    let shuffled = create_results(|j, _| 15.0 * compute_correlation(j * 7 % VARIANTS, CAUSAL));
    assert!(shuffled.run("view out").contains("\nDistrust z: "));
    shuffled.run("report out");
    assert!(shuffled.read("out/report/index.html").contains("[\"distrust\"]"));
}

#[test]
fn only_unedited_figures_are_replaced_and_corrupt_plot_data_is_an_error() {
    let scratch = create_results(|_, z| z);
    scratch.run("view out --out figures/a.svg");
    scratch.run("view out --figure ld --out figures/a.svg");
    let edited = scratch.read("figures/a.svg").replace("Observed", "Measured");
    scratch.write("figures/a.svg", &edited);
    assert!(scratch.fail("view out --out figures/a.svg").contains("choose another --out"));
    assert_eq!(scratch.read("figures/a.svg"), edited);
    assert!(scratch.fail("view out --out z.tsv").contains("ends in .svg"));
    assert!(scratch.fail("view out --figure activity").contains("needs a joint fit"));

    let plots = std::fs::read(scratch.path("out/plots.parquet")).unwrap();
    scratch.write("out/plots.parquet", &plots[..plots.len() - 41]);
    assert!(scratch.fail("view out").contains("plots.parquet: cannot read or write Parquet"));
}

#[test]
fn locus_is_found_by_id_or_symbol_and_effect_direction_matches_simulation() {
    let (scratch, _) = Scratch::with_cohort(CohortParams::default().genes(30));
    scratch.run("run project.toml --out out");
    let truth = scratch.table("truth.tsv");
    let mut checked_count = 0;
    for gene in scratch.table("out/coloc/genes.tsv").iter().filter(|g| g.number("score") > 0.9) {
        let summary = scratch.run(&format!("view out {}", gene["locus"]));
        assert_eq!(scratch.run(&format!("view out {}", gene["gene"].to_lowercase())), summary);
        let words = summary.split_once("The allele that raises ").unwrap().1.split([' ', '.']);
        let [_, _, tissue, verb] = words.take(4).collect::<Vec<_>>()[..] else {
            panic!("{summary}")
        };
        let of_trait =
            truth.iter().find(|row| row["locus"] == gene["locus"] && row["study"] == "trait");
        let same = |row: &&Record| {
            ["locus", "variant_id"].iter().all(|&c| of_trait.is_some_and(|t| t[c] == row[c]))
        };
        // A neighbour's signal has no row of its own for this gene.
        let Some(eqtl) = truth.iter().filter(same).find(|row| row["study"] == tissue) else {
            continue;
        };
        let is_same_sign = eqtl.number("effect") * of_trait.unwrap().number("effect") > 0.0;
        assert_eq!(verb, if is_same_sign { "raises" } else { "lowers" }, "{summary}");
        checked_count += 1;
    }
    assert!(checked_count >= 3);

    scratch.run("view out GENE2 --studies muscle,liver --window 20000 --out two.svg");
    let svg = scratch.read("two.svg");
    assert!(
        svg.find(">muscle<").unwrap() < svg.find(">liver<").unwrap() && !svg.contains(">trait<")
    );
    assert!(scratch.run("view out/reweight GENE2").contains("The figure is in GENE2.svg"));
    assert!(scratch.fail("view out GENE99").contains("there is no locus \"GENE99\""));
    assert!(scratch.fail("view out").contains("name one of the 30 loci"));
    assert!(scratch.fail("view out GENE2 --studies brain").contains("no study \"brain\""));
}
