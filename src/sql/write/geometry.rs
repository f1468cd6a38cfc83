//! Keeps the meaning of geometry columns: what to declare of them, and which columns that takes.

use serde_json::Value as Json;

use crate::bail;
use crate::footer::geo::{Column, Geo};
use crate::host::{Result, Type, TypeId};
use crate::sql::names::{quote_identifier, quote_literal};

/// GeoArrow's encodings, by the number of lists round their points.
const ENCODINGS: [&[&str]; 4] = [
    &["point"],
    &["linestring", "multipoint"],
    &["polygon", "multilinestring"],
    &["multipolygon"],
];
const SIDES: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];

/// Changes to `SELECT *`, each as an expression and the name of its column.
#[derive(Default)]
pub struct Edits {
    pub replaced: Vec<(String, String)>,
    pub added: Vec<(String, String)>,
}

/// What to declare of these columns, given what their files declared; `None` if there is nothing.
pub fn declare(
    columns: &[(String, Type)],
    declared: Option<Geo>,
    edits: &mut Edits,
) -> Result<Option<Geo>> {
    let mut geo = declared.unwrap_or_default();
    let is_stored = |name: &str| columns.iter().any(|column| column.0 == name);
    geo.columns.retain(|name, _| is_stored(name));
    for column in geo
        .columns
        .values_mut()
        .filter(|column| !column.covering().is_some_and(is_stored))
    {
        column.others.remove("covering");
    }
    for (name, logical_type) in columns
        .iter()
        .filter(|column| column.1.id() == TypeId::Geometry)
    {
        let is_declared = geo.columns.contains_key(name);
        let column = geo.columns.entry(name.clone()).or_insert_with(Column::wkb);
        match crs_of(logical_type).as_deref() {
            None if !is_declared => drop(column.others.insert("crs".into(), Json::Null)),
            None | Some("OGC:CRS84") => {}
            Some(_) if column.others.get("crs").is_some_and(Json::is_object) => {}
            Some(crs) => match serde_json::from_str(crs) {
                Ok(Json::Object(projjson)) => {
                    drop(column.others.insert("crs".into(), projjson.into()))
                }
                _ if column.is_planar() => drop(column.others.insert("crs".into(), crs.into())),
                _ => bail!(
                    "the column \"{name}\" has spherical edges and the CRS {crs}; give it one in PROJJSON"
                ),
            },
        }
        // DuckDB would call the column planar in the schema, and give it planar statistics.
        if !column.is_planar() {
            edits.replaced.push((
                format!("st_aswkb({})", quote_identifier(name)),
                name.clone(),
            ));
        } else if let (None, Some(Json::String(crs))) =
            (crs_of(logical_type), column.others.get("crs"))
        {
            // DuckDB forgets a name that it does not know as it reads a file.
            edits.replaced.push((
                format!(
                    "st_setcrs({}, {})",
                    quote_identifier(name),
                    quote_literal(crs)
                ),
                name.clone(),
            ));
        }
    }
    if !geo.columns.contains_key(&geo.primary_column) {
        let Some((first, _)) = columns
            .iter()
            .find(|column| geo.columns.contains_key(&column.0))
        else {
            return Ok(None);
        };
        geo.primary_column = first.clone();
    }
    Ok(Some(geo))
}

/// Refuses rows that bring a CRS to a column with none, or with one that DuckDB forgot as it read the file: the union
/// would drop it. DuckDB itself refuses two that it knows.
pub fn check_same_crs(
    name: &str,
    together: &Type,
    own: &Type,
    declared: Option<&Geo>,
) -> Result<()> {
    let (None, Some(new)) = (crs_of(together), crs_of(own)) else {
        return Ok(());
    };
    let old = declared
        .and_then(|geo| geo.columns.get(name)?.others.get("crs")?.as_str())
        .unwrap_or("none");
    if !old.eq_ignore_ascii_case(&new) {
        bail!(
            "the rows differ in the CRS of the geometry column \"{name}\", {old} and {new:.80}; convert \
             them to one, or keep them apart"
        );
    }
    Ok(())
}

