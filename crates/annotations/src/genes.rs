//! Gene models, indexed by ID, by symbol and by position.

use std::ops::Deref;
use std::path::Path;

use locuskit_core_types::{Chrom, Locus, Region, Strand, normalize_gene_id};
use locuskit_features::Target;
use locuskit_io::annotations::{Gene, read_genes};
use locuskit_io::{Tally, find_region_build};
use locuskit_runtime::RunLog;
use rustc_hash::FxHashMap;

use crate::error::Result;

/// A locus matches a gene of the same name only if its TSS is within this many bases of the gene.
const MAX_TSS_DISTANCE: u32 = 10_000;

/// A gene without its transcripts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GeneModel {
    /// The ID as in the file, with any version.
    pub id: String,
    /// The symbol.
    pub name: Option<String>,
    /// From the first base to the last.
    pub region: Region,
    /// The strand, if known.
    pub strand: Option<Strand>,
    /// The transcription start site.
    pub tss: u32,
    /// Whether the biotype is `protein_coding` or is not given.
    pub is_coding: bool,
}

impl GeneModel {
    /// The symbol, or the ID if there is none.
    pub fn label(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.id)
    }

    /// The gene as an EMS scorer takes it.
    pub fn to_target(&self) -> Target {
        let body = Some((self.region.start, self.region.end));
        Target { tss: Some(self.tss), strand: self.strand, body }
    }

    fn has_symbol(&self, symbol: &str) -> bool {
        self.name.as_deref() == Some(symbol)
    }
}

/// The genes of one file. It dereferences to a slice in file order, to which all indices refer.
#[derive(Clone, Debug, Default)]
pub struct GeneModels {
    genes: Vec<GeneModel>,
    /// Indices, sorted by chromosome and TSS.
    by_position: Vec<usize>,
    /// Indices in that order, under the [`normalize_gene_id`] of each ID and each symbol.
    by_key: FxHashMap<String, Vec<usize>>,
    /// The distinct chromosomes.
    chroms: Vec<Chrom>,
}

impl Deref for GeneModels {
    type Target = [GeneModel];

    fn deref(&self) -> &[GeneModel] {
        &self.genes
    }
}

impl GeneModels {
    pub(crate) fn new(genes: Vec<Gene>) -> Self {
        let to_model = |Gene { id, name, biotype, region, strand, tss, .. }| {
            let is_coding = biotype.is_none_or(|biotype| biotype == "protein_coding");
            GeneModel { id, name, region, strand, tss, is_coding }
        };
        let genes: Vec<GeneModel> = genes.into_iter().map(to_model).collect();
        let mut by_position: Vec<usize> = (0..genes.len()).collect();
        by_position.sort_by_key(|&index| (&genes[index].region.chrom, genes[index].tss));
        let mut by_key = FxHashMap::<String, Vec<usize>>::default();
        for &index in &by_position {
            let id_key = normalize_gene_id(&genes[index].id);
            let symbol_key =
                genes[index].name.as_deref().map(normalize_gene_id).filter(|&key| key != id_key);
            for key in symbol_key.into_iter().chain([id_key]) {
                by_key.entry(key.into()).or_default().push(index);
            }
        }
        let mut chroms = Vec::from_iter(by_position.iter().map(|&i| genes[i].region.chrom.clone()));
        chroms.dedup();
        Self { genes, by_position, by_key, chroms }
    }

    /// The gene models' name for `chrom`, which may be an alias of it, as `X` is of `23`.
    pub(crate) fn resolve_chrom<'a>(&'a self, chrom: &'a Chrom) -> &'a Chrom {
        match self.chroms.binary_search(chrom) {
            Ok(_) => chrom,
            Err(_) => chrom.find_among(&self.chroms).unwrap_or(chrom),
        }
    }

