"""Uses locuskit's reports in headless Chromium, from disk, as a reader would.

Usage: report_pages.py CHROMIUM SCREENSHOTS CASE..., where each CASE is real, markup or large, and
names a results directory that `cargo xtask check report` wrote.
"""

import csv
import struct
import sys
import time
import zlib
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

from playwright.sync_api import Locator, Page, expect, sync_playwright

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def read_column(table: Locator, title: str) -> list[str]:
    """The cells of one column that are visible."""
    index = table.locator("th").all_text_contents().index(title) + 1
    return list(table.locator(f"td:nth-child({index})").all_text_contents())


def sort_by_column(table: Locator, title: str) -> None:
    table.locator("th").get_by_text(title, exact=True).click()


def open_page(page: Page, results: Path, name: str) -> None:
    page.goto((results / "report" / name).as_uri())


def download_file(page: Page, button: Locator) -> tuple[str, bytes]:
    with page.expect_download() as saved:
        button.click()
    return saved.value.suggested_filename, Path(saved.value.path()).read_bytes()


def search_loci(page: Page, query: str) -> None:
    page.locator("#jump input").fill(query)
    page.keyboard.press("Enter")


def assert_fits_screen(page: Page) -> None:
    """Neither the page nor any table scrolls sideways."""
    overflows = page.locator("html, .scroll").evaluate_all(
        "elements => elements.map(e => e.scrollWidth - e.clientWidth)"
    )
    assert max(overflows) <= 0, overflows


def check_index_page(page: Page, signals: list[dict[str, str]], best: dict[str, str]) -> None:
    """It leads with every signal, and its tables download, print and keep their state."""
    expect(page.locator("h2").first).to_contain_text("Colocalization")
    expect(page.locator("h1")).to_contain_text("GRCh37")
    assert_fits_screen(page)
    table = page.locator("#signals-table")
    expected = {"Gene": best["gene"], "Tissue": best["study"], "Variant": best["variant_id"]}
    expected["REF/ALT"] = f"{best['ref']}/{best['alt']}"
    expected["Direction"] = best["direction"].replace("-", "\N{MINUS SIGN}")
    assert {title: read_column(table, title)[0] for title in expected} == expected
    _, content = download_file(page, table.get_by_text("Download TSV"))
    downloaded = list(csv.DictReader(content.decode().splitlines(), delimiter="\t"))
    assert {row["Signal lead"] for row in downloaded} == {row["lead_variant"] for row in signals}
    for query in [best["variant_id"], f"chr22:{int(best['pos']) + 10:,}", best["variant_pos"]]:
        table.get_by_role("searchbox").fill(query)
        genes = read_column(table, "Gene")
        assert best["gene"] in genes and len(genes) < 6, (query, genes)

    loci = page.locator("#loci-table")
    _, content = download_file(page, loci.get_by_text("Download TSV"))
    assert len(content.splitlines()) == 1 + 608
    page.emulate_media(media="print")
    expect(loci.locator("tbody tr")).to_have_count(608)
    page.emulate_media(media="screen")
    expect(loci.locator("tbody tr")).to_have_count(15)

    loci.get_by_role("searchbox").fill("APO")
    sort_by_column(loci, "Position")
    before = read_column(loci, "Locus")
    loci.get_by_role("link").first.click()
    expect(page.locator("h1")).to_contain_text(before[0])
    page.go_back()
    expect(loci.get_by_role("searchbox")).to_have_value("APO")
    assert read_column(loci, "Locus") == before and before != sorted(before)
    assert all("APO" in name for name in before)


def check_locus_page(page: Page, results: Path, best: dict[str, str]) -> None:
    """Its figures save in three formats and have tooltips, and its sets open."""
    expect(page.locator("h1")).to_contain_text(best["gene"])
    expect(page.locator(".notice").first).to_contain_text(best["variant_id"])
    assert_fits_screen(page)
    files = dict(download_file(page, b) for b in page.get_by_text("Save as SVG").all())
    assert len(files) == 4
    region = page.locator("figure[data-name=region]")
    texts = list(ElementTree.fromstring(files[f"{best['gene']}.region.svg"]).itertext())
    assert {"height", "LCL", "PIP"} <= set(texts) and any("GM12878" in text for text in texts)
    name, png = download_file(page, region.get_by_text("Save as PNG"))
    assert name == f"{best['gene']}.region.png" and png.startswith(b"\x89PNG")
    width, height = struct.unpack(">II", png[16:24])
    name, pdf = download_file(page, region.get_by_text("Save as PDF"))
    assert name.endswith(".pdf") and pdf[int(pdf.split()[-2]) :].startswith(b"xref")
    pixels = zlib.decompressobj().decompress(pdf.split(b"stream\n", 3)[3])
    assert len(pixels) == 3 * width * height and width > 2000 and min(pixels) < 100

    # The first diamond is the lead variant in the top panel.
    region.locator("svg").scroll_into_view_if_needed()
    region.locator("path[d*='m0-5.5l5.5']").first.hover(force=True)
    expect(page.get_by_role("tooltip")).to_contain_text("chr22:")

    members = [
        row
        for row in read_rows(results / "cafeh/credible_sets.tsv")
        if (row["locus"], row["study"], row["cs"]) == (best["locus"], "LCL", "1")
    ]
    sets = page.locator("#credible-sets-table")
    sets.get_by_role("searchbox").fill("LCL joint")
    sets.locator("td.rows button").first.click()
    nested = sets.locator("td.nested")
    assert read_column(nested, "Variant") == [row["variant_id"] for row in members][:15]
    assert read_column(nested, "Beta")[0] == f"{float(members[0]['beta']):.3f}"


