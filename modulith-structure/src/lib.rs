//! Reads a crate's source into a module graph, checks its boundaries and draws it.
//!
//! `modulith::verify!()` runs the check at compile time. This library runs the same check on any
//! source tree and, with the feature `docs`, generates the architecture docs. It compiles and
//! runs none of the code that it reads.
//!
//! ```
//! use modulith_structure::{Application, ViolationKind};
//!
//! # let directory = tempfile::tempdir()?;
//! # let root = directory.path().join("main.rs");
//! std::fs::write(&root, "
//!     mod inventory { pub mod stock { pub fn reserve() {} } }
//!     mod order { use crate::inventory::stock::reserve; }
//! ")?;
//!
//! let violations = Application::read(&root)?.violations();
//! assert_eq!(violations[0].kind(), ViolationKind::Internal);
//! assert_eq!(violations[0].message(), "module `order` reaches into the internals of `inventory`");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Data flows one way: `load` finds the crates, `source` lexes their files, `scan` fills the
// `tree`, `modules` divides it, `resolve` follows its paths, and `rules` and `docs` read the result.
mod application;
mod crates;
#[cfg(feature = "docs")]
pub mod docs;
mod error;
mod load;
#[doc(hidden)]
pub mod macro_support;
mod manifest;
mod modules;
mod options;
mod resolve;
mod rules;
mod scan;
mod source;
mod tree;
mod violation;

pub use application::Application;
pub use error::Error;
use modulith_util::suggest;
pub use source::Location;
pub use violation::{Violation, ViolationKind};
