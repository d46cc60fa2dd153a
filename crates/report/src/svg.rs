//! The SVG primitives of the figures.
//!
//! All the dots of one colour are one path, at about eight bytes a dot, since a report holds
//! millions. Styles are attributes and nothing has an ID, so that drawing programs read the file
//! and any number of figures can share a page.

use std::fmt::{self, Display, Write};

use crate::palette::{FOREGROUND, WHITE};

/// A position in pixels, from the top left.
pub type PixelPoint = (f64, f64);

/// The default font size.
const FONT_SIZE: f64 = 11.0;

/// A length, to a tenth of a pixel.
struct Pixels(f64);

impl Pixels {
    fn to_tenths(&self) -> i64 {
        (self.0 * 10.0).round() as i64
    }
}

impl Display for Pixels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_tenths(f, self.to_tenths())
    }
}

/// Writes `tenths` / 10. It avoids `write!`, which would take most of the time of a figure.
fn write_tenths(out: &mut impl Write, tenths: i64) -> fmt::Result {
    fn write_digits(out: &mut impl Write, number: u64) -> fmt::Result {
        if number >= 10 {
            write_digits(out, number / 10)?;
        }
        out.write_char(char::from(b'0' + (number % 10) as u8))
    }
    if tenths < 0 {
        out.write_char('-')?;
    }
    let size = tenths.unsigned_abs();
    write_digits(out, size / 10)?;
    if size.is_multiple_of(10) {
        return Ok(());
    }
    out.write_char('.')?;
    write_digits(out, size % 10)
}

/// Text escaped for XML. Most control characters have no escape, and become spaces.
struct XmlEscaped<'a>(&'a str);

impl Display for XmlEscaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.bytes().any(|byte| matches!(byte, b'<' | b'>' | b'&' | ..b' ' | 0xef)) {
            return f.write_str(self.0);
        }
        self.0.chars().try_for_each(|c| match c {
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => f.write_char(' '),
            c => f.write_char(c),
        })
    }
}

/// The style of a line.
#[derive(Clone, Copy)]
pub struct Stroke {
    colour: &'static str,
    width: f64,
    dashed: bool,
}

impl Stroke {
    pub const fn new(colour: &'static str, width: f64) -> Self {
        Self { colour, width, dashed: false }
    }

    pub const fn dashed(self) -> Self {
        Self { dashed: true, ..self }
    }
}

impl Display for Stroke {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, r#" stroke="{}" stroke-width="{}""#, self.colour, Pixels(self.width))?;
        if self.dashed { f.write_str(r#" stroke-dasharray="3 3""#) } else { Ok(()) }
    }
}

/// The style of text.
#[derive(Clone, Copy)]
pub struct Font {
    pub size: f64,
    pub colour: &'static str,
    /// `start`, `middle` or `end`.
    pub anchor: &'static str,
    pub bold: bool,
    pub italic: bool,
    /// Degrees clockwise.
    pub rotation: i32,
}

impl Font {
    pub const PLAIN: Self = Self {
        size: FONT_SIZE,
        colour: FOREGROUND,
        anchor: "start",
        bold: false,
        italic: false,
        rotation: 0,
    };
    pub const SMALL: Self = Self { size: 10.0, ..Self::PLAIN };
    pub const HEADING: Self = Self { size: 12.0, bold: true, ..Self::PLAIN };

    pub const fn align_centre(self) -> Self {
        Self { anchor: "middle", ..self }
    }

    pub const fn align_end(self) -> Self {
        Self { anchor: "end", ..self }
    }

    pub const fn with_colour(self, colour: &'static str) -> Self {
        Self { colour, ..self }
    }

    pub const fn with_rotation(self, rotation: i32) -> Self {
        Self { rotation, ..self }
    }

    /// The approximate width of `text` in Helvetica, in pixels.
    pub fn measure_width(&self, text: &str) -> f64 {
        let get_char_width = |c: char| match c {
            'i' | 'j' | 'l' | 'I' | 'f' | 't' | ' ' | '.' | ',' | ':' | ';' | '/' => 0.28,
            'r' | '(' | ')' | '-' => 0.34,
            'm' | 'w' | 'M' | 'W' | '%' | '…' => 0.87,
            'A'..='Z' => 0.7,
            '\u{2e80}'.. => 1.0,
            _ => 0.56,
        };
        text.chars().map(get_char_width).sum::<f64>()
            * self.size
            * if self.bold { 1.08 } else { 1.0 }
    }

