# Where the published files are. Copy this file; paths are relative to the copy.
# Remove an optional line to skip the analyses that need it.
# shellcheck shell=bash disable=SC2034

# Both workflows.
GENES=gencode.v26.GRCh38.genes.gtf
LOOKUP=GTEx_Analysis_2017-06-05_v8_WholeGenomeSeq_838Indiv_Analysis_Freeze.lookup_table.txt.gz
# A manifest of tracks, such as Roadmap's and Basenji's, with their tissues and chain files.
TRACKS=tracks.csv

# cafeh.sh, from GTEx's controlled genotypes and its expression.
GENOTYPES=gtex_v8.vcf.gz
EXPRESSION=GTEx_Analysis_v8_eQTL_expression_matrices
COVARIATES=GTEx_Analysis_v8_eQTL_covariates
# Or from its open statistics, in place of the last two. GENOTYPES is then any GRCh38 LD panel.
# ALLPAIRS=GTEx_Analysis_v8_eQTL_all_associations

# Optional. UK Biobank in the Neale lab's layout; a file's name up to its first dot names the trait.
UKB=(ukb/*.tsv.bgz)
# Stratified LDSC's results, each named after its trait; and a table of gwas, gene and tissue.
LDSC=(ldsc/*.cell_type_results.txt)
KNOWN=known_tissues.tsv
EQTLGEN=eqtlgen.cis.txt.gz
# CIBERSORT's output for Whole_Blood, with donors' IDs.
PROPORTIONS=cibersort.txt
TISSUE_GROUPS=tissue_groups.tsv
GENE_SETS=(gene_sets/*.gmt)
GNOMAD=gnomad.v2.1.1.lof_metrics.by_gene.txt.bgz
CLASS_OPTIONS=(--min-tissues 20 --poorly-below 10)
# The number of genes, taken evenly, on which eCAVIAR is run.
ECAVIAR_GENES=1000

# ems.sh, from the Finucane lab's fine-mapping of GTEx.
FINEMAPPING=GTEx_49tissues_release1.tsv.bgz
EMS_OPTIONS=(--recipe published)

# Optional. Its fine-mapping of UK Biobank, and VEP's consequences on GRCh38.
UKB_FINEMAPPING=UKBB_94traits_release1.bed.gz
CONSEQUENCES=vep.txt.gz
# A reporter assay's table of p-values, on GRCh38.
ASSAY=raqtl.tsv.gz
TPM=GTEx_Analysis_2017-06-05_v8_RNASeQCv1.1.9_gene_median_tpm.gct.gz
FACTORS=TF_names_v_1.01.txt
