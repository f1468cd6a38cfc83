//! DuckDB's file system, which obeys the connection's settings on what may be touched.

use std::ffi::c_void;

use super::ffi::sys::{self, DUCKDB_V2_FILE_FLAG as Flag};
use super::ffi::{ErrorSlot, Owned, borrow_bytes};
use super::{Factory, Result};
use crate::bail;
use crate::parquet_io::{FileSystem, ReadAt, Sink};

/// An open file, which must not outlive its database.
struct File {
    file: Owned<sys::_duckdb_v2_file>,
    size: u64,
}

// SAFETY: a file that is read is opened for parallel access, and writing takes `&mut`.
unsafe impl Send for File {}
// SAFETY: as above.
unsafe impl Sync for File {}

impl Factory<'_> {
    fn file_system(self) -> Result<sys::duckdb_v2_file_system_handle> {
        // SAFETY: the context is live.
        unsafe { get!(duckdb_v2_context_get_file_system(self.context)) }
    }

    fn open_with(self, path: &str, flags: [Flag; 2]) -> Result<Owned<sys::_duckdb_v2_file>> {
        let files = self.file_system()?;
        // SAFETY: the options and the file are ours.
        unsafe {
            let options = get!(duckdb_v2_file_open_options_create(files))?;
            let _owned = Owned::new(options, sys::duckdb_v2_file_open_options_destroy);
            for flag in flags {
                call!(duckdb_v2_file_open_options_set_flag(options, flag))?;
            }
            let file = get!(duckdb_v2_file_system_open(files, &path.into(), options))?;
            Ok(Owned::new(file, sys::duckdb_v2_file_destroy))
        }
    }
}

impl FileSystem for Factory<'_> {
    fn check_access(&self, path: &str) -> Result<()> {
        self.is_file(path).map(drop)
    }

    fn expand(&self, path: &str) -> Result<String> {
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

    fn search_path(&self) -> Result<Vec<String>> {
        let setting = self.setting("file_search_path")?;
        let folders = if setting.is_null() {
            String::new()
        } else {
            setting.to_string()
        };
        Ok(folders
            .split(',')
            .filter(|folder| !folder.is_empty())
            .map(Into::into)
            .collect())
    }

    fn glob(&self, pattern: &str) -> Result<Vec<String>> {
        Factory::glob(*self, pattern)
    }

    fn open(&self, path: &str) -> Result<Box<dyn ReadAt>> {
        let file = self.open_with(
            path,
            [
                Flag::DUCKDB_V2_FILE_FLAG_READ,
                Flag::DUCKDB_V2_FILE_FLAG_PARALLEL_ACCESS,
            ],
        )?;
        // SAFETY: the file is open.
        let size = unsafe { get!(duckdb_v2_file_size(file.handle)) }?;
        Ok(Box::new(File { file, size }))
    }

    fn create(&self, path: &str) -> Result<Box<dyn Sink>> {
        let file = self.open_with(
            path,
            [
                Flag::DUCKDB_V2_FILE_FLAG_WRITE,
                Flag::DUCKDB_V2_FILE_FLAG_CREATE_NEW,
            ],
        )?;
        Ok(Box::new(File { file, size: 0 }))
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        // SAFETY: the paths outlive the call.
        unsafe {
            call!(duckdb_v2_file_system_path_move(
                self.file_system()?,
                &from.into(),
                &to.into()
            ))
        }
    }

    fn remove(&self, path: &str) -> Result<()> {
        // SAFETY: the path outlives the call.
        unsafe {
            get!(duckdb_v2_file_system_path_remove(
                self.file_system()?,
                &path.into()
            ))
        }
        .map(drop::<bool>)
    }
}

impl ReadAt for File {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.size {
            bail!("it ends too soon");
        }
        // SAFETY: the buffer has room for that many bytes.
        unsafe {
            call!(duckdb_v2_file_read_at(
                self.file.handle,
                buffer.as_mut_ptr().cast(),
                buffer.len() as u64,
                offset
            ))
        }
    }
}

impl Sink for File {
    fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            // SAFETY: DuckDB reads no more than that many bytes.
            let written: u64 = unsafe {
                get!(duckdb_v2_file_write(
                    self.file.handle,
                    bytes.as_ptr().cast(),
                    bytes.len() as u64
                ))
            }?;
            if written == 0 {
                bail!("the file system takes no more bytes");
            }
            bytes = &bytes[written as usize..];
        }
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<()> {
        // SAFETY: the file is open, and is only destroyed after this.
        unsafe { call!(duckdb_v2_file_close(self.file.handle)) }
    }
}
