//! From a request to the leaves of a Parquet schema that its axes are read from.

use std::sync::Arc;

use crate::host::{Factory, Result, Type};
use crate::parquet_io::{Field, Schema, ValueType};
use crate::pruning::{Axis, AxisType, Example, Part, Workload};
use crate::rewrite::AxisSource;
use crate::sql::layout::axes::Shape;
use crate::sql::layout::request::{Request, candidate_axes, fields_of};

/// A request, held against some columns.
#[derive(Clone)]
pub struct ResolvedAxes {
    /// With all axes that the examples restrict.
    pub workload: Workload,
    pub examples: Arc<[Example]>,
    pub types: Vec<AxisType>,
    row: Type,
}

/// The columns of a schema and the partition keys, as a SQL struct.
pub fn row_type(factory: Factory, schema: &Schema, keys: &[Field]) -> Result<Type> {
    factory.parse(&Field::sql_struct(schema.fields.iter().chain(keys)))
}

impl ResolvedAxes {
    /// `row` is a [`row_type`].
    pub fn new(factory: Factory, request: &Request, row: Type) -> Result<Self> {
        let (workload, examples) = request.resolve(factory, &row)?;
        let types = candidate_axes(&workload, &fields_of(&row)?)?.fitted_types();
        Ok(Self {
            workload,
            examples: examples.into(),
            types,
            row,
        })
    }

    /// Where rows of this schema have each axis.
    pub fn sources(&self, schema: &Schema) -> Result<Vec<AxisSource>> {
        let source = |(axis, axis_type): (&Axis, &AxisType)| {
            Ok(self
                .source(schema, axis)?
                .unwrap_or(AxisSource::Absent(axis_type.kind)))
        };
        self.workload
            .axes
            .iter()
            .zip(&self.types)
            .map(source)
            .collect()
    }

    /// The examples, without their terms on axes that have no [`Self::sources`]. Those skip whole files or none.
    pub fn examples_on(&self, sources: &[AxisSource]) -> Arc<[Example]> {
        let is_stored = |axis: usize| !matches!(sources[axis], AxisSource::Absent(_));
        if (0..sources.len()).all(is_stored) {
            return self.examples.clone();
        }
        let on_stored = |example: &Example| Example {
            scan: example.scan.on_axes(|axis| is_stored(axis).then_some(axis)),
            ..*example
        };
        self.examples.iter().map(on_stored).collect()
    }

    fn source(&self, schema: &Schema, axis: &Axis) -> Result<Option<AxisSource>> {
        let find = |path: &[String]| schema.find(&schema.spell(path)?);
        let Some((field, leaf)) = find(&axis.path) else {
            return Ok(None);
        };
        Ok(match field.value_type() {
            Some(ValueType::Null) => None,
            Some(ValueType::Geometry) => Some(AxisSource::Geometry(leaf, axis.part)),
            Some(_) => Some(AxisSource::Leaf(leaf)),
            None => {
                let sides = self
                    .sides(axis)?
                    .map(|side| Some(find(&[&axis.path[..], &[side?]].concat())?.1));
                sides[0]
                    .zip(sides[1])
                    .map(|ends| AxisSource::Middle(ends.into()))
            }
        })
    }

    /// The names of the fields of a box or a point between which an axis lies.
    fn sides(&self, axis: &Axis) -> Result<[Option<String>; 2]> {
        let mut own = self.row.clone();
        for step in &axis.path {
            match own
                .fields()?
                .into_iter()
                .find(|(name, _)| name.to_lowercase() == step.to_lowercase())
            {
                Some((_, field)) => own = field,
                None => return Ok([None, None]),
            }
        }
        let Shape::Box(places) = Shape::of(&own)? else {
            return Ok([None, None]);
        };
        let fields = own.fields()?;
        Ok(places[usize::from(axis.part == Part::Y)].map(|place| Some(fields[place].0.clone())))
    }
}
