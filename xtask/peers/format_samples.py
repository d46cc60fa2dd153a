"""Make the binary files of crates/io/tests/samples with each format's own programs.

The data is simulated here. The tests know the truth from the VCF text, or from the formulas below.
Needs bcftools, bgzip, tabix and plink2, and the packages bgen, h5py, numpy and pyBigWig.

Usage: format_samples.py crates/io/tests/samples
"""

import os
import random
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pyBigWig
from bgen import BgenWriter

Call = tuple[int, ...] | None

# Enough for a list of differences in a .pgen file to have two groups of 64.
SAMPLE_COUNT = 601
HEADER = """##fileformat=VCFv4.2
##contig=<ID=1>
##contig=<ID=2>
##FORMAT=<ID=GT,Number=1,Type=String,Description="Call">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">
#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"""


def run_command(command: str) -> None:
    subprocess.run(command.split(), check=True, stdout=subprocess.DEVNULL)


def draw_calls(rng: random.Random, alt_count: int, previous: list[Call]) -> list[Call]:
    """Rare, common, mostly missing or in LD with the last site: each has its own .pgen record."""
    frequency = rng.choice([0.002, 0.05, 0.2, 0.5, 0.99])
    missing = rng.choice([0, 0, 0, 0.01, 0.2, 0.98])
    other_alt_probability = rng.choice([0.02, 0.6])

    def draw_allele() -> int:
        if rng.random() >= frequency:
            return 0
        return rng.randint(1, alt_count) if rng.random() < other_alt_probability else 1

    calls: list[Call] = [
        None if rng.random() < missing else (draw_allele(), draw_allele())
        for _ in range(SAMPLE_COUNT)
    ]
    if alt_count > 1 or not previous or rng.random() < 0.5:
        return calls
    flip = rng.randint(0, 1)
    copied = [call and tuple(min(a, 1) ^ flip for a in call) for call in previous]
    return [
        drawn if rng.random() < 0.01 else copy for drawn, copy in zip(calls, copied, strict=True)
    ]


def write_vcf(name: str, alt_counts: list[int], with_dosages: bool) -> None:
    rng = random.Random(name)
    lines = [HEADER + "\t".join(f"s{i}" for i in range(SAMPLE_COUNT))]
    calls: list[Call] = []
    for site, alt_count in enumerate(alt_counts):
        calls = draw_calls(rng, alt_count, calls)
        phased, uncertain_fraction = [0, 0.5, 1][site % 3], [0, 0.02, 0.3, 1][site % 4]
        fields = []
        for call in calls:
            separator = "|" if rng.random() < phased else "/"
            field = separator.join(map(str, call)) if call else "./."
            if with_dosages:
                error = rng.choice([0.004, 0.07, 0.3]) if rng.random() < uncertain_fraction else 0
                field += f":{abs(sum(call) - error):g}" if call else ":."
            fields.append(field)
        chrom, pos = 1 + 2 * site // len(alt_counts), 1 + 9_000 * site
        alts = ",".join("G" + "C" * i for i in range(alt_count))
        keys = "GT:DS" if with_dosages else "GT"
        lines.append("\t".join([f"{chrom}\t{pos}\tv{site}\tA\t{alts}\t.\t.\t.\t{keys}", *fields]))
    Path(f"{name}.vcf").write_text("\n".join(lines) + "\n")
    run_command(f"bgzip -f {name}.vcf")
    run_command(f"bcftools view --no-version -Ob -o {name}.bcf {name}.vcf.gz")


def run_plink(name: str, arguments: str, out: str) -> None:
    dosages = "dosage=DS" if name == "dosages" else ""
    run_command(
        f"plink2 --threads 1 --memory 700 --vcf {name}.vcf.gz {dosages} {arguments} --out {out}"
    )
    Path(f"{out}.log").unlink()


