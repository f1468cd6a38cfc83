//! The kinds of SQL type that lindel tells apart.

use super::ffi::sys;
use crate::curve::Width;

macro_rules! type_ids {
    ($($id:ident $raw:ident,)*) => {
        /// The kind of a SQL type, without its parameters.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum TypeId {
            $($id,)*
            Other,
        }

        impl TypeId {
            /// From DuckDB's number for it.
            pub(super) fn from_raw(raw: u32) -> Self {
                $(if raw == sys::DUCKDB_V2_LOGICAL_TYPE_ID::$raw as u32 {
                    return Self::$id;
                })*
                Self::Other
            }

            /// DuckDB's number for it.
            pub(super) fn raw(self) -> sys::DUCKDB_V2_LOGICAL_TYPE_ID {
                match self {
                    $(Self::$id => sys::DUCKDB_V2_LOGICAL_TYPE_ID::$raw,)*
                    Self::Other => sys::DUCKDB_V2_LOGICAL_TYPE_ID::DUCKDB_V2_LOGICAL_TYPE_ID_INVALID,
                }
            }
        }
    };
}

type_ids! {
    Null DUCKDB_V2_LOGICAL_TYPE_ID_SQLNULL,
    Unknown DUCKDB_V2_LOGICAL_TYPE_ID_UNKNOWN,
    Any DUCKDB_V2_LOGICAL_TYPE_ID_ANY,
    Boolean DUCKDB_V2_LOGICAL_TYPE_ID_BOOLEAN,
    TinyInt DUCKDB_V2_LOGICAL_TYPE_ID_TINYINT,
    SmallInt DUCKDB_V2_LOGICAL_TYPE_ID_SMALLINT,
    Integer DUCKDB_V2_LOGICAL_TYPE_ID_INTEGER,
    BigInt DUCKDB_V2_LOGICAL_TYPE_ID_BIGINT,
    HugeInt DUCKDB_V2_LOGICAL_TYPE_ID_HUGEINT,
    UTinyInt DUCKDB_V2_LOGICAL_TYPE_ID_UTINYINT,
    USmallInt DUCKDB_V2_LOGICAL_TYPE_ID_USMALLINT,
    UInteger DUCKDB_V2_LOGICAL_TYPE_ID_UINTEGER,
    UBigInt DUCKDB_V2_LOGICAL_TYPE_ID_UBIGINT,
    UHugeInt DUCKDB_V2_LOGICAL_TYPE_ID_UHUGEINT,
    Float DUCKDB_V2_LOGICAL_TYPE_ID_FLOAT,
    Double DUCKDB_V2_LOGICAL_TYPE_ID_DOUBLE,
    Decimal DUCKDB_V2_LOGICAL_TYPE_ID_DECIMAL,
    Date DUCKDB_V2_LOGICAL_TYPE_ID_DATE,
    Time DUCKDB_V2_LOGICAL_TYPE_ID_TIME,
    TimeNs DUCKDB_V2_LOGICAL_TYPE_ID_TIME_NS,
    TimestampS DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_SEC,
    TimestampMs DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_MS,
    Timestamp DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP,
    TimestampNs DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_NS,
    TimestampTz DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_TZ,
    TimestampTzNs DUCKDB_V2_LOGICAL_TYPE_ID_TIMESTAMP_TZ_NS,
    Enum DUCKDB_V2_LOGICAL_TYPE_ID_ENUM,
    Uuid DUCKDB_V2_LOGICAL_TYPE_ID_UUID,
    Varchar DUCKDB_V2_LOGICAL_TYPE_ID_VARCHAR,
    Blob DUCKDB_V2_LOGICAL_TYPE_ID_BLOB,
    Geometry DUCKDB_V2_LOGICAL_TYPE_ID_GEOMETRY,
    Interval DUCKDB_V2_LOGICAL_TYPE_ID_INTERVAL,
    TimeTz DUCKDB_V2_LOGICAL_TYPE_ID_TIME_TZ,
    Variant DUCKDB_V2_LOGICAL_TYPE_ID_VARIANT,
    Map DUCKDB_V2_LOGICAL_TYPE_ID_MAP,
    Union DUCKDB_V2_LOGICAL_TYPE_ID_UNION,
    List DUCKDB_V2_LOGICAL_TYPE_ID_LIST,
    Array DUCKDB_V2_LOGICAL_TYPE_ID_ARRAY,
    Struct DUCKDB_V2_LOGICAL_TYPE_ID_STRUCT,
    Tuple DUCKDB_V2_LOGICAL_TYPE_ID_TUPLE,
}

impl TypeId {
    /// The unsigned integer of this width.
    pub fn unsigned(width: Width) -> Self {
        match width {
            Width::U8 => Self::UTinyInt,
            Width::U16 => Self::USmallInt,
            Width::U32 => Self::UInteger,
            Width::U64 => Self::UBigInt,
            Width::U128 => Self::UHugeInt,
        }
    }

    /// The signed integer of this width.
    pub fn signed(width: Width) -> Self {
        match width {
            Width::U8 => Self::TinyInt,
            Width::U16 => Self::SmallInt,
            Width::U32 => Self::Integer,
            Width::U64 => Self::BigInt,
            Width::U128 => Self::HugeInt,
        }
    }

    /// UTINYINT to UHUGEINT.
    pub fn is_unsigned(self) -> bool {
        matches!(
            self,
            Self::UTinyInt | Self::USmallInt | Self::UInteger | Self::UBigInt | Self::UHugeInt
        )
    }

    /// TINYINT to HUGEINT.
    pub fn is_signed(self) -> bool {
        matches!(
            self,
            Self::TinyInt | Self::SmallInt | Self::Integer | Self::BigInt | Self::HugeInt
        )
    }

    /// Any integer, with or without a sign.
    pub fn is_integer(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    /// An integer, a float or a DECIMAL.
    pub fn is_numeric(self) -> bool {
        self.is_integer() || matches!(self, Self::Float | Self::Double | Self::Decimal)
    }

    /// Whether values are byte strings.
    pub fn is_bytes(self) -> bool {
        matches!(self, Self::Varchar | Self::Blob | Self::Geometry)
    }
}
