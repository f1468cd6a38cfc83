//! GeoParquet's footer key, `geo`: what it says of several files together, and of each new one.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use super::thrift::{Struct, Value};
use super::{Footer, Keys, id};
use crate::geometry::Bbox;

pub const KEY: &[u8] = b"geo";
/// The first version with coverings and GeoArrow's encodings.
const VERSION: &str = "1.1.0";
/// By their codes in WKB, from 1.
const TYPE_NAMES: [&str; 7] = [
    "Point",
    "LineString",
    "Polygon",
    "MultiPoint",
    "MultiLineString",
    "MultiPolygon",
    "GeometryCollection",
];

#[derive(Debug, thiserror::Error)]
#[error(
    "the files differ in the {0} of the geometry column \"{1}\"; convert them to one, or keep them apart"
)]
pub struct Conflict(&'static str, String);

/// The value of the key. What we have no need to understand passes through.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Geo {
    pub primary_column: String,
    pub columns: BTreeMap<String, Column>,
    #[serde(flatten)]
    others: Map<String, Json>,
}

/// One geometry column.
#[derive(Clone, Serialize, Deserialize)]
pub struct Column {
    pub encoding: String,
    /// Empty if unknown.
    #[serde(default)]
    geometry_types: BTreeSet<String>,
    /// Among them `crs`, which means longitude and latitude if it is absent, and nothing if it is null. Until a file is
    /// written it may also be a name, for COPY to look up.
    #[serde(flatten)]
    pub others: Map<String, Json>,
}

impl Geo {
    /// What a file declares, in its key or by Parquet's own types. DuckDB reads a GEOGRAPHY as a plain geometry.
    pub fn of_footer(footer: &Footer) -> Option<Self> {
        let keys = footer.keys();
        let mut geo = Self::of_keys(&keys);
        for element in footer.metadata.children(id::SCHEMA) {
            let logical_type = |id| element.child(id::LOGICAL_TYPE)?.child(id);
            let Some(spatial) = logical_type(id::GEOMETRY).or(logical_type(id::GEOGRAPHY)) else {
                continue;
            };
            let name = String::from_utf8_lossy(element.binary(id::NAME).unwrap_or_default());
            let column = geo
                .get_or_insert_default()
                .columns
                .entry(name.into())
                .or_insert_with(Column::wkb);
            if logical_type(id::GEOGRAPHY).is_some() {
                column.others.entry("edges").or_insert("spherical".into());
            }
            let crs = spatial
                .binary(id::CRS)
                .filter(|crs| !matches!(*crs, b"" | b"OGC:CRS84"));
            if let Some(crs) =
                crs.filter(|_| !column.others.get("crs").is_some_and(Json::is_object))
            {
                // PROJJSON, the footer key that holds it, or a name.
                let crs = crs
                    .strip_prefix(b"projjson:")
                    .and_then(|key| keys.get(key))
                    .map_or(crs, Vec::as_slice);
                let projjson = serde_json::from_slice(crs).ok().filter(Json::is_object);
                column.others.insert(
                    "crs".into(),
                    projjson.unwrap_or_else(|| String::from_utf8_lossy(crs).into()),
                );
            }
        }
        geo
    }

    fn of_keys(keys: &Keys) -> Option<Self> {
        serde_json::from_slice(keys.get(KEY)?).ok()
    }

    /// What holds of the rows of both. The primary column is that of `self`.
    pub fn merge(mut self, other: Self) -> Result<Self, Conflict> {
        for (name, theirs) in other.columns {
            let ours = self
                .columns
                .entry(name.clone())
                .or_insert_with(|| theirs.clone());
            let meanings = [
                ("encoding", ours.encoding == theirs.encoding),
                ("CRS", ours.crs_identity() == theirs.crs_identity()),
                ("edges", ours.edges() == theirs.edges()),
                (
                    "epoch",
                    ours.others.get("epoch") == theirs.others.get("epoch"),
                ),
            ];
            if let Some((what, _)) = meanings.into_iter().find(|&(_, is_equal)| !is_equal) {
                return Err(Conflict(what, name));
            }
            match theirs.geometry_types.is_empty() || ours.geometry_types.is_empty() {
                true => ours.geometry_types.clear(),
                false => ours.geometry_types.extend(theirs.geometry_types),
            }
            // A claim such as an orientation or a covering holds only if both make it.
            ours.others
                .retain(|key, value| key == "crs" || theirs.others.get(key) == Some(value));
        }
        Ok(self)
    }

    /// Whether COPY has to write a key of its own, since only DuckDB can turn a CRS's name into PROJJSON.
    pub fn has_named_crs(&self) -> bool {
        self.columns
            .values()
            .any(|column| column.others.get("crs").is_some_and(Json::is_string))
    }

