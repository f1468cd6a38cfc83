//! Draws the boxes of row groups and pages as SVG.

use std::fmt::{self, Write};

use super::axis::{Axis, Ruler, Unit, intervals};
use super::ticks::{Tick, ticks};
use crate::pruning::{Extent, Ordinal};

/// The frame that the boxes lie in, in pixels.
const FRAME: [f64; 2] = [640.0, 400.0];
/// The frame of a map takes the shape of its extent, within these sizes.
const LARGEST_MAP: [f64; 2] = [640.0, 560.0];
const SHORTEST_MAP_SIDE: f64 = 200.0;
const TOP: f64 = 34.0;
const BOTTOM: f64 = 50.0;
/// A generous width for a character of a label.
const LETTER: f64 = 7.5;
/// A group with one value still has to be seen.
const THINNEST: f64 = 1.0;
/// More pages than this would be specks, and make the picture large.
const MOST_PAGES: usize = 5000;

/// Rows of a group that are read or skipped together: the whole group, or where there is a page index a slice of it.
#[derive(PartialEq)]
pub struct Tile<'a> {
    pub group: usize,
    /// On x and on y.
    pub extents: [&'a Extent<Ordinal>; 2],
    pub is_read: bool,
}

/// The two axes as they are drawn.
struct Frame {
    rulers: [Option<Ruler>; 2],
    size: [f64; 2],
}

