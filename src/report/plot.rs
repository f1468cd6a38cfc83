//! Draws the boxes of the row groups as SVG.

use std::fmt::{self, Write};

use super::ticks::{Tick, ticks};
use super::{Axis, Kind, Span};

/// The frame that the boxes lie in, in pixels.
const WIDTH: f64 = 640.0;
const HEIGHT: f64 = 400.0;
const TOP: f64 = 34.0;
const BOTTOM: f64 = 50.0;
/// A generous width for a character of a label.
const LETTER: f64 = 7.5;
/// A group with one value still has to be seen.
const THINNEST: f64 = 1.0;

pub fn plot(x: &Axis, y: &Axis) -> Result<String, fmt::Error> {
    let (x_ticks, y_ticks) = (ticks(x), ticks(y));
    let widest =
        |ticks: &[Tick]| ticks.iter().map(|tick| tick.label.chars().count()).max().unwrap_or(0) as f64 * LETTER;
    let overhang = widest(&x_ticks) / 2.0 + 12.0;
    let left = (widest(&y_ticks) + 36.0).max(overhang).ceil();
    let (width, height) = ((left + WIDTH + overhang).ceil(), TOP + HEIGHT + BOTTOM);

    let mut svg = String::new();
    writeln!(
        svg,
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#222">
<rect width="100%" height="100%" fill="#fff"/>
<g transform="translate({left} {TOP})">
<text y="-12" font-size="13">{}</text>"##,
        caption(x, y)
    )?;
    write_boxes(&mut svg, x, y)?;
    writeln!(svg, r##"<rect width="{WIDTH}" height="{HEIGHT}" fill="none" stroke="#222"/>"##)?;
    for Tick { position, label } in x_ticks {
        let (at, below, label) = (position * WIDTH, HEIGHT + 19.0, escaped(&label));
        write!(svg, r##"<path d="M{at:.1} {HEIGHT}v5" stroke="#222"/>"##)?;
        writeln!(svg, r#"<text x="{at:.1}" y="{below}" text-anchor="middle">{label}</text>"#)?;
    }
    for Tick { position, label } in y_ticks {
        let (at, label) = ((1.0 - position) * HEIGHT, escaped(&label));
        write!(svg, r##"<path d="M0 {at:.1}h-5" stroke="#222"/>"##)?;
        writeln!(svg, r#"<text x="-8" y="{at:.1}" dy="4" text-anchor="end">{label}</text>"#)?;
    }
    let places = [
        (x, format!("translate({} {})", WIDTH / 2.0, HEIGHT + 40.0)),
        (y, format!("translate({} {}) rotate(-90)", 18.0 - left, HEIGHT / 2.0)),
    ];
    for (axis, place) in places {
        let name = escaped(&axis.name);
        writeln!(svg, r#"<text transform="{place}" text-anchor="middle" font-weight="bold">{name}</text>"#)?;
    }
    write!(svg, "</g>\n</svg>")?;
    Ok(svg)
}

/// The hue follows the order of the groups.
fn write_boxes(svg: &mut String, x: &Axis, y: &Axis) -> fmt::Result {
    writeln!(svg, r#"<g class="row-groups" fill-opacity="0.12" stroke-opacity="0.8">"#)?;
    for (group, sides) in x.intervals().zip(y.intervals()).enumerate() {
        let (Some([left, right]), Some([bottom, top])) = sides else { continue };
        let (width, height) = (((right - left) * WIDTH).max(THINNEST), ((top - bottom) * HEIGHT).max(THINNEST));
        let (left, top) = (left * WIDTH, (1.0 - top) * HEIGHT);
        write!(svg, r#"<rect x="{left:.1}" y="{top:.1}" width="{width:.1}" height="{height:.1}" "#)?;
        if lacks_statistics(x, y, group) {
            writeln!(svg, r##"fill="none" stroke="#888" stroke-width="3" stroke-dasharray="6"/>"##)?;
        } else {
            let hue = 280 - 280 * group / x.spans.len();
            writeln!(svg, r#"fill="hsl({hue},70%,45%)" stroke="hsl({hue},70%,35%)"/>"#)?;
        }
    }
    writeln!(svg, "</g>")
}

fn lacks_statistics(x: &Axis, y: &Axis, group: usize) -> bool {
    [x, y].iter().any(|axis| matches!(axis.spans[group], Span::Unknown))
}

fn caption(x: &Axis, y: &Axis) -> String {
    let groups = x.spans.len();
    let count = format!("{groups} row group{}", if groups == 1 { "" } else { "s" });
    match (0..groups).filter(|&group| lacks_statistics(x, y, group)).count() {
        0 => count,
        unknown if [x, y].iter().any(|axis| axis.kind == Kind::Geometry && axis.extent().is_none()) => {
            format!("{count}, {unknown} without box statistics (dashed): add GEOPARQUET_VERSION 'V2' to COPY")
        }
        unknown => format!("{count}, {unknown} without statistics (dashed)"),
    }
}

/// XML has no way at all to write most control characters.
fn escaped(text: &str) -> String {
    let is_barred = |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    html_escape::encode_text(&text.replace(is_barred, "\u{fffd}")).into_owned()
}
