//! A named column in every file, and its statistics in one type, whatever each file's own.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rayon::prelude::*;

use super::Dataset;
use super::chunk::{Bound, Chunk, LeafType};
use super::file::File;
use super::ordinals::{bound_ordinals, bound_texts, comparable, is_binary, is_ordered};
use super::partitions::KeyValues;
use super::schema::{AXIS_NAMES, Place, Stored, Target};
use crate::bail;
use crate::host::{Error, Result, Type, TypeId};
use crate::parquet_io::{Footer, ValueType};
use crate::pruning::{
    Axis, AxisType, Extent, Float, Ordinal, Page, Part, Span, no_such_stored_column, resolve,
};
use crate::sql::filters::threads;
use crate::sql::layout::request::quoted_path;
use crate::sql::values::axis_type;

/// The page indexes of this many files are held at a time.
const INDEXES_AT_ONCE: usize = 64;

/// A column, a struct's field or a partition key.
pub struct Lookup<'a> {
    dataset: &'a Dataset<'a>,
    /// What the name stands for in the first file that has it.
    first: Rc<Target<'a>>,
    holder: Holder<'a>,
    /// The types that the statistics have, by name.
    types: BTreeMap<&'a str, Type>,
    /// The type that holds them all.
    pub common: Type,
}

/// Where the statistics are.
enum Holder<'a> {
    /// A target for each file; a file without the column reads as NULLs.
    Footers(Vec<Option<Rc<Target<'a>>>>),
    /// The number of a partition key, and its value in each partition.
    Paths(usize, KeyValues<'a>),
}

/// A leaf with a page index in one file.
struct Indexed<'a> {
    footer: &'a Footer,
    leaf: usize,
    leaf_type: LeafType,
    sql_type: &'a str,
    /// The statistics of the file's row groups, and the number of the first among those of all files.
    groups: Vec<Chunk<'a>>,
    first_group: usize,
}

/// A chunk, and the name of the type that its bounds are written in.
type TypedChunk<'a> = (Chunk<'a>, &'a str);

impl<'a> Lookup<'a> {
    /// Finds a name as a user typed it.
    pub fn new(dataset: &'a Dataset<'a>, name: &str) -> Result<Self> {
        let (factory, partitions) = (dataset.factory, &dataset.partitions);
        // As in DuckDB's scan, a folder's value hides a column of the same name.
        let keys: Vec<_> = partitions.keys.iter().map(std::slice::from_ref).collect();
        if let Some(key) = resolve(&keys, name) {
            let (sql_type, values) = partitions.typed(factory, key)?;
            let (path, common) = (keys[key].to_vec(), factory.parse(sql_type)?);
            let first = Rc::new(Target {
                path,
                sql_type,
                collation: None,
                axes: vec![Vec::new()],
                only_axis: None,
            });
            let types = [(sql_type, common.clone())].into();
            return Ok(Self {
                dataset,
                first,
                holder: Holder::Paths(key, values),
                types,
                common,
            });
        }

        let (mut targets, mut found) = (Vec::new(), Vec::new());
        for files in dataset.files.chunk_by(File::is_like) {
            let target = files[0].schema.target(factory, name)?.map(Rc::new);
            found.extend(target.clone());
            targets.extend(std::iter::repeat_n(target, files.len()));
        }
        let first = found
            .first()
            .cloned()
            .ok_or_else(|| unknown(dataset, name))?;
        let (types, common) = stored_types(dataset, &found)?;
        Ok(Self {
            dataset,
            first,
            holder: Holder::Footers(targets),
            types,
            common,
        })
    }

    /// Finds one axis of a workload.
    pub fn of_axis(dataset: &'a Dataset<'a>, axis: &Axis) -> Result<Self> {
        let side = [Part::X, Part::Y]
            .iter()
            .position(|&part| part == axis.part)
            .map(|side| AXIS_NAMES[side].into());
        Self::of_path(
            dataset,
            &axis.path.iter().cloned().chain(side).collect::<Vec<_>>(),
        )
    }

