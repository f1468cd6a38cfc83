//! Arguments that are a geometry or its box.

use super::bounds::extent_fields;
use crate::bail;
use crate::host::{Bind, Result, Type, TypeId};

/// What the bind shows of an area.
#[derive(Clone)]
pub enum AreaArg {
    /// With the type to cast it to, since it may be WKT.
    Geometry(Type),
    /// A STRUCT, with the places of its xmin, ymin, xmax and ymax.
    Box([usize; 4]),
}

impl AreaArg {
    /// Binds the first argument. `otherwise` ends the error for one that is no area.
    pub fn bind(bind: &Bind, otherwise: &str) -> Result<Self> {
        let (name, of) = (bind.name(0)?, &bind.types[0]);
        match (of.id(), extent_fields(of)?) {
            (_, Some(fields)) => Ok(Self::Box(fields)),
            (TypeId::Geometry, _) => Ok(Self::Geometry(of.clone())),
            (TypeId::Varchar | TypeId::Null, _) => {
                Ok(Self::Geometry(bind.factory.plain(TypeId::Geometry)?))
            }
            (TypeId::Blob, _) => bail!("{name} is BLOB; read WKB with st_geomfromwkb"),
            _ => bail!(
                "{name} is {of}; pass a GEOMETRY or a box {{xmin: 0, ymin: 0, xmax: 1, ymax: 1}}{otherwise}"
            ),
        }
    }
}

/// Whether the type is a GEOMETRY or a box.
pub fn is_area(of: &Type) -> Result<bool> {
    Ok(of.id() == TypeId::Geometry || extent_fields(of)?.is_some())
}
