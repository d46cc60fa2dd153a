//! Meta-analyses one eQTL in four tissues, and prints each tissue's m-value.

use locuskit_analysis::{MetaParams, ParamsError};

fn main() -> Result<(), ParamsError> {
    let (beta, se) = ([0.42, 0.35, 0.02, 0.3], [0.06, 0.08, 0.05, 0.25]);
    if let Some(fit) = MetaParams::default().check()?.fit(&beta, &se) {
        println!("fixed effect {:.3}, I² {:.0}%", fit.fixed.beta, fit.heterogeneity.i2);
        println!("RE2 p = {:.1e}", fit.re2.log_p.exp());
        println!("m-values {:.3?}", fit.m_values);
    }
    Ok(())
}
