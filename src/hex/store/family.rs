//! The layout of every family of keys: the one table that writing and parsing both follow.

use std::fmt;

use super::{MAX_KEY_BYTES, MAX_LABEL_BYTES, StoreKeyError, ULID_BYTES};
use Field::*;

/// A value that a caller passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Cell,
    ToCell,
    Facet,
    Label,
    Ulid,
    Time,
    CommitSeq,
}

impl Part {
    pub const ALL: [Self; 7] = [
        Self::Cell,
        Self::ToCell,
        Self::Facet,
        Self::Label,
        Self::Ulid,
        Self::Time,
        Self::CommitSeq,
    ];

    pub fn name(self) -> &'static str {
        [
            "cell",
            "to_cell",
            "facet",
            "label",
            "ulid",
            "time",
            "commit_seq",
        ][self as usize]
    }
}

impl fmt::Display for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// A run of bytes in a key. Integers are big-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    Slash,
    Cell,
    ToCell,
    Facet,
    /// UTF-8 after a length of so many bytes.
    Label(usize),
    Ulid,
    Week,
    Nanos,
    CommitSeq,
}

impl Field {
    pub fn part(self) -> Option<Part> {
        match self {
            Slash => None,
            Cell => Some(Part::Cell),
            ToCell => Some(Part::ToCell),
            Facet => Some(Part::Facet),
            Label(_) => Some(Part::Label),
            Ulid => Some(Part::Ulid),
            Week | Nanos => Some(Part::Time),
            CommitSeq => Some(Part::CommitSeq),
        }
    }

    /// Without the text of a label.
    pub fn bytes(self) -> usize {
        match self {
            Slash | Facet => 1,
            Cell | ToCell => 16,
            Label(length_bytes) => length_bytes,
            Ulid => ULID_BYTES,
            Week | Nanos | CommitSeq => 8,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Layout {
    name: &'static str,
    pub prefix: &'static str,
    pub fields: &'static [Field],
    /// What a versioned key adds.
    pub version: &'static [Field],
}

const SEAM_BY_CELLS: &str = "seam-by-cells";

const fn layout(
    name: &'static str,
    prefix: &'static str,
    fields: &'static [Field],
    version: &'static [Field],
) -> Layout {
    Layout {
        name,
        prefix,
        fields,
        version,
    }
}

static LAYOUTS: [Layout; 15] = [
    layout("cell", "cell/", &[Cell], &[CommitSeq]),
    layout("facet", "facet/", &[Cell, Slash, Facet], &[CommitSeq]),
    layout(
        "edge",
        "edge/",
        &[Cell, Slash, ToCell, Slash, Label(4)],
        &[],
    ),
    layout("seam", "seam/", &[Ulid], &[Slash, CommitSeq]),
    layout(
        SEAM_BY_CELLS,
        "seam-by-cells/",
        &[Cell, Slash, ToCell, Slash, Ulid],
        &[],
    ),
    layout("embed", "embed/", &[Cell], &[]),
    layout("hnsw-meta", "hnsw/meta", &[], &[]),
    layout("hnsw-entry", "hnsw/entry", &[], &[]),
    layout("hnsw-node", "hnsw/node/", &[Cell], &[]),
    layout("tag", "tag/", &[Label(2), Slash, Cell], &[CommitSeq]),
    layout("source", "source/", &[Label(2), Slash, Cell], &[CommitSeq]),
    layout("time", "time/", &[Week, Slash, Cell], &[CommitSeq]),
    layout(
        "seam-time",
        "seam-time/",
        &[Week, Slash, Ulid],
        &[Slash, CommitSeq],
    ),
    layout(
        "seam-source",
        "seam-source/",
        &[Label(2), Slash, Ulid],
        &[Slash, CommitSeq],
    ),
    layout(
        "commit-time",
        "__meta/commit-time/",
        &[Nanos, CommitSeq],
        &[],
    ),
];

/// One kind of key in the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Family(pub(super) &'static Layout);

impl Family {
    /// Every family.
    pub fn all() -> impl Iterator<Item = Self> {
        LAYOUTS.iter().map(Self)
    }

    /// Takes any letter case.
    pub fn named(name: &str) -> Result<Self, StoreKeyError> {
        let family = Self::all().find(|family| family.name().eq_ignore_ascii_case(name));
        family.ok_or_else(|| StoreKeyError::UnknownFamily(name.to_owned()))
    }

    /// As users write it.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// The parts that every key of the family has, in the order of their bytes.
    pub fn required_parts(self) -> impl Iterator<Item = Part> {
        self.0.fields.iter().filter_map(|field| field.part())
    }

    /// The fields of a versioned key.
    pub(super) fn all_fields(self) -> impl Iterator<Item = Field> {
        self.0.fields.iter().chain(self.0.version).copied()
    }

    /// Whether the lower of the two cells comes first, whichever way round they are given.
    pub fn sorts_cells(self) -> bool {
        self.name() == SEAM_BY_CELLS
    }

    pub(super) fn longest_label(self, versioned: bool) -> usize {
        let fields = self
            .0
            .fields
            .iter()
            .chain(if versioned { self.0.version } else { &[] });
        MAX_LABEL_BYTES.min(
            MAX_KEY_BYTES - self.0.prefix.len() - fields.map(|field| field.bytes()).sum::<usize>(),
        )
    }

    pub(super) fn names() -> String {
        Self::all().map(Self::name).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn usage(self) -> String {
        let parts = self
            .required_parts()
            .map(Part::name)
            .collect::<Vec<_>>()
            .join(", then ");
        let version = if self.0.version.is_empty() {
            ""
        } else {
            ", then optionally commit_seq"
        };
        format!(
            "the family {} takes {}{version}",
            self.name(),
            if parts.is_empty() { "no parts" } else { &parts }
        )
    }
}
