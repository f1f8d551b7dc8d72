//! The ways in which safe code holds data, by thread.
#![no_std]
#![forbid(unsafe_code)]

mod constants;
mod elements;
mod parts;
mod sharing;