def write_ploidy_bgen() -> None:
    """Three alleles in samples of ploidy 1, 2 and 3, and a missing one; unphased, then phased."""
    nan = np.nan
    unphased = [
        [0.2, 0.2, 0.6, *[nan] * 7],
        [0, 0, 0.2, 0.4, 0.4, 0, *[nan] * 4],
        [0, 0.2, 0, 0, 0, 0, 0, 0, 0.8, 0],
        [nan] * 10,
    ]
    phased = [
        [0.2, 0.2, 0.6, *[nan] * 6],
        [1, 0, 0, 0, 0.6, 0.4, *[nan] * 3],
        [0, 1, 0, 0, 1, 0, 0.2, 0, 0.8],
        [nan] * 9,
    ]
    ploidy = np.array([1, 2, 3, 2], dtype=np.uint8)
    with BgenWriter("ploidy.bgen", 4, samples=list("abcd"), compression=None) as out:
        for pos, rows, bits in [(1, unphased, 20), (2, phased, 32)]:
            values = np.array(rows, dtype=float)
            out.add_variant("", f"v{pos}", "1", pos, list("ACG"), values, ploidy, pos == 2, bits)
    Path("ploidy.bgen.bgi").unlink(missing_ok=True)


def write_genotypes() -> None:
    write_vcf("calls", [1] * 80, with_dosages=False)
    write_vcf("alleles", [2, 3, 1, 4, 6, 20] * 3, with_dosages=False)
    write_vcf("dosages", [1] * 12, with_dosages=True)
    run_command("tabix -f calls.vcf.gz")
    run_command("bcftools index -f calls.bcf")
    run_command("bcftools view --no-version -Ou -o mixed.bcf mixed.vcf")
    for name in ["calls", "alleles", "dosages"]:
        run_plink(name, "--make-pgen", name)
    run_plink("calls", "--make-bed", "calls")
    run_plink("calls", "--export bgen-1.1", "calls")
    run_plink("dosages", "--export bgen-1.3", "dosages")
    run_plink("dosages", "--export bgen-1.2 bits=8", "dosages8")
    for name in ["dosages", "dosages8"]:
        Path(f"{name}.sample").unlink()
    write_ploidy_bgen()


def write_annotations() -> None:
    # On each chromosome, run i covers 0-based 10 i to 10 i + 4 and has the value i / 4.
    starts = list(range(0, 3_000, 10))
    values = [start / 40 for start in starts]
    track = pyBigWig.open("signal.bw", "w")
    track.addHeader([(f"chr{n}", 5_000) for n in (1, 2, 3, 4)], maxZooms=1)
    track.addEntries(["chr1"] * 300, starts, ends=[s + 4 for s in starts], values=values)
    track.addEntries("chr2", starts, span=4, values=values)
    track.addEntries("chr3", 0, span=4, step=10, values=values)
    track.close()
    # The score of row r for target t is r - t / 8.
    scores = np.arange(30)[:, None] - np.arange(12)[None, :] / 8
    with h5py.File("scores.h5", "w") as out:
        out.create_dataset("SAD", data=scores, dtype="f2", chunks=(16, 5), compression="gzip")
        out["pos"] = np.arange(101, 131, dtype="u4")
        for key, text in [("chr", "chr2"), ("ref_allele", "A"), ("alt_allele", "G")]:
            out[key] = np.array([text] * 30, "S")
        out["snp"] = np.array([f"rs{row}" for row in range(30)], "S")
        out["target_ids"] = np.array([f"id{target}" for target in range(12)], "S")
        out["target_labels"] = np.array([f"DNASE:cell {target}" for target in range(12)], "S")
    write_baskerville_scores()


def write_baskerville_scores() -> None:
    """Three variants and two targets, in the layouts of Baskerville and of Borzoi's SED."""
    by_variant = np.array([[1, 2], [3, 4], [5, 6]], "f2")
    by_pair = np.array([[1, -8], [-2, 4], [5, 6]], "f2")
    layouts: dict[str, dict[str, object]] = {
        "coverage": {"cov/logD2": -by_variant, "cov/logSUM": by_variant},
        "distances": {"logD2": by_variant},
        "pairs": {"logSED": by_pair, "si": [0, 0, 2]},
    }
    for name, datasets in layouts.items():
        with h5py.File(f"{name}.h5", "w") as out:
            out["progress_status"] = b"completed"
            out["pos"] = np.array([10, 20, 30], "u4")
            for key, text in [("chr", "chr2"), ("ref_allele", "A"), ("alt_allele", "G")]:
                out[key] = np.array([text] * 3, "S")
            for key, values in datasets.items():
                out[key] = values


if __name__ == "__main__":
    samples = Path(sys.argv[1]).resolve()
    os.chdir(samples / "genotypes")
    write_genotypes()
    os.chdir(samples / "annotations")
    write_annotations()