    /// `text`, truncated with an ellipsis if it is wider than `max_width`.
    pub fn truncate_to_width(&self, text: &str, max_width: f64) -> String {
        if self.measure_width(text) <= max_width + 1e-6 {
            return text.into();
        }
        let mut total_width = self.measure_width("…");
        let fits = |c: &char| {
            total_width += self.measure_width(c.encode_utf8(&mut [0; 4]));
            total_width <= max_width
        };
        text.chars().take_while(fits).chain(['…']).collect()
    }
}

/// The outline of a marker. Series and credible sets differ in shape as well as in colour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MarkerShape {
    Circle,
    Square,
    Triangle,
    Diamond,
}

impl MarkerShape {
    /// The shape of the series with this index. Diamonds are reserved for lead variants.
    pub fn from_series_index(index: usize) -> Self {
        [Self::Circle, Self::Square, Self::Triangle][index % 3]
    }
}

/// A figure being drawn.
#[derive(Default)]
pub struct Svg(String);

impl Svg {
    fn append_text(&mut self, text: fmt::Arguments<'_>) {
        self.0.write_fmt(text).expect("writing to a String cannot fail");
    }

    /// Appends a command of a path, with its lengths in tenths of a pixel.
    fn append_command<const N: usize>(&mut self, command: char, lengths: [i64; N]) {
        self.0.push(command);
        for (index, tenths) in lengths.into_iter().enumerate() {
            if index > 0 {
                self.0.push(' ');
            }
            write_tenths(&mut self.0, tenths).expect("writing to a String cannot fail");
        }
    }

    fn append_absolute<const N: usize>(&mut self, command: char, coordinates: [f64; N]) {
        self.append_command(command, coordinates.map(|value| Pixels(value).to_tenths()));
    }

