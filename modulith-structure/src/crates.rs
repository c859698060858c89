//! How the crates of one application are told apart.

use std::collections::BTreeSet;

pub(crate) type CrateId = usize;

/// The crate that was asked for. The others are its dependencies that are modules.
pub(crate) const PRIMARY: CrateId = 0;

/// `cfg` predicates, each with the crate whose configuration decides it.
pub(crate) type Predicates = BTreeSet<(CrateId, String)>;
