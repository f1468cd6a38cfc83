//! GeoParquet's footer key, `geo`: what it says of several files together, and of each new one.

use std::collections::{BTreeMap, BTreeSet};

use parquet::basic::LogicalType;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use super::Shapes;
use crate::bail;
use crate::error::Result;
use crate::geometry::Bbox;
use crate::parquet_io::{Keys, Schema};

pub const KEY: &[u8] = b"geo";
/// The fields of a box.
pub const SIDES: [&str; 4] = ["xmin", "ymin", "xmax", "ymax"];
/// The first version with coverings and GeoArrow's encodings.
const VERSION: &str = "1.1.0";
/// What a column means. All else that the key says of it is a claim about its rows.
const MEANINGS: [&str; 4] = ["crs", "edges", "algorithm", "epoch"];

/// The value of the key. What we have no need to understand passes through.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Geo {
    pub primary_column: String,
    pub columns: BTreeMap<String, Column>,
    #[serde(flatten)]
    others: Map<String, Json>,
    /// Whether the footer has the key. Otherwise only Parquet's own types say this much.
    #[serde(skip)]
    pub is_stored: bool,
}

/// One geometry column.
#[derive(Clone, Serialize, Deserialize)]
pub struct Column {
    pub encoding: String,
    /// Empty if unknown.
    #[serde(default)]
    geometry_types: BTreeSet<String>,
    /// Among them `crs`, which means longitude and latitude if it is absent, and nothing if it is null. Until a file is
    /// written it may also be a name.
    #[serde(flatten)]
    others: Map<String, Json>,
    /// It comes from a table, which says nothing of edges or an epoch, and may leave its CRS open.
    #[serde(skip)]
    is_from_table: bool,
}

impl Geo {
    /// What a file declares, in its key or by Parquet's own types. It marks the key's columns of WKB in the schema.
    pub fn of_file(schema: &mut Schema, keys: &Keys) -> Option<Self> {
        let stored = keys
            .get(KEY)
            .and_then(|json| serde_json::from_slice(json).ok());
        let mut geo = stored.map(|geo| Self {
            is_stored: true,
            ..geo
        });
        for field in &mut schema.fields {
            let declared = geo.as_ref().and_then(|geo| geo.columns.get(&field.name));
            field.is_wkb = declared.is_some_and(Column::is_wkb);
            let (crs, is_spherical) = match &field.logical {
                Some(LogicalType::Geometry(geometry)) => (geometry.crs.as_deref(), false),
                Some(LogicalType::Geography(geography)) => (geography.crs.as_deref(), true),
                _ => continue,
            };
            let column = geo.get_or_insert_default().add(&field.name, Column::wkb());
            if is_spherical {
                column.others.entry("edges").or_insert("spherical".into());
            }
            let crs = crs.filter(|crs| !matches!(*crs, "" | "OGC:CRS84"));
            if let Some(crs) =
                crs.filter(|_| !column.others.get("crs").is_some_and(Json::is_object))
            {
                // PROJJSON, the footer key that holds it, or a name.
                let in_key = crs
                    .strip_prefix("projjson:")
                    .and_then(|key| keys.get(key.as_bytes()));
                column.set_crs(
                    in_key
                        .and_then(|json| str::from_utf8(json).ok())
                        .unwrap_or(crs),
                );
            }
        }
        geo
    }

    /// Declares a column, unless that is declared already. The first is the primary one.
    pub fn add(&mut self, name: &str, column: Column) -> &mut Column {
        if self.columns.is_empty() {
            self.primary_column = name.into();
        }
        self.columns.entry(name.into()).or_insert(column)
    }

    /// Makes it hold of some more rows too, which have this schema and declare `other`. The primary column stays.
    pub fn unite(&mut self, other: Option<&Self>, schema: &Schema) -> Result<()> {
        let theirs = other.iter().flat_map(|other| &other.columns);
        let mut undeclared: BTreeSet<String> = self.columns.keys().cloned().collect();
        for (name, column) in theirs {
            let spelling = undeclared
                .iter()
                .find(|own| own.eq_ignore_ascii_case(name))
                .cloned();
            match spelling.and_then(|own| undeclared.take(&own)) {
                Some(own) => self
                    .columns
                    .get_mut(&own)
                    .expect("it is declared")
                    .unite(column, name)?,
                None => drop(self.columns.insert(name.clone(), column.clone())),
            }
        }
        for name in undeclared
            .iter()
            .filter(|name| schema.position(name).is_some())
        {
            self.columns
                .get_mut(name)
                .expect("it is declared")
                .keep_claims(|_, _| false, &BTreeSet::new());
        }
        if let Some(other) = other {
            self.is_stored |= other.is_stored;
            if self.primary_column.is_empty() {
                self.primary_column.clone_from(&other.primary_column);
            }
            if self.others.is_empty() {
                self.others.clone_from(&other.others);
            }
        }
        Ok(())
    }

