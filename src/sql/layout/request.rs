//! What a user asks to cluster by, and how that becomes the axes of a source.
//!
//! A query is written before the columns of its source are known. So the request travels in it as JSON, and functions
//! inside the query look its names up when DuckDB binds them.

use serde::{Deserialize, Serialize};

use super::axes::{Axes, Shape, check_column_count};
use super::examples::read_examples;
use super::internal;
use super::source::name_list;
use crate::bail;
use crate::dataset::Source;
use crate::filters::{Digest, Names};
use crate::host::{Bind, Error, Factory, Plan, Registry, Result, Type, TypeId};
use crate::pruning::{Axis, Example, MAX_AXES, Workload, may_name, no_such_column, resolve};
use crate::sql::filters::{constant_filter_texts, threads};
use crate::sql::names::quote_identifier;

/// One column may have this many times the say of another.
const GREATEST_WEIGHT_RATIO: f64 = 1000.0;

pub fn register(registry: &Registry) -> Result<()> {
    let wants = internal(
        "__lindel_wants",
        "whether a column may hold one of the names",
    );
    registry.scalar(
        wants
            .typed(&["names", "column"], TypeId::Varchar)
            .returns(TypeId::Boolean),
        plan_wants,
    )?;
    let check = internal(
        "__lindel_check",
        "refuses a request that the columns of a row cannot serve",
    );
    registry.scalar(
        check.untyped(&["request", "row"]).returns(TypeId::Boolean),
        |bind| {
            Request::of_argument(bind, 0)?.check(bind.factory, &bind.types[1])?;
            Ok(Plan::new(
                bind.factory.plain(TypeId::Boolean)?,
                |_, output| output.values::<u8>().map(|slots| slots.fill(1)),
            ))
        },
    )
}

/// What to cluster by.
#[derive(Serialize, Deserialize)]
pub struct Request {
    /// The function that the user called, which errors name.
    pub caller: String,
    /// Names as the user wrote them, each with its weight.
    columns: Vec<(String, f32)>,
    /// A sample of the filters, and what their statements may call the source.
    filters: Option<(Digest, Names)>,
    /// From the footer of a file that was clustered before. It counts only if nothing else is asked for.
    recorded: Option<Workload>,
}

/// A column of a source, or a struct field within one.
pub struct Field {
    path: Vec<String>,
    indices: Vec<usize>,
    logical_type: Type,
}

impl AsRef<[String]> for Field {
    fn as_ref(&self) -> &[String] {
        &self.path
    }
}

impl Request {
    /// From a call's arguments `columns` and `filters`. The first is a name, a list of names, or a struct of weights such
    /// as `{day: 3, shop: 1}`. `names` is what the filters may call the source. Without any, the table whose
    /// columns fit the filters best stands for it.
    pub fn bind(
        bind: &Bind,
        caller: &str,
        names: Option<Names>,
        [columns, filters]: [Option<usize>; 2],
        recorded: Option<Workload>,
    ) -> Result<Self> {
        let given = |index: Option<usize>| match index {
            Some(index) if !bind.constant(index)?.is_null() => Ok::<_, Error>(Some(index)),
            _ => Ok(None),
        };
        let columns = match given(columns)? {
            None => Vec::new(),
            Some(index) if bind.types[index].id() == TypeId::Struct => weighted_names(bind, index)?,
            Some(index) => name_list(bind, index, "['pickup_time', 'fare']")?
                .into_iter()
                .map(|name| (name, 1.0))
                .collect(),
        };
        check_column_count(columns.len())?;
        let texts = given(filters)?
            .map(|index| constant_filter_texts(bind, index))
            .transpose()?
            .unwrap_or_default();
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let filters = match texts.is_empty() {
            true => None,
            false => Some((
                Digest::new(&texts, threads(bind.factory)?)?,
                names.unwrap_or(Names::Files(Vec::new())),
            )),
        };
        let recorded = match (columns.is_empty() && filters.is_none(), recorded) {
            (true, None) => bail!(
                "there is nothing to cluster by; pass columns, such as ['day', 'shop'], or filters, such as ['shop = 7']"
            ),
            (is_needed, recorded) => recorded.filter(|_| is_needed),
        };
        Ok(Self {
            caller: caller.into(),
            columns,
            filters,
            recorded,
        })
    }

