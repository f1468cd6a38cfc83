//! The *covering* of a geometry column: four leaves that hold the box of each row.

use super::shapes::type_and_box;
use super::{Geo, SIDES};
use crate::bail;
use crate::error::Result;
use crate::geometry::Bbox;
use crate::parquet_io::value_type::float;
use crate::parquet_io::{Batch, Column, Field, Leaf, Schema, Stored, ValueType};

/// Gives rows the boxes that they lack, and checks those that nobody has vouched for.
#[derive(Clone)]
pub struct Covering {
    pub geometry: String,
    /// The paths of the [`SIDES`].
    pub paths: [Vec<String>; 4],
    vertices: Vertices,
    /// The leaves of the [`SIDES`].
    sides: [usize; 4],
    /// The other leaves of their struct, such as `zmin`.
    siblings: Vec<usize>,
    is_planar: bool,
}

/// The leaves of a geometry column.
#[derive(Clone, Copy)]
enum Vertices {
    Wkb(usize),
    /// GeoArrow's x and y, in however many lists.
    Points([usize; 2]),
}

impl Covering {
    /// Gives the primary column a covering if it has none: a column of boxes with a usual name, or else a new one.
    pub fn declare(geo: &mut Geo, schema: &mut Schema) {
        let taken: Vec<String> = geo
            .columns
            .values()
            .filter_map(|column| column.covering()?[0].first().cloned())
            .collect();
        let name = &geo.primary_column;
        let Some(column) = geo.columns.get_mut(name) else {
            return;
        };
        if column.covering().is_some()
            || !column.lies_within_vertices()
            || Vertices::find(schema, name).is_none()
        {
            return;
        }
        // A table that was loaded from GeoParquet has the boxes, but no footer to say so.
        let usual_names = ["bbox".to_owned(), format!("{name}_bbox")];
        let present = usual_names
            .iter()
            .filter_map(|name| Some(schema.fields[schema.position(name)?].name.clone()));
        let holds_boxes = |name: &String| {
            SIDES
                .iter()
                .all(|side| float_leaf(schema, &[name, *side]).is_some())
        };
        let covering = present
            .filter(|name| !taken.contains(name))
            .find(holds_boxes)
            .unwrap_or_else(|| {
                let mut names = usual_names
                    .into_iter()
                    .chain((2..).map(|number| format!("{name}_bbox_{number}")));
                names
                    .find(|name| schema.position(name).is_none())
                    .expect("the names have no end")
            });
        if schema.position(&covering).is_none() {
            let sides = SIDES.map(|side| Field::leaf(side, ValueType::Float { bits: 64 }));
            schema.fields.push(Field::group(&covering, sides.into()));
        }
        column.set_covering(Some(&covering));
        geo.is_stored = true;
    }

    /// The coverings that the key declares. Those that the schema does not have are taken out of it.
    pub fn all(geo: &mut Geo, schema: &Schema) -> Vec<Self> {
        let mut coverings = Vec::new();
        for (name, column) in &mut geo.columns {
            let found = column.covering().and_then(|paths| {
                let sides: Vec<usize> = paths
                    .iter()
                    .map(|path| float_leaf(schema, path))
                    .collect::<Option<_>>()?;
                let (parent, first) = schema.find(&paths[0][..1])?;
                let siblings = (first..first + parent.leaf_count())
                    .filter(|leaf| !sides.contains(leaf))
                    .collect();
                let vertices = Vertices::find(schema, name)?;
                Some(Self {
                    geometry: name.clone(),
                    paths,
                    vertices,
                    sides: sides.try_into().ok()?,
                    siblings,
                    is_planar: column.is_planar(),
                })
            });
            match found {
                Some(covering) => coverings.push(covering),
                None => column.set_covering(None),
            }
        }
        coverings
    }

