//! The arguments of `hexxla_key` and `hexxla_key_range`: a family, then one for each [`Part`].

use std::borrow::Cow;

use crate::bail;
use crate::hex::CellKey;
use crate::hex::store::{DAY_NANOS, Facet, Family, Part, Parts, StoreKeyError, Time};
use crate::host::{Batch, Bind, Column, Result, Signature, Type, TypeId};

/// The parts have no declared type, so that one that is left out shows as an untyped NULL.
pub fn with_parts(signature: Signature) -> Signature {
    let signature = signature.untyped(&["family"]);
    Part::ALL
        .into_iter()
        .fold(signature, |signature, part| signature.nullable(part.name()))
}

/// For each part that the call gives, the type to read it as.
#[derive(Clone)]
pub struct PartArgs(Vec<(Part, Type)>);

impl PartArgs {
    pub fn bind(bind: &Bind) -> Result<Self> {
        if !matches!(
            bind.types[0].id(),
            TypeId::Varchar | TypeId::Enum | TypeId::Null
        ) {
            bail!(
                "family is {}; pass its name first and then the parts, as in ('cell', cell := 380)",
                bind.types[0]
            );
        }
        let given = Part::ALL
            .into_iter()
            .zip(&bind.types[1..])
            .filter(|(_, of)| of.id() != TypeId::Null);
        let read_as = |(part, of): (Part, &Type)| {
            let id = match (part, of.id()) {
                (Part::Label | Part::Ulid, TypeId::Varchar | TypeId::Enum) => TypeId::Varchar,
                (Part::Label | Part::Ulid, _) => bail!("{part} is {of}; pass a VARCHAR"),
                // An instant is read as it is stored, and text is refused: a cast would bring in the time zone setting.
                (Part::Time, id) if tick_nanos(id).is_some() => id,
                (Part::Time, _) => {
                    bail!(
                        "{part} is {of}; pass a timestamp or a date, such as TIMESTAMP '2024-03-01 09:00:00'"
                    )
                }
                (_, id) if id.is_integer() => TypeId::HugeInt,
                (Part::Cell | Part::ToCell, _) => {
                    bail!("{part} is {of}; pass an integer key made by hexcell_encode")
                }
                _ => bail!("{part} is {of}; pass an integer"),
            };
            Ok((part, bind.factory.plain(id)?))
        };
        given.map(read_as).collect::<Result<_>>().map(Self)
    }

    /// Calls `write` for each row, but makes a row NULL where a part that its family needs is given as NULL.
    pub fn for_each_row(
        &self,
        batch: &Batch,
        mut write: impl FnMut(usize, Family, Parts) -> Result<()>,
    ) -> Result<()> {
        let names = batch
            .arg(0)?
            .cast(&batch.factory().plain(TypeId::Varchar)?)?;
        let columns = self
            .0
            .iter()
            .map(|(part, of)| PartColumn::read(batch, *part, of))
            .collect::<Result<Vec<_>>>()?;
        let mut previous = None;
        for row in batch.live_rows() {
            let name = names.bytes(row).unwrap_or_default();
            let family = match previous {
                Some((previous_name, family)) if previous_name == name => family,
                _ => Family::named(str::from_utf8(name)?)?,
            };
            previous = Some((name, family));
            let needed = |part| family.required_parts().any(|required| required == part);
            if columns
                .iter()
                .any(|given| given.column.is_null(row) && needed(given.part))
            {
                batch.set_null(row);
                continue;
            }
            let mut parts = Parts::default();
            columns
                .iter()
                .filter(|given| !given.column.is_null(row))
                .try_for_each(|given| given.fill(row, &mut parts))?;
            write(row, family, parts)?;
        }
        Ok(())
    }
}

fn tick_nanos(id: TypeId) -> Option<i64> {
    match id {
        TypeId::Date => Some(DAY_NANOS),
        TypeId::TimestampS => Some(1_000_000_000),
        TypeId::TimestampMs => Some(1_000_000),
        TypeId::Timestamp | TypeId::TimestampTz => Some(1_000),
        TypeId::TimestampNs | TypeId::TimestampTzNs => Some(1),
        _ => None,
    }
}

struct PartColumn<'a> {
    part: Part,
    column: Column<'a>,
    /// Integers, or times in nanoseconds; empty for text.
    numbers: Cow<'a, [i128]>,
}

impl<'a> PartColumn<'a> {
    fn read(batch: &'a Batch, part: Part, of: &Type) -> Result<Self> {
        let column = batch.nullable_arg(1 + part as usize)?.cast(of)?;
        let nanos =
            |ticks: i64| i128::from(ticks) * i128::from(tick_nanos(of.id()).unwrap_or_default());
        let numbers = match of.id() {
            TypeId::Varchar => Cow::default(),
            TypeId::HugeInt => column.values()?,
            TypeId::Date => column
                .values::<i32>()?
                .iter()
                .map(|&days| nanos(days.into()))
                .collect(),
            _ => column.values()?.iter().copied().map(nanos).collect(),
        };
        Ok(Self {
            part,
            column,
            numbers,
        })
    }

    fn fill(&self, row: usize, parts: &mut Parts<'a>) -> Result<()> {
        let (number, text) = (
            || self.numbers[row],
            || self.column.bytes(row).map(str::from_utf8).transpose(),
        );
        match self.part {
            Part::Cell => parts.cell = Some(CellKey::new(number())?),
            Part::ToCell => parts.to_cell = Some(CellKey::new(number())?),
            Part::Facet => parts.facet = Some(Facet::new(number())?),
            Part::Label => parts.label = text()?,
            Part::Ulid => parts.ulid = text()?,
            Part::Time => match Time::new(number()) {
                Some(time) => parts.time = Some(time),
                None => return Err(StoreKeyError::Time(self.column.value(row)?.to_string()).into()),
            },
            Part::CommitSeq => match number().try_into() {
                Ok(commit_seq) => parts.commit_seq = Some(commit_seq),
                Err(_) => bail!("commit_seq is {}; pass 0 to {}", number(), u64::MAX),
            },
        }
        Ok(())
    }
}