/// `tiles` come in the order of their groups. With the `share_read` by a filter, only what that reads has a colour.
pub fn plot(
    axes: [&Axis; 2],
    tiles: &[Tile],
    share_read: Option<f64>,
) -> Result<String, fmt::Error> {
    let (frame, drawing) = (Frame::new(axes), Drawing::new(axes, tiles, share_read));
    let [frame_width, frame_height] = frame.size;
    // The labels of y stand one above the other, and so have more room.
    let [x_ticks, y_ticks] =
        [(0, frame_width / LETTER), (1, frame_height / LETTER * 1.7)].map(|(axis, room)| {
            frame.rulers[axis]
                .as_ref()
                .map_or_default(|ruler| ticks(axes[axis], ruler, room))
        });
    let widest = |ticks: &[Tick]| {
        ticks
            .iter()
            .map(|tick| tick.label.chars().count())
            .max()
            .unwrap_or(0) as f64
            * LETTER
    };
    let (overhang, caption) = (widest(&x_ticks) / 2.0 + 12.0, drawing.caption());
    let left = (widest(&y_ticks) + 36.0).max(overhang).ceil();
    let width = (left + (frame_width + overhang).max(caption.len() as f64 * LETTER)).ceil();
    let height = TOP + frame_height + BOTTOM;

    let mut svg = String::new();
    writeln!(
        svg,
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#222">
<rect width="100%" height="100%" fill="#fff"/>
<g transform="translate({left} {TOP})">
<text y="-12" font-size="13">{caption}</text>"##
    )?;
    drawing.write_boxes(&mut svg, &frame)?;
    writeln!(
        svg,
        r##"<rect width="{frame_width}" height="{frame_height}" fill="none" stroke="#222"/>"##
    )?;
    for Tick { position, label } in x_ticks {
        let (at, below, label) = (position * frame_width, frame_height + 19.0, escaped(&label));
        write!(
            svg,
            r##"<path d="M{at:.1} {frame_height}v5" stroke="#222"/>"##
        )?;
        writeln!(
            svg,
            r#"<text x="{at:.1}" y="{below}" text-anchor="middle">{label}</text>"#
        )?;
    }
    for Tick { position, label } in y_ticks {
        let (at, label) = ((1.0 - position) * frame_height, escaped(&label));
        write!(svg, r##"<path d="M0 {at:.1}h-5" stroke="#222"/>"##)?;
        writeln!(
            svg,
            r#"<text x="-8" y="{at:.1}" dy="4" text-anchor="end">{label}</text>"#
        )?;
    }
    let places = [
        format!("translate({} {})", frame_width / 2.0, frame_height + 40.0),
        format!(
            "translate({} {}) rotate(-90)",
            18.0 - left,
            frame_height / 2.0
        ),
    ];
    for (axis, place) in axes.iter().zip(places) {
        let (name, zone) = (
            escaped(&axis.name),
            if let Unit::Time { is_utc: true, .. } = axis.unit {
                " (UTC)"
            } else {
                ""
            },
        );
        writeln!(
            svg,
            r#"<text transform="{place}" text-anchor="middle" font-weight="bold">{name}{zone}</text>"#
        )?;
    }
    write!(svg, "</g>\n</svg>")?;
    Ok(svg)
}

impl Frame {
    fn new(axes: [&Axis; 2]) -> Self {
        let rulers = axes.map(Axis::ruler);
        let is_map = axes.iter().all(|axis| axis.unit == Unit::Coordinate);
        is_map
            .then(|| Self::of_map(&rulers))
            .flatten()
            .unwrap_or(Self {
                rulers,
                size: FRAME,
            })
    }

    /// A frame in which a unit is as long on x as on y. `None` for a single point, or coordinates that are no floats.
    fn of_map(rulers: &[Option<Ruler>; 2]) -> Option<Self> {
        let floats =
            |ruler: &Option<Ruler>| match ruler.as_ref()?.0.each_ref().map(|end| &end.value) {
                [Ordinal::Float(min), Ordinal::Float(max)] => Some([min.get(), max.get()]),
                _ => None,
            };
        let ends = [floats(&rulers[0])?, floats(&rulers[1])?];
        let lengths = ends.map(|[min, max]| max - min);
        let pixel = Some((lengths[0] / LARGEST_MAP[0]).max(lengths[1] / LARGEST_MAP[1]))
            .filter(|pixel| pixel.is_normal())?;
        let size = lengths.map(|length| (length / pixel - 1e-6).ceil().max(SHORTEST_MAP_SIDE));
        let widened = |axis: usize| {
            let margin = (size[axis] * pixel - lengths[axis]).max(0.0) / 2.0;
            Some(Ruler::of_floats([
                ends[axis][0] - margin,
                ends[axis][1] + margin,
            ]))
        };
        Some(Self {
            rulers: [widened(0), widened(1)],
            size,
        })
    }

    /// A rectangle with this style; two for a box across the antimeridian, and none for only NULLs.
    fn write_box(
        &self,
        svg: &mut String,
        extents: [&Extent<Ordinal>; 2],
        style: &str,
    ) -> fmt::Result {
        let [frame_width, frame_height] = self.size;
        for [left, right] in intervals(self.rulers[0].as_ref(), extents[0]) {
            for [bottom, top] in intervals(self.rulers[1].as_ref(), extents[1]) {
                let width = ((right - left) * frame_width).max(THINNEST);
                let height = ((top - bottom) * frame_height).max(THINNEST);
                let (left, top) = (left * frame_width, (1.0 - top) * frame_height);
                writeln!(
                    svg,
                    r#"<rect x="{left:.1}" y="{top:.1}" width="{width:.1}" height="{height:.1}" {style}/>"#
                )?;
            }
        }
        Ok(())
    }
}

/// What stands inside the frame.
struct Drawing<'a> {
    axes: [&'a Axis<'a>; 2],
    /// The tiles to draw within the groups; none if every group is one tile.
    pages: Vec<&'a Tile<'a>>,
    is_group_read: Vec<bool>,
    share_read: Option<f64>,
}