def check_real_report(page: Page, results: Path, screenshots: Path) -> None:
    """The first page leads to the best gene of each signal, and search finds it too."""
    signals = read_rows(results / "coloc/signals.tsv")
    tested = [row for row in signals if row["probability"] != "NA"]
    best = max(tested, key=lambda row: float(row["probability"]))
    open_page(page, results, "index.html")
    page.screenshot(path=screenshots / "index.png", full_page=True)
    check_index_page(page, signals, best)
    page.locator("#signals-table").get_by_role("link", name=best["gene"]).first.click()
    check_locus_page(page, results, best)
    page.screenshot(path=screenshots / "locus.png", full_page=True)

    for query in [best["variant_id"], f"22:{best['pos']}"]:
        search_loci(page, "no such gene")
        expect(page.locator("h1")).to_contain_text("No locus matches")
        search_loci(page, query)
        expect(page.locator("h1")).to_contain_text("Several loci match")
        page.locator("#matches-table").get_by_role("searchbox").fill(best["locus"])
        assert read_column(page.locator("#matches-table"), "Locus") == [best["gene"]]
    search_loci(page, best["gene"].lower())
    expect(page.locator("h1")).to_contain_text(best["locus"])

    page.get_by_role("link", name="Learned prior (EMS)").click()
    expect(page.locator(".notice").first).to_contain_text("Use this prior")
    expect(page.locator("#features-1-table")).to_contain_text("transcription start site")
    for panel in ["Precision and recall", "Calibration", "Enrichment", "Importance"]:
        expect(page.locator("svg text").get_by_text(panel, exact=True)).to_be_visible()
    page.screenshot(path=screenshots / "ems.png", full_page=True)


def check_markup_report(page: Page, results: Path, screenshots: Path) -> None:
    """Names are displayed verbatim, and create no elements."""
    loci = read_rows(results / "finemap/loci.tsv")
    studies = list(dict.fromkeys(row["study"].removeprefix("'") for row in loci))
    genes = [gene for gene in dict.fromkeys(row["gene"] for row in loci) if "<" in gene]
    assert genes and any("<" in s for s in studies) and any(s.startswith("=") for s in studies)
    for gene in genes:
        open_page(page, results, "index.html")
        assert read_column(page.locator("#studies-table"), "Study") == studies
        assert page.locator("img").count() == 0
        table = page.locator("#loci-table")
        table.get_by_role("searchbox").fill(gene)
        assert read_column(table, "Locus") == [gene]
        table.get_by_role("link").click()
        expect(page.locator("h1")).to_contain_text(gene)
        assert set(studies) <= set(page.locator("article td").all_text_contents())
        assert set(studies) <= set(page.locator("svg text").all_text_contents())
        assert page.locator("img").count() == 0
    page.screenshot(path=screenshots / "markup.png", full_page=True)
    open_page(page, results, "ems.html")
    assert page.locator("summary").all_text_contents() == studies[:-1]
    buttons = page.get_by_text("Save as SVG").all()
    page.locator("details").evaluate_all("all => all.forEach(details => details.open = true)")
    assert len({download_file(page, button)[0] for button in buttons}) == len(studies) - 1


def check_large_report(page: Page, results: Path, screenshots: Path) -> None:
    """A table of 20,000 genes sorts, filters and paginates, with few rows in the DOM."""
    tss = {row["gene"]: int(row["tss"]) for row in read_rows(results / "finemap/loci.tsv")}
    assert len(tss) == 20_000
    timestamps = [time.perf_counter()]
    open_page(page, results, "index.html")
    table = page.locator("#loci-table")
    expect(table.locator("output")).to_have_text("1 to 15 of 20,000")
    timestamps.append(time.perf_counter())
    sort_by_column(table, "Locus")
    assert read_column(table, "Locus") == [f"GENE{number}" for number in range(1, 16)]
    timestamps.append(time.perf_counter())
    table.get_by_role("searchbox").fill("gene1999")
    assert read_column(table, "Locus") == ["GENE1999"] + [f"GENE1999{digit}" for digit in range(10)]
    timestamps.append(time.perf_counter())

    table.get_by_role("searchbox").fill("")
    for order in [sorted(tss.values(), reverse=True), sorted(tss.values())]:
        sort_by_column(table, "Position")
        table.get_by_text("Next").click()
        assert read_column(table, "Position") == [f"{position:,}" for position in order[15:30]]
    sort_by_column(table, "Lead p")
    p_values = [float(cell) for cell in read_column(table, "Lead p")]
    assert p_values == sorted(p_values) and p_values[0] < 1e-8
    assert page.locator("tr").count() < 100
    page.locator("#jump input").fill("GENE20000")
    page.keyboard.press("Enter")
    expect(page.locator("figure[data-name=region]")).to_contain_text("GENE20000")
    page.screenshot(path=screenshots / "large.png")
    seconds = [after - before for before, after in pairwise(timestamps)]
    print("20,000 genes: {:.2f} s to open, {:.2f} s to sort, {:.2f} s to search".format(*seconds))


def main() -> None:
    chromium, screenshots, *cases = sys.argv[1:]
    checks = {"real": check_real_report, "markup": check_markup_report, "large": check_large_report}
    errors: list[str] = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1366, "height": 768}, offline=True)
        expect.set_options(timeout=30_000)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: errors.append(message.text))
        page.add_init_script("window.alert = () => console.log('a name ran as a script')")
        page.on("request", lambda r: errors.extend([r.url] if r.url.startswith("http") else []))
        for case in cases:
            checks[case](page, Path(case).resolve(), Path(screenshots))
    assert not errors, errors
    print(f"The pages of {cases} work offline. Screenshots are in {screenshots}")


if __name__ == "__main__":
    main()