    /// Forgets the columns that a schema lacks, and spells the others as it does.
    pub fn keep_columns_of(&mut self, schema: &Schema) {
        let spelt = |name: &str| Some(schema.fields[schema.position(name)?].name.clone());
        self.columns = std::mem::take(&mut self.columns)
            .into_iter()
            .filter_map(|(name, column)| Some((spelt(&name)?, column)))
            .collect();
        self.primary_column = spelt(&self.primary_column)
            .or_else(|| self.columns.keys().next().cloned())
            .unwrap_or_default();
    }

    /// The key cannot hold a CRS that is only a name, so such a column gets Parquet's own geometry type, which can.
    pub fn annotate_named_crs(&self, schema: &mut Schema) {
        for field in schema
            .fields
            .iter_mut()
            .filter(|field| field.is_wkb && field.logical.is_none())
        {
            let name = self.columns.get(&field.name).and_then(Column::crs_name);
            field.logical = name.map(|name| LogicalType::geometry(Some(name.into())));
        }
    }

    /// The key's value for a new file, whose geometry columns hold these shapes.
    pub fn to_json(&self, shapes: &BTreeMap<String, Shapes>) -> Vec<u8> {
        let mut geo = self.clone();
        let has_covering = geo
            .columns
            .values()
            .any(|column| column.covering().is_some());
        if geo
            .others
            .get("version")
            .and_then(Json::as_str)
            .is_none_or(|version| has_covering && version < VERSION)
        {
            geo.others.insert("version".into(), VERSION.into());
        }
        for (name, column) in &mut geo.columns {
            if let Some(crs) = column.others.get_mut("crs").filter(|crs| crs.is_string()) {
                *crs = Json::Null;
            }
            column.others.remove("bbox");
            let Some(shapes) = shapes.get(name) else {
                continue;
            };
            if let Some(Bbox {
                xmin,
                ymin,
                xmax,
                ymax,
            }) = shapes.extent().filter(|_| column.is_planar())
                && (xmin + ymin + xmax + ymax).is_finite()
            {
                column
                    .others
                    .insert("bbox".into(), json!([xmin, ymin, xmax, ymax]));
            }
            column.geometry_types = shapes.type_names();
        }
        serde_json::to_vec(&geo).expect("it is plain data")
    }
}

impl Column {
    /// A column of WKB in longitude and latitude, with planar edges.
    fn wkb() -> Self {
        Self {
            encoding: "WKB".into(),
            geometry_types: BTreeSet::new(),
            others: Map::new(),
            is_from_table: false,
        }
    }

    /// A GEOMETRY column of a table. Its CRS is PROJJSON or a name.
    pub fn of_table(crs: Option<&str>) -> Self {
        let mut column = Self {
            is_from_table: true,
            ..Self::wkb()
        };
        match crs {
            None => drop(column.others.insert("crs".into(), Json::Null)),
            Some("OGC:CRS84") => {}
            Some(crs) => column.set_crs(crs),
        }
        column
    }

    /// From PROJJSON or a name.
    pub fn set_crs(&mut self, crs: &str) {
        let projjson = serde_json::from_str(crs).ok().filter(Json::is_object);
        self.others
            .insert("crs".into(), projjson.unwrap_or_else(|| crs.into()));
    }

    /// The name of its CRS, if there is no PROJJSON for that. GeoParquet's key cannot hold a name.
    pub fn crs_name(&self) -> Option<&str> {
        self.others.get("crs")?.as_str()
    }

    /// Whether its values are WKB, and not GeoArrow's lists of points.
    pub fn is_wkb(&self) -> bool {
        self.encoding == "WKB"
    }

