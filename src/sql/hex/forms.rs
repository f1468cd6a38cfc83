//! Calls in which a cell or a point is either two numbers or one value, such as another function's result.
//!
//! Overloads cannot tell the two apart, since DuckDB prefers an untyped parameter to any cast. So each function has one
//! signature that takes anything, and its arguments are matched to its parameters here, where a wrong call gets the cure.

use std::borrow::Cow;

use bytemuck::Pod;

use crate::bail;
use crate::host::{Batch, Bind, Plan, Registry, Result, Signature, Type, TypeId};
use crate::sql::geometry::centres;
use crate::sql::keys::point::with_surplus;

/// A parameter of a `hexcell_*` function.
#[derive(Clone, Copy)]
pub enum Parameter {
    /// With the names of its q and r.
    Cell([&'static str; 2]),
    Point,
    Radius,
    Size,
    Origin,
    MaxRanges,
    MinRadius,
}

pub const AXIAL: [&str; 2] = ["q", "r"];
pub const PLANAR: [&str; 2] = ["x", "y"];
pub const CELL: Parameter = Parameter::Cell(AXIAL);

impl Parameter {
    /// What the signature calls it. A cell or a point has two names, for its two numbers.
    fn names(&self) -> &[&'static str] {
        match self {
            Self::Cell(names) => names,
            Self::Point => &PLANAR,
            Self::Radius => &["radius"],
            Self::Size => &["size"],
            Self::Origin => &["origin"],
            Self::MaxRanges => &["max_ranges"],
            Self::MinRadius => &["min_radius"],
        }
    }

    /// What to call it as one value.
    fn name(&self) -> &'static str {
        match self {
            Self::Cell(_) => "cell",
            Self::Point => "point",
            _ => self.names()[0],
        }
    }

    fn is_optional(self) -> bool {
        matches!(self, Self::Origin | Self::MaxRanges | Self::MinRadius)
    }

    fn takes_number(self, of: &Type) -> bool {
        match self {
            // Text is cast, as DuckDB casts a literal such as 'inf' for its own functions.
            _ if matches!(of.id(), TypeId::Null | TypeId::Varchar) => true,
            Self::Point | Self::Size | Self::Origin => of.id().is_numeric(),
            _ => of.id().is_integer(),
        }
    }

    /// Whether one value of this type will do.
    fn takes(self, of: &Type) -> Result<bool> {
        let numbers = match self {
            Self::Cell(_) => pair_types(of, AXIAL)?,
            Self::Point | Self::Origin if of.id() == TypeId::Geometry => return Ok(true),
            Self::Point | Self::Origin => pair_types(of, PLANAR)?,
            _ => return Ok(self.takes_number(of)),
        };
        Ok(numbers.is_some_and(|numbers| numbers.iter().all(|number| self.takes_number(number))))
    }

    fn cure(self) -> &'static str {
        match self {
            Self::Cell(_) => {
                "a cell is two integers or a STRUCT(q, r), which hexcell_from_xy makes of a point and hexcell_decode \
                 of a key"
            }
            Self::Point => "a point is two numbers, a GEOMETRY or a STRUCT(x, y)",
            Self::Origin => "an origin is a tuple (x, y), a GEOMETRY or a STRUCT(x, y)",
            Self::Radius | Self::MinRadius => "a radius is a whole number of steps",
            Self::Size => "size is the distance from a hexagon's centre to its corners",
            Self::MaxRanges => "it counts ranges",
        }
    }
}

/// Where a call has put a parameter, by the index of its argument.
#[derive(Clone, Copy)]
pub enum Argument {
    Omitted,
    One(usize),
    /// Two numbers, at this index and the next.
    Two(usize),
}

impl Argument {
    pub fn index(self) -> Option<usize> {
        match self {
            Self::Omitted => None,
            Self::One(index) | Self::Two(index) => Some(index),
        }
    }

    /// Its numbers as the type `id`, or zeros if it is omitted.
    pub fn numbers<'a, T: Pod>(self, batch: &'a Batch, id: TypeId) -> Result<Cow<'a, [T]>> {
        match self.index() {
            Some(index) => batch
                .arg(index)?
                .cast(&batch.factory().plain(id)?)?
                .values(),
            None => Ok(vec![T::zeroed(); batch.len()].into()),
        }
    }

    /// The two numbers of a cell or a point, as the type `id`. A STRUCT's fields are found by their `names`.
    pub fn pairs<'a, T: Pod>(
        self,
        batch: &'a Batch,
        names: [&str; 2],
        id: TypeId,
    ) -> Result<[Cow<'a, [T]>; 2]> {
        let Self::One(index) = self else {
            let second = self
                .index()
                .map_or(Self::Omitted, |index| Self::One(index + 1));
            return Ok([self.numbers(batch, id)?, second.numbers(batch, id)?]);
        };
        let (column, number) = (batch.arg(index)?, batch.factory().plain(id)?);
        let parts = match find_fields(column.sql_type(), names)? {
            Some([(first, _), (second, _)]) => vec![
                column.field(first, &number)?,
                column.field(second, &number)?,
            ],
            None => column.parts(2, &number)?,
        };
        Ok([parts[0].values()?, parts[1].values()?])
    }

    /// The x and y of a point. A geometry stands for the centre of its box, and an empty one for NULL.
    pub fn points<'a>(self, batch: &'a Batch) -> Result<[Cow<'a, [f64]>; 2]> {
        if let Self::One(index) = self
            && let column = batch.arg(index)?
            && column.sql_type().id() == TypeId::Geometry
        {
            return Ok(centres(&column, |empty| batch.set_null(empty))?.map(Cow::Owned));
        }
        self.pairs(batch, PLANAR, TypeId::Double)
    }
}

