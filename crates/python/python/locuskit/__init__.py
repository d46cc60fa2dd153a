"""Fine-mapping, learned priors and colocalization for QTL studies and GWAS.

One locus, from arrays or data frames, in which samples are rows:

    read_genotypes                 a region of a VCF, BCF, PLINK or BGEN file
    susie, susie_rss               fine-map one trait, from genotypes or from statistics
    cafeh, cafeh_rss               fine-map many traits jointly, and find what they share
    coloc_abf, coloc_susie, clpp   colocalize two traits
    reweight                       put a prior on a fit
    RandomForest                   the forest behind the EMS

Whole studies, from files:

    demo, run                      fine-mapping, the EMS, reweighting, CAFEH and coloc
    qtl                            map cis QTLs
    ems_train, ems_score           learn the prior, and apply it
    ems_explain                    what raises a variant's score, and the motifs it changes
    command                        any other step of the `locuskit` command
    load                           a results directory, as data frames
"""

from _locuskit import native as _native

from ._arrays import LocuskitWarning
from ._coloc import Clpp, Coloc, Trait, clpp, coloc_abf, coloc_susie
from ._command import CommandError, command
from ._figure import Figure
from ._finemap import cafeh, cafeh_rss, reweight, susie, susie_rss
from ._fits import CredibleSet, Fit, JointFit
from ._forest import RandomForest
from ._genotypes import read_genotypes
from ._jobs import demo, ems_explain, ems_score, ems_train, run
from ._qtl import qtl
from ._results import Results, load

__version__ = _native.VERSION

__all__ = [
    "Clpp",
    "Coloc",
    "CommandError",
    "CredibleSet",
    "Figure",
    "Fit",
    "JointFit",
    "LocuskitWarning",
    "RandomForest",
    "Results",
    "Trait",
    "cafeh",
    "cafeh_rss",
    "clpp",
    "coloc_abf",
    "coloc_susie",
    "command",
    "demo",
    "ems_explain",
    "ems_score",
    "ems_train",
    "load",
    "qtl",
    "read_genotypes",
    "reweight",
    "run",
    "susie",
    "susie_rss",
]
