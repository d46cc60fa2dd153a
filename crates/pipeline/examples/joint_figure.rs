//! Fits the studies of one gene jointly, prints their colocalization probabilities, and draws the
//! PIPs.
//!
//! `cargo run --release -p locuskit-pipeline --example joint_figure -- PROJECT.toml GENE > pips.svg`

use locuskit_cafeh::{CafehParams, Kind, Studies};
use locuskit_pipeline::{Dataset, Error, LocusData, Options, Project, StudyKind};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, project, gene] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: joint_figure PROJECT.toml GENE".into());
    };
    let options = Options { only: vec![gene.clone()], ..Options::default() };
    let dataset = Dataset::load(&Project::read(project.as_ref())?, &options)?;
    Ok(dataset.map_loci("Fitting jointly", draw_joint_fit, |svg| {
        println!("{svg}");
        Ok(())
    })?)
}

fn draw_joint_fit(locus: &LocusData<'_>) -> Result<String, Error> {
    let (mut names, mut kinds, mut inputs) = (Vec::new(), Vec::new(), Vec::new());
    for study in &locus.studies {
        match study.solver_input() {
            Ok(input) => {
                names.push(study.info.name.as_str());
                kinds.push(if study.info.kind == StudyKind::Gwas { Kind::Gwas } else { Kind::Qtl });
                inputs.push(input);
            }
            Err(reason) => eprintln!("{} is not fitted: {reason}", study.info.name),
        }
    }
    let studies = Studies::new(&inputs).kinds(kinds);
    let fit = CafehParams::default().fit(&studies).map_err(Error::new)?;
    for ((first, second), p_any) in fit.p_any.indexed_iter() {
        if first < second {
            eprintln!("{} and {}: p_any = {p_any:.2}", names[first], names[second]);
        }
    }
    let posteriors = Vec::from_iter(names.into_iter().zip(&fit.posteriors));
    let positions = Vec::from_iter(locus.variants.iter().map(|variant| variant.pos));
    Ok(locuskit_report::pip_plot(&posteriors, Some(&positions)))
}