/// Gives every row of the primary column a box: a new column, or values for rows that came without.
pub fn cover(
    caller: &str,
    columns: &[(String, Type)],
    geo: &mut Geo,
    edits: &mut Edits,
) -> Result<()> {
    let find = |name: &str| {
        columns
            .iter()
            .find(|column| column.0.eq_ignore_ascii_case(name))
    };
    let taken: Vec<String> = geo
        .columns
        .values()
        .filter_map(Column::covering)
        .map(str::to_owned)
        .collect();
    let name = &geo.primary_column;
    let Some(column) = geo
        .columns
        .get_mut(name)
        .filter(|column| column.lies_within_vertices())
    else {
        return Ok(());
    };
    let Some(boxes) =
        find(name).and_then(|(_, logical_type)| boxes_of(name, logical_type, &column.encoding))
    else {
        return Ok(());
    };
    if let Some((covering, logical_type)) = column.covering().and_then(find) {
        edits.replaced.extend(
            filled(covering, logical_type, &boxes)?.map(|filled| (filled, covering.clone())),
        );
        return Ok(());
    }
    // A table that was loaded from GeoParquet has the boxes, but no footer to say so.
    let usual_names = ["bbox".to_owned(), format!("{name}_bbox")];
    for (covering, logical_type) in usual_names.iter().filter_map(|name| find(name)) {
        if let Some(filled) =
            filled(covering, logical_type, &boxes)?.filter(|_| !taken.contains(covering))
        {
            let refusal = quote_literal(&format!(
                "{caller}: a box in \"{covering}\" does not hold its geometry in \"{name}\"; leave the boxes out in a \
                 view to have new ones written, or rename them"
            ));
            let checked = format!(
                "CASE WHEN {} THEN error({refusal}) ELSE {filled} END",
                sticks_out(&boxes, covering)
            );
            edits.replaced.push((checked, covering.clone()));
            column.set_covering(covering);
            return Ok(());
        }
    }
    let mut names = usual_names
        .into_iter()
        .chain((2..).map(|number| format!("{name}_bbox_{number}")));
    let free = names
        .find(|name| find(name).is_none())
        .expect("the names have no end");
    column.set_covering(&free);
    edits.added.push((boxes, free));
    Ok(())
}

/// SQL for whether a box reaches beyond the one in the column `covering`, in that column's precision.
fn sticks_out(boxes: &str, covering: &str) -> String {
    let stored = quote_identifier(covering);
    let side = |side: &str| {
        let beyond = if side.ends_with("min") { "<" } else { ">" };
        format!("cast_to_type(__lindel_box.{side}, ({stored}).{side}) {beyond} ({stored}).{side}")
    };
    format!(
        "list_transform([{boxes}], lambda __lindel_box: {})[1]",
        SIDES.map(side).join(" OR ")
    )
}

/// SQL for the box of each geometry, which is NULL for an empty one.
fn boxes_of(name: &str, logical_type: &Type, encoding: &str) -> Option<String> {
    let column = quote_identifier(name);
    if logical_type.id() == TypeId::Geometry {
        return Some(format!("lindel_bbox({column})"));
    }
    let lists = ENCODINGS
        .iter()
        .position(|names| names.contains(&encoding))?;
    let points = if lists == 0 {
        format!("[{column}]")
    } else {
        (1..lists).fold(column, |inner, _| format!("flatten({inner})"))
    };
    let side = |side: &str| {
        let (axis, end) = side.split_at(1);
        format!(
            "list_{end}([__lindel_point.{axis} FOR __lindel_point IN {points} IF NOT isnan(__lindel_point.{axis})])"
        )
    };
    let fields = SIDES
        .map(|name| format!("{name}: {}", side(name)))
        .join(", ");
    Some(format!(
        "CASE WHEN {} IS NOT NULL THEN {{{fields}}} END",
        side("xmin")
    ))
}

/// SQL for the column `covering` with the boxes, rounded outwards, where it is NULL. `None` if it is no struct of sides.
fn filled(covering: &str, logical_type: &Type, boxes: &str) -> Result<Option<String>> {
    let fields = if logical_type.id() == TypeId::Struct {
        logical_type.fields()?
    } else {
        Vec::new()
    };
    let side = |side: &&str| {
        let outwards = if side.ends_with("min") { "-inf" } else { "inf" };
        match fields.iter().find(|field| field.0 == *side)?.1.id() {
            TypeId::Float => Some(format!(
                "{side}: nextafter(({boxes}).{side}::FLOAT, '{outwards}'::FLOAT)"
            )),
            TypeId::Double => Some(format!("{side}: ({boxes}).{side}")),
            _ => None,
        }
    };
    let Some(sides) = SIDES.iter().map(side).collect::<Option<Vec<String>>>() else {
        return Ok(None);
    };
    let fitted = format!(
        "CASE WHEN ({boxes}) IS NOT NULL THEN {{{}}} END",
        sides.join(", ")
    );
    let stored = quote_identifier(covering);
    Ok(Some(format!(
        "coalesce({stored}, cast_to_type({fitted}, {stored}))"
    )))
}

/// DuckDB spells the type `GEOMETRY('…')`, with the CRS's id if it knows that, and otherwise with its definition.
fn crs_of(geometry: &Type) -> Option<String> {
    Some(
        geometry
            .to_string()
            .strip_prefix("GEOMETRY('")?
            .strip_suffix("')")?
            .replace("''", "'"),
    )
}