/// The position and type of each named field, if this is a STRUCT that has both.
fn find_fields(of: &Type, names: [&str; 2]) -> Result<Option<[(usize, Type); 2]>> {
    if of.id() != TypeId::Struct {
        return Ok(None);
    }
    let fields = of.fields()?;
    let [first, second] = names.map(|wanted| {
        let position = fields
            .iter()
            .position(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
        Some((position, fields[position].1.clone()))
    });
    Ok(first.zip(second).map(Into::into))
}

/// The types within a pair: NULL, a STRUCT, a tuple, an array, or a list, whose length is checked with its rows.
fn pair_types(of: &Type, names: [&str; 2]) -> Result<Option<Vec<Type>>> {
    Ok(Some(match (of.id(), find_fields(of, names)?) {
        (TypeId::Null, _) => Vec::new(),
        (_, Some(fields)) => fields.map(|(_, of)| of).into(),
        (TypeId::Tuple, _) if of.member_count()? == 2 => {
            of.fields()?.into_iter().map(|(_, of)| of).collect()
        }
        (TypeId::Array, _) if of.array_len()? == 2 => vec![of.element()?],
        (TypeId::List, _) => vec![of.element()?],
        _ => return Ok(None),
    }))
}

/// A function of `N` parameters, which start with a cell or a point.
#[derive(Clone, Copy)]
pub struct Function<const N: usize> {
    pub name: &'static str,
    pub parameters: [Parameter; N],
    pub description: &'static str,
    /// The arguments of an example.
    pub example: &'static str,
    /// The type of the result, if it is a plain one.
    pub returns: TypeId,
}

type Planner<const N: usize> = fn(&Bind, [Argument; N]) -> Result<Plan>;

impl<const N: usize> Function<N> {
    pub fn register_scalar(self, registry: &Registry, plan: Planner<N>) -> Result<()> {
        registry.scalar(self.signature(), move |bind| {
            plan(bind, self.arguments(bind)?)
        })
    }

    pub fn register_list_and_table(self, registry: &Registry, plan: Planner<N>) -> Result<()> {
        registry.list_and_table(self.signature(), move |bind| {
            plan(bind, self.arguments(bind)?)
        })
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.parameters.iter().flat_map(Parameter::names).copied()
    }

    fn signature(self) -> Signature {
        let description = format!("{} Also as `{}`.", self.description, self.short_call());
        let bare = super::signature(self.name, &description, self.example).returns(self.returns);
        with_surplus(self.names().fold(bare, Signature::omissible))
    }

    fn short_call(self) -> String {
        format!(
            "{}({})",
            self.name,
            self.parameters.each_ref().map(Parameter::name).join(", ")
        )
    }

    fn arguments(self, bind: &Bind) -> Result<[Argument; N]> {
        let given = bind.given_types()?;
        // An untyped NULL is the first of two numbers if the rest of the call then fits, and else a whole cell or point.
        let matched = self.match_arguments(&given, true);
        matched
            .or_else(|error| self.match_arguments(&given, false).or(Err(error)))
            .or_else(|error| {
                let names = self.names().collect::<Vec<_>>().join(", ");
                bail!(
                    "{error}; call {}({names}) or {}",
                    self.name,
                    self.short_call()
                )
            })
    }

    fn match_arguments(
        self,
        given: &[Option<&Type>],
        null_is_a_number: bool,
    ) -> Result<[Argument; N]> {
        let at = |index: usize| given.get(index).copied().flatten();
        let mut arguments = [Argument::Omitted; N];
        // The first argument not yet taken, and the place that the signature has for the parameter.
        let (mut next, mut declared) = (0, 0);
        for (parameter, argument) in self.parameters.into_iter().zip(&mut arguments) {
            // After a cell as one value, unnamed arguments come a place early. Named ones are in their own places.
            let index = if at(next).is_some() { next } else { declared };
            declared += parameter.names().len();
            let is_number = |index| {
                at(index).is_some_and(|of| {
                    parameter.takes_number(of) && (null_is_a_number || of.id() != TypeId::Null)
                })
            };
            (*argument, next) = match at(index) {
                None if parameter.is_optional() => (Argument::Omitted, index + 1),
                // A key or a text in the place of the cell or point may have been taken for the first of two numbers.
                None if matches!(parameter, Parameter::Radius | Parameter::Size) => {
                    bail!(
                        "{} is missing: {}, and {}",
                        parameter.name(),
                        parameter.cure(),
                        self.parameters[0].cure()
                    )
                }
                None => bail!("{} is missing: {}", parameter.name(), parameter.cure()),
                _ if parameter.names().len() == 2 && is_number(index) && is_number(index + 1) => {
                    (Argument::Two(index), index + 2)
                }
                Some(of) if parameter.takes(of)? => (Argument::One(index), index + 1),
                Some(of) => {
                    // Where the first of two numbers is right, the fault is in the second.
                    let second =
                        at(index + 1).filter(|_| parameter.names().len() == 2 && is_number(index));
                    let found =
                        second.map_or(of.to_string(), |second| format!("{of} and {second}"));
                    bail!("{} is {found}, but {}", parameter.name(), parameter.cure())
                }
            };
        }
        let taken = arguments.map(|argument| match argument {
            Argument::Omitted => 0,
            Argument::One(_) => 1,
            Argument::Two(_) => 2,
        });
        if given.iter().flatten().count() > taken.iter().sum() {
            bail!("there are too many arguments");
        }
        Ok(arguments)
    }
}