    /// Reads a GTF, GFF3 or BED file, and records it in `log`. The result is empty if `path` is
    /// `None`.
    pub fn read(path: Option<&Path>, log: &mut RunLog) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let genes = read_genes(path)?;
        log.record_input(path, &Tally::default())?;
        log.record_build(path, find_region_build(path, genes.iter().map(|gene| &gene.region))?)?;
        Ok(Self::new(genes))
    }

    /// The index of the first gene in the file whose ID or symbol is `name`, ignoring versions.
    pub fn find_index(&self, name: &str) -> Option<usize> {
        self.by_key.get(normalize_gene_id(name))?.iter().copied().min()
    }

    /// The gene at [`find_index`](Self::find_index).
    pub fn find_by_name(&self, name: &str) -> Option<&GeneModel> {
        Some(&self.genes[self.find_index(name)?])
    }

    /// The symbol of the gene at [`find_index`](Self::find_index).
    pub fn find_symbol(&self, name: &str) -> Option<&str> {
        self.find_by_name(name)?.name.as_deref()
    }

    /// The TSS of the gene at [`find_index`](Self::find_index).
    pub fn find_tss(&self, name: &str) -> Option<u32> {
        Some(self.find_by_name(name)?.tss)
    }

    /// Whether `name` is a gene whose biotype is given and is not `protein_coding`.
    pub fn is_noncoding(&self, name: &str) -> bool {
        self.find_by_name(name).is_some_and(|gene| !gene.is_coding)
    }

    /// The indices, by position, of all genes whose ID or symbol is `name`. An Ensembl ID matches
    /// other versions unless the file has the requested one.
    pub fn find_all_indices(&self, name: &str) -> impl Iterator<Item = usize> {
        let key = normalize_gene_id(name);
        let candidates = self.by_key.get(key).into_iter().flatten().copied();
        let is_exact =
            move |index: usize| self.genes[index].id == name || self.genes[index].has_symbol(name);
        let has_version = name != key && candidates.clone().any(is_exact);
        candidates.filter(move |&index| {
            let gene = &self.genes[index];
            if has_version {
                is_exact(index)
            } else {
                normalize_gene_id(&gene.id) == key || gene.has_symbol(key)
            }
        })
    }

    /// The gene that matches `locus` in name and in position.
    pub fn find_by_locus(&self, locus: &Locus) -> Option<&GeneModel> {
        let names = [Some(&locus.id), locus.name.as_ref()].into_iter().flatten();
        let indices = names.flat_map(|name| self.find_all_indices(name));
        indices.map(|index| &self.genes[index]).find(|gene| match (&locus.window, locus.tss) {
            (Some(window), Some(tss)) => gene
                .region
                .widened(MAX_TSS_DISTANCE)
                .contains(self.resolve_chrom(&window.chrom), tss),
            (Some(window), None) => *self.resolve_chrom(&window.chrom) == gene.region.chrom,
            (None, _) => true,
        })
    }

    /// The target of `locus`. Its own TSS and strand take precedence over those of its gene.
    pub fn resolve_target(&self, locus: &Locus) -> Target {
        let gene = self.find_by_locus(locus).map(GeneModel::to_target).unwrap_or_default();
        Target { tss: locus.tss.or(gene.tss), strand: locus.strand.or(gene.strand), ..gene }
    }

    /// The indices, by position, of the genes whose TSS is within `window` bases of `pos`.
    pub fn find_near(&self, chrom: &Chrom, pos: u32, window: u32) -> &[usize] {
        let chrom = self.resolve_chrom(chrom);
        let count_before = |pos: u32| {
            self.by_position.partition_point(|&index| {
                (&self.genes[index].region.chrom, self.genes[index].tss) < (chrom, pos)
            })
        };
        let end = count_before(pos.saturating_add(window).saturating_add(1));
        &self.by_position[count_before(pos.saturating_sub(window))..end]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two versions of one ID, and one symbol on two chromosomes, not in order of position.
    fn create_models() -> GeneModels {
        let genes = [
            ("ENSG1.2", "DUP", "2", 500),
            ("ENSG1.1", "OLD", "1", 900),
            ("ENSG2.1", "DUP", "1", 100),
        ];
        let to_gene = |(id, symbol, chrom, tss): (&str, &str, &str, u32)| Gene {
            id: id.into(),
            name: Some(symbol.into()),
            biotype: None,
            region: Region { chrom: Chrom::new(chrom), start: tss, end: tss + 50 },
            strand: Some(Strand::Forward),
            tss,
            transcripts: Vec::new(),
        };
        GeneModels::new(genes.map(to_gene).into())
    }

    #[test]
    fn find_index_takes_first_in_file_and_ignores_version() {
        let models = create_models();
        let indices = ["ENSG1.1", "ENSG2", "DUP", "ENSG3"].map(|name| models.find_index(name));
        assert_eq!(indices, [Some(0), Some(2), Some(0), None]);
    }

    #[test]
    fn find_all_indices_prefers_exact_version_and_sorts_by_position() {
        let models = create_models();
        let find_all = |name| Vec::from_iter(models.find_all_indices(name));
        assert_eq!(find_all("ENSG1.2"), [0]);
        assert_eq!(
            [find_all("ENSG1.9"), find_all("ENSG1"), find_all("DUP")],
            [[1, 0], [1, 0], [2, 0]]
        );
    }

    #[test]
    fn locus_matches_a_gene_only_within_max_tss_distance() {
        let models = create_models();
        let find_id = |tss| {
            let window = Some(Region { chrom: Chrom::new("1"), start: 1, end: 99_999 });
            let locus = Locus { id: "DUP".into(), window, tss: Some(tss), ..Locus::default() };
            models.find_by_locus(&locus).map(|gene| gene.id.as_str())
        };
        assert_eq!([find_id(10_150), find_id(10_151)], [Some("ENSG2.1"), None]);
    }

    #[test]
    fn find_near_includes_both_window_ends() {
        let (models, chrom) = (create_models(), Chrom::new("chr1"));
        assert_eq!(models.find_near(&chrom, 500, 400), [2, 1]);
        assert!(models.find_near(&chrom, 500, 399).is_empty());
    }
}
