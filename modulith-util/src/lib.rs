//! What the macros, the command and the runtime all do with text that people type.
//!
//! It is apart from `modulith-core` so that the macros need not wait for tokio to compile.

pub mod duration;
pub mod suggest;