    /// Whether edges are straight lines between their coordinates.
    pub fn is_planar(&self) -> bool {
        self.others
            .get("edges")
            .is_none_or(|edges| edges == "planar")
    }

    /// Whether the box round a geometry's vertices holds all of it. An arc on the sphere may bulge out.
    pub fn lies_within_vertices(&self) -> bool {
        let types = &self.geometry_types;
        self.is_planar() || (!types.is_empty() && types.iter().all(|name| name.contains("Point")))
    }

    /// The paths of the leaves that hold the [`SIDES`] of each row's box.
    pub fn covering(&self) -> Option<[Vec<String>; 4]> {
        let sides = self.others.get("covering")?.get("bbox")?;
        let paths: Vec<_> = SIDES
            .iter()
            .map(|side| Vec::deserialize(sides.get(side)?).ok())
            .collect::<Option<_>>()?;
        paths.try_into().ok()
    }

    /// Declares a struct column with the usual four fields, or with `None` that there is no covering.
    pub fn set_covering(&mut self, column: Option<&str>) {
        let fields = SIDES.map(|field| (field.to_owned(), json!([column, field])));
        match column {
            Some(_) => self
                .others
                .insert("covering".into(), json!({"bbox": Map::from_iter(fields)})),
            None => self.others.remove("covering"),
        };
    }

    fn unite(&mut self, other: &Self, name: &str) -> Result<()> {
        // What a table leaves open, it takes from the other side.
        let [own, theirs] =
            [(&*self, other), (other, &*self)].map(|(column, model)| column.completed_from(model));
        let meanings = [
            ("encoding", own.encoding == theirs.encoding),
            ("CRS", own.crs_identity() == theirs.crs_identity()),
            (
                "edges",
                own.is_planar() == theirs.is_planar()
                    && (own.is_planar() || own.others["edges"] == theirs.others["edges"]),
            ),
            (
                "epoch",
                own.others.get("epoch") == theirs.others.get("epoch"),
            ),
        ];
        if let Some((what, _)) = meanings.into_iter().find(|&(_, is_equal)| !is_equal) {
            bail!("the rows differ in the {what} of the geometry column \"{name}\"");
        }
        *self = Self {
            is_from_table: own.is_from_table && theirs.is_from_table,
            ..own
        };
        self.keep_claims(
            |key, value| theirs.others.get(key) == Some(value),
            &theirs.geometry_types,
        );
        if let Some(covering) = theirs.others.get("covering") {
            self.others
                .entry("covering")
                .or_insert_with(|| covering.clone());
        }
        Ok(())
    }

    fn completed_from(&self, model: &Self) -> Self {
        let mut column = self.clone();
        let leaves_crs_open = self.others.get("crs") == Some(&Json::Null)
            && !(model.is_from_table && model.others.get("crs") == Some(&Json::Null));
        for key in MEANINGS
            .into_iter()
            .filter(|&key| self.is_from_table && (key != "crs" || leaves_crs_open))
        {
            column.others.remove(key);
            column.others.extend(
                model
                    .others
                    .get(key)
                    .map(|value| (key.to_owned(), value.clone())),
            );
        }
        column
    }

    /// A claim such as an orientation holds only if the other rows make it too. They get boxes if they lack those.
    fn keep_claims(
        &mut self,
        is_shared: impl Fn(&str, &Json) -> bool,
        other_types: &BTreeSet<String>,
    ) {
        self.others.retain(|key, value| {
            key == "covering" || MEANINGS.contains(&&**key) || is_shared(key, value)
        });
        match other_types.is_empty() || self.geometry_types.is_empty() {
            true => self.geometry_types.clear(),
            false => self.geometry_types.extend(other_types.iter().cloned()),
        }
    }

    /// Two releases of PROJ describe one system in different words, but give it the same id. And in Parquet the
    /// longitude always comes first, which makes EPSG:4326 the same as OGC:CRS84.
    fn crs_identity(&self) -> String {
        let text = |value: &Json| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_uppercase)
        };
        let identity = match self.others.get("crs") {
            None => "OGC:CRS84".into(),
            Some(crs) => crs.get("id").map_or_else(
                || text(crs),
                |id| format!("{}:{}", text(&id["authority"]), text(&id["code"])),
            ),
        };
        if identity == "EPSG:4326" {
            "OGC:CRS84".into()
        } else {
            identity
        }
    }
}