    /// Finds a column, and then the struct fields below it.
    pub fn of_path(dataset: &'a Dataset<'a>, path: &[String]) -> Result<Self> {
        Self::new(dataset, &quoted_path(path))
    }

    /// The name as the files spell it.
    pub fn name(&self) -> String {
        if self.dims() == 1 {
            self.axis_name(0)
        } else {
            self.first.path.join(".")
        }
    }

    /// 2 for a geometry, a box or a point, and otherwise 1.
    pub fn dims(&self) -> usize {
        self.first.axes.len()
    }

    /// One of its axes, as a workload that names it has it.
    pub fn axis(&self, axis: usize) -> Axis {
        let part = self
            .side(axis)
            .map_or(Part::Value, |side| [Part::X, Part::Y][side]);
        Axis {
            path: self.first.path.clone(),
            part,
            weight: 1.0,
        }
    }

    /// The name of one axis, such as `geom.x`.
    pub fn axis_name(&self, axis: usize) -> String {
        let steps = self
            .first
            .path
            .iter()
            .map(String::as_str)
            .chain(self.side(axis).map(|side| AXIS_NAMES[side]));
        steps.collect::<Vec<_>>().join(".")
    }

    /// 0 for the x of a geometry or a box, and 1 for its y.
    fn side(&self, axis: usize) -> Option<usize> {
        if self.dims() == 2 {
            Some(axis)
        } else {
            self.first.only_axis
        }
    }

    /// What its axes are like. Those of a column that can hold only NULL are taken for integers.
    pub fn axis_type(&self) -> Result<AxisType> {
        match self.common.id() {
            TypeId::Null => axis_type(&self.dataset.factory.plain(TypeId::Integer)?),
            _ => axis_type(&self.common),
        }
    }

    /// Its number among the partition keys, if it is one.
    pub fn partition_key(&self) -> Option<usize> {
        if let Holder::Paths(key, _) = self.holder {
            Some(key)
        } else {
            None
        }
    }

    /// Whether it is a geometry, a box or a point, or one axis of those.
    pub fn is_spatial(&self) -> bool {
        self.side(0).is_some()
    }

    /// Whether its type is GEOMETRY.
    pub fn is_geometry(&self) -> bool {
        self.first.sql_type == "GEOMETRY"
    }

    /// Whether a page index would help: DuckDB uses none for a struct's field or a geometry.
    pub fn can_skip_pages(&self) -> bool {
        self.axis(0).skips_pages()
    }

