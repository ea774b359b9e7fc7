//! What the confirmation of a session's plan covers. Whoever builds it reads the approved copy.

use super::confirmation;
use super::plan;
use super::session::{self, PLANNING_TOPICS, Session};
use crate::flow::{Brief, Commands, Project};

// The titles of its parts, which are stored with the approval.
pub const TICKET: &str = "Ticket";
pub const ANSWERS: &str = "Answers";
pub const CONTEXT: &str = "Codebase context";
pub const OPTION: &str = "Selected option";
pub const PLAN: &str = "Selected plan";
pub const ANNOTATIONS: &str = "Annotations";

pub fn of(session: &Session, project: &Project, commands: Commands) -> Brief {
    Brief::new(project, commands)
        .with(TICKET, session.prose(session::TICKET))
        .with(ANSWERS, session.transcript(PLANNING_TOPICS))
        .with(CONTEXT, session.prose(session::CONTEXT))
        .with(OPTION, session.chosen_option())
        .with(PLAN, session.plan.section_prose(plan::PLAN))
        .with(ANNOTATIONS, confirmation::annotations(session))
}
