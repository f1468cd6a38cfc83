//! What a user asks to cluster by, and how that becomes the axes of a source.
//!
//! A query is written before the columns of its source are known. So the request travels in it as JSON, and functions
//! inside the query look its names up when DuckDB binds them.

use serde::{Deserialize, Serialize};

use super::axes::{Axes, Shape, check_column_count};
use super::internal;
use super::source::name_list;
use crate::bail;
use crate::host::{Bind, Error, Plan, Registry, Result, Type, TypeId};
use crate::pruning::{Axis, MAX_AXES, Workload, may_name, resolve};
use crate::sql::names::quote_identifier;

/// One column may have this many times the say of another.
const GREATEST_WEIGHT_RATIO: f64 = 1000.0;

pub fn register(registry: &Registry) -> Result<()> {
    let request = internal("__lindel_request", "what to cluster by, and the names that it needs");
    registry.scalar(request.untyped(&["caller", "columns", "filters", "recorded"]), plan_request)?;
    let wants = internal("__lindel_wants", "whether a column may hold one of the names");
    registry.scalar(wants.typed(&["names", "column"], TypeId::Varchar).returns(TypeId::Boolean), plan_wants)?;
    let check = internal("__lindel_check", "refuses a request that the columns of a row cannot serve");
    registry.scalar(check.untyped(&["request", "row"]).returns(TypeId::Boolean), |bind| {
        Request::of_argument(bind, 0)?.resolve(&bind.types[1])?;
        Ok(Plan::new(bind.factory.plain(TypeId::Boolean)?, |_, output| {
            output.values::<u8>().map(|slots| slots.fill(1))
        }))
    })
}

/// What to cluster by.
#[derive(Serialize, Deserialize)]
pub struct Request {
    /// The function that the user called, which errors name.
    pub caller: String,
    /// Names as the user wrote them, each with its weight.
    columns: Vec<(String, f32)>,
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
    /// From a call's argument `columns`: a name, a list of names, or a struct of weights such as `{day: 3, shop: 1}`.
    pub fn bind(bind: &Bind, caller: &str, columns: usize, recorded: Option<Workload>) -> Result<Self> {
        let caller = caller.to_owned();
        if recorded.is_some() && bind.constant(columns)?.is_null() {
            return Ok(Self { caller, columns: Vec::new(), recorded });
        }
        let columns = match bind.types[columns].id() {
            TypeId::Struct => weighted_names(bind, columns)?,
            _ => name_list(bind, columns, "['pickup_time', 'fare']")?.into_iter().map(|name| (name, 1.0)).collect(),
        };
        check_column_count(columns.len())?;
        Ok(Self { caller, columns, recorded: None })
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
        let recorded = self.recorded.iter().flat_map(|workload| &workload.axes).map(|axis| quoted_path(&axis.path));
        serde_json::Value::from_iter(self.columns.iter().map(|(name, _)| name.clone()).chain(recorded)).to_string()
    }

    /// The workload on a source whose columns are the fields of `row`, as far as it is known before any row is read.
    pub fn resolve(&self, row: &Type) -> Result<Workload> {
        self.workload(&fields_of(row)?).map_err(|error| error.in_caller(&self.caller))
    }

    fn workload(&self, fields: &[Field]) -> Result<Workload> {
        if let Some(recorded) = &self.recorded {
            return axes_of(recorded, fields).map(|_| recorded.clone());
        }
        let mut axes: Vec<Axis> = Vec::new();
        for (name, weight) in &self.columns {
            let Field { path, logical_type, .. } = find(fields, name)?;
            if axes.iter().any(|axis| axis.path == *path) {
                bail!(
                    "the column \"{name}\" is named twice; name it once, with a weight if it matters more: {{a: 3, b: 1}}"
                );
            }
            let shape =
                Shape::of(logical_type).map_err(|error| Error::new(format_args!("the column \"{name}\": {error}")))?;
            axes.extend(shape.parts().iter().map(|&part| Axis { path: path.clone(), part, weight: *weight }));
        }
        let workload = Workload::of_axes(axes);
        axes_of(&workload, fields).map(|_| workload)
    }
}

