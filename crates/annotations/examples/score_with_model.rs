//! Prints the scores of `locuskit ems score`, using only `locuskit-ems` and this crate.

use std::error::Error;
use std::io::{self, BufWriter, Write};

use locuskit_annotations::{AnnotationSources, Annotations, ColumnMap, GenePairing, scan_pairs};
use locuskit_ems::core_types::stored::Stored;
use locuskit_ems::{Model, Scorer, VariantGenePair};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    write_scores(&arguments, BufWriter::new(io::stdout().lock()))
}

/// Scores each pair of the table `PAIRS`, and writes one row for it to `output`.
pub fn write_scores(arguments: &[String], mut output: impl Write) -> Result<(), Box<dyn Error>> {
    let [model_path, tissue, pairs_path, gtf_path, track_paths @ ..] = arguments else {
        return Err("usage: score_with_model MODEL.ems TISSUE PAIRS GTF [TRACK...]".into());
    };
    let model = Model::from_bytes(&std::fs::read(model_path)?)?;
    let tissue_model = model.tissue(tissue)?;
    let sources = AnnotationSources::from_paths(Some(gtf_path.as_ref()), track_paths);
    let Annotations { genes, annotator, .. } =
        Annotations::load_for_features(&sources, tissue_model.features().flatten())?;
    let scorer = Scorer::new(tissue_model.clone(), &annotator)?;
    for name in scorer.absent_features() {
        eprintln!("the annotations lack {name}, which is integrated out");
    }

    writeln!(output, "v\tg\trf_score_raw\tems\tems_normalized")?;
    let (columns, pairing) = (ColumnMap::default(), GenePairing::default());
    let dropped = scan_pairs(pairs_path.as_ref(), &columns, &genes, pairing, |chunk| {
        for build in &chunk.declared_builds {
            model.check_build(build)?;
        }
        let pairs = Vec::from_iter(chunk.pairs.iter().map(|pair| match pair.gene {
            Some(gene) => {
                VariantGenePair { variant: pair.variant, target: genes[gene].to_target() }
            }
            None => VariantGenePair::without_gene(pair.variant, chunk.variants[pair.variant].pos),
        }));
        for (pair, score) in chunk.pairs.iter().zip(scorer.score(&chunk.variants, &pairs)?) {
            let variant = chunk.variants[pair.variant].label();
            let gene = pair.gene.map_or("NA", |gene| &genes[gene].id);
            // The command writes single precision, to six significant digits.
            let [raw, ems, normalized] = [score.raw, score.ems, score.normalized].map(|x| x as f32);
            writeln!(output, "{variant}\t{gene}\t{raw:.5e}\t{ems:.5e}\t{normalized:.5e}")?;
        }
        Ok::<(), Box<dyn Error>>(())
    })?;
    for (reason, rows) in &dropped.0 {
        eprintln!("dropped {}: {reason} (first: {})", rows.count, rows.first);
    }
    Ok(output.flush()?)
}
