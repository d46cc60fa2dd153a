from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

_Doubles: TypeAlias = NDArray[np.float64]
_Singles: TypeAlias = NDArray[np.float32]
_Indices: TypeAlias = NDArray[np.int64]
_Fields: TypeAlias = Mapping[str, Any]
_Priors: TypeAlias = Sequence[float | None]

VERSION: str

@type_check_only
class Effect(TypedDict):
    alpha: _Doubles
    lbf: _Doubles
    r_lead: _Singles
    set: tuple[list[int], float] | None

@type_check_only
class Posterior(TypedDict):
    pip: _Doubles
    effects: list[Effect]

@type_check_only
class StudyFit(TypedDict):
    posterior: Posterior
    z: _Doubles
    n: float | None
    converged: bool
    ld_mismatch: float | None
    ld_verdict: str | None
    discordant: list[int]
    warnings: list[str]

@type_check_only
class JointResult(TypedDict):
    studies: list[StudyFit]
    components: list[list[_Doubles]]
    p_any: _Doubles
    p_top: _Doubles
    converged: bool

@type_check_only
class PairTest(TypedDict):
    n_variants: int
    hypotheses: list[float]
    p12_needed: float
    shared: _Doubles

@type_check_only
class AbfResult(TypedDict):
    test: PairTest
    scales: list[tuple[str, float | None]]
    warnings: list[str]

@type_check_only
class ClppResult(TypedDict):
    variant: int
    max: float
    sum: float
    n_variants: int

@final
class Forest:
    def __new__(cls, stored: bytes) -> Forest: ...
    def __getnewargs__(self) -> tuple[bytes]: ...
    @staticmethod
    def fit(
        x: _Singles,
        labels: _Singles,
        weights: _Singles | None,
        settings: _Fields,
        threads: int | None,
    ) -> Forest: ...
    def predict(self, x: _Singles, threads: int | None) -> _Singles: ...
    def importance(self) -> _Doubles: ...

def main(arguments: Sequence[str]) -> int: ...
def read_table(path: PathLike[str]) -> dict[str, _Doubles | tuple[list[str], _Indices]]: ...
def read_genotypes(
    path: PathLike[str], region: str | None, threads: int | None
) -> tuple[_Singles, list[str], list[tuple[str, str, int, str, str]], list[str]]: ...
def finemap(data: _Fields, settings: _Fields, is_published: bool) -> tuple[StudyFit, list[str]]: ...
def cafeh(data: _Fields, settings: _Fields, joint: _Fields) -> tuple[JointResult, list[str]]: ...
def reweight(
    posterior: Posterior,
    prior: _Doubles,
    coverage: float | None,
    min_purity: float | None,
    max_ratio: float | None,
) -> Posterior: ...
def plot(
    fits: Sequence[tuple[str, Posterior]], positions: Sequence[int] | None, ids: Sequence[str]
) -> str: ...
def coloc_abf(traits: Sequence[_Fields], rows: _Indices, priors: _Priors) -> AbfResult: ...
def coloc_signals(
    fits: Sequence[Posterior], rows: _Indices, priors: _Priors
) -> list[tuple[list[int], PairTest]]: ...
def clpp(pips: Sequence[_Doubles], rows: _Indices) -> ClppResult | None: ...
