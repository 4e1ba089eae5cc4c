//! What the steps of a cluster send each other.

pub mod entries;
pub mod frame;
pub mod shuffle_input;
mod stage_plan;
