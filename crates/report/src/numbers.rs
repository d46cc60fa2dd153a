//! Formatting numbers and lists for display.

/// At most three significant digits, without trailing zeros.
pub fn format_number(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".into(),
        1e-3..1e6 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
    .replace('-', "−")
}

/// 10 to a whole power, as `10⁻⁵`.
pub fn format_power_of_ten(exponent: i64) -> String {
    const DIGITS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let to_superscript = |c: char| c.to_digit(10).map_or('⁻', |digit| DIGITS[digit as usize]);
    "10".chars().chain(exponent.to_string().chars().map(to_superscript)).collect()
}

/// A probability to two decimals. A value near 0 or 1 is not rounded to it.
pub fn format_probability(value: f64) -> String {
    match value {
        0.995.. => ">0.99".into(),
        ..0.005 => "<0.01".into(),
        _ => format!("{value:.2}"),
    }
}

/// The p-value that has this −log₁₀, however small it is.
pub fn format_p_value(log_p: f64) -> String {
    if log_p < 3.0 {
        return format_number(10_f64.powf(-log_p));
    }
    // The shift keeps the leading digits from rounding up to 10.0.
    let exponent = (log_p - 0.0022).ceil();
    format!("{:.1}e-{exponent}", 10_f64.powf(exponent - log_p))
}

/// An integer with thousands separators.
pub fn format_integer(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", format_integer(number / 1000), number % 1000),
    }
}

/// `1 gene` or `2 genes`.
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", format_integer(count), if count == 1 { "" } else { "s" })
}

/// `a, b and c`. A long list is truncated to three names.
pub fn format_list(names: &[&str]) -> String {
    match names {
        [] => String::new(),
        [only] => (*only).into(),
        [a, b, c, rest @ ..] if rest.len() > 1 => format!("{a}, {b}, {c} and {} more", rest.len()),
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn p_values_below_the_range_of_f64_keep_their_digits() {
        let log_ps = [0.05_f64, 5e-8, 9.99e-9, 1e-8].map(|p| -p.log10());
        assert_eq!(log_ps.map(format_p_value), ["0.05", "5.0e-8", "1.0e-8", "1.0e-8"]);
        assert_eq!(format_p_value(1234.5), "3.2e-1235");
    }
}