    /// Lines through each list of points.
    pub fn draw_lines<L: IntoIterator<Item = PixelPoint>>(
        &mut self,
        lines: impl IntoIterator<Item = L>,
        stroke: Stroke,
    ) {
        self.0.push_str(r#"<path fill="none" d=""#);
        for (index, (x, y)) in lines.into_iter().flat_map(|line| line.into_iter().enumerate()) {
            self.append_absolute(if index == 0 { 'M' } else { 'L' }, [x, y]);
        }
        self.append_text(format_args!("\"{stroke}/>"));
    }

    pub fn draw_line(&mut self, from: PixelPoint, to: PixelPoint, stroke: Stroke) {
        self.draw_lines([[from, to]], stroke);
    }

    /// Filled rectangles, each from one corner to the opposite one.
    pub fn draw_boxes(&mut self, boxes: impl IntoIterator<Item = [PixelPoint; 2]>, fill: &str) {
        self.append_text(format_args!(r#"<path fill="{fill}" d=""#));
        for [(left, top), (right, bottom)] in boxes {
            self.append_absolute('M', [left, top]);
            for (command, coordinate) in [('H', right), ('V', bottom), ('H', left)] {
                self.append_absolute(command, [coordinate]);
            }
            self.0.push('z');
        }
        self.0.push_str("\"/>");
    }

    /// Many round dots, rounded to half a pixel.
    pub fn draw_dots(&mut self, dots: impl IntoIterator<Item = PixelPoint>, size: f64, fill: &str) {
        let snap = |value: f64| (value * 2.0).round() as i64 * 5;
        let mut dots: Vec<_> = dots.into_iter().map(|(x, y)| (snap(x), snap(y))).collect();
        dots.sort_unstable();
        dots.dedup();
        if dots.is_empty() {
            return;
        }
        self.append_text(format_args!(r#"<path stroke="{fill}" stroke-width="{}""#, Pixels(size)));
        self.0.push_str(r#" stroke-linecap="round" d=""#);
        let mut cursor = (0, 0);
        for (x, y) in dots {
            // Some programs draw no caps on a line of length 0.
            self.append_command('m', [x - cursor.0, y - cursor.1]);
            self.0.push_str("h.1");
            cursor = (x + 1, y);
        }
        self.0.push_str("\"/>");
    }

    /// Markers of one kind, `size` pixels across, with an outline.
    pub fn draw_markers(
        &mut self,
        positions: impl IntoIterator<Item = PixelPoint>,
        (shape, size): (MarkerShape, f64),
        fill: &str,
        outline: Stroke,
    ) {
        let [a, b, c] = [0.5, 1.0, 0.45].map(|fraction| Pixels(fraction * size));
        let path = match shape {
            MarkerShape::Circle => format!("m-{a} 0a{a} {a} 0 0 0 {b} 0a{a} {a} 0 0 0-{b} 0"),
            MarkerShape::Square => format!("m-{c}-{c}h{0}v{0}h-{0}z", Pixels(0.9 * size)),
            MarkerShape::Triangle => {
                format!("m0-{0}l{0} {b}h-{1}z", Pixels(0.6 * size), Pixels(1.2 * size))
            }
            MarkerShape::Diamond => format!("m0-{a}l{a} {a}-{a} {a}-{a}-{a}z"),
        };
        self.append_text(format_args!(r#"<path fill="{fill}"{outline} d=""#));
        for (x, y) in positions {
            self.append_absolute('M', [x, y]);
            self.0.push_str(&path);
        }
        self.0.push_str("\"/>");
    }

    /// Text, with its baseline through the point.
    pub fn draw_text(&mut self, (x, y): PixelPoint, text: &str, font: Font) {
        let (x, y) = (Pixels(x), Pixels(y));
        self.append_text(format_args!(r#"<text x="{x}" y="{y}""#));
        let attributes: [(bool, &str, &dyn Display); 6] = [
            (font.size != FONT_SIZE, "font-size", &font.size),
            (font.colour != FOREGROUND, "fill", &font.colour),
            (font.anchor != "start", "text-anchor", &font.anchor),
            (font.bold, "font-weight", &"bold"),
            (font.italic, "font-style", &"italic"),
            (font.rotation != 0, "transform", &format_args!("rotate({} {x} {y})", font.rotation)),
        ];
        for (_, name, value) in attributes.into_iter().filter(|attribute| attribute.0) {
            self.append_text(format_args!(r#" {name}="{value}""#));
        }
        self.append_text(format_args!(">{}</text>", XmlEscaped(text)));
    }

    /// Stores the text that a page shows when the pointer is near each point. It is not drawn.
    pub fn add_tooltips(&mut self, tooltips: impl IntoIterator<Item = (PixelPoint, String)>) {
        let mut tooltips = tooltips.into_iter().peekable();
        if tooltips.peek().is_none() {
            return;
        }
        self.0.push_str("<metadata>");
        for ((x, y), text) in tooltips {
            self.append_text(format_args!("{} {} {}\n", Pixels(x), Pixels(y), XmlEscaped(&text)));
        }
        self.0.push_str("</metadata>");
    }

    /// Draws another figure's marks over these.
    pub fn append(&mut self, other: Self) {
        self.0.push_str(&other.0);
    }

    /// The whole file. `title` is its description for screen readers.
    pub fn finish(self, (width, height): PixelPoint, title: &str) -> String {
        let (width, height, title) = (Pixels(width), Pixels(height), XmlEscaped(title));
        let body = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-family=\"Helvetica, Arial, sans-serif\" \
             font-size=\"{FONT_SIZE}\" fill=\"{FOREGROUND}\" role=\"img\"><desc>{title}</desc>\
             <rect width=\"{width}\" height=\"{height}\" fill=\"{WHITE}\"/>{}",
            self.0
        );
        let trailer = format_trailer(body.as_bytes());
        body + &trailer
    }
}

/// A finished `figure` without its tooltips, which only the report's pages can show.
pub fn remove_tooltips(figure: &str) -> String {
    let body = &figure[..figure.len() - format_trailer(&[]).len()];
    let parts = body.split("</metadata>").filter_map(|part| part.split("<metadata>").next());
    let body: String = parts.collect();
    let trailer = format_trailer(body.as_bytes());
    body + &trailer
}

/// The end of a file, with a checksum of `body`.
fn format_trailer(body: &[u8]) -> String {
    format!("<!--locuskit {:08x}--></svg>\n", libdeflater::crc32(body))
}

/// Whether `file` is byte for byte a figure that this crate drew, so that replacing it loses no
/// edit.
pub fn is_unedited_figure(file: &[u8]) -> bool {
    let (body, end) = file.split_at(file.len().saturating_sub(format_trailer(&[]).len()));
    end == format_trailer(body).as_bytes()
}