    /// For the clustering that a footer records.
    pub fn of_record(caller: &str, recorded: Workload) -> Self {
        Self {
            caller: caller.into(),
            columns: Vec::new(),
            filters: None,
            recorded: Some(recorded),
        }
    }

    /// From an argument that holds [`Self::to_json`].
    pub fn of_argument(bind: &Bind, index: usize) -> Result<Self> {
        Ok(serde_json::from_str(&bind.constant(index)?.to_string())?)
    }

    /// The request as it travels in a query.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a request is plain data")
    }

    /// A JSON list of every name that the request may need.
    pub fn names_json(&self) -> String {
        let recorded = self
            .recorded
            .iter()
            .flat_map(|workload| &workload.axes)
            .map(|axis| quoted_path(&axis.path));
        let filtered = self
            .filters
            .iter()
            .flat_map(|(digest, _)| &digest.names)
            .map(|name| quote_identifier(name));
        let named = self.columns.iter().map(|(name, _)| name.clone());
        serde_json::Value::from_iter(named.chain(filtered).chain(recorded)).to_string()
    }

    /// What is known before any row is read of a source whose columns are the fields of `row`: the workload with every
    /// axis that it may need, and the filters as examples on those.
    pub fn resolve(&self, factory: Factory, row: &Type) -> Result<(Workload, Vec<Example>)> {
        self.resolve_some(factory, row, usize::MAX)
    }

    /// Fails as [`Self::resolve`] would. One filter of each kind nearly always settles that, and gives the axes.
    pub fn check(&self, factory: Factory, row: &Type) -> Result<Vec<Axis>> {
        Ok(self
            .resolve_some(factory, row, 1)
            .or_else(|_| self.resolve(factory, row))?
            .0
            .axes)
    }

    fn resolve_some(
        &self,
        factory: Factory,
        row: &Type,
        of_each_kind: usize,
    ) -> Result<(Workload, Vec<Example>)> {
        let resolve = || {
            let mut workload = self.workload(&fields_of(row)?)?;
            let Some((digest, names)) = &self.filters else {
                return Ok((workload, Vec::new()));
            };
            let entries: Vec<_> = digest
                .kinds
                .iter()
                .flat_map(|kind| kind.iter().take(of_each_kind))
                .collect();
            let examples = read_examples(factory, &entries, names, row, &mut workload)?;
            Ok((workload, examples))
        };
        resolve().map_err(|error: Error| error.in_caller(&self.caller))
    }

    fn workload(&self, fields: &[Field]) -> Result<Workload> {
        if let Some(recorded) = &self.recorded {
            return axes_of(recorded, fields).map(|_| recorded.clone());
        }
        let mut axes: Vec<Axis> = Vec::new();
        for (name, weight) in &self.columns {
            let Field {
                path, logical_type, ..
            } = find(fields, name)?;
            if axes.iter().any(|axis| axis.path == *path) {
                bail!(
                    "the column \"{name}\" is named twice; name it once, with a weight if it matters more: {{a: 3, b: 1}}"
                );
            }
            let shape = Shape::of(logical_type)
                .map_err(|error| Error::new(format_args!("the column \"{name}\": {error}")))?;
            axes.extend(shape.parts().iter().map(|&part| Axis {
                path: path.clone(),
                part,
                weight: *weight,
            }));
        }
        Ok(Workload::of_axes(axes))
    }
}

/// How to read a workload's axes from the [`fields_of`] a row.
pub fn axes_of(workload: &Workload, fields: &[Field]) -> Result<Axes> {
    if !(1..=MAX_AXES).contains(&workload.axes.len()) {
        bail!(
            "{} axes cannot be clustered by; name 1 to 8 columns",
            workload.axes.len()
        );
    }
    candidate_axes(workload, fields)
}

