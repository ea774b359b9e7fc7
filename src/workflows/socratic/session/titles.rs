//! The titles of the session file's sections.

pub const TICKET: &str = "Ticket";
pub const STATUS: &str = "Status";
pub const QUESTIONS: &str = "Product questions";
pub const TARGETS: &str = "Engineering investigation targets";
pub const EVALUATION: &str = "Task evaluation";
pub const CONTEXT: &str = "Codebase context";
pub const OPEN_QUESTIONS: &str = "Open engineering questions";
pub const CHOICE: &str = "Selected option";
pub const CONFIRMED: &str = "Plan confirmed";
pub const NOTES: &str = "Implementation notes";

pub const WHAT_WAS_BUILT: &str = "What was built";

/// The sections that are added for whoever takes over the finished work.
pub const HANDOFF: [&str; 4] = [
    WHAT_WAS_BUILT,
    "Decisions made",
    "Technical debt introduced",
    "Runbook changes needed",
];

/// The sections that a new session has, with a placeholder in each.
pub(super) const FILLED_LATER: [&str; 9] = [
    QUESTIONS,
    TARGETS,
    crate::doc::questions::SECTION,
    EVALUATION,
    CONTEXT,
    OPEN_QUESTIONS,
    CHOICE,
    CONFIRMED,
    NOTES,
];
