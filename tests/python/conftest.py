"""A simulated locus with known causal variants, and the command to compare with."""

import numpy as np
import pandas as pd
import pytest

import locuskit

SAMPLES, VARIANTS = 600, 160


def draw_genotypes(rng, samples, variants=VARIANTS):
    """Allele counts whose LD decays with distance, with every third allele swapped."""
    latent = rng.standard_normal((2, samples, variants))
    for j in range(1, variants):
        latent[..., j] = 0.9 * latent[..., j - 1] + np.sqrt(1 - 0.9**2) * latent[..., j]
    counts = (latent > 0.4).sum(axis=0)
    counts[:, ::3] = 2 - counts[:, ::3]
    return counts.astype(float)


def compute_regression(x, y):
    """Each column's beta and SE, by the textbook formula."""
    x, y = x - x.mean(axis=0), y - y.mean()
    squares = (x * x).sum(axis=0)
    beta = x.T @ y / squares
    return beta, np.sqrt((y @ y - beta**2 * squares) / (len(y) - 2) / squares)


class Locus:
    """Liver has variants 30 and 110, blood has 30, and skin has 70."""

    def __init__(self):
        rng = np.random.default_rng(7)
        self.x = draw_genotypes(rng, SAMPLES)
        effects = np.zeros((VARIANTS, 3))
        effects[[30, 110, 30, 70], [0, 0, 1, 2]] = [0.9, -0.7, -0.8, 0.8]
        self.y = self.x @ effects + rng.standard_normal((SAMPLES, 3))
        self.ld = np.corrcoef(self.x.T)
        self.beta, self.se = np.array([compute_regression(self.x, y) for y in self.y.T]).transpose(
            1, 0, 2
        )
        self.z = self.beta / self.se
        self.ids = [f"chr1_{1000 * (j + 1)}_A_G" for j in range(VARIANTS)]
        self.X = pd.DataFrame(self.x, [f"S{i}" for i in range(SAMPLES)], self.ids)
        self.Y = pd.DataFrame(self.y, self.X.index, ["liver", "blood", "skin"])
        self.Z = pd.DataFrame(self.z, self.Y.columns, self.ids)
        self.LD = pd.DataFrame(self.ld, self.ids, self.ids)


@pytest.fixture
def locus():
    return Locus()


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return locuskit.demo(tmp_path_factory.mktemp("demo") / "out", genes=30, samples=200)
