//! `hexxla_key`, `hexxla_key_range` and `hexxla_parse_key`: the byte keys of HexxlaDB.

use bytemuck::Pod;

use super::parts::{PartArgs, with_parts};
use super::signature;
use crate::bail;
use crate::hex::CellKey;
use crate::hex::store::{self, Facet, Family, Part, Parts, Time};
use crate::host::{Batch, Output, Plan, Registry, Result, TypeId};

pub fn register(registry: &Registry) -> Result<()> {
    let description = "The bytes of a HexxlaDB key, from its family and that family's parts.";
    let key = signature(
        "hexxla_key",
        description,
        "'tag', label := 'forest', cell := 380",
    );
    registry.scalar(with_parts(key).returns(TypeId::Blob), |bind| {
        let (arguments, mut key) = (PartArgs::bind(bind)?, Vec::new());
        Ok(Plan::new(
            bind.factory.plain(TypeId::Blob)?,
            move |batch, mut output| {
                arguments.for_each_row(batch, |row, family, parts| {
                    family.write_key(parts, &mut key)?;
                    output.set_bytes(row, &key)
                })
            },
        ))
    })?;

    let description = "The bytes STRUCT(lo, hi) between which lie the HexxlaDB keys that start with the given parts.";
    let range = signature("hexxla_key_range", description, "'tag', label := 'forest'");
    registry.scalar(with_parts(range), |bind| {
        let (arguments, mut buffer) = (PartArgs::bind(bind)?, Vec::new());
        Ok(Plan::new(bind.factory.record(&[("lo", TypeId::Blob), ("hi", TypeId::Blob)])?, move |batch, output| {
            let mut fields = output.fields::<2>()?;
            arguments.for_each_row(batch, |row, family, parts| {
                if family.sorts_cells() && parts.cell.is_some() && parts.to_cell.is_none() {
                    bail!(
                        "no one range holds the seams of a cell, as each is filed under the lower of its two cells; \
                         pass to_cell too, such as each key of hexcell_ring, or pass neither and filter the family"
                    );
                }
                let bounds = family.write_range(parts, &mut buffer)?;
                fields.iter_mut().zip(bounds).try_for_each(|(field, bound)| field.set_bytes(row, bound))
            })
        }))
    })?;

    let description =
        "The family and parts of a HexxlaDB key, as a STRUCT; the parts that it lacks are NULL.";
    let parse = signature(
        "hexxla_parse_key",
        description,
        "'seam/01ARZ3NDEKTSV4RRFFQ69G5FAV'::BLOB",
    );
    registry.scalar(parse.untyped(&["key"]), |bind| {
        if !matches!(
            bind.types[0].id(),
            TypeId::Blob | TypeId::Varchar | TypeId::Null
        ) {
            bail!(
                "the key is {}; pass a BLOB, or give a cell's key to hexcell_decode",
                bind.types[0]
            );
        }
        let parts = Part::ALL.map(|part| (part.name(), parsed_type(part)));
        Ok(Plan::new(
            bind.factory
                .record(&[&[("family", TypeId::Varchar)], &parts[..]].concat())?,
            write_parsed,
        ))
    })
}

fn parsed_type(part: Part) -> TypeId {
    match part {
        Part::Cell | Part::ToCell | Part::CommitSeq => TypeId::UBigInt,
        Part::Facet => TypeId::UTinyInt,
        Part::Label | Part::Ulid => TypeId::Varchar,
        Part::Time => TypeId::TimestampNs,
    }
}

fn write_parsed(batch: &Batch, output: Output) -> Result<()> {
    let keys = batch.arg(0)?.cast(&batch.factory().plain(TypeId::Blob)?)?;
    let (mut families, mut rows) = (vec![None; batch.len()], vec![Parts::default(); batch.len()]);
    for row in batch.live_rows() {
        let (family, parts) = store::parse(keys.bytes(row).unwrap_or_default())?;
        (families[row], rows[row]) = (Some(family), parts);
    }
    let [family, cell, to_cell, facet, label, ulid, time, commit_seq] = output.fields()?;
    write_texts(family, &families, |family| family.map(Family::name))?;
    write_numbers(cell, &rows, |parts| parts.cell.map(CellKey::get))?;
    write_numbers(to_cell, &rows, |parts| parts.to_cell.map(CellKey::get))?;
    write_numbers(facet, &rows, |parts| parts.facet.map(Facet::get))?;
    write_texts(label, &rows, |parts| parts.label)?;
    write_texts(ulid, &rows, |parts| parts.ulid)?;
    write_numbers(time, &rows, |parts| parts.time.map(Time::nanos))?;
    write_numbers(commit_seq, &rows, |parts| parts.commit_seq)
}

fn write_numbers<T: Pod>(
    mut field: Output,
    rows: &[Parts],
    value: impl Fn(&Parts) -> Option<T>,
) -> Result<()> {
    field.set_nulls(|row| value(&rows[row]).is_none())?;
    field
        .values()?
        .iter_mut()
        .zip(rows)
        .for_each(|(slot, parts)| *slot = value(parts).unwrap_or(T::zeroed()));
    Ok(())
}

fn write_texts<R>(mut field: Output, rows: &[R], text: impl Fn(&R) -> Option<&str>) -> Result<()> {
    field.set_nulls(|row| text(&rows[row]).is_none())?;
    let mut texts = rows
        .iter()
        .enumerate()
        .filter_map(|(row, value)| Some((row, text(value)?)));
    texts.try_for_each(|(row, text)| field.set_bytes(row, text.as_bytes()))
}
