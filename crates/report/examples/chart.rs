//! Prints a chart of four kinds of panel: `cargo run --example chart > chart.svg`.

use locuskit_report::chart::{Chart, Panel, Series};

fn main() {
    let donors = [100.0, 200.0, 400.0, 800.0, 1600.0];
    let power = |name, half: f64| Series::line(name, donors.map(|n| (n, n / (n + half))));
    let lines = Panel::new("Power")
        .x("Donors")
        .y("Share found")
        .log_x()
        .series(power("Alone", 500.0).errors([0.04; 5]))
        .series(power("Jointly", 200.0).errors([0.03; 5]));
    let bars = Panel::new("Coverage")
        .categories(["One signal", "Two signals", "Three signals"])
        .level(0.95)
        .series(Series::bars("Alone", [0.96, 0.91, 0.85]).errors([0.02; 3]))
        .series(Series::bars("Jointly", [0.97, 0.94, 0.92]).errors([0.02; 3]));
    let counts = [(1e-6, 2e-6), (1e-4, 0.8e-4), (1e-2, 1.3e-2)];
    let points = Panel::new("Calibration").x("Predicted").y("Observed").log_x().log_y().diagonal();
    let ranked = Panel::new("Importance")
        .y("Share")
        .categories(["Distance to the start site", "Promoter", "H3K27ac"])
        .horizontal()
        .series(Series::bars("", [0.7, 0.2, 0.1]));
    let panels = [lines, bars, points.series(Series::points("Jointly", counts)), ranked];
    print!("{}", Chart::new(panels).title("Made-up figures").to_svg());
}
