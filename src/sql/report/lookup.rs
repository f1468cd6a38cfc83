//! A named column in every file, and its statistics in one type, whatever each file's own.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::footers::Footers;
use super::ordinals::{comparable, is_ordered, ordinals};
use crate::host::{Factory, Result, Type, TypeId};
use crate::report::{Axis, Bound, Field, Kind, Ordinal, Part, SchemaError, Source, Span, Target, resolve};

pub struct Lookup<'a> {
    footers: &'a Footers<'a>,
    factory: Factory<'a>,
    /// One for each file; a file without the column reads as NULLs.
    targets: Vec<Option<Rc<Target<'a>>>>,
    pub first: Rc<Target<'a>>,
    /// The types that the statistics have, with their names.
    types: Vec<(&'a str, Type)>,
    pub common: Type,
}

impl<'a> Lookup<'a> {
    pub fn new(footers: &'a Footers<'a>, factory: Factory<'a>, name: &str) -> Result<Self> {
        let mut targets = Vec::new();
        for files in footers.files.chunk_by(|a, b| a.schema == b.schema) {
            targets.extend(std::iter::repeat_n(resolve(&files[0].schema, name).map(Rc::new), files.len()));
        }
        let found = || targets.iter().flatten();
        let Some(first) = found().next().cloned() else {
            return Err(SchemaError::unknown(name, footers.files.first().map_or(&[], |file| &file.schema)).into());
        };
        let unordered = |of: &str| SchemaError::Unordered { name: first.name.clone(), of: of.into() };
        if let Some(target) = found().find(|target| target.sources.is_empty()) {
            return Err(unordered(target.sql_type).into());
        }
        let mut types = Vec::new();
        for name in found().flat_map(|target| &target.sources).map(|source| source.sql_type).collect::<BTreeSet<_>>() {
            let of = factory.parse(name)?;
            is_ordered(&of)?.then_some(()).ok_or_else(|| unordered(name))?;
            types.push((name, of));
        }
        let common = comparable(factory, &types.iter().map(|(_, of)| of.clone()).collect::<Vec<_>>());
        let Some(common) = common.filter(|_| found().all(|target| target.sources.len() == first.sources.len())) else {
            let types = Vec::from_iter(found().map(|target| target.sql_type).collect::<BTreeSet<_>>()).join(" and ");
            return Err(SchemaError::Mixed { name: first.name.clone(), types }.into());
        };
        Ok(Self { footers, factory, targets, first, types, common })
    }

    pub fn field(&self) -> Result<Field<'a>> {
        let axes = (0..self.first.sources.len()).map(|axis| self.axis(axis, &self.common));
        Ok(Field { name: self.first.name.clone(), axes: axes.collect::<Result<_>>()? })
    }

    /// The statistics of one axis, in the order of `common`.
    pub fn axis(&self, axis: usize, common: &Type) -> Result<Axis<'a>> {
        let mut spans = vec![Span::Null; self.footers.groups.len()];
        for (type_name, own) in self.types.iter().filter(|(_, own)| own.id() != TypeId::Null) {
            let (mut texts, mut known) = (Vec::new(), Vec::new());
            for (index, group) in self.footers.groups.iter().enumerate().filter(|(_, group)| group.rows > 0) {
                let source = self.targets[group.file].as_ref().map(|target| &target.sources[axis]);
                let Some(Source { leaves, part, .. }) = source.filter(|source| source.sql_type == *type_name) else {
                    continue;
                };
                let [low, high] = leaves.map(|leaf| self.footers.chunk(group, leaf));
                let (low, high) = (low?, high?);
                match (self.footers.bounds(low, *part)[0], self.footers.bounds(high, *part)[1]) {
                    _ if low.is_all_null => {}
                    (Some(min), Some(max)) => {
                        texts.extend([min, max]);
                        known.push((index, high.has_nan, !high.max_is_exact));
                    }
                    _ => spans[index] = Span::Unknown,
                }
            }
            let values = ordinals(self.factory, &texts, own, common)?;
            let mut bounds = values.into_iter().zip(texts).map(|(value, text)| Bound { value, text });
            for (index, has_nan, max_is_prefix) in known {
                spans[index] = match (bounds.next(), bounds.next()) {
                    // A box across the antimeridian has its minimum above its maximum, and readers do not use it.
                    (Some(min), Some(max)) if min.value <= max.value && max.value != Ordinal::NaN => {
                        Span::Known { min, max, has_nan, max_is_prefix }
                    }
                    _ => Span::Unknown,
                };
            }
        }
        let Source { name, part, .. } = &self.first.sources[axis];
        let kind = match part {
            Part::Values if common.id().is_numeric() => Kind::Number,
            Part::Values => Kind::Other,
            Part::X | Part::Y => Kind::Geometry,
        };
        Ok(Axis { name: name.clone(), kind, spans })
    }
}