    /// The collation of a string column, unless that is the order of bytes which statistics have.
    pub fn collation(&self) -> Option<&'a str> {
        let collation = self
            .first
            .collation
            .unwrap_or(&self.dataset.settings.default_collation);
        (self.common.id() == TypeId::Varchar && !is_binary(collation)).then_some(collation)
    }

    /// The stored statistics of each row group on one axis.
    pub fn chunks(&self, axis: usize) -> Result<Vec<TypedChunk<'a>>> {
        let mut chunks = Vec::with_capacity(self.dataset.groups.len());
        for (index, file) in self.dataset.files.iter().enumerate() {
            let constant =
                |chunk| std::iter::repeat_n((chunk, self.first.sql_type), file.group_rows.len());
            match &self.holder {
                Holder::Paths(_, values) => chunks.extend(constant(
                    match values[self.dataset.partitions.of_file[index]] {
                        None => Chunk::ALL_NULL,
                        value => Chunk {
                            min: value.map(Bound::Text),
                            max: value.map(Bound::Text),
                            may_have_nulls: false,
                            ..Chunk::UNKNOWN
                        },
                    },
                )),
                Holder::Footers(targets) => match &targets[index] {
                    Some(target) if target.sql_type != "\"NULL\"" => {
                        chunks.extend(best_chunks(file, &target.axes[axis])?)
                    }
                    _ => chunks.extend(constant(Chunk::ALL_NULL)),
                },
            }
        }
        Ok(chunks)
    }

    /// What a scan knows of each row group on one axis, in the order of `common`.
    pub fn group_spans(&self, axis: usize, common: &Type) -> Result<Vec<Span<Ordinal>>> {
        let mut spans = self.spans(&self.chunks(axis)?, common)?;
        if self.collation().is_some() {
            spans
                .iter_mut()
                .filter(|span| span.extent != Extent::Empty)
                .for_each(|span| span.extent = Extent::Unknown);
        }
        Ok(spans)
    }

    /// The pages that a scan can skip by, in the order of their rows.
    pub fn pages(&self, common: &Type) -> Result<Vec<Page<Ordinal>>> {
        let Holder::Footers(targets) = &self.holder else {
            return Ok(Vec::new());
        };
        if !self.can_skip_pages()
            || self.collation().is_some()
            || self.dataset.settings.ignores_pages
        {
            return Ok(Vec::new());
        }
        let mut leaves = Vec::new();
        let mut first_group = 0;
        for (file, target) in self.dataset.files.iter().zip(targets) {
            if let Some(target) = target
                && let Place {
                    leaves: [leaf, _],
                    sql_type,
                    ..
                } = target.axes[0][0]
                && let Some((footer, leaf_type)) = file.indexed(leaf)
            {
                let groups = file.chunks(leaf, Stored::Values)?;
                leaves.push(Indexed {
                    footer,
                    leaf,
                    leaf_type,
                    sql_type,
                    groups,
                    first_group,
                });
            }
            first_group += file.group_rows.len();
        }
        if leaves.is_empty() {
            return Ok(Vec::new());
        }
        let factory = self.dataset.factory;
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads(factory)?.min(leaves.len()))
            .build()?;
        let mut pages = Vec::new();
        for leaves in leaves.chunks(INDEXES_AT_ONCE) {
            let read = |indexed: &Indexed| indexed.footer.with_page_index(&factory, indexed.leaf);
            let footers: Vec<Footer> =
                pool.install(|| leaves.par_iter().map(read).collect::<Result<_>>())?;
            pages.extend(self.pages_of(leaves, &footers, common)?);
        }
        Ok(pages)
    }

    /// `footers` have the page index of each of `leaves`.
    fn pages_of(
        &self,
        leaves: &[Indexed],
        footers: &[Footer],
        common: &Type,
    ) -> Result<Vec<Page<Ordinal>>> {
        let mut starts = Vec::new();
        let mut chunks = Vec::new();
        for (indexed, footer) in leaves.iter().zip(footers) {
            for (group, (whole, rows)) in indexed.groups.iter().zip(footer.group_rows()).enumerate()
            {
                let Some(pages) = footer
                    .page_bounds(group, indexed.leaf)
                    .filter(|_| whole.is_known())
                else {
                    continue;
                };
                // A damaged index may list any rows.
                let mut pages: Vec<_> = pages.filter(|&(first_row, _)| first_row < rows).collect();
                pages.sort_by_key(|&(first_row, _)| first_row);
                pages.dedup_by_key(|&mut (first_row, _)| first_row);
                for (first_row, bounds) in pages {
                    let mut chunk = indexed.leaf_type.page_chunk(bounds);
                    // Any page may hold the NaN of its group.
                    if self.may_hold_nan(whole)
                        && let Some(Bound::Bits(value_type, bits)) = &mut chunk.max
                    {
                        // All ones are a NaN in either width.
                        *bits = if matches!(value_type, ValueType::Float { .. }) {
                            -1
                        } else {
                            *bits
                        };
                    }
                    starts.push((indexed.first_group + group, first_row));
                    chunks.push((chunk, indexed.sql_type));
                }
            }
        }
        let spans = self.spans(&chunks, common)?;
        Ok(starts
            .into_iter()
            .zip(spans)
            .map(|((group, first_row), span)| Page {
                group,
                first_row,
                span,
            })
            .collect())
    }

    /// Reads the bounds of some chunks, those of each type at once, and places them in the order of `common`.
    pub fn spans(&self, chunks: &[TypedChunk], common: &Type) -> Result<Vec<Span<Ordinal>>> {
        let blank = |(chunk, _): &TypedChunk| Span {
            extent: if chunk.is_all_null {
                Extent::Empty
            } else {
                Extent::Unknown
            },
            may_have_nulls: chunk.may_have_nulls,
        };
        let mut spans: Vec<_> = chunks.iter().map(blank).collect();
        for (type_name, own) in &self.types {
            let (mut units, mut bounds) = (Vec::new(), Vec::new());
            for (unit, (chunk, _)) in chunks
                .iter()
                .enumerate()
                .filter(|(_, (_, sql_type))| sql_type == type_name)
            {
                if let Chunk {
                    min: Some(min),
                    max: Some(max),
                    is_all_null: false,
                    ..
                } = *chunk
                {
                    units.push(unit);
                    bounds.extend([min, max]);
                }
            }
            let mut values =
                bound_ordinals(self.dataset.factory, &bounds, own, common)?.into_iter();
            for unit in units {
                let (Some(min), Some(max)) = (values.next(), values.next()) else {
                    break;
                };
                spans[unit].extent = self.extent(&chunks[unit].0, min, max);
            }
        }
        Ok(spans)
    }

    /// The minimum and the maximum of each chunk as text; empty where it has none.
    pub fn texts(&self, chunks: &[TypedChunk]) -> Result<Vec<[String; 2]>> {
        let ends = || chunks.iter().map(|(chunk, _)| [chunk.min, chunk.max]);
        let mut texts = bound_texts(
            self.dataset.factory,
            &ends().flatten().flatten().collect::<Vec<_>>(),
        )?
        .into_iter();
        Ok(ends()
            .map(|ends| ends.map(|end| end.and_then(|_| texts.next()).unwrap_or_default()))
            .collect())
    }

    /// What DuckDB's own scan does not make of these statistics, if there is anything.
    pub fn caveat(&self) -> Result<Option<String>> {
        let Holder::Footers(targets) = &self.holder else {
            return Ok(None);
        };
        let name = self.first.path.join(".");
        for (file, target) in self
            .dataset
            .files
            .iter()
            .zip(targets)
            .filter(|_| self.is_geometry())
        {
            let Some(places) = target.as_ref().map(|target| &target.axes[0]) else {
                continue;
            };
            let leaf = places[0].leaves[0];
            let (boxes, values) = (
                file.chunks(leaf, Stored::BoxX)?,
                file.chunks(leaf, Stored::Values)?,
            );
            if places.len() > 1 && !boxes.is_empty() && !boxes.iter().any(Chunk::is_known) {
                return Ok(Some(format!(
                    "DuckDB skips by the covering of {name} only if a filter names its fields"
                )));
            }
            // Only a missing count of NULLs makes the two differ.
            if boxes
                .iter()
                .zip(values)
                .any(|(own, value)| own.is_known() && own.may_have_nulls != value.may_have_nulls)
            {
                return Ok(Some(format!(
                    "DuckDB ignores the box statistics of {name}, which come without a count of NULLs"
                )));
            }
        }
        Ok(None)
    }

    fn may_hold_nan(&self, chunk: &Chunk) -> bool {
        let is_float = matches!(self.common.id(), TypeId::Float | TypeId::Double);
        chunk
            .has_nan
            .unwrap_or(is_float && self.dataset.settings.can_have_nan)
    }

    /// Where a chunk's values lie, given its stored bounds.
    fn extent(&self, chunk: &Chunk, min: Ordinal, max: Ordinal) -> Extent<Ordinal> {
        let float = |value| Ordinal::Float(Float::new(value));
        match (min, max) {
            (min, Ordinal::Text(prefix)) if !chunk.max_is_exact => Extent::Known {
                min,
                max: Ordinal::above_prefix(&prefix),
            },
            // Only geometries that are all empty, which no box meets, leave their bounds as they start out.
            (min, max) if [&min, &max] == [&float(f64::INFINITY), &float(f64::NEG_INFINITY)] => {
                Extent::Empty
            }
            // A box across the antimeridian starts in the east and ends in the west.
            (east @ Ordinal::Float(_), west)
                if east > west && east != float(f64::NAN) && self.side(0) == Some(0) =>
            {
                Extent::Split(Box::new([
                    [float(f64::NEG_INFINITY), west],
                    [east, float(f64::INFINITY)],
                ]))
            }
            (min, max) if min > max => Extent::Unknown,
            (min, max @ Ordinal::Float(_))
                if self.may_hold_nan(chunk) && max != float(f64::NAN) =>
            {
                Extent::Split(Box::new([[min, max], [float(f64::NAN), float(f64::NAN)]]))
            }
            (min, max) => Extent::Known { min, max },
        }
    }
}

