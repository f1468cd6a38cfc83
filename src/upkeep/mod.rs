//! Putting new files in place of old ones, and choosing which.

#![allow(dead_code)]

pub mod record;