/// How to read a workload's axes from the [`fields_of`] a row.
pub fn axes_of(workload: &Workload, fields: &[Field]) -> Result<Axes> {
    if !(1..=MAX_AXES).contains(&workload.axes.len()) {
        bail!("{} axes cannot be clustered by; name 1 to 8 columns", workload.axes.len());
    }
    let mut axes = Axes::new();
    for axis in &workload.axes {
        let Field { indices, logical_type, .. } = find(fields, &quoted_path(&axis.path))?;
        axes.push(indices.clone(), logical_type, axis.part)?;
    }
    Ok(axes)
}

/// The fields of a struct, each before those within it.
pub fn fields_of(row: &Type) -> Result<Vec<Field>> {
    fn add(fields: &mut Vec<Field>, parent: &Type, path: &[String], indices: &[usize]) -> Result<()> {
        for (index, (name, logical_type)) in parent.fields()?.into_iter().enumerate() {
            let (path, indices) = ([path, &[name]].concat(), [indices, &[index]].concat());
            fields.push(Field { path: path.clone(), indices: indices.clone(), logical_type: logical_type.clone() });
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
        let columns: Vec<&str> =
            fields.iter().filter(|field| field.path.len() == 1).map(|field| &*field.path[0]).collect();
        let hint = match name.contains(['(', '+', '*', '/', ':']) {
            true => ", or give the expression a name in a view or CTE",
            false => "",
        };
        bail!("there is no column \"{}\"; name one of {}{hint}", name.trim_matches('"'), columns.join(", "))
    };
    Ok(&fields[index])
}

fn quoted_path(path: &[String]) -> String {
    path.iter().map(|step| quote_identifier(step)).collect::<Vec<_>>().join(".")
}

/// The fields of a struct of weights, scaled so that the greatest is 1.
fn weighted_names(bind: &Bind, index: usize) -> Result<Vec<(String, f32)>> {
    let (value, fields) = (bind.constant(index)?, bind.types[index].fields()?);
    let weight = |(value, (_, logical_type)): (&crate::host::Value, &(String, Type))| {
        value.double().ok().filter(|weight| logical_type.id().is_numeric() && weight.is_normal() && *weight > 0.0)
    };
    let weights: Vec<f64> = value.children()?.iter().zip(&fields).filter_map(weight).collect();
    let greatest = weights.iter().copied().fold(0.0, f64::max);
    if weights.len() < fields.len().max(1) || weights.iter().any(|weight| weight * GREATEST_WEIGHT_RATIO < greatest) {
        bail!(
            "columns is {value}; give each a weight above 0, none over {GREATEST_WEIGHT_RATIO} times another, as in \
             {{day: 3, shop: 1}}"
        );
    }
    Ok(fields.into_iter().zip(weights).map(|((name, _), weight)| (name, (weight / greatest) as f32)).collect())
}

/// For a pragma, whose statements may learn the recorded workload only as they run.
fn plan_request(bind: &Bind) -> Result<Plan> {
    let (caller, recorded) = (bind.constant(0)?.to_string(), bind.constant(3)?);
    let recorded = (!recorded.is_null()).then(|| serde_json::from_str(&recorded.to_string())).transpose()?;
    let request = Request::bind(bind, &caller, 1, recorded).map_err(|error| error.in_caller(&caller))?;
    let texts = [request.names_json(), request.to_json()];
    Ok(Plan::new(
        bind.factory.record(&[("names", TypeId::Varchar), ("request", TypeId::Varchar)])?,
        move |batch, output| {
            let mut fields = output.fields::<2>()?.into_iter().zip(&texts);
            fields.try_for_each(|(mut field, text)| {
                (0..batch.len()).try_for_each(|row| field.set_bytes(row, text.as_bytes()))
            })
        },
    ))
}

fn plan_wants(bind: &Bind) -> Result<Plan> {
    Ok(Plan::new(bind.factory.plain(TypeId::Boolean)?, |batch, output| {
        let (names, columns, slots) = (batch.arg(0)?, batch.arg(1)?, output.values::<u8>()?);
        for row in batch.live_rows() {
            let names: Vec<String> = serde_json::from_slice(names.bytes(row).unwrap_or_default())?;
            let column = String::from_utf8_lossy(columns.bytes(row).unwrap_or_default());
            slots[row] = names.iter().any(|name| may_name(name, &column)).into();
        }
        Ok(())
    }))
}
