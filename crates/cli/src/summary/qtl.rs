//! The summary of `qtl`.

use locuskit_pipeline::qtl::QtlCounts;

use super::FormatLines;

impl FormatLines for QtlCounts {
    fn format_lines(&self) -> Vec<String> {
        let Self { study, phenotypes, groups, tested, significant, fdr, .. } = self;
        let unit = if groups == phenotypes { "phenotypes" } else { "groups" };
        let mut line = match significant {
            Some(count) => format!("{study}: {count} of {tested} {unit} have a QTL at FDR {fdr}."),
            None => format!("{study}: {tested} {unit} tested; `locuskit merge` adds the q-values."),
        };
        if tested < groups {
            line += &format!(" {} could not be tested; phenotypes.tsv says why.", groups - tested);
        }
        vec![line]
    }
}