    /// Makes each row's box hold its geometry. One that misses only by the rounding to FLOAT is widened.
    pub fn complete(&self, batch: &mut Batch, leaves: &[Leaf]) -> Result<()> {
        let boxes = self.boxes(batch, leaves)?;
        for (side, &leaf) in self.sides.iter().enumerate() {
            let (old, max_definition) = (&batch.columns[leaf], leaves[leaf].max_definition());
            let mut values = Stored::empty(leaves[leaf].physical());
            let mut definitions = Vec::with_capacity(batch.rows);
            for (row, bbox) in boxes.iter().enumerate() {
                let definition = old.definition(row, max_definition);
                let stored = old.values.get(row);
                definitions.push(if bbox.is_some() {
                    max_definition
                } else {
                    definition
                });
                let Some(Bbox {
                    xmin,
                    ymin,
                    xmax,
                    ymax,
                }) = *bbox
                else {
                    values.push_plain(stored);
                    continue;
                };
                // With the sign of a minimum turned, each side is a maximum.
                let sign = if side < 2 { -1.0 } else { 1.0 };
                let needed = sign * [xmin, ymin, xmax, ymax][side];
                let given = Some(sign * float(stored))
                    .filter(|given| definition == max_definition && !given.is_nan());
                let is_float = stored.len() == 4;
                let nearest = if is_float {
                    (needed as f32).into()
                } else {
                    needed
                };
                let widened = if nearest < needed {
                    (nearest as f32).next_up().into()
                } else {
                    nearest
                };
                if given.is_some_and(|given| given < nearest.min(needed)) {
                    bail!(
                        "a box in \"{}\" does not hold its geometry in \"{}\"; leave the boxes out in a view to have new ones written, or rename them",
                        self.paths[0][0],
                        self.geometry
                    );
                }
                let side = sign * given.map_or(widened, |given| given.max(widened));
                values.push_plain(
                    &if is_float {
                        u64::from((side as f32).to_bits())
                    } else {
                        side.to_bits()
                    }
                    .to_le_bytes(),
                );
            }
            batch.columns[leaf] = Column::new(values, definitions, Vec::new(), max_definition);
        }
        self.siblings.iter().try_for_each(|&leaf| {
            self.keep_sibling_in_step(&mut batch.columns[leaf], &leaves[leaf], &boxes)
        })
    }

    /// Where a row has gained a box, its other fields are NULL within that.
    fn keep_sibling_in_step(
        &self,
        column: &mut Column,
        leaf: &Leaf,
        boxes: &[Option<Bbox>],
    ) -> Result<()> {
        for (definition, _) in column
            .definitions
            .iter_mut()
            .zip(boxes)
            .filter(|(definition, bbox)| **definition == 0 && bbox.is_some())
        {
            if leaf.max_definition() != 2 || leaf.is_in_list() {
                bail!(
                    "\"{}\" has fields that lindel cannot fill; give the new rows their boxes",
                    self.paths[0][0]
                );
            }
            *definition = 1;
        }
        Ok(())
    }

    /// `None` for a row that has no geometry, or an empty one.
    fn boxes(&self, batch: &Batch, leaves: &[Leaf]) -> Result<Vec<Option<Bbox>>> {
        let of_row = |row: usize| match self.vertices {
            Vertices::Wkb(leaf)
                if batch.columns[leaf].definition(row, i16::MAX)
                    < leaves[leaf].max_definition() =>
            {
                Ok(None)
            }
            Vertices::Wkb(leaf) => match type_and_box(batch.columns[leaf].values.get(row)) {
                Some((code, bbox)) if self.is_planar || matches!(code % 1000, 1 | 4) => Ok(bbox),
                Some(_) => bail!(
                    "\"{}\" has spherical edges and boxes, which hold only points; write lines and polygons apart",
                    self.geometry
                ),
                None => bail!(
                    "\"{}\" holds a value that is no WKB; make the column a GEOMETRY",
                    self.geometry
                ),
            },
            Vertices::Points(axes) => {
                let [[xmin, xmax], [ymin, ymax]] = axes.map(|leaf| {
                    let column = &batch.columns[leaf];
                    let entries = column.start(row)..column.start(row + 1);
                    let present = entries.filter(|&entry| {
                        column.definition(entry, i16::MAX) >= leaves[leaf].max_definition()
                    });
                    let numbers = present.map(|entry| float(column.values.get(entry)));
                    numbers.fold([f64::INFINITY, f64::NEG_INFINITY], |[min, max], number| {
                        [min.min(number), max.max(number)]
                    })
                });
                Ok(Bbox {
                    xmin,
                    ymin,
                    xmax,
                    ymax,
                }
                .non_empty())
            }
        };
        (0..batch.rows).map(of_row).collect()
    }
}

impl Vertices {
    fn find(schema: &Schema, name: &str) -> Option<Self> {
        let index = schema.position(name)?;
        let first: usize = schema.fields[..index].iter().map(Field::leaf_count).sum();
        match schema.fields[index].leaves()[..] {
            [wkb] if wkb.value_type() == Some(ValueType::Geometry) => Some(Self::Wkb(first)),
            [x, y, ..]
                if [x, y]
                    .iter()
                    .all(|axis| axis.value_type() == Some(ValueType::Float { bits: 64 })) =>
            {
                Some(Self::Points([first, first + 1]))
            }
            _ => None,
        }
    }
}

fn float_leaf(schema: &Schema, path: &[impl AsRef<str>]) -> Option<usize> {
    let (field, leaf) = schema.find(path)?;
    matches!(field.value_type()?, ValueType::Float { bits: 32 | 64 }).then_some(leaf)
}
