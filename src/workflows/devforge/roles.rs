//! The roles of all three stages.

use crate::flow::Role;
use crate::role;

pub const INTERVIEWER: Role = role!("devforge", "interviewer", Judgment, Code);
pub const SPEC_WRITER: Role = role!("devforge", "spec_writer", Judgment, Code);
pub const SCOUT: Role = role!("devforge", "scout", Standard, Code);
pub const PLANNER: Role = role!("devforge", "issue_planner", Judgment, Nothing);
pub const CRITIC: Role = role!("devforge", "issue_critic", Judgment, Nothing);
pub const GENERATOR: Role = role!("devforge", "contract_generator", Judgment, Code);
pub const NEGOTIATOR: Role = role!("devforge", "contract_evaluator", Judgment, Code);
pub const EVALUATOR: Role = role!("devforge", "evaluator", Judgment, Nothing);

pub const ALL: &[&Role] = &[
    &INTERVIEWER,
    &SPEC_WRITER,
    &SCOUT,
    &PLANNER,
    &CRITIC,
    &GENERATOR,
    &NEGOTIATOR,
    &EVALUATOR,
];
