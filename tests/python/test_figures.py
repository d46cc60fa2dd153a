from xml.etree import ElementTree

import pandas as pd
import pytest

import locuskit


def extract_text(figure):
    return " ".join(ElementTree.fromstring(figure._repr_svg_()).itertext())


def test_study_name_is_escaped_in_svg(locus, tmp_path):
    name = "<b>&liver"
    fit = locuskit.cafeh(locus.X, locus.Y.rename(columns={"liver": name}))
    figure = fit.plot(studies=[name, "skin"])
    assert name in extract_text(figure) and "blood" not in extract_text(figure)
    figure.save(tmp_path / "pips.svg")
    assert (tmp_path / "pips.svg").read_text(encoding="utf-8") == figure.svg
    with pytest.raises(ValueError, match="SVG"):
        figure.save(tmp_path / "pips.png")


def test_positions_come_from_ids_or_by_label(locus):
    fit = locuskit.susie(locus.X, locus.Y.liver)
    positions = pd.Series(range(1000, 161_000, 1000), locus.ids)
    assert fit.plot() == fit.plot(positions[::-1]) != fit.plot(positions * 2)
    assert "Position" in extract_text(fit.plot())
    assert "Position" not in extract_text(locuskit.susie(locus.x, locus.y[:, 0]).plot())
    with pytest.raises(ValueError, match="each variant"):
        fit.plot(positions[1:])


def test_results_plot_draws_locus(demo):
    row = demo.finemap.credible_sets.iloc[0]
    assert row.study in extract_text(demo.plot(row.locus))
    with pytest.raises(locuskit.CommandError, match="NOSUCH"):
        demo.plot("NOSUCH")
