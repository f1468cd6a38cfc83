//! DuckDB's file system, which obeys the connection's settings on what may be touched.

use std::ffi::c_void;
use std::io::{self, Read, Seek, SeekFrom};
use std::marker::PhantomData;

use super::ffi::{ErrorSlot, Owned, borrow_bytes, sys};
use super::{Factory, Result};

/// A file that is open for reading during one callback.
pub struct OpenFile<'a> {
    file: Owned<sys::_duckdb_v2_file>,
    position: u64,
    size: u64,
    callback: PhantomData<Factory<'a>>,
}

impl<'a> Factory<'a> {
    fn file_system(self) -> Result<sys::duckdb_v2_file_system_handle> {
        // SAFETY: the context is live.
        unsafe { get!(duckdb_v2_context_get_file_system(self.context)) }
    }

    /// The path with a leading `~` spelt out.
    pub fn expand_path(self, path: &str) -> Result<String> {
        unsafe extern "C" fn keep(
            text: *const sys::duckdb_v2_str,
            expanded: *mut c_void,
            _: ErrorSlot,
        ) {
            // SAFETY: the text is live during the callback, and `expanded` is the string below.
            unsafe {
                *expanded.cast::<String>() =
                    String::from_utf8_lossy(borrow_bytes(*text)).into_owned()
            }
        }
        let (files, mut expanded) = (self.file_system()?, String::new());
        // SAFETY: DuckDB calls back only before it returns.
        unsafe {
            call!(duckdb_v2_file_system_path_expand(
                files,
                &path.into(),
                Some(keep),
                (&raw mut expanded).cast()
            ))
        }?;
        Ok(expanded)
    }

    /// Opens a local or remote file.
    pub fn open_file(self, path: &str) -> Result<OpenFile<'a>> {
        let files = self.file_system()?;
        // SAFETY: the options and the file are ours, and the file cannot outlive the context.
        unsafe {
            let options = get!(duckdb_v2_file_open_options_create(files))?;
            let _owned = Owned::new(options, sys::duckdb_v2_file_open_options_destroy);
            call!(duckdb_v2_file_open_options_set_flag(
                options,
                sys::DUCKDB_V2_FILE_FLAG::DUCKDB_V2_FILE_FLAG_READ
            ))?;
            let file = get!(duckdb_v2_file_system_open(files, &path.into(), options))?;
            let file = Owned::new(file, sys::duckdb_v2_file_destroy);
            Ok(OpenFile {
                size: get!(duckdb_v2_file_size(file.handle))?,
                file,
                position: 0,
                callback: PhantomData,
            })
        }
    }

    /// Renames a file. On a local disk that replaces a file at `to`, in one step.
    pub fn move_file(self, from: &str, to: &str) -> Result<()> {
        // SAFETY: the paths outlive the call.
        unsafe {
            call!(duckdb_v2_file_system_path_move(
                self.file_system()?,
                &from.into(),
                &to.into()
            ))
        }
    }

    /// Removes a file, and says whether there was one.
    pub fn remove_file(self, path: &str) -> Result<bool> {
        // SAFETY: the path outlives the call.
        unsafe {
            get!(duckdb_v2_file_system_path_remove(
                self.file_system()?,
                &path.into()
            ))
        }
    }
}

impl Read for OpenFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self
            .size
            .saturating_sub(self.position)
            .min(buffer.len() as u64);
        // SAFETY: the buffer has room for that many bytes.
        unsafe {
            call!(duckdb_v2_file_read_at(
                self.file.handle,
                buffer.as_mut_ptr().cast(),
                length,
                self.position
            ))
        }
        .map_err(|error| io::Error::other(error.to_string()))?;
        self.position += length;
        Ok(length as usize)
    }
}

impl Seek for OpenFile<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