/// For each row group of a file, the statistics in the first of these places that has any.
fn best_chunks<'a>(file: &File<'a>, places: &[Place<'a>]) -> Result<Vec<TypedChunk<'a>>> {
    let mut best: Vec<TypedChunk> = Vec::new();
    for &Place {
        leaves: [min_leaf, max_leaf],
        stored,
        sql_type,
    } in places
    {
        let mut chunks = file.chunks(max_leaf, stored)?;
        if min_leaf != max_leaf {
            chunks
                .iter_mut()
                .zip(file.chunks(min_leaf, stored)?)
                .for_each(|(chunk, low)| chunk.min = low.min);
        }
        for (group, chunk) in chunks.into_iter().enumerate() {
            match best.get_mut(group) {
                Some(earlier) if !earlier.0.is_known() && chunk.is_known() => {
                    *earlier = (chunk, sql_type)
                }
                Some(_) => {}
                None => best.push((chunk, sql_type)),
            }
        }
    }
    Ok(best)
}

/// The types of the targets' statistics by name, and the one type that holds them all. There is at least one target.
fn stored_types<'a>(
    dataset: &Dataset,
    targets: &[Rc<Target<'a>>],
) -> Result<(BTreeMap<&'a str, Type>, Type)> {
    let name = targets[0].path.join(".");
    let unordered = |sql_type: &str| {
        let sql_type = dataset
            .factory
            .parse(sql_type)
            .map_or_else(|_| sql_type.into(), |parsed| parsed.to_string());
        Error::new(format_args!(
            "the column \"{name}\" is {sql_type}, which has no minimum and maximum; name a number, time, string or \
             geometry, or a struct's field as in bbox.xmin"
        ))
    };
    if let Some(target) = targets.iter().find(|target| target.axes.is_empty()) {
        return Err(unordered(target.sql_type));
    }
    let mut types = BTreeMap::new();
    for Place { sql_type, .. } in targets.iter().flat_map(|target| &target.axes).flatten() {
        if !types.contains_key(sql_type) {
            let parsed = dataset.factory.parse(sql_type).ok().filter(is_ordered);
            types.insert(*sql_type, parsed.ok_or_else(|| unordered(sql_type))?);
        }
    }
    let common = comparable(
        dataset.factory,
        &types.values().cloned().collect::<Vec<_>>(),
    );
    match common.filter(|_| {
        targets
            .iter()
            .all(|target| target.axes.len() == targets[0].axes.len())
    }) {
        Some(common) => Ok((types, common)),
        None => {
            let types = Vec::from_iter(
                targets
                    .iter()
                    .map(|target| target.sql_type)
                    .collect::<BTreeSet<_>>(),
            );
            bail!(
                "the column \"{name}\" is {} in different files; report on files that agree",
                types.join(" and ")
            )
        }
    }
}

/// The error for a name that no file has.
fn unknown(dataset: &Dataset, name: &str) -> Error {
    const SHOWN: usize = 30;
    let leaves = dataset
        .files
        .iter()
        .take(1)
        .flat_map(|file| file.schema.leaves())
        .map(|(path, _)| path.join("."));
    let mut known: Vec<String> = leaves
        .chain(dataset.partitions.keys.iter().cloned())
        .collect();
    if known.len() > SHOWN {
        known.splice(SHOWN.., ["...".into()]);
    }
    Error::new(no_such_stored_column(name, &known))
}