    /// The key's value for a new file, with the extent and the types that its row groups' statistics show.
    pub fn to_json(&self, footer: &Footer) -> Vec<u8> {
        let mut geo = self.clone();
        geo.others.insert("version".into(), VERSION.into());
        let written = Self::of_keys(&footer.keys()).unwrap_or_default();
        for (name, column) in &mut geo.columns {
            if let Some(crs) = column.others.get_mut("crs").filter(|crs| crs.is_string()) {
                *crs = written
                    .columns
                    .get(name)
                    .and_then(|written| written.others.get("crs"))
                    .cloned()
                    .into();
            }
            let (extent, types) = footer.geometry_statistics(name);
            column.others.remove("bbox");
            if let Some(Bbox {
                xmin,
                ymin,
                xmax,
                ymax,
            }) = extent.non_empty()
                && (xmin + ymin + xmax + ymax).is_finite()
            {
                column
                    .others
                    .insert("bbox".into(), json!([xmin, ymin, xmax, ymax]));
            }
            if !types.is_empty() {
                column.geometry_types = types
                    .into_iter()
                    .map(type_name)
                    .collect::<Option<_>>()
                    .unwrap_or_default();
            }
        }
        serde_json::to_vec(&geo).expect("it is plain data")
    }
}

impl Column {
    /// A column of WKB in longitude and latitude, with planar edges.
    pub fn wkb() -> Self {
        Self {
            encoding: "WKB".into(),
            geometry_types: BTreeSet::new(),
            others: Map::new(),
        }
    }

    /// Whether edges are straight lines between their coordinates.
    pub fn is_planar(&self) -> bool {
        self.edges() == "planar"
    }

    /// Whether the box round a geometry's vertices holds all of it. An arc on the sphere may bulge out.
    pub fn lies_within_vertices(&self) -> bool {
        let types = &self.geometry_types;
        self.is_planar() || (!types.is_empty() && types.iter().all(|name| name.contains("Point")))
    }

    /// The column that holds each row's box.
    pub fn covering(&self) -> Option<&str> {
        self.others
            .get("covering")?
            .pointer("/bbox/xmin/0")?
            .as_str()
    }

    /// Declares a struct column with the usual four fields.
    pub fn set_covering(&mut self, column: &str) {
        let fields = ["xmin", "ymin", "xmax", "ymax"]
            .map(|field| (field.to_owned(), json!([column, field])));
        self.others
            .insert("covering".into(), json!({"bbox": Map::from_iter(fields)}));
    }

    fn edges(&self) -> &str {
        self.others
            .get("edges")
            .and_then(Json::as_str)
            .unwrap_or("planar")
    }

    /// Two releases of PROJ describe one system in different words, but give it the same id.
    fn crs_identity(&self) -> Json {
        let default = json!({"authority": "OGC", "code": "CRS84"});
        self.others
            .get("crs")
            .map_or(default, |crs| crs.get("id").unwrap_or(crs).clone())
    }
}

impl Footer {
    /// The box round a column's geometries, and their codes in WKB.
    fn geometry_statistics(&self, name: &str) -> (Bbox, BTreeSet<i64>) {
        let chunks = self
            .metadata
            .children(id::ROW_GROUPS)
            .flat_map(|group| group.children(id::CHUNKS));
        let is_named = |metadata: &&Struct| matches!(metadata.list(id::PATH), [Value::Binary(step)] if step == name.as_bytes());
        let named = chunks
            .filter_map(|chunk| chunk.child(id::CHUNK_METADATA))
            .filter(is_named);
        let (mut extent, mut types) = (Bbox::EMPTY, BTreeSet::new());
        for statistics in named.filter_map(|metadata| metadata.child(id::GEO_STATISTICS)) {
            let sides = [1, 2, 3, 4].map(|side| statistics.child(id::GEO_BOX)?.double(side));
            if let [Some(xmin), Some(xmax), Some(ymin), Some(ymax)] = sides {
                extent.extend(Bbox {
                    xmin,
                    ymin,
                    xmax,
                    ymax,
                });
            }
            let code = |value: &Value| {
                if let Value::Integer(_, code) = value {
                    Some(*code)
                } else {
                    None
                }
            };
            types.extend(statistics.list(id::GEO_TYPES).iter().filter_map(code));
        }
        (extent, types)
    }
}

/// `None` for a type with M, which this version has no name for.
fn type_name(code: i64) -> Option<String> {
    let name = TYPE_NAMES.get(usize::try_from(code % 1000 - 1).ok()?)?;
    Some(format!("{name}{}", ["", " Z"].get(code as usize / 1000)?))
}
