//! Reads the two lists that footers.sql collects.

use std::ops::Range;

use super::records::{Records, Texts};
use crate::bail;
use crate::host::{Column, Result};
use crate::report::{Element, Part};

/// Files stand in the order of their names, and groups in the order of their files.
pub struct Footers<'a> {
    pub files: Vec<File<'a>>,
    pub groups: Vec<Group>,
    chunks: Vec<Chunk>,
    /// The minima and maxima of each [`Part`].
    bounds: Vec<[Texts<'a>; 2]>,
}

pub struct File<'a> {
    pub name: &'a str,
    pub schema: Vec<Element<'a>>,
}

pub struct Group {
    pub file: usize,
    pub id: i64,
    pub rows: i64,
    chunks: Range<usize>,
}

/// One leaf in one row group.
pub struct Chunk {
    leaf: usize,
    record: usize,
    is_int96: bool,
    pub is_all_null: bool,
    pub has_nan: bool,
    pub max_is_exact: bool,
}

impl<'a> Footers<'a> {
    pub fn new(schemas: &Column<'a>, chunks: &Column<'a>, row: usize) -> Result<Self> {
        let files = Records::new(schemas, row)?.map_or(Ok(Vec::new()), |elements| files(&elements))?;
        let mut footers = Self { files, groups: Vec::new(), chunks: Vec::new(), bounds: Vec::new() };
        Records::new(chunks, row)?.map_or(Ok(()), |records| footers.add_groups(&records))?;
        Ok(footers)
    }

    fn add_groups(&mut self, records: &Records<'a>) -> Result<()> {
        for [min, max] in [["min", "max"], ["xmin", "xmax"], ["ymin", "ymax"]] {
            self.bounds.push([records.texts(min)?, records.texts(max)?]);
        }
        let (names, ids) = (records.texts("file_name")?, records.integers("row_group_id")?);
        let (leaves, rows) = (records.integers("column_id")?, records.integers("row_group_num_rows")?);
        let (is_int96, is_all_null) = (records.flags("is_int96")?, records.flags("is_all_null")?);
        let (has_nan, max_is_exact) = (records.flags("has_nan")?, records.flags("max_is_exact")?);

        let mut keys = Vec::with_capacity(records.len);
        for record in 0..records.len {
            let Ok(file) = self.files.binary_search_by_key(&names.at(record), |file| file.name) else {
                bail!("the file \"{}\" appeared during the report; run it again", names.at(record));
            };
            keys.push((file, ids[record], leaves[record] as usize, record));
        }
        keys.sort_unstable();
        for keys in keys.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let chunks = self.chunks.len()..self.chunks.len() + keys.len();
            // A file that is named twice has its first leaf twice, and is read twice.
            for &(file, id, _, record) in keys.iter().take_while(|&&(_, _, leaf, _)| leaf == 0) {
                self.groups.push(Group { file, id, rows: rows[record], chunks: chunks.clone() });
            }
            self.chunks.extend(keys.iter().map(|&(_, _, leaf, record)| Chunk {
                leaf,
                record,
                is_int96: is_int96[record],
                is_all_null: is_all_null[record],
                has_nan: has_nan[record],
                max_is_exact: max_is_exact[record],
            }));
        }
        Ok(())
    }

    pub fn chunk(&self, group: &Group, leaf: usize) -> Result<&Chunk> {
        let chunks = &self.chunks[group.chunks.clone()];
        let Ok(found) = chunks.binary_search_by_key(&leaf, |chunk| chunk.leaf) else {
            bail!("the file \"{}\" changed during the report; run it again", self.files[group.file].name);
        };
        Ok(&chunks[found])
    }

    /// The old INT96 timestamps have no agreed order, so readers ignore their bounds.
    pub fn bounds(&self, chunk: &Chunk, part: Part) -> [Option<&'a str>; 2] {
        self.bounds[part as usize].each_ref().map(|texts| texts.get(chunk.record).filter(|_| !chunk.is_int96))
    }
}

fn files<'a>(elements: &Records<'a>) -> Result<Vec<File<'a>>> {
    let (files, ids) = (elements.texts("file_name")?, elements.integers("column_id")?);
    let (names, children) = (elements.texts("name")?, elements.integers("num_children")?);
    let (repetitions, types) = (elements.texts("repetition_type")?, elements.texts("duckdb_type")?);
    let mut records: Vec<usize> = (0..elements.len).collect();
    records.sort_by_key(|&record| (files.at(record), ids[record]));
    records.dedup_by_key(|&mut record| (files.at(record), ids[record]));
    let element = |&record: &usize| Element {
        name: names.at(record),
        children: children[record].max(0) as usize,
        is_repeated: repetitions.at(record) == "REPEATED",
        sql_type: types.at(record),
    };
    let file = |records: &[usize]| File { name: files.at(records[0]), schema: records.iter().map(element).collect() };
    Ok(records.chunk_by(|&a, &b| files.at(a) == files.at(b)).map(file).collect())
}