impl<'a> Drawing<'a> {
    fn new(axes: [&'a Axis; 2], tiles: &'a [Tile], share_read: Option<f64>) -> Self {
        let mut is_group_read = vec![false; axes[0].extents.len()];
        tiles
            .iter()
            .for_each(|tile| is_group_read[tile.group] |= tile.is_read);
        let mut pages: Vec<_> = tiles.iter().collect();
        pages.dedup();
        if pages.len() == is_group_read.len() || pages.len() > MOST_PAGES {
            pages.clear();
        }
        Self {
            axes,
            pages,
            is_group_read,
            share_read,
        }
    }

    /// The hue follows the order of the groups. What a filter reads is drawn last, so that it lies on top.
    fn write_boxes(&self, svg: &mut String, frame: &Frame) -> fmt::Result {
        let groups = self.is_group_read.len();
        let colours = |group: usize, is_read: bool| match 280 - 280 * group / groups {
            _ if self.share_read.is_some() && is_read => {
                r##"class="read" fill="#e8590c" stroke="#a63603""##.into()
            }
            _ if self.share_read.is_some() => r##"fill="none" stroke="#bbb""##.into(),
            hue => format!(r#"fill="hsl({hue},70%,45%)" stroke="hsl({hue},70%,35%)""#),
        };
        let shade = if self.share_read.is_some() {
            0.18
        } else {
            0.12
        };
        if !self.pages.is_empty() {
            writeln!(
                svg,
                r#"<g class="pages" fill-opacity="{}" stroke-opacity="0.5" stroke-width="0.5">"#,
                shade * 0.7
            )?;
            for is_read in [false, true] {
                for page in self
                    .pages
                    .iter()
                    .filter(|page| page.is_read == is_read && !self.lacks_statistics(page.group))
                {
                    frame.write_box(svg, page.extents, &colours(page.group, is_read))?;
                }
            }
            writeln!(svg, "</g>")?;
        }
        let shade = if self.pages.is_empty() { shade } else { 0.0 };
        writeln!(
            svg,
            r#"<g class="row-groups" fill-opacity="{shade}" stroke-opacity="0.8">"#
        )?;
        for is_read in [false, true] {
            for group in (0..groups).filter(|&group| self.is_group_read[group] == is_read) {
                let style = match (self.lacks_statistics(group), is_read && self.share_read.is_some()) {
                    (false, _) => colours(group, is_read),
                    (true, false) => r##"fill="none" stroke="#888" stroke-width="3" stroke-dasharray="6""##.into(),
                    (true, true) => {
                        r##"class="read" fill="none" stroke="#a63603" stroke-width="3" stroke-dasharray="6""##.into()
                    }
                };
                frame.write_box(svg, self.axes.map(|axis| &axis.extents[group]), &style)?;
            }
        }
        writeln!(svg, "</g>")
    }

    fn lacks_statistics(&self, group: usize) -> bool {
        self.axes
            .iter()
            .any(|axis| axis.extents[group] == Extent::Unknown)
    }

    fn caption(&self) -> String {
        let groups = self.is_group_read.len();
        let mut caption = format!("{groups} row group{}", if groups == 1 { "" } else { "s" });
        if !self.pages.is_empty() {
            caption += if groups == 1 {
                " and its pages"
            } else {
                " and their pages"
            };
        }
        let has_no_box = self
            .axes
            .iter()
            .any(|axis| axis.unit == Unit::Coordinate && axis.ruler().is_none());
        caption += &match (0..groups)
            .filter(|&group| self.lacks_statistics(group))
            .count()
        {
            0 => String::new(),
            unknown if has_no_box => {
                format!(
                    ", {unknown} without box statistics (dashed): add GEOPARQUET_VERSION 'V2' to COPY"
                )
            }
            unknown => format!(", {unknown} without statistics (dashed)"),
        };
        if let Some(share) = self.share_read {
            let read = self
                .is_group_read
                .iter()
                .filter(|&&is_read| is_read)
                .count();
            caption += &format!(
                "; {:.1}% of the rows are read (shaded), in {read} of the groups",
                share * 100.0
            );
        }
        caption
    }
}

/// XML has no way at all to write most control characters.
fn escaped(text: &str) -> String {
    let is_barred = |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    html_escape::encode_text(&text.replace(is_barred, "\u{fffd}")).into_owned()
}
