//! The memory cap: what a job may lease, and the pages that it gets.

pub mod bitmap;
pub mod budget;
pub mod pages;
