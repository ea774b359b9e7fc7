//! Where an interview's facts stand in the journal.

use super::spec::Spec;
use crate::flow::{Key, KeyPath};

pub const INTERVIEW: KeyPath = KeyPath::new("interview");
pub const SPEC_FILE: Key<String> = Key::new("file");
pub const SPEC: Key<Spec> = Key::new("spec");