/// The same for a workload that has yet to be cut down to the most axes.
pub fn candidate_axes(workload: &Workload, fields: &[Field]) -> Result<Axes> {
    let mut axes = Axes::new();
    for axis in &workload.axes {
        let Field {
            indices,
            logical_type,
            ..
        } = find(fields, &quoted_path(&axis.path))?;
        axes.push(indices.clone(), logical_type, axis.part)?;
    }
    Ok(axes)
}

/// The fields of a struct, each before those within it.
pub fn fields_of(row: &Type) -> Result<Vec<Field>> {
    fn add(
        fields: &mut Vec<Field>,
        parent: &Type,
        path: &[String],
        indices: &[usize],
    ) -> Result<()> {
        for (index, (name, logical_type)) in parent.fields()?.into_iter().enumerate() {
            let (path, indices) = ([path, &[name]].concat(), [indices, &[index]].concat());
            fields.push(Field {
                path: path.clone(),
                indices: indices.clone(),
                logical_type: logical_type.clone(),
            });
            if logical_type.id() == TypeId::Struct {
                add(fields, &logical_type, &path, &indices)?;
            }
        }
        Ok(())
    }
    if row.id() != TypeId::Struct {
        bail!("the row is {row}; call lindel_cluster instead");
    }
    let mut fields = Vec::new();
    add(&mut fields, row, &[], &[]).map(|()| fields)
}

fn find<'a>(fields: &'a [Field], name: &str) -> Result<&'a Field> {
    let Some(index) = resolve(fields, name) else {
        let columns: Vec<&str> = fields
            .iter()
            .filter(|field| field.path.len() == 1)
            .map(|field| &*field.path[0])
            .collect();
        bail!("{}", no_such_column(name, &columns))
    };
    Ok(&fields[index])
}

/// What statements may call a source.
pub fn names_of(source: &Source) -> Names {
    if source.is_files() {
        Names::Files(source.names.clone())
    } else {
        Names::Tables(source.names.clone())
    }
}

/// A column or a struct's field as SQL.
pub fn quoted_path(path: &[String]) -> String {
    path.iter()
        .map(|step| quote_identifier(step))
        .collect::<Vec<_>>()
        .join(".")
}

/// The fields of a struct of weights, scaled so that the greatest is 1.
fn weighted_names(bind: &Bind, index: usize) -> Result<Vec<(String, f32)>> {
    let (value, fields) = (bind.constant(index)?, bind.types[index].fields()?);
    let weight = |(value, (_, logical_type)): (&crate::host::Value, &(String, Type))| {
        value
            .double()
            .ok()
            .filter(|weight| logical_type.id().is_numeric() && weight.is_normal() && *weight > 0.0)
    };
    let weights: Vec<f64> = value
        .children()?
        .iter()
        .zip(&fields)
        .filter_map(weight)
        .collect();
    let greatest = weights.iter().copied().fold(0.0, f64::max);
    if weights.len() < fields.len().max(1)
        || weights
            .iter()
            .any(|weight| weight * GREATEST_WEIGHT_RATIO < greatest)
    {
        bail!(
            "columns is {value}; give each a weight above 0, none over {GREATEST_WEIGHT_RATIO} times another, as in \
             {{day: 3, shop: 1}}"
        );
    }
    Ok(fields
        .into_iter()
        .zip(weights)
        .map(|((name, _), weight)| (name, (weight / greatest) as f32))
        .collect())
}

fn plan_wants(bind: &Bind) -> Result<Plan> {
    Ok(Plan::new(
        bind.factory.plain(TypeId::Boolean)?,
        |batch, output| {
            let (names, columns, slots) = (batch.arg(0)?, batch.arg(1)?, output.values::<u8>()?);
            for row in batch.live_rows() {
                let names: Vec<String> =
                    serde_json::from_slice(names.bytes(row).unwrap_or_default())?;
                let column = String::from_utf8_lossy(columns.bytes(row).unwrap_or_default());
                slots[row] = names.iter().any(|name| may_name(name, &column)).into();
            }
            Ok(())
        },
    ))
}
