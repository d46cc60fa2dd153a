//! `locuskit demo`.

use crate::support::Scratch;

#[test]
fn demo_recovers_most_causal_variants_and_its_project_reruns() {
    let scratch = Scratch::new();
    let printed = scratch.run("demo --genes 30 --out demo");
    assert!(printed.contains("Against the truth"), "{printed}");

    // Counted again here, from the tables that a user would open.
    let sets = scratch.table("demo/finemap/credible_sets.tsv");
    let mut eqtls = scratch.table("demo/data/truth.tsv");
    eqtls.retain(|row| row["study"] != "trait");
    let found = eqtls.iter().filter(|eqtl| {
        sets.iter().any(|row| ["locus", "study", "variant_id"].iter().all(|&c| row[c] == eqtl[c]))
    });
    let (found, truth) = (found.count(), &scratch.json("demo/run.json")["truth"]);
    assert_eq!(
        (&truth["eqtls"], &truth["steps"][0]["in_sets"]),
        (&eqtls.len().into(), &found.into())
    );
    assert!(found * 10 >= eqtls.len() * 7, "{printed}");
    assert!(
        truth["shared_found"].as_u64() >= Some(3) && truth["shared_wrongly"].as_u64() <= Some(1)
    );

    let best = &scratch.table("demo/coloc/genes.tsv")[0];
    assert!(best["gene"].starts_with("GENE"));
    assert!(["h4", "p_any", "clpp", "clpp_ems"].iter().all(|column| best.number(column) >= 0.0));
    scratch.run("coloc demo/data/project.toml --out again");
    let h4 = |directory: &str| -> Vec<String> {
        scratch
            .table(&format!("{directory}/coloc.tsv"))
            .iter()
            .map(|row| row["h4"].clone())
            .collect()
    };
    assert_eq!(h4("again"), h4("demo/coloc"));
    scratch.run("coloc demo --out signals");
    assert!(!h4("signals").is_empty());
}

#[test]
fn demo_overwrites_only_its_own_output() {
    let scratch = Scratch::new();
    for seed in [1, 2] {
        scratch.run(&format!("demo --genes 2 --samples 60 --seed {seed} --out demo"));
    }
    scratch.write("notes.txt", "mine");
    assert!(scratch.fail("demo --genes 2 --out .").contains("did not write"));
    assert!(scratch.fail("demo --genes 0 --out none").contains("number of genes"));
}
