//! The four modes: their roles, their words and their default numbers of agents.

use crate::flow::Role;
use crate::role;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Review,
    Ideate,
    Tradeoff,
    Premortem,
}

pub struct Phase {
    pub role: Role,
    pub title: &'static str,
    /// The ratings or verdicts that it gives, the weightiest first.
    pub words: &'static [&'static str],
}

pub struct Method {
    pub name: &'static str,
    pub phases: [Phase; 3],
    /// None for one agent an option.
    pub agents: [Option<usize>; 3],
    /// The headings with which a judge ends.
    pub closing: &'static [&'static str],
    pub decisions: &'static [&'static str],
    /// What sets the agents of the first phase apart.
    pub angles: &'static [&'static str],
}

pub const AUDITOR: Role = role!("dialectic", "auditor", Judgment, Code);
pub const TEST_WRITER: Role = role!("dialectic", "test_writer", Standard, Code);

/// What sets the agents of the second and third phase apart.
pub const LATER_ANGLES: &[&str] = &[
    "what the evidence shows",
    "what it would cost to act",
    "what happens if nothing is done",
    "how it looks a year from now",
    "the people affected",
];

static METHODS: [Method; 4] = [
    Method {
        name: "review",
        phases: [
            Phase {
                role: role!("dialectic", "critic", Standard, Code),
                title: "Critics",
                words: &["Critical", "Major", "Minor"],
            },
            Phase {
                role: role!("dialectic", "defender", Standard, Code),
                title: "Defenders",
                words: &["CONCEDE", "REBUT", "CONTEXTUALIZE"],
            },
            Phase {
                role: role!("dialectic", "referee", Judgment, Code),
                title: "Referees",
                words: &["MUST FIX", "CONSIDER", "DISMISSED"],
            },
        ],
        agents: [Some(3), Some(1), Some(1)],
        closing: &["OVERALL ASSESSMENT"],
        decisions: &[],
        angles: &[
            "correctness and logic",
            "failure, misuse and edge cases",
            "design and the cost of later change",
            "what is missing",
            "needless complexity",
        ],
    },
    Method {
        name: "ideate",
        phases: [
            Phase {
                role: role!("dialectic", "generator", Standard, Code),
                title: "Generators",
                words: &["QUICK WIN", "SOLID BET", "MOONSHOT"],
            },
            Phase {
                role: role!("dialectic", "challenger", Standard, Code),
                title: "Challengers",
                words: &["STRONG", "CONDITIONAL", "WEAK"],
            },
            Phase {
                role: role!("dialectic", "synthesizer", Judgment, Code),
                title: "Synthesizers",
                words: &["BUILD", "EXPLORE", "PARK"],
            },
        ],
        agents: [Some(5), Some(2), Some(3)],
        closing: &["WILDCARD"],
        decisions: &[],
        angles: &[
            "what users struggle with most",
            "what exists here and is underused",
            "what could be removed",
            "what other fields do",
            "dropping the main constraint",
        ],
    },
    Method {
        name: "tradeoff",
        phases: [
            Phase {
                role: role!("dialectic", "advocate", Standard, Code),
                title: "Advocates",
                words: &[
                    "CASE FOR",
                    "ACKNOWLEDGED WEAKNESSES",
                    "WRONG WHEN",
                    "PREREQUISITES",
                ],
            },
            Phase {
                role: role!("dialectic", "counter_advocate", Standard, Code),
                title: "Counter-advocates",
                words: &["CHALLENGES", "BLIND SPOTS"],
            },
            Phase {
                role: role!("dialectic", "tradeoff_referee", Judgment, Code),
                title: "Referees",
                words: &["RECOMMENDED", "RUNNER-UP", "NOT RECOMMENDED"],
            },
        ],
        agents: [None, None, Some(1)],
        closing: &["KEY TRADEOFF", "REVERSAL CONDITIONS"],
        decisions: &[],
        angles: &[
            "fitness for the purpose",
            "cost and risk over time",
            "ease of changing course",
        ],
    },
    Method {
        name: "premortem",
        phases: [
            Phase {
                role: role!("dialectic", "pessimist", Standard, Code),
                title: "Pessimists",
                words: &["catastrophic", "significant", "annoying"],
            },
            Phase {
                role: role!("dialectic", "optimist", Standard, Code),
                title: "Optimists",
                words: &[
                    "REAL THREAT",
                    "PREVENTABLE",
                    "ACCEPTED RISK",
                    "UNLIKELY",
                    "ALREADY MITIGATED",
                ],
            },
            Phase {
                role: role!("dialectic", "assessor", Judgment, Code),
                title: "Risk assessors",
                words: &["MITIGATE NOW", "MONITOR", "ACCEPT"],
            },
        ],
        agents: [Some(3), Some(2), Some(1)],
        closing: &[],
        decisions: &["GO", "CONDITIONAL GO", "NO-GO"],
        angles: &[
            "technical failure",
            "people and process",
            "wrong assumptions about the world",
            "dependencies and timing",
            "slow decay after launch",
        ],
    },
];

pub static ROLES: [&Role; 14] = {
    let mut roles = [&AUDITOR; 14];
    roles[12] = &TEST_WRITER;
    let mut index = 0;
    while index < 12 {
        roles[index] = &METHODS[index / 3].phases[index % 3].role;
        index += 1;
    }
    roles
};

impl Mode {
    pub fn method(self) -> &'static Method {
        &METHODS[self as usize]
    }
}
